//! Describes races and uninitialized values in the user's terms.

use std::fmt;
use std::sync::Mutex;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use cranecl_ir::sanitize::{Event, Site, Touch, Use};
use cranecl_ir::{Ordering, Position};
use rustc_hash::FxHashSet;

use super::history::{COPY, Record};
use crate::fault::{caret, counted, place, work_item};
use crate::process::lock;
use crate::{Kernel, Listener, NdRange};

/// A mistake that a sanitized launch has found.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What it is.
    pub kind: FindingKind,
    /// The later access and the earlier one; or the use of a value and where that came from.
    pub places: [Place; 2],
    title: String,
    advice: String,
}

/// The kinds of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// Two accesses conflict, and nothing orders them.
    Race,
    /// A value that nobody has written decides a branch or an address, or leaves the kernel.
    Uninitialized,
}

/// One of the two places of a finding.
#[derive(Clone, Debug)]
pub struct Place {
    /// The file's name; empty if it is unknown.
    pub file: String,
    /// The line, from 1; 0 if it is unknown.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u16,
    text: Option<String>,
    label: String,
    callers: Vec<String>,
}

/// Two accesses, the earlier first, each with its group.
pub(super) struct Race<'a> {
    pub accesses: [(Record, u64); 2],
    /// Its name, if it has one, and the offset in it.
    pub object: (&'a str, u64),
    pub is_local: bool,
    /// Whether some barrier lies between them.
    pub has_barrier: bool,
}

/// Makes the findings of one launch, and tells the listener of each pair of places once.
pub(super) struct Describer<'a> {
    kernel: &'a Kernel,
    pub sites: &'a [Site],
    range: NdRange,
    local_size: [u64; 3],
    listener: Option<&'a Listener>,
    told: Mutex<FxHashSet<(FindingKind, [Position; 2])>>,
}

impl<'a> Describer<'a> {
    pub fn new(
        kernel: &'a Kernel,
        sites: &'a [Site],
        range: &NdRange,
        listener: Option<&'a Listener>,
    ) -> Self {
        let local_size = range.local.expect("a sanitized launch has settled its groups");
        Self { kernel, sites, range: *range, local_size, listener, told: Mutex::default() }
    }

    pub fn group_size(&self) -> u64 {
        self.local_size.iter().product()
    }

    pub fn race(&self, race: &Race<'_>) {
        let touch = |record: Record| match self.sites[record.site()].event {
            Event::Access(touch) => touch,
            _ => unreachable!("only accesses are recorded"),
        };
        let [earlier, later] = race.accesses.map(|(record, group)| {
            let Touch { is_write, ordering, .. } = touch(record);
            let manner =
                if ordering.contains(Ordering::ATOMIC) && is_write { "atomically " } else { "" };
            format!(
                "{} {manner}{}",
                self.who(group, record.item()),
                if is_write { "writes" } else { "reads" }
            )
        });
        let object = match race.object {
            ("", offset) => format!("offset {offset} of a shared allocation"),
            (name, offset) => format!("offset {offset} of `{name}`"),
        };
        let [(first, first_group), (second, second_group)] = race.accesses;
        let are_atomic = [first, second].map(|it| touch(it).ordering.contains(Ordering::ATOMIC));
        let flag = if race.is_local { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" };
        let sub_groups =
            [first, second].map(|it| u64::from(it.item()) / self.kernel.sub_group_size());
        let is_one_place = self.position(first.site()) == self.position(second.site());
        let advice = match () {
            _ if are_atomic == [true; 2] => "they are in different work-groups, so both atomics need memory_scope_device".into(),
            _ if first_group != second_group && are_atomic.contains(&true) => "make both accesses atomic, or move one to another launch".into(),
            _ if first_group != second_group => "a barrier cannot order different work-groups: use atomics, another buffer, or a second launch".into(),
            _ if first.item() == COPY => "call wait_group_events on the copy before this".into(),
            _ if race.has_barrier => format!("a barrier lies between them, but it lacks {flag}"),
            _ if is_one_place => format!("use an atomic, give each work-item its own element, or add barrier({flag}) if this repeats"),
            _ if sub_groups[0] == sub_groups[1] && self.kernel.has_sub_groups() => format!("lockstep orders nothing: put sub_group_barrier({flag}) between them"),
            _ => format!("put barrier({flag}) between them"),
        };
        let title =
            format!("data race on {} memory", if race.is_local { "local" } else { "global" });
        let labels =
            [format!("{later} {object}"), format!("{earlier} it, and nothing orders the two")];
        self.tell(FindingKind::Race, title, [second.site(), first.site()], labels, advice);
    }

    /// `sites` are those of the use and of the origin.
    pub fn undefined(&self, how: Use, sites: [usize; 2], (group, item): (u64, u32)) {
        let what = match how {
            Use::Branch => "branches on",
            Use::Address => "computes an address from",
            Use::Store => "writes to global memory",
            Use::Host => "prints or passes on",
        };
        let (origin, advice) = match &self.sites[sites[1]].event {
            Event::Origin(Some(name)) => {
                let name = if name.is_empty() { "memory".into() } else { format!("`{name}`") };
                (
                    format!("it is read here from {name}, which holds no defined value there"),
                    "write that element first, on every path",
                )
            }
            _ => (
                "it comes from this variable, which has not been set".into(),
                "give the variable a value where it is declared",
            ),
        };
        let labels = [format!("{} {what} an undefined value", self.who(group, item)), origin];
        self.tell(
            FindingKind::Uninitialized,
            "use of an uninitialized value".into(),
            sites,
            labels,
            advice.into(),
        );
    }

    fn who(&self, mut group: u64, item: u32) -> String {
        let (range, mut rest) = (&self.range, u64::from(item));
        let id = [0, 1, 2].map(|axis| {
            let (size, groups) =
                (self.local_size[axis], range.global[axis].div_ceil(self.local_size[axis]));
            let (first, own) =
                (group % groups * size, size.min(range.global[axis] - group % groups * size));
            let local = if item == COPY { 0 } else { rest % own };
            (group, rest) = (group / groups, rest / own);
            range.offset[axis] + first + local
        });
        let who = work_item(&id[..range.dimensions as usize]);
        if item == COPY { format!("an asynchronous copy in the group of {who}") } else { who }
    }

    fn position(&self, site: usize) -> Position {
        self.sites[site].places.first().copied().unwrap_or_default()
    }

    fn tell(
        &self,
        kind: FindingKind,
        title: String,
        sites: [usize; 2],
        labels: [String; 2],
        advice: String,
    ) {
        let mut key = sites.map(|it| self.position(it));
        key.sort();
        let Some(listener) = self.listener.filter(|_| lock(&self.told).insert((kind, key))) else {
            return;
        };
        let module = self.kernel.program().module();
        let places = [0, 1].map(|index| {
            let Position { file, line, column, .. } = self.position(sites[index]);
            let file = module.files.get(usize::from(file)).filter(|_| line != 0);
            Place {
                file: file.map(|it| it.name.clone()).unwrap_or_default(),
                line,
                column,
                text: file
                    .and_then(|it| {
                        it.text.trim_start_matches('\u{feff}').lines().nth(line as usize - 1)
                    })
                    .map(String::from),
                label: labels[index].clone(),
                callers: self.sites[sites[index]]
                    .places
                    .iter()
                    .skip(1)
                    .filter_map(|&it| place(module, it))
                    .collect(),
            }
        });
        listener.0(&Finding {
            kind,
            places,
            title: format!("{title} in {}", self.kernel.subject()),
            advice,
        });
    }
}

impl FindingKind {
    /// The last line of a run that has had these findings.
    pub fn count(kinds: &[Self]) -> String {
        let races = kinds.iter().filter(|&&it| it == Self::Race).count();
        let part = |count: usize, noun| (count > 0).then(|| counted(count as u64, noun));
        let parts = [part(races, "data race"), part(kinds.len() - races, "uninitialized read")];
        format!("found {}", parts.into_iter().flatten().collect::<Vec<_>>().join(" and "))
    }
}

impl Finding {
    /// The same for two findings of one mistake, in whichever launch or build.
    pub fn key(&self) -> String {
        let mut places = self
            .places
            .each_ref()
            .map(|it| format!("{}:{}:{}:{:?}", it.file, it.line, it.column, it.text));
        places.sort();
        format!("{} {places:?}", self.title)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.title));
        for (place, kind) in
            self.places.iter().zip([AnnotationKind::Primary, AnnotationKind::Context])
        {
            let Place { file, line, column, text, label, callers } = place;
            group = match text {
                Some(text) => group.element(
                    Snippet::source(text)
                        .path(file)
                        .line_start(*line as usize)
                        .annotation(kind.span(caret(text, *column)).label(label)),
                ),
                None => {
                    group.element(Level::NOTE.message(format!("{file}:{line}:{column}: {label}")))
                }
            };
            group = group.elements(
                callers.iter().map(|it| Level::NOTE.message(format!("called from {it}"))),
            );
        }
        formatter.write_str(
            &Renderer::plain().render(&[group.element(Level::HELP.message(&self.advice))]),
        )
    }
}
