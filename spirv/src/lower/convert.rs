//! Conversions between numbers, and other readings of the same bits.

use cranecl_ir::{self as ir, Element};
use cranecl_stdlib::template::Expr;
use cranecl_stdlib::{ElementFacts, Ty};
use rspirv::spirv::{FPRoundingMode, Op};
use smallvec::smallvec;

use super::builtin::{Argument, Sign};
use super::types::Kind;
use super::{Lowerer, Target, Words};
use crate::binary::Instruction;
use crate::decorations::Marks;
use crate::error::{Result, refuse, require};

/// What the name of a builtin ends with for a rounding mode.
pub(super) fn suffix(rounding: Option<FPRoundingMode>) -> &'static str {
    match rounding {
        None => "",
        Some(FPRoundingMode::RTE) => "_rte",
        Some(FPRoundingMode::RTZ) => "_rtz",
        Some(FPRoundingMode::RTP) => "_rtp",
        Some(FPRoundingMode::RTN) => "_rtn",
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn convert(&mut self, it: &Instruction<'_>) -> Result<Words> {
        use Sign::*;
        let (from_sign, to_sign) = match it.op {
            Op::ConvertFToS | Op::SatConvertUToS => (Unsigned, Signed),
            Op::ConvertSToF | Op::SatConvertSToU => (Signed, Unsigned),
            Op::SConvert => (Signed, Signed),
            _ => (Unsigned, Unsigned),
        };
        let Argument { ty: Ty::Number(from, _), words } = self.argument(it.word(0)?, from_sign)?
        else {
            refuse!("only a number can be converted")
        };
        let (result, _) = self.unit.ty(it.ty)?.number()?;
        let (to, decorations) = (to_sign.give(result), self.unit.declarations.decorations(it.id));
        let saturates = decorations.marks.contains(Marks::SATURATED)
            || matches!(it.op, Op::SatConvertSToU | Op::SatConvertUToS);
        if !saturates && decorations.rounding.is_none() {
            let cast = |b: &cranecl_stdlib::template::Emitter| {
                words
                    .iter()
                    .map(|&word| b.expr(from, word).cast(to).bitcast(result).value())
                    .collect()
            };
            return Ok(self.template(cast));
        }
        let saturation = if saturates && !to.is_floating() { "_sat" } else { "" };
        let name = format!("convert_{}{saturation}{}", to.name(), suffix(decorations.rounding));
        words
            .into_iter()
            .map(|word| Ok(self.builtin(&name, &[Argument::scalar(from, word)])?[0]))
            .collect()
    }

    /// `OpBitcast`, and the casts from and to pointers.
    pub(super) fn reinterpret(&mut self, it: &Instruction<'_>) -> Result {
        let (operand, ty) = (self.operand(it.word(0)?)?, self.unit.ty(it.ty)?);
        let as_number = |kind: &Kind| match *kind {
            Kind::Number(element, count) => Ok((element, count)),
            Kind::Pointer(..) | Kind::Handle(_) | Kind::Queue => Ok((Element::Ulong, 1)),
            _ => refuse!("a {} cannot be read as a {ty}", operand.ty),
        };
        if let (Kind::Pointer(..), Kind::Pointer(..)) = (&operand.ty.kind, &ty.kind) {
            let target = self.target(&operand)?;
            return self.define(it, operand.words, target);
        }
        let ((from, _), (to, count), mut words) =
            (as_number(&operand.ty.kind)?, as_number(&ty.kind)?, operand.words.clone());
        if operand.ty.holds_pointer {
            words = smallvec![self.builder.bitcast(words[0], ir::Type::I64)];
        }
        if matches!(it.op, Op::ConvertPtrToU | Op::ConvertUToPtr) {
            words[0] = self.cast(words[0], from, to);
        } else {
            let has_same_size = words.len() as u32 * from.width() == u32::from(count) * to.width();
            require!(has_same_size, "a {} and a {ty} differ in size", operand.ty);
            words = self.template(|b| {
                let parts: Vec<_> = words.iter().map(|&word| b.expr(from, word).bits()).collect();
                regroup(&parts, to.to_unsigned())
                    .into_iter()
                    .map(|it| it.bitcast(to).value())
                    .collect()
            });
        }
        if ty.holds_pointer {
            words = smallvec![self.builder.bitcast(words[0], ir::Type::Ptr)];
        }
        self.define(it, words, Target::default())
    }
}

/// The bits of some unsigned integers, cut into others.
fn regroup<'b>(parts: &[Expr<'b>], to: Element) -> Vec<Expr<'b>> {
    let (given, wanted) = (parts[0].element().width(), to.width());
    let shifted = |x: Expr<'b>, count: u32, shift: fn(Expr<'b>, u32) -> Expr<'b>| {
        if count == 0 { x } else { shift(x, count) }
    };
    if wanted <= given {
        let split = |&x| {
            (0..given / wanted).map(move |index| shifted(x, index * wanted, |x, n| x >> n).cast(to))
        };
        return parts.iter().flat_map(split).collect();
    }
    let join = |group: &[Expr<'b>]| {
        (0..)
            .zip(group)
            .map(|(index, x)| shifted(x.cast(to), index * given, |x, n| x << n))
            .reduce(|a, b| a | b)
    };
    parts.chunks((wanted / given) as usize).filter_map(join).collect()
}
