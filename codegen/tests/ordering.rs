//! The order of memory accesses on AArch64. An emulator on x86 cannot show it, so this reads the code.

use cranecl_codegen::{Extent, Lanes, Stage, Subject, Target, Variant};
use cranecl_ir::text;

#[test]
fn no_load_passes_an_earlier_atomic() {
    let target = Target::from_triple("aarch64-unknown-linux-gnu").unwrap();
    for atomic in [
        "atomic exchange global i32 %mine, 1",
        "atomic add global i32 %mine, 1",
        "compare_exchange global i32 %mine, 0, 1",
        "compare_exchange global u16 %mine, 0, 1",
    ] {
        let ir = format!(
            "cir 1
             kernel k(mine: global int*, yours: global int*) = @k
             function @k(%mine: ptr, %yours: ptr) {{
             entry:
                 %old: i32 = {atomic}
                 %seen: i32 = load volatile global s8 %yours
                 store global i32 %mine, %seen
                 return
             }}"
        );
        let module = text::parse("k.cir", &ir).unwrap();
        let (kernel, variant, extent) =
            (&module.kernels[0], &Variant::default(), Extent::default());
        let subject = Subject {
            module: &module,
            kernel,
            variant,
            target: &target,
            extent,
            hooks: &Default::default(),
        };
        let code =
            subject.survey(Lanes::X, "scalar".parse().unwrap()).unwrap().emit(Stage::Asm).unwrap();
        let (_, after_store) = code.split_once("stlxr").expect(&code);
        let (between, _) = after_store.split_once("ldrsb").expect(&code);
        assert!(between.contains("dmb ish"), "{atomic}\n{code}");
    }
}
