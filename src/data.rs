//! Plain data, and how its layout is compared with what the source declares.

use bytemuck::Pod;
use cranecl_runtime::Element;
use cranecl_runtime::ir::{Content, Field};
use half::f16;

/// Plain data that a kernel can take by value or in a buffer: numbers, arrays and your own structs.
///
/// Declare a struct with [`data!`](crate::data!), so that its fields are checked against the C
/// struct's. A type that implements this trait by hand is checked only by its size, which suits a union.
pub trait Data: Pod {
    #[doc(hidden)]
    const LAYOUT: Layout = Layout::Opaque;
}

/// What a [`Data`] is made of. An array has the layout of its items.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "only the macro names it")]
pub enum Layout {
    Opaque,
    Numbers(Element),
    Struct { size: usize, members: &'static [Member] },
}

/// A field of a Rust struct.
#[derive(Debug)]
#[allow(missing_docs, reason = "only the macro names it")]
pub struct Member {
    pub name: &'static str,
    pub type_name: &'static str,
    pub offset: usize,
    pub size: usize,
    pub layout: Layout,
}

/// Declares structs that a kernel can take. Each launch checks their fields against the C struct's,
/// by name, type and offset.
///
/// ```
/// cranecl::data! {
///     #[derive(Debug, PartialEq)]
///     pub struct Span { pub start: i32, pub end: i32 }
/// }
///
/// let program = cranecl::Program::build(
///     "typedef struct { int start, end; } span;
///      kernel void stretch(global span *all, span by) { all->end += by.end - by.start; }",
/// )?;
/// let mut all = [Span { start: 0, end: 1 }];
/// program.kernel("stretch")?.launch(1, (&mut all, Span { start: 2, end: 5 }))?;
/// assert_eq!(all[0].end, 4);
/// # Ok::<(), cranecl::Error>(())
/// ```
///
/// The struct becomes `#[repr(C)]`, `Copy` and [`Data`]. Names match whatever their case and
/// underscores, so `max_depth` stands for `maxDepth`. Where C leaves padding, write a field whose
/// name starts with an underscore. A struct with padding of its own does not compile:
///
/// ```compile_fail,E0080
/// cranecl::data! { struct Gap { flag: u8, value: f32 } }
/// ```
///
/// Nor does one with a field that is not [`Data`]:
///
/// ```compile_fail,E0277
/// cranecl::data! { struct Flags { is_set: bool } }
/// ```
#[macro_export]
macro_rules! data {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $ty:ty),* $(,)?
        }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $ty),*
        }

        const _: () = ::core::assert!(
            ::core::mem::size_of::<$name>() == 0 $(+ ::core::mem::size_of::<$ty>())*,
            ::core::concat!(
                "`", ::core::stringify!($name), "` has padding: fill it with a field such as `_pad: [u8; 3]`"
            ),
        );
        // SAFETY: each field is `Data`, or `LAYOUT` would not compile, and so may be all zeros.
        unsafe impl $crate::bytemuck::Zeroable for $name {}
        // SAFETY: each field is `Pod` likewise, the layout is C's, and there is no padding.
        unsafe impl $crate::bytemuck::Pod for $name {}

        impl $crate::Data for $name {
            const LAYOUT: $crate::__private::Layout = $crate::__private::Layout::Struct {
                size: ::core::mem::size_of::<Self>(),
                members: &[$($crate::__private::Member {
                    name: ::core::stringify!($field),
                    type_name: ::core::stringify!($ty),
                    offset: ::core::mem::offset_of!(Self, $field),
                    size: ::core::mem::size_of::<$ty>(),
                    layout: <$ty as $crate::Data>::LAYOUT,
                }),*],
            };
        }
    )*};
}

macro_rules! numbers {
    ($($ty:ty => $element:ident),*) => {$(
        impl Data for $ty {
            const LAYOUT: Layout = Layout::Numbers(Element::$element);
        }
    )*};
}
numbers!(i8 => Char, u8 => Uchar, i16 => Short, u16 => Ushort, i32 => Int, u32 => Uint);
numbers!(i64 => Long, u64 => Ulong, f16 => Half, f32 => Float, f64 => Double);

impl<T: Data, const N: usize> Data for [T; N] {
    const LAYOUT: Layout = T::LAYOUT;
}

impl Layout {
    /// The type of its numbers, unless it is a struct.
    pub(crate) fn numbers(self) -> Option<Element> {
        if let Self::Numbers(element) = self { Some(element) } else { None }
    }

    /// Whether it is known to hold a number of another type.
    pub(crate) fn differs_from(self, element: Element) -> bool {
        match self {
            Self::Opaque => false,
            Self::Numbers(own) => own != element,
            Self::Struct { members, .. } => {
                members.iter().any(|it| !it.is_padding() && it.layout.differs_from(element))
            }
        }
    }

    /// Says how it differs from what the source declares. The sizes of both are known to agree.
    pub(crate) fn compare(self, content: &Content) -> Result<(), String> {
        match (self, content) {
            (Self::Struct { size, members }, &Content::Structs { ref fields, size: own, .. }) => {
                compare_fields(members, fields)?;
                let is_alike = size as u64 == own;
                is_alike
                    .then_some(())
                    .ok_or_else(|| format!("C's has {own} bytes, and Rust's {size}"))
            }
            // Bytes stand for anything.
            (Self::Numbers(element), Content::Structs { .. }) if element != Element::Uchar => {
                match content.runs().into_iter().flatten().find(|it| it.element != element) {
                    Some(run) => {
                        Err(format!("C has `{}` at byte {}", run.element.name(), run.offset))
                    }
                    None => Ok(()),
                }
            }
            (_, &Content::Numbers { element, .. }) if self.differs_from(element) => {
                Err(format!("C has only `{}`", element.name()))
            }
            _ => Ok(()),
        }
    }
}

impl Member {
    fn is_padding(&self) -> bool {
        self.name.starts_with('_')
    }

    /// An anonymous union has no name, so it goes by its offset.
    fn stands_for(&self, field: &Field) -> bool {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|&it| it != b'_').map(|it| it.to_ascii_lowercase())
        }
        match field.name.as_str() {
            "" => self.offset as u64 == field.offset,
            name => letters(self.name.trim_start_matches("r#")).eq(letters(name)),
        }
    }
}

fn compare_fields(members: &[Member], fields: &[Field]) -> Result<(), String> {
    // Both lists rise by offset.
    let mut rest = members.iter();
    for field @ Field { name, type_name, offset, size, content } in
        fields.iter().filter(|it| it.size > 0)
    {
        let next = rest.find(|it| it.stands_for(field) || !it.is_padding());
        let Some(member) = next.filter(|it| it.stands_for(field) && it.offset as u64 == *offset)
        else {
            return Err(match members.iter().find(|it| it.stands_for(field)) {
                Some(it) => {
                    format!("`{name}` is at byte {offset} in C, but at {} in Rust", it.offset)
                }
                None => format!("Rust's lacks the field `{name}` ({type_name}) at byte {offset}"),
            });
        };
        let is_triple = matches!(content, Content::Numbers { components: 3, count: 1, .. });
        let is_sized =
            member.size as u64 == *size || is_triple && member.size as u64 == size / 4 * 3;
        match member.layout.compare(content) {
            Err(inner) if matches!(content, Content::Structs { .. }) => {
                return Err(format!("in `{name}`, {inner}"));
            }
            Ok(()) if is_sized => {}
            _ => {
                return Err(format!(
                    "`{name}` is `{type_name}` in C, but `{}` in Rust",
                    member.type_name
                ));
            }
        }
    }
    match rest.find(|it| !it.is_padding()) {
        Some(extra) => Err(format!("C's lacks the field `{}`", extra.name)),
        None => Ok(()),
    }
}
