//! Which vector registers of Cranelift's code hold a value that is still needed.

use std::ops::{BitAnd, BitOr, Not};

use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess,
};

/// One bit for each vector register.
pub(super) type RegisterSet = u32;

/// What one instruction does to the vector registers, or to some other set of places.
#[derive(Clone, Copy)]
pub(super) struct Use<Set = RegisterSet> {
    pub reads: Set,
    pub writes: Set,
    /// Those that it or a later instruction reads before writing them.
    pub live_before: Set,
    /// The index of the instruction that it may branch to.
    pub target: Option<usize>,
}

/// Calls neither take nor give vectors, so they count as no use.
pub(super) fn uses(instructions: &[Instruction]) -> Vec<Use> {
    let mut factory = InstructionInfoFactory::new();
    solve(instructions, |found| registers_of(found, &mut factory))
}

/// `touched` gives what an instruction reads and what it writes.
pub(super) fn solve<Set>(
    instructions: &[Instruction],
    mut touched: impl FnMut(&Instruction) -> (Set, Set),
) -> Vec<Use<Set>>
where
    Set: Copy + Default + Eq + BitOr<Output = Set> + BitAnd<Output = Set> + Not<Output = Set>,
{
    let none = Set::default();
    let describe = |found: &Instruction| {
        let (reads, writes) = touched(found);
        let is_branch = found.is_jcc_short_or_near() || found.is_jmp_short_or_near();
        let find =
            || instructions.binary_search_by_key(&found.near_branch_target(), Instruction::ip);
        Use { reads, writes, live_before: none, target: is_branch.then(find).and_then(Result::ok) }
    };
    let mut uses: Vec<Use<Set>> = instructions.iter().map(describe).collect();
    // Each round carries liveness around one more level of loops.
    loop {
        let (mut following, mut is_settled) = (none, true);
        for (index, found) in instructions.iter().enumerate().rev() {
            let falls_through = !matches!(
                found.flow_control(),
                FlowControl::UnconditionalBranch | FlowControl::Return | FlowControl::Exception
            );
            let Use { reads, writes, live_before, target } = uses[index];
            let after = target.map_or(none, |target| uses[target].live_before)
                | if falls_through { following } else { none };
            following = reads | (after & !writes);
            is_settled &= following == live_before;
            uses[index].live_before = following;
        }
        if is_settled {
            return uses;
        }
    }
}

fn registers_of(
    found: &Instruction,
    factory: &mut InstructionInfoFactory,
) -> (RegisterSet, RegisterSet) {
    let (mut reads, mut writes) = (0, 0);
    let mut vectors =
        (0..found.op_count()).filter(|&operand| found.op_register(operand).is_xmm()).peekable();
    if vectors.peek().is_none() {
        return (0, 0);
    }
    let options =
        InstructionInfoOptions::NO_MEMORY_USAGE | InstructionInfoOptions::NO_REGISTER_USAGE;
    let info = factory.info_options(found, options);
    // `x - x` does not count as clearing a register, since the subtraction may be a placeholder
    // that reads `x`.
    let clears = matches!(found.mnemonic(), Mnemonic::Vpxor | Mnemonic::Vxorps | Mnemonic::Vxorpd);
    for operand in vectors {
        let bit = 1 << found.op_register(operand).number();
        match info.op_access(operand) {
            OpAccess::None if clears => {}
            OpAccess::None | OpAccess::Read | OpAccess::CondRead => reads |= bit,
            OpAccess::Write => writes |= bit,
            _ => (reads, writes) = (reads | bit, writes | bit),
        }
    }
    (reads, writes)
}
