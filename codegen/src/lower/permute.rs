//! Moves lanes about, within and between registers, as 32-bit words.

use cranecl_ir::{Type, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use iced_x86::Code;
use smallvec::SmallVec;

use super::{Lowerer, Registers, register_type};
use crate::widen::{Operand::*, Placeholder};

/// For each word of a register, the word that it takes; none if any will do.
type Picks = SmallVec<[Option<usize>; 16]>;

impl Lowerer<'_> {
    /// Gives each of `lanes` the lane of `numbers` that `source_of` names.
    pub(super) fn pick(
        &mut self,
        numbers: Value,
        lanes: u8,
        source_of: impl Fn(usize) -> usize,
    ) -> Registers {
        let sources = self.words(numbers, self.source.values[numbers].lanes.max(lanes));
        self.pick_from(&sources, self.source.ty(numbers), lanes, source_of)
    }

    /// See [`PacketOp::Interleave`](cranecl_ir::PacketOp::Interleave).
    pub(super) fn interleave(&mut self, values: &[Value], skipped: usize, lanes: u8) -> Registers {
        // The first lane of each value among the sources, and how many it has there.
        let (mut sources, mut places, mut total) = (Registers::new(), Vec::new(), 0);
        for (index, &value) in values.iter().enumerate() {
            let count = usize::from(self.source.values[value].lanes).max(self.machine.lanes());
            let earlier = values[..index].iter().position(|&it| it == value);
            places.push(earlier.map_or((total, count), |it| places[it]));
            if earlier.is_none() {
                sources.extend(self.words(value, count as u8));
                total += count;
            }
        }
        self.pick_from(&sources, self.source.ty(values[0]), lanes, |lane| {
            let (first, count) = places[(skipped + lane) % values.len()];
            first + (skipped + lane) / values.len() % count
        })
    }

    fn pick_from(
        &mut self,
        sources: &[clif::Value],
        ty: Type,
        lanes: u8,
        source_of: impl Fn(usize) -> usize,
    ) -> Registers {
        let (per_lane, per_register) = (ty.bits() as usize / 32, self.machine.lanes());
        let source_word = |word: usize| {
            let lane = source_of(word / per_lane);
            // A splat has fewer registers than the value that it was folded from.
            (lane * per_lane + word % per_lane) % (sources.len() * per_register)
        };
        let mut made: Vec<(Vec<usize>, clif::Value)> = Vec::new();
        for first in (0..usize::from(lanes) * per_lane).step_by(per_register) {
            let words: Vec<usize> = (first..first + per_register).map(source_word).collect();
            let same = made.iter().find(|(known, _)| *known == words).map(|it| it.1);
            let register = same.unwrap_or_else(|| self.gather_words(sources, &words));
            made.push((words, register));
        }
        made.into_iter().map(|it| it.1).collect()
    }

    /// See [`PacketOp::Lane`](cranecl_ir::PacketOp::Lane).
    pub(super) fn lane(&mut self, value: Value, lane: u8) -> clif::Value {
        let (ty, lanes) = (register_type(self.source.ty(value)), self.source.values[value].lanes);
        let (part, parts) = (lane / ty.lane_count() as u8, self.register_bytes() as u8 / 16);
        let register = self.registers(value, lanes)[usize::from(part / parts)];
        let part = self.part(register, part % parts);
        self.scalar_ins().extractlane(part, lane % ty.lane_count() as u8)
    }

    /// See [`PacketOp::Build`](cranecl_ir::PacketOp::Build).
    pub(super) fn build(&mut self, scalars: &[Value]) -> Registers {
        let (source, ty) = (self.source, register_type(self.source.ty(scalars[0])));
        let in_part = ty.lane_count() as usize;
        let in_register = in_part * self.register_bytes() / 16;
        let register = |scalars: &[Value]| {
            if let Some(bits) =
                scalars.iter().map(|&it| source.as_constant(it)).collect::<Option<Vec<u64>>>()
            {
                return self.constant(ty, |lane| bits[lane]);
            }
            let part = |scalars: &[Value]| {
                let first = self.scalar(scalars[0]);
                let first = self.scalar_ins().scalar_to_vector(ty, first);
                (1..).zip(&scalars[1..]).fold(first, |part, (lane, &scalar)| {
                    let scalar = self.scalar(scalar);
                    self.scalar_ins().insertlane(part, scalar, lane)
                })
            };
            let parts: Registers = scalars.chunks(in_part).map(part).collect();
            self.join_parts(&parts)
        };
        scalars.chunks(in_register).map(register).collect()
    }

    /// See [`PacketOp::Permute`](cranecl_ir::PacketOp::Permute). It assumes registers of eight
    /// words: no strategy gives 512 bits to a sub-group that is narrow enough to come here.
    pub(super) fn permute(&mut self, numbers: Value, indices: Value, lanes: u8) -> Registers {
        let [sources, indices] = [numbers, indices].map(|value| self.words(value, lanes));
        let permute = |indices: clif::Value| {
            let mut result = self.permute_words(sources[0], indices);
            for (number, &source) in (1..).zip(&sources[1..]) {
                let last_before = self.constant(types::I32X4, |_| 8 * number - 1);
                let is_later = self.lanewise().icmp(IntCC::SignedGreaterThan, indices, last_before);
                let words = self.permute_words(source, indices);
                result = self.lanewise().blendv(is_later, words, result);
            }
            result
        };
        indices.into_iter().map(permute).collect()
    }

    fn words(&mut self, value: Value, lanes: u8) -> Registers {
        let registers = self.untyped_registers(value, lanes);
        self.cast_all(registers, types::I32X4)
    }

    fn permute_words(&mut self, source: clif::Value, indices: clif::Value) -> clif::Value {
        self.special_binary(Code::VEX_Vpermd_ymm_ymm_ymmm256, indices, source)
    }

    /// One register of the given `words` of `sources`.
    pub(super) fn gather_words(&mut self, sources: &[clif::Value], words: &[usize]) -> clif::Value {
        let count = words.len();
        let mut result = None;
        for (number, &source) in sources.iter().enumerate() {
            let picks: Picks =
                words.iter().map(|word| (word / count == number).then_some(word % count)).collect();
            result = Some(match result {
                _ if picks.iter().all(Option::is_none) => continue,
                None => self.arrange(source, &picks),
                Some(earlier) if self.machine.is_widest => {
                    let indices = self.constant(types::I32X4, |own| {
                        picks[own].map_or(own, |it| count + it) as u64
                    });
                    let [indices, earlier, source] =
                        [indices, earlier, source].map(|it| self.cast(it, types::F32X4));
                    let code = Code::EVEX_Vpermi2d_ymm_k1z_ymm_ymmm256b32;
                    let merged = self
                        .placeholder(Placeholder::Fma, code, &[Result, First, Second])
                        .fma(indices, earlier, source);
                    self.cast(merged, types::I32X4)
                }
                Some(earlier) if self.machine.is_wide => {
                    let own = self.arrange(source, &picks);
                    let taken = (0..).zip(&picks).map(|(bit, it)| u8::from(it.is_some()) << bit);
                    let operands = [Result, First, Second, Immediate(taken.sum())];
                    self.special(Code::VEX_Vpblendd_ymm_ymm_ymmm256_imm8, &operands, earlier, own)
                }
                Some(earlier) => {
                    let words = [0, 1, 2, 3].map(|own| picks[own].map_or(own, |it| 4 + it) as u8);
                    self.shuffle_words(earlier, source, words)
                }
            });
        }
        result.expect("each word has a source")
    }

    fn arrange(&mut self, source: clif::Value, picks: &Picks) -> clif::Value {
        let word = |own: usize| picks[own].unwrap_or(own);
        if (0..picks.len()).all(|own| word(own) == own) {
            return source;
        }
        let low = [0, 1, 2, 3].map(|own| word(own) as u8);
        if !self.machine.is_wide {
            return self.shuffle_words(source, source, low);
        }
        if (0..picks.len()).all(|own| word(own % 4) < 4 && word(own) == word(own % 4) + own / 4 * 4)
        {
            let pattern = low.iter().rev().fold(0, |pattern, word| pattern << 2 | word);
            let operands = [Result, First, Immediate(pattern)];
            let words = self.special_unary(Code::VEX_Vpshufd_ymm_ymmm256_imm8, &operands, source);
            return self.cast(words, types::I32X4);
        }
        if !self.machine.is_widest
            && (0..8).all(|own| word(own) == word(own & !1) / 2 * 2 + own % 2)
        {
            let pattern = (0..4).map(|pair| (word(2 * pair) as u8 / 2) << (2 * pair)).sum();
            let operands = [Result, First, Immediate(pattern)];
            return self.special_unary(Code::VEX_Vpermq_ymm_ymmm256_imm8, &operands, source);
        }
        let indices = self.constant(types::I32X4, |own| word(own) as u64);
        self.permute_words(source, indices)
    }
}
