//! Runs every kernel file under `tests/kernels`, each in several modes. `docs/testing.md` gives the
//! two header formats and the environment variables.

mod case;
mod clang;
mod comments;
mod data;
mod guarded;
mod mode;
mod piglit;
mod registers;
mod run;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};

use case::KernelFile;

const ISOLATE: &str = "CRANECL_TEST_ISOLATE";

fn main() -> Result<()> {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels");
    let root = env::var_os("CRANECL_TEST_DIR").map_or_else(own, PathBuf::from);
    let mut trials = Vec::new();
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        if path
            .extension()
            .is_some_and(|extension| extension == "cl" || extension == "program_test")
        {
            trials.push(trial(path.strip_prefix(&root)?.display().to_string(), path)?);
        }
    }
    ensure!(!trials.is_empty(), "{} holds no kernel file", root.display());
    trials.extend(registers::skipped());
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn trial(name: String, path: PathBuf) -> Result<Trial> {
    let mut modes = mode::chosen(&name)?;
    modes.retain(|mode| mode.settings.strategy.vector_bits.is_none_or(registers::are_present));
    let file = read(&path);
    let is_for_another_device = file.as_ref().is_ok_and(|file| file.is_for_another_device);
    let trial = Trial::test(name.clone(), move || {
        let outcome = match env::var_os(ISOLATE) {
            Some(_) => run_in_child(&name),
            None => file.and_then(|file| run::file(&file, &modes)),
        };
        outcome.map_err(|error| format!("{error:#}").into())
    });
    Ok(trial.with_ignored_flag(is_for_another_device))
}

fn read(path: &Path) -> Result<KernelFile> {
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let mut file = KernelFile::new(path, bytes);
    match piglit::header(path, &text) {
        Some(header) => piglit::read(header, path, &mut file),
        None => comments::read(&text, &mut file),
    }
    .context("in the header")?;
    Ok(file)
}

/// Keeps a crash in generated code from ending the whole run.
fn run_in_child(name: &str) -> Result<()> {
    let output =
        Command::new(env::current_exe()?).env_remove(ISOLATE).args(["--exact", name]).output()?;
    let printed = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{}{}", output.status, String::from_utf8_lossy(&printed));
    Ok(())
}
