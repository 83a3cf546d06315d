//! Makes a kernel ready for packets that are sub-groups.

use cranecl_ir::analysis::Cfg;
use cranecl_ir::edit::instructions;
use cranecl_ir::sub_group::MAX_SUB_GROUP_SIZE;
use cranecl_ir::{BinaryOp, Builder, ConvertOp, Function, Op, Query, SubGroupOp, Type, Value};
use rustc_hash::FxHashMap;

use crate::Variant;

/// Whether `function` itself has a sub-group operation, or asks about its sub-group.
pub(super) fn are_used(function: &Function) -> bool {
    if !function.values.values().any(|data| data.op.involves_sub_group()) {
        return false;
    }
    let (cfg, mut found) = (Cfg::new(function), false);
    let mut visit = |value: Value| found |= function.op(value).involves_sub_group();
    for value in instructions(function, &cfg) {
        visit(value);
        function.op(value).for_each_operand(&mut visit);
    }
    for &block in cfg.order() {
        function.blocks[block].terminator.operands().iter().copied().for_each(&mut visit);
    }
    found
}

/// Whether a sub-group may hold work-items of several rows.
pub(super) fn span_rows(variant: &Variant, size: u8) -> bool {
    variant.facts.local_size.is_none_or(|[x, y, z]| x % u64::from(size) != 0 && (y, z) != (1, 1))
}

/// Gives every reduction of a whole sub-group the largest cluster, which is how shapes know it.
pub(super) fn mark_whole_reductions(function: &mut Function, size: u8) {
    for data in function.values.values_mut() {
        if let Op::SubGroup(SubGroupOp::Reduce { cluster, .. }, _) = &mut data.op
            && *cluster >= size
        {
            *cluster = MAX_SUB_GROUP_SIZE as u8;
        }
    }
}

/// Works out local and global ids from the sub-group and the lane, so a packet need not lie in a row.
pub(super) fn derive_ids(function: &mut Function, variant: &Variant, size: u8) {
    let old_values = function.values.len();
    let asked = function.values.iter().filter_map(|(value, data)| match data.op {
        Op::Query(query @ (Query::LocalId(d) | Query::GlobalId(d))) => Some((value, query, d)),
        _ => None,
    });
    let asked: Vec<(Value, Query, u8)> = asked.collect();
    if asked.is_empty() {
        return;
    }
    let body = std::mem::take(&mut function.blocks[Function::ENTRY].values);
    let mut builder = Builder::new(function, Function::ENTRY);
    let [sub_group, lane] = [Query::SubGroupId, Query::SubGroupLocalId].map(|it| builder.query(it));
    let first = builder.binary_constant(BinaryOp::Mul, sub_group, size.into());
    let linear = builder.binary(BinaryOp::Add, first, lane);
    let mut rest = builder.convert(ConvertOp::Truncate, linear, Type::I32);
    let extents = [0, 1, 2].map(|d| match variant.facts.local_size {
        Some(sizes) => builder.int(Type::I64, sizes[usize::from(d)] as i64),
        None => builder.query(Query::LocalSize(d)),
    });
    let local = extents.map(|extent| {
        let extent = builder.convert(ConvertOp::Truncate, extent, Type::I32);
        let id = builder.binary(BinaryOp::URem, rest, extent);
        rest = builder.binary(BinaryOp::UDiv, rest, extent);
        builder.convert(ConvertOp::ZeroExtend, id, Type::I64)
    });
    let answer = |(value, query, d): (Value, Query, u8)| {
        let mut id = local[usize::from(d)];
        if query == Query::GlobalId(d) {
            let [group, offset] =
                [Query::GroupId(d), Query::GlobalOffset(d)].map(|it| builder.query(it));
            let before = builder.binary(BinaryOp::Mul, group, extents[usize::from(d)]);
            let first = builder.binary(BinaryOp::Add, before, offset);
            id = builder.binary(BinaryOp::Add, first, id);
        }
        (value, id)
    };
    let answers: FxHashMap<Value, Value> = asked.into_iter().map(answer).collect();
    function.blocks[Function::ENTRY].values.extend(body);
    let swap = |value| answers.get(&value).copied().unwrap_or(value);
    function.values.values_mut().take(old_values).for_each(|data| data.op.map_operands(swap));
    function.blocks.values_mut().for_each(|block| block.terminator.map_operands(swap));
    cranecl_ir::passes::clean_up(function);
}
