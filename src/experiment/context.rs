//! What a pass can see and add beyond the function at hand.

use cranecl_runtime::ir::{GlobalData, Module};

use super::{Function, FunctionId, Global, Linkage, Space};

/// The module around a function that a pass is changing.
pub struct Context<'a>(pub(super) Access<'a>);

pub(super) enum Access<'a> {
    Open(&'a mut Module),
    /// The program's memory has been laid out, so nothing can be added.
    Settled(&'a Module),
}

impl Context<'_> {
    fn module(&self) -> &Module {
        match &self.0 {
            Access::Open(module) => module,
            Access::Settled(module) => module,
        }
    }

    /// A callee. The function at hand is shown as it was before this pass.
    ///
    /// # Panics
    /// If `id` is from another module.
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.module().functions[id]
    }

    /// The function of that name.
    pub fn find(&self, name: &str) -> Option<FunctionId> {
        self.module().functions.iter().find(|it| it.1.name == name).map(|it| it.0)
    }

    /// The builtin that a callee computes one component of, such as `exp`.
    ///
    /// The larger math builtins stay calls until `inline` has run. The small ones never are.
    pub fn builtin(&self, id: FunctionId) -> Option<&str> {
        self.function(id).name.strip_prefix("builtin.")?.split('.').next()
    }

    /// The name and the initial bytes of a variable or table. The rest of its bytes are zero.
    ///
    /// # Panics
    /// If `id` is from another module.
    pub fn global(&self, id: Global) -> (&str, &[u8]) {
        let global = &self.module().globals[id];
        (&global.name, &global.initial)
    }

    /// Adds a function, whose name must be new. The pass does not visit it. `None` after specializing.
    pub fn add_function(&mut self, function: Function) -> Option<FunctionId> {
        let Access::Open(module) = &mut self.0 else { return None };
        Some(module.functions.push(function))
    }

    /// Adds a table in constant memory, whose address is [`Op::Global`](super::Op::Global). `None`
    /// after specializing.
    pub fn add_table<T: bytemuck::NoUninit>(
        &mut self,
        name: &str,
        entries: &[T],
    ) -> Option<Global> {
        let Access::Open(module) = &mut self.0 else { return None };
        Some(module.globals.push(GlobalData {
            name: format!("{name}.{}", module.globals.len()),
            linkage: Linkage::Internal,
            space: Space::Constant,
            size: size_of_val(entries) as u64,
            align: align_of::<T>() as u32,
            initial: bytemuck::cast_slice(entries).into(),
            relocations: Vec::new(),
        }))
    }
}
