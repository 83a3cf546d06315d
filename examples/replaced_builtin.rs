//! Replaces `native_exp` with a cruder one, and measures both for error and speed.

use cranecl::experiment::{BinaryOp, Builder, ConvertOp, Extensions, Type, Value};
use cranecl::{Error, Program, Source};

const SOURCE: &str = "
kernel void once(global const float *x, global float *y) {
    y[get_global_id(0)] = native_exp(x[get_global_id(0)]);
}

kernel void often(global const float *x, global float *y) {
    float sum = 0, argument = x[get_global_id(0)];
    for (int step = 0; step < 64; step++)
        sum += native_exp(argument -= 0.125f);
    y[get_global_id(0)] = sum;
}";

/// A float's bits are nearly a scaled logarithm of it, so this writes `x / ln 2` straight into them.
fn crude_exp(builder: &mut Builder<'_>, x: &[Value]) -> Value {
    let binade = f64::from(1 << 23);
    let scale = builder.float(Type::F32, binade / std::f64::consts::LN_2);
    let scaled = builder.binary(BinaryOp::FMul, x[0], scale);
    let logarithm = builder.convert(ConvertOp::FloatToSigned, scaled, Type::I32);
    // The exponent's bias, less half of the most that a straight line overshoots within a binade.
    let bits = builder.binary_constant(BinaryOp::Add, logarithm, ((127.0 - 0.043) * binade) as i64);
    builder.convert(ConvertOp::Bitcast, bits, Type::F32)
}

/// The largest relative error, and the nanoseconds for each call.
fn measure(program: &Program) -> Result<(f64, f64), Error> {
    let x: Vec<f32> = (-32768..32768).map(|index| index as f32 / 1024.0).collect();
    let mut y = vec![0.0_f32; x.len()];
    program.kernel("once")?.launch(x.len(), (&x[..], &mut y[..]))?;
    let errors = x.iter().zip(&y).map(|(&x, &y)| (f64::from(y) / f64::from(x).exp() - 1.0).abs());
    let error = errors.fold(0.0, f64::max);
    let mut best = f64::MAX;
    for _ in 0..5 {
        let report = program.kernel("often")?.launch(x.len(), (&x[..], &mut y[..]))?;
        best = best.min(report.run_time().as_secs_f64());
    }
    Ok((error, best * 1e9 / (64 * x.len()) as f64))
}

fn main() -> Result<(), Error> {
    let extensions = Extensions::new().replace_builtin("native_exp", "float", crude_exp);
    let ours = measure(&Program::build(SOURCE)?)?;
    let crude = measure(&extensions.build(Source::new(SOURCE))?)?;
    for (name, (error, time)) in [("built in", ours), ("crude", crude)] {
        println!("{name:8}  relative error {error:.1e}  {time:.3} ns a call");
    }
    assert!(ours.0 < 1e-3 && (0.02..0.04).contains(&crude.0));
    Ok(())
}
