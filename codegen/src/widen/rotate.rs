//! Repeats a loop's test at its bottom, which saves each trip a jump.

use iced_x86::{Code, FlowControl, Instruction};

use super::has_vector;
use super::writer::Writer;

/// The longest test that is repeated, with its branch.
const MAX_TEST: usize = 4;

/// If the instruction at `index` jumps back to a short integer test that ends in a branch: that test.
pub(super) fn test_at_target(instructions: &[Instruction], index: usize) -> Option<&[Instruction]> {
    let jump = Some(&instructions[index]).filter(|found| found.is_jmp_short_or_near())?;
    let earlier = &instructions[..index];
    let start = earlier.binary_search_by_key(&jump.near_branch_target(), Instruction::ip).ok()?;
    let is_plain =
        |found: &&Instruction| found.flow_control() == FlowControl::Next && !has_vector(found);
    let length = earlier[start..].iter().take(MAX_TEST - 1).take_while(is_plain).count();
    earlier.get(start..=start + length).filter(|test| test[length].is_jcc_short_or_near())
}

/// Writes `test` in place of the `jump` to it.
pub(super) fn repeat(
    writer: &mut Writer<'_>,
    test: &[Instruction],
    jump: &Instruction,
) -> Option<()> {
    let (exit, steps) = test.split_last()?;
    steps.iter().try_for_each(|step| writer.copy(step, false))?;
    let mut again = *exit;
    again.negate_condition_code();
    again.set_near_branch64(exit.next_ip());
    writer.branch(&again);
    if exit.near_branch_target() != jump.next_ip() {
        writer
            .branch(&Instruction::with_branch(Code::Jmp_rel32_64, exit.near_branch_target()).ok()?);
    }
    Some(())
}
