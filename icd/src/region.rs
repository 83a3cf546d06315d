//! Boxes of bytes in memory, and copying and filling them.
//!
//! Invariant: every byte of a [`Region`] can be accessed for as long as the region lives. It either
//! keeps its memory object alive, or lies in host memory that the application has vouched for.

use opencl_sys::*;

use crate::memory::Memory;
use crate::object::Ref;
use crate::settings;
use crate::status::{Result, ensure};

/// The bytes that one thread moves at a time. Less is not worth waking a thread for.
const PART: usize = 1 << 20;
/// Room for whole copies of any fill pattern.
const TILE: usize = 4096;

/// Memory of the application's, which must be as large as the call that passes it implies.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct HostPointer(*mut u8);

// SAFETY: OpenCL lets the driver use the application's memory from any thread.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

/// Where a box of bytes lies, counted from the start of some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    start: usize,
    /// Bytes in a row, rows in a slice, and slices.
    extent: [usize; 3],
    /// The distances between rows and between slices.
    pitches: [usize; 2],
    end: usize,
}

pub(crate) struct Region {
    base: HostPointer,
    window: Window,
    owner: Option<Ref<Memory>>,
}

impl HostPointer {
    pub(crate) const NULL: Self = Self(std::ptr::null_mut());

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn as_ptr(self) -> *mut u8 {
        self.0
    }

    pub(crate) fn region(self, window: Window) -> Result<Region> {
        ensure(!self.is_null(), CL_INVALID_VALUE)?;
        Ok(Region { base: self, window, owner: None })
    }
}

impl Window {
    pub(crate) fn linear(offset: usize, size: usize) -> Result<Self> {
        let end = offset.checked_add(size).ok_or(CL_INVALID_VALUE)?;
        Ok(Self { start: offset, extent: [size, 1, 1], pitches: [size; 2], end })
    }

    /// A box that is not empty. A pitch of 0 means that there are no gaps.
    pub(crate) fn new(origin: [usize; 3], extent: [usize; 3], pitches: [usize; 2]) -> Result<Self> {
        let checked = || {
            let [width, height, _] = extent;
            let row = if pitches[0] == 0 { width } else { pitches[0] };
            let rows = height.checked_mul(row)?;
            let slice = if pitches[1] == 0 { rows } else { pitches[1] };
            let offset = |[x, y, z]: [usize; 3]| {
                x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
            };
            if extent.contains(&0) || row < width || slice < rows {
                return None;
            }
            let start = offset(origin)?;
            let end = start.checked_add(offset([width, height - 1, extent[2] - 1])?)?;
            Some(Self { start, extent, pitches: [row, slice], end })
        };
        checked().ok_or(CL_INVALID_VALUE)
    }

    /// A box as the `Rect` calls describe it, whose slices are whole numbers of rows.
    pub(crate) fn rect(origin: [usize; 3], extent: [usize; 3], pitch: [usize; 2]) -> Result<Self> {
        let window = Self::new(origin, extent, pitch)?;
        ensure(window.pitches[1] % window.pitches[0] == 0, CL_INVALID_VALUE)?;
        Ok(window)
    }

    /// A box of the same extent without gaps, at `offset`.
    pub(crate) fn packed(self, offset: usize) -> Result<Self> {
        Self::new([offset, 0, 0], self.extent, [0, 0])
    }

    /// The same box, `offset` bytes further into an allocation.
    pub(crate) fn shifted(self, offset: usize) -> Self {
        Self { start: self.start + offset, end: self.end + offset, ..self }
    }

    pub(crate) fn extent(self) -> [usize; 3] {
        self.extent
    }

    pub(crate) fn pitches(self) -> [usize; 2] {
        self.pitches
    }

    /// The offset after the last byte.
    pub(crate) fn end(self) -> usize {
        self.end
    }

    fn size(self) -> usize {
        self.extent.iter().product()
    }

    /// Whether it has as many rows as `other`, of the same length. One may hold as slices what the
    /// other holds as rows, as when a 1D image array is copied to a 2D image.
    fn matches(self, other: Self) -> bool {
        (self.extent[0], self.size()) == (other.extent[0], other.size())
    }

    fn has_gaps(self) -> bool {
        self.end - self.start != self.size()
    }

    /// The offset of a byte, with bytes numbered row by row.
    fn offset_of(self, byte: usize) -> usize {
        let [width, height, _] = self.extent;
        let row = byte / width;
        self.start + byte % width + row % height * self.pitches[0] + row / height * self.pitches[1]
    }
}

impl Region {
    pub(crate) fn within(memory: Ref<Memory>, window: Window) -> Result<Self> {
        ensure(window.end <= memory.size(), CL_INVALID_VALUE)?;
        Ok(Self { base: HostPointer(memory.as_ptr()), window, owner: Some(memory) })
    }

    /// The first byte.
    pub(crate) fn as_ptr(&self) -> *mut u8 {
        self.base.0.wrapping_add(self.window.start)
    }

    /// Whether a byte is in both regions, whose windows match.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let span = |region: &Self| region.as_ptr()..region.base.0.wrapping_add(region.window.end);
        let (ours, theirs) = (span(self), span(other));
        if ours.end <= theirs.start || theirs.end <= ours.start {
            return false;
        }
        // The rows of each are in rising order, so one pass over both finds any clash.
        let (size, width) = (self.window.size(), self.window.extent[0]);
        let (mut ours, mut theirs) = (0, 0);
        while ours < size && theirs < size {
            let (our_row, their_row) = (self.byte(ours).addr(), other.byte(theirs).addr());
            if our_row.abs_diff(their_row) < width {
                return true;
            }
            *if our_row < their_row { &mut ours } else { &mut theirs } += width;
        }
        false
    }

    /// Copies from a region whose window matches.
    pub(crate) fn copy_from(&self, source: &Self) {
        assert!(self.window.matches(source.window));
        self.note_write();
        let has_gaps = self.window.has_gaps() || source.window.has_gaps();
        // Reading a buffer into the host memory that it was made from is allowed, and common.
        if !has_gaps && self.as_ptr() == source.as_ptr() {
            return;
        }
        self.for_each_run(has_gaps, |byte, length| {
            // SAFETY: a run lies within both regions, and `copy` allows them to overlap.
            unsafe { std::ptr::copy(source.byte(byte), self.byte(byte), length) };
        });
    }

    /// Repeats `pattern`, whose length divides a row's and is at most a [`TILE`].
    pub(crate) fn fill(&self, pattern: &[u8]) {
        self.note_write();
        // One pattern more than is ever copied, since a run may start in the middle of one.
        let period = TILE.min(self.window.size()).next_multiple_of(pattern.len());
        let tile = pattern.repeat(period / pattern.len() + 1);
        let is_uniform = pattern.iter().all(|&byte| byte == pattern[0]);
        self.for_each_run(self.window.has_gaps(), |byte, length| {
            let (run, tile) = (self.byte(byte), &tile[byte % pattern.len()..][..period]);
            if is_uniform {
                // SAFETY: a run lies within the region.
                return unsafe { run.write_bytes(pattern[0], length) };
            }
            for done in (0..length).step_by(period) {
                let count = period.min(length - done);
                // SAFETY: as above, and the tile is ours alone.
                unsafe { run.add(done).copy_from_nonoverlapping(tile.as_ptr(), count) };
            }
        });
    }

    /// Tells the sanitizer that its bytes have values.
    pub(crate) fn note_write(&self) {
        let Some(tracked) = self.owner.as_ref().and_then(|it| it.tracked()) else { return };
        let width = self.window.extent[0].max(1);
        let rows = (0..self.window.size()).step_by(width).map(|byte| self.byte(byte).addr() as u64);
        rows.for_each(|start| tracked.write(start..start + width as u64));
    }

    fn byte(&self, byte: usize) -> *mut u8 {
        self.base.0.wrapping_add(self.window.offset_of(byte))
    }

    /// Gives `visit` the number of the first byte and the length of each stretch without gaps.
    fn for_each_run(&self, has_gaps: bool, visit: impl Fn(usize, usize) + Sync) {
        let size = self.window.size();
        let longest = if has_gaps { self.window.extent[0] } else { size };
        let visit_part = |mut byte: usize, end: usize| {
            while byte < end {
                let length = (longest - byte % longest).min(end - byte);
                visit(byte, length);
                byte += length;
            }
        };
        // Few large parts, so that the C library sees their size and bypasses the cache.
        let parts = (size / PART).min(settings::threads());
        if parts <= 1 {
            return visit_part(0, size);
        }
        let part = size.div_ceil(parts).next_multiple_of(TILE);
        cranecl_runtime::parallel_for(Some(parts), parts, &|index| {
            visit_part(index * part, size.min((index + 1) * part));
        });
    }
}
