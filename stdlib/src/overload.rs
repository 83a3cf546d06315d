//! Picks the overload that a call means, ranking implicit conversions as clang does.

use std::fmt;
use std::sync::Arc;

use cranecl_ir::{Element, Space};
use smallvec::{SmallVec, smallvec};

use crate::builtins::Suffixes;
use crate::table::{Builtin, ErrorBound, Pattern};
use crate::{ElementFacts, Pointee, Pointer, Ty};

/// All the overloads of one name.
#[derive(Clone, Debug)]
pub struct Family {
    pub(crate) name: Arc<str>,
    pub(crate) entries: Vec<Builtin>,
    pub(crate) suffixes: Suffixes,
}

/// A builtin with all of its types settled.
#[derive(Clone, Debug)]
pub struct Overload {
    /// The type of the result.
    pub result: Ty,
    /// The types that the arguments must be converted to.
    pub params: SmallVec<[Ty; 4]>,
    pub(crate) name: Arc<str>,
    pub(crate) entry: Builtin,
    pub(crate) suffixes: Suffixes,
}

/// Why a call has no overload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// Whether several overloads fit equally well, rather than none.
    pub ambiguous: bool,
    /// The overloads that tie, or the ones nearest to the call.
    pub candidates: Vec<String>,
}

/// The cost of passing an argument, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    Promotion,
    Conversion,
    ScalarToVector,
    /// A pointer to another type, or one that loses a qualifier: C only warns of these.
    IncompatiblePointer,
    Impossible,
}

/// An entry with `T` and `n` chosen, and the rank of each argument.
struct Candidate<'f> {
    entry: &'f Builtin,
    element: Element,
    n: u8,
    ranks: SmallVec<[Rank; 8]>,
}

/// How many candidates a [`Mismatch`] lists at most.
const LISTED: usize = 6;

impl Family {
    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The overload that is no worse than any other for each argument, and better for some.
    pub fn resolve(&self, arguments: &[Ty]) -> Result<Overload, Mismatch> {
        let mut unbeaten: SmallVec<[Candidate<'_>; 4]> = SmallVec::new();
        for candidate in self.candidates(arguments) {
            if candidate.entry.params.len() != arguments.len() || candidate.misfits() > 0 {
                continue;
            }
            if candidate.ranks.iter().all(|&rank| rank == Rank::Exact) {
                return Ok(self.settle(&candidate, arguments));
            }
            if !unbeaten.iter().any(|other| other.beats(&candidate)) {
                unbeaten.retain(|other| !candidate.beats(other));
                unbeaten.push(candidate);
            }
        }
        match &unbeaten[..] {
            [best] => Ok(self.settle(best, arguments)),
            [] => Err(Mismatch { ambiguous: false, candidates: self.nearest(arguments) }),
            tied => Err(Mismatch { ambiguous: true, candidates: self.list(tied, arguments) }),
        }
    }

    /// Every overload, one for each address space and access qualifier too.
    pub fn overloads(&self) -> Vec<Overload> {
        let mut overloads = Vec::new();
        for candidate in self.candidates(&[]) {
            let mut lists: Vec<SmallVec<[Ty; 4]>> = vec![smallvec![]];
            for pattern in candidate.entry.params {
                let choices = pattern.instances(candidate.element, candidate.n);
                let extend = |list: &SmallVec<_>, &ty| list.iter().copied().chain([ty]).collect();
                lists = lists.iter().flat_map(|l| choices.iter().map(|ty| extend(l, ty))).collect();
            }
            overloads.extend(lists.iter().map(|params| self.settle(&candidate, params)));
        }
        overloads
    }

    /// The declarations in short form, with `T` for a type and `n` for a component count.
    pub fn signatures(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.signature(&self.name)).collect()
    }

    /// The documented error of a floating-point builtin.
    pub fn bound(&self) -> Option<ErrorBound> {
        self.entries.iter().find_map(|entry| entry.bound)
    }

    fn candidates<'f>(&'f self, arguments: &[Ty]) -> impl Iterator<Item = Candidate<'f>> {
        let choices = self.entries.iter().flat_map(|entry| {
            let with_types = move |&n| entry.types.0.iter().map(move |&t| (entry, t, n));
            entry.counts.iter().flat_map(with_types)
        });
        choices.map(move |(entry, element, n)| {
            let pairs = entry.params.iter().zip(arguments);
            let ranks = pairs.map(|(param, &given)| rank(given, param.instance(element, n, given)));
            Candidate { entry, element, n, ranks: ranks.collect() }
        })
    }

    fn settle(
        &self,
        &Candidate { entry, element, n, .. }: &Candidate<'_>,
        given: &[Ty],
    ) -> Overload {
        let given = given.iter().copied().chain(std::iter::repeat(Ty::Void));
        let params = entry.params.iter().zip(given).map(|(p, ty)| p.instance(element, n, ty));
        Overload {
            result: entry.result.instance(element, n, Ty::Void),
            params: params.collect(),
            name: self.name.clone(),
            entry: *entry,
            suffixes: self.suffixes,
        }
    }

    /// The overloads that the user most likely meant.
    fn nearest(&self, arguments: &[Ty]) -> Vec<String> {
        let distance = |candidate: &Candidate<'_>| {
            let wrong =
                candidate.entry.params.len().abs_diff(arguments.len()) + candidate.misfits();
            (wrong, candidate.ranks.iter().map(|&rank| rank as usize).sum::<usize>(), candidate.n)
        };
        let least = self.candidates(arguments).map(|candidate| distance(&candidate)).min();
        let nearest: Vec<_> =
            self.candidates(arguments).filter(|c| Some(distance(c)) == least).collect();
        if nearest.len() > LISTED { self.signatures() } else { self.list(&nearest, arguments) }
    }

    fn list(&self, candidates: &[Candidate<'_>], arguments: &[Ty]) -> Vec<String> {
        // A pointer that stands in the wrong place still says which address space is meant.
        let is_pointer = |ty: &&Ty| matches!(ty, Ty::Pointer(_));
        let stray = arguments.iter().find(is_pointer);
        let show = |candidate: &Candidate<'_>| {
            let hint = |(index, param): (usize, &Pattern)| match param {
                Pattern::Pointer { .. } => arguments.get(index).filter(is_pointer).or(stray),
                _ => arguments.get(index),
            };
            let hints = candidate.entry.params.iter().enumerate().map(hint);
            let hints: Vec<Ty> = hints.map(|ty| ty.copied().unwrap_or(Ty::Void)).collect();
            self.settle(candidate, &hints).to_string()
        };
        candidates.iter().take(LISTED).map(show).collect()
    }
}

impl Candidate<'_> {
    fn misfits(&self) -> usize {
        self.ranks.iter().filter(|&&rank| rank == Rank::Impossible).count()
    }

    fn beats(&self, other: &Self) -> bool {
        // A pointer's type outweighs the other arguments, as in `atomic_add(uint_pointer, 1)`.
        let warnings =
            |c: &Self| c.ranks.iter().filter(|&&r| r == Rank::IncompatiblePointer).count();
        if warnings(self) != warnings(other) {
            return warnings(self) < warnings(other);
        }
        self.ranks != other.ranks && self.ranks.iter().zip(&other.ranks).all(|(a, b)| a <= b)
    }
}

fn rank(argument: Ty, param: Ty) -> Rank {
    match (argument, param) {
        _ if argument == param => Rank::Exact,
        (Ty::Bool, Ty::Number(Element::Int, 1))
        | (Ty::Number(Element::Float, 1), Ty::Number(Element::Double, 1)) => Rank::Promotion,
        (Ty::Number(from, 1), Ty::Number(Element::Int, 1))
            if from.width() < 32 && !from.is_floating() =>
        {
            Rank::Promotion
        }
        (Ty::Bool | Ty::Number(_, 1), Ty::Number(_, 1)) => Rank::Conversion,
        (Ty::Bool | Ty::Number(_, 1), Ty::Number(..)) => Rank::ScalarToVector,
        (Ty::Number(from, 1), Ty::Sampler | Ty::Event) if !from.is_floating() => Rank::Conversion,
        (Ty::Pointer(from), Ty::Pointer(to)) if from.space == to.space => rank_pointer(from, to),
        _ => Rank::Impossible,
    }
}

fn rank_pointer(from: Pointer, to: Pointer) -> Rank {
    let drops_const = from.is_const && !to.is_const && from.space != Space::Constant;
    let drops_qualifier = drops_const || (from.is_volatile && !to.is_volatile);
    match (from.pointee == to.pointee, drops_qualifier) {
        (true, false) => Rank::Exact,
        // Worse than exact, yet it tells the overloads apart.
        (true, true) => Rank::Conversion,
        _ if from.pointee == Pointee::Void => Rank::Conversion,
        // An atomic type that has no such overload is never taken for one that has.
        _ if matches!((from.pointee, to.pointee), (Pointee::Atomic(_), Pointee::Atomic(_))) => {
            Rank::Impossible
        }
        _ => Rank::IncompatiblePointer,
    }
}

impl Overload {
    /// The builtin's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The documented error of a floating-point builtin.
    pub fn bound(&self) -> Option<ErrorBound> {
        self.entry.bound
    }
}

impl fmt::Display for Overload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<String> = self.params.iter().map(Ty::to_string).collect();
        write!(f, "{} {}({})", self.result, self.name, params.join(", "))
    }
}
