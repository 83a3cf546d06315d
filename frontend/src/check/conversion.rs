//! Implicit conversions and casts.

use cranecl_ir::Space;
use cranecl_stdlib::ElementFacts;

use super::Checker;
use crate::ast::{ExprId, TypeNameId};
use crate::diagnostics::Warning;
use crate::program::{NodeId, NodeKind};
use crate::source::Span;
use crate::types::{Kind, Qualified, TypeId, promoted, space_name};

/// Whether a pointer into `from` may stand for one into `to`.
pub(super) fn is_subspace(from: Space, to: Space) -> bool {
    from == to || (to == Space::Generic && from != Space::Constant)
}

impl Checker<'_, '_> {
    /// Converts a value as if by assignment.
    pub(super) fn convert(&mut self, value: NodeId, to: TypeId) -> NodeId {
        let (from, span) = (self.ty(value), self.span(value));
        let types = &self.program.types;
        match (types.kind(from), types.kind(to)) {
            _ if from == to => return value,
            (Kind::Error, _) | (_, Kind::Error) => {}
            (Kind::Bool, Kind::Vector(..)) => {
                // True fills a vector with -1, as a comparison of vectors does.
                let number = self.cast_to(value, TypeId::INT);
                let mask = self.add_folded(NodeKind::Negate(number), TypeId::INT, span, &[number]);
                return self.cast_to(mask, to);
            }
            _ if types.is_arithmetic(from) && (types.is_arithmetic(to) || types.is_vector(to)) => {}
            (Kind::Pointer(_), Kind::Bool) => {}
            (_, Kind::Pointer(_) | Kind::Handle(_)) if self.is_null(value) => {}
            (Kind::Scalar(_), Kind::Event) if self.is_null(value) => {}
            (_, Kind::Sampler) if types.is_integer(from) => {}
            (Kind::Pointer(source), Kind::Pointer(target)) => {
                if !is_subspace(source.space(), target.space()) {
                    return self.refuse_space_change(value, to, span);
                }
                self.warn_of_pointee_change(value, source, target, to);
            }
            (Kind::Pointer(_), _) | (_, Kind::Pointer(_))
                if types.is_integer(from) || types.is_integer(to) =>
            {
                let (from, to) = (self.show(from), self.show(to));
                self.warning(
                    Warning::IntConversion,
                    span,
                    format!("{from} is converted to {to} without a cast"),
                );
            }
            _ => return self.refuse_conversion(from, to, span),
        }
        self.cast_to(value, to)
    }

    pub(super) fn cast_expression(
        &mut self,
        ty: TypeNameId,
        operand: ExprId,
        span: Span,
    ) -> NodeId {
        let to = self.type_name(ty).ty.id;
        if self.program.types.is_vector(to)
            && let Some(parts) = self.leading_parentheses(operand)
        {
            self.vector_literal = Some((parts, to));
            let literal = self.value(operand);
            self.program.nodes[literal].span = span;
            return literal;
        }
        let value = self.value(operand);
        self.cast(value, to, span)
    }

    /// `(to) value`.
    pub(super) fn cast(&mut self, value: NodeId, to: TypeId, span: Span) -> NodeId {
        let (types, from) = (&self.program.types, self.ty(value));
        let result = match (types.kind(from), types.kind(to)) {
            (Kind::Pointer(source), Kind::Pointer(target)) => {
                let (a, b) = (source.space(), target.space());
                if !is_subspace(a, b) && !is_subspace(b, a) && !self.is_null(value) {
                    return self.refuse_space_change(value, to, span);
                }
                self.cast_to(value, to)
            }
            (_, Kind::Void) => self.cast_to(value, to),
            (Kind::Block(own, _), Kind::Block(wanted, _)) if own == wanted => value,
            // `CLK_NULL_EVENT` is made so.
            (_, Kind::Handle(_)) if types.is_integer(from) && self.as_constant(value).is_some() => {
                self.cast_to(value, to)
            }
            (Kind::Pointer(_), _) if types.is_integer(to) => self.cast_to(value, to),
            (_, Kind::Pointer(_)) if types.is_integer(from) => self.cast_to(value, to),
            _ => {
                self.program.nodes[value].span = span;
                self.convert(value, to)
            }
        };
        self.program.nodes[result].span = span;
        result
    }

    /// A conversion that is known to be allowed.
    pub(super) fn cast_to(&mut self, value: NodeId, to: TypeId) -> NodeId {
        let (from, span) = (self.ty(value), self.span(value));
        match (self.program.types.kind(from), self.program.types.kind(to)) {
            _ if from == to => value,
            (Kind::Error, _) | (_, Kind::Error) => self.invalid(span),
            (Kind::Wide { .. }, Kind::Pointer(_)) | (Kind::Pointer(_), Kind::Wide { .. }) => {
                let address = self.cast_to(value, TypeId::ULONG);
                self.cast_to(address, to)
            }
            (Kind::Bool | Kind::Scalar(_) | Kind::Wide { .. }, Kind::Vector(element, _)) => {
                let component = self.cast_to(value, TypeId::scalar(element));
                self.add(NodeKind::Splat(component), to, span)
            }
            _ => self.add_folded(NodeKind::Convert(value), to, span, &[value]),
        }
    }

    /// Applies the integer promotions to a scalar, and leaves other types alone.
    pub(super) fn promote(&mut self, value: NodeId) -> NodeId {
        if !self.program.types.is_integer(self.ty(value))
            || self.program.types.is_wide(self.ty(value))
        {
            return value;
        }
        self.cast_to(value, TypeId::scalar(promoted(self.program.element(self.ty(value)))))
    }

    /// Cuts a wide integer to 64 bits, and leaves other types alone.
    pub(super) fn low_word(&mut self, value: NodeId) -> NodeId {
        let ty = self.ty(value);
        if self.program.types.is_wide(ty) {
            self.cast_to(value, TypeId::scalar(self.program.element(ty)))
        } else {
            value
        }
    }

    /// Whether this is a null pointer constant.
    pub(super) fn is_null(&self, value: NodeId) -> bool {
        let (types, ty) = (&self.program.types, self.ty(value));
        let is_void_pointer = types.pointee(ty).is_some_and(|pointee| pointee.id == TypeId::VOID);
        self.as_constant(value) == Some(0) && (types.is_integer(ty) || is_void_pointer)
    }

    pub(super) fn require_integer(&mut self, value: NodeId, what: &str) -> NodeId {
        if self.is_invalid(value) || self.program.types.is_integer(self.ty(value)) {
            return value;
        }
        let message = format!("{what} must be an integer, not {}", self.show_type_of(value));
        self.refuse(self.span(value), message)
    }

    pub(super) fn require_condition(&mut self, value: NodeId) -> NodeId {
        let (ty, span) = (self.ty(value), self.span(value));
        if self.is_invalid(value) || self.program.types.is_scalar(ty) {
            return value;
        }
        let is_vector = self.program.types.is_vector(ty);
        let report =
            self.error(span, format!("a condition must be a scalar, not {}", self.show(ty)));
        if is_vector {
            report.help("use `any` or `all`");
        }
        self.invalid(span)
    }

    pub(super) fn refuse_conversion(&mut self, from: TypeId, to: TypeId, span: Span) -> NodeId {
        let help = match (self.program.types.kind(from), self.program.types.kind(to)) {
            (Kind::Vector(_, given), Kind::Vector(element, count)) if given == count => {
                Some(format!("use `convert_{}{count}`", element.name()))
            }
            (Kind::Vector(..), Kind::Scalar(_)) => Some("choose a component, such as `.x`".into()),
            _ => None,
        };
        let report =
            self.error(span, format!("cannot convert {} to {}", self.show(from), self.show(to)));
        if let Some(help) = help {
            report.help(help);
        }
        self.invalid(span)
    }

    fn refuse_space_change(&mut self, value: NodeId, to: TypeId, span: Span) -> NodeId {
        let space = |ty| self.program.types.pointee(ty).map_or("", |it| space_name(it.space()));
        let label = format!("this points to {} memory, not {}", space(self.ty(value)), space(to));
        let message = format!("cannot convert {} to {}", self.show_type_of(value), self.show(to));
        self.error(span, message).label(label);
        self.invalid(span)
    }

    fn warn_of_pointee_change(
        &mut self,
        value: NodeId,
        source: Qualified,
        target: Qualified,
        to: TypeId,
    ) {
        let is_compatible =
            match (self.program.types.kind(source.id), self.program.types.kind(target.id)) {
                (Kind::Void, _) | (_, Kind::Void) => true,
                (Kind::Array(a, m), Kind::Array(b, n)) => a == b && (m == n || m.and(n).is_none()),
                (a, b) => a == b,
            };
        // Equal for numbers that differ only in sign.
        let [from, other] = [source.id, target.id].map(|it| {
            self.program.types.shape(it).map(|it| (it.0.to_signed(), it.0.is_floating(), it.1))
        });
        let (kind, label) = if !is_compatible && from.is_some() && from == other {
            (Warning::PointerSign, "they point to different types")
        } else if !is_compatible {
            (Warning::PointerTypes, "they point to different types")
        } else if source.is_const && !target.is_read_only() {
            (Warning::DroppedQualifier, "this drops `const`")
        } else if source.is_volatile && !target.is_volatile {
            (Warning::DroppedQualifier, "this drops `volatile`")
        } else {
            return;
        };
        let (from, to) = (self.show_type_of(value), self.show(to));
        self.warning(kind, self.span(value), format!("{from} is converted to {to} without a cast"))
            .label(label);
    }
}
