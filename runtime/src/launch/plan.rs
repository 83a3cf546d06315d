//! Turns an NDRange into what is run: the form of the kernel, and the work-groups of each part.
//!
//! A plan is a pure value. It depends on what the lanes hold, so a launch has up to four.

use std::sync::Arc;

use cranecl_codegen::{Extent, Facts, Lanes};
use cranecl_ir::analysis::Does;
use cranecl_ir::passes::reshape::{Bundle, Form, Hidden};
use cranecl_ir::{Geometry, Object, Query};
use smallvec::{SmallVec, smallvec};

use super::grouping::{self, Regrouping};
use super::parts;
use crate::NdRange;
use crate::argument::Words;
use crate::optimized::{COOPERATION, Optimized};

/// Rows shorter than this leave most lanes idle.
const NARROW: u64 = 8;
/// A launch of fewer work-items keeps the kernel as it is.
const WORTH_RESHAPING: u64 = 32;
/// The numbers of groups that a bundle may have.
const BUNDLES: [u64; 4] = [64, 32, 16, 8];
/// The most work-items in a group that is bundled.
const MOST_BUNDLED: u64 = 64;
/// A launch of so few work-items has its work in their loops.
const FEW_ITEMS: u64 = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Plan {
    /// The rewrites that make the kernel fit the parts, in order.
    pub(super) forms: SmallVec<[Form; 2]>,
    /// They run one after another. All but the first are small.
    pub(super) parts: SmallVec<[Geometry; 1]>,
    /// The range of which they are parts.
    whole: Geometry,
}

/// What a launch's plans follow from, besides the kernel.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub(super) range: NdRange,
    pub(super) threads: usize,
    has_offsets: bool,
    /// See [`Bundle::arguments`]. None if there are too many.
    local_arguments: Option<[u32; Bundle::MOST_ARGUMENTS]>,
}

impl Shape {
    pub(super) fn new(range: NdRange, threads: usize, words: &Words) -> Self {
        let mut sizes = words.local_sizes().map(|size| size as u32);
        let local_arguments =
            Some(std::array::from_fn(|_| sizes.next().unwrap_or(0))).filter(|_| sizes.count() == 0);
        Self { range, threads, has_offsets: !words.offsets.is_empty(), local_arguments }
    }
}

/// A launch's plan for each kind of lanes. Equal ones are the same `Arc`.
pub(super) struct Plans {
    pub(super) shape: Shape,
    x: Arc<Plan>,
    y: Option<Arc<Plan>>,
    groups: Option<Arc<Plan>>,
    single: Arc<Plan>,
    /// Which of [`Lanes::Y`] and [`Lanes::Groups`] are surveyed even if nobody asks for them.
    pub(super) promising: SmallVec<[Lanes; 2]>,
}

impl Plan {
    /// The groups as they were given. `shape`'s range is checked and not empty.
    pub(super) fn as_given(shape: &Shape) -> Self {
        let whole = grouping::as_given(&shape.range);
        let mut plan = Self { forms: SmallVec::new(), parts: smallvec![whole], whole };
        plan.forms.extend(shape.has_offsets.then_some(Form::Offset));
        if !shape.range.is_uniform() {
            plan.forms.push(Form::Part);
            plan.parts = parts::split(whole).into_iter().collect();
        }
        plan
    }

    /// None if `lanes` cannot be had.
    fn new(kernel: &Optimized, shape: &Shape, lanes: Lanes) -> Option<Self> {
        let (mut range, does) = (shape.range, kernel.does);
        let mut sees_groups = kernel.sees_groups();
        let is_transposed = lanes == Lanes::Y;
        if is_transposed && (range.dimensions < 2 || does.intersects(Does::SUB_GROUPS | Does::WAIT))
        {
            return None;
        } else if sees_groups && !range.is_uniform() {
            return (!is_transposed).then(|| Self::as_given(shape));
        }
        let mut forms = SmallVec::from_iter(shape.has_offsets.then_some(Form::Offset));
        let mut asks = Does::EXTENT_QUERY;
        range.local = sees_groups.then(|| grouping::as_given(&range).local_size);
        if let Some(local @ [..NARROW, _, _]) = range.local
            && !does.intersects(COOPERATION)
            && range.items() >= WORTH_RESHAPING
        {
            forms.push(Form::Ungrouped(local));
            (sees_groups, asks) = (false, asks | Does::GROUP_QUERY);
        }
        if is_transposed {
            forms.push(Form::Transposed);
            for sizes in [&mut range.global, &mut range.offset].into_iter().chain(&mut range.local)
            {
                sizes.swap(0, 1);
            }
        }
        let whole = grouping::as_given(&range);
        if sees_groups {
            return Some(Self { forms, parts: smallvec![whole], whole });
        }
        let how = Regrouping {
            threads: shape.threads as u64,
            has_loops: does.contains(Does::LOOP),
            has_packets: lanes.are_items(),
            is_divisible: !kernel.callees_do.intersects(asks),
        };
        let (main, rest) = grouping::regroup(&range, how);
        forms.extend((rest.is_some() && does.intersects(asks)).then_some(Form::Divisible));
        Some(Self { forms, parts: [main].into_iter().chain(rest).collect(), whole })
    }

    /// The plan for [`Lanes::Groups`], if the work-items of a group share nothing but local memory and barriers.
    fn bundled(kernel: &Optimized, shape: &Shape) -> Option<Self> {
        let (mut plan, does) = (Self::as_given(shape), kernel.does);
        let Geometry { global_size: [width, height, depth], local_size, .. } = plan.whole;
        let may_bundle = !does.intersects(Does::SUB_GROUPS | Does::WAIT)
            && does.intersects(COOPERATION)
            && shape.range.is_uniform()
            && height.saturating_mul(local_size[0]).saturating_add(shape.range.offset[1])
                < Facts::SMALL
            && local_size.iter().product::<u64>() <= MOST_BUNDLED;
        may_bundle.then_some(())?;
        let [row, rows, layers] = local_size;
        let mut counts = BUNDLES.into_iter().filter(|&it| (width / row).is_multiple_of(it));
        let is_shared = |&count: &u64| plan.groups() / count >= shape.threads as u64;
        let count = counts.clone().find(is_shared).or(counts.next_back())?;
        plan.forms.push(Form::Bundled(Bundle {
            local_size,
            count,
            arguments: shape.local_arguments?,
        }));
        plan.parts[0].global_size = [width / row, height * row, depth];
        plan.parts[0].local_size = [count, row * rows, layers];
        Some(plan)
    }

    pub(super) fn bundle(&self) -> Option<Bundle> {
        self.forms.iter().find_map(|form| match form {
            Form::Bundled(bundle) => Some(*bundle),
            _ => None,
        })
    }

    /// The global id that the kernel sees, for an id in one of the parts.
    pub(super) fn work_item(&self, [x, y, z]: [u64; 3]) -> [u64; 3] {
        match self.bundle() {
            Some(bundle) => bundle.work_item([x, y, z], self.whole.global_offset),
            None if self.forms.contains(&Form::Transposed) => [y, x, z],
            None => [x, y, z],
        }
    }

    /// The size of the groups, along the kernel's own axes.
    pub(super) fn local_size(&self) -> [u64; 3] {
        self.bundle().map_or_else(|| self.work_item(self.parts[0].local_size), |it| it.local_size)
    }

    /// The local size, global size and offset, if they are the same for the whole launch.
    pub(super) fn geometry(&self) -> [Option<[u64; 3]>; 3] {
        let main = &self.parts[0];
        let sizes = [main.local_size, main.global_size, main.global_offset];
        sizes.map(|size| (self.parts.len() == 1).then_some(size))
    }

    /// The work-groups of the first part.
    pub(super) fn groups(&self) -> u64 {
        self.parts[0].groups()
    }

    pub(super) fn hidden_value(&self, words: &Words, hidden: Hidden) -> u64 {
        hidden_value(&self.whole, words, hidden)
    }

    /// The arguments and objects of a kernel that has `hidden` parameters.
    pub(super) fn words(
        &self,
        words: &Words,
        hidden: impl IntoIterator<Item = Hidden>,
    ) -> (SmallVec<[u64; 24]>, SmallVec<[Object; 24]>) {
        let (mut bits, mut objects) = (words.bits.clone(), words.objects.clone());
        bits.extend(hidden.into_iter().map(|hidden| self.hidden_value(words, hidden)));
        objects.resize(bits.len(), Object::default());
        (bits, objects)
    }
}

/// The argument for a parameter that a form has added, in a launch over `whole`.
pub(super) fn hidden_value(whole: &Geometry, words: &Words, hidden: Hidden) -> u64 {
    let (sizes, axis) = match hidden {
        Hidden::Offset(index) => return words.offset(index as usize),
        Hidden::Whole(Query::GlobalSize(axis)) => (whole.global_size, axis),
        Hidden::Whole(Query::GlobalOffset(axis)) => (whole.global_offset, axis),
        Hidden::Whole(Query::EnqueuedLocalSize(axis)) => (whole.local_size, axis),
        Hidden::Whole(query) => unreachable!("no form takes {query:?}"),
    };
    sizes[usize::from(axis)]
}

/// Whether to split long float sums. That changes their rounding, so it depends on the range alone
/// and never on the strategy.
fn sums(kernel: &Optimized, shape: &Shape) -> Option<Form> {
    (kernel.has_long_sums && shape.range.items() <= FEW_ITEMS).then_some(Form::PartialSums)
}

impl Plans {
    /// The plans of a prepared kernel: one, with these forms. It only guides compiling, since each
    /// launch has its own sizes.
    pub(super) fn fixed(
        kernel: &Optimized,
        shape: Shape,
        forms: impl Iterator<Item = Form>,
    ) -> Self {
        let mut whole = grouping::as_given(&shape.range);
        if !kernel.sees_groups() {
            whole.local_size = [whole.global_size[0].div_ceil(shape.threads as u64), 1, 1];
        }
        whole.global_size =
            [0, 1, 2].map(|it| whole.global_size[it].next_multiple_of(whole.local_size[it]));
        let forms = forms.chain(sums(kernel, &shape)).collect();
        let x = Arc::new(Plan { forms, parts: smallvec![whole], whole });
        Self { shape, single: x.clone(), x, y: None, groups: None, promising: SmallVec::new() }
    }

    pub(super) fn new(kernel: &Optimized, shape: Shape) -> Self {
        let plan = |lanes| {
            let mut plan = match lanes {
                Lanes::Groups => Plan::bundled(kernel, &shape)?,
                _ => Plan::new(kernel, &shape, lanes)?,
            };
            plan.forms.extend(sums(kernel, &shape));
            Some(plan)
        };
        let x = Arc::new(plan(Lanes::X).expect("packets can always run along x"));
        let single = plan(Lanes::Scalar).filter(|plan| *plan != *x).map_or(x.clone(), Arc::new);
        let y = plan(Lanes::Y).map(Arc::new);
        let y_is_promising = y.as_ref().is_some_and(|y| {
            let [row, column] = [&x, y].map(|plan| plan.parts[0].local_size[0]);
            shape.range.items() >= WORTH_RESHAPING
                && if row < NARROW { column > row } else { kernel.may_prefer_y && column >= NARROW }
        });
        let groups = plan(Lanes::Groups).map(Arc::new);
        let is_narrow = groups.is_some() && x.parts[0].local_size[0] <= NARROW;
        let promising = [(Lanes::Y, y_is_promising), (Lanes::Groups, is_narrow)];
        let promising =
            promising.into_iter().filter_map(|(lanes, is)| is.then_some(lanes)).collect();
        Self { shape, x, y, groups, single, promising }
    }

    pub(super) fn along_x(&self) -> &Arc<Plan> {
        &self.x
    }

    pub(super) fn of(&self, lanes: Lanes) -> Option<&Arc<Plan>> {
        match lanes {
            Lanes::X => Some(&self.x),
            Lanes::Y => self.y.as_ref(),
            Lanes::Groups => self.groups.as_ref(),
            _ => Some(&self.single),
        }
    }

    /// What the cost model is told of `plan`.
    pub(super) fn extent(&self, plan: &Plan) -> Extent {
        let threads = [plan, &self.single].map(|it| it.groups().min(self.shape.threads as u64));
        Extent {
            local_size: plan.parts[0].local_size,
            threads,
            has_few_items: self.shape.range.items() <= FEW_ITEMS,
        }
    }
}
