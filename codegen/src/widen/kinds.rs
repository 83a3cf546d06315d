//! The instructions that widening knows. Any other that touches a vector register stops it.

use iced_x86::Mnemonic::{self, *};

/// Whether the 256-bit form does to each half what the 128-bit form does, and reads or writes
/// twice the memory. The mask moves also give twice the bits, which selection counts on.
pub(super) fn widens(mnemonic: Mnemonic) -> bool {
    is_fused(mnemonic)
        || matches!(
            mnemonic,
            Vmovups
                | Vmovupd
                | Vmovdqu
                | Vmovaps
                | Vmovapd
                | Vmovdqa
                | Vmovmskps
                | Vmovmskpd
                | Vaddps
                | Vaddpd
                | Vsubps
                | Vsubpd
                | Vmulps
                | Vmulpd
                | Vdivps
                | Vdivpd
                | Vsqrtps
                | Vsqrtpd
                | Vroundps
                | Vroundpd
                | Vminps
                | Vminpd
                | Vmaxps
                | Vmaxpd
                | Vcmpps
                | Vcmppd
                | Vcvtdq2ps
                | Vcvttps2dq
                | Vblendvps
                | Vblendvpd
                | Vpblendvb
                | Vandps
                | Vandpd
                | Vandnps
                | Vandnpd
                | Vorps
                | Vorpd
                | Vxorps
                | Vxorpd
                | Vpand
                | Vpandn
                | Vpor
                | Vpxor
                | Vpaddd
                | Vpaddq
                | Vpsubd
                | Vpsubq
                | Vpmulld
                | Vpmuludq
                | Vphaddd
                | Vpminsd
                | Vpminud
                | Vpmaxsd
                | Vpmaxud
                | Vpcmpeqd
                | Vpcmpeqq
                | Vpcmpgtd
                | Vpcmpgtq
                | Vpshufd
                | Vshufps
                | Vpshufb
                | Vpblendw
                | Vpalignr
                | Vpunpckldq
                | Vpunpckhdq
                | Vpunpcklqdq
                | Vpunpckhqdq
        )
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

/// The shifts, which widen only with an immediate count.
pub(super) fn is_shift(mnemonic: Mnemonic) -> bool {
    matches!(mnemonic, Vpslld | Vpsllq | Vpsrld | Vpsrlq | Vpsrad)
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
