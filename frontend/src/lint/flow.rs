//! Follows the paths through each function, to warn of a variable that is read before it is set and
//! of an end that is reached without a `return`.
//!
//! Conditions are not evaluated, so it cannot be seen that `if (c) x = 1; if (c) use(x);` is sound.
//! A variable that only some paths set is therefore reported only if no further condition guards
//! the read. For the same reason, a loop is taken to run at least once.

use rustc_hash::FxHashSet;

use crate::Context;
use crate::diagnostics::Warning;
use crate::program::{
    InitializerId, LabelId, NodeId, NodeKind, Program, StatementId, StatementKind, VariableId,
};
use crate::stack::with_stack;
use crate::types::TypeId;

/// More unset variables than this are not followed, which keeps the time linear.
const MOST_FOLLOWED: usize = 256;

/// The variables that may be unset, in order of declaration. `None` where no path leads.
type State = Option<Vec<(VariableId, Unset)>>;

#[derive(Clone, Copy, PartialEq)]
enum Unset {
    Surely,
    /// On only some paths. It holds the [`Walker::depth`] at which they joined.
    Maybe(u32),
}

struct Walker<'a, 'c> {
    program: &'a Program,
    context: &'a mut Context<'c>,
    state: State,
    /// How many conditions enclose the current place.
    depth: u32,
    /// The states at the `break`s of each enclosing loop or `switch`, and at the `continue`s.
    breaks: Vec<Vec<State>>,
    continues: Vec<Vec<State>>,
    /// The labels of each enclosing `switch`, and the state that they are entered with.
    switches: Vec<(FxHashSet<LabelId>, State)>,
    reported: FxHashSet<VariableId>,
    has_return: bool,
}

pub fn follow_paths(program: &Program, context: &mut Context) {
    for function in program.functions.values() {
        let Some(body) = &function.body else { continue };
        let (breaks, continues, switches, reported) = Default::default();
        let (state, depth, has_return) = (Some(Vec::new()), 0, false);
        let mut walker = Walker {
            program,
            context,
            state,
            depth,
            breaks,
            continues,
            switches,
            reported,
            has_return,
        };
        walker.statement(body.block);
        // The checker has reported a function with no `return` at all.
        if walker.state.is_some() && walker.has_return && function.result != TypeId::VOID {
            let name = &context.symbols[function.name];
            let name = if name.is_empty() { "this block".into() } else { format!("`{name}`") };
            let end = program.statements[body.block].span.last.into();
            context.diagnostics.lint(
                Warning::ReturnType,
                end,
                format!("{name} may end without returning a value"),
            );
        }
    }
}

impl Walker<'_, '_> {
    fn statement(&mut self, id: StatementId) {
        with_stack(|| match self.program.statements[id].kind {
            StatementKind::Evaluate(node) => match self.program.nodes[node].kind {
                // `__builtin_unreachable()`
                NodeKind::Zero => self.state = None,
                _ => self.value(node),
            },
            StatementKind::Declare(variable, initializer) => {
                if let Some(unset) = self.state.as_mut().filter(|it| it.len() < MOST_FOLLOWED) {
                    unset.push((variable, Unset::Surely));
                }
                if let Some(initializer) = initializer {
                    self.initializer(initializer);
                    self.set(variable);
                }
            }
            StatementKind::Block(ref statements) => {
                statements.iter().for_each(|&it| self.statement(it))
            }
            StatementKind::If(condition, then, otherwise) => {
                self.choose(condition, |walker, is_true| {
                    if is_true { Some(then) } else { otherwise }
                        .into_iter()
                        .for_each(|it| walker.statement(it));
                })
            }
            StatementKind::Loop { condition, step, body, tests_first, .. } => {
                self.repeat(condition, step, body, tests_first);
            }
            StatementKind::Switch { value, ref cases, default, body } => {
                self.value(value);
                let labels = cases.iter().map(|it| it.label).chain(default).collect();
                let is_reached = self.state.is_some();
                self.switches.push((labels, self.state.take()));
                self.breaks.push(Vec::new());
                self.depth += 1;
                self.statement(body);
                self.depth -= 1;
                self.switches.pop();
                let exits = self.breaks.pop().into_iter().flatten().chain([self.state.take()]);
                self.state = exits.flatten().reduce(|a, b| self.join(a, &b));
                // The cases may well cover every value that occurs.
                if default.is_none() && is_reached {
                    self.state.get_or_insert_default();
                }
            }
            StatementKind::Labeled(label, inner) => {
                self.state = match self.switches.last().filter(|it| it.0.contains(&label)) {
                    Some((_, entry)) => all_of([self.state.take(), entry.clone()]),
                    None => Some(Vec::new()),
                };
                self.statement(inner);
            }
            StatementKind::Goto(_) => self.state = None,
            StatementKind::Break => {
                self.breaks.last_mut().into_iter().for_each(|it| it.push(self.state.take()))
            }
            StatementKind::Continue => {
                self.continues.last_mut().into_iter().for_each(|it| it.push(self.state.take()))
            }
            StatementKind::Return(value) => {
                value.into_iter().for_each(|it| self.value(it));
                (self.state, self.has_return) = (None, true);
            }
        });
    }

    fn repeat(
        &mut self,
        condition: Option<NodeId>,
        step: Option<NodeId>,
        body: StatementId,
        tests_first: bool,
    ) {
        let (before, known) =
            (self.state.clone(), condition.map_or(Some(true), |it| self.known(it)));
        // An earlier iteration may have set them.
        for (id, unset) in self.state.iter_mut().flatten().filter(|_| known != Some(false)) {
            let variable = &self.program.variables[*id];
            if *unset == Unset::Surely && (variable.is_written || variable.is_addressed) {
                *unset = Unset::Maybe(self.depth + 1);
            }
        }
        self.depth += 1;
        condition.into_iter().filter(|_| tests_first).for_each(|it| self.value(it));
        let skipped = self.state.clone().filter(|_| tests_first && known != Some(true));
        self.breaks.push(Vec::new());
        self.continues.push(Vec::new());
        self.statement(body);
        self.state = all_of(self.continues.pop().into_iter().flatten().chain([self.state.take()]));
        step.into_iter().chain(condition.filter(|_| !tests_first)).for_each(|it| self.value(it));
        self.depth -= 1;
        let (end, breaks) = (self.state.take(), self.breaks.pop().unwrap_or_default());
        let ends = skipped.is_some()
            || end.is_some() && known != Some(true)
            || breaks.iter().any(Option::is_some);
        self.state = all_of([before, skipped, end].into_iter().chain(breaks)).filter(|_| ends);
    }

    /// Runs `arm` for each way that a condition can go.
    fn choose(&mut self, condition: NodeId, arm: impl Fn(&mut Self, bool)) {
        self.value(condition);
        let (before, known) = (self.state.take(), self.known(condition));
        self.depth += u32::from(known.is_none());
        let [first, second] = [true, false].map(|way| {
            self.state = before.clone().filter(|_| known != Some(!way));
            arm(self, way);
            self.state.take()
        });
        self.depth -= u32::from(known.is_none());
        self.state = match (first, second) {
            (Some(first), Some(second)) => Some(self.join(first, &second)),
            (first, second) => first.or(second).map(|mut rest| {
                // The arm that jumped away may be the only path on which a variable is unset.
                rest.retain(|it| it.1 == Unset::Surely || known.is_some());
                rest
            }),
        };
    }

    /// The state where two paths meet.
    fn join(
        &self,
        first: Vec<(VariableId, Unset)>,
        second: &[(VariableId, Unset)],
    ) -> Vec<(VariableId, Unset)> {
        let find =
            |list: &[(VariableId, Unset)], id| list.iter().find(|it| it.0 == id).map(|it| it.1);
        // Whether it was already in doubt before the paths parted.
        let is_older =
            |it: &Option<Unset>| matches!(*it, Some(Unset::Maybe(depth)) if depth <= self.depth);
        let only_second = second.iter().filter(|it| find(&first, it.0).is_none());
        let joined = first.iter().chain(only_second).filter_map(|&(id, _)| {
            let ways = [find(&first, id), find(second, id)];
            match ways {
                [Some(a), Some(b)] if a == b && (a == Unset::Surely || is_older(&ways[0])) => {
                    Some((id, a))
                }
                // A second condition that sets it may cover what the first left out.
                _ if ways.iter().any(is_older) => None,
                _ => Some((id, Unset::Maybe(self.depth))),
            }
        });
        joined.take(MOST_FOLLOWED).collect()
    }

    fn known(&self, condition: NodeId) -> Option<bool> {
        match self.program.nodes[condition].kind {
            NodeKind::Constant(bits) => Some(bits != 0),
            _ => None,
        }
    }

    fn initializer(&mut self, id: InitializerId) {
        self.program.initializers[id].parts.iter().for_each(|it| self.value(it.1));
    }

    fn value(&mut self, id: NodeId) {
        let program = self.program;
        with_stack(|| match program.nodes[id].kind {
            NodeKind::Convert(operand) if program.ty(id) == TypeId::VOID => {
                match program.nodes[operand].kind {
                    NodeKind::Load(place) => self.value(place),
                    _ => self.value(operand),
                }
            }
            NodeKind::Load(place) => self.read(place),
            NodeKind::Address(place) => self.write(place),
            NodeKind::Assign(place, value) => {
                self.value(value);
                self.write(place);
            }
            NodeKind::Update { place, value, .. } => {
                self.value(value);
                self.read(place);
            }
            NodeKind::Logical(_, left, right) => {
                self.value(left);
                self.depth += 1;
                self.value(right);
                self.depth -= 1;
            }
            NodeKind::Conditional(condition, a, b) => {
                self.choose(condition, |walker, is_true| walker.value(if is_true { a } else { b }));
            }
            NodeKind::Temporary(_, initializer) => self.initializer(initializer),
            NodeKind::Statements(block, last) => {
                self.statement(block);
                last.into_iter().for_each(|it| self.value(it));
            }
            _ => program.operands(id).into_iter().for_each(|it| self.value(it)),
        });
    }

    fn write(&mut self, place: NodeId) {
        self.value(place);
        if let NodeKind::Variable(id) = self.program.nodes[self.program.whole(place)].kind {
            self.set(id);
        }
    }

    fn set(&mut self, variable: VariableId) {
        self.state.iter_mut().for_each(|unset| unset.retain(|it| it.0 != variable));
    }

    fn read(&mut self, place: NodeId) {
        self.value(place);
        let node = &self.program.nodes[self.program.whole(place)];
        let NodeKind::Variable(id) = node.kind else { return };
        let verb = match self.state.iter().flatten().find(|it| it.0 == id) {
            Some((_, Unset::Surely)) => "is",
            Some(&(_, Unset::Maybe(depth))) if depth >= self.depth => "may be",
            _ => return,
        };
        let variable = &self.program.variables[id];
        if self.program.types.size(variable.ty.id) > 0 && self.reported.insert(id) {
            let name = &self.context.symbols[variable.name];
            let message = format!("`{name}` {verb} read before it is set");
            self.context
                .diagnostics
                .lint(Warning::Uninitialized, node.span, message)
                .related(variable.span, "declared here without a value");
        }
    }
}

/// The variables that are unset in all of the states that are reached, as the first has them.
fn all_of(states: impl IntoIterator<Item = State>) -> State {
    states.into_iter().flatten().reduce(|mut first, other| {
        first.retain(|it| other.iter().any(|other| other.0 == it.0));
        first
    })
}
