//! Ending by a signal, as a shell expects.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use signal_hook::consts::{SIGINT, SIGPIPE};

use crate::Folder;

const CHATTER: &str = r#"kernel void k() { for (;;) printf("still here\n"); }"#;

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
