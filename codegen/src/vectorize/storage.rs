//! The memory that a packet has to itself: its private objects, and values saved across barriers.

use cranecl_ir::analysis::{Cfg, Shape};
use cranecl_ir::edit::instructions;
use cranecl_ir::{BinaryOp, Function, Op, PacketOp, Slot, Type, Value};
use cranelift_entity::SecondaryMap;

use super::emitter::{Emitter, lane_bytes};
use crate::prepare::Order;
use crate::tables::PrivateCopies;

/// Offsets in the memory of one packet.
pub(super) struct Storage {
    /// The work-items that it has room for: a power of two.
    pub lanes: u64,
    pub size: u64,
    pub align: u64,
    pub slots: SecondaryMap<Slot, u64>,
    /// The place and shape of each saved value.
    pub saved: Vec<(u64, Shape)>,
    /// The objects whose address may get into memory or an integer.
    exposed: Vec<PrivateCopies>,
}

impl Storage {
    /// Makes room for the private objects that `function` uses.
    pub fn new(function: &Function, lanes: u8) -> Self {
        let (slots, saved, exposed) = Default::default();
        let mut storage = Self { lanes: lanes.into(), size: 0, align: 64, slots, saved, exposed };
        // For each object that is used, whether it is interleaved.
        let mut uses = SecondaryMap::<Slot, Option<bool>>::new();
        let cfg = Cfg::new(function);
        let mut note = |operand: Value, is_interleaved: bool| {
            if let Op::Slot(slot) = *function.op(operand) {
                uses[slot] = Some(is_interleaved);
            }
        };
        for op in instructions(function, &cfg).map(|value| function.op(value)) {
            let is_interleaved = matches!(op, Op::Packet(PacketOp::Interleaved { .. }, _));
            op.for_each_operand(|operand| note(operand, is_interleaved));
        }
        for &block in cfg.order() {
            function.blocks[block].terminator.operands().iter().for_each(|&v| note(v, false));
        }
        for (slot, data) in &function.slots {
            let Some(is_interleaved) = uses[slot] else { continue };
            let (stride, count) = (data.stride(), storage.lanes);
            let offset = storage.take(stride.saturating_mul(count), data.align.max(64).into());
            storage.slots[slot] = offset;
            if !is_interleaved {
                let (offset, size) = (offset as i64, data.size);
                storage.exposed.push(PrivateCopies {
                    in_context: true,
                    offset,
                    size,
                    stride,
                    count,
                });
            }
        }
        storage
    }

    /// Makes room for the next saved value.
    pub fn add_saved(&mut self, ty: Type, shape: Shape) {
        let size = lane_bytes(ty) * if shape == Shape::Varying { self.lanes } else { 1 };
        let offset = self.take(size, size.min(64));
        self.saved.push((offset, shape));
    }

    /// The exposed objects, for storage at `frame_offset` or else in each packet's context.
    pub fn exposed(&self, frame_offset: Option<i64>) -> impl Iterator<Item = PrivateCopies> {
        self.exposed.iter().map(move |copies| PrivateCopies {
            in_context: frame_offset.is_none(),
            offset: copies.offset + frame_offset.unwrap_or(0),
            ..copies.clone()
        })
    }

    fn take(&mut self, size: u64, align: u64) -> u64 {
        self.align = self.align.max(align);
        let offset = self.size.next_multiple_of(align);
        self.size = offset.saturating_add(size).min(1 << 48);
        offset
    }
}

impl Emitter<'_, '_> {
    /// The first lane's address in an array at `offset` whose lanes are `stride` apart.
    pub(super) fn in_storage(&mut self, offset: u64, stride: u64) -> Value {
        let before = self.out.binary_constant(BinaryOp::Mul, self.scope.first_lane, stride as i64);
        let address = self.out.ptr_add(self.scope.memory, before);
        self.out.ptr_offset(address, offset as i64)
    }

    /// The first lane's address for element 0 of an interleaved array, and the shift of an index.
    pub(super) fn interleaved_start(&mut self, slot: Value, shift: u8) -> (Value, u8) {
        let Op::Slot(slot) = *self.source.op(slot) else {
            unreachable!("only slots are interleaved")
        };
        let storage = self.scope.storage;
        (self.in_storage(storage.slots[slot], 1 << shift), shift + storage.lanes.ilog2() as u8)
    }

    pub(super) fn save(&mut self, number: u32, value: Value) {
        let ty = self.source.ty(value);
        let (address, shape, lanes) = self.saved_place(number, ty);
        let mut value = self.in_shape(value, shape);
        // Inactive lanes must keep their saved values. The blend is needless only if those lanes
        // are no work-items at all.
        let is_together = self.vectorizer.prepared.schedule.order == Order::Together;
        if lanes > 1 && !(is_together && self.mask == self.scope.mask) {
            let old = self.fill(address, ty, lanes);
            value = self.out.select(self.mask, value, old);
        }
        self.spill(address, value, lanes);
    }

    pub(super) fn restore(&mut self, number: u32, ty: Type) -> Value {
        if let Some(&Some(shared)) = self.scope.shared.get(number as usize) {
            return shared;
        }
        let (address, _, lanes) = self.saved_place(number, ty);
        self.fill(address, ty, lanes)
    }

    pub(super) fn saved_place(&mut self, number: u32, ty: Type) -> (Value, Shape, u8) {
        let (offset, shape) = self.scope.storage.saved[number as usize];
        let saved = self.vectorizer.prepared.schedule.saved.get(number as usize);
        match shape {
            _ if saved.is_some_and(|it| it.is_shared) => {
                (self.out.ptr_offset(self.scope.first_memory, offset as i64), shape, 1)
            }
            Shape::Varying => (self.in_storage(offset, lane_bytes(ty)), shape, self.width),
            Shape::Strided(_) => (self.in_storage(offset, 0), shape, 1),
        }
    }
}
