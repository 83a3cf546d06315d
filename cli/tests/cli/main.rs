//! Runs the `cranecl` program as a user would.

mod arguments;
#[path = "../../../tests/api/assembler.rs"]
mod assembler;
mod builtins;
mod check;
mod files;
mod manual;
mod math;
mod native;
mod process;
#[cfg(unix)]
mod signals;
mod study;

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// An empty working folder.
struct Folder(TempDir);

/// What a command did.
#[derive(Debug)]
struct Ended {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    /// A folder in which `k.cl` holds `source`.
    fn with_kernel(source: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("k.cl", source);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cranecl"));
        command.current_dir(&self.0).args(cranecl_runtime::Options::split(words).unwrap());
        command
    }

    fn run(&self, words: &str) -> Ended {
        let output = self.command(words).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        Ended { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn succeed(&self, words: &str) -> Ended {
        let ended = self.run(words);
        assert_eq!(ended.status, Some(0), "{words}\n{}", ended.stderr);
        ended
    }

    #[track_caller]
    fn fail(&self, words: &str, status: i32, message: &str) {
        let ended = self.run(words);
        assert_eq!(ended.status, Some(status), "{words}\n{}", ended.stderr);
        assert_contains(&ended.stderr, &[message]);
    }
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// A folder whose kernel has one parameter, `x`, and does nothing.
fn taking(declaration: &str) -> Folder {
    Folder::with_kernel(&format!(
        "typedef struct {{ char c; int i; }} S; kernel void k({declaration} x) {{}}"
    ))
}

/// The start of a command for such a kernel.
const PASS: &str = "run k.cl --interpret --global 1 --out x --arg x=";
