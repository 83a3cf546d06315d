//! Leaves out the packets that a branch on the local id gives nothing to do.
//!
//! ```text
//! for x in 0..size { if x < n { work } }     =>     for x in 0..min(size, n) { if x < n { work } }
//! ```
//!
//! The first packet of each row runs in any case. It does what the whole group shares: it saves the
//! shared values, and finds the next region.

use cranecl_ir::{
    BinaryOp, Block, Condition, ConvertOp, Effect, Function, Op, PacketOp, Position, Query,
    Terminator, Type, Value,
};
use rustc_hash::FxHashSet;

use super::emitter::Emitter;
use crate::prepare::Order;

/// The instructions that are looked at on the way of an idle work-item.
const MOST_INSTRUCTIONS: usize = 200;
/// How many operations a bound may be made of, one after another.
const DEPTH: u8 = 5;

/// A work-item has work only if its local id is below `end`, or equal to it if `is_inclusive`.
struct Bound {
    end: Value,
    is_signed: bool,
    is_inclusive: bool,
    position: Position,
}

impl Emitter<'_, '_> {
    /// The local id, up to `size`, from which the region does nothing.
    pub(super) fn end_of_work(&mut self, size: Value) -> Value {
        let schedule = &self.vectorizer.prepared.schedule;
        let is_together = schedule.order == Order::Together && schedule.is_certain;
        let Some(bounds) = self.bounds().filter(|it| is_together && !it.is_empty()) else {
            return size;
        };
        let mut most = self.out.int(Type::I64, 0);
        for Bound { end, is_signed, is_inclusive, position } in bounds {
            self.out.position = position;
            self.remark("packets past the last busy work-item are left out");
            let (extend, least) = match is_signed {
                true => (ConvertOp::SignExtend, BinaryOp::SMin),
                false => (ConvertOp::ZeroExtend, BinaryOp::UMin),
            };
            let mut end = self.compute_again(end);
            if self.out.ty(end) == Type::I32 {
                end = self.out.convert(extend, end, Type::I64);
            }
            let end = self.out.binary(least, end, size);
            let end = self.out.binary_constant(BinaryOp::Add, end, is_inclusive.into());
            most = self.out.binary(BinaryOp::SMax, most, end);
        }
        self.out.binary(BinaryOp::SMin, most, size)
    }

    /// The tests of the local id that guard the work of the region. None if some work has no such
    /// guard.
    fn bounds(&self) -> Option<Vec<Bound>> {
        let (source, mut bounds) = (self.source, Vec::new());
        let (mut pending, mut seen, mut size) =
            (vec![Function::ENTRY], FxHashSet::<Block>::default(), 0);
        while let Some(block) = pending.pop() {
            let data = &source.blocks[block];
            size += data.values.len() + 1;
            let is_idle = size <= MOST_INSTRUCTIONS
                && self.graph.loops.innermost(block).is_none()
                && data.values.iter().all(|&it| self.leaves_no_trace(source.op(it)));
            is_idle.then_some(())?;
            let mut successors = data.terminator.successors();
            if let Terminator::Branch(condition, taken, other) = data.terminator
                && let Some((bound, idle)) =
                    [(true, other), (false, taken)].into_iter().find_map(|(outcome, idle)| {
                        Some((self.bound(condition, outcome, DEPTH)?, idle))
                    })
            {
                bounds.push(bound);
                successors.retain(|it| *it == idle);
            }
            pending.extend(successors.into_iter().filter(|&it| seen.insert(it)));
        }
        Some(bounds)
    }

    fn leaves_no_trace(&self, op: &Op) -> bool {
        match *op {
            Op::Packet(PacketOp::Save(number), _) => {
                self.vectorizer.prepared.schedule.saved[number as usize].is_shared
            }
            Op::SubGroup(..) => false,
            _ => op.effect() != Effect::Writes,
        }
    }

    /// The bound on the local id that follows if `condition` has this outcome.
    fn bound(&self, condition: Value, outcome: bool, depth: u8) -> Option<Bound> {
        use Condition::*;
        let position = self.source.values[condition].position;
        let (condition, id, end) = match (self.source.op(condition), outcome) {
            (&Op::Binary(BinaryOp::And, a, b), true) | (&Op::Binary(BinaryOp::Or, a, b), false) => {
                let depth = depth.checked_sub(1)?;
                return [a, b].into_iter().find_map(|it| self.bound(it, outcome, depth));
            }
            (&Op::Compare(condition, a, b), true) => (condition, a, b),
            (&Op::Compare(Ne, a, b), false) => (Eq, a, b),
            (&Op::Compare(condition, a, b), false) => (condition.inverse_of_swapped()?, b, a),
            _ => return None,
        };
        let is_bound = matches!(condition, Eq | SLt | SLe | ULt | ULe)
            && self.is_local_id(id)
            && self.is_shared(end, DEPTH);
        let (is_signed, is_inclusive) =
            (matches!(condition, SLt | SLe), !matches!(condition, SLt | ULt));
        is_bound.then_some(Bound { end, is_signed, is_inclusive, position })
    }

    fn is_local_id(&self, value: Value) -> bool {
        use ConvertOp::{SignExtend, Truncate, ZeroExtend};
        match *self.source.op(value) {
            Op::Convert(Truncate | SignExtend | ZeroExtend, id) => self.is_local_id(id),
            Op::Packet(PacketOp::Widen, ref operands) => self.is_local_id(operands[0]),
            ref op => *op == Op::Query(Query::LocalId(0)),
        }
    }

    /// Whether `value` follows from what all work-items of the group have as the region begins.
    fn is_shared(&self, value: Value, depth: u8) -> bool {
        use Query::{GlobalId, LocalId, SubGroupId, SubGroupLocalId};
        match *self.source.op(value) {
            Op::Query(query) => {
                !matches!(query, GlobalId(_) | LocalId(_) | SubGroupId | SubGroupLocalId)
            }
            Op::Const(_) | Op::Param(_) => true,
            Op::Packet(PacketOp::Restore(number), _) => {
                self.scope.shared.get(number as usize).is_some_and(Option::is_some)
            }
            Op::Convert(_, a) if depth > 0 => self.is_shared(a, depth - 1),
            Op::Binary(_, a, b) if depth > 0 => {
                [a, b].iter().all(|&it| self.is_shared(it, depth - 1))
            }
            _ => false,
        }
    }

    /// Emits a [shared](Self::is_shared) value at the cursor, which its definition need not
    /// dominate.
    fn compute_again(&mut self, value: Value) -> Value {
        match self.source.op(value).clone() {
            Op::Packet(PacketOp::Restore(number), _) => self.restore(number, self.source.ty(value)),
            op if op.is_leaf() => self.lowered(value),
            mut op => {
                op.map_operands(|operand| self.compute_again(operand));
                self.out.push(op, self.source.ty(value))
            }
        }
    }
}
