//! The program that a command reads, and OpenCL's build options.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cranecl_runtime::ir::{Module, Position, SourceFile, text};
use cranecl_runtime::{Error, Kernel, Language, Log, Options, Program, Source};

use crate::failure::{Failure, Outcome};
use crate::{listing, terminal};

pub const BUILD_OPTIONS_HELP: &str = "\
OpenCL's build options are taken as they are: -D NAME[=VALUE], -U NAME, -I FOLDER, -g, -w, -Wall, -Werror,
-cl-std=CL3.0, -cl-fast-relaxed-math and the other -cl-* options.";

#[derive(Clone, clap::Args)]
#[group(args = ["file"])]
pub struct Input {
    /// OpenCL C, or SPIR-V if the name ends in .spv, or IR text if it ends in .cir
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub file: PathBuf,

    #[command(flatten)]
    pub options: BuildOptions,
}

#[derive(Clone, clap::Args)]
pub struct BuildOptions {
    /// What `wrap_build_options` makes of OpenCL's build options.
    #[arg(long = "build-option", hide = true)]
    words: Vec<String>,
}

/// Wraps each build option in a flag that clap can parse, as it has no long flags with one dash.
pub fn wrap_build_options(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut wrapped = Vec::new();
    let (mut previous, mut flags_have_ended) = (String::new(), false);
    for word in words {
        let text = word.to_string_lossy().into_owned();
        let is_option = matches!(&*previous, "-D" | "-U" | "-I")
            || matches!(&*text, "-w" | "-g")
            || ["-D", "-U", "-I", "-O", "-W", "-cl-"].iter().any(|start| text.starts_with(start));
        let is_wrapped = is_option && !flags_have_ended && previous != "--versus";
        wrapped.push(if is_wrapped { format!("--build-option={text}").into() } else { word });
        flags_have_ended |= text == "--";
        previous = text;
    }
    wrapped
}

impl BuildOptions {
    pub fn read(&self, file: &Path) -> Outcome<Source> {
        let name = file.display().to_string();
        let text = std::fs::read(file)
            .map_err(|error| Failure::usage(format!("cannot read `{name}`: {error}")))?;
        self.source(name, text)
    }

    pub fn source(&self, name: String, text: Vec<u8>) -> Outcome<Source> {
        Options::from_arguments(&self.words).map_err(Failure::usage)?;
        Ok(Source {
            options: self.words.clone(),
            language: if has_extension(&name, "spv") {
                Language::SpirV(Vec::new())
            } else {
                Language::C
            },
            coloured: terminal::is_coloured(),
            ..Source::new(name, text)
        })
    }
}

impl Input {
    pub fn is_opencl_c(&self) -> bool {
        !["cir", "spv"].iter().any(|it| has_extension(&self.file, it))
    }

    pub fn read(&self) -> Outcome<Source> {
        self.options.read(&self.file)
    }

    /// Builds the program, and shows its warnings.
    pub fn build(&self) -> Outcome<Program> {
        Ok(build(self.read()?).inspect(|program| terminal::remark(program.log()))?)
    }
}

pub fn is_ir(source: &Source) -> bool {
    has_extension(&source.name, "cir")
}

fn has_extension(path: impl AsRef<Path>, wanted: &str) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

pub fn build(source: Source) -> Result<Program, Error> {
    if is_ir(&source) { Program::from_module(parse_ir(&source)?) } else { Program::build(source) }
}

pub fn parse_ir(source: &Source) -> Result<Module, Error> {
    let text = String::from_utf8_lossy(&source.text);
    text::parse(&source.name, &text).map_err(|error| {
        let file = SourceFile { name: source.name.clone(), text: text.into() };
        let position = Position::new(0, error.line, error.column.try_into().unwrap_or(u16::MAX));
        let mut log = Log {
            text: listing::error(&file, position, &error.message),
            ..Log::error(&error.message)
        };
        let only = &mut log.diagnostics[0];
        (only.file, only.line, only.column) = (file.name, error.line, error.column);
        Error::Compile(log)
    })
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
