//! Makes a kernel and its callees ready for the vectorizer, while they are still scalar.
//!
//! In order: specialize on the variant's facts, trace pointers to their objects, put addresses in
//! 32-bit form, join adjacent accesses, add checks, interleave private arrays, and cut the
//! kernel into regions.

pub(crate) mod blocking;
mod checks;
mod coalesce;
mod components;
mod conditions;
pub(crate) mod elementwise;
mod float_atomics;
mod interleave;
pub(crate) mod loops;
mod narrow;
mod objects;
mod pauses;
mod provenance;
pub(crate) mod regions;
mod residues;
mod runs;
mod schedule;
mod specialize;
mod sub_groups;
mod tuples;

pub(crate) use cranecl_ir::passes::canonicalize;
pub(crate) use loops::Body;
pub(crate) use schedule::{Order, Schedule, ScheduledRegion};

use cranecl_ir::analysis::{
    Assumptions, CallGraph, Does, Graph, Ranges, Summary, callees, callees_first,
};
use cranecl_ir::{ConvertOp, Function, FunctionId, Kernel, Module, Op, PacketOp, Type, passes};
use rustc_hash::FxHashMap;

use crate::frame::Layout;
use crate::tables::Tables;
use crate::target::Machine;
use crate::{Error, Facts, Lanes, Safety, Subject, Variant};
use provenance::Provenance;
use schedule::Scheduler;

/// A kernel and everything that it calls.
pub(crate) struct Prepared {
    pub kernel: FunctionId,
    pub functions: FxHashMap<FunctionId, Function>,
    pub calls: CallGraph,
    pub schedule: Schedule,
    /// What the lanes are to hold.
    pub lanes: Lanes,
    /// The bodies of the loops that have a strip.
    pub bodies: Vec<Body>,
    pub assumptions: Assumptions,
    /// The commonest length of the vectors that work-items load and store, or 0.
    pub run_length: u8,
    pub sub_group_size: u8,
    /// Whether the kernel uses a sub-group function. Each packet then has to be one sub-group.
    pub uses_sub_groups: bool,
    /// Whether ids follow from the linear local id, so that a group is run as one long row.
    pub is_flat: bool,
    /// Whether its host calls are the sanitizer's, which take a whole packet at once.
    pub raises_events: bool,
}

impl Prepared {
    pub fn summary(&self) -> &Summary {
        &self.calls[self.kernel]
    }
}

/// What every step of preparation may read.
#[derive(Clone, Copy)]
struct Setting<'a> {
    module: &'a Module,
    kernel: &'a Kernel,
    variant: &'a Variant,
    assumptions: &'a Assumptions,
}

pub(crate) fn prepare(
    Subject { module, kernel, variant, hooks, .. }: Subject<'_>,
    (lanes, block, machine): (Lanes, u16, Machine),
    layout: &mut Layout,
    tables: &mut Tables,
) -> Result<Prepared, Error> {
    // A packet of iterations may read past an early exit, so even unchecked code needs the bounds
    // of its objects.
    let needs_bounds = lanes == Lanes::Loop && !variant.safety.tests_accesses();
    let guarded = needs_bounds.then(|| Variant { safety: Safety::Guarded, ..variant.clone() });
    let (variant, has_packets) = (guarded.as_ref().unwrap_or(variant), lanes.are_items());
    let sub_group_size = kernel.sub_group_size();
    tables.sub_group_size = sub_group_size;
    tables.event_calls.extend(
        module
            .host_calls
            .iter()
            .filter(|it| it.1.name == cranecl_ir::sanitize::EVENT)
            .map(|it| it.0),
    );
    let assumptions = specialize::assumptions(&variant.facts, sub_group_size);
    let body = specialize::specialize(module, kernel, variant, hooks, &assumptions)?;
    let original = |id| if id == kernel.function { &body } else { &module.functions[id] };
    let reached = callees_first([kernel.function], |id| callees(original(id)));
    let helpers = reached.expect("calls form no cycle").into_iter().rev().skip(1);
    let helpers = helpers.map(|id| (id, module.functions[id].clone()));
    let mut functions: Vec<_> = std::iter::once((kernel.function, body)).chain(helpers).collect();
    functions.iter_mut().for_each(|(_, function)| float_atomics::find_float_atomics(function));
    let uses_sub_groups = functions.iter().any(|(_, function)| sub_groups::are_used(function));
    let is_flat = uses_sub_groups && sub_groups::span_rows(variant, sub_group_size);
    for (_, function) in functions.iter_mut().filter(|_| uses_sub_groups) {
        sub_groups::mark_whole_reductions(function, sub_group_size);
        if is_flat {
            sub_groups::derive_ids(function, variant, sub_group_size);
        }
    }
    let has_waits = lanes == Lanes::Components
        && CallGraph::of_kernels(module)[kernel.function].does.contains(Does::WAIT);
    let setting = Setting { module, kernel, variant, assumptions: &assumptions };
    objects::register(setting, &functions, layout, tables);
    let (traced, mut run_length) = (provenance::trace(&mut functions), 0);
    // Values with lanes are not saved across barriers, nor are they the operands of sub-groups.
    let pauses = |function: &Function| {
        uses_sub_groups || has_waits || function.values.values().any(|it| it.op == Op::Barrier)
    };
    for (id, function) in &mut functions {
        // What is known of the kernel's parameters says nothing of a helper's.
        let own = if *id == kernel.function { &assumptions } else { &Assumptions::default() };
        let graph = Graph::new(function);
        let mut provenance = Provenance::new(setting, *id, function, &graph.cfg, &traced);
        provenance.pass_to_callees(function, &graph.cfg, layout);
        let mut exact = narrow::narrow(function, &graph.cfg, &mut provenance, variant, layout);
        provenance.complete(function, layout);
        if has_packets {
            if !variant.quick {
                elementwise::keep_in_memory_order(function, &mut exact, own, machine);
            }
            run_length = run_length.max(coalesce::coalesce(function, Some(&mut exact), own));
        } else if lanes == Lanes::Components && !pauses(function) {
            components::pack(function, &mut exact, own, machine);
        }
        if variant.safety.tests_accesses() {
            checks::add_checks(function, setting, &mut provenance, &exact, layout, tables);
            provenance.complete(function, layout);
        }
        tables.descriptions.extend(provenance.recorded);
        finish(function, &assumptions, lanes);
        if uses_sub_groups && !is_flat {
            residues::drop_lanes(function, &variant.facts, sub_group_size);
        }
        if has_packets && !variant.quick {
            conditions::expose_uniform_conditions(function, &assumptions);
        }
    }
    if block > 0 {
        blocking::block_loops(&mut functions[0].1, block);
    }
    let mut functions: FxHashMap<_, _> = functions.into_iter().collect();
    let calls = CallGraph::with_bodies(module, [kernel.function], |id| &functions[&id]);
    let kernel = kernel.function;
    let scheduler = Scheduler {
        kernel,
        functions: &functions,
        calls: &calls,
        variant,
        uses_sub_groups,
        has_packets,
    };
    let (mut schedule, mut bodies) = (scheduler.schedule(tables), Vec::new());
    if lanes == Lanes::Loop {
        for region in &mut schedule.regions {
            loops::add_strips(
                &mut region.function,
                &region.graph,
                &calls,
                &assumptions,
                &mut bodies,
            );
            region.graph = Graph::new(&region.function);
        }
        for id in loops::helpers(&calls, kernel) {
            let helper = functions.get_mut(&id).expect("it is reached");
            let graph = canonicalize(helper);
            loops::add_strips(helper, &graph, &calls, &Assumptions::default(), &mut bodies);
        }
    }
    Ok(Prepared {
        kernel,
        functions,
        calls,
        schedule,
        lanes,
        bodies,
        assumptions,
        run_length,
        sub_group_size,
        uses_sub_groups,
        is_flat,
        raises_events: !tables.event_calls.is_empty(),
    })
}

fn finish(function: &mut Function, assumptions: &Assumptions, lanes: Lanes) {
    passes::expand_division(function, assumptions);
    passes::clean_up(function);
    if lanes.are_items() {
        interleave::interleave(function);
    }
    let graph = Graph::new(function);
    keep_strides_through_extensions(function, &graph, assumptions);
}

/// Marks the extensions whose operand is too far from wrapping for any lane of a packet to wrap.
fn keep_strides_through_extensions(
    function: &mut Function,
    graph: &Graph,
    assumptions: &Assumptions,
) {
    let mut ranges = None;
    let mut safe = Vec::new();
    for &block in graph.cfg.order() {
        for &value in &function.blocks[block].values {
            let (least, operand) = match *function.op(value) {
                Op::Convert(ConvertOp::SignExtend, operand) => (-(Facts::SMALL as i64), operand),
                Op::Convert(ConvertOp::ZeroExtend, operand) => (0, operand),
                _ => continue,
            };
            if function.ty(operand) == Type::I32 {
                let range = ranges
                    .get_or_insert_with(|| {
                        Ranges::new(function, &graph.cfg, &graph.dominators, assumptions)
                    })
                    .at(operand, block);
                if least <= range.min && range.max <= Facts::SMALL as i64 {
                    safe.push((value, operand));
                }
            }
        }
    }
    drop(ranges);
    for (value, operand) in safe {
        function.values[value].op = Op::Packet(PacketOp::Widen, vec![operand]);
    }
}
