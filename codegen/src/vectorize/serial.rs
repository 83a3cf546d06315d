//! What a packet does one lane at a time: atomics, host calls, and the rare ways to reach memory.

use cranecl_ir::{
    AtomicOp, BinaryOp, Condition, ConvertOp, HostCall, Op, PacketOp, Space, Type, UnaryOp, Value,
};
use cranelift_entity::EntityRef;

use super::Shape;
use super::emitter::{Emitter, lane_bytes};
use crate::frame::{Service, Word};
use crate::graph::Emit;

/// An emitted value with the shape that it is kept in.
pub(super) type Kept = (Value, Shape);

impl Emitter<'_, '_> {
    pub(super) fn kept(&mut self, value: Value) -> Kept {
        (self.lowered(value), self.shapes.of(value))
    }

    /// Runs `body` for each active lane in turn, on that lane's `operands`, and gathers its results.
    pub(super) fn for_each_lane(
        &mut self,
        operands: &[Kept],
        body: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        if self.width == 1 {
            return body(self, &operands.iter().map(|operand| operand.0).collect::<Vec<_>>());
        }
        self.spill_varying(operands);
        let (from, is_dense) = (self.out.block, self.is_unmasked());
        let first = if is_dense { self.out.int(Type::I64, 0) } else { self.mask_bits(self.mask) };
        let is_cold = self.out.function.blocks[from].cold;
        let [head, done] = [(); 2].map(|()| self.new_block(is_cold));
        self.out.jump(head);
        self.out.block = head;
        // The lane's number when all are active, and else a bit for each that is left.
        let state = self.out.phi(Type::I64, vec![(from, first)]);
        let lane = if is_dense { state } else { self.out.unary(UnaryOp::Ctz, state) };
        let scalars = self.lane_of_each(operands, lane);
        let results = body(self, &scalars);
        for (index, &result) in results.iter().enumerate() {
            let address = self.lane_address(operands.len() + index, self.out.ty(result), lane);
            self.spill(address, result, 1);
        }
        let (next, end) = if is_dense {
            (self.out.binary_constant(BinaryOp::Add, state, 1), self.width.into())
        } else {
            let borrowed = self.out.binary_constant(BinaryOp::Add, state, -1);
            (self.out.binary(BinaryOp::And, state, borrowed), 0)
        };
        self.out.add_incoming(state, self.out.block, next);
        let end = self.out.int(Type::I64, end);
        let has_more = self.out.compare(Condition::Ne, next, end);
        self.out.branch(has_more, head, done);
        self.out.block = done;
        let gather = |(index, &result): (usize, &Value)| {
            let offset = self.buffer(operands.len() + index);
            let address = self.out.frame_address(offset);
            self.fill(address, self.out.ty(result), self.width)
        };
        results.iter().enumerate().map(gather).collect()
    }

    /// The values that the first active lane has.
    pub(super) fn first_active(&mut self, operands: &[Kept]) -> Vec<Value> {
        self.spill_varying(operands);
        let bits = self.mask_bits(self.mask);
        let lane = match self.is_unmasked() {
            true => self.out.int(Type::I64, 0),
            false => self.out.unary(UnaryOp::Ctz, bits),
        };
        self.lane_of_each(operands, lane)
    }

    /// The values that the last active lane has.
    pub(super) fn last_active(&mut self, operands: &[Kept]) -> Vec<Value> {
        self.spill_varying(operands);
        let bits = self.mask_bits(self.mask);
        let above = self.out.unary(UnaryOp::Clz, bits);
        let lane = self.out.binary_constant(BinaryOp::Xor, above, 63);
        self.lane_of_each(operands, lane)
    }

    fn spill_varying(&mut self, operands: &[Kept]) {
        for (index, &(value, shape)) in operands.iter().enumerate() {
            if shape == Shape::Varying {
                let offset = self.buffer(index);
                let address = self.out.frame_address(offset);
                self.spill(address, value, self.width);
            }
        }
    }

    fn lane_of_each(&mut self, operands: &[Kept], lane: Value) -> Vec<Value> {
        let lane_of = |(index, &(value, shape)): (usize, &Kept)| {
            let ty = self.out.ty(value);
            match shape {
                Shape::UNIFORM => value,
                Shape::Strided(stride) => {
                    let mut step = self.out.binary_constant(BinaryOp::Mul, lane, stride);
                    if ty == Type::I32 {
                        step = self.out.convert(ConvertOp::Truncate, step, ty);
                    }
                    self.add(value, step)
                }
                Shape::Varying => {
                    let address = self.lane_address(index, ty, lane);
                    self.fill(address, ty, 1)
                }
            }
        };
        operands.iter().enumerate().map(lane_of).collect()
    }

    fn lane_address(&mut self, buffer: usize, ty: Type, lane: Value) -> Value {
        let (frame, offset) = (self.out.frame_address(0), self.buffer(buffer));
        let address = self.element(frame, lane, lane_bytes(ty).ilog2() as u8);
        self.out.ptr_offset(address, offset)
    }

    /// Does arithmetic that no machine has in SIMD form.
    pub(super) fn arithmetic_per_lane(&mut self, op: &Op, operands: &[Value], ty: Type) -> Value {
        let operands: Vec<Kept> = operands.iter().map(|&operand| self.kept(operand)).collect();
        self.for_each_lane(&operands, |emitter, scalars| {
            let (mut op, mut scalars) = (op.clone(), scalars.iter());
            op.map_operands(|_| *scalars.next().expect("one for each operand"));
            vec![emitter.out.push(op, ty)]
        })[0]
    }

    pub(super) fn atomic(&mut self, op: &Op) -> Value {
        let (access, address) = op.access().expect("an atomic touches memory");
        self.remark("atomic, lane by lane");
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(operand));
        let values: Vec<Kept> = operands[1..].iter().map(|&operand| self.kept(operand)).collect();
        let address = self.address(address);
        self.for_each_address(&address, &values, |emitter, address, values| {
            let out = &mut emitter.out;
            if matches!(access.space, Space::Global | Space::Generic) {
                let mut operands = std::iter::once(address).chain(values.iter().copied());
                let mut op = op.clone();
                op.map_operands(|_| operands.next().expect("one for each operand"));
                return vec![out.push(op, access.cell.ty())];
            }
            // A group runs on one thread, so nobody else can see its local memory.
            let access = cranecl_ir::Access { volatile: true, ..access };
            let old = out.load(access, address);
            let new = match *op {
                Op::Atomic(kind, ..) => {
                    AtomicOp::as_binary(kind).map_or(values[0], |op| out.binary(op, old, values[0]))
                }
                _ => {
                    let is_expected = out.compare(Condition::Eq, old, values[0]);
                    out.select(is_expected, values[1], old)
                }
            };
            out.store(access, address, new);
            vec![old]
        })[0]
    }

    pub(super) fn host_call(&mut self, call: HostCall, arguments: &[Value], ty: Type) -> Value {
        self.service(Service::Host, call.index() | arguments.len() << 32, arguments, ty)
    }

    /// Has Rust do the arithmetic that an old processor lacks.
    pub(super) fn software_arithmetic(&mut self, value: Value) -> Value {
        let (op, ty) = (self.source.op(value), self.source.ty(value));
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(operand));
        let request = self.vectorizer.layout.software.len();
        self.vectorizer.layout.software.push((op.clone(), ty));
        let result = self.service(Service::Arithmetic, request, &operands, ty);
        match self.shapes.of(value) {
            Shape::Varying => result,
            Shape::Strided(_) => self.first_active(&[(result, Shape::Varying)])[0],
        }
    }

    /// Calls a service for each active lane, with the bits of `arguments` in the frame.
    fn service(
        &mut self,
        service: Service,
        request: usize,
        arguments: &[Value],
        ty: Type,
    ) -> Value {
        let operands: Vec<Kept> = arguments.iter().map(|&argument| self.kept(argument)).collect();
        let words = self.vectorizer.layout.allocate(8 * arguments.len() as u64, 8);
        let results = self.for_each_lane(&operands, |emitter, scalars| {
            for (offset, &scalar) in (words..).step_by(8).zip(scalars) {
                let out = &mut emitter.out;
                let mut bits = scalar;
                if out.ty(bits) != Type::Bool {
                    bits = out.bitcast(bits, out.ty(bits).as_int());
                }
                if out.ty(bits) != Type::I64 {
                    bits = out.convert(ConvertOp::ZeroExtend, bits, Type::I64);
                }
                let address = out.frame_address(offset);
                emitter.spill(address, bits, 1);
            }
            let request = emitter.out.int(Type::I64, request as i64);
            let words = emitter.out.int(Type::I64, words);
            let mut bits = emitter.invoke(Word::Service(service), request, words);
            if ty.bits() < 64 {
                bits = emitter.out.convert(ConvertOp::Truncate, bits, Type::I32);
            }
            match ty {
                Type::Void => Vec::new(),
                Type::Bool => vec![emitter.is_nonzero(bits)],
                _ => vec![emitter.out.bitcast(bits, ty)],
            }
        });
        results.first().copied().unwrap_or(self.mask)
    }

    /// Calls a compiled function or a service.
    pub(super) fn invoke(&mut self, function: Word, a: Value, b: Value) -> Value {
        let function = self.out.frame_word(self.vectorizer.layout.word(function), Type::Ptr);
        self.out.packet(PacketOp::Invoke, &[function, a, b], Type::I64, 1)
    }
}
