//! Keeps bytes and shorts 8 or 16 bits wide, from their loads to their stores.
//!
//! ```text
//! a = load.u8 x64     b = load.u8 x64            a = load.i32 x16     b = load.i32 x16
//! c = min(a + b, 255)                     =>     c = add_saturated.8 a, b
//! store.u8 x64 c                                 store.i32 x16 c
//! ```
//!
//! A store needs only the low bits of its value, and so does much of the arithmetic before it. Other
//! operations, such as a right shift or a minimum, need ranges to show that their operands fit.
//! The narrow code is written beside the old, which goes if nothing else uses it.

mod rules;

use cranecl_ir::analysis::{Assumptions, Graph, Interval, Ranges};
use cranecl_ir::edit::instructions;
use cranecl_ir::{
    BinaryOp, Cell, Function, NarrowOp, Op, PacketOp, Position, Spread, Type, Unit, Value, eval,
    passes,
};
use rustc_hash::FxHashMap;

use crate::operations::{self, Operation};
use crate::target::Machine;

/// The instructions that are looked at for one store, which also bounds the recursion.
const MOST_INSTRUCTIONS: usize = 300;

/// Gives the places of the stores that it has narrowed.
pub(super) fn narrow(function: &mut Function, graph: &Graph, machine: Machine) -> Vec<Position> {
    let fills = |store: Value, bits: u8| {
        usize::from(function.values[store].lanes) * usize::from(bits) >= 32 * machine.lanes()
    };
    let sizes = |store: Value| {
        let cell = narrow_cell(function.op(store)).filter(|_| function.ty(store) == Type::Void);
        let holds_cell = move |bits: u8| cell.is_some_and(|it| 8 * it.bytes() <= bits.into());
        [8, 16]
            .into_iter()
            .filter(move |&it| holds_cell(it) && fills(store, it))
            .map(move |it| (store, it))
    };
    let attempts: Vec<(Value, u8)> = instructions(function, &graph.cfg).flat_map(sizes).collect();
    if attempts.is_empty() {
        return Vec::new();
    }
    let mut narrowed = Vec::new();
    let ranges = Ranges::new(function, &graph.cfg, &graph.dominators, &Assumptions::default());
    let mut before = FxHashMap::<Value, Vec<Value>>::default();
    for (store, bits) in attempts {
        let Some(cell) = narrow_cell(function.op(store)) else { continue };
        let (data, (made, added)) = (function.values[store].clone(), Default::default());
        let Op::Packet(_, operands) = data.op else { continue };
        let (lanes, position) = (data.lanes / (32 / bits), data.position);
        let mut narrower = Narrower {
            function,
            ranges: &ranges,
            machine,
            bits,
            lanes,
            position,
            made,
            added,
            visits: 0,
        };
        let Some(value) = narrower.low_bits(operands[1]) else { continue };
        let (unit, spread) = narrower.in_memory(cell);
        for (load, value) in narrower.added {
            before.entry(load.unwrap_or(store)).or_default().push(value);
        }
        function.values[store].op =
            Op::Packet(PacketOp::Store(unit, spread), vec![operands[0], value]);
        function.values[store].lanes = lanes;
        narrowed.push(position);
    }
    for &block in graph.cfg.order() {
        let with_earlier =
            |&value: &Value| before.remove(&value).into_iter().flatten().chain([value]);
        function.blocks[block].values =
            function.blocks[block].values.iter().flat_map(with_earlier).collect();
    }
    passes::remove_dead_code(function);
    narrowed
}

/// The cell of a contiguous packet access of bytes or shorts.
fn narrow_cell(op: &Op) -> Option<Cell> {
    let (&Op::Packet(PacketOp::Load(Unit::Cell(cell), spread), _)
    | &Op::Packet(PacketOp::Store(Unit::Cell(cell), spread), _)) = op
    else {
        return None;
    };
    (cell.bytes() < 4 && spread == Spread::Strided(cell.bytes() as i32)).then_some(cell)
}

/// One attempt at narrow code for one store. A narrow value is an `I32` with several in each lane.
struct Narrower<'a> {
    function: &'a mut Function,
    ranges: &'a Ranges,
    machine: Machine,
    bits: u8,
    /// The 32-bit lanes of a narrow value.
    lanes: u8,
    position: Position,
    made: FxHashMap<Value, Option<Value>>,
    /// New instructions in order. A load stands where the old one does, and the rest at the store.
    added: Vec<(Option<Value>, Value)>,
    visits: usize,
}

impl Narrower<'_> {
    /// The low bits of an `I32`, or a `Bool` as all ones or all zeros.
    fn low_bits(&mut self, value: Value) -> Option<Value> {
        if let Some(&known) = self.made.get(&value) {
            return known;
        }
        self.visits += 1;
        let data = self.function.values[value].clone();
        let narrow = match data.op {
            _ if self.visits > MOST_INSTRUCTIONS => None,
            _ if data.ty == Type::Bool => self.mask(value),
            _ if data.lanes == 1 => Some(self.word(&[value; 4])),
            Op::Packet(PacketOp::Build, scalars) => Some(self.build(&scalars)),
            Op::Packet(PacketOp::Steps(stride), _) => {
                let step = |lane: u8| self.int(stride.wrapping_mul(lane.into()));
                let steps: Vec<Value> = (0..data.lanes).map(step).collect();
                Some(self.build(&steps))
            }
            Op::Packet(PacketOp::Load(..), ref address) => {
                let cell = narrow_cell(&data.op).filter(|it| 8 * it.bytes() <= self.bits.into())?;
                let (unit, spread) = self.in_memory(cell);
                let load = self.packet(PacketOp::Load(unit, spread), address);
                *self.added.last_mut()? = (Some(value), load);
                Some(load)
            }
            _ => self.arithmetic(value),
        };
        self.made.insert(value, narrow);
        narrow
    }

    /// How a narrow value's lanes lie in memory of such cells.
    fn in_memory(&self, cell: Cell) -> (Unit, Spread) {
        let unit = if 8 * cell.bytes() == self.bits.into() {
            Unit::Cell(Cell::I32)
        } else {
            Unit::Pair(cell)
        };
        (unit, Spread::Strided(unit.bytes() as i32))
    }

    fn build(&mut self, scalars: &[Value]) -> Value {
        let (mut known, count) = (FxHashMap::default(), usize::from(32 / self.bits));
        let word = |parts| *known.entry(parts).or_insert_with(|| self.word(parts));
        let words: Vec<Value> = scalars.chunks(count).map(word).collect();
        match known.len() {
            1 => words[0],
            _ => self.packet(PacketOp::Build, &words),
        }
    }

    /// The low bits of as many of `scalars` as fill a word.
    fn word(&mut self, scalars: &[Value]) -> Value {
        let (mask, mut word) = (self.int(self.unsigned().max), self.int(0));
        for (shift, &scalar) in (0..32).step_by(self.bits.into()).zip(scalars) {
            let (part, shift) = (self.on_words(BinaryOp::And, scalar, mask), self.int(shift));
            let part = self.on_words(BinaryOp::Shl, part, shift);
            word = self.on_words(BinaryOp::Or, word, part);
        }
        word
    }

    /// `number` in every narrow lane.
    fn constant(&mut self, number: i64) -> Value {
        let number = self.int(number);
        self.word(&[number; 4])
    }

    fn int(&mut self, number: i64) -> Value {
        self.function.constant(Type::I32, number as u64)
    }

    fn on_words(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        match self.function.as_constant(a).zip(self.function.as_constant(b)) {
            Some((a, b)) => self.int(eval::binary(op, Type::I32, a, b) as i64),
            None => self.push(Op::Binary(op, a, b)),
        }
    }

    /// None if the machine lacks the operation at this size.
    fn apply(&mut self, op: NarrowOp, a: Value, b: Value) -> Option<Value> {
        operations::form(Operation::Narrow(op, self.bits), Type::I32, self.machine)?;
        Some(self.packet(PacketOp::Narrow(op, self.bits), &[a, b]))
    }

    fn packet(&mut self, op: PacketOp, operands: &[Value]) -> Value {
        let value = self.push(Op::Packet(op, operands.to_vec()));
        self.function.values[value].lanes = self.lanes;
        value
    }

    fn push(&mut self, op: Op) -> Value {
        let value = self.function.add_value(op, Type::I32, self.position);
        self.added.push((None, value));
        value
    }

    fn unsigned(&self) -> Interval {
        Interval::new(0, (1 << self.bits) - 1)
    }

    /// The numbers that a narrow lane holds.
    fn range(&self, is_signed: bool) -> Interval {
        let half = 1 << (self.bits - 1);
        if is_signed { Interval::new(-half, half - 1) } else { self.unsigned() }
    }

    /// Whether the low bits of all `values` are their whole number, as signed or as unsigned.
    fn fit(&self, values: &[Value], is_signed: bool) -> bool {
        values.iter().all(|&it| self.ranges.of(it).is_within(self.range(is_signed)))
    }

    /// Whether `values` have to be read as signed, if they fit at all.
    fn signedness(&self, values: &[Value]) -> Option<bool> {
        [false, true].into_iter().find(|&it| self.fit(values, it))
    }
}
