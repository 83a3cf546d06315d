//! Programs. Builds take milliseconds, so they end before their call returns, callback and all.

use opencl_sys::*;

use super::c::{Handle, In, Opaque, Out, Text};
use super::{answer, create, produce, status};
use crate::context::Context;
use crate::device::Device;
use crate::info::Info;
use crate::object::Object;
use crate::program::Program;
use crate::status::{Result, ensure};

type Devices = In<Handle<Device>>;
type Notify = extern "C" fn(Handle<Program>, Opaque);

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: In<Text>,
    lengths: In<usize>,
    code: Out<cl_int>,
) -> Handle<Program> {
    create(code, || {
        let context = context.get()?;
        ensure(count != 0, CL_INVALID_VALUE)?;
        let (lengths, mut text) = (lengths.slice(count as usize), Vec::new());
        for (index, string) in strings.list(count)?.iter().enumerate() {
            let length = lengths.map_or(0, |lengths| lengths[index]);
            let mut bytes = string.bytes(length).ok_or(CL_INVALID_VALUE)?;
            // Programs often count the terminator, or pass the size of a half-empty array.
            bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
            text.try_reserve(bytes.len()).map_err(|_| CL_OUT_OF_HOST_MEMORY)?;
            text.extend(bytes);
        }
        Ok(Program::with_source(context, text))
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateProgramWithIL(
    context: Handle<Context>,
    module: In<u8>,
    length: usize,
    code: Out<cl_int>,
) -> Handle<Program> {
    create(code, || {
        Program::with_module(context.get()?, module.slice(length).ok_or(CL_INVALID_VALUE)?)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: In<u8>,
) -> cl_int {
    status(|| program.get()?.specialize(id, size, || value.slice(size)))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: Devices,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<cl_int>,
    code: Out<cl_int>,
) -> Handle<Program> {
    create(code, || {
        let context = context.get()?;
        ensure(count != 0, CL_INVALID_VALUE)?;
        devices.check(count)?;
        let load = |(binary, &length): (&In<u8>, &usize)| {
            let binary = binary.slice(length).filter(|_| length != 0).ok_or(CL_INVALID_VALUE)?;
            Program::with_binary(context.clone(), binary)
        };
        // The list may name the one device several times.
        let loaded: Vec<_> =
            binaries.list(count)?.iter().zip(lengths.list(count)?).map(load).collect();
        let codes = loaded.iter().map(|it| it.as_ref().err().copied().unwrap_or(CL_SUCCESS));
        statuses.write_all(&codes.collect::<Vec<_>>());
        Ok(loaded.into_iter().collect::<Result<Vec<_>>>()?.swap_remove(0))
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clRetainProgram(program: Handle<Program>) -> cl_int {
    status(|| program.retain())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clReleaseProgram(program: Handle<Program>) -> cl_int {
    status(|| program.release())
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clBuildProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: Devices,
    options: Text,
    notify: Option<Notify>,
    data: Opaque,
) -> cl_int {
    status(|| {
        let (program, notify) = (program.get()?, data.check_callback(notify)?);
        devices.check(count)?;
        announce(&program, program.build(&options.string().unwrap_or_default()), notify, data)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clCompileProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: Devices,
    options: Text,
    header_count: cl_uint,
    headers: In<Handle<Program>>,
    header_names: In<Text>,
    notify: Option<Notify>,
    data: Opaque,
) -> cl_int {
    status(|| {
        let (program, notify) = (program.get()?, data.check_callback(notify)?);
        devices.check(count)?;
        let names = header_names.list(header_count)?.iter().map(|name| name.string());
        let names = names.collect::<Option<Vec<_>>>().ok_or(CL_INVALID_VALUE)?;
        let headers = names.into_iter().zip(headers.objects(header_count)?).collect();
        let outcome = program.compile(&options.string().unwrap_or_default(), headers);
        announce(&program, outcome, notify, data)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clLinkProgram(
    context: Handle<Context>,
    count: cl_uint,
    devices: Devices,
    options: Text,
    input_count: cl_uint,
    inputs: In<Handle<Program>>,
    notify: Option<Notify>,
    data: Opaque,
    code: Out<cl_int>,
) -> Handle<Program> {
    let mut handle = Handle::default();
    produce(code, || {
        let (context, notify) = (context.get()?, data.check_callback(notify)?);
        devices.check(count)?;
        let options = options.string().unwrap_or_default();
        let (program, outcome) = Program::link(context, &inputs.objects(input_count)?, &options)?;
        handle = Handle::give(program.clone());
        announce(&program, outcome, notify, data)
    });
    handle
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetProgramInfo(
    program: Handle<Program>,
    name: cl_program_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || {
        let program = program.get()?;
        if name != CL_PROGRAM_BINARIES {
            return program.info(name);
        }
        // The value is the caller's own pointers, which the binary is written through for each device.
        let offsets = (0..program.context.devices.len()).map(|it| it * size_of::<usize>());
        ensure(value.is_null() || room >= offsets.len() * size_of::<usize>(), CL_INVALID_VALUE)?;
        let targets = value.contents::<u8>();
        for target in offsets.clone().filter_map(|it| targets.field::<Out<u8>>(it)) {
            target.write_all(&program.binary()?);
        }
        Ok(Info::list(
            &offsets.map(|it| targets.field::<usize>(it).unwrap_or(0)).collect::<Vec<_>>(),
        ))
    })
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_program_build_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, value, size, || {
        let program = program.get()?;
        device.check()?;
        program.build_info(name)
    })
}

/// Tells the application that a build has ended, unless it never began.
fn announce(
    program: &Object<Program>,
    outcome: Result,
    notify: Option<Notify>,
    data: Opaque,
) -> Result {
    if let Some(notify) = notify.filter(|_| outcome != Err(CL_INVALID_OPERATION)) {
        notify(Handle::lend(program), data);
    }
    outcome
}
