//! A pass that needs loops, uses and a callee's name: `exp` becomes the coarse `half_exp`, but only
//! in loops, and only where its result goes into products.

use cranecl::experiment::{Analysis, BinaryOp, Context, Function, Op, Pipeline, User, compare};
use cranecl::{Error, Program, Settings};

const SOURCE: &str = "
float coarse_exp(float x) { return half_exp(x); }
kernel void uses_it(global float *x) { *x = coarse_exp(*x); }
kernel void blur(global float *x) {
    float at = get_global_id(0) / 4096.0f, sum = 0;
    for (int i = 0; i < 200; i++) sum += exp(-at * i / 50) * i;
    x[get_global_id(0)] = sum + exp(at) - 1;
}";

fn coarsen(function: &mut Function, context: &mut Context<'_>) {
    let (analysis, coarse) = (Analysis::new(function), context.find("coarse_exp").unwrap());
    let is_product = |function: &Function, user: &User| matches!(*user, User::Instruction(it) if matches!(function.op(it), Op::Binary(BinaryOp::FMul, ..) | Op::Fma(..)));
    for &block in analysis.loops().flat_map(|id| analysis.loop_blocks(id)) {
        for result in function.blocks[block].values.clone() {
            if let Op::Result(call, _) = *function.op(result)
                && analysis.users(result).iter().all(|user| is_product(function, user))
                && let Op::Call(callee, _) = &mut function.values[call].op
                && context.builtin(*callee) == Some("exp")
            {
                *callee = coarse;
            }
        }
    }
}

fn main() -> Result<(), Error> {
    let usual = Program::build(SOURCE)?;
    let pipeline = Pipeline::new().pass("promote").custom_in_context("coarsen", coarsen);
    let changed = pipeline.pass("default").apply(&usual)?;
    let [mut x, mut y] = [[0.0_f32; 4096]; 2];
    let blur = |program: &Program, x: &mut [f32], settings: &Settings| {
        program.kernel("blur")?.launch_with(x.len(), (x,), settings)
    };
    let gain = compare([&usual, &changed], 21, |it, settings| blur(it, &mut x, settings))?;
    blur(&usual, &mut x, &Settings::new())?;
    blur(&changed, &mut y, &Settings::new())?;
    let error = x.iter().zip(y).map(|(a, b)| ((a - b) / a).abs()).fold(0.0, f32::max);
    println!("{gain}, with a relative error of {error:.1e}");
    assert!(0.0 < error && error < 1e-3);
    Ok(())
}
