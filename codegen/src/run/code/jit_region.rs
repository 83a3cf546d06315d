//! Code on macOS. A hardened program may run what it wrote only from one region that is mapped
//! with `MAP_JIT`, so all variants share it. On Apple silicon a thread sees that region either as
//! writable or as executable, and switches between the two by itself.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use cranelift_codegen::isa::OwnedTargetIsa;
use range_alloc::RangeAllocator;

use crate::Error;
use crate::assemble::Assembly;

/// Pages that are never written cost nothing.
const REGION_BYTES: usize = 1 << 30;

/// The free addresses of the region, once it is mapped.
static REGION: Mutex<Option<RangeAllocator<usize>>> = Mutex::new(None);

unsafe extern "C" {
    fn sys_icache_invalidate(start: *mut c_void, length: usize);
}

/// Functions that can be called until this is dropped.
pub(crate) struct Code {
    place: Range<usize>,
    pub addresses: Vec<usize>,
}

impl Code {
    pub fn new(_: &OwnedTargetIsa, functions: &[Assembly]) -> Result<Self, Error> {
        let (bytes, offsets) = super::join(functions);
        let place = allocate(bytes.len())?;
        let start = std::ptr::with_exposed_provenance_mut::<u8>(place.start);
        // SAFETY: the place is ours alone, and this thread runs no compiled code while it writes.
        unsafe {
            #[cfg(target_arch = "aarch64")]
            libc::pthread_jit_write_protect_np(0);
            start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            #[cfg(target_arch = "aarch64")]
            libc::pthread_jit_write_protect_np(1);
            sys_icache_invalidate(start.cast(), bytes.len());
        }
        Ok(Self { addresses: offsets.iter().map(|offset| place.start + offset).collect(), place })
    }
}

fn allocate(size: usize) -> Result<Range<usize>, Error> {
    let free = match &mut *REGION.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(free) => free.allocate_range(size),
        none => none.insert(RangeAllocator::new(map()?)).allocate_range(size),
    };
    free.map_err(|_| Error::Memory(format!("the region for code has no {size} bytes left")))
}

fn map() -> Result<Range<usize>, Error> {
    let protection = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_JIT;
    // SAFETY: a new anonymous mapping disturbs nothing.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), REGION_BYTES, protection, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        let cause = std::io::Error::last_os_error();
        return Err(Error::Memory(format!(
            "{cause}; a hardened program needs the entitlement com.apple.security.cs.allow-jit"
        )));
    }
    Ok(start.expose_provenance()..start.addr() + REGION_BYTES)
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(free) = &mut *REGION.lock().unwrap_or_else(PoisonError::into_inner) {
            free.free_range(self.place.clone());
        }
    }
}
