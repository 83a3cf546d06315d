//! Constants, as operands and as the initial values of variables.
//!
//! A constant expression is lowered like any instruction, into the prologue of each function that
//! uses it. Where its value is needed outside a function, as for an array's length, it is lowered
//! into a scratch function, which is then folded.

use cranecl_ir::{self as ir, BinaryOp, ConvertOp, Function, Global, Relocation, eval};
use cranecl_stdlib::{CONSTANTS, ElementFacts};
use rspirv::spirv::Op;
use smallvec::smallvec;

use super::types::{Kind, Type};
use super::{Lowerer, Operand, Target, Unit, Words};
use crate::binary::{Id, Instruction, number};
use crate::error::{Result, refuse, require};

/// A number, or an offset from the address of a variable.
type Known = (Option<Global>, u64);

/// The initial value of a variable.
#[derive(Default)]
struct Data {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

impl Unit<'_> {
    /// The value of a constant that is an integer.
    pub(super) fn integer(&mut self, id: Id) -> Result<u64> {
        match self.evaluate(id)?[..] {
            [(None, bits)] => Ok(bits),
            _ => refuse!("%{id} is not a constant integer"),
        }
    }

    /// The bits of a constant that is a plain number or truth value.
    fn scalar(&mut self, it: &Instruction<'_>) -> Result<Option<u64>> {
        let mut bits = match it.op {
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::Constant | Op::SpecConstant => number(it.operands),
            _ => return Ok(None),
        };
        if matches!(it.op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse) {
            let number = self.declarations.decorations(it.id).spec_id;
            bits = self
                .options
                .constants
                .iter()
                .rfind(|it| Some(it.0) == number)
                .map_or(bits, |it| it.1);
        }
        let ty = self.ty(it.ty)?;
        Ok(Some(match ty.kind {
            Kind::Bool(1) => (bits != 0).into(),
            Kind::Number(element, 1) => bits & (u64::MAX >> (64 - element.width())),
            _ => refuse!("a plain constant cannot be of type {ty}"),
        }))
    }

    /// The words of a constant.
    fn evaluate(&mut self, id: Id) -> Result<Vec<Known>> {
        if let Some(bits) = self.scalar(&self.declarations.get(id)?)? {
            return Ok(vec![(None, bits)]);
        }
        let mut scratch = Function::new("", Vec::new(), Vec::new());
        let words = Lowerer::new(self, &mut scratch).operand(id)?.words;
        self.spend(scratch.values.len() as u64)?;
        let mut known = Vec::with_capacity(scratch.values.len());
        for data in scratch.values.values() {
            known.push(fold(&scratch, data, &known));
        }
        let Some(words) = words.iter().map(|word| known[word.as_u32() as usize]).collect() else {
            refuse!("the value of %{id} is not known before a launch")
        };
        Ok(words)
    }

    /// Gives a variable its initial value.
    pub(super) fn fill(&mut self, global: Global, initializer: Id) -> Result {
        let (it, mut data) = (self.declarations.get(initializer)?, Data::default());
        let size = self.module.globals[global].size;
        let fits = |unit: &mut Self| {
            require!(
                unit.ty(it.ty)?.size == size,
                "it is not of the type of the variable that it initializes"
            );
            Ok(())
        };
        fits(self).map_err(|error| error.at(it.place))?;
        self.write(&it, 0, &mut data)?;
        let global = &mut self.module.globals[global];
        (global.initial, global.relocations) = (data.bytes.into(), data.relocations);
        Ok(())
    }

    fn write(&mut self, it: &Instruction<'_>, start: u64, data: &mut Data) -> Result {
        self.depth += 1;
        Self::nested(self.depth, it, || {
            let ty = self.ty(it.ty)?;
            self.spend(1)?;
            match it.op {
                Op::ConstantNull | Op::Undef => Ok(()),
                Op::ConstantComposite | Op::SpecConstantComposite => {
                    (0..).zip(it.operands).try_for_each(|(index, &id)| {
                        let ((offset, part), constant) =
                            (ty.part(index)?, self.declarations.get(id)?);
                        let fits = self.ty(constant.ty)?.size == part.size
                            && offset + part.size <= ty.size;
                        require!(fits, "%{id} does not fit its place");
                        self.write(&constant, start + offset, data)
                    })
                }
                _ => self.write_words(it.id, &ty, start, data),
            }
        })?;
        self.depth -= 1;
        Ok(())
    }

    fn write_words(&mut self, id: Id, ty: &Type, start: u64, data: &mut Data) -> Result {
        for (leaf, (target, bits)) in self.leaves(ty)?.iter().zip(self.evaluate(id)?) {
            let (offset, size) = (start + leaf.offset, u64::from(leaf.cell.bytes()));
            if let Some(target) = target {
                require!(size == 8, "an address takes 8 bytes");
                data.relocations.push(Relocation { offset, target, addend: bits as i64 });
                continue;
            }
            let growth = (offset + size).saturating_sub(data.bytes.len() as u64);
            require!(
                growth <= self.data_left,
                "the variables take more than {} bytes",
                self.options.most_data
            );
            self.data_left -= growth;
            data.bytes.resize(data.bytes.len() + growth as usize, 0);
            data.bytes[offset as usize..][..size as usize]
                .copy_from_slice(&bits.to_le_bytes()[..size as usize]);
        }
        Ok(())
    }
}

/// The value of an instruction, given those of the ones before it.
fn fold(function: &Function, data: &ir::ValueData, known: &[Option<Known>]) -> Option<Known> {
    let of = |value: ir::Value| *known.get(value.as_u32() as usize)?;
    let bits = |value| of(value).filter(|it| it.0.is_none()).map(|it| it.1);
    let number = match data.op {
        ir::Op::Global(global) => return Some((Some(global), 0)),
        ir::Op::Convert(ConvertOp::Bitcast, a) => return of(a),
        ir::Op::Select(condition, a, b) => return of(if bits(condition)? != 0 { a } else { b }),
        ir::Op::PtrAdd(a, b) | ir::Op::Binary(BinaryOp::Add, a, b) if data.ty.bits() == 64 => {
            return Some((of(a)?.0, of(a)?.1.wrapping_add(bits(b)?)));
        }
        ir::Op::Const(bits) => bits,
        ir::Op::Unary(op, a) => eval::unary(op, data.ty, bits(a)?),
        ir::Op::Binary(op, a, b) => eval::binary(op, data.ty, bits(a)?, bits(b)?),
        ir::Op::Compare(test, a, b) => {
            eval::compare(test, function.ty(a), bits(a)?, bits(b)?).into()
        }
        ir::Op::Convert(op, a) => eval::convert(op, function.ty(a), data.ty, bits(a)?),
        _ => return None,
    };
    Some((None, number))
}

impl<'m> Lowerer<'_, 'm> {
    /// Brings a value that is declared outside any function into this one.
    pub(super) fn constant(&mut self, id: Id) -> Result<Operand> {
        let it = self.unit.declarations.get(id)?;
        let resumed = self
            .prologue
            .take()
            .map(|prologue| std::mem::replace(&mut self.builder.block, prologue));
        self.unit.depth += 1;
        Unit::nested(self.unit.depth, &it, || self.declare(it))?;
        self.unit.depth -= 1;
        self.prologue = resumed.map(|block| std::mem::replace(&mut self.builder.block, block));
        let Some(operand) = self.values.get(&id) else { refuse!("%{id} is not a value") };
        Ok(operand.clone())
    }

    fn declare(&mut self, it: Instruction<'m>) -> Result {
        let words = match it.op {
            Op::ConstantNull | Op::Undef => self.zeros(it.ty)?,
            Op::ConstantComposite | Op::SpecConstantComposite => self.concatenate(it.operands)?,
            Op::ConstantSampler => self.sampler(&it)?,
            Op::Variable => return self.variable(&it, false),
            Op::SpecConstantOp => {
                let op = it.choice(0, Op::from_u32)?;
                return self.compute(&Instruction { op, operands: it.rest(1), ..it });
            }
            _ => match self.unit.scalar(&it)? {
                Some(bits) => {
                    let ty = self.unit.ty(it.ty)?;
                    smallvec![self.builder.function.constant(self.unit.leaves(&ty)?[0].ty, bits)]
                }
                None if it.ty == 0 => return Ok(()),
                None => refuse!("it cannot be used as a value"),
            },
        };
        self.define(&it, words, Target::default())
    }

    fn sampler(&mut self, it: &Instruction<'_>) -> Result<Words> {
        const FLAGS: [&[&str]; 3] = [
            &[
                "ADDRESS_NONE",
                "ADDRESS_CLAMP_TO_EDGE",
                "ADDRESS_CLAMP",
                "ADDRESS_REPEAT",
                "ADDRESS_MIRRORED_REPEAT",
            ],
            &["NORMALIZED_COORDS_FALSE", "NORMALIZED_COORDS_TRUE"],
            &["FILTER_NEAREST", "FILTER_LINEAR"],
        ];
        let mut bits = 0;
        for (names, choice) in FLAGS.iter().zip(it.words::<3>()?) {
            let Some(&name) = names.get(choice as usize) else {
                refuse!("no sampler has the mode {choice}")
            };
            bits |= CONSTANTS
                .iter()
                .find(|it| it.0.strip_prefix("CLK_") == Some(name))
                .map_or(0, |it| it.1);
        }
        Ok(smallvec![self.builder.int(ir::Type::I32, bits.into())])
    }

    /// The value of an operand, if it is a constant integer.
    pub(super) fn known(&mut self, id: Id) -> Result<Option<u64>> {
        Ok(match self.operand(id)?.words[..] {
            [word] if self.builder.ty(word).is_int() => self.builder.function.as_constant(word),
            _ => None,
        })
    }

    /// The value of an operand that has to be a constant integer.
    pub(super) fn literal(&mut self, id: Id) -> Result<u64> {
        let Some(number) = self.known(id)? else { refuse!("%{id} has to be a constant integer") };
        Ok(number)
    }
}
