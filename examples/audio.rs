//! An audio callback: 200,000 blocks of changing length, none of which may allocate or compile.

#[path = "common/counting.rs"]
mod counting;

use std::time::Instant;

use cranecl::{Error, Source};

const BLOCKS: usize = 200_000;
const LONGEST_BLOCK: usize = 512;

const EFFECTS: &str = "
typedef struct { float level, smoothing; } Filter;

// A gain that glides from one value to another, and then a soft clip.
kernel void drive(global const float *in, global float *out, float from, float to) {
    size_t i = get_global_id(0);
    float x = in[i] * mix(from, to, (float)i / get_global_size(0));
    out[i] = x / (1 + fabs(x));
}

// Each sample depends on the last, so this is a plain function. It gives the block's peak.
float low_pass(global Filter *filter, global float *samples, int count) {
    float level = filter->level, peak = 0;
    for (int i = 0; i < count; i++) {
        samples[i] = level += filter->smoothing * (samples[i] - level);
        peak = fmax(peak, fabs(level));
    }
    filter->level = level;
    return peak;
}";

cranecl::data! {
    struct Filter { level: f32, smoothing: f32 }
}

fn main() -> Result<(), Error> {
    let program = Source::new(EFFECTS).export("low_pass").build()?;
    let mut drive = program.kernel("drive")?.prepare::<(&[f32], &mut [f32], f32, f32)>(256)?;
    let mut low_pass = program.function::<(&mut [Filter], &mut [f32], i32), f32>("low_pass")?;
    let tone: Vec<f32> = (0..2 * LONGEST_BLOCK).map(|it| (it as f32 * 0.06).sin()).collect();
    let (mut block, mut times) = ([0.0; LONGEST_BLOCK], Vec::with_capacity(BLOCKS));
    let (mut filter, mut gain) = ([Filter { level: 0.0, smoothing: 0.2 }], 1.0);

    // Compiling allocates, so this count would show a compile too.
    let allocator_calls = counting::calls();
    for number in 0..BLOCKS {
        let length = 1 + number * 7919 % LONGEST_BLOCK;
        let (input, output) = (&tone[number % LONGEST_BLOCK..][..length], &mut block[..length]);
        let (next_gain, before) = ((number % 97) as f32 / 20.0, filter[0]);

        let begun = Instant::now();
        drive.launch(length, (input, output, gain, next_gain))?;
        let peak = low_pass.call((&mut filter, output, length as i32))?;
        times.push(begun.elapsed());

        check(input, output, [gain, next_gain], before, peak);
        (gain, filter[0].smoothing) = (next_gain, 0.05 + (number % 13) as f32 / 20.0);
    }
    assert_eq!(counting::calls(), allocator_calls, "a block allocated");

    times.sort_unstable();
    let (median, slow) = (times[BLOCKS / 2], times[BLOCKS - BLOCKS / 1000]);
    println!("{BLOCKS} blocks, and no allocation: median {median:?}, 99.9th percentile {slow:?}");
    Ok(())
}

/// The same effects in plain Rust.
fn check(input: &[f32], output: &[f32], [from, to]: [f32; 2], mut filter: Filter, peak: f32) {
    for (index, (sample, found)) in input.iter().zip(output).enumerate() {
        let x = sample * (from + (to - from) * index as f32 / input.len() as f32);
        filter.level += filter.smoothing * (x / (1.0 + x.abs()) - filter.level);
        assert!((found - filter.level).abs() < 1e-5, "{found} is not {}", filter.level);
    }
    assert_eq!(peak, output.iter().fold(0.0, |most: f32, it| most.max(it.abs())));
}
