//! Source positions, from `OpLine` or from either set of debugging instructions.

use cranecl_ir::{Position, SourceFile};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};

use super::{Lowerer, Unit};
use crate::binary::{Id, Instruction, string};
use crate::error::{Result, refuse};

impl Unit<'_> {
    /// The index of the file that an `OpString` or a `DebugSource` names.
    fn file(&mut self, id: Id) -> Result<u16> {
        if let Some(&known) = self.files.get(&id) {
            return Ok(known);
        }
        let (declarations, it) = (self.declarations, self.declarations.get(id)?);
        let name = if it.op == Op::ExtInst { it.word(2)? } else { id };
        let text = match it.word(3) {
            Ok(text) if it.op == Op::ExtInst => declarations.text(text)?,
            _ => {
                declarations.sources.get(&name).into_iter().flatten().map(|it| string(it)).collect()
            }
        };
        self.spend(text.len() as u64 / 4)?;
        let Ok(index) = self.module.files.len().try_into() else {
            refuse!("the module names too many source files")
        };
        self.module.files.push(SourceFile { name: declarations.text(name)?, text: text.into() });
        self.files.insert(id, index);
        Ok(index)
    }
}

impl Lowerer<'_, '_> {
    /// Gives the instructions that follow a position.
    pub(super) fn locate(&mut self, file: Id, line: u64, column: u64) -> Result {
        let (line, column) =
            (line.try_into().unwrap_or(0), column.clamp(1, u16::MAX.into()) as u16);
        self.builder.position = Position::new(self.unit.file(file)?, line, column);
        Ok(())
    }

    /// An instruction of `NonSemantic.Shader.DebugInfo`.
    pub(super) fn debug_line(&mut self, it: &Instruction<'_>) -> Result {
        match Debug::from_u32(it.word(1)?) {
            Some(Debug::DebugLine) => {
                let [_, _, source, line, _, column] = it.words()?;
                let (line, column) = (self.unit.integer(line)?, self.unit.integer(column)?);
                self.locate(source, line, column)?;
            }
            Some(Debug::DebugNoLine) => self.builder.position = Position::default(),
            _ => {}
        }
        Ok(())
    }
}
