//! Kinds of instruction that widening treats apart.

use iced_x86::Mnemonic::{self, *};
use iced_x86::{Code, Instruction, OpKind};

use crate::operations::{self, Origin};

/// Whether the 256-bit form does to each half what the 128-bit form does, and reads or writes twice
/// the memory. `vmovmsk` also gives twice the bits, which lowering counts on.
pub(super) fn widens(found: &Instruction) -> bool {
    match operations::instruction(found.mnemonic()) {
        Some((Origin::Lanewise, _)) => true,
        Some((Origin::Shift, _)) => found.op2_kind() == OpKind::Immediate8,
        _ => false,
    }
}

/// The form that does to 512 bits what `wanted` does to 256, given operands twice as long.
pub(super) fn at_512_bits(wanted: &Instruction) -> Option<Code> {
    if matches!(wanted.mnemonic(), Vfmadd231ss | Vfmadd231sd) {
        return Some(wanted.code());
    }
    Some(match operations::instruction(wanted.mnemonic())?.1? {
        Code::EVEX_Vmovups_zmm_k1z_zmmm512 if wanted.op0_kind() == OpKind::Memory => {
            Code::EVEX_Vmovups_zmmm512_k1z_zmm
        }
        code => code,
    })
}

/// The multiply-adds, which also read their destination.
pub(super) fn is_fused(mnemonic: Mnemonic) -> bool {
    matches!(
        mnemonic,
        Vfmadd132ps
            | Vfmadd132pd
            | Vfmadd213ps
            | Vfmadd213pd
            | Vfmsub132ps
            | Vfmsub132pd
            | Vfmsub213ps
            | Vfmsub213pd
            | Vfnmadd132ps
            | Vfnmadd132pd
            | Vfnmadd213ps
            | Vfnmadd213pd
            | Vfnmsub132ps
            | Vfnmsub132pd
            | Vfnmsub213ps
            | Vfnmsub213pd
    )
}

/// The moves of whole registers that the register allocator makes.
pub(super) fn is_legacy_move(mnemonic: Mnemonic) -> bool {
    matches!(mnemonic, Movups | Movupd | Movdqu | Movaps | Movapd | Movdqa)
}

/// For an SSE instruction that Cranelift uses even with AVX: whether its VEX form names the
/// destination again as a source. Left as SSE, it would stall on the upper halves.
pub(super) fn repeats_destination(mnemonic: Mnemonic, has_memory: bool) -> Option<bool> {
    match mnemonic {
        _ if is_legacy_move(mnemonic) => Some(false),
        Ucomiss | Ucomisd | Cvttss2si | Cvttsd2si | Movd | Movq => Some(false),
        Movss | Movsd => Some(!has_memory),
        Cvtsi2ss | Cvtsi2sd | Cvtss2sd | Cvtsd2ss | Addss | Addsd | Subss | Subsd => Some(true),
        Xorps | Xorpd | Pxor => Some(true),
        _ => None,
    }
}
