//! Building, linking, limits and program binaries.

use cranecl::{ErrorKind, Program, Source};
use cranecl_runtime as runtime;

use crate::assert_fails;

/// What the kernel `k` writes to its one argument.
fn answer(program: &Program) -> i32 {
    let mut out = [0];
    program.kernel("k").unwrap().launch(1, (&mut out,)).unwrap();
    out[0]
}

#[test]
fn build_errors_name_their_cause() {
    let broken = Source::new("kernel void k(void) {\n  oops;\n}").name("broken.cl");
    assert_fails(broken.build(), ErrorKind::Build, "broken.cl:2:3");
    assert_fails(Source::new("").options("-cl-quick").build(), ErrorKind::Build, "`-cl-quick`");
    assert_fails(Source::file("absent.cl").build(), ErrorKind::Resources, "cannot read absent.cl");
    let undefined = "int elsewhere(void); kernel void k(global int *out) { *out = elsewhere(); }";
    assert_fails(Program::build(undefined), ErrorKind::Build, "elsewhere");
    let program = Program::build("kernel void one(void) {} kernel void two(void) {}").unwrap();
    assert_eq!(program.log(), "");
    assert_fails(program.kernel("three"), ErrorKind::NoSuchKernel, "has `one`, `two`");
}

#[test]
fn memory_limits_are_reported_at_build() {
    for (space, count, memory) in
        [("private", 1 << 27, "private memory"), ("local", 1 << 23, "local memory")]
    {
        let source = format!(
            "kernel void k(global int *out) {{ {space} int all[{count}]; *out = all[*out]; }}"
        );
        assert_fails(Program::build(source), ErrorKind::Build, memory);
    }
}

#[test]
fn a_binary_needs_no_header() {
    let source = Source::new("#include \"n.h\"\nkernel void k(global int *out) { *out = N + M; }");
    let binary =
        source.header("n.h", "#define N 40").define("M", 2).build().unwrap().to_binary().unwrap();
    let loaded = Program::from_binary(&binary).unwrap();
    assert_eq!(answer(&loaded), 42);
    assert_eq!(answer(&Program::from_binary(&loaded.to_binary().unwrap()).unwrap()), 42);
}

#[test]
fn every_cut_or_flipped_binary_is_refused() {
    let binary = Program::build("kernel void k(global int *out) { *out = 1; }")
        .unwrap()
        .to_binary()
        .unwrap();
    for index in 0..binary.len() {
        let mut flipped = binary.clone();
        flipped[index] ^= 0x10;
        for damaged in [&binary[..index], &flipped] {
            assert_fails(
                Program::from_binary(damaged),
                ErrorKind::Binary,
                "invalid program binary",
            );
        }
    }
}

/// These bytes follow `docs/program-binaries.md`, and every later release has to load them.
#[test]
fn a_binary_of_version_1_loads() {
    let number = |number: usize| (number as u64).to_le_bytes().to_vec();
    let text = |text: &str| [number(text.len()), text.into()].concat();
    let source = text("kernel void k(global int *out) { *out = sizeof(1.0); }");
    let unit =
        [number(0), text("old.cl"), number(1), text("-cl-single-precision-constant"), source];
    let body = [number(2), number(0), number(1), unit.concat()].concat();
    let binary =
        [b"cranecl\0\x01\0\0\0", &crc32fast::hash(&body).to_le_bytes()[..], &body].concat();
    assert_eq!(answer(&Program::from_binary(&binary).unwrap()), 4);
}

#[test]
fn objects_and_libraries_link_and_keep_their_kind() {
    let compile =
        |text: &str| runtime::Program::compile(runtime::Source::new("unit.cl", text)).unwrap();
    let reload = |program: &runtime::Program| {
        runtime::Program::from_binary(&program.binary().unwrap()).unwrap()
    };
    let main = compile(
        "int twice(int); static int own(void) { return 20; }
        kernel void k(global int *out) { *out = twice(own()); }",
    );
    let helper =
        compile("static int own(void) { return 2; } int twice(int x) { return 2 * x + own(); }");
    let library = runtime::Program::link(&[helper], "-create-library").unwrap();
    assert_eq!(reload(&main).kind(), runtime::ProgramKind::Object);
    assert_eq!(reload(&library).kind(), runtime::ProgramKind::Library);
    assert!(matches!(main.kernel("k"), Err(runtime::Error::NotExecutable)));
    assert!(matches!(runtime::Program::link(&[reload(&main)], ""), Err(runtime::Error::Link(_))));

    let linked = runtime::Program::link(&[main, reload(&library)], "").unwrap();
    assert_eq!(answer(&Program::from_binary(&linked.binary().unwrap()).unwrap()), 42);
    let from_ir = runtime::Program::from_module(linked.module().clone()).unwrap();
    assert_eq!(answer(&Program::from_binary(&from_ir.binary().unwrap()).unwrap()), 42);
}

#[test]
fn a_kernel_reports_its_own_memory() {
    let source = "kernel void small(global int *out) { local int a[4]; a[*out] = 1; *out = a[0]; }
        kernel void large(global int *out) {
            local int b[100];
            int own[1000];
            own[*out] = b[*out];
            *out = own[out[1]];
        }";
    let program = runtime::Program::build(runtime::Source::new("memory.cl", source)).unwrap();
    let sizes: Vec<_> = program.kernels().map(|k| (k.local_memory(), k.private_memory())).collect();
    assert_eq!(sizes, [(16, 0), (400, 4000)]);
}
