//! The versions, extensions and capabilities that the device reports.

use rspirv::spirv::Capability::*;

/// SPIR-V 1.0 to 1.4.
pub const MINOR_VERSIONS: std::ops::RangeInclusive<u32> = 0..=4;

/// The extended instruction sets.
pub const INSTRUCTION_SETS: &[&str] = &["OpenCL.std", "OpenCL.DebugInfo.100"];

/// The SPIR-V extensions. Those that only give hints are accepted, and change nothing.
pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_subgroups",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
];

macro_rules! numbers {
    ($($capability:ident)+) => { &[$($capability as u32),+] };
}

/// The numbers of the capabilities.
pub const CAPABILITIES: &[u32] = numbers![
    Addresses Linkage Kernel Vector16 Float16Buffer Float16 Float64 Int8 Int16 Int64 Int64Atomics
    ImageBasic ImageReadWrite ImageMipmap LiteralSampler Sampled1D Image1D SampledBuffer ImageBuffer
    Pipes Groups DeviceEnqueue GenericPointer SubgroupDispatch
    GroupNonUniform GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot
    GroupNonUniformShuffle GroupNonUniformShuffleRelative GroupNonUniformClustered
    GroupNonUniformRotateKHR GroupUniformArithmeticKHR
    SubgroupShuffleINTEL SubgroupBufferBlockIOINTEL SubgroupImageBlockIOINTEL
    AtomicFloat16AddEXT AtomicFloat32AddEXT AtomicFloat64AddEXT
    AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT
    BitInstructions ExpectAssumeKHR DotProduct DotProductInput4x8Bit DotProductInput4x8BitPacked
    FPFastMathModeINTEL MemoryAccessAliasingINTEL
];
