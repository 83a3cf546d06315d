//! Preprocessed text must preprocess to the same tokens.
#![no_main]

use cranecl_frontend::{Options, preprocess, render};

/// The text without its layout, which may differ.
fn tokens(text: &str) -> String {
    text.lines()
        .filter(|line| !line.starts_with("#line "))
        .flat_map(str::split_whitespace)
        .collect()
}

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let options = Options { headers: vec![("h".into(), source.into())], ..Options::default() };
    let first = preprocess("k.cl", source, &options);
    render(&first.diagnostics, false);
    if let Some(text) = first.output {
        let second = preprocess("k.cl", text.as_bytes(), &Options::default());
        assert_eq!(second.output.as_deref().map(tokens), Some(tokens(&text)));
    }
});
