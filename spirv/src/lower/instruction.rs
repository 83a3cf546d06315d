//! Sends each instruction of a block to the code for its kind.

use cranecl_ir::{self as ir, Position};
use rspirv::spirv::Op::*;
use smallvec::smallvec;

use super::{Lowerer, Target, Words};
use crate::binary::Instruction;
use crate::error::{Result, refuse};

impl Lowerer<'_, '_> {
    pub(super) fn instruction(&mut self, it: &Instruction<'_>) -> Result {
        let words = match it.op {
            // Hints, which change no result.
            Nop
            | SelectionMerge
            | LoopControlINTEL
            | LifetimeStart
            | LifetimeStop
            | AssumeTrueKHR
            | AliasDomainDeclINTEL
            | AliasScopeDeclINTEL
            | AliasScopeListDeclINTEL => return Ok(()),
            Line => {
                let [file, line, column] = it.words()?;
                return self.locate(file, line.into(), column.into());
            }
            NoLine => {
                self.builder.position = Position::default();
                return Ok(());
            }
            Variable => return self.variable(it, true),
            Store => return self.store(it),
            CopyMemory | CopyMemorySized => return self.copy_memory(it),
            ExtInst => return self.extended(it),
            Load => self.load(it)?,
            FunctionCall => self.call(it)?,
            _ => {
                let kinds = [Self::atomic, Self::group, Self::image, Self::pipe, Self::enqueue];
                match kinds.iter().find_map(|kind| kind(self, it).transpose()) {
                    Some(words) => words?,
                    None => return self.compute(it),
                }
            }
        };
        if it.id == 0 { Ok(()) } else { self.define(it, words, Target::default()) }
    }

    /// An instruction without side effects, in a block or in an `OpSpecConstantOp`.
    pub(super) fn compute(&mut self, it: &Instruction<'_>) -> Result {
        let words: Words = match it.op {
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                return self.access_chain(it);
            }
            CopyObject | CopyLogical | ExpectKHR | ArithmeticFenceEXT => {
                let operand = self.operand(it.word(0)?)?;
                return self.define(it, operand.words, operand.target);
            }
            Bitcast
            | PtrCastToGeneric
            | GenericCastToPtr
            | PtrCastToCrossWorkgroupALTERA
            | CrossWorkgroupCastToPtrALTERA
            | ConvertPtrToU
            | ConvertUToPtr => return self.reinterpret(it),
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert
            | FConvert | SatConvertSToU | SatConvertUToS => self.convert(it)?,
            GenericCastToPtrExplicit => self.narrow_pointer(it)?,
            PtrDiff => self.pointer_difference(it)?,
            SizeOf => {
                let size = self.address(it.word(0)?)?.1.size;
                let size = self.builder.int(ir::Type::I64, size as i64);
                self.as_integer_result(it, size)?
            }
            Undef => self.zeros(it.ty)?,
            CompositeConstruct | SampledImage => self.concatenate(it.operands)?,
            CompositeExtract => self.extract(it)?,
            CompositeInsert => self.insert(it)?,
            VectorShuffle => self.shuffle(it)?,
            VectorExtractDynamic => smallvec![self.extract_dynamic(it)?],
            VectorInsertDynamic => self.insert_dynamic(it)?,
            Select => self.select(it)?,
            _ => match self.arithmetic(it)? {
                Some(words) => words,
                None => refuse!("this instruction is not supported"),
            },
        };
        self.define(it, words, Target::default())
    }
}
