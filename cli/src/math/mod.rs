//! `cranecl math`: what each form of a math builtin costs, and how far it is from the truth.

mod errors;
mod kernels;
mod plot;
mod report;
mod timing;

use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cranecl_accuracy::{FUNCTIONS, Format, Function, Subject, Tally};
use cranecl_runtime::Target;

use crate::data::output;
use crate::failure::{Failure, Outcome};
use crate::terminal;
use errors::Inputs;
use kernels::{Kernels, Registers};
pub use timing::Spread;
use timing::Timing;

#[derive(clap::Args)]
pub struct Math {
    /// Functions, such as sin or atan2 [default: those with a native_ form]
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// Every math function
    #[arg(long, conflicts_with = "names")]
    all: bool,

    /// The type of the arguments
    #[arg(long = "type", value_name = "TYPE", default_value = "float", value_parser = formats())]
    format: Format,

    /// Where the first argument lies: LOW,HIGH, or `all` for hard inputs from the whole type
    /// [default: a usual range for each function]
    #[arg(long, value_name = "RANGE", allow_hyphen_values = true, value_parser = range)]
    range: Option<Inputs>,

    /// The number of inputs for each form
    #[arg(long, value_name = "N", default_value = "200000")]
    samples: NonZero<u64>,

    /// Try every half or float; functions of several arguments get hard samples
    #[arg(long, conflicts_with = "range")]
    exhaustive: bool,

    /// How often each form is timed; 0 measures errors only
    #[arg(long, value_name = "N", default_value = "21")]
    rounds: u32,

    /// Threads that measure errors; times are always those of one [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u8>>,

    /// The widest registers to use [default: the widest available]
    #[arg(long, value_name = "BITS", value_parser = register_sizes())]
    vector_bits: Option<u16>,

    /// Use the code of a processor that has AVX2 but not AVX-512
    #[arg(long, conflicts_with = "vector_bits")]
    plain_avx2: bool,

    /// Save the figures as JSON
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,

    /// Draw error over the range, and speed against error
    #[arg(long, value_name = "PATH.svg")]
    plot: Option<PathBuf>,
}

/// The findings on one function.
struct Study {
    function: &'static Function,
    inputs: Inputs,
    /// What is timed and drawn.
    range: Range<f64>,
    registers: Registers,
    /// The precise form comes first.
    forms: Vec<Form>,
}

struct Form {
    subject: Subject,
    tally: Tally,
    timing: Option<Timing>,
    /// The worst error in each of some equal parts of the range, if there is to be a plot.
    profile: Vec<f64>,
}

impl Math {
    pub fn execute(self) -> Outcome {
        let functions = self.functions()?;
        self.check()?;
        terminal::print(report::heading(self.rounds > 0))?;
        let mut studies = Vec::new();
        for function in functions {
            let study = self.study(function)?;
            terminal::print(report::rows(&study))?;
            studies.push(study);
        }
        if let Some(path) = &self.json {
            output::save_or_print(Some(path), &report::json(&studies))?;
        }
        if let Some(path) = &self.plot {
            output::save_or_print(Some(path), &plot::svg(&studies)?)?;
        }
        let breaches: Vec<_> =
            studies.iter().flat_map(|study| &study.forms).filter_map(report::breach).collect();
        if breaches.is_empty() { Ok(()) } else { Err(Failure::new(breaches.join("\n"))) }
    }

    /// Finds the mistakes that would otherwise show only after a long measurement.
    fn check(&self) -> Outcome {
        if self.exhaustive && self.format == Format::Double {
            return Err(Failure::usage("there are too many doubles to try each; use --range all"));
        }
        if let Some(Inputs::Even(range)) = &self.range
            && range.start.abs().max(range.end.abs()) > self.format.largest()
        {
            return Err(Failure::usage(format!(
                "the range passes the largest {}",
                self.format.name()
            )));
        }
        let is_svg =
            |path: &&PathBuf| path.extension().is_some_and(|e| e.eq_ignore_ascii_case("svg"));
        if let Some(path) = self.plot.as_ref().filter(|path| !is_svg(path)) {
            return Err(Failure::usage(format!(
                "the plot is SVG, but `{}` is not",
                path.display()
            )));
        }
        for path in self.json.iter().chain(&self.plot) {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            if path.is_dir() || folder.is_some_and(|folder| !folder.is_dir()) {
                let path = path.display();
                return Err(Failure::usage(format!(
                    "`{path}` is not a file in an existing folder"
                )));
            }
        }
        Ok(())
    }

    fn functions(&self) -> Outcome<Vec<&'static Function>> {
        if self.names.is_empty() {
            let is_wanted = |function: &&'static Function| self.all || function.has_native_form();
            return Ok(FUNCTIONS.iter().filter(is_wanted).collect());
        }
        let mut functions = Vec::new();
        for name in &self.names {
            let plain = name.trim_start_matches("native_").trim_start_matches("half_");
            let is_named = |f: &&Function| f.name == plain || f.family() == plain;
            if !FUNCTIONS.iter().any(|function| is_named(&function)) {
                let mut known: Vec<_> = FUNCTIONS.iter().map(Function::family).collect();
                known.sort_unstable();
                known.dedup();
                let known = known.join(", ");
                return Err(Failure::usage(format!(
                    "cannot measure `{name}`; choose from {known}"
                )));
            }
            functions.extend(FUNCTIONS.iter().filter(is_named));
        }
        Ok(functions)
    }

    fn study(&self, function: &'static Function) -> Outcome<Study> {
        let inputs = match &self.range {
            Some(inputs) => inputs.clone(),
            None if self.exhaustive && function.arity() == 1 => Inputs::Every,
            None if self.exhaustive => Inputs::Hard,
            None => Inputs::Even(function.usual_range.clone()),
        };
        let range = match &inputs {
            Inputs::Even(range) => range.clone(),
            Inputs::Hard | Inputs::Every => function.usual_range.clone(),
        };
        let threads =
            self.threads.map_or_else(cranecl_runtime::default_threads, |n| n.get().into());
        let widest = Target::host().map_err(Failure::new)?.vector_bits();
        let asked = self.vector_bits.unwrap_or(if self.plain_avx2 { 256 } else { 512 });
        let plain_avx2 = self.plain_avx2 && widest >= 256;
        let registers = Registers { bits: asked.min(widest), plain_avx2 };
        let build = |subject| Kernels::build(subject, registers);
        let forms =
            Subject::forms(function, self.format).map(build).collect::<Outcome<Vec<_>>>()?;
        let mut timings = timing::compare(&forms, &range, self.rounds)?.into_iter();
        let measure = |kernels: &Kernels| {
            Ok(Form {
                subject: kernels.subject,
                tally: errors::tally(kernels, &inputs, self.samples.get(), threads)?,
                timing: timings.next(),
                profile: match self.plot {
                    Some(_) => errors::profile(kernels, &range)?,
                    None => Vec::new(),
                },
            })
        };
        let forms = forms.iter().map(measure).collect::<Outcome<_>>()?;
        Ok(Study { function, inputs, range, registers, forms })
    }
}

fn formats() -> impl TypedValueParser<Value = Format> {
    let named = |name: String| Format::ALL.into_iter().find(|format| format.name() == name);
    PossibleValuesParser::new(Format::ALL.map(Format::name))
        .try_map(move |name| named(name).ok_or("no such type"))
}

fn register_sizes() -> impl TypedValueParser<Value = u16> {
    PossibleValuesParser::new(["128", "256", "512"]).try_map(|bits| bits.parse())
}

fn range(text: &str) -> Result<Inputs, &'static str> {
    if text == "all" {
        return Ok(Inputs::Hard);
    }
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    let ends = text.split_once([',', ':']).or(text.split_once(".."));
    match ends.and_then(|(low, high)| number(low).zip(number(high))) {
        Some((low, high)) if low < high => Ok(Inputs::Even(low..high)),
        Some(_) => Err("the low end must be below the high end"),
        None => Err("expected two finite numbers, such as -3.14,3.14, or `all`"),
    }
}
