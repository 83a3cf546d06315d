//! Warns of a barrier that some work-items of a group may not reach.

use cranecl_ir::analysis::{Axis, Graph, Inputs, Shape, Shapes};
use cranecl_ir::{Block, Function, Module, Op, Position, Terminator, passes};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::diagnostics::Warning;
use crate::source::Span;

/// Looks at each kernel once its helpers are inlined. `spans` has the span of each position.
pub fn find_divergent_barriers(
    module: &Module,
    spans: &FxHashMap<Position, Span>,
    context: &mut Context,
) {
    let has_barrier = |it: &Function| it.values.values().any(|it| it.op == Op::Barrier);
    if !module.functions.values().any(has_barrier) {
        return;
    }
    let mut module = module.clone();
    if passes::optimize(&mut module, &passes::Options::default()).is_err() {
        return;
    }
    let mut found = std::collections::BTreeMap::new();
    for kernel in &module.kernels {
        let function = &mut module.functions[kernel.function];
        let graph = passes::canonicalize(function);
        let is_spanned =
            |&axis: &u8| kernel.required_local_size.is_none_or(|it| it[usize::from(axis)] > 1);
        for axis in (0..3).filter(is_spanned).filter(|_| !graph.loops.is_irreducible()) {
            let inputs = Inputs { axis: Axis::Dimension(axis), ..Inputs::default() };
            let shapes = Shapes::new(function, &graph, inputs);
            let partial =
                graph.cfg.order().iter().filter(|&&it| !shapes.is_tangled() && !shapes.is_full(it));
            for &block in partial {
                let values = function.blocks[block].values.iter().map(|&it| &function.values[it]);
                for barrier in values.filter(|it| it.op == Op::Barrier) {
                    let cause = || cause(function, &graph, &shapes, block);
                    found.entry(barrier.position.in_source()).or_insert_with(cause);
                }
            }
        }
    }
    for (barrier, cause) in found {
        let Some(&span) = spans.get(&barrier) else { continue };
        let report = context.diagnostics.lint(
            Warning::Barrier,
            span,
            "some work-items may not reach this barrier",
        );
        report.note("all work-items of a group must reach a barrier, or none");
        if let Some(&span) = cause.and_then(|it| spans.get(&it)) {
            report.related(span, "this condition depends on the work-item");
        }
    }
}

/// The position of the nearest divergent branch that dominates `block`.
fn cause(function: &Function, graph: &Graph, shapes: &Shapes, block: Block) -> Option<Position> {
    let mut above =
        std::iter::successors(graph.dominators.parent(block), |&it| graph.dominators.parent(it));
    above.find_map(|it| match function.blocks[it].terminator {
        Terminator::Branch(condition, ..) if shapes.of(condition) != Shape::UNIFORM => {
            Some(function.values[condition].position.in_source())
        }
        _ => None,
    })
}
