//! Exit statuses, streams and signals.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use signal_hook::consts::{SIGINT, SIGPIPE};

use crate::{Folder, assert_contains};

const CHATTER: &str = r#"kernel void k() { for (;;) printf("still here\n"); }"#;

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
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::with_kernel(CHATTER);
    let mut command = folder.command("run k.cl --global 1");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.signal(), &output.stderr[..]), (Some(SIGPIPE), &[][..]));
}

#[test]
fn an_interrupt_ends_the_run_after_whole_lines() {
    let folder = Folder::with_kernel(CHATTER);
    let mut child = folder.command("run k.cl --global 1").stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(SIGINT));
    assert!(output.stdout.ends_with(b"still here\n"));
}

#[test]
fn completions_know_the_flags() {
    assert_contains(
        &Folder::with_kernel("").succeed("completions bash").stdout,
        &["--vector-bits"],
    );
}
