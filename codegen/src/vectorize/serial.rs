//! What a packet does one lane at a time: host calls, and the rare ways to reach memory.

use std::cell::RefCell;

use cranecl_ir::analysis::Shape;
use cranecl_ir::{BinaryOp, Condition, ConvertOp, HostCall, Op, PacketOp, Type, UnaryOp, Value};
use cranelift_entity::EntityRef;

use super::emitter::{Emitter, lane_bytes};
use crate::frame::{Service, Word};

/// An emitted value and its shape. It is lane 0 if the shape is a stride, and otherwise all lanes.
pub(super) type Kept = (Value, Shape);

/// Whether a loop over lanes is worth more code.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    Hot,
    Rare,
}

/// Emits the work of lane `lane + ahead`, where `lane` is a value and `ahead` a constant. Gives the
/// types of its results.
type Step<'s, E> = dyn FnMut(&mut E, Value, i64) -> Vec<Type> + 's;

impl Emitter<'_, '_> {
    pub(super) fn kept(&mut self, value: Value) -> Kept {
        (self.lowered(value), self.shapes.of(value))
    }

    /// Runs `body` for each active lane in turn, on that lane's `operands`, and gathers its results.
    pub(super) fn for_each_lane(
        &mut self,
        operands: &[Kept],
        pace: Pace,
        mut body: impl FnMut(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        if self.width == 1 {
            return body(self, &operands.iter().map(|operand| operand.0).collect::<Vec<_>>());
        }
        self.spill_varying(operands);
        let mut step = |emitter: &mut Self, lane: Value, ahead: i64| {
            let scalars = emitter.lane_of_each(operands, lane, ahead);
            let results = body(emitter, &scalars);
            for (index, &result) in results.iter().enumerate() {
                let address = emitter.lane_address(
                    operands.len() + index,
                    emitter.out.ty(result),
                    lane,
                    ahead,
                );
                emitter.spill(address, result, 1);
            }
            results.iter().map(|&result| emitter.out.ty(result)).collect::<Vec<Type>>()
        };
        let is_hot = pace == Pace::Hot && !self.vectorizer.variant.quick;
        let types = if self.is_unmasked() {
            self.loop_over_all_lanes(if is_hot { 4 } else { 1 }, &mut step)
        } else if is_hot {
            let (all, step) = (self.all(self.mask), RefCell::new(step));
            let mut types = Vec::new();
            let dense = |emitter: &mut Self| {
                types = emitter.loop_over_all_lanes(4, &mut *step.borrow_mut());
                Vec::new()
            };
            self.either(all, 1, dense, |emitter| {
                emitter.loop_over_active_lanes(&mut *step.borrow_mut());
                Vec::new()
            });
            types
        } else {
            self.loop_over_active_lanes(&mut step)
        };
        let gather = |(index, ty): (usize, Type)| {
            let offset = self.buffer(operands.len() + index);
            self.fill_at(offset, ty, self.width)
        };
        types.into_iter().enumerate().map(gather).collect()
    }

    fn loop_over_all_lanes(&mut self, unrolled: i64, step: &mut Step<'_, Self>) -> Vec<Type> {
        let (first, mut types) = (self.out.int(Type::I64, 0), Vec::new());
        self.repeat_until(first, self.width.into(), |emitter, lane| {
            (0..unrolled).for_each(|ahead| types = step(emitter, lane, ahead));
            emitter.out.binary_constant(BinaryOp::Add, lane, unrolled)
        });
        types
    }

    fn loop_over_active_lanes(&mut self, step: &mut Step<'_, Self>) -> Vec<Type> {
        let (active, mut types) = (self.mask_bits(self.mask), Vec::new());
        self.repeat_until(active, 0, |emitter, left| {
            let lane = emitter.out.unary(UnaryOp::Ctz, left);
            types = step(emitter, lane, 0);
            let borrowed = emitter.out.binary_constant(BinaryOp::Add, left, -1);
            emitter.out.binary(BinaryOp::And, left, borrowed)
        });
        types
    }

    /// A loop over a number that `advance` changes, until that is `end`.
    pub(super) fn repeat_until(
        &mut self,
        first: Value,
        end: i64,
        advance: impl FnOnce(&mut Self, Value) -> Value,
    ) {
        let from = self.out.block;
        let [head, done] = [(); 2].map(|()| self.new_block(self.out.function.blocks[from].cold));
        self.out.jump(head);
        self.out.block = head;
        let state = self.out.phi(Type::I64, vec![(from, first)]);
        let (next, end) = (advance(self, state), self.out.int(Type::I64, end));
        self.out.add_incoming(state, self.out.block, next);
        let has_more = self.out.compare(Condition::Ne, next, end);
        self.out.branch(has_more, head, done);
        self.out.block = done;
    }

    /// The values that the first active lane has.
    pub(super) fn first_active(&mut self, operands: &[Kept]) -> Vec<Value> {
        self.spill_varying(operands);
        let bits = self.mask_bits(self.mask);
        let lane = match self.is_unmasked() {
            true => self.out.int(Type::I64, 0),
            false => self.out.unary(UnaryOp::Ctz, bits),
        };
        self.lane_of_each(operands, lane, 0)
    }

    /// The values that the last active lane has.
    pub(super) fn last_active(&mut self, operands: &[Kept]) -> Vec<Value> {
        self.spill_varying(operands);
        let bits = self.mask_bits(self.mask);
        let above = self.out.unary(UnaryOp::Clz, bits);
        let lane = self.out.binary_constant(BinaryOp::Xor, above, 63);
        self.lane_of_each(operands, lane, 0)
    }

    pub(super) fn spill_varying(&mut self, operands: &[Kept]) {
        for (index, &(value, shape)) in operands.iter().enumerate() {
            if shape == Shape::Varying {
                let offset = self.buffer(index);
                self.spill_at(offset, value, self.width);
            }
        }
    }

    /// The values of the lane that is `ahead` of `lane`.
    pub(super) fn lane_of_each(
        &mut self,
        operands: &[Kept],
        lane: Value,
        ahead: i64,
    ) -> Vec<Value> {
        let lane_of = |(index, &(value, shape)): (usize, &Kept)| {
            let ty = self.out.ty(value);
            match shape {
                Shape::UNIFORM => value,
                Shape::Strided(stride) => {
                    let lane = self.out.binary_constant(BinaryOp::Add, lane, ahead);
                    let mut step = self.out.binary_constant(BinaryOp::Mul, lane, stride);
                    if ty == Type::I32 {
                        step = self.out.convert(ConvertOp::Truncate, step, ty);
                    }
                    self.add(value, step)
                }
                Shape::Varying => {
                    let address = self.lane_address(index, ty, lane, ahead);
                    self.fill(address, ty, 1)
                }
            }
        };
        operands.iter().enumerate().map(lane_of).collect()
    }

    fn lane_address(&mut self, buffer: usize, ty: Type, lane: Value, ahead: i64) -> Value {
        let (frame, offset) = (self.out.frame_address(0), self.buffer(buffer));
        let address = self.element(frame, lane, lane_bytes(ty).ilog2() as u8);
        self.out.ptr_offset(address, offset + ahead * lane_bytes(ty) as i64)
    }

    /// Does arithmetic that no machine has in SIMD form.
    pub(super) fn arithmetic_per_lane(&mut self, op: &Op, operands: &[Value], ty: Type) -> Value {
        let operands: Vec<Kept> = operands.iter().map(|&operand| self.kept(operand)).collect();
        self.for_each_lane(&operands, Pace::Rare, |emitter, scalars| {
            let (mut op, mut scalars) = (op.clone(), scalars.iter());
            op.map_operands(|_| *scalars.next().expect("one for each operand"));
            vec![emitter.out.push(op, ty)]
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
        let request = self.vectorizer.tables.software.len();
        self.vectorizer.tables.software.push((op.clone(), ty));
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
        let results = self.for_each_lane(&operands, Pace::Rare, |emitter, scalars| {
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
