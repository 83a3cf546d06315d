//! A function: a control-flow graph of blocks over an arena of values.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Op, Ordering, PacketOp, Position, Type};

/// An instruction, and the value that it defines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// A private object of a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A function in SSA form. Calls never form a cycle.
///
/// The arenas may hold leftovers: only the blocks that [`Self::ENTRY`] reaches, and the values that
/// those list or use, count. A phi in such a block lists exactly the predecessors that count.
#[derive(Clone, Debug)]
pub struct Function {
    /// The symbol; unique in its module.
    pub name: String,
    /// Who can see the symbol.
    pub linkage: Linkage,
    /// Whether calls are replaced by the body.
    pub inlining: Inlining,
    /// The parameter types.
    pub params: Vec<Type>,
    /// The result types. An OpenCL vector is one result for each component.
    pub results: Vec<Type>,
    /// Instructions and leaves.
    pub values: PrimaryMap<Value, ValueData>,
    /// Basic blocks. No edge leads to the entry.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Private objects.
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The calls that have been inlined. [`Position::inlined_at`] counts them from 1.
    pub(crate) inlined_calls: Vec<Position>,
    leaves: FxHashMap<(Op, Type), Value>,
}

/// Who can see a function or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Only its own unit.
    Internal,
    /// Every unit of the program.
    Exported,
    /// Every unit, unless another defines it too. Linking an executable makes it one of the others.
    Weak,
    /// It is only declared here, and another unit defines it.
    Imported,
}

/// How calls to a function are compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    /// By the size of the function and the number of calls.
    Auto,
    /// Always inlined.
    Always,
    /// Inlined only if a work-item may have to wait in it, as at a barrier.
    Never,
    /// A rare path: never inlined, compiled for one work-item, and called for each lane that needs it.
    Cold,
}

/// The definition of a [`Value`].
#[derive(Clone, Debug)]
pub struct ValueData {
    /// The operation.
    pub op: Op,
    /// The type of the result.
    pub ty: Type,
    /// How many work-items have a lane in the result: 1 until the vectorizer has run. An operand
    /// with one lane stands for the same value in all of them.
    pub lanes: u8,
    /// The source that it came from.
    pub position: Position,
    /// See [`Self::ordering`]. The optimizer may drop it.
    pub stated_ordering: Option<Ordering>,
}

/// The contents of a [`Block`].
#[derive(Clone, Debug)]
pub struct BlockData {
    /// The instructions in order, phis first.
    pub values: Vec<Value>,
    /// Where control goes next.
    pub terminator: Terminator,
    /// The source of the terminator.
    pub position: Position,
    /// Whether the block rarely runs.
    pub cold: bool,
    /// If it heads a loop: the most trips that the source asks to have unrolled.
    pub unroll: Option<u8>,
}

/// The end of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// Continues in another block.
    Jump(Block),
    /// Continues in the first block if the `Bool` is true, else in the second. The two differ.
    Branch(Value, Block, Block),
    /// Leaves the function with its results.
    Return(Vec<Value>),
}

/// A private object. Its bytes are unspecified until they are written.
#[derive(Clone, Debug)]
pub struct SlotData {
    /// The variable's name, for reports.
    pub name: String,
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes, a power of two.
    pub align: u32,
}

impl Function {
    /// The block where every function starts.
    pub const ENTRY: Block = Block(0);

    /// The inlined calls that led to `position`, innermost first.
    pub fn callers(&self, position: Position) -> impl Iterator<Item = Position> {
        let caller = |it: &Position| self.inlined_calls.get(it.inlined_at.checked_sub(1)? as usize);
        std::iter::successors(caller(&position), move |it| caller(it)).map(|it| it.in_source())
    }

    /// Looks through a bounds check to the address that it tests. Any other value stays as it is.
    #[doc(hidden)]
    pub fn unchecked(&self, address: Value) -> Value {
        match self.op(address) {
            Op::Packet(PacketOp::Bounds(_) | PacketOp::Lookup(_), operands) => operands[0],
            _ => address,
        }
    }

    /// An internal function with an empty entry block.
    pub fn new(name: impl Into<String>, params: Vec<Type>, results: Vec<Type>) -> Self {
        let mut function = Self {
            name: name.into(),
            linkage: Linkage::Internal,
            inlining: Inlining::Auto,
            params,
            results,
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            inlined_calls: Vec::new(),
            leaves: FxHashMap::default(),
        };
        function.add_block();
        function
    }

    /// Adds an empty block that returns nothing until it is given another terminator.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData {
            values: Vec::new(),
            terminator: Terminator::Return(Vec::new()),
            position: Position::default(),
            cold: false,
            unroll: None,
        })
    }

    /// Adds an instruction that is in no block yet. It has as many lanes as its widest operand.
    pub fn add_value(&mut self, op: Op, ty: Type, position: Position) -> Value {
        debug_assert!(!op.is_leaf(), "leaves are interned by `leaf`");
        let lanes = self.widest_operand(&op);
        self.values.push(ValueData { op, ty, lanes, position, stated_ordering: None })
    }

    /// The most lanes that an operand of `op` has.
    pub(crate) fn widest_operand(&self, op: &Op) -> u8 {
        let mut lanes = 1;
        op.for_each_operand(|operand| lanes = lanes.max(self.values[operand].lanes));
        lanes
    }

    /// Visits the operands of the instructions of `block`, and then those of its terminator.
    pub(crate) fn for_each_use(&self, block: Block, mut visit: impl FnMut(Value)) {
        let data = &self.blocks[block];
        for &value in &data.values {
            self.op(value).for_each_operand(&mut visit);
        }
        data.terminator.operands().iter().copied().for_each(visit);
    }

    /// The one value for a leaf operation. A leaf's [`ValueData`] must not be changed.
    pub fn leaf(&mut self, op: Op, ty: Type) -> Value {
        let values = &mut self.values;
        *self.leaves.entry((op, ty)).or_insert_with_key(|(op, _)| {
            values.push(ValueData {
                op: op.clone(),
                ty,
                lanes: 1,
                position: Position::default(),
                stated_ordering: None,
            })
        })
    }

    /// Whether the table of interned leaves lists exactly the leaves in [`Self::values`].
    pub(crate) fn leaves_are_interned(&self) -> bool {
        let is_true = |((op, ty), &value): (&(Op, Type), _)| {
            self.values.get(value).is_some_and(|data| data.op == *op && data.ty == *ty)
        };
        let count = self.values.values().filter(|data| data.op.is_leaf()).count();
        count == self.leaves.len() && self.leaves.iter().all(is_true)
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.leaf(Op::Const(bits & ty.mask()), ty)
    }

    /// A parameter.
    pub fn param(&mut self, index: usize) -> Value {
        self.leaf(Op::Param(index as u32), self.params[index])
    }

    /// The operation that defines `value`.
    pub fn op(&self, value: Value) -> &Op {
        &self.values[value].op
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// The bits of `value`, if it is a constant.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match *self.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The signed number that `value` is, if it is a constant.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_constant(value).map(|bits| self.ty(value).signed(bits))
    }

    /// Whether there may be an [`Op::SubGroup`], so that the shape of the loops decides results.
    pub fn has_sub_group_operation(&self) -> bool {
        self.values.values().any(|data| matches!(data.op, Op::SubGroup(..)))
    }

    /// The phis that lead `block`.
    pub fn phis(&self, block: Block) -> &[Value] {
        let values = &self.blocks[block].values;
        &values[..values.partition_point(|&value| matches!(self.op(value), Op::Phi(_)))]
    }
}

impl SlotData {
    /// The distance between two work-items' copies.
    pub fn stride(&self) -> u64 {
        self.size.max(1).next_multiple_of(self.align.into())
    }
}

impl Terminator {
    /// The blocks that may run next.
    #[inline]
    pub fn successors(&self) -> SmallVec<[Block; 2]> {
        match *self {
            Self::Jump(target) => smallvec![target],
            Self::Branch(_, taken, other) => smallvec![taken, other],
            Self::Return(_) => SmallVec::new(),
        }
    }

    /// Replaces each successor with what `map` makes of it.
    pub fn map_successors(&mut self, mut map: impl FnMut(Block) -> Block) {
        match self {
            Self::Jump(target) => *target = map(*target),
            Self::Branch(_, taken, other) => (*taken, *other) = (map(*taken), map(*other)),
            Self::Return(_) => {}
        }
    }

    /// The values that this uses.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Jump(_) => &[],
            Self::Branch(condition, ..) => std::slice::from_ref(condition),
            Self::Return(results) => results,
        }
    }

    /// Replaces each operand with what `map` makes of it.
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Jump(_) => {}
            Self::Branch(condition, ..) => *condition = map(*condition),
            Self::Return(results) => results.iter_mut().for_each(|value| *value = map(*value)),
        }
    }
}
