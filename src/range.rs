//! The work-items of a launch.

use cranecl_runtime as runtime;

/// The work-items of a launch, in 1 to 3 dimensions. A number or an array converts to one.
///
/// ```
/// let tiles = cranecl::NdRange::new([1920, 1080]).local([16, 8]).offset([0, 1080]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct NdRange(pub(crate) Result<runtime::NdRange, runtime::Error>);

impl NdRange {
    /// A range with this many work-items along each dimension. A size of 0 launches nothing.
    pub fn new(global: impl AsRef<[usize]>) -> Self {
        Self(runtime::NdRange::new(&widen(global), None, None))
    }

    /// Sets the size of a work-group, which must divide the global size. It is chosen if not set.
    pub fn local(self, local: impl AsRef<[usize]>) -> Self {
        Self(self.0.and_then(|range| {
            let global = &range.global[..range.dimensions as usize];
            let local = runtime::NdRange::new(global, Some(&widen(local)), None)?.local;
            Ok(runtime::NdRange { local, ..range })
        }))
    }

    /// Sets the global id of the first work-item.
    pub fn offset(self, offset: impl AsRef<[usize]>) -> Self {
        Self(self.0.and_then(|range| {
            let global = &range.global[..range.dimensions as usize];
            let offset = runtime::NdRange::new(global, None, Some(&widen(offset)))?.offset;
            Ok(runtime::NdRange { offset, ..range })
        }))
    }
}

impl From<usize> for NdRange {
    #[inline]
    fn from(global: usize) -> Self {
        let global = [global as u64, 1, 1];
        Self(Ok(runtime::NdRange { dimensions: 1, offset: [0; 3], global, local: None }))
    }
}

impl<const N: usize> From<[usize; N]> for NdRange {
    fn from(global: [usize; N]) -> Self {
        Self::new(global)
    }
}

fn widen(sizes: impl AsRef<[usize]>) -> smallvec::SmallVec<[u64; 3]> {
    sizes.as_ref().iter().map(|&size| size as u64).collect()
}
