//! Runs iterations of one work-item's loop in packets. See `prepare::loops`.

use cranecl_ir::{
    BinaryOp, Block, Builder, Condition, ConvertOp, Op, PacketOp, Terminator, Type, Value,
};

use super::emitter::{Emitter, Scope, lane_bytes};
use crate::prepare::Body;

/// Fewer iterations than this are left to the scalar loop.
const WORTH_A_PACKET: i64 = 3;
/// The iterations in one trip of a serial strip.
const UNROLLING: i64 = 4;

/// How far a strip has come.
#[derive(Clone)]
struct Progress {
    done: Value,
    /// The lanes of the packet that bailed out, or 0.
    abandoned: Value,
    accumulators: Vec<Value>,
}

impl Emitter<'_, '_> {
    /// See [`PacketOp::Strip`]. Whole packets come first, and then single registers under a mask.
    pub(super) fn strip(&mut self, number: u32, operands: &[Value]) -> Vec<Value> {
        let body = &self.vectorizer.prepared.bodies[number as usize];
        let (width, narrowest) =
            (self.vectorizer.strategy.width, self.vectorizer.machine.lanes() as u8);
        let operands: Vec<Value> = operands.iter().map(|&it| self.lowered(it)).collect();
        let (count, (starts, invariants)) =
            (operands[0], operands[1..].split_at(body.function.results.len()));
        if body.function.values.values().any(|it| matches!(it.op, Op::Call(..))) {
            self.publish_ids();
        }
        if body.is_serial {
            return self.serial_strip(body, count, starts, invariants);
        }
        let [zero, least] = [0, WORTH_A_PACKET].map(|it| self.out.int(Type::I64, it));
        let skipped = [&[zero, zero], starts].concat();
        if body.shapes.is_tangled() || width == 1 {
            return skipped;
        }
        self.vectorizer
            .remarks
            .push((body.position.in_source(), "the iterations of this loop run in packets"));
        let run = |emitter: &mut Self| {
            let identity = |(&op, &start)| emitter.identity(op, emitter.out.ty(start));
            let accumulators = body.accumulators.iter().zip(starts).map(identity).collect();
            let mut progress = emitter.packets(
                body,
                invariants,
                count,
                width,
                false,
                Progress { done: zero, abandoned: zero, accumulators },
            );
            for (accumulator, &op) in progress.accumulators.iter_mut().zip(&body.accumulators) {
                *accumulator = emitter.fold(*accumulator, op, width, narrowest);
            }
            let is_clear = emitter.out.compare(Condition::Eq, progress.abandoned, zero);
            let count = emitter.out.select(is_clear, count, zero);
            let Progress { done, abandoned, accumulators } =
                emitter.packets(body, invariants, count, narrowest, true, progress);
            let total = |((lanes, &op), &start)| {
                let total = emitter.fold(lanes, op, narrowest, 1);
                emitter.out.binary(op, start, total)
            };
            [done, abandoned]
                .into_iter()
                .chain(accumulators.into_iter().zip(&body.accumulators).zip(starts).map(total))
                .collect()
        };
        let is_worth_it = self.out.compare(Condition::SLe, least, count);
        self.either_way(is_worth_it, false, 1, run, |_| skipped)
    }

    /// Runs iterations one by one, up to the last whole trip or the first that bails out.
    fn serial_strip(
        &mut self,
        body: &Body,
        count: Value,
        starts: &[Value],
        invariants: &[Value],
    ) -> Vec<Value> {
        self.vectorizer
            .remarks
            .push((body.position.in_source(), "this loop is unrolled, and checked once"));
        let (from, [head, run, end]) = (self.out.block, [(); 3].map(|()| self.new_block(false)));
        let (zero, mask) = (self.out.int(Type::I64, 0), self.out.int(Type::Bool, 1));
        let last_start = self.out.binary_constant(BinaryOp::Add, count, -UNROLLING);
        self.out.jump(head);
        self.out.block = head;
        // The iterations that are done, and what the last of them gave.
        let phis: Vec<Value> = [zero]
            .iter()
            .chain(starts)
            .map(|&it| self.out.phi(self.out.ty(it), vec![(from, it)]))
            .collect();
        let fits = self.out.compare(Condition::SLe, phis[0], last_start);
        self.out.branch(fits, run, end);
        self.out.block = run;
        let (mut state, mut exits) = (phis.clone(), vec![(head, phis.clone())]);
        for done in 1..=UNROLLING {
            let bail = self.new_block(true);
            let results = self.body(body, [&state[..], invariants].concat(), mask, 1, bail);
            if body.may_bail {
                self.out.function.blocks[bail].terminator = Terminator::Jump(end);
                exits.push((bail, state));
            }
            state = [self.out.binary_constant(BinaryOp::Add, phis[0], done)]
                .into_iter()
                .chain(results)
                .collect();
        }
        self.poll();
        phis.iter()
            .zip(state)
            .for_each(|(&phi, next)| self.out.add_incoming(phi, self.out.block, next));
        self.out.jump(head);
        self.out.block = end;
        let join = |(index, &phi): (usize, &Value)| {
            self.out.phi(
                self.out.ty(phi),
                exits.iter().map(|(from, state)| (*from, state[index])).collect(),
            )
        };
        let mut results: Vec<Value> = phis.iter().enumerate().map(join).collect();
        results.insert(1, zero);
        results
    }

    /// A loop over packets of `width`, up to iteration `count`.
    fn packets(
        &mut self,
        body: &Body,
        invariants: &[Value],
        count: Value,
        width: u8,
        is_masked: bool,
        before: Progress,
    ) -> Progress {
        let from = self.out.block;
        let [head, run, bail, end] =
            [false, false, true, false].map(|is_cold| self.new_block(is_cold));
        self.out.jump(head);
        self.out.block = head;
        let done = self.out.phi(Type::I64, vec![(from, before.done)]);
        let carry = |&start: &Value| {
            let phi = self.out.phi(self.out.ty(start), vec![(from, start)]);
            self.out.function.values[phi].lanes = width;
            phi
        };
        let accumulators: Vec<Value> = before.accumulators.iter().map(carry).collect();
        let last_start = self.out.binary_constant(
            BinaryOp::Add,
            count,
            -if is_masked { WORTH_A_PACKET } else { width.into() },
        );
        let fits = self.out.compare(Condition::SLe, done, last_start);
        self.out.branch(fits, run, end);

        self.out.block = run;
        let (mut mask, whole) =
            (self.out.int(Type::Bool, 1), self.out.int(Type::I64, width.into()));
        let mut step = whole;
        if is_masked {
            let left = self.out.binary(BinaryOp::Sub, count, done);
            step = self.out.binary(BinaryOp::UMin, left, whole);
            let (left, lanes) = (
                self.out.convert(ConvertOp::Truncate, step, Type::I32),
                self.out.packet(PacketOp::Steps(1), &[], Type::I32, width),
            );
            mask = self.out.compare(Condition::SLt, lanes, left);
        }
        // A sum of narrow terms starts from zero in each packet, so that the terms show by themselves.
        let is_narrow = !is_masked && body.reads_narrow_cells();
        let start = |(&phi, &op): (&Value, &BinaryOp)| match op {
            BinaryOp::Add if is_narrow => self.out.int(self.out.ty(phi), 0),
            _ => phi,
        };
        let starts: Vec<Value> = accumulators.iter().zip(&body.accumulators).map(start).collect();
        let results =
            self.body(body, [&[done], &starts[..], invariants].concat(), mask, width, bail);
        self.poll();
        for ((&phi, start), result) in accumulators.iter().zip(starts).zip(results) {
            let next = match start == phi {
                true => self.out.select(mask, result, phi),
                false => {
                    self.out.position = body.position;
                    self.out.packet(PacketOp::Accumulate, &[phi, result], self.out.ty(phi), width)
                }
            };
            self.out.add_incoming(phi, self.out.block, next);
        }
        let next = self.out.binary(BinaryOp::Add, done, step);
        self.out.add_incoming(done, self.out.block, next);
        self.out.jump(head);
        self.out.block = end;
        let mut abandoned = before.abandoned;
        if body.may_bail {
            self.out.function.blocks[bail].terminator = Terminator::Jump(end);
            abandoned = self.out.phi(Type::I64, vec![(head, abandoned), (bail, whole)]);
        }
        Progress { done, abandoned, accumulators }
    }

    fn body(
        &mut self,
        body: &Body,
        params: Vec<Value>,
        mask: Value,
        width: u8,
        bail: Block,
    ) -> Vec<Value> {
        let zero = self.out.int(Type::I64, 0);
        let scope = Scope { params, mask, ids: Some(([zero; 3], [zero; 3])), ..self.scope };
        let (source, out) = (
            (&body.function, &body.graph, &body.shapes),
            Builder::new(self.out.function, self.out.block),
        );
        let mut emitter = Emitter::new(self.vectorizer, source, scope, out, width);
        emitter.bail = Some(bail);
        let results = emitter.function().into_iter().map(|result| emitter.lanes(result)).collect();
        let end = emitter.out.block;
        self.out.block = end;
        results
    }

    /// See [`PacketOp::Bail`].
    pub(super) fn bail_if(&mut self, condition: Value) {
        let lanes = self.lanes(condition);
        let (lanes, is_cold) = (self.masked(lanes), self.is_cold());
        let (any, rest) = (self.any(lanes), self.new_block(is_cold));
        self.out.branch(any, self.bail.expect("only a loop's body bails out"), rest);
        self.out.block = rest;
    }

    /// Combines the `from` lanes of `value` until `to` are left.
    fn fold(&mut self, value: Value, op: BinaryOp, from: u8, to: u8) -> Value {
        if from == to {
            return value;
        }
        let (ty, buffer) = (self.out.ty(value), self.buffer(0));
        self.spill_at(buffer, value, from);
        let part =
            |lane: u8| self.fill_at(buffer + i64::from(lane) * lane_bytes(ty) as i64, ty, to);
        let mut parts: Vec<Value> = (0..from).step_by(to.into()).map(part).collect();
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.out.binary(op, pair[0], pair[1])).collect();
        }
        parts[0]
    }
}
