//! Calls the library's builtins, giving integers the sign that each call needs.

use cranecl_ir::{self as ir, BinaryOp, ConvertOp, Element, Space, UnaryOp, Value};
use cranecl_stdlib::{ElementFacts, LATEST_VERSION, Overload, Pointee, Pointer, Ty, lookup};
use smallvec::{SmallVec, smallvec};

use super::memory::Address;
use super::types::{Kind, signed};
use super::{Lowerer, Words};
use crate::binary::{Id, Instruction};
use crate::error::{Result, refuse, require};

/// A value with the type that the library is to see, and extended as that type is.
#[derive(Clone)]
pub(super) struct Argument {
    pub ty: Ty,
    pub words: Words,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Signed,
    Unsigned,
}

impl Argument {
    pub fn scalar(element: Element, word: Value) -> Self {
        Self { ty: Ty::Number(element, 1), words: smallvec![word] }
    }

    pub fn pointer(address: Address, pointee: Pointee) -> Self {
        let ty = Ty::Pointer(Pointer {
            space: address.space,
            pointee,
            is_const: false,
            is_volatile: false,
        });
        Self { ty, words: smallvec![address.pointer] }
    }

    /// The same pointer, for a builtin that has no overload for its own space.
    pub fn in_space(mut self, space: Space) -> Self {
        if let Ty::Pointer(pointer) = &mut self.ty {
            pointer.space = space;
        }
        self
    }
}

impl Sign {
    pub fn give(self, element: Element) -> Element {
        if self == Self::Signed { signed(element) } else { element }
    }
}

impl Lowerer<'_, '_> {
    /// An operand as the library sees it. A truth value becomes an `int` of 1 or 0.
    pub(super) fn argument(&mut self, id: Id, sign: Sign) -> Result<Argument> {
        let operand = self.operand(id)?;
        let mut words = operand.words;
        let ty = match operand.ty.kind {
            Kind::Number(element, count) => {
                words.iter_mut().for_each(|word| *word = self.extend(*word, sign.give(element)));
                Ty::Number(sign.give(element), count)
            }
            Kind::Bool(count) => {
                words.iter_mut().for_each(|word| *word = self.without_bool(*word));
                Ty::Number(Element::Int, count)
            }
            Kind::Pointer(..) => {
                let (address, ty) = self.address(id)?;
                let pointee = match ty.kind {
                    Kind::Number(element, count) => Pointee::Number(sign.give(element), count),
                    _ => Pointee::Other,
                };
                return Ok(Argument::pointer(address, pointee));
            }
            Kind::Image(shape, access) => Ty::Image(shape, access),
            Kind::Sampler => Ty::Sampler,
            Kind::Handle(ty) => ty,
            _ => refuse!("%{id} cannot be of type {} here", operand.ty),
        };
        Ok(Argument { ty, words })
    }

    pub(super) fn arguments(&mut self, ids: &[Id], sign: Sign) -> Result<SmallVec<[Argument; 4]>> {
        ids.iter().map(|&id| self.argument(id, sign)).collect()
    }

    /// An operand that is an integer of any size, converted by the sign of `to`.
    pub(super) fn integer(&mut self, id: Id, to: Element) -> Result<Argument> {
        let sign = if to.is_signed_integer() { Sign::Signed } else { Sign::Unsigned };
        match self.argument(id, sign)? {
            Argument { ty: Ty::Number(from, 1), words } if !from.is_floating() => {
                Ok(Argument::scalar(to, self.cast(words[0], from, to)))
            }
            other => refuse!("%{id} has to be an integer, not {}", other.ty),
        }
    }

    /// A constant `int`, `uint`, `long` or `ulong`.
    pub(super) fn given(&mut self, element: Element, number: i64) -> Argument {
        Argument::scalar(element, self.builder.int(element.cell().ty(), number))
    }

    pub(super) fn cast(&mut self, word: Value, from: Element, to: Element) -> Value {
        if from.cell() == to.cell() && from.is_floating() == to.is_floating() {
            return word;
        }
        self.template(|b| b.expr(from, word).cast(to).value())
    }

    /// Converts an unsigned word of 32 or 64 bits.
    pub(super) fn resize(&mut self, word: Value, to: Element) -> Value {
        let from =
            if self.builder.ty(word) == ir::Type::I64 { Element::Ulong } else { Element::Uint };
        self.cast(word, from, to)
    }

    /// The same, to the type of the result of `it`.
    pub(super) fn as_integer_result(&mut self, it: &Instruction<'_>, word: Value) -> Result<Words> {
        let (element, _) = self.unit.ty(it.ty)?.number()?;
        Ok(smallvec![self.resize(word, element)])
    }

    /// Extends a zero-extended word as `element` is.
    pub(super) fn extend(&mut self, word: Value, element: Element) -> Value {
        let op = match element {
            Element::Char => UnaryOp::Extend8,
            Element::Short => UnaryOp::Extend16,
            _ => return word,
        };
        match self.builder.function.as_constant(word) {
            Some(bits) => self
                .builder
                .function
                .constant(ir::Type::I32, ir::eval::unary(op, ir::Type::I32, bits)),
            None => self.builder.unary(op, word),
        }
    }

    /// Clears what lies above the bits of a narrow `element`.
    pub(super) fn clear_above(&mut self, word: Value, element: Element) -> Value {
        match element.width() {
            width @ ..32 => self.builder.binary_constant(BinaryOp::And, word, (1 << width) - 1),
            _ => word,
        }
    }

    /// The overload that takes just these types.
    pub(super) fn overload(&mut self, name: &str, arguments: &[Argument]) -> Option<Overload> {
        if !self.unit.families.contains_key(name) {
            self.unit.families.insert(name.into(), lookup(name, LATEST_VERSION));
        }
        let types: SmallVec<[Ty; 6]> = arguments.iter().map(|it| it.ty).collect();
        let overload = self.unit.families[name].as_ref()?.resolve(&types).ok()?;
        let fits = |pair| match pair {
            (&Ty::Pointer(param), Ty::Pointer(given)) => {
                (param.space, param.pointee) == (given.space, given.pointee)
            }
            (&param, given) => param == given,
        };
        overload.params.iter().zip(types).all(fits).then_some(overload)
    }

    /// Calls a builtin. An integer result is zero-extended, whatever its type.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Argument]) -> Result<Words> {
        let Some(overload) = self.overload(name, arguments) else {
            let types: Vec<_> = arguments.iter().map(|it| it.ty.to_string()).collect();
            refuse!("OpenCL has no `{name}({})`", types.join(", "))
        };
        let words: SmallVec<[Value; 16]> =
            arguments.iter().flat_map(|it| it.words.iter().copied()).collect();
        let types = overload.params.iter().flat_map(|ty| ty.words());
        require!(
            words.iter().map(|&word| self.builder.ty(word)).eq(types),
            "its operands do not fit `{overload}`"
        );
        let results =
            self.unit.library.emit(&mut self.unit.module, &mut self.builder, &overload, &words);
        Ok(match overload.result {
            Ty::Number(element @ (Element::Char | Element::Short), _) => {
                results.into_iter().map(|it| self.clear_above(it, element)).collect()
            }
            _ => results.into(),
        })
    }

    /// Calls a builtin with some operands as they stand.
    pub(super) fn apply(&mut self, name: &str, operands: &[Id], sign: Sign) -> Result<Words> {
        let arguments = self.arguments(operands, sign)?;
        self.builtin(name, &arguments)
    }

    /// The same, for a builtin whose integers stand for truth values.
    pub(super) fn test(&mut self, name: &str, operands: &[Id]) -> Result<Words> {
        let words = self.apply(name, operands, Sign::Unsigned)?;
        Ok(self.truths(words))
    }

    pub(super) fn truths(&mut self, words: Words) -> Words {
        words.into_iter().map(|word| self.truth(word)).collect()
    }

    /// Runs `step` on each word of a value of any type, as a number that every sub-group and
    /// work-group function takes.
    pub(super) fn word_by_word(
        &mut self,
        words: Words,
        mut step: impl FnMut(&mut Self, usize, Argument) -> Result<Words>,
    ) -> Result<Words> {
        let one = |(index, word)| {
            let ty = self.builder.ty(word);
            let argument = self.as_number(word);
            let result = step(self, index, argument)?[0];
            Ok(if ty == ir::Type::Bool {
                self.truth(result)
            } else {
                self.builder.bitcast(result, ty)
            })
        };
        words.into_iter().enumerate().map(one).collect()
    }

    pub(super) fn as_number(&mut self, word: Value) -> Argument {
        match self.builder.ty(word) {
            ir::Type::F32 => Argument::scalar(Element::Float, word),
            ir::Type::F64 => Argument::scalar(Element::Double, word),
            ir::Type::I64 => Argument::scalar(Element::Ulong, word),
            ir::Type::Ptr => Argument::scalar(
                Element::Ulong,
                self.builder.convert(ConvertOp::Bitcast, word, ir::Type::I64),
            ),
            _ => Argument::scalar(Element::Uint, self.without_bool(word)),
        }
    }
}
