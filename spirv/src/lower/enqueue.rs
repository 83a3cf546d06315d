//! Device-side enqueue.
//!
//! An enqueued block runs as a hidden kernel. Its *literal*, the struct of what it captures,
//! is passed to that kernel as 64-bit arguments and rebuilt there in private memory.

use std::hash::{DefaultHasher, Hash, Hasher};

use cranecl_ir::aggregate::add_bytes;
use cranecl_ir::{
    self as ir, BinaryOp, Builder, Cell, Element, Function, Request, Space, Terminator, Value,
};
use cranecl_stdlib::enqueue::{self, Command, widen};
use rspirv::spirv::Op;

use super::call::Convention;
use super::memory::Address;
use super::types::Kind;
use super::{Lowerer, Words};
use crate::binary::{Id, Instruction};
use crate::error::{Result, refuse, require};

/// The words of an `ndrange_t`: its dimensions, and three each of offset, global and local size.
const RANGE_WORDS: usize = 10;
/// The alignment of the largest vector.
const LITERAL_ALIGN: u32 = 128;

impl Lowerer<'_, '_> {
    /// `None` unless `it` is an instruction of device-side enqueue.
    pub(super) fn enqueue(&mut self, it: &Instruction<'_>) -> Result<Option<Words>> {
        let request = match it.op {
            Op::EnqueueKernel | Op::EnqueueMarker => return self.command(it).map(Some),
            Op::BuildNDRange => return self.build_range(it).map(Some),
            Op::GetDefaultQueue => Request::DefaultQueue,
            Op::CreateUserEvent => Request::CreateUserEvent,
            Op::RetainEvent => Request::RetainEvent,
            Op::ReleaseEvent => Request::ReleaseEvent,
            Op::IsValidEvent => Request::IsValidEvent,
            Op::SetUserEventStatus => Request::SetUserEventStatus,
            Op::CaptureEventProfilingInfo => Request::CaptureProfile,
            Op::GetKernelWorkGroupSize => Request::WorkGroupSize,
            Op::GetKernelPreferredWorkGroupSizeMultiple => Request::PreferredMultiple,
            Op::GetKernelNDrangeSubGroupCount => Request::SubGroupCount,
            Op::GetKernelNDrangeMaxSubGroupSize => Request::MaxSubGroupSize,
            Op::GetKernelMaxNumSubgroups => Request::MostSubGroups,
            Op::GetKernelLocalSizeForSubgroupCount => Request::LocalSizeForSubGroups,
            _ => return Ok(None),
        };
        let (kernel, words) = match request {
            Request::WorkGroupSize | Request::PreferredMultiple | Request::MostSubGroups => {
                (self.block_kernel(it.word(0)?, it.word(2)?)?.0, Vec::new())
            }
            Request::SubGroupCount | Request::MaxSubGroupSize => {
                (self.block_kernel(it.word(1)?, it.word(3)?)?.0, self.range(it.word(0)?)?)
            }
            Request::LocalSizeForSubGroups => {
                (self.block_kernel(it.word(1)?, it.word(3)?)?.0, self.host_words(&[it.word(0)?])?)
            }
            _ => (String::new(), self.host_words(it.operands)?),
        };
        let ty = (it.ty != 0).then(|| self.unit.ty(it.ty)).transpose()?;
        let leaf =
            ty.map(|ty| self.unit.leaves(&ty)).transpose()?.and_then(|it| it.first().copied());
        let result = leaf.map_or(ir::Type::Void, |it| it.cell.ty());
        let answer = self.template(|b| enqueue::request(b, request, &kernel, words, result));
        Ok(Some(
            leaf.map(|it| if it.ty == ir::Type::Bool { self.truth(answer) } else { answer })
                .into_iter()
                .collect(),
        ))
    }

    fn host_words(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        let words = self.concatenate(ids)?;
        Ok(self.widened(words))
    }

    fn widened(&mut self, words: Words) -> Vec<Value> {
        let one = |word| {
            let word = self.without_bool(word);
            widen(&mut self.builder, word)
        };
        words.into_iter().map(one).collect()
    }

    /// The words of an operand, or of what it points to.
    fn contents(&mut self, id: Id) -> Result<Words> {
        let operand = self.operand(id)?;
        let Kind::Pointer(..) = operand.ty.kind else { return Ok(operand.words) };
        let (address, ty) = self.address(id)?;
        self.load_words(address, &ty)
    }

    fn range(&mut self, id: Id) -> Result<Vec<Value>> {
        let words = self.contents(id)?;
        require!(words.len() == RANGE_WORDS, "%{id} is not an `ndrange_t`");
        Ok(self.widened(words))
    }

    fn build_range(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let [global, local, offset] = it.words()?.map(|id| self.contents(id));
        let (global, local, offset) = (global?, local?, offset?);
        let [zero, one] = [0, 1].map(|it| self.builder.int(ir::Type::I64, it));
        let Some(&first) = local.first().filter(|&&it| self.builder.ty(it) == ir::Type::I64) else {
            refuse!("the sizes have to be `size_t`s")
        };
        // A local size of all zeros leaves the choice to the runtime.
        let unused_local = self.builder.binary(BinaryOp::UMin, first, one);
        let mut words = Words::from_elem(self.builder.int(ir::Type::I32, global.len() as i64), 1);
        for (mut sizes, unused) in [(offset, zero), (global, one), (local, unused_local)] {
            sizes.resize(3, unused);
            words.extend(sizes);
        }
        Ok(words)
    }

    fn command(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let is_kernel = it.op == Op::EnqueueKernel;
        let first = if is_kernel { 3 } else { 1 };
        let count = self.integer(it.word(first)?, Element::Uint)?.words[0];
        let events = [
            count,
            self.address(it.word(first + 1)?)?.0.pointer,
            self.address(it.word(first + 2)?)?.0.pointer,
        ];
        let (head, mut kernel, mut tail) =
            (self.host_words(&it.operands[..first.min(2)])?, None, Vec::new());
        if is_kernel {
            let [_, _, range, _, _, _, invoke, literal, size, _] = it.words()?;
            let ((name, cells), (literal, _)) =
                (self.block_kernel(invoke, size)?, self.address(literal)?);
            (kernel, tail) = (Some(name), self.range(range)?);
            for &size in it.rest(10) {
                let words = self.contents(size)?;
                tail.extend(self.widened(words));
            }
            let words = cells.into_iter().map(|cell| self.load_cell(literal, cell)).collect();
            tail.extend(self.widened(words));
        }
        let command = Command {
            kernel: kernel.as_deref(),
            head,
            events,
            tail,
            is_exact: self.unit.options.debug,
        };
        Ok(Words::from_elem(self.template(|b| command.emit(b)), 1))
    }

    /// The name of the kernel that runs a block, and the cells of the block's literal.
    fn block_kernel(&mut self, invoke: Id, size: Id) -> Result<(String, Vec<(u64, Cell)>)> {
        let (callee, size) = (self.unit.function(invoke, Convention::Call)?, self.literal(size)?);
        self.unit.spend(size)?;
        let mut cells: Vec<_> = (0..size / 8).map(|index| (8 * index, Cell::I64)).collect();
        add_bytes(size & !7, size, &mut cells);
        let function = &self.unit.module.functions[callee.id];
        let takes_pointers =
            !function.params.is_empty() && function.params.iter().all(|&it| it == ir::Type::Ptr);
        require!(
            takes_pointers && function.results.is_empty(),
            "a block takes only pointers, and has no result"
        );
        let locals = function.params.len() - 1;
        if let Some(known) = self.unit.block_kernels.get(&(invoke, size)) {
            return Ok((known.clone(), cells));
        }
        // The hash tells this unit's kernels from those of the units that it is linked with.
        let hash = *self.unit.hash.get_or_insert_with(|| {
            let mut hasher = DefaultHasher::new();
            (self.unit.declarations.words, &self.unit.options.constants).hash(&mut hasher);
            hasher.finish()
        });
        let name = format!("^block.{invoke}.{size}.{hash:016x}");
        let captures = cells.iter().map(|(offset, _)| format!("literal.{offset}")).collect();
        let id = enqueue::add_block_kernel(&mut self.unit.module, name.clone(), locals, captures);
        let mut builder = Builder::new(&mut self.unit.module.functions[id], Function::ENTRY);
        let room = Address::new(builder.slot("block", size, LITERAL_ALIGN), Space::Private);
        for (index, &(offset, cell)) in (locals..).zip(&cells) {
            let word = builder.function.param(index);
            let (word, address) = (
                enqueue::narrow(&mut builder, word, cell.ty()),
                builder.ptr_offset(room.pointer, offset as i64),
            );
            builder.store(ir::Access::new(cell, room.space), address, word);
        }
        let arguments = [room.pointer]
            .into_iter()
            .chain((0..locals).map(|index| builder.function.param(index)))
            .collect();
        builder.call(callee.id, arguments, &[]);
        builder.terminate(Terminator::Return(Vec::new()));
        self.unit.block_kernels.insert((invoke, size), name.clone());
        Ok((name, cells))
    }
}
