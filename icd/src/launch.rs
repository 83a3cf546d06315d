//! The work of the commands that run code: kernels, and functions of the application's.

use std::ffi::c_void;

use cranecl_runtime::{
    self as runtime, Argument, Buffer, DeviceQueue, Error, NdRange, RangeProblem, Reach, Safety,
};
use opencl_sys::*;
use smallvec::SmallVec;

use crate::context::Context;
use crate::guardian::{Guardian, is_hosts};
use crate::kernel::{Kernel, Value};
use crate::memory::{Flags, Memory};
use crate::object::Ref;
use crate::region::{Region, Window};
use crate::schedule::Work;
use crate::status::{Result, ensure};
use crate::svm::Allocation;
use crate::{callbacks, settings};

/// Launches `kernel` with the arguments that it has now.
pub(crate) fn kernel(kernel: &Kernel, range: NdRange) -> Result<Work> {
    let (code, values, indirect) = (kernel.code.clone(), kernel.arguments()?, kernel.indirect());
    code.check(&range, &arguments(&values))
        .map_err(|error| fail(kernel.as_ref(), &code, &error, is_checked()))?;
    let held = kernel.reaches_all().then(|| kernel.as_ref().svm.snapshot());
    let default_queue = kernel.as_ref().default_queue();
    let default_queue = default_queue.map_or(DeviceQueue::NULL, |queue| queue.for_kernels());
    Ok(Box::new(move |event| {
        let mut launch = runtime::Settings { default_queue, ..settings::get().launch.clone() };
        launch.threads = event
            .queue
            .as_ref()
            .and_then(|it| Some(it.device.part.as_ref()?.units))
            .or(launch.threads);
        // A guarded launch asks its guardian for the few that it uses, so it needs no list of all.
        let all = held.iter().filter(|_| is_checked()).flat_map(|it| it.values());
        let reached: Vec<_> =
            indirect.iter().chain(all).map(|allocation| whole(allocation)).collect();
        let guardian = Guardian::new(&event.context, &values, held.as_ref());
        let tracked = values
            .iter()
            .filter_map(|it| if let Value::Memory(memory) = it { memory.tracked() } else { None });
        let tracked: Vec<_> = tracked.collect();
        let reach = Reach {
            tracked: &tracked,
            indirect: &reached,
            guardian: (launch.safety == Safety::Guarded).then_some(&guardian),
        };
        // SAFETY: `values`, `indirect` and the guardian keep every buffer alive. That an unchecked kernel
        // stays within them, and that the host does not race with it, OpenCL makes the application's duty.
        let outcome = unsafe { code.launch_reaching(&range, &arguments(&values), reach, &launch) };
        guardian.finish();
        let report = outcome.map_err(|error| fail(&event.context, &code, &error, true))?;
        if report.is_first_run && settings::get().explains {
            let (explanation, time) = (code.explain(&report), report.compile_time);
            settings::print(&format!("{}\ncompiled in {time:.1?}", explanation.trim_end()));
        }
        event.set_span(report.started, report.own_end);
        Ok(())
    }))
}

/// The local size that a launch of `range` shows to `kernel`.
pub(crate) fn suggest(kernel: &Kernel, range: &NdRange) -> Result<[u64; 3]> {
    kernel.arguments()?;
    kernel
        .code
        .local_size(range)
        .map_err(|error| fail(kernel.as_ref(), &kernel.code, &error, false))
}

/// Calls `function` with a copy of `block`, in which each offset gets its buffer's address.
pub(crate) fn native(
    function: extern "C" fn(*mut c_void),
    block: &[u8],
    buffers: Vec<(usize, Ref<Memory>)>,
) -> Result<Work> {
    let mut copy = runtime::Memory::copy_of(block).map_err(|_| CL_OUT_OF_HOST_MEMORY)?;
    for (offset, buffer) in &buffers {
        Region::within(buffer.clone(), Window::linear(0, buffer.size())?)?.note_write();
        let address = buffer.as_ptr().expose_provenance().to_ne_bytes();
        ensure(offset.saturating_add(address.len()) <= block.len(), CL_INVALID_VALUE)?;
        copy.bytes_mut()[*offset..][..address.len()].copy_from_slice(&address);
    }
    Ok(Box::new(move |_| {
        callbacks::call(|| {
            function(if copy.size() == 0 { std::ptr::null_mut() } else { copy.as_ptr().cast() })
        });
        drop(buffers);
        Ok(())
    }))
}

fn arguments(values: &[Value<Ref<Memory>>]) -> SmallVec<[Argument<'_>; 8]> {
    values.iter().map(argument).collect()
}

fn argument(value: &Value<Ref<Memory>>) -> Argument<'_> {
    match value {
        Value::Bytes(bytes) => Argument::Bytes(bytes),
        Value::Memory(memory) => {
            if let Some(pipe) = memory.pipe() {
                return pipe.argument();
            }
            let writable = is_writable(memory.flags, is_hosts(memory));
            let buffer = Buffer { address: memory.as_ptr(), size: memory.size(), writable };
            memory.layout.map_or(Argument::Buffer(buffer), |it| Argument::Image(it, buffer))
        }
        Value::Shared(allocation, offset) => Argument::Within(whole(allocation), *offset),
        Value::Address(address) => Argument::Buffer(Buffer {
            address: std::ptr::with_exposed_provenance_mut(*address),
            ..Buffer::NULL
        }),
        Value::Local(size) => Argument::Local(*size.max(&1) as u64),
        Value::Sampler(bits) => Argument::Sampler(*bits),
        Value::Queue(queue) => Argument::Queue(*queue),
    }
}

fn whole(Allocation { memory, flags, .. }: &Allocation) -> Buffer {
    Buffer { address: memory.as_ptr(), size: memory.size(), writable: is_writable(*flags, false) }
}

fn is_checked() -> bool {
    settings::get().launch.safety.stops_at_faults()
}

/// Programs that write their "read-only" buffers work elsewhere, so we object only if that is unsafe.
fn is_writable(flags: Flags, is_hosts: bool) -> bool {
    !(flags.has(CL_MEM_READ_ONLY)
        && (is_checked() || is_hosts && settings::get().launch.safety.tests_accesses()))
}

/// Describes a failed launch, on standard error too if `prints`, and gives its code.
fn fail(context: &Context, kernel: &runtime::Kernel, error: &Error, prints: bool) -> cl_int {
    let message = match error {
        // The guardian has named it.
        Error::Fault(report) if report.fate.is_some() => return CL_OUT_OF_RESOURCES,
        Error::Fault(_) => error.to_string(),
        _ => format!("error: kernel `{}`: {error}", kernel.name()),
    };
    if prints {
        settings::print(&message);
    }
    context.report(&message);
    match error {
        Error::Range(RangeProblem::Dimensions, _) => CL_INVALID_WORK_DIMENSION,
        Error::Range(RangeProblem::GlobalSize, _) => CL_INVALID_GLOBAL_WORK_SIZE,
        Error::Range(RangeProblem::Offset, _) => CL_INVALID_GLOBAL_OFFSET,
        Error::Range(RangeProblem::LocalSize, _) => CL_INVALID_WORK_GROUP_SIZE,
        Error::Range(RangeProblem::ItemSize, _) => CL_INVALID_WORK_ITEM_SIZE,
        Error::Argument(..) => CL_INVALID_KERNEL_ARGS,
        Error::OutOfMemory { .. } => CL_OUT_OF_HOST_MEMORY,
        _ => CL_OUT_OF_RESOURCES,
    }
}
