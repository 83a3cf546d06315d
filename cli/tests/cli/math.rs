//! `cranecl math`.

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

fn forms(folder: &Folder, words: &str) -> (Value, String) {
    let table = folder.succeed(&format!("math {words} --json m.json")).stdout;
    (
        serde_json::from_slice::<Value>(&folder.read("m.json")).unwrap()["functions"][0]["forms"]
            .take(),
        table,
    )
}

#[test]
fn a_wide_range_shows_the_errors_of_its_parts() {
    let folder = Folder::with_kernel("");
    let worst = |range| {
        forms(&folder, &format!("log --range {range} --samples 20000 --rounds 0")).0[2]["worst_ulp"]
            .as_f64()
            .unwrap()
    };
    assert!(worst("1e-30,1e6") > 0.9 * worst("0.5,2"));
}

#[test]
fn inputs_come_from_a_range_for_each_argument_or_from_a_file() {
    let folder = Folder::with_kernel("kernel void k(global float *x) {}");
    let (found, table) = forms(&folder, "powr --range 2,3 --range 5,6 --samples 99 --rounds 0");
    assert!((5.0..=6.0).contains(&found[0]["worst_ulp_at"][1].as_f64().unwrap()));
    assert_contains(&table, &["99 of the inputs are outside the range of the native_ form"]);
    folder.succeed("run k.cl --global 1 --arg x=1,2,3 --out x=x.npy");
    assert_eq!(forms(&folder, "exp --inputs x.npy --rounds 1 --plot m.svg").0[0]["count"], 3);
    folder.fail("math pow --inputs x.npy", 2, "shaped (N, 2)");
    folder.fail("math sin --range 0,1 --range 0,1", 2, "at most 1 ranges");
}

#[test]
fn a_function_of_the_users_is_measured_against_the_reference() {
    let folder = Folder::with_kernel(
        "static float apply(float x) { return 1 + x; } float line(float x) { return apply(x); } // end",
    );
    let (found, _) = forms(
        &folder,
        "exp --file k.cl --function line --range 0,1 --samples 9999 --rounds 0 --plot m.svg",
    );
    let own = &found[3];
    let relative = 1.0 - 2.0 / std::f64::consts::E;
    assert!(
        own["form"] == "line" && (own["worst_relative"].as_f64().unwrap() - relative).abs() < 1e-4,
        "{own}"
    );
    folder.fail("math exp --file k.cl --function lime", 1, "cannot find a function `lime`");
    folder.fail("math exp --driver k.cl", 2, "cannot use `k.cl` as an OpenCL driver");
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
