//! Functions: their signatures, their entries and exits, and calls to them.

use cranecl_ir::aggregate::MAX_SCALARIZED_BYTES;
use cranecl_ir::{self as ir, Cell, ConvertOp, ImageShape, Linkage, Space, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::memory::{Address, layout};
use super::variables::Home;
use super::{Lowerer, Unit, Words};
use crate::arithmetic::Machine;
use crate::program::{BuiltinId, FunctionId, List, NodeId, ObjectId, Stop, VariableId};
use crate::source::Span;
use crate::types::{Kind, TypeId, Types};

/// Who calls a function. The two differ only for a kernel that takes an aggregate.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Convention {
    Call,
    /// Each aggregate is a pointer to constant memory.
    Launch,
}

/// How a value crosses a call.
pub(super) enum Passing {
    Words,
    Cells(Vec<(u64, Cell)>),
    Pointer,
}

pub(super) fn word_types(types: &Types, ty: TypeId) -> SmallVec<[Type; 16]> {
    match (types.cells(ty), types.kind(ty)) {
        (Some((cell, count)), _) => smallvec![cell.ty(); count.into()],
        (None, Kind::Image(..)) => SmallVec::from_slice(&ImageShape::WORDS),
        (None, Kind::Pipe(..)) => smallvec![Type::Ptr],
        (None, _) => SmallVec::new(),
    }
}

pub(super) fn passing(types: &Types, ty: TypeId, convention: Convention) -> Passing {
    if !types.is_aggregate(ty) {
        Passing::Words
    } else if convention == Convention::Call && types.size(ty) <= MAX_SCALARIZED_BYTES {
        Passing::Cells(layout(types, ty))
    } else {
        Passing::Pointer
    }
}

impl Unit<'_, '_> {
    /// The IR function for one that is used at `span`. Its body is lowered later.
    pub(super) fn function(
        &mut self,
        id: FunctionId,
        convention: Convention,
        span: Span,
    ) -> ir::FunctionId {
        let (function, types) = (&self.program.functions[id], &self.program.types);
        let convention = self.convention(id, convention);
        if let Some(&known) = self.functions.get(&(id, convention)) {
            return known;
        }
        let (mut params, mut results) = (Vec::new(), Vec::new());
        let declared = function.params.iter().map(|&ty| (ty, false));
        for (ty, is_result) in [(function.result, true)].into_iter().chain(declared) {
            let words = if is_result { &mut results } else { &mut params };
            match passing(types, ty, convention) {
                Passing::Words => words.extend(word_types(types, ty)),
                Passing::Cells(cells) => words.extend(cells.iter().map(|(_, cell)| cell.ty())),
                Passing::Pointer => params.push(Type::Ptr),
            }
        }
        let mut lowered = ir::Function::new(self.symbol(id, convention), params, results);
        lowered.inlining = function.inlining;
        let is_hidden = function.is_static || function.is_only_inline;
        lowered.linkage = match function.body {
            None => Linkage::Imported,
            Some(_) if is_hidden && function.kernel.is_none() => Linkage::Internal,
            Some(_)
                if function.is_weak
                    && function.kernel.is_none()
                    && self.context.options.is_linked_later =>
            {
                Linkage::Weak
            }
            Some(_) => Linkage::Exported,
        };
        let lowered = self.module.functions.push(lowered);
        self.functions.insert((id, convention), lowered);
        if function.body.is_some() {
            self.pending_functions.push((id, convention, lowered));
        } else {
            let name = self.context.symbols[function.name].to_owned();
            self.require_definition(&name, span, function.span);
        }
        lowered
    }

    /// The convention that a function has for a caller of the `wanted` one.
    pub(super) fn convention(&self, id: FunctionId, wanted: Convention) -> Convention {
        let mut params = self.program.functions[id].params.iter();
        if params.any(|&ty| self.program.types.is_aggregate(ty)) {
            wanted
        } else {
            Convention::Call
        }
    }

    /// A name that tells overloads apart, and is the same in every unit.
    fn symbol(&self, id: FunctionId, convention: Convention) -> String {
        let (function, symbols) = (&self.program.functions[id], &self.context.symbols);
        let mut name = symbols[function.name].to_owned();
        if name.is_empty() {
            name = format!("block.{}", id.as_u32());
        }
        if function.is_overloadable {
            for &ty in &function.params {
                let spelling = self.program.types.describe(ty.into(), symbols).replace('*', "ptr");
                name.push('.');
                name.extend(spelling.chars().map(|it| if it.is_alphanumeric() { it } else { '_' }));
            }
        }
        if convention == Convention::Launch {
            name.push_str(".launch");
        }
        name
    }

    pub(super) fn define_function(
        &mut self,
        id: FunctionId,
        convention: Convention,
        lowered: ir::FunctionId,
    ) {
        let program = self.program;
        let source = &program.functions[id];
        let Some(body) = &source.body else { return };
        let mut function = self.module.functions[lowered].clone();
        let params: Vec<_> =
            (0..function.params.len()).map(|index| function.param(index)).collect();
        let mut lowerer = Lowerer::new(self, &mut function);
        lowerer.locate(source.span);
        let mut params = params.into_iter();
        if let Passing::Pointer = passing(&program.types, source.result, convention) {
            lowerer.result_address = params.next();
        }
        for &variable in &body.params {
            lowerer.receive(variable, convention, &mut params);
        }
        lowerer.open_block(body.block);
        lowerer.return_value(None);
        lowerer.prune_phis();
        let (escapes, calls, assembly) = (lowerer.flow.escapes, lowerer.calls, lowerer.assembly);
        self.assembly.extend(assembly.map(|span| (id, span)));
        self.calls[id] = calls;
        self.escapes.extend((!escapes.is_empty()).then_some((lowered, escapes)));
        self.library.pair_sines(&mut self.module, &mut function);
        self.module.functions[lowered] = function;
    }
}

impl Lowerer<'_, '_, '_> {
    fn receive(
        &mut self,
        id: VariableId,
        convention: Convention,
        params: &mut impl Iterator<Item = Value>,
    ) {
        let variable = &self.program.variables[id];
        let ty = variable.ty.id;
        match passing(&self.program.types, ty, convention) {
            Passing::Words => {
                let words: Words = params.take(self.word_types(ty).len()).collect();
                let home = self.allocate(id);
                self.define(id, home, &words);
            }
            Passing::Cells(cells) => {
                if let Home::Memory(target) = self.allocate(id) {
                    self.store_cells(target, &cells, params);
                }
            }
            Passing::Pointer => {
                let is_launch = convention == Convention::Launch;
                let space = if is_launch { Space::Constant } else { Space::Private };
                let Some(source) = params.next().map(|it| Address::new(it, space)) else { return };
                if !is_launch || !(variable.is_written || variable.is_addressed) {
                    self.unit.variables.set_home(id, Home::Memory(source));
                } else if let Home::Memory(target) = self.allocate(id) {
                    self.copy(target, Some(source), ty);
                }
            }
        }
    }

    /// Ends the block with a return. A missing value is zero.
    pub(super) fn return_value(&mut self, value: Option<NodeId>) {
        let mut results = Vec::new();
        match (value, self.result_address) {
            (Some(value), Some(room)) => {
                self.store_value(Address::new(room, Space::Private), value)
            }
            (Some(value), None) => self.pass(value, &mut results),
            (None, _) => {
                let types = self.builder.function.results.clone();
                results.extend(types.into_iter().map(|ty| self.constant(ty, 0)));
            }
        }
        self.leave(results);
    }

    /// Calls a function. An aggregate result goes to `room`, which is private memory.
    pub(super) fn call(
        &mut self,
        callee: FunctionId,
        arguments: List,
        span: Span,
        room: Option<Address>,
    ) -> Words {
        let program = self.program;
        let result = passing(&program.types, program.functions[callee].result, Convention::Call);
        let mut words = Vec::new();
        if let (Passing::Pointer, Some(room)) = (&result, room) {
            words.push(self.pointer_to(room));
        }
        for &argument in program.list(arguments) {
            self.pass(argument, &mut words);
        }
        self.locate(span);
        if self.flow.is_dead {
            return self.zeros(program.functions[callee].result);
        }
        self.calls.push((callee, span));
        let callee = self.unit.function(callee, Convention::Call, span);
        let results = self.builder.call(callee, words, &self.unit.module.functions[callee].results);
        if let (Passing::Cells(cells), Some(room)) = (result, room) {
            self.store_cells(room, &cells, &mut results.iter().copied());
        }
        results.into()
    }

    pub(super) fn builtin(&mut self, builtin: BuiltinId, arguments: List, span: Span) -> Words {
        let program = self.program;
        let mut words = SmallVec::<[Value; 16]>::new();
        for &argument in program.list(arguments) {
            match program.ty(argument) {
                TypeId::BOOL => words.push(self.truth(argument)),
                _ => words.extend(self.words(argument)),
            }
        }
        self.locate(span);
        let overload = &program.builtins[builtin];
        let results = self.study(overload, &words, span).unwrap_or_else(|| {
            let Unit { library, module, .. } = &mut *self.unit;
            library.emit(module, &mut self.builder, overload, &words)
        });
        let as_integer = |result| match self.builder.ty(result) {
            Type::Bool => self.convert(ConvertOp::ZeroExtend, result, Type::I32),
            _ => result,
        };
        results.into_iter().map(as_integer).collect()
    }

    pub(super) fn printf(
        &mut self,
        format: Option<ObjectId>,
        arguments: List,
        span: Span,
    ) -> Words {
        let program = self.program;
        let arguments = program.list(arguments);
        let types: Vec<_> =
            arguments.iter().map(|&it| program.types.to_library(program.ty(it))).collect();
        let words: Vec<_> = arguments.iter().flat_map(|&argument| self.words(argument)).collect();
        self.locate(span);
        let Unit { library, module, .. } = &mut *self.unit;
        let format = format.map(|it| program.objects[it].text());
        smallvec![library.emit_printf(module, &mut self.builder, format, &types, &words)]
    }

    pub(super) fn stop(&mut self, stop: Stop, span: Span) -> Words {
        match stop {
            _ if self.flow.is_dead => {}
            Stop::Assembly => _ = self.assembly.get_or_insert(span),
            Stop::Trap => {
                self.locate(span);
                let (place, sources) = (self.builder.position, &self.unit.context.sources);
                let text = format!(
                    "{}:{}:{}",
                    sources.file(place.file.into()).name,
                    place.line,
                    place.column
                )
                .into();
                let call = self.unit.module.host_calls.push(ir::HostCallData {
                    name: ir::HostCallData::TRAP.into(),
                    text,
                    result: Type::Void,
                });
                self.builder.push(ir::Op::Host(call, Vec::new()), Type::Void);
                self.return_value(None);
                self.note_escape();
                self.enter_dead_code();
            }
        }
        Words::new()
    }

    /// Evaluates an argument or a result into the words that carry it.
    fn pass(&mut self, value: NodeId, words: &mut Vec<Value>) {
        let node = &self.program.nodes[value];
        match passing(&self.program.types, node.ty.id, Convention::Call) {
            Passing::Words => words.extend(self.words(value)),
            Passing::Cells(cells) => {
                let source = self.address(value);
                self.locate(node.span);
                words.extend(cells.iter().map(|&(at, cell)| self.load_cell(source.plus(at), cell)));
            }
            Passing::Pointer => {
                let copy = self.temporary(node.ty.id);
                self.store_value(copy, value);
                words.push(self.pointer_to(copy));
            }
        }
    }

    pub(super) fn store_cells(
        &mut self,
        target: Address,
        cells: &[(u64, Cell)],
        words: &mut impl Iterator<Item = Value>,
    ) {
        for (&(offset, cell), word) in cells.iter().zip(words) {
            self.store_cell(target.plus(offset), cell, word);
        }
    }
}
