//! What a pass from outside the crate can see, add and measure.

use cranecl::experiment::{
    Access, Analysis, BinaryOp, Builder, Cell, Function, Op, Pipeline, Space, Terminator, Type,
    User, compare, replace_uses, rewrite, split_edge,
};
use cranecl::{Error, Program, Settings, Specialize};

fn run(program: &Program, settings: &Settings) -> Result<(f32, cranecl::Report), Error> {
    let mut x = [0.5_f32; 64];
    let report = program.kernel("k")?.launch_with(64, (&mut x, 3), settings)?;
    Ok((x[0], report))
}

const LOOP: &str = "kernel void k(global float *x, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += exp(x[get_global_id(0)]);
    x[get_global_id(0)] = sum / n;
}";

#[test]
fn a_pass_sees_callees_and_adds_a_function_and_a_table() {
    let pipeline = Pipeline::new().custom_in_context("table", |function, context| {
        rewrite(function, |builder, op| {
            let Op::Call(callee, _) = *op else { return None };
            (context.builtin(callee) == Some("exp")).then_some(())?;
            let table = context.add_table("sevens", &[7.0_f32])?;
            let mut seven = Function::new("seven", vec![], vec![Type::F32]);
            let mut inner = Builder::new(&mut seven, Function::ENTRY);
            let address = inner.push(Op::Global(table), Type::Ptr);
            let value = inner.load(Access::new(Cell::F32, Space::Constant), address);
            inner.terminate(Terminator::Return(vec![value]));
            Some(builder.push(Op::Call(context.add_function(seven)?, vec![]), Type::Void))
        });
    });
    let program = pipeline.pass("default").apply(&Program::build(LOOP).unwrap()).unwrap();
    assert_eq!(run(&program, &Settings::new()).unwrap().0, 7.0);
}

#[test]
fn a_pass_finds_a_loop_and_gives_it_another_start() {
    let pipeline = Pipeline::new().pass("promote").custom("start", |function| {
        let analysis = Analysis::new(function);
        for id in analysis.loops() {
            let (header, entry) = (analysis.header(id), analysis.entries(id).next().unwrap());
            assert!(analysis.dominates(entry, header) && analysis.predecessors(header).len() == 2);
            let zero = function.constant(Type::F32, 0);
            let [User::Instruction(sum)] = *analysis.users(zero) else { panic!() };
            assert_eq!(analysis.block_of(sum), Some(header));
            let before = split_edge(function, entry, header);
            let mut builder = Builder::new(function, before);
            let thirty = builder.float(Type::F32, 30.0);
            let start = builder.binary(BinaryOp::FAdd, zero, thirty);
            replace_uses(function, zero, start);
        }
    });
    let program = pipeline.pass("default").apply(&Program::build(LOOP).unwrap()).unwrap();
    assert!((run(&program, &Settings::new()).unwrap().0 - 10.0 - 0.5_f32.exp()).abs() < 1e-5);
}

#[test]
fn a_late_pass_sees_the_arguments_as_constants_and_is_verified() {
    let source = "kernel void k(global float *x, int n) { x[get_global_id(0)] /= n; }";
    let (program, always) =
        (Program::build(source).unwrap(), Settings::new().specialize(Specialize::Always));
    let late = |pass: fn(&mut Function)| {
        Pipeline::new()
            .pass("default")
            .after_specializing("late", move |it, _| pass(it))
            .apply(&program)
            .unwrap()
    };
    let divisors = late(|function| {
        rewrite(function, |builder, op| match *op {
            Op::Binary(BinaryOp::FDiv, _, divisor) => {
                builder.function.as_constant(divisor).map(|_| divisor)
            }
            _ => None,
        });
    });
    assert_eq!(run(&divisors, &always).unwrap().0, 3.0);
    assert_eq!(run(&late(|_| ()), &always).unwrap().0, 0.5 / 3.0);
    let failure = |pass| run(&late(pass), &always).unwrap_err().to_string();
    assert!(
        failure(|it| it.blocks[Function::ENTRY].values.reverse()).contains("the pass `late` left")
    );
    assert!(
        failure(|it| _ = Builder::new(it, Function::ENTRY).push(Op::Barrier, Type::Void))
            .contains("too late")
    );
}

#[test]
fn a_cost_model_chooses_the_strategy() {
    for width in [1, 32] {
        let pipeline =
            Pipeline::new().pass("default").cost_model(move |it| it.width().abs_diff(width).into());
        let (x, report) =
            run(&pipeline.apply(&Program::build(LOOP).unwrap()).unwrap(), &Settings::new())
                .unwrap();
        let strategy = report.strategy().unwrap().to_string();
        assert!(strategy.contains(if width == 1 { "scalar" } else { "width=32" }), "{strategy}");
        assert!((x - 0.5_f32.exp()).abs() < 1e-6);
    }
}

#[test]
fn counts_times_and_each_pass_can_be_had() {
    let program = Program::build(LOOP).unwrap();
    let counts = run(&program, &Settings::new().count(true)).unwrap().1.counts();
    let calling = counts.iter().find(|it| it.line == 3).unwrap();
    assert!(counts.iter().all(|it| it.line != 0) && calling.operations > 64 * 3 * 20);
    assert_eq!((calling.bytes_read, calling.bytes_written), (64 * 3 * 4, 0));

    let mut launches = 0;
    let comparison =
        compare([&program; 2], 3, |it, settings| (launches += 1, Ok(run(it, settings)?.1)).1)
            .unwrap();
    assert!(launches == 8 && comparison.quartiles()[0] <= comparison.speedup());

    let mut phis = Vec::new();
    Pipeline::new()
        .pass("simplify")
        .pass("promote")
        .trace(&program, |pass, text| phis.push(format!("{pass} {}", text.contains("i32 = phi"))))
        .unwrap();
    assert_eq!(phis, ["simplify false", "promote true"]);
}
