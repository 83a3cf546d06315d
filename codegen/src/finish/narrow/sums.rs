//! Adds neighbouring narrow lanes in one instruction, where a sum may take its terms in any lane.

use cranecl_ir::BinaryOp::{Mul, SMax, SMin, Sub, UMax, UMin};
use cranecl_ir::{Condition, ConvertOp, NarrowOp, Op, Type, Value};

use super::Narrower;

impl Narrower<'_> {
    /// A value with fewer lanes than `terms`, which add up to the same.
    pub(super) fn partial_sums(&mut self, mut terms: Value) -> Option<Value> {
        if self.bits == 16 {
            (self.function.ty(terms) == Type::I32).then_some(())?;
            let one = self.int(1);
            let factors = self.as_binary(terms, &[Mul]).into_iter().chain([(terms, one)]);
            let (a, b) = factors.into_iter().find(|&(a, b)| self.fit(&[a, b], true))?;
            return self.of(NarrowOp::DotProduct, a, b);
        }
        // These sums have 64 bits, so they serve a sum of either size.
        if let Op::Convert(ConvertOp::ZeroExtend | ConvertOp::SignExtend, short) =
            *self.function.op(terms)
            && self.function.ty(short) == Type::I32
        {
            terms = short;
        }
        (self.function.ty(terms) == Type::I32).then_some(())?;
        let zero = self.int(0);
        let whole = if self.fit(&[terms], false) { self.untruncated(terms) } else { terms };
        let pairs = self.as_distance(whole).into_iter().chain([(terms, zero)]);
        let (a, b) = pairs.into_iter().find(|&(a, b)| self.fit(&[a, b], false))?;
        self.of(NarrowOp::SumOfDistances, a, b)
    }

    /// The two numbers of which `value` is the absolute difference, if they fit.
    pub(super) fn as_distance(&self, value: Value) -> Option<(Value, Value)> {
        let difference = |it: Value| match self.as_binary(it, &[Sub])? {
            (zero, inner) if self.function.as_constant(zero) == Some(0) => {
                self.as_binary(inner, &[Sub]).map(|(a, b)| (b, a))
            }
            pair => Some(pair),
        };
        let opposites = |x, y| difference(x).filter(|&(a, b)| difference(y) == Some((b, a)));
        let pair = match *self.function.op(value) {
            Op::Binary(SMax, x, y) => opposites(x, y)?,
            Op::Binary(Sub, most, least) => {
                let (a, b) = self.as_binary(most, &[SMax, UMax])?;
                let other = self.as_binary(least, &[SMin, UMin])?;
                // Signed and unsigned order agree only for these.
                let is_plain = self.fit(&[a, b], false);
                (is_plain && [(a, b), (b, a)].contains(&other)).then_some((a, b))?
            }
            Op::Select(test, x, y) => {
                let Op::Compare(Condition::SLt | Condition::SLe, less, more) =
                    *self.function.op(test)
                else {
                    return None;
                };
                let is_zero = |it| self.function.as_constant(it) == Some(0);
                // The test has to say that `x` is the one that is not negative.
                opposites(x, y).filter(|&pair| {
                    pair == (more, less) || is_zero(less) && more == x || is_zero(more) && less == y
                })?
            }
            _ => return None,
        };
        self.signedness(&[pair.0, pair.1]).map(|_| pair)
    }
}
