//! Lays private arrays out element by element, with the lanes of a packet side by side.
//!
//! An index that all lanes share then gives a contiguous access. That takes an array whose address
//! is used for nothing but aligned accesses of one size.

use cranecl_ir::analysis::Cfg;
use cranecl_ir::edit::{instructions, rewrite_block, set_address};
use cranecl_ir::{BinaryOp, Function, Op, PacketOp, Slot, Touch, Type, Unit, Value};
use rustc_hash::FxHashMap;

/// An address in a private array.
#[derive(Clone, Copy)]
struct Place {
    slot: Slot,
    /// An index and its shift.
    element: Option<(Value, u8)>,
    displacement: i64,
}

pub(super) fn interleave(function: &mut Function) {
    if function.slots.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    let shifts = element_shifts(function, &cfg);
    for &block in cfg.order() {
        rewrite_block(function, block, |builder, value| {
            let checked = Some(builder.function.unchecked(value)).filter(|&it| it != value);
            let address = checked.or(Touch::of(builder.function.op(value)).map(|it| it.address));
            if let Some(place) = address.and_then(|address| Place::of(builder.function, address))
                && let Some(&Some(shift)) = shifts.get(&place.slot)
            {
                let mut index = builder.int(Type::I32, place.displacement >> shift);
                if let Some((element, element_shift)) = place.element {
                    let count = i64::from(element_shift - shift);
                    let scaled = builder.binary_constant(BinaryOp::Shl, element, count);
                    index = builder.binary(BinaryOp::Add, scaled, index);
                }
                let slot = builder.push(Op::Slot(place.slot), Type::Ptr);
                let address =
                    builder.packet(PacketOp::Interleaved { shift }, &[slot, index], Type::Ptr, 1);
                set_address(&mut builder.function.values[value].op, address);
            }
            true
        });
    }
    if shifts.values().any(Option::is_some) {
        cranecl_ir::passes::clean_up(function);
    }
}

/// The base-2 logarithm of the element size of each slot that can be interleaved.
fn element_shifts(function: &Function, cfg: &Cfg) -> FxHashMap<Slot, Option<u8>> {
    let mut shifts: FxHashMap<Slot, Option<u8>> = FxHashMap::default();
    let mut require = |slot: Slot, shift: Option<u8>| {
        let agreed = shifts.entry(slot).or_insert(shift);
        *agreed = agreed.filter(|&agreed| Some(agreed) == shift);
    };
    for value in instructions(function, cfg) {
        // A check counts with its access.
        if Place::of(function, function.unchecked(value)).is_some() {
            continue;
        }
        let mut touch = Touch::of(function.op(value));
        function.op(value).for_each_operand(|operand| {
            // Only the first operand is an address.
            let size = touch
                .take()
                .filter(|it| matches!(it.unit, Unit::Cell(_)))
                .map(|touch| touch.unit.bytes());
            if let Some(place) = Place::of(function, function.unchecked(operand)) {
                let shift = size.map(|bytes| bytes.ilog2() as u8).filter(|&shift| {
                    place.displacement.trailing_zeros() >= shift.into()
                        && place.element.is_none_or(|(_, element_shift)| element_shift >= shift)
                        && function.slots[place.slot].size <= 1 << 20
                });
                require(place.slot, shift);
            }
        });
    }
    for &block in cfg.order() {
        let results = function.blocks[block].terminator.operands().iter();
        results
            .filter_map(|&result| Place::of(function, result))
            .for_each(|p| require(p.slot, None));
    }
    shifts
}

impl Place {
    fn of(function: &Function, address: Value) -> Option<Self> {
        let (base, displacement) = function.split_address(address);
        let (start, element) = match function.op(base) {
            Op::Packet(PacketOp::Element { shift }, operands) => {
                (operands[0], Some((operands[1], *shift)))
            }
            _ => (base, None),
        };
        match *function.op(start) {
            Op::Slot(slot) => Some(Self { slot, element, displacement }),
            _ => None,
        }
    }
}
