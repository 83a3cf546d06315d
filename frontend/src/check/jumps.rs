//! Matches `goto` and `switch` with their labels, and finds the variables that they jump past.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::Checker;
use crate::ast::{ExprId, Name, StmtId};
use crate::program::{Case, LabelId, StatementKind, VariableId};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::types::TypeId;

/// The labels and jumps of one function.
#[derive(Default)]
pub(super) struct Jumps {
    /// How many labels and cases have been passed.
    pub placed_labels: u32,
    /// The automatic variables in scope, in order.
    pub live: Vec<VariableId>,
    /// How many of those a named label has marked as bypassed.
    marked: usize,
    label_count: usize,
    labels: FxHashMap<Symbol, Label>,
    gotos: Vec<(Name, Nest)>,
    switches: Vec<Switch>,
    nest: Nest,
    /// For each statement expression, the last one that starts inside it.
    last_inside: Vec<usize>,
}

/// The innermost statement expression, numbered in order of their starts. None may be jumped into.
type Nest = Option<usize>;

struct Label {
    id: LabelId,
    definition: Option<(Span, Nest)>,
}

struct Switch {
    ty: TypeId,
    cases: Vec<Case>,
    default: Option<(LabelId, Span)>,
    /// How many variables were in scope at its start.
    outer_variables: usize,
    nest: Nest,
}

impl Jumps {
    pub fn goto(&mut self, name: Name) -> LabelId {
        self.gotos.push((name, self.nest));
        self.label(name.symbol).id
    }

    pub fn is_in_switch(&self) -> bool {
        !self.switches.is_empty()
    }

    /// Ends the scope of all but the first `count` variables.
    pub fn end_variables(&mut self, count: usize) {
        self.live.truncate(count);
        self.marked = self.marked.min(count);
    }

    /// Gives what [`Self::leave_expression`] takes.
    pub fn enter_expression(&mut self) -> Nest {
        self.last_inside.push(0);
        self.nest.replace(self.last_inside.len() - 1)
    }

    pub fn leave_expression(&mut self, outer: Nest) {
        if let Some(nest) = std::mem::replace(&mut self.nest, outer) {
            self.last_inside[nest] = self.last_inside.len() - 1;
        }
    }

    fn add_label(&mut self) -> LabelId {
        self.label_count += 1;
        LabelId::new(self.label_count - 1)
    }

    fn label(&mut self, name: Symbol) -> &mut Label {
        let id = self.add_label();
        self.labels.entry(name).or_insert(Label { id, definition: None })
    }
}

impl Checker<'_, '_> {
    pub(super) fn define_label(&mut self, name: Name) -> LabelId {
        let jumps = &mut self.body.jumps;
        for &variable in &jumps.live[jumps.marked..] {
            self.program.variables[variable].is_bypassed = true;
        }
        jumps.marked = jumps.live.len();
        jumps.placed_labels += 1;
        let nest = jumps.nest;
        let label = jumps.label(name.symbol);
        let id = label.id;
        if let Some((earlier, _)) = label.definition.replace((name.span, nest)) {
            self.report_redefinition(name, earlier);
        }
        id
    }

    pub(super) fn resolve_gotos(&mut self) {
        let jumps = std::mem::take(&mut self.body.jumps);
        for &(name, from) in &jumps.gotos {
            match jumps.labels[&name.symbol].definition {
                Some((_, None)) => {}
                Some((_, Some(to)))
                    if from.is_some_and(|it| (to..=jumps.last_inside[to]).contains(&it)) => {}
                Some((label, _)) => {
                    self.error(name.span, "cannot jump into a statement expression")
                        .related(label, "the label is here");
                }
                None if self.context.diagnostics.is_full() => return,
                None => {
                    let defined =
                        jumps.labels.iter().filter(|(_, label)| label.definition.is_some());
                    let names: Vec<_> =
                        defined.map(|(&it, _)| self.context.symbols[it].to_owned()).collect();
                    let message = format!("there is no label {}", self.quote(name.symbol));
                    self.report_unknown(name, message, names);
                }
            }
        }
    }

    pub(super) fn switch(&mut self, value: ExprId, body: StmtId) -> StatementKind {
        let value = self.value(value);
        let value = self.require_integer(value, "the value of a `switch`");
        let value = self.promote(value);
        let (ty, jumps) = (self.ty(value), &mut self.body.jumps);
        let (outer_variables, nest) = (jumps.live.len(), jumps.nest);
        jumps.switches.push(Switch { ty, cases: Vec::new(), default: None, outer_variables, nest });
        let labels_before = jumps.placed_labels;
        let body = self.statement(body);
        let Switch { mut cases, default, .. } =
            self.body.jumps.switches.pop().expect("each switch pops only itself");
        // Its own cases are no way into the switch from outside.
        let own_labels = cases.len() as u32 + u32::from(default.is_some());
        self.body.jumps.placed_labels =
            labels_before.max(self.body.jumps.placed_labels - own_labels);
        cases.retain(|case| case.low <= case.high);
        cases.sort_by_key(|case| case.low);
        for pair in cases.windows(2).filter(|pair| pair[1].low <= pair[0].high) {
            self.error(pair[1].span, format!("there are two cases for {}", pair[1].low))
                .related(pair[0].span, "the other is here");
        }
        StatementKind::Switch { value, cases, default: default.map(|(label, _)| label), body }
    }

    pub(super) fn case(&mut self, low: ExprId, high: Option<ExprId>) -> LabelId {
        let span = self.ast.exprs[low].span;
        let (label, ty) = self.place_case(span);
        let mut bound = |expression| {
            let number = self.integer_constant(expression, "a `case`")?;
            let number = self.add_integer(number, ty.filter(|&ty| ty != TypeId::ERROR)?, span);
            self.program.integer(number)
        };
        let low = bound(low);
        let high = high.map_or(low, bound);
        if let (Some(low), Some(high), Some(switch)) =
            (low, high, self.body.jumps.switches.last_mut())
        {
            switch.cases.push(Case { low, high, label, span });
        }
        label
    }

    pub(super) fn default_case(&mut self, span: Span) -> LabelId {
        let (label, _) = self.place_case(span);
        let switch = self.body.jumps.switches.last_mut();
        if let Some((_, earlier)) = switch.and_then(|switch| switch.default.replace((label, span)))
        {
            self.error(span, "this `switch` has two defaults")
                .related(earlier, "the other is here");
        }
        label
    }

    /// A label for a case, and the type of its switch.
    fn place_case(&mut self, span: Span) -> (LabelId, Option<TypeId>) {
        let jumps = &mut self.body.jumps;
        let label = jumps.add_label();
        jumps.placed_labels += 1;
        let Some(switch) = jumps.switches.last().filter(|switch| switch.nest == jumps.nest) else {
            self.error(span, "this case is outside any `switch`");
            return (label, None);
        };
        for &variable in jumps.live[switch.outer_variables..].iter().rev() {
            // An earlier label marked this one and all before it.
            if std::mem::replace(&mut self.program.variables[variable].is_bypassed, true) {
                break;
            }
        }
        (label, Some(switch.ty))
    }
}
