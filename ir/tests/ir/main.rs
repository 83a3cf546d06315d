//! Tests of the IR's tools, written mostly in its text form.

mod interpreter;
mod link;
mod passes;
mod text;
mod verifier;

use cranecl_ir::Module;

/// Parses declarations that follow the line `cir 1`.
fn parse(declarations: &str) -> Module {
    cranecl_ir::text::parse("test.cir", &format!("cir 1\n{declarations}"))
        .unwrap_or_else(|error| panic!("{error}"))
}

/// The error for declarations that follow the line `cir 1`.
fn refusal(declarations: &str) -> String {
    let outcome = cranecl_ir::text::parse("test.cir", &format!("cir 1\n{declarations}"));
    outcome.map(drop).expect_err(declarations).to_string()
}
