//! Launches that the runtime rewrites a kernel for: inner pointers and non-uniform groups.

use cranecl_runtime::{
    Argument, Buffer, Error, Kernel, NdRange, Program, Safety, Settings, Source, Specialization,
};

fn build(text: &str, options: &str) -> Program {
    Program::build(Source::new("k.cl", text).with_options(options).unwrap()).unwrap()
}

fn buffer(values: &mut [u64]) -> Buffer {
    Buffer { address: values.as_mut_ptr().cast(), size: size_of_val(values), writable: true }
}

/// The interpreter, and checked and unchecked code of several kinds.
fn modes() -> [Settings; 5] {
    let code = |safety, width| Settings {
        safety,
        strategy: format!("width={width}").parse().unwrap(),
        ..Settings::default()
    };
    [
        Settings { interpret: true, ..code(Safety::Checked, 1) },
        code(Safety::Unchecked, 1),
        Settings { minimal_inlining: true, ..code(Safety::Checked, 4) },
        Settings { specialization: Specialization::Always, ..code(Safety::Checked, 8) },
        Settings { specialization: Specialization::Always, ..code(Safety::Unchecked, 16) },
    ]
}

#[test]
fn pointers_may_lead_into_the_middle_of_memory() {
    let text =
        "kernel void k(int2 step, global ulong *to, global ulong *none, global ulong *from) {
        int i = get_global_id(0);
        to[-1 - i] = from[i * step.y] + (none == 0) + ((global ulong *)from[-1])[i];
    }";
    let kernel = build(text, "").kernel("k").unwrap();
    for settings in modes() {
        let mut far = [100, 200, 300, 400];
        let far = buffer(&mut far);
        let mut near = [0, 0, 0, far.address.expose_provenance() as u64, 10, 20, 30, 40];
        let (whole, step) = (buffer(&mut near), [0, 0, 0, 0, 1, 0, 0, 0]);
        let [to, from] = [24, 32].map(|offset| Argument::Within(whole, offset));
        let arguments = [Argument::Bytes(&step), to, Argument::Buffer(Buffer::NULL), from];
        let launch = |items, indirect: &[Buffer]| {
            let range = NdRange::new(&[items], None, None).unwrap();
            // SAFETY: the memory outlives the launch, and only checked launches leave it.
            unsafe {
                kernel.launch_reaching(
                    &range,
                    &arguments,
                    cranecl_runtime::Reach { indirect, ..Default::default() },
                    &settings,
                )
            }
        };
        if settings.safety.stops_at_faults() {
            assert!(matches!(launch(3, &[]), Err(Error::Fault(_))));
            let before_start = launch(4, &[far]).unwrap_err().to_string();
            assert!(before_start.contains("offset -8 of `to`"), "{before_start}");
        }
        launch(3, &[far]).unwrap();
        assert_eq!(near[..3], [331, 221, 111]);
    }
}

const QUERIES: &str = "
    __attribute__((noinline)) void ask(global ulong *out, uint d) {
        out[0] = get_global_id(d), out[1] = get_local_id(d), out[2] = get_group_id(d);
        out[3] = get_global_size(d), out[4] = get_local_size(d), out[5] = get_num_groups(d);
        out[6] = get_global_offset(d), out[7] = get_enqueued_local_size(d);
    }
    kernel void k(global ulong *out) {
        local int members;
        out += 25 * get_global_linear_id();
        for (uint d = 0; d < 3; d++) ask(out + 8 * d, d);
        if (get_local_linear_id() == 0) members = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&members);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[24] = members;
    }
    kernel void blind(global ulong *out) { out[get_global_id(0)] = get_global_size(0); }";

fn run(kernel: &Kernel, range: &NdRange, words: usize, settings: &Settings) -> Vec<u64> {
    let mut out = vec![0; words];
    // SAFETY: the kernels write that many words.
    unsafe { kernel.launch(range, &[Argument::Buffer(buffer(&mut out))], settings) }.unwrap();
    out
}

#[test]
fn the_last_groups_may_be_short() {
    let program = build(QUERIES, "-cl-std=CL3.0");
    let (kernel, offset) = (program.kernel("k").unwrap(), [7, 0, 100]);
    for (global, local) in [([11, 5, 3], [4, 3, 2]), ([3, 4, 1], [8, 2, 1])] {
        let mut expected = Vec::new();
        for item in 0..global.iter().product() {
            let id = [item % global[0], item / global[0] % global[1], item / global[0] / global[1]];
            let mut members = 1;
            for (axis, (all, each)) in global.into_iter().zip(local).enumerate() {
                let (id, offset) = (id[axis], offset[axis]);
                let size = u64::min(each, all - id / each * each);
                expected.extend([offset + id, id % each, id / each, all]);
                expected.extend([size, all.div_ceil(each), offset, each]);
                members *= size;
            }
            expected.push(members);
        }
        let range = NdRange::new(&global, Some(&local), Some(&offset)).unwrap();
        for settings in modes() {
            assert_eq!(run(&kernel, &range, expected.len(), &settings), expected);
        }
    }
    let range = NdRange::new(&[10], Some(&[4]), None).unwrap();
    assert_eq!(run(&program.kernel("blind").unwrap(), &range, 10, &Settings::default()), [10; 10]);
}

#[test]
fn the_version_and_an_option_decide_whether_groups_must_be_uniform() {
    let allows = |program: &Program, local| {
        let range = NdRange::new(&[10], Some(&[local]), None).unwrap();
        program.kernel("k").unwrap().check(&range, &[]).is_ok()
    };
    for (options, is_allowed) in [
        ("", false),
        ("-cl-std=CL2.0", true),
        ("-cl-std=CL3.0", true),
        ("-cl-std=CL3.0 -cl-uniform-work-group-size", false),
    ] {
        let built = build("kernel void k() {}", options);
        let loaded = Program::from_binary(&built.binary().unwrap()).unwrap();
        let linked = Program::link(std::slice::from_ref(&built), "").unwrap();
        let changed = built.with_module(built.module().clone()).unwrap();
        let changed = Program::from_binary(&changed.binary().unwrap()).unwrap();
        for program in [built, loaded, linked, changed] {
            assert_eq!([4, 5, 0].map(|local| allows(&program, local)), [is_allowed, true, false]);
        }
    }
}
