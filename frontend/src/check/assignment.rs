//! Checks assignments, `++` and `--`.

use cranecl_ir::Space;

use super::Checker;
use crate::ast::{BinaryOp, ExprId};
use crate::program::{NodeId, NodeKind};
use crate::source::Span;
use crate::types::{Kind, TypeId};

impl Checker<'_, '_> {
    pub(super) fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        place: ExprId,
        value: ExprId,
        span: Span,
    ) -> NodeId {
        let (place, value) = (self.expression(place), self.value(value));
        match op {
            Some(op) if self.is_assignable(place) => self.update(op, place, value, false, span),
            Some(_) => self.invalid(span),
            None => self.assign(place, value, span),
        }
    }

    pub(super) fn assign(&mut self, place: NodeId, value: NodeId, span: Span) -> NodeId {
        if !self.is_assignable(place) {
            return self.invalid(span);
        }
        let value = self.convert(value, self.ty(place));
        self.add(NodeKind::Assign(place, value), self.ty(value), span)
    }

    pub(super) fn increment(
        &mut self,
        op: BinaryOp,
        place: NodeId,
        gives_old: bool,
        span: Span,
    ) -> NodeId {
        if !self.is_assignable(place) {
            return self.invalid(span);
        }
        let one = self.add_integer(1, TypeId::INT, span);
        self.update(op, place, one, gives_old, span)
    }

    fn update(
        &mut self,
        op: BinaryOp,
        place: NodeId,
        operand: NodeId,
        gives_old: bool,
        span: Span,
    ) -> NodeId {
        let ty = self.ty(place);
        let current = self.add(NodeKind::Current, ty, self.span(place));
        let value = self.binary(op, current, operand, span);
        let value = self.convert(value, ty);
        self.add(NodeKind::Update { place, value, gives_old }, self.ty(value), span)
    }

    /// Reports why nothing can be stored to `place`, or else notes that something is.
    fn is_assignable(&mut self, place: NodeId) -> bool {
        let node = self.program.nodes[place];
        let ty = node.ty.id;
        let reason = match self.program.types.kind(ty) {
            Kind::Error => return false,
            Kind::Block(..) => "a block variable keeps its first value".into(),
            _ if !self.program.is_place(place) => "it is a temporary value".into(),
            _ if node.ty.space == Some(Space::Constant) => "it is in constant memory".into(),
            _ if node.ty.is_const => "it is `const`".into(),
            Kind::Atomic(_) | Kind::AtomicFlag => "use the `atomic_` functions".into(),
            Kind::Array(..) | Kind::Image(..) | Kind::Pipe(..) => {
                format!("it has type {}", self.show(ty))
            }
            _ if !self.program.types.is_complete(ty) => {
                format!("its type {} is incomplete", self.show(ty))
            }
            _ if self.repeats_a_component(place) => "it names a component twice".into(),
            _ => {
                self.mark(place, |variable| variable.is_written = true);
                return true;
            }
        };
        let declaration = match self.program.nodes[self.program.whole(place)].kind {
            NodeKind::Variable(variable) => Some(self.program.variables[variable].span),
            NodeKind::Object(object) => Some(self.program.objects[object].span),
            _ => None,
        };
        let report = self.error(node.span, "cannot assign to this");
        report.label(reason);
        if let Some(declaration) = declaration.filter(|_| node.ty.is_read_only()) {
            report.related(declaration, "declared here");
        }
        false
    }

    fn repeats_a_component(&self, mut place: NodeId) -> bool {
        while let NodeKind::Swizzle(base, lanes) = self.program.nodes[place].kind {
            if lanes.iter().fold(0u16, |seen, lane| seen | 1 << lane).count_ones()
                < lanes.len().into()
            {
                return true;
            }
            place = base;
        }
        false
    }
}
