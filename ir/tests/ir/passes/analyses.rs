//! Dominators and loops against their definitions on random graphs, and the ranges of counters.

use cranecl_ir::analysis::{Assumptions, Cfg, Dominators, Interval, Loops, Objects, Ranges};
use cranecl_ir::{Block, Builder, Function, Type};
use fastrand::Rng;

use super::with_body;

fn random_graph(seed: u64) -> Function {
    let mut rng = Rng::with_seed(seed);
    let mut function = Function::new("f", vec![Type::Bool], Vec::new());
    let blocks: Vec<Block> = (0..rng.usize(1..14)).map(|_| function.add_block()).collect();
    let condition = function.param(0);
    for block in function.blocks.keys() {
        let [taken, other] = [(); 2].map(|()| blocks[rng.usize(..blocks.len())]);
        let other = if rng.bool() { taken } else { other };
        Builder::new(&mut function, block).branch(condition, taken, other);
    }
    function
}

/// The blocks that `start` leads to without entering `avoided`.
fn reach(function: &Function, start: Block, avoided: Block) -> Vec<Block> {
    let (mut reached, mut pending) = (Vec::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if block != avoided && !reached.contains(&block) {
            reached.push(block);
            pending.extend(function.blocks[block].terminator.successors());
        }
    }
    reached
}

#[test]
fn dominators_and_loops_match_their_definitions() {
    for seed in 0..500 {
        let function = random_graph(seed);
        let cfg = Cfg::new(&function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let dominates = |a, b| !reach(&function, Function::ENTRY, a).contains(&b);
        for (&a, &b) in cfg.order().iter().flat_map(|a| cfg.order().iter().map(move |b| (a, b))) {
            assert_eq!(dominators.dominates(a, b), dominates(a, b), "seed {seed}");
            let common = cfg.order().iter().rfind(|&&it| dominates(it, a) && dominates(it, b));
            assert_eq!(Some(&dominators.common(a, b)), common, "seed {seed}");

            let mut latches = cfg.predecessors(a).iter().filter(|&&latch| dominates(a, latch));
            let is_inside = latches.any(|latch| a == b || reach(&function, b, a).contains(latch));
            let found = loops.headed_by(a).is_some_and(|id| loops.blocks(id).contains(&b));
            assert_eq!(found, is_inside, "seed {seed}");
        }
    }
}

/// The ranges of `%0` and `%1` in the body of a loop that goes on while `test` holds.
fn counter_ranges(start: i32, test: &str, step: &str) -> [Interval; 2] {
    let module = with_body(
        "",
        &format!(
            "jump block1; block1:; %0: i32 = phi(block0: {start}, block2: %3)
             %1: i32 = phi(block0: 5, block2: %4); %2: bool = {test}; branch %2, block2, block3
             block2:; %3: i32 = {step}; %4: i32 = add %1, 10; jump block1; block3:; return"
        ),
    );
    let function = module.functions.values().next().unwrap();
    let cfg = Cfg::new(function);
    let ranges = Ranges::new(function, &cfg, &Dominators::new(&cfg), &Assumptions::default());
    let (header, body) = (cfg.order()[1], cfg.order()[2]);
    [0, 1].map(|index| ranges.at(function.phis(header)[index], body))
}

#[test]
fn counters_are_bounded_by_their_tests() {
    let [counter, follower] = counter_ranges(0, "slt %0, 100", "add %0, 1");
    assert_eq!((counter, follower), (Interval::new(0, 99), Interval::new(5, 1005)));
    assert_eq!(counter_ranges(9, "ne %0, 0", "add %0, -1")[0], Interval::new(1, 9));
    assert_eq!(counter_ranges(64, "ne %0, 0", "ushr %0, 1")[0], Interval::new(1, 64));
    assert_eq!(counter_ranges(0, "slt %0, %a", "add %0, 1")[0].min, 0);
}

#[test]
fn a_test_at_the_end_of_a_trip_bounds_the_counter() {
    let range = |start: i32, step: i32, test: &str| {
        let body = format!(
            "jump block1; block1:; %0: i32 = phi(block0: {start}, block1: %1); %1: i32 = add %0, {step}
             %2: bool = {test}; branch %2, block1, block2; block2:; return"
        );
        let module = with_body("", &body);
        let function = module.functions.values().next().unwrap();
        let cfg = Cfg::new(function);
        Ranges::new(function, &cfg, &Dominators::new(&cfg), &Assumptions::default())
            .of(function.phis(cfg.order()[1])[0])
    };
    assert_eq!(range(0, 1, "slt %1, 100"), Interval::new(0, 99));
    assert_eq!(range(0, 1, "ne %1, 100"), Interval::new(0, 99));
    assert_eq!(range(9, -1, "ne %1, 0"), Interval::new(1, 9));
    for (start, step, test) in [
        (100, 1, "ne %1, 100"),
        (0, 2, "slt %1, %a"),
        (i32::MAX, 1, "slt %1, 100"),
        (0, 2, "ne %1, 9"),
    ] {
        assert_eq!(range(start, step, test).min, i32::MIN.into(), "{start}, {step}, {test}");
    }
}

#[test]
fn a_counter_that_may_wrap_is_unbounded() {
    for (test, step) in
        [("sle %0, %a", "add %0, 1"), ("slt %0, %a", "add %0, 2"), ("ne %0, 9", "add %0, 2")]
    {
        let [counter, follower] = counter_ranges(0, test, step);
        assert_eq!([counter.min, follower.min], [i64::from(i32::MIN); 2], "{test}, {step}");
    }
}

#[test]
fn pointers_are_traced_while_they_agree() {
    let mut module = with_body(
        "",
        "jump block1; block1:; %0: ptr = phi(block0: %p, block1: %2); %1: ptr = ptr_add %0, 4
         %2: ptr = select %c, %1, %p; %3: ptr = select %c, %1, %q; %4: ptr = select %c, %1, null
         jump block1",
    );
    let function = module.functions.values_mut().next().unwrap();
    let (own, cfg) = (Some(function.param(5)), Cfg::new(function));
    let objects = Objects::new(function, &cfg);
    let found = function.blocks[cfg.order()[1]].values.iter().map(|&value| objects.of(value));
    assert_eq!(found.collect::<Vec<_>>(), [own, own, own, None, None]);
}
