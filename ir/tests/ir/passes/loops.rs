//! Unrolling, and moving code and memory accesses out of loops.

use cranecl_ir::analysis::{Cfg, Definitions, Dominators, Loops};
use cranecl_ir::passes::{self, Assumptions, Options};
use cranecl_ir::{Module, Op};

use super::{check, check_unchanged, listing, with_body};

const UNROLL: &str = "unroll,promote,simplify,merge-blocks";

/// `for (%0 = 0; %0 < limit; %0++) body`, after `start`.
fn counted(start: &str, limit: &str, body: &str) -> String {
    format!(
        "{start}; jump block1
         block1:; %0: i32 = phi(block0: 0, block2: %2); %1: bool = slt %0, {limit}
         branch %1, block2, block3
         block2:; {body}; %2: i32 = add %0, 1; jump block1; block3:; return"
    )
}

fn specialize(body: &str, disjoint_params: bool) -> Module {
    let mut module = with_body("", body);
    let id = module.functions.keys().next().unwrap();
    let mut function = module.functions[id].clone();
    let assumptions =
        Assumptions { alias_classes: disjoint_params.then(Vec::new), ..Assumptions::default() };
    passes::specialize(&mut function, &module, &Options::default(), &assumptions);
    module.functions[id] = function;
    module
}

/// The loop depth of each access, and whether it can be skipped, in program order.
fn accesses(module: &Module) -> Vec<(&'static str, u32, bool)> {
    let function = module.functions.values().next().unwrap();
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let (loops, definitions) = (Loops::new(&cfg, &dominators), Definitions::new(function, &cfg));
    let end = *cfg.order().last().unwrap();
    let describe = |(value, data): (_, &cranecl_ir::ValueData)| {
        let (_, block) = data.op.access().zip(definitions.block(value))?;
        let kind = if matches!(data.op, Op::Load(..)) { "load" } else { "store" };
        Some((kind, loops.block_depth(block), !dominators.dominates(block, end)))
    };
    function.values.iter().filter_map(describe).collect()
}

#[test]
fn a_short_loop_is_unrolled() {
    let store = "store volatile global i32 %p,";
    let after = format!("{store} 0; {store} 1; {store} 2; return");
    check(UNROLL, "", &counted("", "3", &format!("{store} %0")), &after);
    check_unchanged(UNROLL, "", &counted("", "1000", &format!("{store} %0")));
    check_unchanged(UNROLL, "", &counted("", "8", "barrier"));
}

#[test]
fn a_long_loop_is_unrolled_to_free_an_array() {
    let fill = "%3: i64 = sext %0; %4: i64 = shl %3, 2; %5: ptr = ptr_add $s, %4
        store private i32 %5, %0";
    let body = counted("slot $s size 256 align 4; block0:", "64", fill).replace(
        "return",
        "%6: ptr = ptr_add $s, 200; %7: i32 = load private i32 %6; store global i32 %p, %7; return",
    );
    let wanted = with_body("", "store global i32 %p, 50; return");
    assert_eq!(listing(&specialize(&body, false)), listing(&wanted));
}

#[test]
fn a_triangular_nest_is_unrolled_from_the_outside() {
    let nest = "jump block1
        block1:; %0: i32 = phi(block0: 0, block4: %2); %1: bool = slt %0, 4; branch %1, block2, block5
        block2:; %3: i32 = phi(block1: 0, block3: %5); %4: bool = slt %3, %0; branch %4, block3, block4
        block3:; store volatile global i32 %p, %3; %5: i32 = add %3, 1; jump block2
        block4:; %2: i32 = add %0, 1; jump block1; block5:; return";
    assert_eq!(accesses(&specialize(nest, false)), [("store", 0, false); 1 + 2 + 3]);
}

#[test]
fn a_window_around_an_index_is_unrolled_only_if_it_cannot_wrap() {
    let window = |centre| {
        let start = format!("%3: i32 = {centre}; %4: i32 = add %3, -1; %5: i32 = add %3, 2");
        counted(&start, "%5", "store volatile global i32 %p, %0").replace("block0: 0", "block0: %4")
    };
    assert_eq!(accesses(&specialize(&window("and %a, 255"), false)), [("store", 0, false); 3]);
    assert_eq!(accesses(&specialize(&window("xor %a, 255"), false)), [("store", 1, true)]);
}

#[test]
fn invariant_terms_are_grouped_and_hoisted() {
    check(
        "hoist,dead-code",
        "",
        &counted("", "%b", "%3: i32 = add %a, %0; %4: i32 = add %3, %b; store global i32 %p, %4"),
        &counted("%3: i32 = add %a, %b", "%b", "%4: i32 = add %3, %0; store global i32 %p, %4"),
    );
}

#[test]
fn nothing_is_hoisted_across_a_barrier_or_out_of_cold_code() {
    let body = "%3: i32 = mul %a, %b; store global i32 %p, %3";
    check_unchanged("hoist", "", &counted("", "%b", &format!("{body}; barrier")));
    check_unchanged("hoist", "", &counted("", "%b", body).replace("block2:;", "block2: cold;"));
}

const ACCUMULATE: &str = "%3: i64 = sext %0; %4: ptr = ptr_add %q, %3; %5: i32 = load global u8 %4
    %6: i32 = load global i32 %p; %7: i32 = add %6, %5; store global i32 %p, %7";

#[test]
fn an_accumulator_lives_in_a_register_if_nothing_overlaps_it() {
    let (sure, unsure) = (counted("", "1000", ACCUMULATE), counted("", "%b", ACCUMULATE));
    let outside =
        |is_guarded| [("load", 0, is_guarded), ("load", 1, true), ("store", 0, is_guarded)];
    assert_eq!(accesses(&specialize(&sure, true)), outside(false));
    assert_eq!(accesses(&specialize(&unsure, true)), outside(true));
    let inside = [("load", 1, true), ("load", 1, true), ("store", 1, true)];
    assert_eq!(accesses(&specialize(&sure, false)), inside);
}

#[test]
fn a_dead_cycle_of_phis_goes() {
    let live = counted("", "%b", "fence");
    let dead = counted("", "%b", "fence; %4: i32 = mul %3, 3")
        .replace("%1: bool", "%3: i32 = phi(block0: 1, block2: %4); %1: bool");
    check("dead-code", "", &dead, &live);
}
