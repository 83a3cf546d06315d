//! The machine that code is generated for, and what it can do.

use std::sync::OnceLock;

use cranecl_ir::{Cell, Op, UnaryOp};
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use target_lexicon::{Architecture, Triple};

use crate::{Error, Variant};

/// A machine to generate code for.
#[derive(Clone)]
pub struct Target {
    narrow: OwnedTargetIsa,
    /// The settings for code that will be widened, if the machine has AVX2.
    wide: Option<OwnedTargetIsa>,
    machine: Machine,
}

/// What the stages ask about a target, at one register width.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Machine {
    pub is_x86: bool,
    /// SSE 4.1 or Neon, which also bring the rounding instructions.
    pub has_vectors: bool,
    pub has_fma: bool,
    /// AArch64's atomics that are one instruction.
    pub has_lse: bool,
    /// Whether vectors are widened to 256 bits or more, which takes AVX2. The fields below are
    /// false without it.
    pub is_wide: bool,
    /// Whether they are widened to 512 bits.
    pub is_widest: bool,
    /// Whether masked stores are fast, which on AMD's processors they are not.
    pub fast_masked_stores: bool,
    /// The 256-bit forms of the AVX-512 instructions.
    pub has_evex: bool,
}

impl Target {
    /// This machine.
    pub fn host() -> Result<Self, Error> {
        static HOST: OnceLock<Result<Target, Error>> = OnceLock::new();
        let detect = || {
            let builder = cranelift_native::builder();
            let builder = builder.map_err(|_| Error::UnknownTarget(Triple::host().to_string()))?;
            Self::new(builder, Extras::detect())
        };
        HOST.get_or_init(detect).clone()
    }

    /// The baseline machine of a target triple, only for printing code. For x86-64 that is
    /// one with SSE 4.2, while `x86-64-v3` has AVX2 and `x86-64-v4` has AVX-512.
    pub fn from_triple(name: &str) -> Result<Self, Error> {
        let (triple, processor) = match name {
            "x86-64-v3" => ("x86_64-unknown-linux-gnu", "haswell"),
            "x86-64-v4" => ("x86_64-unknown-linux-gnu", "icelake-server"),
            _ => (name, "nehalem"),
        };
        let unknown = || Error::UnknownTarget(name.into());
        let parsed: Triple = triple.parse().map_err(|_| unknown())?;
        let is_x86 = parsed.architecture == Architecture::X86_64;
        let mut builder = isa::lookup(parsed).map_err(|_| unknown())?;
        if is_x86 {
            builder.enable(processor).map_err(Error::internal)?;
        }
        Self::new(builder, Some(Extras { is_intel: true }))
    }

    /// Whether a fused multiply-add is one instruction.
    pub fn has_fma(&self) -> bool {
        self.machine.has_fma
    }

    /// The widest registers that code for this machine can use.
    pub fn vector_bits(&self) -> u16 {
        self.machine.vector_bits()
    }

    /// The machine as `variant` uses it, with registers of at most `bits`.
    pub(crate) fn machine(&self, variant: &Variant, bits: u16) -> Machine {
        match self.machine.limited_to(bits) {
            machine if variant.plain_avx2 => {
                Machine { fast_masked_stores: false, has_evex: false, ..machine.limited_to(256) }
            }
            machine => machine,
        }
    }

    pub(crate) fn isa(&self, machine: Machine) -> &OwnedTargetIsa {
        self.wide.as_ref().filter(|_| machine.is_wide).unwrap_or(&self.narrow)
    }

    /// The same settings with the register allocator that takes one pass.
    pub(crate) fn hasty_isa(
        isa: &dyn TargetIsa,
        machine: Machine,
    ) -> Result<OwnedTargetIsa, Error> {
        finish(&isa::Builder::from_target_isa(isa), machine.is_wide, "single_pass")
    }

    fn new(mut builder: isa::Builder, extras: Option<Extras>) -> Result<Self, Error> {
        let narrow = finish(&builder, false, "backtracking")?;
        let is_x86 = narrow.triple().architecture == Architecture::X86_64;
        if !is_x86 && !matches!(narrow.triple().architecture, Architecture::Aarch64(_)) {
            return Err(Error::UnknownTarget(narrow.triple().to_string()));
        }
        let flags = narrow.isa_flags();
        let has =
            |name: &str| flags.iter().any(|flag| flag.name == name && flag.as_bool() == Some(true));
        let extras = extras.filter(|_| has("has_avx2") && has("has_fma"));
        let has_evex = extras.is_some() && has("has_avx512vl") && has("has_avx512dq");
        let machine = Machine {
            is_x86,
            has_vectors: !is_x86 || has("has_sse41"),
            has_fma: !is_x86 || (has("has_avx") && has("has_fma")),
            has_lse: has("has_lse"),
            is_wide: extras.is_some(),
            fast_masked_stores: extras.is_some_and(|extras| extras.is_intel),
            has_evex,
            // Processors without VBMI, such as Skylake's Xeons, slow their clock for 512 bits.
            is_widest: has_evex && has("has_avx512vbmi"),
        };
        let mut wide = None;
        if machine.is_wide {
            // Widening knows the VEX forms only.
            for flag in flags.iter().filter(|flag| flag.name.starts_with("has_avx512")) {
                builder.set(flag.name, "false").map_err(Error::internal)?;
            }
            wide = Some(finish(&builder, true, "backtracking")?);
        }
        Ok(Self { narrow, wide, machine })
    }
}

impl std::fmt::Debug for Target {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {:?}", self.narrow.triple(), self.machine)
    }
}

impl Machine {
    /// Whether cells that lie `stride` bytes apart are loaded with what is between them, in whole
    /// registers. That takes a load and a permute for each register, against two steps for each lane.
    pub fn loads_with_gaps(self, cell: Cell, stride: i64) -> bool {
        let (bytes, lanes) = (u64::from(cell.bytes()), self.lanes() as u64);
        let steps = 2..=lanes / bytes.div_ceil(4) / 2;
        self.is_wide
            && stride % bytes as i64 == 0
            && steps.contains(&(stride.unsigned_abs() / bytes))
    }

    /// The same machine with registers of at most `bits`.
    pub fn limited_to(self, bits: u16) -> Self {
        if bits >= 256 {
            return Self { is_widest: self.is_widest && bits >= 512, ..self };
        }
        Self {
            is_wide: false,
            is_widest: false,
            fast_masked_stores: false,
            has_evex: false,
            ..self
        }
    }

    pub fn vector_bits(self) -> u16 {
        128 << (u8::from(self.is_wide) + u8::from(self.is_widest))
    }

    /// The 32-bit lanes of a register.
    pub fn lanes(self) -> usize {
        usize::from(self.vector_bits() / 32)
    }

    /// The vector registers that Cranelift allocates.
    pub fn registers(self) -> u64 {
        if self.is_x86 { 16 } else { 32 }
    }

    /// Those, and the 16 more that hold spilled values at 512 bits. See `widen::high`.
    pub fn all_registers(self) -> u64 {
        if self.is_widest { 32 } else { self.registers() }
    }

    /// Whether Cranelift would call the C library for `op`.
    pub fn lacks(self, op: &Op) -> bool {
        match op {
            Op::Fma(..) => !self.has_fma,
            Op::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::RoundEven, _) => {
                !self.has_vectors
            }
            _ => false,
        }
    }
}

/// What widening needs to know and Cranelift does not ask.
#[derive(Clone, Copy)]
struct Extras {
    is_intel: bool,
}

impl Extras {
    #[cfg(target_arch = "x86_64")]
    fn detect() -> Option<Self> {
        let is_intel = std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Genu";
        is_x86_feature_detected!("f16c").then_some(Self { is_intel })
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn detect() -> Option<Self> {
        None
    }
}

/// Our passes have done the optimizing, and Cranelift's would undo their instruction order.
fn finish(builder: &isa::Builder, is_wide: bool, allocator: &str) -> Result<OwnedTargetIsa, Error> {
    let mut flags = settings::builder();
    let choices = [
        ("enable_verifier", cfg!(debug_assertions)),
        ("unwind_info", false),
        ("preserve_frame_pointers", true),
        // Widening enlarges the stack frame, so it makes the probes itself.
        ("enable_probestack", !is_wide),
        ("enable_pinned_reg", is_wide),
    ];
    let choices = choices.map(|(name, is_on)| (name, if is_on { "true" } else { "false" }));
    for (name, value) in choices.into_iter().chain([
        ("opt_level", "none"),
        ("probestack_strategy", "inline"),
        ("regalloc_algorithm", allocator),
    ]) {
        flags.set(name, value).map_err(Error::internal)?;
    }
    builder.finish(settings::Flags::new(flags)).map_err(Error::internal)
}
