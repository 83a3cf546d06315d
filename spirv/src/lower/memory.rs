//! Addresses, and the loads, stores and copies that use them.

use std::rc::Rc;

use cranecl_ir::aggregate::add_bytes;
use cranecl_ir::{self as ir, Access, BinaryOp, Cell, Element, Ordering, Space, Value};
use cranecl_stdlib::Pointee;
use rspirv::spirv::{MemoryAccess, Op};
use smallvec::smallvec;

use super::builtin::Argument;
use super::types::{Kind, Leaf, Type};
use super::{Lowerer, Operand, Target, Words};
use crate::binary::{Id, Instruction};
use crate::decorations::Marks;
use crate::error::{Result, require};

/// A larger copy is a loop.
const MAX_UNROLLED_BYTES: u64 = 512;
/// A copy loads this many cells before it stores them, so that neighbouring accesses can be merged.
const BATCH: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub pointer: Value,
    pub space: Space,
    is_volatile: bool,
}

impl Address {
    pub fn new(pointer: Value, space: Space) -> Self {
        Self { pointer, space, is_volatile: false }
    }

    fn access(self, cell: Cell) -> Access {
        // No other work-item can watch private or constant memory.
        let volatile = self.is_volatile && !matches!(self.space, Space::Private | Space::Constant);
        Access { cell, space: self.space, volatile }
    }
}

impl Lowerer<'_, '_> {
    /// Where a pointer points, and the type that it states.
    pub(super) fn address(&mut self, id: Id) -> Result<(Address, Rc<Type>)> {
        let pointer = self.operand(id)?;
        let (space, ty) = self.unit.pointee(&pointer.ty)?;
        Ok((Address::new(pointer.words[0], pointer.target.space.unwrap_or(space)), ty))
    }

    /// The same for an access, with the mask of its memory operands.
    fn accessed(&mut self, id: Id, operands: &[u32]) -> Result<(Address, Rc<Type>)> {
        let (address, ty) = self.address(id)?;
        let is_volatile =
            operands.first().is_some_and(|mask| mask & MemoryAccess::VOLATILE.bits() != 0)
                || address.space != Space::Private
                    && self.unit.declarations.decorations(id).marks.contains(Marks::VOLATILE);
        Ok((Address { is_volatile, ..address }, ty))
    }

    pub(super) fn load(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let ((address, _), ty) = (self.accessed(it.word(0)?, it.rest(1))?, self.unit.ty(it.ty)?);
        self.load_words(address, &ty)
    }

    pub(super) fn store(&mut self, it: &Instruction<'_>) -> Result {
        let ((address, _), value) =
            (self.accessed(it.word(0)?, it.rest(2))?, self.operand(it.word(1)?)?);
        self.store_words(address, &value.ty, &value.words)
    }

    pub(super) fn load_words(&mut self, address: Address, ty: &Type) -> Result<Words> {
        let leaves = self.unit.leaves(ty)?;
        let load = |leaf: &Leaf| {
            let word = self.load_cell(address, (leaf.offset, leaf.cell));
            if leaf.ty == ir::Type::Bool { self.truth(word) } else { word }
        };
        Ok(leaves.iter().map(load).collect())
    }

    pub(super) fn store_words(&mut self, address: Address, ty: &Type, words: &[Value]) -> Result {
        let leaves = self.unit.leaves(ty)?;
        require!(leaves.len() == words.len(), "the value is not of type {ty}");
        for (leaf, &word) in leaves.iter().zip(words) {
            let word = self.without_bool(word);
            self.store_cell(address, (leaf.offset, leaf.cell), word);
        }
        Ok(())
    }

    pub(super) fn load_cell(&mut self, address: Address, (offset, cell): (u64, Cell)) -> Value {
        let pointer = self.builder.ptr_offset(address.pointer, offset as i64);
        self.builder.load(address.access(cell), pointer)
    }

    pub(super) fn store_cell(
        &mut self,
        address: Address,
        (offset, cell): (u64, Cell),
        word: Value,
    ) -> Value {
        let pointer = self.builder.ptr_offset(address.pointer, offset as i64);
        self.builder.push(ir::Op::Store(address.access(cell), pointer, word), ir::Type::Void)
    }

    pub(super) fn store_cells(
        &mut self,
        address: Address,
        cells: &[(u64, Cell)],
        words: &mut impl Iterator<Item = Value>,
    ) {
        for (&cell, word) in cells.iter().zip(words) {
            self.store_cell(address, cell, word);
        }
    }

    /// `OpAccessChain` and its kin.
    pub(super) fn access_chain(&mut self, it: &Instruction<'_>) -> Result {
        let base = self.operand(it.word(0)?)?;
        let ((_, mut ty), mut pointer, mut offset) =
            (self.unit.pointee(&base.ty)?, base.words[0], 0u64);
        let starts_in_array = matches!(it.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        // With one index the base and the result should have the same type. `llvm-spirv` sometimes
        // keeps the base's type while it counts in bytes, so the result's type gives the stride.
        if starts_in_array && it.operands.len() == 2 {
            let result = self.unit.ty(it.ty)?;
            ty = self.unit.pointee(&result)?.1;
        }
        for (level, &index) in it.rest(1).iter().enumerate() {
            if level > 0 || !starts_in_array {
                if let Kind::Struct { .. } = ty.kind {
                    let (member, part) = ty.part(self.literal(index)?)?;
                    (offset, ty) = (offset.wrapping_add(member), part);
                    continue;
                }
                ty = ty.part(0)?.1;
            }
            let index = self.integer(index, Element::Long)?.words[0];
            match self.builder.function.as_constant(index) {
                Some(index) => offset = offset.wrapping_add(index.wrapping_mul(ty.size)),
                None => {
                    let bytes = self.builder.binary_constant(BinaryOp::Mul, index, ty.size as i64);
                    pointer = self.builder.ptr_add(pointer, bytes);
                }
            }
        }
        let pointer = self.builder.ptr_offset(pointer, offset as i64);
        let mut target = self.target(&base)?;
        target.ty.take_if(|_| pointer != base.words[0]);
        self.define(it, smallvec![pointer], target)
    }

    /// The [`Target`] that a cast of this pointer inherits.
    pub(super) fn target(&mut self, pointer: &Operand) -> Result<Target> {
        let (space, ty) = self.unit.pointee(&pointer.ty)?;
        let earlier = pointer.target.ty.clone().filter(|it| it.size >= ty.size);
        let space = pointer.target.space.or((space != Space::Generic).then_some(space));
        Ok(Target { space, ty: earlier.or(Some(ty)) })
    }

    /// `OpCopyMemory` and `OpCopyMemorySized`.
    pub(super) fn copy_memory(&mut self, it: &Instruction<'_>) -> Result {
        let ([to, from], is_sized) = (it.words()?, it.op == Op::CopyMemorySized);
        let operands = it.rest(2 + usize::from(is_sized));
        // A second mask, if there is one, is the source's. Only an alignment can come between them.
        let is_aligned =
            operands.first().is_some_and(|mask| mask & MemoryAccess::ALIGNED.bits() != 0);
        let second = operands.get(1 + usize::from(is_aligned)..).filter(|it| !it.is_empty());
        let (target, ty) = self.accessed(to, operands)?;
        let (source, _) = self.accessed(from, second.unwrap_or(operands))?;
        let Some(size) = (if is_sized { self.known(it.word(2)?)? } else { Some(ty.size) }) else {
            let size = self.integer(it.word(2)?, Element::Ulong)?;
            return self.copy_in_loop(target, source, size);
        };
        let mut types = Vec::new();
        for id in [to, from] {
            let pointer = self.operand(id)?;
            types.extend(self.target(&pointer)?.ty);
        }
        let align = operands.get(1).copied().filter(|_| is_aligned).unwrap_or(1);
        let ty = types.iter().max_by_key(|it| (it.holds_pointer, it.align, it.size.min(size)));
        self.copy(target, source, size, ty.map(|it| &**it), align)
    }

    /// Copies bytes. If they are known to hold values of `ty`, each goes in its own cell, so that
    /// a pointer stays traceable to its object and a float stays a float.
    pub(super) fn copy(
        &mut self,
        target: Address,
        source: Address,
        size: u64,
        ty: Option<&Type>,
        align: u32,
    ) -> Result {
        if size > MAX_UNROLLED_BYTES {
            let size = self.constant_argument(Element::Ulong, size as i64);
            return self.copy_in_loop(target, source, size);
        }
        self.unit.spend(size / 4)?;
        let mut leaves = Vec::new();
        if let Some(ty) = ty.filter(|it| it.size > 0) {
            (0..size)
                .step_by(ty.size as usize)
                .for_each(|start| ty.add_leaves(start, size, &mut leaves));
        }
        leaves.retain(|it| it.cell.bytes() >= 4 && it.offset + u64::from(it.cell.bytes()) <= size);
        if leaves.is_empty() && align >= 8 {
            leaves.extend((0..size / 8).map(|it| Leaf {
                offset: 8 * it,
                cell: Cell::I64,
                ty: ir::Type::I64,
            }));
        }
        let (mut cells, mut end) = (Vec::new(), 0);
        for leaf in leaves {
            add_bytes(end, leaf.offset, &mut cells);
            cells.push((leaf.offset, leaf.cell));
            end = leaf.offset + u64::from(leaf.cell.bytes());
        }
        add_bytes(end, size, &mut cells);
        for batch in cells.chunks(BATCH) {
            let words: Words = batch.iter().map(|&cell| self.load_cell(source, cell)).collect();
            for (&cell, word) in batch.iter().zip(words) {
                let store = self.store_cell(target, cell, word);
                self.builder.function.values[store].stated_ordering = Some(Ordering::PADDED);
            }
        }
        Ok(())
    }

    fn copy_in_loop(&mut self, target: Address, source: Address, size: Argument) -> Result {
        let [target, source] = [target, source].map(|it| Argument::pointer(it, Pointee::Void));
        self.builtin("__builtin_memcpy", &[target, source, size]).map(drop)
    }

    /// `OpPtrDiff`.
    pub(super) fn pointer_difference(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let ((first, ty), (second, _)) = (self.address(it.word(0)?)?, self.address(it.word(1)?)?);
        let [first, second] =
            [first, second].map(|it| self.builder.bitcast(it.pointer, ir::Type::I64));
        let bytes = self.builder.binary(BinaryOp::Sub, first, second);
        let count = self.builder.binary_constant(BinaryOp::SDiv, bytes, ty.size as i64);
        self.as_integer_result(it, count)
    }

    /// `OpGenericCastToPtrExplicit`.
    pub(super) fn narrow_pointer(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let ((address, _), ty) = (self.address(it.word(0)?)?, self.unit.ty(it.ty)?);
        let is_inside = self.builder.points_into(address.pointer, self.unit.pointee(&ty)?.0);
        let null = self.builder.int(ir::Type::Ptr, 0);
        Ok(smallvec![self.builder.select(is_inside, address.pointer, null)])
    }
}
