//! Compiles one strategy of a variant, and decides whether a launch may run the result.
//!
//! A [`Request`] describes a launch that needs code. An [`Order`] is a job for the compiler, and
//! gives a [`Code`]. [`Code::plan`] tests what that code assumes against a request.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cranecl_codegen::{
    Candidate, Compiled, Facts, Lanes, Strategy, Subject, Survey, Target, Variant, Wish,
};
use cranecl_ir::Module;
use cranecl_ir::analysis::Does;
use cranecl_ir::passes::reshape::{Form, Hidden};

use super::plan::{Plan, Plans};
use crate::argument::Words;
use crate::optimized::Optimized;
use crate::process::{between_forks, shielded};
use crate::symbols::{Announcement, announce};
use crate::{Error, Patience, Settings};

/// A launch that needs code.
pub(super) struct Request<'a> {
    pub(super) settings: &'a Settings,
    pub(super) plans: &'a Arc<Plans>,
    pub(super) words: &'a Words,
    /// The general variant with the facts that are cheap to test and rarely change.
    pub(super) basis: Variant,
    /// The bytes of scratch memory that all its threads may have together.
    pub(super) memory: usize,
}

pub(super) struct Code {
    _announcement: Announcement,
    pub(super) compiled: Compiled,
    pub(super) forms: Vec<Form>,
    /// The parameters that the forms have added.
    pub(super) hidden: Vec<Hidden>,
    /// The strategies that were open to it, best guess first.
    pub(super) candidates: Vec<Candidate>,
    pub(super) compile_time: Duration,
}

/// All that compiling takes, so that any thread can do it.
#[derive(Clone)]
pub(super) struct Order {
    pub(super) kernel: Arc<Optimized>,
    pub(super) plans: Arc<Plans>,
    /// The facts about the kernel's own parameters.
    pub(super) variant: Variant,
    /// Whether the local size, the global size and the offset are to be fixed.
    pub(super) fixes: [bool; 3],
    /// How far each pointer leads into its object, where that is to be fixed.
    pub(super) offsets: Vec<Option<u64>>,
    pub(super) wish: Wish,
}

/// The fully optimized variant with these settings and facts.
pub(crate) fn general_variant(settings: &Settings, facts: Facts) -> Variant {
    Variant {
        inline_only_barriers: settings.minimal_inlining,
        safety: settings.safety,
        interruptible: settings.is_interruptible(),
        plain_avx2: settings.plain_avx2,
        quick: false,
        facts,
    }
}

impl<'a> Request<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        plans: &'a Arc<Plans>,
        words: &'a Words,
        memory: usize,
    ) -> Self {
        let small = words.is_small(&plans.shape.range);
        let facts = Facts { small, alias_classes: Some(words.alias_classes()), ..Facts::default() };
        Self { settings, plans, words, basis: general_variant(settings, facts), memory }
    }
}

impl Code {
    pub(super) fn strategy(&self) -> Strategy {
        self.compiled.explanation().strategy
    }

    /// The scratch memory that each thread needs.
    pub(super) fn scratch_size(&self, plan: &Plan, words: &Words) -> usize {
        let sizes =
            plan.parts.iter().map(|it| self.compiled.scratch_size(it.local_size, &words.objects));
        sizes.max().unwrap_or(0)
    }

    /// The launch's plan for this code, if the code computes the right results with it.
    pub(super) fn plan<'a>(&self, request: &Request<'a>) -> Option<&'a Arc<Plan>> {
        let (plan, words) = (request.plans.of(self.strategy().lanes)?, request.words);
        let (variant, basis) = (self.compiled.variant(), &request.basis);
        let settings = |it: &Variant| (it.safety, it.interruptible, it.plain_avx2);
        let Facts { local_size, global_size, global_offset, small, alias_classes, values, objects } =
            &variant.facts;
        let geometry = [local_size, global_size, global_offset].into_iter().zip(plan.geometry());
        let agrees =
            |(known, actual): (&Option<u64>, u64)| known.is_none_or(|known| known == actual);
        let hidden = self.hidden.iter().map(|&hidden| plan.hidden_value(words, hidden));
        let keeps_classes = |assumed: &Vec<u32>| {
            let class = |index: u32| assumed.get(index as usize).copied().unwrap_or(index);
            let mut actual = (0..).zip(basis.facts.alias_classes.iter().flatten());
            actual.all(|(index, &first)| class(index) == class(first))
        };
        let fits = settings(variant) == settings(basis)
            && self.forms[..] == plan.forms[..]
            && (basis.facts.small || !small)
            && alias_classes.as_ref().is_none_or(keeps_classes)
            && geometry.into_iter().all(|(known, actual)| known.is_none() || *known == actual)
            && values.iter().zip(words.bits.iter().copied().chain(hidden)).all(agrees)
            && objects
                .iter()
                .zip(&words.objects)
                .all(|(known, actual)| known.is_none_or(|it| it == *actual));
        fits.then_some(plan)
    }
}

/// A kernel in the forms of one plan.
struct Reshaped<'a> {
    module: Cow<'a, Module>,
    hidden: Vec<Hidden>,
    variant: Variant,
    plan: &'a Plan,
}

/// `kernel` in these forms, with the parameters that they add.
pub(super) fn reshape<'a>(kernel: &'a Optimized, forms: &[Form]) -> (Cow<'a, Module>, Vec<Hidden>) {
    let mut module = Cow::Borrowed(&kernel.module);
    let hidden = forms.iter().flat_map(|form| form.apply(module.to_mut())).collect();
    (module, hidden)
}

/// Which lanes of work-items to survey in order to get `lanes`. The survey along x also lists the
/// strategies that run one work-item at a time.
pub(super) fn item_lanes(lanes: Lanes) -> Lanes {
    if lanes.are_items() { lanes } else { Lanes::X }
}

impl Order {
    /// Compiles the best guess among the strategies that come closest to the wish.
    pub(super) fn compile(&self) -> Result<Code, Error> {
        // Scalar code is the quickest to compile, but sub-groups are far too slow without packets.
        let is_scalar = self.variant.quick
            && !self.wish.is_forcing()
            && self.kernel.hooks.cost_model.is_none()
            && !self.kernel.does.intersects(Does::SUB_GROUPS);
        let wish =
            Wish { lanes: self.wish.lanes.or(is_scalar.then_some(Lanes::Scalar)), ..self.wish };
        shielded(|| self.compile_within(wish, Instant::now()))?
    }

    /// As [`Self::compile`], for a caller that may stop waiting.
    pub(super) fn compile_patiently(&self, patience: &Patience) -> Result<Code, Error> {
        let order = self.clone();
        patience.run(move || order.compile())
    }

    fn compile_within(&self, wish: Wish, begun: Instant) -> Result<Code, Error> {
        self.survey(wish, &Target::host()?, |candidates, surveys| {
            let best = candidates[0].strategy;
            let has_best = |(survey, form): &(Survey<'_>, &Reshaped<'_>)| {
                survey.candidates()[0].strategy == best
                    && self.plans.of(best.lanes).is_some_and(|it| **it == *form.plan)
            };
            let Some((survey, form)) = surveys.into_iter().find(has_best) else {
                // The best strategy groups the work-items in another way.
                return Ok(Code { candidates, ..self.compile_within(best.into(), begun)? });
            };
            let (forms, hidden) = (form.plan.forms.to_vec(), form.hidden.clone());
            let compiled = between_forks(|| survey.compile())?;
            Ok(Code {
                _announcement: announce(compiled.symbols(), &form.module.files),
                compiled,
                forms,
                hidden,
                candidates,
                compile_time: begun.elapsed(),
            })
        })
    }

    /// The strategy that it would compile for `target`.
    pub(super) fn first_guess(&self, target: &Target) -> Result<Strategy, Error> {
        shielded(|| self.survey(self.wish, target, |candidates, _| Ok(candidates[0].strategy)))?
    }

    /// Gives `choose` the candidates of all plans, best guess first, and the survey of each plan.
    fn survey<T>(
        &self,
        wish: Wish,
        target: &Target,
        choose: impl FnOnce(Vec<Candidate>, Vec<(Survey<'_>, &Reshaped<'_>)>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let plans = &self.plans;
        let first = wish.lanes.filter(|&lanes| plans.of(lanes).is_some()).unwrap_or(Lanes::X);
        let is_open = wish.lanes.is_none() && wish.width != Some(1);
        let kinds = [first].into_iter().chain(plans.promising.iter().copied().filter(|_| is_open));
        let forms: Vec<_> =
            kinds.filter_map(|it| Some((it, self.reshaped(plans.of(it)?)?))).collect();
        let mut surveys = Vec::new();
        for (lanes, form) in &forms {
            let Reshaped { module, variant, plan, .. } = form;
            let (kernel, extent) = (&module.kernels[0], plans.extent(plan));
            let subject =
                Subject { module, kernel, variant, target, extent, hooks: &self.kernel.hooks };
            let items = item_lanes(*lanes);
            let wish = if *lanes == first { wish } else { Wish { lanes: Some(*lanes), ..wish } };
            let survey = subject.survey(items, wish)?;
            // A bundle's plan is only for lanes of work-groups, so it is dropped if they are refused.
            let is_bundled =
                survey.keeps_in_step() && survey.candidates()[0].strategy.lanes == items;
            surveys.extend((items != Lanes::Groups || is_bundled).then_some((survey, form)));
        }
        if surveys.is_empty() {
            return self.survey(Wish { lanes: Some(Lanes::X), ..wish }, target, choose);
        }
        let mut candidates: Vec<_> =
            surveys.iter().flat_map(|it| it.0.candidates()).copied().collect();
        candidates.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        choose(candidates, surveys)
    }

    /// None if the kernel cannot be given the plan's forms.
    fn reshaped<'a>(&'a self, plan: &'a Plan) -> Option<Reshaped<'a>> {
        plan.bundle().is_none_or(|it| it.suits(&self.kernel.module)).then_some(())?;
        let (module, hidden) = reshape(&self.kernel, &plan.forms);
        let mut variant = self.variant.clone();
        let (facts, geometry) = (&mut variant.facts, plan.geometry());
        [facts.local_size, facts.global_size, facts.global_offset] =
            [0, 1, 2].map(|index| geometry[index].filter(|_| self.fixes[index]));
        let params = module.functions[module.kernels[0].function].params.len();
        facts.values.resize(params - hidden.len(), None);
        facts.values.extend(hidden.iter().map(|&hidden| match hidden {
            Hidden::Offset(index) => *self.offsets.get(index as usize)?,
            Hidden::Whole(_) => {
                (self.fixes == [true; 3]).then(|| plan.hidden_value(&Words::default(), hidden))
            }
        }));
        Some(Reshaped { module, hidden, variant, plan })
    }
}
