//! Emits arithmetic, and works out at once what has only constant operands.

use cranecl_ir::{BinaryOp, Builder, Condition, ConvertOp, Op, Type, UnaryOp, Value, eval};

use super::Lowerer;
use crate::arithmetic::Machine;

impl Machine for Lowerer<'_, '_, '_> {
    type Word = Value;

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.builder.function.constant(ty, bits)
    }

    fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        let ty = self.builder.ty(a);
        match known(&self.builder, a) {
            Some(a) => self.constant(ty, eval::unary(op, ty, a)),
            None => self.builder.unary(op, a),
        }
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.builder.ty(a);
        match known(&self.builder, a).zip(known(&self.builder, b)) {
            Some((a, b)) => self.constant(ty, eval::binary(op, ty, a, b)),
            None => self.builder.binary(op, a, b),
        }
    }

    fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        let ty = self.builder.ty(a);
        match (known(&self.builder, a), known(&self.builder, b), condition) {
            (Some(a), Some(b), _) => {
                self.constant(Type::Bool, eval::compare(condition, ty, a, b).into())
            }
            // C's truth values are integers, so a test of one is very common.
            (None, Some(0), Condition::Ne | Condition::SLt) => {
                match (self.builder.function.op(a), condition) {
                    (&Op::Convert(ConvertOp::SignExtend, truth), _)
                    | (&Op::Convert(ConvertOp::ZeroExtend, truth), Condition::Ne)
                        if self.builder.ty(truth) == Type::Bool =>
                    {
                        truth
                    }
                    _ => self.builder.compare(condition, a, b),
                }
            }
            _ => self.builder.compare(condition, a, b),
        }
    }

    fn convert(&mut self, op: ConvertOp, a: Value, to: Type) -> Value {
        match known(&self.builder, a) {
            Some(bits) => self.constant(to, eval::convert(op, self.builder.ty(a), to, bits)),
            None => self.builder.convert(op, a, to),
        }
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        match known(&self.builder, condition) {
            Some(0) => b,
            Some(_) => a,
            None => self.builder.select(condition, a, b),
        }
    }

    fn either<const N: usize>(
        &mut self,
        condition: Value,
        usual: impl FnOnce(&mut Self) -> [Value; N],
        rare: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        if let Some(truth) = known(&self.builder, condition) {
            return if truth != 0 { usual(self) } else { rare(self) };
        }
        let [first, second, join] = [(); 3].map(|()| self.add_block());
        self.builder.function.blocks[second].cold = true;
        self.branch(condition, first, second);
        self.enter(first);
        let words = usual(self)[..].into();
        let usual = self.arrive(join, words);
        self.enter(second);
        let words = rare(self)[..].into();
        let rare = self.arrive(join, words);
        let words = self.merge(join, [usual, rare]);
        std::array::from_fn(|index| words[index])
    }
}

fn known(builder: &Builder, value: Value) -> Option<u64> {
    builder.function.as_constant(value)
}
