//! Divergence analysis: how each value differs between the lanes of a packet, and where they part.
//!
//! The [`Axis`] says what the lanes hold. The analysis follows a packet as the vectorizer runs it,
//! block by block in one [`Order`]. Each block has a set of later blocks at which other lanes may be
//! waiting. A phi varies when lanes can arrive at its block while others wait there, which covers
//! both the join of a divergent branch and the exit of a divergent loop.

mod likely;
mod order;
mod transfer;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

pub use self::likely::likely_strides;
pub use self::order::Order;
use self::transfer::{counter_shape, leaf_shape, transfer};
use super::{Graph, Loop};
use crate::{Block, Effect, Function, Op, Space, Terminator, Value};

/// What the lanes of a packet hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Work-items that are neighbours along this dimension of the NDRange.
    Dimension(u8),
    /// Any work-items of one group, so that nothing has a stride and what is uniform is so for all.
    Group,
    /// Successive iterations of one work-item's loop.
    ///
    /// Only the loop's body is analysed, and all else is uniform. A load from a uniform address is
    /// uniform, and edges that leave the loop are not followed: whoever runs iterations together
    /// has to rule out exits, dependences through memory, and that an extended counter wraps.
    Iterations(Loop),
}

impl Axis {
    /// The dimension along which work-items, and so sub-groups, are numbered first.
    pub const X: Self = Self::Dimension(0);
}

impl Default for Axis {
    fn default() -> Self {
        Self::X
    }
}

/// How a value differs between the lanes that are running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Each lane holds this much more than the one before, wrapping in the value's type.
    Strided(i64),
    /// In any way.
    #[default]
    Varying,
}

impl Shape {
    /// The same in every lane.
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

    /// Keeps a stride only if a packet then spans less than 16 MiB, which is the margin by which
    /// 32-bit offsets stay clear of wrapping.
    fn short(self) -> Self {
        self.map(|stride| (stride.unsigned_abs() <= 1 << 17).then_some(stride))
    }
}

/// The shapes that a function starts from.
#[derive(Clone, Copy, Default)]
pub struct Inputs<'a> {
    /// What the lanes hold.
    pub axis: Axis,
    /// The shape of each parameter. Those left out are uniform.
    pub params: &'a [Shape],
    /// The shape of each value that was saved before a barrier. Those left out vary.
    pub saved: &'a [Shape],
    /// The blocks in which lanes may find different contents at one address.
    pub unsettled: Option<&'a EntitySet<Block>>,
    /// Whether they may do so anywhere, as they can in a race.
    pub trusts_no_load: bool,
}

/// A set of blocks, as their ascending indices in [`Order::blocks`].
type Places = SmallVec<[usize; 4]>;

/// After this many rounds every phi is taken to vary, which bounds the time.
const MAX_ROUNDS: usize = 8;

/// Lanes may wait at this many blocks at once. Each costs the packet a mask at every other block.
const MAX_WAITING: usize = 48;

/// The shape of each value of a function, and the blocks that lanes wait at.
#[derive(Default)]
pub struct Shapes {
    axis: Axis,
    /// `None` for a value that no round has reached.
    values: SecondaryMap<Value, Option<Shape>>,
    /// The order of the blocks. Empty in an estimate and for a packet of one.
    pub order: Order,
    /// For each block, the later blocks at which other lanes may wait when it starts.
    waiting: SecondaryMap<Block, Places>,
    /// For each loop header, the blocks outside at which lanes wait while the loop goes on.
    pub carried: SecondaryMap<Block, Places>,
    /// The blocks whose phis mix lanes that arrived at different times.
    mixes: SecondaryMap<Block, bool>,
    is_tangled: bool,
}

impl Shapes {
    /// Analyses a canonical, reducible function.
    pub fn new(function: &Function, graph: &Graph, inputs: Inputs<'_>) -> Self {
        let mut shapes = Self { order: Order::new(function, graph), ..Self::default() };
        let blocks = shapes.order.blocks.clone();
        shapes.settle(function, graph, &blocks, inputs, |shapes, block| {
            !shapes.is_tangled && shapes.follow(function, graph, block)
        });
        shapes
    }

    /// The shapes that values would have if no branch diverged. The function need not be canonical.
    pub fn estimate(function: &Function, graph: &Graph, axis: Axis) -> Self {
        Self::estimate_from(function, graph, Inputs { axis, ..Inputs::default() })
    }

    /// The same, from any inputs.
    pub fn estimate_from(function: &Function, graph: &Graph, inputs: Inputs<'_>) -> Self {
        let mut shapes = Self::default();
        shapes.settle(function, graph, graph.cfg.order(), inputs, |_, _| false);
        shapes
    }

    /// The shapes of a packet of one.
    pub fn scalar() -> Self {
        Self { values: SecondaryMap::with_default(Some(Shape::UNIFORM)), ..Self::default() }
    }

    /// The shape of `value`.
    pub fn of(&self, value: Value) -> Shape {
        self.values[value].unwrap_or_default()
    }

    /// Whether every lane that entered the function is there whenever `block` runs.
    pub fn is_full(&self, block: Block) -> bool {
        !self.is_tangled && self.others(block).next().is_none()
    }

    /// The blocks at which other lanes may be waiting while `block` runs.
    pub fn others(&self, block: Block) -> impl Iterator<Item = Block> {
        self.waiting[block].iter().chain(&self.carried[block]).map(|&it| self.order.blocks[it])
    }

    /// Whether lanes may wait at so many blocks at once that the analysis gave up. None of its
    /// results can then be trusted.
    pub fn is_tangled(&self) -> bool {
        self.is_tangled
    }

    /// Iterates over `blocks` to a fixed point. `follow` runs after each block, and says whether it
    /// changed something that calls for another round.
    fn settle(
        &mut self,
        function: &Function,
        graph: &Graph,
        blocks: &[Block],
        inputs: Inputs<'_>,
        mut follow: impl FnMut(&mut Self, Block) -> bool,
    ) {
        for (value, data) in function.values.iter().filter(|(_, data)| data.op.is_leaf()) {
            self.values[value] = Some(leaf_shape(function, &data.op, inputs));
        }
        self.axis = inputs.axis;
        let (blocks, outside): (Vec<Block>, Vec<Block>) =
            blocks.iter().partition(|&&block| self.covers(graph, block));
        for &value in outside.iter().flat_map(|&block| &function.blocks[block].values) {
            self.values[value] = Some(Shape::UNIFORM);
        }
        for round in 0.. {
            let mut again = false;
            for &block in &blocks {
                for &value in &function.blocks[block].values {
                    let shape = match function.op(value) {
                        Op::Phi(_)
                            if let Axis::Iterations(id) = self.axis
                                && graph.loops.header(id) == block =>
                        {
                            counter_shape(function, graph, id, value)
                        }
                        Op::Phi(incoming) => {
                            let shapes = incoming.iter().map(|&(_, value)| self.values[value]);
                            again |= round == 0 && shapes.clone().any(|shape| shape.is_none());
                            let is_lost = self.mixes[block] || round >= MAX_ROUNDS;
                            let joined = shapes.flatten().reduce(Shape::join);
                            joined.filter(|_| !is_lost).unwrap_or_default()
                        }
                        op if inputs.trusts_no_load && op.effect() == Effect::Reads => {
                            Shape::Varying
                        }
                        Op::Load(..) if inputs.trusts_no_load => Shape::Varying,
                        Op::Load(access, _)
                            if access.space != Space::Constant
                                && inputs.unsettled.is_some_and(|it| it.contains(block)) =>
                        {
                            Shape::Varying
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

    /// Whether the lanes run `block`.
    fn covers(&self, graph: &Graph, block: Block) -> bool {
        match self.axis {
            Axis::Iterations(id) => graph.loops.contains(id, block),
            Axis::Dimension(_) | Axis::Group => true,
        }
    }

    /// Propagates the set of waiting blocks through the terminator of `block`. Says whether a loop
    /// gained a block in [`Self::carried`], which affects blocks that have been visited already.
    fn follow(&mut self, function: &Function, graph: &Graph, block: Block) -> bool {
        let mut waiting = self.waiting[block].clone();
        // With no lane here, the packet passes on to the next block that has some.
        self.run_first(&waiting);
        for place in self.carried[block].clone() {
            insert(&mut waiting, place);
        }
        self.is_tangled |= waiting.len() > MAX_WAITING;
        let terminator = &function.blocks[block].terminator;
        let mut successors = terminator.successors();
        successors.retain(|successor| self.covers(graph, *successor));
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
            for id in loops.around(block) {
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

    /// Records that the first of these blocks runs next, while lanes wait at the others.
    fn run_first(&mut self, waiting: &[usize]) {
        if let Some((&first, rest)) = waiting.split_first() {
            for &place in rest {
                insert(&mut self.waiting[self.order.blocks[first]], place);
            }
        }
    }
}

/// Adds `place` to the set, and says whether it is new.
fn insert(waiting: &mut Places, place: usize) -> bool {
    waiting.binary_search(&place).map_err(|index| waiting.insert(index, place)).is_err()
}
