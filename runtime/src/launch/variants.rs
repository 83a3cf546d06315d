//! Decides which code a launch runs, and when new code is worth compiling.
//!
//! A tiny first launch gets a quick variant. Once the work at hand or the time run so far repays a
//! compile, the kernel is specialized on what has not been seen to change.
//!
//! Invariant: apart from [`Specialization::Always`], a kernel is compiled a bounded number of times
//! for each set of settings, however its arguments change.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cranecl_codegen::{Compiled, Facts, Variant};

use super::grouping::Plan;
use crate::argument::{Role, Words};
use crate::optimized::Optimized;
use crate::process::shielded;
use crate::{Error, NdRange, Settings, Specialization};

/// Variants that a kernel keeps. The one unused for longest makes room.
const MOST_KEPT: usize = 32;
/// Compiles that may fix sizes and arguments. Later ones are general.
const MOST_SPECIALIZED: u32 = 8;
/// Compiles that may fix image formats, samplers, and the local size of a kernel with sub-groups.
const MOST_WITH_FORMATS: u32 = 256;
/// The run time in quick code that repays a full compile of a typical kernel.
const REPAYS_OPTIMIZING: Duration = Duration::from_millis(2);
/// The run time in fully optimized code that repays another compile.
const REPAYS_SPECIALIZING: Duration = Duration::from_millis(5);
/// The compile time that a kernel may spend on specializing before it has run for long.
const ALLOWANCE: Duration = Duration::from_millis(50);
/// How long a value that has changed once must stay before it is trusted again.
const SETTLING: Duration = Duration::from_millis(10);
/// A guess at the time of one IR instruction for one work-item, before anything is measured.
const NANOSECONDS_PER_INSTRUCTION: f64 = 0.3;

/// The code of one kernel, and the history of its launches.
#[derive(Default)]
pub(super) struct Variants {
    /// The most recently used first.
    kept: Vec<(Variant, Arc<Compiled>)>,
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

/// A launch that needs code.
pub(super) struct Request<'a> {
    pub(super) settings: &'a Settings,
    /// Code for sub-groups is far slower if it does not know that they lie within rows.
    pub(super) has_sub_groups: bool,
    pub(super) range: &'a NdRange,
    pub(super) plan: &'a Plan,
    pub(super) words: &'a Words,
}

/// The code for a launch.
pub(super) struct Choice {
    pub(super) code: Arc<Compiled>,
    pub(super) is_new: bool,
    /// What to expect, summed over threads.
    pub(super) nanoseconds_per_item: f64,
    /// Whether that was measured with the same sizes and arguments.
    pub(super) is_measured: bool,
}

/// The fully optimized variant with these settings and facts.
pub(crate) fn general_variant(settings: &Settings, facts: Facts) -> Variant {
    Variant {
        inline_only_barriers: settings.minimal_inlining,
        safety: settings.safety,
        interruptible: settings.is_interruptible(),
        width: settings.width,
        vector_bits: settings.vector_bits,
        plain_avx2: settings.plain_avx2,
        quick: false,
        facts,
    }
}

impl Variants {
    pub(super) fn choose(
        &mut self,
        optimized: &Optimized,
        request: &Request<'_>,
    ) -> Result<Choice, Error> {
        let guess = optimized.traits.cost * NANOSECONDS_PER_INSTRUCTION;
        let nanoseconds_per_item = self.nanoseconds_per_item.unwrap_or(guess);
        let has_changed = self.history.observe(request);
        // Other sizes and arguments may mean other trip counts, so the measurement says less.
        let expected =
            if has_changed { nanoseconds_per_item.max(guess / 16.0) } else { nanoseconds_per_item };
        let at_hand = Duration::from_nanos((expected * request.range.items() as f64) as u64);
        let basis = request.basis();
        let candidates =
            self.kept.iter().enumerate().filter(|(_, kept)| request.fits(&kept.0, &basis));
        let best = candidates.max_by_key(|(_, kept)| merit(&kept.0)).map(|(index, _)| index);
        let is_new = match (self.wanted(request, basis, best, at_hand), best) {
            (None, Some(index)) => {
                self.kept[..=index].rotate_right(1);
                false
            }
            (wanted, _) => {
                let general = || general_variant(request.settings, request.basis().facts);
                self.fetch(optimized, wanted.unwrap_or_else(general))?
            }
        };
        let is_measured = self.nanoseconds_per_item.is_some() && !has_changed;
        let code = self.kept[0].1.clone();
        Ok(Choice { code, is_new, nanoseconds_per_item: expected, is_measured })
    }

    pub(super) fn record(&mut self, items: u64, time: Duration, threads: usize) {
        self.history.clock += time;
        self.unrepaid += time;
        self.nanoseconds_per_item = Some(time.as_nanos() as f64 * threads as f64 / items as f64);
    }

    /// The variant to run, unless the best of those that fit will do.
    fn wanted(
        &mut self,
        request: &Request<'_>,
        mut variant: Variant,
        best: Option<usize>,
        at_hand: Duration,
    ) -> Option<Variant> {
        let best = best.map(|index| &self.kept[index].0);
        let mode = request.settings.specialization;
        let price = match best {
            // Specializing saves only a part of the run time.
            Some(best) if !best.quick => REPAYS_SPECIALIZING.max(4 * self.compile_time),
            // A kernel that has earned full optimization once does not go back to quick code.
            None if self.specialized_compiles > 0 => Duration::ZERO,
            _ => REPAYS_OPTIMIZING.max(self.compile_time),
        };
        let is_repaid = self.unrepaid + at_hand >= price;
        if mode == Specialization::Auto && best.is_some() && !is_repaid {
            return None;
        }
        if mode == Specialization::Always || self.compiles < MOST_WITH_FORMATS {
            variant.facts.values =
                request.values(|index| request.words.roles[index] == Role::Format);
            if request.has_sub_groups && mode != Specialization::Never {
                variant.facts.local_size = request.geometry()[0];
            }
        }
        match mode {
            Specialization::Never => {}
            Specialization::Always => request.specialize(&mut variant.facts, |_| true),
            Specialization::Auto if !is_repaid => variant.quick = true,
            Specialization::Auto => {
                self.unrepaid = Duration::ZERO;
                // A wrong guess forces another compile, which a large kernel can ill afford.
                let staked = self.compile_time * self.specialized_compiles;
                if self.specialized_compiles < MOST_SPECIALIZED
                    && staked <= ALLOWANCE + self.history.clock / 16
                {
                    request.specialize(&mut variant.facts, |fact| self.history.is_steady(fact));
                }
                if best.is_some_and(|best| merit(best) >= merit(&variant)) {
                    return None;
                }
                self.specialized_compiles += 1;
            }
        }
        Some(variant)
    }

    /// Puts `variant` first, and says whether it had to be compiled.
    fn fetch(&mut self, optimized: &Optimized, variant: Variant) -> Result<bool, Error> {
        if let Some(index) = self.kept.iter().position(|kept| kept.0 == variant) {
            self.kept[..=index].rotate_right(1);
            return Ok(false);
        }
        let begun = Instant::now();
        let (module, kernel) = (&optimized.module, optimized.kernel());
        let code = shielded(|| cranecl_codegen::compile(module, kernel, &variant).map(Arc::new))??;
        self.compile_time = begun.elapsed() * if variant.quick { 2 } else { 1 };
        self.compiles += 1;
        self.kept.truncate(MOST_KEPT - 1);
        self.kept.insert(0, (variant, code));
        Ok(true)
    }
}

/// Orders variants by how fast they can be expected to run.
fn merit(variant: &Variant) -> impl Ord + use<> {
    let Facts { local_size, global_size, global_offset, small, disjoint, values, sizes } =
        &variant.facts;
    let known = [local_size, global_size, global_offset].into_iter().flatten().count()
        + values.iter().chain(sizes).flatten().count();
    (!variant.quick, *small, *disjoint, known)
}

/// Something about a launch that a variant can know.
#[derive(Clone, Copy)]
enum Fact {
    LocalSize,
    GlobalSize,
    GlobalOffset,
    /// The value of an integer parameter, or the size behind a pointer.
    Word(usize),
}

impl Request<'_> {
    /// The general variant with the facts that are cheap to test and rarely change.
    fn basis(&self) -> Variant {
        let NdRange { offset, global, .. } = self.range;
        let small = (0..3).all(|axis| offset[axis] + global[axis] < Facts::SMALL)
            && self.words.objects.iter().all(|object| object.size < Facts::SMALL);
        let facts = Facts { small, disjoint: self.words.are_disjoint(), ..Facts::default() };
        general_variant(self.settings, facts)
    }

    /// The local size, global size and offset, if they are the same for the whole launch.
    fn geometry(&self) -> [Option<[u64; 3]>; 3] {
        let main = &self.plan.main;
        let sizes = [main.local_size, main.global_size, main.global_offset];
        sizes.map(|size| self.plan.rest.is_none().then_some(size))
    }

    /// Whether `variant` computes the right results for this launch.
    fn fits(&self, variant: &Variant, basis: &Variant) -> bool {
        let settings =
            |v: &Variant| (v.safety, v.interruptible, v.width, v.vector_bits, v.plain_avx2);
        let Facts { local_size, global_size, global_offset, small, disjoint, values, sizes } =
            &variant.facts;
        let geometry = [local_size, global_size, global_offset].into_iter().zip(self.geometry());
        let agrees = |known: &Option<u64>, actual| known.is_none_or(|known| known == actual);
        settings(variant) == settings(basis)
            && (basis.facts.small || !small)
            && (basis.facts.disjoint || !disjoint)
            && geometry.into_iter().all(|(known, actual)| known.is_none() || *known == actual)
            && values.iter().zip(&self.words.bits).all(|(known, &bits)| agrees(known, bits))
            && sizes
                .iter()
                .zip(&self.words.objects)
                .all(|(known, object)| agrees(known, object.size))
    }

    fn values(&self, is_known: impl Fn(usize) -> bool) -> Vec<Option<u64>> {
        self.words
            .bits
            .iter()
            .enumerate()
            .map(|(index, &bits)| is_known(index).then_some(bits))
            .collect()
    }

    /// Adds the facts of this launch that `is_steady` accepts.
    fn specialize(&self, facts: &mut Facts, is_steady: impl Fn(Fact) -> bool) {
        let [local_size, global_size, global_offset] = self.geometry();
        facts.local_size = facts.local_size.or(local_size.filter(|_| is_steady(Fact::LocalSize)));
        facts.global_size = global_size.filter(|_| is_steady(Fact::GlobalSize));
        facts.global_offset = global_offset.filter(|_| is_steady(Fact::GlobalOffset));
        let roles = &self.words.roles;
        facts.values = self.values(|index| match roles[index] {
            Role::Integer => is_steady(Fact::Word(index)),
            _ => facts.values.get(index).is_some_and(Option::is_some),
        });
        if self.settings.safety.tests_accesses() {
            let sizes = self.words.objects.iter().enumerate().map(|(index, object)| {
                let is_pointer = matches!(roles[index], Role::Memory | Role::Local);
                (is_pointer && is_steady(Fact::Word(index))).then_some(object.size)
            });
            facts.sizes = sizes.collect();
        }
    }
}

/// How each fact has changed from launch to launch.
#[derive(Default)]
struct History {
    /// The kernel's run time so far.
    clock: Duration,
    /// The three sizes of the geometry, then the words.
    facts: Vec<Seen>,
}

struct Seen {
    value: [u64; 3],
    changes: u32,
    /// The clock when it took that value.
    since: Duration,
}

impl History {
    /// Says whether anything differs from the last launch.
    fn observe(&mut self, request: &Request<'_>) -> bool {
        let Words { bits, objects, roles, .. } = request.words;
        let words = roles.iter().enumerate().map(|(index, role)| match role {
            Role::Integer => [bits[index], 0, 0],
            _ => [objects[index].size, 0, 0],
        });
        let values = request.geometry().into_iter().map(Option::unwrap_or_default).chain(words);
        let (since, mut has_changed) = (self.clock, false);
        for (index, value) in values.enumerate() {
            match self.facts.get_mut(index) {
                None => self.facts.push(Seen { value, changes: 0, since }),
                Some(seen) if seen.value != value => {
                    *seen = Seen { value, changes: seen.changes.saturating_add(1), since };
                    has_changed = true;
                }
                Some(_) => {}
            }
        }
        has_changed
    }

    /// Whether a fact is likely to stay. Each change makes it wait four times as long to be trusted.
    fn is_steady(&self, fact: Fact) -> bool {
        let seen = &self.facts[match fact {
            Fact::LocalSize => 0,
            Fact::GlobalSize => 1,
            Fact::GlobalOffset => 2,
            Fact::Word(index) => 3 + index,
        }];
        seen.changes.checked_sub(1).is_none_or(|earlier| {
            self.clock - seen.since >= SETTLING.saturating_mul(4_u32.saturating_pow(earlier))
        })
    }
}
