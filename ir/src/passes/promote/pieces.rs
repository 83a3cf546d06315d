//! Cuts each promotable slot into the pieces that become SSA variables, and moves bits between
//! pieces and accesses.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::analysis::{Cfg, Groups};
use crate::edit::instructions;
use crate::{BinaryOp, Builder, Cell, ConvertOp, Function, Op, Slot, Type, UnaryOp, Value};

/// Some bytes of a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub start: u64,
    pub end: u64,
    /// How a register holds the bytes. If they are fewer than the cell's, they are zero-extended.
    pub cell: Cell,
}

/// The pieces of the slots whose every access is at a known place inside them.
pub(super) struct Pieces {
    pub all: Vec<Span>,
    of_slot: Vec<Range<usize>>,
    /// The slot and offset of each constant `PtrAdd` from a slot.
    places: SecondaryMap<Value, Option<(Slot, u64)>>,
}

impl Pieces {
    pub fn new(function: &Function, cfg: &Cfg, kept: usize) -> Self {
        let places = SecondaryMap::with_capacity(function.values.len());
        let mut pieces = Self { all: Vec::new(), of_slot: Vec::new(), places };
        for value in instructions(function, cfg) {
            if let Op::PtrAdd(base, offset) = *function.op(value)
                && let Some(bytes) = function.as_constant(offset)
                && let Some((slot, start)) = pieces.place(function, base)
            {
                pieces.places[value] = Some((slot, start.wrapping_add(bytes)));
            }
        }
        let (mut accesses, escapes) = pieces.scan_uses(function, cfg);
        accesses.retain(|(slot, _)| slot.index() >= kept && !escapes[slot.index()]);
        let accesses = Groups::new(function.slots.len(), &accesses);
        for slot in function.slots.keys() {
            let first = pieces.all.len();
            cut(&accesses[slot], &mut pieces.all);
            pieces.of_slot.push(first..pieces.all.len());
        }
        pieces
    }

    /// Each slot, with the indices of its pieces.
    pub fn slots(&self) -> impl Iterator<Item = (Slot, Range<usize>)> {
        self.of_slot.iter().enumerate().map(|(index, pieces)| (Slot::new(index), pieces.clone()))
    }

    pub fn leave_in_memory(&mut self, slot: Slot) {
        self.of_slot[slot.index()] = 0..0;
    }

    fn place(&self, function: &Function, pointer: Value) -> Option<(Slot, u64)> {
        match *function.op(pointer) {
            Op::Slot(slot) => Some((slot, 0)),
            _ => self.places[pointer],
        }
    }

    /// The slot and the bytes that `op` loads or stores, if they are known and in bounds. An access
    /// out of bounds has to stay, so that a checked launch reports it.
    fn span(&self, function: &Function, op: &Op) -> Option<(Slot, Span)> {
        let (Op::Load(access, address) | Op::Store(access, address, _)) = *op else { return None };
        let (slot, start) = self.place(function, address)?;
        let end = start.checked_add(access.cell.bytes().into())?;
        let span = Span { start, end, cell: access.cell };
        (!access.volatile && end <= function.slots[slot].size).then_some((slot, span))
    }

    /// Gives the plain accesses, and for each slot whether its address has any other use.
    fn scan_uses(&self, function: &Function, cfg: &Cfg) -> (Vec<(Slot, Span)>, Vec<bool>) {
        let mut accesses = Vec::new();
        let mut escapes = vec![false; function.slots.len()];
        let mut escape = |pointer| {
            if let Some((slot, _)) = self.place(function, pointer) {
                escapes[slot.index()] = true;
            }
        };
        for &block in cfg.order() {
            for &value in &function.blocks[block].values {
                let op = function.op(value);
                if let Some(access) = self.span(function, op) {
                    accesses.push(access);
                    if let Op::Store(_, _, stored) = *op {
                        escape(stored);
                    }
                } else if self.places[value].is_none() {
                    op.for_each_operand(&mut escape);
                }
            }
            function.blocks[block].terminator.operands().iter().copied().for_each(&mut escape);
        }
        (accesses, escapes)
    }

    /// The bytes that `op` accesses and the pieces that they overlap, if it is to be promoted.
    pub fn touched_by(&self, function: &Function, op: &Op) -> Option<(Span, Range<usize>)> {
        let (slot, span) = self.span(function, op)?;
        let own = self.of_slot[slot.index()].clone();
        let pieces = &self.all[own.clone()];
        let first = pieces.partition_point(|piece| piece.end <= span.start);
        let count = pieces[first..].iter().take_while(|piece| piece.start < span.end).count();
        (count > 0).then_some((span, own.start + first..own.start + first + count))
    }
}

/// Cuts at the ends of each access, except that bytes and shorts do not cut a word: it is cheaper
/// to mask them than to assemble the word at each use.
fn cut(accesses: &[Span], pieces: &mut Vec<Span>) {
    let Some(&first) = accesses.first() else { return };
    if accesses.iter().all(|&access| access == first) {
        return pieces.push(first);
    }
    let mut accesses = accesses.to_vec();
    // A piece takes the first cell that fits it: pointers stay traceable, and floats stay floats.
    accesses.sort_by_key(|it| (it.start, it.end, it.cell != Cell::Ptr, !it.cell.ty().is_float()));
    accesses.dedup_by_key(|access| (access.start, access.end));

    let words: Vec<Span> = accesses.iter().copied().filter(|it| it.cell.bytes() >= 4).collect();
    let is_inside_word = |at: u64| {
        let before = &words[..words.partition_point(|word| word.start < at)];
        before.iter().rev().take_while(|word| at - word.start < 8).any(|word| at < word.end)
    };
    let mut cuts: Vec<u64> = Vec::new();
    for access in &accesses {
        let ends = [access.start, access.end].into_iter();
        cuts.extend(ends.filter(|&at| access.cell.bytes() >= 4 || !is_inside_word(at)));
    }
    cuts.sort_unstable();
    cuts.dedup();
    pieces.extend(cuts.array_windows().map(|&[start, end]| {
        let cell = match accesses.binary_search_by_key(&(start, end), |it| (it.start, it.end)) {
            Ok(index) => accesses[index].cell,
            Err(_) if end - start <= 4 => Cell::I32,
            Err(_) => Cell::I64,
        };
        Span { start, end, cell }
    }));
}

impl Span {
    pub fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The bytes of `value`, which holds this span, that lie in `target`, placed as they are there.
    pub fn move_bytes(self, builder: &mut Builder, value: Value, target: Self) -> Value {
        let (start, end) = (self.start.max(target.start), self.end.min(target.end));
        let mut bits = as_int(builder, value);
        if start > self.start {
            bits = builder.binary_constant(BinaryOp::UShr, bits, 8 * (start - self.start) as i64);
        }
        bits = match (builder.ty(bits), target.cell.ty().as_int()) {
            (Type::I32, Type::I64) => builder.convert(ConvertOp::ZeroExtend, bits, Type::I64),
            (Type::I64, Type::I32) => builder.convert(ConvertOp::Truncate, bits, Type::I32),
            _ => bits,
        };
        bits = builder.binary_constant(BinaryOp::And, bits, mask(end - start));
        builder.binary_constant(BinaryOp::Shl, bits, 8 * (start - target.start) as i64)
    }

    /// `value`, which holds this span, without the bytes that lie in `hole`.
    pub fn clear_bytes(self, builder: &mut Builder, value: Value, hole: Self) -> Value {
        let (start, end) = (self.start.max(hole.start), self.end.min(hole.end));
        let bits = as_int(builder, value);
        let hole = mask(end - start) << (8 * (start - self.start));
        builder.binary_constant(BinaryOp::And, bits, !hole)
    }

    /// The register that holds this span, from its zero-extended bytes.
    pub fn fill_register(self, builder: &mut Builder, bits: Value) -> Value {
        match self.cell {
            Cell::S8 => builder.unary(UnaryOp::Extend8, bits),
            Cell::S16 => builder.unary(UnaryOp::Extend16, bits),
            cell if cell.ty().is_int() => bits,
            cell => builder.convert(ConvertOp::Bitcast, bits, cell.ty()),
        }
    }
}

fn as_int(builder: &mut Builder, value: Value) -> Value {
    builder.bitcast(value, builder.ty(value).as_int())
}

fn mask(bytes: u64) -> i64 {
    (u64::MAX >> (64 - 8 * bytes)) as i64
}
