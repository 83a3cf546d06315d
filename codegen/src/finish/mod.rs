//! The last passes over vectorized IR, after which each instruction has a direct translation.

mod legalize;
mod logic;
mod narrow;
mod park;
mod place;
mod prefetch;
mod ramps;
mod tiles;

use cranecl_ir::analysis::{Cfg, Graph};
use cranecl_ir::{BinaryOp, Effect, Function, Op, PacketOp, Position, passes};

use crate::frame::Layout;
use crate::target::Machine;

pub(crate) fn finish(
    function: &mut Function,
    machine: Machine,
    is_quick: bool,
    layout: &mut Layout,
    remarks: &mut Vec<(Position, String)>,
) {
    passes::clean_up(function);
    let mut graph = Graph::new(function);
    count_lanes(function, &graph.cfg);
    if machine.is_wide && !is_quick {
        let remark = |it: Position| (it.in_source(), "the lanes stay 8 or 16 bits wide".into());
        remarks.extend(narrow::narrow(function, &graph, machine).into_iter().map(remark));
    }
    ramps::test_ends(function, &graph.cfg);
    legalize::legalize(function, &graph.cfg, machine);
    if machine.has_evex {
        logic::merge_logic(function, &graph.cfg);
    }
    if machine.is_wide && !is_quick {
        prefetch::prefetch(function, &graph);
    }
    place::place(function, &mut graph, machine);
    if !is_quick {
        tiles::load_tiles_once(function, &mut graph, machine);
    }
    park::park(function, &graph, layout);
}

/// Folding can leave arithmetic with nothing but one-lane operands, which then has one lane too.
fn count_lanes(function: &mut Function, cfg: &Cfg) {
    for &block in cfg.order() {
        for index in 0..function.blocks[block].values.len() {
            let value = function.blocks[block].values[index];
            if let Op::Packet(PacketOp::Accumulate, ref pair) = *function.op(value)
                && pair.iter().any(|&it| function.values[it].lanes == 1)
            {
                function.values[value].op = Op::Binary(BinaryOp::Add, pair[0], pair[1]);
            }
            let op = function.op(value);
            if op.effect() == Effect::Pure && !matches!(op, Op::Packet(..)) {
                let mut lanes = 1;
                op.for_each_operand(|operand| lanes = lanes.max(function.values[operand].lanes));
                function.values[value].lanes = lanes;
            }
        }
    }
}

/// Whether `op` wants this operand in all lanes, if it has lanes itself.
fn takes_lanes(op: &Op, index: usize, machine: Machine) -> bool {
    use BinaryOp::{SShr, Shl, UShr};
    match op {
        Op::Binary(Shl | UShr | SShr, ..) => index == 0 || machine.is_wide,
        Op::Packet(PacketOp::Load(..) | PacketOp::Store(..), _) => index > 0,
        Op::Packet(PacketOp::MaskedLoad | PacketOp::MaskedStore, _) => index > 0,
        Op::Packet(PacketOp::Splat | PacketOp::Build | PacketOp::Interleave(_), _)
        | Op::Result(..)
        | Op::Phi(_) => false,
        _ => true,
    }
}
