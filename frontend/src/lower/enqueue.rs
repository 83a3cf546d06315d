//! Evaluates the arguments of device queues' functions into words, and turns blocks into kernels.

use std::hash::{DefaultHasher, Hash, Hasher};

use cranecl_ir::{Space, Type, Value};
use cranecl_stdlib::enqueue::{self, Command, narrow, widen};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::call::{Convention, Passing, passing, word_types};
use super::memory::{Address, layout};
use super::{Lowerer, Unit, Words};
use crate::program::{FunctionId, List, NodeId, Request};
use crate::source::Span;
use crate::types::TypeId;

/// The blocks that need a kernel.
#[derive(Default)]
pub(super) struct BlockKernels {
    known: FxHashSet<FunctionId>,
    pub pending: Vec<FunctionId>,
    /// Tells this unit's kernels from those of the units that it is linked with.
    suffix: Option<String>,
}

impl Unit<'_, '_> {
    /// The name of the kernel that runs a block. It is defined later.
    fn block_kernel(&mut self, block: FunctionId) -> String {
        if self.block_kernels.known.insert(block) {
            self.block_kernels.pending.push(block);
        }
        let context = &*self.context;
        let suffix = self.block_kernels.suffix.get_or_insert_with(|| {
            if !context.options.is_linked_later {
                return String::new();
            }
            let mut hasher = DefaultHasher::new();
            context.sources.files().iter().for_each(|file| file.text.hash(&mut hasher));
            format!("{:?}", context.options).hash(&mut hasher);
            format!(".{:016x}", hasher.finish())
        });
        format!("^block.{}{suffix}", block.as_u32())
    }

    /// Adds a kernel that rebuilds a block's captures from its parameters, and calls the block.
    pub(super) fn define_block_kernel(&mut self, block: FunctionId) {
        let program = self.program;
        let (source, types) = (&program.functions[block], &program.types);
        let (locals, mut names) = (source.own_params().len(), Vec::new());
        for capture in &source.captures {
            let variable = &program.variables[capture.copy];
            let ty = capture.array.unwrap_or(variable.ty.id);
            let count = match types.is_aggregate(ty) {
                true => layout(types, ty).len(),
                false => word_types(types, ty).len(),
            };
            for _ in 0..count {
                names.push(format!(
                    "{}.{}",
                    &self.context.symbols[variable.name],
                    locals + names.len()
                ));
            }
        }

        let name = self.block_kernel(block);
        let id = enqueue::add_block_kernel(&mut self.module, name, locals, names);
        let mut function = self.module.functions[id].clone();
        let mut words =
            (0..function.params.len()).map(|it| function.param(it)).collect::<Vec<_>>().into_iter();
        let mut arguments: Vec<_> = words.by_ref().take(locals).collect();
        let mut lowerer = Lowerer::new(self, &mut function);
        lowerer.locate(source.span);
        for capture in &source.captures {
            let ty = capture.array.unwrap_or(program.variables[capture.copy].ty.id);
            lowerer.unpack(ty, capture.array.is_some(), &mut words, &mut arguments);
        }
        let callee = lowerer.unit.function(block, Convention::Call, source.span);
        lowerer.builder.call(callee, arguments, &[]);
        lowerer.leave(Vec::new());
        self.module.functions[id] = function;
    }
}

impl Lowerer<'_, '_, '_> {
    pub(super) fn request(
        &mut self,
        request: Request,
        arguments: List,
        result: TypeId,
        span: Span,
    ) -> Words {
        let program = self.program;
        let arguments = program.list(arguments);
        let block = arguments.iter().find_map(|&it| program.types.literal(program.ty(it)));
        let kernel = block.map(|block| self.unit.block_kernel(block)).unwrap_or_default();
        let mut words = Vec::new();
        match (request, arguments, block) {
            (
                Request::Enqueue,
                &[queue, flags, range, count, list, event, ref rest @ ..],
                Some(block),
            ) => {
                let mut tail = Vec::new();
                self.pack(queue, &mut words);
                self.pack(flags, &mut words);
                self.pack(range, &mut tail);
                let events = [count, list, event].map(|it| self.scalar(it));
                self.pack_block(block, rest, &mut tail);
                self.command(Some(&kernel), words, events, tail, span)
            }
            (Request::Marker, &[queue, count, list, event], _) => {
                self.pack(queue, &mut words);
                let events = [count, list, event].map(|it| self.scalar(it));
                self.command(None, words, events, Vec::new(), span)
            }
            _ => {
                arguments.iter().for_each(|&argument| self.pack(argument, &mut words));
                self.locate(span);
                let ty = self.word_types(result).first().copied();
                let Unit { library, module, .. } = &mut *self.unit;
                let answer = library.template(module, &mut self.builder, |b| {
                    enqueue::request(b, request, &kernel, words, ty.unwrap_or(Type::Void))
                });
                ty.map(|_| answer).into_iter().collect()
            }
        }
    }

    fn command(
        &mut self,
        kernel: Option<&str>,
        head: Vec<Value>,
        events: [Value; 3],
        tail: Vec<Value>,
        span: Span,
    ) -> Words {
        self.locate(span);
        let Unit { library, module, context, .. } = &mut *self.unit;
        let command = Command { kernel, head, events, tail, is_exact: context.options.debug };
        smallvec![library.template(module, &mut self.builder, |b| command.emit(b))]
    }

    /// Evaluates a block, its sizes and its captures. An array outlives the caller only as a copy.
    fn pack_block(&mut self, block: FunctionId, arguments: &[NodeId], words: &mut Vec<Value>) {
        let captures = &self.program.functions[block].captures;
        let (own, captured) = arguments.split_at(arguments.len() - captures.len());
        own.iter().for_each(|&argument| self.pack(argument, words));
        for (capture, &value) in captures.iter().zip(captured) {
            match capture.array {
                Some(array) => {
                    let source = self.target(value, Space::Private);
                    self.pack_memory(source, array, words);
                }
                None => self.pack(value, words),
            }
        }
    }

    /// Evaluates anything into 64-bit integers, one for each component or cell.
    fn pack(&mut self, value: NodeId, words: &mut Vec<Value>) {
        let ty = self.program.ty(value);
        if self.program.types.is_aggregate(ty) {
            let source = self.address(value);
            return self.pack_memory(source, ty, words);
        }
        words.extend(self.words(value).into_iter().map(|word| widen(&mut self.builder, word)));
    }

    fn pack_memory(&mut self, source: Address, ty: TypeId, words: &mut Vec<Value>) {
        for (offset, cell) in layout(&self.program.types, ty) {
            let word = self.load_cell(source.plus(offset), cell);
            words.push(widen(&mut self.builder, word));
        }
    }

    /// Undoes [`Self::pack`], and adds the value to the arguments of a call.
    fn unpack(
        &mut self,
        ty: TypeId,
        is_by_address: bool,
        words: &mut impl Iterator<Item = Value>,
        arguments: &mut Vec<Value>,
    ) {
        let types = &self.program.types;
        let mut take = |lowerer: &mut Self, types: &mut dyn Iterator<Item = Type>| -> Vec<Value> {
            types
                .zip(&mut *words)
                .map(|(ty, word)| narrow(&mut lowerer.builder, word, ty))
                .collect()
        };
        match passing(types, ty, Convention::Call) {
            Passing::Words => arguments.extend(take(self, &mut word_types(types, ty).into_iter())),
            Passing::Cells(cells) if !is_by_address => {
                arguments.extend(take(self, &mut cells.iter().map(|(_, cell)| cell.ty())));
            }
            _ => {
                let (cells, room) = (layout(types, ty), self.temporary(ty));
                let contents = take(self, &mut cells.iter().map(|(_, cell)| cell.ty()));
                self.store_cells(room, &cells, &mut contents.into_iter());
                arguments.push(self.pointer_to(room));
            }
        }
    }
}
