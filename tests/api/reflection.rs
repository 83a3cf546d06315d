//! Parameters, structs, diagnostics and compiled code, as data.

use cranecl::{
    AddressSpace, Arg, Data, ErrorKind, ParamKind, Program, ScalarType, Settings, Severity, Source,
    Specialize, Stage,
};

use crate::{assert_fails, kernel};

const PARTICLES: &str = "
typedef struct { short low, high; } Range;
typedef struct {
    float3 position;
    int maxAge;
    Range ranges[2];
    struct { uchar kind; };
    union { int whole; float real; };
    float weights[3];
} Particle;
kernel void k(global Particle *all, Range range, constant uchar4 *colours, local half *room,
              read_only image2d_t image, sampler_t sampler, double scale) {}
kernel void one(global Particle *all) { all->maxAge = all->ranges[1].high + all->whole + all->position.z; }
kernel void by_value(Range range) {}
kernel void numbers(global float2 *all) {}";

#[test]
fn parameters_describe_themselves() {
    use {AddressSpace::*, ParamKind::*, ScalarType::*};
    let k = kernel(PARTICLES);
    let described = k
        .params()
        .map(|it| (it.kind(), it.address_space(), it.is_const(), it.element(), it.size()));
    let expected = [
        (Pointer, Global, false, None, Some(48)),
        (Struct, Private, false, None, Some(4)),
        (Pointer, Constant, true, Some((Uchar, 4)), Some(4)),
        (Pointer, Local, false, Some((Half, 1)), Some(2)),
        (Image, Global, true, None, None),
        (Sampler, Private, false, None, None),
        (Value, Private, false, Some((Double, 1)), Some(8)),
    ];
    assert_eq!(described.collect::<Vec<_>>(), expected);
    let all = k.params().next().unwrap();
    let fields =
        all.fields().map(|it| (it.name(), it.offset(), it.size(), it.element(), it.fields().len()));
    let expected = [
        ("position", 0, 16, Some((Float, 3)), 0),
        ("maxAge", 16, 4, Some((Int, 1)), 0),
        ("ranges", 20, 8, None, 2),
        ("kind", 28, 1, Some((Uchar, 1)), 0),
        ("", 32, 4, None, 0),
        ("weights", 36, 12, Some((Float, 1)), 0),
    ];
    assert_eq!(fields.collect::<Vec<_>>(), expected);
}

#[test]
fn structs_that_hold_each_other_many_times_are_described_at_once() {
    let level = |it| format!("typedef struct {{ S{0} a, b; }} S{it};\n", it - 1);
    let types: String = (1..28).map(level).collect();
    let k = kernel(&format!(
        "typedef struct {{ char c; }} S0;\n{types}kernel void k(global S27 *all) {{}}"
    ));
    assert_eq!(k.params().next().unwrap().fields().nth(1).unwrap().offset(), 1 << 26);
}

macro_rules! particles {
    ($($name:ident: $position:ty, $age:ident $age_type:ty, $range:ty;)*) => {
        cranecl::data! {$(
            struct $name {
                position: [$position; 3], _fourth: f32, $age: $age_type, ranges: [$range; 2],
                kind: u8, _pad: [u8; 3], whole: i32, weights: [f32; 3],
            }
        )*}
    };
}

cranecl::data! {
    struct Range { low: i16, high: i16 }
    struct Swapped { high: i16, low: i16 }
    struct Short { low: i16, _rest: i16 }
    struct Wide { low: i32 }
    struct Long { low: i16, high: i16, step: i16 }
    struct Point { x: f32, y: f32 }
}

particles! {
    Particle: f32, max_age i32, Range;
    Whole: i32, max_age i32, Range;
    Unsigned: f32, max_age u32, Range;
    Renamed: f32, age i32, Range;
    Nested: f32, max_age i32, Swapped;
}

#[test]
fn a_struct_is_checked_field_by_field() {
    fn refused<T: Data>(kernel: &cranecl::Kernel, text: &str) {
        let mut all = [T::zeroed(); 12];
        let is_pointer = kernel.params().all(|it| it.kind() == ParamKind::Pointer);
        let arg = if is_pointer { Arg::from(&mut all) } else { Arg::from(all[0]) };
        assert_fails(kernel.launch(1, vec![arg]), ErrorKind::Argument, text);
    }
    let program = Program::build(PARTICLES).unwrap();
    let [one, by_value, numbers] =
        ["one", "by_value", "numbers"].map(|it| program.kernel(it).unwrap());
    let mut all = [<Particle as cranecl::bytemuck::Zeroable>::zeroed()];
    (all[0].ranges[1].high, all[0].whole, all[0].position[2]) = (1, 20, 300.0);
    one.launch(1, (&mut all,)).unwrap();
    assert_eq!(all[0].max_age, 321);
    refused::<Whole>(&one, "`position` is `float3` in C, but `[i32; 3]` in Rust");
    refused::<Unsigned>(&one, "`maxAge` is `int` in C, but `u32` in Rust");
    refused::<Renamed>(&one, "lacks the field `maxAge` (int) at byte 16");
    refused::<Nested>(&one, "in `ranges`, `low` is at byte 0 in C, but at 2 in Rust");
    refused::<f32>(&one, "C has `int` at byte 16");
    refused::<Short>(&by_value, "lacks the field `high`");
    refused::<Wide>(&by_value, "`low` is `short` in C, but `i32` in Rust");
    refused::<Long>(&by_value, "C's lacks the field `step`");
    refused::<[Range; 2]>(&by_value, "takes 4 bytes, not 8");
    refused::<[Range; 2]>(&numbers, "takes elements of `[f32; 2]`");
    numbers.launch(1, (&[Point { x: 0.0, y: 0.0 }],)).unwrap();
    assert_fails(by_value.prepare::<(Swapped,)>(1), ErrorKind::Argument, "`low` is at byte 0");
}

#[test]
fn a_diagnostic_has_the_same_place_however_the_file_was_saved() {
    let text =
        "#warning careful\nkernel void k(global int *x) {\n\t/* größe */ *x = oops + 1;\n}\n";
    for text in [text.to_owned(), format!("\u{FEFF}{}", text.replace('\n', "\r\n"))] {
        let error = Source::new(&text).name("user.cl").build().unwrap_err();
        let place = |it: cranecl::Diagnostic<'_>| (it.severity(), it.line(), it.column());
        let places: Vec<_> = error.diagnostics().map(place).collect();
        assert_eq!(
            places,
            [(Severity::Warning, Some(1), Some(1)), (Severity::Error, Some(3), Some(19))]
        );
        let last = error.diagnostics().last().unwrap();
        assert_eq!(
            (last.file(), &last.source_line().unwrap()[last.span().unwrap()]),
            (Some("user.cl"), "oops")
        );
        assert!(last.message().contains("`oops`") && error.to_string().contains(&last.to_string()));
        let program = Source::new(text).define("oops", 1).build().unwrap();
        assert!(program.diagnostics().map(|it| it.message().contains("careful")).eq([true]));
    }
    let error = Source::new("kernel void k() { volatile int x[99]; x[0] = 1; }")
        .memory_limit(9)
        .build()
        .unwrap_err();
    assert!(
        error.diagnostics().map(|it| (it.file(), it.line(), it.span())).eq([(None, None, None)])
    );
    assert_eq!(Program::from_binary(b"").unwrap_err().diagnostics().len(), 0);
}

#[test]
fn a_report_says_whether_it_compiled_and_shows_its_code() {
    let k = kernel("kernel void k(global int *x, int by) { x[get_global_id(0)] *= by; }");
    let launch =
        |by: i32, settings: &Settings| k.launch_with(64, (&mut [1; 64], by), settings).unwrap();
    let [never, always] =
        [Specialize::Never, Specialize::Always].map(|it| Settings::new().specialize(it));
    let compiled = [(1, &never), (2, &never), (12345, &always), (12345, &always), (4, &always)];
    assert_eq!(
        compiled.map(|(by, it)| launch(by, it).compiled()),
        [true, false, true, false, true]
    );
    let report = launch(12345, &always);
    assert!(report.emit(Stage::Simd).unwrap().contains("12345"));
    let text = report.strategy().unwrap().to_string();
    assert_eq!(
        launch(5, &Settings::new().strategy(text.parse().unwrap())).strategy(),
        report.strategy()
    );
    let interpreted = launch(1, &Settings::new().interpret(true));
    assert_eq!((interpreted.compiled(), interpreted.strategy()), (false, None));
    let stages = [
        (Stage::Ir, "cir 2"),
        (Stage::Optimized, "mul"),
        (Stage::Clif, "imul"),
        (Stage::Asm, "ret"),
    ];
    for (stage, word) in stages {
        assert!(k.emit(stage, &never).unwrap().contains(word), "{stage:?}");
    }
    assert!(k.emit_for("x86-64-v4", Stage::Asm, &never).unwrap().contains("zmm"));
    assert_fails(k.emit_for("z80", Stage::Asm, &never), ErrorKind::Settings, "z80");
    assert_fails(k.emit(Stage::Asm, &Settings::new().width(3)), ErrorKind::Settings, "width");
}

#[test]
fn sources_are_linked() {
    let main = Source::new("int seven(void); kernel void k(global int *x) { *x = seven(); }");
    let program =
        Program::link([main.clone(), Source::new("int seven(void) { return 7; }")]).unwrap();
    let mut x = [0];
    program.kernel("k").unwrap().launch(1, (&mut x,)).unwrap();
    assert_eq!(x, [7]);
    assert_fails(Program::link([main, Source::new("")]), ErrorKind::Build, "`seven`");
    assert_eq!(Program::link([]).unwrap().kernels().len(), 0);
}
