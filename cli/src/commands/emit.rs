//! `cranecl emit`

use std::path::PathBuf;

use cranecl_runtime::ir::text;
use cranecl_runtime::{Kernel, Target};

use crate::data::output;
use crate::failure::{Failure, Outcome};
use crate::settings::CodeFlags;
use crate::source::{BUILD_OPTIONS_HELP, Input};
use crate::{passes, terminal};

#[derive(clap::Args)]
#[command(after_help = BUILD_OPTIONS_HELP)]
pub struct Emit {
    #[command(flatten)]
    input: Input,

    /// What to print
    #[arg(long)]
    stage: Stage,

    /// Print only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,

    /// Compile for another machine, such as aarch64-unknown-linux-gnu
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,

    /// Draw the control-flow graph for Graphviz
    #[arg(long)]
    graph: bool,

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
        let stage = match (self.stage, self.graph) {
            (Stage::Ir | Stage::Opt, _) => return self.scalar_ir(),
            (Stage::Pp, false) => return self.preprocess(),
            (Stage::Simd, false) => cranecl_runtime::Stage::Simd,
            (Stage::Simd, true) => cranecl_runtime::Stage::Graph,
            (Stage::Clif, false) => cranecl_runtime::Stage::Clif,
            (Stage::Asm, false) => cranecl_runtime::Stage::Asm,
            (_, true) => return Err(Failure::usage("--graph draws the stages ir, opt and simd")),
        };
        let program = self.code.passes.apply(self.input.build()?)?;
        let kernels: Vec<Kernel> = match &self.kernel {
            Some(name) => vec![program.kernel(name)?],
            None => program.kernels().collect(),
        };
        let (target, settings) = (self.target.as_deref(), self.code.settings());
        kernels.iter().map(|kernel| Ok(kernel.emit(stage, target, &settings)?)).collect()
    }

    fn scalar_ir(&self) -> Outcome<String> {
        let program = self.input.build()?;
        let (schedule, mut module) = self.code.passes.schedule(&program)?;
        if let Some(name) = &self.kernel {
            program.kernel(name)?;
            module.kernels.retain(|kernel| kernel.name == *name);
        }
        if self.stage == Stage::Opt {
            schedule.run(&mut module, None)?;
        }
        if self.stage == Stage::Opt || self.kernel.is_some() {
            module = passes::pruned(module)?;
        }
        Ok(if self.graph {
            text::graph(&module, module.functions.values())
        } else {
            text::print(&module)
        })
    }

    fn preprocess(&self) -> Outcome<String> {
        if !self.input.is_opencl_c() {
            return Err(Failure::usage(
                "only OpenCL C is preprocessed, so this file has no stage `pp`",
            ));
        }
        let (text, warnings) = self.input.read()?.preprocess()?;
        terminal::remark(&warnings.text);
        Ok(text)
    }
}
