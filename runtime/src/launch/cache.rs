//! Keeps a kernel's variants, and decides when another is worth compiling. It compiles nothing itself.
//!
//! A tiny first launch gets a quick variant. Once the work at hand or the time run so far repays a
//! compile, the kernel is specialized on what has not been seen to change.
//!
//! Invariant: apart from [`Specialization::Always`], a kernel is specialized a bounded number of
//! times for each set of settings, however its arguments change.

use std::sync::Arc;
use std::time::Duration;

use cranecl_codegen::{Facts, Variant};
use cranecl_ir::analysis::Does;

use super::background::Pending;
use super::code::{Code, Order, Request};
use super::history::{Fact, History};
use super::plan::{Plans, Shape};
use super::tuner::Tuner;
use crate::Specialization;
use crate::argument::Role;
use crate::optimized::Optimized;

/// Variants that a kernel keeps. The one unused for longest makes room.
const MOST_KEPT: usize = 32;
/// Compiles that may fix sizes and arguments, or which buffers overlap. Later ones are general.
const MOST_SPECIALIZED: u32 = 8;
/// Compiles that may fix image formats, samplers, and the local size of a kernel with sub-groups.
const MOST_WITH_FORMATS: u32 = 256;
/// The run time in quick code that repays a full compile of a typical kernel.
const REPAYS_OPTIMIZING: Duration = Duration::from_millis(2);
/// The run time in fully optimized code that repays another compile.
const REPAYS_SPECIALIZING: Duration = Duration::from_millis(5);
/// The compile time that a kernel may spend on specializing before it has run for long.
const ALLOWANCE: Duration = Duration::from_millis(50);
/// A guess at the time of one IR instruction for one work-item, before anything is measured.
const NANOSECONDS_PER_INSTRUCTION: f64 = 0.3;

/// The code of one kernel, and the history of its launches.
#[derive(Default)]
pub(super) struct Cache {
    /// The strategies of each variant, the most recently used first.
    kept: Vec<Arc<Tuner>>,
    /// A better variant that is being compiled.
    pending: Option<Pending>,
    /// The plans of the last launch, kept because choosing work-groups takes microseconds.
    plans: Option<Arc<Plans>>,
    history: History,
    compiles: u32,
    specialized_compiles: u32,
    /// How long a full compile takes, judged by the last compile.
    compile_time: Duration,
    /// The time run since compiling was last considered.
    unrepaid: Duration,
    /// From the last launch, summed over its threads.
    nanoseconds_per_item: Option<f64>,
}

/// What a launch is to do about its code.
#[expect(clippy::large_enum_variant, reason = "it is only returned, and never stored")]
pub(super) enum Choice {
    /// Run this, and start compiling that.
    Run(Arc<Tuner>, Option<Pending>),
    /// Compile this first, and [`Cache::add`] it.
    Compile(Order),
}

/// How long a launch will take.
#[derive(Clone, Copy)]
pub(super) struct Forecast {
    /// Summed over threads.
    pub(super) nanoseconds_per_item: f64,
    /// Whether that was measured with the same sizes and arguments.
    pub(super) is_measured: bool,
}

impl Optimized {
    /// The forecast from the time of each work-item, if that has been measured.
    pub(super) fn forecast(&self, measured: Option<f64>) -> Forecast {
        let guess = self.cost * NANOSECONDS_PER_INSTRUCTION;
        Forecast {
            nanoseconds_per_item: measured.unwrap_or(guess),
            is_measured: measured.is_some(),
        }
    }
}

impl Cache {
    pub(super) fn plans(&mut self, kernel: &Optimized, shape: Shape) -> Arc<Plans> {
        let last = self.plans.take().filter(|plans| plans.shape == shape);
        self.plans.insert(last.unwrap_or_else(|| Arc::new(Plans::new(kernel, shape)))).clone()
    }

    pub(super) fn choose(
        &mut self,
        kernel: &Arc<Optimized>,
        request: &Request<'_>,
    ) -> (Choice, Forecast) {
        if let Some(outcome) = self.pending.as_ref().and_then(Pending::outcome)
            && let (Some(pending), Some(code)) = (self.pending.take(), outcome)
        {
            self.add(Order::clone(&pending.order), code);
        }
        let guess = kernel.forecast(None).nanoseconds_per_item;
        let last = self.nanoseconds_per_item.unwrap_or(guess);
        let has_changed = self.history.observe(request);
        let forecast = Forecast {
            // Other sizes and arguments may mean other trip counts, so the measurement says less.
            nanoseconds_per_item: if has_changed { last.max(guess / 16.0) } else { last },
            is_measured: self.nanoseconds_per_item.is_some() && !has_changed,
        };
        let items = request.plans.shape.range.items() as f64;
        let at_hand = Duration::from_nanos((forecast.nanoseconds_per_item * items) as u64);
        let fitting = self.kept.iter().enumerate().filter(|(_, tuner)| tuner.fits(request));
        let best = fitting.max_by_key(|(_, tuner)| merit(&tuner.order)).map(|(index, _)| index);
        let Some(index) = best else {
            return (Choice::Compile(self.order(kernel, request, None, at_hand)), forecast);
        };
        self.kept[..=index].rotate_right(1);
        let tuner = self.kept[0].clone();
        let (is_quick, price) = (tuner.order.variant.quick, self.price(Some(&tuner.order)));
        let is_due = match request.settings.specialization {
            Specialization::Auto if self.pending.is_some() => at_hand >= 4 * price,
            Specialization::Auto => self.unrepaid + at_hand >= price,
            Specialization::Never => is_quick,
            Specialization::Always => true,
        };
        let order = is_due.then(|| self.order(kernel, request, Some(&tuner.order), at_hand));
        let choice = match order.filter(|order| merit(order) > merit(&tuner.order)) {
            Some(order)
                if at_hand >= price || request.settings.specialization != Specialization::Auto =>
            {
                self.pending = None;
                Choice::Compile(order)
            }
            Some(order) => {
                Choice::Run(tuner, Some(self.pending.insert(Pending::new(order)).clone()))
            }
            None => Choice::Run(tuner, None),
        };
        (choice, forecast)
    }

    pub(super) fn add(&mut self, order: Order, code: Arc<Code>) -> Arc<Tuner> {
        self.compile_time = code.compile_time * if order.variant.quick { 2 } else { 1 };
        self.compiles += 1;
        self.specialized_compiles += u32::from(!order.variant.quick);
        self.kept.truncate(MOST_KEPT - 1);
        self.kept.insert(0, Arc::new(Tuner::new(order, code)));
        self.kept[0].clone()
    }

    pub(super) fn record(&mut self, items: u64, time: Duration, threads: usize) {
        self.history.clock += time;
        self.unrepaid += time;
        self.nanoseconds_per_item = Some(time.as_nanos() as f64 * threads as f64 / items as f64);
    }

    /// The run time that repays a full compile, if `present` is the best code that fits.
    fn price(&self, present: Option<&Order>) -> Duration {
        match present {
            // Specializing saves only a part of the run time.
            Some(order) if !order.variant.quick => REPAYS_SPECIALIZING.max(4 * self.compile_time),
            // A kernel that has earned full optimization once does not go back to quick code.
            None if self.specialized_compiles > 0 => Duration::ZERO,
            _ => REPAYS_OPTIMIZING.max(self.compile_time),
        }
    }

    /// The variant that is worth compiling now. `at_hand` is the forecast time of this launch.
    pub(super) fn order(
        &mut self,
        kernel: &Arc<Optimized>,
        request: &Request<'_>,
        present: Option<&Order>,
        at_hand: Duration,
    ) -> Order {
        let (mode, words) = (request.settings.specialization, request.words);
        let mut variant = request.basis.clone();
        variant.quick =
            mode == Specialization::Auto && self.unrepaid + at_hand < self.price(present);
        // If a value that the code assumes changes, the kernel is compiled again. So the time spent
        // on such guesses is limited to an allowance and a share of the run time.
        let staked = self.compile_time * self.specialized_compiles;
        let may_guess = mode == Specialization::Auto
            && !variant.quick
            && self.specialized_compiles < MOST_SPECIALIZED
            && staked <= ALLOWANCE + self.history.clock / 16;
        let is_always = mode == Specialization::Always;
        let fixes = |fact| is_always || may_guess && self.history.is_steady(fact);
        let fixes_formats = is_always || self.compiles < MOST_WITH_FORMATS;
        let fixed = |number: &dyn Fn(usize, Role) -> Option<u64>| {
            words.roles.iter().enumerate().map(|(index, &role)| number(index, role)).collect()
        };
        let facts = &mut variant.facts;
        facts.values = fixed(&|index, role| {
            let is_fixed = role == Role::Format && fixes_formats
                || role == Role::Integer && fixes(Fact::Word(index));
            is_fixed.then_some(words.bits[index])
        });
        let is_steady_pointer =
            |index, role| matches!(role, Role::Memory | Role::Local) && fixes(Fact::Word(index));
        if variant.safety.tests_accesses() {
            let objects = words.roles.iter().zip(&words.objects).enumerate();
            facts.objects = objects
                .map(|(it, (&role, &object))| is_steady_pointer(it, role).then_some(object))
                .collect();
        }
        let offsets = fixed(&|it, role| is_steady_pointer(it, role).then(|| words.offset(it)));
        let is_late = !is_always && self.compiles >= MOST_SPECIALIZED;
        facts.alias_classes.take_if(|classes| is_late && !classes.is_empty());
        let mut fixes = [0, 1, 2].map(|index| fixes(Fact::Geometry(index)));
        // Code for sub-groups is far slower if it does not know that they lie within rows.
        fixes[0] |= fixes_formats
            && mode != Specialization::Never
            && kernel.does.intersects(Does::SUB_GROUPS);
        if !variant.quick {
            self.unrepaid = Duration::ZERO;
        }
        let (kernel, plans, wish) =
            (kernel.clone(), request.plans.clone(), request.settings.strategy);
        Order { kernel, plans, variant, fixes, offsets, wish }
    }
}

/// Orders variants by how fast they can be expected to run.
fn merit(order: &Order) -> impl Ord + use<> {
    let Variant { quick, facts: Facts { small, alias_classes, values, objects, .. }, .. } =
        &order.variant;
    let sharing =
        |classes: &Vec<u32>| (0..).zip(classes).filter(|&(index, &class)| index != class).count();
    let apartness = alias_classes.as_ref().map(|classes| std::cmp::Reverse(sharing(classes)));
    let geometry = order.fixes.iter().zip(order.plans.along_x().geometry());
    let known = geometry.filter(|(fixes, size)| **fixes && size.is_some()).count()
        + values.iter().flatten().count()
        + objects.iter().flatten().count();
    (!quick, *small, apartness, known)
}
