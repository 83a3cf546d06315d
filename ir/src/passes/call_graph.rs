//! The functions that some roots reach, and what each does with all that it calls.

use rustc_hash::FxHashMap;

use crate::analysis::{Cfg, Objects};
use crate::edit::{instructions, size_of};
use crate::{Effect, Function, FunctionId, Inlining, Linkage, Module, Op, Space};

/// Facts about one function.
#[derive(Default)]
pub(super) struct Node {
    /// The callee of each call.
    pub calls: Vec<FunctionId>,
    /// How many calls in the graph lead here.
    pub callers: usize,
    pub is_root: bool,
    /// The number of instructions.
    pub size: usize,
    /// The same, once the calls that must be inlined have been.
    pub forced_size: usize,
    /// Whether it or a callee has a barrier, or anything else at which a work-item may pause.
    pub holds_barrier: bool,
    /// Whether it has an atomic or volatile read, and so may be waiting for another work-item.
    watches_memory: bool,
    /// Whether it and its callees touch only their own slots and constant memory.
    pub is_quiet: bool,
}

#[derive(Default)]
pub(super) struct CallGraph {
    /// Each function after those that it calls.
    pub order: Vec<FunctionId>,
    pub nodes: FxHashMap<FunctionId, Node>,
}

impl CallGraph {
    pub fn new(module: &Module, roots: impl IntoIterator<Item = FunctionId>) -> Self {
        let mut graph = Self::default();
        for root in roots {
            let mut stack = Vec::new();
            graph.discover(module, root, &mut stack).is_root = true;
            while let Some((id, next)) = stack.last_mut() {
                let id = *id;
                if let Some(&callee) = graph.nodes[&id].calls.get(*next) {
                    *next += 1;
                    graph.discover(module, callee, &mut stack).callers += 1;
                } else {
                    stack.pop();
                    graph.finish(module, id);
                }
            }
        }
        graph.let_sub_groups_yield(module);
        graph
    }

    /// Only the kernel's own loops can yield to other sub-groups, so whatever may wait is inlined.
    fn let_sub_groups_yield(&mut self, module: &Module) {
        let ops = |id: &FunctionId| module.functions[*id].values.values().map(|data| &data.op);
        if !self.nodes.values().any(|node| node.watches_memory)
            || !self.order.iter().flat_map(ops).any(Op::involves_sub_group)
        {
            return;
        }
        for id in std::mem::take(&mut self.order) {
            let is_cold = module.functions[id].inlining == Inlining::Cold;
            self.nodes.entry(id).and_modify(|node| {
                node.holds_barrier |= node.watches_memory && !is_cold;
                node.forced_size = node.size;
            });
            self.finish(module, id);
        }
    }

    fn discover(
        &mut self,
        module: &Module,
        id: FunctionId,
        stack: &mut Vec<(FunctionId, usize)>,
    ) -> &mut Node {
        self.nodes.entry(id).or_insert_with(|| {
            stack.push((id, 0));
            Node::new(&module.functions[id])
        })
    }

    /// Adds the facts of a function's callees to its own.
    fn finish(&mut self, module: &Module, id: FunctionId) {
        let Some(mut node) = self.nodes.remove(&id) else { return };
        for callee_id in &node.calls {
            let callee = &self.nodes[callee_id];
            node.holds_barrier |= callee.holds_barrier;
            node.is_quiet &= callee.is_quiet;
            if callee.holds_barrier || module.functions[*callee_id].inlining == Inlining::Always {
                node.forced_size = node.forced_size.saturating_add(callee.forced_size);
            }
        }
        self.nodes.insert(id, node);
        self.order.push(id);
    }

    /// Whether a call to `callee` is known to leave its caller's memory alone.
    pub fn is_quiet(&self, callee: FunctionId) -> bool {
        self.nodes.get(&callee).is_some_and(|node| node.is_quiet)
    }
}

impl Node {
    fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let size = size_of(function, cfg.order());
        let is_quiet = function.linkage != Linkage::Imported;
        let mut node = Self { size, forced_size: size, is_quiet, ..Self::default() };
        let mut objects = None;
        for value in instructions(function, &cfg) {
            node.watches_memory |= function.op(value).watches_memory();
            match *function.op(value) {
                Op::Call(callee, _) => node.calls.push(callee),
                Op::Barrier | Op::SubGroup(..) => {
                    (node.holds_barrier, node.is_quiet) = (true, false)
                }
                _ if !node.is_quiet => {}
                Op::Load(access, _) if access.space == Space::Constant => {}
                Op::Load(_, address) | Op::Store(_, address, _) => {
                    let objects = objects.get_or_insert_with(|| Objects::new(function, &cfg));
                    let object = objects.of(address).map(|leaf| function.op(leaf));
                    node.is_quiet = matches!(object, Some(Op::Slot(_)));
                }
                ref op => node.is_quiet = matches!(op.effect(), Effect::Pure | Effect::Pinned),
            }
        }
        node
    }
}

/// The callee of each call in `function`.
pub(super) fn callees(function: &Function) -> Vec<FunctionId> {
    let callee = |value| match *function.op(value) {
        Op::Call(callee, _) => Some(callee),
        _ => None,
    };
    instructions(function, &Cfg::new(function)).filter_map(callee).collect()
}
