//! Memory objects. There is one copy of their bytes, which the host and kernels share.

use std::sync::{Mutex, OnceLock};

use cranecl_runtime::process::lock;
use cranecl_runtime::{self as runtime, ImageLayout, Safety, Tracked, Unwritten};
use opencl_sys::*;

use crate::context::Context;
use crate::info::Info;
use crate::object::{Destructors, Kind, Object, Ref};
use crate::properties::Properties;
use crate::region::{HostPointer, Region, Window};
use crate::status::{Result, ensure};
use crate::{device, image};

pub(crate) const KERNEL_ACCESS: cl_mem_flags =
    CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

pub(crate) struct Memory {
    /// First, so that they run before a parent's.
    pub(crate) destructors: Destructors,
    pub(crate) context: Ref<Context>,
    pub(crate) flags: Flags,
    /// `None` for a buffer or a pipe.
    pub(crate) layout: Option<ImageLayout>,
    pub(crate) storage: Storage,
    /// An image's `num_mip_levels`, in which 0 and 1 mean the same.
    pub(crate) declared_levels: u32,
    size: usize,
    properties: Properties,
    /// The addresses that have been mapped and not yet unmapped.
    mappings: Mutex<Vec<usize>>,
    /// For sanitized launches, if it has bytes of its own that started with no value.
    unwritten: OnceLock<Unwritten>,
}

/// Where the bytes of a memory object lie.
pub(crate) enum Storage {
    Own(runtime::Memory),
    Host(HostPointer),
    /// In a buffer, from an offset on.
    Within(Ref<Memory>, usize),
    Pipe(runtime::Pipe),
}

/// Memory flags that do not contradict each other.
#[derive(Clone, Copy)]
pub(crate) struct Flags(cl_mem_flags);

/// The arguments that all calls which create a memory object have in common.
pub(crate) struct Request {
    pub(crate) context: Ref<Context>,
    pub(crate) flags: Flags,
    pub(crate) host: HostPointer,
    pub(crate) declared_levels: u32,
    properties: Properties,
}

impl Kind for Memory {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
}

impl AsRef<Ref<Context>> for Memory {
    fn as_ref(&self) -> &Ref<Context> {
        &self.context
    }
}

impl Flags {
    pub(crate) fn new(bits: cl_mem_flags) -> Result<Self> {
        let flags = Self(bits);
        let is_valid = !flags.has(!(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT))
            && (bits & KERNEL_ACCESS).count_ones() <= 1
            && (bits & HOST_ACCESS).count_ones() <= 1
            && (bits & PLACEMENT == CL_MEM_USE_HOST_PTR || !flags.has(CL_MEM_USE_HOST_PTR));
        ensure(is_valid, CL_INVALID_VALUE).map(|()| flags)
    }

    /// Whether any of `bits` is set.
    pub(crate) fn has(self, bits: cl_mem_flags) -> bool {
        self.0 & bits != 0
    }

    /// The flags of an object within a buffer, which may narrow the buffer's rights only.
    pub(crate) fn inherit(self, parent: Self) -> Result<Self> {
        let narrow = |group, widest, narrowest| match (self.0 & group, parent.0 & group) {
            (0, inherited) => Ok(inherited),
            (own, limit) if [0, own, widest].contains(&limit) || own == narrowest => Ok(own),
            _ => Err(CL_INVALID_VALUE),
        };
        ensure(!self.has(PLACEMENT), CL_INVALID_VALUE)?;
        let kernel = narrow(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0)?;
        let host = narrow(HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)?;
        Ok(Self(kernel | host | parent.0 & PLACEMENT))
    }
}

impl Request {
    pub(crate) fn new(
        context: Ref<Context>,
        properties: Properties,
        flags: cl_mem_flags,
        host: HostPointer,
    ) -> Result<Self> {
        ensure(properties.pairs().next().is_none(), CL_INVALID_PROPERTY)?;
        let flags = Flags::new(flags)?;
        let needs_host = flags.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        ensure(needs_host != host.is_null(), CL_INVALID_HOST_PTR)?;
        Ok(Self { context, flags, host, declared_levels: 0, properties })
    }

    pub(crate) fn buffer(self, size: usize) -> Result<Ref<Memory>> {
        ensure(device::is_allocation_size(size), CL_INVALID_BUFFER_SIZE)?;
        let is_overrun = self.flags.has(CL_MEM_USE_HOST_PTR)
            && self.context.svm.is_overrun(self.host.as_ptr().addr(), size);
        ensure(!is_overrun, CL_INVALID_BUFFER_SIZE)?;
        self.allocate(size, None, Window::linear(0, size)?)
    }

    /// Makes an object with bytes of its own, or the host's. `contents` is the host's data.
    pub(crate) fn allocate(
        self,
        size: usize,
        layout: Option<ImageLayout>,
        contents: Window,
    ) -> Result<Ref<Memory>> {
        let (flags, host) = (self.flags, self.host);
        let storage = if flags.has(CL_MEM_USE_HOST_PTR) {
            Storage::Host(host)
        } else {
            let memory = runtime::Memory::zeroed(size);
            Storage::Own(memory.map_err(|_| CL_MEM_OBJECT_ALLOCATION_FAILURE)?)
        };
        let memory = self.over(storage, size, layout);
        if flags.has(CL_MEM_COPY_HOST_PTR) {
            Region::within(memory.clone(), contents.packed(0)?)?.copy_from(&host.region(contents)?);
        } else if host.is_null() && crate::settings::get().launch.safety == Safety::Sanitized {
            _ = memory
                .unwritten
                .set(Unwritten::new(size).map_err(|_| CL_MEM_OBJECT_ALLOCATION_FAILURE)?);
        }
        Ok(memory)
    }

    /// Makes an object of `storage`, which holds at least `size` bytes.
    pub(crate) fn over(
        self,
        storage: Storage,
        size: usize,
        layout: Option<ImageLayout>,
    ) -> Ref<Memory> {
        let Self { context, flags, declared_levels, properties, .. } = self;
        let (destructors, mappings, unwritten) = Default::default();
        Object::new(Memory {
            destructors,
            context,
            flags,
            layout,
            storage,
            declared_levels,
            size,
            properties,
            mappings,
            unwritten,
        })
    }
}

impl Memory {
    pub(crate) fn sub_buffer(
        parent: Ref<Self>,
        flags: cl_mem_flags,
        cl_buffer_region { origin, size }: cl_buffer_region,
    ) -> Result<Ref<Self>> {
        parent.ensure_buffer()?;
        ensure(!parent.is_sub_buffer(), CL_INVALID_MEM_OBJECT)?;
        let flags = Flags::new(flags)?.inherit(parent.flags)?;
        ensure(size != 0, CL_INVALID_BUFFER_SIZE)?;
        ensure(Window::linear(origin, size)?.end() <= parent.size, CL_INVALID_VALUE)?;
        ensure(origin % runtime::Memory::ALIGN == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        let (context, host) = (parent.context.clone(), HostPointer::NULL);
        let request = Request { flags, ..Request::new(context, Properties::default(), 0, host)? };
        Ok(request.over(Storage::Within(parent, origin), size, None))
    }

    pub(crate) fn as_ptr(&self) -> *mut u8 {
        match &self.storage {
            Storage::Own(memory) => memory.as_ptr(),
            Storage::Host(host) => host.as_ptr(),
            Storage::Within(parent, offset) => parent.as_ptr().wrapping_add(*offset),
            Storage::Pipe(pipe) => pipe.buffer().address,
        }
    }

    /// The allocation that holds its bytes, if those are tracked.
    pub(crate) fn tracked(&self) -> Option<Tracked<'_>> {
        match self.parent() {
            Some(parent) => parent.tracked(),
            None => self.unwritten.get().map(|it| Tracked(self.as_ptr().addr() as u64, it)),
        }
    }

    pub(crate) fn pipe(&self) -> Option<&runtime::Pipe> {
        match &self.storage {
            Storage::Pipe(pipe) => Some(pipe),
            _ => None,
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn ensure_buffer(&self) -> Result {
        ensure(self.layout.is_none() && self.pipe().is_none(), CL_INVALID_MEM_OBJECT)
    }

    pub(crate) fn ensure_host_reads(&self) -> Result {
        let is_barred = self.flags.has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS);
        ensure(!is_barred, CL_INVALID_OPERATION)
    }

    pub(crate) fn ensure_host_writes(&self) -> Result {
        let is_barred = self.flags.has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
        ensure(!is_barred, CL_INVALID_OPERATION)
    }

    /// Fails unless the host may map the object in this way.
    pub(crate) fn ensure_mappable(&self, flags: cl_map_flags) -> Result {
        ensure(is_way_to_map(flags), CL_INVALID_VALUE)?;
        if flags & CL_MAP_READ != 0 {
            self.ensure_host_reads()?;
        }
        if flags & !CL_MAP_READ != 0 { self.ensure_host_writes() } else { Ok(()) }
    }

    pub(crate) fn add_mapping(&self, start: *mut u8) {
        lock(&self.mappings).push(start.addr());
    }

    pub(crate) fn remove_mapping(&self, start: *mut u8) -> Result {
        let mut mappings = lock(&self.mappings);
        let index = mappings.iter().rposition(|&mapped| mapped == start.addr());
        mappings.swap_remove(index.ok_or(CL_INVALID_VALUE)?);
        Ok(())
    }

    /// The buffer that holds this object's bytes.
    pub(crate) fn parent(&self) -> Option<&Object<Self>> {
        match &self.storage {
            Storage::Within(parent, _) => Some(parent),
            _ => None,
        }
    }

    fn is_sub_buffer(&self) -> bool {
        self.layout.is_none() && self.parent().is_some()
    }
}

impl Object<Memory> {
    pub(crate) fn info(&self, name: cl_mem_info) -> Result<Info> {
        Ok(match name {
            CL_MEM_TYPE if self.pipe().is_some() => Info::uint(CL_MEM_OBJECT_PIPE),
            CL_MEM_TYPE => Info::uint(self.layout.map_or(CL_MEM_OBJECT_BUFFER, image::object_type)),
            CL_MEM_FLAGS => Info::ulong(self.flags.0),
            CL_MEM_SIZE => Info::size(self.size),
            CL_MEM_HOST_PTR => {
                let is_hosts = self.flags.has(CL_MEM_USE_HOST_PTR);
                Info::size(if is_hosts { self.as_ptr().expose_provenance() } else { 0 })
            }
            CL_MEM_MAP_COUNT => Info::uint(lock(&self.mappings).len() as u32),
            CL_MEM_REFERENCE_COUNT => Info::uint(self.reference_count()),
            CL_MEM_CONTEXT => Info::handle(&self.context),
            CL_MEM_ASSOCIATED_MEMOBJECT => Info::optional_handle(self.parent()),
            CL_MEM_OFFSET => Info::size(match self.storage {
                Storage::Within(_, offset) => offset,
                _ => 0,
            }),
            CL_MEM_USES_SVM_POINTER => Info::flag(
                self.flags.has(CL_MEM_USE_HOST_PTR)
                    && self.context.svm.find(self.as_ptr().addr()).is_some(),
            ),
            CL_MEM_PROPERTIES => self.properties.info(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

pub(crate) fn is_way_to_map(flags: cl_map_flags) -> bool {
    flags == CL_MAP_WRITE_INVALIDATE_REGION || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0
}

pub(crate) fn is_way_to_migrate(flags: cl_mem_migration_flags) -> bool {
    flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0
}
