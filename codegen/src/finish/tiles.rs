//! Keeps a tile in registers: what every trip of a loop loads from one place is loaded before it.
//!
//! ```text
//! for each row:                          b = load tile[k]
//!     b = load tile[k]           =>      for each row:
//!     sum[row] += a[row][k] * b              sum[row] += a[row][k] * b
//! ```
//!
//! It matters for the loops over packets, which the optimizer never sees.

use cranecl_ir::analysis::{Graph, Loop};
use cranecl_ir::{Effect, Function, Op, PacketOp, Spread, Unit, Value};

use crate::frame::header;
use crate::target::Machine;

/// The registers that are left to the loop's own values.
const WORKING_REGISTERS: u64 = 16;

/// The addresses have been moved out of the loops already.
pub(super) fn load_tiles_once(function: &mut Function, graph: &mut Graph, machine: Machine) {
    for id in graph.loops.iter() {
        let header = graph.loops.header(id);
        let mut entries = graph.loops.entries(id, &graph.cfg);
        let (Some(before), None) = (entries.next(), entries.next()) else { continue };
        // Only then is the header sure to run, so that its loads may as well come sooner.
        if function.blocks[before].terminator.successors().len() > 1 {
            continue;
        }
        drop(entries);
        let Some(written) = written_memory(function, graph, id) else { continue };
        let mut room = (machine.all_registers() - WORKING_REGISTERS) * machine.lanes() as u64;
        let mut values = std::mem::take(&mut function.blocks[header].values);
        values.retain(|&value| {
            let data = &function.values[value];
            let Op::Packet(PacketOp::Load(Unit::Cell(cell), Spread::Strided(_)), ref address) =
                data.op
            else {
                return true;
            };
            let words = u64::from(data.lanes) * u64::from(cell.bytes().div_ceil(4));
            let stays = !graph.is_invariant(id, address[0])
                || words > room
                || memory_of(function, address[0]).is_none_or(|it| written.contains(&it));
            if !stays {
                room -= words;
                function.blocks[before].values.push(value);
                graph.definitions.set(value, before);
            }
            stays
        });
        function.blocks[header].values = values;
    }
}

/// Kinds of memory that never overlap.
#[derive(Clone, Copy, PartialEq)]
enum Memory {
    /// It holds the `local` variables.
    Frame,
    /// They hold the values that cross barriers.
    Contexts,
    Arguments,
}

fn memory_of(function: &Function, mut address: Value) -> Option<Memory> {
    loop {
        address = match *function.op(address) {
            Op::PtrAdd(base, _) => base,
            Op::Packet(PacketOp::Element { .. }, ref operands) => operands[0],
            Op::Packet(PacketOp::Frame, _) => return Some(Memory::Frame),
            Op::Packet(PacketOp::FrameWord(word), _) if word == header!(contexts) => {
                return Some(Memory::Contexts);
            }
            Op::Packet(PacketOp::FrameWord(_), _) => return Some(Memory::Arguments),
            _ => return None,
        }
    }
}

/// What a loop with no other inside it writes. None if that is unknown, or if it may be waiting for
/// another thread to write.
fn written_memory(function: &Function, graph: &Graph, id: Loop) -> Option<Vec<Memory>> {
    let mut written = Vec::new();
    for &block in graph.loops.blocks(id) {
        (graph.loops.innermost(block) == Some(id)).then_some(())?;
        for op in function.blocks[block].values.iter().map(|&it| function.op(it)) {
            let address = match op {
                Op::Store(_, address, _) => *address,
                Op::Packet(PacketOp::Store(..) | PacketOp::MaskedStore, operands) => operands[0],
                Op::Packet(PacketOp::Prefetch, _) => continue,
                _ if op.effect() != Effect::Writes => continue,
                _ => return None,
            };
            let memory = memory_of(function, address)?;
            written.extend((!written.contains(&memory)).then_some(memory));
        }
    }
    Some(written)
}
