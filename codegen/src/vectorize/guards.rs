//! Makes a check once for a packet. Only active lanes can fail it.

use cranecl_ir::analysis::Shape;
use cranecl_ir::{BinaryOp, Condition, Type, Value};

use super::emitter::Emitter;
use crate::frame::{FAULT_INDICES, FAULT_OBJECTS, Service, Word, header, status};

impl Emitter<'_, '_> {
    /// See [`PacketOp::Bounds`](cranecl_ir::PacketOp::Bounds).
    pub(super) fn check_bounds(&mut self, site: u32, operands: &[Value]) {
        let &[tested, limit, index, object] = operands else { unreachable!("four operands") };
        self.remark("bounds check");
        let each_lane = |emitter: &mut Self| {
            let [lanes, limits] = [tested, limit].map(|operand| emitter.lanes(operand));
            let mut is_outside = emitter.out.compare(Condition::ULe, limits, lanes);
            if emitter.out.function.values[is_outside].lanes > 1 {
                is_outside = emitter.masked(is_outside);
            }
            let any = emitter.any(is_outside);
            emitter.stop_if(any, |emitter| {
                for (offset, value) in [(FAULT_INDICES, index), (FAULT_OBJECTS, object)] {
                    let (address, lanes) =
                        (emitter.out.frame_address(offset), emitter.lanes(value));
                    emitter.spill(address, lanes, emitter.width);
                }
                let failed = emitter.masked(is_outside);
                emitter.fault(site, failed)
            });
            Vec::new()
        };
        match (self.shapes.of(tested), self.shapes.of(limit)) {
            (Shape::Strided(stride), Shape::UNIFORM)
                if stride != 0 && stride.unsigned_abs() < 1 << 24 =>
            {
                // If both ends are inside then so is every lane, active or not.
                let span = stride * (i64::from(self.width) - 1);
                let [first, limit] = [tested, limit].map(|operand| self.lowered(operand));
                let least = self.out.binary_constant(BinaryOp::Add, first, span.min(0));
                let room = self.out.binary_constant(BinaryOp::Sub, limit, span.abs());
                let room = self.out.binary_constant(BinaryOp::SMax, room, 0);
                let is_inside = self.out.compare(Condition::ULt, least, room);
                self.either(is_inside, 1, |_| Vec::new(), each_lane)
            }
            _ => each_lane(self),
        };
    }

    /// See [`PacketOp::Lookup`](cranecl_ir::PacketOp::Lookup).
    pub(super) fn check_by_lookup(&mut self, site: u32, pointer: Value) {
        self.remark("check against all of the launch's memory");
        let (addresses, lanes) = (self.out.frame_address(FAULT_INDICES), self.lanes(pointer));
        self.spill(addresses, lanes, self.width);
        let (site, active) = (self.out.int(Type::I64, site.into()), self.mask_bits(self.mask));
        let status = self.invoke(Word::Service(Service::Lookup), site, active);
        self.pass_on(status);
    }

    /// Leaves with `status` unless all went well.
    pub(super) fn pass_on(&mut self, status: Value) {
        let has_stopped = self.is_nonzero(status);
        self.stop_if(has_stopped, |emitter| {
            emitter.publish_ids();
            status
        });
    }

    /// Notes the lanes that failed, and gives the status to leave with.
    pub(super) fn fault(&mut self, site: u32, failed: Value) -> Value {
        let (address, bits) =
            (self.out.frame_address(header!(fault_lanes).into()), self.mask_bits(failed));
        self.spill(address, bits, 1);
        self.publish_ids();
        self.out.int(Type::I64, status::FAULT + i64::from(site))
    }

    /// Writes the running packet's ids to the frame, for helpers and fault reports.
    pub(super) fn publish_ids(&mut self) {
        let Some((local, group)) = self.scope.ids else { return };
        for dimension in 0..3 {
            for (offset, ids) in
                [(header!(local_id[dimension]), local), (header!(group_id[dimension]), group)]
            {
                let address = self.out.frame_address(offset.into());
                self.spill(address, ids[dimension], 1);
            }
        }
    }
}
