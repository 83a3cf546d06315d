//! Passes a profiler's samples back to the instructions that caused the wait.
//!
//! A processor that runs instructions out of order is mostly interrupted at the end of a chain of
//! dependent ones: at the addition after a slow division, say, and not at the division. So a sample is
//! shared among the instructions of its *run*, which always execute together, by a guess at what each
//! costs. One on a load stays there, since a cache miss holds up the load itself.

use std::collections::BTreeMap;

use cranecl_ir::Position;
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    Register,
};
use rustc_hash::FxHashSet;

use crate::Symbol;

struct Step {
    offset: usize,
    cost: f64,
    /// Whether it may be slow by itself: it calls, or reads the kernel's data.
    keeps_samples: bool,
    /// Whether the instruction before it need not have run before it.
    starts_run: bool,
}

impl Symbol {
    /// Shares out one unit of time for each sample that lies in this function.
    pub fn blame(&self, samples: &[usize]) -> Vec<(Position, f64)> {
        let mut counts = BTreeMap::<usize, f64>::new();
        for offset in samples
            .iter()
            .filter_map(|it| it.checked_sub(self.address))
            .filter(|&it| it < self.code.len())
        {
            *counts.entry(offset).or_default() += 1.0;
        }
        let steps = if cfg!(target_arch = "x86_64") && !counts.is_empty() {
            decode(&self.code)
        } else {
            Vec::new()
        };
        let mut shares = Vec::new();
        for (offset, count) in counts {
            let causes = causes(&steps, offset);
            let total: f64 = causes.iter().map(|it| it.cost).sum();
            shares.extend(causes.is_empty().then_some((offset, count)));
            shares.extend(causes.iter().map(|it| (it.offset, count * it.cost / total)));
        }
        shares.into_iter().map(|(offset, share)| (self.position(offset), share)).collect()
    }

    fn position(&self, offset: usize) -> Position {
        let after = self.lines.partition_point(|it| it.0 as usize <= offset);
        self.lines.get(after.saturating_sub(1)).map_or(Position::default(), |it| it.1)
    }
}

/// The steps that share a sample at `offset`.
fn causes(steps: &[Step], offset: usize) -> &[Step] {
    let after = steps.partition_point(|it| it.offset <= offset);
    let (before, rest) = steps.split_at(after);
    if before.last().is_none_or(|it| it.keeps_samples) {
        return &[];
    }
    let start = before.iter().rposition(|it| it.starts_run).unwrap_or(0);
    &steps[start..after + rest.iter().take_while(|it| !it.starts_run).count()]
}

fn decode(code: &[u8]) -> Vec<Step> {
    let instructions: Vec<Instruction> =
        Decoder::new(64, code, DecoderOptions::NONE).into_iter().collect();
    // Cold blocks lie after the first return, and the branches to and from them do not count.
    let cold = instructions
        .iter()
        .find(|it| it.flow_control() == FlowControl::Return)
        .map_or(u64::MAX, Instruction::next_ip);
    let is_branch = |it: &&Instruction| it.is_jcc_short_or_near() || it.is_jmp_short_or_near();
    let branches = instructions
        .iter()
        .filter(is_branch)
        .filter(|it| (it.ip() < cold) == (it.near_branch_target() < cold));
    let starts: FxHashSet<u64> =
        branches.flat_map(|it| [it.near_branch_target(), it.next_ip()]).collect();
    let (mut factory, mut falls_through) = (InstructionInfoFactory::new(), true);
    let describe = |instruction: &Instruction| {
        let (info, flow) = (factory.info(instruction), instruction.flow_control());
        // The frame's constants are in the cache, and the frame pointer arrives in `rdi`.
        let is_data = |it: &iced_x86::UsedMemory| {
            it.index() != Register::None
                || !matches!(
                    it.base(),
                    Register::RSP | Register::RBP | Register::RDI | Register::None
                )
        };
        let reads_data =
            info.used_memory().iter().any(|it| is_data(it) && it.access() != OpAccess::Write);
        let has_vectors = info.used_registers().iter().any(|it| it.register().is_vector_register());
        let goes_on = matches!(flow, FlowControl::Next | FlowControl::ConditionalBranch);
        Step {
            offset: instruction.ip() as usize,
            cost: cost(instruction, has_vectors),
            keeps_samples: reads_data || !goes_on,
            starts_run: !std::mem::replace(&mut falls_through, goes_on)
                || starts.contains(&instruction.ip()),
        }
    };
    instructions.iter().map(describe).collect()
}

/// The time for which an instruction takes up its unit, as a multiple of a scalar addition's.
fn cost(instruction: &Instruction, has_vectors: bool) -> f64 {
    use Mnemonic::*;
    match instruction.mnemonic() {
        _ if instruction.is_vsib() || instruction.has_lock_prefix() => 100.0,
        Div | Idiv | Divss | Divsd | Divps | Divpd | Vdivss | Vdivsd | Vdivps | Vdivpd | Sqrtss
        | Sqrtsd | Sqrtps | Sqrtpd | Vsqrtss | Vsqrtsd | Vsqrtps | Vsqrtpd => 16.0,
        _ if has_vectors => 2.0,
        _ => 1.0,
    }
}
