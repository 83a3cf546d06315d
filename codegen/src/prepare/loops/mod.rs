//! Lanes from a loop: runs successive iterations of one work-item's loop as a packet.
//!
//! The loop stays as it is, and gets a *strip* in front of it:
//!
//! ```text
//! again:  count = the iterations from here on that are sure to run, stay in bounds and be independent
//!         strip: runs up to `count` of them in packets, and advances the counters and accumulators
//! loop:   the scalar loop, for a few iterations; then it goes back to `again`
//! ```
//!
//! So every exit, fault and result is the scalar loop's. A packet that meets something rare, such as
//! an early exit, a failed check or a new maximum, *bails out* before it has stored anything, and
//! the scalar loop runs its iterations.
//!
//! A small loop whose iterations depend on each other gets a *serial* strip: it is unrolled, and has
//! none of the tests that the count has settled.

mod body;
mod count;
mod dependences;
mod plan;

use cranecl_ir::analysis::{Aliasing, Assumptions, CallGraph, Does, Graph, Loop, likely_trips};
use cranecl_ir::edit::{incoming_from, incoming_mut};
use cranecl_ir::passes::partial_sums::PARTIAL_SUMS;
use cranecl_ir::{BinaryOp, Builder, Condition, Function, FunctionId, Op, PacketOp, Type, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

pub(crate) use body::Body;
pub(crate) use plan::{Carried, Plan};

/// Planning a loop looks at the whole function. This bounds the instructions looked at.
const BUDGET: usize = 100_000;
/// A loop that is known to be shorter is left alone.
const LEAST_TRIPS: f64 = 8.0;
/// The scalar iterations before the strip is tried again. They double each time that it gets
/// nothing done.
const PATIENCE: i64 = 4;

/// The loops of a canonical function that get a strip, none within another.
pub(crate) fn choose(
    function: &Function,
    graph: &Graph,
    calls: &CallGraph,
    assumptions: &Assumptions,
) -> Vec<Plan> {
    if graph.loops.is_empty() || graph.loops.is_irreducible() {
        return Vec::new();
    }
    let aliasing = Aliasing::new(function, &graph.cfg, assumptions);
    let (mut plans, mut settled, mut budget) =
        (Vec::<Plan>::new(), EntitySet::<Loop>::new(), BUDGET);
    for id in graph.loops.iter() {
        let is_open = !settled.contains(id)
            && !function.blocks[graph.loops.header(id)].cold
            && likely_trips(function, graph, id).is_none_or(|trips| trips >= LEAST_TRIPS);
        if is_open && let Some(left) = budget.checked_sub(function.values.len()) {
            budget = left;
            // An outer loop takes over only if it gathers less.
            let is_inner = |it: &Plan| graph.loops.contains(id, graph.loops.header(it.id));
            let is_better = |plan: &Plan| {
                plans.iter().filter(|it| is_inner(it)).all(|it| it.is_serial)
                    || plan.scattered
                        < plans.iter().filter(|it| is_inner(it)).map(|it| it.scattered).sum()
            };
            let plan = |is_serial| Plan::new(function, graph, id, calls, &aliasing, is_serial);
            if let Some(plan) = plan(false).filter(is_better) {
                plans.retain(|it| !is_inner(it));
                if plan.scattered == 0 {
                    settled.insert(id);
                }
                plans.push(plan);
            } else if graph.loops.blocks(id).iter().all(|&it| graph.loops.innermost(it) == Some(id))
            {
                plans.extend(plan(true));
            }
        }
        if let Some(parent) = graph.loops.parent(id).filter(|_| settled.contains(id)) {
            settled.insert(parent);
        }
    }
    plans
}

/// The helpers of `kernel` whose loops may get strips too.
pub(crate) fn helpers(calls: &CallGraph, kernel: FunctionId) -> impl Iterator<Item = FunctionId> {
    calls.order().iter().copied().filter(move |&id| {
        id != kernel && !calls[id].is_called_per_lane && calls[id].does.contains(Does::LOOP)
    })
}

/// Gives loops of a canonical function their strips, and adds the bodies of those to `bodies`.
pub(super) fn add_strips(
    function: &mut Function,
    graph: &Graph,
    calls: &CallGraph,
    assumptions: &Assumptions,
    bodies: &mut Vec<Body>,
) {
    for plan in choose(function, graph, calls, assumptions) {
        let (body, arguments) = body::extract(function, graph, &plan);
        add_strip(function, graph, &plan, bodies.len() as u32, &arguments);
        bodies.push(body);
    }
}

fn add_strip(
    function: &mut Function,
    graph: &Graph,
    plan: &Plan,
    number: u32,
    arguments: &[Value],
) {
    let (header, latch) = (graph.loops.header(plan.id), graph.latch(plan.id));
    let (entry, [again, back, retry]) =
        (graph.preheader(plan.id), [(); 3].map(|()| function.add_block()));
    function.blocks[entry].terminator.map_successors(|it| if it == header { again } else { it });
    let position = function.blocks[header].position;
    let mut builder = Builder { function, block: again, position };
    let mut firsts = FxHashMap::default();
    for &(phi, _) in &plan.carried {
        let [start, next] = [entry, latch].map(|from| incoming_from(builder.function, phi, from));
        firsts.insert(phi, builder.phi(builder.ty(phi), vec![(entry, start), (retry, next)]));
    }
    let [least, zero] = [PATIENCE, 0].map(|it| builder.int(Type::I64, it));
    let patience = builder.phi(Type::I64, vec![(entry, least)]);

    let count = count::safe_count(&mut builder, plan, &mut firsts);
    let arguments = arguments.iter().map(|it| firsts.get(it).copied().unwrap_or(*it));
    let strip = builder.packet(
        PacketOp::Strip(number),
        &Vec::from_iter([count].into_iter().chain(arguments)),
        Type::Void,
        1,
    );
    let [done, abandoned] = [0, 1].map(|index| builder.push(Op::Result(strip, index), Type::I64));
    let mut accumulators = 2..;
    for &(phi, carried) in &plan.carried {
        let (first, ty) = (firsts[&phi], builder.ty(phi));
        let start = match carried {
            Carried::Counter(step) => body::advance(&mut builder, first, done, step),
            Carried::Accumulator(_) | Carried::Serial => {
                builder.push(Op::Result(strip, accumulators.next().unwrap_or(0)), ty)
            }
            Carried::Steady => first,
        };
        let next = incoming_from(builder.function, phi, latch);
        *incoming_mut(builder.function, phi) = vec![(again, start), (back, next)];
        firsts.insert(phi, start);
    }
    let was_in_vain = builder.compare(Condition::Eq, done, zero);
    let doubled = builder.binary(BinaryOp::Add, patience, patience);
    let doubled = builder.binary_constant(BinaryOp::UMin, doubled, 1024);
    let next_patience = builder.select(was_in_vain, doubled, least);
    builder.add_incoming(patience, retry, next_patience);
    let allowed = match plan.ring {
        // The next try has to start at the first partial sum.
        Some((_, counter)) => {
            let counter =
                builder.convert(cranecl_ir::ConvertOp::ZeroExtend, firsts[&counter], Type::I64);
            let (used, all) = (
                builder.binary_constant(BinaryOp::And, counter, PARTIAL_SUMS - 1),
                builder.int(Type::I64, PARTIAL_SUMS),
            );
            builder.binary(BinaryOp::Sub, all, used)
        }
        None => builder.binary(BinaryOp::UMax, abandoned, next_patience),
    };
    builder.jump(header);

    let left = builder.function.add_value(Op::Phi(vec![(again, allowed)]), Type::I64, position);
    builder.function.blocks[header].values.insert(0, left);
    builder.block = latch;
    let next = builder.binary_constant(BinaryOp::Add, left, -1);
    builder.add_incoming(left, back, next);
    let has_more = builder.compare(Condition::Ne, next, zero);
    builder.branch(has_more, back, retry);
    for (from, to) in [(back, header), (retry, again)] {
        builder.block = from;
        builder.jump(to);
    }
}
