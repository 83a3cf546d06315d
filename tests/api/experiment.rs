//! Passes, builtins and host functions of the user's own.

use std::sync::atomic::{AtomicU64, Ordering};

use cranecl::experiment::{
    self, BinaryOp, Condition, Extensions, Function, Op, Pipeline, Type, rewrite,
};
use cranecl::{Error, ErrorKind, FaultKind, Program, Settings, Source};

use crate::assert_fails;

const SUM: &str = "kernel void k(global int *x) { for (int i = 1; i < x[0]; i++) x[1] += i; }";

fn sum(program: &Program, settings: &Settings) -> Result<i32, Error> {
    let mut x = [5, 0];
    program.kernel("k")?.launch_with(1, (&mut x,), settings)?;
    Ok(x[1])
}

/// Makes each loop run once more.
fn off_by_one(function: &mut Function) {
    rewrite(function, |builder, op| match *op {
        Op::Compare(Condition::SLt, a, b) => Some(builder.compare(Condition::SLe, a, b)),
        _ => None,
    });
}

#[test]
fn a_custom_pass_changes_the_compiled_code() {
    let program = Program::build(SUM).unwrap();
    for pipeline in [Pipeline::new(), Pipeline::new().pass("promote").pass("simplify")] {
        let changed = pipeline.custom("off-by-one", off_by_one).apply(&program).unwrap();
        assert_eq!(sum(&changed, &Settings::new()).unwrap(), 15);
    }
    assert_eq!(sum(&program, &Settings::new()).unwrap(), 10);
}

fn optimized(source: &str) -> String {
    let program = Program::build(source).unwrap();
    // A `default` at the end would be left to the launch.
    experiment::to_text(&Pipeline::new().pass("default").pass("simplify").apply(&program).unwrap())
}

#[test]
fn unroll_hints_move_the_limit() {
    for (hint, trips, stores) in [
        ("", 8, 8),
        ("#pragma unroll 1", 8, 1),
        ("#pragma nounroll", 8, 1),
        ("", 64, 1),
        ("#pragma unroll 64", 64, 64),
        ("__attribute__((opencl_unroll_hint(64)))", 64, 64),
    ] {
        let ir = optimized(&format!(
            "kernel void k(global int *x) {{\n{hint}\nfor (int i = 0; i < {trips}; i++) x[i] = i; }}"
        ));
        assert_eq!(ir.matches(" store").count(), stores, "`{hint}` and {trips} trips:\n{ir}");
    }
}

#[test]
fn a_sine_and_a_cosine_are_paired_only_for_one_angle() {
    for (body, is_paired) in [
        ("x[2] = sin(2 * x[0]) + cos(2 * x[0]);", true),
        ("x[2] = sin(x[0]) + cos(x[1]);", false),
        ("x[0] = sin(x[0]); x[1] = cos(x[0]);", false),
    ] {
        let program =
            Program::build(format!("kernel void k(global float *x) {{ {body} }}")).unwrap();
        assert_eq!(experiment::to_text(&program).contains("sincos"), is_paired, "{body}");
    }
}

#[test]
fn the_search_names_the_first_wrong_pass() {
    let program = Program::build(SUM).unwrap();
    let right = Pipeline::new().pass("promote").custom("idle", |_| ());
    assert_eq!(right.clone().pass("default").first_wrong_pass(&program, sum).unwrap(), None);
    let wrong: [fn(&mut Function); 3] = [
        off_by_one,
        |function| function.results.push(Type::I32),
        |function| {
            rewrite(function, |builder, op| match *op {
                Op::Load(access, address) => {
                    let far = builder.ptr_offset(address, 64);
                    Some(builder.load(access, far))
                }
                _ => None,
            });
        },
    ];
    for pass in wrong {
        let pipeline =
            right.clone().custom("wrong", pass).pass("default").custom("late", off_by_one);
        assert_eq!(pipeline.first_wrong_pass(&program, sum).unwrap().as_deref(), Some("wrong"));
    }
}

#[test]
fn what_a_pass_leaves_is_verified() {
    let program = Program::build(SUM).unwrap();
    let apply = |pass: fn(&mut Function)| Pipeline::new().custom("bad", pass).apply(&program);
    let ill_typed = apply(|function| {
        rewrite(function, |builder, op| match *op {
            Op::Binary(BinaryOp::Add, a, b) => Some(builder.binary(BinaryOp::FAdd, a, b)),
            _ => None,
        });
    });
    assert_fails(ill_typed, ErrorKind::Build, "the pass `bad` left invalid IR in function `k`");
    // The checks that are added later would get this in place of the 0 that they ask for.
    let forged = apply(|function| {
        let zero = function.constant(Type::I64, 0);
        function.values[zero].op = Op::Const(1 << 40);
    });
    assert_fails(forged, ErrorKind::Build, "was changed in place");
    assert_fails(
        Pipeline::new().pass("magic").apply(&program),
        ErrorKind::Build,
        "no pass `magic`",
    );
}

#[test]
fn a_builtin_is_replaced_for_one_type_and_its_vectors() {
    let source = Source::new(
        "kernel void k(global float2 *x, global double *y) { *x = fmax(*x, 10.0f); *y = fmax(*y, 10); }",
    );
    let replacing = |name| {
        Extensions::new()
            .replace_builtin(name, "float", |builder, x| builder.binary(BinaryOp::FSub, x[1], x[0]))
            .build(source.clone())
    };
    let (mut x, mut y) = ([1.0_f32, 2.0], [3.0_f64]);
    replacing("fmax").unwrap().kernel("k").unwrap().launch(1, (&mut x, &mut y)).unwrap();
    assert_eq!((x, y), ([9.0, 8.0], [10.0]));
    assert_fails(replacing("fmin"), ErrorKind::Build, "calls no builtin `fmin(float)`");
}

#[test]
fn a_host_function_is_called_once_for_each_active_work_item() {
    static SUM: AtomicU64 = AtomicU64::new(0);
    let source = Source::new(
        "double scale(int, float); void note(ulong);
        kernel void k(global double *x) {
            int i = get_global_id(0);
            if (i % 3 == 0) { x[i] = scale(-i, 0.5f); note(i); }
        }",
    );
    let program = Extensions::new()
        .host_function("scale", |count: i32, factor: f32| f64::from(count) * f64::from(factor))
        .host_function("note", |number: u64| _ = SUM.fetch_add(number, Ordering::Relaxed))
        .build(source)
        .unwrap();
    let program = Pipeline::new().pass("default").apply(&program).unwrap();
    for settings in [Settings::new().interpret(true), Settings::new().width(8)] {
        let mut x = [1.0; 7];
        program.kernel("k").unwrap().launch_with(7, (&mut x,), &settings).unwrap();
        assert_eq!(x, [0.0, 1.0, 1.0, -1.5, 1.0, 1.0, -3.0]);
        assert_eq!(SUM.swap(0, Ordering::Relaxed), 9);
    }
}

#[test]
fn a_host_function_that_does_not_fit_or_panics_gives_an_error() {
    let source = || Source::new("int f(int); kernel void k() { f(1); }");
    let unfit = Extensions::new().host_function("f", |x: f32| x).build(source());
    assert_fails(
        unfit,
        ErrorKind::Build,
        "(i32) -> (i32) in the source, but (f32) -> (f32) in Rust",
    );
    assert_fails(Extensions::new().build(source()), ErrorKind::Build, "`f`");
    let panics = Extensions::new().host_function("f", |x: i32| -> i32 { panic!("not {x}") });
    let outcome = panics.build(source()).unwrap().kernel("k").unwrap().launch(1, ());
    assert_fails(outcome, ErrorKind::Resources, "the host function `f` panicked");
}

#[test]
fn ir_text_cannot_get_round_the_checks() {
    let accesses = ["private", "local", "global", "generic"].into_iter().flat_map(|space| {
        [
            "%p: ptr = ptr_add %x, 4",
            "%p: ptr = ptr_add $slot, -4",
            "%p: ptr = ptr_add @tile, 0x100000000",
            "%n: i64 = bitcast %x\n%m: i64 = add %n, 4\n%p: ptr = bitcast %m",
        ]
        .map(|address| format!("{address}\nstore {space} i32 %p, 7"))
    });
    for access in accesses {
        let ir = format!(
            "cir 1\ndata @tile local size 4 align 4\nkernel k(x: restrict global int*) = @k
            function @k(%x: ptr) {{\nslot $slot size 4 align 4\nentry:\n{access}\nreturn\n}}"
        );
        let kernel = experiment::from_text("k.cir", &ir).unwrap().kernel("k").unwrap();
        let mut memory = [0, 0];
        let error = kernel.launch(1, (&mut memory[..1],)).expect_err(&access);
        assert_eq!(
            error.fault().map(|fault| fault.kind()),
            Some(FaultKind::OutOfBounds),
            "{access}"
        );
        assert_eq!(memory, [0, 0]);
    }
    assert_fails(experiment::from_text("k.cir", "cir 1\n?"), ErrorKind::Build, "k.cir:2:1");
}
