//! Decides which calls are inlined.
//!
//! A function with one caller, or a trivial one, is *absorbed*: spliced in as the front end wrote
//! it, and optimized only as part of its caller, so that a long chain of calls costs linear time.
//! Any other is optimized first, and then weighed at each call under a budget.

mod splice;

use std::ops::Deref;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::splice::{Site, splice_calls};
use super::{Options, copy, merge_blocks, simplify};
use crate::analysis::{CallGraph, Cfg, Does, Dominators, Loops, Objects};
use crate::edit::size_of;
use crate::{Function, FunctionId, Inlining, Linkage, Module, Op, Type};

/// A body of this size costs no more than a call.
const TRIVIAL: usize = 16;
/// The most for a body that is inlined just to save the call.
const SMALL: usize = 200;
/// The same for a call in a loop, where constants and invariants can also be hoisted.
const SMALL_IN_LOOP: usize = 400;
/// How large a caller may grow by such bodies.
const MODERATE_CALLER: usize = 5_000;
/// The most for a body that keeps a private object in memory while it is a call.
const FREES_OBJECT: usize = 4_000;
/// How large a caller may grow by those.
const LARGE_CALLER: usize = 20_000;
/// How much a whole program may grow, besides doubling. Trying out constant arguments has the same.
const PROGRAM_BUDGET: usize = 100_000;

pub(super) struct Inliner<'a> {
    graph: &'a CallGraph,
    options: &'a Options,
    /// How many calls lead to each function.
    callers: FxHashMap<FunctionId, usize>,
    /// The functions that have callers outside the graph.
    kept: FxHashSet<FunctionId>,
    /// The sizes of the callees as they are now.
    sizes: FxHashMap<FunctionId, usize>,
    trials: FxHashMap<Constants, (Rc<Function>, usize)>,
    growth_left: usize,
    trials_left: usize,
}

/// A callee, and the bits of those of its arguments that are constants.
type Constants = (FunctionId, Vec<Option<u64>>);

enum Body<'m> {
    Whole(&'m Function),
    Folded(Rc<Function>),
}

impl Deref for Body<'_> {
    type Target = Function;

    fn deref(&self) -> &Function {
        match self {
            Self::Whole(function) => function,
            Self::Folded(function) => function,
        }
    }
}

impl<'a> Inliner<'a> {
    pub fn new(graph: &'a CallGraph, options: &'a Options) -> Self {
        let budget = PROGRAM_BUDGET + total_size(graph);
        let mut callers = FxHashMap::default();
        for &callee in graph.order().iter().flat_map(|&id| &graph[id].calls) {
            *callers.entry(callee).or_default() += 1;
        }
        Self {
            callers,
            kept: FxHashSet::default(),
            graph,
            options,
            sizes: FxHashMap::default(),
            trials: FxHashMap::default(),
            growth_left: budget,
            trials_left: budget,
        }
    }

    /// Notes functions that stay, whoever else calls them.
    pub fn keep(&mut self, roots: impl IntoIterator<Item = FunctionId>) {
        self.kept.extend(roots);
    }

    /// Whether `callee` must be inlined, must not be, or (none) may be.
    fn verdict(&self, module: &Module, callee: FunctionId) -> Option<bool> {
        let function = &module.functions[callee];
        match function.inlining {
            _ if pauses(module, self.graph, callee) => Some(true),
            _ if self.options.inline_only_barriers => Some(false),
            _ if function.linkage == Linkage::Imported => Some(false),
            Inlining::Always => Some(true),
            Inlining::Never | Inlining::Cold => Some(false),
            Inlining::Auto => None,
        }
    }

    /// Whether every call to `callee` is replaced by its unoptimized body.
    pub fn is_absorbed(&self, module: &Module, callee: FunctionId) -> bool {
        let node = &self.graph[callee];
        let is_trivial = node.size <= TRIVIAL && node.calls.is_empty();
        !self.kept.contains(&callee)
            && (self.callers.get(&callee) == Some(&1) || is_trivial)
            && self.verdict(module, callee) != Some(false)
    }

    /// Inlines the absorbed functions, and those that must be inlined.
    pub fn absorb(&self, function: &mut Function, module: &Module) -> bool {
        splice_calls(function, &Cfg::new(function), true, |&Site { callee, .. }| {
            let is_forced = self.verdict(module, callee) == Some(true);
            (is_forced || self.is_absorbed(module, callee)).then(|| &module.functions[callee])
        })
    }

    /// Inlines the calls that repay their size. The callees have been optimized.
    pub fn inline(&mut self, function: &mut Function, module: &Module) -> bool {
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let objects = Objects::new(function, &cfg);
        let mut caller_size = size_of(function, cfg.order());
        splice_calls(function, &cfg, false, |site| {
            let whole = Body::Whole(&module.functions[site.callee]);
            if let Some(verdict) = self.verdict(module, site.callee) {
                return verdict.then_some(whole);
            }
            let takes_slot = site.arguments.iter().any(|&argument| {
                objects.of(argument).is_some_and(|it| matches!(site.caller.op(it), Op::Slot(_)))
            });
            let room = |most: usize, caller: usize| most.min(caller.saturating_sub(caller_size));
            let limit = if takes_slot {
                room(FREES_OBJECT, LARGE_CALLER)
            } else if site.caller.blocks[site.block].cold {
                0
            } else if loops.innermost(site.block).is_some() {
                room(SMALL_IN_LOOP, MODERATE_CALLER)
            } else {
                room(SMALL, MODERATE_CALLER)
            };
            let limit = limit.min(self.growth_left).max(TRIVIAL + site.arguments.len());

            let size = *(self.sizes.entry(site.callee))
                .or_insert_with(|| size_of(&whole, Cfg::new(&whole).order()));
            let (body, size) = if size <= limit {
                (whole, size)
            } else {
                let (folded, folded_size) = self.fold_arguments(site, module, size)?;
                // Shedding most of a body is worth more room than saving a call.
                let limit = if 3 * folded_size <= size { 3 * limit } else { limit };
                (folded_size <= limit).then_some((Body::Folded(folded), folded_size))?
            };
            caller_size += size;
            self.growth_left = self.growth_left.saturating_sub(size);
            Some(body)
        })
    }

    /// What is left of a callee of `size` with the site's constant arguments, and how large it is.
    fn fold_arguments(
        &mut self,
        site: &Site,
        module: &Module,
        size: usize,
    ) -> Option<(Rc<Function>, usize)> {
        let callee = &module.functions[site.callee];
        let bits = site.arguments.iter().map(|&argument| {
            site.caller.as_constant(argument).filter(|_| site.caller.ty(argument) != Type::Ptr)
        });
        let key = (site.callee, bits.collect::<Vec<_>>());
        if callee.blocks.len() == 1 || key.1.iter().all(Option::is_none) {
            return None;
        }
        if !self.trials.contains_key(&key) {
            self.trials_left = self.trials_left.checked_sub(size)?;
            let mut folded = copy::with_arguments(callee, &key.1);
            simplify::run(&mut folded, Some(module));
            merge_blocks::run(&mut folded);
            copy::compact(&mut folded);
            let size = size_of(&folded, Cfg::new(&folded).order());
            self.trials.insert(key.clone(), (Rc::new(folded), size));
        }
        self.trials.get(&key).cloned()
    }
}

/// Each function's size once the calls that have to be inlined are.
pub(super) fn forced_sizes<'a>(
    module: &'a Module,
    graph: &'a CallGraph,
) -> impl Iterator<Item = (FunctionId, usize)> + 'a {
    let mut sizes = FxHashMap::default();
    let is_forced = move |&&id: &&FunctionId| {
        pauses(module, graph, id) || module.functions[id].inlining == Inlining::Always
    };
    graph.order().iter().map(move |&id| {
        let inlined = graph[id].calls.iter().filter(is_forced).map(|callee| sizes[callee]);
        let size = inlined.fold(graph[id].size, usize::saturating_add);
        sizes.insert(id, size);
        (id, size)
    })
}

fn pauses(module: &Module, graph: &CallGraph, id: FunctionId) -> bool {
    graph[id].does.intersects(Does::PAUSE) && module.functions[id].inlining != Inlining::Cold
}

pub(super) fn total_size(graph: &CallGraph) -> usize {
    graph.order().iter().map(|&id| graph[id].size).sum()
}
