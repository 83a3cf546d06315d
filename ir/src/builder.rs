//! Appends instructions to a function, as they are given: folding is left to the passes.

use crate::{
    Access, BinaryOp, Block, Condition, ConvertOp, Function, FunctionId, Op, PacketOp, Position,
    Query, Slot, SlotData, Space, Terminator, Type, UnaryOp, Value,
};

/// A cursor at the end of a block.
pub struct Builder<'f> {
    /// The function being built.
    pub function: &'f mut Function,
    /// The block that instructions are appended to.
    pub block: Block,
    /// The position that new instructions get.
    pub position: Position,
}

impl<'f> Builder<'f> {
    /// A cursor at the end of `block`.
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self { function, block, position: Position::default() }
    }

    /// Appends any operation, or interns it if it is a leaf.
    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        if op.is_leaf() {
            return self.function.leaf(op, ty);
        }
        let value = self.function.add_value(op, ty, self.position);
        self.function.blocks[self.block].values.push(value);
        value
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// An integer, `Bool` or pointer constant.
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.function.constant(ty, number as u64)
    }

    /// The nearest constant of a float type.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let bits = match ty {
            Type::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        };
        self.function.constant(ty, bits)
    }

    /// Appends [`Op::Query`].
    pub fn query(&mut self, query: Query) -> Value {
        self.push(Op::Query(query), Type::I64)
    }

    /// Adds a private object, and gives its address.
    pub fn slot(&mut self, name: impl Into<String>, size: u64, align: u32) -> Value {
        let slot: Slot = self.function.slots.push(SlotData { name: name.into(), size, align });
        self.push(Op::Slot(slot), Type::Ptr)
    }

    /// Appends [`Op::Unary`].
    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.push(Op::Unary(op, a), self.ty(a))
    }

    /// Appends [`Op::Binary`].
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op, a, b), self.ty(a))
    }

    /// Appends [`Op::Binary`] with a constant second operand.
    pub fn binary_constant(&mut self, op: BinaryOp, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.binary(op, a, b)
    }

    /// Appends [`Op::Compare`].
    pub fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.push(Op::Compare(condition, a, b), Type::Bool)
    }

    /// Appends [`Op::Convert`].
    pub fn convert(&mut self, op: ConvertOp, a: Value, to: Type) -> Value {
        self.push(Op::Convert(op, a), to)
    }

    /// Reinterprets `value` as `ty`, if it has another type.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        self.convert(ConvertOp::Bitcast, value, ty)
    }

    /// Appends [`Op::Fma`].
    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.push(Op::Fma(a, b, c), self.ty(a))
    }

    /// Appends [`Op::Select`].
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.push(Op::Select(condition, if_true, if_false), self.ty(if_true))
    }

    /// Appends [`Op::PtrAdd`].
    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.push(Op::PtrAdd(pointer, bytes), Type::Ptr)
    }

    /// The address a constant number of bytes from `pointer`.
    pub fn ptr_offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.int(Type::I64, bytes);
        self.ptr_add(pointer, bytes)
    }

    /// Appends [`Op::Load`].
    pub fn load(&mut self, access: Access, address: Value) -> Value {
        self.push(Op::Load(access, address), access.cell.ty())
    }

    /// Appends [`Op::Store`].
    pub fn store(&mut self, access: Access, address: Value, value: Value) {
        self.push(Op::Store(access, address, value), Type::Void);
    }

    /// Appends a call, and gives a value for each of the callee's `results`.
    pub fn call(
        &mut self,
        callee: FunctionId,
        arguments: Vec<Value>,
        results: &[Type],
    ) -> Vec<Value> {
        let call = self.push(Op::Call(callee, arguments), Type::Void);
        (0..).zip(results).map(|(index, &ty)| self.push(Op::Result(call, index), ty)).collect()
    }

    /// Adds a phi after the block's other phis. [`Self::add_incoming`] completes it.
    pub fn phi(&mut self, ty: Type, incoming: Vec<(Block, Value)>) -> Value {
        let phi = self.function.add_value(Op::Phi(incoming), ty, self.position);
        let index = self.function.phis(self.block).len();
        self.function.blocks[self.block].values.insert(index, phi);
        phi
    }

    /// Gives `phi` its value on the edge from `predecessor`.
    pub fn add_incoming(&mut self, phi: Value, predecessor: Block, value: Value) {
        match &mut self.function.values[phi].op {
            Op::Phi(incoming) => incoming.push((predecessor, value)),
            other => unreachable!("{other:?} is not a phi"),
        }
    }

    /// Ends the block.
    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        block.terminator = terminator;
        block.position = self.position;
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block) {
        self.terminate(Terminator::Jump(target));
    }

    /// Ends the block with a branch, or with a jump if both ways are the same.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.terminate(if if_true == if_false {
            Terminator::Jump(if_true)
        } else {
            Terminator::Branch(condition, if_true, if_false)
        });
    }

    /// Whether a generic pointer points into `space`, as a `Bool`.
    pub fn points_into(&mut self, pointer: Value, space: Space) -> Value {
        let address = self.convert(ConvertOp::Bitcast, pointer, Type::I64);
        // The bounds rise, so an address is between two if it has reached just one of them.
        let (bounds, is_outside): (&[u8], _) = match space {
            Space::Private => (&[0, 1, 2, 3], false),
            Space::Local => (&[1, 2, 3, 4], false),
            _ => (&[0, 4], true),
        };
        let start = self.int(Type::Bool, is_outside.into());
        bounds.iter().fold(start, |parity, &index| {
            let bound = self.query(Query::SpaceBound(index));
            let has_reached = self.compare(Condition::ULe, bound, address);
            self.binary(BinaryOp::Xor, parity, has_reached)
        })
    }

    /// Converts a float to an unsigned integer, rounding toward zero.
    pub fn float_to_unsigned(&mut self, number: Value, to: Type) -> Value {
        let top_bit = 1u64 << (to.bits() - 1);
        let half_range = self.float(self.ty(number), top_bit as f64);
        let is_high = self.compare(Condition::FLe, half_range, number);
        let lowered = self.binary(BinaryOp::FSub, number, half_range);
        let in_range = self.select(is_high, lowered, number);
        let low_bits = self.convert(ConvertOp::FloatToSigned, in_range, to);
        let raised = self.binary_constant(BinaryOp::Xor, low_bits, top_bit as i64);
        self.select(is_high, raised, low_bits)
    }
}

/// What only code generation appends.
#[doc(hidden)]
impl Builder<'_> {
    /// Appends a packet operation with the given number of lanes.
    pub fn packet(&mut self, op: PacketOp, operands: &[Value], ty: Type, lanes: u8) -> Value {
        let value = self.push(Op::Packet(op, operands.to_vec()), ty);
        self.function.values[value].lanes = lanes;
        value
    }

    /// The address `offset` bytes from the frame.
    pub fn frame_address(&mut self, offset: i64) -> Value {
        let frame = self.packet(PacketOp::Frame, &[], Type::Ptr, 1);
        self.ptr_offset(frame, offset)
    }

    /// A word of the frame that stays the same while compiled code runs.
    pub fn frame_word(&mut self, offset: u32, ty: Type) -> Value {
        self.packet(PacketOp::FrameWord(offset), &[], ty, 1)
    }
}
