//! Finds how each value differs between the lanes of a packet, and where the lanes part.
//!
//! This follows the packet as `flow` will run it. Each block has a set of later blocks at which
//! other lanes may be waiting. A phi varies when lanes can arrive at its block while others wait
//! there, which covers both the join of a divergent branch and the exit of a divergent loop.

use cranecl_ir::analysis::Cfg;
use cranecl_ir::sub_group::MAX_SUB_GROUP_SIZE;
use cranecl_ir::{
    BinaryOp, Block, ConvertOp, Function, Op, PacketOp, Query, SlotData, SubGroupOp, Terminator,
    Type, UnaryOp, Value,
};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::order::Order;
use crate::graph::{Graph, signed_constant};

/// How a value differs between the lanes that are running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// Each lane holds this much more than the one before, wrapping in the value's type.
    Strided(i64),
    /// In any way.
    #[default]
    Varying,
}

impl Shape {
    pub const UNIFORM: Self = Self::Strided(0);

    fn join(self, other: Self) -> Self {
        if self == other { self } else { Self::Varying }
    }

    fn map(self, map: impl FnOnce(i64) -> Option<i64>) -> Self {
        match self {
            Self::Strided(stride) => map(stride).map_or(Self::Varying, Self::Strided),
            Self::Varying => Self::Varying,
        }
    }

    fn plus(self, other: Self) -> Self {
        match other {
            Self::Strided(added) => self.map(|stride| Some(stride.wrapping_add(added))),
            Self::Varying => Self::Varying,
        }
    }

    fn times(self, factor: i64) -> Self {
        self.map(|stride| Some(stride.wrapping_mul(factor)))
    }

    /// The shape, if a packet spans less than the margin of [`Facts::SMALL`](crate::Facts::SMALL).
    fn short(self) -> Self {
        self.map(|stride| (stride.unsigned_abs() <= 1 << 17).then_some(stride))
    }
}

/// The shapes that a function starts from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Inputs<'a> {
    /// Those left out are uniform.
    pub params: &'a [Shape],
    pub saved: &'a [Shape],
    /// Whether to compare all work-items of a group rather than those of a packet.
    pub across_group: bool,
}

/// Places in the order, ascending.
type Waiting = SmallVec<[usize; 4]>;

/// After this many rounds the phis of loops are given up on, which bounds the time.
const MAX_ROUNDS: usize = 8;

#[derive(Default)]
pub(crate) struct Shapes {
    /// `None` for a value that no round has reached.
    values: SecondaryMap<Value, Option<Shape>>,
    pub(super) order: Order,
    waiting: SecondaryMap<Block, Waiting>,
    /// For each loop header, the blocks outside at which lanes wait while the loop goes on.
    pub(super) carried: SecondaryMap<Block, Waiting>,
    /// The blocks whose phis mix lanes that arrived at different times.
    mixes: SecondaryMap<Block, bool>,
}

impl Shapes {
    /// Analyses a canonical, reducible function.
    pub fn new(function: &Function, graph: &Graph, inputs: Inputs<'_>) -> Self {
        let mut shapes = Self { order: Order::new(function, graph), ..Self::default() };
        let blocks = shapes.order.blocks.clone();
        shapes.settle(function, &blocks, inputs, |shapes, block| {
            shapes.follow(function, graph, block)
        });
        shapes
    }

    /// The shapes of a packet of one.
    pub fn scalar() -> Self {
        Self { values: SecondaryMap::with_default(Some(Shape::UNIFORM)), ..Self::default() }
    }

    pub fn of(&self, value: Value) -> Shape {
        self.values[value].unwrap_or_default()
    }

    /// Whether every lane that entered the function is there whenever `block` runs.
    pub fn is_full(&self, block: Block) -> bool {
        self.waiting[block].is_empty() && self.carried[block].is_empty()
    }

    /// Whether lanes may leave the loop of `header` on different iterations.
    pub fn is_divergent_loop(&self, header: Block) -> bool {
        !self.carried[header].is_empty()
    }

    fn settle(
        &mut self,
        function: &Function,
        blocks: &[Block],
        inputs: Inputs<'_>,
        mut follow: impl FnMut(&mut Self, Block) -> bool,
    ) {
        for (value, data) in function.values.iter().filter(|(_, data)| data.op.is_leaf()) {
            self.values[value] = Some(leaf_shape(function, &data.op, inputs));
        }
        for round in 0.. {
            let mut again = false;
            for &block in blocks {
                for &value in &function.blocks[block].values {
                    let shape = match function.op(value) {
                        Op::Phi(incoming) => {
                            let shapes = incoming.iter().map(|&(_, value)| self.values[value]);
                            again |= round == 0 && shapes.clone().any(|shape| shape.is_none());
                            let is_lost = self.mixes[block] || round >= MAX_ROUNDS;
                            let joined = shapes.flatten().reduce(Shape::join);
                            joined.filter(|_| !is_lost).unwrap_or_default()
                        }
                        _ => transfer(function, value, inputs, |operand| self.of(operand)),
                    };
                    let old = self.values[value];
                    self.values[value] = Some(old.map_or(shape, |old| old.join(shape)));
                    again |= round > 0 && old != self.values[value];
                }
                again |= follow(self, block);
            }
            if !again {
                break;
            }
        }
    }

    /// Sends the lanes of `block` on. Says whether an earlier block is affected.
    fn follow(&mut self, function: &Function, graph: &Graph, block: Block) -> bool {
        let mut waiting = self.waiting[block].clone();
        // With no lane here, the packet passes on to the next block that has some.
        self.run_first(&waiting);
        for place in self.carried[block].clone() {
            insert(&mut waiting, place);
        }
        let terminator = &function.blocks[block].terminator;
        let successors = terminator.successors();
        let together = match *terminator {
            Terminator::Branch(condition, ..) if self.of(condition) != Shape::UNIFORM => 2,
            _ => 1,
        };
        let mut changed = false;
        for targets in successors.chunks(together) {
            if self.order.places[targets[0]] <= self.order.places[block] {
                continue;
            }
            let mut waiting = waiting.clone();
            for &target in targets {
                self.mixes[target] |= !insert(&mut waiting, self.order.places[target]);
            }
            let next = self.order.blocks[waiting[0]];
            let loops = &graph.loops;
            for id in std::iter::successors(loops.innermost(block), |&id| loops.parent(id)) {
                for &target in targets {
                    if loops.contains(id, next) && !loops.contains(id, target) {
                        changed |=
                            insert(&mut self.carried[loops.header(id)], self.order.places[target]);
                    }
                }
            }
            self.run_first(&waiting);
        }
        changed
    }

    fn run_first(&mut self, waiting: &[usize]) {
        if let Some((&first, rest)) = waiting.split_first() {
            for &place in rest {
                insert(&mut self.waiting[self.order.blocks[first]], place);
            }
        }
    }
}

/// The shapes that values would have if lanes never parted. It takes any function.
pub(crate) fn estimate_shapes(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Shape> {
    let mut shapes = Shapes::default();
    shapes.settle(function, cfg.order(), Inputs::default(), |_, _| false);
    shapes.values.keys().map(|value| (value, shapes.of(value))).collect()
}

/// The distance between two work-items' copies of a private object.
pub(super) fn slot_stride(slot: &SlotData) -> u64 {
    slot.size.max(1).next_multiple_of(slot.align.into())
}

/// Says whether `place` is new.
fn insert(waiting: &mut Waiting, place: usize) -> bool {
    waiting.binary_search(&place).map_err(|index| waiting.insert(index, place)).is_err()
}

fn leaf_shape(function: &Function, op: &Op, inputs: Inputs<'_>) -> Shape {
    match *op {
        Op::Param(index) => inputs.params.get(index as usize).copied().unwrap_or(Shape::UNIFORM),
        Op::Slot(_) | Op::Query(Query::LocalId(_) | Query::GlobalId(_)) if inputs.across_group => {
            Shape::Varying
        }
        Op::Query(Query::SubGroupId | Query::SubGroupLocalId) if inputs.across_group => {
            Shape::Varying
        }
        Op::Slot(slot) => Shape::Strided(slot_stride(&function.slots[slot]) as i64),
        Op::Query(Query::LocalId(0) | Query::GlobalId(0) | Query::SubGroupLocalId) => {
            Shape::Strided(1)
        }
        _ => Shape::UNIFORM,
    }
}

/// The shape of an instruction that is not a phi.
fn transfer(
    function: &Function,
    value: Value,
    inputs: Inputs<'_>,
    of: impl Fn(Value) -> Shape,
) -> Shape {
    let (op, ty) = (function.op(value), function.ty(value));
    let mut is_uniform = true;
    op.for_each_operand(|operand| is_uniform &= of(operand) == Shape::UNIFORM);
    let constant = |value| signed_constant(function, value);
    let shape = match *op {
        Op::Atomic(..) | Op::CompareExchange(..) | Op::Call(..) | Op::Host(..) => Shape::Varying,
        // A packet reads it once, but the next packet may find something else.
        Op::Load(..) if inputs.across_group && op.watches_memory() => Shape::Varying,
        Op::Packet(PacketOp::Restore(number), _) => inputs.saved[number as usize],
        Op::SubGroup(op, ref operands) => match op {
            _ if inputs.across_group => Shape::Varying,
            SubGroupOp::Ballot => Shape::UNIFORM,
            SubGroupOp::Reduce { cluster, .. } if usize::from(cluster) == MAX_SUB_GROUP_SIZE => {
                Shape::UNIFORM
            }
            SubGroupOp::Shuffle if of(operands[1]) == Shape::UNIFORM => Shape::UNIFORM,
            _ => Shape::Varying,
        },
        _ if is_uniform => Shape::UNIFORM,
        _ if ty == Type::Bool || ty.is_float() => Shape::Varying,
        Op::Binary(BinaryOp::Add, a, b) | Op::PtrAdd(a, b) => of(a).plus(of(b)),
        Op::Binary(BinaryOp::Sub, a, b) => of(a).plus(of(b).times(-1)),
        Op::Binary(BinaryOp::Mul, a, b) => match (constant(a), constant(b)) {
            (_, Some(factor)) => of(a).times(factor),
            (Some(factor), _) => of(b).times(factor),
            _ => Shape::Varying,
        },
        Op::Binary(BinaryOp::Shl, a, b) => {
            constant(b).map_or(Shape::Varying, |count| of(a).times(1 << (count as u32 % ty.bits())))
        }
        Op::Unary(UnaryOp::Not, a) => of(a).times(-1),
        Op::Convert(ConvertOp::Truncate | ConvertOp::Bitcast, a) => of(a),
        Op::Select(condition, a, b) if of(condition) == Shape::UNIFORM => of(a).join(of(b)),
        Op::Packet(PacketOp::Widen, ref operands) => of(operands[0]).short(),
        Op::Packet(PacketOp::Element { shift }, ref operands) => {
            of(operands[0]).plus(of(operands[1]).times(1 << shift).short())
        }
        Op::Packet(PacketOp::Interleaved { shift }, ref operands)
            if of(operands[1]) == Shape::UNIFORM && !inputs.across_group =>
        {
            Shape::Strided(1 << shift)
        }
        _ => Shape::Varying,
    };
    shape.map(|stride| Some(ty.signed(stride as u64)))
}

/// For values that vary, the stride that most packets will have all the same: `min(x + 1, last)`
/// is contiguous but at one edge, and `x / width` is uniform but where a row ends.
pub(super) fn likely_strides(
    function: &Function,
    graph: &Graph,
    shapes: &Shapes,
) -> SecondaryMap<Value, Shape> {
    let mut likely = SecondaryMap::<Value, Shape>::new();
    for value in crate::graph::instructions(function, &graph.cfg) {
        if shapes.of(value) != Shape::Varying {
            continue;
        }
        let of = |value| match shapes.of(value) {
            Shape::Varying => likely[value],
            known => known,
        };
        let moving = |a, b| if of(a) == Shape::UNIFORM { of(b) } else { of(a) };
        let is_fixed = |value| of(value) == Shape::UNIFORM;
        // A period shorter than a packet would fail every time.
        let is_long =
            |period| signed_constant(function, period).is_none_or(|n| n.unsigned_abs() >= 63);
        likely[value] = match *function.op(value) {
            Op::Binary(op, a, b) => match op {
                BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMin | BinaryOp::UMax => moving(a, b),
                BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::SRem | BinaryOp::URem
                    if is_fixed(b) && is_long(b) =>
                {
                    of(a)
                }
                BinaryOp::And | BinaryOp::Or | BinaryOp::Xor if is_fixed(a) && is_long(a) => of(b),
                BinaryOp::SDiv | BinaryOp::UDiv
                    if is_fixed(b) && is_long(b) && of(a) == Shape::Strided(1) =>
                {
                    Shape::UNIFORM
                }
                BinaryOp::UShr | BinaryOp::SShr
                    if signed_constant(function, b).is_some_and(|count| count >= 6)
                        && of(a) == Shape::Strided(1) =>
                {
                    Shape::UNIFORM
                }
                _ => transfer(function, value, Inputs::default(), of),
            },
            Op::Select(_, a, b) if of(a) != Shape::Varying && of(b) != Shape::Varying => {
                moving(a, b)
            }
            Op::Phi(ref incoming) if incoming.len() == 2 && of(incoming[1].1) != Shape::Varying => {
                moving(incoming[0].1, incoming[1].1)
            }
            Op::Convert(ConvertOp::SignExtend | ConvertOp::ZeroExtend | ConvertOp::Truncate, a) => {
                of(a)
            }
            Op::Unary(..) => transfer(function, value, Inputs::default(), of),
            _ => Shape::Varying,
        };
    }
    likely
}
