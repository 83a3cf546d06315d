//! The floating-point mode: ours while we compute, and the caller's again afterwards.

/// Sets round-to-nearest with no traps, and restores the mode and its sticky flags when dropped.
pub(crate) struct FloatMode(register::State);

impl FloatMode {
    pub(crate) fn enter(flush_subnormals: bool) -> Self {
        let found = register::read();
        let wanted = if flush_subnormals { register::FLUSHING } else { register::DEFAULT };
        if register::without_flags(found) != wanted {
            register::write(wanted);
        }
        Self(found)
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        register::write(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    /// MXCSR.
    pub(super) type State = u32;
    pub(super) const DEFAULT: State = 0x1f80;
    pub(super) const FLUSHING: State = DEFAULT | 0x8040;

    pub(super) fn without_flags(state: State) -> State {
        state & !0x3f
    }

    pub(super) fn read() -> State {
        let mut state = 0;
        // SAFETY: this writes four bytes to a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut state, options(nostack)) };
        state
    }

    pub(super) fn write(state: State) {
        // SAFETY: the state is one of the constants or came from `read`, so no reserved bit is set.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const state, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR and FPSR.
    pub(super) type State = (u64, u64);
    pub(super) const DEFAULT: State = (0, 0);
    pub(super) const FLUSHING: State = (1 << 24, 0);

    pub(super) fn without_flags((control, _): State) -> State {
        (control, 0)
    }

    pub(super) fn read() -> State {
        let (control, status);
        // SAFETY: any thread may read these registers.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status) };
        (control, status)
    }

    pub(super) fn write((control, status): State) {
        // SAFETY: the state is one of the constants or came from `read`, so no reserved bit is set.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status) };
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn modes_nest_and_are_restored() {
        let halved = || black_box(black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits();
        let flushing = FloatMode::enter(true);
        assert_eq!(halved(), 0);
        let exact = FloatMode::enter(false);
        assert_eq!(halved(), 1 << 22);
        drop(exact);
        assert_eq!(halved(), 0);
        drop(flushing);
        assert_eq!(halved(), 1 << 22);
    }
}
