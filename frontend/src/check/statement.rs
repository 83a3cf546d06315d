//! Checks statements.

use super::Checker;
use super::jumps::Jumps;
use crate::ast::{ExprId, StmtId, StmtKind};
use crate::diagnostics::Warning;
use crate::program::{
    FunctionId, NodeId, NodeKind, Statement, StatementId, StatementKind, VariableId,
};
use crate::source::Span;
use crate::stack::with_stack;
use crate::types::TypeId;

/// The state of the function whose body is being checked.
#[derive(Default)]
pub(super) struct BodyState {
    /// `None` at file scope.
    pub function: Option<FunctionId>,
    has_return: bool,
    /// Whether this is a block literal whose first `return` gives it its result type.
    infers_result: bool,
    loop_depth: u32,
    pub jumps: Jumps,
}

impl<'a> Checker<'a, '_> {
    /// Checks a function's outermost block, in the scope of its parameters.
    pub(super) fn function_body(
        &mut self,
        function: FunctionId,
        block: StmtId,
        infers_result: bool,
    ) -> StatementId {
        let body = BodyState { function: Some(function), infers_result, ..BodyState::default() };
        let outer = std::mem::replace(&mut self.body, body);
        let may_contract = self.may_contract;
        let statements = self.sequence(self.block_items(block));
        self.may_contract = may_contract;
        self.resolve_gotos();
        let span = self.ast.stmts[block].span;
        let result = self.program.functions[function].result;
        if !std::mem::replace(&mut self.body, outer).has_return
            && ![TypeId::VOID, TypeId::ERROR].contains(&result)
        {
            let name = self.function_name(function);
            self.warning(
                Warning::ReturnType,
                span.last.into(),
                format!("{name} ends without returning a value"),
            );
        }
        self.add_statement(StatementKind::Block(statements), span)
    }

    /// `({ ... })`, whose value is that of its last statement.
    pub(super) fn statement_expression(&mut self, block: StmtId, span: Span) -> NodeId {
        if self.body.function.is_none() {
            return self.refuse(span, "a statement expression must be inside a function");
        }
        let outer = self.body.jumps.enter_expression();
        let mut statements = self.scoped(|checker| checker.sequence(checker.block_items(block)));
        self.body.jumps.leave_expression(outer);
        let last = match statements.last().map(|&last| &self.program.statements[last].kind) {
            Some(&StatementKind::Evaluate(value)) => statements.pop().map(|_| value),
            _ => None,
        };
        let block = self.add_statement(StatementKind::Block(statements), span);
        self.add(
            NodeKind::Statements(block, last),
            last.map_or(TypeId::VOID, |it| self.ty(it)),
            span,
        )
    }

    pub(super) fn add_statement(&mut self, kind: StatementKind, span: Span) -> StatementId {
        self.program.statements.push(Statement { kind, span, holds_label: false })
    }

    pub(super) fn is_in_kernel(&self) -> bool {
        self.body.function.is_some_and(|function| self.program.functions[function].kernel.is_some())
    }

    pub(super) fn note_live(&mut self, variable: VariableId) {
        self.body.jumps.live.push(variable);
    }

    pub(super) fn statement(&mut self, id: StmtId) -> StatementId {
        let span = self.ast.stmts[id].span;
        let labels_before = self.body.jumps.placed_labels;
        let kind = with_stack(|| self.statement_kind(id, span, None));
        let holds_label = self.body.jumps.placed_labels != labels_before;
        self.program.statements.push(Statement { kind, span, holds_label })
    }

    fn statement_kind(&mut self, id: StmtId, span: Span, unroll: Option<u8>) -> StatementKind {
        let nothing = StatementKind::Block(Vec::new());
        match self.ast.stmts[id].kind {
            StmtKind::Empty | StmtKind::Error => nothing,
            StmtKind::Pragma(pragma) => {
                self.pragma(pragma);
                nothing
            }
            StmtKind::Expr(expression) => StatementKind::Evaluate(self.value(expression)),
            StmtKind::Declaration(_) => StatementKind::Block(self.scoped(|it| it.sequence(&[id]))),
            StmtKind::Block(ref items) => {
                StatementKind::Block(self.scoped(|it| it.sequence(items)))
            }
            StmtKind::If(condition, then, otherwise) => {
                let (condition, then) = (self.condition(condition), self.statement(then));
                StatementKind::If(condition, then, otherwise.map(|it| self.statement(it)))
            }
            StmtKind::Unrolled(count, inner) => self.statement_kind(inner, span, Some(count)),
            StmtKind::While(condition, body) => {
                self.leading_loop(Some(condition), None, body, unroll)
            }
            StmtKind::DoWhile(body, condition) => {
                let (body, condition) = (self.loop_body(body), Some(self.condition(condition)));
                StatementKind::Loop { condition, step: None, body, tests_first: false, unroll }
            }
            StmtKind::For { init, condition, step, body } => self.scoped(|checker| {
                let mut statements = checker.sequence(init.as_slice());
                let labels_before = checker.body.jumps.placed_labels;
                let kind = checker.leading_loop(condition, step, body, unroll);
                let holds_label = checker.body.jumps.placed_labels != labels_before;
                statements.push(checker.program.statements.push(Statement {
                    kind,
                    span,
                    holds_label,
                }));
                StatementKind::Block(statements)
            }),
            StmtKind::Switch(value, body) => self.switch(value, body),
            StmtKind::Case(low, high, inner) => {
                let label = self.case(low, high);
                StatementKind::Labeled(label, self.statement(inner))
            }
            StmtKind::Default(inner) => {
                let label = self.default_case(span.first.into());
                StatementKind::Labeled(label, self.statement(inner))
            }
            StmtKind::Label(name, inner) => {
                let label = self.define_label(name);
                StatementKind::Labeled(label, self.statement(inner))
            }
            StmtKind::Goto(name) => StatementKind::Goto(self.body.jumps.goto(name)),
            StmtKind::Break => {
                if self.body.loop_depth == 0 && !self.body.jumps.is_in_switch() {
                    self.error(span, "`break` is outside any loop or `switch`");
                }
                StatementKind::Break
            }
            StmtKind::Continue => {
                if self.body.loop_depth == 0 {
                    self.error(span, "`continue` is outside any loop");
                }
                StatementKind::Continue
            }
            StmtKind::Return(value) => StatementKind::Return(self.returned(value, span)),
        }
    }

    fn block_items(&self, block: StmtId) -> &'a [StmtId] {
        match &self.ast.stmts[block].kind {
            StmtKind::Block(items) => items,
            _ => &[],
        }
    }

    /// Statements that share a scope.
    fn sequence(&mut self, items: &[StmtId]) -> Vec<StatementId> {
        let mut statements = Vec::with_capacity(items.len());
        for &item in items {
            match self.ast.stmts[item].kind {
                _ if self.context.diagnostics.is_full() => break,
                StmtKind::Empty => {}
                StmtKind::Declaration(declaration) => {
                    self.declaration(declaration, &mut statements)
                }
                _ => statements.push(self.statement(item)),
            }
        }
        statements
    }

    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (may_contract, live) = (self.may_contract, self.body.jumps.live.len());
        self.scopes.open();
        let result = work(self);
        self.scopes.close();
        self.body.jumps.end_variables(live);
        self.may_contract = may_contract;
        result
    }

    fn leading_loop(
        &mut self,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        body: StmtId,
        unroll: Option<u8>,
    ) -> StatementKind {
        let condition = condition.map(|condition| self.condition(condition));
        let step = step.map(|step| self.value(step));
        StatementKind::Loop {
            condition,
            step,
            body: self.loop_body(body),
            tests_first: true,
            unroll,
        }
    }

    fn loop_body(&mut self, body: StmtId) -> StatementId {
        self.body.loop_depth += 1;
        let body = self.statement(body);
        self.body.loop_depth -= 1;
        body
    }

    fn returned(&mut self, value: Option<ExprId>, span: Span) -> Option<NodeId> {
        let function = self.body.function?;
        let value = value.map(|value| self.value(value));
        let ty = value.map_or(TypeId::VOID, |value| self.ty(value));
        if !std::mem::replace(&mut self.body.has_return, true) && self.body.infers_result {
            self.program.functions[function].result = self.result_type(ty, false, span);
        }
        let result = self.program.functions[function].result;
        match ty {
            _ if ty == result || ty == TypeId::ERROR || result == TypeId::ERROR => value,
            _ if self.body.infers_result => {
                let (ty, result) = (self.show(ty), self.show(result));
                self.error(span, format!("this block returns both {result} and {ty}"))
                    .help("write the type of its result after the `^`");
                None
            }
            _ if value.is_none() || result == TypeId::VOID => {
                let verdict = if value.is_none() { "needs a value" } else { "cannot have a value" };
                let label =
                    format!("{} returns {}", self.function_name(function), self.show(result));
                self.error(span, format!("this `return` {verdict}")).label(label);
                None
            }
            _ => value.map(|value| self.convert(value, result)),
        }
    }
}
