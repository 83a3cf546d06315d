//! Specializing at launch: right whatever changes, and never a compile for each launch.

use cranecl_runtime::{
    Argument, Buffer, Kernel, NdRange, Program, Report, Safety, Settings, Source, Specialization,
};

/// Heavy enough that a few thousand items repay a compile.
const MIX: &str =
    "kernel void mix(global const uint *in, global uint *out, uint rounds, uint salt) {
    size_t i = get_global_id(0);
    out[i] = salt;
    for (uint round = 0; round < rounds; round++)
        out[i] = out[i] * 3 + in[i] % (salt + 1);
}";

fn build() -> Kernel {
    Program::build(Source::new("mix.cl", MIX)).unwrap().kernel("mix").unwrap()
}

/// Launches the kernel and compares it with a model. With `in_place`, both pointers are one buffer.
fn mix(
    kernel: &Kernel,
    items: u32,
    [rounds, salt]: [u32; 2],
    in_place: bool,
    settings: &Settings,
) -> Report {
    let (input, mut out): (Vec<u32>, _) = ((0..items).collect(), vec![0_u32; items as usize]);
    let output = Buffer::exclusive(bytemuck::cast_slice_mut(&mut out));
    let source = if in_place { output } else { Buffer::shared(bytemuck::cast_slice(&input)) };
    let scalars = [rounds, salt].map(u32::to_ne_bytes);
    let arguments = [
        Argument::Buffer(source),
        Argument::Buffer(output),
        Argument::Bytes(&scalars[0]),
        Argument::Bytes(&scalars[1]),
    ];
    let range = NdRange::new(&[items.into()], None, None).unwrap();
    // SAFETY: both buffers outlive the launch, and each work-item keeps to its own element.
    let report = unsafe { kernel.launch(&range, &arguments, settings) }.unwrap();
    let step =
        |i, sum: u32| sum.wrapping_mul(3).wrapping_add(if in_place { sum } else { i } % (salt + 1));
    for i in (0..items).step_by(97).chain([items - 1]) {
        assert_eq!(out[i as usize], (0..rounds).fold(salt, |sum, _| step(i, sum)), "item {i}");
    }
    report
}

#[test]
fn changing_launches_stay_right_and_compile_a_bounded_number_of_times() {
    for safety in [Safety::Unchecked, Safety::Checked] {
        let (kernel, mut random) = (build(), fastrand::Rng::with_seed(7));
        let settings = Settings { safety, ..Settings::default() };
        let launch = |salt| {
            mix(&kernel, random.u32(1..40_000), [random.u32(..40), salt], random.bool(), &settings)
        };
        let compiles = (0..150).map(launch).filter(|report| report.is_first_run).count();
        assert!((1..=12).contains(&compiles), "{compiles} compiles");
    }
}

#[test]
fn a_large_first_launch_is_compiled_once() {
    let kernel = build();
    let launch = |_| mix(&kernel, 1 << 16, [20, 6], false, &Settings::default()).is_first_run;
    assert_eq!([0; 5].map(launch), [true, false, false, false, false]);
}

#[test]
fn forced_specialization_follows_every_change_and_none_follows_none() {
    let launches = [(64, [2, 5]), (64, [2, 6]), (65, [2, 6]), (64, [2, 5])];
    for (specialization, expected) in [
        (Specialization::Always, [true, true, true, false]),
        (Specialization::Never, [true, false, false, false]),
    ] {
        let (kernel, settings) = (build(), Settings { specialization, ..Settings::default() });
        let launch = |(items, scalars)| mix(&kernel, items, scalars, false, &settings).is_first_run;
        assert_eq!(launches.map(launch), expected);
        assert!(mix(&kernel, 64, [2, 5], true, &settings).is_first_run, "overlap needs other code");
    }
}

#[test]
fn work_items_that_return_early_stay_out_of_later_barriers() {
    let kernel = crate::kernel(
        "kernel void k(global int *out, int count) {
             local int shared[40];
             int i = get_local_id(0);
             if (get_global_id(0) >= count) return;
             shared[i] = get_global_id(0);
             for (int round = 0; round < 2; round++) {
                 barrier(CLK_LOCAL_MEM_FENCE);
                 out[get_global_id(0)] += shared[i / 2] + 1;
             }
         }",
    );
    let expected: Vec<i32> =
        (0..120).map(|i| if i < 51 { 2 * (i / 40 * 40 + i % 40 / 2 + 1) } else { 0 }).collect();
    for width in [1, 4, 16, 64] {
        let (mut out, settings) = (vec![0; 120], cranecl::Settings::new().width(width));
        let range = cranecl::NdRange::new([120]).local([40]);
        // SAFETY: every access is in range, and an unchecked launch forgives the early return.
        unsafe { kernel.launch_unchecked(range, (&mut out[..], 51), &settings) }.unwrap();
        assert_eq!(out, expected, "at width {width}");
    }
}

#[test]
fn a_program_may_be_dropped_while_better_code_is_being_compiled() {
    for launches in (0..20).map(|round| 10 * round + 1) {
        let kernel = build();
        (0..launches).for_each(|_| drop(mix(&kernel, 64, [40, 7], false, &Settings::default())));
    }
}

#[test]
fn code_knows_vector_arguments_and_which_buffers_overlap() {
    let source = "kernel void k(global int *a, global int *b, global int *c, int2 v) { *a = 1; *b = v.x; *c = v.y; *c += *a; }";
    let kernel = Program::build(Source::new("k.cl", source)).unwrap().kernel("k").unwrap();
    let settings = Settings { specialization: Specialization::Always, ..Settings::default() };
    for (places, v, expected) in [
        ([0, 1, 2], [5, 7], [1, 5, 8]),
        ([0, 0, 2], [5, 7], [5, 0, 12]),
        ([0, 1, 0], [5, 7], [14, 5, 0]),
        ([0, 1, 0], [5, 9], [18, 5, 0]),
    ] {
        let mut cells = [0_i32; 3];
        let start = cells.as_mut_ptr();
        let buffers = places.map(|it| {
            Argument::Buffer(Buffer {
                address: start.wrapping_add(it).cast(),
                size: 4,
                writable: true,
            })
        });
        let arguments =
            [&buffers[..], &[Argument::Bytes(bytemuck::cast_slice::<i32, u8>(&v))]].concat();
        // SAFETY: the cells outlive the launch, which keeps to them.
        let report = unsafe {
            kernel.launch(&NdRange::new(&[1], None, None).unwrap(), &arguments, &settings)
        }
        .unwrap();
        assert_eq!(cells, expected);
        assert!(
            report.is_first_run
                && report.explanation().unwrap().specialized.contains(&"`v`".into())
        );
    }
}
