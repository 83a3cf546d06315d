//! Reads, writes and queries of images, as calls to the builtins.

use cranecl_ir::{self as ir, BinaryOp, Condition, Element, ImageShape};
use cranecl_stdlib::image::{channel_order, channel_type};
use cranecl_stdlib::{ElementFacts, Ty};
use rspirv::spirv::{ImageOperands, Op};

use super::builtin::{Argument, Sign, count_suffix};
use super::types::Kind;
use super::{Lowerer, Words};
use crate::binary::{Id, Instruction};
use crate::error::{Result, refuse, require};

impl Lowerer<'_, '_> {
    /// `None` unless `it` is an image instruction.
    pub(super) fn image(&mut self, it: &Instruction<'_>) -> Result<Option<Words>> {
        Ok(Some(match it.op {
            Op::Image => self.image_and_sampler(it.word(0)?)?.1.swap_remove(0).words,
            Op::ImageRead | Op::ImageSampleExplicitLod => self.read_image(it)?,
            Op::ImageWrite => self.write_image(it)?,
            Op::ImageQuerySize | Op::ImageQuerySizeLod => self.image_size(it)?,
            // SPIR-V counts these from 0, in OpenCL's order.
            Op::ImageQueryFormat => {
                self.image_fact(it, "get_image_channel_data_type", channel_type::SNORM_INT8)?
            }
            Op::ImageQueryOrder => {
                self.image_fact(it, "get_image_channel_order", channel_order::R)?
            }
            Op::ImageQueryLevels => self.image_fact(it, "get_image_num_mip_levels", 0)?,
            Op::SubgroupImageBlockReadINTEL | Op::SubgroupImageBlockWriteINTEL => {
                self.image_block(it)?
            }
            _ => return Ok(None),
        }))
    }

    /// An image's shape, with the image and its sampler if it has one.
    fn image_and_sampler(&mut self, id: Id) -> Result<(ImageShape, Vec<Argument>)> {
        let operand = self.operand(id)?;
        let (Kind::Image(shape, access) | Kind::SampledImage(shape, access)) = operand.ty.kind
        else {
            refuse!("it needs an image, not {}", operand.ty)
        };
        let parts = [Ty::Image(shape, access), Ty::Sampler]
            .into_iter()
            .zip(operand.words.chunks(ImageShape::WORDS.len()));
        Ok((shape, parts.map(|(ty, words)| Argument { ty, words: words.into() }).collect()))
    }

    /// Coordinates or a texel, cut or padded to `count` components. Three become four.
    fn coordinates(&mut self, id: Id, count: usize) -> Result<Argument> {
        let Argument { ty: Ty::Number(element, _), mut words } = self.argument(id, Sign::Signed)?
        else {
            refuse!("coordinates have to be numbers")
        };
        words.resize(count.next_power_of_two(), self.builder.int(element.cell().ty(), 0));
        Ok(Argument { ty: Ty::Number(element, words.len() as u8), words })
    }

    /// The level or the gradients among the image operands from `first` on. Level 0 is left out.
    fn level_of_detail(
        &mut self,
        it: &Instruction<'_>,
        first: usize,
        shape: ImageShape,
    ) -> Result<Vec<Argument>> {
        let mask = ImageOperands::from_bits_retain(it.word(first).unwrap_or(0));
        let hints =
            ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND | ImageOperands::NONTEMPORAL;
        match mask - hints {
            mask if mask.is_empty() => Ok(Vec::new()),
            ImageOperands::LOD => {
                let level = self.coordinates(it.word(first + 1)?, 1)?;
                Ok(if self.builder.function.as_constant(level.words[0]) == Some(0) {
                    Vec::new()
                } else {
                    vec![level]
                })
            }
            ImageOperands::GRAD => (1..=2)
                .map(|index| self.coordinates(it.word(first + index)?, extent(shape).0))
                .collect(),
            _ => refuse!("the image operands {mask:?} are not supported"),
        }
    }

    fn read_image(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let (shape, mut arguments) = self.image_and_sampler(it.word(0)?)?;
        arguments.push(self.coordinates(it.word(1)?, coordinate_count(shape))?);
        arguments.extend(self.level_of_detail(it, 2, shape)?);
        let (element, count) = self.unit.ty(it.ty)?.number()?;
        // An integer is extended as the image's format says, whichever builtin reads it.
        let mut words =
            self.builtin(&format!("read_image{}", texel_suffix(element)), &arguments)?;
        words.resize(count.into(), self.builder.int(element.cell().ty(), 0));
        Ok(words)
    }

    fn write_image(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let (shape, mut arguments) = self.image_and_sampler(it.word(0)?)?;
        arguments.push(self.coordinates(it.word(1)?, coordinate_count(shape))?);
        arguments.extend(self.level_of_detail(it, 3, shape)?);
        let texel =
            self.coordinates(it.word(2)?, if shape.of_colours() == shape { 4 } else { 1 })?;
        let Ty::Number(element, count) = texel.ty else { unreachable!("it is a vector") };
        if element.is_floating() {
            arguments.push(texel);
            return self.builtin(&format!("write_image{}", texel_suffix(element)), &arguments);
        }
        // Only the image's format says whether to saturate integers as signed ones.
        let format = self.builtin("get_image_channel_data_type", &arguments[..1])?[0];
        let distance =
            self.builder.binary_constant(BinaryOp::Sub, format, channel_type::SIGNED_INT8.into());
        let span = self
            .builder
            .int(ir::Type::I32, (channel_type::SIGNED_INT32 - channel_type::SIGNED_INT8).into());
        let is_signed = self.builder.compare(Condition::ULe, distance, span);
        let [signed, unsigned, join] = [(); 3].map(|()| self.builder.function.add_block());
        self.builder.branch(is_signed, signed, unsigned);
        for (block, element) in [(signed, element), (unsigned, element.to_unsigned())] {
            self.builder.block = block;
            let texel = Argument { ty: Ty::Number(element, count), ..texel.clone() };
            self.builtin(
                &format!("write_image{}", texel_suffix(element)),
                &[&arguments[..], &[texel]].concat(),
            )?;
            self.builder.jump(join);
        }
        self.builder.block = join;
        Ok(Words::new())
    }

    fn image_size(&mut self, it: &Instruction<'_>) -> Result<Words> {
        require!(
            it.op == Op::ImageQuerySize || self.known(it.word(1)?)? == Some(0),
            "the level has to be 0"
        );
        let ((shape, image), (element, _)) =
            (self.image_and_sampler(it.word(0)?)?, self.unit.ty(it.ty)?.number()?);
        let (dimensions, has_layers) = extent(shape);
        let names =
            ["get_image_width", "get_image_height", "get_image_depth"].into_iter().take(dimensions);
        let ask = |name| self.builtin(name, &image[..1]).map(|size| self.resize(size[0], element));
        names.chain(has_layers.then_some("get_image_array_size")).map(ask).collect()
    }

    /// The answer of the builtin `name`, counted from `first`.
    fn image_fact(&mut self, it: &Instruction<'_>, name: &str, first: u32) -> Result<Words> {
        let fact = self.apply(name, &it.words::<1>()?, Sign::Unsigned)?[0];
        let number = self.builder.binary_constant(BinaryOp::Sub, fact, first.into());
        self.as_integer_result(it, number)
    }

    fn image_block(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let mut arguments = self.arguments(&it.words::<2>()?, Sign::Signed)?;
        let (verb, ty) = if it.op == Op::SubgroupImageBlockWriteINTEL {
            arguments.push(self.argument(it.word(2)?, Sign::Unsigned)?);
            ("write", self.operand(it.word(2)?)?.ty)
        } else {
            ("read", self.unit.ty(it.ty)?)
        };
        let (element, count) = ty.number()?;
        let letters = if element == Element::Ushort { "_us" } else { "" };
        let count = count_suffix(count.into());
        self.builtin(&format!("intel_sub_group_block_{verb}{letters}{count}"), &arguments)
    }
}

/// The dimensions of an image, and whether it has layers besides.
fn extent(shape: ImageShape) -> (usize, bool) {
    match shape.of_colours() {
        ImageShape::Image1dArray => (1, true),
        ImageShape::Image2d => (2, false),
        ImageShape::Image2dArray => (2, true),
        ImageShape::Image3d => (3, false),
        _ => (1, false),
    }
}

/// How many coordinates name a pixel.
fn coordinate_count(shape: ImageShape) -> usize {
    let (dimensions, has_layers) = extent(shape);
    dimensions + usize::from(has_layers)
}

/// What the name of a read or a write ends with.
fn texel_suffix(element: Element) -> &'static str {
    match element {
        Element::Float => "f",
        Element::Half => "h",
        Element::Int => "i",
        _ => "ui",
    }
}
