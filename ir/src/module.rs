//! A translation unit or a linked program, with what a launch needs to know about its kernels.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Content, Function, Linkage, SUB_GROUP_SIZES, Space, Type};

/// A function of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

/// A program-scope or `local` object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Global(u32);
entity_impl!(Global, "global");

/// A way in which a module calls its [`Host`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostCall(u32);
entity_impl!(HostCall, "host");

/// Functions and data.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Kernels' bodies, helpers and instantiated builtins.
    pub functions: PrimaryMap<FunctionId, Function>,
    /// Program-scope objects, string literals and kernels' `local` variables.
    pub globals: PrimaryMap<Global, GlobalData>,
    /// The calls that leave compiled code.
    pub host_calls: PrimaryMap<HostCall, HostCallData>,
    /// The entry points, in source order.
    pub kernels: Vec<Kernel>,
    /// What [`Position::file`] indexes.
    pub files: Vec<SourceFile>,
    /// The passes that an experiment leaves out of the pipeline. No result depends on them, and
    /// neither the text form nor linking keeps them.
    pub skipped_passes: Vec<&'static str>,
    /// Whether arithmetic will take subnormal numbers for zero, so that even `x * 1` has an effect.
    /// The runtime says so before it optimizes.
    pub flushes_subnormals: bool,
    /// Whether the build options of every unit allow float sums to be reordered.
    pub reassociates: bool,
}

/// A place in the source. Lines and columns count from 1, and line 0 means unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// An index into [`Module::files`].
    pub file: u16,
    /// The line.
    pub line: u32,
    /// The column, in characters.
    pub column: u16,
    /// The inlined call that brought the code into its function, or 0: see [`Function::callers`].
    pub inlined_at: u32,
}

impl Position {
    /// A place that was not inlined.
    pub fn new(file: u16, line: u32, column: u16) -> Self {
        Self { file, line, column, inlined_at: 0 }
    }

    /// The same place, whatever call led there.
    pub fn in_source(self) -> Self {
        Self { inlined_at: 0, ..self }
    }
}

/// A source file, kept so that a fault can show its line.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The name as the user gave it.
    pub name: String,
    /// The text, which may be empty when it is not known.
    pub text: Arc<str>,
}

/// The definition of a [`Global`].
#[derive(Clone, Debug)]
pub struct GlobalData {
    /// The variable's name.
    pub name: String,
    /// Who can see it.
    pub linkage: Linkage,
    /// `Constant` or `Global` for one copy per program, `Local` for one per work-group.
    pub space: Space,
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes, a power of two.
    pub align: u32,
    /// The first bytes; the rest are zero. Empty for `Local`. Copies of the module share them.
    pub initial: Arc<[u8]>,
    /// The pointers among the initial bytes.
    pub relocations: Vec<Relocation>,
}

/// A pointer in a global's initial value.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// Where the pointer lies.
    pub offset: u64,
    /// The object that it points into.
    pub target: Global,
    /// How far into that object it points.
    pub addend: i64,
}

/// The definition of a [`HostCall`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostCallData {
    /// What the host is asked to do, such as `printf`.
    pub name: String,
    /// Constant data for the host, such as the format.
    pub text: Vec<u8>,
    /// The type of the result, or `Void`.
    pub result: Type,
}

impl HostCallData {
    /// The name of the call that fails a launch. Its text is the place in the source.
    pub const TRAP: &str = "^trap";
}

/// Serves a running kernel's [`Op::Host`](crate::Op::Host) instructions, from any thread.
pub trait Host: Sync {
    /// Takes each argument's bits and gives the result's. Pointers among them are not to be trusted.
    fn call(&self, call: &HostCallData, arguments: &[u64]) -> u64;

    /// Receives a sanitizer event that compiled code raises for a whole packet.
    fn hear(&self, _: &mut crate::Packet<'_>) {}
}

/// An entry point.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The name in the source.
    pub name: String,
    /// The body. It takes the words of each parameter in turn: see [`ParamKind::words`].
    pub function: FunctionId,
    /// The parameters as the source declares them.
    pub params: Vec<KernelParam>,
    /// The `reqd_work_group_size` attribute.
    pub required_local_size: Option<[u64; 3]>,
    /// The `intel_reqd_sub_group_size` attribute: one of [`SUB_GROUP_SIZES`].
    pub required_sub_group_size: Option<u8>,
    /// The attributes as `CL_KERNEL_ATTRIBUTES` reports them.
    pub attributes: String,
}

/// A parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelParam {
    /// The name in the source.
    pub name: String,
    /// The type as `CL_KERNEL_ARG_TYPE_NAME` reports it, such as `float4*`.
    pub type_name: String,
    /// What it takes.
    pub kind: ParamKind,
    /// The qualifiers of a pointer and of what it points to.
    pub qualifiers: Qualifiers,
    /// The struct or array that it is or points to. IR text does not keep this.
    pub content: Content,
}

/// Type qualifiers, as `CL_KERNEL_ARG_TYPE_QUALIFIER` reports them. They are promises, not facts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the C qualifier of that name")]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    /// Whether its integers have no sign, so that it takes data of either.
    pub is_signless: bool,
}

/// What a kernel parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// A scalar or a vector: one word for each component.
    Value {
        /// The type of a component.
        element: Element,
        /// 1 for a scalar.
        components: u8,
    },
    /// A struct or union: a pointer to its bytes, which the kernel reads as constant memory.
    Aggregate {
        /// The size in bytes.
        size: u64,
    },
    /// A pointer to global, constant or local memory.
    Pointer {
        /// Where it points.
        space: Space,
        /// The element and component count that it points to, if that is a scalar or a vector.
        pointee: Option<(Element, u8)>,
        /// The size of what it points to; 1 for `void`.
        stride: u64,
    },
    /// An image: the words of [`ImageShape::WORDS`].
    Image(ImageShape, ImageAccess),
    /// A sampler: an `I32` of `CLK_` flags.
    Sampler,
    /// One end of a pipe: a pointer to its memory, which either end writes.
    Pipe {
        /// Which end: `ReadOnly` or `WriteOnly`.
        access: ImageAccess,
        /// The size of a packet.
        packet_bytes: u32,
    },
    /// A device queue: an `I64` that only the [`Host`] understands.
    Queue,
}

/// An OpenCL C scalar type that the host can pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the OpenCL C type of that name")]
pub enum Element {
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

/// The dimensions of an image type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the OpenCL C type of that name")]
pub enum ImageShape {
    Image1d,
    Image1dArray,
    Image1dBuffer,
    Image2d,
    Image2dArray,
    Image2dArrayDepth,
    Image2dDepth,
    Image3d,
}

/// An image's access qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the OpenCL C qualifier of that name")]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

impl KernelParam {
    /// A parameter without qualifiers, of whose fields nothing is known.
    pub fn new(name: impl Into<String>, type_name: impl Into<String>, kind: ParamKind) -> Self {
        let (qualifiers, content) = Default::default();
        Self { name: name.into(), type_name: type_name.into(), kind, qualifiers, content }
    }
}

impl Kernel {
    /// What the name of an exported function's kernel starts with. The function's own name follows.
    pub const EXPORT_PREFIX: &str = "^^";
    /// The name of such a kernel's last parameter, if that points to room for the function's result.
    pub const RESULT: &str = "return";

    /// A kernel without attributes.
    pub fn new(name: String, function: FunctionId, params: Vec<KernelParam>) -> Self {
        let (required_local_size, required_sub_group_size, attributes) = Default::default();
        Self { name, function, params, required_local_size, required_sub_group_size, attributes }
    }

    /// For each parameter of the IR function, the declared parameter that it is a word of.
    pub(crate) fn params_by_word(&self) -> impl Iterator<Item = &KernelParam> {
        self.params.iter().flat_map(|param| std::iter::repeat_n(param, param.kind.words().len()))
    }

    /// The work-items in each sub-group but a work-group's last, for any local size.
    pub fn sub_group_size(&self) -> u8 {
        self.required_sub_group_size.unwrap_or(SUB_GROUP_SIZES[0])
    }

    /// Whether the source does not declare it: it runs an exported function, or a block that some
    /// kernel enqueues. A block's name has a hash of its unit.
    pub fn is_hidden(&self) -> bool {
        self.name.starts_with('^')
    }
}

impl ParamKind {
    /// Whether it is a pointer to local memory.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Pointer { space: Space::Local, .. })
    }

    /// The types of the IR parameters that carry the argument.
    pub fn words(self) -> Vec<Type> {
        match self {
            Self::Value { element, components } => vec![element.cell().ty(); components.into()],
            Self::Aggregate { .. } | Self::Pointer { .. } | Self::Pipe { .. } => vec![Type::Ptr],
            Self::Queue => vec![Type::I64],
            Self::Image(..) => ImageShape::WORDS.to_vec(),
            Self::Sampler => vec![Type::I32],
        }
    }
}

impl Element {
    /// How the type lies in memory, and so how it is extended in a register.
    pub fn cell(self) -> crate::Cell {
        use crate::Cell;
        match self {
            Self::Char => Cell::S8,
            Self::Uchar => Cell::U8,
            Self::Short => Cell::S16,
            Self::Ushort | Self::Half => Cell::U16,
            Self::Int | Self::Uint => Cell::I32,
            Self::Long | Self::Ulong => Cell::I64,
            Self::Float => Cell::F32,
            Self::Double => Cell::F64,
        }
    }

    /// The integer of the same size and the other sign. A float stays as it is.
    pub fn other_sign(self) -> Self {
        use Element::*;
        let pairs = [(Char, Uchar), (Short, Ushort), (Int, Uint), (Long, Ulong)];
        pairs
            .into_iter()
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .find(|it| it.0 == self)
            .map_or(self, |it| it.1)
    }

    /// The name in OpenCL C.
    pub fn name(self) -> &'static str {
        match self {
            Self::Char => "char",
            Self::Uchar => "uchar",
            Self::Short => "short",
            Self::Ushort => "ushort",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Long => "long",
            Self::Ulong => "ulong",
            Self::Half => "half",
            Self::Float => "float",
            Self::Double => "double",
        }
    }
}

impl ImageShape {
    /// An image value, scalarized like a vector: pixels, width, height, depth or layer count, row
    /// pitch, slice or layer pitch, `CL_` channel order and `CL_` channel type. Unused sizes are 1.
    pub const WORDS: [Type; 8] =
        [Type::Ptr, Type::I32, Type::I32, Type::I32, Type::I64, Type::I64, Type::I32, Type::I32];

    /// The type with the same dimensions that holds colours, not depths.
    pub fn of_colours(self) -> Self {
        match self {
            Self::Image2dDepth => Self::Image2d,
            Self::Image2dArrayDepth => Self::Image2dArray,
            other => other,
        }
    }
}
