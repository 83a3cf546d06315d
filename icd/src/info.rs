//! The answers of the `clGet*Info` calls, as the bytes that C expects.

use bytemuck::NoUninit;
use opencl_sys::*;

use crate::object::Object;

/// The value of one query.
pub(crate) struct Info(Vec<u8>);

impl Info {
    /// An empty list.
    pub(crate) const NONE: Self = Self(Vec::new());

    pub(crate) fn int(value: cl_int) -> Self {
        Self::list(&[value])
    }

    pub(crate) fn uint(value: cl_uint) -> Self {
        Self::list(&[value])
    }

    /// A `cl_ulong` or a bit field.
    pub(crate) fn ulong(value: cl_ulong) -> Self {
        Self::list(&[value])
    }

    /// A `size_t` or a pointer.
    pub(crate) fn size(value: usize) -> Self {
        Self::list(&[value])
    }

    pub(crate) fn flag(value: bool) -> Self {
        Self::uint(value.into())
    }

    pub(crate) fn text(text: impl AsRef<[u8]>) -> Self {
        Self([text.as_ref(), &[0]].concat())
    }

    pub(crate) fn list<T: NoUninit>(values: &[T]) -> Self {
        Self(bytemuck::cast_slice(values).to_vec())
    }

    pub(crate) fn addresses(strings: &'static [std::ffi::CString]) -> Self {
        Self::list(&strings.iter().map(|it| it.as_ptr().expose_provenance()).collect::<Vec<_>>())
    }

    pub(crate) fn handle<T>(object: &Object<T>) -> Self {
        Self::size(object.address())
    }

    pub(crate) fn handles<T>(objects: &[crate::object::Ref<T>]) -> Self {
        Self::list(&objects.iter().map(|it| it.address()).collect::<Vec<_>>())
    }

    /// A handle, or null.
    pub(crate) fn optional_handle<T>(object: Option<&Object<T>>) -> Self {
        Self::size(object.map_or(0, Object::address))
    }

    /// A list of `cl_name_version`.
    pub(crate) fn versioned<'a>(entries: impl IntoIterator<Item = (&'a str, cl_version)>) -> Self {
        let mut bytes = Vec::new();
        for (name, version) in entries {
            let end = bytes.len() + size_of::<cl_name_version>();
            bytes.extend(version.to_ne_bytes());
            bytes.extend(name.bytes());
            bytes.resize(end, 0);
        }
        Self(bytes)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }
}
