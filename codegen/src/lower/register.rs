//! Operations on single registers, each with its mark. Everything else is built from these.

use cranecl_ir::{Op, PacketOp, Spread, Type, Value};
use cranelift_codegen::ir::{
    self as clif, ConstantData, Endianness, InstBuilder, MemFlagsData, types,
};
use cranelift_frontend::FuncInstBuilder;
use iced_x86::Code;

use super::{Lowered, Lowerer, Registers, flags, register_type};
use crate::widen::{Mark, Operand, Operand::*, Placeholder, Replacement};

/// A base register and a displacement.
pub(super) type Place = (clif::Value, i32);

impl<'a> Lowerer<'a> {
    pub(super) fn marked(&mut self, mark: Mark) -> FuncInstBuilder<'_, 'a> {
        let note = (self.position, mark);
        if self.notes.last() != Some(&note) || mark.is_single() {
            self.builder.set_srcloc(clif::SourceLoc::new(self.notes.len() as u32));
            self.notes.push(note);
        }
        self.builder.ins()
    }

    /// An instruction that widening leaves alone: it sees only the lowest 128 bits of a register.
    pub(super) fn scalar_ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.marked(Mark::Scalar)
    }

    /// An instruction that does the same to each 128-bit part.
    pub(super) fn lanewise(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.marked(Mark::Lanewise)
    }

    /// An instruction that stands in for `code`.
    pub(super) fn placeholder(
        &mut self,
        kind: Placeholder,
        code: Code,
        operands: &[Operand],
    ) -> FuncInstBuilder<'_, 'a> {
        self.marked(Mark::Replaced(Replacement::new(kind, code, operands)))
    }

    /// An AVX instruction that Cranelift lacks, on two registers. A subtraction stands in for it
    /// until widening.
    pub(super) fn special(
        &mut self,
        code: Code,
        operands: &[Operand],
        a: clif::Value,
        b: clif::Value,
    ) -> clif::Value {
        let ty = self.type_of(a);
        let b = if a == b { a } else { self.cast(b, ty) };
        let ins = self.placeholder(Placeholder::Subtract, code, operands);
        if ty.lane_type().is_float() { ins.fsub(a, b) } else { ins.isub(a, b) }
    }

    pub(super) fn special_binary(
        &mut self,
        code: Code,
        a: clif::Value,
        b: clif::Value,
    ) -> clif::Value {
        self.special(code, &[Result, First, Second], a, b)
    }

    /// [`Self::special`] on one register, which `code` could as well take from memory.
    pub(super) fn special_unary(
        &mut self,
        code: Code,
        operands: &[Operand],
        a: clif::Value,
    ) -> clif::Value {
        let a = self.cast(a, types::F32X4);
        self.placeholder(Placeholder::Root, code, operands).sqrt(a)
    }

    /// A load that is some other instruction with a memory operand.
    pub(super) fn special_load(&mut self, code: Code, ty: clif::Type, place: Place) -> clif::Value {
        self.placeholder_load(Placeholder::Move, code, ty, place)
    }

    pub(super) fn placeholder_load(
        &mut self,
        kind: Placeholder,
        code: Code,
        ty: clif::Type,
        (base, offset): Place,
    ) -> clif::Value {
        let loaded =
            self.placeholder(kind, code, &[Result, Second]).load(ty, flags(), base, offset);
        // Or Cranelift might fold the load into its user.
        self.scalar_ins().sequence_point();
        loaded
    }

    pub(super) fn special_store(
        &mut self,
        code: Code,
        operands: &[Operand],
        value: clif::Value,
        (base, offset): Place,
    ) {
        self.placeholder(Placeholder::Move, code, operands).store(flags(), value, base, offset);
    }

    pub(super) fn type_of(&self, register: clif::Value) -> clif::Type {
        self.builder.func.dfg.value_type(register)
    }

    pub(super) fn cast(&mut self, register: clif::Value, ty: clif::Type) -> clif::Value {
        if self.type_of(register) == ty {
            return register;
        }
        // Between vectors this makes no instruction, so it needs no mark.
        let ins = if ty.is_vector() { self.builder.ins() } else { self.scalar_ins() };
        ins.bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), register)
    }

    pub(super) fn register_bytes(&self) -> usize {
        self.machine.lanes() * 4
    }

    pub(super) fn register_count(&self, ty: Type, lanes: u8) -> usize {
        usize::from(lanes) * ty.bits().max(32) as usize / 8 / self.register_bytes()
    }

    /// A load that its one user may fold in.
    pub(super) fn load_for_one_use(
        &mut self,
        ty: clif::Type,
        (base, offset): Place,
    ) -> clif::Value {
        self.marked(Mark::Foldable).load(ty, flags(), base, offset)
    }

    /// The frame's copy of a constant with `lane(i)` in lane `i`; none for zero.
    pub(super) fn constant_place(
        &mut self,
        ty: clif::Type,
        lane: impl Fn(usize) -> u64,
    ) -> Option<Place> {
        let (size, mut bytes) = (ty.lane_type().bytes() as usize, [0; 64]);
        let bytes = &mut bytes[..self.register_bytes()];
        for (index, chunk) in bytes.chunks_mut(size).enumerate() {
            chunk.copy_from_slice(&lane(index).to_le_bytes()[..size]);
        }
        bytes
            .iter()
            .any(|&byte| byte != 0)
            .then(|| (self.frame, self.layout.constant(bytes) as i32))
    }

    /// Constants come from the frame at each use: Cranelift would keep its own in registers.
    pub(super) fn constant(&mut self, ty: clif::Type, lane: impl Fn(usize) -> u64) -> clif::Value {
        match self.constant_place(ty, lane) {
            Some((base, offset)) => self.lanewise().load(ty, flags(), base, offset),
            None => {
                let zero = self.builder.func.dfg.constants.insert(ConstantData::from(&[0; 16][..]));
                self.lanewise().vconst(ty, zero)
            }
        }
    }

    pub(super) fn splat(&mut self, scalar: clif::Value) -> clif::Value {
        let lane = self.type_of(scalar);
        let ty = lane.by(16 / lane.bytes()).expect("a lane has 4 or 8 bytes");
        if !self.machine.is_wide {
            return self.lanewise().splat(ty, scalar);
        }
        let code = match lane.bytes() {
            4 => Code::VEX_Vpbroadcastd_ymm_xmmm32,
            _ => Code::VEX_Vpbroadcastq_ymm_xmmm64,
        };
        let low = self.scalar_ins().scalar_to_vector(ty, scalar);
        self.special_unary(code, &[Result, FirstLow], low)
    }

    /// Within each 128-bit part, byte `i` of the result is byte `pick(i)` of `a` followed by `b`.
    pub(super) fn shuffle(
        &mut self,
        a: clif::Value,
        b: clif::Value,
        pick: impl Fn(u8) -> u8,
    ) -> clif::Value {
        let first = self.cast(a, types::I8X16);
        let second = if a == b { first } else { self.cast(b, types::I8X16) };
        let bytes: Vec<u8> = (0..16).map(pick).collect();
        let pattern = self.builder.func.dfg.immediates.push(bytes.into());
        self.lanewise().shuffle(first, second, pattern)
    }

    /// [`Self::shuffle`] on 32-bit words.
    pub(super) fn shuffle_words(
        &mut self,
        a: clif::Value,
        b: clif::Value,
        words: [u8; 4],
    ) -> clif::Value {
        self.shuffle(a, b, |byte| 4 * words[usize::from(byte / 4)] + byte % 4)
    }

    /// Within each 128-bit part, byte `i` of the result is byte `pick(i)` of `a`.
    pub(super) fn permute_bytes(&mut self, a: clif::Value, pick: impl Fn(u8) -> u8) -> clif::Value {
        if !self.machine.is_wide {
            return self.shuffle(a, a, pick);
        }
        let pattern = self.constant(types::I8X16, |byte| pick(byte as u8 % 16).into());
        self.special_binary(Code::VEX_Vpshufb_ymm_ymm_ymmm256, a, pattern)
    }

    /// The halves of a wide register, or a narrow register whole.
    pub(super) fn halves(&mut self, register: clif::Value) -> Registers {
        let mut halves = Registers::from_slice(&[register]);
        if self.machine.is_wide {
            let operands = [ResultHalf, First, Immediate(1)];
            let code = Code::VEX_Vextractf128_xmmm128_ymm_imm8;
            halves.push(self.special(code, &operands, register, register));
        }
        halves
    }

    /// The opposite of [`Self::halves`].
    pub(super) fn join_halves(&mut self, halves: &[clif::Value]) -> clif::Value {
        let &[low, high] = halves else { return halves[0] };
        let operands = [Result, First, SecondHalf, Immediate(1)];
        self.special(Code::VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, &operands, low, high)
    }

    /// The instruction that takes a 128-bit part out of a wide register.
    pub(super) fn extract_part(&self) -> Code {
        match self.machine.is_widest {
            true => Code::EVEX_Vextractf32x4_xmmm128_k1z_ymm_imm8,
            false => Code::VEX_Vextractf128_xmmm128_ymm_imm8,
        }
    }

    /// One 128-bit part of a register.
    pub(super) fn part(&mut self, register: clif::Value, index: u8) -> clif::Value {
        if index == 0 {
            return register;
        }
        let operands = [ResultLow, First, Immediate(index)];
        self.special(self.extract_part(), &operands, register, register)
    }

    /// The register made of 128-bit parts.
    pub(super) fn join_parts(&mut self, parts: &[clif::Value]) -> clif::Value {
        if !self.machine.is_widest {
            return self.join_halves(parts);
        }
        let code = Code::EVEX_Vinsertf32x4_ymm_k1z_ymm_xmmm128_imm8;
        (1..).zip(&parts[1..]).fold(parts[0], |whole, (index, &part)| {
            self.special(code, &[Result, First, SecondLow, Immediate(index)], whole, part)
        })
    }

    /// The registers of `value`, in the type of its lanes. A scalar is put in every lane.
    pub(super) fn registers(&mut self, value: Value, lanes: u8) -> Registers {
        let ty = self.source.ty(value);
        if ty == Type::Bool {
            let mask = self.mask(value, lanes);
            return self.mask_registers(mask, false);
        }
        let registers = self.untyped_registers(value, lanes);
        self.cast_all(registers, register_type(ty))
    }

    pub(super) fn cast_all(&mut self, mut registers: Registers, ty: clif::Type) -> Registers {
        let mut last = None;
        for register in &mut registers {
            let cast = match last {
                Some((same, cast)) if same == *register => cast,
                _ => self.cast(*register, ty),
            };
            last = Some((*register, cast));
            *register = cast;
        }
        registers
    }

    /// The registers of a number, in whatever type they were made.
    pub(super) fn untyped_registers(&mut self, value: Value, lanes: u8) -> Registers {
        let count = self.register_count(self.source.ty(value), lanes);
        let ty = register_type(self.source.ty(value));
        match (&self.values[value], self.source.op(value)) {
            (Lowered::Lanes(registers), _) => registers.clone(),
            (Lowered::Deferred, _) | (_, Op::Packet(PacketOp::Steps(_), _)) => {
                (0..count).map(|index| self.fresh_register(value, index, false)).collect()
            }
            (_, &Op::Const(bits)) => Registers::from_elem(self.constant(ty, |_| bits), count),
            _ => {
                let scalar = self.scalar(value);
                Registers::from_elem(self.splat(scalar), count)
            }
        }
    }

    /// Whether each register of `value` is better loaded just before its use.
    pub(super) fn is_fresh(&self, value: Value, lanes: u8) -> bool {
        match *self.source.op(value) {
            Op::Packet(PacketOp::Steps(_), _) => true,
            Op::Const(bits) => bits != 0 && self.register_count(self.source.ty(value), lanes) == 1,
            _ => matches!(self.values[value], Lowered::Deferred),
        }
    }

    /// One register of a constant or of a deferred load.
    pub(super) fn fresh_register(
        &mut self,
        value: Value,
        index: usize,
        has_one_use: bool,
    ) -> clif::Value {
        let ty = register_type(self.source.ty(value));
        let first = index * self.register_bytes() / ty.lane_type().bytes() as usize;
        let place = match *self.source.op(value) {
            Op::Const(bits) => self.constant_place(ty, |_| bits),
            Op::Packet(PacketOp::Steps(stride), _) => {
                self.constant_place(ty, |lane| stride.wrapping_mul((first + lane) as i64) as u64)
            }
            Op::Packet(PacketOp::Load(unit, Spread::Strided(0)), ref operands) => {
                let kind = if has_one_use { Placeholder::Broadcast } else { Placeholder::Move };
                let place = self.place(operands[0]);
                return self.broadcast(unit.cell(), place, kind);
            }
            Op::Packet(_, ref operands) => {
                let (base, offset) = self.place(operands[0]);
                Some((base, offset + (index * self.register_bytes()) as i32))
            }
            _ => unreachable!("only these are fresh"),
        };
        match place {
            Some(place) if has_one_use => self.load_for_one_use(ty, place),
            Some((base, offset)) => self.lanewise().load(ty, flags(), base, offset),
            None => self.constant(ty, |_| 0),
        }
    }
}
