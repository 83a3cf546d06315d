//! The flags and commands that show what the compiler does.

use crate::{Folder, assert_contains};

const SCALE: &str = "float scaled(float x) { return x * FACTOR; }
kernel void k(global float *x) {
    size_t i = get_global_id(0);
    x[i] = scaled(x[i]);
}
kernel void other(global int *x) { if (x[get_global_id(0)]) printf(\"<b> & \\\\N\"); }";

const RUN: &str = "run k.cl -DFACTOR=3 --kernel k --global 64 --arg x=iota:64";

#[test]
fn each_stage_is_printed() {
    let folder = Folder::with_kernel(SCALE);
    let emit = |flags| folder.succeed(&format!("emit k.cl -DFACTOR=3 --stage {flags}")).stdout;
    assert_contains(&emit("pp").replace(' ', ""), &["x*3"]);
    assert_contains(&emit("ir"), &["call @scaled", "kernel other("]);
    assert!(!emit("opt").contains("@scaled") && !emit("opt --kernel k").contains("kernel other"));
    assert_contains(&emit("simd --width 8"), &["f32x8 = fmul"]);
    assert_contains(&emit("clif"), &["fmul"]);
    assert_contains(&emit("asm --target x86_64-unknown-linux-gnu --width 4"), &["mulps"]);
    assert_contains(&emit("asm --target aarch64-unknown-linux-gnu"), &["fmul", ".cl:"]);
    folder.fail("emit k.cl --stage asm --target z80", 2, "unknown target `z80`");
}

#[test]
fn a_graph_has_edges_and_keeps_text_as_text() {
    let folder = Folder::with_kernel(SCALE);
    let graph =
        |stage| folder.succeed(&format!("emit k.cl -DFACTOR=3 --graph --stage {stage}")).stdout;
    assert_contains(&graph("opt"), &["digraph {", "[label=true]", r"&lt;b&gt; &amp; \\\\N"]);
    assert_contains(&graph("simd"), &[">v %", ">u "]);
}

#[test]
fn printed_ir_runs_like_its_source() {
    let folder = Folder::with_kernel(SCALE);
    let expected = folder.succeed(&format!("{RUN} --out x")).stdout;
    assert!(expected.starts_with("x = 0 3 6 9"));
    folder.succeed("opt k.cl -DFACTOR=3 --passes promote,absorb,simplify -o k.cir");
    assert_eq!(folder.succeed(&format!("{RUN} --out x").replace("k.cl", "k.cir")).stdout, expected);
    assert_eq!(folder.succeed("opt k.cir --passes=").stdout.as_bytes(), folder.read("k.cir"));
}

#[test]
fn passes_are_chosen_shown_and_timed() {
    let folder = Folder::with_kernel(
        "kernel void k(global int *x) { for (int i = 0; i < 3; i++) x[i] = i; }",
    );
    assert_contains(&folder.succeed("opt --list-passes").stdout, &["\nunroll "]);
    assert!(!folder.succeed("opt k.cl").stdout.contains("phi"));
    assert!(folder.succeed("opt k.cl --skip-passes unroll").stdout.contains("phi"));
    let shown = folder.succeed("opt k.cl --diff-after unroll --print-after compact --time-passes");
    assert_contains(&shown.stderr, &["`unroll`\n@@ ", "`compact`\ncir 2\n", "\ntotal "]);
    folder.fail("opt k.cl --passes unrol", 2, "there is no pass `unrol`");
    folder.fail("opt k.cl --skip-passes absorb", 2, "cannot be skipped");
    folder.fail("opt", 2, "<FILE>");
    for flags in ["--passes=", "--passes unroll,promote", "--skip-passes promote,simplify"] {
        let ended = folder.succeed(&format!("run k.cl --global 1 --arg x=zeros:3 --out x {flags}"));
        assert_eq!(ended.stdout, "x = 0 1 2\n");
    }
}

#[test]
fn the_explanation_is_drawn_on_the_source() {
    let ended = Folder::with_kernel(SCALE).succeed(&format!("{RUN} --explain --width 8"));
    assert_contains(&ended.stderr, &["k.cl:", "x[i] = scaled(x[i]);", "vectorized at width 8"]);
}

#[test]
fn traffic_is_counted_for_each_line() {
    let ended = Folder::with_kernel(SCALE).succeed(&format!("{RUN} --count"));
    assert_contains(&ended.stderr, &["256           256  k.cl:4: x[i] = scaled(x[i]);"]);
}

#[cfg(unix)]
#[test]
fn a_profile_puts_a_builtin_on_the_line_that_calls_it() {
    let folder = Folder::with_kernel(
        "kernel void k(global float *x) {
            float a = x[get_global_id(0)], b = a;
            for (int i = 0; i < 999; i++) {
                b += 1;
                a = pow(erf(a) + 1, tanh(a));
            }
            x[get_global_id(0)] = a + b;
        }",
    );
    for flags in ["", "--minimal-inlining"] {
        let run = "run k.cl --global 4096 --arg x=random:4096 --profile --repeat 8 --json p.json";
        assert_contains(
            &folder.succeed(&format!("{run} {flags}")).stderr,
            &["%  k.cl:5: a = pow("],
        );
        let found: serde_json::Value = serde_json::from_slice(&folder.read("p.json")).unwrap();
        assert_eq!(found["lines"][0]["line"], 5, "{found}");
    }
}

#[test]
fn a_buffer_that_nobody_wrote_has_values_only_where_the_kernel_puts_them() {
    let folder = Folder::with_kernel(
        "kernel void k(global char *x, global int *y) { x[1] = 1;\n *y = *(global int *)x & MASK; }",
    );
    let run = "run k.cl --global 1 --sanitize --arg y=unset:1 --arg x=";
    folder.succeed(&format!("{run}zeros:4 -DMASK=-1"));
    folder.succeed(&format!("{run}unset:4 -DMASK=0xff00"));
    folder.fail(
        &format!("{run}unset:4 -DMASK=0x1ff00 --repeat 2"),
        1,
        "found 1 uninitialized read",
    );
}

#[test]
fn repeats_start_from_the_same_inputs_and_print_once() {
    let folder = Folder::with_kernel(r#"kernel void k(global int *x) { printf("%d\n", ++*x); }"#);
    let ended = folder.succeed("run k.cl --global 1 --arg x=zeros:1 --out x --repeat 3 --time");
    assert_eq!(ended.stdout, "1\nx = 1\n");
    assert_contains(&ended.stderr, &["compile: ", "(best of 3;"]);
}

#[test]
fn two_configurations_must_agree() {
    let folder = Folder::with_kernel(SCALE);
    let same = folder.succeed(&format!("{RUN} --repeat 3 --width 4 --versus \"--width 1\""));
    assert_contains(&same.stderr, &["(median of 3)", "times as fast", "the outputs agree"]);
    let other = format!("{RUN} --repeat 1 --versus \"-UFACTOR -DFACTOR=3.5f\"");
    folder.fail(&other, 1, "`x` differs in 63 of 64 numbers; the first, at [1], is 3 against 3.5");
    folder.succeed(&format!("{other} --tolerance 0.2"));
    folder.fail(&format!("{RUN} --repeat 1 --versus \"--arg x=zeros:64\""), 1, "is 3 against 0");
}

#[test]
fn the_search_names_the_pass_that_changes_a_result() {
    // No pass is wrong, but a kernel can tell that a slot has gone, from the address of the next.
    let folder = Folder::with_kernel("");
    folder.write(
        "k.cir",
        "cir 1
        kernel k(x: global long*) = @k
        function @k(%x: ptr) {
            slot $first size 8 align 8
            slot $second size 8 align 8
        entry:
            store private i64 $first, 1
            store global ptr %x, $second
            return
        }",
    );
    let run = "run k.cir --global 1 --arg x=zeros:1 --find-wrong-pass --passes";
    assert_eq!(folder.succeed(&format!("{run} simplify")).stdout, "no pass changes the results\n");
    folder.fail(
        &format!("{run} simplify,promote,hoist"),
        1,
        "after pass 2, `promote`, `x` differs",
    );
}
