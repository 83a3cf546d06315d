//! Buffers that make a stray access show: an unmapped page lies after each, and a pattern before.

use cranecl_runtime::Memory;
use region::Protection;

/// A multiple of every machine's page size.
const GUARD: usize = 64 << 10;
const PATTERN: [u8; 256] = [0xa5; 256];

pub struct Guarded {
    memory: Memory,
    size: usize,
}

impl Guarded {
    pub fn new(bytes: &[u8]) -> Self {
        let end = (bytes.len() + PATTERN.len()).next_multiple_of(GUARD);
        let mut memory = Memory::aligned(end + GUARD, GUARD).expect("memory for a test's buffer");
        let contents = [&PATTERN, bytes].concat();
        memory.bytes_mut()[end - contents.len()..end].copy_from_slice(&contents);
        let guarded = Self { memory, size: bytes.len() };
        guarded.protect(Protection::NONE);
        guarded
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.memory.as_ptr().wrapping_add(self.memory.size() - GUARD - self.size)
    }

    /// The contents, unless something has written before them.
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the pattern and the contents lie just before the guard, and no launch is running.
        let all = unsafe {
            std::slice::from_raw_parts(self.as_ptr().sub(PATTERN.len()), PATTERN.len() + self.size)
        };
        all.strip_prefix(&PATTERN)
    }

    fn protect(&self, protection: Protection) {
        // SAFETY: the guard is whole pages of our own allocation, and no reference covers it.
        unsafe { region::protect(self.as_ptr().add(self.size), GUARD, protection) }.unwrap();
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        self.protect(Protection::READ_WRITE);
    }
}
