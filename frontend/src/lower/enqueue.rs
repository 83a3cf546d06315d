//! Lowers the functions of device queues to host calls, and enqueued blocks to kernels.
//!
//! Invariant: whatever passes to the host, and through it to a block's kernel, is a 64-bit integer.
//! The kernel's own loads and stores read wait lists and write events, so they can be checked.

use std::hash::{DefaultHasher, Hash, Hasher};

use cranecl_ir::{
    self as ir, BinaryOp, Cell, Condition, ConvertOp, Element, HostCallData, KernelParam, Linkage,
    Op, ParamKind, Space, Type, Value,
};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::call::{Convention, Passing, passing, word_types};
use super::memory::{Address, layout};
use super::{Lowerer, Unit, Words};
use crate::arithmetic::Machine;
use crate::program::{FunctionId, List, NodeId, Request};
use crate::source::Span;
use crate::types::TypeId;

/// `CLK_ENQUEUE_FAILURE`.
const FAILURE: i64 = -101;
/// A wait list that the host is to refuse.
const INVALID_LIST: i64 = -1;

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
        let local = ParamKind::Pointer { space: Space::Local, pointee: None, stride: 1 };
        let mut params: Vec<_> = (0..source.own_params().len())
            .map(|index| kernel_param(format!("local{index}"), "void*", local))
            .collect();
        let locals = params.len();
        for capture in &source.captures {
            let variable = &program.variables[capture.copy];
            let ty = capture.array.unwrap_or(variable.ty.id);
            let count = match types.is_aggregate(ty) {
                true => layout(types, ty).len(),
                false => word_types(types, ty).len(),
            };
            for _ in 0..count {
                let name = format!("{}.{}", &self.context.symbols[variable.name], params.len());
                let word = ParamKind::Value { element: Element::Ulong, components: 1 };
                params.push(kernel_param(name, "ulong", word));
            }
        }

        let name = self.block_kernel(block);
        let words = params.iter().flat_map(|param| param.kind.words()).collect();
        let mut function = ir::Function::new(&name, words, Vec::new());
        function.linkage = Linkage::Internal;
        let mut words =
            (0..params.len()).map(|it| function.param(it)).collect::<Vec<_>>().into_iter();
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
        self.module.kernels.push(ir::Kernel {
            name,
            function: self.module.functions.push(function),
            params,
            required_local_size: None,
            required_sub_group_size: None,
            attributes: String::new(),
        });
    }
}

fn kernel_param(name: String, type_name: &str, kind: ParamKind) -> KernelParam {
    KernelParam {
        name,
        type_name: type_name.into(),
        kind,
        qualifiers: Default::default(),
        content: Default::default(),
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
                self.command(request, &kernel, words, events, tail, span)
            }
            (Request::Marker, &[queue, count, list, event], _) => {
                self.pack(queue, &mut words);
                let events = [count, list, event].map(|it| self.scalar(it));
                self.command(request, &kernel, words, events, Vec::new(), span)
            }
            _ => {
                arguments.iter().for_each(|&argument| self.pack(argument, &mut words));
                self.locate(span);
                let types = self.word_types(result);
                let ty = if types.is_empty() { Type::Void } else { Type::I64 };
                let answer = self.host(request, &kernel, words, ty);
                types.into_iter().map(|ty| self.narrow_word(answer, ty)).collect()
            }
        }
    }

    /// Enqueues a kernel or a marker, stores its event if one is wanted, and gives the status.
    fn command(
        &mut self,
        request: Request,
        kernel: &str,
        mut words: Vec<Value>,
        [count, list, event]: [Value; 3],
        tail: Vec<Value>,
        span: Span,
    ) -> Words {
        self.locate(span);
        let (null, zero) = (self.constant(Type::Ptr, 0), self.constant(Type::I64, 0));
        let wants_event = self.compare(Condition::Ne, event, null);
        words.push(self.wait_list(count, list));
        words.push(self.convert(ConvertOp::ZeroExtend, wants_event, Type::I64));
        words.extend(tail);
        let answer = self.host(request, kernel, words, Type::I64);

        if event != null {
            let (store, next) = (self.add_block(), self.add_block());
            let has_event = self.compare(Condition::SLt, zero, answer);
            self.branch(has_event, store, next);
            self.enter(store);
            self.store_cell(Address::new(event, Space::Generic), Cell::I64, answer);
            self.jump(next);
            self.enter(next);
        }
        let has_failed = self.compare(Condition::SLt, answer, zero);
        let is_exact = self.unit.context.options.debug;
        let error = if is_exact { answer } else { self.builder.int(Type::I64, FAILURE) };
        let status = self.select(has_failed, error, zero);
        smallvec![self.narrow_word(status, Type::I32)]
    }

    /// Hands the host `count` events one by one, and gives the list that it has made of them.
    fn wait_list(&mut self, count: Value, events: Value) -> Value {
        let (null, zero) = (self.constant(Type::Ptr, 0), self.constant(Type::I64, 0));
        let invalid = self.builder.int(Type::I64, INVALID_LIST);
        let count = self.convert(ConvertOp::ZeroExtend, count, Type::I64);
        let is_empty = self.compare(Condition::Eq, count, zero);
        let is_null = self.compare(Condition::Eq, events, null);
        let disagree = self.binary(BinaryOp::Xor, is_empty, is_null);
        let first = self.select(disagree, invalid, zero);
        if count == zero {
            return first;
        }
        let [head, body, exit] = [(); 3].map(|()| self.add_block());
        self.jump(head);
        let entry = self.builder.block;
        self.enter(head);
        let [index, list] = [zero, first].map(|it| self.builder.phi(Type::I64, vec![(entry, it)]));
        let has_more = self.compare(Condition::ULt, index, count);
        let is_valid = self.compare(Condition::Ne, list, invalid);
        let goes_on = self.binary(BinaryOp::And, has_more, is_valid);
        self.branch(goes_on, body, exit);
        self.enter(body);
        let offset = self.builder.binary_constant(BinaryOp::Mul, index, 8);
        let address = Address::new(self.builder.ptr_add(events, offset), Space::Generic);
        let event = self.load_cell(address, Cell::I64);
        let longer = self.host(Request::WaitFor, "", vec![list, event], Type::I64);
        let next = self.builder.binary_constant(BinaryOp::Add, index, 1);
        self.builder.add_incoming(index, body, next);
        self.builder.add_incoming(list, body, longer);
        self.jump(head);
        self.enter(exit);
        list
    }

    fn host(&mut self, request: Request, text: &str, words: Vec<Value>, result: Type) -> Value {
        let data = HostCallData { name: request.name().into(), text: text.into(), result };
        let call = self.unit.module.host_calls.push(data);
        self.builder.push(Op::Host(call, words), result)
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
        words.extend(self.words(value).into_iter().map(|word| self.widen_word(word)));
    }

    fn pack_memory(&mut self, source: Address, ty: TypeId, words: &mut Vec<Value>) {
        for (offset, cell) in layout(&self.program.types, ty) {
            let word = self.load_cell(source.plus(offset), cell);
            words.push(self.widen_word(word));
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
            types.zip(&mut *words).map(|(ty, word)| lowerer.narrow_word(word, ty)).collect()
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

    fn widen_word(&mut self, word: Value) -> Value {
        match self.builder.ty(word) {
            Type::I64 => word,
            Type::I32 => self.convert(ConvertOp::SignExtend, word, Type::I64),
            Type::F32 => {
                let bits = self.convert(ConvertOp::Bitcast, word, Type::I32);
                self.widen_word(bits)
            }
            _ => self.convert(ConvertOp::Bitcast, word, Type::I64),
        }
    }

    fn narrow_word(&mut self, word: Value, to: Type) -> Value {
        match to {
            Type::I64 => word,
            Type::I32 => self.convert(ConvertOp::Truncate, word, to),
            Type::F32 => {
                let bits = self.narrow_word(word, Type::I32);
                self.convert(ConvertOp::Bitcast, bits, to)
            }
            _ => self.convert(ConvertOp::Bitcast, word, to),
        }
    }
}
