//! Refuses recursion and assembly where a kernel can reach them.
//!
//! In a unit that is linked later, a function with either that none of the unit's kernels reaches
//! only gets a warning. It loses its body, so calling it from another unit fails to link.

use cranecl_ir::{Function, Linkage};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::Unit;
use crate::diagnostics::{Report, Warning};
use crate::program::FunctionId;
use crate::source::Span;

/// How many calls of a cycle are shown beside the one that closes it.
const MAX_SHOWN_CALLS: usize = 4;

#[derive(Clone, Copy, Default)]
enum Visit {
    #[default]
    New,
    /// At this depth of the path.
    Open(usize),
    Done,
}

impl Unit<'_, '_> {
    pub(super) fn refuse_forbidden(&mut self) {
        let is_root = |id: &FunctionId| {
            !self.context.options.is_linked_later || self.program.functions[*id].kernel.is_some()
        };
        let (mut reached, mut work) =
            (EntitySet::new(), self.program.functions.keys().filter(is_root).collect::<Vec<_>>());
        while let Some(id) = work.pop() {
            if reached.insert(id) {
                work.extend(self.calls[id].iter().map(|it| it.0));
            }
        }
        for (id, span) in std::mem::take(&mut self.assembly) {
            self.refuse(id, &reached, span, "inline assembly is not supported".into());
        }
        self.find_cycles(&reached);
    }

    fn refuse(
        &mut self,
        id: FunctionId,
        reached: &EntitySet<FunctionId>,
        span: Span,
        message: String,
    ) -> &mut Report {
        if reached.contains(id) {
            return self.context.diagnostics.error(span, message);
        }
        for (_, &lowered) in self.functions.iter().filter(|it| it.0.0 == id) {
            let function = &mut self.module.functions[lowered];
            *function =
                Function::new(&function.name, function.params.clone(), function.results.clone());
            function.linkage = Linkage::Imported;
            self.escapes.retain(|it| it.0 != lowered);
        }
        self.context
            .diagnostics
            .lint(Warning::LeftOut, span, message)
            .note("the function is left out, so no other unit can call it")
    }

    fn find_cycles(&mut self, reached: &EntitySet<FunctionId>) {
        let mut visits = SecondaryMap::<FunctionId, Visit>::new();
        // Each function on the way, and how many of its calls have been followed.
        let mut path = Vec::new();
        for root in self.program.functions.keys() {
            if let Visit::New = visits[root] {
                visits[root] = Visit::Open(0);
                path.push((root, 0));
            }
            while let Some((caller, followed)) = path.last_mut() {
                let Some(&(callee, span)) = self.calls[*caller].get(*followed) else {
                    visits[*caller] = Visit::Done;
                    path.pop();
                    continue;
                };
                *followed += 1;
                match visits[callee] {
                    Visit::New => {
                        visits[callee] = Visit::Open(path.len());
                        path.push((callee, 0));
                    }
                    Visit::Open(depth) => {
                        self.report_cycle(&path[depth..], reached, span);
                        visits[callee] = Visit::Done;
                    }
                    Visit::Done => {}
                }
            }
        }
    }

    fn report_cycle(
        &mut self,
        cycle: &[(FunctionId, usize)],
        reached: &EntitySet<FunctionId>,
        closing_call: Span,
    ) {
        let name = |id: FunctionId| match &self.context.symbols[self.program.functions[id].name] {
            "" => "the block".into(),
            name => format!("`{name}`"),
        };
        let step = |&(caller, followed): &(FunctionId, usize)| {
            let (callee, span) = self.calls[caller][followed - 1];
            (span, format!("{} calls {} here", name(caller), name(callee)))
        };
        let steps: Vec<_> =
            cycle[..cycle.len() - 1].iter().take(MAX_SHOWN_CALLS).map(step).collect();
        let message = format!("{} calls itself", name(cycle[0].0));
        let report = self.refuse(cycle[0].0, reached, closing_call, message);
        report.note("OpenCL C does not allow recursion");
        for (span, text) in steps {
            report.related(span, text);
        }
    }
}
