//! The flags that choose how a kernel is compiled and launched.

use std::time::Duration;

use cranecl_runtime::{Safety, Settings, Specialization, Tuning, Wish};

use crate::passes::PassFlags;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Code")]
pub struct CodeFlags {
    /// Work-items in a packet: 1 (scalar), 4, 8, 16, 32 or 64 [default: chosen]
    #[arg(long, value_name = "N")]
    width: Option<u8>,

    /// Force a strategy, as --explain prints them, or a part of one: x,width=16,bits=256
    #[arg(long, value_name = "TEXT")]
    strategy: Option<Wish>,

    /// The widest registers to use: 128, 256 or 512 [default: the widest available]
    #[arg(long, value_name = "BITS")]
    vector_bits: Option<u16>,

    /// Skip the memory and barrier checks; a faulty kernel may then crash
    #[arg(long, overrides_with = "checked")]
    unchecked: bool,

    /// Make those checks, as is the default
    #[arg(long)]
    checked: bool,

    #[command(flatten)]
    pub passes: PassFlags,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Launch")]
pub struct LaunchFlags {
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    /// Stop a kernel that runs longer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// Use the reference interpreter: slow, on one thread, and always checked
    #[arg(long)]
    interpret: bool,

    /// When to compile for this launch's sizes and arguments
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    specialize: When,

    /// When to time other strategies against the first guess
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    tune: When,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum When {
    Auto,
    Never,
    Always,
}

impl CodeFlags {
    pub fn settings(&self) -> Settings {
        let wish = self.strategy.unwrap_or_default();
        Settings {
            safety: if self.unchecked { Safety::Unchecked } else { Safety::Checked },
            strategy: Wish {
                width: self.width.or(wish.width),
                vector_bits: self.vector_bits.or(wish.vector_bits),
                ..wish
            },
            minimal_inlining: self.passes.minimal_inlining,
            ..Settings::default()
        }
    }
}

impl LaunchFlags {
    pub fn settings(&self, code: &CodeFlags) -> Settings {
        Settings {
            threads: self.threads,
            timeout: self.timeout,
            interpret: self.interpret,
            specialization: match self.specialize {
                When::Auto => Specialization::Auto,
                When::Never => Specialization::Never,
                When::Always => Specialization::Always,
            },
            tuning: match self.tune {
                When::Auto => Tuning::Auto,
                When::Never => Tuning::Off,
                When::Always => Tuning::Eager,
            },
            ..code.settings()
        }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}
