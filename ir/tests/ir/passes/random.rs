//! Random kernels give the same bytes in the interpreter before and after the passes.
//! `CRANECL_TEST_SEEDS=START..END` tries other kernels.

use std::ops::Range;

use cranecl_ir::analysis::{Cfg, Dominators, Interval, Loops};
use cranecl_ir::interpreter::{Argument, run_on};
use cranecl_ir::passes::{self, Assumptions, Options, PASSES};
use cranecl_ir::{Function, Geometry, Module, Op, Query, text, verifier};
use fastrand::Rng;

use super::generator::{SHARE, random_module};

const WORK_ITEMS: u64 = 4;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("CRANECL_TEST_SEEDS") else { return 0..120 };
    let (start, end) = range.split_once("..").unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

/// A launch, and what the unoptimized kernel makes of it.
struct Case {
    seed: u64,
    scalars: [u64; 2],
    expected: [Argument; 4],
}

impl Case {
    fn new(seed: u64, module: &Module) -> Self {
        verifier::verify(module).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let mut rng = Rng::with_seed(!seed);
        let mut scalar = || {
            let options = [rng.u64(..8), rng.u64(..), 0x7fff_fffe, u64::MAX - 1];
            options[rng.usize(..options.len())]
        };
        let scalars = [scalar() & 0xffff_ffff, scalar()];
        Self { seed, scalars, expected: launch(seed, scalars, module) }
    }

    fn check(&self, module: &Module, stage: &str) {
        let seed = self.seed;
        if let Err(error) = verifier::verify(module) {
            panic!("seed {seed}, after {stage}: {error}\n{}", text::print(module));
        }
        let is_same = launch(seed, self.scalars, module) == self.expected;
        assert!(is_same, "seed {seed} differs after {stage}\n{}", text::print(module));
    }
}

fn launch(seed: u64, [x, y]: [u64; 2], module: &Module) -> [Argument; 4] {
    let mut rng = Rng::with_seed(seed);
    let mut buffer = || {
        let byte = |_| if rng.bool() { 0 } else { rng.u8(..) };
        Argument::Buffer((0..SHARE * WORK_ITEMS).map(byte).collect())
    };
    let mut arguments = [buffer(), buffer(), Argument::Word(x), Argument::Word(y)];
    run_on(module, &module.kernels[0], Geometry::linear(WORK_ITEMS, WORK_ITEMS), &mut arguments)
        .unwrap_or_else(|stop| panic!("seed {seed}: {stop:?}"));
    arguments
}

fn is_irreducible(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    Loops::new(&cfg, &Dominators::new(&cfg)).is_irreducible()
}

#[test]
fn pipelines_keep_results() {
    for seed in seeds() {
        let original = random_module(seed);
        let case = Case::new(seed, &original);
        let mut module = original.clone();
        let options = Options { inline_only_barriers: seed % 8 == 0 };
        let was_irreducible = original.functions.values().any(is_irreducible);
        passes::optimize_observed(&mut module, &options, &mut |pass, function| {
            verifier::verify_vectorized(&original, function)
                .unwrap_or_else(|error| panic!("seed {seed}, after {pass}: {error}"));
            assert!(was_irreducible || !is_irreducible(function), "seed {seed}, after {pass}");
        })
        .unwrap();
        case.check(&module, "optimize");

        let id = module.kernels[0].function;
        let mut kernel = module.functions[id].clone();
        if seed % 2 == 0 {
            passes::substitute(&mut kernel, &[(Op::Param(2), case.scalars[0])]);
        }
        let ids = (Query::GlobalId(0), Interval::new(0, WORK_ITEMS as i64 - 1));
        let assumptions = Assumptions { queries: vec![ids], alias_classes: Some(Vec::new()) };
        passes::specialize(&mut kernel, &module, &options, &assumptions);
        module.functions[id] = kernel;
        case.check(&module, "specialize");

        passes::expand_division(&mut module.functions[id], &assumptions);
        passes::clean_up(&mut module.functions[id]);
        case.check(&module, "clean_up");
    }
}

#[test]
fn the_text_form_keeps_everything() {
    for seed in seeds() {
        let mut module = random_module(seed);
        let case = Case::new(seed, &module);
        if seed % 2 == 0 {
            passes::optimize(&mut module, &Options::default()).unwrap();
        }
        let printed = text::print(&module);
        let read = text::parse("", &printed).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(text::print(&read) == printed, "seed {seed} prints differently");
        case.check(&read, "parsing");
    }
}

#[test]
fn passes_keep_results_in_any_order() {
    for seed in seeds().step_by(3) {
        let mut module = random_module(seed);
        let case = Case::new(seed, &module);
        let mut rng = Rng::with_seed(seed);
        let first = passes::find("promote").filter(|_| seed % 4 != 0);
        for pass in first.into_iter().chain((0..16).filter_map(|_| rng.choice(PASSES))) {
            pass.run(&mut module, &Options::default()).unwrap();
            case.check(&module, pass.name);
        }
    }
}
