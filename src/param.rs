//! What a kernel takes, as data.

use cranecl_runtime::ir::{self, Content};
use cranecl_runtime::{self as runtime, Element, Space};

/// A parameter of a kernel or of an exported function.
///
/// ```
/// use cranecl::{AddressSpace, ParamKind, ScalarType};
///
/// let program = cranecl::Program::build("kernel void k(global const float4 *in) {}")?;
/// let kernel = program.kernel("k")?;
/// let param = kernel.params().next().unwrap();
/// assert_eq!((param.kind(), param.address_space()), (ParamKind::Pointer, AddressSpace::Global));
/// assert_eq!((param.element(), param.size()), (Some((ScalarType::Float, 4)), Some(16)));
/// assert!(param.is_const());
/// # Ok::<(), cranecl::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Param<'a>(pub(crate) &'a runtime::KernelParam);

/// A member of a struct that a [`Param`] is or points to.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a>(&'a ir::Field);

/// The kinds of [`Param`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParamKind {
    /// A scalar or a vector.
    Value,
    /// A struct or a union, by value.
    Struct,
    /// A pointer to a buffer, or to local memory.
    Pointer,
    /// An image.
    Image,
    /// A `sampler_t`.
    Sampler,
    /// One end of a pipe.
    Pipe,
    /// A `queue_t`.
    Queue,
}

/// Where the data of a [`Param`] lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is OpenCL's address space of that name")]
#[non_exhaustive]
pub enum AddressSpace {
    Private,
    Global,
    Constant,
    Local,
}

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the OpenCL C type of that name")]
#[non_exhaustive]
pub enum ScalarType {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

impl<'a> Param<'a> {
    /// The name in the source.
    pub fn name(&self) -> &'a str {
        &self.0.name
    }

    /// The type without qualifiers, such as `float4*`.
    pub fn type_name(&self) -> &'a str {
        &self.0.type_name
    }

    /// What it takes.
    pub fn kind(&self) -> ParamKind {
        match self.0.kind {
            ir::ParamKind::Value { .. } => ParamKind::Value,
            ir::ParamKind::Aggregate { .. } => ParamKind::Struct,
            ir::ParamKind::Pointer { .. } => ParamKind::Pointer,
            ir::ParamKind::Image(..) => ParamKind::Image,
            ir::ParamKind::Sampler => ParamKind::Sampler,
            ir::ParamKind::Pipe { .. } => ParamKind::Pipe,
            ir::ParamKind::Queue => ParamKind::Queue,
        }
    }

    /// Where a pointer points. Images and pipes are global, and values are private.
    pub fn address_space(&self) -> AddressSpace {
        match self.0.kind {
            ir::ParamKind::Pointer { space: Space::Local, .. } => AddressSpace::Local,
            ir::ParamKind::Pointer { space: Space::Constant, .. } => AddressSpace::Constant,
            ir::ParamKind::Pointer { .. }
            | ir::ParamKind::Image(..)
            | ir::ParamKind::Pipe { .. } => AddressSpace::Global,
            _ => AddressSpace::Private,
        }
    }

    /// Whether it points to `const` or `constant` data, or is a read-only image. A shared borrow
    /// is then enough.
    pub fn is_const(&self) -> bool {
        self.0.qualifiers.is_const
            || matches!(self.0.kind, ir::ParamKind::Image(_, ir::ImageAccess::ReadOnly))
    }

    /// The type of the numbers that it is or points to, and how many a vector has: 1 for a scalar.
    pub fn element(&self) -> Option<(ScalarType, usize)> {
        match self.0.kind {
            ir::ParamKind::Value { element, components }
            | ir::ParamKind::Pointer { pointee: Some((element, components)), .. } => {
                Some((scalar_type(element), components.into()))
            }
            _ => element(&self.0.content),
        }
    }

    /// The bytes of a value, of what a pointer points to, or of a pipe's packet. `void` has 1.
    pub fn size(&self) -> Option<usize> {
        match self.0.kind {
            ir::ParamKind::Pointer { stride, .. } => Some(stride as usize),
            ir::ParamKind::Pipe { packet_bytes, .. } => Some(packet_bytes as usize),
            _ => runtime::Argument::value_size(self.0).map(|size| size as usize),
        }
    }

    /// The members of the struct that it is or points to. A union shows none, and nor does a
    /// program that was read from IR text.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field<'a>> + use<'a> {
        fields(&self.0.content)
    }
}

impl<'a> Field<'a> {
    /// The name in the source; empty for an anonymous union. An anonymous struct is not a field:
    /// its members count as its parent's.
    pub fn name(&self) -> &'a str {
        &self.0.name
    }

    /// The type, such as `float[3]`.
    pub fn type_name(&self) -> &'a str {
        &self.0.type_name
    }

    /// The bytes from the start of its struct.
    pub fn offset(&self) -> usize {
        self.0.offset as usize
    }

    /// The bytes that it takes.
    pub fn size(&self) -> usize {
        self.0.size as usize
    }

    /// As [`Param::element`], for the field or for each item of an array.
    pub fn element(&self) -> Option<(ScalarType, usize)> {
        element(&self.0.content)
    }

    /// Its own members, if it is a struct or an array of structs.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field<'a>> + use<'a> {
        fields(&self.0.content)
    }
}

fn fields(content: &Content) -> impl ExactSizeIterator<Item = Field<'_>> {
    if let Content::Structs { fields, .. } = content { &fields[..] } else { &[] }.iter().map(Field)
}

fn element(content: &Content) -> Option<(ScalarType, usize)> {
    let Content::Numbers { element, components, .. } = *content else { return None };
    Some((scalar_type(element), components.into()))
}

fn scalar_type(element: Element) -> ScalarType {
    match element {
        Element::Char => ScalarType::Char,
        Element::Uchar => ScalarType::Uchar,
        Element::Short => ScalarType::Short,
        Element::Ushort => ScalarType::Ushort,
        Element::Int => ScalarType::Int,
        Element::Uint => ScalarType::Uint,
        Element::Long => ScalarType::Long,
        Element::Ulong => ScalarType::Ulong,
        Element::Half => ScalarType::Half,
        Element::Float => ScalarType::Float,
        Element::Double => ScalarType::Double,
    }
}
