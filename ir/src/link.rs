//! Joins translation units into one module.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::passes::convergence::drop_needless_back_edges;
use crate::text::Keyword;
use crate::verifier::reachable_operations;
use crate::{
    Function, FunctionId, Global, GlobalData, HostCall, Linkage, Module, Op, Position, Type,
};

/// What a link is to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkTarget {
    /// A program that can run: whatever its kernels reach is defined.
    Executable,
    /// A unit that will be linked again, and may still import symbols.
    Library,
}

/// Why units could not be linked. It prints as one line for each problem.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", problems.join("\n"))]
pub struct LinkError {
    problems: Vec<String>,
}

/// Resolves each unit's imports against the others' exports. The units are valid.
pub fn link(mut units: Vec<Module>, target: LinkTarget) -> Result<Module, LinkError> {
    resolve_weak(&mut units, target);
    let imports = |unit: &Module| unit.functions.values().any(|it| it.linkage == Linkage::Imported);
    let had_imports = units.iter().any(imports);
    let (mut module, mut problems) = match <[Module; 1]>::try_from(units) {
        Ok([unit]) => (unit, Vec::new()),
        Err(units) => merge(units),
    };
    if problems.is_empty() && target == LinkTarget::Executable {
        problems = undefined_symbols(&module);
        if had_imports && problems.is_empty() {
            drop_needless_back_edges(&mut module);
        }
    }
    if problems.is_empty() { Ok(module) } else { Err(LinkError { problems }) }
}

/// Makes an import of each weak definition that a strong or an earlier one overrides.
fn resolve_weak(units: &mut [Module], target: LinkTarget) {
    let symbols = || {
        units.iter().flat_map(|unit| {
            let functions = unit.functions.values().map(|it| (&it.name, it.linkage));
            functions.chain(unit.globals.values().map(|it| (&it.name, it.linkage)))
        })
    };
    if symbols().all(|it| it.1 != Linkage::Weak) {
        return;
    }
    let mut defined: FxHashSet<String> =
        symbols().filter(|it| it.1 == Linkage::Exported).map(|it| it.0.clone()).collect();
    let kept = if target == LinkTarget::Executable { Linkage::Exported } else { Linkage::Weak };
    let mut resolve =
        |name: &String| if defined.insert(name.clone()) { kept } else { Linkage::Imported };
    for unit in units {
        unit.functions
            .values_mut()
            .filter(|it| it.linkage == Linkage::Weak)
            .for_each(|it| it.linkage = resolve(&it.name));
        unit.globals
            .values_mut()
            .filter(|it| it.linkage == Linkage::Weak)
            .for_each(|it| it.linkage = resolve(&it.name));
    }
}

fn merge(units: Vec<Module>) -> (Module, Vec<String>) {
    let mut linker = Linker::default();
    units.into_iter().for_each(|unit| linker.add(unit));
    let Linker { mut module, mut problems, .. } = linker;
    if problems.is_empty()
        && let Err(cycle) = module.callees_first()
    {
        problems.push(cycle.describe(&module));
    }
    rename_clashes(&mut module);
    (module, problems)
}

#[derive(Default)]
struct Linker {
    module: Module,
    symbols: FxHashMap<String, Symbol>,
    kernel_names: FxHashSet<String>,
    problems: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Symbol {
    Function(FunctionId),
    Global(Global),
}

/// Where a unit's entities lie in the linked module.
struct Renumbering {
    functions: PrimaryMap<FunctionId, FunctionId>,
    globals: PrimaryMap<Global, Global>,
    first_host_call: usize,
    files: Vec<u16>,
}

impl Linker {
    fn add(&mut self, unit: Module) {
        let ids = Renumbering {
            functions: unit.functions.values().map(|it| self.declare_function(it)).collect(),
            globals: unit.globals.values().map(|it| self.declare_global(it)).collect(),
            first_host_call: self.module.host_calls.len(),
            files: unit.files.into_iter().map(|file| self.add_file(file)).collect(),
        };
        for (_, call) in unit.host_calls {
            self.module.host_calls.push(call);
        }
        for (id, mut function) in unit.functions {
            if function.linkage != Linkage::Imported {
                ids.apply(&mut function);
                self.module.functions[ids.functions[id]] = function;
            }
        }
        for (id, mut global) in unit.globals {
            if global.linkage != Linkage::Imported {
                global.relocations.iter_mut().for_each(|it| it.target = ids.globals[it.target]);
                self.module.globals[ids.globals[id]] = global;
            }
        }
        for mut kernel in unit.kernels {
            if !self.kernel_names.insert(kernel.name.clone()) {
                if kernel.is_hidden() {
                    continue;
                }
                self.duplicate(&kernel.name);
            }
            kernel.function = ids.functions[kernel.function];
            self.module.kernels.push(kernel);
        }
    }

    fn add_file(&mut self, file: crate::SourceFile) -> u16 {
        let files = &mut self.module.files;
        let known = files.iter().position(|it| it.name == file.name && it.text == file.text);
        let index = known.unwrap_or_else(|| {
            files.push(file);
            files.len() - 1
        });
        u16::try_from(index).unwrap_or_else(|_| {
            self.report(format!("a program cannot have more than {} source files", 1 << 16));
            0
        })
    }

    fn declare_function(&mut self, function: &Function) -> FunctionId {
        let name = &function.name;
        match self.symbol(name, function.linkage) {
            Some(Symbol::Function(id)) => {
                let known = &self.module.functions[id];
                let (first, second) = (signature(known), signature(function));
                if [known.linkage, function.linkage] == [Linkage::Exported; 2] {
                    self.duplicate(name);
                } else if first != second {
                    self.mismatch(name, &first, &second);
                }
                return id;
            }
            Some(Symbol::Global(_)) => self.mismatch(name, "a variable", "a function"),
            None => {}
        }
        let mut declaration =
            Function::new(name, function.params.clone(), function.results.clone());
        declaration.linkage = Linkage::Imported;
        let id = self.module.functions.push(declaration);
        self.publish(name, function.linkage, Symbol::Function(id));
        id
    }

    fn declare_global(&mut self, global: &GlobalData) -> Global {
        let name = &global.name;
        match self.symbol(name, global.linkage) {
            Some(Symbol::Global(id)) => {
                let known = &self.module.globals[id];
                // `extern int table[];` gives no size.
                let is_unsized = |it: &GlobalData| it.linkage == Linkage::Imported && it.size == 0;
                let sizes_agree =
                    known.size == global.size || is_unsized(known) || is_unsized(global);
                if [known.linkage, global.linkage] == [Linkage::Exported; 2] {
                    self.duplicate(name);
                } else if known.space != global.space || !sizes_agree {
                    let describe = |it: &GlobalData| {
                        format!("{} bytes of {} memory", it.size, it.space.keyword())
                    };
                    self.mismatch(name, &describe(known), &describe(global));
                }
                return id;
            }
            Some(Symbol::Function(_)) => self.mismatch(name, "a function", "a variable"),
            None => {}
        }
        let id = self.module.globals.push(GlobalData {
            name: name.clone(),
            linkage: Linkage::Imported,
            initial: Default::default(),
            relocations: Vec::new(),
            ..*global
        });
        self.publish(name, global.linkage, Symbol::Global(id));
        id
    }

    fn symbol(&self, name: &str, linkage: Linkage) -> Option<Symbol> {
        self.symbols.get(name).copied().filter(|_| linkage != Linkage::Internal)
    }

    fn publish(&mut self, name: &str, linkage: Linkage, symbol: Symbol) {
        if linkage != Linkage::Internal {
            self.symbols.insert(name.into(), symbol);
        }
    }

    fn duplicate(&mut self, name: &str) {
        self.report(format!("duplicate symbol: `{name}` is defined in more than one unit"));
    }

    fn mismatch(&mut self, name: &str, first: &str, second: &str) {
        self.report(format!(
            "mismatched symbol: `{name}` is {first} in one unit, but {second} in another"
        ));
    }

    fn report(&mut self, problem: String) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }
}

impl Renumbering {
    fn apply(&self, function: &mut Function) {
        // Leaves are interned, so a global is replaced in its users and not in place.
        let mut leaves = FxHashMap::default();
        for value in function.values.keys() {
            if let Op::Global(global) = *function.op(value)
                && let Some(&linked) = self.globals.get(global)
            {
                leaves.insert(value, function.leaf(Op::Global(linked), Type::Ptr));
            }
        }
        let leaf = |value| leaves.get(&value).copied().unwrap_or(value);
        for data in function.values.values_mut().filter(|data| !data.op.is_leaf()) {
            data.op.map_operands(leaf);
            self.position(&mut data.position);
            match &mut data.op {
                Op::Call(callee, _) => *callee = *self.functions.get(*callee).unwrap_or(callee),
                Op::Host(call, _) => *call = HostCall::new(self.first_host_call + call.index()),
                _ => {}
            }
        }
        for block in function.blocks.values_mut() {
            block.terminator.map_operands(leaf);
            self.position(&mut block.position);
        }
    }

    fn position(&self, position: &mut Position) {
        if position.line != 0 {
            position.file = self.files.get(usize::from(position.file)).copied().unwrap_or(0);
        }
    }
}

fn signature(function: &Function) -> String {
    let list = |types: &[Type]| types.iter().map(|ty| ty.keyword()).collect::<Vec<_>>().join(", ");
    format!("a function ({}) -> ({})", list(&function.params), list(&function.results))
}

/// Gives new names to the internal functions whose names are taken.
fn rename_clashes(module: &mut Module) {
    let is_internal = |function: &Function| function.linkage == Linkage::Internal;
    let linked = module.functions.values().filter(|function| !is_internal(function));
    let mut taken: FxHashSet<String> = linked.map(|function| function.name.clone()).collect();
    for (id, function) in module.functions.iter_mut().filter(|(_, it)| is_internal(it)) {
        while !taken.insert(function.name.clone()) {
            function.name += &format!(".{}", id.index());
        }
    }
}

/// A problem for each import that a kernel reaches.
fn undefined_symbols(module: &Module) -> Vec<String> {
    let mut problems = Vec::new();
    let functions = module.functions.values().map(|function| function.linkage);
    let globals = module.globals.values().map(|global| global.linkage);
    if functions.chain(globals).all(|linkage| linkage != Linkage::Imported) {
        return problems;
    }
    let (mut seen_functions, mut seen_globals) = (EntitySet::new(), EntitySet::new());
    let roots = module.kernels.iter().rev();
    let mut work: Vec<_> = roots.map(|it| (Symbol::Function(it.function), &it.name)).collect();
    while let Some((symbol, user)) = work.pop() {
        let (name, linkage) = match symbol {
            Symbol::Function(id) if seen_functions.insert(id) => {
                let function = &module.functions[id];
                reachable_operations(function, |_, op| match *op {
                    Op::Call(callee, _) => work.push((Symbol::Function(callee), &function.name)),
                    Op::Global(global) => work.push((Symbol::Global(global), &function.name)),
                    _ => {}
                });
                (&function.name, function.linkage)
            }
            Symbol::Global(id) if seen_globals.insert(id) => {
                let global = &module.globals[id];
                let targets = global.relocations.iter();
                work.extend(targets.map(|pointer| (Symbol::Global(pointer.target), &global.name)));
                (&global.name, global.linkage)
            }
            _ => continue,
        };
        if linkage == Linkage::Imported {
            problems.push(format!(
                "undefined symbol: `{name}` is used by `{user}`, but is declared and never defined"
            ));
        }
    }
    problems
}
