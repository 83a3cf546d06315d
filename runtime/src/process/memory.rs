//! Zeroed, aligned memory whose allocation can fail softly.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{MmapMut, MmapRaw};

use super::{PerProcess, lock};
use crate::Error;

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;
/// From this size on, memory is mapped, so that pages which are never touched cost nothing.
const SMALLEST_MAPPING: usize = 128 << 10;
/// Programs free and allocate buffers of the same sizes again and again, and a fresh page costs
/// several times what clearing one does. So the last mappings are kept, up to this many bytes.
const MOST_KEPT: usize = 64 << 20;

static KEPT: PerProcess<Mutex<Vec<Mapping>>> = PerProcess::new();

/// An allocation that starts as zeros.
#[derive(Debug)]
pub struct Memory {
    start: NonNull<u8>,
    size: usize,
    origin: Origin,
}

#[derive(Debug)]
enum Origin {
    Heap { base: NonNull<u8>, layout: Layout },
    Mapping(Option<Mapping>),
}

#[derive(Debug)]
struct Mapping(MmapRaw);

// SAFETY: the allocation is owned, and tied to no thread.
unsafe impl Send for Memory {}
// SAFETY: `&Memory` gives only shared slices and raw pointers.
unsafe impl Sync for Memory {}

impl Memory {
    /// The least alignment, which is that of the largest OpenCL C type.
    pub const ALIGN: usize = 128;

    /// The spare bytes at either end. Kernels that stray a little are common, and would otherwise
    /// corrupt the host's allocator.
    pub const SPARE: usize = 512;

    /// Allocates a buffer. Large ones start at different offsets within a page, because a load
    /// stalls behind a store whose address has the same low 12 bits.
    pub fn zeroed(size: usize) -> Result<Self, Error> {
        static COLOUR: AtomicUsize = AtomicUsize::new(0);
        if size < SMALLEST_MAPPING {
            return Self::aligned(size, Self::ALIGN);
        }
        // An odd step visits every offset, and keeps neighbours far apart.
        let skew = COLOUR.fetch_add(13 * Self::ALIGN, Ordering::Relaxed) % PAGE;
        Self::map(size, PAGE, skew).ok_or(Error::OutOfMemory { bytes: size as u64 })
    }

    /// Allocates at a multiple of `align`, a power of two.
    pub fn aligned(size: usize, align: usize) -> Result<Self, Error> {
        let align = align.max(Self::ALIGN);
        let memory = if size < SMALLEST_MAPPING {
            Self::on_heap(size, align)
        } else {
            Self::map(size, align, 0)
        };
        memory.ok_or(Error::OutOfMemory { bytes: size as u64 })
    }

    /// Allocates a copy of `bytes`.
    pub fn copy_of(bytes: &[u8]) -> Result<Self, Error> {
        let mut memory = Self::zeroed(bytes.len())?;
        memory.bytes_mut().copy_from_slice(bytes);
        Ok(memory)
    }

    /// The first byte. It may be written while no slice of the memory is alive.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The contents.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `size` initialized bytes lie at `start` until the drop.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.size) }
    }

    /// The contents, to write.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.as_ptr(), self.size) }
    }

    fn on_heap(size: usize, align: usize) -> Option<Self> {
        let before = Self::SPARE.max(align);
        let layout = Layout::from_size_align(before + size + Self::SPARE, align).ok()?;
        // SAFETY: the layout's size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        let start = NonNull::new(base.as_ptr().wrapping_add(before))?;
        Some(Self { start, size, origin: Origin::Heap { base, layout } })
    }

    /// Maps fresh pages, and starts `skew` bytes after a multiple of `align`.
    fn map(size: usize, align: usize, skew: usize) -> Option<Self> {
        let huge = size >= HUGE_PAGE;
        let align = align.max(if huge { HUGE_PAGE } else { PAGE });
        let length = size.checked_add(PAGE + 2 * Self::SPARE)?.checked_add(align)?;
        let kept = {
            let mut kept = lock(KEPT.get());
            kept.iter().rposition(|it| it.0.len() == length).map(|index| kept.remove(index))
        };
        let is_fresh = kept.is_none();
        let mapping = kept.or_else(|| Mapping::new(length)).or_else(|| {
            lock(KEPT.get()).clear();
            Mapping::new(length)
        })?;
        let base = mapping.0.as_mut_ptr();
        let offset = (base.addr() + Self::SPARE).next_multiple_of(align) - base.addr();
        #[cfg(target_os = "linux")]
        if huge && is_fresh {
            // This is only advice, so it may fail.
            _ = mapping.0.advise_range(memmap2::Advice::HugePage, offset, size + skew);
        }
        let start = NonNull::new(base.wrapping_add(offset + skew))?;
        if !is_fresh {
            // SAFETY: the contents and the spare bytes around them lie in the mapping.
            unsafe { start.sub(Self::SPARE).write_bytes(0, size + 2 * Self::SPARE) };
        }
        Some(Self { start, size, origin: Origin::Mapping(Some(mapping)) })
    }
}

impl Mapping {
    fn new(length: usize) -> Option<Self> {
        MmapMut::map_anon(length).ok().map(|pages| Self(pages.into()))
    }

    /// Keeps it for a later allocation, and lets the oldest ones go.
    fn keep(self) {
        if self.0.len() <= MOST_KEPT / 3 {
            let mut kept = lock(KEPT.get());
            kept.push(self);
            while kept.iter().map(|it| it.0.len()).sum::<usize>() > MOST_KEPT {
                kept.remove(0);
            }
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        match self.origin {
            // SAFETY: `on_heap` allocated `base` with this layout.
            Origin::Heap { base, layout } => unsafe { alloc::dealloc(base.as_ptr(), layout) },
            Origin::Mapping(ref mut mapping) => mapping.take().into_iter().for_each(Mapping::keep),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_zeroed_and_aligned() {
        for size in [0, 1, 1000, SMALLEST_MAPPING, HUGE_PAGE + 1].into_iter().flat_map(|it| [it; 2])
        {
            let mut memory = Memory::zeroed(size).unwrap();
            assert_eq!(memory.as_ptr().addr() % Memory::ALIGN, 0);
            assert!(memory.bytes() == vec![0; size]);
            memory.bytes_mut().fill(1);
            assert_eq!(Memory::aligned(size, 1 << 16).unwrap().as_ptr().addr() % (1 << 16), 0);
        }
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        for size in [1 << 60, usize::MAX] {
            assert!(matches!(Memory::zeroed(size), Err(Error::OutOfMemory { .. })));
        }
    }
}
