//! `cranecl emit`

use std::path::PathBuf;

use cranecl_runtime::ir::text;
use cranecl_runtime::{Kernel, Target};

use crate::data::output;
use crate::failure::{Failure, Outcome};
use crate::settings::CodeFlags;
use crate::source::{BUILD_OPTIONS_HELP, Input};
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = BUILD_OPTIONS_HELP)]
pub struct Emit {
    #[command(flatten)]
    input: Input,

    /// What to print
    #[arg(long)]
    stage: Stage,

    /// Print only this kernel, from the stage `opt` on
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,

    /// Compile for another machine, such as aarch64-unknown-linux-gnu
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,

    /// Save the text instead of printing it
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    #[command(flatten)]
    code: CodeFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Stage {
    /// The preprocessed source
    Pp,
    /// The IR as the front end makes it
    Ir,
    /// The optimized IR
    Opt,
    /// The vectorized IR
    Simd,
    /// Cranelift's input
    Clif,
    /// The machine code
    Asm,
}

impl Emit {
    pub fn execute(self) -> Outcome {
        output::save_or_print(self.output.as_deref(), &self.text()?)
    }

    fn text(&self) -> Outcome<String> {
        self.target.as_deref().map(Target::from_triple).transpose().map_err(Failure::usage)?;
        let stage = match self.stage {
            Stage::Pp => return self.preprocess(),
            Stage::Ir => return Ok(text::print(self.input.build()?.module())),
            Stage::Opt => cranecl_runtime::Stage::Opt,
            Stage::Simd => cranecl_runtime::Stage::Simd,
            Stage::Clif => cranecl_runtime::Stage::Clif,
            Stage::Asm => cranecl_runtime::Stage::Asm,
        };
        let program = self.input.build()?;
        let kernels: Vec<Kernel> = match &self.kernel {
            Some(name) => vec![program.kernel(name)?],
            None => program.kernels().collect(),
        };
        let (target, settings) = (self.target.as_deref(), self.code.settings());
        kernels.iter().map(|kernel| Ok(kernel.emit(stage, target, &settings)?)).collect()
    }

    fn preprocess(&self) -> Outcome<String> {
        if self.input.is_ir() {
            return Err(Failure::usage("IR text is not preprocessed, so it has no stage `pp`"));
        }
        let (text, warnings) = self.input.read()?.preprocess()?;
        terminal::remark(&warnings);
        Ok(text)
    }
}
