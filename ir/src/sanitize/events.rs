//! Raises the events that the host finds races by.

use super::emitter::Instrumenter;
use super::{Event, Touch};
use crate::{
    Access, BinaryOp, Block, Builder, Cell, Condition, Effect, Op, Ordering, Position, Query,
    Space, SubGroupOp, Type, Value,
};

/// The access to a variable that says whether a loop has raised an event.
pub(super) const FLAG: Access = Access { cell: Cell::I32, space: Space::Private, volatile: false };

/// Plain accesses to adjacent cells from one place in the source, such as those of a vector. They
/// are one event, which keeps the bytes of a pixel from being tracked one by one.
pub(super) struct Run {
    position: Position,
    touch: Touch,
    address: Value,
    /// The base and the offset of the next cell.
    next: (Value, i64),
    /// What is written, as an integer.
    value: Option<Value>,
    /// If one event for a whole run of a loop is enough: the blocks that enter that loop.
    entries: Vec<Block>,
}

impl Instrumenter<'_> {
    /// Raises the events that must precede an instruction.
    pub fn before(&mut self, builder: &mut Builder<'_>, value: Value, run: &mut Option<Run>) {
        let data = &builder.function.values[value];
        let (op, ordering) = (data.op.clone(), data.ordering());
        let is_plain =
            matches!(op, Op::Load(access, _) | Op::Store(access, ..) if !access.volatile);
        if op.effect() == Effect::Writes && !is_plain {
            self.flush(builder, run);
        }
        match op.access() {
            _ if !self.synchronizes => {}
            Some((_, address)) if !is_plain && !matches!(op, Op::Load(..)) => {
                self.raise(
                    builder,
                    Event::Release(atomic_ordering(ordering)),
                    &[address],
                    Type::Void,
                );
            }
            None if is_barrier(&op) && ordering.contains(Ordering::DEVICE) => {
                self.raise(builder, Event::Fence(ordering | Ordering::ACQUIRE), &[], Type::Void);
            }
            _ => {}
        }
    }

    /// Raises the events that follow an instruction. If it reads a buffer that may have unwritten
    /// bytes, gives a mask of the bits read that were never written.
    pub fn after(
        &mut self,
        builder: &mut Builder<'_>,
        value: Value,
        run: &mut Option<Run>,
    ) -> Option<Value> {
        let data = &builder.function.values[value];
        let (op, ordering) = (data.op.clone(), data.ordering());
        if op == Op::Fence && self.synchronizes && !ordering.is_empty() {
            self.raise(builder, Event::Fence(ordering), &[], Type::Void);
        } else if is_barrier(&op) && !ordering.is_empty() {
            self.after_barrier(builder, op == Op::Barrier, ordering);
        }
        let (access, address) = op.access()?;
        let (class, is_write) = (self.pointers.class(address), !matches!(op, Op::Load(..)));
        let space = self.pointers.space(access.space, address);
        let is_atomic = ordering.contains(Ordering::ATOMIC) || access.volatile && !is_write;
        let is_update = self.repeats.updates.contains(value);
        let touch = Touch {
            bytes: access.cell.bytes(),
            is_write,
            is_update: is_update && is_write,
            is_volatile: access.volatile && !is_atomic,
            may_race: self.pointers.may_race(value) && (is_write || !is_update),
            ordering: if is_atomic {
                atomic_ordering(ordering)
            } else {
                ordering & Ordering::ASYNC
            },
        };
        let asks = class.is_unwritten && space != Space::Local && !matches!(op, Op::Store(..));
        let mut unwritten = None;
        if space != Space::Private && !class.is_internal && (asks || touch.may_race) {
            let stored = if let Op::Store(.., stored) = op
                && !is_update
            {
                Some(builder.bitcast(stored, access.cell.ty().as_int()))
            } else {
                None
            };
            if asks || is_atomic || access.volatile {
                self.flush(builder, run);
                let result = if asks { access.cell.ty().as_int() } else { Type::Void };
                let operands = [address, stored.unwrap_or(address)];
                unwritten = Some(self.raise(
                    builder,
                    Event::Access(touch),
                    &operands[..1 + stored.iter().len()],
                    result,
                ))
                .filter(|_| asks);
                if touch.is_volatile {
                    self.site(
                        builder,
                        Event::Access(Touch { ordering: atomic_ordering(ordering), ..touch }),
                    );
                }
            } else {
                let entries = self.repeats.invariants.remove(&value).filter(|_| stored.is_none());
                self.extend(builder, run, touch, (address, stored), entries.unwrap_or_default());
            }
        }
        if self.synchronizes && op.watches_memory() {
            self.raise(builder, Event::Acquire(atomic_ordering(ordering)), &[address], Type::Void);
        }
        unwritten
    }

    fn after_barrier(&mut self, builder: &mut Builder<'_>, is_whole: bool, ordering: Ordering) {
        let (is_first, event) = if is_whole {
            (self.is_first(builder), Event::Barrier(ordering))
        } else {
            let [lane, zero] = [builder.query(Query::SubGroupLocalId), builder.int(Type::I64, 0)];
            (builder.compare(Condition::Eq, lane, zero), Event::SubGroupBarrier(ordering))
        };
        self.raise_if(builder, is_first, event, &[]);
        if self.synchronizes && ordering.contains(Ordering::DEVICE) {
            self.raise(builder, Event::Fence(ordering | Ordering::RELEASE), &[], Type::Void);
        }
    }

    /// Adds an access to `run` if it continues that, and otherwise starts a new run with it.
    fn extend(
        &mut self,
        builder: &mut Builder<'_>,
        run: &mut Option<Run>,
        touch: Touch,
        (address, value): (Value, Option<Value>),
        entries: Vec<Block>,
    ) {
        let mut start = (address, 0);
        while let Op::PtrAdd(base, bytes) = *builder.function.op(start.0)
            && let Some(bytes) = builder.function.as_signed(bytes)
        {
            start = (base, bytes.wrapping_add(start.1));
        }
        let (position, next) =
            (builder.position, (start.0, start.1.wrapping_add(touch.bytes.into())));
        let value = value.map(|it| {
            if touch.bytes < 4 {
                builder.binary_constant(BinaryOp::And, it, (1 << (8 * touch.bytes)) - 1)
            } else {
                it
            }
        });
        if let Some(run) = run
            && (run.position, run.next, Touch { bytes: touch.bytes, ..run.touch })
                == (position, start, touch)
            && run.touch.bytes + touch.bytes <= if value.is_some() { 4 } else { 128 }
        {
            run.value = run.value.zip(value).map(|(low, high)| {
                let high =
                    builder.binary_constant(BinaryOp::Shl, high, 8 * i64::from(run.touch.bytes));
                builder.binary(BinaryOp::Or, low, high)
            });
            (run.touch.bytes, run.next) = (run.touch.bytes + touch.bytes, next);
            return;
        }
        self.flush(builder, run);
        *run = Some(Run { position, touch, address, next, value, entries });
    }

    /// Raises the event of the pending run, if there is one.
    pub fn flush(&mut self, builder: &mut Builder<'_>, run: &mut Option<Run>) {
        let Some(Run { position, touch, address, value, entries, .. }) = run.take() else { return };
        let here = std::mem::replace(&mut builder.position, position);
        if entries.is_empty() {
            let operands = Vec::from_iter([address].into_iter().chain(value));
            self.raise(builder, Event::Access(touch), &operands, Type::Void);
        } else {
            let (flag, one) = (builder.slot("^raised", 4, 4), builder.int(Type::I32, 1));
            let raised = builder.load(FLAG, flag);
            let is_new = builder.compare(Condition::Ne, raised, one);
            self.raise_if(builder, is_new, Event::Access(touch), &[address]);
            builder.store(FLAG, flag, one);
            self.flags.extend(entries.into_iter().map(|it| (flag, it)));
        }
        builder.position = here;
    }
}

fn is_barrier(op: &Op) -> bool {
    matches!(op, Op::Barrier | Op::SubGroup(SubGroupOp::Barrier, _))
}

/// Where a volatile access stands in for an atomic one, it is a relaxed one for the whole device.
fn atomic_ordering(ordering: Ordering) -> Ordering {
    if ordering.contains(Ordering::ATOMIC) { ordering } else { Ordering::ATOMIC | Ordering::DEVICE }
}
