//! `run --compare-native`.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Folder, assert_contains};

/// The exit status, the JSON and the report.
fn compare(folder: &Folder, flags: &str) -> (Option<i32>, Value, String) {
    let output = folder
        .command(&format!("run k.cl --compare-native --repeat 1 --json c.json {flags}"))
        .output()
        .unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(folder.path("c.json").exists(), "{report}");
    folder.write("k.patch", output.stdout);
    (output.status.code(), serde_json::from_slice(&folder.read("c.json")).unwrap(), report)
}

fn column(found: &Value, name: &str) -> Value {
    found["calls"].as_array().unwrap().iter().map(|call| call[name].clone()).collect()
}

fn apply_patch(folder: &Folder) {
    assert!(
        Command::new("git")
            .args(["apply", "k.patch"])
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
}

/// The second call loses four digits, in numbers that are small beside those of the first.
const BOTH_KINDS: &str = "kernel void k(global const float *x, global float *out) {
    size_t i = get_global_id(0);
    out[2 * i] = 1e6f * FIRST(-8 * x[i]);
    out[2 * i + 1] = SECOND(1e-4f + x[i] / 1000) - 1;
}";
const LAUNCH: &str = "--global 4096 --arg x=random:4096 --arg out=zeros:8192";

#[test]
fn each_call_gets_its_own_verdict() {
    let folder = Folder::with_kernel(&BOTH_KINDS.replace("FIRST", "exp").replace("SECOND", "exp"));
    let (status, found, report) = compare(&folder, &format!("{LAUNCH} --tolerance 1e-5"));
    assert_eq!((status, column(&found, "line")), (Some(0), json!([3, 4])));
    assert_eq!(column(&found, "within_tolerance"), json!([true, false]));
    assert_contains(
        &report,
        &["`exp` as `native_exp`: it may change", "it must be precise", "inside the range"],
    );
    let range = &found["calls"][0]["arguments"][0]["range"];
    let [low, high] = [0, 1].map(|end| range[end].as_f64().unwrap());
    assert!((-8.0..-7.9).contains(&low) && (-0.1..=0.0).contains(&high), "{range}");
    let (_, found, _) =
        compare(&folder, &format!("{LAUNCH} --tolerance 1e-5 --absolute-tolerance 1e-6"));
    assert_eq!(column(&found, "within_tolerance"), json!([true, true]));
}

#[test]
#[cfg_attr(windows, ignore = "Wine has no git")]
fn an_audit_fails_and_its_patch_mends_the_file_as_it_was_saved() {
    let saved = |second: &str| {
        let text = BOTH_KINDS
            .replace("FIRST", "native_exp")
            .replace("SECOND", &format!("/* half_exp \u{1} */ {second}"));
        let latin = text
            .replace('\n', "\r\n")
            .into_bytes()
            .into_iter()
            .map(|it| if it == 1 { 0xe9 } else { it });
        b"\xef\xbb\xbf".iter().copied().chain(latin).collect::<Vec<u8>>()
    };
    let folder = Folder::with_kernel("");
    folder.write("k.cl", saved("half_exp"));
    let flags = format!("{LAUNCH} --tolerance 1e-5");
    let (status, found, _) = compare(&folder, &flags);
    assert_eq!((status, column(&found, "chosen")), (Some(1), json!([true, false])));
    apply_patch(&folder);
    assert_eq!(folder.read("k.cl"), saved("exp"));
    assert_eq!(compare(&folder, &flags).0, Some(0));
}

#[test]
fn calls_that_pass_alone_may_fail_together() {
    let folder = Folder::with_kernel(
        "kernel void k(global float *x) {
            float a = x[get_global_id(0)];
            x[get_global_id(0)] = half_exp(a) * half_exp(a);
        }",
    );
    let launch = "--global 999 --arg x=random:999";
    let alone =
        compare(&folder, launch).1["calls"][0]["outputs"][0]["relative_error"].as_f64().unwrap();
    let (_, found, _) = compare(&folder, &format!("{launch} --tolerance {}", 1.5 * alone));
    assert_eq!(column(&found, "within_tolerance"), json!([true, true]));
    assert_eq!(
        (column(&found, "chosen"), &found["together"]["within_tolerance"]),
        (json!([true, false]), &json!(true))
    );
}

#[test]
fn calls_in_macros_headers_and_other_kernels_are_told_apart() {
    let folder = Folder::with_kernel(
        "#include \"wave.h\"
         #define GROW(x) exp(x)
         kernel void other(global float *x) { *x = tan(*x); }
         kernel void k(global float *a, global double *c) {
             size_t i = get_global_id(0);
             a[i] = wave(a[i]) + GROW(a[i] / 1e6f) + pow(a[i] - 1, a[i] / 1e6f) + LOG(2 + a[i]), c[i] = GROW(c[i]);
             if (i > 9) a[i] = log2(a[i]);
         }",
    );
    folder.write("wave.h", "float wave(float x) { return sin(x); }");
    let (_, found, report) = compare(
        &folder,
        "--kernel k -DLOG=log --global 3 --arg a=0,2,3e6 --arg c=0,1,2 --tolerance 1e-3",
    );
    let facts = |name: &str| {
        let call = found["calls"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        json!([call["line"], call["ran"], call["in_range"], call["within_tolerance"]])
    };
    assert_eq!(column(&found, "name").as_array().unwrap().len(), 5);
    assert_eq!(facts("exp"), json!([2, true, true, true]));
    assert_eq!(facts("sin"), json!([1, true, false, true]));
    assert_eq!(facts("pow"), json!([6, true, false, false]));
    assert_eq!(facts("log2"), json!([7, false, true, null]));
    assert_eq!(report.matches("it cannot be patched").count(), 2, "{report}");
}

#[test]
fn a_call_that_breaks_the_launch_only_fails_itself() {
    let folder = Folder::with_kernel(
        "kernel void k(global float *x) { x[isnan(pow(x[0], x[1])) * 99] = 1; }",
    );
    let (status, found, report) = compare(&folder, "--global 1 --arg x=-2,2 --tolerance 1");
    assert_eq!((status, column(&found, "within_tolerance")), (Some(0), json!([false])));
    assert_contains(&report, &["the launch fails: write out of bounds"]);
}

#[test]
fn vectors_of_three_and_structs_are_compared_by_their_numbers() {
    let folder = Folder::with_kernel(
        "typedef struct { char tag; float3 at; float mass; } Body;
         kernel void k(global float3 *same, global Body *b) {
             size_t i = get_global_id(0);
             b[i].mass = i == 2 ? half_exp(0.3f + i) * SCALE : 1e9f;
             ((global uchar *)&b[i])[1] = SCALE * 200;
         }",
    );
    let launch = "--global 4 --arg same=iota:4 --arg b=zeros:4 -DSCALE=1";
    let outputs = &compare(&folder, launch).1["calls"][0]["outputs"];
    assert_eq!(
        json!([outputs[0]["count"], outputs[0]["relative_error_at"], outputs[1]]),
        json!([20, "b[2].mass", null])
    );
    let versus = format!("run k.cl {launch} --repeat 1 --versus \"-USCALE -DSCALE=1.01f\"");
    folder.fail(&versus, 1, "`b` differs in 1 of 20 numbers; the first, at [2].mass,");
    folder.succeed(&format!("{versus} --tolerance 1e-9"));
}

#[test]
fn a_kernel_with_nothing_to_swap_is_told_so() {
    let folder = Folder::with_kernel("kernel void k(global float *x) { *x = sqrt(*x); }");
    assert_contains(&compare(&folder, "--global 1 --arg x=4,9").2, &["calls no float builtin"]);
    folder.fail(
        "run k.cl --global 1 --arg x=4,9 --compare-native --tolerance=-1",
        2,
        "not negative",
    );
}
