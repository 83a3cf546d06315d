//! An optimized kernel with its cache: finds code for a launch, and runs it share by share.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cranecl_ir::analysis::Does;
use cranecl_ir::{Guard, Launch, Stop};

use super::Report;
use super::cache::{Cache, Choice, Forecast};
use super::code::Request;
use super::dispatch::Dispatch;
use super::guard::Planned;
use super::plan::{Plans, Shape};
use super::tuner::{Progress, Tuner};
use crate::optimized::Optimized;
use crate::process::lock;
use crate::{Error, Patience};

pub(crate) struct Launcher {
    pub(crate) optimized: Arc<Optimized>,
    cache: Mutex<Cache>,
}

impl Launcher {
    pub(crate) fn new(optimized: Optimized) -> Self {
        Self { optimized: Arc::new(optimized), cache: Mutex::default() }
    }

    pub(super) fn plans(&self, shape: Shape) -> Arc<Plans> {
        lock(&self.cache).plans(&self.optimized, shape)
    }

    /// A variant that fits the launch. Two threads that lack the same one both compile it.
    pub(super) fn find_code(
        &self,
        request: &Request<'_>,
        patience: &Patience,
        report: &mut Report,
    ) -> Result<(Arc<Tuner>, Forecast), Error> {
        let (choice, forecast) = lock(&self.cache).choose(&self.optimized, request);
        let tuner = match choice {
            Choice::Run(tuner, better) => {
                better.inspect(|pending| pending.start(false));
                tuner
            }
            Choice::Compile(order) => {
                let code = Arc::new(order.compile_patiently(patience)?);
                report.has_compiled = true;
                lock(&self.cache).add(order, code)
            }
        };
        Ok((tuner, forecast))
    }

    pub(super) fn record(&self, items: u64, report: &Report) {
        lock(&self.cache).record(items, report.run_time, report.threads);
    }

    /// Runs every work-group once, and says in `report` how. See [`Progress`] for rows and columns.
    ///
    /// # Safety
    /// As for [`Dispatch::run`], but for the variant's facts: `tuner` is from [`Self::find_code`].
    pub(super) unsafe fn run(
        &self,
        request: &Request<'_>,
        (tuner, mut forecast): (Arc<Tuner>, Forecast),
        launch: &Launch<'_>,
        report: &mut Report,
    ) -> Result<(), Stop> {
        let Shape { range, threads, .. } = request.plans.shape;
        let (items, may_wait) = (range.items() as f64, self.optimized.does.contains(Does::WAIT));
        let mut progress = Progress { plan: None, rows_done: 0, duration: Duration::ZERO };
        let (mut last, mut begun) = (None, report.started);
        loop {
            let nanoseconds = forecast.nanoseconds_per_item * items / threads as f64;
            progress.duration = Duration::from_nanos(nanoseconds as u64 + 1);
            let turn = tuner.turn(request, progress, last.as_ref());
            let (plan, code, from) = (turn.plan, &turn.code, progress.rows_done);
            let column = plan.groups().div_ceil(threads as u64);
            // Groups that wait for each other have to be started together.
            let to = turn.rows.filter(|_| !may_wait).map_or(column, |rows| column.min(from + rows));
            let extended = (!code.hidden.is_empty())
                .then(|| plan.words(request.words, code.hidden.iter().copied()));
            let (arguments, objects) =
                extended.as_ref().map_or((launch.arguments, launch.objects), |it| (&it.0, &it.1));
            let dispatch =
                Dispatch::new(&code.compiled, &self.optimized, request.settings, forecast);
            let mut dispatch = Dispatch { threads, memory: request.memory, ..dispatch };
            let parts = &plan.parts[..if to == column { plan.parts.len() } else { 1 }];
            if turn.is_timed() {
                begun = Instant::now();
            }
            for (index, &geometry) in parts.iter().enumerate() {
                let rows = (index == 0 && (from, to) != (0, column)).then_some(from..to);
                let planned = launch.guard.map(|guard| Planned(guard, plan));
                let guard = planned.as_ref().map(|it| it as &dyn Guard);
                let launch = Launch { geometry, arguments, objects, guard, ..*launch };
                // SAFETY: the code fits this plan and these words, and our caller promises the rest.
                let outcome = unsafe { dispatch.run(&launch, rows) };
                dispatch.threads = outcome.map_err(|mut stop| {
                    if let Stop::Fault(fault) = &mut stop {
                        fault.work_item = plan.work_item(fault.work_item);
                    }
                    stop
                })?;
                report.threads = report.threads.max(dispatch.threads);
            }
            let (now, done) = (Instant::now(), items * (to - from) as f64 / column as f64);
            tuner.record(request, &turn, done, now - begun);
            report.is_first_run |= turn.is_new;
            if to == column {
                report.local_size = plan.local_size();
                // A rival on trial is not yet how the kernel runs.
                let best = turn.is_timed().then(|| tuner.best(request)).flatten();
                report.code = Some((tuner, best.unwrap_or(turn.code)));
                return Ok(());
            }
            forecast.nanoseconds_per_item = (now - begun).as_nanos() as f64 * threads as f64 / done;
            (progress.plan, progress.rows_done, last, begun) =
                (Some(plan), to, Some(turn.code), now);
        }
    }
}
