//! Writes the widened instructions, and mends the offsets between them.

use iced_x86::{
    Code, ConditionCode, Encoder, FlowControl, Instruction, MemoryOperand, OpKind, Register,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Widened;
use super::high::HIGH;

const PAGE: u64 = 4096;

/// A 32-bit distance that is known only at the end. It counts from the end of its instruction.
struct Distance {
    /// How far before that end it lies.
    back: usize,
    end: usize,
    /// The old offset of an instruction or a constant.
    target: u32,
    is_constant: bool,
}

pub(super) struct Writer<'a> {
    old: &'a [u8],
    /// The 128-bit parts of a register.
    parts: usize,
    bytes: Vec<u8>,
    /// Where the last instruction starts.
    last: usize,
    offsets: Vec<(u32, u32)>,
    targets: FxHashSet<u64>,
    distances: Vec<Distance>,
    encoder: Encoder,
}

impl<'a> Writer<'a> {
    pub fn new(old: &'a [u8], instructions: &[Instruction], bits: u16) -> Self {
        let is_branch = |found: &&Instruction| {
            matches!(
                found.flow_control(),
                FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch
            )
        };
        Self {
            old,
            parts: usize::from(bits / 128),
            bytes: Vec::with_capacity(old.len() * 5 / 4),
            last: 0,
            offsets: Vec::with_capacity(instructions.len()),
            targets: instructions
                .iter()
                .filter(is_branch)
                .map(Instruction::near_branch_target)
                .collect(),
            distances: Vec::new(),
            encoder: Encoder::new(64),
        }
    }

    pub fn is_target(&self, found: &Instruction) -> bool {
        self.targets.contains(&found.ip())
    }

    /// Notes that what follows stands for `found`.
    pub fn start(&mut self, found: &Instruction) {
        self.offsets.push((found.ip() as u32, self.bytes.len() as u32));
    }

    /// Writes `found` again, from its old bytes if those will do.
    pub fn copy(&mut self, found: &Instruction, is_changed: bool) -> Option<()> {
        if is_changed || found.memory_base() == Register::RSP {
            return self.encode(found);
        }
        self.last = self.bytes.len();
        self.bytes.extend_from_slice(&self.old[found.ip() as usize..found.next_ip() as usize]);
        self.refer_to_constant(found)
    }

    pub fn encode(&mut self, wanted: &Instruction) -> Option<()> {
        let mut wanted = *wanted;
        if wanted.memory_base() == Register::RSP {
            wanted.set_memory_displacement64(self.parts as u64 * wanted.memory_displacement64());
            wanted.set_memory_displ_size(1);
        }
        self.encode_as_is(&wanted)?;
        self.refer_to_constant(&wanted)
    }

    fn encode_as_is(&mut self, wanted: &Instruction) -> Option<()> {
        self.last = self.bytes.len();
        self.encoder.set_buffer(std::mem::take(&mut self.bytes));
        let outcome = self.encoder.encode(wanted, 0);
        self.bytes = self.encoder.take_buffer();
        outcome.ok().map(drop)
    }

    fn refer_to_constant(&mut self, written: &Instruction) -> Option<()> {
        if written.is_ip_rel_memory_operand() {
            let target = u32::try_from(written.ip_rel_memory_address()).ok()?;
            let back = 4 + bytes_after_distance(written)?;
            self.distances.push(Distance {
                back,
                end: self.bytes.len(),
                target,
                is_constant: true,
            });
        }
        Some(())
    }

    /// Turns the SSE instruction just written into its VEX form.
    pub fn make_vex(&mut self, found: &Instruction, repeats_destination: bool) -> Option<()> {
        let old_end = self.bytes.len();
        let mut rest = &self.bytes[self.last..];
        let mut take = |accept: &dyn Fn(u8) -> bool| {
            rest.split_first().filter(|(byte, _)| accept(**byte)).map(|(&byte, tail)| {
                rest = tail;
                byte
            })
        };
        let prefix = take(&|byte| matches!(byte, 0x66 | 0xf2 | 0xf3));
        let implied = [None, Some(0x66), Some(0xf3), Some(0xf2)]
            .iter()
            .position(|&known| known == prefix)? as u8;
        let rex = take(&|byte| byte >> 4 == 4).unwrap_or(0x40);
        take(&|byte| byte == 0x0f)?;
        let source = if repeats_destination { found.op0_register().number() as u8 } else { 0 };
        let tail = ((!source & 15) << 3) | implied;
        let vex = match rex & 0b1011 {
            0 => vec![0xc5, ((!rex & 4) << 5) | tail],
            _ => vec![0xc4, ((!rex & 7) << 5) | 1, ((rex & 8) << 4) | tail],
        };
        let opcode = old_end - rest.len();
        self.bytes.splice(self.last..opcode, vex);
        if let Some(distance) = self.distances.last_mut().filter(|distance| distance.end == old_end)
        {
            distance.end = self.bytes.len();
        }
        Some(())
    }

    /// Sets the length bit of the VEX instruction just written.
    pub fn make_wide(&mut self) -> Option<()> {
        let byte = match self.bytes[self.last] {
            0xc5 => 1,
            0xc4 => 2,
            _ => return None,
        };
        self.bytes[self.last + byte] |= 4;
        Some(())
    }

    /// `vzeroupper`, without which SSE code in the rest of the process would run slowly.
    pub fn clear_upper_halves(&mut self) {
        self.bytes.extend([0xc5, 0xf8, 0x77]);
    }

    /// Makes room for the spill slots and aligns them. Each page is touched in turn, so that a
    /// large frame cannot step over the stack's guard.
    pub fn open_frame(&mut self, old_size: u64) -> Option<()> {
        let size = old_size * self.parts as u64;
        let top = MemoryOperand::with_base(Register::RSP);
        for _ in 0..(size + 128) / PAGE {
            self.encode_as_is(
                &Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, PAGE as i32).ok()?,
            )?;
            self.encode_as_is(&Instruction::with2(Code::Or_rm32_imm8, top, 0).ok()?)?;
        }
        let rest = size.saturating_sub((size + 128) / PAGE * PAGE);
        self.encode_as_is(
            &Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, rest as i32).ok()?,
        )?;
        self.encode_as_is(&Instruction::with2(Code::And_rm64_imm8, Register::RSP, -64).ok()?)
    }

    /// Saves the high registers on the stack for the time of a `call`.
    pub fn keeping_high_registers(
        &mut self,
        call: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let size = 64 * HIGH.len() as i32;
        let places = || {
            let place = |offset| MemoryOperand::with_base_displ(Register::RSP, offset);
            HIGH.map(|number| Register::ZMM0 + number).zip((0..).step_by(64).map(place))
        };
        self.encode_as_is(&Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, size).ok()?)?;
        for (register, place) in places() {
            let code = Code::EVEX_Vmovups_zmmm512_k1z_zmm;
            self.encode_as_is(&Instruction::with2(code, place, register).ok()?)?;
        }
        call(self)?;
        for (register, place) in places() {
            let code = Code::EVEX_Vmovups_zmm_k1z_zmmm512;
            self.encode_as_is(&Instruction::with2(code, register, place).ok()?)?;
        }
        self.encode_as_is(&Instruction::with2(Code::Add_rm64_imm32, Register::RSP, size).ok()?)
    }

    pub fn branch(&mut self, found: &Instruction) {
        let target = found.near_branch_target() as u32;
        let condition = match found.condition_code() {
            ConditionCode::None => None,
            code => Some(code as u8 - ConditionCode::o as u8),
        };
        let known = self.offsets.binary_search_by_key(&target, |offsets| offsets.0).ok();
        let short =
            known.map(|index| i64::from(self.offsets[index].1) - self.bytes.len() as i64 - 2);
        if let Some(distance) = short.and_then(|distance| i8::try_from(distance).ok()) {
            return self.bytes.extend([condition.map_or(0xeb, |code| 0x70 | code), distance as u8]);
        }
        match condition {
            Some(code) => self.bytes.extend([0x0f, 0x80 | code, 0, 0, 0, 0]),
            None => self.bytes.extend([0xe9, 0, 0, 0, 0]),
        }
        self.distances.push(Distance {
            back: 4,
            end: self.bytes.len(),
            target,
            is_constant: false,
        });
    }

    /// Adds the constants, once for each part, and fills in the distances.
    pub fn finish(mut self) -> Widened {
        let code_size = self.bytes.len();
        self.bytes.resize(code_size.next_multiple_of(16 * self.parts), 0xcc);
        let mut constants = FxHashMap::default();
        for Distance { back, end, target, is_constant } in self.distances {
            let target = if is_constant {
                *constants.entry(target).or_insert_with(|| {
                    let part = self.old[target as usize..].iter().copied().chain([0; 16]).take(16);
                    self.bytes.extend(part.cycle().take(16 * self.parts));
                    self.bytes.len() - 16 * self.parts
                })
            } else {
                self.offsets[self.offsets.partition_point(|offsets| offsets.0 < target)].1 as usize
            };
            let distance = target.wrapping_sub(end) as u32;
            self.bytes[end - back..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        Widened { bytes: self.bytes, code_size, offsets: self.offsets }
    }
}

/// The size of what follows a memory operand's distance: an immediate or a fourth register.
fn bytes_after_distance(found: &Instruction) -> Option<usize> {
    use OpKind::*;
    match found.op_kind(found.op_count() - 1) {
        _ if found.op_count() == 4 => Some(1),
        Register | Memory => Some(0),
        Immediate8 | Immediate8to16 | Immediate8to32 | Immediate8to64 => Some(1),
        Immediate16 => Some(2),
        Immediate32 | Immediate32to64 => Some(4),
        _ => None,
    }
}
