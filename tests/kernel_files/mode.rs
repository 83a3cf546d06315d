//! The ways in which a kernel file is run, and which of them this run of the tests takes.

use std::time::Duration;

use anyhow::{Result, ensure};
use cranecl_runtime::{Safety, Settings, Specialization, Tuning, Wish};

const WIDTHS: [Option<u8>; 7] = [Some(1), Some(4), Some(8), Some(16), None, Some(32), Some(64)];
const LEVELS: [Safety; 3] = [Safety::Checked, Safety::Guarded, Safety::Unchecked];
/// How many of the widths every file gets by default.
const USUAL_WIDTHS: usize = 5;

/// The machines that are only compiled for: the name of the mode, the target and the width.
const FOREIGN: [(&str, &str, u8); 2] =
    [("aarch64", "aarch64-unknown-linux-gnu", 4), ("avx512", "x86-64-v4", 16)];

#[derive(Clone)]
pub struct Mode {
    /// Words joined by dashes.
    pub name: String,
    pub settings: Settings,
    /// A machine to compile for, in place of running.
    pub triple: Option<&'static str>,
}

/// The mode that interprets the program after printing its IR and reading that back.
pub const REREAD: &str = "reread";

/// The modes that `CRANECL_TEST_MODES` names, or else a sample that differs from file to file.
pub fn chosen(file: &str) -> Result<Vec<Mode>> {
    let mut random = fastrand::Rng::with_seed(
        file.bytes().fold(0, |seed: u64, byte| seed.rotate_left(7) ^ u64::from(byte)),
    );
    let Ok(patterns) = std::env::var("CRANECL_TEST_MODES") else {
        // Neighbouring widths take turns at the levels of safety.
        let first = random.usize(..LEVELS.len());
        let level = |turn: usize| LEVELS[(first + turn) % LEVELS.len()];
        let mut modes = vec![interpreted(), reread(), quick(level(0)), sanitized()];
        modes.extend(FOREIGN.map(|machine| foreign(machine, level(1))));
        for (index, &width) in WIDTHS[..USUAL_WIDTHS].iter().enumerate() {
            modes.extend(random.choice(compiled(width, level(index))));
        }
        for (width, safety) in [(16, level(0)), (32, level(1))] {
            let mut widest = compiled(Some(width), safety);
            widest.retain(|mode| mode.settings.strategy.vector_bits == Some(512));
            modes.extend(random.choice(widest));
        }
        modes.extend(chosen_strategies(level(0)));
        return Ok(modes);
    };
    let mut modes = vec![interpreted(), reread(), sanitized()];
    for safety in LEVELS {
        modes.push(quick(safety));
        modes.extend(chosen_strategies(safety));
        modes.extend(FOREIGN.map(|machine| foreign(machine, safety)));
    }
    for safety in LEVELS {
        modes.extend(WIDTHS.into_iter().flat_map(|width| compiled(width, safety)));
    }
    modes.retain(|mode| {
        let has = |word: &str| word == "all" || mode.name.split('-').any(|own| own == word);
        patterns.split(',').any(|pattern| pattern.split('-').all(has))
    });
    ensure!(!modes.is_empty(), "no mode matches `{patterns}`");
    Ok(modes)
}

fn interpreted() -> Mode {
    let settings = Settings {
        interpret: true,
        timeout: Some(Duration::from_secs(120)),
        ..base(Safety::Checked)
    };
    Mode { name: "interpret".into(), settings, triple: None }
}

fn sanitized() -> Mode {
    Mode { name: "sanitized".into(), settings: base(Safety::Sanitized), triple: None }
}

fn reread() -> Mode {
    Mode { name: REREAD.into(), ..interpreted() }
}

/// What a first launch gets by default. It has to come before any mode that leaves better code.
fn quick(safety: Safety) -> Mode {
    Mode { name: format!("quick-{}", checking(safety)), settings: base(safety), triple: None }
}

fn foreign((name, triple, width): (&str, &'static str, u8), safety: Safety) -> Mode {
    let settings =
        Settings { strategy: Wish { width: Some(width), ..Wish::default() }, ..base(safety) };
    Mode { name: format!("{name}-{}", checking(safety)), settings, triple: Some(triple) }
}

/// The kinds of lanes that no width asks for, and strategies that change as often as they can.
fn chosen_strategies(safety: Safety) -> Vec<Mode> {
    let special = Settings { specialization: Specialization::Always, ..base(safety) };
    let mode = |name: &str, settings| Mode {
        name: format!("{name}-{}", checking(safety)),
        settings,
        triple: None,
    };
    let forced =
        |text: &str| mode(text, Settings { strategy: text.parse().unwrap(), ..special.clone() });
    let restless = Settings { tuning: Tuning::Restless(1), threads: Some(1), ..special.clone() };
    ["y", "groups", "loop", "components,width=4", "components", "x,block=2"]
        .map(forced)
        .into_iter()
        .chain([mode("restless", restless)])
        .collect()
}

fn compiled(width: Option<u8>, safety: Safety) -> Vec<Mode> {
    let lanes = width.map_or("auto".into(), |width| format!("w{width}"));
    let mut modes = Vec::new();
    for (registers, bits) in [("128", 128), ("avx2", 256), ("256", 256), ("512", 512)] {
        // Narrower packets do not fill such a register.
        if bits == 512 && width.is_some_and(|width| width < 16) {
            continue;
        }
        for form in ["general", "special", "calls"] {
            let settings = Settings {
                strategy: Wish { width, vector_bits: Some(bits), ..Wish::default() },
                plain_avx2: registers == "avx2",
                specialization: if form == "special" {
                    Specialization::Always
                } else {
                    Specialization::Never
                },
                minimal_inlining: form == "calls",
                // A limit changes the code, so half of the modes go without.
                timeout: (safety.stops_at_faults() == (bits == 128))
                    .then_some(Duration::from_secs(60)),
                ..base(safety)
            };
            let name = format!("{lanes}-{}-{registers}-{form}", checking(safety));
            modes.push(Mode { name, settings, triple: None });
        }
    }
    modes
}

fn base(safety: Safety) -> Settings {
    Settings { safety, ..Settings::default() }
}

fn checking(safety: Safety) -> &'static str {
    match safety {
        Safety::Checked => "checked",
        Safety::Guarded => "guarded",
        Safety::Unchecked => "unchecked",
        Safety::Sanitized => "sanitized",
    }
}
