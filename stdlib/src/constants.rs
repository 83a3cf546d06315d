//! The names of the numbers that builtins take and give.

use crate::image::{channel_order as order, channel_type as kind, sampler};

/// Members of `memory_order`.
pub(crate) const RELAXED: i32 = 0;
pub(crate) const ACQUIRE: i32 = 2;
pub(crate) const RELEASE: i32 = 3;

/// `CLK_LOCAL_MEM_FENCE`.
pub(crate) const LOCAL_FENCE: u32 = 1;

/// `memory_scope_device`, the narrowest scope that spans threads.
pub(crate) const DEVICE_SCOPE: i32 = 2;

/// `memory_scope_sub_group`.
pub(crate) const SUB_GROUP_SCOPE: i32 = 4;

/// The predefined macros for fences, samplers and image formats.
pub const CONSTANTS: &[(&str, u32)] = &[
    ("CLK_LOCAL_MEM_FENCE", LOCAL_FENCE),
    ("CLK_GLOBAL_MEM_FENCE", 2),
    ("CLK_IMAGE_MEM_FENCE", 4),
    ("CLK_NORMALIZED_COORDS_FALSE", 0),
    ("CLK_NORMALIZED_COORDS_TRUE", sampler::NORMALIZED),
    ("CLK_ADDRESS_NONE", 0),
    ("CLK_ADDRESS_CLAMP_TO_EDGE", sampler::CLAMP_TO_EDGE),
    ("CLK_ADDRESS_CLAMP", sampler::CLAMP),
    ("CLK_ADDRESS_REPEAT", sampler::REPEAT),
    ("CLK_ADDRESS_MIRRORED_REPEAT", sampler::MIRRORED_REPEAT),
    ("CLK_FILTER_NEAREST", sampler::NEAREST),
    ("CLK_FILTER_LINEAR", sampler::LINEAR),
    ("CLK_R", order::R),
    ("CLK_A", order::A),
    ("CLK_RG", order::RG),
    ("CLK_RA", order::RA),
    ("CLK_RGB", order::RGB),
    ("CLK_RGBA", order::RGBA),
    ("CLK_BGRA", order::BGRA),
    ("CLK_ARGB", order::ARGB),
    ("CLK_INTENSITY", order::INTENSITY),
    ("CLK_LUMINANCE", order::LUMINANCE),
    ("CLK_Rx", 0x10ba),
    ("CLK_RGx", 0x10bb),
    ("CLK_RGBx", 0x10bc),
    ("CLK_DEPTH", order::DEPTH),
    ("CLK_sRGB", 0x10bf),
    ("CLK_sRGBx", 0x10c0),
    ("CLK_sRGBA", order::SRGBA),
    ("CLK_sBGRA", order::SBGRA),
    ("CLK_ABGR", order::ABGR),
    ("CLK_SNORM_INT8", kind::SNORM_INT8),
    ("CLK_SNORM_INT16", kind::SNORM_INT16),
    ("CLK_UNORM_INT8", kind::UNORM_INT8),
    ("CLK_UNORM_INT16", kind::UNORM_INT16),
    ("CLK_UNORM_SHORT_565", kind::UNORM_SHORT_565),
    ("CLK_UNORM_SHORT_555", kind::UNORM_SHORT_555),
    ("CLK_UNORM_INT_101010", kind::UNORM_INT_101010),
    // The spelling of the OpenCL 1.0 specification.
    ("CLK_UNORM_SHORT_101010", kind::UNORM_INT_101010),
    ("CLK_SIGNED_INT8", kind::SIGNED_INT8),
    ("CLK_SIGNED_INT16", kind::SIGNED_INT16),
    ("CLK_SIGNED_INT32", kind::SIGNED_INT32),
    ("CLK_UNSIGNED_INT8", kind::UNSIGNED_INT8),
    ("CLK_UNSIGNED_INT16", kind::UNSIGNED_INT16),
    ("CLK_UNSIGNED_INT32", kind::UNSIGNED_INT32),
    ("CLK_HALF_FLOAT", kind::HALF_FLOAT),
    ("CLK_FLOAT", kind::FLOAT),
];

/// The members of `memory_order` and `memory_scope`, from OpenCL C 2.0 on.
pub const ENUMERATORS: &[(&str, i32)] = &[
    ("memory_order_relaxed", RELAXED),
    ("memory_order_acquire", ACQUIRE),
    ("memory_order_release", RELEASE),
    ("memory_order_acq_rel", 4),
    ("memory_order_seq_cst", 5),
    ("memory_scope_work_item", 0),
    ("memory_scope_work_group", 1),
    ("memory_scope_device", DEVICE_SCOPE),
    ("memory_scope_all_svm_devices", 3),
    ("memory_scope_all_devices", 3),
    ("memory_scope_sub_group", SUB_GROUP_SCOPE),
];
