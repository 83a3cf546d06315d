//! `cranecl math`: what each form of a math builtin costs, and how far it is from the truth.

mod axis;
mod driver;
mod errors;
mod kernels;
mod plot;
mod report;
mod timing;

use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cranecl_accuracy::{Arguments, FUNCTIONS, Format, Function, Grade, Subject};
use cranecl_runtime::Target;
use fastrand::Rng;

use crate::data::{Array, DataFile, Item, number, output};
use crate::failure::{Failure, Outcome};
use crate::source::BuildOptions;
use crate::terminal;
use axis::{Axis, Spacing};
use driver::Driver;
use errors::{Errors, Inputs};
use kernels::{Author, Kernels, Registers};
use timing::Timing;

/// Where the arguments after the first lie, unless the user says.
const FURTHER_RANGE: Range<f64> = -4.0..4.0;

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

    /// Where an argument lies: LOW,HIGH, once for each in turn; or `all` for hard inputs from the
    /// whole type [default: a usual range for each function]
    #[arg(long = "range", value_name = "RANGE", allow_hyphen_values = true, value_parser = range)]
    ranges: Vec<GivenRange>,

    /// How inputs are spread over a range
    #[arg(long, default_value = "auto")]
    spacing: Spacing,

    /// Your own inputs: an array with a row for each call, and a column for each argument
    #[arg(long, value_name = "PATH.npy", conflicts_with_all = ["ranges", "exhaustive"], value_parser = DataFile::new)]
    inputs: Option<DataFile>,

    /// Also measure the function of --function in this file, against the builtin's reference
    #[arg(long, value_name = "FILE", requires_all = ["function", "names"])]
    file: Option<PathBuf>,

    /// The name of your function, which takes what the builtin takes
    #[arg(long, value_name = "NAME", requires = "file", value_parser = identifier)]
    function: Vec<String>,

    /// Also measure the builtins of this OpenCL driver
    #[arg(long = "driver", value_name = "LIBRARY")]
    drivers: Vec<PathBuf>,

    #[command(flatten)]
    options: BuildOptions,

    /// The number of inputs for each form
    #[arg(long, value_name = "N", default_value = "200000")]
    samples: NonZero<u64>,

    /// Try every half or float; functions of several arguments get hard samples
    #[arg(long, conflicts_with = "ranges")]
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

/// `None` stands for the whole type.
#[derive(Clone)]
struct GivenRange(Option<Range<f64>>);

/// The findings on one function.
struct Study {
    function: &'static Function,
    inputs: Inputs,
    /// That of the first argument.
    axis: Axis,
    registers: Registers,
    /// The precise form comes first.
    forms: Vec<Form>,
}

struct Form {
    subject: Subject,
    author: Author,
    errors: Errors,
    timing: Option<Timing>,
}

impl Form {
    fn name(&self) -> &str {
        if let Author::User(_, name) = &self.author { name } else { self.subject.grade.name() }
    }

    /// The specification leaves the error of a `native_` form to each driver.
    fn has_limit(&self) -> bool {
        match self.author {
            Author::Own => true,
            Author::User(..) => false,
            Author::Driver(_) => self.subject.grade != Grade::Native,
        }
    }
}

impl Math {
    pub fn execute(self) -> Outcome {
        let functions = self.functions()?;
        self.check(&functions)?;
        let inputs = functions.iter().map(|it| self.inputs(it)).collect::<Outcome<Vec<_>>>()?;
        let authors = self.authors()?;
        terminal::print(report::heading(self.rounds > 0))?;
        let mut studies = Vec::new();
        for (function, inputs) in functions.into_iter().zip(inputs) {
            let study = self.study(function, inputs, &authors)?;
            terminal::print(report::rows(&study))?;
            studies.push(study);
        }
        if let Some(path) = &self.json {
            output::save_or_print(Some(path), &report::json(&studies))?;
        }
        if let Some(path) = &self.plot {
            output::save_or_print(Some(path), &plot::svg(&studies)?)?;
        }
        let forms = studies.iter().flat_map(|study| &study.forms);
        let (own, others): (Vec<_>, _) = forms.partition(|form| matches!(form.author, Author::Own));
        others
            .into_iter()
            .filter_map(report::breach)
            .for_each(|it| terminal::remark(&format!("note: {it}")));
        let breaches: Vec<_> = own.into_iter().filter_map(report::breach).collect();
        if breaches.is_empty() { Ok(()) } else { Err(Failure::new(breaches.join("\n"))) }
    }

    /// Finds the mistakes that would otherwise show only after a long measurement.
    fn check(&self, functions: &[&Function]) -> Outcome {
        if self.exhaustive && self.format == Format::Double {
            return Err(Failure::usage("there are too many doubles to try each; use --range all"));
        }
        let most = functions.iter().map(|it| it.arity()).max().unwrap_or(0);
        if self.ranges.len() > most
            || self.ranges.len() > 1 && self.ranges.iter().any(|it| it.0.is_none())
        {
            return Err(Failure::usage(format!(
                "give `--range all` alone, or at most {most} ranges: one for each argument"
            )));
        }
        if self
            .ranges
            .iter()
            .flat_map(|it| &it.0)
            .any(|it| it.start.abs().max(it.end.abs()) > self.format.largest())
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
        self.json.iter().chain(&self.plot).try_for_each(|path| output::check_path(path))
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

    fn authors(&self) -> Outcome<Vec<Author>> {
        let mut authors = vec![Author::Own];
        if let Some(source) = self.file.as_ref().map(|it| self.options.read(it)).transpose()? {
            authors.extend(
                self.function.iter().map(|it| Author::User(source.clone().into(), it.clone())),
            );
        }
        for path in &self.drivers {
            let mut driver = Driver::load(path)?;
            if authors.iter().any(|it| it.runtime() == driver.name) {
                driver.name += &format!(" ({})", path.display());
            }
            authors.push(Author::Driver(Box::leak(driver.into())));
        }
        Ok(authors)
    }

    /// The inputs, and the axis of the first argument.
    fn inputs(&self, function: &'static Function) -> Outcome<(Inputs, Axis)> {
        let whole = Axis::whole(self.format.least_normal(), self.format.largest());
        if let Some(file) = &self.inputs {
            let list = self.listed(file, function)?;
            let finite = list.iter().map(|it| it[0]).filter(|it| it.is_finite());
            let range = finite.clone().fold(f64::MAX, f64::min)..finite.fold(f64::MIN, f64::max);
            return Ok((
                Inputs::Listed(list),
                if range.is_empty() { whole } else { Axis::new(range, self.spacing) },
            ));
        }
        Ok(match (self.exhaustive && function.arity() == 1, self.format) {
            (true, Format::Half) => (
                Inputs::Listed((0..1 << 16).map(|it| [self.format.decode(it), 0.0, 0.0]).collect()),
                whole,
            ),
            (true, _) => (Inputs::Every, whole),
            _ if self.exhaustive || self.ranges.iter().any(|it| it.0.is_none()) => {
                (Inputs::Hard, whole)
            }
            _ => (Inputs::Even(self.axes(function)), self.axes(function).remove(0)),
        })
    }

    fn axes(&self, function: &Function) -> Vec<Axis> {
        let usual = [function.usual_range.clone(), FURTHER_RANGE, FURTHER_RANGE]
            .into_iter()
            .take(function.arity());
        let given = |index: usize| self.ranges.get(index)?.0.clone();
        usual
            .enumerate()
            .map(|(index, usual)| Axis::new(given(index).unwrap_or(usual), self.spacing))
            .collect()
    }

    /// The numbers are rounded to the type that is measured.
    fn listed(&self, file: &DataFile, function: &'static Function) -> Outcome<Vec<Arguments>> {
        let (array, arity) = (Array::load(file, None).map_err(Failure::usage)?, function.arity());
        let is_table =
            array.memory.size() > 0 && (arity == 1 || array.shape.last() == Some(&(arity as u64)));
        let subject = Subject::new(function, Grade::Precise, self.format);
        let (&Item::Number(element), Some(subject), true) =
            (&array.item, subject, is_table && file.is_npy())
        else {
            let (name, found, shape) = (function.name, array.item.name(), &array.shape);
            return Err(Failure::usage(format!(
                "`{name}` needs a .npy file of numbers, shaped (N, {arity}), but `{file}` holds {found}, shaped {shape:?}"
            )));
        };
        let numbers: Vec<_> =
            array.items().map(|it| number::to_real(element, number::load(it))).collect();
        Ok(numbers
            .chunks(arity)
            .map(|row| subject.fit(std::array::from_fn(|it| row.get(it).copied().unwrap_or(0.0))))
            .collect())
    }

    fn study(
        &self,
        function: &'static Function,
        (inputs, axis): (Inputs, Axis),
        authors: &[Author],
    ) -> Outcome<Study> {
        let threads =
            self.threads.map_or_else(cranecl_runtime::default_threads, |n| n.get().into());
        let widest = Target::host().map_err(Failure::new)?.vector_bits();
        let asked = self.vector_bits.unwrap_or(if self.plain_avx2 { 256 } else { 512 });
        let plain_avx2 = self.plain_avx2 && widest >= 256;
        let registers = Registers { bits: asked.min(widest), plain_avx2 };
        let mut forms = Vec::new();
        for author in authors {
            let count = if matches!(author, Author::User(..)) { 1 } else { Grade::ALL.len() };
            for subject in Subject::forms(function, self.format).take(count) {
                forms.push(Kernels::build(subject, author.clone(), registers)?);
            }
        }
        let (axes, rng) = (self.axes(function), &mut Rng::with_seed(0));
        let timed = (0..timing::INPUTS).map(|_| match &inputs {
            Inputs::Listed(list) if self.inputs.is_some() => list[rng.usize(..list.len())],
            _ => errors::draw(&forms[0].subject, &axes, 0.0..1.0, rng),
        });
        let mut timings = timing::compare(&forms, timed.collect(), self.rounds)?.into_iter();
        let measure = |kernels: &Kernels| {
            let errors = errors::tally(kernels, &inputs, &axis, self.samples.get(), threads)?;
            Ok(Form {
                subject: kernels.subject,
                author: kernels.author.clone(),
                errors,
                timing: timings.next(),
            })
        };
        let forms = forms.iter().map(measure).collect::<Outcome<_>>()?;
        Ok(Study { function, inputs, axis, registers, forms })
    }
}

fn identifier(text: &str) -> Result<String, &'static str> {
    let is_name = !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_');
    if is_name { Ok(text.into()) } else { Err("expected the name of a function") }
}

fn formats() -> impl TypedValueParser<Value = Format> {
    let named = |name: String| Format::ALL.into_iter().find(|format| format.name() == name);
    PossibleValuesParser::new(Format::ALL.map(Format::name))
        .try_map(move |name| named(name).ok_or("no such type"))
}

fn register_sizes() -> impl TypedValueParser<Value = u16> {
    PossibleValuesParser::new(["128", "256", "512"]).try_map(|bits| bits.parse())
}

fn range(text: &str) -> Result<GivenRange, &'static str> {
    if text == "all" {
        return Ok(GivenRange(None));
    }
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    let ends = text.split_once([',', ':']).or(text.split_once(".."));
    match ends.and_then(|(low, high)| number(low).zip(number(high))) {
        Some((low, high)) if low < high => Ok(GivenRange(Some(low..high))),
        Some(_) => Err("the low end must be below the high end"),
        None => Err("expected two finite numbers, such as -3.14,3.14, or `all`"),
    }
}
