//! Checks declarations of variables and typedefs.

use cranecl_ir::{Linkage, Space};

use super::Checker;
use super::declarator::Declared;
use super::scope::Binding;
use super::specifiers::Specified;
use crate::ast::{DeclarationId, Derivation, ExprId, Name, SpecifierKeyword as Keyword};
use crate::constant::{DataError, MAX_DATA_BYTES};
use crate::program::{
    Data, Initializer, InitializerId, NodeId, Object, ObjectId, StatementId, StatementKind,
    Variable, VariableId,
};
use crate::source::Span;
use crate::types::{Kind, Qualified, TypeId, space_name};

/// The size of the largest variable.
const MAX_OBJECT_BYTES: u64 = 1 << 30;

/// A variable's declaration, once its type is known.
#[derive(Clone, Copy)]
struct Request {
    name: Name,
    ty: Qualified,
    align: u32,
    storage: Option<Keyword>,
    initializer: Option<ExprId>,
    is_weak: bool,
}

impl Checker<'_, '_> {
    /// Adds a statement to `statements` for each automatic variable.
    pub(super) fn declaration(&mut self, id: DeclarationId, statements: &mut Vec<StatementId>) {
        let declaration = &self.ast.declarations[id];
        self.hide_outer_tag(declaration);
        let specified = self.specify(
            &declaration.specifiers,
            declaration.declarators.iter().all(|it| it.initializer.is_some()),
            declaration.span,
        );
        for each in &declaration.declarators {
            let Some(name) = each.declarator.name else { continue };
            let is_typedef = specified.storage == Some(Keyword::Typedef);
            let is_function =
                matches!(each.declarator.derivations.first(), Some(Derivation::Function { .. }));
            if let Some(initializer) = each.initializer.filter(|_| is_typedef || is_function) {
                self.error(self.ast.exprs[initializer].span, "only a variable can be initialized");
            }
            if is_function && !is_typedef {
                self.function_declaration(&specified, &each.declarator, name, false);
                continue;
            }
            let (mut declared, attributes) =
                self.object_declarator(&specified, &each.declarator, name.span);
            if specified.is_inferred {
                declared.ty.id = self.infer(each, name.span);
            }
            if is_typedef {
                self.typedef(
                    name,
                    Declared { align: attributes.align.or(declared.align), ..declared },
                );
                continue;
            }
            let align = self.align_of(declared).max(attributes.align.unwrap_or(1));
            let (storage, initializer) = (specified.storage, each.initializer);
            if let Kind::Block(..) = self.program.types.kind(declared.ty.id) {
                statements.extend(self.block_variable(name, declared.ty, storage, initializer));
                continue;
            }
            let request = Request {
                name,
                ty: declared.ty,
                align,
                storage,
                initializer,
                is_weak: attributes.is_weak,
            };
            statements.extend(self.variable(&specified, request));
        }
    }

    /// The type of a variable that is declared with `__auto_type`.
    fn infer(&mut self, variable: &crate::ast::InitDeclarator, span: Span) -> TypeId {
        let Some(initializer) =
            variable.initializer.filter(|_| variable.declarator.derivations.is_empty())
        else {
            self.error(span, "`__auto_type` needs a plain name and an initializer");
            return TypeId::ERROR;
        };
        let value = self.value(initializer);
        self.checked = Some((initializer, value));
        self.ty(value)
    }

    pub(super) fn add_variable(&mut self, name: Name, ty: Qualified, align: u32) -> VariableId {
        self.program.variables.push(Variable {
            name: name.symbol,
            span: name.span,
            ty: Qualified { space: Some(Space::Private), ..ty },
            align,
            known: None,
            is_written: false,
            is_addressed: false,
            is_indexed: false,
            is_bypassed: false,
        })
    }

    /// Adds a variable that holds `value`, and gives its initializer.
    pub(super) fn add_holder(&mut self, name: Name, value: NodeId) -> (VariableId, InitializerId) {
        let ty = self.ty(value);
        let variable = self.add_variable(name, ty.into(), self.program.types.align(ty));
        let initializer = Initializer { parts: vec![(0, value)], has_gaps: false };
        (variable, self.program.initializers.push(initializer))
    }

    /// Adds an object that only this unit sees, and that has no data yet.
    pub(super) fn add_object(&mut self, name: Name, ty: Qualified, align: u32) -> ObjectId {
        let Name { symbol, span } = name;
        let linkage = Linkage::Internal;
        self.program.objects.push(Object { name: symbol, span, ty, align, linkage, data: None })
    }

    /// The bytes of the initializer of a static object.
    pub(super) fn static_data(&mut self, initializer: InitializerId, span: Span) -> Data {
        let limit =
            self.context.options.most_data.map_or(MAX_DATA_BYTES, |it| it.min(MAX_DATA_BYTES));
        match self.program.data(initializer, limit - self.data_bytes) {
            Ok(data) => {
                self.data_bytes += data.bytes.len() as u64;
                return data;
            }
            Err(DataError::NotConstant(node)) => {
                self.error(self.span(node), "this initializer is not a constant")
                    .note("a variable outside private memory gets its value when compiling");
            }
            Err(DataError::TooLarge) => {
                self.error(
                    span,
                    format!("the program's initializers take more than {limit} bytes"),
                );
            }
        }
        Data::default()
    }

    /// `ty` if an object can have it. Otherwise reports why not.
    pub(super) fn sized(
        &mut self,
        ty: TypeId,
        what: impl Fn(&Self) -> String,
        span: Span,
    ) -> TypeId {
        let size = self.program.types.size(ty);
        if !self.program.types.is_complete(ty) {
            self.error(span, format!("{} has the incomplete type {}", what(self), self.show(ty)));
        } else if size > MAX_OBJECT_BYTES {
            self.error(span, format!("{} takes {size} bytes", what(self)))
                .note(format!("a variable may take up to {} GiB", MAX_OBJECT_BYTES >> 30));
        } else {
            return ty;
        }
        TypeId::ERROR
    }

    fn typedef(&mut self, name: Name, declared: Declared) {
        if let Kind::Record(record) = self.program.types.kind(declared.ty.id) {
            self.program.types.records[record].alias.get_or_insert(name.symbol);
        }
        match self.scopes.names.find_innermost(name.symbol) {
            Some((Binding::Typedef(earlier), _)) if earlier.ty == declared.ty => {}
            _ => self.bind_once(name, Binding::Typedef(declared)),
        }
    }

    fn variable(&mut self, specified: &Specified, mut request: Request) -> Option<StatementId> {
        let Request { name, ty, storage, .. } = request;
        if specified.is_kernel {
            self.error(name.span, "only a function can be a `kernel`");
        }
        let is_static =
            self.scopes.depth() == 0 || matches!(storage, Some(Keyword::Static | Keyword::Extern));
        let space = ty.space.unwrap_or(if is_static { Space::Global } else { Space::Private });
        request.ty.space = Some(space);
        let kind = self.program.types.kind(self.program.types.innermost(ty.id));
        if kind == Kind::Sampler && (is_static || space == Space::Constant) {
            self.sampler(request);
        } else if kind == Kind::Error || !self.is_allowed_here(request, kind, is_static) {
            self.bind_once(name, Binding::Error);
        } else if space == Space::Private {
            return Some(self.automatic(request));
        } else {
            self.static_object(request);
        }
        None
    }

    fn is_allowed_here(&mut self, request: Request, kind: Kind, is_static: bool) -> bool {
        let (name, space) = (request.name, request.ty.space());
        let has_globals = self.has_feature("__opencl_c_program_scope_global_variables");
        let is_atop_kernel = self.scopes.depth() == 1 && self.is_in_kernel();
        let (rule, help) = match space {
            _ if matches!(kind, Kind::Image(..)) => ("only a parameter can be an image", None),
            _ if matches!(kind, Kind::Pipe(..)) => ("only a parameter can be a pipe", None),
            Space::Private if !is_static => return true,
            _ if kind == Kind::Event => ("an event must be in private memory", None),
            Space::Constant if request.initializer.is_some() => return true,
            Space::Constant if request.storage == Some(Keyword::Extern) => return true,
            Space::Constant => ("it needs an initializer", None),
            Space::Global if is_static && has_globals => return true,
            _ if is_static && has_globals => {
                ("a program-scope or static variable must be `global` or `constant`", None)
            }
            _ if is_static => (
                "a program-scope or static variable must be `constant`",
                Some("write `constant` before its type; OpenCL C 2.0 also allows `global`"),
            ),
            Space::Local if request.initializer.is_some() => {
                ("it cannot have an initializer", Some("assign to it, and then call `barrier`"))
            }
            Space::Local if is_atop_kernel => return true,
            Space::Local => ("it must be declared in the outermost block of a kernel", None),
            _ => ("only what a pointer points to can be there", None),
        };
        let (quoted, space) = (self.quote(name.symbol), space_name(space));
        let report = self.error(name.span, format!("cannot declare {quoted} in {space} memory"));
        report.label(rule);
        if let Some(help) = help {
            report.help(help);
        }
        false
    }

    fn sampler(&mut self, request: Request) {
        let Request { name, ty, .. } = request;
        let value = request.initializer.map(|value| self.converted(value, ty.id));
        let bits = value.and_then(|value| self.as_constant(value));
        if bits.is_none() && !value.is_some_and(|value| self.is_invalid(value)) {
            self.error(name.span, "a program-scope sampler needs a constant initializer");
        }
        self.bind_once(name, bits.map_or(Binding::Error, |bits| Binding::Constant(bits, ty.id)));
    }

    /// Checks the initializer, which may settle an array's length, and then the type.
    fn complete(&mut self, request: Request) -> (TypeId, Option<InitializerId>) {
        let Request { name, ty, .. } = request;
        let what = |checker: &Self| checker.quote(name.symbol);
        let is_open = matches!(self.program.types.kind(ty.id), Kind::Array(_, None));
        let ty = if is_open { ty.id } else { self.sized(ty.id, what, name.span) };
        let (ty, initializer) = match request.initializer {
            Some(expression) => {
                let (ty, initializer) = self.initializer(ty, expression);
                (ty, Some(initializer))
            }
            None => (ty, None),
        };
        (self.sized(ty, what, name.span), initializer)
    }

    fn automatic(&mut self, request: Request) -> StatementId {
        let id = self.add_variable(request.name, request.ty, request.align);
        self.bind_once(request.name, Binding::Variable(id));
        self.note_live(id);
        let (ty, initializer) = self.complete(request);
        let is_fixed = request.ty.is_const && !request.ty.is_volatile;
        let known = initializer.filter(|_| is_fixed).and_then(|initializer| {
            let &(_, value) = self.program.initializers[initializer].parts.first()?;
            (self.is_constant(value) && self.ty(value) == ty).then_some(value)
        });

        let variable = &mut self.program.variables[id];
        (variable.ty.id, variable.known) = (ty, known);
        self.add_statement(StatementKind::Declare(id, initializer), request.name.span)
    }

    fn static_object(&mut self, request: Request) {
        let is_extern = request.storage == Some(Keyword::Extern);
        let id = if is_extern || self.scopes.depth() == 0 {
            self.linked_object(request)
        } else {
            let id = self.add_object(request.name, request.ty, request.align);
            self.bind_once(request.name, Binding::Object(id));
            id
        };
        if is_extern && request.initializer.is_none() {
            return;
        }
        let ty = self.program.objects[id].ty;
        let (ty, initializer) = self.complete(Request { ty, ..request });
        let data = initializer.map(|initializer| self.static_data(initializer, request.name.span));
        let object = &mut self.program.objects[id];
        object.ty.id = ty;
        if object.linkage == Linkage::Imported {
            let is_weak = request.is_weak && self.context.options.is_linked_later;
            object.linkage = if is_weak { Linkage::Weak } else { Linkage::Exported };
        }
        if data.is_some() {
            let earlier = std::mem::replace(&mut object.span, request.name.span);
            if std::mem::replace(&mut object.data, data).is_some() {
                self.report_redefinition(request.name, earlier);
            }
        }
    }

    /// The object that every declaration of this name with linkage refers to.
    fn linked_object(&mut self, request: Request) -> ObjectId {
        let Request { name, ty, align, .. } = request;
        let earlier = self.externals.get(&name.symbol).copied();
        if let Some(Binding::Object(id)) = earlier {
            let (object, types) = (&mut self.program.objects[id], &self.program.types);
            let same_type = match (types.kind(object.ty.id), types.kind(ty.id)) {
                (Kind::Array(a, None), Kind::Array(b, _)) if a == b => Some(ty.id),
                (Kind::Array(a, _), Kind::Array(b, None)) if a == b => Some(object.ty.id),
                _ => (object.ty.id == ty.id).then_some(ty.id),
            };
            if let Some(merged) = same_type.filter(|_| object.ty.space == ty.space) {
                (object.ty.id, object.align) = (merged, object.align.max(align));
                self.scopes.names.bind(name, Binding::Object(id));
                return id;
            }
        }
        let id = self.add_object(name, ty, align);
        if request.storage != Some(Keyword::Static) {
            self.program.objects[id].linkage = Linkage::Imported;
        }
        self.bind_external(name, Binding::Object(id), earlier);
        id
    }

    /// Binds a name with linkage. It is at odds with any `earlier` meaning.
    pub(super) fn bind_external(&mut self, name: Name, binding: Binding, earlier: Option<Binding>) {
        self.externals.insert(name.symbol, binding);
        let earlier = match earlier {
            Some(Binding::Object(id)) => self.program.objects[id].span,
            Some(Binding::Function(id)) => self.program.functions[id].span,
            _ => return self.bind_once(name, binding),
        };
        let message = format!("{} is declared again with another type", self.quote(name.symbol));
        self.error(name.span, message).related(earlier, "first declared here");
        self.scopes.names.bind(name, binding);
    }
}
