//! Emits [elementwise](crate::prepare::elementwise) values, which hold the components of all the
//! packet's work-items in memory order.
//!
//! That is more lanes than a value may have, so each is cut into *chunks*. Loads and arithmetic
//! wait for the next store, and are then done chunk by chunk, which keeps few registers live.
//! A packet that cannot move its runs whole goes through a staging area in the frame.

use cranecl_ir::analysis::{Cfg, Shape};
use cranecl_ir::edit::instructions;
use cranecl_ir::{
    Access, Cell, ConvertOp, Function, Op, PacketOp, Space, Spread, Touch, Type, Unit, Value,
};
use cranelift_entity::SecondaryMap;

use super::emitter::Emitter;
use super::memory::Address;
use super::serial::Pace;
use crate::frame::MAX_LANES;
use crate::prepare::elementwise::component_counts;

pub(super) struct Elementwise {
    pub counts: SecondaryMap<Value, u8>,
    /// How many of the narrowest cells fill a word, if all values are small enough for narrow lanes.
    density: usize,
    /// The instructions since the last store.
    waiting: Vec<Value>,
}

impl Elementwise {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let counts = component_counts(function, cfg);
        let (mut bytes, mut may_narrow) = (4, true);
        for value in instructions(function, cfg).filter(|&it| counts[it] > 0) {
            may_narrow &= matches!(function.ty(value), Type::I32 | Type::Bool | Type::Void);
            bytes =
                Touch::of(function.op(value)).map_or(bytes, |it| it.unit.cell().bytes().min(bytes));
        }
        Self {
            counts,
            density: if may_narrow { 4 / bytes as usize } else { 1 },
            waiting: Vec::new(),
        }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn elementwise_instruction(&mut self, value: Value) {
        match *self.source.op(value) {
            Op::Packet(PacketOp::StoreRun(cell, _), ref operands) => {
                return self.store_chunks(value, cell, operands[1]);
            }
            Op::Packet(PacketOp::LoadRun(..), _) => {
                let (is_whole, start, staging) = self.place_run(value);
                self.stage_unless(is_whole, value, staging);
                self.define(value, start);
            }
            _ => {}
        }
        self.elementwise.waiting.push(value);
    }

    /// The number of a value's chunks, and the lanes of each.
    fn chunks_of(&self, value: Value) -> (usize, u8) {
        let (components, width) =
            (usize::from(self.elementwise.counts[value]), usize::from(self.width));
        let wanted = (self.vectorizer.machine.lanes() * self.elementwise.density).max(components);
        let most = (width << components.trailing_zeros()).min(MAX_LANES);
        let lanes = if width == 1 { 1 } else { wanted.next_power_of_two().clamp(width, most) };
        (components * width / lanes, lanes as u8)
    }

    fn store_chunks(&mut self, store: Value, cell: Cell, stored: Value) {
        let ((count, lanes), (is_whole, start, staging)) =
            (self.chunks_of(store), self.place_run(store));
        // Values with as many components as the store are computed chunk by chunk between its
        // stores. If one chunk overwrote the input of a later one, the kernel would have a race.
        let Elementwise { counts, waiting, .. } = &mut self.elementwise;
        let (in_step, earlier): (Vec<Value>, Vec<Value>) =
            waiting.drain(..).partition(|&it| lanes > 1 && counts[it] == counts[store]);
        for value in earlier {
            (0..self.chunks_of(value).0).for_each(|index| self.compute_chunk(value, index));
        }
        for index in 0..count {
            in_step.iter().for_each(|&value| self.compute_chunk(value, index));
            self.out.position = self.source.values[store].position;
            let operands =
                [self.chunk_address(start, cell, index, lanes), self.chunk(stored, store, index)];
            let op = PacketOp::Store(Unit::Cell(cell), Spread::Strided(cell.bytes() as i32));
            match lanes {
                1 => self.out.store(Access::new(cell, Space::Generic), operands[0], operands[1]),
                _ => _ = self.out.packet(op, &operands, Type::Void, lanes),
            }
        }
        self.stage_unless(is_whole, store, staging);
    }

    fn chunk_address(&mut self, start: Value, cell: Cell, index: usize, lanes: u8) -> Value {
        self.out.ptr_offset(start, index as i64 * i64::from(lanes) * i64::from(cell.bytes()))
    }

    fn compute_chunk(&mut self, value: Value, index: usize) {
        let (data, (_, lanes)) = (&self.source.values[value], self.chunks_of(value));
        self.out.position = data.position;
        let chunk = match data.op {
            Op::Packet(PacketOp::LoadRun(cell, _), _) => {
                let start = self.lowered(value);
                let address = self.chunk_address(start, cell, index, lanes);
                let op = PacketOp::Load(Unit::Cell(cell), Spread::Strided(cell.bytes() as i32));
                match lanes {
                    1 => self.out.load(Access::new(cell, Space::Generic), address),
                    _ => self.out.packet(op, &[address], data.ty, lanes),
                }
            }
            Op::Packet(PacketOp::Pick(pattern), ref operands) if lanes == 1 => {
                self.results[operands[0]][(pattern >> (4 * index) & 15) as usize]
            }
            Op::Packet(PacketOp::Components, ref operands) => {
                self.interleave(operands, value, index)
            }
            Op::Packet(PacketOp::Widen, ref operands) => {
                let narrow = self.chunk(operands[0], value, index);
                self.out.convert(ConvertOp::SignExtend, narrow, data.ty)
            }
            ref op => {
                let mut op = op.clone();
                op.map_operands(|operand| self.chunk(operand, value, index));
                self.out.push(op, data.ty)
            }
        };
        self.results[value].push(chunk);
    }

    /// One chunk of an operand of `user`. An ordinary value is the same for all components.
    fn chunk(&mut self, operand: Value, user: Value, index: usize) -> Value {
        match (self.elementwise.counts[operand], self.shapes.of(operand)) {
            (1.., _) => self.results[operand][index],
            (0, Shape::UNIFORM) => self.lowered(operand),
            (0, _) => {
                let components = vec![operand; self.elementwise.counts[user].into()];
                self.interleave(&components, user, index)
            }
        }
    }

    /// One chunk of the value that has these `components`, and as many chunks as `user`.
    fn interleave(&mut self, components: &[Value], user: Value, index: usize) -> Value {
        let (lanes, ty) = (self.chunks_of(user).1, self.source.ty(components[0]));
        if lanes == 1 {
            return self.lowered(components[index]);
        }
        let number = |&component: &Value| match (self.lanes(component), ty) {
            (truth, Type::Bool) => self.out.convert(ConvertOp::SignExtend, truth, Type::I32),
            (number, _) => number,
        };
        let (numbers, first): (Vec<Value>, _) =
            (components.iter().map(number).collect(), index * usize::from(lanes));
        let number_type = self.out.ty(numbers[0]);
        let chunk = if components.iter().all(|&it| self.shapes.of(it) == Shape::UNIFORM) {
            let each =
                numbers.iter().copied().cycle().skip(first % numbers.len()).take(lanes.into());
            self.out.packet(PacketOp::Build, &Vec::from_iter(each), number_type, lanes)
        } else {
            self.out.packet(PacketOp::Interleave(first as u16), &numbers, number_type, lanes)
        };
        if ty == Type::Bool { self.is_nonzero(chunk) } else { chunk }
    }

    /// Whether the packet can make `access` whole, where its chunks then lie, and the frame offset
    /// of its staging area.
    fn place_run(&mut self, access: Value) -> (Value, Value, i64) {
        let Touch { address, unit, .. } = Touch::of(self.source.op(access)).expect("an access");
        let staging =
            self.vectorizer.layout.allocate(u64::from(self.width) * u64::from(unit.bytes()), 64);
        let staged = self.out.frame_address(staging);
        let base = match self.address(address) {
            Address::Strided { base, stride, .. }
                if self.width == 1 || stride == unit.bytes().into() =>
            {
                base
            }
            _ => return (self.out.int(Type::Bool, 0), staged, staging),
        };
        self.remark("vectors stay in memory order");
        let is_whole = self.is_whole_and_inside(address);
        (is_whole, self.out.select(is_whole, base, staged), staging)
    }

    /// Copies each active lane's run to or from the staging area.
    fn stage_unless(&mut self, is_whole: Value, access: Value, staging: i64) {
        let Touch { address, unit, writes } = Touch::of(self.source.op(access)).expect("an access");
        let cell =
            [Cell::I64, Cell::I32, Cell::U16].into_iter().find(|it| unit.bytes() % it.bytes() == 0);
        let piece =
            Access { cell: cell.unwrap_or(Cell::U8), space: Space::Generic, volatile: true };
        let copy = |emitter: &mut Self| {
            let own = (emitter.out.frame_address(staging), Shape::Strided(unit.bytes().into()));
            let address = emitter.address(address);
            emitter.for_each_address(&address, &[own], Pace::Rare, |emitter, address, own| {
                let ends = if writes { [own[0], address] } else { [address, own[0]] };
                for offset in (0..unit.bytes()).step_by(piece.cell.bytes() as usize) {
                    let [from, to] = ends.map(|it| emitter.out.ptr_offset(it, offset.into()));
                    let bits = emitter.out.load(piece, from);
                    emitter.out.store(piece, to, bits);
                }
                Vec::new()
            })
        };
        if self.out.function.as_constant(is_whole) != Some(1) {
            self.either(is_whole, 1, |_| Vec::new(), |it| it.guarded(access, Some(staging), copy));
        }
    }
}
