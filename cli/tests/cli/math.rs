//! `cranecl math` and `run --compare-native`.

use serde_json::Value;

use crate::{Folder, assert_contains};

#[test]
fn each_form_is_measured_tabled_saved_and_drawn() {
    let folder = Folder::with_kernel("");
    let words = "math native_exp --range -2,3 --samples 3000 --rounds 1 --json m.json --plot m.svg";
    let table = folder.succeed(words).stdout;
    assert_contains(&table, &["exp: 3000 float inputs from -2.0 to 3.0", "half_", "speed-up"]);

    let json: Value = serde_json::from_slice(&folder.read("m.json")).unwrap();
    let [precise, _, native] = &json["functions"][0]["forms"].as_array().unwrap()[..] else {
        panic!("{json}")
    };
    assert_eq!((&precise["form"], &native["form"]), (&"precise".into(), &"native".into()));
    assert!(precise["worst_ulp"].as_f64().unwrap() <= 3.0);
    assert!(native["ns_per_call"]["median"].as_f64().unwrap() > 0.0);

    // The reported error is the one that a kernel shows at the reported input.
    let x = native["worst_absolute_at"][0].as_f64().unwrap();
    folder.write("k.cl", "kernel void k(global float *x) { *x = native_exp(*x); }");
    folder.succeed(&format!("run k.cl --global 1 --arg x={x},0 --out x=x.raw"));
    let got = f32::from_le_bytes(folder.read("x.raw")[..4].try_into().unwrap());
    let error = (f64::from(got) - x.exp()).abs();
    assert!((error / native["worst_absolute"].as_f64().unwrap() - 1.0).abs() < 1e-6);

    let svg = String::from_utf8(folder.read("m.svg")).unwrap();
    assert_contains(&svg, &["exp (float): error over the range", "speed against error", "</svg>"]);
}

#[test]
fn every_half_can_be_tried() {
    let folder = Folder::with_kernel("");
    folder.succeed("math sqrt --type half --exhaustive --rounds 0 --json m.json");
    let json: Value = serde_json::from_slice(&folder.read("m.json")).unwrap();
    let form = &json["functions"][0]["forms"][0];
    assert_eq!((&form["count"], &form["past_limit"]), (&65536.into(), &0.into()));
}

#[test]
fn the_quick_forms_of_rsqrt_have_the_same_errors_in_all_registers() {
    let folder = Folder::with_kernel("");
    // Two binades hold every case, and the command fails if one is past its limit.
    let errors = ["--vector-bits 128", "--plain-avx2", ""].map(|flag| {
        folder.succeed(&format!(
            "math rsqrt {flag} --range 1,4 --samples 9000 --rounds 0 --json m.json"
        ));
        let json: Value = serde_json::from_slice(&folder.read("m.json")).unwrap();
        [1, 2].map(|form| json["functions"][0]["forms"][form]["worst_ulp"].as_f64().unwrap())
    });
    assert_eq!(errors, [errors[0]; 3]);
}

#[test]
fn mistakes_are_found_before_measuring() {
    let folder = Folder::with_kernel("");
    folder.fail("math sine", 2, "cannot measure `sine`; choose from acos,");
    folder.fail("math sin --range 3,1", 2, "the low end must be below");
    folder.fail("math sin --range 0,1e6 --type half", 2, "passes the largest half");
    folder.fail("math sin --type double --exhaustive", 2, "--range all");
    folder.fail("math sin --plot m.png", 2, "the plot is SVG");
    folder.fail("math sin --json none/m.json", 2, "existing folder");
}

#[test]
fn each_swap_is_compared_alone_and_with_the_rest() {
    let folder = Folder::with_kernel(
        "float wave(float x) { return sin(x); }
         kernel void other(global float *x) { *x = tan(*x); }
         kernel void k(global float *a, global float *b, global double *c) {
             size_t i = get_global_id(0);
             a[i] = wave(a[i]), b[i] = pow(b[i] - 1, b[i] + 2), c[i] = exp(c[i]);
         }",
    );
    let ended = folder.succeed(
        "run k.cl --kernel k --global 4 --arg a=0,1,2,3e6 --arg b=0,2,2,2 --arg c=0,1,2,3 --out b \
         --compare-native --repeat 1",
    );
    assert_eq!(ended.stdout, "b = 1 1 1 1\n");
    let rows: Vec<_> = ended.stderr.lines().skip(1).collect();
    assert_eq!(rows.len(), 5, "{}", ended.stderr);
    assert_contains(rows[0], &["as written", "the same"]);
    assert_contains(rows[1], &["sin -> native_sin", "of 4 differ, by up to"]);
    assert_contains(rows[2], &["pow -> native_powr", "`b`: 1 of 4 differ; 1 to or from"]);
    assert_contains(rows[3], &["all of these", "`a`"]);
    assert_contains(rows[4], &["`b`"]);
}

#[test]
fn a_kernel_with_nothing_to_swap_is_told_so() {
    let folder = Folder::with_kernel("kernel void k(global float *x) { *x = sqrt(*x); }");
    let ended = folder.succeed("run k.cl --global 1 --arg x=4,9 --compare-native");
    assert_contains(&ended.stderr, &["calls no precise float builtin"]);
}

#[test]
fn a_comparison_times_vectorized_code_however_short_the_launch() {
    let folder = Folder::with_kernel(
        "kernel void k(global float *x) { x[get_global_id(0)] = exp(x[get_global_id(0)]); }",
    );
    let code = |flags: &str| {
        let words = format!("run k.cl --global 256 --arg x=zeros:256 --emit simd {flags}");
        folder.succeed(&words).stderr
    };
    let specialized = code("--specialize always");
    assert_ne!(code(""), specialized);
    for flags in ["--compare-native --repeat 1", "--versus --threads=1 --repeat 1"] {
        assert!(code(flags).starts_with(&specialized), "{flags}");
    }
}
