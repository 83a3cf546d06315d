//! What C's scalar operators mean, in terms of the IR's.
//!
//! The meanings are written once over [`Machine`], so a constant expression and the code that is
//! emitted for the same expression cannot disagree.

use cranecl_ir::{BinaryOp, Condition, ConvertOp, Element, Type, UnaryOp, eval};
use cranecl_stdlib::ElementFacts;

use crate::ast::BinaryOp as Operator;

const HALF_SIGN: u64 = 0x8000;

/// Something that carries out IR operations, now or by emitting them.
pub trait Machine {
    type Word: Copy;

    fn constant(&mut self, ty: Type, bits: u64) -> Self::Word;
    fn unary(&mut self, op: UnaryOp, a: Self::Word) -> Self::Word;
    fn binary(&mut self, op: BinaryOp, a: Self::Word, b: Self::Word) -> Self::Word;
    fn compare(&mut self, condition: Condition, a: Self::Word, b: Self::Word) -> Self::Word;
    fn convert(&mut self, op: ConvertOp, a: Self::Word, to: Type) -> Self::Word;
    fn select(&mut self, condition: Self::Word, a: Self::Word, b: Self::Word) -> Self::Word;

    /// Evaluates `usual` if `condition` holds and `rare` if not, by a branch.
    fn either<const N: usize>(
        &mut self,
        condition: Self::Word,
        usual: impl FnOnce(&mut Self) -> [Self::Word; N],
        rare: impl FnOnce(&mut Self) -> [Self::Word; N],
    ) -> [Self::Word; N];

    /// An arithmetic, bitwise or shift operator on two values of type `element`.
    fn operate(
        &mut self,
        operator: Operator,
        element: Element,
        a: Self::Word,
        mut b: Self::Word,
    ) -> Self::Word {
        let op = instruction(operator, element);
        if element.is_floating() {
            let (a, b) = (self.widen(element, a), self.widen(element, b));
            let result = self.binary(op, a, b);
            return self.narrow(element, result);
        }
        let bits = element.width();
        if bits < 32 && matches!(operator, Operator::Shl | Operator::Shr) {
            let mask = self.constant(Type::I32, (bits - 1).into());
            b = self.binary(BinaryOp::And, b, mask);
        }
        let result = self.binary(op, a, b);
        match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl | BinaryOp::SDiv => {
                self.narrow(element, result)
            }
            _ => result,
        }
    }

    /// A relational or equality operator, as a `Bool`.
    fn relate(
        &mut self,
        operator: Operator,
        element: Element,
        a: Self::Word,
        b: Self::Word,
    ) -> Self::Word {
        use Condition::*;
        let [equal, unequal, less, at_most] = match element {
            _ if element.is_floating() => [FEq, FNe, FLt, FLe],
            Element::Uint | Element::Ulong => [Eq, Ne, ULt, ULe],
            _ => [Eq, Ne, SLt, SLe],
        };
        let (a, b) = (self.widen(element, a), self.widen(element, b));
        match operator {
            Operator::Eq => self.compare(equal, a, b),
            Operator::Ne => self.compare(unequal, a, b),
            Operator::Lt => self.compare(less, a, b),
            Operator::Gt => self.compare(less, b, a),
            Operator::Le => self.compare(at_most, a, b),
            _ => self.compare(at_most, b, a),
        }
    }

    /// Whether `a` is not zero, as a `Bool`.
    fn is_nonzero(&mut self, element: Element, a: Self::Word) -> Self::Word {
        let zero = self.constant(element.cell().ty(), 0);
        self.relate(Operator::Ne, element, a, zero)
    }

    /// Whether the integer `a` has its top bit set, as a `Bool`.
    fn has_top_bit(&mut self, element: Element, a: Self::Word) -> Self::Word {
        let signed = self.cast(element, element.to_signed(), a);
        let zero = self.constant(element.cell().ty(), 0);
        self.compare(Condition::SLt, signed, zero)
    }

    fn negate(&mut self, element: Element, a: Self::Word) -> Self::Word {
        match element {
            Element::Half => {
                let sign = self.constant(Type::I32, HALF_SIGN);
                self.binary(BinaryOp::Xor, a, sign)
            }
            Element::Float | Element::Double => self.unary(UnaryOp::FNeg, a),
            _ => {
                let zero = self.constant(element.cell().ty(), 0);
                self.operate(Operator::Sub, element, zero, a)
            }
        }
    }

    fn complement(&mut self, element: Element, a: Self::Word) -> Self::Word {
        let inverted = self.unary(UnaryOp::Not, a);
        if element.is_signed_integer() { inverted } else { self.narrow(element, inverted) }
    }

    /// C's conversion between two scalar types.
    fn cast(&mut self, from: Element, to: Element, a: Self::Word) -> Self::Word {
        if from == to {
            return a;
        }
        let a = self.widen(from, a);
        let (source, target) = (working_type(from), working_type(to));
        let extend =
            if from.is_signed_integer() { ConvertOp::SignExtend } else { ConvertOp::ZeroExtend };
        let converted = match (source.is_float(), target.is_float()) {
            (false, false) if source == target && holds_all_of(to, from) => return a,
            _ if source == target => a,
            (false, false) if target == Type::I64 => self.convert(extend, a, target),
            (false, false) => self.convert(ConvertOp::Truncate, a, target),
            (false, true) if matches!(from, Element::Uint | Element::Ulong) => {
                self.convert(ConvertOp::UnsignedToFloat, a, target)
            }
            (false, true) => self.convert(ConvertOp::SignedToFloat, a, target),
            (true, false) if matches!(to, Element::Uint | Element::Ulong) => {
                self.float_to_unsigned(source, a, target)
            }
            (true, false) => self.convert(ConvertOp::FloatToSigned, a, target),
            (true, true) if to == Element::Half => self.round_to_odd_float(a),
            (true, true) => self.convert(ConvertOp::FloatResize, a, target),
        };
        self.narrow(to, converted)
    }

    /// The bytes of the components `words` read as `count` components of type `to`.
    /// Bytes past the last of `words`, as in a vector of three, are zero.
    fn reinterpret(
        &mut self,
        from: Element,
        words: &[Self::Word],
        to: Element,
        count: u8,
    ) -> Vec<Self::Word> {
        let (from_bits, to_bits) = (from.width(), to.width());
        let (source, target) = (from.cell().ty().as_int(), to.cell().ty().as_int());
        let (raw_from, raw_to) = (raw_bits(from), raw_bits(to));
        let words: Vec<_> = words
            .iter()
            .map(|&word| match from {
                Element::Float | Element::Double => self.convert(ConvertOp::Bitcast, word, source),
                _ => word,
            })
            .collect();
        let component = |index: u32| {
            let first = (index * to_bits / from_bits) as usize;
            let mut joined = None;
            let parts = words.iter().skip(first).take((to_bits / from_bits).max(1) as usize);
            for (place, &word) in (0..).zip(parts) {
                let part = if from_bits < to_bits {
                    let bits = self.cast(raw_from, from.to_unsigned(), word);
                    let wide = self.cast(from.to_unsigned(), full_width(to), bits);
                    self.shift(BinaryOp::Shl, target, wide, place * from_bits)
                } else {
                    self.shift(BinaryOp::UShr, source, word, index * to_bits % from_bits)
                };
                joined = Some(joined.map_or(part, |low| self.binary(BinaryOp::Or, low, part)));
            }
            let held_as = match from_bits.cmp(&to_bits) {
                std::cmp::Ordering::Less => full_width(to),
                std::cmp::Ordering::Equal => raw_from,
                std::cmp::Ordering::Greater => full_width(from),
            };
            let bits = match joined {
                Some(joined) => self.cast(held_as, raw_to, joined),
                None => self.constant(target, 0),
            };
            match to {
                Element::Float | Element::Double => {
                    self.convert(ConvertOp::Bitcast, bits, to.cell().ty())
                }
                _ => bits,
            }
        };
        (0..count.into()).map(component).collect()
    }

    /// Makes a `half` an `F32`, and leaves other types alone.
    fn widen(&mut self, element: Element, a: Self::Word) -> Self::Word {
        match element {
            Element::Half => self.convert(ConvertOp::HalfToFloat, a, Type::F32),
            _ => a,
        }
    }

    /// Rounds or wraps a result that was worked out in 32 bits.
    fn narrow(&mut self, element: Element, a: Self::Word) -> Self::Word {
        match element {
            Element::Half => self.convert(ConvertOp::FloatToHalf, a, Type::I32),
            Element::Char => self.unary(UnaryOp::Extend8, a),
            Element::Short => self.unary(UnaryOp::Extend16, a),
            Element::Uchar | Element::Ushort => {
                let mask = self.constant(Type::I32, (1 << element.width()) - 1);
                self.binary(BinaryOp::And, a, mask)
            }
            _ => a,
        }
    }

    fn shift(&mut self, op: BinaryOp, ty: Type, a: Self::Word, count: u32) -> Self::Word {
        if count == 0 {
            return a;
        }
        let count = self.constant(ty, count.into());
        self.binary(op, a, count)
    }

    /// Numbers from half of the range upward are converted with their top bit taken off.
    fn float_to_unsigned(&mut self, from: Type, a: Self::Word, to: Type) -> Self::Word {
        let top_bit = self.constant(to, 1 << (to.bits() - 1));
        let half_range = self.convert(ConvertOp::UnsignedToFloat, top_bit, from);
        let is_high = self.compare(Condition::FLe, half_range, a);
        let lowered = self.binary(BinaryOp::FSub, a, half_range);
        let in_range = self.select(is_high, lowered, a);
        let low_bits = self.convert(ConvertOp::FloatToSigned, in_range, to);
        let raised = self.binary(BinaryOp::Xor, low_bits, top_bit);
        self.select(is_high, raised, low_bits)
    }

    /// Cuts an `F64` to an `F32` whose last bit is set if anything was lost, so that rounding that
    /// to a `half` is as good as rounding once.
    fn round_to_odd_float(&mut self, a: Self::Word) -> Self::Word {
        let nearest = self.convert(ConvertOp::FloatResize, a, Type::F32);
        let back = self.convert(ConvertOp::FloatResize, nearest, Type::F64);
        let (size, rounded_size) = (self.unary(UnaryOp::FAbs, a), self.unary(UnaryOp::FAbs, back));
        let went_up = self.compare(Condition::FLt, size, rounded_size);
        let is_inexact = self.compare(Condition::FNe, a, back);
        let step_down = self.convert(ConvertOp::SignExtend, went_up, Type::I32);
        let sticky = self.convert(ConvertOp::ZeroExtend, is_inexact, Type::I32);
        let bits = self.convert(ConvertOp::Bitcast, nearest, Type::I32);
        let cut = self.binary(BinaryOp::Add, bits, step_down);
        let odd = self.binary(BinaryOp::Or, cut, sticky);
        self.convert(ConvertOp::Bitcast, odd, Type::F32)
    }
}

/// The [`Machine`] that gives each result at once.
pub struct Folder;

/// A constant, with zeros above its type's bits.
#[derive(Clone, Copy)]
pub struct Bits(pub Type, pub u64);

impl Machine for Folder {
    type Word = Bits;

    fn constant(&mut self, ty: Type, bits: u64) -> Bits {
        Bits(ty, bits & ty.mask())
    }

    fn unary(&mut self, op: UnaryOp, Bits(ty, a): Bits) -> Bits {
        Bits(ty, eval::unary(op, ty, a))
    }

    fn binary(&mut self, op: BinaryOp, Bits(ty, a): Bits, b: Bits) -> Bits {
        Bits(ty, eval::binary(op, ty, a, b.1))
    }

    fn compare(&mut self, condition: Condition, Bits(ty, a): Bits, b: Bits) -> Bits {
        Bits(Type::Bool, eval::compare(condition, ty, a, b.1).into())
    }

    fn convert(&mut self, op: ConvertOp, Bits(from, a): Bits, to: Type) -> Bits {
        Bits(to, eval::convert(op, from, to, a))
    }

    fn select(&mut self, condition: Bits, a: Bits, b: Bits) -> Bits {
        if condition.1 != 0 { a } else { b }
    }

    fn either<const N: usize>(
        &mut self,
        condition: Bits,
        usual: impl FnOnce(&mut Self) -> [Bits; N],
        rare: impl FnOnce(&mut Self) -> [Bits; N],
    ) -> [Bits; N] {
        if condition.1 != 0 { usual(self) } else { rare(self) }
    }
}

fn instruction(operator: Operator, element: Element) -> BinaryOp {
    use BinaryOp::*;
    let [signed, unsigned, real] = match operator {
        Operator::Add => [Add, Add, FAdd],
        Operator::Sub => [Sub, Sub, FSub],
        Operator::Mul => [Mul, Mul, FMul],
        Operator::Div => [SDiv, UDiv, FDiv],
        Operator::Rem => [SRem, URem, URem],
        Operator::Shl => [Shl; 3],
        Operator::Shr => [SShr, UShr, UShr],
        Operator::BitAnd => [And; 3],
        Operator::BitXor => [Xor; 3],
        Operator::BitOr => [Or; 3],
        _ => unreachable!("{operator:?} gives a truth value"),
    };
    match element {
        _ if element.is_floating() => real,
        _ if element.is_signed_integer() => signed,
        _ => unsigned,
    }
}

/// The IR type in which arithmetic on `element` is done.
fn working_type(element: Element) -> Type {
    if element == Element::Half { Type::F32 } else { element.cell().ty() }
}

/// Whether every value of the integer type `inner` is one of `outer`.
fn holds_all_of(outer: Element, inner: Element) -> bool {
    inner.cell().bytes() < outer.cell().bytes()
        && (outer.is_signed_integer() || !inner.is_signed_integer())
}

/// The integer type that holds the bits of `element` in the same way.
fn raw_bits(element: Element) -> Element {
    if element.is_floating() { element.to_unsigned() } else { element }
}

/// The unsigned type that fills the register of `element`.
fn full_width(element: Element) -> Element {
    if element.cell().bytes() == 8 { Element::Ulong } else { Element::Uint }
}
