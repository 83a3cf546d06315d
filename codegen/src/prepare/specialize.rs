//! Puts a variant's facts into the kernel and optimizes it again.

use cranecl_ir::analysis::{Assumptions, Interval};
use cranecl_ir::{Function, Kernel, Module, Op, Query, passes};

use crate::{Error, Facts, Hooks, Variant};

/// The kernel's function as this variant sees it.
pub(super) fn specialize(
    module: &Module,
    kernel: &Kernel,
    variant: &Variant,
    hooks: &Hooks,
    assumptions: &Assumptions,
) -> Result<Function, Error> {
    let mut function = module.functions[kernel.function].clone();
    let values = (0..).zip(&variant.facts.values);
    let mut constants: Vec<(Op, u64)> =
        values.filter_map(|(index, bits)| Some((Op::Param(index), (*bits)?))).collect();
    let knows_arguments = !constants.is_empty();
    constants.extend(
        (assumptions.queries.iter())
            .filter(|(_, range)| range.min == range.max)
            .map(|&(query, range)| (Op::Query(query), range.min as u64)),
    );
    passes::substitute(&mut function, &constants);
    let options = passes::Options { inline_only_barriers: variant.inline_only_barriers };
    if knows_arguments || !variant.quick {
        passes::specialize(&mut function, module, &options, assumptions);
    }
    if !hooks.late_passes.is_empty() {
        hooks.run_late_passes(&mut function, module, kernel)?;
        passes::specialize(&mut function, module, &options, assumptions);
    }
    Ok(function)
}

/// The ranges that the facts give to each query.
pub(super) fn assumptions(facts: &Facts, sub_group_size: u8) -> Assumptions {
    let largest = if facts.small { Facts::SMALL as i64 - 1 } else { i64::MAX };
    let fitting = |number: Option<u64>| number.and_then(|number| i64::try_from(number).ok());
    let exactly = |number: Option<i64>, least: i64| Interval {
        min: number.unwrap_or(least),
        max: number.unwrap_or(largest),
    };
    let mut queries = Vec::new();
    for dimension in 0..3u8 {
        let pick = |sizes: Option<[u64; 3]>| fitting(sizes.map(|sizes| sizes[dimension as usize]));
        let (local, global) = (pick(facts.local_size), pick(facts.global_size));
        let offset = pick(facts.global_offset);
        let groups = global.zip(local).map(|(global, local)| global / local.max(1));
        let below = |count: Option<i64>| Interval { min: 0, max: count.map_or(largest, |n| n - 1) };
        let end = offset.zip(global).and_then(|(offset, global)| offset.checked_add(global));
        let mut add = |query: fn(u8) -> Query, is_known: bool, range: Interval| {
            // Without either, a `size_t` may be one that reads as negative.
            if is_known || facts.small {
                queries.push((query(dimension), range));
            }
        };
        add(Query::LocalSize, local.is_some(), exactly(local, 1));
        add(Query::EnqueuedLocalSize, local.is_some(), exactly(local, 1));
        add(Query::GlobalSize, global.is_some(), exactly(global, 1));
        add(Query::NumGroups, groups.is_some(), exactly(groups, 1));
        add(Query::GlobalOffset, offset.is_some(), exactly(offset, 0));
        add(Query::LocalId, local.or(global).is_some(), below(local.or(global)));
        add(Query::GroupId, global.is_some(), below(groups.or(global)));
        add(Query::GlobalId, end.is_some(), Interval { min: offset.unwrap_or(0), ..below(end) });
    }
    let size = i64::from(sub_group_size);
    let items = facts.local_size.and_then(|[x, y, z]| fitting(x.checked_mul(y)?.checked_mul(z)));
    queries.extend([
        (Query::MaxSubGroupSize, Interval::exactly(size)),
        (Query::SubGroupLocalId, Interval { min: 0, max: size - 1 }),
    ]);
    queries.extend(items.map(|n| (Query::SubGroupId, Interval { min: 0, max: (n - 1) / size })));
    Assumptions { queries, alias_classes: facts.alias_classes.clone() }
}
