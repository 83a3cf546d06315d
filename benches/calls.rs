//! What a checked launch of 64 work-items costs beyond the kernel's own time: `cargo bench`.
//!
//! The kernel's own time is what 64 further work-items add to a launch.

use std::hint::black_box;
use std::time::Instant;

use cranecl::{Error, Settings, Source};

const ITEMS: usize = 64;
/// The larger launch has this many times as many. Its data still fits the first-level cache.
const FACTOR: usize = 33;

const SOURCE: &str = "
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
float area(float w, float h) { return w * h; }";

/// The best mean time of a batch of calls, in nanoseconds.
fn time(mut call: impl FnMut() -> Result<(), Error>) -> Result<f64, Error> {
    let mut best = f64::MAX;
    for _ in 0..300 {
        let begun = Instant::now();
        (0..1000).try_for_each(|_| call())?;
        best = best.min(begun.elapsed().as_secs_f64() * 1e6);
    }
    Ok(best)
}

fn report(name: &str, mut launch: impl FnMut(usize) -> Result<(), Error>) -> Result<(), Error> {
    let small = time(|| launch(black_box(ITEMS)))?;
    let own = (time(|| launch(black_box(FACTOR * ITEMS)))? - small) / (FACTOR - 1) as f64;
    println!("{name:16} {small:4.0} ns, which is {:.0} ns over the kernel's own time", small - own);
    Ok(())
}

fn main() -> Result<(), Error> {
    let program = Source::new(SOURCE).export("area").build()?;
    let (kernel, x, mut y) =
        (program.kernel("saxpy")?, [1.0_f32; FACTOR * ITEMS], [0.0_f32; FACTOR * ITEMS]);
    let mut prepared = kernel.prepare::<(f32, &[f32], &mut [f32])>(ITEMS)?;
    report("prepared launch", |items| prepared.launch(items, (0.5, &x, &mut y)))?;
    let settings = Settings::new().threads(1);
    report("ordinary launch", |items| {
        kernel.launch_with(items, (0.5_f32, &x, &mut y), &settings).map(drop)
    })?;
    let mut area = program.function::<(f32, f32), f32>("area")?;
    println!("function call    {:4.0} ns", time(|| area.call(black_box((2.0, 3.0))).map(drop))?);
    Ok(())
}
