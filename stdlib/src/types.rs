//! The OpenCL C types that builtins take and give.

use std::fmt;

use cranecl_ir::{Element, ImageAccess, ImageShape, Space, Type};

/// The type of an argument, a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// No value.
    Void,
    /// `bool`, as one `Bool`.
    Bool,
    /// A vector with this many components, or a scalar for 1.
    Number(Element, u8),
    /// A pointer.
    Pointer(Pointer),
    /// An image, as the words of [`ImageShape::WORDS`].
    Image(ImageShape, ImageAccess),
    /// `sampler_t`, as one `I32`.
    Sampler,
    /// `event_t`, as one `I64`.
    Event,
    /// A pipe with packets of so many bytes, as one `Ptr`.
    Pipe(ImageAccess, u32),
    /// `reserve_id_t`, as one `I64`.
    ReserveId,
    /// A type that no builtin takes, such as a struct.
    Other,
}

/// A pointer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    /// Where it points.
    pub space: Space,
    /// What it points to.
    pub pointee: Pointee,
    /// Whether the pointee is `const`.
    pub is_const: bool,
    /// Whether the pointee is `volatile`.
    pub is_volatile: bool,
}

/// What a [`Pointer`] points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointee {
    /// `void`.
    Void,
    /// A vector with this many components, or a scalar for 1.
    Number(Element, u8),
    /// `atomic_int` and its kin.
    Atomic(Element),
    /// `atomic_flag`, which is 32 bits wide.
    AtomicFlag,
    /// `event_t`.
    Event,
    /// Any other type.
    Other,
}

impl Ty {
    /// The types of the IR values that carry it.
    pub fn words(self) -> impl ExactSizeIterator<Item = Type> {
        let (count, ty) = match self {
            Self::Void | Self::Other => (0, None),
            Self::Bool => (1, Some(Type::Bool)),
            Self::Number(element, components) => (components.into(), Some(element.cell().ty())),
            Self::Pointer(_) | Self::Pipe(..) => (1, Some(Type::Ptr)),
            Self::Image(..) => (ImageShape::WORDS.len(), None),
            Self::Sampler => (1, Some(Type::I32)),
            Self::Event | Self::ReserveId => (1, Some(Type::I64)),
        };
        (0..count).map(move |index| ty.unwrap_or_else(|| ImageShape::WORDS[index]))
    }
}

/// The facts about an element type that templates are generic over.
pub trait ElementFacts: Copy {
    /// The size in bits.
    fn width(self) -> u32;
    /// Whether it is `half`, `float` or `double`.
    fn is_floating(self) -> bool;
    /// Whether it is a signed integer.
    fn is_signed_integer(self) -> bool;
    /// The signed integer of the same size.
    fn to_signed(self) -> Self;
    /// The unsigned integer of the same size.
    fn to_unsigned(self) -> Self;
    /// The integer of the same sign and twice the size, or 64 bits at most.
    fn to_wider(self) -> Self;
    /// The least and the greatest value of an integer.
    fn range(self) -> (i128, i128);
}

impl ElementFacts for Element {
    fn width(self) -> u32 {
        self.cell().bytes() * 8
    }

    fn is_floating(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    fn is_signed_integer(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    fn to_signed(self) -> Self {
        integer(self.width(), true)
    }

    fn to_unsigned(self) -> Self {
        integer(self.width(), false)
    }

    fn to_wider(self) -> Self {
        integer(self.width() * 2, self.is_signed_integer())
    }

    fn range(self) -> (i128, i128) {
        let count = 1i128 << self.width();
        if self.is_signed_integer() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }
}

fn integer(width: u32, is_signed: bool) -> Element {
    let (signed, unsigned) = match width {
        8 => (Element::Char, Element::Uchar),
        16 => (Element::Short, Element::Ushort),
        32 => (Element::Int, Element::Uint),
        _ => (Element::Long, Element::Ulong),
    };
    if is_signed { signed } else { unsigned }
}

/// The bytes between neighbours in an array of vectors: three components take the room of four.
pub(crate) fn stride(element: Element, components: u8) -> u32 {
    element.cell().bytes() * u32::from(components).next_power_of_two()
}

/// The qualifier of an address space.
pub(crate) fn space_name(space: Space) -> &'static str {
    match space {
        Space::Private => "private",
        Space::Local => "local",
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Generic => "generic",
    }
}

/// The name of an image type.
pub(crate) fn shape_name(shape: ImageShape) -> &'static str {
    match shape {
        ImageShape::Image1d => "image1d_t",
        ImageShape::Image1dArray => "image1d_array_t",
        ImageShape::Image1dBuffer => "image1d_buffer_t",
        ImageShape::Image2d => "image2d_t",
        ImageShape::Image2dArray => "image2d_array_t",
        ImageShape::Image2dArrayDepth => "image2d_array_depth_t",
        ImageShape::Image2dDepth => "image2d_depth_t",
        ImageShape::Image3d => "image3d_t",
    }
}

/// An image's access qualifier.
pub(crate) fn access_name(access: ImageAccess) -> &'static str {
    match access {
        ImageAccess::ReadOnly => "read_only",
        ImageAccess::WriteOnly => "write_only",
        ImageAccess::ReadWrite => "read_write",
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => f.write_str("void"),
            Self::Bool => f.write_str("bool"),
            Self::Number(element, 1) => f.write_str(element.name()),
            Self::Number(element, components) => write!(f, "{}{components}", element.name()),
            Self::Pointer(Pointer { space, pointee, is_const, is_volatile }) => {
                let constness = if is_const && space != Space::Constant { "const " } else { "" };
                let volatility = if is_volatile { "volatile " } else { "" };
                write!(f, "{constness}{volatility}{} {pointee} *", space_name(space))
            }
            Self::Image(shape, access) => {
                write!(f, "{} {}", access_name(access), shape_name(shape))
            }
            Self::Sampler => f.write_str("sampler_t"),
            Self::Event => f.write_str("event_t"),
            Self::Pipe(access, _) => write!(f, "{} pipe P", access_name(access)),
            Self::ReserveId => f.write_str("reserve_id_t"),
            Self::Other => f.write_str("struct"),
        }
    }
}

impl fmt::Display for Pointee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => Ty::Void.fmt(f),
            Self::Number(element, components) => Ty::Number(element, components).fmt(f),
            Self::Atomic(element) => write!(f, "atomic_{}", element.name()),
            Self::AtomicFlag => f.write_str("atomic_flag"),
            Self::Event => Ty::Event.fmt(f),
            Self::Other => Ty::Other.fmt(f),
        }
    }
}
