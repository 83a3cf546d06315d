//! Wraps an exported function in a kernel, through which the host calls it.
//!
//! The kernel takes the function's parameters, and then a pointer to room for its result, if any.

use cranecl_ir::{self as ir, Access, Builder, KernelParam, Space, Terminator, Type};

use super::Unit;
use super::call::{Convention, Passing, passing};
use super::memory::layout;
use crate::program::FunctionId;

impl Unit<'_, '_> {
    pub(super) fn export(&mut self, id: FunctionId, params: &[KernelParam]) {
        let (function, types) = (&self.program.functions[id], &self.program.types);
        let convention = self.convention(id, Convention::Launch);
        let callee = self.function(id, convention, function.span);
        let name = format!("{}{}", ir::Kernel::EXPORT_PREFIX, &self.context.symbols[function.name]);
        let words: Vec<Type> = params.iter().flat_map(|param| param.kind.words()).collect();
        let mut wrapper = ir::Function::new(
            format!("{}.export", self.module.functions[callee].name),
            words,
            Vec::new(),
        );
        wrapper.linkage = ir::Linkage::Internal;
        let mut arguments: Vec<_> = (0..wrapper.params.len()).map(|it| wrapper.param(it)).collect();
        let mut builder = Builder::new(&mut wrapper, ir::Function::ENTRY);
        builder.position = self.context.sources.position(function.span);
        let room = (params.len() > function.params.len()).then(|| arguments.pop()).flatten();
        let cells = match passing(types, function.result, convention) {
            Passing::Pointer => {
                arguments.splice(..0, room);
                Vec::new()
            }
            _ => layout(types, function.result),
        };
        let results = builder.call(callee, arguments, &self.module.functions[callee].results);
        if let Some(room) = room {
            for ((offset, cell), result) in cells.into_iter().zip(results) {
                let address = builder.ptr_offset(room, offset as i64);
                builder.store(Access::new(cell, Space::Global), address, result);
            }
        }
        builder.terminate(Terminator::Return(Vec::new()));
        let function = self.module.functions.push(wrapper);
        self.module.kernels.push(ir::Kernel::new(name, function, params.to_vec()));
    }
}
