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
//! The narrow code is written beside the old, which goes if nothing else uses it. It ends in a store,
//! or in the terms of a sum over a loop.

mod rules;
mod sums;

use cranecl_ir::analysis::{Assumptions, Graph, Interval, Ranges};
use cranecl_ir::edit::instructions;
use cranecl_ir::{
    BinaryOp, Block, Cell, ConvertOp, Function, NarrowOp, Op, PacketOp, Position, Spread, Type,
    Unit, Value, eval, passes,
};
use rustc_hash::FxHashMap;

use crate::operations::{self, Operation};
use crate::target::Machine;

/// The instructions that are looked at for one store, which also bounds the recursion.
const MOST_INSTRUCTIONS: usize = 300;
/// The most phis, selects, minima and maxima through which a range is followed.
const MOST_CHOICES: usize = 24;

/// Gives the places of the stores and sums that it has narrowed.
pub(super) fn narrow(function: &mut Function, graph: &Graph, machine: Machine) -> Vec<Position> {
    let sizes = |root: Value| {
        let least = match function.op(root) {
            Op::Packet(PacketOp::Accumulate, _) => Some(8),
            op @ Op::Packet(PacketOp::Store(..), _) => {
                narrow_cell(op).map(|it| 8 * it.bytes() as u8)
            }
            _ => None,
        };
        let lanes = usize::from(function.values[root].lanes);
        let suits = move |&bits: &u8| {
            least.is_some_and(|it| it <= bits) && lanes * usize::from(bits) >= 32 * machine.lanes()
        };
        [8, 16].into_iter().filter(suits).map(move |bits| (root, bits))
    };
    let attempts: Vec<(Value, u8)> = instructions(function, &graph.cfg).flat_map(sizes).collect();
    if attempts.is_empty() {
        return Vec::new();
    }
    let mut narrowed: Vec<Value> = Vec::new();
    let ranges = Ranges::new(function, &graph.cfg, &graph.dominators, &Assumptions::default());
    let mut placed = FxHashMap::<Place, Vec<Value>>::default();
    for (root, bits) in attempts {
        let data = function.values[root].clone();
        let Op::Packet(op, operands) = &data.op else { continue };
        if narrowed.last() == Some(&root) {
            continue;
        }
        let lanes = data.lanes / (32 / bits);
        let mut narrower = Narrower {
            function,
            ranges: &ranges,
            machine,
            bits,
            lanes,
            position: data.position,
            place: Place::Before(root),
            made: FxHashMap::default(),
            added: Vec::new(),
            visits: 0,
        };
        let (op, lanes, value) = match narrow_cell(&data.op) {
            Some(cell) => {
                let (unit, spread) = narrower.in_memory(cell);
                (PacketOp::Store(unit, spread), lanes, narrower.low_bits(operands[1]))
            }
            None => (*op, data.lanes, narrower.partial_sums(operands[1])),
        };
        let Some(value) = value.filter(|_| narrower.visits <= MOST_INSTRUCTIONS) else { continue };
        for (place, value) in narrower.added {
            placed.entry(place).or_default().push(value);
        }
        function.values[root].op = Op::Packet(op, vec![operands[0], value]);
        function.values[root].lanes = lanes;
        narrowed.push(root);
    }
    for &block in graph.cfg.order() {
        let last = placed.remove(&Place::EndOf(block)).unwrap_or_default();
        let with_earlier =
            |&old: &Value| placed.remove(&Place::Before(old)).into_iter().flatten().chain([old]);
        function.blocks[block].values =
            function.blocks[block].values.iter().flat_map(with_earlier).chain(last).collect();
    }
    passes::remove_dead_code(function);
    narrowed.into_iter().map(|root| function.values[root].position).collect()
}

/// Where a new instruction goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Before(Value),
    EndOf(Block),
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

/// One attempt at narrow code for one store or sum. A narrow value is an `I32` with several in each lane.
struct Narrower<'a> {
    function: &'a mut Function,
    ranges: &'a Ranges,
    machine: Machine,
    bits: u8,
    /// The 32-bit lanes of a narrow value.
    lanes: u8,
    position: Position,
    /// That of the old instruction which is being narrowed.
    place: Place,
    made: FxHashMap<Value, Option<Value>>,
    /// The new instructions in order.
    added: Vec<(Place, Value)>,
    /// Past [`MOST_INSTRUCTIONS`], the attempt has failed.
    visits: usize,
}

impl Narrower<'_> {
    /// The low bits of an `I32`, or a `Bool` as all ones or all zeros.
    fn low_bits(&mut self, value: Value) -> Option<Value> {
        match (self.function.values[value].lanes, self.function.ty(value)) {
            (1, Type::Bool) => return Some(self.push(Op::Convert(ConvertOp::SignExtend, value))),
            (1, _) => return Some(self.word(&[value; 4])),
            _ if let Some(&known) = self.made.get(&value) => return known,
            _ => self.visits += 1,
        }
        let user = std::mem::replace(&mut self.place, Place::Before(value));
        let narrow = (self.visits <= MOST_INSTRUCTIONS).then(|| self.narrowed(value)).flatten();
        self.place = user;
        self.made.insert(value, narrow);
        narrow
    }

    fn narrowed(&mut self, value: Value) -> Option<Value> {
        let data = self.function.values[value].clone();
        match data.op {
            _ if data.ty == Type::Bool => self.mask(value),
            Op::Phi(edges) => self.phi(value, edges),
            Op::Packet(PacketOp::Splat, operands) => self.low_bits(operands[0]),
            Op::Packet(PacketOp::Build, scalars) => Some(self.build(&scalars)),
            Op::Packet(PacketOp::Steps(stride), _) => {
                let step = |lane: u8| self.int(stride.wrapping_mul(lane.into()));
                let steps: Vec<Value> = (0..data.lanes).map(step).collect();
                Some(self.build(&steps))
            }
            Op::Packet(PacketOp::Load(..), ref address) => {
                let cell = narrow_cell(&data.op).filter(|it| 8 * it.bytes() <= self.bits.into())?;
                let (unit, spread) = self.in_memory(cell);
                Some(self.packet(PacketOp::Load(unit, spread), address))
            }
            _ => self.arithmetic(value),
        }
    }

    /// A loop's phi is its own input, so the new one is taken for granted until its inputs are known.
    fn phi(&mut self, old: Value, mut edges: Vec<(Block, Value)>) -> Option<Value> {
        let phi = self.push(Op::Phi(Vec::new()));
        self.function.values[phi].lanes = self.lanes;
        self.made.insert(old, Some(phi));
        for (from, input) in &mut edges {
            self.place = Place::EndOf(*from);
            let Some(narrow) = self.low_bits(*input) else {
                self.visits += MOST_INSTRUCTIONS;
                return None;
            };
            *input = narrow;
        }
        self.function.values[phi].op = Op::Phi(edges);
        Some(phi)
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
        self.added.push((self.place, value));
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
        use BinaryOp::{SMax, SMin, UMax, UMin};
        // Range analysis loses the bounds of a value that a loop only selects, such as a running
        // minimum. So its inputs are looked at.
        let (mut pending, mut seen) = (values.to_vec(), Vec::new());
        while let Some(value) = pending.pop() {
            match *self.function.op(value) {
                _ if self.range_of(value).is_within(self.range(is_signed)) => continue,
                _ if seen.contains(&value) => continue,
                _ if seen.len() == MOST_CHOICES => return false,
                Op::Phi(ref edges) => pending.extend(edges.iter().map(|edge| edge.1)),
                Op::Select(_, a, b) | Op::Binary(SMin | SMax | UMin | UMax, a, b) => {
                    pending.extend([a, b])
                }
                _ => return false,
            }
            seen.push(value);
        }
        true
    }

    /// Constants may be newer than the ranges.
    fn range_of(&self, value: Value) -> Interval {
        self.function.as_signed(value).map_or_else(|| self.ranges.of(value), Interval::exactly)
    }

    /// Whether `values` have to be read as signed, if they fit at all.
    fn signedness(&self, values: &[Value]) -> Option<bool> {
        [false, true].into_iter().find(|&it| self.fit(values, it))
    }
}
