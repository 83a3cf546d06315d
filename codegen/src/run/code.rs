//! Executable memory for one variant.

use std::sync::Mutex;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::Error;
use crate::assemble::Assembly;

/// Functions that can be called until this is dropped.
pub(super) struct Code {
    /// Locked by nobody: the mutex only makes it `Sync`.
    module: Mutex<Option<JITModule>>,
    pub addresses: Vec<usize>,
}

impl Code {
    pub fn new(isa: &OwnedTargetIsa, functions: &[Assembly]) -> Result<Self, Error> {
        let module = JITModule::new(JITBuilder::with_isa(isa.clone(), default_libcall_names()));
        let mut code = Self { module: Mutex::new(Some(module)), addresses: Vec::new() };
        let module = code.module.get_mut().ok().and_then(Option::as_mut).expect("it was just made");
        let failed = |error: cranelift_module::ModuleError| Error::Memory(error.to_string());
        let signature = module.make_signature();
        let mut ids = Vec::new();
        for function in functions {
            // The name is what a profiler shows.
            let name = format!("cranecl:{}", function.name);
            let id = module
                .declare_function(&name, cranelift_module::Linkage::Local, &signature)
                .map_err(failed)?;
            module.define_function_bytes(id, 64, &function.bytes, &[]).map_err(failed)?;
            ids.push(id);
        }
        module.finalize_definitions().map_err(failed)?;
        code.addresses =
            ids.into_iter().map(|id| module.get_finalized_function(id) as usize).collect();
        Ok(code)
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().ok().and_then(Option::take) {
            // SAFETY: the code runs only inside `Compiled::run`, which borrows this.
            unsafe { module.free_memory() };
        }
    }
}
