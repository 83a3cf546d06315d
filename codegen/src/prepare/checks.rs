//! Puts a test before each memory access that ranges do not prove to be inside its object.
//!
//! A proof rests on the launch's sizes and on wrapping arithmetic, never on what the kernel promises.

use cranecl_ir::analysis::{Graph, Interval, Ranges};
use cranecl_ir::edit::{rewrite_block, set_address};
use cranecl_ir::{
    Access, BinaryOp, Block, Builder, Cell, Condition, ConvertOp, FaultKind, Function, Op,
    PacketOp, Space, Touch, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Setting;
use super::narrow::ExactAddresses;
use super::objects::describe;
use super::provenance::{Companion, Provenance};
use crate::frame::{Layout, Owner};
use crate::tables::{Site, SiteIndex, Tables};

/// A chain of pointer additions longer than this is measured by subtracting the object's start.
const MAX_TERMS: usize = 8;

/// A pointer as the sum of its parts.
struct Parts {
    origin: Value,
    terms: Vec<Value>,
    displacement: i64,
}

/// A test that is still to be made.
struct Test {
    pointer: Value,
    parts: Parts,
    bytes: u32,
    writes: bool,
    /// Whether it has to be aligned.
    is_aligned: bool,
    is_inside: bool,
}

pub(super) fn add_checks<'a>(
    function: &mut Function,
    setting: Setting<'a>,
    provenance: &mut Provenance<'a>,
    exact: &ExactAddresses,
    layout: &mut Layout,
    tables: &mut Tables,
) {
    let graph = Graph::new(function);
    let mut checker = Checker { setting, provenance, layout, tables };
    let tests = checker.plan(function, &graph, exact);
    for &block in graph.cfg.order() {
        rewrite_block(function, block, |builder, value| {
            if let Some(test) = tests.get(&value) {
                let address = Touch::of(builder.function.op(value)).expect("an access").address;
                let checked = checker.test(builder, test, address);
                set_address(&mut builder.function.values[value].op, checked);
            }
            true
        });
    }
}

struct Checker<'c, 'a> {
    setting: Setting<'a>,
    provenance: &'c mut Provenance<'a>,
    layout: &'c mut Layout,
    tables: &'c mut Tables,
}

impl Checker<'_, '_> {
    fn plan(
        &self,
        function: &Function,
        graph: &Graph,
        exact: &ExactAddresses,
    ) -> FxHashMap<Value, Test> {
        let ranges = Ranges::new(function, &graph.cfg, &graph.dominators, self.setting.assumptions);
        let mut tests = FxHashMap::default();
        // The block in which each test was last made. If a failed test ends the launch, an equal
        // test that it dominates is needless.
        let stops = self.setting.variant.safety.stops_at_faults();
        let mut made: FxHashMap<(Value, i64, u32, bool), Block> = FxHashMap::default();
        let mut known_writable = FxHashSet::default();
        for &block in graph.dominators.preorder() {
            known_writable.clear();
            for &value in &function.blocks[block].values {
                let Some(Touch { unit, writes, .. }) = Touch::of(function.op(value)) else {
                    continue;
                };
                let (pointer, displacement) = exact[&value];
                // A locked access that straddles cache lines is a signal on some machines.
                let is_aligned = match function.op(value) {
                    Op::Atomic(_, access, ..) | Op::CompareExchange(access, ..) => {
                        stops || matches!(access.space, Space::Global | Space::Generic)
                    }
                    _ => false,
                };
                let key = |writes| (pointer, displacement, unit.bytes(), writes);
                let is_made = |writes| {
                    made.get(&key(writes)).is_some_and(|&at| graph.dominators.dominates(at, block))
                };
                if stops && !is_aligned && (is_made(writes) || is_made(true)) {
                    continue;
                }
                made.insert(key(writes), block);
                let parts = Parts::of(function, pointer, displacement);
                let owner = self.owner(function, pointer, &parts);
                let is_inside =
                    owner.and_then(|owner| self.size(function, owner)).is_some_and(|size| {
                        parts.fits(size, unit.bytes(), |term| ranges.at(term, block))
                    });
                let needs_nothing = is_inside
                    && !is_aligned
                    && owner.is_some_and(|owner| {
                        !writes
                            || describe(self.setting, function, owner).writable
                            || stops && !known_writable.insert(owner)
                    });
                if !needs_nothing {
                    tests.insert(
                        value,
                        Test { pointer, parts, bytes: unit.bytes(), writes, is_aligned, is_inside },
                    );
                }
            }
        }
        tests
    }

    /// The object, if the parts are an offset from its start.
    fn owner(&self, function: &Function, pointer: Value, parts: &Parts) -> Option<Owner> {
        (self.provenance.is_traced(pointer) && self.provenance.is_start(function, parts.origin))
            .then(|| self.provenance.owner(function, parts.origin))?
    }

    /// An object's size, if every launch of the variant agrees on it.
    fn size(&self, function: &Function, owner: Owner) -> Option<u64> {
        match owner {
            Owner::Null => Some(0),
            Owner::Argument(index) => {
                Some((*self.setting.variant.facts.objects.get(index as usize)?)?.size)
            }
            Owner::Global(global) => Some(self.setting.module.globals[global].size),
            Owner::Slot(_, slot) => Some(function.slots[slot].size),
        }
    }

    /// Gives the address for the access to use in place of `address`.
    fn test(&mut self, builder: &mut Builder<'_>, test: &Test, address: Value) -> Value {
        let Test { pointer, ref parts, bytes, writes, is_aligned, is_inside } = *test;
        let place = Site::at(builder.function, builder.position);
        let site = |index| Site {
            kind: FaultKind::OutOfBounds,
            bytes,
            is_write: writes,
            is_aligned,
            index,
            ..place
        };
        let aligned = match is_aligned {
            true => test_alignment(builder, address, bytes),
            false => builder.int(Type::Bool, 1),
        };
        if !self.provenance.is_traced(pointer) {
            let lookup = PacketOp::Lookup(self.tables.site(site(SiteIndex::Address)));
            return builder.packet(lookup, &[address, aligned], Type::Ptr, 1);
        }
        let function = &mut *builder.function;
        let record = self.provenance.companion(function, pointer, Companion::Record, self.layout);
        let size = self.extent(builder, pointer, record, writes);
        let is_from_start = self.provenance.is_start(builder.function, parts.origin);
        let element = (is_from_start && self.setting.variant.facts.small)
            .then(|| parts.as_element(builder))
            .flatten();
        let (index, mut limit, form) = match element {
            Some((index, form @ SiteIndex::Element { shift, remainder, .. })) => {
                let starts = fitting_starts(builder, size, i64::from(bytes) + remainder);
                let rounded = builder.binary_constant(BinaryOp::Add, starts, (1 << shift) - 1);
                let count = builder.binary_constant(BinaryOp::UShr, rounded, shift.into());
                let count = builder.convert(ConvertOp::Truncate, count, Type::I32);
                (index, count, form)
            }
            _ => {
                let mut offset = builder.int(Type::I64, parts.displacement);
                if !is_from_start {
                    let function = &mut *builder.function;
                    let start =
                        self.provenance.companion(function, pointer, Companion::Start, self.layout);
                    let [origin, start] =
                        [parts.origin, start].map(|p| builder.bitcast(p, Type::I64));
                    let distance = builder.binary(BinaryOp::Sub, origin, start);
                    offset = builder.binary(BinaryOp::Add, distance, offset);
                }
                for &term in &parts.terms {
                    offset = builder.binary(BinaryOp::Add, term, offset);
                }
                (offset, fitting_starts(builder, size, bytes.into()), SiteIndex::Offset)
            }
        };
        // If the access is known to be inside, only writability is left to test. The limit of a
        // read-only object is 0, so testing index 0 does that.
        let tested = if is_inside { builder.int(builder.ty(index), 0) } else { index };
        if is_aligned {
            let none = builder.int(builder.ty(limit), 0);
            limit = builder.select(aligned, limit, none);
        }
        let bounds = PacketOp::Bounds(self.tables.site(site(form)));
        builder.packet(bounds, &[address, tested, limit, index, record], Type::Ptr, 1)
    }

    /// The bytes of the pointer's object that may be read, or written.
    fn extent(
        &self,
        builder: &mut Builder<'_>,
        pointer: Value,
        record: Value,
        writes: bool,
    ) -> Value {
        let function = &*builder.function;
        if let Some(owner) = self.provenance.owner(function, pointer)
            && let Some(size) = self.size(function, owner)
            && (!writes || describe(self.setting, function, owner).writable)
        {
            return builder.int(Type::I64, size as i64);
        }
        let field = 8 * u32::from(writes);
        if let Some(record) = function.as_constant(record) {
            return builder.frame_word(record as u32 + field, Type::I64);
        }
        let fields = builder.frame_address(field.into());
        let address =
            builder.packet(PacketOp::Element { shift: 0 }, &[fields, record], Type::Ptr, 1);
        builder.load(Access::new(Cell::I64, Space::Constant), address)
    }
}

/// Whether `address` is a multiple of `bytes`.
fn test_alignment(builder: &mut Builder<'_>, address: Value, bytes: u32) -> Value {
    // An index of whole elements cannot change the alignment. Without it the address is mostly
    // uniform, and one test serves the packet.
    let mut parts = Parts::of(builder.function, address, 0);
    if let Op::Packet(PacketOp::Element { shift }, ref operands) =
        *builder.function.op(parts.origin)
        && 1 << shift >= bytes
    {
        parts.origin = operands[0];
    }
    let rest = parts.address(builder);
    let (rest, zero) = (builder.bitcast(rest, Type::I64), builder.int(Type::I64, 0));
    let excess = builder.binary_constant(BinaryOp::And, rest, i64::from(bytes) - 1);
    builder.compare(Condition::Eq, excess, zero)
}

/// How many offsets leave room for `bytes` in an object of `size`.
fn fitting_starts(builder: &mut Builder<'_>, size: Value, bytes: i64) -> Value {
    let starts = builder.binary_constant(BinaryOp::Sub, size, bytes - 1);
    builder.binary_constant(BinaryOp::SMax, starts, 0)
}

impl Parts {
    fn of(function: &Function, pointer: Value, displacement: i64) -> Self {
        let mut parts = Self { origin: pointer, terms: Vec::new(), displacement };
        for _ in 0..MAX_TERMS {
            let Op::PtrAdd(inner, term) = *function.op(parts.origin) else { break };
            parts.origin = inner;
            match function.as_signed(term) {
                Some(bytes) => parts.displacement = parts.displacement.wrapping_add(bytes),
                None => parts.terms.push(term),
            }
        }
        parts
    }

    fn address(&self, builder: &mut Builder<'_>) -> Value {
        let moved = self.terms.iter().fold(self.origin, |sum, &term| builder.ptr_add(sum, term));
        builder.ptr_offset(moved, self.displacement)
    }

    fn fits(&self, size: u64, bytes: u32, range: impl Fn(Value) -> Interval) -> bool {
        let (mut least, mut most) = (i128::from(self.displacement), i128::from(self.displacement));
        for range in self.terms.iter().map(|&term| range(term)) {
            least += i128::from(range.min);
            most += i128::from(range.max);
        }
        least >= 0 && most + i128::from(bytes) <= size.into()
    }

    /// The offset as an `I32` count of elements, which is out of range whenever the offset is.
    fn as_element(&self, builder: &mut Builder<'_>) -> Option<(Value, SiteIndex)> {
        let function = &*builder.function;
        let [term] = self.terms[..] else { return None };
        let (extended, shift) = match *function.op(term) {
            Op::Binary(BinaryOp::Shl, extended, count) => (extended, function.as_constant(count)?),
            Op::Binary(BinaryOp::Mul, extended, factor) => {
                let factor = function.as_constant(factor).filter(|n| n.is_power_of_two())?;
                (extended, factor.ilog2().into())
            }
            _ => (term, 0),
        };
        let Op::Convert(extension, index) = *function.op(extended) else { return None };
        if shift > 16 || function.ty(index) != Type::I32 {
            return None;
        }
        let (elements, remainder) =
            (self.displacement >> shift, self.displacement & ((1 << shift) - 1));
        // Adding to an unsigned index could wrap it back into range.
        let signed = match extension {
            ConvertOp::SignExtend if elements.unsigned_abs() < 1 << 22 => true,
            ConvertOp::ZeroExtend if (-(1 << 22)..=0).contains(&elements) => elements < 0,
            _ => return None,
        };
        let index = builder.binary_constant(BinaryOp::Add, index, elements);
        Some((index, SiteIndex::Element { shift: shift as u8, remainder, signed }))
    }
}
