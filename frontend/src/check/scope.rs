//! What each name means, and what a name that means nothing may have been meant to be.

use cranelift_entity::SecondaryMap;

use super::Checker;
use super::declarator::Declared;
use crate::ast::Name;
use crate::diagnostics::Report;
use crate::program::{FunctionId, ObjectId, VariableId};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::types::TypeId;

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Variable(VariableId),
    Object(ObjectId),
    /// The latest of its overloads.
    Function(FunctionId),
    /// An enumerator or a program-scope sampler, as its register holds it.
    Constant(u64, TypeId),
    /// A block variable, whose type says all there is to it. An automatic one has the number of
    /// block literals around it.
    Block(TypeId, Option<usize>),
    Typedef(Declared),
    /// Its declaration is in error, or it was reported as undeclared.
    Error,
}

/// What follows `struct`, `union` or `enum`.
#[derive(Clone, Copy)]
pub(super) struct Tag {
    pub keyword: &'static str,
    pub ty: TypeId,
    pub is_defined: bool,
}

#[derive(Default)]
pub(super) struct Scopes {
    pub names: Namespace<Binding>,
    pub tags: Namespace<Tag>,
}

/// Nested scopes as one table, with a log by which to undo the innermost.
pub(super) struct Namespace<T: Copy> {
    /// An index into `entries`.
    visible: SecondaryMap<Symbol, Option<u32>>,
    entries: Vec<Entry<T>>,
    /// Where each open block's entries start.
    starts: Vec<usize>,
}

struct Entry<T> {
    name: Name,
    meaning: T,
    hidden: Option<u32>,
}

impl Scopes {
    pub fn open(&mut self) {
        self.names.open();
        self.tags.open();
    }

    pub fn close(&mut self) {
        self.names.close();
        self.tags.close();
    }

    /// 0 at file scope, and 1 in a function's outermost block.
    pub fn depth(&self) -> usize {
        self.names.starts.len()
    }
}

impl<T: Copy> Default for Namespace<T> {
    fn default() -> Self {
        Self { visible: SecondaryMap::new(), entries: Vec::new(), starts: Vec::new() }
    }
}

impl<T: Copy> Namespace<T> {
    pub fn find(&self, symbol: Symbol) -> Option<T> {
        self.visible[symbol].map(|index| self.entries[index as usize].meaning)
    }

    /// Where the visible `symbol` was declared.
    pub fn declaration(&self, symbol: Symbol) -> Span {
        self.visible[symbol].map(|index| self.entries[index as usize].name.span).unwrap_or_default()
    }

    /// What `symbol` was declared as in the innermost scope, and where.
    pub fn find_innermost(&self, symbol: Symbol) -> Option<(T, Span)> {
        let index = self.visible[symbol]? as usize;
        let entry = &self.entries[index];
        (index >= self.starts.last().copied().unwrap_or(0))
            .then_some((entry.meaning, entry.name.span))
    }

    pub fn bind(&mut self, name: Name, meaning: T) {
        let hidden = self.visible[name.symbol].replace(self.entries.len() as u32);
        self.entries.push(Entry { name, meaning, hidden });
    }

    fn open(&mut self) {
        self.starts.push(self.entries.len());
    }

    fn close(&mut self) {
        let start = self.starts.pop().unwrap_or(0);
        for entry in self.entries.drain(start..).rev() {
            self.visible[entry.name.symbol] = entry.hidden;
        }
    }
}

impl Checker<'_, '_> {
    /// Binds a name that its scope may declare only once.
    pub(super) fn bind_once(&mut self, name: Name, binding: Binding) {
        match self.scopes.names.find_innermost(name.symbol) {
            None | Some((Binding::Error, _)) => {}
            Some((_, earlier)) => self.report_redefinition(name, earlier),
        }
        self.scopes.names.bind(name, binding);
    }

    pub(super) fn report_redefinition(&mut self, name: Name, earlier: Span) {
        self.error(name.span, format!("{} is defined twice", self.quote(name.symbol)))
            .related(earlier, "first defined here");
    }

    /// The visible names whose meaning `accepts` takes, innermost first.
    pub(super) fn visible_names(&self, accepts: impl Fn(Binding) -> bool) -> Vec<String> {
        let entries = self.scopes.names.entries.iter().rev().filter(|entry| accepts(entry.meaning));
        entries.map(|entry| self.context.symbols[entry.name.symbol].to_owned()).collect()
    }

    /// Reports `name` if it is one of OpenCL C's that this version or this device lacks.
    pub(super) fn report_unavailable(&mut self, name: Name) -> bool {
        const OPTIONAL: &str = "-cl-std=CL2.0, or -cl-std=CL3.0 with";
        let spelling = &self.context.symbols[name.symbol];
        let needed = match spelling {
            "pipe" | "reserve_id_t" => format!("{OPTIONAL} __opencl_c_pipes"),
            _ if super::enqueue::is_reserved(spelling) => {
                format!("{OPTIONAL} __opencl_c_device_enqueue")
            }
            _ => match cranecl_stdlib::missing_feature(spelling) {
                Some(feature) => feature.into(),
                None => return false,
            },
        };
        self.error(name.span, format!("`{spelling}` is not available: it needs {needed}"));
        self.scopes.names.bind(name, Binding::Error);
        true
    }

    /// Reports `name` as unknown, and suggests the closest of `candidates`.
    pub(super) fn report_unknown(
        &mut self,
        name: Name,
        message: String,
        candidates: impl IntoIterator<Item = String>,
    ) -> &mut Report {
        const MAX_COMPARED_BYTES: usize = 80;
        let wanted = self.context.symbols[name.symbol].to_lowercase();
        let most_edits = wanted.len() / 3;
        let comparable = candidates.into_iter().filter(|candidate| {
            wanted.len() <= MAX_COMPARED_BYTES
                && candidate.len().abs_diff(wanted.len()) <= most_edits
        });
        let closest = comparable
            .map(|candidate| (strsim::osa_distance(&wanted, &candidate.to_lowercase()), candidate))
            .filter(|(edits, _)| *edits <= most_edits)
            .min_by_key(|(edits, _)| *edits);
        let report = self.error(name.span, message);
        if let Some((_, closest)) = closest {
            report.help(format!("did you mean `{closest}`?"));
        }
        report
    }
}
