//! The types of the entry points' parameters. Each has the layout of a C pointer.
//!
//! Invariant: only a C caller makes a non-null value of one, so each carries the promise that the
//! specification asks of that argument: it is null, or points to as much as the call implies.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use opencl_sys::*;

use crate::device::Device;
use crate::object::{Header, Kind, Object, Ref};
use crate::platform::{PLATFORM, Platform};
use crate::properties::Properties;
use crate::queue::Queue;
use crate::status::{Result, ensure};

/// A handle that should be of kind `T`. It may be null, or of another kind.
#[repr(transparent)]
pub(super) struct Handle<T>(*const Object<T>);

/// A pointer to values to read, or null.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(super) struct In<T>(*const T);

/// A pointer to room for results, or null.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(super) struct Out<T>(*mut T);

/// A string, or null.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(super) struct Text(*const c_char);

/// A pointer that is only ever handed back to the application.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(super) struct Opaque(pub(super) *mut c_void);

// SAFETY: we never read through it, and OpenCL may call back on any thread.
unsafe impl Send for Opaque {}
// SAFETY: as above.
unsafe impl Sync for Opaque {}

/// A kind whose objects are all made by [`Object::new`]: any but the platform.
pub(super) trait Counted: Kind {}
impl Counted for crate::context::Context {}
impl Counted for crate::event::Event {}
impl Counted for crate::kernel::Kernel {}
impl Counted for crate::memory::Memory {}
impl Counted for crate::program::Program {}
impl Counted for Device {}
impl Counted for Queue {}
impl Counted for crate::sampler::Sampler {}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self(ptr::null())
    }
}

impl Default for Opaque {
    fn default() -> Self {
        Self(ptr::null_mut())
    }
}

impl<T: Kind> Handle<T> {
    /// Gives a reference to the application.
    pub(super) fn give(object: Ref<T>) -> Self {
        object.count_reference();
        Self(Arc::into_raw(object))
    }

    /// Names an object to the application, without giving it a reference.
    pub(super) fn lend(object: &Object<T>) -> Self {
        Self(object)
    }

    pub(super) fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The handle in a form that may outlive its object.
    pub(super) fn opaque(self) -> Opaque {
        Opaque(self.0.cast_mut().cast())
    }
}

impl<T: Counted> Handle<T> {
    pub(super) fn get(self) -> Result<Ref<T>> {
        ensure(self.0.is_aligned(), T::INVALID)?;
        // SAFETY: the handle is null or names a live object, and every kind starts with a header.
        let header = unsafe { self.0.cast::<Header>().as_ref() };
        ensure(header.is_some_and(Header::is::<T>), T::INVALID)?;
        // SAFETY: it is a live `Object<T>`, and those of a counted kind lie in an `Arc`.
        unsafe {
            Arc::increment_strong_count(self.0);
            Ok(Arc::from_raw(self.0))
        }
    }

    /// Like [`Self::get`], for an argument that may be null.
    pub(super) fn optional(self) -> Result<Option<Ref<T>>> {
        (!self.is_null()).then(|| self.get()).transpose()
    }

    pub(super) fn retain(self) -> Result {
        self.get().map(Self::give).map(drop)
    }

    pub(super) fn release(self) -> Result {
        let object = self.get()?;
        ensure(object.uncount_reference(), T::INVALID)?;
        // SAFETY: the application had a reference, for which `give` leaked a strong count.
        unsafe { Arc::decrement_strong_count(self.0) };
        Ok(())
    }
}

impl Handle<Platform> {
    pub(super) fn check(self) -> Result {
        ensure(ptr::eq(self.0, &PLATFORM), CL_INVALID_PLATFORM)
    }

    /// Like [`Self::check`], where null stands for the driver's choice.
    pub(super) fn check_or_default(self) -> Result {
        if self.is_null() { Ok(()) } else { self.check() }
    }
}

impl Handle<Device> {
    pub(super) fn check(self) -> Result {
        self.get().map(drop)
    }

    /// Like [`Self::check`], where null stands for the only device.
    pub(super) fn check_or_default(self) -> Result {
        if self.is_null() { Ok(()) } else { self.check() }
    }
}

impl Handle<Queue> {
    /// A queue that takes the host's commands.
    pub(super) fn on_host(self) -> Result<Ref<Queue>> {
        let queue = self.get()?;
        ensure(!queue.is_on_device(), CL_INVALID_COMMAND_QUEUE).map(|()| queue)
    }
}

impl<T: Copy> In<T> {
    pub(super) const NULL: Self = Self(ptr::null());

    pub(super) fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// A part of what is pointed to, where the call implies a `U` at that offset. `None` for null.
    pub(super) fn field<U: Copy>(self, offset: usize) -> Option<U> {
        if self.is_null() { None } else { In(self.0.wrapping_byte_add(offset).cast()).read() }
    }

    pub(super) fn read(self) -> Option<T> {
        // SAFETY: the pointer is to at least one value.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// The values, where `count` is the number that the call implies. `None` for null.
    pub(super) fn slice(&self, count: usize) -> Option<&[T]> {
        // SAFETY: the pointer is to that many values, which stay for the length of the call.
        (!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// A list that must be null if, and only if, it is empty.
    pub(super) fn list(&self, count: cl_uint) -> Result<&[T]> {
        ensure(self.is_null() == (count == 0), CL_INVALID_VALUE)?;
        Ok(self.slice(count as usize).unwrap_or_default())
    }
}

impl<T: Counted> In<Handle<T>> {
    pub(super) fn objects(self, count: cl_uint) -> Result<Vec<Ref<T>>> {
        self.list(count)?.iter().map(|handle| handle.get()).collect()
    }
}

impl In<Handle<Device>> {
    pub(super) fn check(self, count: cl_uint) -> Result {
        self.list(count)?.iter().try_for_each(|device| device.check())
    }
}

impl In<isize> {
    /// A word of a property list. The caller reads no further than the list's end.
    pub(super) fn word(self, index: usize) -> Option<isize> {
        self.field(index * size_of::<isize>())
    }
}

impl In<u64> {
    pub(super) fn properties(self) -> Properties {
        let mut list = Vec::new();
        while let Some(word) = Self(self.0.wrapping_add(list.len())).read() {
            list.push(word);
            // Only a zero in the place of a name ends the list.
            if word == 0 && list.len() % 2 == 1 {
                break;
            }
        }
        Properties(list)
    }
}

impl In<[usize; 3]> {
    /// The number after an origin, for a call that implies one.
    pub(super) fn fourth(self) -> Result<usize> {
        self.field(size_of::<[usize; 3]>()).ok_or(CL_INVALID_VALUE)
    }

    /// An origin or a region.
    pub(super) fn required(self) -> Result<[usize; 3]> {
        self.read().ok_or(CL_INVALID_VALUE)
    }
}

impl<T: Copy> Out<T> {
    pub(super) const NULL: Self = Self(ptr::null_mut());

    pub(super) fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The same memory, for a query whose answer is written through the pointers in it.
    pub(super) fn contents<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub(super) fn write(self, value: T) {
        self.write_all(&[value]);
    }

    /// Writes `values`, for which the call implies room, unless the pointer is null.
    pub(super) fn write_all(self, values: &[T]) {
        if !self.is_null() {
            let (from, to) = (values.as_ptr().cast::<u8>(), self.0.cast::<u8>());
            // SAFETY: the caller has provided room, which cannot be our own memory.
            unsafe { to.copy_from_nonoverlapping(from, size_of_val(values)) };
        }
    }

    /// Answers a call that lists things: as many as there is `room` for, and how many there are.
    pub(super) fn write_list(self, values: &[T], room: cl_uint, count: Out<cl_uint>) -> Result {
        ensure(self.is_null() || room != 0, CL_INVALID_VALUE)?;
        self.write_all(&values[..values.len().min(room as usize)]);
        count.write(values.len() as cl_uint);
        Ok(())
    }
}

impl<T: Kind> Out<Handle<T>> {
    /// Gives a reference to the application, if it wants one.
    pub(super) fn give(self, object: Ref<T>) {
        if !self.is_null() {
            self.write(Handle::give(object));
        }
    }

    /// Answers a call that creates several objects. If they are wanted, all must fit in `room`.
    pub(super) fn give_all(self, all: Vec<Ref<T>>, room: cl_uint, count: Out<cl_uint>) -> Result {
        ensure(self.is_null() || all.len() <= room as usize, CL_INVALID_VALUE)?;
        count.write(all.len() as cl_uint);
        if !self.is_null() {
            self.write_all(&all.into_iter().map(Handle::give).collect::<Vec<_>>());
        }
        Ok(())
    }
}

impl Text {
    /// The bytes up to the terminator, or `length` of them if that is not 0. `None` for null.
    pub(super) fn bytes(&self, length: usize) -> Option<&[u8]> {
        // SAFETY: the string has that length or a terminator, and stays for the length of the call.
        (!self.0.is_null()).then(|| unsafe {
            match length {
                0 => CStr::from_ptr(self.0).to_bytes(),
                _ => std::slice::from_raw_parts(self.0.cast(), length),
            }
        })
    }

    pub(super) fn string(self) -> Option<String> {
        self.bytes(0).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

impl Opaque {
    /// Refuses data that comes without a callback to take it.
    pub(super) fn check_callback<F>(self, callback: Option<F>) -> Result<Option<F>> {
        ensure(callback.is_some() || self.0.is_null(), CL_INVALID_VALUE).map(|()| callback)
    }
}
