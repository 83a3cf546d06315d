use super::{messages, module};
use crate::Options;

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *p, int i) {{ {body} }}")
}

#[test]
fn huge_objects_cost_no_more_than_their_text() {
    let source = format!(
        "constant int t[1 << 28] = {{1}}; {}",
        kernel("int a[1 << 28] = {0}, b[] = {[1 << 20] = 1}; a[i] = t[i] + b[i];")
    );
    let module = module(&source, &Options::default());
    assert_eq!(module.globals.values().map(|global| global.initial.len()).sum::<usize>(), 4);
    assert!(module.functions.values().all(|function| function.values.len() < 80));
}

#[test]
fn limits_are_reported() {
    let deep = format!("typedef int {}P;", "*".repeat(200));
    for (source, message) in [
        ("constant int t[1 << 29] = {0};", "`t` takes 2147483648 bytes"),
        ("typedef char A[1l << 40][1l << 40];", "this type is larger than 2^46 bytes"),
        ("struct S { char a[1l << 46], b; };", "this type is larger than 2^46 bytes"),
        (
            "constant int t[] = {[1 << 27] = 1};",
            "the program's initializers take more than 268435456 bytes",
        ),
        (&deep, "this type nests more than 128 levels deep"),
    ] {
        let found = messages(source, "");
        assert!(found.len() == 1 && found[0].ends_with(message), "{source}: {found:?}");
    }
}

#[test]
fn long_chains_fit_a_small_stack() {
    let chains = || {
        let cases: String = (0..3000).map(|case| format!("case {case}: ")).collect();
        for body in [
            format!("*p = i{};", " + i".repeat(3000)),
            format!("*p = i{};", " && *p".repeat(3000)),
            format!("*p = {}0;", "i ? *p : ".repeat(3000)),
            format!("{}*p = 1;", "if (i) i++; else ".repeat(3000)),
            format!("switch (i) {{ {cases} *p = 1; }}"),
            format!("int2 v = i; v{} = 1; *p = v.x;", ".yx".repeat(3000)),
            format!("constant int2 v = 1{}; *p = v.x;", " + (int2)1".repeat(3000)),
            format!("{}int{} x;", "_Alignas(".repeat(900), ") int".repeat(900)),
        ] {
            assert_eq!(module(&kernel(&body), &Options::default()).kernels.len(), 1);
        }

        assert_eq!(
            messages(&format!("void f({}int i);", "atomic_".repeat(30_000)), "-cl-std=CL2.0").len(),
            1
        );
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(chains).unwrap().join().unwrap();
}
