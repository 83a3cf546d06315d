//! Many small kernels, each dense in one kind of construct. A large random kernel rarely puts two
//! such constructs next to each other, which is where the compiler goes wrong.

mod barriers;
mod bundles;
mod case;
mod collectives;
mod columns;
mod images;
mod loops;
mod numbers;
mod pixels;
mod races;
mod ragged;
mod vectors;
mod wild;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::process::Command;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};

use anyhow::{Context, Result, ensure};
use cranecl_runtime::{Error, Explanation, Lanes, Safety, Settings};
use fastrand::Rng;
use libtest_mimic::Trial;

use crate::judge::{self, MODES, PATIENCE};
use case::Case;

/// The first argument of a child process. The others are a family, two seeds and a count of modes.
pub const CHILD_FLAG: &str = "--small";
/// The seeds for each child process.
const BATCH: u64 = 50;

type Generator = fn(&mut Rng) -> Case;

const FAMILIES: [(&str, Generator); 10] = [
    ("columns", columns::generate),
    ("loops", loops::generate),
    ("vectors", vectors::generate),
    ("pixels", pixels::generate),
    ("ragged", ragged::generate),
    ("barriers", barriers::generate),
    ("bundles", bundles::generate),
    ("collectives", collectives::generate),
    ("images", images::generate),
    ("numbers", numbers::generate),
];

/// The families that are written for one kind of lanes.
const OWN_LANES: [(&str, Lanes); 3] =
    [("bundles", Lanes::Groups), ("loops", Lanes::Loop), ("vectors", Lanes::Components)];

/// The remarks of the transformations whose share of the kernels is counted.
const COUNTED: [&str; 5] = [
    "one gather for three cells",
    "vectors stay in memory order",
    "the lanes stay 8 or 16 bits wide",
    "the last few lanes finish the loop one by one",
    "packets past the last busy work-item are left out",
];

/// The families that the interpreter cannot judge.
const WILD: &str = "wild";
const RACES: &str = "races";

/// How often each line was printed by a child that passed.
static COUNTS: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());

/// The seeds that `cargo test` tries. Collectives need the most, since a fault there may take one
/// function, type, shape of operand and size together.
fn quick_seeds(family: &str) -> Range<u64> {
    if family == "collectives" { 0..1000 } else { 0..100 }
}

pub fn trials(seeds: Option<Range<u64>>, modes: usize) -> impl Iterator<Item = Trial> {
    let batches = move |family: &'static str| {
        let seeds = seeds.clone().unwrap_or_else(|| quick_seeds(family));
        let end = seeds.end;
        seeds.step_by(BATCH as usize).map(move |first| {
            let test = move || check(family, first..end.min(first + BATCH), modes);
            Trial::test(format!("small-{family}-{first}"), move || {
                test().map_err(|it| format!("{it:#}").into())
            })
        })
    };
    FAMILIES.map(|it| it.0).into_iter().chain([WILD, RACES]).flat_map(batches)
}

pub fn print_counts() {
    COUNTS.lock().unwrap().iter().for_each(|(what, count)| println!("{count:7} {what}"));
}

fn generate(family: &str, seed: u64) -> Result<Case> {
    let (_, generate) = FAMILIES.iter().find(|it| it.0 == family).context("no such family")?;
    Ok(generate(&mut Rng::with_seed(seed)))
}

/// Wrong code may crash, so a child runs it.
fn check(family: &str, seeds: Range<u64>, modes: usize) -> Result<()> {
    let numbers = [seeds.start, seeds.end, modes as u64].map(|number| number.to_string());
    let mut command = Command::new(std::env::current_exe()?);
    let output =
        command.args([CHILD_FLAG, family]).args(numbers).env("RUST_BACKTRACE", "0").output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let (tried, counted): (Vec<_>, Vec<_>) =
        printed.lines().partition(|it| it.starts_with("seed "));
    let last = tried.last().context("the child did not start")?;
    let seed = last.split(' ').nth(1).context("a seed")?.parse()?;
    let message = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{last}: {}\n{message}\n{}",
        output.status,
        generate(family, seed).map_or(String::new(), |case| case.to_string())
    );
    let mut counts = COUNTS.lock().unwrap();
    counted
        .into_iter()
        .for_each(|what| *counts.entry(format!("{family}: {what}")).or_default() += 1);
    Ok(())
}

/// The child's side of [`check`]. It names each seed and mode before trying it.
pub fn serve(arguments: &[String]) -> Result<()> {
    let [family, first, end, modes] = arguments else { anyhow::bail!("four arguments") };
    let (alive, beats) = mpsc::channel();
    std::thread::spawn(move || {
        while beats.recv_timeout(PATIENCE) != Err(RecvTimeoutError::Timeout) {}
        eprintln!("it hangs");
        std::process::exit(1);
    });
    for seed in first.parse::<u64>()?..end.parse()? {
        alive.send(())?;
        println!("seed {seed} interpret");
        if family == WILD {
            wild::check(seed, modes.parse()?)?;
            continue;
        } else if family == RACES {
            races::check(seed)?;
            continue;
        }
        let case = generate(family, seed)?;
        let joined = case.build(true)?;
        let expected = case.run(&joined, &judge::interpreted());
        let kernel = if case.units.len() > 1 { case.build(false)? } else { joined };
        let mut feats = BTreeSet::new();
        let translated =
            case.through_clang()?.inspect(|_| _ = feats.insert("came through clang as SPIR-V"));
        let kernel = translated.unwrap_or(kernel);
        for mode in (0..modes.parse()?).map(|index: usize| (seed as usize + index) % MODES) {
            let (mut name, mut settings) = judge::settings(seed / MODES as u64, mode);
            if let Some((_, lanes)) = OWN_LANES
                .iter()
                .find(|it| it.0 == family)
                .filter(|_| settings.strategy.width.is_some_and(|it| it > 1))
            {
                (settings.strategy.lanes, name) = (Some(*lanes), format!("{name} {lanes:?}"));
            }
            // Narrow lanes need packets that fill a register with them, and sparse gathers wide ones.
            let factor = if matches!(family.as_str(), "pixels" | "ragged" | "loops") {
                1 << (seed / 7 % 3)
            } else {
                1
            };
            settings.strategy.width =
                settings.strategy.width.map(|it| if it > 1 { 64.min(it * factor) } else { it });
            if family == "columns" && settings.strategy.width.is_some() {
                settings.strategy.block = Some([0, 1, 3, 16][seed as usize / 3 % 4]);
                settings.strategy.rows = Some([1, 1, 2, 4][seed as usize / 12 % 4]);
            }
            let is_prepared = seed % 5 == 0 && settings.safety == Safety::Checked;
            println!("seed {seed} {name}{}", if is_prepared { " prepared" } else { "" });
            let Ok((expected, _)) = &expected else {
                // The optimizer may drop a read with its fault, but must not find a fault of its own.
                let outcome = case.run(&kernel, &Settings { safety: Safety::Checked, ..settings });
                let is_fault =
                    |error: &anyhow::Error| matches!(error.downcast_ref(), Some(Error::Fault(_)));
                ensure!(expected.as_ref().is_err_and(is_fault), "{:?}", expected.as_ref().err());
                ensure!(outcome.as_ref().err().is_none_or(is_fault), "{:?}", outcome.err());
                feats.extend(outcome.is_err().then_some("faulted as the interpreter does"));
                continue;
            };
            let (results, report) = case.run_as(is_prepared, &kernel, &settings)?;
            case::compare(&results, expected)?;
            let Explanation { not_widened, strategy, remarks, .. } =
                report.explanation().context("no compiled code ran")?;
            ensure!(not_widened.is_none(), "widening refused {not_widened:?}");
            feats.extend(
                COUNTED.into_iter().filter(|&it| remarks.iter().any(|remark| remark.1 == it)),
            );
            feats.extend(is_prepared.then_some("ran as a prepared launch"));
            feats.extend((strategy.block > 0).then_some("a loop was blocked"));
            feats.extend(
                OWN_LANES
                    .iter()
                    .any(|it| *it == (family, strategy.lanes))
                    .then_some("ran with such lanes"),
            );
        }
        if let Ok((expected, _)) = expected.as_ref().map_err(drop)
            && (seed % 4 == 0 || modes == "0")
        {
            println!("seed {seed} sanitized");
            let (settings, findings) = races::sanitized(seed / 4);
            case::compare(&case.run(&kernel, &settings)?.0, expected)?;
            // The locks of `barriers` have no fences, so by the memory model they order nothing.
            let alarm = findings().into_iter().find(|it| !it.1.contains("of `lock`"));
            ensure!(alarm.is_none(), "{}", alarm.unwrap_or_default().1);
            feats.insert("were sanitized, with nothing found");
        }
        feats.iter().for_each(|feat| println!("{feat}"));
        println!("kernels agree with the interpreter");
    }
    std::mem::forget(alive);
    Ok(())
}

/// One of `choices`.
fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}
