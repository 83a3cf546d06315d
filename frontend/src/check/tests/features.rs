//! Blocks, device queues, pipes, sub-groups, and what is not there.

use cranecl_ir::{ImageAccess, LinkTarget, ParamKind, link, verifier};

use super::diagnostics::check_with;
use super::{messages, module};
use crate::Options;

const VERSION: &str = "-cl-std=CL2.0";
const BODY: &str = "kernel void k(global int *p, local int *l, queue_t q, pipe int in, \
    write_only pipe float4 out, int i) { ndrange_t r = ndrange_1D(1); void (^b)(void) = ^{}; ";

#[test]
fn faulty_declarations() {
    let cases = [
        ("int (^@b)(void);", "a block variable needs an initializer"),
        ("extern int (^@b)(void);", "a block variable cannot be `extern`"),
        ("int ^@b = 0;", "a block's type needs a list of parameters"),
        ("void (^@b)(int, ...);", "a block cannot be variadic"),
        ("void f(int (^@b)(int));", "a parameter cannot be a block"),
        ("typedef int (^B)(void); B @f(void);", "a function cannot return `int (^)(void)`"),
        ("int (^@b[2])(void);", "there are no arrays of `int (^)(void)`"),
        ("int (^*@b)(void);", "there are no pointers to `int (^)(void)`"),
        ("struct S { int (^@b)(int); };", "a member cannot have type `int (^)(int)`"),
        ("int (^b)(void) = @^{};", "cannot convert `void (^)(void)` to `int (^)(void)`"),
        ("int (^b)(void) = @0;", "cannot convert `int` to `int (^)(void)`"),
        ("pipe int @p;", "cannot declare `p` in global memory"),
        ("void f(@read_write pipe int p);", "a pipe is either `read_only` or `write_only`"),
        ("void f(pipe int *@p);", "there are no pointers to `read_only pipe int`"),
        ("void f(@pipe void p);", "a pipe cannot carry `void`"),
        ("void f(@pipe struct S p);", "a packet has the incomplete type `struct S`"),
        ("kernel void k(clk_event_t @e) {}", "a kernel cannot take `clk_event_t`"),
        (
            "__attribute__((@intel_reqd_sub_group_size(12))) kernel void k() {}",
            "a sub-group has 8, 16, 32 or 64 work-items, not 12",
        ),
    ];
    check_with(VERSION, '@', "", "", &cases);
}

#[test]
fn faulty_statements() {
    let cases = [
        ("@b = ^{};", "cannot assign to this"),
        ("^{ @i = 1; };", "cannot assign to this"),
        ("^{ @b(); };", "a block cannot capture the block `b`"),
        ("(@i ? b : b)();", "`?:` cannot choose a block"),
        ("@&b;", "cannot take the address of `void (^)(void)`"),
        ("@*b;", "`void (^)(void)` is not a pointer"),
        ("@sizeof b;", "a block has no size"),
        ("@b(1);", "the block takes 0 arguments, not 1"),
        ("while (i) ^{ @break; };", "`break` is outside any loop or `switch`"),
        ("end: ^{ goto @end; };", "there is no label `end`"),
        ("^{ if (i) return 1; @return 1.f; };", "this block returns both `int` and `float`"),
        ("static int (^s)(void) = @^{ return i; };", "a static block cannot capture a variable"),
        (
            "@enqueue_kernel(q, r, b);",
            "`enqueue_kernel` takes a block as its 4th or its 7th argument",
        ),
        ("enqueue_kernel(q, 0, @i, b);", "cannot convert `int` to `ndrange_t`"),
        ("enqueue_kernel(q, 0, r, @^(int x) {}, 4);", "cannot enqueue `void (^)(int)`"),
        (
            "@enqueue_kernel(q, 0, r, ^(local void *x) {});",
            "the block needs 1 size of local memory, not 0",
        ),
        (
            "enqueue_kernel(q, 0, r, @^{ *l = 0; });",
            "an enqueued block captures `l`, which points to local memory",
        ),
        ("int a[2000]; enqueue_kernel(q, 0, r, @^{ a[0]; });", "this block captures 8000 bytes"),
        ("get_kernel_work_group_size(@i);", "expected a block, not `int`"),
        ("ndrange_2D(@i);", "expected an array of `size_t`, not `int`"),
        ("retain_event(@q);", "cannot convert `queue_t` to `clk_event_t`"),
        ("@q < q;", "cannot apply `<` to `queue_t` and `queue_t`"),
        ("write_pipe(out, @p);", "the pipe carries `float4`, but this is `global int *`"),
        (
            "@write_pipe(in, p);",
            "no overload of `write_pipe` takes `(read_only pipe int, global int *)`",
        ),
        ("@in = in;", "cannot assign to this"),
    ];
    check_with(VERSION, '@', BODY, "}", &cases);
}

#[test]
fn what_is_missing_is_named() {
    let cases = [
        ("void f(read_only image2d_msaa_t i);", "cl_khr_gl_msaa_sharing"),
        ("void f() { intel_sub_group_avc_ime_payload_t x; }", "avc_motion_estimation"),
        ("int f() { return CLK_AVC_ME_MAJOR_16x16_INTEL; }", "avc_motion_estimation"),
        ("int f() { return amd_bitalign(1, 2, 3); }", "cl_amd_media_ops"),
        ("int f() { return arm_dot(1, 2); }", "cl_arm_integer_dot_product_int8"),
        ("void f(pipe int p);", "__opencl_c_pipes"),
        ("void f(queue_t q);", "__opencl_c_device_enqueue"),
        ("void f() { get_default_queue(); }", "__opencl_c_device_enqueue"),
        ("void f() { ^{}; }", "there are no blocks in this version of OpenCL C"),
    ];
    for (source, ending) in cases {
        let found = messages(source, "");
        assert!(matches!(&found[..], [only] if only.ends_with(ending)), "{source}: {found:?}");
    }
}

#[test]
fn older_versions_leave_the_new_names_free() {
    let source = "typedef int queue_t; enum { CL_COMPLETE, CLK_SUCCESS }; queue_t f(int pipe) { return pipe; }";
    assert_eq!(messages(source, ""), [""; 0]);
}

#[test]
fn macros_follow_the_version() {
    let source =
        b"cl_khr_subgroups cl_khr_device_enqueue_local_arg_types __opencl_c_pipes CL_QUEUED";
    for (version, defined) in [("1.1", 1), ("1.2", 1), ("2.0", 4), ("3.0", 4)] {
        let options = Options {
            extensions: &["cl_khr_subgroups", "cl_khr_device_enqueue_local_arg_types"],
            features: &["__opencl_c_pipes", "__opencl_c_device_enqueue"],
            ..Options::parse(&format!("-cl-std=CL{version}")).unwrap()
        };
        let text = crate::preprocess("test.cl", source, &options).output.unwrap();
        let words: Vec<_> = text.lines().last().unwrap().split_whitespace().collect();
        let numbers = words.iter().take_while(|word| word.parse::<u8>().is_ok()).count();
        assert_eq!((words.len(), numbers), (4, defined), "{version}: {text}");
    }
}

#[test]
fn pipes_queues_and_sub_groups_are_described() {
    let source = "typedef struct { int a[3]; } Item; __attribute__((intel_reqd_sub_group_size(16)))
        kernel void k(pipe Item a, write_only pipe unsigned short b, queue_t q) {}";
    let kernel = &module(source, &Options::parse(VERSION).unwrap()).kernels[0];
    let params: Vec<_> = kernel.params.iter().map(|it| (it.type_name.as_str(), it.kind)).collect();
    let pipe = |access, packet_bytes| ParamKind::Pipe { access, packet_bytes };
    assert_eq!(
        params,
        [
            ("Item", pipe(ImageAccess::ReadOnly, 12)),
            ("ushort", pipe(ImageAccess::WriteOnly, 2)),
            ("queue_t", ParamKind::Queue),
        ]
    );
    assert_eq!(kernel.required_sub_group_size, Some(16));
    assert_eq!(kernel.attributes, "intel_reqd_sub_group_size(16)");
}

#[test]
fn linked_units_keep_their_own_blocks() {
    let options = Options { is_linked_later: true, ..Options::parse(VERSION).unwrap() };
    let unit = |name| {
        format!("kernel void {name}(queue_t q) {{ enqueue_kernel(q, 0, ndrange_1D(1), ^{{}}); }}")
    };
    let units = ["a", "b"].map(|name| module(&unit(name), &options));
    let linked = link(units.into(), LinkTarget::Executable).unwrap();
    verifier::verify(&linked).unwrap();
    assert_eq!(linked.kernels.iter().filter(|kernel| kernel.is_hidden()).count(), 2);
}
