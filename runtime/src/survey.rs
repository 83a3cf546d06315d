//! What a kernel reaches, and the memory that it needs.

use cranecl_ir::{FunctionId, Global, Module, Op, Space, passes};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::limits;

/// The memory that a kernel declares, in bytes, and whether it needs sub-groups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    /// For each work-group.
    pub(crate) local: u64,
    /// For each work-item, along the costliest chain of calls.
    pub(crate) private: u64,
    pub(crate) has_sub_groups: bool,
}

/// Follows calls, and looks at each function once however many kernels reach it.
pub(crate) struct Survey<'a> {
    module: &'a Module,
    uses: FxHashMap<FunctionId, Uses>,
}

#[derive(Default)]
struct Uses {
    callees: Vec<FunctionId>,
    locals: Vec<Global>,
    has_sub_groups: bool,
}

impl<'a> Survey<'a> {
    pub(crate) fn new(module: &'a Module) -> Self {
        Self { module, uses: FxHashMap::default() }
    }

    /// The functions that `root` may reach, callees first and so `root` last.
    pub(crate) fn reach(&mut self, root: FunctionId) -> Vec<FunctionId> {
        let mut order = Vec::new();
        let mut seen = FxHashSet::from_iter([root]);
        let mut path = vec![(root, 0)];
        while let Some((function, next)) = path.pop() {
            let uses = self.uses.entry(function).or_insert_with(|| Uses::of(self.module, function));
            match uses.callees.get(next) {
                Some(&callee) => {
                    path.push((function, next + 1));
                    path.extend(seen.insert(callee).then_some((callee, 0)));
                }
                None => order.push(function),
            }
        }
        order
    }

    pub(crate) fn footprint(&mut self, root: FunctionId) -> Footprint {
        let mut private = FxHashMap::default();
        let (mut locals, mut has_sub_groups) = (FxHashSet::default(), false);
        for function in self.reach(root) {
            let uses = &self.uses[&function];
            let deepest = uses.callees.iter().filter_map(|callee| private.get(callee)).max();
            let sizes = self.module.functions[function].slots.values().map(|slot| slot.size);
            private.insert(function, total(sizes.chain(deepest.copied())));
            locals.extend(&uses.locals);
            has_sub_groups |= uses.has_sub_groups;
        }
        let local = total(locals.into_iter().map(|local: Global| self.module.globals[local].size));
        Footprint { local, private: private[&root], has_sub_groups }
    }
}

impl Uses {
    fn of(module: &Module, function: FunctionId) -> Self {
        let mut uses = Self::default();
        for value in module.functions[function].values.values() {
            match value.op {
                Op::Call(callee, _) if module.functions.is_valid(callee) => {
                    uses.callees.push(callee)
                }
                Op::Global(global)
                    if module
                        .globals
                        .get(global)
                        .is_some_and(|data| data.space == Space::Local) =>
                {
                    uses.locals.push(global);
                }
                ref op => uses.has_sub_groups |= op.involves_sub_group(),
            }
        }
        uses.callees.sort_unstable();
        uses.callees.dedup();
        uses
    }
}

/// Each kernel's footprint, or a line for each limit that the module is past.
pub(crate) fn check_limits(module: &Module) -> Result<Vec<Footprint>, String> {
    let mut problems = String::new();
    let mut check = |subject: &dyn Fn() -> String, memory, needed: u64, limit| {
        if needed > limit {
            let subject = subject();
            problems +=
                &format!("{subject} needs {needed} bytes of {memory}; the limit is {limit}\n");
        }
    };
    let shared = module.globals.values().filter(|global| global.space != Space::Local);
    let needed = total(shared.map(|global| global.size));
    check(&|| "the program".into(), "constant and global memory", needed, limits::PROGRAM_MEMORY);
    let mut survey = Survey::new(module);
    let footprints = module.kernels.iter().map(|kernel| {
        let footprint = survey.footprint(kernel.function);
        let subject = || format!("kernel `{}`", kernel.name);
        check(&subject, "local memory", footprint.local, limits::LOCAL_MEMORY);
        check(&subject, "private memory", footprint.private, limits::PRIVATE_MEMORY);
        footprint
    });
    let footprints = footprints.collect();
    if let Err(error) = passes::check_inlined_size(module) {
        problems += &format!("{error}\n");
    }
    if problems.is_empty() { Ok(footprints) } else { Err(problems) }
}

pub(crate) fn total(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::saturating_add)
}
