//! Exit statuses and streams.

use crate::{Folder, assert_contains};

#[test]
fn check_is_silent_or_names_the_place() {
    let folder = Folder::with_kernel("kernel void k(global int *x) {\n  *x = N;\n}");
    let clean = folder.succeed("check k.cl -DN=1");
    assert_eq!(clean.stdout + &clean.stderr, "");
    let wrong = folder.run("check k.cl");
    assert_eq!((wrong.status, &*wrong.stdout), (Some(1), ""));
    assert_contains(&wrong.stderr, &["error: ", "k.cl:2:8"]);
    assert!(!wrong.stderr.contains('\x1b'), "colour in a pipe");
    folder.write("k.cir", "cir 1\nfunction @f() {\nb:\n  jump c\n}\n");
    folder.fail("check k.cir", 1, "k.cir:4:8");
    folder.fail("check none.cl", 2, "cannot read `none.cl`");
}

#[test]
fn a_runaway_kernel_times_out() {
    let folder = Folder::with_kernel("kernel void k(volatile global int *x) { while (!*x); }");
    for mode in ["", "--interpret"] {
        folder.fail(
            &format!("run k.cl --global 1 --arg x=zeros:1 --timeout 0.05 {mode}"),
            1,
            "timed out",
        );
    }
}

#[test]
fn completions_know_the_flags() {
    assert_contains(
        &Folder::with_kernel("").succeed("completions bash").stdout,
        &["--vector-bits"],
    );
}
