//! Looking names up, resolving calls, and what is derived from the table.

use cranecl_ir::Element::{self, Char, Double, Float, Half, Int, Long, Uint, Ulong};
use cranecl_ir::interpreter::{Argument, run_on};
use cranecl_ir::{Geometry, Module, Space, verifier};
use cranecl_stdlib::{
    LATEST_VERSION, Library, Mismatch, Options, Pointee, Pointer, Ty, lookup, manual,
    missing_feature, names,
};

fn scalar(element: Element) -> Ty {
    Ty::Number(element, 1)
}

fn pointer(space: Space, element: Element, is_const: bool) -> Ty {
    Ty::Pointer(Pointer {
        space,
        pointee: Pointee::Number(element, 1),
        is_const,
        is_volatile: false,
    })
}

fn resolve(name: &str, arguments: &[Ty]) -> Result<String, Mismatch> {
    lookup(name, LATEST_VERSION).unwrap().resolve(arguments).map(|overload| overload.to_string())
}

#[test]
fn conversions_rank_as_in_clang() {
    let float4 = Ty::Number(Float, 4);
    let cases: &[(&str, &[Ty], &str)] = &[
        ("max", &[Ty::Bool, scalar(Int)], "int max(int, int)"),
        ("max", &[float4, scalar(Double)], "float4 max(float4, float)"),
        ("max", &[scalar(Int), float4], "float4 max(float4, float4)"),
        ("sign", &[scalar(Half)], "half sign(half)"),
        ("mul24", &[Ty::Bool, scalar(Char)], "int mul24(int, int)"),
        ("select", &[scalar(Float), scalar(Float), Ty::Bool], "float select(float, float, int)"),
        ("get_global_id", &[scalar(Long)], "ulong get_global_id(uint)"),
        (
            "atomic_add",
            &[pointer(Space::Local, Uint, false), scalar(Int)],
            "uint atomic_add(volatile local uint *, uint)",
        ),
        (
            "vload2",
            &[scalar(Int), pointer(Space::Constant, Char, false)],
            "char2 vload2(ulong, constant char *)",
        ),
        (
            "vstore_half",
            &[scalar(Float), scalar(Int), pointer(Space::Generic, Element::Ushort, false)],
            "void vstore_half(float, ulong, generic half *)",
        ),
    ];
    for &(name, arguments, expected) in cases {
        assert_eq!(resolve(name, arguments).as_deref(), Ok(expected));
    }
}

#[test]
fn a_failed_call_lists_what_was_likely_meant() {
    let mismatch = |ambiguous, candidates: &[&str]| {
        Err(Mismatch {
            ambiguous,
            candidates: candidates.iter().map(|&text| text.into()).collect(),
        })
    };
    let tied = ["int max(int, int)", "ulong max(ulong, ulong)"];
    assert_eq!(resolve("max", &[scalar(Int), scalar(Ulong)]), mismatch(true, &tied));
    let short_of_one = ["float step(float, float)"];
    assert_eq!(resolve("step", &[scalar(Float)]), mismatch(false, &short_of_one));
    let any_type = ["int4 convert_int4(T4) where T is any type"];
    assert_eq!(resolve("convert_int4", &[Ty::Number(Float, 2)]), mismatch(false, &any_type));
    let misplaced = [scalar(Float), pointer(Space::Private, Int, false)];
    assert_eq!(
        resolve("remquo", &misplaced),
        mismatch(false, &["float remquo(float, float, private int *)"])
    );
    let pointee = Pointee::Atomic(Float);
    let atomic = Pointer { space: Space::Global, pointee, is_const: false, is_volatile: false };
    assert!(resolve("atomic_fetch_or", &[Ty::Pointer(atomic), scalar(Int)]).is_err());
    let read_only = [Ty::Number(Int, 2), scalar(Int), pointer(Space::Constant, Int, true)];
    assert_eq!(
        resolve("vstore2", &read_only),
        mismatch(false, &["void vstore2(int2, ulong, global int *)"])
    );
}

#[test]
fn each_overload_is_what_its_own_parameters_resolve_to() {
    // The other sizes of a composed name differ in nothing that resolution sees.
    let is_sampled = |name: &String| !name.starts_with("convert_") || name.contains("4_sat_rte");
    for name in names(LATEST_VERSION).into_iter().filter(|name| name != "printf").filter(is_sampled)
    {
        let overloads = lookup(&name, LATEST_VERSION).unwrap().overloads();
        let distinct: std::collections::HashSet<_> = overloads.iter().map(|o| &o.params).collect();
        assert_eq!(distinct.len(), overloads.len(), "{name} has an overload twice");
        for overload in overloads.iter().step_by(5) {
            assert_eq!(resolve(&name, &overload.params), Ok(overload.to_string()));
        }
    }
}

#[test]
fn names_that_only_look_like_builtins() {
    let names = [
        "",
        "convert_",
        "convert_int1",
        "convert_int5",
        "convert_int04",
        "convert_float_sat",
        "convert_int_rte_sat",
        "convert_bool",
        "vload",
        "vload4_rte",
        "vload_half_rte",
        "vstore2_rtz",
        "vstore_half_sat",
    ];
    for name in names {
        assert!(
            lookup(name, LATEST_VERSION).is_none() && missing_feature(name).is_none(),
            "{name}"
        );
    }
    assert!(lookup("atomic_load", 120).is_none());
    assert_eq!(missing_feature("atomic_load"), Some("-cl-std=CL3.0"));
}

#[test]
fn what_is_left_out_names_its_extension() {
    let cases = [
        ("amd_sad4", "cl_amd_media_ops"),
        ("amd_sadw", "cl_amd_media_ops2"),
        ("amd_median3", "cl_amd_media_ops2"),
        ("arm_dot", "cl_arm_integer_dot_product_int8"),
        ("get_image_num_samples", "cl_khr_gl_msaa_sharing"),
        ("image2d_array_msaa_depth_t", "cl_khr_gl_msaa_sharing"),
        ("intel_sub_group_avc_ime_initialize", "cl_intel_device_side_avc_motion_estimation"),
        ("intel_sub_group_ime_ref_window_size", "cl_intel_device_side_avc_motion_estimation"),
    ];
    for (name, extension) in cases {
        assert_eq!(missing_feature(name), Some(extension));
    }
}

#[test]
fn the_manual_has_the_builtins_that_the_front_end_checks() {
    for (name, since) in [("printf", 100), ("to_global", 200), ("enqueue_kernel", 200)] {
        assert_eq!(manual::article(name).map(|article| article.since), Some(since), "{name}");
    }
}

#[test]
fn a_map_kernel_pads_three_components_to_four() {
    let overload = lookup("abs", 120).unwrap().resolve(&[Ty::Number(Char, 3)]).unwrap();
    let mut module = Module::default();
    let kernel = Library::new(Options::default()).map_kernel(&mut module, &overload);
    verifier::verify(&module).unwrap();
    let mut buffers = [vec![255, 2, 128, 7, 4, 251, 6, 7], vec![9; 8]].map(Argument::Buffer);
    run_on(&module, &kernel, Geometry::linear(2, 1), &mut buffers).unwrap();
    assert_eq!(buffers[1], Argument::Buffer(vec![1, 2, 128, 9, 4, 5, 6, 9]));
}

/// The page is prose, and after this line the table's own text.
#[test]
fn the_manual_matches_the_table() {
    const MARK: &str =
        "<!-- The rest is generated: `UPDATE_DOCS=1 cargo test -p cranecl-stdlib manual` -->\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/builtins.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (prose, listed) = page.split_once(MARK).unwrap();
    let expected = manual::markdown();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, [prose, MARK, &expected].concat()).unwrap();
    } else {
        assert!(listed.lines().eq(expected.lines()), "docs/builtins.md is stale. {MARK}");
    }
}
