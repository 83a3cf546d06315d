//! Checks unary and binary operators, and `?:`.

use cranecl_ir::{Element, Space};
use cranecl_stdlib::ElementFacts;

use super::Checker;
use super::conversion::is_subspace;
use crate::ast::{BinaryOp, ExprId, UnaryOp};
use crate::diagnostics::Warning;
use crate::program::{NodeId, NodeKind};
use crate::source::Span;
use crate::types::{Kind, Qualified, TypeId, common, promoted};

impl Checker<'_, '_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: ExprId, span: Span) -> NodeId {
        let operand = self.expression(operand);
        let sign = match op {
            UnaryOp::AddressOf => return self.address_of(operand, span),
            UnaryOp::PreIncrement => return self.increment(BinaryOp::Add, operand, false, span),
            UnaryOp::PreDecrement => return self.increment(BinaryOp::Sub, operand, false, span),
            UnaryOp::PostIncrement => return self.increment(BinaryOp::Add, operand, true, span),
            UnaryOp::PostDecrement => return self.increment(BinaryOp::Sub, operand, true, span),
            UnaryOp::Deref => '*',
            UnaryOp::Plus => '+',
            UnaryOp::Negate => '-',
            UnaryOp::Not => '!',
            UnaryOp::Complement => '~',
        };
        let value = self.load(operand);
        let value = if op == UnaryOp::Not { value } else { self.promote(value) };
        let ty = self.ty(value);
        let (kind, ty) = match (op, self.number_shape(ty)) {
            _ if self.is_invalid(value) => return value,
            (UnaryOp::Deref, _) => return self.deref(value, span),
            (UnaryOp::Plus, Some(_)) => return value,
            (UnaryOp::Negate, Some(_)) => (NodeKind::Negate(value), ty),
            (UnaryOp::Complement, Some((element, _))) if !element.is_floating() => {
                (NodeKind::Complement(value), ty)
            }
            (UnaryOp::Not, shape) if shape.is_some() || self.program.types.is_scalar(ty) => {
                (NodeKind::Not(value), self.truth_type(ty))
            }
            _ => return self.refuse(span, format!("cannot apply `{sign}` to {}", self.show(ty))),
        };
        self.add_folded(kind, ty, span, &[value])
    }

    /// An operator on two values.
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        left: NodeId,
        right: NodeId,
        span: Span,
    ) -> NodeId {
        if self.is_invalid(left) || self.is_invalid(right) {
            return self.invalid(span);
        }
        let types = &self.program.types;
        let (a, b) = (self.ty(left), self.ty(right));
        let result = match op {
            BinaryOp::LogicalAnd | BinaryOp::LogicalOr
                if types.is_scalar(a) && types.is_scalar(b) =>
            {
                Some(self.logical(op, left, right, span))
            }
            _ if [a, b].iter().any(|&ty| matches!(types.kind(ty), Kind::Handle(_))) => {
                self.compare_handles(op, left, right, span)
            }
            _ if types.pointee(a).or(types.pointee(b)).is_some() => {
                self.pointer_operator(op, left, right, span)
            }
            BinaryOp::Shl | BinaryOp::Shr => self.shift(op, left, right, span),
            _ => self.arithmetic(op, left, right, span),
        };
        result.unwrap_or_else(|| {
            let message =
                format!("cannot apply `{}` to {} and {}", sign(op), self.show(a), self.show(b));
            self.refuse_operands(message, left, right, span)
        })
    }

    /// A pointer plus or minus an integer.
    pub(super) fn offset(
        &mut self,
        op: BinaryOp,
        pointer: NodeId,
        index: NodeId,
        span: Span,
    ) -> NodeId {
        let Some(stride) = self.stride(pointer, span) else { return self.invalid(span) };
        let stride = if op == BinaryOp::Sub { -(stride as i64) } else { stride as i64 };
        let index = self.cast_to(index, TypeId::LONG);
        self.add(NodeKind::Offset(pointer, index, stride), self.ty(pointer), span)
    }

    pub(super) fn conditional(
        &mut self,
        condition: ExprId,
        a: Option<ExprId>,
        b: ExprId,
        span: Span,
    ) -> NodeId {
        let condition = self.value(condition);
        let (condition, a) = match a {
            Some(a) => (condition, self.value(a)),
            None => self.twice(condition),
        };
        let b = self.value(b);
        if [condition, a, b].iter().any(|&node| self.is_invalid(node)) {
            return self.invalid(span);
        }
        if [a, b].iter().any(|&arm| self.program.types.literal(self.ty(arm)).is_some()) {
            return self.refuse(span, "`?:` cannot choose a block");
        }
        if let Kind::Vector(mask, count) = self.program.types.kind(self.ty(condition)) {
            return self.blend(condition, (mask, count), a, b, span);
        }
        let condition = self.require_condition(condition);
        let Some(ty) = self.arms_type(a, b, span) else { return self.refuse_arms(a, b, span) };
        let (a, b) = (self.cast_to(a, ty), self.cast_to(b, ty));
        match self.known_truth(condition) {
            Some(truth) => {
                let chosen = if truth { a } else { b };
                self.add(self.program.nodes[chosen].kind, ty, span)
            }
            None => self.add(NodeKind::Conditional(condition, a, b), ty, span),
        }
    }

    /// Two expressions for a value: the first evaluates it, and the second only reads it again.
    pub(super) fn twice(&mut self, value: NodeId) -> (NodeId, NodeId) {
        if self.is_constant(value) {
            return (value, value);
        }
        let (ty, span) = (self.ty(value), self.span(value));
        let name = self.literal_name(span);
        let (variable, initializer) = self.add_holder(name, value);
        [NodeKind::Temporary(variable, initializer), NodeKind::Variable(variable)]
            .map(|place| {
                let place = self.add(place, ty.within(Space::Private), span);
                self.load(place)
            })
            .into()
    }

    /// As [`Types::shape`](crate::types::Types::shape), with a wide integer as one word.
    fn number_shape(&self, ty: TypeId) -> Option<(Element, u8)> {
        let types = &self.program.types;
        types.shape(ty).or(types.is_wide(ty).then(|| (self.program.element(ty), 1)))
    }

    fn known_truth(&self, value: NodeId) -> Option<bool> {
        self.is_constant(value).then(|| self.program.truth(value))?
    }

    fn logical(&mut self, op: BinaryOp, left: NodeId, right: NodeId, span: Span) -> NodeId {
        let is_settled = self.known_truth(left) == Some(op == BinaryOp::LogicalOr);
        let operands = if is_settled { &[][..] } else { &[left, right] };
        self.add_folded(NodeKind::Logical(op, left, right), TypeId::INT, span, operands)
    }

    fn arithmetic(
        &mut self,
        op: BinaryOp,
        left: NodeId,
        right: NodeId,
        span: Span,
    ) -> Option<NodeId> {
        use BinaryOp::*;
        let ty = self.common_type(left, right)?;
        let element = self.program.element(ty);
        if element.is_floating() && matches!(op, Rem | BitAnd | BitOr | BitXor) {
            return None;
        }
        let (left, right) = (self.cast_to(left, ty), self.cast_to(right, ty));
        let may_fuse = matches!((op, element), (Add | Sub, Element::Float | Element::Double))
            && self.may_contract
            && self.context.options.has_fma;
        let (kind, ty) = match op {
            Lt | Gt | Le | Ge | Eq | Ne => {
                (NodeKind::Compare(op, left, right), self.truth_type(ty))
            }
            LogicalAnd | LogicalOr => (NodeKind::Logical(op, left, right), self.truth_type(ty)),
            _ => (NodeKind::Binary { op, left, right, may_fuse }, ty),
        };
        Some(self.add_folded(kind, ty, span, &[left, right]))
    }

    fn shift(&mut self, op: BinaryOp, left: NodeId, right: NodeId, span: Span) -> Option<NodeId> {
        let (left, right) = (self.promote(left), self.promote(right));
        let ty = self.ty(left);
        let (element, count) = self.number_shape(ty)?;
        let (count_element, counts) = self.number_shape(self.ty(right))?;
        if element.is_floating() || count_element.is_floating() || ![1, count].contains(&counts) {
            return None;
        }
        let right = self.cast_to(right, ty);
        let kind = NodeKind::Binary { op, left, right, may_fuse: false };
        Some(self.add_folded(kind, ty, span, &[left, right]))
    }

    fn pointer_operator(
        &mut self,
        op: BinaryOp,
        left: NodeId,
        right: NodeId,
        span: Span,
    ) -> Option<NodeId> {
        use BinaryOp::*;
        let types = &self.program.types;
        let (a, b) = (self.ty(left), self.ty(right));
        Some(match op {
            Add | Sub if types.is_integer(b) => self.offset(op, left, right, span),
            Add if types.is_integer(a) => self.offset(op, right, left, span),
            Sub if types.pointee(a)?.id == types.pointee(b)?.id => {
                self.common_pointer(left, right, span)?;
                let Some(stride) = self.stride(left, span) else { return Some(self.invalid(span)) };
                self.add(NodeKind::Distance(left, right, stride.max(1)), TypeId::LONG, span)
            }
            Lt | Gt | Le | Ge | Eq | Ne => {
                let ty = self.common_pointer(left, right, span)?;
                let (left, right) = (self.cast_to(left, ty), self.cast_to(right, ty));
                self.add_folded(
                    NodeKind::Compare(op, left, right),
                    TypeId::INT,
                    span,
                    &[left, right],
                )
            }
            _ => return None,
        })
    }

    /// Queues, events and reservations can be tested for equality.
    fn compare_handles(
        &mut self,
        op: BinaryOp,
        left: NodeId,
        right: NodeId,
        span: Span,
    ) -> Option<NodeId> {
        let (handle, other) = if self.is_null(left) { (right, left) } else { (left, right) };
        let ty = self.ty(handle);
        if !matches!(op, BinaryOp::Eq | BinaryOp::Ne)
            || (self.ty(other) != ty && !self.is_null(other))
        {
            return None;
        }
        let other = self.cast_to(other, ty);
        let kind = NodeKind::Compare(op, handle, other);
        Some(self.add_folded(kind, TypeId::INT, span, &[handle, other]))
    }

    fn stride(&mut self, pointer: NodeId, span: Span) -> Option<u64> {
        let pointee = self.program.types.pointee(self.ty(pointer))?.id;
        if pointee != TypeId::VOID && !self.program.types.is_complete(pointee) {
            let message = format!("cannot step over the incomplete type {}", self.show(pointee));
            self.error(span, message);
            return None;
        }
        Some(self.program.types.stride(pointee))
    }

    /// The type that two numbers or vectors are converted to.
    fn common_type(&self, left: NodeId, right: NodeId) -> Option<TypeId> {
        let (a, b) = (self.ty(left), self.ty(right));
        let (x, y) = (self.program.element(a), self.program.element(b));
        // A constant of a wider type is taken as the vector's: `v + 1` and `v * 0.5` are meant so.
        let fits = |scalar, element: Element, lanes: Element| {
            common(element, lanes) == lanes
                || self.ty(scalar) == TypeId::BOOL
                || (self.is_constant(scalar) && element.is_floating() == lanes.is_floating())
        };
        match (self.program.types.kind(a), self.program.types.kind(b)) {
            (Kind::Bool | Kind::Scalar(_), Kind::Bool | Kind::Scalar(_)) => {
                Some(TypeId::scalar(promoted(common(x, y))))
            }
            (Kind::Wide { .. }, Kind::Wide { .. }) => {
                Some(if a == b { a } else { TypeId::wide(false) })
            }
            (Kind::Wide { .. }, Kind::Bool | Kind::Scalar(_)) => {
                Some(if y.is_floating() { TypeId::scalar(promoted(y)) } else { a })
            }
            (Kind::Bool | Kind::Scalar(_), Kind::Wide { .. }) => self.common_type(right, left),
            (Kind::Vector(..), Kind::Vector(..)) => (a == b).then_some(a),
            (Kind::Vector(..), Kind::Bool | Kind::Scalar(_) | Kind::Wide { .. }) => {
                fits(right, y, x).then_some(a)
            }
            (Kind::Bool | Kind::Scalar(_) | Kind::Wide { .. }, Kind::Vector(..)) => {
                fits(left, x, y).then_some(b)
            }
            _ => None,
        }
    }

    /// The type in which two values meet, one of which is a pointer.
    fn common_pointer(&mut self, left: NodeId, right: NodeId, span: Span) -> Option<TypeId> {
        let types = &self.program.types;
        let (a, b) = (self.ty(left), self.ty(right));
        let (ty, is_sound) = match (types.pointee(a), types.pointee(b)) {
            (Some(_), _) if self.is_null(right) => (a, true),
            (_, Some(_)) if self.is_null(left) => (b, true),
            (Some(_), None) if types.is_integer(b) => (a, false),
            (None, Some(_)) if types.is_integer(a) => (b, false),
            (Some(x), Some(y)) => {
                let space = match (x.space(), y.space()) {
                    (x, y) if is_subspace(x, y) => y,
                    (x, y) => is_subspace(y, x).then_some(x)?,
                };
                let id = if x.id == y.id { x.id } else { TypeId::VOID };
                let pointee = Qualified {
                    is_const: x.is_const || y.is_const,
                    is_volatile: x.is_volatile || y.is_volatile,
                    ..id.within(space)
                };
                (self.program.types.pointer(pointee), id == x.id || id == y.id)
            }
            _ => return None,
        };
        if !is_sound {
            self.warning(
                Warning::PointerMix,
                span,
                format!("{} and {} meet without a cast", self.show(a), self.show(b)),
            );
        }
        Some(ty)
    }

    /// What a comparison of two values of type `ty` gives.
    fn truth_type(&mut self, ty: TypeId) -> TypeId {
        match self.program.types.kind(ty) {
            Kind::Vector(element, count) => self.program.types.vector(element.to_signed(), count),
            _ => TypeId::INT,
        }
    }

    fn arms_type(&mut self, a: NodeId, b: NodeId, span: Span) -> Option<TypeId> {
        let (x, y) = (self.ty(a), self.ty(b));
        self.common_type(a, b)
            .or((x == y).then_some(x))
            .or([x, y].contains(&TypeId::VOID).then_some(TypeId::VOID))
            .or_else(|| self.common_pointer(a, b, span))
    }

    fn blend(
        &mut self,
        condition: NodeId,
        (mask, count): (Element, u8),
        a: NodeId,
        b: NodeId,
        span: Span,
    ) -> NodeId {
        let types = &self.program.types;
        let (x, y) = (self.ty(a), self.ty(b));
        let ty = if types.is_arithmetic(x) && types.is_arithmetic(y) {
            let element = common(self.program.element(x), self.program.element(y));
            Some(self.program.types.vector(element, count))
        } else {
            let fits =
                |(element, lanes): (Element, u8)| (element.width(), lanes) == (mask.width(), count);
            match self.common_type(a, b) {
                Some(ty) => types.shape(ty).is_some_and(fits).then_some(ty),
                None => return self.refuse_arms(a, b, span),
            }
        };
        let Some(ty) = ty.filter(|_| !mask.is_floating()) else {
            let (mask, x, y) = (self.show_type_of(condition), self.show(x), self.show(y));
            self.error(span, format!("{mask} cannot choose between {x} and {y}"))
                .note("the condition needs as many integers as the result has components, and of their size");
            return self.invalid(span);
        };
        let (a, b) = (self.cast_to(a, ty), self.cast_to(b, ty));
        self.add(NodeKind::Blend(condition, a, b), ty, span)
    }

    fn refuse_arms(&mut self, a: NodeId, b: NodeId, span: Span) -> NodeId {
        let (x, y) = (self.show_type_of(a), self.show_type_of(b));
        self.refuse_operands(format!("`?:` cannot give either {x} or {y}"), a, b, span)
    }

    fn refuse_operands(
        &mut self,
        message: String,
        left: NodeId,
        right: NodeId,
        span: Span,
    ) -> NodeId {
        let types = &self.program.types;
        let help = match (types.shape(self.ty(left)), types.shape(self.ty(right))) {
            _ if self.common_type(left, right).is_some() => None,
            (Some((element, count @ 2..)), Some((_, other))) if other == count => {
                Some(format!("convert one of them, as with `convert_{}{count}`", element.name()))
            }
            (Some((element, 2..)), Some((_, 1))) | (Some((_, 1)), Some((element, 2..))) => {
                Some(format!("the scalar outranks the components; cast it to `{}`", element.name()))
            }
            _ => None,
        };
        let report = self.error(span, message);
        if let Some(help) = help {
            report.help(help);
        }
        self.invalid(span)
    }
}

fn sign(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        BinaryOp::Lt => "<",
        BinaryOp::Gt => ">",
        BinaryOp::Le => "<=",
        BinaryOp::Ge => ">=",
        BinaryOp::Eq => "==",
        BinaryOp::Ne => "!=",
        BinaryOp::BitAnd => "&",
        BinaryOp::BitXor => "^",
        BinaryOp::BitOr => "|",
        BinaryOp::LogicalAnd => "&&",
        BinaryOp::LogicalOr => "||",
    }
}
