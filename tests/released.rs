//! A program that uses each name of release 0.1.0 as its documentation showed. It never changes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cranecl::bytemuck::{Pod, Zeroable};
use cranecl::experiment::{self, BinaryOp, Extensions, Op, Pipeline, rewrite};
use cranecl::{
    Addressing, Arg, Args, Cancel, ChannelOrder, ChannelType, Data, Error, ErrorKind, Fault,
    FaultKind, Filter, Image, ImageShape, Kernel, NdRange, Param, Pipe, Program, Report, Sampler,
    Settings, Source, f16,
};

#[derive(Clone, Copy)]
#[repr(C)]
struct Span {
    start: i32,
    end: i32,
}
// SAFETY: `Span` has no padding, and any bits are valid.
unsafe impl Zeroable for Span {}
// SAFETY: as above.
unsafe impl Pod for Span {}
impl Data for Span {}

const SOURCE: &str = "
#include \"step.h\"
typedef struct { int first, last; } span;
kernel void stretch(global span *all, span by, half less, local int *room, global int *unused) {
    room[0] = by.last - by.first;
    all[get_global_id(0)].last += room[0] + STEP - less;
    printf(\"%d\", all[get_global_id(0)].last);
}
kernel void sample(read_only image1d_t in, sampler_t how, write_only image1d_t out,
                   write_only pipe float to, queue_t queue) {
    float4 colour = read_imagef(in, how, 0.5f);
    write_imagef(out, 0, colour);
    float red = colour.x;
    write_pipe(to, &red);
}";

fn launch<'a>(kernel: &Kernel, args: impl Args<'a>, settings: &Settings) -> Result<Report, Error> {
    kernel.launch_with(NdRange::new([1]).local([1]).offset([1]), args, settings)
}

#[test]
fn building_and_launching() -> Result<(), Error> {
    let source = Source::new(SOURCE).name("spans.cl").header("step.h", "#define STEP (2 * HALF)");
    let built = source.define("HALF", 5).options("-cl-std=CL2.0").build()?;
    let program = Program::from_binary(&built.to_binary()?)?;
    assert_eq!((program.log(), program.kernels().len()), ("", 2));
    let stretch = program.kernel("stretch")?;
    let first: Param<'_> = stretch.params().next().unwrap();
    assert_eq!((stretch.name(), first.name(), first.type_name()), ("stretch", "all", "span*"));

    let (printed, cancel) = (Arc::new(Mutex::new(Vec::new())), Cancel::new());
    let sink = printed.clone();
    let settings = Settings::new().threads(2).width(4).vector_bits(128).interpret(false);
    let settings = settings.timeout(Duration::from_secs(60)).cancel(&cancel);
    let settings = settings.on_print(move |text| sink.lock().unwrap().extend_from_slice(text));
    let (mut all, by) = (vec![Span { start: 0, end: 1 }; 2], Span { start: 2, end: 5 });
    let report =
        launch(&stretch, (&mut all, by, f16::ONE, Arg::local::<i32>(1), Arg::null()), &settings)?;
    assert!(
        report.compile_time() + report.run_time() > Duration::ZERO
            && report.explain().contains("stretch")
    );
    let args = vec![
        Arg::buffer_bytes_mut(cranecl::bytemuck::cast_slice_mut(&mut all)),
        Arg::value_bytes(cranecl::bytemuck::bytes_of(&by)),
        f16::ZERO.into(),
        Arg::local::<i32>(1),
        Arg::buffer_bytes(&[]),
    ];
    // SAFETY: the kernel touches only the second span and the first local number.
    unsafe {
        stretch.launch_unchecked(NdRange::new([1]).offset([1]), args.into_args(), &settings)
    }?;
    assert_eq!((all[1].start, all[1].end, &printed.lock().unwrap()[..]), (0, 26, &b"1326"[..]));

    let args = || (&all[..], by, f16::ONE, Arg::local::<i32>(1), Arg::null());
    let error = launch(&stretch, args(), &settings).unwrap_err();
    let fault: Fault<'_> = error.fault().unwrap();
    assert_eq!((error.kind(), fault.kind()), (ErrorKind::Fault, FaultKind::ReadOnly));
    assert_eq!(
        (fault.work_item(), fault.object(), fault.offset()),
        ([1, 0, 0], Some(("all", 16)), Some(12))
    );
    assert!(matches!(fault.location(), Some(("spans.cl", 6, _))));
    cancel.cancel();
    assert!(cancel.is_cancelled());
    assert_eq!(launch(&stretch, args(), &settings).unwrap_err().kind(), ErrorKind::Cancelled);

    let (line, mut out) = (ImageShape::Image1d { width: 2 }, [0.0_f32; 2]);
    let sampler = Sampler::new().normalized(true).addressing(Addressing::ClampToEdge);
    let args = (
        Image::new(&[2.0_f32, 4.0], line, ChannelOrder::R, ChannelType::Float)?,
        sampler.filter(Filter::Linear).mip_filter(Filter::Nearest),
        Image::new_mut(&mut out, line, ChannelOrder::R, ChannelType::Float)?,
        &Pipe::<f32>::new(1)?,
        Arg::default_queue(),
    );
    program.kernel("sample")?.launch([1, 1], args)?;
    assert_eq!(out, [3.0, 0.0]);
    assert_eq!(Source::file("missing.cl").build().unwrap_err().kind(), ErrorKind::Resources);
    Ok(())
}

#[test]
fn experiments() -> Result<(), Error> {
    let source = "float square(float); int answer(void);
        kernel void k(global float *x) { *x = square(*x) - native_exp(*x) + answer(); }";
    let program = Extensions::new()
        .builtin("square", |builder, x| builder.binary(BinaryOp::FMul, x[0], x[0]))
        .replace_builtin("native_exp", "float", |_, x| x[0])
        .host_function("answer", || 42)
        .build(Source::new(source))?;
    let run = |program: &Program, settings: &Settings| {
        let mut x = [3.0_f32];
        program.kernel("k")?.launch_with(1, (&mut x,), settings).map(|_| x)
    };
    let pipeline = Pipeline::new().pass("promote").custom("swap", |function| {
        rewrite(function, |builder, op| match *op {
            Op::Binary(BinaryOp::FSub, a, b) => Some(builder.binary(BinaryOp::FSub, b, a)),
            _ => None,
        })
    });
    assert_eq!(run(&program, &Settings::new())?, [48.0]);
    assert_eq!(run(&pipeline.apply(&program)?, &Settings::new())?, [36.0]);
    assert_eq!(pipeline.first_wrong_pass(&program, run)?.as_deref(), Some("swap"));
    let text = experiment::to_text(&Program::build("kernel void k(global float *x) { *x += 1; }")?);
    assert_eq!(run(&experiment::from_text("k.cir", &text)?, &Settings::new())?, [4.0]);
    Ok(())
}
