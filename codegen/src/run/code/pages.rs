//! Code on Linux and Windows: pages that are written, and then made executable.

use std::io::{self, Write};
use std::sync::Mutex;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use memmap2::Mmap;

use super::ALIGN;
use crate::Error;
use crate::assemble::Assembly;

/// Functions that can be called until this is dropped.
pub(crate) struct Code {
    home: Home,
    pub addresses: Vec<usize>,
}

enum Home {
    /// Locked by nobody: the mutex only makes it `Sync`.
    Anonymous(Box<Mutex<Option<JITModule>>>),
    File {
        _mapping: Mmap,
    },
}

impl Code {
    pub fn new(isa: &OwnedTargetIsa, functions: &[Assembly]) -> Result<Self, Error> {
        Self::anonymous(isa, functions).or_else(|refusal| {
            Self::in_file(functions)
                .map_err(|error| Error::Memory(format!("{refusal}; and in a file: {error}")))
        })
    }

    fn anonymous(isa: &OwnedTargetIsa, functions: &[Assembly]) -> Result<Self, String> {
        let mut module = JITModule::new(JITBuilder::with_isa(isa.clone(), default_libcall_names()));
        let addresses = define(&mut module, functions).map_err(|error| error.to_string());
        let mut code =
            Self { home: Home::Anonymous(Box::new(Some(module).into())), addresses: Vec::new() };
        code.addresses = addresses?;
        Ok(code)
    }

    /// A hardened process may not make written memory executable, but may still map a file so.
    fn in_file(functions: &[Assembly]) -> io::Result<Self> {
        let (bytes, offsets) = super::join(functions);
        let mut file = file_in_memory()?;
        file.write_all(&bytes)?;
        // SAFETY: the file has no name, and its only descriptor is closed on return.
        let mapping = unsafe { memmap2::MmapOptions::new().map_exec(&file)? };
        let addresses =
            offsets.iter().map(|offset| mapping.as_ptr().expose_provenance() + offset).collect();
        Ok(Self { home: Home::File { _mapping: mapping }, addresses })
    }
}

fn define(
    module: &mut JITModule,
    functions: &[Assembly],
) -> Result<Vec<usize>, Box<dyn std::error::Error>> {
    let (signature, mut ids) = (module.make_signature(), Vec::new());
    for function in functions {
        // The name is what a profiler shows.
        let name = format!("cranecl:{}", function.name);
        let id = module.declare_function(&name, cranelift_module::Linkage::Local, &signature)?;
        module.define_function_bytes(id, ALIGN as u64, &function.bytes, &[])?;
        ids.push(id);
    }
    module.finalize_definitions()?;
    Ok(ids.into_iter().map(|id| module.get_finalized_function(id) as usize).collect())
}

fn file_in_memory() -> io::Result<std::fs::File> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::memfd_create("cranecl", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    #[cfg(not(target_os = "linux"))]
    Err(io::ErrorKind::Unsupported.into())
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Home::Anonymous(module) = &mut self.home
            && let Some(module) = module.get_mut().ok().and_then(Option::take)
        {
            // SAFETY: the code runs only inside `Compiled::run`, which borrows this.
            unsafe { module.free_memory() };
        }
    }
}
