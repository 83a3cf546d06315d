//! The `cranecl` command. Each subcommand has a module in [`commands`].

mod arguments;
mod commands;
mod data;
mod failure;
mod json;
mod listing;
mod math;
mod passes;
mod settings;
mod source;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use failure::{Failure, Outcome};

/// Run, check and study OpenCL C kernels on the CPU.
#[derive(Parser)]
#[command(name = "cranecl", version, args_override_self = true)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile and launch one kernel
    Run(Box<commands::run::Run>),
    /// Report every error and warning; print nothing for a clean file
    Check(commands::check::Check),
    /// Print one stage of compilation
    Emit(commands::emit::Emit),
    /// List the builtins, or show one's overloads and error bound
    Builtins(commands::builtins::Builtins),
    /// Measure the accuracy and speed of precise, half_ and native_ builtins
    Math(Box<math::Math>),
    /// Run chosen passes and print the IR
    Opt(commands::opt::Opt),
    /// Print the script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
    /// Write a manual page for each command, as a package installs them
    #[command(hide = true)]
    ManualPages { folder: PathBuf },
}

fn main() -> ExitCode {
    let words = source::wrap_build_options(std::env::args_os());
    let command = CommandLine::parse_from(words).command;
    let outcome = terminal::handle_signals().and_then(|()| command.execute());
    terminal::yield_to_interrupt();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

impl Command {
    fn execute(self) -> Outcome {
        match self {
            Self::Run(run) => run.execute(),
            Self::Check(check) => check.execute(),
            Self::Emit(emit) => emit.execute(),
            Self::Builtins(builtins) => builtins.execute(),
            Self::Math(math) => math.execute(),
            Self::Opt(opt) => opt.execute(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut CommandLine::command(), "cranecl", &mut script);
                terminal::print(script)
            }
            Self::ManualPages { folder } => {
                clap_mangen::generate_to(CommandLine::command(), &folder).map_err(|it| {
                    Failure::new(format!("cannot write to `{}`: {it}", folder.display()))
                })
            }
        }
    }
}
