//! Turns a checked program into IR.
//!
//! Only what a kernel reaches is lowered, unless the unit is to be linked with others. Vectors and
//! images become one IR value for each component, and aggregates stay in memory.

mod call;
mod condition;
mod enqueue;
mod export;
mod expression;
mod flow;
mod forbidden;
mod machine;
mod math_calls;
mod memory;
mod statement;
mod variables;

use cranecl_ir::{self as ir, GlobalData, Linkage, Module, Relocation, Space};
use cranecl_stdlib::Library;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Context;
use crate::program::{Data, FunctionId, NodeId, ObjectId, Program};
use crate::source::Span;
use call::Convention;
use flow::Flow;
pub use math_calls::{MathCall, MathStudy};
use memory::Place;
use variables::Variables;

/// The components of a value that is no aggregate.
type Words = SmallVec<[ir::Value; 4]>;

/// Lowers a program that has no errors. It may still find that something has no definition.
pub fn lower(program: &Program, context: &mut Context) -> (Module, Vec<MathCall>) {
    let options = context.options;
    let mut unit = Unit {
        program,
        module: Module::default(),
        library: Library::new(options.library()),
        context,
        functions: FxHashMap::default(),
        pending_functions: Vec::new(),
        block_kernels: enqueue::BlockKernels::default(),
        globals: SecondaryMap::new(),
        pending_objects: Vec::new(),
        global_names: FxHashSet::default(),
        variables: Variables::default(),
        calls: SecondaryMap::new(),
        assembly: Vec::new(),
        escapes: Vec::new(),
        math_calls: Vec::new(),
        math_places: FxHashMap::default(),
        spans: FxHashMap::default(),
    };
    unit.add_roots();
    loop {
        if let Some((function, convention, id)) = unit.pending_functions.pop() {
            unit.define_function(function, convention, id);
        } else if let Some(block) = unit.block_kernels.pending.pop() {
            unit.define_block_kernel(block);
        } else {
            break;
        }
    }
    while let Some((object, global)) = unit.pending_objects.pop() {
        if let Some(data) = &program.objects[object].data {
            unit.fill_global(global, data.clone());
        }
    }
    unit.refuse_forbidden();
    if unit.context.diagnostics.has_errors() {
        return Default::default();
    }
    ir::keep_in_loops(&mut unit.module, &unit.escapes);
    if options.lints {
        crate::lint::find_divergent_barriers(&unit.module, &unit.spans, unit.context);
    }
    (unit.module, unit.math_calls)
}

/// The state that the functions of a unit share.
struct Unit<'a, 'c> {
    program: &'a Program,
    context: &'a mut Context<'c>,
    module: Module,
    library: Library,
    functions: FxHashMap<(FunctionId, Convention), ir::FunctionId>,
    pending_functions: Vec<(FunctionId, Convention, ir::FunctionId)>,
    block_kernels: enqueue::BlockKernels,
    globals: SecondaryMap<ObjectId, Option<ir::Global>>,
    pending_objects: Vec<(ObjectId, ir::Global)>,
    global_names: FxHashSet<String>,
    variables: Variables,
    /// Each function's calls, apart from those in dead code.
    calls: SecondaryMap<FunctionId, Vec<(FunctionId, Span)>>,
    /// The first live inline assembly of each function that has any.
    assembly: Vec<(FunctionId, Span)>,
    escapes: Vec<(ir::FunctionId, Vec<ir::Escape>)>,
    math_calls: Vec<MathCall>,
    /// The index in `math_calls` of each position and name.
    math_places: FxHashMap<(ir::Position, String), usize>,
    /// The last span that had each position, for the lints that work on IR. Empty without lints.
    spans: FxHashMap<ir::Position, Span>,
}

/// The state of the function that is being lowered.
struct Lowerer<'l, 'a, 'c> {
    program: &'a Program,
    unit: &'l mut Unit<'a, 'c>,
    builder: ir::Builder<'l>,
    flow: Flow,
    calls: Vec<(FunctionId, Span)>,
    assembly: Option<Span>,
    /// Where a large aggregate result goes.
    result_address: Option<ir::Value>,
    /// The targets of the compound assignments in progress, and what was read from each.
    updates: Vec<(NodeId, Place, Words)>,
}

impl Unit<'_, '_> {
    fn add_roots(&mut self) {
        let program = self.program;
        let is_linked_later = self.context.options.is_linked_later;
        let visible = program.objects.values().filter(|object| object.linkage != Linkage::Internal);
        self.global_names
            .extend(visible.map(|object| self.context.symbols[object.name].to_owned()));
        for &id in &program.definitions {
            let function = &program.functions[id];
            if let Some(kernel) = &function.kernel {
                let function_id = self.function(id, Convention::Launch, function.span);
                self.module.kernels.push(ir::Kernel {
                    name: self.context.symbols[function.name].to_owned(),
                    function: function_id,
                    params: kernel.params.clone(),
                    required_local_size: kernel.required_local_size,
                    required_sub_group_size: kernel.required_sub_group_size,
                    attributes: kernel.attributes.join(" "),
                });
            }
            if is_linked_later && !function.is_static && !function.is_only_inline {
                self.function(id, Convention::Call, function.span);
            }
        }
        program.exports.iter().for_each(|(id, params)| self.export(*id, params));
        for (id, object) in &program.objects {
            // A program's variables count toward its size even where no kernel uses them.
            let is_needed = is_linked_later || object.ty.space() == Space::Global;
            if is_needed && matches!(object.linkage, Linkage::Exported | Linkage::Weak) {
                self.global(id, object.span);
            }
        }
    }

    /// The IR global for an object that is used at `span`.
    fn global(&mut self, id: ObjectId, span: Span) -> ir::Global {
        if let Some(global) = self.globals[id] {
            return global;
        }
        let object = &self.program.objects[id];
        let name = self.context.symbols[object.name].to_owned();
        if object.linkage == Linkage::Imported {
            self.require_definition(&name, span, object.span);
        }
        let size = self.program.types.size(object.ty.id);
        let global = self.add_global(name, object.linkage, object.ty.space(), size, object.align);
        self.globals[id] = Some(global);
        self.pending_objects.push((id, global));
        global
    }

    fn add_global(
        &mut self,
        mut name: String,
        linkage: Linkage,
        space: Space,
        size: u64,
        align: u32,
    ) -> ir::Global {
        if linkage == Linkage::Internal && !self.global_names.insert(name.clone()) {
            name = format!("{name}.{}", self.module.globals.len());
        }
        let (initial, relocations) = Default::default();
        self.module.globals.push(GlobalData {
            name,
            linkage,
            space,
            size,
            align,
            initial,
            relocations,
        })
    }

    fn fill_global(&mut self, global: ir::Global, data: Data) {
        let relocate = |(offset, (object, addend)): (u64, (ObjectId, i64))| {
            let target = self.global(object, self.program.objects[object].span);
            Relocation { offset, target, addend }
        };
        let relocations = data.pointers.into_iter().map(relocate).collect();
        let global = &mut self.module.globals[global];
        (global.initial, global.relocations) = (data.bytes.into(), relocations);
    }

    /// Reports the use of something that is only declared, unless another unit may define it.
    fn require_definition(&mut self, name: &str, used: Span, declared: Span) {
        if !self.context.options.is_linked_later {
            let message = format!("`{name}` is declared but never defined");
            let report = self.context.diagnostics.error(used, message);
            if used != declared {
                report.label("used here").related(declared, "declared here");
            }
        }
    }
}

impl<'l, 'a, 'c> Lowerer<'l, 'a, 'c> {
    /// Starts at the entry of `function`. The library adds to the module meanwhile, so the function
    /// is built apart from it.
    fn new(unit: &'l mut Unit<'a, 'c>, function: &'l mut ir::Function) -> Self {
        unit.variables.start_function();
        Self {
            program: unit.program,
            unit,
            builder: ir::Builder::new(function, ir::Function::ENTRY),
            flow: Flow::default(),
            calls: Vec::new(),
            assembly: None,
            result_address: None,
            updates: Vec::new(),
        }
    }

    /// Gives the instructions that follow the position of `span`.
    fn locate(&mut self, span: Span) {
        self.builder.position = self.unit.context.sources.position(span);
        if self.unit.context.options.lints {
            self.unit.spans.insert(self.builder.position, span);
        }
    }
}
