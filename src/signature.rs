//! The Rust types that a kernel or a function is prepared for.
//!
//! Invariant: a type that has passed `check` for a parameter only ever gives arguments that suit it,
//! which lets a prepared launch skip most tests. That is why the traits are sealed.

use cranecl_runtime::{self as runtime, Argument, ArgumentProblem, Buffer, KernelParam, ParamKind};

use crate::{Aliased, Arg, Data, Error, Image, Local, Pipe, Sampler};

/// The type of one argument of a prepared launch.
///
/// | Parameter | Type |
/// |---|---|
/// | A scalar, vector or struct | Its [`Data`] |
/// | A `global` or `constant` pointer | `&[T]`, `&mut [T]` or [`Aliased<T>`] |
/// | A `local` pointer | [`Local<T>`] |
/// | An image, a sampler or a pipe | [`Image`], [`Sampler`] or `&Pipe<T>` |
pub trait ArgType: sealed::Sealed {
    /// The same type, borrowed for one launch.
    type Borrowed<'a>;
    /// Whether two such arguments can share memory that is written.
    #[doc(hidden)]
    const OVERLAPS: bool = false;
    #[doc(hidden)]
    fn check(param: &KernelParam) -> Result<(), Error>;
    #[doc(hidden)]
    fn raw<'b>(arg: &'b mut Self::Borrowed<'_>) -> Argument<'b>;
}

/// A tuple of up to 24 [`ArgType`]s.
pub trait Signature: sealed::Sealed {
    /// The same tuple, borrowed for one launch.
    type Borrowed<'a>;
    #[doc(hidden)]
    const OVERLAPS: &'static [bool];
    /// There are as many `params` as members.
    #[doc(hidden)]
    fn check(params: &[KernelParam]) -> Result<(), Error>;
    /// Gives `launch` the arguments, and then `last` if there is one.
    #[doc(hidden)]
    fn with_raw<R>(
        args: Self::Borrowed<'_>,
        last: Option<Buffer>,
        launch: impl FnOnce(&[Argument<'_>]) -> R,
    ) -> R;
}

/// What a [`Function`](crate::Function) returns: a [`Data`], `bool`, or `()` for `void`.
pub trait Output: sealed::Sealed + Sized {
    /// What the function's result is written to.
    #[doc(hidden)]
    type Room: Data;
    /// The C type, where that is not the one of `Room`.
    #[doc(hidden)]
    const C_TYPE: Option<&'static str>;
    #[doc(hidden)]
    fn from_room(room: Self::Room) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

impl<T: Data> sealed::Sealed for T {}
impl sealed::Sealed for bool {}

impl<T: Data> Output for T {
    type Room = T;
    const C_TYPE: Option<&'static str> = None;

    fn from_room(room: T) -> T {
        room
    }
}

impl Output for bool {
    type Room = u8;
    const C_TYPE: Option<&'static str> = Some("bool");

    fn from_room(room: u8) -> bool {
        room != 0
    }
}

impl Output for () {
    type Room = u8;
    const C_TYPE: Option<&'static str> = Some("void");

    fn from_room(_: u8) {}
}

impl<T: Data> ArgType for T {
    type Borrowed<'a> = T;

    fn check(param: &KernelParam) -> Result<(), Error> {
        Arg::from(T::zeroed()).check(param)
    }

    #[inline]
    fn raw<'b>(value: &'b mut T) -> Argument<'b> {
        Argument::Bytes(bytemuck::bytes_of(value))
    }
}

macro_rules! arg_types {
    ($(
        [$($generics:tt)*] $ty:ty => $borrowed:ty, $overlaps:literal,
        |$param:ident| $check:expr, |$arg:ident| $raw:expr;
    )*) => {$(
        impl<$($generics)*> sealed::Sealed for $ty {}

        impl<$($generics)*> ArgType for $ty {
            type Borrowed<'a> = $borrowed;
            const OVERLAPS: bool = $overlaps;

            fn check($param: &KernelParam) -> Result<(), Error> {
                $check
            }

            #[inline]
            fn raw<'b>($arg: &'b mut Self::Borrowed<'_>) -> Argument<'b> {
                $raw
            }
        }
    )*};
}

arg_types! {
    [T: Data] &[T] => &'a [T], false,
    |param| Arg::null().typed::<T>().check(param),
    |slice| Argument::Buffer(Buffer::shared(bytemuck::cast_slice(slice)));

    [T: Data] &mut [T] => &'a mut [T], false,
    |param| Arg::null().typed::<T>().check(param),
    |slice| Argument::Buffer(Buffer::exclusive(bytemuck::cast_slice_mut(slice)));

    [T: Data] Aliased<'_, T> => Aliased<'a, T>, true,
    |param| Arg::null().typed::<T>().check(param),
    |aliased| aliased.raw();

    [T: Data] Local<T> => Local<T>, false,
    |param| Arg::local::<T>(elements_in_one(param, size_of::<T>())).check(param),
    |local| local.raw();

    [T: Data] &Pipe<T> => &'a Pipe<T>, true,
    |param| Arg::new(Argument::Pipe(Buffer::NULL, size_of::<T>() as u32)).typed::<T>().check(param),
    |pipe| pipe.raw();

    [] Sampler => Sampler, false,
    |param| Arg::new(Argument::Sampler(0)).check(param),
    |sampler| sampler.raw();

    [] Image<'_> => Image<'a>, false,
    |param| check_image(param),
    |image| image.raw();
}

/// How many values of `size` fill one of what `param` points to.
fn elements_in_one(param: &KernelParam, size: usize) -> usize {
    let ParamKind::Pointer { stride, .. } = param.kind else { return 1 };
    (stride as usize).div_ceil(size.max(1))
}

/// Its shape is tested at each launch.
fn check_image(param: &KernelParam) -> Result<(), Error> {
    let message = || format!("parameter `{}` ({}) takes no image", param.name, param.type_name);
    match param.kind {
        ParamKind::Image(..) => Ok(()),
        _ => Err(runtime::Error::Argument(ArgumentProblem::Kind, message()).into()),
    }
}

/// Implements [`Signature`] for the tuple of these types.
macro_rules! signature {
    ($($member:ident)*) => {
        impl<$($member: ArgType),*> sealed::Sealed for ($($member,)*) {}

        #[allow(non_snake_case, unused_mut, unused_variables, reason = "members are named after their types, and may be none")]
        impl<$($member: ArgType),*> Signature for ($($member,)*) {
            type Borrowed<'a> = ($($member::Borrowed<'a>,)*);
            const OVERLAPS: &'static [bool] = &[$($member::OVERLAPS),*];

            fn check(params: &[KernelParam]) -> Result<(), Error> {
                let mut params = params.iter();
                $(params.next().map_or(Ok(()), $member::check)?;)*
                Ok(())
            }

            #[inline]
            fn with_raw<Outcome>(
                ($(mut $member,)*): Self::Borrowed<'_>,
                last: Option<Buffer>,
                launch: impl FnOnce(&[Argument<'_>]) -> Outcome,
            ) -> Outcome {
                let all = [$($member::raw(&mut $member),)* Argument::Buffer(last.unwrap_or(Buffer::NULL))];
                launch(&all[..all.len() - usize::from(last.is_none())])
            }
        }
    };
}
crate::arg::for_each_tuple!(signature);
