//! The program that a command reads, and OpenCL's build options.

use std::ffi::OsString;
use std::path::PathBuf;

use cranecl_runtime::ir::{Position, SourceFile, text};
use cranecl_runtime::{Kernel, Options, Program, Source};

use crate::failure::{Failure, Outcome};
use crate::{listing, terminal};

pub const BUILD_OPTIONS_HELP: &str = "\
OpenCL's build options are taken as they are: -D NAME[=VALUE], -U NAME, -I FOLDER, -w, -Werror,
-cl-std=CL3.0, -cl-fast-relaxed-math and the other -cl-* options.";

#[derive(Clone, clap::Args)]
pub struct Input {
    /// OpenCL C, or IR text if the name ends in .cir
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub file: PathBuf,

    /// What `wrap_build_options` makes of OpenCL's build options.
    #[arg(long = "build-option", hide = true)]
    pub build_options: Vec<String>,
}

/// Wraps each build option in a flag that clap can parse, as it has no long flags with one dash.
pub fn wrap_build_options(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut wrapped = Vec::new();
    let (mut previous, mut flags_have_ended) = (String::new(), false);
    for word in words {
        let text = word.to_string_lossy().into_owned();
        let is_option = matches!(&*previous, "-D" | "-U" | "-I")
            || matches!(&*text, "-w" | "-g")
            || ["-D", "-U", "-I", "-W", "-cl-"].iter().any(|start| text.starts_with(start));
        let is_wrapped = is_option && !flags_have_ended && previous != "--versus";
        wrapped.push(if is_wrapped { format!("--build-option={text}").into() } else { word });
        flags_have_ended |= text == "--";
        previous = text;
    }
    wrapped
}

impl Input {
    pub fn is_ir(&self) -> bool {
        self.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cir"))
    }

    pub fn read(&self) -> Outcome<Source> {
        Options::from_arguments(&self.build_options).map_err(Failure::usage)?;
        let name = self.file.display().to_string();
        let text = std::fs::read(&self.file)
            .map_err(|error| Failure::usage(format!("cannot read `{name}`: {error}")))?;
        let (options, coloured) = (self.build_options.clone(), terminal::is_coloured());
        Ok(Source { options, coloured, ..Source::new(name, text) })
    }

    /// Builds the program, and shows its warnings.
    pub fn build(&self) -> Outcome<Program> {
        let source = self.read()?;
        if !self.is_ir() {
            let program = Program::build(source)?;
            terminal::remark(program.log());
            return Ok(program);
        }
        let text = String::from_utf8_lossy(&source.text);
        match text::parse(&source.name, &text) {
            Ok(module) => Ok(Program::from_module(module)?),
            Err(error) => {
                let file = SourceFile { name: source.name, text: text.into() };
                let column = error.column.try_into().unwrap_or(u16::MAX);
                let position = Position::new(0, error.line, column);
                Err(Failure::diagnostic(listing::error(&file, position, &error.message)))
            }
        }
    }
}

/// The kernel of that name, or the only one.
pub fn choose_kernel(program: &Program, name: Option<&str>) -> Outcome<Kernel> {
    if let Some(name) = name {
        return Ok(program.kernel(name)?);
    }
    match &program.kernels().collect::<Vec<_>>()[..] {
        [] => Err(Failure::new("the program has no kernel")),
        [kernel] => Ok(kernel.clone()),
        kernels => {
            let names: Vec<_> = kernels.iter().map(Kernel::name).collect();
            Err(Failure::usage(format!("choose a kernel with --kernel: {}", names.join(", "))))
        }
    }
}
