//! A program binary must load or be refused, and one that loads must be saved and loaded again.
#![no_main]

use cranecl_runtime::Program;

/// The magic number and the version, which the checksum follows.
const HEADER: &[u8; 12] = b"cranecl\0\x01\0\0\0";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = Program::from_binary(bytes);
    // The fuzzer could never find a checksum, so it gets a right one.
    let body = bytes.get(HEADER.len() + size_of::<u32>()..).unwrap_or_default();
    let binary = [&HEADER[..], &crc32fast::hash(body).to_le_bytes(), body].concat();
    if let Ok(program) = Program::from_binary(&binary) {
        Program::from_binary(&program.binary().unwrap()).unwrap();
    }
});
