//! Prepared kernels and exported functions.

#[path = "../../examples/common/counting.rs"]
mod counting;

use std::time::Duration;

use cranecl::experiment::Extensions;
use cranecl::{
    Aliased, Cancel, ChannelOrder, ChannelType, ErrorKind, Image, ImageShape, Local, NdRange, Pipe,
    Program, Sampler, Settings, Source, Stage,
};

use crate::{assert_fails, kernel};

/// Runs `work` on a new thread, so that nothing there has been set up by an earlier launch.
#[track_caller]
fn without_allocating(work: impl FnOnce() + Send) {
    let counted = || {
        let before = counting::calls();
        work();
        counting::calls() - before
    };
    assert_eq!(std::thread::scope(|scope| scope.spawn(counted).join().unwrap()), 0);
}

#[test]
fn any_size_offset_and_shape_runs_without_allocating() {
    let ids = kernel(
        "kernel void ids(global ulong *out) {
             size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1);
             out[y * get_global_size(0) + x] = get_global_id(0) + 1000 * y;
         }",
    );
    for threads in [1, 3] {
        let settings = Settings::new().threads(threads);
        let mut ids = ids.prepare_with::<(&mut [u64],)>(64, &settings).unwrap();
        let mut out = vec![0; 200_000];
        let mut launches = || {
            for (width, height) in
                [(0, 1), (1, 1), (63, 1), (64, 3), (100_003, 1), (1, 777), (4099, 7)]
            {
                for offset in [0, 5, 1 << 31, 1 << 40] {
                    out.fill(0);
                    ids.launch(NdRange::new([width, height]).offset([offset, 0]), (&mut out,))
                        .unwrap();
                    let expected = |at: usize| (offset + at % width + 1000 * (at / width)) as u64;
                    let (written, rest) = out.split_at(width * height);
                    assert!(written.iter().enumerate().all(|(at, &it)| it == expected(at)));
                    assert_eq!(rest[0], 0);
                }
            }
        };
        if threads == 1 { without_allocating(launches) } else { launches() }
    }
}

#[test]
fn groups_keep_their_size_and_local_memory_may_change() {
    let source = "kernel void sums(global const int *in, global int *out, local int *part) {
        size_t own = get_local_id(0);
        part[own] = in[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own == 0)
            for (int i = 0; i < get_local_size(0); i++) out[get_group_id(0)] += part[i];
    }";
    let sums =
        Source::new(source).options("-cl-std=CL2.0").build().unwrap().kernel("sums").unwrap();
    type Types<'a> = (&'a [i32], &'a mut [i32], Local<i32>);
    let mut fixed = sums.prepare::<Types<'_>>(NdRange::new([64]).local([16])).unwrap();
    let mut open = sums.prepare::<Types<'_>>(64).unwrap();
    let ones = [1; 1000];
    without_allocating(|| {
        let mut out = [0; 4];
        fixed.launch(48, (&ones, &mut out, Local::new(16))).unwrap();
        fixed
            .launch(NdRange::new([53]).local([16]), (&ones, &mut out, Local::new(500_000)))
            .unwrap();
        assert_eq!(out, [32, 32, 32, 5]);
        for items in [1, 97, 256, 1000] {
            let mut out = [0; 1000];
            open.launch(items, (&ones, &mut out, Local::new(256))).unwrap();
            assert_eq!(out.iter().sum::<i32>(), items as i32);
        }
    });
    let (other, out) = (|| NdRange::new([64]).local([8]), &mut [0; 8]);
    let outcome = fixed.launch(other(), (&ones, out, Local::new(16)));
    assert_fails(
        outcome,
        ErrorKind::Range,
        "prepared for the local size [16], and cannot take the local size [8]",
    );
    assert_fails(
        open.launch(other(), (&ones, out, Local::new(16))),
        ErrorKind::Range,
        "no local size",
    );
    assert_fails(fixed.launch(16, (&ones, out, Local::new(15))), ErrorKind::Fault, "`part`");
    assert_fails(
        fixed.launch(16, (&ones, out, Local::new(0))),
        ErrorKind::Argument,
        "at least one byte",
    );
    assert_fails(
        fixed.launch(16, (&ones, out, Local::new(usize::MAX))),
        ErrorKind::Resources,
        "local memory",
    );
}

#[test]
fn sub_groups_in_turns_and_host_functions_allocate_nothing() {
    let source = "int twice(int);
        kernel void k(global int *out) { out[get_global_id(0)] = twice(sub_group_reduce_add(1)); }";
    let source = Source::new(source).options("-cl-std=CL3.0");
    let program = Extensions::new().host_function("twice", |it: i32| 2 * it).build(source).unwrap();
    for settings in [Settings::new(), Settings::new().width(1)] {
        let range = NdRange::new([32]).local([32]);
        let mut k =
            program.kernel("k").unwrap().prepare_with::<(&mut [i32],)>(range, &settings).unwrap();
        without_allocating(|| {
            let mut out = [0; 96];
            k.launch(96, (&mut out,)).unwrap();
            assert!([[16; 96], [32; 96]].contains(&out));
        });
    }
}

#[test]
fn a_launch_stays_checked_and_sees_nothing_of_the_last() {
    let k = kernel(
        "kernel void k(global int *out, int at, int secret) {
             int own[8];
             if (secret) own[at & 7] = secret;
             out[at] = own[out[0] & 7];
         }",
    );
    let (mut writing, mut out) = (k.prepare::<(&mut [i32], i32, i32)>(1).unwrap(), [3, 0, 0, 0]);
    writing.launch(1, (&mut out, 3, 42)).unwrap();
    assert_fails(writing.launch(1, (&mut out, 4, 0)), ErrorKind::Fault, "offset 16 of `out`");
    writing.launch(1, (&mut out, 1, 0)).unwrap();
    assert_eq!(out, [3, 0, 0, 42]);
    let mut reading = k.prepare::<(&[i32], i32, i32)>(1).unwrap();
    assert_fails(reading.launch(1, (&out, 0, 0)), ErrorKind::Fault, "read-only");
}

#[test]
fn wrong_types_are_refused_when_preparing() {
    let k = kernel("kernel void k(global float *x, float3 by, local int *room) {}");
    let refused = |outcome: Result<(), _>, text| assert_fails(outcome, ErrorKind::Argument, text);
    k.prepare::<(&mut [f32], [f32; 3], Local<i32>)>(1).unwrap();
    refused(k.prepare::<(&mut [f32],)>(1).map(drop), "takes 3 arguments, not 1");
    refused(k.prepare::<(&mut [i32], [f32; 3], Local<i32>)>(1).map(drop), "elements of `f32`");
    refused(k.prepare::<(f32, [f32; 3], Local<i32>)>(1).map(drop), "takes a buffer");
    refused(k.prepare::<(&[f32], f32, Local<i32>)>(1).map(drop), "takes `[f32; 3]`");
    refused(k.prepare::<(&[f32], &[f32], Local<i32>)>(1).map(drop), "takes a value");
    refused(k.prepare::<(&[f32], [f32; 3], &mut [i32])>(1).map(drop), "takes local memory");
    refused(k.prepare::<(Image<'_>, [f32; 3], Local<i32>)>(1).map(drop), "takes no image");
    refused(k.prepare::<(Sampler, [f32; 3], Local<i32>)>(1).map(drop), "not a sampler");
    let empty = kernel("kernel void k() {}");
    assert_fails(empty.prepare::<()>(NdRange::new([1; 4])), ErrorKind::Range, "dimensions");
    assert_fails(
        empty.prepare_with::<()>(1, &Settings::new().interpret(true)),
        ErrorKind::Settings,
        "interpreter",
    );
    let parent = "kernel void k() { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{}); }";
    let parent = Source::new(parent).options("-cl-std=CL2.0").build().unwrap().kernel("k").unwrap();
    assert_fails(parent.prepare::<()>(1), ErrorKind::Settings, "enqueues");
}

#[test]
fn images_pipes_and_overlapping_buffers_can_be_prepared_for() {
    let source =
        "kernel void k(read_only image2d_t image, sampler_t sampler, write_only pipe float to,
                                read_only pipe float from, global float *a, global float *b) {
        float x = read_imagef(image, sampler, (int2)(1, 0)).x;
        write_pipe(to, &x);
        *a = 1;
        read_pipe(from, b);
        a[1] = *a;
    }";
    let k = Source::new(source).options("-cl-std=CL2.0").build().unwrap().kernel("k").unwrap();
    type Both<'a> = Aliased<'a, f32>;
    let mut k =
        k.prepare::<(Image<'_>, Sampler, &Pipe<f32>, &Pipe<f32>, Both<'_>, Both<'_>)>(1).unwrap();
    let image =
        |shape| Image::new(&[5.0_f32, 7.0], shape, ChannelOrder::R, ChannelType::Float).unwrap();
    let (pipe, mut numbers) = (Pipe::new(2).unwrap(), [0.0; 2]);
    let both = Aliased::new(&mut numbers);
    let mut launch = |shape| k.launch(1, (image(shape), Sampler::new(), &pipe, &pipe, both, both));
    launch(ImageShape::Image2d { width: 2, height: 1 }).unwrap();
    assert_fails(launch(ImageShape::Image1d { width: 2 }), ErrorKind::Argument, "`image`");
    assert_eq!(numbers, [7.0, 7.0]);
}

#[test]
fn a_time_limit_and_a_cancel_hold_for_each_launch() {
    let (spin, cancel) =
        (kernel("kernel void spin(volatile global int *x) { while (!*x); }"), Cancel::new());
    let settings =
        Settings::new().timeout(Duration::from_millis(20)).compile_timeout(Duration::MAX);
    let mut spin = spin.prepare_with::<(&[i32],)>(1, &settings.cancel(&cancel)).unwrap();
    assert_fails(spin.launch(1, (&[0],)), ErrorKind::TimedOut, "timed out");
    spin.launch(1, (&[1],)).unwrap();
    cancel.cancel();
    assert_fails(spin.launch(1, (&[1],)), ErrorKind::Cancelled, "cancelled");
}

#[test]
fn clones_run_side_by_side_and_outlive_the_program() {
    let fill = kernel(
        "kernel void fill(global int *out, int v) { int own[9] = {0}; own[v] = v; out[get_global_id(0)] = own[v]; }",
    );
    let first = fill.prepare::<(&mut [i32], i32)>(100).unwrap();
    drop(fill);
    assert!(first.report().compiled() && first.report().emit(Stage::Asm).unwrap().contains("ret"));
    std::thread::scope(|scope| {
        for number in 1..5 {
            let (mut own, mut out) = (first.try_clone().unwrap(), [0; 100]);
            scope.spawn(move || {
                for _ in 0..500 {
                    own.launch(100, (&mut out, number)).unwrap();
                    assert_eq!(out, [number; 100]);
                }
            });
        }
    });
}

cranecl::data! {
    #[derive(Debug, PartialEq)]
    struct Pair { low: i16, high: i16 }
    #[derive(Debug, PartialEq)]
    struct Table { rows: [i32; 40] }
}

const FUNCTIONS: &str = "
typedef struct { short low, high; } Pair;
typedef struct { int rows[40]; } Table;
static char negate(char x) { return -x; }
bool is_odd(ulong x) { return x & 1; }
float3 scale(float3 v, float by) { return v * by; }
half halve(half x) { return x / 2; }
Pair make(short low) { return (Pair){low, low + 1}; }
Pair swap(Pair pair) { return (Pair){pair.high, pair.low}; }
Table count(int step) { Table table; for (int i = 0; i < 40; i++) table.rows[i] = i * step; return table; }
Table bump(Table table, int at) { table.rows[at]++; return table; }
void clear(global int *all, int count) { while (count--) all[count] = 0; }
kernel void also(global int *x) { *x = negate(*x); }";

fn functions() -> Source {
    let names = ["negate", "is_odd", "scale", "halve", "make", "swap", "count", "bump", "clear"];
    names.into_iter().fold(Source::new(FUNCTIONS), Source::export)
}

#[test]
fn functions_give_results_of_every_kind() {
    let built = functions().build().unwrap();
    let extended = Extensions::new().build(functions()).unwrap();
    let reloaded =
        [&built, &extended].map(|it| Program::from_binary(&it.to_binary().unwrap()).unwrap());
    for program in [built, extended].into_iter().chain(reloaded) {
        macro_rules! call {
            ($name:literal: $types:ty => $result:ty, $args:expr) => {
                program.function::<$types, $result>($name).unwrap().call($args).unwrap()
            };
        }
        assert_eq!(program.kernels().map(|it| it.name().to_owned()).collect::<Vec<_>>(), ["also"]);
        assert_eq!(call!("negate": (i8,) => i8, (-7,)), 7);
        assert!(call!("is_odd": (u64,) => bool, (u64::MAX,)));
        assert_eq!(
            call!("scale": ([f32; 3], f32) => [f32; 3], ([1.0, 2.0, 3.0], 2.0)),
            [2.0, 4.0, 6.0]
        );
        assert_eq!(
            call!("halve": (cranecl::f16,) => cranecl::f16, (cranecl::f16::ONE,)).to_f32(),
            0.5
        );
        assert_eq!(call!("make": (i16,) => Pair, (-3,)), Pair { low: -3, high: -2 });
        assert_eq!(
            call!("swap": (Pair,) => Pair, (Pair { low: 1, high: 2 },)),
            Pair { low: 2, high: 1 }
        );
        let table = call!("count": (i32,) => Table, (3,));
        assert_eq!(table.rows, std::array::from_fn(|it| 3 * it as i32));
        let bumped = call!("bump": (Table, i32) => Table, (table, 39));
        assert_eq!((bumped.rows[38], bumped.rows[39]), (114, 118));
        let (mut clear, mut all) =
            (program.function::<(&mut [i32], i32), ()>("clear").unwrap(), [1; 70]);
        without_allocating(|| clear.call((&mut all, 69)).unwrap());
        assert_eq!(all.iter().sum::<i32>(), 1);
        assert_fails(clear.call((&mut all, 71)), ErrorKind::Fault, "in function `clear`");
    }
}

#[test]
fn misused_functions_are_refused() {
    let program = functions().build().unwrap();
    let refused = |outcome: Result<(), _>, text| assert_fails(outcome, ErrorKind::Argument, text);
    refused(program.function::<(i8,), u8>("negate").map(drop), "returns `char`, not `u8`");
    refused(program.function::<(i8,), ()>("negate").map(drop), "returns `char`, not `()`");
    refused(program.function::<(i8,), bool>("negate").map(drop), "not `bool`");
    refused(program.function::<(i16,), Table>("make").map(drop), "lacks the field `low`");
    refused(program.function::<(&mut [i32], i32), i32>("clear").map(drop), "returns `void`");
    refused(
        program.function::<(), i8>("negate").map(drop),
        "function `negate(char x)` takes 1 argument",
    );
    assert_fails(program.function::<(), ()>("also"), ErrorKind::NoSuchKernel, "`Source::export`");
    assert_fails(program.kernel("negate"), ErrorKind::NoSuchKernel, "the program has `also`");
    for (source, text) in [
        ("int g(void) { return 1; }", "no function `f` to export"),
        ("int f(int *x) { return *x; }", "an exported function cannot take"),
        ("global int *f(global int *x) { return x; }", "cannot return"),
        (
            "__attribute__((overloadable)) void f(int x) {} __attribute__((overloadable)) void f(float x) {}",
            "overloaded",
        ),
    ] {
        assert_fails(Source::new(source).export("f").build(), ErrorKind::Build, text);
    }
}
