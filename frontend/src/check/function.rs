//! Checks declarations and definitions of functions.

use cranecl_ir::Space;

use super::Checker;
use super::scope::Binding;
use super::specifiers::Specified;
use crate::ast::{
    DeclarationId, Declarator, Derivation, Name, SpecifierKeyword as Keyword, StmtId, TypeNameId,
};
use crate::program::{Body, Function, FunctionId, VariableId};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::types::{Kind, Qualified, TypeId, space_name};

/// A parameter, with an array adjusted to a pointer. One without a name has the empty one.
pub(super) struct Param {
    pub name: Name,
    pub ty: Qualified,
    pub syntax: TypeNameId,
}

impl Checker<'_, '_> {
    pub(super) fn function_definition(&mut self, id: DeclarationId, block: StmtId) {
        let declaration = &self.ast.declarations[id];
        let specified = self.specifiers(&declaration.specifiers, declaration.span);
        let Some(declarator) = declaration.declarators.first().map(|it| &it.declarator) else {
            return;
        };
        let Some(name) = declarator.name else { return };
        let Some((id, params)) = self.function_declaration(&specified, declarator, name, true)
        else {
            return;
        };
        let function = &mut self.program.functions[id];
        let earlier = std::mem::replace(&mut function.span, name.span);
        if function.body.is_some() {
            self.report_redefinition(name, earlier);
        }
        let result = self.program.functions[id].result;
        if result != TypeId::VOID {
            self.program.functions[id].result =
                self.sized(result, |_| "the result".into(), name.span);
        }
        self.scopes.open();
        let variables = self.bind_params(&params);
        if self.program.functions[id].kernel.is_some() {
            self.describe_kernel(id, &params);
        } else if self
            .context
            .options
            .exports
            .iter()
            .any(|it| *it == self.context.symbols[name.symbol])
        {
            self.describe_export(id, &params);
        }
        let block = self.function_body(id, block, false);
        self.scopes.close();
        self.program.functions[id].body = Some(Body { params: variables, block });
        self.program.definitions.push(id);
    }

    /// Makes a variable of each parameter, in the scope that is open.
    pub(super) fn bind_params(&mut self, params: &[Param]) -> Vec<VariableId> {
        let bind = |&Param { name, ty, .. }: &Param| {
            let sized = self.sized(ty.id, |checker| checker.quote(name.symbol), name.span);
            let variable =
                self.add_variable(name, ty.with_id(sized), self.program.types.align(sized));
            if name.symbol != Symbol::EMPTY {
                self.bind_once(name, Binding::Variable(variable));
            }
            variable
        };
        params.iter().map(bind).collect()
    }

    pub(super) fn function_declaration(
        &mut self,
        specified: &Specified,
        declarator: &Declarator,
        name: Name,
        is_definition: bool,
    ) -> Option<(FunctionId, Vec<Param>)> {
        let Some(Derivation::Function { params, is_variadic }) = declarator.derivations.first()
        else {
            self.error(name.span, "only a function can have a body");
            return None;
        };
        if *is_variadic {
            if &self.context.symbols[name.symbol] != "printf" || is_definition {
                self.error(name.span, "OpenCL C has no variadic functions but `printf`");
                self.scopes.names.bind(name, Binding::Error);
            }
            return None;
        }
        let (result, attributes) = self.derive(specified, declarator, 1, name.span);
        let result = self.result_type(result.ty.id, specified.is_kernel, name.span);
        let params = self.params(params);
        let types: Vec<_> = params.iter().map(|param| param.ty.id).collect();
        let id = self.find_or_add_function(name, types, result, attributes.is_overloadable);
        let function = &mut self.program.functions[id];
        function.is_static |= specified.storage == Some(Keyword::Static);
        function.is_only_inline &=
            specified.is_inline && specified.storage != Some(Keyword::Extern);
        function.is_weak |= attributes.is_weak;
        function.inlining = attributes.inlining.unwrap_or(function.inlining);
        if specified.is_kernel || function.kernel.is_some() {
            let kernel = function.kernel.get_or_insert_default();
            kernel.required_local_size =
                attributes.required_local_size.or(kernel.required_local_size);
            kernel.required_sub_group_size =
                attributes.required_sub_group_size.or(kernel.required_sub_group_size);
            if !attributes.reported.is_empty() {
                kernel.attributes = attributes.reported;
            }
            if function.is_static {
                self.error(name.span, "a kernel cannot be `static`");
            } else if self
                .overloads(id)
                .skip(1)
                .any(|it| self.program.functions[it].kernel.is_some())
            {
                self.error(name.span, "two kernels cannot share a name");
            }
        }
        Some((id, params))
    }

    /// A function and its earlier overloads.
    pub(super) fn overloads(&self, latest: FunctionId) -> impl Iterator<Item = FunctionId> {
        std::iter::successors(Some(latest), |&id| self.program.functions[id].overloads)
    }

    fn find_or_add_function(
        &mut self,
        name: Name,
        params: Vec<TypeId>,
        result: TypeId,
        is_overloadable: bool,
    ) -> FunctionId {
        let earlier = self.externals.get(&name.symbol).copied();
        let mut overloads = None;
        if let Some(binding @ Binding::Function(latest)) = earlier {
            let functions = &self.program.functions;
            let same = self.overloads(latest).find(|&id| functions[id].params == params);
            match same {
                Some(id) if functions[id].result == result => {
                    self.scopes.names.bind(name, binding);
                    return id;
                }
                None if is_overloadable || functions[latest].is_overloadable => {
                    overloads = Some(latest)
                }
                _ => {}
            }
        }
        let is_in_error = result == TypeId::ERROR || params.contains(&TypeId::ERROR);
        let id = self.program.functions.push(Function {
            is_overloadable: is_overloadable || overloads.is_some(),
            overloads,
            ..Function::new(name.symbol, name.span, params, result)
        });
        if overloads.is_some() || (is_in_error && earlier.is_some()) {
            self.externals.insert(name.symbol, Binding::Function(id));
            self.scopes.names.bind(name, Binding::Function(id));
        } else {
            self.bind_external(name, Binding::Function(id), earlier);
        }
        id
    }

    pub(super) fn result_type(&mut self, ty: TypeId, is_kernel: bool, span: Span) -> TypeId {
        let problem = match self.program.types.kind(ty) {
            Kind::Void | Kind::Error => return ty,
            _ if is_kernel => "a kernel must return `void`, not",
            Kind::Array(..) | Kind::Image(..) | Kind::Pipe(..) | Kind::Block(..) => {
                "a function cannot return"
            }
            _ => return ty,
        };
        self.error(span, format!("{problem} {}", self.show(ty)));
        TypeId::ERROR
    }

    pub(super) fn params(&mut self, list: &[TypeNameId]) -> Vec<Param> {
        let mut params: Vec<_> = list.iter().map(|&param| self.param(param)).collect();
        if let [Param { name, ty, .. }] = params[..]
            && (name.symbol, ty.id) == (Symbol::EMPTY, TypeId::VOID)
        {
            return Vec::new();
        }
        for param in params.iter_mut().filter(|param| param.ty.id == TypeId::VOID) {
            self.error(param.name.span, "a parameter cannot have type `void`");
            param.ty.id = TypeId::ERROR;
        }
        params
    }

    fn param(&mut self, syntax: TypeNameId) -> Param {
        let param = &self.ast.type_names[syntax];
        let name =
            param.declarator.name.unwrap_or(Name { symbol: Symbol::EMPTY, span: param.span });
        let specified = self.specifiers(&param.specifiers, param.span);
        let mut ty = self.object_declarator(&specified, &param.declarator, name.span).0.ty;
        match (self.program.types.kind(ty.id), ty.space()) {
            (Kind::Array(element, _), _) => {
                ty = self.pointer_to(ty.with_id(element), name.span).into();
                if let Some(Derivation::Array { qualifiers, .. }) =
                    param.declarator.derivations.first()
                {
                    self.qualify(&mut ty, qualifiers);
                }
            }
            (Kind::Block(..), _) => {
                self.error(name.span, "a parameter cannot be a block");
                ty.id = TypeId::ERROR;
            }
            (Kind::Error, _)
            | (_, Space::Private)
            | (Kind::Image(..) | Kind::Pipe(..), Space::Global) => {}
            (_, space) => {
                self.error(
                    name.span,
                    format!("a parameter cannot be in {} memory", space_name(space)),
                )
                .help("an address space before the type applies to what a pointer points to");
            }
        }
        Param { name, ty, syntax }
    }
}
