//! Checks blocks: their types, literals, variables and calls.
//!
//! A literal becomes a function without a name, which takes what it captures as further parameters.
//! Evaluating the literal copies those into hidden variables, and each call passes the copies. That
//! works because a block can never leave the function or the scope that made it.

use cranecl_ir::Space;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::Checker;
use super::function::Param;
use super::scope::Binding;
use crate::ast::{BlockLiteral, ExprId, Name, SpecifierKeyword as Keyword, TypeNameId};
use crate::program::{
    Body, Capture, Function, FunctionId, NodeId, NodeKind, StatementId, StatementKind, VariableId,
};
use crate::source::Span;
use crate::stack::with_stack;
use crate::symbol::Symbol;
use crate::types::{Kind, Qualified, Signature, TypeId, space_name};

/// A literal whose body is being checked.
pub(super) struct OpenBlock {
    /// Variables that were added before this one lie outside it.
    first_variable: usize,
    /// Those that it uses, in order.
    captured: Vec<VariableId>,
    /// The parameter that stands for each of them.
    params: FxHashMap<VariableId, VariableId>,
}

impl Checker<'_, '_> {
    /// The type `result (^)(params)`.
    pub(super) fn block_type(
        &mut self,
        result: TypeId,
        params: &[TypeNameId],
        is_variadic: bool,
        span: Span,
    ) -> TypeId {
        let Some(params) = self.block_params(params, is_variadic, span) else {
            return TypeId::ERROR;
        };
        let params = params.iter().map(|param| param.ty.id).collect();
        let result = self.result_type(result, false, span);
        self.type_of_signature(Signature { params, result }, None)
    }

    pub(super) fn block_literal(&mut self, literal: &BlockLiteral, span: Span) -> NodeId {
        let start = span.first.into();
        let Some(params) = self.block_params(&literal.params, literal.is_variadic, start) else {
            return self.invalid(span);
        };
        let result = literal.result.map_or(TypeId::VOID, |result| self.type_name(result).ty.id);
        let mut result = self.result_type(result, false, start);
        if result != TypeId::VOID {
            result = self.sized(result, |_| "the result".into(), start);
        }
        let types: Vec<_> = params.iter().map(|param| param.ty.id).collect();
        let function = Function::new(Symbol::EMPTY, start, types.clone(), result);
        let id = self.program.functions.push(function);

        self.open_blocks.push(OpenBlock {
            first_variable: self.program.variables.len(),
            captured: Vec::new(),
            params: FxHashMap::default(),
        });
        self.scopes.open();
        let mut variables = self.bind_params(&params);
        let block = self.function_body(id, literal.body, literal.result.is_none());
        self.scopes.close();
        let open = self.open_blocks.pop().expect("each literal pops only itself");

        let copies = open.captured.iter().map(|&outer| self.capture(id, outer, span)).collect();
        variables.extend(open.captured.iter().map(|outer| open.params[outer]));
        let function = &mut self.program.functions[id];
        function.body = Some(Body { params: variables, block });
        let signature = Signature { params: types, result: function.result };
        let ty = self.type_of_signature(signature, Some(id));
        let copies = self.add_statement(StatementKind::Block(copies), span);
        self.add(NodeKind::Statements(copies, None), ty, span)
    }

    /// Declares a block variable, and gives the statements that evaluate its literal.
    pub(super) fn block_variable(
        &mut self,
        name: Name,
        ty: Qualified,
        storage: Option<Keyword>,
        initializer: Option<ExprId>,
    ) -> Vec<StatementId> {
        let is_static = self.scopes.depth() == 0
            || storage == Some(Keyword::Static)
            || ty.space == Some(Space::Constant);
        let value = match (initializer, ty.space) {
            _ if storage == Some(Keyword::Extern) => {
                self.refuse(name.span, "a block variable cannot be `extern`")
            }
            (None, _) => self.refuse(name.span, "a block variable needs an initializer"),
            (_, Some(space @ (Space::Local | Space::Generic))) => {
                let space = space_name(space);
                self.refuse(name.span, format!("a block variable cannot be in {space} memory"))
            }
            (Some(initializer), _) => self.value(initializer),
        };
        let statements = self.block_initializer(value, ty.id, is_static);
        let depth = (!is_static).then_some(self.open_blocks.len());
        let binding = Binding::Block(self.ty(value), depth);
        self.bind_once(name, if statements.is_some() { binding } else { Binding::Error });
        statements.unwrap_or_default()
    }

    /// The value of a block variable that was declared inside `depth` literals, if it is automatic.
    pub(super) fn block_value(&mut self, name: Name, ty: TypeId, depth: Option<usize>) -> NodeId {
        if depth.is_some_and(|depth| depth != self.open_blocks.len()) {
            let message = format!("a block cannot capture the block {}", self.quote(name.symbol));
            let declaration = self.scopes.names.declaration(name.symbol);
            self.error(name.span, message).related(declaration, "declared here");
            return self.invalid(name.span);
        }
        self.add(NodeKind::Zero, ty, name.span)
    }

    /// A call of anything but a function's name.
    pub(super) fn call_block(
        &mut self,
        callee: ExprId,
        arguments: &[ExprId],
        span: Span,
    ) -> NodeId {
        let block = self.value(callee);
        let arguments: Vec<_> = arguments.iter().map(|&it| self.value(it)).collect();
        match self.program.types.literal(self.ty(block)) {
            Some(function) => {
                let call = self.call_function(function, &arguments, span);
                self.add(NodeKind::Comma(block, call), self.ty(call), span)
            }
            None if self.is_invalid(block) => block,
            None => self.refuse(self.span(block), "only a function or a block can be called"),
        }
    }

    /// What a call of `function` passes after the arguments.
    pub(super) fn captured_values(&mut self, function: FunctionId, span: Span) -> Vec<NodeId> {
        let captures = self.program.functions[function].captures.clone();
        let read = |Capture { copy, .. }| {
            let place = self.add(NodeKind::Variable(copy), self.program.variables[copy].ty, span);
            self.load(place)
        };
        captures.into_iter().map(read).collect()
    }

    /// The place that a variable's name stands for, which inside a block literal may be a capture.
    pub(super) fn variable_place(&mut self, id: VariableId, span: Span) -> NodeId {
        let variable = &self.program.variables[id];
        let (name, ty) = (Name { symbol: variable.name, span: variable.span }, variable.ty);
        let Some(open) = self.open_blocks.last().filter(|open| id.index() < open.first_variable)
        else {
            return self.add(NodeKind::Variable(id), ty, span);
        };
        let is_array = matches!(self.program.types.kind(ty.id), Kind::Array(..));
        let known = variable.known;
        let param = open.params.get(&id).copied().unwrap_or_else(|| {
            let passed = if is_array { self.program.types.pointer(ty) } else { ty.id };
            let constant = Qualified { is_const: true, ..passed.into() };
            let param = self.add_variable(name, constant, self.program.types.align(passed));
            self.program.variables[param].known = known;
            if let Some(open) = self.open_blocks.last_mut() {
                open.captured.push(id);
                open.params.insert(id, param);
            }
            param
        });
        let place = self.add(NodeKind::Variable(param), self.program.variables[param].ty, span);
        if !is_array {
            return place;
        }
        let pointer = self.load(place);
        self.deref(pointer, span)
    }

    /// Makes `outer` a capture of `function`, and gives the statement that copies it.
    fn capture(&mut self, function: FunctionId, outer: VariableId, span: Span) -> StatementId {
        let place = self.variable_place(outer, span);
        let ty = self.ty(place);
        let array = matches!(self.program.types.kind(ty), Kind::Array(..)).then_some(ty);
        let value = if array.is_some() { self.address_of(place, span) } else { self.load(place) };
        let outer = &self.program.variables[outer];
        let name = Name { symbol: outer.name, span: outer.span };
        let (copy, initializer) = self.add_holder(name, value);
        self.note_live(copy);
        let passed = self.ty(value);
        let function = &mut self.program.functions[function];
        function.params.push(passed);
        function.captures.push(Capture { copy, array });
        self.add_statement(StatementKind::Declare(copy, Some(initializer)), span)
    }

    /// The statements that evaluate the initializer of a block variable, unless it is in error.
    fn block_initializer(
        &mut self,
        value: NodeId,
        ty: TypeId,
        is_static: bool,
    ) -> Option<Vec<StatementId>> {
        let (types, span) = (&self.program.types, self.span(value));
        let function = match (types.kind(self.ty(value)), types.kind(ty)) {
            (Kind::Error, _) => return None,
            (Kind::Block(own, Some(function)), Kind::Block(wanted, _)) if own == wanted => function,
            _ => {
                self.refuse_conversion(self.ty(value), ty, span);
                return None;
            }
        };
        let problem = match self.program.nodes[value].kind {
            _ if is_static && !self.program.functions[function].captures.is_empty() => {
                "a static block cannot capture a variable"
            }
            NodeKind::Zero => return Some(Vec::new()),
            // The copies join the variable's own scope, where jumps past them are allowed for.
            NodeKind::Statements(copies, None)
                if let StatementKind::Block(copies) = &self.program.statements[copies].kind =>
            {
                return Some(copies.clone());
            }
            _ => "a block variable takes a block literal or another block variable",
        };
        self.error(span, problem);
        None
    }

    fn block_params(
        &mut self,
        params: &[TypeNameId],
        is_variadic: bool,
        span: Span,
    ) -> Option<Vec<Param>> {
        if !self.context.options.has_enqueue() {
            self.error(span, "there are no blocks in this version of OpenCL C")
                .note("they need OpenCL C 2.0, or 3.0 with `__opencl_c_device_enqueue`");
        } else if is_variadic {
            self.error(span, "a block cannot be variadic");
        } else {
            return Some(with_stack(|| self.params(params)));
        }
        None
    }

    fn type_of_signature(&mut self, signature: Signature, literal: Option<FunctionId>) -> TypeId {
        if signature.result == TypeId::ERROR || signature.params.contains(&TypeId::ERROR) {
            return TypeId::ERROR;
        }
        self.program.types.block(signature, literal)
    }
}
