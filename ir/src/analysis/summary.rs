//! What a function does, together with all that it calls.

use cranelift_entity::EntitySet;

use super::{CallGraph, Cfg, Graph, Objects, Waiting, waiting};
use crate::edit::size_of;
use crate::{
    Effect, Function, FunctionId, Global, Inlining, Linkage, Module, Op, Query, Space, Value,
};

/// Guesses at how often a block runs, by the depth of its loop.
const REPEATS: [f64; 4] = [1.0, 64.0, 1024.0, 4096.0];

bitflags::bitflags! {
    /// Things that code may do.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Does: u16 {
        /// It waits for its work-group.
        const BARRIER = 1;
        /// It has a sub-group operation, whose result depends on the lanes that reach it together.
        const CONVERGENT = 1 << 1;
        /// It asks any [`Query`].
        const QUERY = 1 << 2;
        /// It asks about its work-group.
        const GROUP_QUERY = 1 << 3;
        /// It asks about its sub-group.
        const SUB_GROUP_QUERY = 1 << 4;
        /// It asks where the range starts, or how large it is.
        const EXTENT_QUERY = 1 << 5;
        /// It names a `local` variable.
        const LOCAL_VARIABLE = 1 << 6;
        /// It touches more than its own slots and constant memory, or has another effect.
        const MEMORY = 1 << 7;
        /// It reads memory that another work-item may be changing.
        const WATCH = 1 << 8;
        /// It has a loop that is [`Waiting::Retries`].
        const RETRY = 1 << 9;
        /// It has a loop that is [`Waiting::Waits`].
        const WAIT = 1 << 10;
        /// It has a loop outside its cold code.
        const LOOP = 1 << 11;
        /// It has a cycle with several entries, so its lanes cannot run in lockstep.
        const IRREDUCIBLE = 1 << 12;
        /// It calls a function that another unit defines.
        const IMPORT = 1 << 13;

        /// It can tell how work-items form sub-groups.
        const SUB_GROUPS = Self::CONVERGENT.bits() | Self::SUB_GROUP_QUERY.bits();
        /// A work-item may have to let others run first, which it can do only in the kernel itself.
        const PAUSE = Self::BARRIER.bits() | Self::CONVERGENT.bits() | Self::WAIT.bits();
    }
}

/// Facts about a function. `does`, `private_bytes` and `cost` include its callees.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The callee of each call.
    pub calls: Vec<FunctionId>,
    /// The `local` variables that it names.
    pub locals: Vec<Global>,
    /// The number of instructions.
    pub size: usize,
    /// What it may do.
    pub does: Does,
    /// The bytes of private objects, along the costliest chain of calls.
    pub private_bytes: u64,
    /// A guess at the instructions that one call runs.
    pub cost: f64,
    /// Whether it is compiled for one work-item, and called for each lane that needs it.
    pub is_called_per_lane: bool,
}

impl Does {
    /// What `op` does by itself. An access counts as [`Self::MEMORY`] even if it is to one of the
    /// function's own slots, since that takes an analysis of its address.
    pub(super) fn of(op: &Op) -> Self {
        match *op {
            Op::Barrier => Self::BARRIER | Self::MEMORY,
            Op::SubGroup(..) => Self::CONVERGENT | Self::MEMORY,
            Op::Query(query) => Self::QUERY | Self::asking(query),
            _ if op.watches_memory() => Self::WATCH | Self::MEMORY,
            Op::Load(access, _) if access.space == Space::Constant => Self::empty(),
            _ if matches!(op.effect(), Effect::Pure | Effect::Pinned) => Self::empty(),
            _ => Self::MEMORY,
        }
    }

    fn asking(query: Query) -> Self {
        use Query::*;
        match query {
            GlobalOffset(_) | GlobalSize(_) => Self::EXTENT_QUERY,
            GlobalId(_) | WorkDim | SpaceBound(_) => Self::empty(),
            SubGroupId | SubGroupLocalId | MaxSubGroupSize => Self::SUB_GROUP_QUERY,
            LocalId(_) | GroupId(_) | LocalSize(_) | EnqueuedLocalSize(_) | NumGroups(_) => {
                Self::GROUP_QUERY
            }
        }
    }
}

impl Summary {
    /// `callees` holds all that `function` calls.
    pub fn new(module: &Module, function: &Function, callees: &CallGraph) -> Self {
        let cfg = Cfg::new(function);
        let graph = cfg.has_cycle().then(|| Graph::with_cfg(function, cfg.clone()));
        let mut summary = Self { size: size_of(function, cfg.order()), ..Self::default() };
        summary.does.set(Does::IMPORT | Does::MEMORY, function.linkage == Linkage::Imported);
        let (mut objects, mut leaves, mut deepest) = (None, EntitySet::<Value>::new(), 0);
        for &block in cfg.order() {
            let data = &function.blocks[block];
            let mut cost = 1.0 + data.values.len() as f64;
            function.for_each_use(block, |operand| {
                if function.op(operand).is_leaf() {
                    leaves.insert(operand);
                }
            });
            for &value in &data.values {
                let op = function.op(value);
                let mut does = callees.does(op);
                match *op {
                    Op::Call(callee, _) => {
                        summary.calls.push(callee);
                        let callee = &callees[callee];
                        (cost, deepest) = (cost + callee.cost, deepest.max(callee.private_bytes));
                        does.set(Does::LOOP, does.contains(Does::LOOP) && !data.cold);
                        if callee.is_called_per_lane {
                            does -= Does::IRREDUCIBLE;
                        }
                    }
                    Op::Load(_, address) | Op::Store(_, address, _)
                        if does == Does::MEMORY && !summary.does.contains(Does::MEMORY) =>
                    {
                        let objects = objects.get_or_insert_with(|| Objects::new(function, &cfg));
                        let object = objects.of(address).map(|leaf| function.op(leaf));
                        does.set(Does::MEMORY, !matches!(object, Some(Op::Slot(_))));
                    }
                    _ if function.is_empty_ballot(value) => does -= Does::CONVERGENT,
                    _ => {}
                }
                summary.does |= does;
            }
            if !data.cold {
                let depth = graph.as_ref().map_or(0, |it| it.loops.block_depth(block) as usize);
                summary.does |= if depth > 0 { Does::LOOP } else { Does::empty() };
                summary.cost += cost * REPEATS[depth.min(REPEATS.len() - 1)];
            }
        }
        for leaf in leaves.iter() {
            match *function.op(leaf) {
                Op::Global(global) if module.globals[global].space == Space::Local => {
                    summary.locals.push(global);
                    summary.does |= Does::LOCAL_VARIABLE;
                }
                ref op => summary.does |= Does::of(op),
            }
        }
        if let Some(graph) = &graph {
            summary.add_loops(function, graph, callees);
        }
        let sizes = function.slots.values().map(|slot| slot.size);
        summary.private_bytes = sizes.fold(deepest, u64::saturating_add);
        summary.cost = summary.cost.min(1e12);
        summary.is_called_per_lane = function.inlining == Inlining::Cold
            && !summary.does.intersects(Does::QUERY | Does::WATCH);
        summary
    }

    fn add_loops(&mut self, function: &Function, graph: &Graph, callees: &CallGraph) {
        if graph.loops.is_irreducible() {
            self.does |= Does::IRREDUCIBLE | Does::LOOP;
        }
        if self.does.contains(Does::WATCH) {
            self.does |= match waiting(function, graph, callees) {
                Waiting::Never => Does::empty(),
                Waiting::Retries => Does::RETRY,
                Waiting::Waits => Does::WAIT,
            };
        }
    }
}
