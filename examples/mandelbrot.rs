//! Draws the Mandelbrot set into `mandelbrot.png`, or into the file that the first argument names.

use std::error::Error;
use std::time::Instant;

use cranecl::{Source, bytemuck};

const WIDTH: usize = 1280;
const HEIGHT: usize = 720;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or("mandelbrot.png".into());

    let begun = Instant::now();
    let program = Source::new(include_str!("mandelbrot.cl")).name("mandelbrot.cl").build()?;
    let build_time = begun.elapsed();

    let mut picture = vec![[0_u8; 4]; WIDTH * HEIGHT];
    let args = (&mut picture, [-0.7463_f32, 0.1102], 0.012_f32, 600);
    let report = program.kernel("mandelbrot")?.launch([WIDTH, HEIGHT], args)?;

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header()?.write_image_data(bytemuck::cast_slice(&picture))?;
    std::fs::write(&path, bytes).map_err(|error| format!("cannot write {path}: {error}"))?;

    let (compile_time, run_time) = (build_time + report.compile_time(), report.run_time());
    println!("wrote {path}: compiled in {compile_time:.1?}, ran in {run_time:.1?}");
    Ok(())
}
