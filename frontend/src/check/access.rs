//! Checks the expressions that make and take apart places: `*`, `&`, `[]`, `.` and `->`.

use cranecl_ir::Space;

use super::Checker;
use crate::ast::{BinaryOp, Designator, ExprId, Name, TypeNameId};
use crate::diagnostics::Warning;
use crate::program::{NodeId, NodeKind, Variable};
use crate::source::Span;
use crate::types::{Field, Kind, Qualified, TypeId};

impl Checker<'_, '_> {
    /// The value of an expression: the contents of a place, or a pointer to an array's start.
    pub(super) fn load(&mut self, id: NodeId) -> NodeId {
        let node = self.program.nodes[id];
        let (ty, span) = (node.ty.id, node.span);
        match self.program.types.kind(ty) {
            Kind::Array(element, _) => self.take_address(id, element, span),
            _ if !self.program.is_place(id) => id,
            Kind::Error => self.invalid(span),
            Kind::Void => self.add(NodeKind::Convert(id), ty, span),
            Kind::Record(_) if !self.program.types.is_complete(ty) => {
                self.refuse(span, format!("cannot read the incomplete type {}", self.show(ty)))
            }
            Kind::Atomic(_) | Kind::AtomicFlag => {
                self.error(span, format!("cannot read {} directly", self.show(ty)))
                    .help("use `atomic_load`");
                self.invalid(span)
            }
            _ => match node.kind {
                NodeKind::Variable(variable)
                    if let Some(constant) = self.program.variables[variable].known =>
                {
                    self.add(self.program.nodes[constant].kind, ty, span)
                }
                NodeKind::Object(_) if self.program.types.is_arithmetic(ty) => {
                    self.add_folded(NodeKind::Load(id), ty, span, &[])
                }
                _ => self.add(NodeKind::Load(id), ty, span),
            },
        }
    }

    pub(super) fn address_of(&mut self, operand: NodeId, span: Span) -> NodeId {
        let node = self.program.nodes[operand];
        match (node.kind, self.program.types.kind(node.ty.id)) {
            (_, Kind::Error) => operand,
            (NodeKind::Swizzle(..), _) => {
                self.refuse(span, "cannot take the address of a vector's component")
            }
            (_, Kind::Image(..) | Kind::Sampler | Kind::Pipe(..) | Kind::Block(..)) => {
                self.refuse(span, format!("cannot take the address of {}", self.show(node.ty.id)))
            }
            _ if !self.program.is_place(operand) => {
                self.refuse(span, "cannot take the address of a temporary value")
            }
            _ => self.take_address(operand, node.ty.id, span),
        }
    }

    fn take_address(&mut self, place: NodeId, pointee: TypeId, span: Span) -> NodeId {
        self.mark(place, |variable| variable.is_addressed = true);
        let ty = self.program.nodes[place].ty;
        let pointer =
            self.pointer_to(Qualified { id: pointee, space: Some(ty.space()), ..ty }, span);
        self.add(NodeKind::Address(place), pointer, span)
    }

    /// Notes something about the variable that `place` is a part of, if there is one.
    pub(super) fn mark(&mut self, place: NodeId, note: impl FnOnce(&mut Variable)) {
        if let NodeKind::Variable(id) | NodeKind::Temporary(id, _) =
            self.program.nodes[self.program.whole(place)].kind
        {
            note(&mut self.program.variables[id]);
        }
    }

    pub(super) fn deref(&mut self, pointer: NodeId, span: Span) -> NodeId {
        match self.program.types.kind(self.ty(pointer)) {
            Kind::Error => pointer,
            Kind::Pointer(pointee) => self.add(NodeKind::Deref(pointer), pointee, span),
            _ => self.refuse(span, format!("{} is not a pointer", self.show_type_of(pointer))),
        }
    }

    pub(super) fn index(&mut self, base: ExprId, index: ExprId, span: Span) -> NodeId {
        let (mut base, mut index) = (self.expression(base), self.expression(index));
        let is_indexable = |node| {
            matches!(self.program.types.kind(self.ty(node)), Kind::Array(..) | Kind::Pointer(_))
        };
        if self.program.types.is_integer(self.ty(base)) && is_indexable(index) {
            (base, index) = (index, base);
        }
        let index = self.load(index);
        let index = self.require_integer(index, "an index");
        let ty = self.program.nodes[base].ty;
        match self.program.types.kind(ty.id) {
            _ if self.is_invalid(index) => index,
            Kind::Error => base,
            Kind::Array(element, length) => {
                self.check_bounds(index, length);
                self.element(base, index, ty.with_id(element), span)
            }
            Kind::Vector(element, count) => self.index_vector(base, index, element, count, span),
            Kind::Pointer(_) => {
                let base = self.load(base);
                let pointer = self.offset(BinaryOp::Add, base, index, span);
                self.deref(pointer, span)
            }
            _ => self.refuse(span, format!("cannot index {}", self.show(ty.id))),
        }
    }

    pub(super) fn element(
        &mut self,
        base: NodeId,
        index: NodeId,
        ty: Qualified,
        span: Span,
    ) -> NodeId {
        if self.as_constant(index).is_none() {
            self.mark(base, |variable| variable.is_indexed = true);
        }
        let index = self.cast_to(index, TypeId::LONG);
        self.add(NodeKind::Element(base, index), ty, span)
    }

    /// Warns of a constant index that cannot even be that of an array's end. Macros are often
    /// expanded with such indices in branches that are never taken.
    fn check_bounds(&mut self, index: NodeId, length: Option<u64>) {
        let span = self.span(index);
        if let (Some(_), Some(length @ 2..)) = (self.as_constant(index), length)
            && let Some(index) = self.program.integer(index)
            && !(0..=length.into()).contains(&index)
            && !span.first.is_expanded()
        {
            self.warning(
                Warning::ArrayBounds,
                span,
                format!("index {index} is outside an array of {length} elements"),
            );
        }
    }

    pub(super) fn arrow(&mut self, base: ExprId, name: Name, span: Span) -> NodeId {
        let pointer = self.value(base);
        if let Kind::Record(_) | Kind::Vector(..) = self.program.types.kind(self.ty(pointer)) {
            let message = format!("{} is not a pointer", self.show_type_of(pointer));
            self.error(self.span(pointer), message).help("use `.` in place of `->`");
            return self.invalid(span);
        }
        let base = self.deref(pointer, span);
        self.member(base, name, span)
    }

    pub(super) fn member(&mut self, base: NodeId, name: Name, span: Span) -> NodeId {
        let outer = self.program.nodes[base].ty;
        if let Kind::Vector(element, count) = self.program.types.kind(outer.id) {
            return self.swizzle(base, element, count, name, span);
        }
        let Some(Field { ty, offset, .. }) = self.find_field(outer.id, name) else {
            return self.invalid(span);
        };
        let ty = Qualified {
            is_const: ty.is_const || outer.is_const,
            is_volatile: ty.is_volatile || outer.is_volatile,
            space: outer.space,
            ..ty
        };
        self.add(NodeKind::Field(base, offset), ty, span)
    }

    /// The field of `ty` with this name. Reports if there is none.
    pub(super) fn find_field(&mut self, ty: TypeId, name: Name) -> Option<Field> {
        let types = &self.program.types;
        let record = match types.kind(ty) {
            Kind::Error => return None,
            Kind::Record(record) => Some(record),
            _ => None,
        };
        if let Some(field) = record.and_then(|record| types.find_field(record, name.symbol)) {
            return Some(field);
        }
        let fields = record.into_iter().flat_map(|record| types.records[record].by_name.keys());
        let fields: Vec<_> = fields.map(|&field| self.context.symbols[field].to_owned()).collect();
        let (is_pointer, is_complete) = (types.pointee(ty).is_some(), types.is_complete(ty));
        let message = format!("{} has no member {}", self.show(ty), self.quote(name.symbol));
        let report = self.report_unknown(name, message, fields);
        if is_pointer {
            report.help("use `->` to reach through a pointer");
        } else if !is_complete {
            report.note("the type is declared but not defined");
        }
        None
    }

    pub(super) fn offset_of(&mut self, ty: TypeNameId, path: &[Designator], span: Span) -> NodeId {
        let ty = self.type_name(ty).ty.id;
        let pointer = self.pointer_to(ty.within(Space::Private), span);
        let null = self.add(NodeKind::Constant(0), pointer, span);
        let mut place = self.deref(null, span);
        for &designator in path {
            place = match designator {
                Designator::Field(name) => self.member(place, name, span),
                Designator::Index(index, _) => {
                    let (array, index) = (self.load(place), self.value(index));
                    let pointer = self.binary(BinaryOp::Add, array, index, span);
                    self.deref(pointer, span)
                }
            };
        }
        let address = self.address_of(place, span);
        let offset = self.cast_to(address, TypeId::ULONG);
        self.fold(offset);
        offset
    }
}
