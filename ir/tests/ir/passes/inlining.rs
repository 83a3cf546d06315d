//! Which calls are inlined, and the limit on that.

use cranecl_ir::passes::{self, Assumptions, Options};
use cranecl_ir::{Module, Op, text};

/// A kernel that calls a helper twice. The helper has `rule`, and runs `start` and `size` products.
fn program(rule: &str, start: &str, size: usize, pointer: &str) -> Module {
    let products: String =
        (0..size).map(|n| format!("%{}: i32 = mul %{n}, %{n}\n", n + 1)).collect();
    crate::parse(&format!(
        "kernel k(p: global int*, a: int) = @k
        function @helper(%p: ptr, %a: i32) {rule} {{
        block0:
            {start}
            %0: i32 = load generic i32 %p
            %9999: bool = eq %a, 0
            branch %9999, block2, block1
        block1:
            {products}
            store generic i32 %p, %{size}
            jump block2
        block2:
            return
        }}
        export function @k(%p: ptr, %a: i32) {{
            slot $s size 4 align 4
        block0:
            store private i32 $s, %a
            call @helper({pointer}, %a)
            call @helper({pointer}, %a)
            %0: i32 = load private i32 $s
            store global i32 %p, %0
            return
        }}"
    ))
}

fn calls_left(mut module: Module, inline_only_barriers: bool) -> usize {
    passes::optimize(&mut module, &Options { inline_only_barriers }).unwrap();
    let kernel = &module.functions[module.kernels[0].function];
    text::print_function(&module, kernel).matches("call @").count()
}

#[test]
fn small_helpers_are_inlined_and_large_ones_called() {
    assert_eq!(calls_left(program("", "", 100, "%p"), false), 0);
    assert_eq!(calls_left(program("", "", 600, "%p"), false), 2);
}

#[test]
fn a_large_helper_is_inlined_to_free_a_private_object() {
    assert_eq!(calls_left(program("", "", 600, "$s"), false), 0);
}

#[test]
fn rules_override_size() {
    assert_eq!(calls_left(program("inline", "", 600, "%p"), false), 0);
    assert_eq!(calls_left(program("noinline", "", 1, "%p"), false), 2);
    assert_eq!(calls_left(program("cold", "", 1, "%p"), false), 2);
    assert_eq!(calls_left(program("inline", "", 1, "%p"), true), 2);
}

#[test]
fn a_barrier_overrides_everything() {
    assert_eq!(calls_left(program("noinline", "barrier", 600, "%p"), true), 0);
}

#[test]
fn specializing_inlines_what_a_constant_makes_small() {
    let mut module = program("", "", 600, "%p");
    passes::optimize(&mut module, &Options::default()).unwrap();
    let mut kernel = module.functions[module.kernels[0].function].clone();
    passes::substitute(&mut kernel, &[(Op::Param(1), 0)]);
    passes::specialize(&mut kernel, &module, &Options::default(), &Assumptions::default());
    assert!(!text::print_function(&module, &kernel).contains("call @"));
}

#[test]
fn exponential_inlining_is_refused() {
    let mut source =
        "kernel k() = @f80\nfunction @f0() {\nblock0:\nbarrier\nreturn\n}\n".to_owned();
    for n in 0..80 {
        let call = format!("call @f{n}()\n");
        source += &format!("function @f{}() {{\nblock0:\n{call}{call}return\n}}\n", n + 1);
    }
    let error = passes::optimize(&mut crate::parse(&source), &Options::default()).unwrap_err();
    // Each level has 2 * (size of the last) + 3 instructions, which passes a million here.
    assert_eq!(error.function, "f18");
}
