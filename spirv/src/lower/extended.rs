//! Extended instructions. Those of `OpenCL.std` are the builtins of nearly the same names.

use cranecl_ir::{self as ir, Element, Space};
use cranecl_stdlib::{Ty, check_printf};
use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use rspirv::spirv::FPRoundingMode;
use smallvec::smallvec;

use super::builtin::{Sign, count_suffix};
use super::convert::suffix;
use super::{Lowerer, Target, Words};
use crate::binary::Instruction;
use crate::error::{Result, refuse, require};

impl Lowerer<'_, '_> {
    pub(super) fn extended(&mut self, it: &Instruction<'_>) -> Result {
        let set = self.unit.declarations.text(it.word(0)?)?;
        match set.as_str() {
            "OpenCL.std" => {}
            "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug" => return Ok(()),
            _ if set.starts_with("NonSemantic.Shader.DebugInfo") => return self.debug_line(it),
            _ if set.starts_with("NonSemantic.") => return Ok(()),
            _ => refuse!("the instruction set `{set}` is not supported"),
        }
        let number = it.word(1)?;
        let Some(syntax) = OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(number) else {
            refuse!("`OpenCL.std` has no instruction {number}")
        };
        let words = self.standard(syntax.opname, &Instruction { operands: it.rest(2), ..*it })?;
        self.define(it, words, Target::default())
    }

    fn standard(&mut self, name: &str, it: &Instruction<'_>) -> Result<Words> {
        let ids = it.operands;
        match name {
            "printf" => self.printf(it),
            "prefetch" => Ok(Words::new()),
            "fclamp" => self.apply("clamp", ids, Sign::Unsigned),
            "fmax_common" => self.apply("max", ids, Sign::Unsigned),
            "fmin_common" => self.apply("min", ids, Sign::Unsigned),
            // The sign of the upper half changes no bit.
            "s_upsample" => self.apply("upsample", ids, Sign::Unsigned),
            "ldexp" | "pown" | "rootn" | "frexp" | "lgamma_r" | "remquo" => {
                self.apply(name, ids, Sign::Signed)
            }
            _ if name.starts_with('v') => self.vector_access(name, it),
            _ if let Some(stem) = name.strip_prefix("s_") => self.apply(stem, ids, Sign::Signed),
            _ => self.apply(name.strip_prefix("u_").unwrap_or(name), ids, Sign::Unsigned),
        }
    }

    /// `vloadn`, `vstore_halfn_r` and their kin.
    fn vector_access(&mut self, name: &str, it: &Instruction<'_>) -> Result<Words> {
        let (name, rounding) = match name.strip_suffix("_r") {
            Some(stem) => (stem, Some(it.choice(3, FPRoundingMode::from_u32)?)),
            None => (name, None),
        };
        let first = usize::from(name.starts_with("vstore"));
        let (offset, pointer) = (
            self.integer(it.word(first)?, Element::Ulong)?,
            self.argument(it.word(first + 1)?, Sign::Unsigned)?,
        );
        let mut arguments = self.arguments(&it.operands[..first], Sign::Unsigned)?;
        let count = match arguments.first() {
            Some(data) => data.words.len(),
            None => self.unit.ty(it.ty)?.number()?.1.into(),
        };
        arguments.extend([offset, pointer]);
        let count = count_suffix(count);
        self.builtin(
            &format!("{}{count}{}", name.trim_end_matches('n'), suffix(rounding)),
            &arguments,
        )
    }

    fn printf(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let (format, _) = self.address(it.word(0)?)?;
        let arguments = self.arguments(it.operands, Sign::Signed)?;
        let types: Vec<Ty> = arguments.iter().map(|it| it.ty).collect();
        let is_printable = |ty: &Ty| matches!(ty, Ty::Number(_, 1..=4 | 8 | 16) | Ty::Pointer(_));
        require!(types.iter().all(is_printable), "`printf` takes only numbers and pointers");
        // The format is known only if it is a constant that no other unit can replace.
        let text = match *self.builder.function.op(format.pointer) {
            ir::Op::Global(global) => Some(&self.unit.module.globals[global]),
            _ => None,
        };
        let text = text.filter(|it| {
            it.space == Space::Constant && it.linkage != ir::Linkage::Weak && !it.initial.is_empty()
        });
        let text =
            text.and_then(|it| it.initial.split(|&byte| byte == 0).next()).map(<[u8]>::to_vec);
        self.unit.spend(text.as_ref().map_or(0, |it| it.len() as u64))?;
        let text =
            text.filter(|it| check_printf(it, &types[1..]).iter().all(|problem| !problem.is_error));
        let words: Vec<_> = arguments.into_iter().flat_map(|it| it.words).collect();
        let unit = &mut *self.unit;
        Ok(smallvec![unit.library.emit_printf(
            &mut unit.module,
            &mut self.builder,
            text.as_deref(),
            &types,
            &words
        )])
    }
}
