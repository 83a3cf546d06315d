//! The decorations that affect what a module computes. The others are hints, and are ignored.

use rspirv::spirv::{
    BuiltIn, Decoration, FPFastMathMode, FPRoundingMode, FunctionParameterAttribute, LinkageType,
};

use crate::binary::{Id, Instruction};
use crate::error::Result;

bitflags::bitflags! {
    /// The decorations without an operand, and the attributes of a parameter.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Marks: u16 {
        const SATURATED = 1;
        const PACKED = 1 << 1;
        const CONSTANT = 1 << 2;
        const VOLATILE = 1 << 3;
        const RESTRICT = 1 << 4;
        const SIGN_EXTENDED = 1 << 5;
        /// `ByVal`: the callee gets a copy of what the pointer points to.
        const BY_VALUE = 1 << 6;
        /// `Sret`: the callee writes its result through the pointer.
        const RESULT = 1 << 7;
        /// A product and a sum may be fused.
        const CONTRACTS = 1 << 8;
    }
}

/// All the decorations of one id.
#[derive(Clone, Copy, Default)]
pub(crate) struct Decorations<'m> {
    pub marks: Marks,
    pub rounding: Option<FPRoundingMode>,
    pub alignment: Option<u32>,
    /// A constant that gives the alignment.
    pub alignment_id: Option<Id>,
    pub builtin: Option<BuiltIn>,
    pub spec_id: Option<u32>,
    /// The kind of linkage, and the words of the symbol.
    pub linkage: Option<(LinkageType, &'m [u32])>,
}

impl<'m> Decorations<'m> {
    /// Adds what an `OpDecorate` or `OpDecorateId` says.
    pub fn add(&mut self, it: &Instruction<'m>) -> Result {
        match Decoration::from_u32(it.word(1)?) {
            Some(Decoration::SaturatedConversion) => self.marks |= Marks::SATURATED,
            Some(Decoration::CPacked) => self.marks |= Marks::PACKED,
            Some(Decoration::Constant) => self.marks |= Marks::CONSTANT,
            Some(Decoration::Volatile) => self.marks |= Marks::VOLATILE,
            Some(Decoration::Restrict) => self.marks |= Marks::RESTRICT,
            Some(Decoration::FuncParamAttr) => {
                self.marks |= match FunctionParameterAttribute::from_u32(it.word(2)?) {
                    Some(FunctionParameterAttribute::Sext) => Marks::SIGN_EXTENDED,
                    Some(FunctionParameterAttribute::ByVal) => Marks::BY_VALUE,
                    Some(FunctionParameterAttribute::Sret) => Marks::RESULT,
                    Some(FunctionParameterAttribute::NoAlias) => Marks::RESTRICT,
                    Some(FunctionParameterAttribute::NoWrite) => Marks::CONSTANT,
                    _ => Marks::empty(),
                }
            }
            Some(Decoration::FPFastMathMode) => {
                let fusing = FPFastMathMode::FAST | FPFastMathMode::ALLOW_CONTRACT;
                self.marks.set(Marks::CONTRACTS, it.word(2)? & fusing.bits() != 0);
            }
            Some(Decoration::FPRoundingMode) => {
                self.rounding = Some(it.choice(2, FPRoundingMode::from_u32)?)
            }
            Some(Decoration::Alignment) => self.alignment = Some(it.word(2)?),
            Some(Decoration::AlignmentId) => self.alignment_id = Some(it.word(2)?),
            Some(Decoration::BuiltIn) => self.builtin = Some(it.choice(2, BuiltIn::from_u32)?),
            Some(Decoration::SpecId) => self.spec_id = Some(it.word(2)?),
            Some(Decoration::LinkageAttributes) => {
                let last = it.operands.len().max(4) - 1;
                self.linkage =
                    Some((it.choice(last, LinkageType::from_u32)?, &it.operands[2..last]));
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds those of a decoration group.
    pub fn join(&mut self, group: Self) {
        *self = Self {
            marks: self.marks | group.marks,
            rounding: self.rounding.or(group.rounding),
            alignment: self.alignment.or(group.alignment),
            alignment_id: self.alignment_id.or(group.alignment_id),
            builtin: self.builtin.or(group.builtin),
            spec_id: self.spec_id.or(group.spec_id),
            linkage: self.linkage.or(group.linkage),
        };
    }
}
