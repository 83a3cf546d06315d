//! Finds cycles of calls, which OpenCL C forbids.

use cranelift_entity::SecondaryMap;

use super::Checker;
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

impl Checker<'_, '_> {
    pub(super) fn report_recursion(&mut self) {
        let mut visits = SecondaryMap::<FunctionId, Visit>::new();
        // Each function on the way, and how many of its calls have been followed.
        let mut path = Vec::new();
        for root in self.program.functions.keys() {
            if let Visit::New = visits[root] {
                visits[root] = Visit::Open(0);
                path.push((root, 0));
            }
            while let Some((caller, followed)) = path.last_mut() {
                let Some(&(callee, span)) = self.program.functions[*caller].calls.get(*followed)
                else {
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
                        self.report_cycle(&path[depth..], span);
                        visits[callee] = Visit::Done;
                    }
                    Visit::Done => {}
                }
            }
        }
    }

    fn report_cycle(&mut self, cycle: &[(FunctionId, usize)], closing_call: Span) {
        let name = |id: FunctionId| self.function_name(id);
        let step = |&(caller, followed): &(FunctionId, usize)| {
            let (callee, span) = self.program.functions[caller].calls[followed - 1];
            (span, format!("{} calls {} here", name(caller), name(callee)))
        };
        let steps: Vec<_> =
            cycle[..cycle.len() - 1].iter().take(MAX_SHOWN_CALLS).map(step).collect();
        let message = format!("{} calls itself", name(cycle[0].0));
        let report = self.error(closing_call, message);
        report.note("OpenCL C does not allow recursion");
        for (span, text) in steps {
            report.related(span, text);
        }
    }
}
