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

fn number(number: usize) -> Vec<u8> {
    (number as u64).to_le_bytes().into()
}

fn text(text: &str) -> Vec<u8> {
    [number(text.len()), text.into()].concat()
}

fn unit(option: &str, source: &str) -> Vec<u8> {
    [number(0), text("old.cl"), number(1), text(option), text(source)].concat()
}

/// An executable as `docs/program-binaries.md` lays it out.
fn executable(version: u32, flags: usize, units: &[Vec<u8>], rest: &[u8]) -> Vec<u8> {
    let body =
        [number(2), number(flags), number(units.len()), units.concat(), rest.into()].concat();
    let [version, checksum] = [version, crc32fast::hash(&body)].map(u32::to_le_bytes);
    [&b"cranecl\0"[..], &version, &checksum, &body].concat()
}

/// Every later release has to load these bytes.
#[test]
fn a_binary_of_version_1_loads() {
    let load = |flags, units: &[Vec<u8>], rest: &[u8]| {
        Program::from_binary(&executable(1, flags, units, rest)).unwrap()
    };
    let store = |value: &str| {
        format!("int other(void); kernel void k(global int *out) {{ *out = {value}; }}")
    };
    let sized = [unit("-cl-single-precision-constant", &store("sizeof(1.0)"))];
    assert_eq!(answer(&load(0, &sized, b"")), 4);
    assert_eq!(answer(&load(1 << 40, &sized, b"a later release's cache")), 4);

    let halved = [unit("-w", &store("as_int(as_float(*out + 0x800000) * 0.5f)"))];
    assert_eq!([0, 1].map(|flags| answer(&load(flags, &halved, b""))), [0x40_0000, 0]);

    let linked = [unit("-w", &store("other()")), unit("-w", "int other(void) { return 7; }")];
    assert_eq!(answer(&load(0, &linked, b"")), 7);

    let ir = "cir 1
        kernel k(out: global int*) = @k
        export function @k(%out: ptr) {
        block0:
            store global i32 %out, 42
            return
        }";
    assert_eq!(answer(&load(0, &[[number(1), text(ir)].concat()], b"")), 42);

    let warned = load(0, &[unit("-Werror", &format!("#warning new\n{}", store("5")))], b"");
    assert_eq!(answer(&Program::from_binary(&warned.to_binary().unwrap()).unwrap()), 5);
}

#[test]
fn a_binary_of_version_1_keeps_its_long_long() {
    let source = "kernel void k(global int *out) { *out = sizeof(long long) + sizeof 1ull + __builtin_clzll(1); }";
    for (version, expected) in [(1, 8 + 8 + 63), (2, 16 + 16 + 127)] {
        let program =
            Program::from_binary(&executable(version, 0, &[unit("-w", source)], b"")).unwrap();
        assert_eq!(answer(&program), expected);
        assert_eq!(answer(&Program::from_binary(&program.to_binary().unwrap()).unwrap()), expected);
    }
}

#[test]
fn a_binary_of_a_later_version_is_refused() {
    let later = Program::from_binary(&executable(3, 0, &[unit("-w", "")], b""));
    assert_fails(later, ErrorKind::Binary, "a later release");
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
