//! Checks expressions: the dispatch, and names, literals and questions about types.

use cranecl_ir::{Element, Space};

use super::scope::Binding;
use super::{Checker, number};
use crate::ast::{ExprId, ExprKind, Measure, Name, Operand, TypeNameId};
use crate::diagnostics::Warning;
use crate::options::Version;
use crate::program::{Data, NodeId, NodeKind, ObjectId};
use crate::source::Span;
use crate::stack::with_stack;
use crate::symbol::Symbol;
use crate::types::{Kind, Qualified, TypeId};

impl Checker<'_, '_> {
    /// Checks an expression for its value.
    pub(super) fn value(&mut self, id: ExprId) -> NodeId {
        let node = self.expression(id);
        self.load(node)
    }

    /// Checks an expression, and converts it as if by assignment.
    pub(super) fn converted(&mut self, id: ExprId, to: TypeId) -> NodeId {
        let value = self.value(id);
        self.convert(value, to)
    }

    pub(super) fn condition(&mut self, id: ExprId) -> NodeId {
        let expression = &self.ast.exprs[id];
        if self.context.options.lints && matches!(expression.kind, ExprKind::Assign(None, ..)) {
            (self.context.diagnostics.lint(
                Warning::Assignment,
                expression.span,
                "this condition is an assignment",
            ))
            .help("write `==` to compare, or put the assignment in parentheses of its own");
        }
        let value = self.value(id);
        self.require_condition(value)
    }

    /// The value of an integer constant expression. `what` names its role in messages.
    pub(super) fn integer_constant(&mut self, id: ExprId, what: &str) -> Option<i128> {
        let value = self.value(id);
        let value = self.require_integer(value, what);
        if self.is_invalid(value) {
            return None;
        }
        let number = self.program.integer(value);
        if number.is_none() {
            self.error(self.span(value), format!("{what} must be a constant"));
        }
        number
    }

    /// Checks an expression, which may be a place or an array.
    pub(super) fn expression(&mut self, id: ExprId) -> NodeId {
        let expression = &self.ast.exprs[id];
        match expression.kind {
            _ if let Some((_, node)) = self.checked.take_if(|it| it.0 == id) => node,
            ExprKind::Name(symbol) => self.name(Name { symbol, span: expression.span }),
            ExprKind::Number(spelling) => self.number(spelling, expression.span),
            _ => with_stack(|| self.compound_expression(id, expression.span)),
        }
    }

    fn compound_expression(&mut self, id: ExprId, span: Span) -> NodeId {
        match self.ast.exprs[id].kind {
            ExprKind::Name(_) | ExprKind::Number(_) => self.expression(id),
            ExprKind::Char(value) => self.add_integer(value.into(), TypeId::INT, span),
            ExprKind::String(ref bytes) => self.string(bytes, span),
            ExprKind::Paren(ref items) => {
                match self.vector_literal.take_if(|(parts, _)| *parts == id) {
                    Some((_, ty)) => self.vector_literal(ty, items, span),
                    None => self.commas(items, span),
                }
            }
            ExprKind::Comma(first, second) => self.commas(&[first, second], span),
            ExprKind::Unary(op, operand) => self.unary(op, operand, span),
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(op, left, right, span)
            }
            ExprKind::Assign(op, place, value) => self.assignment(op, place, value, span),
            ExprKind::Conditional(condition, a, b) => self.conditional(condition, a, b, span),
            ExprKind::Cast(ty, operand) => self.cast_expression(ty, operand, span),
            ExprKind::CompoundLiteral(ty, list) => self.compound_literal(ty, list, span),
            ExprKind::InitList(_) => {
                self.refuse(span, "a list in braces can only be an initializer")
            }
            ExprKind::Call(callee, ref arguments) => self.call(callee, arguments, span),
            ExprKind::Index(base, index) => self.index(base, index, span),
            ExprKind::Member(base, name) => {
                let base = self.expression(base);
                self.member(base, name, span)
            }
            ExprKind::Arrow(base, name) => self.arrow(base, name, span),
            ExprKind::Measure(measure, operand) => self.measure(measure, operand, span),
            ExprKind::Offsetof(ty, ref designators) => self.offset_of(ty, designators, span),
            ExprKind::AsType(value, ty) => {
                let (value, ty) = (self.value(value), self.type_name(ty).ty.id);
                self.reinterpret(value, ty, span)
            }
            ExprKind::ConvertVector(value, ty) => self.convert_vector(value, ty, span),
            ExprKind::SameTypes(a, b) => {
                let are_same = self.type_name(a).ty.id == self.type_name(b).ty.id;
                self.add_integer(are_same.into(), TypeId::INT, span)
            }
            ExprKind::Assembly(ref assembly) => self.assembly(assembly, span),
            ExprKind::Generic(value, ref arms) => self.generic_selection(value, arms, span),
            ExprKind::Statements(block) => self.statement_expression(block, span),
            ExprKind::BlockLiteral(ref literal) => self.block_literal(literal, span),
            ExprKind::StaticAssert(condition, message) => {
                if self.integer_constant(condition, "a static assertion") == Some(0) {
                    let message = message.map(|message| &self.ast.exprs[message].kind);
                    let report = self.error(span, "this static assertion fails");
                    if let Some(ExprKind::String(text)) = message {
                        report.label(String::from_utf8_lossy(text));
                    }
                }
                self.add(NodeKind::Zero, TypeId::VOID, span)
            }
        }
    }

    fn name(&mut self, name: Name) -> NodeId {
        let span = name.span;
        let noun = match self.scopes.names.find(name.symbol) {
            Some(Binding::Variable(id)) => return self.variable_place(id, span),
            Some(Binding::Block(ty, depth)) => return self.block_value(name, ty, depth),
            Some(Binding::Object(id)) => {
                return self.add(NodeKind::Object(id), self.program.objects[id].ty, span);
            }
            Some(Binding::Constant(bits, ty)) => {
                return self.add(NodeKind::Constant(bits), ty, span);
            }
            Some(Binding::Error) => return self.invalid(span),
            None => return self.predeclared_value(name),
            Some(Binding::Function(_)) => "a function, and can only be called",
            Some(Binding::Typedef(_)) => "a type, not a value",
        };
        self.refuse(span, format!("{} is {noun}", self.quote(name.symbol)))
    }

    fn predeclared_value(&mut self, name: Name) -> NodeId {
        let (span, version) = (name.span, self.context.options.version);
        let spelling = &self.context.symbols[name.symbol];
        let enumerator = cranecl_stdlib::ENUMERATORS.iter().find(|(name, _)| *name == spelling);
        match (spelling, enumerator, self.body.function) {
            ("true", ..) => self.add_integer(1, TypeId::BOOL, span),
            ("false", ..) => self.add_integer(0, TypeId::BOOL, span),
            ("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__", _, Some(function)) => {
                let text = self.context.symbols[self.program.functions[function].name].to_owned();
                self.string(text.as_bytes(), span)
            }
            (_, Some(&(_, value)), _) if version >= Version::V2_0 => {
                self.add_integer(value.into(), TypeId::INT, span)
            }
            _ => {
                let message = format!("cannot find `{spelling}` in this scope");
                let is_builtin = cranecl_stdlib::lookup(spelling, version as u16).is_some();
                if spelling.starts_with("CLK_") && self.report_unavailable(name) {
                    return self.invalid(span);
                }
                let values = self.visible_names(|binding| {
                    matches!(
                        binding,
                        Binding::Variable(_) | Binding::Object(_) | Binding::Constant(..)
                    )
                });
                let report = self.report_unknown(name, message, values);
                if is_builtin {
                    report
                        .note("there is a builtin function of that name, which can only be called");
                    return self.invalid(span);
                }
                if enumerator.is_some() {
                    report.note("it needs `-cl-std=CL2.0` or `-cl-std=CL3.0`");
                }
                self.scopes.names.bind(name, Binding::Error);
                self.invalid(span)
            }
        }
    }

    fn number(&mut self, spelling: Symbol, span: Span) -> NodeId {
        let spelt = &self.context.symbols[spelling];
        if spelt.ends_with(['l', 'L', 'u', 'U'])
            && !self.context.options.is_from_binary_1
            && let Some((bits, is_signed)) = number::read_wide(spelt)
        {
            return self.add(NodeKind::wide(bits), TypeId::wide(is_signed), span);
        }
        let is_single = self.context.options.single_precision_constant;
        let unsuffixed = if is_single { Element::Float } else { Element::Double };
        match number::read(&self.context.symbols[spelling], unsuffixed) {
            Ok((element, bits)) => {
                self.add(NodeKind::Constant(bits), TypeId::scalar(element), span)
            }
            Err(message) => self.refuse(span, message),
        }
    }

    fn string(&mut self, bytes: &[u8], span: Span) -> NodeId {
        let object = self.strings.get(bytes).copied().unwrap_or_else(|| {
            let ty =
                self.program.types.intern(Kind::Array(TypeId::CHAR, Some(bytes.len() as u64 + 1)));
            let name = self.literal_name(span);
            let object = self.add_object(name, ty.within(Space::Constant), 1);
            self.program.objects[object].data =
                Some(Data { bytes: bytes.to_vec(), ..Data::default() });
            self.strings.insert(bytes.into(), object);
            object
        });
        self.add(NodeKind::Object(object), self.program.objects[object].ty, span)
    }

    pub(super) fn is_string(&self, object: ObjectId) -> bool {
        let data = self.program.objects[object].data.as_ref();
        data.is_some_and(|data| self.strings.get(&data.bytes[..]) == Some(&object))
    }

    /// What reports call an object that has no name.
    pub(super) fn literal_name(&mut self, span: Span) -> Name {
        Name { symbol: self.context.symbols.intern("literal"), span }
    }

    fn commas(&mut self, items: &[ExprId], span: Span) -> NodeId {
        let [first, rest @ ..] = items else { return self.refuse(span, "expected an expression") };
        let first = self.expression(*first);
        rest.iter().fold(first, |first, &next| {
            let (first, next) = (self.load(first), self.value(next));
            self.add(NodeKind::Comma(first, next), self.ty(next), span)
        })
    }

    fn compound_literal(&mut self, ty: TypeNameId, list: ExprId, span: Span) -> NodeId {
        let declared = self.type_name(ty);
        let (ty, initializer) = self.initializer(declared.ty.id, list);
        let id = self.sized(ty, |_| "this literal".into(), span);
        let (name, align) = (self.literal_name(span), self.align_of(declared));
        match (self.program.types.kind(id), declared.ty.space, self.body.function) {
            (Kind::Error, ..) => self.invalid(span),
            _ if self.program.types.is_unstorable(id) => {
                self.refuse(span, format!("there are no compound literals of {}", self.show(id)))
            }
            (_, None | Some(Space::Private), Some(_)) => {
                let variable = self.add_variable(name, declared.ty.with_id(id), align);
                let ty = self.program.variables[variable].ty;
                self.add(NodeKind::Temporary(variable, initializer), ty, span)
            }
            (_, None | Some(Space::Constant), _) => {
                let ty = Qualified { id, space: Some(Space::Constant), ..declared.ty };
                let object = self.add_object(name, ty, align);
                self.program.objects[object].data = Some(self.static_data(initializer, span));
                self.add(NodeKind::Object(object), ty, span)
            }
            _ => self.refuse(span, "a compound literal must be in private or constant memory"),
        }
    }

    /// `_Generic`. Only the arm that is chosen is checked.
    fn generic_selection(
        &mut self,
        value: ExprId,
        arms: &[(Option<TypeNameId>, ExprId)],
        span: Span,
    ) -> NodeId {
        let value = self.expression(value);
        let value = self.load(value);
        if self.is_invalid(value) {
            return value;
        }
        let ty = Qualified::from(self.ty(value));
        let named = arms.iter().find(|arm| arm.0.is_some_and(|it| self.type_name(it).ty == ty));
        match named.or(arms.iter().find(|arm| arm.0.is_none())) {
            Some(&(_, chosen)) => self.expression(chosen),
            None => self.refuse(span, format!("`_Generic` has no arm for {}", self.show(ty.id))),
        }
    }

    fn measure(&mut self, measure: Measure, operand: Operand, span: Span) -> NodeId {
        let (ty, align) = match operand {
            Operand::Type(ty) => {
                let declared = self.type_name(ty);
                (declared.ty.id, self.align_of(declared))
            }
            Operand::Expr(operand) => {
                let node = self.expression(operand);
                let align = match self.program.nodes[node].kind {
                    NodeKind::Variable(variable) => self.program.variables[variable].align,
                    NodeKind::Object(object) => self.program.objects[object].align,
                    _ => self.program.types.align(self.ty(node)),
                };
                (self.ty(node), align)
            }
        };
        let types = &self.program.types;
        match (measure, types.kind(ty)) {
            (_, Kind::Error) => self.invalid(span),
            (Measure::VecStep, Kind::Vector(_, count)) => {
                self.add_integer(count.next_power_of_two().into(), TypeId::INT, span)
            }
            (Measure::VecStep, Kind::Scalar(_) | Kind::Wide { .. } | Kind::Bool | Kind::Void) => {
                self.add_integer(1, TypeId::INT, span)
            }
            (Measure::VecStep, _) => self.refuse(
                span,
                format!("`vec_step` takes a scalar or a vector, not {}", self.show(ty)),
            ),
            (_, Kind::Block(..)) => self.refuse(span, "a block has no size"),
            _ if !types.is_complete(ty) => {
                self.refuse(span, format!("the incomplete type {} has no size", self.show(ty)))
            }
            (Measure::Sizeof, _) => self.add_integer(types.size(ty).into(), TypeId::ULONG, span),
            (Measure::Alignof, _) => self.add_integer(align.into(), TypeId::ULONG, span),
        }
    }
}
