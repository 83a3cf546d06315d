//! Files that earlier releases stored, which every later one has to load. They are never rewritten.

use std::fs;
use std::path::Path;

use cranecl::experiment::{from_text, to_text};
use cranecl::{NdRange, Program, Source};

use crate::assembler::kernel;

/// It has a header, a definition, constant and local data, a call, a loop, a barrier and an atomic.
const SOURCE: &str = r#"#include "weights.h"
float weighted(int count) {
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += weights[i];
    return sum;
}

kernel void reverse(float2 line, global float *out, global int *total) {
    local float tile[GROUP];
    int i = get_local_id(0);
    tile[i] = weighted(i + 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = line.x * tile[GROUP - 1 - i] + line.y;
    atomic_add(total, i);
}
"#;

#[test]
fn binaries_of_source_of_every_version_run() {
    assert_binaries_run("source", &current());
}

#[test]
fn binaries_of_ir_of_every_version_run() {
    assert_binaries_run("ir", &from_text("reverse.cir", &to_text(&current())).unwrap());
}

#[test]
fn a_binary_of_spirv_runs_with_its_specialization_constant() {
    let constant = "Decorate %n SpecId 7; %n = SpecConstant %i32 2";
    let module = kernel(
        constant,
        "%g32",
        "",
        "%i = UConvert %i32 %id; %sum = IAdd %i32 %i %n; Store %at %sum",
    );
    let fresh = Source::spirv(module).specialize(7, 40).build().unwrap().to_binary().unwrap();
    let (program, mut out) =
        (Program::from_binary(&fixture("spirv-2.bin", &fresh)).unwrap(), [0; 3]);
    program.kernel("k").unwrap().launch(3, (&mut out,)).unwrap();
    assert_eq!(out, [40, 41, 42]);
}

#[test]
fn ir_text_of_every_version_runs() {
    let text = to_text(&current());
    let latest = text.lines().next().unwrap().strip_prefix("cir ").unwrap().parse().unwrap();
    for version in 1..=latest {
        let name = format!("text-{version}.cir");
        let kept = String::from_utf8(fixture(&name, text.as_bytes())).unwrap();
        assert!(kept.starts_with(&format!("cir {version}\n")), "{name}");
        assert_runs(&from_text(&name, &kept).unwrap());
    }
}

fn current() -> Program {
    let header = "constant float weights[] = {1, 2, 4, 8};";
    let source = Source::new(SOURCE).name("reverse.cl").header("weights.h", header);
    source.define("GROUP", 4).build().unwrap()
}

fn assert_binaries_run(kind: &str, program: &Program) {
    let version_of = |binary: &[u8]| u32::from_le_bytes(binary[8..12].try_into().unwrap());
    let binary = program.to_binary().unwrap();
    for version in 1..=version_of(&binary) {
        let kept = fixture(&format!("{kind}-{version}.bin"), &binary);
        assert_eq!(version_of(&kept), version);
        assert_runs(&Program::from_binary(&kept).unwrap());
    }
}

/// A kept file. A new version of a format has none yet, so `fresh` is offered for keeping.
fn fixture(name: &str, fresh: &[u8]) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/api/formats").join(name);
    fs::read(&path).unwrap_or_else(|error| {
        let offer = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        fs::write(&offer, fresh).unwrap();
        panic!("{}: {error}; if the version is new, copy {}", path.display(), offer.display())
    })
}

fn assert_runs(program: &Program) {
    let (mut out, mut total) = ([0.0_f32; 8], [0_i32]);
    let arguments = ([2.0_f32, 0.5], &mut out, &mut total);
    program.kernel("reverse").unwrap().launch(NdRange::new([8]).local([4]), arguments).unwrap();
    assert_eq!(out, [30.5, 14.5, 6.5, 2.5, 30.5, 14.5, 6.5, 2.5]);
    assert_eq!(total, [12]);
}
