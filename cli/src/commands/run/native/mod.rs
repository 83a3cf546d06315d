//! `--compare-native`: what each call gains and loses in its quick form.
//!
//! A call is *quick* if it uses the `native_` or `half_` form of its builtin. A *version* of the
//! kernel has some of the calls quick, and all the others precise. Every error is measured against
//! the version with no quick call, whichever forms the source has.
//!
//! A `native_` form often rounds as the precise one does, which would hide a call whose last bit
//! matters. So a version also has to pass with those results *nudged* by one bit.

mod patch;
mod report;

use std::time::Duration;

use cranecl_runtime::ir::Op;
use cranecl_runtime::{
    Kernel, MathCall, MathStudy, Program, Safety, Settings, Source, Spread, Timings, Tuning,
};
use cranecl_stdlib::Watched;

use super::Run;
use super::job::{Job, time_limit};
use crate::data::compare::{Errors, Tolerance};
use crate::data::output;
use crate::failure::{Failure, Outcome};
use crate::terminal;

/// The rounds of launches that are timed unless `--repeat` says otherwise.
const ROUNDS: u32 = 11;
/// A version counts as slower if three rounds in four have less than this speed-up.
const SLOWER: f64 = 0.95;

/// A call that the kernel can reach.
struct Site {
    /// Its place among the program's calls.
    index: usize,
    call: MathCall,
    /// Empty if it did not run.
    arguments: Vec<Watched>,
    /// Whether the source can be given the other name.
    is_editable: bool,
    /// The version in which it alone is quick.
    alone: Version,
}

#[derive(Clone)]
struct Version {
    /// The indices of the quick calls, in rising order.
    quick: Vec<usize>,
    kernel: Kernel,
    /// The errors in each buffer that changed, or why the launch failed.
    outputs: Result<Vec<Output>, String>,
    /// The same with its quick results nudged.
    nudged: Result<Vec<Output>, String>,
    /// Its seconds, and its speed-up over the precise version.
    timing: Option<[Spread; 2]>,
}

#[derive(Clone)]
struct Output {
    name: String,
    errors: Errors,
    /// Where the largest absolute and relative errors are.
    places: [String; 2],
}

/// All that is reported.
struct Findings {
    sites: Vec<Site>,
    precise: Version,
    written: Version,
    /// The one to use, or without a tolerance the one in which all calls are quick.
    best: Version,
    tolerance: Option<Tolerance>,
    patch: Vec<u8>,
}

/// Builds and runs versions.
struct Bench<'a> {
    run: &'a Run,
    job: &'a mut Job,
    source: Source,
    calls: Vec<MathCall>,
    /// The buffers after a launch of the precise version, and a time that no version should need.
    expected: Vec<Vec<u8>>,
    limit: Option<Duration>,
}

fn pass(outputs: &Result<Vec<Output>, String>) -> bool {
    outputs.as_ref().is_ok_and(|all| all.iter().all(|it| it.errors.past_tolerance == 0))
}

impl Version {
    fn passes(&self) -> bool {
        pass(&self.outputs) && pass(&self.nudged)
    }

    fn speedup(&self) -> Spread {
        self.timing.map_or(Spread { low: 0.0, median: 0.0, high: 0.0 }, |it| it[1])
    }
}

impl Run {
    pub(super) fn compare_native(&self, job: &mut Job) -> Outcome {
        job.settings.tuning = Tuning::Off;
        let source = self.input.read()?;
        let (calls, expected) = Default::default();
        let findings = Bench { run: self, job, source, calls, expected, limit: None }.study()?;
        let files = &findings.written.kernel.program().module().files;
        terminal::remark(&report::text(&findings, files));
        if let Some(path) = &self.json {
            output::save_or_print(Some(path), &report::json(&findings, files))?;
        }
        terminal::print(&findings.patch)?;
        match findings.tolerance.is_none() || findings.written.passes() {
            true => Ok(()),
            false => Err(Failure::new("the kernel as written is not within the tolerance")),
        }
    }

    fn native_tolerance(&self) -> Option<Tolerance> {
        let [relative, absolute] =
            [self.tolerance, self.absolute_tolerance].map(Option::unwrap_or_default);
        self.tolerance.or(self.absolute_tolerance).map(|_| Tolerance { relative, absolute })
    }
}

impl Bench<'_> {
    fn study(mut self) -> Outcome<Findings> {
        let watched = self.watch()?;
        self.job.kernel = self.kernel(&[], Vec::new())?;
        self.limit = Some(time_limit(self.job.launch()?.run_time));
        self.expected = self.job.arguments.snapshot();
        let (mut precise, mut sites) = (self.version(Vec::new())?, Vec::new());
        let files = precise.kernel.program().module().files.clone();
        for (index, arguments) in watched {
            let call = self.calls[index].clone();
            let is_editable = call.is_float_only && patch::can_edit(&call, &files);
            sites.push(Site {
                index,
                call,
                arguments,
                is_editable,
                alone: self.version(vec![index])?,
            });
        }
        sites.sort_by_key(|site| site.call.position);
        let mut written =
            self.version(sites.iter().filter(|it| it.call.is_quick).map(|it| it.index).collect())?;
        self.time(
            [&mut precise].into_iter().chain(sites.iter_mut().map(|it| &mut it.alone)).collect(),
        )?;

        let tolerance = self.run.native_tolerance();
        let mut rivals = match tolerance {
            None => vec![self.version(sites.iter().map(|it| it.index).collect())?],
            // A call that is slower alone may gain beside another, as `sin` does beside `cos`.
            Some(_) => vec![self.gather(&sites, f64::MIN)?, self.gather(&sites, SLOWER)?],
        };
        rivals.dedup_by(|a, b| a.quick == b.quick);
        self.time([&mut precise, &mut written].into_iter().chain(&mut rivals).collect())?;
        let best =
            rivals.into_iter().max_by(|a, b| a.speedup().median.total_cmp(&b.speedup().median));
        let is_worse = |it: &Version| it.speedup().high < SLOWER * written.speedup().median;
        let best = best
            .filter(|it| tolerance.is_none() || !written.passes() || it.passes() && !is_worse(it));
        let best = best.unwrap_or_else(|| written.clone());

        let changed = sites.iter().filter(|it| it.call.is_quick != best.quick.contains(&it.index));
        let changed = changed.filter(|it| it.is_editable && tolerance.is_some());
        let patch = patch::write(&changed.map(|it| &it.call).collect::<Vec<_>>(), &files)?;
        Ok(Findings { sites, precise, written, best, tolerance, patch })
    }

    /// Lists the program's calls, and gives those that the kernel reaches with their arguments.
    fn watch(&mut self) -> Outcome<Vec<(usize, Vec<Watched>)>> {
        let program = self.build(MathStudy { watches: true, ..MathStudy::default() })?;
        self.job.kernel = program.kernel(self.job.kernel.name())?;
        self.job.launch()?;
        self.calls = program.math_calls().into();
        let module = program.module();
        let roots =
            module.kernels.iter().filter(|it| it.name == self.job.kernel.name() || it.is_hidden());
        let reached = cranecl_runtime::extract(module, &roots.cloned().collect::<Vec<_>>());
        let ops = reached.functions.values().flat_map(|it| it.values.values()).map(|it| &it.op);
        let globals: Vec<_> = ops.filter(|op| matches!(op, Op::Global(_))).collect();
        let records =
            self.calls.iter().enumerate().filter_map(|(index, it)| Some((index, it.records?)));
        let read = |(index, records)| {
            // SAFETY: the command makes one launch at a time, and none is running.
            Ok((index, Watched::read(&unsafe { program.read_variable(records) }?)))
        };
        records.filter(|it| globals.contains(&&Op::Global(it.1))).map(read).collect()
    }

    /// Greedily makes calls quick while the tolerance holds. Those that are quick in the source come
    /// first, and then the others by falling gain. A call stays precise if its speed-up alone is
    /// below `least`.
    fn gather(&mut self, sites: &[Site], least: f64) -> Outcome<Version> {
        let is_open = |site: &Site| site.is_editable && !site.arguments.is_empty();
        let kept: Vec<_> =
            sites.iter().filter(|it| it.call.is_quick && !is_open(it)).map(|it| it.index).collect();
        let mut open: Vec<_> = sites.iter().filter(|it| is_open(it) && it.alone.passes()).collect();
        open.retain(|it| it.call.is_quick || it.alone.speedup().high >= least);
        let rank =
            |site: &Site| if site.call.is_quick { f64::MAX } else { site.alone.speedup().median };
        open.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        let all =
            self.version(kept.iter().copied().chain(open.iter().map(|it| it.index)).collect())?;
        if all.passes() {
            return Ok(all);
        }
        open.into_iter().try_fold(self.version(kept)?, |so_far, site| {
            let more = self.version([&so_far.quick[..], &[site.index]].concat())?;
            Ok(if more.passes() { more } else { so_far })
        })
    }

    fn version(&mut self, mut quick: Vec<usize>) -> Outcome<Version> {
        quick.sort_unstable();
        let kernel = self.kernel(&quick, Vec::new())?;
        let outputs = self.outputs(&kernel);
        // These three are correctly rounded.
        let is_exact = |call: &MathCall| ["sqrt", "recip", "divide"].contains(&&*call.counterpart);
        let nudged: Vec<_> =
            quick.iter().copied().filter(|&it| !is_exact(&self.calls[it])).collect();
        let nudged = if nudged.is_empty() {
            outputs.clone()
        } else {
            self.outputs(&self.kernel(&quick, nudged)?)
        };
        Ok(Version { quick, kernel, outputs, nudged, timing: None })
    }

    fn outputs(&mut self, kernel: &Kernel) -> Result<Vec<Output>, String> {
        // A coarser result may lead an index astray, or keep a loop from ending.
        let timeout = self.job.settings.timeout.or(self.limit);
        let careful = Settings { safety: Safety::Checked, timeout, ..self.job.settings.clone() };
        let usual = std::mem::replace(&mut self.job.settings, careful);
        self.job.kernel = kernel.clone();
        let launched = self.job.launch();
        self.job.settings = usual;
        let tolerance = self.run.native_tolerance().unwrap_or_default();
        let outputs = self.job.arguments.layouts().zip(&self.expected).filter_map(
            |((name, layout, found), expected)| {
                let errors = layout.errors(expected, found, tolerance);
                let places = || {
                    [errors.absolute.1, errors.relative.1]
                        .map(|it| name.to_owned() + &layout.show(it))
                };
                (errors.changed > 0).then(|| Output { name: name.into(), errors, places: places() })
            },
        );
        launched.map(|_| outputs.collect()).map_err(|it| it.headline().into())
    }

    /// Times the versions that run against the first.
    fn time(&mut self, mut versions: Vec<&mut Version>) -> Outcome {
        versions.retain(|it| it.outputs.is_ok());
        let timings =
            Timings::measure(versions.len(), self.run.repeat.unwrap_or(ROUNDS), |index| {
                self.job.kernel = versions[index].kernel.clone();
                self.job.launch().map(|it| it.run_time)
            })?;
        for (index, version) in versions.into_iter().enumerate() {
            version.timing = Some([timings.seconds(index), timings.speedup(index, 0)]);
        }
        Ok(())
    }

    fn kernel(&self, quick: &[usize], nudged: Vec<usize>) -> Outcome<Kernel> {
        let swapped =
            (0..self.calls.len()).filter(|it| quick.contains(it) != self.calls[*it].is_quick);
        let program =
            self.build(MathStudy { swapped: swapped.collect(), nudged, watches: false })?;
        Ok(self.run.code.passes.apply(program)?.kernel(self.job.kernel.name())?)
    }

    fn build(&self, study: MathStudy) -> Outcome<Program> {
        Ok(Program::build(Source { math_study: Some(study), ..self.source.clone() })?)
    }
}
