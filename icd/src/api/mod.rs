//! The entry points. Each translates its C arguments, calls the rules and translates the result.
//!
//! The parameter types in [`c`] carry the caller's promises, so the functions here need no
//! `unsafe` of their own. Each is both exported and in the dispatch table; `build.rs` makes sure
//! that the table is not bound to the loader's functions of the same names.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "the specification fixes both")]

mod absent;
mod buffer;
mod c;
mod context;
mod dispatch;
mod event;
mod image;
mod kernel;
mod pipe;
mod platform;
mod program;
mod queue;
mod sampler;
mod svm;
mod usm;

pub(crate) use dispatch::{DISPATCH, Dispatch};
use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int};

use crate::info::Info;
use crate::object::{Kind, Ref};
use crate::status::{Result, contain, ensure};
use c::{Handle, Out};

/// The body of a call that returns a status.
fn status(body: impl FnOnce() -> Result) -> cl_int {
    contain(body).err().unwrap_or(CL_SUCCESS)
}

/// The body of a call that returns a value and writes its status.
fn produce<T: Default>(code: Out<cl_int>, body: impl FnOnce() -> Result<T>) -> T {
    let outcome = contain(body);
    code.write(outcome.as_ref().err().copied().unwrap_or(CL_SUCCESS));
    outcome.unwrap_or_default()
}

/// The body of a call that returns a new object.
fn create<T: Kind>(code: Out<cl_int>, body: impl FnOnce() -> Result<Ref<T>>) -> Handle<T> {
    produce(code, || body().map(Handle::give))
}

/// The body of a `clGet*Info` call.
fn answer(
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
    query: impl FnOnce() -> Result<Info>,
) -> cl_int {
    status(|| {
        let info = query()?;
        ensure(value.is_null() || room >= info.bytes().len(), CL_INVALID_VALUE)?;
        value.write_all(info.bytes());
        size.write(info.bytes().len());
        Ok(())
    })
}
