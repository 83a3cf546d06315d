//! Widens machine code that Cranelift writes too rarely for a kernel to ask for it.

use iced_x86::{Decoder, DecoderOptions};

use super::{Mark, widen};

#[test]
fn a_scalar_instruction_finds_its_constant_whatever_its_immediate() {
    const RETURN: u8 = 0xc3;
    let constant = 0x1122_3344_5566_7788_u64.to_le_bytes();
    // The bytes before and after the distance, which steps over the return.
    let cases: [(&[u8], &[u8]); 6] = [
        (&[0x03, 0x0d], &[]),                 // add ecx, [constant]
        (&[0x6b, 0x0d], &[12]),               // imul ecx, [constant], 12
        (&[0x48, 0x6b, 0x0d], &[12]),         // imul rcx, [constant], 12
        (&[0x66, 0x69, 0x0d], &[0, 1]),       // imul cx, [constant], 256
        (&[0x69, 0x0d], &[0, 1, 0, 0]),       // imul ecx, [constant], 256
        (&[0x48, 0x69, 0x0d], &[0, 1, 0, 0]), // imul rcx, [constant], 256
    ];
    for (before, after) in cases {
        let code = [before, &[1, 0, 0, 0], after, &[RETURN], &constant].concat();
        for bits in [256, 512] {
            let Ok(widened) = widen(&code, bits, false, |_| Mark::Scalar) else {
                panic!("{code:x?} was refused");
            };
            let first = Decoder::new(64, &widened.bytes, DecoderOptions::NONE).decode();
            assert_eq!(widened.bytes[first.ip_rel_memory_address() as usize..][..8], constant);
            assert!(widened.bytes[..first.len()].ends_with(after));
        }
    }
}

#[test]
fn a_vector_instruction_that_nobody_marked_is_refused() {
    // `vaddps`, `addps` and `vpshufd`, each with a return.
    let cases: [&[u8]; 3] = [
        &[0xc5, 0xf0, 0x58, 0xc2, 0xc3],
        &[0x0f, 0x58, 0xc1, 0xc3],
        &[0xc5, 0xf9, 0x70, 0xc1, 0, 0xc3],
    ];
    for bits in [256, 512] {
        for code in cases {
            assert!(widen(code, bits, false, |_| Mark::Unmarked).is_err(), "{code:x?}");
        }
        assert!(widen(cases[0], bits, false, |_| Mark::Lanewise).is_ok());
    }
}
