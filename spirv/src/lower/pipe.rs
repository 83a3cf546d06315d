//! Pipe instructions, as calls to the builtins.

use cranecl_ir::{Element, ParamKind};
use cranecl_stdlib::Ty;
use rspirv::spirv::Op;

use super::builtin::{Argument, Sign};
use super::types::Kind;
use super::{Lowerer, Unit, Words};
use crate::binary::Instruction;
use crate::error::{Result, refuse};

impl Unit<'_> {
    /// A pipe's type does not give the size of its packets, so every pipe parameter gets the
    /// smallest size that an instruction of the module states.
    pub(super) fn size_pipes(&mut self) {
        for param in self.module.kernels.iter_mut().flat_map(|kernel| &mut kernel.params) {
            if let (ParamKind::Pipe { packet_bytes, .. }, Some(least)) =
                (&mut param.kind, self.packet_bytes)
            {
                *packet_bytes = least;
            }
        }
    }
}

impl Lowerer<'_, '_> {
    /// `None` unless `it` is a pipe instruction.
    pub(super) fn pipe(&mut self, it: &Instruction<'_>) -> Result<Option<Words>> {
        let name = match it.op {
            Op::ReadPipe | Op::ReservedReadPipe => "read_pipe",
            Op::WritePipe | Op::ReservedWritePipe => "write_pipe",
            Op::ReserveReadPipePackets | Op::GroupReserveReadPipePackets => "reserve_read_pipe",
            Op::ReserveWritePipePackets | Op::GroupReserveWritePipePackets => "reserve_write_pipe",
            Op::CommitReadPipe | Op::GroupCommitReadPipe => "commit_read_pipe",
            Op::CommitWritePipe | Op::GroupCommitWritePipe => "commit_write_pipe",
            Op::GetNumPipePackets => "get_pipe_num_packets",
            Op::GetMaxPipePackets => "get_pipe_max_packets",
            Op::IsValidReserveId => {
                return self.predicate("is_valid_reserve_id", it.operands).map(Some);
            }
            _ => return Ok(None),
        };
        let has_scope = it.place.name.starts_with("Group");
        let prefix = if has_scope { self.group_prefix(it.word(0)?)? } else { "" };
        let &[pipe, ref others @ .., size, _alignment] = it.rest(has_scope.into()) else {
            refuse!("an operand is missing")
        };
        let (pipe, size) = (self.operand(pipe)?, self.literal(size)?);
        let (&Kind::Pipe(access), Ok(size @ 1..)) = (&pipe.ty.kind, size.try_into()) else {
            refuse!("it needs a pipe and the size of its packets")
        };
        self.unit.packet_bytes = Some(self.unit.packet_bytes.map_or(size, |least| least.min(size)));
        let mut arguments = vec![Argument { ty: Ty::Pipe(access, size), words: pipe.words }];
        for &id in others {
            arguments.push(match self.argument(id, Sign::Unsigned)? {
                Argument { ty: Ty::Number(..), .. } => self.integer(id, Element::Uint)?,
                other => other,
            });
        }
        self.builtin(&format!("{prefix}{name}"), &arguments).map(Some)
    }
}
