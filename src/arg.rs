//! Rust values as kernel arguments.

use std::marker::PhantomData;

use cranecl_runtime::{self as runtime, ArgumentProblem, Buffer, Element, KernelParam, ParamKind};
use smallvec::SmallVec;

use crate::data::Layout;
use crate::{Data, Error, Local};

/// One argument of a launch. A tuple's members are converted to it.
///
/// | Parameter | Argument |
/// |---|---|
/// | `int`, `float`... | `i32`, `f32`...: exactly that type |
/// | `float4` | `[f32; 4]` |
/// | A struct | Your own, declared with [`data!`](crate::data!) |
/// | `global float *`, `constant float *` | `&[f32]`, or `&mut [f32]` if the kernel writes it; likewise arrays and `Vec`s |
/// | `global float4 *` | A slice of `[f32; 4]`, or of `f32` with a length that divides by 4 |
/// | `global float3 *` | The same, as three components take the room of four |
/// | Two pointers to one buffer | Copies of an [`Aliased`](crate::Aliased) |
/// | `local float *` | [`Local`] or [`Arg::local`] |
/// | `image2d_t`... | [`Image`](crate::Image) |
/// | `sampler_t` | [`Sampler`](crate::Sampler) |
/// | `pipe int`... | A reference to a [`Pipe`](crate::Pipe) |
/// | `queue_t` | [`Arg::default_queue`] |
#[derive(Debug)]
pub struct Arg<'a> {
    content: Content,
    /// `None` for what is not typed by its [`Data`].
    ty: Option<Type>,
    borrow: PhantomData<&'a mut [u8]>,
}

#[derive(Debug)]
enum Content {
    Value(SmallVec<[u8; 64]>),
    Other(runtime::Argument<'static>),
}

#[derive(Clone, Copy, Debug)]
struct Type {
    name: &'static str,
    size: usize,
    layout: Layout,
}

/// The arguments of a launch: a tuple of up to 24 values, or a `Vec` of [`Arg`] made at run time.
pub trait Args<'a> {
    /// The arguments, in order.
    fn into_args(self) -> Vec<Arg<'a>>;
}

impl<'a> Arg<'a> {
    /// Room for `count` values in each work-group's local memory.
    pub fn local<T: Data>(count: usize) -> Self {
        Local::<T>::new(count).into()
    }

    /// Room for any type in each work-group's local memory.
    pub fn local_bytes(size: usize) -> Self {
        Self::new(runtime::Argument::Local(size as u64))
    }

    /// A null pointer.
    pub fn null() -> Self {
        Self::new(runtime::Argument::Buffer(Buffer::NULL))
    }

    /// A scalar, vector or struct of any type, laid out as in C.
    pub fn value_bytes(bytes: &[u8]) -> Self {
        Self { content: Content::Value(bytes.into()), ty: None, borrow: PhantomData }
    }

    /// A buffer of any type, which the kernel may only read.
    pub fn buffer_bytes(bytes: &'a [u8]) -> Self {
        Self::new(runtime::Argument::Buffer(Buffer::shared(bytes)))
    }

    /// A buffer of any type, which the kernel may write.
    pub fn buffer_bytes_mut(bytes: &'a mut [u8]) -> Self {
        Self::new(runtime::Argument::Buffer(Buffer::exclusive(bytes)))
    }

    /// Any memory in `argument` must be borrowed for `'a`, and exclusively if it is writable.
    pub(crate) fn new(argument: runtime::Argument<'static>) -> Self {
        Self { content: Content::Other(argument), ty: None, borrow: PhantomData }
    }

    /// What the runtime is given for `param`, which a surplus argument lacks.
    pub(crate) fn raw(&self, param: Option<&KernelParam>) -> runtime::Argument<'_> {
        match (&self.content, self.ty, param.map(|it| it.kind)) {
            // Three numbers are padded as a vector is, but a struct takes only their own bytes.
            (Content::Value(bytes), Some(ty), Some(ParamKind::Aggregate { .. })) => {
                runtime::Argument::Bytes(&bytes[..ty.size])
            }
            (Content::Value(bytes), ..) => runtime::Argument::Bytes(bytes),
            (Content::Other(argument), ..) => *argument,
        }
    }

    /// Tests all that a launch would.
    pub(crate) fn check(&self, param: &KernelParam) -> Result<(), Error> {
        self.check_type(param)?;
        Ok(self.raw(Some(param)).check(param)?)
    }

    /// Tests what only the Rust type can tell. The runtime tests kinds and sizes.
    pub(crate) fn check_type(&self, param: &KernelParam) -> Result<(), Error> {
        let Some(Type { name, size, layout }) = self.ty else { return Ok(()) };
        let refuse = |reason: String| {
            let message = format!("parameter `{}` ({}) {reason}", param.name, param.type_name);
            Err(runtime::Error::Argument(ArgumentProblem::Kind, message).into())
        };
        let (numbers, is_signless) = (layout.numbers(), param.qualifiers.is_signless);
        let differs = |it: Element| {
            layout.differs_from(it) && (!is_signless || layout.differs_from(it.other_sign()))
        };
        if !param.kind.is_local()
            && let Err(difference) = layout.compare(&param.content)
        {
            return refuse(format!("cannot take `{name}`: {difference}"));
        }
        let (pointee, stride, bytes) = match (param.kind, self.raw(Some(param))) {
            (ParamKind::Value { element, components }, runtime::Argument::Bytes(_)) => {
                let count = size / element.cell().bytes() as usize;
                let counts = [components, components.next_power_of_two()].map(usize::from);
                if differs(element) || (numbers.is_some() && !counts.contains(&count)) {
                    return refuse(format!(
                        "takes `{}`, not `{name}`",
                        rust_type(element, components)
                    ));
                }
                return Ok(());
            }
            (ParamKind::Pointer { pointee, stride, .. }, runtime::Argument::Buffer(buffer)) => {
                (pointee, stride as usize, buffer.size)
            }
            (ParamKind::Pointer { pointee, stride, .. }, runtime::Argument::Local(bytes)) => {
                (pointee, stride as usize, bytes as usize)
            }
            (ParamKind::Pipe { packet_bytes, .. }, runtime::Argument::Pipe(_, given))
                if given != packet_bytes && !is_signless =>
            {
                return refuse(format!(
                    "takes packets of {packet_bytes} bytes, but `{name}` has {size}"
                ));
            }
            _ => return Ok(()),
        };
        let tiles = size.is_multiple_of(stride) || stride.is_multiple_of(size);
        match pointee {
            Some((element, components)) if differs(element) || !tiles => {
                let wanted = rust_type(element, components.next_power_of_two());
                refuse(format!("takes elements of `{wanted}`, not `{name}`"))
            }
            None if numbers.is_none() && stride > 1 && size != stride => {
                refuse(format!("takes elements of {stride} bytes, but `{name}` has {size}"))
            }
            _ if !bytes.is_multiple_of(stride) => {
                refuse(format!("takes whole elements of {stride} bytes, not {bytes} bytes"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn typed<T: Data>(self) -> Self {
        let name = std::any::type_name::<T>();
        Self { ty: Some(Type { name, size: size_of::<T>(), layout: T::LAYOUT }), ..self }
    }
}

fn rust_type(element: Element, components: u8) -> String {
    let letter = match element {
        Element::Char | Element::Short | Element::Int | Element::Long => 'i',
        Element::Uchar | Element::Ushort | Element::Uint | Element::Ulong => 'u',
        Element::Half | Element::Float | Element::Double => 'f',
    };
    let scalar = format!("{letter}{}", 8 * element.cell().bytes());
    if components == 1 { scalar } else { format!("[{scalar}; {components}]") }
}

impl<T: Data> From<T> for Arg<'_> {
    fn from(value: T) -> Self {
        let mut bytes = SmallVec::from_slice(bytemuck::bytes_of(&value));
        let cell = T::LAYOUT.numbers().map_or(0, |element| element.cell().bytes() as usize);
        // Three components take the room of four.
        if bytes.len() == 3 * cell {
            bytes.resize(4 * cell, 0);
        }
        Self { content: Content::Value(bytes), ty: None, borrow: PhantomData }.typed::<T>()
    }
}

impl<'a, T: Data> From<&'a [T]> for Arg<'a> {
    fn from(slice: &'a [T]) -> Self {
        Self::buffer_bytes(bytemuck::cast_slice(slice)).typed::<T>()
    }
}

impl<'a, T: Data> From<&'a mut [T]> for Arg<'a> {
    fn from(slice: &'a mut [T]) -> Self {
        Self::buffer_bytes_mut(bytemuck::cast_slice_mut(slice)).typed::<T>()
    }
}

impl<'a, T: Data, const N: usize> From<&'a [T; N]> for Arg<'a> {
    fn from(array: &'a [T; N]) -> Self {
        array.as_slice().into()
    }
}

impl<'a, T: Data, const N: usize> From<&'a mut [T; N]> for Arg<'a> {
    fn from(array: &'a mut [T; N]) -> Self {
        array.as_mut_slice().into()
    }
}

impl<'a, T: Data> From<&'a Vec<T>> for Arg<'a> {
    fn from(vector: &'a Vec<T>) -> Self {
        vector.as_slice().into()
    }
}

impl<'a, T: Data> From<&'a mut Vec<T>> for Arg<'a> {
    fn from(vector: &'a mut Vec<T>) -> Self {
        vector.as_mut_slice().into()
    }
}

impl<'a> Args<'a> for Vec<Arg<'a>> {
    fn into_args(self) -> Self {
        self
    }
}

/// Calls a macro with the members of each tuple of up to 24 types.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $crate::arg::for_each_tuple!($implement: A B C D E F G H I J K L M N O P Q R S T U V W X);
    };
    ($implement:ident: $($first:ident $($rest:ident)*)?) => {
        $implement!($($first $($rest)*)?);
        $($crate::arg::for_each_tuple!($implement: $($rest)*);)?
    };
}
pub(crate) use for_each_tuple;

macro_rules! args {
    ($($member:ident)*) => {
        impl<'a, $($member: Into<Arg<'a>>),*> Args<'a> for ($($member,)*) {
            #[allow(non_snake_case, reason = "each member is named after its type")]
            fn into_args(self) -> Vec<Arg<'a>> {
                let ($($member,)*) = self;
                vec![$($member.into()),*]
            }
        }
    };
}
for_each_tuple!(args);
