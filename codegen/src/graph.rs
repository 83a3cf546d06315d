//! Small tools for reading and rewriting functions, shared by the stages.

use cranecl_ir::analysis::{Cfg, Definitions, Dominators, Loops};
use cranecl_ir::{Block, Builder, Function, Op, PacketOp, Terminator, Type, Unit, Value};
use cranelift_entity::SecondaryMap;

/// The control-flow analyses of one function.
pub(crate) struct Graph {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub definitions: Definitions,
}

impl Graph {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let definitions = Definitions::new(function, &cfg);
        Self { cfg, dominators, loops, definitions }
    }
}

/// The instructions of the reachable blocks, definitions before uses.
pub(crate) fn instructions<'f>(
    function: &'f Function,
    cfg: &'f Cfg,
) -> impl Iterator<Item = Value> + 'f {
    cfg.order().iter().flat_map(|&block| function.blocks[block].values.iter().copied())
}

/// How many operands each value is.
pub(crate) fn count_uses(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::with_capacity(function.values.len());
    instructions(function, cfg)
        .for_each(|value| function.op(value).for_each_operand(|used| uses[used] += 1));
    for &block in cfg.order() {
        function.blocks[block].terminator.operands().iter().for_each(|&used| uses[used] += 1);
    }
    uses
}

/// Rebuilds `block`. `visit` may append instructions, and says whether the old one follows them.
pub(crate) fn rewrite_block(
    function: &mut Function,
    block: Block,
    mut visit: impl FnMut(&mut Builder<'_>, Value) -> bool,
) {
    let old = std::mem::take(&mut function.blocks[block].values);
    let mut builder = Builder::new(function, block);
    for value in old {
        builder.position = builder.function.values[value].position;
        if visit(&mut builder, value) {
            builder.function.blocks[block].values.push(value);
        }
    }
}

/// Moves the instructions of `block` from `index` on, and its terminator, to a new block that it
/// jumps to.
pub(crate) fn split_block(function: &mut Function, block: Block, index: usize) -> Block {
    let tail = function.add_block();
    let head = &mut function.blocks[block];
    let values = head.values.split_off(index);
    let terminator = std::mem::replace(&mut head.terminator, Terminator::Jump(tail));
    let (position, cold) = (head.position, head.cold);
    for successor in terminator.successors() {
        rename_predecessor(function, successor, block, tail);
    }
    function.blocks[tail] = cranecl_ir::BlockData { values, terminator, position, cold };
    tail
}

/// Tells the phis of `block` that the edge from `old` now comes from `new`.
pub(crate) fn rename_predecessor(function: &mut Function, block: Block, old: Block, new: Block) {
    for phi in function.phis(block).to_vec() {
        for (predecessor, _) in incoming_mut(function, phi) {
            if *predecessor == old {
                *predecessor = new;
            }
        }
    }
}

/// The edges and values of a phi; none for another instruction.
pub(crate) fn incoming(function: &Function, phi: Value) -> &[(Block, Value)] {
    match function.op(phi) {
        Op::Phi(incoming) => incoming,
        _ => &[],
    }
}

/// The edges and values of a phi.
pub(crate) fn incoming_mut(function: &mut Function, phi: Value) -> &mut Vec<(Block, Value)> {
    match &mut function.values[phi].op {
        Op::Phi(incoming) => incoming,
        other => unreachable!("{other:?} is not a phi"),
    }
}

/// One memory access of scalar IR.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    pub address: Value,
    pub unit: Unit,
    pub writes: bool,
}

impl Touch {
    pub fn of(op: &Op) -> Option<Self> {
        let (address, unit) = match op {
            Op::Packet(PacketOp::LoadQuad | PacketOp::StoreQuad, operands) => {
                (operands[0], Unit::Quad)
            }
            _ => op.access().map(|(access, address)| (address, Unit::Cell(access.cell)))?,
        };
        let writes = !matches!(op, Op::Load(..) | Op::Packet(PacketOp::LoadQuad, _));
        Some(Self { address, unit, writes })
    }
}

/// Gives a memory access another address, which is always its first operand.
pub(crate) fn set_address(op: &mut Op, address: Value) {
    let mut replacement = Some(address);
    op.map_operands(|operand| replacement.take().unwrap_or(operand));
}

/// An address without its constant displacement, and that displacement.
pub(crate) fn peel_constant(function: &Function, address: Value) -> (Value, i64) {
    if let Op::PtrAdd(base, offset) = *function.op(address)
        && let Some(bytes) = function.as_constant(offset)
    {
        return (base, bytes as i64);
    }
    (address, 0)
}

/// The signed number that `value` is, if it is a constant.
pub(crate) fn signed_constant(function: &Function, value: Value) -> Option<i64> {
    function.as_constant(value).map(|bits| function.ty(value).signed(bits))
}

/// Building blocks that code generation adds to [`Builder`].
pub(crate) trait Emit {
    /// Appends a packet operation with the given number of lanes.
    fn packet(&mut self, op: PacketOp, operands: &[Value], ty: Type, lanes: u8) -> Value;
    /// The address `offset` bytes from the frame.
    fn frame_address(&mut self, offset: i64) -> Value;
    /// A word of the frame that stays the same while compiled code runs.
    fn frame_word(&mut self, offset: u32, ty: Type) -> Value;
    /// Reinterprets `value` as `ty`, if it has another type.
    fn bitcast(&mut self, value: Value, ty: Type) -> Value;
}

impl Emit for Builder<'_> {
    fn packet(&mut self, op: PacketOp, operands: &[Value], ty: Type, lanes: u8) -> Value {
        let value = self.push(Op::Packet(op, operands.to_vec()), ty);
        self.function.values[value].lanes = lanes;
        value
    }

    fn frame_address(&mut self, offset: i64) -> Value {
        let frame = self.packet(PacketOp::Frame, &[], Type::Ptr, 1);
        self.ptr_offset(frame, offset)
    }

    fn frame_word(&mut self, offset: u32, ty: Type) -> Value {
        self.packet(PacketOp::FrameWord(offset), &[], ty, 1)
    }

    fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        self.convert(cranecl_ir::ConvertOp::Bitcast, value, ty)
    }
}
