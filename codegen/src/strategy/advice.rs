//! The advice that `--explain` gives a kernel's author.

use cranecl_ir::analysis::Shape;
use cranecl_ir::edit::instructions;
use cranecl_ir::{Position, Touch};

use super::Extent;
use crate::prepare::Prepared;

/// What in the source holds the kernel back, and what could be done about it.
pub(crate) fn advice(prepared: &Prepared, extent: Extent) -> Vec<(Position, String)> {
    let mut advice = Vec::new();
    for region in &prepared.schedule.regions {
        advice.extend(region.obstacle.map(|it| (region.position, it.advice().into())));
        let (function, graph) = (&region.function, &region.graph);
        for value in instructions(function, &graph.cfg) {
            let is_hot =
                graph.definitions.block(value).is_some_and(|it| graph.loops.block_depth(it) > 0);
            if let Some(Touch { address, unit, .. }) =
                Touch::of(function.op(value)).filter(|_| is_hot)
                && let Shape::Strided(stride) = region.shapes.of(address)
                && stride.unsigned_abs() > 4 * u64::from(unit.bytes())
            {
                let text = format!(
                    "neighbouring work-items are {stride} bytes apart here; \
                     lay the data out so that they use neighbouring elements"
                );
                advice.push((function.values[value].position, text));
            }
        }
    }
    let start = prepared.schedule.regions[0].position;
    if prepared.schedule.regions.len() > 1 && extent.local_size[0] < 8 {
        advice.push((start, "the work-groups are narrow; make them a multiple of 16 wide".into()));
    }
    advice.dedup_by_key(|it| it.0.line);
    advice
}
