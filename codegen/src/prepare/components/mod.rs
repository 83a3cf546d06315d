//! Lanes from components: packs the scalarized vectors of one work-item into registers again.
//!
//! ```text
//! a0 = load p      a1 = load p + 4   ...           a = load p           (four lanes)
//! b0 = a0 * s      b1 = a1 * s       ...     =>    b = a * s
//! ```
//!
//! A pack's instruction is added where its last member is, and later users take their lane from it.
//! The scalar members stay until nothing uses them. So no instruction has to move, but for the loads
//! and stores of a run.

mod packs;

use cranecl_ir::analysis::{Aliasing, Assumptions, Graph};
use cranecl_ir::edit::{incoming, incoming_mut, instructions, rewrite_block};
use cranecl_ir::{Builder, Cell, Condition, ConvertOp, Function, Op, PacketOp, Type, Value};
use rustc_hash::FxHashMap;

use super::narrow::ExactAddresses;
use super::runs::{Member, Run, anchor, find_runs};
use super::tuples::{Tuple, operand_tuples};
use crate::target::Machine;
use packs::Packs;

/// Loads and stores fill whole registers of `machine`, and other packs are padded to do so. The function has no barrier.
pub(super) fn pack(
    function: &mut Function,
    exact: &mut ExactAddresses,
    assumptions: &Assumptions,
    machine: Machine,
) {
    let graph = Graph::new(function);
    let aliasing = Aliasing::new(function, &graph.cfg, assumptions);
    let count = |_: &Member, adjacent: usize| {
        Some(1 << adjacent.ilog2()).filter(|&it| it >= machine.lanes()).unwrap_or(1)
    };
    let runs =
        graph.cfg.order().iter().flat_map(|&block| find_runs(function, block, &aliasing, count));
    let runs = runs.filter(|run| run.iter().all(|it| it.access.cell == run[0].access.cell));
    let (stores, loads): (Vec<Run>, Vec<Run>) = runs.partition(|run| run[0].stored.is_some());
    let stored: Vec<Tuple> =
        stores.iter().map(|run| run.iter().filter_map(|it| it.stored).collect()).collect();
    let loaded = loads.iter().map(|run| run.iter().map(|it| it.value).collect()).collect();
    let packs = packs::find(function, &graph, machine, loaded, &stored);

    // For each member of a run: the run, its tuple or pack, and whether the access is made there.
    let mut accesses = FxHashMap::default();
    for (index, run) in loads.iter().enumerate().chain(stores.iter().enumerate()) {
        let anchor = anchor(run).place;
        accesses.extend(
            run.iter().map(|it| {
                (it.value, (run, index, (it.place == anchor).then_some(it.displacement)))
            }),
        );
    }
    let tuples: Vec<Vec<Tuple>> =
        packs.members.iter().map(|pack| operand_tuples(function, pack)).collect();
    let phis: Vec<Value> = instructions(function, &graph.cfg)
        .filter(|&it| matches!(function.op(it), Op::Phi(_)))
        .collect();
    let mut missing: Vec<usize> = packs.members.iter().map(Tuple::len).collect();
    let mut packer = Packer {
        vectors: vec![None; packs.members.len()],
        packs: &packs,
        least_lanes: machine.lanes(),
    };
    for &block in graph.cfg.order() {
        rewrite_block(function, block, |builder, value| {
            if let Some(&(run, index, anchor)) = accesses.get(&value) {
                if let Some(displacement) = anchor {
                    let joined = packer.access(builder, run, index, &stored);
                    exact.insert(joined, (exact[&value].0, run[0].displacement - displacement));
                }
                return false;
            }
            if let Some((pack, _)) = packs.places[value] {
                missing[pack] -= 1;
                if missing[pack] == 0 {
                    packer.vectors[pack] = Some(packer.instruction(builder, value, &tuples[pack]));
                }
            }
            let mut op = builder.function.op(value).clone();
            if !matches!(op, Op::Phi(_)) {
                op.map_operands(|operand| packer.scalar(builder, operand));
                builder.function.values[value].op = op;
            }
            true
        });
        let mut terminator = function.blocks[block].terminator.clone();
        terminator
            .map_operands(|operand| packer.scalar(&mut Builder::new(function, block), operand));
        function.blocks[block].terminator = terminator;
    }
    for phi in phis {
        let pack = packs.places[phi].filter(|it| it.1 == 0).map(|it| it.0);
        for (edge, (from, value)) in incoming(function, phi).to_vec().into_iter().enumerate() {
            let builder = &mut Builder::new(function, from);
            let scalar = packer.scalar(builder, value);
            incoming_mut(builder.function, phi)[edge].1 = scalar;
            if let Some(pack) = pack {
                let lanes = packer.vector(builder, &tuples[pack][edge]);
                builder.add_incoming(
                    packer.vectors[pack].expect("every pack has been made"),
                    from,
                    lanes,
                );
            }
        }
    }
}

struct Packer<'a> {
    packs: &'a Packs,
    /// The value of each pack that has been made.
    vectors: Vec<Option<Value>>,
    least_lanes: usize,
}

impl Packer<'_> {
    /// `index` is that of the pack that a run loads, or of the tuple that it stores.
    fn access(
        &mut self,
        builder: &mut Builder<'_>,
        run: &Run,
        index: usize,
        stored: &[Tuple],
    ) -> Value {
        let (cell, lanes): (Cell, u8) = (run[0].access.cell, run.len() as u8);
        let address = builder.ptr_offset(run[0].base, run[0].displacement);
        if run[0].stored.is_some() {
            let value = self.vector(builder, &stored[index]);
            return builder.packet(
                PacketOp::StoreRun(cell, lanes),
                &[address, value],
                Type::Void,
                lanes,
            );
        }
        *self.vectors[index].insert(builder.packet(
            PacketOp::LoadRun(cell, lanes),
            &[address],
            cell.ty(),
            lanes,
        ))
    }

    /// The instruction of `member` for whole tuples. A phi gets its operands later.
    fn instruction(&self, builder: &mut Builder<'_>, member: Value, tuples: &[Tuple]) -> Value {
        let (mut op, ty) = (builder.function.op(member).clone(), builder.ty(member));
        if let Op::Phi(_) = op {
            let phi = builder.push(Op::Phi(Vec::new()), ty);
            builder.function.values[phi].lanes = tuples[0].len().max(self.least_lanes) as u8;
            return phi;
        }
        let mut tuples = tuples.iter();
        op.map_operands(|_| self.vector(builder, tuples.next().expect("one for each operand")));
        builder.push(op, ty)
    }

    /// The vector that holds `value` by now, and its lane there.
    fn source(&self, value: Value) -> Option<(Value, u8)> {
        let (pack, lane) = self.packs.places[value]?;
        Some((self.vectors[pack]?, lane))
    }

    fn scalar(&self, builder: &mut Builder<'_>, value: Value) -> Value {
        let Some((vector, lane)) = self.source(value) else { return value };
        as_numbers(builder, &[vector], |builder, it| {
            builder.packet(PacketOp::Lane(lane), it, builder.ty(it[0]), 1)
        })
    }

    fn vector(&self, builder: &mut Builder<'_>, tuple: &[Value]) -> Value {
        let lanes = tuple.len().max(self.least_lanes) as u8;
        let build = |builder: &mut Builder<'_>, it: &[Value]| {
            let padded: Vec<Value> = it.iter().copied().cycle().take(lanes.into()).collect();
            builder.packet(PacketOp::Build, &padded, builder.ty(it[0]), lanes)
        };
        let sources: Vec<_> = tuple.iter().map(|&value| self.source(value)).collect();
        let mut vectors: Vec<Value> = sources.iter().flatten().map(|it| it.0).collect();
        vectors.sort_unstable();
        vectors.dedup();
        let others: Vec<Value> =
            tuple.iter().zip(&sources).filter(|it| it.1.is_none()).map(|it| *it.0).collect();
        let are_others_alike = others.iter().all(|&it| it == others[0]);
        if vectors.len() > 2 || !are_others_alike {
            let scalars: Vec<Value> =
                tuple.iter().map(|&value| self.scalar(builder, value)).collect();
            return as_numbers(builder, &scalars, build);
        }
        // Each vector is permuted, and then gives the lanes that come from it.
        let mut result = others.first().copied();
        for vector in vectors {
            let picks =
                || sources.iter().map(|source| source.filter(|it| it.0 == vector).map(|it| it.1));
            let mut own = vector;
            if builder.function.values[vector].lanes != lanes
                || (0..).zip(picks()).any(|(own, it)| it.is_some_and(|it| it != own))
            {
                let pattern = (0..)
                    .zip(picks())
                    .map(|(own, it)| u64::from(it.unwrap_or(own)) << (4 * own))
                    .sum();
                own = as_numbers(builder, &[vector], |builder, it| {
                    builder.packet(PacketOp::Pick(pattern), it, builder.ty(it[0]), lanes)
                });
            }
            result = Some(result.map_or(own, |earlier| {
                let taken: Vec<Value> =
                    picks().map(|it| builder.int(Type::Bool, it.is_some().into())).collect();
                let taken = as_numbers(builder, &taken, build);
                builder.select(taken, own, earlier)
            }));
        }
        result.expect("a tuple has lanes")
    }
}

/// Applies `moves`, which moves lanes about, to `values`. `Bool`s go through it as integers.
fn as_numbers(
    builder: &mut Builder<'_>,
    values: &[Value],
    moves: impl FnOnce(&mut Builder<'_>, &[Value]) -> Value,
) -> Value {
    if builder.ty(values[0]) != Type::Bool {
        return moves(builder, values);
    }
    let numbers: Vec<Value> =
        values.iter().map(|&it| builder.convert(ConvertOp::SignExtend, it, Type::I32)).collect();
    let (moved, zero) = (moves(builder, &numbers), builder.int(Type::I32, 0));
    builder.compare(Condition::SLt, moved, zero)
}
