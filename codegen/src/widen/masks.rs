//! Writes 512-bit instructions, whose comparisons and blends go through the mask registers.
//!
//! Cranelift believes that a comparison fills a vector register. Here it fills a mask register,
//! and the vector is *materialized lazily*. Blends and tests take the mask register, and the vector
//! is filled only before an instruction that needs the vector itself, or where control flow meets.

use iced_x86::{Code, Code::*, FlowControl, Instruction, Mnemonic::*, OpKind, Register};

use super::kinds::at_512_bits;
use super::liveness::{self, RegisterSet, Use};
use super::mark::copy_memory;
use super::writer::Writer;

/// A mask register that stands for a vector register.
#[derive(Clone, Copy)]
struct Mirror {
    mask: Register,
    /// The bytes of the vector that each bit stands for.
    lane: u8,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The vector should hold the bits, spread over its lanes, and holds something stale.
    Stale,
    /// It holds them.
    Filled,
    /// The bits are only the signs of its lanes.
    Signs,
}

pub(super) struct Masks<'a> {
    instructions: &'a [Instruction],
    uses: Vec<Use>,
    /// The instruction that is being rewritten.
    index: usize,
    mirrors: [Option<Mirror>; 32],
    /// How many mask registers have been handed out.
    turn: u32,
    /// The last operand of [`Self::resize`], which must survive the search for the next.
    recent: Register,
}

impl<'a> Masks<'a> {
    pub fn new(instructions: &'a [Instruction]) -> Self {
        let uses = liveness::uses(instructions);
        Self { instructions, uses, index: 0, mirrors: [None; 32], turn: 0, recent: Register::None }
    }

    /// Moves on to an instruction. Branches to it bring no mask registers.
    pub fn arrive(&mut self, writer: &mut Writer<'_>, index: usize) -> Option<()> {
        self.index = index;
        if writer.is_target(&self.instructions[index]) {
            self.materialize(writer, self.uses[index].live_before)?;
            self.forget(RegisterSet::MAX);
        }
        Some(())
    }

    /// Prepares for an instruction that knows nothing of mask registers.
    pub fn make_way(&mut self, writer: &mut Writer<'_>, found: &Instruction) -> Option<()> {
        let Use { reads, writes, live_before, target } = self.uses[self.index];
        let at_target = target.map_or(0, |target| self.uses[target].live_before);
        let (needed, lost) = match found.flow_control() {
            FlowControl::Next => (reads, writes),
            FlowControl::ConditionalBranch => (at_target, 0),
            _ => (live_before, RegisterSet::MAX),
        };
        self.materialize(writer, needed)?;
        self.forget(lost);
        Some(())
    }

    /// Writes what does the work of `wanted`, a 256-bit instruction on operands twice as long.
    pub fn write(&mut self, writer: &mut Writer<'_>, mut wanted: Instruction) -> Option<()> {
        wanted.set_memory_displ_size(wanted.memory_displ_size().min(1));
        match wanted.mnemonic() {
            Vcmpps | Vpcmpeqd | Vpcmpgtd => return self.compare(writer, wanted, 4),
            Vcmppd | Vpcmpeqq | Vpcmpgtq => return self.compare(writer, wanted, 8),
            Vpblendvb => return self.blend(writer, wanted, 1),
            Vblendvps => return self.blend(writer, wanted, 4),
            Vblendvpd => return self.blend(writer, wanted, 8),
            Vmovmskps => return self.take_bits(writer, &wanted, 4),
            Vmovmskpd => return self.take_bits(writer, &wanted, 8),
            Vpmaskmovd => return self.masked_move(writer, &wanted),
            Kunpckbw => return self.resize(writer, wanted, 8, 4),
            Kshiftrw => return self.resize(writer, wanted, 4, 8),
            _ => {}
        }
        wanted.set_code(at_512_bits(&wanted)?);
        let on_masks = match wanted.mnemonic() {
            Vpandd => Some(VEX_Kandw_kr_kr_kr),
            Vpandnd => Some(VEX_Kandnw_kr_kr_kr),
            Vpord => Some(VEX_Korw_kr_kr_kr),
            Vpxord => Some(VEX_Kxorw_kr_kr_kr),
            _ => None,
        };
        let stale = |operand| self.mirror(wanted.op_register(operand)).filter(Mirror::is_stale);
        match (on_masks, stale(1), stale(2)) {
            (Some(code), Some(a), Some(b)) if a.lane == b.lane => {
                let mask = self.free_mask(writer)?;
                writer.encode(&Instruction::with3(code, mask, a.mask, b.mask).ok()?)?;
                self.mirrors[wanted.op0_register().number()] = Some(Mirror { mask, ..a });
                return Some(());
            }
            (_, Some(copied), _) if wanted.mnemonic() == Vmovups && is_vector(&wanted, 0) => {
                self.mirrors[wanted.op0_register().number()] = Some(copied);
                return Some(());
            }
            _ => self.materialize(writer, self.uses[self.index].reads)?,
        }
        self.forget(self.uses[self.index].writes);
        writer.encode(&wanted)
    }

    fn compare(&mut self, writer: &mut Writer<'_>, mut new: Instruction, lane: u8) -> Option<()> {
        self.materialize(writer, self.uses[self.index].reads)?;
        let mask = self.free_mask(writer)?;
        self.mirrors[new.op0_register().number()] =
            Some(Mirror { mask, lane, state: State::Stale });
        new.set_code(at_512_bits(&new)?);
        new.set_op0_register(mask);
        writer.encode(&new)
    }

    fn blend(&mut self, writer: &mut Writer<'_>, mut new: Instruction, lane: u8) -> Option<()> {
        self.materialize(writer, set_of(&new, 1) | set_of(&new, 2))?;
        let Mirror { mask, lane, .. } = self.mask_of(writer, new.op3_register(), lane, true)?;
        new.set_code(match lane {
            1 => EVEX_Vpblendmb_zmm_k1z_zmm_zmmm512,
            4 => EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32,
            _ => EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64,
        });
        new.set_op3_register(Register::None);
        new.set_op_mask(mask);
        self.forget(set_of(&new, 0));
        writer.encode(&new)
    }

    fn take_bits(&mut self, writer: &mut Writer<'_>, old: &Instruction, lane: u8) -> Option<()> {
        let mask = self.mask_of(writer, old.op1_register(), lane, false)?.mask;
        let bits = old.op0_register().full_register32();
        let code = if lane == 4 { VEX_Kmovw_r32_kr } else { VEX_Kmovb_r32_kr };
        writer.encode(&Instruction::with2(code, bits, mask).ok()?)
    }

    /// An instruction on mask registers that makes a mask for lanes of another size.
    fn resize(
        &mut self,
        writer: &mut Writer<'_>,
        mut new: Instruction,
        from: u8,
        to: u8,
    ) -> Option<()> {
        for operand in 1..if new.op2_kind() == OpKind::Immediate8 { 2 } else { 3 } {
            let vector = Some(new.op_register(operand)).filter(|register| register.is_zmm())?;
            self.recent = self.mask_of(writer, vector, from, false)?.mask;
            new.set_op_register(operand, self.recent);
        }
        let mask = self.free_mask(writer)?;
        let mirror = Mirror { mask, lane: to, state: State::Stale };
        self.mirrors[new.op0_register().number()] = Some(mirror);
        new.set_op0_register(mask);
        writer.encode(&new)
    }

    /// A load or store whose second operand says which lanes take part.
    fn masked_move(&mut self, writer: &mut Writer<'_>, old: &Instruction) -> Option<()> {
        let is_load = is_vector(old, 0);
        self.materialize(writer, set_of(old, 2))?;
        let Mirror { mask, lane, .. } = self.mask_of(writer, old.op1_register(), 4, true)?;
        let mut new = Instruction::with(match (is_load, lane) {
            (true, 4) => EVEX_Vmovups_zmm_k1z_zmmm512,
            (true, _) => EVEX_Vmovupd_zmm_k1z_zmmm512,
            (false, 4) => EVEX_Vmovups_zmmm512_k1z_zmm,
            (false, _) => EVEX_Vmovupd_zmmm512_k1z_zmm,
        });
        copy_memory(old, &mut new);
        for (to, from) in [(0, 0), (1, 2)] {
            new.set_op_kind(to, old.op_kind(from));
            new.set_op_register(to, old.op_register(from));
        }
        new.set_op_mask(mask);
        new.set_zeroing_masking(is_load);
        self.forget(self.uses[self.index].writes);
        writer.encode(&new)
    }

    /// A mask register with the signs of a vector's lanes, or of longer lanes that are all alike.
    fn mask_of(
        &mut self,
        writer: &mut Writer<'_>,
        vector: Register,
        lane: u8,
        may_be_longer: bool,
    ) -> Option<Mirror> {
        if let Some(known) = self.mirror(vector)
            && (known.lane == lane
                || (may_be_longer && known.lane > lane && known.state != State::Signs))
        {
            return Some(known);
        }
        self.materialize(writer, 1 << vector.number())?;
        let code = match lane {
            1 => EVEX_Vpmovb2m_kr_zmm,
            4 => EVEX_Vpmovd2m_kr_zmm,
            _ => EVEX_Vpmovq2m_kr_zmm,
        };
        let mask = self.free_mask(writer)?;
        writer.encode(&Instruction::with2(code, mask, vector).ok()?)?;
        Some(*self.mirrors[vector.number()].insert(Mirror { mask, lane, state: State::Signs }))
    }

    /// A mask register to overwrite. If all stand for live vectors, they give way in turn.
    fn free_mask(&mut self, writer: &mut Writer<'_>) -> Option<Register> {
        let live = self.uses[self.index].live_before;
        self.forget(!live);
        let masks = (self.turn..self.turn + 7).map(|turn| Register::K1 + turn % 7);
        let mut masks = masks.filter(|&mask| mask != self.recent);
        let mask = masks.clone().find(|&mask| self.holders(mask) == 0).or(masks.next())?;
        self.turn += 1;
        let holders = self.holders(mask);
        self.materialize(writer, holders)?;
        self.forget(holders);
        Some(mask)
    }

    /// Fills those of the vector registers that are stale. The flags stay as they are.
    fn materialize(&mut self, writer: &mut Writer<'_>, vectors: RegisterSet) -> Option<()> {
        for (number, mirror) in (0u32..).zip(&mut self.mirrors) {
            let Some(mirror) = mirror.as_mut().filter(|_| vectors >> number & 1 == 1) else {
                continue;
            };
            if mirror.is_stale() {
                let code: Code =
                    if mirror.lane == 4 { EVEX_Vpmovm2d_zmm_kr } else { EVEX_Vpmovm2q_zmm_kr };
                let fill = Instruction::with2(code, Register::ZMM0 + number, mirror.mask).ok()?;
                writer.encode(&fill)?;
                mirror.state = State::Filled;
            }
        }
        Some(())
    }

    fn forget(&mut self, mut vectors: RegisterSet) {
        while vectors != 0 {
            self.mirrors[vectors.trailing_zeros() as usize] = None;
            vectors &= vectors - 1;
        }
    }

    fn mirror(&self, register: Register) -> Option<Mirror> {
        self.mirrors[register.is_zmm().then(|| register.number())?]
    }

    /// The vector registers that `mask` stands for.
    fn holders(&self, mask: Register) -> RegisterSet {
        let holds = |number: &usize| self.mirrors[*number].is_some_and(|known| known.mask == mask);
        (0..self.mirrors.len()).filter(holds).map(|number| 1 << number).sum()
    }
}

impl Mirror {
    fn is_stale(&self) -> bool {
        self.state == State::Stale
    }
}

fn is_vector(instruction: &Instruction, operand: u32) -> bool {
    instruction.op_kind(operand) == OpKind::Register && instruction.op_register(operand).is_zmm()
}

fn set_of(instruction: &Instruction, operand: u32) -> RegisterSet {
    match is_vector(instruction, operand) {
        true => 1 << instruction.op_register(operand).number(),
        false => 0,
    }
}
