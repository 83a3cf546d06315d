//! Re-encodes Cranelift's 128-bit code for 256-bit or 512-bit registers.
//!
//! Invariant: each vector that Cranelift saw stands for two or four 128-bit parts, and each
//! instruction is one of these, by its [`Mark`] and the table in `operations`:
//!
//! - lanewise: it does the same to every part, and only its length changes;
//! - scalar: it is meant for the lowest part or for no vector at all, and stays;
//! - a placeholder for an instruction that crosses the parts, or that Cranelift lacks;
//! - the register allocator's copy, spill or reload, which takes the whole register.
//!
//! The stack holds nothing but spills, so scaling every offset from `rsp` scales every slot.
//! Anything else is an error, and the kernel is compiled again for narrower registers.

mod high;
mod kinds;
mod liveness;
mod mark;
mod masks;
mod rotate;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use mark::{Mark, Operand, Placeholder, Replacement};

use iced_x86::{
    Code, Decoder, DecoderOptions, EncodingKind, FlowControl, Instruction, Mnemonic, OpKind,
    Register,
};

use kinds::widens;
use masks::Masks;
use writer::Writer;

/// Widened code, with its constants after it.
pub(crate) struct Widened {
    pub bytes: Vec<u8>,
    pub code_size: usize,
    /// The old and new offset of each instruction.
    pub offsets: Vec<(u32, u32)>,
}

/// The instruction that could not be widened.
pub(crate) struct Refusal(pub String);

/// Widens a function to registers of `bits`. `mark_at` is asked about ascending offsets.
/// `preserves` says that its callers expect every register back.
pub(crate) fn widen(
    code: &[u8],
    bits: u16,
    preserves: bool,
    mut mark_at: impl FnMut(u32) -> Mark,
) -> Result<Widened, Refusal> {
    let mut instructions = decode(code)?;
    let marks: Vec<Mark> = instructions.iter().map(|found| mark_at(found.ip() as u32)).collect();
    if bits == 512 && !preserves {
        high::use_high_registers(&mut instructions, &marks);
    }
    let mut writer = Writer::new(code, &instructions, bits);
    let mut masks = (bits == 512).then(|| Masks::new(&instructions));
    let mut folded = None;
    for (index, (found, &mark)) in instructions.iter().zip(&marks).enumerate() {
        let refusal = || Refusal(found.to_string());
        if let Some(masks) = &mut masks {
            masks.arrive(&mut writer, index).ok_or_else(refusal)?;
        }
        writer.start(found);
        let mut found = *found;
        if found.code() == Code::Nopd {
            continue;
        } else if let Some(load) = folded.take() {
            fold(&load, &mut found);
        } else if (mark == Mark::Foldable || mark.is_broadcast())
            && let Some(user) = instructions.get(index + 1)
            && can_fold(&found, user, marks[index + 1])
            && !writer.is_target(user)
        {
            found.set_is_broadcast(mark.is_broadcast());
            folded = Some(found);
            continue;
        }
        let is_changed = !found.eq_all_bits(&instructions[index]);
        if let Some(test) = rotate::test_at_target(&instructions, index) {
            (masks.as_mut().map_or(Some(()), |masks| masks.make_way(&mut writer, &found)))
                .and_then(|()| rotate::repeat(&mut writer, test, &found))
                .ok_or_else(refusal)?;
            continue;
        }
        let saves = preserves && mark == Mark::Leaves && found.is_call_near_indirect();
        match &mut masks {
            Some(masks) if saves => writer.keeping_high_registers(|writer| {
                rewrite_for_512(writer, masks, &found, mark, is_changed)
            }),
            Some(masks) => rewrite_for_512(&mut writer, masks, &found, mark, is_changed),
            None => rewrite(&mut writer, &found, mark, is_changed),
        }
        .ok_or_else(refusal)?;
    }
    Ok(writer.finish())
}

/// The instructions, which end where nothing falls or jumps any further. Constants follow.
fn decode(code: &[u8]) -> Result<Vec<Instruction>, Refusal> {
    let (mut instructions, mut reach) = (Vec::new(), 0);
    for found in &mut Decoder::new(64, code, DecoderOptions::NONE) {
        instructions.push(found);
        reach = reach.max(found.near_branch_target());
        match found.flow_control() {
            FlowControl::IndirectBranch | FlowControl::Call => {
                return Err(Refusal(found.to_string()));
            }
            FlowControl::Return | FlowControl::UnconditionalBranch | FlowControl::Exception => {
                if found.is_invalid() {
                    return Err(Refusal(found.to_string()));
                }
                if reach < found.next_ip() {
                    break;
                }
            }
            _ => {}
        }
    }
    Ok(instructions)
}

fn rewrite(
    writer: &mut Writer<'_>,
    found: &Instruction,
    mark: Mark,
    is_changed: bool,
) -> Option<()> {
    let mnemonic = found.mnemonic();
    if !has_vector(found) {
        match found.flow_control() {
            FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch => {
                writer.branch(found)
            }
            FlowControl::Return | FlowControl::IndirectCall if mark == Mark::Leaves => {
                writer.clear_upper_halves();
                writer.copy(found, false)?;
            }
            _ if found.op0_register() == Register::RSP => match found.code() {
                Code::Sub_rm64_imm8 | Code::Sub_rm64_imm32 => {
                    writer.open_frame(found.immediate(1))?
                }
                // The frame pointer brings `rsp` back.
                Code::Add_rm64_imm8 | Code::Add_rm64_imm32 => {}
                _ if found.op1_register() == Register::RBP => writer.copy(found, false)?,
                _ => return None,
            },
            _ => writer.copy(found, false)?,
        }
        return Some(());
    }
    let has_memory = found.op_kinds().any(|kind| kind == OpKind::Memory);
    if found.encoding() == EncodingKind::Legacy {
        let is_allocators = is_allocators_move(found);
        if !is_allocators && mark != Mark::Scalar {
            return None;
        }
        writer.copy(found, false)?;
        writer.make_vex(found, kinds::repeats_destination(mnemonic, has_memory)?)?;
        return if is_allocators { writer.make_wide() } else { Some(()) };
    }
    match mark {
        Mark::Scalar => writer.copy(found, is_changed),
        Mark::Replaced(replacement) if replacement.replaces(found) => {
            match replacement.apply(found, 256) {
                Some(wanted) => writer.encode(&wanted),
                None => Some(()),
            }
        }
        Mark::Lanewise | Mark::Foldable if widens(found) => {
            writer.copy(found, is_changed)?;
            writer.make_wide()
        }
        _ => None,
    }
}

/// What is not widened is written as for 256 bits, and all else goes through `masks`.
fn rewrite_for_512(
    writer: &mut Writer<'_>,
    masks: &mut Masks<'_>,
    found: &Instruction,
    mark: Mark,
    is_changed: bool,
) -> Option<()> {
    let mut wanted = *found;
    let has_vector = has_vector(found);
    let is_legacy = found.encoding() == EncodingKind::Legacy;
    match mark {
        _ if has_vector && is_allocators_move(found) => {
            wanted.set_code(Code::VEX_Vmovups_xmm_xmmm128)
        }
        _ if !has_vector || is_legacy || mark == Mark::Scalar => {
            masks.make_way(writer, found)?;
            return rewrite(writer, found, mark, is_changed);
        }
        Mark::Replaced(replacement) if replacement.replaces(found) => {
            return replacement.apply(found, 512).map_or(Some(()), |new| match new.code() {
                Code::Prefetcht1_m8 => writer.encode(&new),
                _ => masks.write(writer, new),
            });
        }
        Mark::Lanewise | Mark::Foldable if widens(found) => {}
        _ => return None,
    }
    for operand in (0..found.op_count()).filter(|&operand| found.op_register(operand).is_xmm()) {
        wanted.set_op_register(operand, mark::resized(found.op_register(operand), 512));
    }
    masks.write(writer, wanted)
}

fn has_vector(found: &Instruction) -> bool {
    (0..found.op_count()).any(|operand| found.op_register(operand).is_xmm())
}

/// Whether `found` is a copy, spill or reload of the register allocator.
fn is_allocators_move(found: &Instruction) -> bool {
    let has_memory = found.op_kinds().any(|kind| kind == OpKind::Memory);
    kinds::is_legacy_move(found.mnemonic()) && (!has_memory || found.memory_base() == Register::RSP)
}

/// Whether `user` reads what `load` loaded just once, as the operand that may be memory.
fn can_fold(load: &Instruction, user: &Instruction, mark: Mark) -> bool {
    let loaded = load.op0_register();
    if matches!(load.code(), Code::Mov_r32_rm32 | Code::Mov_r64_rm64)
        && load.op1_kind() == OpKind::Memory
    {
        let inserts = matches!(user.mnemonic(), Mnemonic::Vpinsrd | Mnemonic::Vpinsrq);
        return inserts && user.op2_register() == loaded && load.memory_base() != Register::RSP;
    }
    let is_load = load.encoding() == EncodingKind::VEX && load.op1_kind() == OpKind::Memory;
    let takes_memory = match mark {
        Mark::Replaced(replacement) => replacement.replaces(user) && replacement.can_fold(),
        Mark::Lanewise => widens(user),
        _ => false,
    };
    let overwrites_operand = kinds::is_fused(user.mnemonic()) && user.op0_register() == loaded;
    is_load
        && takes_memory
        && user.op2_register() == loaded
        && user.op1_register() != loaded
        && user.op3_register() != loaded
        && !overwrites_operand
}

/// Makes `load` the memory operand of `user`. Cranelift itself folds no load that leads, however
/// indirectly, to a value with two uses.
fn fold(load: &Instruction, user: &mut Instruction) {
    user.set_op2_kind(OpKind::Memory);
    user.set_op2_register(Register::None);
    mark::copy_memory(load, user);
}
