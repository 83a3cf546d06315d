//! What clang adds to OpenCL C, where a kernel file cannot show it.

use cranecl::{ErrorKind, NdRange, Program, Source};
use fastrand::Rng;

use crate::{assert_fails, kernel};

/// An expression of `a` and `b`, or of their signed forms `s` and `t`, and its value in Rust.
type Operation = (&'static str, fn(u128, u128) -> u128);

const OPERATIONS: &[Operation] = &[
    ("a + b", u128::wrapping_add),
    ("a - b", u128::wrapping_sub),
    ("a * b", u128::wrapping_mul),
    ("a / b", |a, b| a / b.max(1)),
    ("a % b", |a, b| a % b.max(1)),
    ("s / t", |a, b| (a as i128).wrapping_div(b.max(1) as i128) as u128),
    ("s % t", |a, b| (a as i128).wrapping_rem(b.max(1) as i128) as u128),
    ("a << b", |a, b| a.wrapping_shl(b as u32)),
    ("a >> b", |a, b| a.wrapping_shr(b as u32)),
    ("s >> b", |a, b| (a as i128).wrapping_shr(b as u32) as u128),
    ("(-a ^ ~b) & (a | b)", |a, b| (a.wrapping_neg() ^ !b) & (a | b)),
    ("(a < b) + 2 * (s >= t) + 4 * (a == b) + 8 * !a", |a, b| {
        u128::from(a < b)
            + 2 * u128::from(a as i128 >= b as i128)
            + 4 * u128::from(a == b)
            + 8 * u128::from(a == 0)
    }),
    ("as_uint((float)a)", |a, _| (a as f32).to_bits().into()),
    ("as_ulong((double)s)", |a, _| (a as i128 as f64).to_bits().into()),
    ("(long long)((double)s / 3)", |a, _| (a as i128 as f64 / 3.0) as i128 as u128),
    ("(char)a + (long long)(uint)b", |a, b| (i128::from(a as i8) + i128::from(b as u32)) as u128),
];

/// Runs of equal bits find the carries and the corrections of long division.
fn operand(random: &mut Rng) -> u128 {
    let digit = |_| {
        [0, 1, 1 << 31, u32::MAX, u32::MAX - 1, random.u32(..), random.u32(..)][random.usize(..7)]
    };
    let bits = (0..4).map(digit).fold(0, |bits, it| bits << 32 | u128::from(it))
        >> [0, 0, 64, random.u32(..128)][random.usize(..4)];
    if random.u8(..5) == 0 { bits.wrapping_neg() } else { bits }
}

#[test]
fn wide_arithmetic_agrees_with_rusts() {
    let random = &mut Rng::with_seed(128);
    let pairs: Vec<_> = (0..20_000).map(|_| [operand(random), operand(random)]).collect();
    let words: &[u64] = bytemuck::cast_slice(&pairs);
    for (text, model) in OPERATIONS {
        let body = |a: &str, b: &str| {
            format!(
                "{{ const unsigned long long a = {a}, b = {b}; const long long s = a, t = b; out[i++] = {text}; }}"
            )
        };
        let head = "kernel void k(global const ulong *words, global ulong *results) { size_t i = get_global_id(0);
            global const __uint128_t *in = (global const void *)words; global __uint128_t *out = (global void *)results;";
        let folded: String =
            pairs[..50].iter().map(|[a, b]| body(&format!("{a}ull"), &format!("{b}ull"))).collect();
        for (body, items, count) in
            [(body("in[2 * i]", "in[2 * i + 1]"), pairs.len(), pairs.len()), (folded, 1, 50)]
        {
            let mut out = vec![0_u128; count];
            kernel(&format!("{head} {body} }}"))
                .launch(items, (words, bytemuck::cast_slice_mut::<_, u64>(&mut out)))
                .unwrap();
            for (&found, &[a, b]) in out.iter().zip(&pairs) {
                assert_eq!(found, model(a, b), "{text} of {a:#x} and {b:#x}");
            }
        }
    }
}

#[test]
fn a_trap_fails_the_launch_and_names_its_place() {
    let trapping =
        kernel("kernel void k(int n) {\n  if (get_global_id(0) == n) __builtin_trap(); }");
    trapping.launch(64, (64,)).unwrap();
    let error = trapping.launch(64, (40,)).unwrap_err().to_string();
    assert!(error.contains("`__builtin_trap` at") && error.contains(":2:30"), "{error}");
}

#[test]
fn what_is_left_out_is_refused_by_name() {
    for (source, text) in [
        ("float _Complex z;", "`_Complex` is not supported"),
        ("kernel void k(global char *p) { __sync_fetch_and_add(p, 1); }", "32 or 64 bits"),
        ("_BitInt(7) x;", "`_BitInt` is not supported"),
        ("int f(a, b) int a, b; { return a; }", "old-style"),
        ("int f(a) int a; { return a; }", "old-style"),
        ("#pragma clang fp eval_method(double)", "this pragma is not supported"),
        ("#pragma weak f = g", "this pragma is not supported"),
        ("int f(void) __attribute__((alias(\"g\")));", "`alias` is not supported"),
        ("kernel void k(global long long *p) { *p = min(p[1], p[2]); }", "takes 128 bits"),
        ("float f(long long x) { return convert_float(x); }", "takes 128 bits"),
        ("ulong f(long long x) { return abs(x); }", "takes 128 bits"),
        ("#pragma GCC diagnostic error \"-Wmultichar\"\nconstant int x = 'ab';", "several bytes"),
    ] {
        assert_fails(Program::build(source), ErrorKind::Build, text);
    }
}

#[test]
fn include_next_goes_on_in_the_later_folders() {
    let root = tempfile::tempdir().unwrap();
    for (folder, text) in [
        ("a", "#include_next <sub/h.h>\n#define A (B + sizeof __FILE_NAME__)"),
        ("b", "#define B 10"),
    ] {
        std::fs::create_dir_all(root.path().join(folder).join("sub")).unwrap();
        std::fs::write(root.path().join(folder).join("sub/h.h"), text).unwrap();
    }
    let source = Source::new(
        "#include <sub\\h.h>\nkernel void k(global int *out) { *out = A - sizeof __FILE_NAME__; }",
    );
    let options = format!(r#"-I {0}\a\ -I "{0}\b\" -w"#, root.path().display());
    let mut out = [0];
    source.options(&options).build().unwrap().kernel("k").unwrap().launch(1, (&mut out,)).unwrap();
    assert_eq!(out, [10]);
}

#[test]
fn a_strong_definition_wins_over_weak_ones_in_any_order() {
    use cranecl_runtime::{Program, Source};
    let weak = "__attribute__((weak)) constant int c = 1; __attribute__((weak)) int f(void) { return 10; }
        __attribute__((weak)) int g(void) { return 100; } kernel void k(global int *out) { *out = c + f() + g(); }";
    let strong = "constant int c = 2; int f(void) { return 20; } __attribute__((weak)) int g(void) { return 200; }";
    for (units, expected) in [(&[weak][..], 111), (&[weak, strong], 122), (&[strong, weak], 222)] {
        let units: Vec<_> = units
            .iter()
            .map(|it| Program::compile(Source::new("unit", it.as_bytes())).unwrap())
            .collect();
        let (binary, mut out) = (Program::link(&units, "").unwrap().binary().unwrap(), [0]);
        cranecl::Program::from_binary(&binary)
            .unwrap()
            .kernel("k")
            .unwrap()
            .launch(1, (&mut out,))
            .unwrap();
        assert_eq!(out, [expected]);
    }
}

#[test]
fn a_unit_may_hold_recursion_and_assembly_that_no_kernel_reaches() {
    use cranecl_runtime::{Program, Source};
    let compile = |text: &str| Program::compile(Source::new("unit", text.as_bytes()));
    let library = "int f(int n) { return n ? f(n - 1) : 0; } int g(int n) { __asm__(\"nop\"); return n; } int h(int n) { return n; }";
    for (name, is_refused) in [("f", true), ("g", true), ("h", false)] {
        let caller =
            format!("int {name}(int); kernel void k(global int *p) {{ *p = {name}(*p); }}");
        assert_eq!(compile(&format!("{library} {caller}")).is_err(), is_refused);
        assert_eq!(
            Program::link(&[library, &caller].map(|it| compile(it).unwrap()), "").is_err(),
            is_refused
        );
    }
}

#[test]
fn sub_groups_of_every_size_agree_with_a_model() {
    type Model = fn(&[(u64, u64)], (u64, u64), u64) -> u64;
    // A model takes the lane and the value of each active work-item, its own, and the size.
    let cases: [(&str, Model); 10] = [
        ("sub_group_non_uniform_reduce_add(x)", |all, _, _| all.iter().map(|it| it.1).sum()),
        ("sub_group_non_uniform_reduce_max((float)x)", |all, _, _| {
            all.iter().map(|it| it.1).max().unwrap()
        }),
        ("sub_group_non_uniform_scan_exclusive_add((uint)x)", |all, own, _| {
            all.iter().filter(|it| it.0 < own.0).map(|it| it.1).sum()
        }),
        ("sub_group_clustered_reduce_min(x, 4)", |all, own, _| {
            all.iter().filter(|it| it.0 / 4 == own.0 / 4).map(|it| it.1).min().unwrap()
        }),
        ("as_ulong(sub_group_ballot(x & 1).xy)", |all, _, _| {
            all.iter().map(|it| (it.1 & 1) << it.0).sum()
        }),
        ("sub_group_ballot_inclusive_scan(sub_group_ballot(1))", |all, own, _| {
            all.iter().filter(|it| it.0 <= own.0).count() as u64
        }),
        ("sub_group_ballot_find_msb(sub_group_ballot(1))", |all, _, _| all[all.len() - 1].0),
        ("sub_group_broadcast_first(x) + sub_group_non_uniform_any(x == 99)", |all, _, _| {
            all[0].1 + u64::from(all.iter().any(|it| it.1 == 99))
        }),
        (
            "sub_group_shuffle(x, sub_group_non_uniform_reduce_max(get_sub_group_local_id()))",
            |all, _, _| all[all.len() - 1].1,
        ),
        ("as_ulong(get_sub_group_gt_mask().xy)", |_, own, size| {
            (own.0 + 1..size).map(|it| 1 << it).sum()
        }),
    ];
    let random = &mut Rng::with_seed(64);
    // The last group is active only in its last lanes.
    let input: Vec<u64> =
        (0..300).map(|at| if (200..240).contains(&at) { 0 } else { random.u64(..100) }).collect();
    for (size, (text, model)) in
        [8, 16, 32, 64].into_iter().flat_map(|size| cases.map(|case| (size, case)))
    {
        let source = format!(
            "__attribute__((intel_reqd_sub_group_size({size}))) kernel void k(global const ulong *in, global ulong *out) {{
                ulong x = in[get_global_id(0)]; if (x > 9) out[get_global_id(0)] = {text}; }}"
        );
        let kernel = kernel(&source);
        for width in [1, size] {
            let (mut out, settings) = (vec![0_u64; 300], cranecl::Settings::new().width(width));
            kernel
                .launch_with(NdRange::new([300]).local([100]), (&input, &mut out), &settings)
                .unwrap();
            let [inputs, outputs] =
                [&input, &out].map(|it| it.chunks(100).flat_map(|it| it.chunks(size as usize)));
            for (inputs, outputs) in inputs.zip(outputs) {
                let active: Vec<_> =
                    (0..).zip(inputs.iter().copied()).filter(|it| it.1 > 9).collect();
                for &own in &active {
                    assert_eq!(
                        outputs[own.0 as usize],
                        model(&active, own, size as u64),
                        "{text}, {size} at width {width}"
                    );
                }
            }
        }
    }
}
