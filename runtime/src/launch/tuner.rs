//! Tries the rival strategies of one variant on shares of real launches, and keeps the best.
//!
//! One rival at a time is compiled in the background and then given a [`Trial`]. No work-item runs
//! twice: each share's results are the launch's. Before the next rival, the kernel has to run for
//! several times what the last one cost, which bounds the share of time that tuning takes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cranecl_codegen::{Candidate, Lanes, Strategy};

use super::background::Pending;
use super::code::{Code, Order, Request};
use super::plan::Plan;
use super::trial::Trial;
use crate::Tuning;
use crate::process::lock;

/// The least run time between two rivals.
const LEAST_PAUSE: Duration = Duration::from_millis(8);
/// Before the next rival, the kernel runs for this many times what the last one cost.
const REPAYMENT: u32 = 6;
/// The rivals in one round.
const MOST_RIVALS: usize = 10;
/// A rival is tried unless it is expected to take this many times as long as the best.
const HOPELESS: f64 = 1.8;
/// How far the cost model may be wrong about a kind of lanes that has not been timed.
const DOUBT: f64 = 4.0;
/// How long a share lasts in a trial.
const TRIAL_SHARE: Duration = Duration::from_micros(600);
/// How long it lasts between trials, so that a long launch notices when the next rival is ready.
const IDLE_SHARE: Duration = Duration::from_millis(15);
/// The usual floor on the work-groups in a share, for each thread. Threads idle at the end of each share.
const LEAST_SHARE: u64 = 8;
/// Another round starts when launches are this many times larger, smaller, slower or faster.
const MUCH: f64 = 3.0;

/// One variant, in the strategies that have been compiled for it.
pub(super) struct Tuner {
    pub(super) order: Order,
    /// The first guess.
    first: Arc<Code>,
    state: Mutex<State>,
}

/// A strategy, and what is known of its speed.
#[derive(Clone, Copy, Debug)]
pub struct Rival {
    /// The strategy.
    pub strategy: Strategy,
    /// Its time over that of the strategy that ran, as the cost model has it.
    pub expected: f64,
    /// The same as it was measured, if it has been.
    pub measured: Option<f64>,
}

struct State {
    best: Arc<Code>,
    /// For each of the first guess's candidates, its time over that of `best`.
    measured: Vec<Option<f64>>,
    phase: Phase,
    /// The run time so far.
    clock: Duration,
    /// The run time at which the next rival may be compiled.
    due: Duration,
    /// Running means of the logarithms of a launch's work-items and of its time for each.
    level: [f64; 2],
    random: fastrand::Rng,
    /// Whether no launch has run `best` yet.
    is_new: bool,
}

enum Phase {
    Waiting,
    /// The index of a candidate, and its code to come.
    Compiling(usize, Pending),
    Trying(usize, Arc<Code>, Trial),
    /// No rival is left to try. Holds [`State::level`] as it was then.
    Settled([f64; 2]),
}

/// How far a launch has come. Its work-groups are dealt out to columns, one for each thread, and
/// each share is the same rows of all columns.
#[derive(Clone, Copy)]
pub(super) struct Progress<'a> {
    /// The plan that its earlier shares followed.
    pub(super) plan: Option<&'a Arc<Plan>>,
    pub(super) rows_done: u64,
    /// How long all of it is expected to take.
    pub(super) duration: Duration,
}

/// The next share of a launch.
pub(super) struct Turn<'a> {
    pub(super) code: Arc<Code>,
    pub(super) plan: &'a Arc<Plan>,
    /// How many rows; all that are left if `None`.
    pub(super) rows: Option<u64>,
    /// In a trial, whether it is the rival that runs.
    side: Option<bool>,
    /// Whether this is the first use of the best code.
    pub(super) is_new: bool,
}

impl Tuner {
    pub(super) fn new(order: Order, first: Arc<Code>) -> Self {
        let mut state = State {
            best: first.clone(),
            measured: Vec::new(),
            phase: Phase::Waiting,
            clock: Duration::ZERO,
            due: LEAST_PAUSE.max(REPAYMENT * first.compile_time),
            level: [0.0; 2],
            random: fastrand::Rng::with_seed(0),
            is_new: true,
        };
        state.start_round(&first.candidates);
        Self { order, first, state: Mutex::new(state) }
    }

    pub(super) fn fits(&self, request: &Request<'_>) -> bool {
        self.order.wish == request.settings.strategy && self.first.plan(request).is_some()
    }

    /// The scratch memory that each thread needs for the first guess, in a launch that it fits.
    pub(super) fn scratch_size(&self, request: &Request<'_>) -> usize {
        self.first.plan(request).map_or(0, |plan| self.first.scratch_size(plan, request.words))
    }

    fn tuning(&self, request: &Request<'_>) -> Tuning {
        let is_restless = matches!(request.settings.tuning, Tuning::Restless(_));
        let is_fixed = self.order.wish.is_forcing() || self.order.variant.quick && !is_restless;
        if is_fixed { Tuning::Off } else { request.settings.tuning }
    }

    /// The next share of a launch that the variant fits. `last` is the code of the share before.
    pub(super) fn turn<'a>(
        &self,
        request: &Request<'a>,
        progress: Progress<'a>,
        last: Option<&Arc<Code>>,
    ) -> Turn<'a> {
        let (tuning, mut state) = (self.tuning(request), lock(&self.state));
        if let Some(pending) = self.advance(&mut state, request, tuning) {
            drop(state);
            pending.start(tuning != Tuning::Auto);
            state = lock(&self.state);
            state.receive();
        }
        let usable = |code: &Arc<Code>| {
            let plan = code.plan(request)?;
            (request.memory == usize::MAX
                || code.scratch_size(plan, request.words) <= request.memory)
                .then_some(())?;
            progress.plan.is_none_or(|it| Arc::ptr_eq(it, plan)).then(|| (code.clone(), plan))
        };
        let preferred = (tuning != Tuning::Off).then_some(&state.best);
        let (code, plan) =
            (preferred.into_iter().chain(last).chain([&self.first]).find_map(usable))
                .expect("the first guess or the last share's code fits");
        let is_best = Arc::ptr_eq(&code, &state.best);
        let is_new = is_best && std::mem::take(&mut state.is_new);
        let mut turn = Turn { code, plan, rows: None, side: None, is_new };

        let column = plan.groups().div_ceil(request.plans.shape.threads as u64);
        let share = |time: Duration, least: u64| {
            let rows = (column as f64 * time.div_duration_f64(progress.duration)) as u64;
            Some(rows.max(least)).filter(|rows| rows.saturating_mul(4) <= column)
        };
        let State { phase, random, .. } = &mut *state;
        match phase {
            _ if tuning == Tuning::Off => {}
            Phase::Trying(_, rival, trial)
                if is_best && let Some((rival, other)) = usable(rival) =>
            {
                // With few long groups, idle threads cost less than a whole launch of a slow rival.
                let least = (column / 8).clamp(1, LEAST_SHARE);
                turn.rows = share(TRIAL_SHARE, least).filter(|_| Arc::ptr_eq(plan, other));
                if turn.rows.is_some()
                    || progress.rows_done == 0
                    || matches!(tuning, Tuning::Restless(_))
                {
                    turn.side = Some(trial.is_rivals_turn(random.bool()));
                }
                if turn.side == Some(true) {
                    (turn.code, turn.plan) = (rival, other);
                }
            }
            Phase::Waiting | Phase::Compiling(..) => turn.rows = share(IDLE_SHARE, LEAST_SHARE),
            Phase::Trying(..) | Phase::Settled(_) => {}
        }
        if matches!(tuning, Tuning::Restless(_)) {
            turn.rows = Some(random.u64(1..=column.div_ceil(2)));
        }
        turn
    }

    /// Moves on to the next rival if it is time to, and gives it to be compiled.
    fn advance(&self, state: &mut State, request: &Request<'_>, tuning: Tuning) -> Option<Pending> {
        state.receive();
        let is_due = state.clock >= state.due || tuning != Tuning::Auto;
        if tuning == Tuning::Off || !matches!(state.phase, Phase::Waiting) || !is_due {
            return None;
        }
        let candidates = &self.first.candidates;
        let next = match tuning {
            Tuning::Restless(seed) => {
                state.random.seed(seed ^ state.random.get_seed());
                let untried = (0..candidates.len()).filter(|&it| state.measured[it].is_none());
                state.random.choice(untried.collect::<Vec<_>>()).filter(|_| state.tried() < 3)
            }
            _ => state.most_promising(candidates),
        };
        let Some(index) = next else {
            state.phase = Phase::Settled(state.level);
            state.due = 4 * state.clock;
            return None;
        };
        let (wish, plans) = (candidates[index].strategy.into(), request.plans.clone());
        let pending = Pending::new(Order { wish, plans, ..self.order.clone() });
        state.phase = Phase::Compiling(index, pending.clone());
        Some(pending)
    }

    /// Notes that a share of so many work-items took `time`.
    pub(super) fn record(
        &self,
        request: &Request<'_>,
        turn: &Turn<'_>,
        items: f64,
        time: Duration,
    ) {
        let tuning = self.tuning(request);
        if tuning == Tuning::Off {
            return;
        }
        let state = &mut *lock(&self.state);
        let level =
            [request.plans.shape.range.items() as f64, time.as_secs_f64().max(1e-9) / items];
        let weight = if state.clock.is_zero() { 1.0 } else { 0.05 };
        for (mean, now) in state.level.iter_mut().zip(level) {
            *mean += weight * (now.ln() - *mean);
        }
        state.clock += time;
        match (&mut state.phase, turn.side) {
            (Phase::Trying(_, rival, trial), Some(is_rival))
                if Arc::ptr_eq(rival, &turn.code) == is_rival =>
            {
                trial.record(is_rival, items, time);
                let verdict = match tuning {
                    Tuning::Restless(_) => is_rival.then(|| (1.0, state.random.bool())),
                    _ => trial.verdict(),
                };
                verdict.into_iter().for_each(|(ratio, wins)| state.conclude(ratio, wins));
            }
            // The launches no longer suit the rival.
            (Phase::Trying(..), None) if state.clock > 4 * state.due => {
                state.conclude(f64::INFINITY, false)
            }
            (Phase::Settled(then), _)
                if state.clock >= state.due
                    && then
                        .iter()
                        .zip(state.level)
                        .any(|(then, now)| (now - then).abs() > MUCH.ln()) =>
            {
                state.start_round(&self.first.candidates);
            }
            _ => {}
        }
    }

    /// The best code so far, for a launch with these settings.
    pub(super) fn best(&self, request: &Request<'_>) -> Option<Arc<Code>> {
        (self.tuning(request) != Tuning::Off).then(|| lock(&self.state).best.clone())
    }

    /// Every candidate, with its time over that of `own`.
    pub(super) fn rivals(&self, own: Strategy) -> Vec<Rival> {
        let (candidates, state) = (&self.first.candidates, lock(&self.state));
        let index = candidates.iter().position(|it| it.strategy == own).unwrap_or(0);
        let describe = |(candidate, measured): (&Candidate, &Option<f64>)| Rival {
            strategy: candidate.strategy,
            expected: candidate.cost / candidates[index].cost,
            measured: measured
                .zip(state.measured[index])
                .map(|(it, own)| it / own)
                .filter(|it| it.is_finite()),
        };
        candidates.iter().zip(&state.measured).map(describe).collect()
    }
}

impl State {
    fn start_round(&mut self, candidates: &[Candidate]) {
        let best =
            candidates.iter().position(|it| it.strategy == self.best.strategy()).unwrap_or(0);
        self.measured = (0..candidates.len()).map(|index| (index == best).then_some(1.0)).collect();
        self.phase = Phase::Waiting;
    }

    fn tried(&self) -> usize {
        self.measured.iter().flatten().count()
    }

    /// The untried candidate that looks best. The model's guess for each is corrected by how wrong
    /// it was about the most similar one that has been timed.
    fn most_promising(&self, candidates: &[Candidate]) -> Option<usize> {
        let timed =
            || candidates.iter().zip(&self.measured).filter_map(|(it, time)| Some((it, (*time)?)));
        let expected = |index: usize| {
            let Candidate { strategy: own, cost } = candidates[index];
            let steps = |other: &Strategy| {
                let apart = |a: u16, b: u16| a.ilog2().abs_diff(b.ilog2());
                apart(own.width.into(), other.width.into())
                    + apart(own.vector_bits, other.vector_bits)
                    + apart(own.rows.into(), other.rows.into())
                    + u32::from(own.block != other.block)
            };
            let alike = timed().filter(|(it, _)| it.strategy.lanes == own.lanes);
            match alike.min_by(|a, b| {
                steps(&a.0.strategy).cmp(&steps(&b.0.strategy)).then(a.1.total_cmp(&b.1))
            }) {
                Some((similar, time)) => cost / similar.cost * time,
                None => {
                    // Lanes from a loop leave all other code scalar, so they err as scalar code does.
                    let is_serial = |lanes| matches!(lanes, Lanes::Scalar | Lanes::Loop);
                    let is_kin =
                        |it: &Candidate| is_serial(it.strategy.lanes) && is_serial(own.lanes);
                    let kin = timed().filter(|(it, _)| is_kin(it));
                    let scaled = |(it, time): (&Candidate, f64)| cost / it.cost * time;
                    match kin.map(scaled).reduce(f64::min) {
                        Some(time) => time / DOUBT.sqrt(),
                        None => timed().map(scaled).fold(f64::MAX, f64::min) / DOUBT,
                    }
                }
            }
        };
        let untried = (0..candidates.len()).filter(|&index| self.measured[index].is_none());
        let (index, time) =
            untried.map(|it| (it, expected(it))).min_by(|a, b| a.1.total_cmp(&b.1))?;
        (time < HOPELESS && self.tried() <= MOST_RIVALS).then_some(index)
    }

    /// Starts the trial of a rival whose code has arrived.
    fn receive(&mut self) {
        if let Phase::Compiling(index, ref pending) = self.phase
            && let Some(outcome) = pending.outcome()
        {
            self.measured[index] = Some(f64::INFINITY);
            self.phase =
                outcome.map_or(Phase::Waiting, |it| Phase::Trying(index, it, Trial::default()));
            self.due = self.due.max(self.clock);
        }
    }

    fn conclude(&mut self, ratio: f64, wins: bool) {
        let Phase::Trying(index, rival, trial) = std::mem::replace(&mut self.phase, Phase::Waiting)
        else {
            return;
        };
        // The trial itself was run time that counts toward the next.
        self.due += LEAST_PAUSE.max(REPAYMENT * (rival.compile_time + trial.loss));
        self.measured[index] = Some(ratio);
        if wins {
            self.measured.iter_mut().flatten().for_each(|time| *time /= ratio);
            (self.best, self.is_new) = (rival, true);
        }
    }
}

impl Turn<'_> {
    /// Whether it is part of a trial.
    pub(super) fn is_timed(&self) -> bool {
        self.side.is_some()
    }
}
