//! Which vector registers of Cranelift's code hold a value that is still needed.

use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess,
};

/// One bit for each vector register.
pub(super) type RegisterSet = u16;

/// What one instruction does to the vector registers.
#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    /// Those that it or a later instruction reads before writing them.
    pub live_before: RegisterSet,
    /// The index of the instruction that it may branch to.
    pub target: Option<usize>,
}

/// Calls neither take nor give vectors, so they count as no use.
pub(super) fn uses(instructions: &[Instruction]) -> Vec<Use> {
    let mut factory = InstructionInfoFactory::new();
    let mut uses: Vec<Use> =
        instructions.iter().map(|found| use_of(found, instructions, &mut factory)).collect();
    // Each round carries liveness around one more level of loops.
    loop {
        let (mut following, mut is_settled) = (0, true);
        for (index, found) in instructions.iter().enumerate().rev() {
            let falls_through = !matches!(
                found.flow_control(),
                FlowControl::UnconditionalBranch | FlowControl::Return | FlowControl::Exception
            );
            let Use { reads, writes, live_before, target } = uses[index];
            let after = target.map_or(0, |target| uses[target].live_before)
                | if falls_through { following } else { 0 };
            following = reads | (after & !writes);
            is_settled &= following == live_before;
            uses[index].live_before = following;
        }
        if is_settled {
            return uses;
        }
    }
}

fn use_of(found: &Instruction, all: &[Instruction], factory: &mut InstructionInfoFactory) -> Use {
    let mut result = Use::default();
    if found.is_jcc_short_or_near() || found.is_jmp_short_or_near() {
        result.target = all.binary_search_by_key(&found.near_branch_target(), Instruction::ip).ok();
    }
    let mut vectors =
        (0..found.op_count()).filter(|&operand| found.op_register(operand).is_xmm()).peekable();
    if vectors.peek().is_none() {
        return result;
    }
    let options =
        InstructionInfoOptions::NO_MEMORY_USAGE | InstructionInfoOptions::NO_REGISTER_USAGE;
    let info = factory.info_options(found, options);
    // A register less itself is no way to clear one here: it may be a placeholder.
    let clears = matches!(found.mnemonic(), Mnemonic::Vpxor | Mnemonic::Vxorps | Mnemonic::Vxorpd);
    for operand in vectors {
        let bit = 1 << found.op_register(operand).number();
        match info.op_access(operand) {
            OpAccess::None if clears => {}
            OpAccess::None | OpAccess::Read | OpAccess::CondRead => result.reads |= bit,
            OpAccess::Write => result.writes |= bit,
            _ => (result.reads, result.writes) = (result.reads | bit, result.writes | bit),
        }
    }
    result
}
