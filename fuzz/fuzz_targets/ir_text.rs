//! IR text that the reader accepts must print as text that reads back the same.
#![no_main]

use cranecl_ir::text::{parse, print};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(module) = parse("k.cir", text) {
        let printed = print(&module);
        assert_eq!(print(&parse("k.cir", &printed).unwrap()), printed);
    }
});
