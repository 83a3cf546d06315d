//! How instruction selection tells widening what it meant. Marks travel as source locations.

use iced_x86::{Code, Instruction, MemoryOperand, Mnemonic, OpKind, Register};

/// What becomes of the machine instructions that Cranelift makes for one of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// Nobody asked for them, so they may only be the register allocator's or touch no vector.
    Unmarked,
    /// They stay as they are, and see only the lowest part of a register.
    Scalar,
    /// The same, but the call or return among them may reach code that was not widened.
    Leaves,
    /// They do the same to every part.
    Lanewise,
    /// A lanewise or integer load with one use, which that use may take as its memory operand.
    Foldable,
    /// They are one placeholder, which has the operands of the instruction that is wanted.
    Replaced(Replacement),
}

/// A Cranelift instruction that always becomes one machine instruction, which no rule looks through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placeholder {
    /// `sqrt`: a result and one operand, which may be in memory.
    Root,
    /// `isub` or `fsub`: a result and two operands.
    Subtract,
    /// `fma`: the same, but the result starts as a third operand.
    Fma,
    /// A vector `load` or `store`. The memory is the second operand.
    Move,
    /// A `load` that stands for a broadcast, which its one use may make by itself.
    Broadcast,
}

/// An operand of a replacement, named for its role in the placeholder. `Half` is the lower half of
/// the register, and `Low` its lowest 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Result,
    ResultHalf,
    ResultLow,
    First,
    FirstHalf,
    FirstLow,
    /// This one may be in memory.
    Second,
    SecondHalf,
    SecondLow,
    /// The memory this far from the pinned register.
    Pinned(i32),
    Immediate(u8),
}

/// The instruction that a placeholder stands for, in its 256-bit form. With `Code::INVALID` it stands for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Replacement {
    placeholder: Placeholder,
    code: Code,
    operands: [Option<Operand>; 4],
}

impl Mark {
    /// Whether the mark belongs to just one of Cranelift's instructions.
    pub fn is_single(self) -> bool {
        matches!(self, Self::Foldable | Self::Replaced(_))
    }

    /// Whether it belongs to a [`Placeholder::Broadcast`].
    pub(super) fn is_broadcast(self) -> bool {
        matches!(self, Self::Replaced(it) if it.placeholder == Placeholder::Broadcast)
    }
}

impl Replacement {
    pub fn new(placeholder: Placeholder, code: Code, operands: &[Operand]) -> Self {
        Self {
            placeholder,
            code,
            operands: std::array::from_fn(|index| operands.get(index).copied()),
        }
    }

    /// Whether `found` is the placeholder.
    pub(super) fn replaces(&self, found: &Instruction) -> bool {
        use Mnemonic::*;
        match self.placeholder {
            Placeholder::Root => found.mnemonic() == Vsqrtps,
            Placeholder::Subtract => {
                matches!(found.mnemonic(), Vpsubb | Vpsubd | Vpsubq | Vsubps | Vsubpd)
            }
            Placeholder::Fma => {
                matches!(found.mnemonic(), Vfmadd213ps | Vfmadd213pd | Vfmadd132ps | Vfmadd132pd)
                    || matches!(
                        found.mnemonic(),
                        Vfmadd213ss | Vfmadd213sd | Vfmadd132ss | Vfmadd132sd
                    )
            }
            Placeholder::Move | Placeholder::Broadcast => {
                matches!(found.mnemonic(), Vmovdqu | Vmovups | Vmovupd)
            }
        }
    }

    /// Whether the second operand is a whole register that could as well be memory.
    pub(super) fn can_fold(&self) -> bool {
        self.placeholder != Placeholder::Move
            && self.operands[2] == Some(Operand::Second)
            && self.operands[0] == Some(Operand::Result)
    }

    /// The wanted instruction, on the operands of `found` in registers of `bits`.
    pub(super) fn apply(&self, found: &Instruction, bits: u16) -> Option<Instruction> {
        if self.code == Code::INVALID {
            return None;
        }
        let (first, second) = match (self.placeholder, found.op0_kind()) {
            (Placeholder::Move, OpKind::Memory) => (1, 0),
            (Placeholder::Move | Placeholder::Broadcast, _) => (0, 1),
            _ => (1, 2),
        };
        let mut wanted = Instruction::with(self.code);
        copy_memory(found, &mut wanted);
        for (place, operand) in (0..).zip(self.operands.into_iter().flatten()) {
            let (role, bits) = match operand {
                Operand::Result => (0, bits),
                Operand::ResultHalf => (0, bits / 2),
                Operand::ResultLow => (0, 128),
                Operand::First => (first, bits),
                Operand::FirstHalf => (first, bits / 2),
                Operand::FirstLow => (first, 128),
                Operand::Second => (second, bits),
                Operand::SecondHalf => (second, bits / 2),
                Operand::SecondLow => (second, 128),
                Operand::Immediate(byte) => {
                    wanted.set_op_kind(place, OpKind::Immediate8);
                    wanted.set_immediate8(byte);
                    continue;
                }
                Operand::Pinned(offset) => {
                    let memory = MemoryOperand::with_base_displ(Register::R15, offset.into());
                    wanted.set_op_kind(place, OpKind::Memory);
                    wanted.set_memory_base(memory.base);
                    wanted.set_memory_displacement64(memory.displacement as u64);
                    wanted.set_memory_displ_size(1);
                    continue;
                }
            };
            wanted.set_op_kind(place, found.op_kind(role));
            if found.op_kind(role) == OpKind::Register {
                wanted.set_op_register(place, resized(found.op_register(role), bits));
            }
        }
        Some(wanted)
    }
}

/// The vector register of `bits` that has the same number.
pub(super) fn resized(register: Register, bits: u16) -> Register {
    let first = match bits {
        128 => Register::XMM0,
        256 => Register::YMM0,
        _ => Register::ZMM0,
    };
    first + register.number() as u32
}

/// Gives `to` the memory operand's address of `from`.
pub(super) fn copy_memory(from: &Instruction, to: &mut Instruction) {
    to.set_memory_base(from.memory_base());
    to.set_memory_index(from.memory_index());
    to.set_memory_index_scale(from.memory_index_scale());
    to.set_memory_displacement64(from.memory_displacement64());
    to.set_memory_displ_size(from.memory_displ_size().min(1));
    to.set_is_broadcast(from.is_broadcast());
}
