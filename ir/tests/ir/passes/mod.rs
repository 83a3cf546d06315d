//! Tests of the optimizer and of the analyses under it.

mod analyses;
mod branches;
mod generator;
mod growth;
mod inlining;
mod loops;
mod memory;
mod random;
mod simplify;

use cranecl_ir::passes::{self, Options};
use cranecl_ir::{Module, text};

/// A module whose last function has `body`, a result of type `result`, and parameters of each type.
fn with_body(result: &str, body: &str) -> Module {
    let arrow = if result.is_empty() { "" } else { "->" };
    let label = if body.starts_with("slot") { "" } else { "block0:\n" };
    let source = format!(
        "data @table constant size 8 align 4 hex(01020304 ff)
        function @f(%a: i32, %b: i32, %n: i64, %x: f32, %c: bool, %p: ptr, %q: ptr) {arrow} {result} {{
        {label}{body}\n}}"
    );
    crate::parse(&source.replace(';', "\n"))
}

fn run(module: &mut Module, names: &str) {
    for name in names.split(',') {
        passes::find(name).expect(name).run(module, &Options::default()).unwrap();
        cranecl_ir::verifier::verify(module).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

/// The text of a module in program order, without positions.
fn listing(module: &Module) -> String {
    let mut module = module.clone();
    run(&mut module, "compact");
    let text = text::print(&module);
    let lines = text.lines().filter_map(|line| line.split(" at ").next());
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Checks that the passes `names` turn one body into another. A semicolon ends a line.
#[track_caller]
fn check(names: &str, result: &str, before: &str, after: &str) {
    let mut module = with_body(result, before);
    run(&mut module, names);
    let (got, wanted) = (listing(&module), listing(&with_body(result, after)));
    assert!(got == wanted, "got:\n{got}\nwanted:\n{wanted}");
}

#[track_caller]
fn check_unchanged(names: &str, result: &str, body: &str) {
    check(names, result, body, body);
}
