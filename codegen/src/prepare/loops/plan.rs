//! Decides whether a loop's iterations can run as packets, and what has to hold for that.

use cranecl_ir::analysis::{
    Aliasing, Axis, CallGraph, Does, Graph, Loop, Recurrences, Shape, Shapes,
};
use cranecl_ir::passes::partial_sums::PARTIAL_SUMS;
use cranecl_ir::{
    BinaryOp, Block, Condition, ConvertOp, Effect, Function, Op, PacketOp, Terminator, Touch, Type,
    UnaryOp, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dependences::{self, Dependence};

/// A larger body gains little from lanes, for all its spills.
const MOST_INSTRUCTIONS: usize = 2000;
/// In a larger body, the tests are too small a part to be worth a serial strip.
const MOST_SERIAL: usize = 40;
/// More tests before a loop would cost what its packets gain.
const MOST_LIMITS: usize = 96;

/// What a phi of the loop's header is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Carried {
    /// Each iteration adds this.
    Counter(i64),
    /// A reduction, of which each lane keeps a part.
    Accumulator(BinaryOp),
    /// A packet bails out unless all of its iterations leave it as it is.
    Steady,
    /// Anything, in a plan that runs one iteration at a time.
    Serial,
}

/// Something about affine values that must hold in every iteration of a strip.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Limit {
    /// This comparison is true. At most one side moves.
    Holds(Condition, Value, Value),
    /// An invariant `Bool` has this value.
    Is(Value, bool),
    /// An `I32` does not wrap as a signed number. If the flag is set, it is not negative either.
    Fits(Value, bool),
}

pub(crate) struct Plan {
    pub id: Loop,
    /// Whether the iterations run one by one, and gain only by being unrolled and losing their tests.
    pub is_serial: bool,
    /// Along the iterations.
    pub shapes: Shapes,
    /// The accesses that are neither uniform nor contiguous.
    pub scattered: usize,
    pub carried: Vec<(Value, Carried)>,
    /// The loop's *affine* values: those that are known before it, as a start and a stride.
    pub(super) affine: FxHashMap<Value, i64>,
    /// Those of them that the tests need, in order.
    pub(super) needed: Vec<Value>,
    pub(super) limits: Vec<Limit>,
    pub(super) dependences: Vec<Dependence>,
    /// The checks, and the blocks with an exit, that the limits make needless.
    pub(super) passed: FxHashSet<Value>,
    pub(super) stays: FxHashSet<Block>,
    /// The stores that wait until the packet can no longer bail out.
    pub(super) deferred: Vec<Value>,
    /// If a sum has been split over a private array, as in `sums[i % PARTIAL_SUMS] += x`: that
    /// index, and the counter `i`. The array is called the *ring*.
    pub(super) ring: Option<(Value, Value)>,
}

impl Plan {
    pub(super) fn new(
        function: &Function,
        graph: &Graph,
        id: Loop,
        calls: &CallGraph,
        aliasing: &Aliasing<'_>,
        is_serial: bool,
    ) -> Option<Self> {
        let (blocks, header) = (graph.loops.blocks(id), graph.loops.header(id));
        let values =
            || blocks.iter().flat_map(|&block| function.blocks[block].values.iter().copied());
        let is_simple = values().all(|value| may_run_in_lanes(function, value, calls));
        (is_simple
            && graph.cfg.predecessors(header).len() == 2
            && values().count() <= if is_serial { MOST_SERIAL } else { MOST_INSTRUCTIONS })
        .then_some(())?;
        let shapes = Shapes::estimate(function, graph, Axis::Iterations(id));
        let recurrences = Recurrences::new(function, graph, id);
        let classify = |&phi: &Value| {
            let reduction = || {
                recurrences
                    .reduction(phi)
                    .filter(|_| matches!(function.ty(phi), Type::I32 | Type::I64))
            };
            Some((
                phi,
                match shapes.of(phi) {
                    Shape::Strided(step)
                        if function.ty(phi) != Type::Bool && !function.ty(phi).is_float() =>
                    {
                        Carried::Counter(step)
                    }
                    _ if is_serial => Carried::Serial,
                    _ if let Some(reduction) = reduction() => Carried::Accumulator(reduction.op),
                    _ => recurrences.may_stay(phi).then_some(Carried::Steady)?,
                },
            ))
        };
        let carried = function.phis(header).iter().map(classify).collect::<Option<Vec<_>>>()?;
        let (affine, needed, limits, dependences, passed, stays, deferred) = Default::default();
        let mut plan = Self {
            id,
            is_serial,
            shapes,
            scattered: 0,
            carried,
            affine,
            needed,
            limits,
            dependences,
            passed,
            stays,
            deferred,
            ring: None,
        };
        plan.find_affine(function, graph, values());
        plan.find_limits(function, graph)?;
        if !is_serial {
            plan.dependences = dependences::find(function, graph, &plan, aliasing)?;
        }
        plan.find_needed(function, values());
        let is_scattered = |touch: &Touch| {
            !matches!(plan.shapes.of(touch.address), Shape::Strided(it) if it.unsigned_abs() <= touch.unit.bytes().into())
                && !plan.is_in_ring(function, touch.address)
        };
        plan.scattered =
            values().filter_map(|value| Touch::of(function.op(value))).filter(is_scattered).count();
        (plan.limits.len() + plan.dependences.len() <= MOST_LIMITS).then_some(plan)
    }

    /// The stride of a value that is affine, or invariant.
    pub(super) fn stride(&self, graph: &Graph, value: Value) -> Option<i64> {
        if graph.is_invariant(self.id, value) { Some(0) } else { self.affine.get(&value).copied() }
    }

    /// Whether `address` is that of the iteration's partial sum.
    pub(crate) fn is_in_ring(&self, function: &Function, address: Value) -> bool {
        matches!(function.op(function.unchecked(address)), Op::Packet(PacketOp::Element { .. } | PacketOp::Interleaved { .. }, operands)
            if matches!(function.op(operands[0]), Op::Slot(_)) && self.ring.is_some_and(|it| it.0 == operands[1]))
    }

    fn find_affine(
        &mut self,
        function: &Function,
        graph: &Graph,
        values: impl Iterator<Item = Value>,
    ) {
        for &(phi, carried) in &self.carried {
            self.affine.extend(if let Carried::Counter(step) = carried {
                Some((phi, step))
            } else {
                None
            });
        }
        for value in values.filter(|&value| function.op(value).effect() == Effect::Pure) {
            let mut is_known = true;
            function.op(value).for_each_operand(|it| is_known &= self.stride(graph, it).is_some());
            match (self.shapes.of(value), function.op(value)) {
                (Shape::Strided(stride), _) if is_known => _ = self.affine.insert(value, stride),
                (_, &Op::Binary(BinaryOp::And, counter, mask))
                    if function.as_signed(mask) == Some(PARTIAL_SUMS - 1)
                        && !self.is_serial
                        && function.ty(value) == Type::I32
                        && self.carried.contains(&(counter, Carried::Counter(1)))
                        && function.as_constant(cranecl_ir::edit::incoming_from(
                            function,
                            counter,
                            graph.preheader(self.id),
                        )) == Some(0) =>
                {
                    self.ring.get_or_insert((value, counter));
                }
                _ => {}
            }
        }
    }

    /// Turns exits and checks into limits where it can. At any other the packet may bail out, and
    /// it must not have stored by then, so stores are deferred to its end. None if they cannot be.
    fn find_limits(&mut self, function: &Function, graph: &Graph) -> Option<()> {
        let (mut stores, mut is_store_early) = (Vec::new(), false);
        for &block in graph.loops.blocks(self.id) {
            for &value in &function.blocks[block].values {
                match *function.op(value) {
                    Op::Packet(PacketOp::Bounds(_), ref operands) => {
                        match self.require(graph, Condition::ULt, operands[1], operands[2]) {
                            true => _ = self.passed.insert(value),
                            false => is_store_early |= !stores.is_empty(),
                        }
                    }
                    ref op if Touch::of(op).is_some_and(|it| it.writes) => {
                        stores.push((value, block))
                    }
                    _ => {}
                }
            }
            if let Terminator::Branch(condition, taken, other) = function.blocks[block].terminator {
                match [taken, other].map(|it| graph.loops.contains(self.id, it)) {
                    [true, true] => {}
                    [stays_if, _]
                        if self.require_value(function, graph, condition, stays_if, 4) =>
                    {
                        _ = self.stays.insert(block)
                    }
                    _ => is_store_early |= !stores.is_empty(),
                }
            }
        }
        is_store_early |= self.carried.iter().any(|it| it.1 == Carried::Steady);
        if self.is_serial {
            // An iteration that bails out runs again, so it must not have stored.
            return (!is_store_early).then_some(());
        }
        for (store, block) in stores {
            (graph.loops.innermost(block) == Some(self.id)).then_some(())?;
            if is_store_early {
                graph
                    .dominators
                    .dominates(block, graph.latch(self.id))
                    .then(|| self.deferred.push(store))?;
            }
        }
        Some(())
    }

    /// Adds limits under which `condition` is `wanted`. Says whether they make sure of that.
    fn require_value(
        &mut self,
        function: &Function,
        graph: &Graph,
        condition: Value,
        wanted: bool,
        depth: u8,
    ) -> bool {
        use Condition::*;
        match *function.op(condition) {
            _ if self.stride(graph, condition).is_some() => self.add(Limit::Is(condition, wanted)),
            _ if depth == 0 => false,
            Op::Unary(UnaryOp::Not, a) => {
                self.require_value(function, graph, a, !wanted, depth - 1)
            }
            Op::Binary(op, a, b) if op == if wanted { BinaryOp::And } else { BinaryOp::Or } => {
                [a, b].map(|it| self.require_value(function, graph, it, wanted, depth - 1))
                    == [true; 2]
            }
            Op::Compare(it @ (Ne | ULt | ULe | SLt | SLe), a, b) if wanted => {
                self.require(graph, it, a, b)
            }
            Op::Compare(it @ (Eq | ULt | ULe | SLt | SLe), a, b) if !wanted => {
                it.inverse_of_swapped().is_some_and(|opposite| self.require(graph, opposite, b, a))
            }
            _ => false,
        }
    }

    fn require(&mut self, graph: &Graph, condition: Condition, a: Value, b: Value) -> bool {
        matches!([a, b].map(|it| self.stride(graph, it)), [Some(0), Some(_)] | [Some(_), Some(0)])
            && self.add(Limit::Holds(condition, a, b))
    }

    fn add(&mut self, limit: Limit) -> bool {
        if self.limits.len() <= MOST_LIMITS && !self.limits.contains(&limit) {
            self.limits.push(limit);
        }
        true
    }

    /// Finds the values that the tests and the addresses rest on. Their extensions must not wrap.
    fn find_needed(&mut self, function: &Function, values: impl DoubleEndedIterator<Item = Value>) {
        let mut tested: FxHashSet<Value> =
            self.dependences.iter().flat_map(|it| it.accesses.map(|it| it.address)).collect();
        for limit in &self.limits {
            tested.extend(match *limit {
                Limit::Holds(_, a, b) => [a, b],
                Limit::Is(a, _) | Limit::Fits(a, _) => [a; 2],
            });
        }
        let mut addresses = FxHashSet::default();
        for value in values.rev() {
            let op = function.op(value);
            addresses.extend(Touch::of(op).map(|touch| function.unchecked(touch.address)));
            let is_tested = tested.contains(&value);
            let Some(&stride) =
                self.affine.get(&value).filter(|_| is_tested || addresses.contains(&value))
            else {
                continue;
            };
            let narrow = match *op {
                Op::Phi(_) => continue,
                Op::Convert(op @ (ConvertOp::SignExtend | ConvertOp::ZeroExtend), a) => {
                    Some((a, op == ConvertOp::ZeroExtend))
                }
                Op::Packet(PacketOp::Widen, ref operands) if is_tested => {
                    Some((operands[0], false))
                }
                Op::Packet(PacketOp::Element { .. }, ref operands) if is_tested => {
                    Some((operands[1], false))
                }
                _ => None,
            };
            if let Some((narrow, is_unsigned)) = narrow.filter(|_| stride != 0) {
                self.add(Limit::Fits(narrow, is_unsigned));
                tested.insert(narrow);
            }
            op.for_each_operand(|operand| {
                _ = if is_tested { tested.insert(operand) } else { addresses.insert(operand) }
            });
            self.needed.extend(is_tested.then_some(value));
        }
        self.needed.reverse();
    }
}

/// Whether running an instruction for many iterations at once, or for too many, changes nothing
/// but the order of plain accesses.
fn may_run_in_lanes(function: &Function, value: Value, calls: &CallGraph) -> bool {
    match *function.op(value) {
        Op::Load(access, _) | Op::Store(access, ..) => !access.volatile,
        Op::Call(callee, ref arguments) => {
            let hazards = if calls[callee].is_called_per_lane {
                Does::WATCH
            } else {
                Does::MEMORY | Does::LOOP | Does::IRREDUCIBLE
            };
            !calls[callee].does.intersects(hazards | Does::QUERY)
                && arguments.iter().all(|&it| function.ty(it) != Type::Ptr)
        }
        Op::Packet(
            PacketOp::Bounds(_)
            | PacketOp::LoadQuad
            | PacketOp::StoreQuad
            | PacketOp::LoadTriple(_)
            | PacketOp::StoreTriple(_),
            _,
        ) => true,
        Op::SubGroup(..) => false,
        ref op => matches!(op.effect(), Effect::Pure | Effect::Pinned),
    }
}
