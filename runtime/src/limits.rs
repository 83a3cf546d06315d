//! What the runtime refuses to go past.

/// Work-items in a group, in all and along each dimension.
pub const WORK_GROUP_SIZE: u64 = cranecl_stdlib::MAX_GROUP_SIZE as u64;
/// A work-group of a multiple of this size fills every SIMD packet that is commonly chosen.
pub const WORK_GROUP_MULTIPLE: u64 = 32;
/// Bytes of local memory for a work-group: its variables and its arguments.
pub const LOCAL_MEMORY: u64 = 16 << 20;
/// Bytes of private memory for a work-item.
pub const PRIVATE_MEMORY: u64 = 256 << 20;
/// Bytes of program-scope variables, constant ones included.
pub const PROGRAM_MEMORY: u64 = 1 << 30;
/// Threads in a launch.
pub const THREADS: usize = 1024;
/// The width or height of a 1D or 2D image.
pub const IMAGE_2D_SIZE: u64 = 1 << 16;
/// Each size of a 3D image, and the layers of an array.
pub const IMAGE_3D_SIZE: u64 = 1 << 12;
/// The pixels of a 1D buffer image.
pub const IMAGE_BUFFER_SIZE: u64 = 1 << 27;
/// Bytes for the commands that a launch has enqueued on the device and that have not begun.
pub const DEVICE_QUEUE_BYTES: usize = 256 << 20;
/// Events on the device that a launch has at one time.
pub const DEVICE_EVENTS: usize = 1 << 20;

/// The lower limits that a caller sets for one program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caps {
    /// Bytes for its variables, with the local and private memory of all threads of one launch.
    pub memory: Option<u64>,
    /// Its tokens once macros are expanded, and its instructions once calls that must be are inlined.
    pub size: Option<usize>,
}
