//! What a handle points to, and how long it lives.
//!
//! Each reference that the application holds is one strong count of an [`Arc`]. Commands and
//! dependent objects hold further counts, so an object lives for as long as anything needs it.

use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use cranecl_runtime::process::lock;
use opencl_sys::*;

use crate::api::{DISPATCH, Dispatch};
use crate::callbacks::{self, BRIEFLY};

/// A type that the application holds handles to.
pub(crate) trait Kind: Send + Sync + Sized + 'static {
    /// The error for a handle that is not of this kind. It also tells the kinds apart.
    const INVALID: cl_int;
}

/// A counted reference to an object.
pub(crate) type Ref<T> = Arc<Object<T>>;

/// The start of every object, whatever its kind.
#[repr(C)]
pub(crate) struct Header {
    /// The loader finds our entry points through a handle's first word.
    dispatch: &'static Dispatch,
    tag: AtomicU32,
    /// How many references the application holds.
    references: AtomicU32,
}

/// An OpenCL object. Its address is its handle.
#[repr(C)]
pub(crate) struct Object<T> {
    header: Header,
    value: T,
}

impl Header {
    /// Whether this starts a live `Object<T>`.
    pub(crate) fn is<T: Kind>(&self) -> bool {
        self.tag.load(Ordering::Relaxed) == tag::<T>()
    }
}

impl<T: Kind> Object<T> {
    /// An object that the application has no reference to yet.
    pub(crate) fn new(value: T) -> Ref<T> {
        Arc::new(Self::fixed(value))
    }

    /// An object for a `static`.
    pub(crate) const fn fixed(value: T) -> Self {
        let (tag, references) = (AtomicU32::new(tag::<T>()), AtomicU32::new(0));
        Self { header: Header { dispatch: &DISPATCH, tag, references }, value }
    }

    pub(crate) fn reference_count(&self) -> cl_uint {
        self.header.references.load(Ordering::Relaxed)
    }

    pub(crate) fn count_reference(&self) {
        self.header.references.fetch_add(1, Ordering::Relaxed);
    }

    /// Counts one reference less. False if the application had none.
    pub(crate) fn uncount_reference(&self) -> bool {
        let references = &self.header.references;
        references.try_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1)).is_ok()
    }
}

impl<T> Object<T> {
    /// The handle, as a number.
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> PartialEq for Object<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        // A stale handle is the application's fault, but this turns most of them into errors.
        self.header.tag.store(0, Ordering::Release);
    }
}

/// A pattern that stray memory is unlikely to hold.
const fn tag<T: Kind>() -> u32 {
    0xC7A9_EC00 | T::INVALID.unsigned_abs()
}

/// What to call when an object is destroyed, last registered first.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub(crate) fn push(&self, destructor: impl FnOnce() + Send + 'static) {
        lock(&self.0).push(Box::new(destructor));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let destructors = std::mem::take(&mut *lock(&self.0));
        if !destructors.is_empty() {
            callbacks::deliver(BRIEFLY, || {
                destructors.into_iter().rev().for_each(|destructor| destructor())
            });
        }
    }
}
