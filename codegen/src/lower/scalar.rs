//! Instructions with one lane.

use cranecl_ir::{
    AtomicOp, BinaryOp, Cell, Condition, ConvertOp, Op, PacketOp, Type, UnaryOp, Value,
};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, types};
use iced_x86::Code;

use super::register::Place;
use super::{Lowered, Lowerer, flags, scalar_type};
use crate::widen::{Mark, Operand, Placeholder};

impl Lowerer<'_> {
    /// A one-lane value. A `Bool` is a byte that is 0 or 1.
    pub(super) fn scalar(&mut self, value: Value) -> clif::Value {
        match (&self.values[value], self.source.op(value)) {
            (Lowered::Scalar(scalar), _) => *scalar,
            (_, &Op::Const(bits)) => self.scalar_constant(self.source.ty(value), bits),
            (_, op) => unreachable!("{value} = {op:?} is not a scalar"),
        }
    }

    pub(super) fn scalar_constant(&mut self, ty: Type, bits: u64) -> clif::Value {
        match ty {
            Type::F32 => self.scalar_ins().f32const(Ieee32::with_bits(bits as u32)),
            Type::F64 => self.scalar_ins().f64const(Ieee64::with_bits(bits)),
            _ => self.scalar_ins().iconst(scalar_type(ty), (bits & ty.mask()) as i64),
        }
    }

    /// An address, with its constants gathered in the displacement and room left to add to that.
    pub(super) fn place(&mut self, address: Value) -> Place {
        let (mut base, mut displacement, mut index) = (address, 0i64, None);
        while let Op::PtrAdd(inner, offset) = *self.source.op(base) {
            match self.source.as_signed(offset).map(|bytes| bytes.saturating_add(displacement)) {
                Some(sum) if sum.unsigned_abs() < 1 << 29 => displacement = sum,
                None if index.is_none() && self.is_frame_address(inner) => index = Some(offset),
                _ => break,
            }
            base = inner;
        }
        let mut base = self.scalar(base);
        if let Some(index) = index {
            let index = self.scalar(index);
            base = self.scalar_ins().iadd(base, index);
        }
        (base, displacement as i32)
    }

    fn is_frame_address(&self, address: Value) -> bool {
        let (base, _) = self.source.split_address(address);
        matches!(self.source.op(base), Op::Packet(PacketOp::Frame, _))
    }

    pub(super) fn scalar_instruction(&mut self, value: Value) -> Lowered {
        let ty = self.source.ty(value);
        Lowered::Scalar(match *self.source.op(value) {
            Op::Unary(op, a) => {
                let a = self.scalar(a);
                self.scalar_unary(op, ty, a)
            }
            Op::Binary(
                op @ (BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem),
                a,
                b,
            ) => {
                let [a, b] = [a, b].map(|operand| self.scalar(operand));
                self.divide(op, ty, a, b)
            }
            Op::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|operand| self.scalar(operand));
                self.scalar_binary(op, a, b)
            }
            Op::PtrAdd(a, b) => {
                let [a, b] = [a, b].map(|operand| self.scalar(operand));
                self.scalar_ins().iadd(a, b)
            }
            Op::Compare(condition, a, b) => {
                let [a, b] = [a, b].map(|operand| self.scalar(operand));
                match condition_code(condition) {
                    Ok(code) => self.scalar_ins().icmp(code, a, b),
                    Err(code) => self.scalar_ins().fcmp(code, a, b),
                }
            }
            Op::Convert(op, a) => {
                let (from, a) = (self.source.ty(a), self.scalar(a));
                self.scalar_conversion(op, from, ty, a)
            }
            // A sum that is carried around a loop stays in its register.
            Op::Fma(a, b, c)
                if self.machine.is_wide && matches!(self.source.op(c), Op::Phi(_))
                // Cranelift would look through a negation, and select no placeholder.
                && ![a, b].iter().any(|&x| matches!(self.source.op(x), Op::Unary(UnaryOp::FNeg, _))) =>
            {
                let [a, b, c] = [a, b, c].map(|operand| self.scalar(operand));
                let code = match ty {
                    Type::F32 => Code::VEX_Vfmadd231ss_xmm_xmm_xmmm32,
                    _ => Code::VEX_Vfmadd231sd_xmm_xmm_xmmm64,
                };
                let operands = [Operand::ResultLow, Operand::FirstLow, Operand::SecondLow];
                self.placeholder(Placeholder::Fma, code, &operands).fma(c, a, b)
            }
            Op::Fma(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|operand| self.scalar(operand));
                self.scalar_ins().fma(a, b, c)
            }
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|operand| self.scalar(operand));
                self.scalar_ins().select(condition, a, b)
            }
            Op::Load(access, address) => {
                let place = self.place(address);
                self.load_cell(access.cell, place)
            }
            Op::Store(access, address, stored) => {
                let (place, stored) = (self.place(address), self.scalar(stored));
                self.store_cell(access.cell, stored, place);
                return Lowered::Nothing;
            }
            Op::Atomic(op, _, address, operand) => {
                let [address, operand] = [address, operand].map(|operand| self.scalar(operand));
                let (ty, code) = (scalar_type(ty), atomic_code(op));
                let old = self.scalar_ins().atomic_rmw(ty, flags(), code, address, operand);
                self.order_later_loads(op == AtomicOp::Exchange);
                old
            }
            Op::CompareExchange(access, address, expected, new) if access.cell.bytes() == 2 => {
                let address = self.scalar(address);
                let [expected, new] = [expected, new].map(|operand| {
                    let operand = self.scalar(operand);
                    self.scalar_ins().ireduce(types::I16, operand)
                });
                let old = self.scalar_ins().atomic_cas(flags(), address, expected, new);
                self.order_later_loads(false);
                self.scalar_ins().uextend(types::I32, old)
            }
            Op::CompareExchange(_, address, expected, new) => {
                let [address, expected, new] =
                    [address, expected, new].map(|operand| self.scalar(operand));
                let old = self.scalar_ins().atomic_cas(flags(), address, expected, new);
                self.order_later_loads(false);
                old
            }
            Op::Fence => {
                self.scalar_ins().fence();
                return Lowered::Nothing;
            }
            Op::Packet(PacketOp::Prefetch, ref operands) => {
                let (place, unused) = (self.place(operands[0]), self.constant(types::I32X4, |_| 0));
                self.special_store(Code::Prefetcht1_m8, &[Operand::Second], unused, place);
                return Lowered::Nothing;
            }
            Op::Packet(PacketOp::InvokeCold, ref operands) => {
                let (signature, function, frame) =
                    (self.cold_signature, self.scalar(operands[0]), self.frame);
                self.scalar_ins().call_indirect(signature, function, &[frame]);
                return Lowered::Nothing;
            }
            Op::Packet(op, ref operands) => self.scalar_packet(op, operands, ty),
            ref other => unreachable!("the vectorizer leaves no {other:?}"),
        })
    }

    /// On AArch64 Cranelift makes an exchange, or any atomic without LSE, from a loop that ends in a
    /// store-release. A plain load may pass that, and atomic loads are plain loads.
    fn order_later_loads(&mut self, is_exchange: bool) {
        if !self.machine.is_x86 && (is_exchange || !self.machine.has_lse) {
            self.scalar_ins().fence();
        }
    }

    fn scalar_packet(&mut self, op: PacketOp, operands: &[Value], ty: Type) -> clif::Value {
        let frame = self.frame;
        match op {
            PacketOp::Frame => frame,
            PacketOp::FrameWord(offset) => {
                self.scalar_ins().load(scalar_type(ty), flags(), frame, offset as i32)
            }
            PacketOp::Invoke => {
                let [function, a, b] = [0, 1, 2].map(|index| self.scalar(operands[index]));
                let signature = self.signature;
                let call =
                    self.marked(Mark::Leaves).call_indirect(signature, function, &[frame, a, b]);
                self.builder.inst_results(call)[0]
            }
            PacketOp::MaskBits(lanes) => self.mask_bits(operands[0], lanes),
            _ if self.source.values[operands[0]].lanes == 1 => self.scalar(operands[0]),
            PacketOp::Any | PacketOp::All => self.test_mask(operands[0], op == PacketOp::All),
            PacketOp::Lane(lane) => self.lane(operands[0], lane),
            other => unreachable!("{other:?} has lanes"),
        }
    }

    pub(super) fn load_cell(&mut self, cell: Cell, (base, offset): Place) -> clif::Value {
        let ins = self.scalar_ins();
        match cell {
            Cell::U8 => ins.uload8(types::I32, flags(), base, offset),
            Cell::S8 => ins.sload8(types::I32, flags(), base, offset),
            Cell::U16 => ins.uload16(types::I32, flags(), base, offset),
            Cell::S16 => ins.sload16(types::I32, flags(), base, offset),
            _ => ins.load(scalar_type(cell.ty()), flags(), base, offset),
        }
    }

    pub(super) fn store_cell(&mut self, cell: Cell, value: clif::Value, (base, offset): Place) {
        let ins = self.scalar_ins();
        match cell.bytes() {
            1 => ins.istore8(flags(), value, base, offset),
            2 => ins.istore16(flags(), value, base, offset),
            _ => ins.store(flags(), value, base, offset),
        };
    }

    fn scalar_unary(&mut self, op: UnaryOp, ty: Type, a: clif::Value) -> clif::Value {
        let ins = self.scalar_ins();
        match op {
            UnaryOp::Not if ty == Type::Bool => ins.icmp_imm_u(IntCC::Equal, a, 0),
            UnaryOp::Not => ins.bnot(a),
            UnaryOp::Clz => ins.clz(a),
            UnaryOp::Ctz => ins.ctz(a),
            UnaryOp::Popcount => ins.popcnt(a),
            UnaryOp::Extend8 | UnaryOp::Extend16 => {
                let low =
                    ins.ireduce(if op == UnaryOp::Extend8 { types::I8 } else { types::I16 }, a);
                self.scalar_ins().sextend(types::I32, low)
            }
            _ => float_unary(ins, op, a),
        }
    }

    fn scalar_binary(&mut self, op: BinaryOp, a: clif::Value, b: clif::Value) -> clif::Value {
        let ins = self.scalar_ins();
        match op {
            BinaryOp::SMulHigh => ins.smulhi(a, b),
            BinaryOp::UMulHigh => ins.umulhi(a, b),
            BinaryOp::RotateLeft => ins.rotl(a, b),
            BinaryOp::FMin | BinaryOp::FMax => {
                // A scalar `select` of floats is a branch, and one lane of a vector is not.
                let lane = self.type_of(a);
                let ty = lane.by(16 / lane.bytes()).expect("a float has 4 or 8 bytes");
                let [a, b] = [a, b].map(|scalar| self.scalar_ins().scalar_to_vector(ty, scalar));
                let extreme = self.float_extreme(op, a, b, Self::scalar_ins);
                self.scalar_ins().extractlane(extreme, 0)
            }
            _ => plain_binary(ins, op, a, b),
        }
    }

    /// Cranelift traps where OpenCL C must carry on, so those cases divide by one.
    fn divide(&mut self, op: BinaryOp, ty: Type, a: clif::Value, b: clif::Value) -> clif::Value {
        let one = self.scalar_constant(ty, 1);
        let mut divisor = self.scalar_ins().umax(b, one);
        if op == BinaryOp::SDiv {
            let [least, minus_one] =
                [1 << (ty.bits() - 1), u64::MAX].map(|bits| self.scalar_constant(ty, bits));
            let differences =
                [self.scalar_ins().bxor(a, least), self.scalar_ins().bxor(b, minus_one)];
            let is_safe = self.scalar_ins().bor(differences[0], differences[1]);
            divisor = self.scalar_ins().select(is_safe, divisor, one);
        }
        let ins = self.scalar_ins();
        match op {
            BinaryOp::SDiv => ins.sdiv(a, divisor),
            BinaryOp::UDiv => ins.udiv(a, divisor),
            BinaryOp::SRem => ins.srem(a, divisor),
            _ => ins.urem(a, divisor),
        }
    }

    pub(super) fn scalar_conversion(
        &mut self,
        op: ConvertOp,
        from: Type,
        to: Type,
        a: clif::Value,
    ) -> clif::Value {
        let (ins, ty) = (self.scalar_ins(), scalar_type(to));
        match op {
            ConvertOp::SignExtend if from == Type::Bool => {
                let number = ins.uextend(ty, a);
                self.scalar_ins().ineg(number)
            }
            ConvertOp::SignExtend => ins.sextend(ty, a),
            ConvertOp::ZeroExtend => ins.uextend(ty, a),
            ConvertOp::Truncate => ins.ireduce(ty, a),
            ConvertOp::Bitcast => self.cast(a, ty),
            ConvertOp::SignedToFloat => ins.fcvt_from_sint(ty, a),
            ConvertOp::UnsignedToFloat => ins.fcvt_from_uint(ty, a),
            ConvertOp::FloatResize if to == Type::F64 => ins.fpromote(ty, a),
            ConvertOp::FloatResize => ins.fdemote(ty, a),
            ConvertOp::FloatToSigned => {
                let saturated = ins.fcvt_to_sint_sat(ty, a);
                let least = 1u64 << (to.bits() - 1);
                let limit =
                    cranecl_ir::eval::convert(ConvertOp::UnsignedToFloat, Type::I64, from, least);
                let (limit, least) =
                    (self.scalar_constant(from, limit), self.scalar_constant(to, least));
                let fits = self.scalar_ins().fcmp(FloatCC::LessThan, a, limit);
                self.scalar_ins().select(fits, saturated, least)
            }
            ConvertOp::HalfToFloat | ConvertOp::FloatToHalf => unreachable!("{op:?} is expanded"),
            _ => unreachable!("{op:?} has no lowering"),
        }
    }
}

/// An integer comparison, or else a float one.
pub(super) fn condition_code(condition: Condition) -> Result<IntCC, FloatCC> {
    match condition {
        Condition::Eq => Ok(IntCC::Equal),
        Condition::Ne => Ok(IntCC::NotEqual),
        Condition::ULt => Ok(IntCC::UnsignedLessThan),
        Condition::ULe => Ok(IntCC::UnsignedLessThanOrEqual),
        Condition::SLt => Ok(IntCC::SignedLessThan),
        Condition::SLe => Ok(IntCC::SignedLessThanOrEqual),
        Condition::FEq => Err(FloatCC::Equal),
        Condition::FNe => Err(FloatCC::NotEqual),
        Condition::FLt => Err(FloatCC::LessThan),
        Condition::FLe => Err(FloatCC::LessThanOrEqual),
    }
}

/// The operations that Cranelift spells the same for scalars and vectors.
pub(super) fn plain_binary<'f>(
    ins: impl InstBuilder<'f>,
    op: BinaryOp,
    a: clif::Value,
    b: clif::Value,
) -> clif::Value {
    match op {
        BinaryOp::Add => ins.iadd(a, b),
        BinaryOp::Sub => ins.isub(a, b),
        BinaryOp::Mul => ins.imul(a, b),
        BinaryOp::And => ins.band(a, b),
        BinaryOp::Or => ins.bor(a, b),
        BinaryOp::Xor => ins.bxor(a, b),
        BinaryOp::Shl => ins.ishl(a, b),
        BinaryOp::UShr => ins.ushr(a, b),
        BinaryOp::SShr => ins.sshr(a, b),
        BinaryOp::SMin => ins.smin(a, b),
        BinaryOp::SMax => ins.smax(a, b),
        BinaryOp::UMin => ins.umin(a, b),
        BinaryOp::UMax => ins.umax(a, b),
        BinaryOp::FAdd => ins.fadd(a, b),
        BinaryOp::FSub => ins.fsub(a, b),
        BinaryOp::FMul => ins.fmul(a, b),
        BinaryOp::FDiv => ins.fdiv(a, b),
        other => unreachable!("{other:?} takes more than one instruction"),
    }
}

pub(super) fn float_unary<'f>(
    ins: impl InstBuilder<'f>,
    op: UnaryOp,
    a: clif::Value,
) -> clif::Value {
    match op {
        UnaryOp::FNeg => ins.fneg(a),
        UnaryOp::FAbs => ins.fabs(a),
        UnaryOp::Sqrt => ins.sqrt(a),
        UnaryOp::Floor => ins.floor(a),
        UnaryOp::Ceil => ins.ceil(a),
        UnaryOp::Trunc => ins.trunc(a),
        UnaryOp::RoundEven => ins.nearest(a),
        other => unreachable!("{other:?} is expanded"),
    }
}

fn atomic_code(op: AtomicOp) -> AtomicRmwOp {
    match op {
        AtomicOp::FAdd => unreachable!("it has become a loop"),
        AtomicOp::Exchange => AtomicRmwOp::Xchg,
        AtomicOp::Add => AtomicRmwOp::Add,
        AtomicOp::Sub => AtomicRmwOp::Sub,
        AtomicOp::And => AtomicRmwOp::And,
        AtomicOp::Or => AtomicRmwOp::Or,
        AtomicOp::Xor => AtomicRmwOp::Xor,
        AtomicOp::SMin => AtomicRmwOp::Smin,
        AtomicOp::SMax => AtomicRmwOp::Smax,
        AtomicOp::UMin => AtomicRmwOp::Umin,
        AtomicOp::UMax => AtomicRmwOp::Umax,
        _ => unreachable!("{op:?} has no lowering"),
    }
}
