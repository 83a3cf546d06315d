//! Removes loads of what is already in a register, and stores that change nothing or are
//! overwritten before they are read.
//!
//! Each point knows a bounded list of locations and their contents, so time is linear. Barriers,
//! atomics, volatile accesses and calls that touch memory empty the list.

use cranelift_entity::SecondaryMap;

use crate::analysis::{
    Aliasing, Assumptions, CallGraph, Cfg, Does, Dominators, Location, Loop, Loops,
};
use crate::edit::Forwarding;
use crate::{BinaryOp, Block, Cell, ConvertOp, Effect, Function, Op, UnaryOp, Value};

const MAX_KNOWN: usize = 48;
/// A loop that writes to more objects is taken to write everywhere.
const MAX_WRITTEN_OBJECTS: usize = 16;

#[derive(Clone, Copy)]
struct Known {
    location: Location,
    value: Value,
    /// How `value` is extended; none if it was stored, and a narrow cell has yet to cut it.
    loaded_as: Option<Cell>,
    /// The store that wrote it, while that is in this block and may not have been read.
    unread_store: Option<Value>,
}

/// Whether `op` may read or write any memory, or let another work-item do so.
pub(super) fn is_opaque(op: &Op, graph: &CallGraph) -> bool {
    match *op {
        Op::Load(access, _) | Op::Store(access, ..) => access.volatile,
        Op::Call(..) => graph.does(op).contains(Does::MEMORY),
        _ => matches!(op.effect(), Effect::Reads | Effect::Writes),
    }
}

pub(super) fn run(function: &mut Function, graph: &CallGraph, assumptions: &Assumptions) -> bool {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let aliasing = Aliasing::new(function, &cfg, assumptions);
    let writes = loop_writes(function, &loops, &aliasing, graph);
    let mut forwarder = Forwarder {
        function,
        aliasing: &aliasing,
        graph,
        known: Vec::new(),
        forwarding: Forwarding::default(),
        is_dead: SecondaryMap::new(),
        changed: false,
    };
    // What is known on entry to each block that some predecessor has reached.
    let mut entries: SecondaryMap<Block, Option<Vec<Known>>> = SecondaryMap::new();
    for &block in cfg.order() {
        forwarder.known = entries[block].take().unwrap_or_default();
        if cfg.is_reentered(block) {
            let id = loops.headed_by(block).filter(|_| !loops.is_irreducible());
            let written = id.and_then(|id| writes[id].as_ref());
            forwarder.known.retain(|known| {
                written
                    .is_some_and(|all| !all.iter().any(|it| it.may_share_object(&known.location)))
            });
        }
        forwarder.visit_block(block);
        let known = &forwarder.known;
        for successor in forwarder.function.blocks[block].terminator.successors() {
            match &mut entries[successor] {
                _ if cfg.rank(successor) <= cfg.rank(block) => {}
                Some(others) => others.retain(|other| known.iter().any(|it| it.agrees(other))),
                empty => *empty = Some(known.clone()),
            }
        }
    }
    let Forwarder { mut forwarding, changed, .. } = forwarder;
    forwarding.apply(function, cfg.order());
    changed
}

/// A location in each object that each loop writes; none if it may write anywhere.
fn loop_writes(
    function: &Function,
    loops: &Loops,
    aliasing: &Aliasing,
    graph: &CallGraph,
) -> SecondaryMap<Loop, Option<Vec<Location>>> {
    fn add(all: &mut Option<Vec<Location>>, new: Location) {
        if let Some(list) = all
            && !list.iter().any(|old| (old.object, old.space) == (new.object, new.space))
        {
            list.push(new);
            all.take_if(|list| list.len() > MAX_WRITTEN_OBJECTS);
        }
    }
    let mut writes = SecondaryMap::with_default(Some(Vec::new()));
    for &block in loops.order() {
        let Some(id) = loops.innermost(block) else { continue };
        for &value in &function.blocks[block].values {
            match *function.op(value) {
                ref op if is_opaque(op, graph) => writes[id] = None,
                Op::Store(access, address, _) => {
                    add(&mut writes[id], aliasing.locate(function, access, address));
                }
                _ => {}
            }
        }
    }
    for id in loops.iter() {
        let Some(parent) = loops.parent(id) else { continue };
        match writes[id].clone() {
            Some(list) => list.into_iter().for_each(|it| add(&mut writes[parent], it)),
            None => writes[parent] = None,
        }
    }
    writes
}

impl Known {
    fn agrees(&self, other: &Self) -> bool {
        (self.value, self.loaded_as) == (other.value, other.loaded_as)
            && self.location == other.location
    }
}

struct Forwarder<'a> {
    function: &'a mut Function,
    aliasing: &'a Aliasing<'a>,
    graph: &'a CallGraph,
    known: Vec<Known>,
    forwarding: Forwarding,
    is_dead: SecondaryMap<Value, bool>,
    changed: bool,
}

impl Forwarder<'_> {
    fn visit_block(&mut self, block: Block) {
        let mut values = std::mem::take(&mut self.function.blocks[block].values);
        for &value in &values {
            match *self.function.op(value) {
                ref op if is_opaque(op, self.graph) => self.known.clear(),
                Op::Load(access, address) => {
                    let location = self.aliasing.locate(self.function, access, address);
                    self.visit_load(value, location, access.cell);
                }
                Op::Store(access, address, stored) => {
                    let location = self.aliasing.locate(self.function, access, address);
                    let stored = self.forwarding.resolve(stored);
                    self.visit_store(value, location, stored);
                }
                _ => {}
            }
        }
        values.retain(|&value| !self.is_dead[value]);
        self.function.blocks[block].values = values;
        self.known.iter_mut().for_each(|known| known.unread_store = None);
    }

    fn visit_load(&mut self, load: Value, location: Location, cell: Cell) {
        if let Some(&known) = self.known.iter().find(|known| known.location.is_same(&location))
            && self.reuse(load, cell, known)
        {
            self.changed = true;
            return;
        }
        for known in self.known.iter_mut().filter(|known| known.unread_store.is_some()) {
            known.unread_store.take_if(|_| known.location.may_overlap(&location));
        }
        self.remember(Known { location, value: load, loaded_as: Some(cell), unread_store: None });
    }

    /// Computes `load` from a register, if one instruction at most can.
    fn reuse(&mut self, load: Value, cell: Cell, known: Known) -> bool {
        let (from, to) = (self.function.ty(known.value), cell.ty());
        if known.loaded_as == Some(cell) || (from == to && cell.bytes() >= 4) {
            self.forwarding.replace(load, known.value);
            return true;
        }
        self.function.values[load].op = match cell {
            Cell::S8 => Op::Unary(UnaryOp::Extend8, known.value),
            Cell::S16 => Op::Unary(UnaryOp::Extend16, known.value),
            Cell::U8 | Cell::U16 => {
                let mask = self.function.constant(to, (1 << (8 * cell.bytes())) - 1);
                Op::Binary(BinaryOp::And, known.value, mask)
            }
            _ if from.is_int() || to.is_int() => Op::Convert(ConvertOp::Bitcast, known.value),
            _ => return false,
        };
        true
    }

    fn visit_store(&mut self, store: Value, location: Location, value: Value) {
        if let Some(old) = self.known.iter().find(|known| known.location.is_same(&location)) {
            // Writing back what was loaded must still fault if the memory is read-only.
            let is_repeat = old.value == value && old.loaded_as.is_none();
            if let Some(dead) = if is_repeat { Some(store) } else { old.unread_store } {
                (self.is_dead[dead], self.changed) = (true, true);
            }
            if is_repeat {
                return;
            }
        }
        self.known.retain(|known| !known.location.may_overlap(&location));
        self.remember(Known { location, value, loaded_as: None, unread_store: Some(store) });
    }

    fn remember(&mut self, known: Known) {
        if self.known.len() == MAX_KNOWN {
            self.known.drain(..MAX_KNOWN / 4);
        }
        self.known.push(known);
    }
}
