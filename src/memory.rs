//! Memory arguments other than plain slices.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use cranecl_runtime::{Argument, Buffer};

use crate::{Arg, Data};

/// A buffer that can be passed for several parameters of one launch, to be read and written through
/// any of them. Copies stand for the same memory.
///
/// ```
/// let program = cranecl::Program::build(
///     "kernel void twice(global const int *in, global int *out) {
///          out[get_global_id(0)] = 2 * in[get_global_id(0)];
///      }",
/// )?;
/// let mut numbers = [1, 2, 3];
/// let both = cranecl::Aliased::new(&mut numbers);
/// program.kernel("twice")?.launch(3, (both, both))?;
/// assert_eq!(numbers, [2, 4, 6]);
/// # Ok::<(), cranecl::Error>(())
/// ```
///
/// Rust cannot touch the slice while a copy is in use:
///
/// ```compile_fail,E0506
/// # fn f(kernel: cranecl::Kernel) {
/// let mut numbers = [1, 2, 3];
/// let both = cranecl::Aliased::new(&mut numbers);
/// numbers[0] = 5;
/// kernel.launch(3, (both, both));
/// # }
/// ```
///
/// Nor can another thread launch on it meanwhile:
///
/// ```compile_fail,E0277
/// # fn f(kernel: cranecl::Kernel, both: cranecl::Aliased<i32>) {
/// std::thread::scope(|scope| drop(scope.spawn(|| kernel.launch(3, (both, both)))));
/// # }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Aliased<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

/// Room for some values in each work-group's local memory.
#[derive(Clone, Copy, Debug)]
pub struct Local<T>(usize, PhantomData<T>);

impl<'a, T: Data> Aliased<'a, T> {
    /// Borrows `slice` for as long as any copy is in use.
    pub fn new(slice: &'a mut [T]) -> Self {
        Self { start: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    /// A part of it, or `None` if `range` goes past the end. Parts may overlap.
    pub fn get(self, range: impl RangeBounds<usize>) -> Option<Self> {
        use std::ops::Bound::*;
        let start = match range.start_bound() {
            Included(&start) => start,
            Excluded(&before) => before.checked_add(1)?,
            Unbounded => 0,
        };
        let end = match range.end_bound() {
            Included(&last) => last.checked_add(1)?,
            Excluded(&end) => end,
            Unbounded => self.len,
        };
        let len = end.checked_sub(start).filter(|_| end <= self.len)?;
        Some(Self { start: self.start.wrapping_add(start), len, ..self })
    }

    pub(crate) fn raw(&self) -> Argument<'static> {
        let size = self.len * size_of::<T>();
        Argument::Buffer(Buffer { address: self.start.cast(), size, writable: true })
    }
}

impl<T: Data> Local<T> {
    /// Room for `count` values.
    pub fn new(count: usize) -> Self {
        Self(count, PhantomData)
    }

    pub(crate) fn raw(&self) -> Argument<'static> {
        Argument::Local(self.0.saturating_mul(size_of::<T>()) as u64)
    }
}

impl<'a, T: Data> From<Aliased<'a, T>> for Arg<'a> {
    fn from(aliased: Aliased<'a, T>) -> Self {
        Self::new(aliased.raw()).typed::<T>()
    }
}

impl<T: Data> From<Local<T>> for Arg<'_> {
    fn from(local: Local<T>) -> Self {
        Self::new(local.raw()).typed::<T>()
    }
}
