//! Kernel objects: a kernel of a program, with the arguments that have been set.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use cranecl_runtime::process::lock;
use cranecl_runtime::{
    self as runtime, Argument, DeviceQueue, ImageAccess, KernelParam, ParamKind, Space, limits,
};
use opencl_sys::*;
use smallvec::SmallVec;

use crate::context::Context;
use crate::info::Info;
use crate::memory::Memory;
use crate::object::{Kind, Object, Ref};
use crate::program::Program;
use crate::queue::Queue;
use crate::sampler::Sampler;
use crate::status::{Result, ensure};
use crate::svm::Allocation;

pub(crate) struct Kernel {
    pub(crate) code: runtime::Kernel,
    program: Ref<Program>,
    attachment: Arc<()>,
    /// Setting an argument must not keep a memory object from being freed.
    arguments: Mutex<Vec<Option<WeakValue>>>,
    indirect: Mutex<Indirect>,
}

/// What a kernel may reach through stored pointers.
#[derive(Clone, Default)]
struct Indirect {
    /// The allocations that the application has listed, under the name of each list.
    lists: BTreeMap<cl_kernel_exec_info, Vec<Weak<Allocation>>>,
    /// Whether it has allowed every allocation of a kind, under the name for that kind.
    kinds: BTreeMap<cl_kernel_exec_info, bool>,
}

type WeakValue = Value<Weak<Object<Memory>>, Weak<Allocation>>;

/// An argument, with `M` as its hold on a memory object and `A` as that on an allocation.
#[derive(Clone)]
pub(crate) enum Value<M, A = Arc<Allocation>> {
    Bytes(SmallVec<[u8; 16]>),
    Memory(M),
    /// A pointer at an offset in shared virtual memory.
    Shared(A, usize),
    /// Null, or a pointer that leads into no memory of ours.
    Address(usize),
    Local(usize),
    Sampler(u32),
    Queue(DeviceQueue),
}

/// What `clSetKernelArg` was given. Only the parameter's type says how to read it.
pub(crate) trait Given {
    fn size(&self) -> usize;
    fn is_null(&self) -> bool;
    /// Only for a size that is known to be right, since a wrong one may reach past the value.
    fn bytes(&self) -> Option<&[u8]>;
    /// `None` if the pointer, or the handle that it points to, is null.
    fn memory(&self) -> Result<Option<Ref<Memory>>>;
    fn sampler(&self) -> Result<Ref<Sampler>>;
    fn queue(&self) -> Result<Ref<Queue>>;
}

impl Kind for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
}

impl AsRef<Ref<Context>> for Kernel {
    fn as_ref(&self) -> &Ref<Context> {
        &self.program.context
    }
}

impl Kernel {
    pub(crate) fn named(program: Ref<Program>, name: &str) -> Result<Ref<Self>> {
        let (built, attachment) = program.attach()?;
        let code = built.kernel(name).map_err(|_| CL_INVALID_KERNEL_NAME)?;
        Ok(Self::create(code, program, attachment))
    }

    pub(crate) fn all(program: Ref<Program>) -> Result<Vec<Ref<Self>>> {
        let (built, attachment) = program.attach()?;
        let create = |code| Self::create(code, program.clone(), attachment.clone());
        Ok(built.kernels().map(create).collect())
    }

    fn create(code: runtime::Kernel, program: Ref<Program>, attachment: Arc<()>) -> Ref<Self> {
        let arguments = Mutex::new(vec![None; code.params().len()]);
        Object::new(Self { code, program, attachment, arguments, indirect: Mutex::default() })
    }

    pub(crate) fn duplicate(&self) -> Ref<Self> {
        let copy = Self::create(self.code.clone(), self.program.clone(), self.attachment.clone());
        lock(&copy.arguments).clone_from(&lock(&self.arguments));
        lock(&copy.indirect).clone_from(&lock(&self.indirect));
        copy
    }

    pub(crate) fn set_argument(&self, index: cl_uint, given: &impl Given) -> Result {
        let param = self.param(index)?;
        let ensure_handle = || ensure(given.size() == size_of::<cl_mem>(), CL_INVALID_ARG_SIZE);
        let hold = |memory: Ref<Memory>| -> Result<_> {
            self.program.context.ensure_same(&memory.context)?;
            Ok(Value::Memory(Arc::downgrade(&memory)))
        };
        let value = match param.kind {
            ParamKind::Value { .. } | ParamKind::Aggregate { .. } => {
                let fits = Argument::value_size(param) == Some(given.size() as u64);
                ensure(fits || given.is_null(), CL_INVALID_ARG_SIZE)?;
                Value::Bytes(given.bytes().ok_or(CL_INVALID_ARG_VALUE)?.into())
            }
            ParamKind::Pointer { space: Space::Local, .. } => {
                ensure(given.is_null(), CL_INVALID_ARG_VALUE)?;
                Value::Local(given.size())
            }
            ParamKind::Pointer { .. } => match ensure_handle().and_then(|()| given.memory())? {
                Some(memory) => memory.ensure_buffer().and_then(|()| hold(memory))?,
                None => Value::Address(0),
            },
            ParamKind::Image(shape, access) => {
                ensure_handle()?;
                let image = given.memory()?.ok_or(CL_INVALID_MEM_OBJECT)?;
                ensure(image.layout.is_some_and(|it| it.is_of_type(shape)), CL_INVALID_MEM_OBJECT)?;
                let barred = match access {
                    ImageAccess::ReadOnly => CL_MEM_WRITE_ONLY,
                    ImageAccess::WriteOnly => CL_MEM_READ_ONLY,
                    ImageAccess::ReadWrite => CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
                };
                ensure(!image.flags.has(barred), CL_INVALID_ARG_VALUE)?;
                hold(image)?
            }
            ParamKind::Sampler => {
                let sampler = ensure_handle().and_then(|()| given.sampler())?;
                self.program.context.ensure_same(&sampler.context)?;
                Value::Sampler(sampler.bits)
            }
            ParamKind::Pipe { .. } => {
                ensure_handle()?;
                let memory = given.memory()?.ok_or(CL_INVALID_MEM_OBJECT)?;
                let pipe = memory.pipe().ok_or(CL_INVALID_MEM_OBJECT)?;
                pipe.argument().check(param).map_err(|_| CL_INVALID_ARG_VALUE)?;
                hold(memory)?
            }
            ParamKind::Queue => {
                ensure_handle()?;
                let queue = given.queue().ok().filter(|queue| queue.is_on_device());
                let queue = queue.ok_or(CL_INVALID_DEVICE_QUEUE)?;
                self.program.context.ensure_same(&queue.context)?;
                Value::Queue(queue.for_kernels())
            }
        };
        lock(&self.arguments)[index as usize] = Some(value);
        Ok(())
    }

    pub(crate) fn set_shared_pointer(&self, index: cl_uint, address: usize) -> Result {
        self.param(index)?;
        ensure(
            address == 0 || self.program.context.svm.find(address).is_some(),
            CL_INVALID_ARG_VALUE,
        )?;
        self.set_unified_pointer(index, address)
    }

    /// Takes any address, since programs pass some that their kernels never follow.
    pub(crate) fn set_unified_pointer(&self, index: cl_uint, address: usize) -> Result {
        Argument::Buffer(runtime::Buffer::NULL)
            .check(self.param(index)?)
            .map_err(|_| CL_INVALID_ARG_VALUE)?;
        let value = match self.program.context.svm.find(address) {
            Some((allocation, offset)) => Value::Shared(Arc::downgrade(&allocation), offset),
            None => Value::Address(address),
        };
        lock(&self.arguments)[index as usize] = Some(value);
        Ok(())
    }

    pub(crate) fn set_indirect(&self, list: cl_kernel_exec_info, addresses: &[usize]) -> Result {
        let svm = &self.program.context.svm;
        let find = |&address: &usize| svm.find(address).map(|(found, _)| Arc::downgrade(&found));
        let found = addresses.iter().filter(|&&address| address != 0).map(find);
        let mut allocations = found.collect::<Option<Vec<_>>>().ok_or(CL_INVALID_VALUE)?;
        allocations.sort_unstable_by_key(Weak::as_ptr);
        allocations.dedup_by_key(|allocation| allocation.as_ptr());
        lock(&self.indirect).lists.insert(list, allocations);
        Ok(())
    }

    pub(crate) fn allow_all(&self, kind: cl_kernel_exec_info, is_allowed: bool) {
        lock(&self.indirect).kinds.insert(kind, is_allowed);
    }

    /// Whether it may follow a stored pointer into any allocation. The kinds are not told apart.
    pub(crate) fn reaches_all(&self) -> bool {
        lock(&self.indirect).kinds.values().any(|&is_allowed| is_allowed)
    }

    /// Those of the allocations behind stored pointers that have not been freed.
    pub(crate) fn indirect(&self) -> Vec<Arc<Allocation>> {
        lock(&self.indirect).lists.values().flatten().filter_map(Weak::upgrade).collect()
    }

    /// The arguments as they are now, holding their memory objects.
    pub(crate) fn arguments(&self) -> Result<Vec<Value<Ref<Memory>>>> {
        let hold = |value: &Option<WeakValue>| {
            Some(match value.as_ref()? {
                Value::Bytes(bytes) => Value::Bytes(bytes.clone()),
                Value::Memory(memory) => Value::Memory(memory.upgrade()?),
                Value::Shared(allocation, offset) => Value::Shared(allocation.upgrade()?, *offset),
                Value::Address(address) => Value::Address(*address),
                Value::Local(size) => Value::Local(*size),
                Value::Sampler(bits) => Value::Sampler(*bits),
                Value::Queue(queue) => Value::Queue(*queue),
            })
        };
        lock(&self.arguments).iter().map(hold).collect::<Option<_>>().ok_or(CL_INVALID_KERNEL_ARGS)
    }

    pub(crate) fn argument_info(&self, index: cl_uint, name: cl_kernel_arg_info) -> Result<Info> {
        let param = self.param(index)?;
        ensure(self.program.describes_arguments(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
        Ok(match name {
            CL_KERNEL_ARG_NAME => Info::text(&param.name),
            CL_KERNEL_ARG_TYPE_NAME => Info::text(&param.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER => Info::ulong(type_qualifiers(param).into()),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::uint(match param.kind {
                ParamKind::Pointer { space: Space::Local, .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
                ParamKind::Pointer { space: Space::Constant, .. } => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ParamKind::Pointer { .. } | ParamKind::Image(..) | ParamKind::Pipe { .. } => {
                    CL_KERNEL_ARG_ADDRESS_GLOBAL
                }
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::uint(match param.kind {
                ParamKind::Image(_, access) | ParamKind::Pipe { access, .. } => match access {
                    ImageAccess::ReadOnly => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                    ImageAccess::WriteOnly => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                    ImageAccess::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                },
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    pub(crate) fn work_group_info(&self, name: cl_kernel_work_group_info) -> Result<Info> {
        let required = self.code.required_local_size();
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => Info::size(self.code.largest_group() as usize),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Info::list(&required.unwrap_or_default()),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                Info::size(limits::WORK_GROUP_MULTIPLE as usize)
            }
            CL_KERNEL_LOCAL_MEM_SIZE => {
                let add = |total: u64, value: &Value<_, _>| match value {
                    Value::Local(size) => total.saturating_add(*size as u64),
                    _ => total,
                };
                Info::ulong(
                    lock(&self.arguments).iter().flatten().fold(self.code.local_memory(), add),
                )
            }
            CL_KERNEL_PRIVATE_MEM_SIZE => Info::ulong(self.code.private_memory()),
            // Spills are not known before a launch, and 0 would promise that there are none.
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => Info::ulong(self.code.private_memory().max(1)),
            _ => return Err(CL_INVALID_VALUE),
        })
    }

    /// `input` holds one to three sizes, and the answer has room for `dimensions` of them.
    pub(crate) fn sub_group_info(
        &self,
        name: cl_kernel_sub_group_info,
        input: Option<&[u64]>,
        dimensions: usize,
    ) -> Result<Info> {
        let (code, size) = (&self.code, self.code.sub_group_size());
        let answer = match (name, input) {
            (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, Some(_)) => size,
            (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, Some(local)) => {
                code.sub_group_count(local.iter().copied().fold(1, u64::saturating_mul))
            }
            (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, Some(&[count])) => {
                let local = [count.saturating_mul(size), 1, 1];
                let fits = (1..=code.largest_group()).contains(&local[0])
                    && code.required_local_size().is_none_or(|required| required == local);
                let local = if fits { local } else { [0; 3] };
                return Ok(Info::list(&local[..dimensions.clamp(1, 3)]));
            }
            (CL_KERNEL_MAX_NUM_SUB_GROUPS, _) => code.sub_group_count(code.largest_group()),
            (CL_KERNEL_COMPILE_NUM_SUB_GROUPS, _) => 0,
            (CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, _) => {
                code.required_sub_group_size().unwrap_or(0)
            }
            _ => return Err(CL_INVALID_VALUE),
        };
        Ok(Info::size(answer as usize))
    }

    fn param(&self, index: cl_uint) -> Result<&KernelParam> {
        self.code.params().get(index as usize).ok_or(CL_INVALID_ARG_INDEX)
    }
}

impl Object<Kernel> {
    pub(crate) fn info(&self, name: cl_kernel_info) -> Result<Info> {
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => Info::text(self.code.name()),
            CL_KERNEL_NUM_ARGS => Info::uint(self.code.params().len() as cl_uint),
            CL_KERNEL_REFERENCE_COUNT => Info::uint(self.reference_count()),
            CL_KERNEL_CONTEXT => Info::handle(&self.program.context),
            CL_KERNEL_PROGRAM => Info::handle(&self.program),
            CL_KERNEL_ATTRIBUTES => Info::text(self.code.attributes()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

fn type_qualifiers(param: &KernelParam) -> cl_kernel_arg_type_qualifier {
    let space = match param.kind {
        ParamKind::Pointer { space, .. } => space,
        ParamKind::Pipe { .. } => return CL_KERNEL_ARG_TYPE_PIPE,
        _ => return CL_KERNEL_ARG_TYPE_NONE,
    };
    let bit = |is_set, bit| if is_set { bit } else { 0 };
    bit(param.qualifiers.is_const || space == Space::Constant, CL_KERNEL_ARG_TYPE_CONST)
        | bit(param.qualifiers.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
        | bit(param.qualifiers.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE)
}
