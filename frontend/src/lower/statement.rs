//! Lowers statements and the declarations among them.

use cranecl_ir::{
    BinaryOp as Instruction, Block, Condition, Element, Linkage, Op, Space, Type, UnaryOp, Value,
};

use super::Lowerer;
use super::memory::Address;
use super::variables::Home;
use crate::arithmetic::Machine;
use crate::ast::BinaryOp;
use crate::program::{
    Case, InitializerId, NodeId, NodeKind, StatementId, StatementKind, VariableId,
};
use crate::stack::with_stack;
use crate::wide::WideMachine;

/// A variable with a longer constant initializer is copied from a table.
const MAX_STORED_PARTS: usize = 128;
/// Keeps a table in proportion to the text of its initializer, however sparse that is.
const MAX_TABLE_BYTES_PER_PART: u64 = 1024;
/// Up to this many cases are tested one after another.
const MAX_LINEAR_CASES: usize = 3;

impl Lowerer<'_, '_, '_> {
    pub(super) fn statement(&mut self, id: StatementId) {
        let statement = &self.program.statements[id];
        if self.flow.is_dead && !statement.holds_label {
            if let StatementKind::Declare(variable, _) = statement.kind {
                self.allocate(variable);
            }
            return;
        }
        self.locate(statement.span);
        with_stack(|| match statement.kind {
            StatementKind::Evaluate(node) => self.discard(node),
            StatementKind::Declare(variable, initializer) => self.declare(variable, initializer),
            StatementKind::Block(ref statements) => {
                self.open_block(id);
                for &each in statements {
                    if let StatementKind::Declare(variable, _) = self.program.statements[each].kind
                    {
                        self.unit.variables.end(variable);
                    }
                }
            }
            StatementKind::If(condition, then, otherwise) => {
                let (then_block, join) = (self.add_block(), self.add_block());
                let otherwise = otherwise.map(|otherwise| (self.add_block(), otherwise));
                self.branch_on(condition, then_block, otherwise.map_or(join, |(block, _)| block));
                for (block, arm) in [(then_block, then)].into_iter().chain(otherwise) {
                    self.enter(block);
                    self.statement(arm);
                    self.jump(join);
                }
                self.enter(join);
            }
            StatementKind::Loop { condition, step, body, tests_first, unroll } => {
                self.repeat(condition, step, body, tests_first, unroll);
            }
            StatementKind::Switch { value, ref cases, default, body } => {
                let exit = self.add_block();
                let default = default.map_or(exit, |label| self.label_block(label));
                let element = self.program.element(self.program.ty(value));
                match self.words(value)[..] {
                    [low, high] => self.dispatch_wide([low, high], cases, default),
                    ref words => self.dispatch(element, words[0], cases, default),
                }
                self.enter_dead_code();
                self.flow.break_targets.push(exit);
                self.statement(body);
                self.flow.break_targets.pop();
                self.jump(exit);
                self.enter(exit);
            }
            StatementKind::Labeled(label, inner) => {
                let block = self.label_block(label);
                self.jump(block);
                self.expect_jump(block);
                self.enter(block);
                self.statement(inner);
            }
            StatementKind::Goto(label) => {
                let target = self.label_block(label);
                self.escape(Some(target));
            }
            StatementKind::Break => self.escape(self.flow.break_targets.last().copied()),
            StatementKind::Continue => self.escape(self.flow.continue_targets.last().copied()),
            StatementKind::Return(value) => {
                self.return_value(value);
                self.note_escape();
                self.enter_dead_code();
            }
        });
    }

    /// Lowers a block and leaves its variables alive.
    pub(super) fn open_block(&mut self, block: StatementId) {
        if let StatementKind::Block(statements) = &self.program.statements[block].kind {
            statements.iter().for_each(|&statement| self.statement(statement));
        }
    }

    pub(super) fn is_in_registers(&self, variable: VariableId) -> bool {
        let variable = &self.program.variables[variable];
        !variable.is_addressed && !self.program.types.is_aggregate(variable.ty.id)
    }

    pub(super) fn allocate(&mut self, id: VariableId) -> Home {
        let variable = &self.program.variables[id];
        if self.is_in_registers(id) {
            let types = self.word_types(variable.ty.id);
            return Home::Registers(self.unit.variables.add_registers(id, &types));
        }
        let name = &self.unit.context.symbols[variable.name];
        let slot = self.builder.slot(name, self.program.types.size(variable.ty.id), variable.align);
        let home = Home::Memory(Address::new(slot, Space::Private));
        self.unit.variables.set_home(id, home);
        home
    }

    /// Gives a variable that is no aggregate its first value.
    pub(super) fn define(&mut self, id: VariableId, home: Home, words: &[Value]) {
        let variable = &self.program.variables[id];
        match home {
            Home::Registers(first) if !variable.is_written && !variable.is_bypassed => {
                (first..)
                    .zip(words)
                    .for_each(|(index, &word)| self.unit.variables.fix(index, word));
            }
            _ => self.store(home.into(), variable.ty.id, words),
        }
    }

    pub(super) fn declare(&mut self, id: VariableId, initializer: Option<InitializerId>) {
        let variable = &self.program.variables[id];
        let ty = variable.ty.id;
        if !self.program.types.is_aggregate(ty) {
            let home = self.allocate(id);
            let parts =
                initializer.map(|initializer| &self.program.initializers[initializer].parts);
            let words = match parts.and_then(|parts| parts.last()) {
                Some(&(_, value)) => self.words(value),
                // A defined value keeps the variable from being live around an enclosing loop.
                None => {
                    self.locate(variable.span);
                    self.zeros(ty)
                        .into_iter()
                        .map(|it| self.builder.unary(UnaryOp::Unset, it))
                        .collect()
                }
            };
            return self.define(id, home, &words);
        }
        let table = initializer.and_then(|initializer| self.table(id, initializer));
        if let Some(table) = table.filter(|_| !variable.is_written && !variable.is_addressed) {
            return self.unit.variables.set_home(id, Home::Memory(table));
        }
        if let (Home::Memory(target), Some(initializer)) = (self.allocate(id), initializer) {
            match table {
                Some(table) => self.copy(target, Some(table), ty),
                None => self.initialize(target, ty, initializer),
            }
        }
    }

    /// Puts a constant initializer in constant memory, if the variable can be read from there or
    /// if copying it is less code than storing each part.
    fn table(&mut self, id: VariableId, initializer: InitializerId) -> Option<Address> {
        let program = self.program;
        let variable = &program.variables[id];
        let parts = &program.initializers[initializer].parts;
        let size = program.types.size(variable.ty.id);
        let is_read_in_place =
            !variable.is_written && !variable.is_addressed && variable.is_indexed;
        let is_worthwhile = is_read_in_place || parts.len() > MAX_STORED_PARTS;
        if !is_worthwhile || size > MAX_TABLE_BYTES_PER_PART * parts.len() as u64 {
            return None;
        }
        let data = program.data(initializer, size).ok()?;
        let name = self.unit.context.symbols[variable.name].to_owned();
        let global =
            self.unit.add_global(name, Linkage::Internal, Space::Constant, size, variable.align);
        self.unit.fill_global(global, data);
        Some(Address::new(self.builder.push(Op::Global(global), Type::Ptr), Space::Constant))
    }

    fn escape(&mut self, target: Option<Block>) {
        self.jump(target.expect("the checker found the enclosing statement"));
        self.note_escape();
        self.enter_dead_code();
    }

    fn repeat(
        &mut self,
        condition: Option<NodeId>,
        step: Option<NodeId>,
        body: StatementId,
        tests_first: bool,
        unroll: Option<u8>,
    ) {
        let is_known = |truth| {
            let bits = condition.map(|condition| self.program.nodes[condition].kind);
            matches!(bits, Some(NodeKind::Constant(bits)) if (bits != 0) == truth)
        };
        let runs_once = !tests_first && is_known(false);
        let [head, next, exit] = [(); 3].map(|()| self.add_block());
        self.builder.function.blocks[head].unroll = unroll;
        if !runs_once {
            self.jump(head);
            if self.program.statements[body].holds_label {
                self.expect_jump(head);
            }
            self.enter(head);
        }
        if let (true, Some(condition)) = (tests_first, condition) {
            let start = self.add_block();
            self.branch_on(condition, start, exit);
            self.enter(start);
        }
        self.flow.break_targets.push(exit);
        self.flow.continue_targets.push(if runs_once { exit } else { next });
        let (depth, escapes) = (self.flow.next_iterations.len(), self.flow.escapes.len());
        self.flow.next_iterations.extend((!runs_once).then_some(next));
        self.statement(body);
        self.flow.next_iterations.truncate(depth);
        self.flow.break_targets.pop();
        self.flow.continue_targets.pop();
        if runs_once {
            return self.fall_into(exit);
        }
        if self.flow.escapes.len() > escapes {
            self.expect_jump(next);
        }
        self.fall_into(next);
        if let Some(step) = step {
            self.locate(self.program.nodes[step].span);
            self.discard(step);
        }
        match condition.filter(|_| !tests_first) {
            Some(condition) => {
                self.locate(self.program.nodes[condition].span);
                self.branch_on(condition, head, exit);
            }
            None => self.jump(head),
        }
        self.enter(exit);
    }

    /// Branches to the case that holds a 128-bit `value`, by testing each in turn.
    fn dispatch_wide(&mut self, value: [Value; 2], cases: &[Case], default: Block) {
        for case in cases {
            let [low, width] = [case.low, case.high.wrapping_sub(case.low)]
                .map(|it| [0, 64].map(|shift| self.constant(Type::I64, (it >> shift) as u64)));
            let distance = self.operate_wide(BinaryOp::Sub, false, value, low);
            let matches = self.relate_wide(BinaryOp::Le, false, distance, width);
            let (target, next) = (self.label_block(case.label), self.add_block());
            self.branch(matches, target, next);
            self.enter(next);
        }
        self.jump(default);
    }

    /// Branches to the case that holds `value`, by a balanced tree of comparisons.
    fn dispatch(&mut self, element: Element, value: Value, cases: &[Case], default: Block) {
        let ty = element.cell().ty();
        if cases.len() > MAX_LINEAR_CASES {
            let (below, rest) = cases.split_at(cases.len() / 2);
            let (below_block, rest_block) = (self.add_block(), self.add_block());
            let pivot = self.constant(ty, rest[0].low as u64);
            let is_below = self.relate(BinaryOp::Lt, element, value, pivot);
            self.branch(is_below, below_block, rest_block);
            for (block, half) in [(below_block, below), (rest_block, rest)] {
                self.enter(block);
                self.dispatch(element, value, half, default);
            }
            return;
        }
        for case in cases {
            let low = self.constant(ty, case.low as u64);
            let matches = if case.low == case.high {
                self.compare(Condition::Eq, value, low)
            } else {
                let distance = self.binary(Instruction::Sub, value, low);
                let width = self.constant(ty, (case.high - case.low) as u64);
                self.compare(Condition::ULe, distance, width)
            };
            let (target, next) = (self.label_block(case.label), self.add_block());
            self.branch(matches, target, next);
            self.enter(next);
        }
        self.jump(default);
    }
}
