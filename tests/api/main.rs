//! The embedding API and the engine behind it, used as a host program uses them.

mod arguments;
mod assembler;
mod dialect;
mod enqueue;
mod experiment;
#[cfg(unix)]
mod forks;
mod formats;
mod hosting;
mod passes;
mod pipes;
mod prepared;
mod programs;
mod reflection;
mod reshaping;
mod sanitizer;
mod spirv;
mod stopping;
mod strategies;
mod sub_groups;
mod threads;
mod untrusted;
mod variants;

use cranecl::{Error, ErrorKind, Kernel, Program};

/// The first kernel of `source`.
fn kernel(source: &str) -> Kernel {
    Program::build(source).unwrap().kernels().next().unwrap()
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, Error>, kind: ErrorKind, text: &str) {
    let Err(error) = outcome else { panic!("expected an error with `{text}`") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(text), "`{text}` is not in:\n{error}");
}
