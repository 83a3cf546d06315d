//! `cranecl check`

use std::io::Read;
use std::path::{Path, PathBuf};

use cranecl_runtime::{Diagnostic, Error, Program, Severity, Source};
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::source::{self, BUILD_OPTIONS_HELP, BuildOptions};
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = BUILD_OPTIONS_HELP)]
pub struct Check {
    /// OpenCL C, or IR text if the name ends in .cir; - is standard input
    #[arg(value_name = "FILE", required = true, value_hint = clap::ValueHint::FilePath)]
    files: Vec<PathBuf>,

    /// Take each file as a unit that is linked later, so that what it only declares is no error
    #[arg(long)]
    unit: bool,

    /// Link the files into one program
    #[arg(long, conflicts_with = "unit")]
    link: bool,

    /// With json, each diagnostic is one line on standard output
    #[arg(long, default_value = "text")]
    format: Format,

    /// The name of standard input, beside which #include looks
    #[arg(long, value_name = "PATH", default_value = "<stdin>")]
    stdin_name: String,

    #[command(flatten)]
    options: BuildOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Check {
    pub fn execute(self) -> Outcome {
        let sources = self.files.iter().map(|file| self.read(file)).collect::<Outcome<Vec<_>>>()?;
        let unit = |source: Source| match source::is_ir(&source) {
            true => source::parse_ir(&source).and_then(Program::object_from_module),
            false => Program::compile(source),
        };
        let mut programs = Vec::new();
        for source in sources {
            programs.push(self.show(if self.unit || self.link {
                unit(source)
            } else {
                source::build(source)
            })?);
        }
        let passed = match programs.into_iter().collect::<Option<Vec<_>>>() {
            Some(units) if self.link => self.show(Program::link(&units, ""))?.is_some(),
            all => all.is_some(),
        };
        if passed { Ok(()) } else { Err(Failure::diagnostic(String::new())) }
    }

    fn read(&self, file: &Path) -> Outcome<Source> {
        let mut source = if file.as_os_str() == "-" {
            let mut text = Vec::new();
            let read = std::io::stdin().read_to_end(&mut text);
            read.map_err(|error| Failure::usage(format!("cannot read standard input: {error}")))?;
            self.options.source(self.stdin_name.clone(), text)?
        } else {
            self.options.read(file)?
        };
        source.options.push("-cranecl-lint".into());
        Ok(source)
    }

    /// Prints the diagnostics of a build, and gives its program if there is one.
    fn show(&self, built: Result<Program, Error>) -> Outcome<Option<Program>> {
        let (text, diagnostics) = match &built {
            Ok(program) => (program.log(), program.diagnostics()),
            Err(Error::Compile(log) | Error::Link(log)) => {
                (log.text.as_str(), &log.diagnostics[..])
            }
            Err(error) => return Err(error.clone().into()),
        };
        match self.format {
            Format::Text => terminal::remark(text),
            Format::Json => terminal::print(diagnostics.iter().map(line).collect::<String>())?,
        }
        Ok(built.ok())
    }
}

fn line(diagnostic: &Diagnostic) -> String {
    let Diagnostic { severity, message, file, line, column, .. } = diagnostic;
    let length = diagnostic.excerpt().map_or(1, |(text, marked)| text[marked].chars().count());
    let has_place = *line != 0;
    let entry = json!({
        "severity": if *severity == Severity::Error { "error" } else { "warning" },
        "message": message,
        "file": has_place.then_some(file),
        "line": has_place.then_some(line),
        "column": has_place.then_some(column),
        "end_column": has_place.then_some(*column as usize + length),
        "notes": diagnostic.notes().collect::<Vec<_>>(),
        "rendered": diagnostic.render(false),
    });
    format!("{entry}\n")
}
