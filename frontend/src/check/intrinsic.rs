//! Checks calls to clang's `__builtin_` functions that are generic or that fold to constants. Those
//! with ordinary signatures are in the library.

use cranecl_ir::Element;
use cranecl_stdlib::ElementFacts;

use super::Checker;
use crate::ast::{BinaryOp, ExprId, Name, TypeNameId};
use crate::options::Version;
use crate::program::{NodeId, NodeKind, Stop};
use crate::source::Span;
use crate::types::{Kind, TypeId};

const INTRINSICS: &[&str] = &[
    "assume",
    "assume_aligned",
    "astype",
    "bit_cast",
    "choose_expr",
    "constant_p",
    "convertvector",
    "debugtrap",
    "expect",
    "expect_with_probability",
    "huge_val",
    "huge_valf",
    "huge_valf16",
    "inf",
    "inff",
    "inff16",
    "nan",
    "nanf",
    "nanf16",
    "nontemporal_load",
    "nontemporal_store",
    "offsetof",
    "prefetch",
    "shufflevector",
    "trap",
    "types_compatible_p",
    "unpredictable",
    "unreachable",
];

/// `__has_builtin`.
pub fn is_intrinsic(name: &str) -> bool {
    let is_checked_here = |name| INTRINSICS.contains(&name) || overflowing(name).is_some();
    name.strip_prefix("__builtin_").is_some_and(is_checked_here)
        || name.starts_with("__") && cranecl_stdlib::lookup(name, Version::V3_0 as u16).is_some()
}

/// The operator of a name such as `add_overflow` or `umull_overflow`, and the type if it gives one.
fn overflowing(name: &str) -> Option<(BinaryOp, Option<Element>)> {
    let name = name.strip_suffix("_overflow")?;
    let operators = [("add", BinaryOp::Add), ("sub", BinaryOp::Sub), ("mul", BinaryOp::Mul)];
    operators.into_iter().find_map(|(stem, op)| {
        let element = match name.split_once(stem)? {
            ("", "") => None,
            ("s", "") => Some(Element::Int),
            ("u", "") => Some(Element::Uint),
            ("s", "l") => Some(Element::Long),
            ("u", "l") => Some(Element::Ulong),
            _ => return None,
        };
        Some((op, element))
    })
}

impl Checker<'_, '_> {
    /// `None` if no intrinsic has this name and takes so many arguments.
    pub(super) fn call_intrinsic(
        &mut self,
        name: Name,
        arguments: &[NodeId],
        span: Span,
    ) -> Option<NodeId> {
        let spelling = self.context.symbols[name.symbol].strip_prefix("__builtin_")?;
        if arguments.iter().any(|&argument| self.is_invalid(argument)) {
            return Some(self.invalid(span));
        }
        let float = |number: f32| (Element::Float, number.to_bits().into());
        let double = |number: f64| (Element::Double, number.to_bits());
        let (element, bits) = match (spelling, arguments) {
            ("expect" | "expect_with_probability" | "unpredictable", &[value, ..]) => {
                return Some(self.convert(value, TypeId::LONG));
            }
            ("assume_aligned", &[pointer, _, ..]) => return Some(self.untyped(pointer)),
            ("prefetch", &[pointer, ..]) => return Some(self.cast_to(pointer, TypeId::VOID)),
            ("unreachable", []) | ("assume", [_]) => {
                return Some(self.add(NodeKind::Zero, TypeId::VOID, span));
            }
            ("trap" | "debugtrap", []) => {
                return Some(self.add(NodeKind::Stop(Stop::Trap), TypeId::VOID, span));
            }
            ("nontemporal_load", &[pointer]) => {
                let place = self.deref(pointer, span);
                return Some(self.load(place));
            }
            ("nontemporal_store", &[value, pointer]) => {
                let place = self.deref(pointer, span);
                let store = self.assign(place, value, span);
                return Some(self.cast_to(store, TypeId::VOID));
            }
            ("shufflevector", &[a, b, ref indices @ ..]) => {
                return Some(self.shuffle_vector([a, b], indices, span));
            }
            (_, &[a, b, result]) if let Some((op, element)) = overflowing(spelling) => {
                let operands = [a, b].map(|it| {
                    element.map_or(it, |element| self.convert(it, TypeId::scalar(element)))
                });
                return Some(self.overflow(op, operands, result, span));
            }
            ("constant_p", &[value]) => (Element::Int, self.is_constant(value).into()),
            ("inff16" | "huge_valf16", []) => (Element::Half, 0x7c00),
            ("inff" | "huge_valf", []) => float(f32::INFINITY),
            ("inf" | "huge_val", []) => double(f64::INFINITY),
            ("nanf16", [_]) => (Element::Half, 0x7e00),
            ("nanf", [_]) => float(f32::NAN),
            ("nan", [_]) => double(f64::NAN),
            _ => return None,
        };
        Some(self.add(NodeKind::Constant(bits), TypeId::scalar(element), span))
    }

    /// `__builtin_memcpy`, `memmove` or `memset`, which give their destination. Copying a whole
    /// object that holds pointers becomes an assignment, so that they stay traceable.
    pub(super) fn call_on_memory(
        &mut self,
        name: Name,
        arguments: &[NodeId],
        span: Span,
    ) -> Option<NodeId> {
        let (&[target, source, size], types) = (arguments, &self.program.types) else {
            return None;
        };
        let verb = self.context.symbols[name.symbol].strip_prefix("__builtin_mem")?;
        let pointee =
            types.pointee(self.ty(target)).filter(|_| matches!(verb, "cpy" | "move" | "set"))?.id;
        let is_whole = verb == "cpy"
            && types.holds_pointer(pointee)
            && types.pointee(self.ty(source)).is_some_and(|it| it.id == pointee)
            && self.as_constant(size) == Some(types.size(pointee))
            && !matches!(types.kind(pointee), Kind::Array(..));
        let (target, again) = self.twice(target);
        let call = if is_whole {
            let (place, source) = (self.deref(target, span), self.deref(source, span));
            let value = self.load(source);
            self.assign(place, value, span)
        } else {
            self.call_library(name, &[target, source, size], span)
        };
        let result = self.untyped(again);
        Some(self.add(NodeKind::Comma(call, result), self.ty(result), span))
    }

    /// The same address as a pointer to `void`.
    fn untyped(&mut self, pointer: NodeId) -> NodeId {
        let space = self
            .program
            .types
            .pointee(self.ty(pointer))
            .map_or(self.default_pointee_space(), |it| it.space());
        let ty = self.program.types.pointer(TypeId::VOID.within(space));
        self.cast(pointer, ty, self.span(pointer))
    }

    /// `__builtin_add_overflow` and its kin. The operation is done in a type that holds the exact
    /// result, and has overflowed if storing that result changes it.
    fn overflow(
        &mut self,
        op: BinaryOp,
        operands: [NodeId; 2],
        result: NodeId,
        span: Span,
    ) -> NodeId {
        let operands =
            operands.map(|it| if self.as_constant(it).is_some() { self.low_word(it) } else { it });
        let (place, types) = (self.deref(result, span), &self.program.types);
        let all = [operands[0], operands[1], place].map(|it| self.ty(it));
        if !all.iter().all(|&ty| types.is_integer(ty) && types.size(ty) <= 8) {
            return self.refuse(
                span,
                "this builtin takes two integers of up to 64 bits, and a pointer to one",
            );
        }
        let is_unsigned = op == BinaryOp::Mul
            && !all[..2].iter().any(|&ty| self.program.element(ty).is_signed_integer());
        let exact = match all.iter().all(|&ty| types.size(ty) <= 4) {
            true if is_unsigned => TypeId::ULONG,
            true => TypeId::LONG,
            false => TypeId::wide(!is_unsigned),
        };
        let [a, b] = operands.map(|it| self.cast_to(it, exact));
        let value = self.binary(op, a, b, span);
        let (value, again) = self.twice(value);
        let stored = self.assign(place, value, span);
        let stored = self.cast_to(stored, exact);
        let differs = self.binary(BinaryOp::Ne, stored, again, span);
        self.cast_to(differs, TypeId::BOOL)
    }

    fn shuffle_vector(&mut self, vectors: [NodeId; 2], indices: &[NodeId], span: Span) -> NodeId {
        let (ty, length) = (self.ty(vectors[0]), indices.len());
        let (Kind::Vector(element, count), 1..=4 | 8 | 16, true) =
            (self.program.types.kind(ty), length, ty == self.ty(vectors[1]))
        else {
            return self.refuse(
                span,
                "this builtin takes two vectors of one type, and 1, 2, 3, 4, 8 or 16 indices",
            );
        };
        let ([(a, a_again), (b, b_again)], mut parts) =
            (vectors.map(|it| self.twice(it)), Vec::new());
        for &index in indices {
            let lane = self
                .program
                .integer(index)
                .filter(|_| self.program.types.is_integer(self.ty(index)));
            let Some(lane) = lane
                .filter(|it| (-1..2 * i128::from(count)).contains(it))
                .map(|it| it.max(0) as u8)
            else {
                return self.refuse(
                    self.span(index),
                    format!("an index must be a constant from -1 to {}", 2 * count - 1),
                );
            };
            let kind = NodeKind::Swizzle(
                if lane < count { a_again } else { b_again },
                [lane % count].into_iter().collect(),
            );
            parts.push(self.add(kind, TypeId::scalar(element), span));
        }
        let (parts, ty) =
            (self.program.add_list(&parts), self.program.types.vector(element, length as u8));
        let joined = self.add(NodeKind::Vector(parts), ty, span);
        [b, a]
            .into_iter()
            .fold(joined, |rest, first| self.add(NodeKind::Comma(first, rest), ty, span))
    }

    pub(super) fn convert_vector(&mut self, value: ExprId, ty: TypeNameId, span: Span) -> NodeId {
        let (value, to) = (self.value(value), self.type_name(ty).ty.id);
        match [self.ty(value), to].map(|it| self.program.types.kind(it)) {
            [Kind::Vector(_, given), Kind::Vector(_, wanted)] if given == wanted => {
                self.cast_to(value, to)
            }
            [Kind::Error, _] | [_, Kind::Error] => self.invalid(span),
            _ => self
                .refuse(span, "this builtin takes a vector, and a vector type of the same length"),
        }
    }

    /// `__builtin_choose_expr`. Only the arm that is chosen is checked.
    pub(super) fn choose(&mut self, [condition, a, b]: [ExprId; 3], span: Span) -> NodeId {
        match self.integer_constant(condition, "the condition of this builtin") {
            Some(truth) => self.expression(if truth != 0 { a } else { b }),
            None => self.invalid(span),
        }
    }
}
