//! Takes vectors, arrays and structs apart and puts them together. That only moves words around.

use std::ops::Range;

use cranecl_ir::{self as ir, Condition, Element, Value};

use super::types::Kind;
use super::{Lowerer, Operand, Words};
use crate::binary::{Id, Instruction};
use crate::error::{Result, refuse, require};

/// A component that `OpVectorShuffle` leaves undefined.
const UNDEFINED: u32 = u32::MAX;

impl Lowerer<'_, '_> {
    pub(super) fn concatenate(&mut self, parts: &[Id]) -> Result<Words> {
        let mut words = Words::new();
        for &part in parts {
            words.extend(self.operand(part)?.words);
        }
        Ok(words)
    }

    pub(super) fn extract(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let whole = self.operand(it.word(0)?)?;
        Ok(whole.words[self.part_words(&whole, it.rest(1))?].into())
    }

    pub(super) fn insert(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let (part, mut whole) = (self.operand(it.word(0)?)?, self.operand(it.word(1)?)?);
        let range = self.part_words(&whole, it.rest(2))?;
        require!(range.len() == part.words.len(), "a {} does not fit that place", part.ty);
        whole.words[range].copy_from_slice(&part.words);
        Ok(whole.words)
    }

    /// The words of the part that a list of indices leads to.
    fn part_words(&mut self, whole: &Operand, indices: &[u32]) -> Result<Range<usize>> {
        let (mut ty, mut first) = (whole.ty.clone(), 0);
        for &index in indices {
            let (_, part) = ty.part(index.into())?;
            let before = match &ty.kind {
                Kind::Struct { members, .. } => {
                    self.unit.spend(u64::from(index) / 8)?;
                    members[..index as usize].iter().map(|it| it.1.words).sum()
                }
                _ => part.words.saturating_mul(index.into()),
            };
            require!(before.saturating_add(part.words) <= ty.words, "{ty} has no part {index}");
            (first, ty) = (first + before as usize, part);
        }
        Ok(first..first + ty.words as usize)
    }

    pub(super) fn shuffle(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let words = self.concatenate(&it.words::<2>()?)?;
        let pick = |&index: &u32| match (words.get(index as usize), words.first()) {
            (Some(&word), _) => Ok(word),
            (None, Some(&first)) if index == UNDEFINED => {
                Ok(self.builder.int(self.builder.ty(first), 0))
            }
            _ => refuse!("the vectors have no component {index}"),
        };
        it.rest(2).iter().map(pick).collect()
    }

    pub(super) fn extract_dynamic(&mut self, it: &Instruction<'_>) -> Result<Value> {
        let (words, index) =
            (self.operand(it.word(0)?)?.words, self.integer(it.word(1)?, Element::Uint)?.words[0]);
        let Some((&first, rest)) = words.split_first() else { refuse!("it needs a vector") };
        Ok((1..)
            .zip(rest)
            .fold(first, |other, (place, &word)| self.choose_at(index, place, word, other)))
    }

    pub(super) fn insert_dynamic(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let (words, index) =
            (self.operand(it.word(0)?)?.words, self.integer(it.word(2)?, Element::Uint)?.words[0]);
        let [new] = self.operand(it.word(1)?)?.words[..] else { refuse!("it needs one component") };
        Ok((0..).zip(words).map(|(place, old)| self.choose_at(index, place, new, old)).collect())
    }

    /// `index == place ? word : other`.
    fn choose_at(&mut self, index: Value, place: i64, word: Value, other: Value) -> Value {
        let place = self.builder.int(ir::Type::I32, place);
        let is_there = self.builder.compare(Condition::Eq, index, place);
        self.builder.select(is_there, word, other)
    }

    pub(super) fn select(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let [conditions, first, second] = it.words()?.map(|id| self.operand(id).map(|it| it.words));
        let (conditions, first, second) = (conditions?, first?, second?);
        require!(
            first.len() == second.len() && [1, first.len()].contains(&conditions.len()),
            "its operands differ in size"
        );
        let choices = conditions.iter().cycle().zip(first.into_iter().zip(second));
        let choose = |(&condition, (a, b))| match self.builder.function.as_constant(condition) {
            Some(holds) => {
                if holds != 0 {
                    a
                } else {
                    b
                }
            }
            None => self.builder.select(condition, a, b),
        };
        Ok(choices.map(choose).collect())
    }
}
