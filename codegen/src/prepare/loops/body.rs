//! Copies one iteration of a loop into a function, which the vectorizer runs as it does a kernel.
//!
//! The function's local id along x is the lane. Its first parameter is the number of the first
//! lane's iteration, then come the accumulators, and then all that it takes from outside the loop.

use cranecl_ir::analysis::{Assumptions, Graph, Inputs, Shape, Shapes};
use cranecl_ir::edit::{incoming_from, instructions, prune_phis};
use cranecl_ir::passes::partial_sums::PARTIAL_SUMS;
use cranecl_ir::{
    BinaryOp, Block, Builder, Condition, ConvertOp, Function, Op, PacketOp, Position, Query,
    Terminator, Type, UnaryOp, Value, passes,
};
use rustc_hash::FxHashMap;

use super::plan::Limit;
use super::{Carried, Plan};
use crate::prepare::{canonicalize, coalesce};

pub(crate) struct Body {
    /// It gives the new accumulators.
    pub function: Function,
    pub graph: Graph,
    pub shapes: Shapes,
    /// How the lanes of each accumulator are combined.
    pub accumulators: Vec<BinaryOp>,
    /// See [`Plan::is_serial`]. All that such a body gives goes to the next iteration as it is.
    pub is_serial: bool,
    pub may_bail: bool,
    pub position: Position,
}

impl Body {
    /// Whether it loads bytes or shorts.
    pub fn reads_narrow_cells(&self) -> bool {
        let mut ops = instructions(&self.function, &self.graph.cfg).map(|it| self.function.op(it));
        ops.any(|op| matches!(op, Op::Load(access, _) if access.cell.bytes() < 4))
    }
}

/// Gives the body, and the values that its parameters after the first stand for.
pub(super) fn extract(source: &Function, graph: &Graph, plan: &Plan) -> (Body, Vec<Value>) {
    let (header, latch) = (graph.loops.header(plan.id), graph.latch(plan.id));
    let is_passed_on =
        |it: &&(Value, Carried)| matches!(it.1, Carried::Accumulator(_) | Carried::Serial);
    let phis: Vec<Value> = plan.carried.iter().filter(is_passed_on).map(|it| it.0).collect();
    let combiner =
        |it: &(Value, Carried)| if let Carried::Accumulator(op) = it.1 { Some(op) } else { None };
    let accumulators = plan.carried.iter().filter_map(combiner).collect();
    let mut function = Function::new(
        format!("{}.loop", source.name),
        vec![Type::I64],
        phis.iter().map(|&it| source.ty(it)).collect(),
    );
    let blocks =
        graph.loops.blocks(plan.id).iter().map(|&block| (block, function.add_block())).collect();
    let builder = Builder::new(&mut function, Function::ENTRY);
    let mut copier = Copier {
        source,
        plan,
        builder,
        blocks,
        values: FxHashMap::default(),
        arguments: Vec::new(),
    };
    phis.iter().for_each(|&phi| _ = copier.value(phi));
    copier.start(header);
    graph.loops.blocks(plan.id).iter().for_each(|&block| copier.copy(block, header, latch));
    copier.complete_phis(graph, header);
    copier.finish(latch, &phis);
    let arguments = copier.arguments;

    prune_phis(&mut function);
    passes::clean_up(&mut function);
    if !plan.is_serial {
        // Here the pointers are parameters, which may overlap.
        coalesce::coalesce(&mut function, None, &Assumptions::default());
    }
    let (graph, mut params) = (canonicalize(&mut function), vec![Shape::Varying; 1 + phis.len()]);
    params[0] = Shape::UNIFORM;
    let shapes = match plan.is_serial {
        true => Shapes::scalar(),
        false => Shapes::new(&function, &graph, Inputs { params: &params, ..Inputs::default() }),
    };
    let may_bail = instructions(&function, &graph.cfg)
        .any(|it| matches!(function.op(it), Op::Packet(PacketOp::Bail, _)));
    (
        Body {
            function,
            graph,
            shapes,
            is_serial: plan.is_serial,
            may_bail,
            accumulators,
            position: source.blocks[header].position,
        },
        arguments,
    )
}

/// A counter after `iterations`, which is an `I64`.
pub(super) fn advance(
    builder: &mut Builder<'_>,
    counter: Value,
    mut iterations: Value,
    step: i64,
) -> Value {
    if builder.ty(counter) == Type::I32 {
        iterations = builder.convert(ConvertOp::Truncate, iterations, Type::I32);
    }
    let distance = builder.binary_constant(BinaryOp::Mul, iterations, step);
    match builder.ty(counter) {
        Type::Ptr => builder.ptr_add(counter, distance),
        _ => builder.binary(BinaryOp::Add, counter, distance),
    }
}

struct Copier<'a> {
    source: &'a Function,
    plan: &'a Plan,
    builder: Builder<'a>,
    blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Value, Value>,
    arguments: Vec<Value>,
}

impl Copier<'_> {
    /// The copy of a value. One that has not been copied becomes a parameter.
    fn value(&mut self, value: Value) -> Value {
        let (function, ty) = (&mut *self.builder.function, self.source.ty(value));
        *self.values.entry(value).or_insert_with(|| match self.source.as_constant(value) {
            Some(bits) => function.constant(ty, bits),
            None => {
                self.arguments.push(value);
                function.params.push(ty);
                function.param(self.arguments.len())
            }
        })
    }

    fn start(&mut self, header: Block) {
        let (before, lane) =
            (self.builder.function.param(0), self.builder.query(Query::LocalId(0)));
        for &(phi, carried) in &self.plan.carried {
            let Carried::Counter(step) = carried else { continue };
            let start = self.value(phi);
            let first = advance(&mut self.builder, start, before, step);
            self.values.insert(phi, advance(&mut self.builder, first, lane, step));
            if let Some((index, _)) = self.plan.ring.filter(|it| it.1 == phi) {
                let first = self.builder.binary_constant(BinaryOp::And, first, PARTIAL_SUMS - 1);
                self.values.insert(index, advance(&mut self.builder, first, lane, 1));
            }
        }
        self.builder.jump(self.blocks[&header]);
    }

    fn copy(&mut self, block: Block, header: Block, latch: Block) {
        let (source, plan) = (self.source, self.plan);
        self.builder.block = self.blocks[&block];
        self.builder.function.blocks[self.builder.block].cold = source.blocks[block].cold;
        let skipped = if block == header { source.phis(block).len() } else { 0 };
        for &value in
            source.blocks[block].values[skipped..].iter().filter(|it| !plan.deferred.contains(it))
        {
            if !self.values.contains_key(&value) {
                self.instruction(value);
            }
        }
        let terminator = match source.blocks[block].terminator {
            _ if block == latch => return,
            Terminator::Branch(condition, taken, other) => {
                match [taken, other].map(|it| self.blocks.get(&it).copied()) {
                    [Some(taken), Some(other)] => {
                        Terminator::Branch(self.value(condition), taken, other)
                    }
                    [taken, other] => {
                        if !plan.stays.contains(&block) {
                            let condition = self.value(condition);
                            let leaves = if taken.is_some() {
                                self.builder.unary(UnaryOp::Not, condition)
                            } else {
                                condition
                            };
                            self.bail(leaves);
                        }
                        Terminator::Jump(
                            taken.or(other).expect("a block of a loop leads back to its header"),
                        )
                    }
                }
            }
            ref other => Terminator::Jump(self.blocks[&other.successors()[0]]),
        };
        self.builder.terminate(terminator);
    }

    fn instruction(&mut self, value: Value) {
        let (source, plan) = (self.source, self.plan);
        self.builder.position = source.values[value].position;
        let copy = match *source.op(value) {
            Op::Phi(_) => self.builder.phi(source.ty(value), Vec::new()),
            Op::Packet(PacketOp::Bounds(_), ref operands) => {
                if !plan.passed.contains(&value) {
                    let [tested, limit] = [1, 2].map(|it| self.value(operands[it]));
                    let is_outside = self.builder.compare(Condition::ULe, limit, tested);
                    self.bail(is_outside);
                }
                self.value(operands[0])
            }
            Op::Convert(op @ (ConvertOp::SignExtend | ConvertOp::ZeroExtend), narrow)
                if plan.limits.contains(&Limit::Fits(narrow, op == ConvertOp::ZeroExtend)) =>
            {
                let narrow = self.value(narrow);
                self.builder.packet(PacketOp::Widen, &[narrow], Type::I64, 1)
            }
            ref op => {
                let mut op = op.clone();
                op.map_operands(|operand| self.value(operand));
                self.builder.push(op, source.ty(value))
            }
        };
        self.values.insert(value, copy);
    }

    fn complete_phis(&mut self, graph: &Graph, header: Block) {
        let source = self.source;
        for &phi in graph
            .loops
            .blocks(self.plan.id)
            .iter()
            .filter(|&&it| it != header)
            .flat_map(|&it| source.phis(it))
        {
            for &(from, value) in cranecl_ir::edit::incoming(source, phi) {
                let value = self.value(value);
                self.builder.add_incoming(self.values[&phi], self.blocks[&from], value);
            }
        }
    }

    fn finish(&mut self, latch: Block, accumulators: &[Value]) {
        let (source, plan) = (self.source, self.plan);
        self.builder.block = self.blocks[&latch];
        for &(phi, _) in plan.carried.iter().filter(|it| it.1 == Carried::Steady) {
            let [old, new] = [phi, incoming_from(source, phi, latch)].map(|it| self.value(it));
            let changes = match source.ty(phi) {
                Type::Bool => self.builder.binary(BinaryOp::Xor, old, new),
                ty => {
                    let [old, new] = [old, new].map(|it| self.builder.bitcast(it, ty.as_int()));
                    self.builder.compare(Condition::Ne, old, new)
                }
            };
            self.bail(changes);
        }
        plan.deferred.iter().for_each(|&store| self.instruction(store));
        let results =
            accumulators.iter().map(|&phi| self.value(incoming_from(source, phi, latch))).collect();
        self.builder.terminate(Terminator::Return(results));
    }

    fn bail(&mut self, condition: Value) {
        self.builder.packet(PacketOp::Bail, &[condition], Type::Void, 1);
    }
}
