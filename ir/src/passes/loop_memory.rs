//! Keeps a location with an invariant address in a register for the length of a loop: loaded once
//! before it and, if the loop writes it, stored once after.
//!
//! Invariant: no address is read or written that the loop would have left alone. An access must be
//! on every path through the first trip, and a copy of the header's test guards the new ones.
//! The register is a new slot, which promotion removes.

use std::cell::LazyCell;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::forward_memory::is_opaque;
use super::loop_form::{form_loops, loop_totals};
use crate::analysis::{
    Aliasing, Assumptions, Axis, CallGraph, Graph, Location, Loop, Shape, Shapes,
};
use crate::edit::{add_jump_block, incoming_from, split_edge};
use crate::{Access, Block, Builder, Effect, Function, Op, Position, Space, Terminator, Value};

/// Each location takes a register, and is tested against every access.
const MAX_LOCATIONS: usize = 24;
/// Each exit takes a copy of each store.
const MAX_EXITS: usize = 4;
/// Loops with more instructions gain little, and a deep nest would be scanned once for each level.
const MAX_SIZE: usize = 2_000;

/// When an access is sure to run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    Unsure,
    /// If the header's first test lets the body run.
    Guarded,
    Always,
}

struct Use {
    value: Value,
    access: Access,
    location: Location,
    is_store: bool,
    certainty: Certainty,
}

/// A location to keep in a register.
struct Kept {
    uses: Vec<Value>,
    access: Access,
    location: Location,
    position: Position,
    load: Option<Certainty>,
    store: Option<Certainty>,
}

pub(super) fn run(function: &mut Function, calls: &CallGraph, assumptions: &Assumptions) -> bool {
    let Some(graph) = form_loops(function) else { return false };
    let aliasing = Aliasing::new(function, &graph.cfg, assumptions);
    let sizes = loop_totals(function, &graph, |op| if is_opaque(op, calls) { MAX_SIZE } else { 1 });
    let shapes = LazyCell::new(|| Shapes::estimate(function, &graph, Axis::Group));
    let varies = |value| shapes.of(value) != Shape::UNIFORM;
    let mut has_changed_inner: SecondaryMap<Loop, bool> = SecondaryMap::new();
    let mut plans = Vec::new();
    for id in graph.loops.iter() {
        if !has_changed_inner[id] && sizes[id] + graph.loops.blocks(id).len() < MAX_SIZE {
            let exits = graph.exits(function, id);
            let kept =
                Planner { function, graph: &graph, id, exits: &exits }.plan(&aliasing, &varies);
            has_changed_inner[id] = !kept.is_empty();
            plans.extend((!kept.is_empty()).then_some((id, exits, kept)));
        }
        if let Some(parent) = graph.loops.parent(id) {
            has_changed_inner[parent] |= has_changed_inner[id];
        }
    }
    for (id, exits, kept) in &plans {
        apply(function, &graph, *id, exits, kept);
    }
    !plans.is_empty()
}

struct Planner<'a> {
    function: &'a Function,
    graph: &'a Graph,
    id: Loop,
    exits: &'a [(Block, Block)],
}

impl Planner<'_> {
    fn plan(&self, aliasing: &Aliasing, varies: &dyn Fn(Value) -> bool) -> Vec<Kept> {
        let test = header_test(self.function, self.graph, self.id);
        let uses = self.uses(aliasing, test.is_some());
        let mut tried: Vec<Location> = Vec::new();
        let mut kept = Vec::new();
        for candidate in &uses {
            let location = candidate.location;
            if candidate.certainty == Certainty::Unsure
                || !self.graph.is_invariant(self.id, location.base)
                || tried.len() == MAX_LOCATIONS
                || tried.iter().any(|old| old.is_same(&location))
            {
                continue;
            }
            tried.push(location);
            // Behind a guard that only some work-items pass, one shared value would become many.
            let loses_uniformity = test.is_some_and(varies) && !varies(location.base);
            kept.extend(
                self.keep(candidate, &uses)
                    .filter(|kept| !(loses_uniformity && kept.load == Some(Certainty::Guarded))),
            );
        }
        kept
    }

    fn uses(&self, aliasing: &Aliasing, can_guard: bool) -> Vec<Use> {
        let Graph { dominators, loops, .. } = self.graph;
        let header = loops.header(self.id);
        let ends = self.exits.iter().map(|exit| exit.0).filter(|&block| block != header);
        let last_sure = ends.fold(self.graph.latch(self.id), |a, b| dominators.common(a, b));
        let exits_at_header = self.exits.iter().any(|exit| exit.0 == header);
        let mut uses = Vec::new();
        for &block in loops.blocks(self.id) {
            let certainty = match dominators.dominates(block, last_sure) {
                true if block == header || !exits_at_header => Certainty::Always,
                true if can_guard => Certainty::Guarded,
                _ => Certainty::Unsure,
            };
            for &value in &self.function.blocks[block].values {
                let op = self.function.op(value);
                uses.extend(op.access().map(|(access, address)| {
                    let location = aliasing.locate(self.function, access, address);
                    let is_store = matches!(op, Op::Store(..));
                    Use { value, access, location, is_store, certainty }
                }));
            }
        }
        uses
    }

    fn keep(&self, candidate: &Use, uses: &[Use]) -> Option<Kept> {
        let &Use { access, location, value, .. } = candidate;
        let (own, others): (Vec<&Use>, Vec<&Use>) =
            uses.iter().partition(|it| it.location.is_same(&location) && it.access == access);
        let store = own.iter().filter(|it| it.is_store).map(|it| it.certainty).max();
        let conflicts = |other: &&Use| {
            (store.is_some() || other.is_store) && other.location.may_overlap(&location)
        };
        let can_store =
            store != Some(Certainty::Unsure) && (1..=MAX_EXITS).contains(&self.exits.len());
        if others.iter().any(conflicts) || (store.is_some() && !can_store) {
            return None;
        }
        let is_read = own.iter().any(|it| !it.is_store);
        Some(Kept {
            uses: own.iter().map(|it| it.value).collect(),
            access,
            location,
            position: self.function.values[value].position,
            load: own.iter().map(|it| it.certainty).max().filter(|_| is_read),
            store,
        })
    }
}

/// The header's condition, if the header is all arithmetic and so can be copied to the preheader.
fn header_test(function: &Function, graph: &Graph, id: Loop) -> Option<Value> {
    let header = graph.loops.header(id);
    let data = &function.blocks[header];
    let body = &data.values[function.phis(header).len()..];
    let is_pure = body.iter().all(|&value| function.op(value).effect() == Effect::Pure);
    data.terminator.operands().first().copied().filter(|_| is_pure)
}

/// Computes in the preheader whether the first trip gets past the header.
fn copy_header_test(function: &mut Function, graph: &Graph, id: Loop) -> Option<(Value, bool)> {
    let test = header_test(function, graph, id)?;
    let (header, preheader) = (graph.loops.header(id), graph.preheader(id));
    let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
    for value in function.blocks[header].values.clone() {
        let mut data = function.values[value].clone();
        let copy = if let Op::Phi(_) = data.op {
            incoming_from(function, value, preheader)
        } else {
            data.op.map_operands(|operand| copies.get(&operand).copied().unwrap_or(operand));
            Builder { function, block: preheader, position: data.position }.push(data.op, data.ty)
        };
        copies.insert(value, copy);
    }
    let enters_if = graph.loops.contains(id, function.blocks[header].terminator.successors()[0]);
    Some((copies.get(&test).copied().unwrap_or(test), enters_if))
}

fn apply(
    function: &mut Function,
    graph: &Graph,
    id: Loop,
    exits: &[(Block, Block)],
    kept: &[Kept],
) {
    let guard = copy_header_test(function, graph, id);
    let mut slots = Vec::new();
    for it in kept {
        let mut builder = Builder::new(function, graph.preheader(id));
        // Without this store, the slot would be live around an enclosing loop.
        let (slot, zero) = (builder.slot("", 8, 8), builder.int(it.access.cell.ty(), 0));
        builder.store(Access::new(it.access.cell, Space::Private), slot, zero);
        for &value in &it.uses {
            if let Op::Load(access, address) | Op::Store(access, address, _) =
                &mut function.values[value].op
            {
                (access.space, *address) = (Space::Private, slot);
            }
        }
        slots.push(slot);
    }

    let entry = (graph.preheader(id), graph.loops.header(id));
    let edges = exits.iter().map(|&edge| (edge, false)).chain([(entry, true)]);
    for ((mut source, target), is_entry) in edges {
        for certainty in [Certainty::Always, Certainty::Guarded] {
            let is_due = |it: &Kept| Some(certainty) == if is_entry { it.load } else { it.store };
            if !kept.iter().any(is_due) {
                continue;
            }
            let guard = guard.filter(|_| certainty == Certainty::Guarded);
            let block = add_block_on_edge(function, &mut source, target, guard);
            for (it, &slot) in kept.iter().zip(&slots).filter(|(it, _)| is_due(it)) {
                let mut builder = Builder { function, block, position: it.position };
                let memory = (it.access, builder.ptr_offset(it.location.base, it.location.offset));
                let register = (Access::new(it.access.cell, Space::Private), slot);
                let (from, to) = if is_entry { (memory, register) } else { (register, memory) };
                let value = builder.load(from.0, from.1);
                builder.store(to.0, to.1, value);
            }
        }
    }
}

/// Adds a block that runs on an edge, if the `guard` has the given outcome. Updates `source`.
fn add_block_on_edge(
    function: &mut Function,
    source: &mut Block,
    target: Block,
    guard: Option<(Value, bool)>,
) -> Block {
    let first = split_edge(function, *source, target);
    *source = first;
    let Some((condition, outcome)) = guard else { return first };
    *source = split_edge(function, first, target);
    let guarded = add_jump_block(function, first, *source);
    let (taken, other) = if outcome { (guarded, *source) } else { (*source, guarded) };
    function.blocks[first].terminator = Terminator::Branch(condition, taken, other);
    guarded
}
