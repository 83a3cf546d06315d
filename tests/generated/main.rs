//! Runs seeded random kernels in the interpreter and as compiled code, and reduces any on which
//! they disagree. `docs/testing.md` lists the variables that make it run more, or write them out.

#[path = "../kernel_files/clang.rs"]
mod clang;
mod generator;
#[path = "../kernel_files/guarded.rs"]
mod guarded;
mod judge;
mod launch;
mod reduce;
#[path = "../kernel_files/registers.rs"]
mod registers;
mod small;
mod tree;
mod types;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};
use libtest_mimic::{Arguments, Trial};

use judge::{FEATS, judge};
use launch::{Launch, Results};

const QUICK_SEEDS: Range<u64> = 0..12;

/// How many kernels each of [`FEATS`] holds for.
static COUNTS: [AtomicUsize; FEATS.len()] = [const { AtomicUsize::new(0) }; FEATS.len()];

#[derive(Clone)]
struct Plan {
    modes: Vec<usize>,
    /// Where portable kernels are written, if they are.
    directory: Option<PathBuf>,
    reduces: bool,
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments.first().is_some_and(|first| first == judge::CHILD_FLAG) {
        return judge::serve(&arguments[1..]).map(|()| ExitCode::SUCCESS);
    }
    if arguments.first().is_some_and(|first| first == small::CHILD_FLAG) {
        return small::serve(&arguments[1..]).map(|()| ExitCode::SUCCESS);
    }
    let variable = |name| std::env::var(name).ok();
    let seeds = variable("CRANECL_TEST_SEEDS").map(|seeds| -> Result<Range<u64>> {
        let (first, end) = seeds.split_once("..").context("CRANECL_TEST_SEEDS takes FIRST..END")?;
        Ok(first.parse()?..end.parse()?)
    });
    let seeds = seeds.transpose()?;
    let modes =
        variable("CRANECL_TEST_MODE_COUNT").map_or(Ok(judge::MODES), |count| count.parse())?;
    let plan = Plan {
        modes: (0..modes).collect(),
        directory: variable("CRANECL_TEST_WRITE").map(PathBuf::from),
        reduces: variable("CRANECL_TEST_REDUCE").is_some(),
    };
    let trials = seeds.clone().unwrap_or(QUICK_SEEDS).map(|seed| {
        let plan = plan.clone();
        let test = move || check(seed, &plan).map_err(|error| format!("{error:#}").into());
        Trial::test(format!("seed-{seed}"), test)
    });
    let small = small::trials(seeds, modes);
    let trials = trials.chain(small).chain(registers::skipped());
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials.collect());
    small::print_counts();
    if COUNTS[0].load(Ordering::Relaxed) > 0 {
        println!("Of the large kernels that passed:");
        for (count, feat) in COUNTS.iter().zip(FEATS) {
            println!("{:7} {feat}", count.load(Ordering::Relaxed));
        }
    }
    Ok(conclusion.exit_code())
}

fn check(seed: u64, plan: &Plan) -> Result<()> {
    let generated = generator::generate(seed, &Launch::pair(seed));
    let mut source = generated.tree.source();
    let mut failure = match judge(seed, &plan.modes, &source) {
        Err(failure) => failure,
        Ok(feats) => {
            for (count, holds) in COUNTS.iter().zip(feats) {
                count.fetch_add(holds.into(), Ordering::Relaxed);
            }
            if let Some(directory) = plan.directory.as_ref().filter(|_| generated.is_portable) {
                write(directory, seed, &source, &judge::expected_results(seed, &source)?)?;
            }
            return Ok(());
        }
    };
    if plan.reduces {
        let modes = failure.mode.as_slice();
        let fails = |source: &str| {
            judge(seed, modes, source).is_err_and(|it| it.symptom == failure.symptom)
        };
        source = reduce::reduce(generated.tree, fails).source();
        failure = judge(seed, modes, &source).err().unwrap_or(failure);
    }
    // Without a mode it is the interpreter that failed, and it would fail again here.
    let results = failure.mode.map(|_| judge::expected_results(seed, &source)).transpose()?;
    let path =
        write(Path::new(env!("CARGO_TARGET_TMPDIR")), seed, &source, &results.unwrap_or_default())?;
    bail!("{}The kernel is in {}", failure.details, path.display())
}

/// Writes a kernel file that expects `results`.
fn write(directory: &Path, seed: u64, source: &str, results: &[Results; 2]) -> Result<PathBuf> {
    let path = directory.join(format!("seed-{seed}.cl"));
    std::fs::create_dir_all(directory)?;
    std::fs::write(&path, format!("{source}\n{}", launch::piglit_header(seed, results)))?;
    Ok(path)
}
