//! A pass of one's own: dividing by a constant becomes multiplying by its reciprocal.
//!
//! That is exact only for powers of two. The search shows as much, and the times show what the
//! rounding would buy.

use cranecl::experiment::{BinaryOp, Function, Op, Pipeline, Type, rewrite};
use cranecl::{Error, Program, Settings};

const SOURCE: &str = "
kernel void decay(global float *x) {
    float value = x[get_global_id(0)];
    for (int step = 0; step < 50; step++)
        value = value / 1.1f + 0.25f;
    x[get_global_id(0)] = value;
}";

fn multiply_by_reciprocal(function: &mut Function) {
    rewrite(function, |builder, op| {
        let Op::Binary(BinaryOp::FDiv, dividend, divisor) = *op else { return None };
        let bits =
            builder.function.as_constant(divisor).filter(|_| builder.ty(divisor) == Type::F32)?;
        let reciprocal = builder.float(Type::F32, f32::from_bits(bits as u32).recip().into());
        Some(builder.binary(BinaryOp::FMul, dividend, reciprocal))
    });
}

/// The results for `count` work-items, and the seconds that they took.
fn decay(program: &Program, count: u32, settings: &Settings) -> Result<(Vec<f32>, f64), Error> {
    let mut x: Vec<f32> = (0..count).map(|index| index as f32).collect();
    let report = program.kernel("decay")?.launch_with(x.len(), (&mut x[..],), settings)?;
    Ok((x, report.run_time().as_secs_f64()))
}

fn main() -> Result<(), Error> {
    let usual = Program::build(SOURCE)?;
    let pipeline = Pipeline::new()
        .pass("default")
        .custom("reciprocal", multiply_by_reciprocal)
        .pass("default");

    let culprit = pipeline
        .first_wrong_pass(&usual, |program, settings| Ok(decay(program, 64, settings)?.0))?;
    println!("the first pass to change the results: {culprit:?}");
    assert_eq!(culprit.as_deref(), Some("reciprocal"));

    let programs = [usual.clone(), pipeline.apply(&usual)?];
    let (mut results, mut best) = ([Vec::new(), Vec::new()], [f64::MAX; 2]);
    for side in [0, 1].repeat(5) {
        let (x, seconds) = decay(&programs[side], 1 << 16, &Settings::new())?;
        (results[side], best[side]) = (x, seconds.min(best[side]));
    }
    let errors = results[0].iter().zip(&results[1]).map(|(a, b)| ((a - b) / a).abs());
    let error = errors.fold(0.0, f32::max);
    println!("{:.2} times as fast, with a relative error of {error:.1e}", best[0] / best[1]);
    assert!(error < 1e-5);
    Ok(())
}
