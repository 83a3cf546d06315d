//! Computes each traced address as its object plus a 32-bit index.
//!
//! `p[i + 1]` with a 32-bit `i` is contiguous across a packet only if no lane wraps before it is
//! widened. But when every object is smaller than 2 GiB, the offset of a valid access is fixed by
//! its low 32 bits, so wrapping cannot matter. Strides then survive with no test and no trust in
//! the kernel's arithmetic, and gathers take 32-bit lanes. Checks look at the original address.

use cranecl_ir::analysis::Cfg;
use cranecl_ir::edit::{incoming, rewrite_block, set_address};
use cranecl_ir::{BinaryOp, Builder, ConvertOp, Function, Op, PacketOp, Touch, Type, Value};
use rustc_hash::FxHashMap;

use super::provenance::{Companion, Provenance};
use crate::Variant;
use crate::frame::Layout;

/// For each access, the address that the source computed, as a pointer and a displacement.
pub(super) type ExactAddresses = FxHashMap<Value, (Value, i64)>;

/// Displacements stay far enough inside the margin of [`Facts::SMALL`](crate::Facts::SMALL).
const MAX_DISPLACEMENT: i64 = 1 << 22;
const MAX_SHIFT: u32 = 8;
const MAX_DEPTH: u32 = 24;

/// A number that equals `(index << shift) + displacement`, modulo 2^(32 + shift).
#[derive(Clone, Copy, Default)]
struct Offset {
    index: Option<Value>,
    shift: u32,
    displacement: i64,
}

pub(super) fn narrow(
    function: &mut Function,
    cfg: &Cfg,
    provenance: &mut Provenance<'_>,
    variant: &Variant,
    layout: &mut Layout,
) -> ExactAddresses {
    let mut exact = ExactAddresses::default();
    let mut narrower = Narrower {
        provenance,
        layout,
        known: FxHashMap::default(),
        made: FxHashMap::default(),
        phis: FxHashMap::default(),
        incomplete: Vec::new(),
    };
    for &block in cfg.order() {
        narrower.forget();
        rewrite_block(function, block, |builder, value| {
            if let Some(Touch { address, .. }) = Touch::of(builder.function.op(value)) {
                exact.insert(value, (address, 0));
                if variant.facts.small && narrower.provenance.is_traced(address) {
                    let address = narrower.address(builder, address);
                    set_address(&mut builder.function.values[value].op, address);
                }
            }
            true
        });
    }
    narrower.complete_phis(function);
    exact
}

struct Narrower<'p, 'a> {
    provenance: &'p mut Provenance<'a>,
    layout: &'p mut Layout,
    /// The offsets and instructions that the current block already has.
    known: FxHashMap<Value, Offset>,
    made: FxHashMap<Op, Value>,
    /// The byte offsets of pointer phis.
    phis: FxHashMap<Value, Value>,
    incomplete: Vec<Value>,
}

impl Narrower<'_, '_> {
    fn forget(&mut self) {
        self.known = FxHashMap::default();
        self.made = FxHashMap::default();
    }

    fn address(&mut self, builder: &mut Builder<'_>, pointer: Value) -> Value {
        let offset = self.offset(builder, pointer, 0);
        let mut address = self.start(builder, pointer);
        if let Some(index) = offset.index {
            let element = PacketOp::Element { shift: offset.shift as u8 };
            address = self.make(builder, Op::Packet(element, vec![address, index]), Type::Ptr);
        }
        builder.ptr_offset(address, offset.displacement)
    }

    fn start(&mut self, builder: &mut Builder<'_>, pointer: Value) -> Value {
        self.provenance.companion(builder.function, pointer, Companion::Start, self.layout)
    }

    /// A pointer's offset in its object, or an integer.
    fn offset(&mut self, builder: &mut Builder<'_>, value: Value, depth: u32) -> Offset {
        if let Some(&offset) = self.known.get(&value) {
            return offset;
        }
        let offset = (depth < MAX_DEPTH)
            .then(|| self.decompose(builder, value, depth + 1))
            .flatten()
            .filter(|offset| offset.displacement.abs() <= MAX_DISPLACEMENT)
            .unwrap_or_else(|| Offset {
                index: Some(self.low_bits(builder, value)),
                ..Offset::default()
            });
        self.known.insert(value, offset);
        offset
    }

    fn decompose(&mut self, builder: &mut Builder<'_>, value: Value, depth: u32) -> Option<Offset> {
        let function = &*builder.function;
        let is_wide = function.ty(value) != Type::I32;
        match *function.op(value) {
            _ if function.ty(value) == Type::Ptr && self.provenance.is_start(function, value) => {
                Some(Offset::default())
            }
            Op::Const(_) => {
                let displacement = function.as_signed(value)?.max(-i64::MAX);
                Some(Offset { displacement, ..Offset::default() })
            }
            Op::Convert(ConvertOp::SignExtend | ConvertOp::ZeroExtend, narrow)
                if function.ty(narrow) == Type::I32 =>
            {
                Some(self.offset(builder, narrow, depth))
            }
            Op::PtrAdd(a, b) | Op::Binary(BinaryOp::Add, a, b) => {
                let (a, b) = (self.offset(builder, a, depth), self.offset(builder, b, depth));
                Some(self.sum(builder, a, b))
            }
            Op::Binary(BinaryOp::Sub, a, b) if is_wide || function.as_constant(b).is_some() => {
                let (a, b) = (self.offset(builder, a, depth), self.offset(builder, b, depth));
                let negated = self.scale(builder, b, -1, false);
                Some(self.sum(builder, a, negated))
            }
            Op::Binary(op @ (BinaryOp::Mul | BinaryOp::Shl), a, b) => {
                let number = function.as_signed(b)?;
                let factor = match op {
                    BinaryOp::Shl => (0..31).contains(&number).then(|| 1 << number)?,
                    _ => i32::try_from(number).ok().filter(|&factor| factor != 0)?.into(),
                };
                let a = self.offset(builder, a, depth);
                Some(self.scale(builder, a, factor, is_wide))
            }
            Op::Phi(_) if function.ty(value) == Type::Ptr => {
                let position = function.values[value].position;
                let index = *self.phis.entry(value).or_insert_with(|| {
                    self.incomplete.push(value);
                    builder.function.add_value(Op::Phi(Vec::new()), Type::I32, position)
                });
                Some(Offset { index: Some(index), ..Offset::default() })
            }
            _ => None,
        }
    }

    /// The low 32 bits of an integer, or of a pointer's offset.
    fn low_bits(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let wide = match builder.ty(value) {
            Type::I32 => return value,
            Type::Ptr => {
                let start = self.start(builder, value);
                let [address, start] = [value, start].map(|p| builder.bitcast(p, Type::I64));
                builder.binary(BinaryOp::Sub, address, start)
            }
            _ => value,
        };
        self.make(builder, Op::Convert(ConvertOp::Truncate, wide), Type::I32)
    }

    /// Only a 64-bit product may leave its power of two in the shift: a 32-bit one has already
    /// dropped the bits that the shift would keep.
    fn scale(
        &mut self,
        builder: &mut Builder<'_>,
        a: Offset,
        factor: i64,
        is_wide: bool,
    ) -> Offset {
        let shift = if is_wide { factor.trailing_zeros().min(MAX_SHIFT - a.shift) } else { 0 };
        Offset {
            index: a.index.map(|index| self.times(builder, index, factor >> shift)),
            shift: a.shift + shift,
            displacement: a.displacement * factor,
        }
    }

    fn sum(&mut self, builder: &mut Builder<'_>, a: Offset, b: Offset) -> Offset {
        let displacement = a.displacement + b.displacement;
        let (Some(first), Some(second)) = (a.index, b.index) else {
            return Offset { displacement, ..if a.index.is_some() { a } else { b } };
        };
        let shift = a.shift.min(b.shift);
        let first = self.times(builder, first, 1 << (a.shift - shift));
        let second = self.times(builder, second, 1 << (b.shift - shift));
        let index = self.make(builder, Op::Binary(BinaryOp::Add, first, second), Type::I32);
        Offset { index: Some(index), shift, displacement }
    }

    fn times(&mut self, builder: &mut Builder<'_>, index: Value, factor: i64) -> Value {
        if factor == 1 {
            return index;
        }
        let factor = builder.int(Type::I32, factor);
        self.make(builder, Op::Binary(BinaryOp::Mul, index, factor), Type::I32)
    }

    fn make(&mut self, builder: &mut Builder<'_>, op: Op, ty: Type) -> Value {
        *self.made.entry(op).or_insert_with_key(|op| builder.push(op.clone(), ty))
    }

    fn complete_phis(&mut self, function: &mut Function) {
        while let Some(pointer) = self.incomplete.pop() {
            let mut edges = incoming(function, pointer).to_vec();
            for (predecessor, value) in &mut edges {
                self.forget();
                let mut builder = Builder::new(function, *predecessor);
                let offset = self.offset(&mut builder, *value, 0);
                let index = offset.index.unwrap_or_else(|| builder.int(Type::I32, 0));
                let bytes = self.times(&mut builder, index, 1 << offset.shift);
                *value = builder.binary_constant(BinaryOp::Add, bytes, offset.displacement);
            }
            let phi = self.phis[&pointer];
            function.values[phi].op = Op::Phi(edges);
            let block = self.provenance.block(pointer).expect("a phi lies in a block");
            function.blocks[block].values.insert(0, phi);
        }
    }
}
