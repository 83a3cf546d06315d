//! Arithmetic, logic and comparisons, component by component.

use cranecl_ir::{self as ir, BinaryOp, Condition, ConvertOp, Element, UnaryOp, Value};
use cranecl_stdlib::template::{Cond, Expr};
use cranecl_stdlib::{ElementFacts, Ty};
use rspirv::spirv::Op::{self, *};
use smallvec::{SmallVec, smallvec};

use super::builtin::Argument;
use super::builtin::Sign::{self, Signed, Unsigned};
use super::types::Kind;
use super::{Lowerer, Words};
use crate::binary::{Id, Instruction};
use crate::decorations::Marks;
use crate::error::{Result, refuse, require};

/// What the operands of an instruction have to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Integer(Sign),
    /// An integer, and a count of any size.
    Shift(Sign),
    Float,
}

const INT: Class = Class::Integer(Unsigned);
const SIGNED: Class = Class::Integer(Signed);
const FLOAT: Class = Class::Float;

impl Lowerer<'_, '_> {
    /// `None` unless `it` is arithmetic, logic or a comparison.
    pub(super) fn arithmetic(&mut self, it: &Instruction<'_>) -> Result<Option<Words>> {
        if let Some(words) = self.logic(it)? {
            return Ok(Some(words));
        }
        let ids = it.operands;
        Ok(Some(match it.op {
            SNegate => self.each(ids, INT, |[x]| -x)?,
            Not => self.each(ids, INT, |[x]| !x)?,
            IAdd => self.each(ids, INT, |[x, y]| x + y)?,
            ISub => self.each(ids, INT, |[x, y]| x - y)?,
            IMul => self.each(ids, INT, |[x, y]| x * y)?,
            UDiv => self.each(ids, INT, |[x, y]| x / y)?,
            SDiv => self.each(ids, SIGNED, |[x, y]| x / y)?,
            UMod => self.each(ids, INT, |[x, y]| x % y)?,
            SRem => self.each(ids, SIGNED, |[x, y]| x % y)?,
            SMod => self.each(ids, SIGNED, |[x, y]| with_sign_of(x % y, y))?,
            BitwiseAnd => self.each(ids, INT, |[x, y]| x & y)?,
            BitwiseOr => self.each(ids, INT, |[x, y]| x | y)?,
            BitwiseXor => self.each(ids, INT, |[x, y]| x ^ y)?,
            ShiftLeftLogical => self.each(ids, Class::Shift(Unsigned), |[x, y]| x << y)?,
            ShiftRightLogical => self.each(ids, Class::Shift(Unsigned), |[x, y]| x >> y)?,
            ShiftRightArithmetic => self.each(ids, Class::Shift(Signed), |[x, y]| x >> y)?,
            IAddCarry => {
                self.pair(ids, INT, |[x, y]| x + y, |[x, y]| (x + y).lt(x).to_number(x.element()))?
            }
            ISubBorrow => {
                self.pair(ids, INT, |[x, y]| x - y, |[x, y]| x.lt(y).to_number(x.element()))?
            }
            UMulExtended => self.pair(ids, INT, |[x, y]| x * y, |[x, y]| x.mul_high(y))?,
            SMulExtended => self.pair(ids, SIGNED, |[x, y]| x * y, |[x, y]| x.mul_high(y))?,

            FNegate => self.each(ids, FLOAT, |[x]| -x)?,
            FAdd | FSub => self.sum(it)?,
            FMul | VectorTimesScalar => {
                self.fusable.extend(self.contracts(it).then_some(it.id));
                self.each(ids, FLOAT, |[x, y]| x * y)?
            }
            FDiv => self.each(ids, FLOAT, |[x, y]| x / y)?,
            FRem => self.apply("fmod", ids, Unsigned)?,
            FMod => {
                let (words, divisor) =
                    (self.apply("fmod", ids, Unsigned)?, self.argument(it.word(1)?, Unsigned)?);
                let rest = Argument { ty: divisor.ty, words };
                self.lanewise(&[rest, divisor], FLOAT, |[x, y]| {
                    with_sign_of(x, y).copysign(y).value()
                })?
            }
            Dot => self.apply("dot", ids, Unsigned)?,
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.integer_dot(it)?,

            BitCount => {
                let (element, _) = self.unit.ty(it.ty)?.number()?;
                self.apply("popcount", ids, Unsigned)?
                    .into_iter()
                    .map(|count| self.resize(count, element))
                    .collect()
            }
            BitReverse => self.apply("bit_reverse", ids, Unsigned)?,
            BitFieldInsert => self.bit_field("bitfield_insert", it, 2)?,
            BitFieldSExtract => self.bit_field("bitfield_extract_signed", it, 1)?,
            BitFieldUExtract => self.bit_field("bitfield_extract_unsigned", it, 1)?,

            IsNan => self.predicate("isnan", ids)?,
            IsInf => self.predicate("isinf", ids)?,
            IsFinite => self.predicate("isfinite", ids)?,
            IsNormal => self.predicate("isnormal", ids)?,
            SignBitSet => self.predicate("signbit", ids)?,
            _ => {
                let Some((class, relation)) = relation(it.op) else { return Ok(None) };
                let arguments = self.arguments(ids, class.sign())?;
                self.lanewise(&arguments, class, |[x, y]| relation(x, y).value())?
            }
        }))
    }

    /// The instructions on truth values, and the comparisons of addresses.
    fn logic(&mut self, it: &Instruction<'_>) -> Result<Option<Words>> {
        let op = match it.op {
            LogicalAnd | BitwiseAnd | All => BinaryOp::And,
            LogicalOr | BitwiseOr | Any => BinaryOp::Or,
            LogicalEqual | LogicalNotEqual | BitwiseXor | IEqual | INotEqual | PtrEqual
            | PtrNotEqual | LogicalNot => BinaryOp::Xor,
            _ => return Ok(None),
        };
        let first = self.operand(it.word(0)?)?;
        let mut words = match (it.op, &first.ty.kind) {
            (All | Any, Kind::Bool(_)) => first
                .words
                .into_iter()
                .reduce(|a, b| self.builder.binary(op, a, b))
                .into_iter()
                .collect(),
            (LogicalNot, Kind::Bool(_)) => first.words,
            (_, Kind::Bool(_)) => {
                let second = self.operand(it.word(1)?)?;
                require!(matches!(second.ty.kind, Kind::Bool(_)), "its operands differ in type");
                first
                    .words
                    .into_iter()
                    .zip(second.words)
                    .map(|(a, b)| self.builder.binary(op, a, b))
                    .collect()
            }
            (IEqual | INotEqual | PtrEqual | PtrNotEqual, _) => {
                let second = self.operand(it.word(1)?)?.words;
                let (Some(a), Some(b)) = (self.as_pointer(&first.words), self.as_pointer(&second))
                else {
                    return Ok(None);
                };
                smallvec![self.builder.compare(Condition::Ne, a, b)]
            }
            (BitwiseAnd | BitwiseOr | BitwiseXor, _) => return Ok(None),
            _ => refuse!("it needs truth values, not {}", first.ty),
        };
        if matches!(it.op, LogicalNot | LogicalEqual | IEqual | PtrEqual) {
            words.iter_mut().for_each(|word| *word = self.builder.unary(UnaryOp::Not, *word));
        }
        Ok(Some(words))
    }

    /// A pointer, or the one that an integer was cast from. Before SPIR-V 1.4 pointers are compared
    /// as integers, and undoing that lets the optimizer reason about them.
    fn as_pointer(&self, words: &[Value]) -> Option<Value> {
        let &[word] = words else { return None };
        let source = match *self.builder.function.op(word) {
            ir::Op::Convert(ConvertOp::Bitcast, source)
                if self.builder.ty(word) == ir::Type::I64 =>
            {
                source
            }
            _ => word,
        };
        (self.builder.ty(source) == ir::Type::Ptr).then_some(source)
    }

    fn contracts(&self, it: &Instruction<'_>) -> bool {
        self.unit.options.library.has_fma
            && self.unit.declarations.decorations(it.id).marks.contains(Marks::CONTRACTS)
    }

    /// A sum or a difference, fused with a product if the decorations of both allow that.
    fn sum(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let (ids, subtracts) = (it.words::<2>()?, it.op == FSub);
        let product =
            ids.iter().position(|id| self.fusable.contains(id)).filter(|_| self.contracts(it));
        let arguments = self.arguments(&ids, Unsigned)?;
        self.lanewise(&arguments, FLOAT, |mut terms: [_; 2]| {
            let b = terms[0].emitter();
            let factors = product.and_then(|side| {
                match b.build(|it| it.function.op(terms[side].value()).clone()) {
                    ir::Op::Binary(BinaryOp::FMul, x, y) => {
                        Some((side, [x, y].map(|it| b.expr(terms[side].element(), it))))
                    }
                    _ => None,
                }
            });
            let Some((side, [x, y])) = factors else {
                return (if subtracts { terms[0] - terms[1] } else { terms[0] + terms[1] }).value();
            };
            terms[side] = x;
            terms[1] = if subtracts { -terms[1] } else { terms[1] };
            terms[side].fma(y, terms[1 - side]).value()
        })
    }

    fn each<const N: usize>(
        &mut self,
        ids: &[Id],
        class: Class,
        operation: for<'b> fn([Expr<'b>; N]) -> Expr<'b>,
    ) -> Result<Words> {
        let arguments = self.arguments(ids, class.sign())?;
        self.lanewise(&arguments, class, |x| {
            if class == FLOAT { operation(x) } else { operation(x).bits() }.value()
        })
    }

    /// As [`Self::each`], for a result that is a struct of a low and a high part.
    fn pair(
        &mut self,
        ids: &[Id],
        class: Class,
        low: for<'b> fn([Expr<'b>; 2]) -> Expr<'b>,
        high: for<'b> fn([Expr<'b>; 2]) -> Expr<'b>,
    ) -> Result<Words> {
        Ok(self.each(ids, class, low)?.into_iter().chain(self.each(ids, class, high)?).collect())
    }

    /// Runs `operation` on each component. A later operand may be a scalar.
    fn lanewise<const N: usize>(
        &mut self,
        arguments: &[Argument],
        class: Class,
        operation: impl for<'b> Fn([Expr<'b>; N]) -> Value,
    ) -> Result<Words> {
        require!(arguments.len() == N, "it takes {N} operands, not {}", arguments.len());
        let mut elements = SmallVec::<[Element; 2]>::new();
        for Argument { ty, words } in arguments {
            let &Ty::Number(element, _) = ty else { refuse!("it needs numbers, not {ty}") };
            elements.push(element);
            require!(element.is_floating() == (class == FLOAT), "it cannot take a {ty}");
            let is_alike = element == elements[0] || matches!(class, Class::Shift(_));
            require!(
                is_alike && [1, arguments[0].words.len()].contains(&words.len()),
                "its operands differ in type"
            );
        }
        Ok(self.template(|b| {
            let component = |index: usize| {
                std::array::from_fn(|it| {
                    b.expr(elements[it], arguments[it].words[index % arguments[it].words.len()])
                })
            };
            (0..arguments[0].words.len()).map(|index| operation(component(index))).collect()
        }))
    }

    /// `values` is the number of operands before the offset and the count.
    fn bit_field(&mut self, name: &str, it: &Instruction<'_>, values: usize) -> Result<Words> {
        let (offset, count) = (
            self.integer(it.word(values)?, Element::Uint)?,
            self.integer(it.word(values + 1)?, Element::Uint)?,
        );
        let mut arguments = self.arguments(&it.operands[..values], Unsigned)?;
        arguments.extend([offset, count]);
        self.builtin(name, &arguments)
    }

    fn integer_dot(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let signs = match it.op {
            SDot | SDotAccSat => [Signed, Signed],
            SUDot | SUDotAccSat => [Signed, Unsigned],
            _ => [Unsigned, Unsigned],
        };
        let result = signs[0].give(self.unit.ty(it.ty)?.number()?.0);
        let mut factors = Vec::new();
        for (id, sign) in it.words::<2>()?.into_iter().zip(signs) {
            match self.argument(id, sign)? {
                Argument { ty: Ty::Number(element, _), words }
                    if !element.is_floating() && !result.is_floating() =>
                {
                    factors.push((element, sign, words))
                }
                other => refuse!("it cannot take a {}", other.ty),
            }
        }
        let sum = self.template(|b| {
            let [x, y] = [0, 1].map(|side| -> Vec<_> {
                match &factors[side] {
                    // A scalar holds four bytes.
                    (element, sign, words) if words.len() == 1 => (0..4)
                        .map(|byte| {
                            (b.expr(*element, words[0]) >> (8 * byte))
                                .cast(sign.give(Element::Uchar))
                        })
                        .collect(),
                    (element, _, words) => {
                        words.iter().map(|&word| b.expr(*element, word)).collect()
                    }
                }
            });
            x.into_iter()
                .zip(y)
                .fold(b.constant(result, 0), |sum, (x, y)| sum + x.cast(result) * y.cast(result))
                .value()
        });
        if matches!(it.op, SDot | UDot | SUDot) {
            return Ok(smallvec![self.clear_above(sum, result)]);
        }
        let accumulator = self.argument(it.word(2)?, signs[0])?;
        self.builtin("add_sat", &[Argument::scalar(result, sum), accumulator])
    }
}

impl Class {
    fn sign(self) -> Sign {
        match self {
            Self::Integer(sign) | Self::Shift(sign) => sign,
            Self::Float => Unsigned,
        }
    }
}

/// Turns a remainder with the dividend's sign into one with the divisor's.
fn with_sign_of<'b>(rest: Expr<'b>, divisor: Expr<'b>) -> Expr<'b> {
    (rest.ne(0) & (rest.sign_bit() ^ divisor.sign_bit())).select(rest + divisor, rest)
}

type Relation = for<'b> fn(Expr<'b>, Expr<'b>) -> Cond<'b>;

fn relation(op: Op) -> Option<(Class, Relation)> {
    let class = match op {
        IEqual | INotEqual | ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual => INT,
        SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual => SIGNED,
        _ => FLOAT,
    };
    let relation: Relation = match op {
        IEqual | FOrdEqual => |x, y| x.eq(y),
        INotEqual | FUnordNotEqual => |x, y| x.ne(y),
        ULessThan | SLessThan | FOrdLessThan => |x, y| x.lt(y),
        ULessThanEqual | SLessThanEqual | FOrdLessThanEqual => |x, y| x.le(y),
        UGreaterThan | SGreaterThan | FOrdGreaterThan => |x, y| x.gt(y),
        UGreaterThanEqual | SGreaterThanEqual | FOrdGreaterThanEqual => |x, y| x.ge(y),
        FOrdNotEqual | LessOrGreater => |x, y| x.lt(y) | x.gt(y),
        FUnordEqual => |x, y| !(x.lt(y) | x.gt(y)),
        FUnordLessThan => |x, y| !x.ge(y),
        FUnordLessThanEqual => |x, y| !x.gt(y),
        FUnordGreaterThan => |x, y| !x.le(y),
        FUnordGreaterThanEqual => |x, y| !x.lt(y),
        Ordered => |x, y| !(x.is_nan() | y.is_nan()),
        Unordered => |x, y| x.is_nan() | y.is_nan(),
        _ => return None,
    };
    Some((class, relation))
}
