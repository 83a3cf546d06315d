//! `cranecl run`

mod job;
mod native;
mod profile;
mod search;
mod versus;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cranecl_runtime::process::lock;
use cranecl_runtime::{
    Finding, FindingKind, Listener, NdRange, Program, Report, Safety, Specialization, Tuning,
};

use crate::arguments::Arguments;
use crate::data::{DataFile, output};
use crate::failure::{Failure, Outcome};
use crate::settings::{CodeFlags, LaunchFlags};
use crate::source::{BUILD_OPTIONS_HELP, Input, choose_kernel};
use crate::{listing, terminal};
use job::Job;

const VALUES_HELP: &str = "\
Values of --arg:
  2.5  1,2,3,4      A scalar or a vector; for a pointer, a buffer of those numbers
  @FILE             A buffer, image or struct from .npy, a picture, or the bytes of .bin or .raw
  @raw:FILE         The bytes of a file of any name
  zeros:N  iota:N   A buffer of N elements of the parameter's type; HxW gives it a shape
  random:N          The same, of floats from 0 up to 1, or of any integers
  unset:N           As zeros, but --sanitize takes it for a buffer that nobody has written
  local:BYTES       Memory for a local pointer
  null              A null pointer
  linear,clamp      A sampler";

#[derive(clap::Args)]
#[command(after_help = format!("{VALUES_HELP}\n\n{BUILD_OPTIONS_HELP}"))]
pub struct Run {
    #[command(flatten)]
    input: Input,

    /// The kernel to run, if the file has several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,

    /// The number of work-items in each dimension
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    global: Sizes,

    /// The size of a work-group [default: chosen]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    local: Option<Sizes>,

    /// The first global id
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    offset: Option<Sizes>,

    /// The value of a parameter
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = assignment)]
    arguments: Vec<(String, String)>,

    /// Print a buffer or image, or save it as .npy, a picture, or bytes: .bin, .raw or raw:PATH
    #[arg(long = "out", value_name = "NAME[=PATH]", value_parser = destination)]
    outputs: Vec<(String, Option<DataFile>)>,

    #[command(flatten)]
    code: CodeFlags,

    #[command(flatten)]
    launch: LaunchFlags,

    /// Also name races and uninitialized reads; the exit status is then 1
    #[arg(long, help_heading = "Launch", conflicts_with_all = ["unchecked", "compare_native", "profile", "count", "find_wrong_pass"])]
    sanitize: bool,

    /// Print compile and run times
    #[arg(long, help_heading = "Study")]
    time: bool,

    /// Launch this often, each time on the same inputs
    #[arg(long, value_name = "N", help_heading = "Study", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,

    /// Say what each call of a math builtin gains and loses in its native_ form; --tolerance adds a patch
    #[arg(long, group = "report", help_heading = "Study", conflicts_with_all = ["versus", "versus_file", "count"])]
    compare_native: bool,

    /// Sample the compiled code, and give each source line's share of the time
    #[arg(long, group = "report", help_heading = "Study", conflicts_with_all = ["versus", "versus_file", "count", "interpret"])]
    profile: bool,

    /// Save the findings of --compare-native or --profile as JSON
    #[arg(long, value_name = "PATH", requires = "report", help_heading = "Study")]
    json: Option<PathBuf>,

    /// Write the code and its lines to jit-PID.dump in this folder, for `perf inject --jit`
    #[arg(long, value_name = "FOLDER", help_heading = "Study")]
    perf: Option<PathBuf>,

    /// Say what was vectorized and why not, and list the strategies; --repeat times them
    #[arg(long, help_heading = "Study")]
    explain: bool,

    /// Print a stage of the code that ran, which knows this launch's sizes and arguments
    #[arg(long, value_name = "STAGE", help_heading = "Study", conflicts_with = "interpret")]
    emit: Option<LaunchedStage>,

    /// Interpret, and count operations and memory traffic for each source line
    #[arg(long, help_heading = "Study")]
    count: bool,

    /// Run also with these flags added, test that the outputs agree, and compare the times
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, help_heading = "Study")]
    versus: Option<String>,

    /// The same, with the kernel of another file
    #[arg(long, value_name = "FILE", help_heading = "Study")]
    versus_file: Option<PathBuf>,

    /// How far floats may differ and still agree: as a share of each number for --compare-native, and
    /// otherwise of the buffer's largest magnitude
    #[arg(long, value_name = "SHARE", help_heading = "Study", value_parser = tolerance)]
    tolerance: Option<f64>,

    /// An error that --compare-native allows each number besides
    #[arg(long, value_name = "ERROR", requires = "compare_native", help_heading = "Study", value_parser = tolerance)]
    absolute_tolerance: Option<f64>,

    /// Interpret the IR after each pass, and name the first that changes the results
    #[arg(long, help_heading = "Study", conflicts_with_all = ["versus", "versus_file"])]
    find_wrong_pass: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LaunchedStage {
    Simd,
    Clif,
    Asm,
}

#[derive(Clone)]
struct Sizes(Vec<u64>);

impl Run {
    pub fn execute(self) -> Outcome {
        if self.find_wrong_pass {
            return self.find_wrong_pass();
        }
        if self.compare_native && !self.input.is_opencl_c() {
            return Err(Failure::usage(
                "--compare-native needs OpenCL C, as it patches the source",
            ));
        }
        self.json.iter().try_for_each(|path| output::check_path(path))?;
        if let Some(folder) = &self.perf {
            let refuse =
                |error| Failure::usage(format!("cannot write to `{}`: {error}", folder.display()));
            cranecl_runtime::record_for_perf(folder).map_err(refuse)?;
        }
        let mut job = self.job()?;
        let mut reports = vec![job.launch()?];
        let launches =
            if self.is_comparison() || self.profile { 1 } else { self.repeat.unwrap_or(1) };
        for _ in 1..launches {
            reports.push(job.launch()?);
        }
        self.deliver(&job)?;
        if self.explain {
            terminal::remark(&listing::explanation(&job.kernel, &reports[reports.len() - 1]));
        }
        if let Some(stage) = self.emit {
            let stage = match stage {
                LaunchedStage::Simd => cranecl_runtime::Stage::Simd,
                LaunchedStage::Clif => cranecl_runtime::Stage::Clif,
                LaunchedStage::Asm => cranecl_runtime::Stage::Asm,
            };
            terminal::remark(&job.kernel.emit_launched(&reports[reports.len() - 1], stage)?);
        }
        if let Some(profile) = &reports[0].profile {
            terminal::remark(&listing::counts(&job.kernel.program().module().files, profile));
        }
        if self.profile {
            let sampled = self.profile(&mut job, &reports[0])?;
            reports.extend(sampled);
        }
        if self.time {
            terminal::remark(&times(job.build_time, &reports));
        }
        let kinds: Vec<_> = lock(&job.findings).values().copied().collect();
        if !kinds.is_empty() {
            return Err(Failure::new(FindingKind::count(&kinds)));
        }
        if self.compare_native {
            return self.compare_native(&mut job);
        }
        if self.is_comparison() { self.compare(&mut job) } else { Ok(()) }
    }

    fn is_comparison(&self) -> bool {
        self.compare_native || self.versus.is_some() || self.versus_file.is_some()
    }

    /// Builds the kernel and its arguments, and finds every mistake that needs no launch.
    fn job(&self) -> Outcome<Job> {
        let begun = Instant::now();
        let mut program = self.code.passes.apply(self.input.build()?)?;
        if self.profile {
            program =
                program.with_hooks(program.module().clone(), |hooks| hooks.keeps_lines = true)?;
        }
        self.job_for(&program, begun.elapsed())
    }

    fn job_for(&self, program: &Program, build_time: Duration) -> Outcome<Job> {
        let mut settings = self.launch.settings(&self.code);
        if self.explain && self.repeat.is_some() && settings.tuning == Tuning::Auto {
            settings.tuning = Tuning::Eager;
        }
        // A short launch would get quick scalar code, of which there is little to say, and better
        // code would arrive in the middle of a comparison's timings.
        let is_studied = self.explain || self.profile || self.is_comparison();
        if is_studied && settings.specialization == Specialization::Auto {
            settings.specialization = Specialization::Always;
        }
        if self.profile {
            settings.tuning = Tuning::Off;
        }
        settings.profile = self.count;
        settings.interpret |= self.count;
        let findings = Arc::<Mutex<HashMap<_, _>>>::default();
        if self.sanitize {
            let found = findings.clone();
            let hear = move |finding: &Finding| {
                if lock(&found).insert(finding.key(), finding.kind).is_none() {
                    terminal::remark(&finding.to_string());
                }
            };
            (settings.safety, settings.listener) =
                (Safety::Sanitized, Some(Listener(Arc::new(hear))));
        }
        settings.validate()?;
        let [local, offset] = [&self.local, &self.offset].map(|it| it.as_ref().map(|it| &it.0[..]));
        let range = NdRange::new(&self.global.0, local, offset)?;
        let kernel = choose_kernel(program, self.kernel.as_deref())?;
        let arguments = Arguments::new(&kernel, &self.arguments)?;
        for (name, path) in &self.outputs {
            let array = arguments.array(name)?;
            let Some(path) = path else { continue };
            output::check(path, array).map_err(|problem| {
                Failure::usage(format!("cannot save `{name}` as `{path}`: {problem}"))
            })?;
        }
        let inputs = (self.repeat.is_some() || self.profile || self.is_comparison())
            .then(|| arguments.snapshot());
        Ok(Job { kernel, range, settings, arguments, inputs, build_time, launches: 0, findings })
    }

    /// Saves the outputs before printing any, so that a closed pipe loses no file.
    fn deliver(&self, job: &Job) -> Outcome {
        let (mut saved, mut printed) = (Vec::new(), Vec::new());
        for (name, path) in &self.outputs {
            match path {
                Some(path) => saved.push((path, job.arguments.array(name)?)),
                None => printed.push((name, job.arguments.array(name)?)),
            }
        }
        output::save(&saved)?;
        printed.into_iter().try_for_each(|(name, array)| output::print(name, array))
    }
}

fn times(front_end: Duration, reports: &[Report]) -> String {
    let back_end: Duration = reports.iter().map(|report| report.compile_time).sum();
    let mut runs: Vec<_> = reports.iter().map(|report| report.run_time).collect();
    runs.sort();
    let [total, front_end, back_end, best, median] =
        [front_end + back_end, front_end, back_end, runs[0], runs[runs.len() / 2]]
            .map(milliseconds);
    let spread = match runs.len() {
        1 => String::new(),
        count => format!(" (best of {count}; median {median})"),
    };
    format!("compile: {total} (front end {front_end}, back end {back_end})\nrun: {best}{spread}")
}

fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}

fn sizes(text: &str) -> Result<Sizes, &'static str> {
    let sizes = text.split(',').map(|size| size.trim().parse()).collect::<Result<_, _>>();
    sizes.map(Sizes).map_err(|_| "expected whole numbers between commas, such as 640,480")
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&it: &f64| it >= 0.0 && it.is_finite())
        .ok_or("expected a number that is not negative")
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().into(), value.into()))
}

fn destination(text: &str) -> Result<(String, Option<DataFile>), String> {
    match text.split_once('=') {
        Some((_, "")) => Err("expected a path after `=`".into()),
        Some((name, path)) => Ok((name.into(), Some(DataFile::new(path)?))),
        None => Ok((text.into(), None)),
    }
}
