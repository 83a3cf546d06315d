//! Atomics. Lanes take their turns in order, and share one locked instruction where they can.

use cranecl_ir::analysis::Shape;
use cranecl_ir::{
    Access, AtomicOp, BinaryOp, Builder, Cell, Condition, Op, Space, Type, UnaryOp, Value,
};

use super::emitter::Emitter;
use super::memory::Address;
use super::serial::{Kept, Pace};

impl Emitter<'_, '_> {
    /// Gives each lane's old value, if anything uses it.
    pub(super) fn atomic(&mut self, value: Value) -> Vec<Value> {
        let (op, is_used) = (self.source.op(value), self.uses[value] > 0);
        let (access, pointer) = op.access().expect("an atomic touches memory");
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(operand));
        let kept: Vec<Kept> = operands[1..].iter().map(|&operand| self.kept(operand)).collect();
        let address = self.address(pointer);
        // A group runs on one thread, so nobody else can see its local memory.
        let is_shared = matches!(access.space, Space::Global | Space::Generic);
        if let (Op::Atomic(AtomicOp::FAdd, ..), true) = (op, is_shared) {
            return self.add_floats(access, address, kept[0], is_used);
        }
        if let (&Op::Atomic(kind, ..), Address::Strided { base, stride: 0, .. }) = (op, address)
            && let Some(arithmetic) = kind.as_binary()
            && is_shared
            && self.width > 1
        {
            self.remark("one atomic for the whole packet");
            let (total, before) = self.prefixes(arithmetic, kept[0]);
            let old = self.out.push(Op::Atomic(kind, access, base, total), access.cell.ty());
            return Vec::from_iter(is_used.then(|| self.out.binary(arithmetic, old, before)));
        }
        self.remark("atomic, lane by lane");
        let pace = if is_shared { Pace::Rare } else { Pace::Hot };
        self.for_each_address(&address, &kept, pace, |emitter, address, values| {
            let old = if is_shared {
                let mut operands = std::iter::once(address).chain(values.iter().copied());
                let mut op = op.clone();
                op.map_operands(|_| operands.next().expect("one for each operand"));
                emitter.out.push(op, access.cell.ty())
            } else {
                unlocked(&mut emitter.out, op, Access { volatile: true, ..access }, address, values)
            };
            Vec::from_iter(is_used.then_some(old))
        })
    }

    /// Lanes with one address add in turn, within one compare-and-exchange.
    fn add_floats(
        &mut self,
        access: Access,
        address: Address,
        addend: Kept,
        is_used: bool,
    ) -> Vec<Value> {
        let may_share =
            matches!(address, Address::Indexed { .. } | Address::Strided { stride: 0, .. });
        if is_used || self.width == 1 || !may_share {
            self.remark("atomic, lane by lane");
            return self.for_each_address(
                &address,
                &[addend],
                Pace::Rare,
                |emitter, address, values| {
                    let old = emitter.update(access, address, |emitter, old| {
                        emitter.out.binary(BinaryOp::FAdd, old, values[0])
                    });
                    Vec::from_iter(is_used.then_some(old))
                },
            );
        }
        self.remark("one atomic for the lanes that share an address");
        let (base, index, shift) = match address {
            Address::Indexed { base, index, shift, .. } => (base, (index, Shape::Varying), shift),
            Address::Strided { base, .. } => {
                (base, (self.out.int(Type::I64, 0), Shape::UNIFORM), 0)
            }
        };
        let (operands, active) = ([index, addend], self.mask_bits(self.mask));
        self.spill_varying(&operands);
        self.repeat_until(active, 0, |emitter, left| {
            let lane = emitter.out.unary(UnaryOp::Ctz, left);
            let own = emitter.lane_of_each(&operands[..1], lane, 0)[0];
            let is_same = emitter.out.compare(Condition::Eq, index.0, own);
            let same = emitter.mask_bits(is_same);
            let (same, address) =
                (emitter.out.binary(BinaryOp::And, same, left), emitter.element(base, own, shift));
            emitter.update(access, address, |emitter, old| {
                let (from, mut total) = (emitter.out.block, old);
                emitter.repeat_until(same, 0, |emitter, rest| {
                    let sum = emitter.out.phi(emitter.out.ty(old), vec![(from, old)]);
                    let lane = emitter.out.unary(UnaryOp::Ctz, rest);
                    let addend = emitter.lane_of_each(&operands, lane, 0)[1];
                    total = emitter.out.binary(BinaryOp::FAdd, sum, addend);
                    emitter.out.add_incoming(sum, emitter.out.block, total);
                    let borrowed = emitter.out.binary_constant(BinaryOp::Add, rest, -1);
                    emitter.out.binary(BinaryOp::And, rest, borrowed)
                });
                total
            });
            emitter.out.binary(BinaryOp::Xor, left, same)
        });
        Vec::new()
    }

    /// Replaces a float atomically with what `change` makes of it, and gives the old one.
    fn update(
        &mut self,
        access: Access,
        address: Value,
        change: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let (ty, from) = (access.cell.ty(), self.out.block);
        let access = Access { cell: Cell::of(ty.as_int()), volatile: true, ..access };
        let guess = self.out.load(access, address);
        let [again, done] = [(); 2].map(|()| self.new_block(self.out.function.blocks[from].cold));
        self.out.jump(again);
        self.out.block = again;
        let expected = self.out.phi(ty.as_int(), vec![(from, guess)]);
        let old = self.out.bitcast(expected, ty);
        let new = change(self, old);
        let new = self.out.bitcast(new, ty.as_int());
        let seen = self.out.push(Op::CompareExchange(access, address, expected, new), ty.as_int());
        self.out.add_incoming(expected, self.out.block, seen);
        let has_won = self.out.compare(Condition::Eq, seen, expected);
        self.out.branch(has_won, done, again);
        self.out.block = done;
        old
    }

    /// Combines the active lanes' operands. Gives the total, and what came before each lane.
    fn prefixes(&mut self, op: BinaryOp, operand: Kept) -> (Value, Value) {
        let ty = self.out.ty(operand.0);
        let op = if op == BinaryOp::Sub { BinaryOp::Add } else { op };
        let (offset, start) = (self.buffer(2), self.identity(op, ty));
        let running = self.out.frame_address(offset);
        self.spill(running, start, 1);
        let before = self.for_each_lane(&[operand], Pace::Rare, |emitter, values| {
            let before = emitter.fill(running, ty, 1);
            let after = emitter.out.binary(op, before, values[0]);
            emitter.spill(running, after, 1);
            vec![before]
        });
        (self.fill(running, ty, 1), before[0])
    }
}

/// Does what the atomic `op` does with a plain load and store, and gives the old value.
fn unlocked(
    out: &mut Builder<'_>,
    op: &Op,
    access: Access,
    address: Value,
    values: &[Value],
) -> Value {
    let old = out.load(access, address);
    let new = match *op {
        Op::Atomic(kind, ..) => {
            AtomicOp::as_binary(kind).map_or(values[0], |op| out.binary(op, old, values[0]))
        }
        _ => {
            let is_expected = out.compare(Condition::Eq, old, values[0]);
            out.select(is_expected, values[1], old)
        }
    };
    out.store(access, address, new);
    old
}
