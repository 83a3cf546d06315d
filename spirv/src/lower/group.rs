//! Collective instructions of work-groups and sub-groups: votes, shuffles, scans and copies.

use cranecl_ir::{self as ir, BinaryOp, ConvertOp, Element, Query, Value};
use cranecl_stdlib::{ElementFacts, Pointee, Ty};
use rspirv::spirv::GroupOperation;
use rspirv::spirv::Op::{self, *};
use smallvec::{SmallVec, smallvec};

use super::builtin::Argument;
use super::builtin::Sign::{self, Signed, Unsigned};
use super::memory::Address;
use super::types::Kind;
use super::{Lowerer, Words};
use crate::binary::{Id, Instruction};
use crate::error::{Result, refuse, require};

impl Lowerer<'_, '_> {
    /// `None` unless `it` is a collective instruction.
    pub(super) fn group(&mut self, it: &Instruction<'_>) -> Result<Option<Words>> {
        let rest = it.rest(1);
        Ok(Some(match it.op {
            GroupAll | GroupNonUniformAll | GroupAny | GroupNonUniformAny => {
                let stem =
                    if matches!(it.op, GroupAll | GroupNonUniformAll) { "all" } else { "any" };
                let name = format!("{}{stem}", self.group_prefix(it.word(0)?)?);
                self.predicate(&name, rest)?
            }
            GroupBroadcast | GroupNonUniformBroadcast => self.broadcast(it)?,
            GroupAsyncCopy => self.async_copy(it)?,
            GroupWaitEvents => {
                let (count, (events, _)) =
                    (self.integer(it.word(1)?, Element::Int)?, self.address(it.word(2)?)?);
                self.builtin(
                    "wait_group_events",
                    &[count, Argument::pointer(events, Pointee::Event)],
                )?
            }
            SubgroupShuffleINTEL => {
                self.exchange("sub_group_shuffle", it.operands, 1, &[Element::Uint])?
            }
            SubgroupShuffleXorINTEL => {
                self.exchange("sub_group_shuffle_xor", it.operands, 1, &[Element::Uint])?
            }
            SubgroupShuffleDownINTEL => {
                self.exchange("intel_sub_group_shuffle_down", it.operands, 2, &[Element::Uint])?
            }
            SubgroupShuffleUpINTEL => {
                self.exchange("intel_sub_group_shuffle_up", it.operands, 2, &[Element::Uint])?
            }
            SubgroupBlockReadINTEL | SubgroupBlockWriteINTEL => self.block_access(it)?,
            _ if let Some((operation, sign)) = combination(it.op) => {
                self.combine(it, operation, sign)?
            }
            _ => {
                let words = self.non_uniform(it)?;
                let is_in_scope =
                    words.is_none() || self.group_prefix(it.word(0)?)? == "sub_group_";
                require!(is_in_scope, "the execution scope has to be Subgroup");
                return Ok(words);
            }
        }))
    }

    /// The instructions that only a sub-group has.
    fn non_uniform(&mut self, it: &Instruction<'_>) -> Result<Option<Words>> {
        use Element::{Int, Uint};
        let rest = it.rest(1);
        Ok(Some(match it.op {
            GroupNonUniformElect => self.predicate("sub_group_elect", rest)?,
            GroupNonUniformAllEqual => {
                let (element, words) = self.components(it.word(1)?, Unsigned)?;
                let mut all = self.builder.int(ir::Type::I32, 1);
                for word in words {
                    let is_equal = self.builtin(
                        "sub_group_non_uniform_all_equal",
                        &[Argument::scalar(element, word)],
                    )?[0];
                    all = self.builder.binary(BinaryOp::And, all, is_equal);
                }
                smallvec![self.truth(all)]
            }
            GroupNonUniformBallot => self.apply("sub_group_ballot", rest, Unsigned)?,
            GroupNonUniformInverseBallot => self.predicate("sub_group_inverse_ballot", rest)?,
            GroupNonUniformBallotBitExtract => {
                let arguments =
                    [self.argument(it.word(1)?, Unsigned)?, self.integer(it.word(2)?, Uint)?];
                let words = self.builtin("sub_group_ballot_bit_extract", &arguments)?;
                self.truths(words)
            }
            GroupNonUniformBallotBitCount
            | GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB => {
                let stem = match it.op {
                    GroupNonUniformBallotFindLSB => "find_lsb",
                    GroupNonUniformBallotFindMSB => "find_msb",
                    _ => match it.choice(1, GroupOperation::from_u32)? {
                        GroupOperation::InclusiveScan => "inclusive_scan",
                        GroupOperation::ExclusiveScan => "exclusive_scan",
                        _ => "bit_count",
                    },
                };
                let mask = it.word(1 + usize::from(it.op == GroupNonUniformBallotBitCount))?;
                let number = self.apply(&format!("sub_group_ballot_{stem}"), &[mask], Unsigned)?[0];
                self.as_integer_result(it, number)?
            }
            GroupNonUniformBroadcastFirst => {
                self.exchange("sub_group_broadcast_first", rest, 1, &[])?
            }
            GroupNonUniformShuffle => self.exchange("sub_group_shuffle", rest, 1, &[Uint])?,
            GroupNonUniformShuffleXor => {
                self.exchange("sub_group_shuffle_xor", rest, 1, &[Uint])?
            }
            GroupNonUniformShuffleUp => self.exchange("sub_group_shuffle_up", rest, 1, &[Uint])?,
            GroupNonUniformShuffleDown => {
                self.exchange("sub_group_shuffle_down", rest, 1, &[Uint])?
            }
            GroupNonUniformRotateKHR if rest.len() > 2 => {
                self.exchange("sub_group_clustered_rotate", rest, 1, &[Int, Uint])?
            }
            GroupNonUniformRotateKHR => self.exchange("sub_group_rotate", rest, 1, &[Int])?,
            _ => return Ok(None),
        }))
    }

    /// Calls a builtin that moves data between lanes. The first `values` of `ids` are the data, of
    /// any one type. The rest are integers, which are converted to the types in `indices`.
    fn exchange(
        &mut self,
        name: &str,
        ids: &[Id],
        values: usize,
        indices: &[Element],
    ) -> Result<Words> {
        require!(ids.len() == values + indices.len(), "it has the wrong number of operands");
        let (first, last) = (self.operand(ids[0])?.words, self.operand(ids[values - 1])?.words);
        require!(first.len() == last.len(), "its operands differ in type");
        let indices =
            ids[values..].iter().zip(indices).map(|(&id, &element)| self.integer(id, element));
        let indices = indices.collect::<Result<Vec<_>>>()?;
        self.word_by_word(first, |lowerer, index, word| {
            let second = (values == 2).then(|| lowerer.as_number(last[index]));
            let arguments: SmallVec<[_; 4]> =
                [word].into_iter().chain(second).chain(indices.iter().cloned()).collect();
            lowerer.builtin(name, &arguments)
        })
    }

    /// Runs `step` on each word of a value of any type. The word is passed as a number, since the
    /// builtins take no pointers or truth values.
    fn word_by_word(
        &mut self,
        words: Words,
        mut step: impl FnMut(&mut Self, usize, Argument) -> Result<Words>,
    ) -> Result<Words> {
        let one = |(index, word)| {
            let ty = self.builder.ty(word);
            let argument = self.as_number(word);
            let result = step(self, index, argument)?[0];
            Ok(if ty == ir::Type::Bool {
                self.truth(result)
            } else {
                self.builder.bitcast(result, ty)
            })
        };
        words.into_iter().enumerate().map(one).collect()
    }

    fn as_number(&mut self, word: Value) -> Argument {
        match self.builder.ty(word) {
            ir::Type::F32 => Argument::scalar(Element::Float, word),
            ir::Type::F64 => Argument::scalar(Element::Double, word),
            ir::Type::I64 => Argument::scalar(Element::Ulong, word),
            ir::Type::Ptr => Argument::scalar(
                Element::Ulong,
                self.builder.convert(ConvertOp::Bitcast, word, ir::Type::I64),
            ),
            _ => Argument::scalar(Element::Uint, self.without_bool(word)),
        }
    }

    fn broadcast(&mut self, it: &Instruction<'_>) -> Result<Words> {
        if self.group_prefix(it.word(0)?)? == "sub_group_" {
            return self.exchange("sub_group_broadcast", it.rest(1), 1, &[Element::Uint]);
        }
        let (words, (element, source)) =
            (self.operand(it.word(1)?)?.words, self.components(it.word(2)?, Unsigned)?);
        let source = source
            .into_iter()
            .map(|id| Argument::scalar(Element::Ulong, self.cast(id, element, Element::Ulong)));
        let source: Vec<_> = source.collect();
        self.word_by_word(words, |lowerer, _, word| {
            lowerer.builtin("work_group_broadcast", &[&[word], &source[..]].concat())
        })
    }

    fn components(&mut self, id: Id, sign: Sign) -> Result<(Element, Words)> {
        match self.argument(id, sign)? {
            Argument { ty: Ty::Number(element, _), words } => Ok((element, words)),
            other => refuse!("it cannot take a {}", other.ty),
        }
    }

    /// A reduction or a scan.
    fn combine(&mut self, it: &Instruction<'_>, operation: &str, sign: Sign) -> Result<Words> {
        let (prefix, way) =
            (self.group_prefix(it.word(0)?)?, it.choice(1, GroupOperation::from_u32)?);
        let infix = if prefix == "sub_group_" { "non_uniform_" } else { "" };
        let name = match way {
            GroupOperation::Reduce => format!("{prefix}{infix}reduce_{operation}"),
            GroupOperation::InclusiveScan => format!("{prefix}{infix}scan_inclusive_{operation}"),
            GroupOperation::ExclusiveScan => format!("{prefix}{infix}scan_exclusive_{operation}"),
            GroupOperation::ClusteredReduce => format!("{prefix}clustered_reduce_{operation}"),
            _ => refuse!("the group operation {way:?} is not supported"),
        };
        let cluster = (way == GroupOperation::ClusteredReduce)
            .then(|| self.integer(it.word(3)?, Element::Uint))
            .transpose()?;
        let (element, words) = self.components(it.word(2)?, sign)?;
        // A work-group's functions take no narrow integers.
        let is_widened = infix.is_empty() && element.width() < 32 && !element.is_floating();
        let wide = if is_widened { sign.give(Element::Uint) } else { element };
        let mut results = Words::new();
        for word in words {
            let arguments: Vec<_> =
                [Argument::scalar(wide, word)].into_iter().chain(cluster.clone()).collect();
            let mut result = self.builtin(&name, &arguments)?;
            if is_widened {
                // The identity of a minimum or a maximum lies outside the narrow range.
                let saturation = if matches!(operation, "min" | "max") { "_sat" } else { "" };
                result = self.builtin(
                    &format!("convert_{}{saturation}", element.name()),
                    &[Argument::scalar(wide, result[0])],
                )?;
            }
            results.extend(result);
        }
        Ok(if let Kind::Bool(_) = self.unit.ty(it.ty)?.kind {
            self.truths(results)
        } else {
            results
        })
    }

    fn async_copy(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let [scope, target, source, count, stride, event] = it.words()?;
        require!(
            self.group_prefix(scope)? == "work_group_",
            "the execution scope has to be Workgroup"
        );
        let mut arguments = self.arguments(&[target, source], Unsigned)?;
        arguments.push(self.integer(count, Element::Ulong)?);
        let is_dense = self.known(stride)? == Some(1);
        if !is_dense {
            arguments.push(self.integer(stride, Element::Ulong)?);
        }
        arguments.push(Argument { ty: Ty::Event, words: self.operand(event)?.words });
        self.builtin(
            if is_dense { "async_work_group_copy" } else { "async_work_group_strided_copy" },
            &arguments,
        )
    }

    /// Intel's block read or write: a lane's component `i` is element `i * sub_group_size + lane`.
    /// The builtins are not used, as the instructions take any type and any address space.
    fn block_access(&mut self, it: &Instruction<'_>) -> Result<Words> {
        let data =
            (it.op == SubgroupBlockWriteINTEL).then(|| self.operand(it.word(1)?)).transpose()?;
        let ty = data.as_ref().map_or_else(|| self.unit.ty(it.ty), |it| Ok(it.ty.clone()))?;
        let ((element, count), (start, _), mut words) =
            (ty.number()?, self.address(it.word(0)?)?, Words::new());
        let (lane, size) = (
            self.builder.query(Query::SubGroupLocalId),
            self.builder.query(Query::MaxSubGroupSize),
        );
        for component in 0..count {
            let before = self.builder.binary_constant(BinaryOp::Mul, size, component.into());
            let index = self.builder.binary(BinaryOp::Add, before, lane);
            let offset =
                self.builder.binary_constant(BinaryOp::Mul, index, element.cell().bytes().into());
            let (address, cell) = (
                Address::new(self.builder.ptr_add(start.pointer, offset), start.space),
                (0, element.cell()),
            );
            match &data {
                Some(data) => {
                    _ = self.store_cell(address, cell, data.words[usize::from(component)])
                }
                None => words.push(self.load_cell(address, cell)),
            }
        }
        Ok(words)
    }
}

/// The operator of a reduction or a scan, as the builtins' names spell it.
fn combination(op: Op) -> Option<(&'static str, Sign)> {
    Some(match op {
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => ("add", Unsigned),
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => {
            ("mul", Unsigned)
        }
        GroupUMin | GroupFMin | GroupNonUniformUMin | GroupNonUniformFMin => ("min", Unsigned),
        GroupUMax | GroupFMax | GroupNonUniformUMax | GroupNonUniformFMax => ("max", Unsigned),
        GroupSMin | GroupNonUniformSMin => ("min", Signed),
        GroupSMax | GroupNonUniformSMax => ("max", Signed),
        GroupBitwiseAndKHR | GroupNonUniformBitwiseAnd => ("and", Unsigned),
        GroupBitwiseOrKHR | GroupNonUniformBitwiseOr => ("or", Unsigned),
        GroupBitwiseXorKHR | GroupNonUniformBitwiseXor => ("xor", Unsigned),
        GroupLogicalAndKHR | GroupNonUniformLogicalAnd => ("logical_and", Signed),
        GroupLogicalOrKHR | GroupNonUniformLogicalOr => ("logical_or", Signed),
        GroupLogicalXorKHR | GroupNonUniformLogicalXor => ("logical_xor", Signed),
        _ => return None,
    })
}
