//! The parser and the checker must refuse a source with an error, or give IR that verifies.
#![no_main]

use cranecl_frontend::{Options, Version, compile, render};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let version = if source.len().is_multiple_of(2) { Version::V1_2 } else { Version::V3_0 };
    let outcome = compile("k.cl", source, &Options { version, ..Options::default() });
    let log = render(&outcome.diagnostics, false);
    match outcome.output {
        Some(unit) => cranecl_ir::verifier::verify(&unit.module).unwrap(),
        None => assert!(log.contains("error")),
    }
});
