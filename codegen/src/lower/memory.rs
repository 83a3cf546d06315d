//! Loads and stores of whole packets.

use cranecl_ir::{BinaryOp, Cell, Effect, Op, PacketOp, Spread, Type, Unit, Value};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use iced_x86::Code;

use super::register::Place;
use super::{Lowered, Lowerer, Registers, flags, register_type};
use crate::frame::SPARE;
use crate::widen::{Operand::*, Placeholder};

/// How far ahead a load looks for its user.
const MAX_DEFERRAL: usize = 16;

/// Gives the address of any lane.
#[derive(Clone, Copy)]
struct Lanes {
    start: Place,
    spread: Spread,
    /// The type of the indices, which wait in the frame's spare memory.
    index: Type,
}

impl Lowerer<'_> {
    /// Whether a load can wait for its one user, which comes soon and before any write.
    pub(super) fn can_defer(&self, load: Value, following: &[Value]) -> bool {
        let Op::Packet(PacketOp::Load(Unit::Cell(cell), spread), _) = *self.source.op(load) else {
            return false;
        };
        // At 512 bits, float arithmetic can itself broadcast an operand from memory.
        let is_broadcast = spread == Spread::Strided(0)
            && self.machine.is_widest
            && self.register_count(cell.ty(), self.source.values[load].lanes) == 1;
        let is_contiguous = spread == Spread::Strided(cell.bytes() as i32);
        if self.uses[load] != 1 || cell.bytes() < 4 || !(is_contiguous || is_broadcast) {
            return false;
        }
        for op in following.iter().take(MAX_DEFERRAL).map(|&value| self.source.op(value)) {
            let mut is_user = false;
            op.for_each_operand(|operand| is_user |= operand == load);
            if is_user || op.effect() == Effect::Writes {
                let broadcasts = matches!(
                    op,
                    Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul, ..)
                        | Op::Packet(PacketOp::Fused { .. }, _)
                );
                return op.effect() == Effect::Pure && (is_contiguous || broadcasts);
            }
        }
        false
    }

    pub(super) fn vector_access(
        &mut self,
        op: PacketOp,
        operands: &[Value],
        ty: Type,
        lanes: u8,
    ) -> Lowered {
        let start = self.place(operands[0]);
        let (unit, spread) = match op {
            PacketOp::Load(unit, spread) | PacketOp::Store(unit, spread) => (unit, spread),
            _ => {
                return self.masked_access(start, operands[1], operands.get(2).copied(), ty, lanes);
            }
        };
        let (mut stored, mut index) = (&operands[1..], Type::Void);
        if let Spread::Indexed(_) = spread {
            let indices = self.untyped_registers(operands[1], lanes);
            self.store_contiguous(Cell::I32, &indices, (self.frame, SPARE));
            (stored, index) = (&operands[2..], self.source.ty(operands[1]));
        }
        let stored: Vec<Registers> =
            stored.iter().map(|&value| self.untyped_registers(value, lanes)).collect();
        let addresses = Lanes { start, spread, index };
        let is_contiguous = spread == Spread::Strided(unit.bytes() as i32);
        match (unit, &stored[..]) {
            (Unit::Quad, []) => return Lowered::Quad(Box::new(self.load_quads(addresses, lanes))),
            (Unit::Triple(cell), []) => {
                return Lowered::Quad(Box::new(self.load_triples(cell, start, lanes)));
            }
            (Unit::Triple(cell), parts) => self.store_triples(cell, start, parts),
            (Unit::Pair(cell), []) => return Lowered::Lanes(self.load_pairs(cell, start, lanes)),
            (Unit::Pair(_), values) => self.store_packed(&values[0], [1, 2], start),
            (Unit::Cell(cell), []) => {
                let count = self.register_count(ty, lanes);
                if spread == Spread::Strided(0) {
                    return Lowered::Lanes(Registers::from_elem(
                        self.broadcast(cell, start, Placeholder::Move),
                        count,
                    ));
                }
                let load = |register: usize| match spread {
                    Spread::Strided(_) if is_contiguous => {
                        self.load_contiguous(cell, start, register)
                    }
                    Spread::Strided(stride)
                        if self.machine.loads_with_gaps(cell, stride.into()) =>
                    {
                        self.load_with_gaps(cell, start, stride / cell.bytes() as i32, register)
                    }
                    _ => self.gather(cell, addresses, register),
                };
                return Lowered::Lanes((0..count).map(load).collect());
            }
            (Unit::Run(..), _) => unreachable!("a run has become a contiguous access"),
            (Unit::Quad, words) => self.store_quads(addresses, words),
            (Unit::Cell(cell), values) if is_contiguous => {
                self.store_contiguous(cell, &values[0], start)
            }
            (Unit::Cell(cell), values) => self.scatter(cell, addresses, &values[0]),
        }
        Lowered::Nothing
    }

    pub(super) fn broadcast(&mut self, cell: Cell, place: Place, kind: Placeholder) -> clif::Value {
        if !self.machine.is_wide {
            let scalar = self.load_cell(cell, place);
            return self.splat(scalar);
        }
        let code = match cell.bytes() {
            4 => Code::VEX_Vbroadcastss_ymm_m32,
            _ => Code::VEX_Vbroadcastsd_ymm_m64,
        };
        self.placeholder_load(kind, code, register_type(cell.ty()), place)
    }

    /// The lanes that one register of such cells holds.
    fn lanes_of(&self, cell: Cell) -> usize {
        self.register_bytes() / cell.bytes().max(4) as usize
    }

    fn load_contiguous(
        &mut self,
        cell: Cell,
        (base, offset): Place,
        register: usize,
    ) -> clif::Value {
        let offset = offset + (register * self.lanes_of(cell)) as i32 * cell.bytes() as i32;
        let code = match cell {
            Cell::U8 => Code::VEX_Vpmovzxbd_ymm_xmmm64,
            Cell::S8 => Code::VEX_Vpmovsxbd_ymm_xmmm64,
            Cell::U16 => Code::VEX_Vpmovzxwd_ymm_xmmm128,
            Cell::S16 => Code::VEX_Vpmovsxwd_ymm_xmmm128,
            _ => return self.lanewise().load(register_type(cell.ty()), flags(), base, offset),
        };
        match cell {
            _ if self.machine.is_wide => self.special_load(code, types::I32X4, (base, offset)),
            Cell::U16 => self.lanewise().uload16x4(flags(), base, offset),
            Cell::S16 => self.lanewise().sload16x4(flags(), base, offset),
            _ => {
                let bytes = self.load_cell(Cell::I32, (base, offset));
                let bytes = self.scalar_ins().scalar_to_vector(types::I32X4, bytes);
                let bytes = self.cast(bytes, types::I8X16);
                (0..2).fold(bytes, |lanes, _| match cell {
                    Cell::U8 => self.lanewise().uwiden_low(lanes),
                    _ => self.lanewise().swiden_low(lanes),
                })
            }
        }
    }

    /// Loads all from the register's first cell to its last, and picks every `step`th.
    fn load_with_gaps(
        &mut self,
        cell: Cell,
        (base, start): Place,
        step: i32,
        register: usize,
    ) -> clif::Value {
        let (count, words) = (self.lanes_of(cell) as i32, cell.bytes().div_ceil(4) as i32);
        let span = (count - 1) * step.abs() + 1;
        let lowest = register as i32 * count * step + (count - 1) * step.min(0);
        // The last load steps back, so as to end at the last cell.
        let first_of = |source: i32| (source * count).min(span - count);
        let load = |source: i32| {
            let offset = start + (lowest + first_of(source)) * cell.bytes() as i32;
            self.load_contiguous(cell, (base, offset), 0)
        };
        let loaded = (0..=(span - 1) / count).map(load).collect();
        let loaded = self.cast_all(loaded, types::I32X4);
        let pick = |word: i32| {
            let place = word / words * step - (count - 1) * step.min(0);
            let source = place / count;
            ((source * count + place - first_of(source)) * words + word % words) as usize
        };
        self.gather_words(&loaded, &Vec::from_iter((0..count * words).map(pick)))
    }

    fn load_pairs(&mut self, cell: Cell, (base, start): Place, lanes: u8) -> Registers {
        let code = match cell {
            Cell::U8 => Code::VEX_Vpmovzxbw_ymm_xmmm128,
            _ => Code::VEX_Vpmovsxbw_ymm_xmmm128,
        };
        let offsets = (start..start + 2 * i32::from(lanes)).step_by(self.register_bytes() / 2);
        offsets.map(|offset| self.special_load(code, types::I32X4, (base, offset))).collect()
    }

    fn store_contiguous(&mut self, cell: Cell, registers: &[clif::Value], (base, start): Place) {
        if cell.bytes() < 4 {
            return self.store_packed(registers, [cell.bytes() as u8, 4], (base, start));
        }
        for (offset, &register) in (start..).step_by(self.register_bytes()).zip(registers) {
            self.lanewise().store(flags(), register, base, offset);
        }
    }

    /// Stores the low `kept` bytes of each `whole` bytes.
    fn store_packed(
        &mut self,
        registers: &[clif::Value],
        [kept, whole]: [u8; 2],
        (base, start): Place,
    ) {
        let size = self.register_bytes() / usize::from(whole / kept);
        for (offset, &register) in (start..).step_by(size).zip(registers) {
            let mut packed = self.pack_low_parts(register, kept, whole);
            if size == 32 {
                let code = Code::VEX_Vextractf128_xmmm128_ymm_imm8;
                self.special_store(code, &[Second, First, Immediate(0)], packed, (base, offset));
                continue;
            }
            if size < 16 {
                packed = self.cast(packed, if size == 4 { types::I32X4 } else { types::I64X2 });
                packed = self.scalar_ins().extractlane(packed, 0);
            }
            self.scalar_ins().store(flags(), packed, base, offset);
        }
    }

    /// A masked load, or a masked store of `stored`. No Cranelift instruction takes an address and
    /// two vectors, so the address is passed in the pinned register.
    fn masked_access(
        &mut self,
        (base, start): Place,
        mask: Value,
        stored: Option<Value>,
        ty: Type,
        lanes: u8,
    ) -> Lowered {
        let ty = stored.map_or(ty, |stored| self.source.ty(stored));
        let mask = self.mask(mask, lanes);
        let masks = self.mask_registers(mask, ty.bits() == 64);
        let stored = stored.map(|stored| self.untyped_registers(stored, lanes));
        self.scalar_ins().set_pinned_reg(base);
        let mut loaded = Registers::new();
        for (index, mask) in masks.into_iter().enumerate() {
            let memory = Pinned(start + (self.register_bytes() * index) as i32);
            let result = match &stored {
                None => self.special(
                    Code::VEX_Vpmaskmovd_ymm_ymm_m256,
                    &[Result, First, memory],
                    mask,
                    mask,
                ),
                Some(values) => {
                    // The operand that could be folded into the placeholder has to be a register.
                    self.scalar_ins().sequence_point();
                    let operands = [memory, First, Second];
                    let unused = self.special(
                        Code::VEX_Vpmaskmovd_m256_ymm_ymm,
                        &operands,
                        mask,
                        values[index],
                    );
                    self.special_store(Code::INVALID, &[], unused, (self.frame, SPARE));
                    unused
                }
            };
            loaded.push(result);
        }
        Lowered::Lanes(loaded)
    }

    fn lane_place(
        &mut self,
        Lanes { start: (base, offset), spread, index }: Lanes,
        lane: usize,
    ) -> Place {
        let shift = match spread {
            Spread::Strided(stride) => return (base, offset + stride * lane as i32),
            Spread::Indexed(shift) => shift,
        };
        let (frame, at) = (self.frame, SPARE + (lane as u32 * index.bits() / 8) as i32);
        let mut distance = match index {
            Type::I32 => self.scalar_ins().sload32(flags(), frame, at),
            _ => self.scalar_ins().load(types::I64, flags(), frame, at),
        };
        if shift > 0 {
            distance = self.scalar_ins().ishl_imm_u(distance, i64::from(shift));
        }
        (self.scalar_ins().iadd(base, distance), offset)
    }

    fn gather(&mut self, cell: Cell, addresses: Lanes, register: usize) -> clif::Value {
        let (ty, count) = (register_type(cell.ty().as_int()), self.lanes_of(cell));
        let in_part = ty.lane_count() as usize;
        let mut parts = Registers::new();
        for first in (register * count..(register + 1) * count).step_by(in_part) {
            let mut part = None;
            for lane in 0..in_part {
                let place = self.lane_place(addresses, first + lane);
                let element = match cell.bytes() {
                    ..4 => self.load_cell(cell, place),
                    _ => self.load_for_one_use(ty.lane_type(), place),
                };
                part = Some(match part {
                    None => self.scalar_ins().scalar_to_vector(ty, element),
                    Some(part) => self.scalar_ins().insertlane(part, element, lane as u8),
                });
            }
            parts.extend(part);
        }
        self.join_parts(&parts)
    }

    fn scatter(&mut self, cell: Cell, addresses: Lanes, registers: &[clif::Value]) {
        let ty = register_type(cell.ty().as_int());
        let mut lanes = 0..;
        for &register in registers {
            for index in 0..self.register_bytes() / 16 {
                let part = self.part(register, index as u8);
                let part = self.cast(part, ty);
                for (in_part, lane) in (0..ty.lane_count() as u8).zip(&mut lanes) {
                    let place = self.lane_place(addresses, lane);
                    let element = self.scalar_ins().extractlane(part, in_part);
                    self.store_cell(cell, element, place);
                }
            }
        }
    }

    /// Each part of a row is one lane's quad, so transposing the parts gives words in lane order.
    fn load_quads(&mut self, addresses: Lanes, lanes: u8) -> [Registers; 4] {
        let (mut words, is_whole): ([Registers; 4], _) =
            (Default::default(), self.moves_quads_whole(addresses));
        for first in (0..usize::from(lanes)).step_by(self.machine.lanes()) {
            let rows = [0, 1, 2, 3].map(|row| {
                if is_whole {
                    return self.load_contiguous(Cell::I32, addresses.start, first / 4 + row);
                }
                let lanes = first + row..first + self.machine.lanes();
                let load = |lane| {
                    let (base, offset) = self.lane_place(addresses, lane);
                    self.scalar_ins().load(types::I32X4, flags(), base, offset)
                };
                let parts: Registers = lanes.step_by(4).map(load).collect();
                self.join_parts(&parts)
            });
            for (word, register) in words.iter_mut().zip(self.transpose(rows)) {
                word.push(if is_whole { self.transpose_parts(register) } else { register });
            }
        }
        words
    }

    /// Adjacent quads fill whole registers, but their lanes then need a permute each. That pays
    /// only with four parts.
    fn moves_quads_whole(&self, addresses: Lanes) -> bool {
        self.machine.is_widest && addresses.spread == Spread::Strided(Unit::Quad.bytes() as i32)
    }

    /// Exchanges word `w` of part `p` with word `p` of part `w`.
    fn transpose_parts(&mut self, register: clif::Value) -> clif::Value {
        let register = self.cast(register, types::I32X4);
        self.gather_words(&[register], &Vec::from_iter((0..16).map(|it| it % 4 * 4 + it / 4)))
    }

    fn store_quads(&mut self, addresses: Lanes, words: &[Registers]) {
        let column = |register: usize| [0, 1, 2, 3].map(|word| words[word][register]);
        for (register, column) in (0..words[0].len()).map(column).enumerate() {
            if self.moves_quads_whole(addresses) {
                let column = column.map(|it| self.transpose_parts(it));
                let (rows, start) =
                    (self.transpose(column), self.lane_place(addresses, 16 * register));
                self.store_contiguous(Cell::I32, &rows, start);
                continue;
            }
            let rows = self.transpose(column);
            for (lane, row) in (0..self.machine.lanes()).zip(rows.into_iter().cycle()) {
                let (base, offset) =
                    self.lane_place(addresses, register * self.machine.lanes() + lane);
                if lane < 4 {
                    self.scalar_ins().store(flags(), row, base, offset);
                } else {
                    let operands = [Second, First, Immediate(lane as u8 / 4)];
                    self.special_store(self.extract_part(), &operands, row, (base, offset));
                }
            }
        }
    }

    /// Three registers hold the triples of one register's lanes.
    fn load_triples(&mut self, cell: Cell, start: Place, lanes: u8) -> [Registers; 4] {
        let (mut parts, count): ([Registers; 4], _) = (Default::default(), self.machine.lanes());
        for register in 0..usize::from(lanes) / count {
            let loaded =
                (0..3).map(|it| self.load_contiguous(cell, start, 3 * register + it)).collect();
            let loaded = self.cast_all(loaded, types::I32X4);
            for (index, part) in parts[..3].iter_mut().enumerate() {
                part.push(
                    self.gather_words(&loaded, &Vec::from_iter((index..3 * count).step_by(3))),
                );
            }
        }
        parts
    }

    fn store_triples(&mut self, cell: Cell, start: Place, parts: &[Registers]) {
        let (mut woven, count) = (Registers::new(), self.machine.lanes());
        let words: Vec<usize> = (0..3 * count).map(|word| word % 3 * count + word / 3).collect();
        for register in 0..parts[0].len() {
            let sources =
                self.cast_all(parts.iter().map(|it| it[register]).collect(), types::I32X4);
            woven.extend(words.chunks(count).map(|words| self.gather_words(&sources, words)));
        }
        self.store_contiguous(cell, &woven, start);
    }

    fn transpose(&mut self, rows: [clif::Value; 4]) -> [clif::Value; 4] {
        let [a, b, c, d] = rows.map(|row| self.cast(row, types::I8X16));
        let [low, high] = [[0, 4, 1, 5], [2, 6, 3, 7]]
            .map(|words| [self.shuffle_words(a, b, words), self.shuffle_words(c, d, words)]);
        [(low, [0, 1, 4, 5]), (low, [2, 3, 6, 7]), (high, [0, 1, 4, 5]), (high, [2, 3, 6, 7])]
            .map(|([upper, lower], words)| self.shuffle_words(upper, lower, words))
    }
}
