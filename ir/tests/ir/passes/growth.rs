//! Long and deep functions are optimized on a small stack.

use cranecl_ir::interpreter::{Argument, run_on};
use cranecl_ir::passes::{self, Options};
use cranecl_ir::{Geometry, Module};

const COUNT: u32 = 3_000;

fn optimized_result(source: &str) -> u32 {
    let mut module: Module = crate::parse(&format!("kernel k(p: global int*) = @k\n{source}"));
    std::thread::scope(|scope| {
        let optimize = || passes::optimize(&mut module, &Options::default()).unwrap();
        std::thread::Builder::new().stack_size(128 << 10).spawn_scoped(scope, optimize).unwrap();
    });
    let mut arguments = [Argument::Buffer(vec![0; 4])];
    run_on(&module, &module.kernels[0], Geometry::linear(1, 1), &mut arguments).unwrap();
    let [Argument::Buffer(bytes)] = arguments else { unreachable!() };
    u32::from_le_bytes(bytes.try_into().unwrap())
}

#[test]
fn a_chain_of_early_exits() {
    let end = COUNT + 1;
    let mut source = "function @k(%p: ptr) {\nslot $s size 4 align 4\n".to_owned();
    for n in 0..COUNT {
        let [old, new, test] = [0, 1, 2].map(|index| 3 * n + index);
        source += &format!(
            "block{n}:\n%{old}: i32 = load volatile global i32 %p\n%{new}: i32 = add %{old}, {n}
            store private i32 $s, %{new}\n%{test}: bool = eq %{new}, 2500
            branch %{test}, block{end}, block{}\n",
            n + 1
        );
    }
    source += &format!(
        "block{COUNT}:\njump block{end}\nblock{end}:\n%99999: i32 = load private i32 $s
        store global i32 %p, %99999\nreturn\n}}"
    );
    assert_eq!(optimized_result(&source), 2500);
}

#[test]
fn a_chain_of_calls() {
    let mut source = "function @f0(%p: ptr) {\nblock0:\nreturn\n}\n".to_owned();
    for n in 0..COUNT {
        let name = if n + 1 == COUNT { "k".to_owned() } else { format!("f{}", n + 1) };
        source += &format!(
            "function @{name}(%p: ptr) {{\nblock0:\ncall @f{n}(%p)\n%0: i32 = load global i32 %p
            %1: i32 = add %0, 1\nstore global i32 %p, %1\nreturn\n}}\n"
        );
    }
    assert_eq!(optimized_result(&source), COUNT);
}
