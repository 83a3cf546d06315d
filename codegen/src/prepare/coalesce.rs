//! Joins adjacent accesses of one work-item, such as the components of a `uchar4` or a `float4`.
//!
//! Across a packet each of them is strided or scattered, and so is moved lane by lane. Joined, the
//! same work moves up to 16 bytes, and often the packet becomes contiguous.

use cranecl_ir::analysis::{Aliasing, Assumptions, Axis, Graph, Shape, Shapes};
use cranecl_ir::edit::rewrite_block;
use cranecl_ir::{
    Access, BinaryOp, Block, Builder, Cell, ConvertOp, Function, Op, PacketOp, Space, Type,
    UnaryOp, Value,
};
use rustc_hash::FxHashMap;

use super::narrow::ExactAddresses;
use super::runs::{Member, Run, anchor, find_runs};

/// Gives the commonest length, 4, 8 or 16, of the runs of adjacent cells; 0 if there is none.
pub(super) fn coalesce(
    function: &mut Function,
    mut exact: Option<&mut ExactAddresses>,
    assumptions: &Assumptions,
) -> u8 {
    let graph = Graph::new(function);
    let shapes = Shapes::estimate(function, &graph, Axis::X);
    let aliasing = Aliasing::new(function, &graph.cfg, assumptions);
    let (mut replacements, mut cells) = (FxHashMap::default(), [0; 3]);
    for &block in graph.cfg.order() {
        let (weight, mut within) = (1 << (4 * graph.loops.block_depth(block).min(4)), 0_usize);
        let runs = find_runs(function, block, &aliasing, |first, adjacent| {
            let count = joined_count(first, adjacent, shapes.of(first.base)).max(1);
            if within == 0 && adjacent >= 4 {
                within = 1 << adjacent.ilog2();
                cells[adjacent.ilog2() as usize - 2] += weight * within;
            }
            within = within.saturating_sub(count);
            count
        });
        if !runs.is_empty() {
            join_runs(function, block, &runs, exact.as_deref_mut(), &mut replacements);
        }
    }
    let commonest =
        (0..3).max_by_key(|&it| cells[it]).filter(|&it| cells[it] > 0).map_or(0, |it| 4 << it);
    if replacements.is_empty() {
        return commonest;
    }
    let replace = |value| replacements.get(&value).copied().unwrap_or(value);
    function.values.values_mut().for_each(|data| data.op.map_operands(replace));
    function.blocks.values_mut().for_each(|data| data.terminator.map_operands(replace));
    commonest
}

/// How many of the `adjacent` accesses from `first` on are joined: they fill 2, 4, 8 or 16 bytes, or
/// are the three of each work-item's pixel or point.
fn joined_count(first: &Member, adjacent: usize, base: Shape) -> usize {
    let room = match base {
        Shape::Strided(stride) => stride.unsigned_abs(),
        Shape::Varying => 16,
    };
    let size = first.access.cell.bytes();
    let bytes = (adjacent as u64 * u64::from(size)).min(room).min(16);
    let is_triple = match base {
        Shape::Strided(stride) => adjacent >= 3 && stride == 3 * i64::from(size),
        Shape::Varying => adjacent == 3 && first.stored.is_none(),
    };
    if is_triple && size <= 4 && first.access.space != Space::Private {
        return 3;
    }
    // Private arrays are better served by interleaving.
    if size == 8 || first.access.space == Space::Private {
        1
    } else {
        (1 << bytes.max(1).ilog2()) / size as usize
    }
}

fn join_runs(
    function: &mut Function,
    block: Block,
    runs: &[Run],
    mut exact: Option<&mut ExactAddresses>,
    replacements: &mut FxHashMap<Value, Value>,
) {
    let mut members = FxHashMap::default();
    for run in runs {
        let anchor = anchor(run).place;
        members.extend(run.iter().map(|m| (m.value, (m.place == anchor).then_some((run, m)))));
    }
    rewrite_block(function, block, |builder, value| {
        let Some(&anchor) = members.get(&value) else { return true };
        if let Some((run, member)) = anchor {
            let address = builder.ptr_offset(member.base, run[0].displacement);
            let joined = match member.stored {
                _ if run.len() == 3 => triple(builder, run, address, replacements),
                Some(_) => store_run(builder, run, address),
                None => load_run(builder, run, address, replacements),
            };
            if let Some(exact) = &mut exact {
                exact.insert(joined, (exact[&value].0, run[0].displacement - member.displacement));
            }
        }
        false
    });
}

fn triple(
    builder: &mut Builder<'_>,
    run: &Run,
    address: Value,
    replacements: &mut FxHashMap<Value, Value>,
) -> Value {
    let cell = run[0].access.cell;
    if run[0].stored.is_some() {
        let stored = run.iter().filter_map(|it| it.stored).map(|it| builder.bitcast(it, cell.ty()));
        let operands: Vec<Value> = [address].into_iter().chain(stored).collect();
        return builder.packet(PacketOp::StoreTriple(cell), &operands, Type::Void, 1);
    }
    let load = builder.packet(PacketOp::LoadTriple(cell), &[address], Type::Void, 1);
    let parts: Vec<Value> =
        (0..3).map(|index| builder.push(Op::Result(load, index), cell.ty())).collect();
    for (member, part) in run.iter().zip(parts) {
        replacements.insert(
            member.value,
            if member.access.cell == cell {
                part
            } else {
                as_cell(builder, part, member.access.cell)
            },
        );
    }
    load
}

/// What a load of `cell` gives for the low bits of `word`.
fn as_cell(builder: &mut Builder<'_>, word: Value, cell: Cell) -> Value {
    match cell {
        Cell::U8 => builder.binary_constant(BinaryOp::And, word, 0xff),
        Cell::U16 => builder.binary_constant(BinaryOp::And, word, 0xffff),
        Cell::S8 => builder.unary(UnaryOp::Extend8, word),
        Cell::S16 => builder.unary(UnaryOp::Extend16, word),
        _ => builder.bitcast(word, cell.ty()),
    }
}

/// The access that moves all of a run of up to 8 bytes; none for 16.
fn joined_access(run: &Run) -> Option<Access> {
    let cell = match run.len() as u32 * run[0].access.cell.bytes() {
        2 => Cell::U16,
        4 => Cell::I32,
        8 => Cell::I64,
        _ => return None,
    };
    Some(Access::new(cell, run[0].access.space))
}

fn load_run(
    builder: &mut Builder<'_>,
    run: &Run,
    address: Value,
    replacements: &mut FxHashMap<Value, Value>,
) -> Value {
    let (load, words) = match joined_access(run) {
        None => {
            let load = builder.packet(PacketOp::LoadQuad, &[address], Type::Void, 1);
            (load, (0..4).map(|index| builder.push(Op::Result(load, index), Type::I32)).collect())
        }
        Some(access) if access.cell == Cell::I64 => {
            let load = builder.load(access, address);
            let high = builder.binary_constant(BinaryOp::UShr, load, 32);
            (
                load,
                [load, high].map(|v| builder.convert(ConvertOp::Truncate, v, Type::I32)).to_vec(),
            )
        }
        Some(access) => {
            let load = builder.load(access, address);
            (load, vec![load])
        }
    };
    for (index, member) in run.iter().enumerate() {
        let cell = member.access.cell;
        let byte = index * cell.bytes() as usize;
        let shifted = builder.binary_constant(BinaryOp::UShr, words[byte / 4], byte as i64 % 4 * 8);
        replacements.insert(member.value, as_cell(builder, shifted, cell));
    }
    load
}

fn store_run(builder: &mut Builder<'_>, run: &Run, address: Value) -> Value {
    let bits = 8 * i64::from(run[0].access.cell.bytes());
    let mut words = Vec::new();
    for members in run.chunks(32 / bits as usize) {
        let mut word = builder.int(Type::I32, 0);
        for (index, stored) in (0..).zip(members.iter().filter_map(|member| member.stored)) {
            let part = builder.bitcast(stored, Type::I32);
            let part = builder.binary_constant(BinaryOp::And, part, (1 << bits) - 1);
            let part = builder.binary_constant(BinaryOp::Shl, part, index * bits);
            word = builder.binary(BinaryOp::Or, word, part);
        }
        words.push(word);
    }
    let Some(access) = joined_access(run) else {
        words.insert(0, address);
        return builder.packet(PacketOp::StoreQuad, &words, Type::Void, 1);
    };
    let mut stored = words[0];
    if access.cell == Cell::I64 {
        let [low, high] =
            [0, 1].map(|i| builder.convert(ConvertOp::ZeroExtend, words[i], Type::I64));
        let high = builder.binary_constant(BinaryOp::Shl, high, 32);
        stored = builder.binary(BinaryOp::Or, low, high);
    }
    builder.push(Op::Store(access, address, stored), Type::Void)
}
