//! Calls the library's builtins, giving integers the sign that each call needs.

use cranecl_ir::{Element, Space, Value};
use cranecl_stdlib::{ElementFacts, LATEST_VERSION, Overload, Pointee, Pointer, Ty, lookup};
use smallvec::{SmallVec, smallvec};

use super::memory::Address;
use super::types::{Kind, signed};
use super::{Lowerer, Words};
use crate::binary::Id;
use crate::error::{Result, refuse, require};

/// A value with its OpenCL C type. A narrow integer is extended by the sign of that type.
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

/// What the name of a builtin such as `vload4` ends with for so many components.
pub(super) fn count_suffix(count: usize) -> String {
    if count == 1 { String::new() } else { count.to_string() }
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
    pub(super) fn constant_argument(&mut self, element: Element, number: i64) -> Argument {
        Argument::scalar(element, self.builder.int(element.cell().ty(), number))
    }

    /// The overload that takes exactly these types, without conversions.
    fn overload(&mut self, name: &str, arguments: &[Argument]) -> Option<Overload> {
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

    /// Calls a builtin with `operands` as its arguments, all of one sign.
    pub(super) fn apply(&mut self, name: &str, operands: &[Id], sign: Sign) -> Result<Words> {
        let arguments = self.arguments(operands, sign)?;
        self.builtin(name, &arguments)
    }

    /// The same, for a builtin whose result stands for truth values.
    pub(super) fn predicate(&mut self, name: &str, operands: &[Id]) -> Result<Words> {
        let words = self.apply(name, operands, Sign::Unsigned)?;
        Ok(self.truths(words))
    }
}
