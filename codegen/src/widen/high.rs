//! Puts the most used spill slots in the 16 vector registers that AVX-512 adds and Cranelift lacks.
//!
//! ```text
//! movdqu  xmm3, [rsp+0x40]
//! vfmadd  xmm3, xmm1, xmm2      =>      vfmadd  xmm16, xmm1, xmm2
//! movdqu  [rsp+0x40], xmm3
//! ```
//!
//! An ordinary call may change these registers, so a slot that is live across one stays in memory.
//! A function that preserves every register never uses them, and saves them around its own calls.

use iced_x86::{Code, FlowControl, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::{FxHashMap, FxHashSet};

use super::liveness::{self, RegisterSet, Use};
use super::{Mark, is_allocators_move};

/// The numbers of the high registers.
pub(super) const HIGH: std::ops::Range<u32> = 16..32;
/// The most instructions through which a copy is followed.
const REACH: usize = 48;

/// One bit for each slot that is considered.
type SlotSet = u128;

/// Rewrites Cranelift's instructions. A copy that is no longer needed becomes a `nop`.
pub(super) fn use_high_registers(instructions: &mut [Instruction], marks: &[Mark]) {
    let registers = allocate(instructions, marks);
    if registers.is_empty() {
        return;
    }
    for found in instructions.iter_mut() {
        if let Some(&high) = slot_of(found).and_then(|slot| registers.get(&slot)) {
            let (to, from) = match found.op0_kind() {
                OpKind::Memory => (high, found.op1_register()),
                _ => (found.op0_register(), high),
            };
            replace(found, Instruction::with2(Code::Movaps_xmm_xmmm128, to, from).ok());
        }
    }
    let mut uses = liveness::uses(instructions);
    let targets = uses.iter().filter_map(|it| it.target).collect();
    let mut coalescer = Coalescer { instructions, marks, uses: &mut uses, targets };
    for index in 0..marks.len() {
        coalescer.coalesce(index);
    }
}

fn replace(found: &mut Instruction, new: Option<Instruction>) {
    let (length, end) = (found.len(), found.next_ip());
    *found = new.unwrap_or(Instruction::with(Code::Nopd));
    found.set_len(length);
    found.set_next_ip(end);
}

/// The stack offset that a spill or reload of a vector register goes to.
fn slot_of(found: &Instruction) -> Option<u64> {
    (found.memory_base() == Register::RSP && is_allocators_move(found))
        .then(|| found.memory_displacement64())
}

/// Colours the slots, the most used first.
fn allocate(instructions: &[Instruction], marks: &[Mark]) -> FxHashMap<u64, Register> {
    let slots = ranked_slots(instructions);
    if slots.is_empty() {
        return FxHashMap::default();
    }
    let bits: FxHashMap<u64, SlotSet> =
        (0..).zip(&slots).map(|(bit, &slot)| (slot, 1 << bit)).collect();
    let uses = liveness::solve(instructions, |found| {
        let bit = slot_of(found).and_then(|slot| bits.get(&slot)).copied().unwrap_or(0);
        if found.op0_kind() == OpKind::Memory { (0, bit) } else { (bit, 0) }
    });
    // What is live where each slot is written.
    let (mut conflicts, mut across_calls) = (vec![0; slots.len()], 0);
    for (index, [own, next]) in uses.array_windows().enumerate() {
        if own.writes != 0 {
            conflicts[own.writes.trailing_zeros() as usize] |= next.live_before;
        } else if marks[index] == Mark::Leaves {
            across_calls |= own.live_before;
        }
    }
    let mut registers = FxHashMap::default();
    // The slots of each register, and all that conflict with them.
    let mut colours: Vec<(SlotSet, SlotSet)> = vec![(0, 0); HIGH.len()];
    for (bit, slot) in slots.into_iter().enumerate().filter(|it| across_calls >> it.0 & 1 == 0) {
        let is_free = |it: &(SlotSet, SlotSet)| it.0 & conflicts[bit] == 0 && it.1 >> bit & 1 == 0;
        if let Some((number, colour)) = HIGH.zip(&mut colours).find(|it| is_free(it.1)) {
            *colour = (colour.0 | 1 << bit, colour.1 | conflicts[bit]);
            registers.insert(slot, Register::XMM0 + number);
        }
    }
    registers
}

/// The slots that only ever hold vector registers, by how often they are likely to be used.
fn ranked_slots(instructions: &[Instruction]) -> Vec<u64> {
    // Cold blocks follow the first return, and their jumps back are no loops.
    let is_return = |it: &Instruction| it.flow_control() == FlowControl::Return;
    let hot = instructions.iter().position(is_return).unwrap_or(0);
    let (mut weights, mut others) = (FxHashMap::<u64, u64>::default(), FxHashSet::default());
    // The starts of the loops around an instruction.
    let mut around: Vec<u64> = Vec::new();
    for (index, found) in instructions.iter().enumerate().rev() {
        around.retain(|&start| start <= found.ip());
        let target = found.near_branch_target();
        if index < hot && (1..=found.ip()).contains(&target) && !around.contains(&target) {
            around.extend((around.len() < 12).then_some(target));
        }
        match slot_of(found) {
            Some(slot) => {
                *weights.entry(slot).or_default() += u64::from(index < hot) << (3 * around.len())
            }
            None if found.memory_base() == Register::RSP => {
                others.insert(found.memory_displacement64());
            }
            None => {}
        }
    }
    let is_shared = |slot: u64| others.contains(&slot) || others.contains(&(slot + 8));
    let mut ranked: Vec<_> =
        weights.into_iter().filter(|it| it.1 > 0 && !is_shared(it.0)).collect();
    ranked.sort_unstable_by_key(|&(slot, weight)| (std::cmp::Reverse(weight), slot));
    ranked.into_iter().map(|it| it.0).take(SlotSet::BITS as usize).collect()
}

/// Removes copies between a high register and a low one whose value lives within one block.
struct Coalescer<'a> {
    instructions: &'a mut [Instruction],
    marks: &'a [Mark],
    uses: &'a mut [Use],
    /// The instructions that a branch leads to.
    targets: FxHashSet<usize>,
}

impl Coalescer<'_> {
    fn coalesce(&mut self, copy: usize) -> Option<()> {
        let (to, from) = self.as_copy(copy)?;
        let (low, high) = (to.min(from), to.max(from));
        (low < Register::XMM16 && high >= Register::XMM16).then_some(())?;
        let [low_bit, high_bit]: [RegisterSet; 2] = [low, high].map(|it| 1 << it.number());
        let is_dead = |index: &usize| self.uses[*index].live_before & low_bit == 0;
        let start = (0..=copy).rev().take(REACH).find(is_dead)?;
        let end = (copy + 1..self.uses.len()).take(REACH).find(is_dead)?;
        // A register that is read and written by one instruction may hold several values in turn.
        for index in start..end {
            let (own, after) = (self.uses[index], self.uses[index + 1].live_before);
            let is_between = [(low, high), (high, low)].map(Some).contains(&self.as_copy(index));
            let interferes = own.writes & low_bit != 0 && after & high_bit != 0
                || own.writes & high_bit != 0 && after & low_bit != 0;
            let escapes = index > start && self.targets.contains(&index)
                || own.target.is_some_and(|it| self.uses[it].live_before & low_bit != 0)
                || !matches!(
                    self.instructions[index].flow_control(),
                    FlowControl::Next | FlowControl::ConditionalBranch
                );
            let is_named = (own.reads | own.writes) & low_bit != 0;
            let is_fine = !escapes && (is_between || !interferes);
            (is_fine && (!is_named || self.takes_high_registers(index))).then_some(())?;
        }
        (self.uses[start].writes & low_bit != 0).then_some(())?;
        for index in start..end {
            let (found, own) = (&mut self.instructions[index], &mut self.uses[index]);
            // An instruction that clears a register may name any other.
            for operand in (0..found.op_count()).filter(|_| (own.reads | own.writes) & low_bit != 0)
            {
                if found.op_kind(operand) == OpKind::Register && found.op_register(operand) == low {
                    found.set_op_register(operand, high);
                }
            }
            for set in [&mut own.reads, &mut own.writes, &mut own.live_before] {
                if *set & low_bit != 0 {
                    *set = *set & !low_bit | high_bit;
                }
            }
            if self.as_copy(index) == Some((high, high)) {
                replace(&mut self.instructions[index], None);
                (self.uses[index].reads, self.uses[index].writes) = (0, 0);
            }
        }
        Some(())
    }

    /// The registers that the allocator copies to and from.
    fn as_copy(&self, index: usize) -> Option<(Register, Register)> {
        let found = &self.instructions[index];
        let registers = (found.op0_register(), found.op1_register());
        (is_allocators_move(found) && registers.0.is_xmm() && registers.1.is_xmm())
            .then_some(registers)
    }

    /// Whether an instruction will be written in the encoding of AVX-512.
    fn takes_high_registers(&self, index: usize) -> bool {
        let found = &self.instructions[index];
        match self.marks[index] {
            _ if is_allocators_move(found) => true,
            Mark::Lanewise | Mark::Foldable => true,
            Mark::Replaced(_) => {
                use Mnemonic::*;
                !matches!(found.mnemonic(), Vfmadd213ss | Vfmadd213sd | Vfmadd132ss | Vfmadd132sd)
            }
            Mark::Unmarked | Mark::Scalar | Mark::Leaves => false,
        }
    }
}
