//! Derives pointer and array types from declarators.

use super::Checker;
use super::attributes::{Attributes, VectorLength};
use super::specifiers::Specified;
use crate::ast::{Declarator, Derivation, ExprId, SpecifierKind, TypeNameId};
use crate::source::Span;
use crate::stack::with_stack;
use crate::types::{Kind, MAX_TYPE_BYTES, MAX_TYPE_DEPTH, Qualified, TypeId};

/// A type as a declaration gives it.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub ty: Qualified,
    /// An alignment that came with a typedef.
    pub align: Option<u32>,
}

impl From<TypeId> for Declared {
    fn from(id: TypeId) -> Self {
        Self { ty: id.into(), align: None }
    }
}

impl Checker<'_, '_> {
    pub(super) fn type_name(&mut self, id: TypeNameId) -> Declared {
        let name = &self.ast.type_names[id];
        let specified = with_stack(|| self.specifiers(&name.specifiers, name.span));
        with_stack(|| self.object_declarator(&specified, &name.declarator, name.span).0)
    }

    /// The type of something that is not a function, and all of its attributes.
    pub(super) fn object_declarator(
        &mut self,
        specified: &Specified,
        declarator: &Declarator,
        span: Span,
    ) -> (Declared, Attributes) {
        self.derive(specified, declarator, 0, span)
    }

    /// The type that all but the first `skipped` steps of a declarator give.
    pub(super) fn derive(
        &mut self,
        specified: &Specified,
        declarator: &Declarator,
        skipped: usize,
        span: Span,
    ) -> (Declared, Attributes) {
        let mut attributes = specified.attributes.clone();
        self.attributes(&declarator.attributes, &mut attributes);
        let (mut declared, mut operand_space) = (specified.base, specified.operand_space);
        if let Some((length, span)) = attributes.vector {
            declared.ty.id = self.vector_of(declared.ty.id, length, span);
        }
        let mut derivations = declarator.derivations[skipped..].iter().rev().peekable();
        while let Some(derivation) = derivations.next() {
            match derivation {
                Derivation::Function { params, is_variadic }
                    if let Some(Derivation::Block(qualifiers)) = derivations.peek() =>
                {
                    declared = self.block_type(declared.ty.id, params, *is_variadic, span).into();
                    self.qualify(&mut declared.ty, qualifiers);
                    derivations.next();
                }
                Derivation::Block(_) => {
                    self.error(span, "a block's type needs a list of parameters")
                        .help("write it as in `int (^name)(void)`");
                    return (TypeId::ERROR.into(), attributes);
                }
                Derivation::Pointer(qualifiers) => {
                    declared.ty.space = declared.ty.space.or(operand_space.take());
                    declared = self.pointer_to(declared.ty, span).into();
                    self.qualify(&mut declared.ty, qualifiers);
                    for qualifier in qualifiers {
                        if let SpecifierKind::Attribute(attribute) = &qualifier.kind {
                            self.attribute(attribute, &mut attributes);
                        }
                    }
                }
                Derivation::Array { length, .. } => {
                    declared.ty.id = self.declared_array(declared.ty.id, *length, span);
                }
                Derivation::Function { .. } => {
                    self.error(span, "OpenCL C has no function types or pointers to functions");
                    return (TypeId::ERROR.into(), attributes);
                }
            }
        }
        declarator.attributes.iter().for_each(|it| self.place_by_attribute(&mut declared.ty, it));
        (declared, attributes)
    }

    pub(super) fn align_of(&self, declared: Declared) -> u32 {
        declared.align.unwrap_or_else(|| self.program.types.align(declared.ty.id))
    }

    pub(super) fn pointer_to(&mut self, mut pointee: Qualified, span: Span) -> TypeId {
        match self.program.types.kind(pointee.id) {
            Kind::Error => return TypeId::ERROR,
            Kind::Image(..) | Kind::Sampler | Kind::Pipe(..) | Kind::Block(..) => {
                self.error(span, format!("there are no pointers to {}", self.show(pointee.id)));
                return TypeId::ERROR;
            }
            _ => {}
        }
        pointee.space = pointee.space.or(Some(self.default_pointee_space()));
        let pointer = self.program.types.pointer(pointee);
        if self.is_within_limits(pointer, span) { pointer } else { TypeId::ERROR }
    }

    fn declared_array(&mut self, element: TypeId, length: Option<ExprId>, span: Span) -> TypeId {
        let Some(expression) = length else { return self.array_of(element, None, span) };
        match self.integer_constant(expression, "the length of an array") {
            Some(length @ 0..) => self.array_of(element, Some(length as u64), span),
            Some(length) => {
                let message = format!("an array cannot have {length} elements");
                self.error(self.ast.exprs[expression].span, message);
                TypeId::ERROR
            }
            None => TypeId::ERROR,
        }
    }

    pub(super) fn array_of(&mut self, element: TypeId, length: Option<u64>, span: Span) -> TypeId {
        let types = &mut self.program.types;
        let problem = match types.kind(element) {
            Kind::Error => return TypeId::ERROR,
            Kind::Image(..) | Kind::Sampler | Kind::Pipe(..) | Kind::Block(..) => {
                "there are no arrays of"
            }
            _ if !types.is_complete(element) => {
                "an array cannot have elements of the incomplete type"
            }
            _ if types.size(element).max(1).saturating_mul(length.unwrap_or(0))
                > MAX_TYPE_BYTES =>
            {
                self.report_too_large(span);
                return TypeId::ERROR;
            }
            _ => {
                let array = types.intern(Kind::Array(element, length));
                return if self.is_within_limits(array, span) { array } else { TypeId::ERROR };
            }
        };
        self.error(span, format!("{problem} {}", self.show(element)));
        TypeId::ERROR
    }

    /// Reports a type that is too large or nests too deeply.
    pub(super) fn is_within_limits(&mut self, ty: TypeId, span: Span) -> bool {
        if self.program.types.size(ty) > MAX_TYPE_BYTES {
            self.report_too_large(span);
        } else if self.program.types.depth(ty) > MAX_TYPE_DEPTH {
            self.error(span, format!("this type nests more than {MAX_TYPE_DEPTH} levels deep"));
        } else {
            return true;
        }
        false
    }

    fn report_too_large(&mut self, span: Span) {
        self.error(span, format!("this type is larger than 2^{} bytes", MAX_TYPE_BYTES.ilog2()));
    }

    fn vector_of(&mut self, ty: TypeId, length: VectorLength, span: Span) -> TypeId {
        let count = match length {
            VectorLength::Components(count) => count,
            VectorLength::Bytes(bytes) => bytes / i128::from(self.program.types.size(ty).max(1)),
        };
        match (self.program.types.kind(ty), count) {
            (Kind::Scalar(element), 2 | 3 | 4 | 8 | 16) => {
                return self.program.types.vector(element, count as u8);
            }
            (Kind::Error, _) => {}
            (Kind::Scalar(_), _) => {
                _ = self.error(span, "a vector has 2, 3, 4, 8 or 16 components")
            }
            _ => _ = self.error(span, format!("there are no vectors of {}", self.show(ty))),
        }
        TypeId::ERROR
    }
}
