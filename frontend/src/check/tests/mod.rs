//! What the checker and the lowering report. Values are tested by `tests/kernels/language`.

mod diagnostics;
mod features;
mod interface;
mod limits;
mod lints;
mod mutations;

use cranecl_ir::Module;

use crate::{Options, compile, render};

/// Each diagnostic as `COLUMN: MESSAGE`.
fn messages(source: &str, options: &str) -> Vec<String> {
    let outcome = compile("test.cl", source.as_bytes(), &Options::parse(options).unwrap());
    outcome.diagnostics.iter().map(|each| format!("{}: {}", each.column, each.message)).collect()
}

fn log(source: &str) -> String {
    render(&compile("test.cl", source.as_bytes(), &Options::default()).diagnostics, false)
}

/// The verified IR of a source that draws no diagnostic.
fn module(source: &str, options: &Options) -> Module {
    let outcome = compile("test.cl", source.as_bytes(), options);
    assert_eq!(render(&outcome.diagnostics, false), "");
    let module = outcome.output.unwrap().module;
    cranecl_ir::verifier::verify(&module).unwrap();
    module
}
