//! The one device, which is the host's processor, and all that it reports.

use std::ffi::CString;
use std::sync::LazyLock;

use cranecl_runtime::{EXTENSIONS, FEATURES, Memory, SUB_GROUP_SIZES, limits, process, spirv};
use opencl_sys::*;

use crate::info::Info;
use crate::object::{Kind, Object, Ref};
use crate::platform::{self, PLATFORM};
use crate::status::{Result, ensure};
use crate::{event, pipe, queue, settings};

pub(crate) static DEVICE: LazyLock<Ref<Device>> =
    LazyLock::new(|| Object::new(Device { part: None }));

static PROCESSOR: LazyLock<process::Processor> = LazyLock::new(process::processor);

/// The size of a program-scope variable that can still be initialized in full.
const GLOBAL_VARIABLE_BYTES: usize = 16 << 20;
/// The runtime allows more, but programs size their tiles by this, and those should stay in cache.
const LOCAL_MEMORY: u64 = 512 << 10;
const FLOAT_BASICS: cl_device_fp_config = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;

/// The extensions that change nothing in OpenCL C.
const DRIVER_EXTENSIONS: &[&str] = &[
    "cl_intel_spirv_subgroups",
    "cl_intel_unified_shared_memory",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
];

// The queries of `cl_ext_float_atomics`, which `opencl_sys` lacks.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
/// Load and store, add, and minimum and maximum: in global memory, and from bit 16 in local.
const FLOAT_ATOMICS: u64 = 0b111 << 16 | 0b111;

/// The root device, or a sub-device.
pub(crate) struct Device {
    /// `None` for the root.
    pub(crate) part: Option<crate::partition::Part>,
}

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;
}

/// Fails unless the device is of one of the types in `wanted`.
pub(crate) fn ensure_type(wanted: cl_device_type) -> Result {
    let ours = CL_DEVICE_TYPE_DEFAULT | settings::get().device_type;
    let known = ours
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    // Java's bindings sign-extend `CL_DEVICE_TYPE_ALL`.
    let is_valid =
        wanted == CL_DEVICE_TYPE_ALL || wanted == u64::MAX || (wanted != 0 && wanted & !known == 0);
    ensure(is_valid, CL_INVALID_DEVICE_TYPE)?;
    ensure(wanted & ours != 0, CL_DEVICE_NOT_FOUND)
}

/// The size of the largest memory object.
pub(crate) fn largest_allocation() -> u64 {
    (usable_memory() / 4).max(128 << 20).min(usable_memory())
}

/// Whether a buffer or an allocation may have this size.
pub(crate) fn is_allocation_size(size: usize) -> bool {
    (1..=largest_allocation()).contains(&(size as u64))
}

impl Object<Device> {
    /// How many threads a command may use.
    pub(crate) fn units(&self) -> usize {
        self.part.as_ref().map_or_else(settings::threads, |it| it.units)
    }

    pub(crate) fn info(&self, name: cl_device_info) -> Result<Info> {
        let topics = [identity, execution, arithmetic, memory, images, communication, programs];
        topics
            .iter()
            .find_map(|topic| topic(name))
            .or_else(|| crate::partition::info(self, name))
            .ok_or(CL_INVALID_VALUE)
    }
}

fn identity(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_TYPE => Info::ulong(settings::get().device_type),
        CL_DEVICE_PLATFORM => Info::handle(&PLATFORM),
        CL_DEVICE_NAME => Info::text(format!(
            "cranecl on {}",
            PROCESSOR.name.as_deref().unwrap_or(std::env::consts::ARCH)
        )),
        CL_DEVICE_VENDOR => Info::text(platform::NAME),
        CL_DEVICE_VENDOR_ID => Info::uint(0),
        CL_DEVICE_UUID_KHR => uuid("cranecl device"),
        CL_DRIVER_UUID_KHR => uuid(concat!("cranecl ", env!("CARGO_PKG_VERSION"))),
        CL_DEVICE_LUID_VALID_KHR => Info::flag(false),
        CL_DEVICE_LUID_KHR => Info::ulong(0),
        CL_DEVICE_NODE_MASK_KHR => Info::uint(0),
        CL_DEVICE_PROFILE => Info::text(platform::PROFILE),
        CL_DEVICE_VERSION => Info::text(platform::VERSION),
        CL_DEVICE_NUMERIC_VERSION => Info::uint(platform::NUMERIC_VERSION),
        CL_DRIVER_VERSION => Info::text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text("v0000-01-01-00"),
        // This names the newest version that needs no optional feature.
        CL_DEVICE_OPENCL_C_VERSION => Info::text("OpenCL C 1.2 cranecl"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => Info::versioned(
            [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)]
                .map(|(major, minor)| ("OpenCL C", make_version(major, minor, 0))),
        ),
        CL_DEVICE_OPENCL_C_FEATURES => {
            Info::versioned(FEATURES.iter().map(|&name| (name, make_version(3, 0, 0))))
        }
        CL_DEVICE_EXTENSIONS => Info::text(extensions().collect::<Vec<_>>().join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Info::versioned(extensions().map(|name| {
            let major = if name == "cl_khr_integer_dot_product" { 2 } else { 1 };
            (name, make_version(major, 0, 0))
        })),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => {
            Info::flag(true)
        }

        _ => return None,
    })
}

fn execution(name: cl_device_info) -> Option<Info> {
    let group = limits::WORK_GROUP_SIZE as usize;
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
        | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | CL_DEVICE_ATOMIC_SCOPE_DEVICE
        | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    Some(match name {
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Info::uint(PROCESSOR.megahertz.unwrap_or(0)),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Info::uint(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Info::size(group),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => Info::flag(true),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => Info::uint(group as u32 / u32::from(SUB_GROUP_SIZES[0])),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => Info::list(&SUB_GROUP_SIZES.map(usize::from)),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            Info::flag(EXTENSIONS.contains(&"cl_khr_subgroups"))
        }
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::list(&[group; 3]),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            Info::size(limits::WORK_GROUP_MULTIPLE as usize)
        }
        CL_DEVICE_MAX_PARAMETER_SIZE => Info::size(4096),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Info::size(1 << 20),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Info::size(event::CLOCK_RESOLUTION as usize),
        CL_DEVICE_EXECUTION_CAPABILITIES => Info::ulong(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Info::ulong(queue::MODES),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Info::flag(true),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => Info::flag(true),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Info::ulong(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            Info::ulong(atomics | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => Info::flag(true),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            Info::size(GLOBAL_VARIABLE_BYTES)
        }
        _ => return None,
    })
}

fn arithmetic(name: cl_device_info) -> Option<Info> {
    Some(match name {
        // SIMD runs across work-items, so vector types only add register pressure.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => Info::uint(1),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            Info::ulong(FLOAT_BASICS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        CL_DEVICE_DOUBLE_FP_CONFIG => Info::ulong(FLOAT_BASICS),
        CL_DEVICE_HALF_FP_CONFIG => {
            Info::ulong(CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA)
        }
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT
        | CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT
        | CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => Info::ulong(FLOAT_ATOMICS),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => Info::ulong(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
            Info::list(&[CL_FALSE; 6])
        }
        _ => return None,
    })
}

fn memory(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => Info::uint(64),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_HOST_UNIFIED_MEMORY => Info::flag(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => Info::flag(false),
        CL_DEVICE_GLOBAL_MEM_SIZE => Info::ulong(usable_memory()),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Info::ulong(largest_allocation()),
        CL_DEVICE_SVM_CAPABILITIES => Info::ulong(crate::svm::CAPABILITIES),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
            ..=CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            Info::ulong(crate::svm::UNIFIED_CAPABILITIES)
        }
        // A guarded launch keeps kernels out of the host's other memory.
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => Info::ulong(0),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Info::uint(8 * Memory::ALIGN as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Info::uint(Memory::ALIGN as u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Info::uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Info::uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Info::ulong(PROCESSOR.cache_bytes.unwrap_or(1 << 20)),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Info::ulong(16 << 20),
        CL_DEVICE_MAX_CONSTANT_ARGS => Info::uint(64),
        CL_DEVICE_LOCAL_MEM_TYPE => Info::uint(CL_GLOBAL),
        CL_DEVICE_LOCAL_MEM_SIZE => Info::ulong(LOCAL_MEMORY),
        // Zero stands for the natural alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Info::uint(0),
        _ => return None,
    })
}

fn images(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => Info::flag(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => Info::uint(128),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => Info::uint(64),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => Info::uint(1),
        CL_DEVICE_MAX_SAMPLERS => Info::uint(32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            Info::size(limits::IMAGE_2D_SIZE as usize)
        }
        CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => Info::size(limits::IMAGE_3D_SIZE as usize),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => Info::size(limits::IMAGE_BUFFER_SIZE as usize),
        _ => return None,
    })
}

/// Pipes, and queues on the device. Where there is no limit, programs get a figure that they can try.
fn communication(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_PIPE_SUPPORT => Info::flag(true),
        CL_DEVICE_MAX_PIPE_ARGS => Info::uint(64),
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => Info::uint(16),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => Info::uint(pipe::LARGEST_PACKET),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            Info::ulong(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => Info::ulong(queue::MODES),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => {
            Info::uint(queue::DEVICE_BYTES)
        }
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => Info::uint(16),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => Info::uint(limits::DEVICE_EVENTS as u32),
        _ => return None,
    })
}

/// What programs can be made from, besides source.
fn programs(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_IL_VERSION => Info::text(
            spirv::MINOR_VERSIONS.map(|it| format!("SPIR-V_1.{it}")).collect::<Vec<_>>().join(" "),
        ),
        CL_DEVICE_ILS_WITH_VERSION => {
            Info::versioned(spirv::MINOR_VERSIONS.map(|it| ("SPIR-V", make_version(1, it, 0))))
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => {
            static NAMES: LazyLock<Vec<CString>> =
                LazyLock::new(|| c_strings(spirv::INSTRUCTION_SETS));
            Info::addresses(&NAMES)
        }
        CL_DEVICE_SPIRV_EXTENSIONS => {
            static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| c_strings(spirv::EXTENSIONS));
            Info::addresses(&NAMES)
        }
        CL_DEVICE_SPIRV_CAPABILITIES => Info::list(spirv::CAPABILITIES),
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Info::NONE,
        _ => return None,
    })
}

fn c_strings(names: &[&str]) -> Vec<CString> {
    names.iter().flat_map(|&name| CString::new(name)).collect()
}

/// Sixteen bytes that start with some text.
fn uuid(text: &str) -> Info {
    Info::list(&text.bytes().chain([0; 16]).take(16).collect::<Vec<_>>())
}

fn extensions() -> impl Iterator<Item = &'static str> {
    [platform::EXTENSION].iter().chain(DRIVER_EXTENSIONS).chain(EXTENSIONS).copied()
}

fn usable_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(process::memory_limit);
    *BYTES
}
