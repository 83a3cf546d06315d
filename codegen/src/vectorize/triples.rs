//! Loads and stores three adjacent cells for each lane, such as an RGB pixel or a point.

use cranecl_ir::analysis::Shape;
use cranecl_ir::{
    Access, BinaryOp, Cell, Condition, ConvertOp, PacketOp, Spread, Type, UnaryOp, Unit, Value,
};

use super::emitter::Emitter;
use super::memory::Address;

/// The bit of an address that is set in the second half of a cache line.
const SECOND_HALF: i64 = 32;

impl Emitter<'_, '_> {
    /// Loads three adjacent cells, or stores them if there are values for that.
    pub(super) fn triple(
        &mut self,
        access: Access,
        pointer: Value,
        stored: &[Value],
    ) -> Vec<Value> {
        let (address, unit) = (self.address(pointer), Unit::Triple(access.cell));
        let whole = |emitter: &mut Self, base: Value| {
            let spread = Spread::Strided(unit.bytes() as i32);
            if stored.is_empty() {
                return emitter.load_packet(unit, spread, &[base]);
            }
            let operands: Vec<Value> =
                [base].into_iter().chain(stored.iter().map(|&it| emitter.lanes(it))).collect();
            emitter.out.packet(PacketOp::Store(unit, spread), &operands, Type::Void, emitter.width);
            Vec::new()
        };
        match address {
            Address::Strided { base, stride, .. } if stride == unit.bytes().into() => {
                self.remark("contiguous triples");
                if self.is_unmasked() {
                    return whole(self, base);
                }
                let all = self.all(self.mask);
                let apart = |e: &mut Self| e.cell_by_cell(access, address, stored);
                self.either(all, self.width, |e| whole(e, base), apart)
            }
            Address::Indexed { base, index, shift, .. } if stored.is_empty() => {
                self.remark("one gather for three cells");
                let gather = |e: &mut Self| e.gather_triples(access, base, index, shift);
                match self.guess(unit, address).filter(|&(.., stride)| stride != 0) {
                    Some((is_regular, base, _)) => {
                        self.either(is_regular, self.width, |e| whole(e, base), gather)
                    }
                    None => gather(self),
                }
            }
            _ => self.cell_by_cell(access, address, stored),
        }
    }

    fn cell_by_cell(&mut self, access: Access, address: Address, stored: &[Value]) -> Vec<Value> {
        let part = |index: usize| {
            let (mut address, unit) = (address, Unit::Cell(access.cell));
            let (Address::Strided { base, .. } | Address::Indexed { base, .. }) = &mut address;
            *base = self.out.ptr_offset(*base, index as i64 * i64::from(unit.bytes()));
            let Some(&value) = stored.get(index) else {
                return self.load_from(unit, access, address);
            };
            self.store_to(unit, access, address, &[value]);
            Vec::new()
        };
        (0..3).flat_map(part).collect()
    }

    /// Gathers four cells, and drops one. The extra cell comes after the three if they start in the
    /// first half of a cache line, and otherwise before them. So it lies in the first one's line,
    /// and cannot fault.
    fn gather_triples(
        &mut self,
        access: Access,
        base: Value,
        index: Value,
        shift: u8,
    ) -> Vec<Value> {
        use BinaryOp::*;
        let (out, cell) = (&mut self.out, access.cell);
        let [low, long] = match out.ty(index) {
            Type::I32 => [index, out.convert(ConvertOp::SignExtend, index, Type::I64)],
            _ => [out.convert(ConvertOp::Truncate, index, Type::I32), index],
        };
        let start = out.bitcast(base, Type::I64);
        let start = out.convert(ConvertOp::Truncate, start, Type::I32);
        let low = out.binary_constant(Shl, low, shift.into());
        let low = out.binary(Add, low, start);
        let half = out.binary_constant(And, low, SECOND_HALF);
        let back =
            out.binary_constant(UShr, half, (SECOND_HALF.ilog2() - cell.bytes().ilog2()).into());
        let offset = out.binary_constant(Shl, long, shift.into());
        let long_back = out.convert(ConvertOp::ZeroExtend, back, Type::I64);
        let index = out.binary(Sub, offset, long_back);
        let address = Address::Indexed { base, index, shift: 0, likely: Shape::Varying };

        let joined = if cell.bytes() == 2 { Cell::I64 } else { Cell::I32 };
        let unit = if cell.bytes() == 4 { Unit::Quad } else { Unit::Cell(joined) };
        let loaded = self.load_from(unit, Access { cell: joined, ..access }, address);
        let out = &mut self.out;
        if unit == Unit::Quad {
            let zero = out.int(Type::I32, 0);
            let is_back = out.compare(Condition::Ne, half, zero);
            let pick = |pair: &[Value]| {
                let word = out.select(is_back, pair[1], pair[0]);
                out.bitcast(word, cell.ty())
            };
            return loaded.windows(2).map(pick).collect();
        }
        let dropped =
            out.binary_constant(Shl, if joined == Cell::I64 { long_back } else { back }, 3);
        let (cells, bits) = (out.binary(UShr, loaded[0], dropped), 8 * i64::from(cell.bytes()));
        let part = |index: i64| {
            let mut part = out.binary_constant(UShr, cells, index * bits);
            if joined == Cell::I64 {
                part = out.convert(ConvertOp::Truncate, part, Type::I32);
            }
            match cell {
                Cell::S8 => out.unary(UnaryOp::Extend8, part),
                Cell::S16 => out.unary(UnaryOp::Extend16, part),
                _ => out.binary_constant(And, part, (1 << bits) - 1),
            }
        };
        (0..3).map(part).collect()
    }
}
