//! A module is refused with an error, or gives IR that the optimizer can work on.
#![no_main]

use cranecl_ir::{passes, verifier};
use cranecl_spirv::{Binary, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(binary) = Binary::new(bytes) else { return };
    _ = binary.specialization_constants();
    let options =
        Options { is_linked_later: bytes.len() % 8 == 4, most_data: 1 << 20, ..Options::default() };
    if let Ok(mut module) = binary.translate(&options)
        && passes::optimize(&mut module, &passes::Options::default()).is_ok()
    {
        verifier::verify(&module).unwrap();
    }
});
