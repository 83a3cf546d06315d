//! The words of the text form. Stored files depend on them, so none may change.

use crate::{
    AtomicOp, BinaryOp, Cell, Condition, ConvertOp, Element, ImageAccess, ImageShape, Inlining,
    Linkage, ParamKind, Query, Space, Type, UnaryOp,
};

/// An enum whose variants are each written as one word.
pub trait Keyword: Copy + 'static {
    /// What an error calls such a word.
    const KIND: &'static str;
    /// Every variant.
    const ALL: &'static [Self];

    /// The word for this variant.
    fn keyword(self) -> &'static str;

    /// The variant that `word` stands for.
    fn from_keyword(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|variant| variant.keyword() == word)
    }
}

macro_rules! keywords {
    ($($ty:ident as $kind:literal { $($variant:ident $word:literal)* })*) => {$(
        impl Keyword for $ty {
            const KIND: &'static str = $kind;
            const ALL: &'static [Self] = &[$(Self::$variant),*];

            fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }
    )*};
}

keywords! {
    Type as "a type" { Void "void" Bool "bool" I32 "i32" I64 "i64" F32 "f32" F64 "f64" Ptr "ptr" }
    Cell as "a memory cell" {
        U8 "u8" S8 "s8" U16 "u16" S16 "s16" I32 "i32" I64 "i64" F32 "f32" F64 "f64" Ptr "ptr"
    }
    Space as "an address space" {
        Private "private" Local "local" Global "global" Constant "constant" Generic "generic"
    }
    Linkage as "a linkage" { Internal "internal" Exported "export" Weak "weak" Imported "import" }
    Inlining as "an inlining rule" { Auto "auto" Always "inline" Never "noinline" Cold "cold" }
    UnaryOp as "an operation" {
        Not "not" Clz "clz" Ctz "ctz" Popcount "popcount" Extend8 "extend8" Extend16 "extend16"
        FNeg "fneg" FAbs "fabs" Sqrt "sqrt" Floor "floor" Ceil "ceil" Trunc "trunc"
        RoundEven "round_even" ReciprocalEstimate "recip_estimate" RsqrtEstimate "rsqrt_estimate"
        Unset "unset"
    }
    BinaryOp as "an operation" {
        Add "add" Sub "sub" Mul "mul" SMulHigh "smul_high" UMulHigh "umul_high"
        SDiv "sdiv" UDiv "udiv" SRem "srem" URem "urem" And "and" Or "or" Xor "xor"
        Shl "shl" UShr "ushr" SShr "sshr" RotateLeft "rotl"
        SMin "smin" SMax "smax" UMin "umin" UMax "umax"
        FAdd "fadd" FSub "fsub" FMul "fmul" FDiv "fdiv" FMin "fmin" FMax "fmax"
    }
    Condition as "a comparison" {
        Eq "eq" Ne "ne" ULt "ult" ULe "ule" SLt "slt" SLe "sle"
        FEq "feq" FNe "fne" FLt "flt" FLe "fle"
    }
    ConvertOp as "a conversion" {
        SignExtend "sext" ZeroExtend "zext" Truncate "narrow" Bitcast "bitcast"
        SignedToFloat "signed_to_float" UnsignedToFloat "unsigned_to_float"
        FloatToSigned "float_to_signed" FloatResize "float_resize"
        HalfToFloat "half_to_float" FloatToHalf "float_to_half"
    }
    AtomicOp as "an atomic operation" {
        Exchange "exchange" Add "add" Sub "sub" And "and" Or "or" Xor "xor"
        SMin "smin" SMax "smax" UMin "umin" UMax "umax" FAdd "fadd"
    }
    Element as "an OpenCL C type" {
        Char "char" Uchar "uchar" Short "short" Ushort "ushort" Int "int" Uint "uint"
        Long "long" Ulong "ulong" Half "half" Float "float" Double "double"
    }
    ImageShape as "an image type" {
        Image1d "image1d_t" Image1dArray "image1d_array_t" Image1dBuffer "image1d_buffer_t"
        Image2d "image2d_t" Image2dArray "image2d_array_t" Image3d "image3d_t"
        Image2dDepth "image2d_depth_t" Image2dArrayDepth "image2d_array_depth_t"
    }
    ImageAccess as "an access qualifier" {
        ReadOnly "read_only" WriteOnly "write_only" ReadWrite "read_write"
    }
}

pub(super) fn query_word(query: Query) -> String {
    let (name, dimension) = match query {
        Query::GlobalId(dimension) => ("global_id", dimension),
        Query::LocalId(dimension) => ("local_id", dimension),
        Query::GroupId(dimension) => ("group_id", dimension),
        Query::GlobalSize(dimension) => ("global_size", dimension),
        Query::LocalSize(dimension) => ("local_size", dimension),
        Query::EnqueuedLocalSize(dimension) => ("enqueued_local_size", dimension),
        Query::NumGroups(dimension) => ("num_groups", dimension),
        Query::GlobalOffset(dimension) => ("global_offset", dimension),
        Query::SpaceBound(index) => ("space_bound", index),
        Query::WorkDim => return "work_dim".into(),
        Query::SubGroupId => return "sub_group_id".into(),
        Query::SubGroupLocalId => return "sub_group_local_id".into(),
        Query::MaxSubGroupSize => return "max_sub_group_size".into(),
    };
    format!("{name}.{dimension}")
}

/// An OpenCL C scalar or vector type, such as `float4`.
pub(super) fn vector_word(element: Element, components: u8) -> String {
    match components {
        1 => element.keyword().into(),
        _ => format!("{}{components}", element.keyword()),
    }
}

/// The type name that a kernel parameter has unless the text gives another.
pub(super) fn usual_type_name(kind: ParamKind) -> String {
    match kind {
        ParamKind::Value { element, components } => vector_word(element, components),
        ParamKind::Aggregate { .. } => "struct".into(),
        ParamKind::Pointer { pointee: Some((element, components)), .. } => {
            vector_word(element, components) + "*"
        }
        ParamKind::Pointer { pointee: None, .. } => "void*".into(),
        ParamKind::Image(shape, _) => shape.keyword().into(),
        ParamKind::Sampler => "sampler_t".into(),
        ParamKind::Pipe { .. } => "pipe".into(),
        ParamKind::Queue => "queue_t".into(),
    }
}

/// Whether `character` may stand in a name without quotes.
pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
}

pub(super) fn query_from_word(word: &str) -> Option<Query> {
    let Some((name, dimension)) = word.split_once('.') else {
        return [Query::WorkDim, Query::SubGroupId, Query::SubGroupLocalId, Query::MaxSubGroupSize]
            .into_iter()
            .find(|&query| query_word(query) == word);
    };
    let query = match name {
        "global_id" => Query::GlobalId,
        "local_id" => Query::LocalId,
        "group_id" => Query::GroupId,
        "global_size" => Query::GlobalSize,
        "local_size" => Query::LocalSize,
        "enqueued_local_size" => Query::EnqueuedLocalSize,
        "num_groups" => Query::NumGroups,
        "global_offset" => Query::GlobalOffset,
        "space_bound" => Query::SpaceBound,
        _ => return None,
    };
    dimension.parse().ok().map(query)
}

pub(super) fn vector_from_word(word: &str) -> Option<(Element, u8)> {
    let name = word.trim_end_matches(|character: char| character.is_ascii_digit());
    let components = if name == word { 1 } else { word[name.len()..].parse().ok()? };
    Some((Element::from_keyword(name)?, components))
}
