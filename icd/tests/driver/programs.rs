//! Building, compiling, linking and binaries.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::client::*;

const STORE: &str = "kernel void k(global int *out) { *out = VALUE; }";

/// What the program's kernel `k` stores.
fn result(client: &Client, program: Handle) -> i32 {
    let (kernel, out) =
        (create!(clCreateKernel(program, c"k".as_ptr())).unwrap(), client.buffer(&[0]));
    assert_eq!(set(kernel, 0, out), CL_SUCCESS);
    client.launch(kernel, 1);
    ok!(clReleaseKernel(kernel));
    client.read(out)[0]
}

fn binary(program: Handle) -> Vec<u8> {
    let mut bytes = vec![0; query!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))[0]];
    let mut room = bytes.as_mut_ptr();
    ok!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 8, (&raw mut room).cast(), null_mut()));
    bytes
}

fn load(client: &Client, binary: &[u8]) -> Result<Handle, cl_int> {
    let (size, mut start, mut status) = (binary.len(), binary.as_ptr(), 1);
    let program = create!(clCreateProgramWithBinary(
        client.context,
        1,
        &client.device,
        &size,
        &mut start,
        &mut status
    ));
    assert_eq!(status, program.err().unwrap_or(CL_SUCCESS));
    program
}

fn link(client: &Client, inputs: &[Handle], options: &CStr) -> (Handle, cl_int) {
    let (mut code, (count, inputs)) = (1, wait_list(inputs));
    let program = call!(clLinkProgram(
        client.context,
        0,
        null(),
        options.as_ptr(),
        count,
        inputs,
        None,
        null_mut(),
        &mut code
    ));
    (program, code)
}

#[test]
fn a_program_can_be_built_again_while_it_has_no_kernels() {
    let client = Client::new();
    let program = client.source(STORE);
    assert_eq!(client.build(program, "-no-such-option"), CL_INVALID_BUILD_OPTIONS);
    assert_eq!(client.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
    assert!(client.log(program).contains("<source>:1:41"), "{}", client.log(program));
    assert_eq!(create!(clCreateKernel(program, c"k".as_ptr())), Err(CL_INVALID_PROGRAM_EXECUTABLE));
    for value in [1, 2] {
        assert_eq!(client.build(program, &format!("-D VALUE={value}")), CL_SUCCESS);
        assert_eq!((result(&client, program), client.log(program).as_str()), (value, ""));
    }
    assert_eq!(create!(clCreateKernel(program, c"j".as_ptr())), Err(CL_INVALID_KERNEL_NAME));
    let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    let code = call!(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, 0, null_mut(), &mut 0));
    assert_eq!(code, CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    assert_eq!(client.build(program, "-D VALUE=3"), CL_INVALID_OPERATION);
}

#[test]
fn source_comes_in_pieces_with_or_without_lengths() {
    let Client { context, .. } = Client::new();
    let (mut pieces, lengths) = ([c"ab", c"cd", c"ef"].map(CStr::as_ptr), [1, 3, 0]);
    let program =
        create!(clCreateProgramWithSource(context, 3, pieces.as_mut_ptr(), lengths.as_ptr()));
    assert_eq!(text!(clGetProgramInfo(program.unwrap(), CL_PROGRAM_SOURCE)), "acdef");
}

#[test]
fn a_binary_loads_unless_it_is_damaged() {
    let client = Client::new();
    let program = client.source(STORE);
    assert_eq!(binary(program), []);
    assert_eq!(client.build(program, "-D VALUE=42"), CL_SUCCESS);
    let mut bytes = binary(program);
    let loaded = load(&client, &bytes).unwrap();
    assert_eq!(result(&client, loaded), 42);
    assert_eq!(client.build(loaded, ""), CL_SUCCESS);
    assert_eq!(result(&client, loaded), 42);

    let middle = bytes.len() / 2;
    assert_eq!(load(&client, &bytes[..middle]), Err(CL_INVALID_BINARY));
    bytes[middle] ^= 1;
    assert_eq!(load(&client, &bytes), Err(CL_INVALID_BINARY));
}

#[test]
fn units_are_compiled_with_headers_and_linked() {
    let client = Client::new();
    let header = client.source("int seven(void);\n#define VALUE 6 * seven()");
    let compile = |text: &str| {
        let (program, mut name) = (client.source(text), c"lib/seven.h".as_ptr());
        ok!(clCompileProgram(program, 0, null(), null(), 1, &header, &mut name, None, null_mut()));
        program
    };
    let user = compile(&format!("#include \"lib/seven.h\"\n{STORE}"));
    let (library, code) =
        link(&client, &[compile("int seven(void) { return 7; }")], c"-create-library");
    assert_eq!(code, CL_SUCCESS);

    let (broken, code) = link(&client, &[user], c"");
    assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
    assert!(client.log(broken).contains("seven"));
    let (whole, code) = link(&client, &[user, load(&client, &binary(library)).unwrap()], c"");
    assert_eq!((code, result(&client, whole)), (CL_SUCCESS, 42));
    assert_eq!(link(&client, &[user], c"-wrong"), (null_mut(), CL_INVALID_LINKER_OPTIONS));
    assert_eq!(link(&client, &[header], c""), (null_mut(), CL_INVALID_OPERATION));
}
