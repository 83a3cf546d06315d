//! 128-bit integers, as pairs of 64-bit words.
//!
//! Each half of a result is worked out on its own, so the optimizer drops an upper half that is not
//! used. Division and conversion to a float have a fast path for numbers that fit one word.

use cranecl_ir::{BinaryOp, Condition, ConvertOp, Element, Type, UnaryOp};
use cranecl_stdlib::ElementFacts;
use smallvec::{SmallVec, smallvec};

use crate::arithmetic::Machine;
use crate::ast::BinaryOp as Operator;
use crate::program::{NodeId, NodeKind, Program};
use crate::types::TypeId;

/// The low word, then the high one.
pub type Wide<W> = [W; 2];

const TWO_TO_64: f64 = (1u128 << 64) as f64;

impl<M: Machine> WideMachine for M {}

pub trait WideMachine: Machine + Sized {
    /// Evaluates a node that takes or gives a 128-bit number, from the words of its operands. A
    /// comparison gives a `Bool`.
    fn wide_operation(
        &mut self,
        program: &Program,
        id: NodeId,
        a: &[Self::Word],
        b: &[Self::Word],
    ) -> SmallVec<[Self::Word; 4]> {
        let (node, from) = (&program.nodes[id], program.ty(program.operands(id)[0]));
        let (is_signed, pair) = (from == TypeId::wide(true), |it: &[Self::Word]| [it[0], it[1]]);
        let words = match node.kind {
            NodeKind::Binary { op, .. } => self.operate_wide(op, is_signed, pair(a), pair(b)),
            NodeKind::Compare(op, ..) => {
                return smallvec![self.relate_wide(op, is_signed, pair(a), pair(b))];
            }
            NodeKind::Negate(_) => self.negate_wide(pair(a)),
            _ if !program.types.is_wide(from) => self.cast_to_wide(program.element(from), a[0]),
            _ if program.types.is_wide(node.ty.id) => pair(a),
            _ => {
                return smallvec![self.cast_from_wide(
                    is_signed,
                    program.element(node.ty.id),
                    pair(a)
                )];
            }
        };
        words[..].into()
    }

    /// An arithmetic, bitwise or shift operator.
    fn operate_wide(
        &mut self,
        operator: Operator,
        is_signed: bool,
        a: Wide<Self::Word>,
        b: Wide<Self::Word>,
    ) -> Wide<Self::Word> {
        use BinaryOp::*;
        let mut each = |op| [0, 1].map(|half| self.binary(op, a[half], b[half]));
        match operator {
            Operator::BitAnd => each(And),
            Operator::BitOr => each(Or),
            Operator::BitXor => each(Xor),
            Operator::Add => {
                let [low, high] = each(Add);
                let carry = is_below(self, low, a[0]);
                [low, self.binary(Add, high, carry)]
            }
            Operator::Sub => {
                let [low, high] = each(Sub);
                let borrow = is_below(self, a[0], b[0]);
                [low, self.binary(Sub, high, borrow)]
            }
            Operator::Mul => multiply(self, a, b),
            Operator::Shl => shift(self, Shl, a, b[0]),
            Operator::Shr => shift(self, if is_signed { SShr } else { UShr }, a, b[0]),
            _ if !is_signed => divide(self, operator, a, b),
            _ => {
                let [sign, other] = [a, b].map(|it| with(self, SShr, it[1], 63));
                let (a, b) = (negate_if(self, sign, a), negate_if(self, other, b));
                let sign =
                    if operator == Operator::Div { self.binary(Xor, sign, other) } else { sign };
                let size = divide(self, operator, a, b);
                negate_if(self, sign, size)
            }
        }
    }

    /// A relational or equality operator, as a `Bool`.
    fn relate_wide(
        &mut self,
        operator: Operator,
        is_signed: bool,
        a: Wide<Self::Word>,
        b: Wide<Self::Word>,
    ) -> Self::Word {
        let element = if is_signed { Element::Long } else { Element::Ulong };
        let low = self.relate(operator, Element::Ulong, a[0], b[0]);
        let high = self.relate(operator, element, a[1], b[1]);
        let is_tied = self.compare(Condition::Eq, a[1], b[1]);
        self.select(is_tied, low, high)
    }

    fn negate_wide(&mut self, a: Wide<Self::Word>) -> Wide<Self::Word> {
        let zero = self.constant(Type::I64, 0);
        self.operate_wide(Operator::Sub, false, [zero; 2], a)
    }

    /// C's conversion of a scalar to either wide type.
    fn cast_to_wide(&mut self, from: Element, a: Self::Word) -> Wide<Self::Word> {
        if !from.is_floating() {
            let low = self.cast(from, Element::Long, a);
            return [low, sign_mask(self, from.is_signed_integer(), low)];
        }
        let number = self.cast(from, Element::Double, a);
        let bits = self.convert(ConvertOp::Bitcast, number, Type::I64);
        let (sign, size) =
            (with(self, BinaryOp::SShr, bits, 63), self.unary(UnaryOp::FAbs, number));
        let [down, up] =
            [TWO_TO_64.recip(), TWO_TO_64].map(|it| self.constant(Type::F64, it.to_bits()));
        let scaled = self.binary(BinaryOp::FMul, size, down);
        let high = self.unary(UnaryOp::Trunc, scaled);
        let taken = self.binary(BinaryOp::FMul, high, up);
        let low = self.binary(BinaryOp::FSub, size, taken);
        let size = [low, high].map(|it| self.cast(Element::Double, Element::Ulong, it));
        negate_if(self, sign, size)
    }

    /// C's conversion of a wide number to a scalar.
    fn cast_from_wide(&mut self, is_signed: bool, to: Element, a: Wide<Self::Word>) -> Self::Word {
        let word = if is_signed { Element::Long } else { Element::Ulong };
        if !to.is_floating() {
            return self.cast(word, to, a[0]);
        }
        let extended = self.cast_to_wide(word, a[0]);
        let fits = self.compare(Condition::Eq, extended[1], a[1]);
        let slow_path = |m: &mut Self| {
            let sign = sign_mask(m, is_signed, a[1]);
            let size = negate_if(m, sign, a);
            // The top 64 bits round as all 128 do, once a sticky bit stands for the dropped ones.
            let zeros = m.unary(UnaryOp::Clz, size[1]);
            let ([dropped, top], zero) =
                (shift(m, BinaryOp::Shl, size, zeros), m.constant(Type::I64, 0));
            let sticky = is_below(m, zero, dropped);
            let top = m.binary(BinaryOp::Or, top, sticky);
            let precision = if to == Element::Float { to } else { Element::Double };
            let rounded = m.cast(Element::Ulong, precision, top);
            let rounded = m.cast(precision, Element::Double, rounded);
            // Multiplying by ±2^(64 - zeros) undoes the shift and restores the sign, exactly.
            let bias = m.constant(Type::I64, 1023 + 64);
            let exponent = m.binary(BinaryOp::Sub, bias, zeros);
            let [exponent, sign] =
                [(exponent, 52), (sign, 63)].map(|it| with(m, BinaryOp::Shl, it.0, it.1));
            let scale = m.binary(BinaryOp::Or, exponent, sign);
            let scale = m.convert(ConvertOp::Bitcast, scale, Type::F64);
            let number = m.binary(BinaryOp::FMul, rounded, scale);
            [m.cast(Element::Double, to, number)]
        };
        self.either(fits, |m| [m.cast(word, to, a[0])], slow_path)[0]
    }
}

/// `a op constant`.
fn with<M: Machine>(m: &mut M, op: BinaryOp, a: M::Word, constant: u64) -> M::Word {
    let constant = m.constant(Type::I64, constant);
    m.binary(op, a, constant)
}

/// All ones if `word` is signed and negative, and else zero.
fn sign_mask<M: Machine>(m: &mut M, is_signed: bool, word: M::Word) -> M::Word {
    if is_signed { with(m, BinaryOp::SShr, word, 63) } else { m.constant(Type::I64, 0) }
}

/// 1 if `a` is less than `b`, and else 0.
fn is_below<M: Machine>(m: &mut M, a: M::Word, b: M::Word) -> M::Word {
    let truth = m.compare(Condition::ULt, a, b);
    m.convert(ConvertOp::ZeroExtend, truth, Type::I64)
}

/// `mask` has all bits set or none.
fn negate_if<M: Machine>(m: &mut M, mask: M::Word, a: Wide<M::Word>) -> Wide<M::Word> {
    let flipped = m.operate_wide(Operator::BitXor, false, a, [mask; 2]);
    m.operate_wide(Operator::Sub, false, flipped, [mask; 2])
}

fn multiply<M: Machine>(m: &mut M, a: Wide<M::Word>, b: Wide<M::Word>) -> Wide<M::Word> {
    let [low, first, second] =
        [(0, 0), (0, 1), (1, 0)].map(|(i, j)| m.binary(BinaryOp::Mul, a[i], b[j]));
    let carried = m.binary(BinaryOp::UMulHigh, a[0], b[0]);
    [low, [first, second].into_iter().fold(carried, |sum, it| m.binary(BinaryOp::Add, sum, it))]
}

/// The count is taken modulo 128, as that of a word's shift is modulo 64.
fn shift<M: Machine>(m: &mut M, op: BinaryOp, a: Wide<M::Word>, count: M::Word) -> Wide<M::Word> {
    use BinaryOp::*;
    // Bits move out of the source word and into the target.
    let ([source, target], forth, back) =
        if op == Shl { (a, Shl, UShr) } else { ([a[1], a[0]], UShr, Shl) };
    let (rest, nudged) = (with(m, Xor, count, 63), with(m, back, source, 1));
    let (crossing, staying) = (m.binary(back, nudged, rest), m.binary(forth, target, count));
    let (joined, moved) = (m.binary(Or, staying, crossing), m.binary(op, source, count));
    let (whole_word, zero) = (with(m, And, count, 64), m.constant(Type::I64, 0));
    let (is_far, fill) = (
        m.compare(Condition::Ne, whole_word, zero),
        if op == SShr { with(m, SShr, source, 63) } else { zero },
    );
    let (source, target) = (m.select(is_far, fill, moved), m.select(is_far, moved, joined));
    if op == Shl { [source, target] } else { [target, source] }
}

/// `/` or `%` of unsigned numbers.
fn divide<M: Machine>(
    m: &mut M,
    operator: Operator,
    a: Wide<M::Word>,
    b: Wide<M::Word>,
) -> Wide<M::Word> {
    use BinaryOp::*;
    let (uppers, [zero, one]) =
        (m.binary(Or, a[1], b[1]), [0, 1].map(|it| m.constant(Type::I64, it)));
    let fit = m.compare(Condition::Eq, uppers, zero);
    let slow_path = |m: &mut M| {
        let is_short = m.compare(Condition::Eq, b[1], zero);
        let least = m.select(is_short, one, zero);
        let b = [m.binary(UMax, b[0], least), b[1]];
        // A 64-bit divisor takes two steps of long division. Otherwise `a / 2` is divided by
        // its top 64 bits. Scaled back, that is the quotient or one more, and is corrected below.
        let (high, left) = (m.binary(UDiv, a[1], b[0]), m.binary(URem, a[1], b[0]));
        let zeros = m.unary(UnaryOp::Clz, b[1]);
        let (top, half) = (shift(m, Shl, b, zeros)[1], shift(m, UShr, a, one));
        let [low, left, divisor] = [(a[0], half[0]), (left, half[1]), (b[0], top)]
            .map(|it| m.select(is_short, it.0, it.1));
        let digit = divide_step(m, [low, left], divisor);

        let count = with(m, Xor, zeros, 63);
        let guess = m.binary(UShr, digit, count);
        let guess = m.binary(UMax, guess, one);
        let guess = m.binary(Sub, guess, one);
        let taken = multiply(m, [guess, zero], b);
        let rest = m.operate_wide(Operator::Sub, false, a, taken);
        let is_low = m.relate_wide(Operator::Ge, false, rest, b);
        let step = m.convert(ConvertOp::ZeroExtend, is_low, Type::I64);
        let mended = m.binary(Add, guess, step);
        let quotient = [m.select(is_short, digit, mended), m.select(is_short, high, zero)];
        if operator == Operator::Div {
            return quotient;
        }
        let taken = multiply(m, quotient, b);
        m.operate_wide(Operator::Sub, false, a, taken)
    };
    m.either(fit, |m| [m.operate(operator, Element::Ulong, a[0], b[0]), zero], slow_path)
}

/// Divides by a word that is greater than the dividend's high one: Knuth's algorithm D, with digits
/// of 32 bits.
fn divide_step<M: Machine>(m: &mut M, a: Wide<M::Word>, divisor: M::Word) -> M::Word {
    use BinaryOp::*;
    let zeros = m.unary(UnaryOp::Clz, divisor);
    let (divisor, [low, mut rest]) = (m.binary(Shl, divisor, zeros), shift(m, Shl, a, zeros));
    let mut digits = |word| [with(m, UShr, word, 32), with(m, And, word, u32::MAX.into())];
    let ([first, second], nexts) = (digits(divisor), digits(low));
    let [high, low] = nexts.map(|next| {
        let (guess, left) = (m.binary(UDiv, rest, first), m.binary(URem, rest, first));
        let [room, whole] = [left, rest].map(|it| {
            let raised = with(m, Shl, it, 32);
            m.binary(Or, raised, next)
        });
        // The guess is too great by 0, 1 or 2.
        let needed = m.binary(Mul, guess, second);
        let missing = m.binary(Sub, needed, room);
        let (once, twice) = (is_below(m, room, needed), is_below(m, divisor, missing));
        let excess = m.binary(Shl, once, twice);
        let digit = m.binary(Sub, guess, excess);
        let taken = m.binary(Mul, digit, divisor);
        rest = m.binary(Sub, whole, taken);
        digit
    });
    let high = with(m, Shl, high, 32);
    m.binary(Or, high, low)
}
