//! Launches a kernel with an off-by-one mistake, and prints the report that comes back.

use cranecl::Source;

const SOURCE: &str = "\
kernel void differences(global const float *in, global float *out) {
    size_t i = get_global_id(0);
    out[i] = in[i + 1] - in[i];
}";

fn main() -> Result<(), cranecl::Error> {
    let differences = Source::new(SOURCE).name("differences.cl").build()?.kernel("differences")?;
    let input = [1.0_f32, 4.0, 9.0, 16.0];
    let mut output = [0.0_f32; 4];

    if let Err(error) = differences.launch(input.len(), (&input, &mut output)) {
        println!("{error}");
    }

    // The kernel stays usable.
    differences.launch(input.len() - 1, (&input, &mut output))?;
    println!("\nwith one work-item fewer: {:?}", &output[..3]);
    Ok(())
}
