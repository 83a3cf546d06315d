//! The call graph: the functions that some roots reach, each with its [`Summary`].

use std::ops::Index;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Cfg, Does, Summary};
use crate::edit::instructions;
use crate::{Function, FunctionId, Module, Op};

/// The functions that some roots reach. Indexing with one gives its summary.
#[derive(Default)]
pub struct CallGraph {
    order: Vec<FunctionId>,
    summaries: FxHashMap<FunctionId, Summary>,
}

/// Functions that each call the next, while the last calls the first.
#[derive(Debug)]
pub struct Cycle(pub Vec<FunctionId>);

impl CallGraph {
    /// Sums up what `roots` reach in a valid module.
    pub fn new(module: &Module, roots: impl IntoIterator<Item = FunctionId>) -> Self {
        Self::with_bodies(module, roots, |id| &module.functions[id])
    }

    /// The same for all of a module's kernels.
    pub fn of_kernels(module: &Module) -> Self {
        Self::new(module, module.kernels.iter().map(|kernel| kernel.function))
    }

    /// As [`Self::new`], where `body` gives the functions in place of the module's.
    pub fn with_bodies<'f>(
        module: &Module,
        roots: impl IntoIterator<Item = FunctionId>,
        body: impl Fn(FunctionId) -> &'f Function,
    ) -> Self {
        let order = callees_first(roots, |id| callees(body(id))).expect("calls form no cycle");
        let mut graph = Self::default();
        for &id in &order {
            graph.summaries.insert(id, Summary::new(module, body(id), &graph));
        }
        Self { order, ..graph }
    }

    /// Each function, after those that it calls.
    pub fn order(&self) -> &[FunctionId] {
        &self.order
    }

    /// The functions that `root` reaches, callees first and so `root` last.
    pub fn reached_from(&self, root: FunctionId) -> Vec<FunctionId> {
        callees_first([root], |id| self[id].calls.clone()).expect("calls form no cycle")
    }

    /// What `op` does by itself, or as a call. A call that the graph does not know may do anything
    /// to memory.
    pub fn does(&self, op: &Op) -> Does {
        match op {
            Op::Call(callee, _) => self.summaries.get(callee).map_or(Does::MEMORY, |it| it.does),
            _ => Does::of(op),
        }
    }
}

impl Index<FunctionId> for CallGraph {
    type Output = Summary;

    fn index(&self, id: FunctionId) -> &Summary {
        &self.summaries[&id]
    }
}

impl Cycle {
    /// The error message.
    pub fn describe(&self, module: &Module) -> String {
        let names: Vec<_> = self.0.iter().map(|&id| &*module.functions[id].name).collect();
        format!("recursion is not allowed: {} -> {}", names.join(" -> "), names[0])
    }
}

/// The callee of each call that can run.
pub fn callees(function: &Function) -> Vec<FunctionId> {
    if !function.values.values().any(|data| matches!(data.op, Op::Call(..))) {
        return Vec::new();
    }
    let callee = |value| match *function.op(value) {
        Op::Call(callee, _) => Some(callee),
        _ => None,
    };
    instructions(function, &Cfg::new(function)).filter_map(callee).collect()
}

/// The functions that `roots` reach, each after those that it calls.
pub fn callees_first(
    roots: impl IntoIterator<Item = FunctionId>,
    mut callees: impl FnMut(FunctionId) -> Vec<FunctionId>,
) -> Result<Vec<FunctionId>, Cycle> {
    let (mut order, mut open, mut seen) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for root in roots {
        let mut path = Vec::from_iter(seen.insert(root).then(|| (root, callees(root).into_iter())));
        while let Some((caller, rest)) = path.last_mut() {
            open.insert(*caller);
            match rest.next() {
                Some(callee) if open.contains(&callee) => {
                    let ids = path.iter().map(|(id, _)| *id);
                    return Err(Cycle(ids.skip_while(|&id| id != callee).collect()));
                }
                Some(callee) if seen.insert(callee) => {
                    path.push((callee, callees(callee).into_iter()));
                }
                Some(_) => {}
                None => {
                    open.remove(caller);
                    order.push(*caller);
                    path.pop();
                }
            }
        }
    }
    Ok(order)
}

impl Module {
    /// Every function, after those that it calls.
    pub(crate) fn callees_first(&self) -> Result<Vec<FunctionId>, Cycle> {
        callees_first(self.functions.keys(), |id| callees(&self.functions[id]))
    }
}
