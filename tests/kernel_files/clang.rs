//! Sends OpenCL C through clang and `llvm-spirv`, if `CRANECL_TEST_CLANG` gives options for that.

use std::io::Write;
use std::process::{Command, Stdio};

use cranecl_runtime::{Language, Source};

/// The same program as SPIR-V. None if that is not wanted, or if those tools fail on it.
pub fn translate(source: &Source) -> Option<Source> {
    let options = std::env::var("CRANECL_TEST_CLANG").ok()?;
    let mut child = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/to-spirv"))
        .args(options.split_whitespace())
        .args(&source.options)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .expect("a shell");
    // If clang leaves early, its status says so.
    _ = child.stdin.take().expect("a pipe").write_all(&source.text);
    let output = child.wait_with_output().ok().filter(|it| it.status.success())?;
    Some(Source { text: output.stdout, language: Language::SpirV(Vec::new()), ..source.clone() })
}
