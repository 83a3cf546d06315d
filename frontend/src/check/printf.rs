//! Checks calls of `printf`, whose format has to be known when compiling.

use cranecl_stdlib::{self as stdlib, Ty};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Checker;
use crate::program::{InitializerId, NodeId, NodeKind, ObjectId, VariableId};
use crate::source::Span;
use crate::types::TypeId;

const UNKNOWN_FORMAT: &str = "the format of `printf` must be known when compiling";

/// The variables that start as pointers to constant text.
#[derive(Default)]
pub(super) struct Formats {
    texts: FxHashMap<VariableId, ObjectId>,
    /// Where one served as a format, on the condition that it never changes.
    uses: Vec<(VariableId, Span)>,
}

impl Checker<'_, '_> {
    pub(super) fn printf(&mut self, arguments: &[NodeId], span: Span) -> NodeId {
        let [format, values @ ..] = arguments else {
            return self.refuse(span, "`printf` needs a format");
        };
        if arguments.iter().any(|&argument| self.is_invalid(argument)) {
            return self.invalid(span);
        }
        let Some(text) = self.format(*format) else {
            return self.refuse(self.span(*format), UNKNOWN_FORMAT);
        };
        let values: SmallVec<[_; 8]> = values.iter().map(|&value| self.promote(value)).collect();
        let types = self.library_types(&values);
        let is_printable = |ty: &Ty| matches!(ty, Ty::Number(..) | Ty::Pointer(_));
        if let Some(&value) =
            types.iter().position(|ty| !is_printable(ty)).map(|index| &values[index])
        {
            return self
                .refuse(self.span(value), format!("cannot print {}", self.show_type_of(value)));
        }
        for problem in stdlib::check_printf(self.program.objects[text].text(), &types) {
            let place = problem.argument.and_then(|index| values.get(index)).unwrap_or(format);
            let report = if problem.is_error { Self::error } else { Self::warning };
            report(self, self.span(*place), problem.message);
        }
        let values = self.program.add_list(&values);
        self.add(NodeKind::Printf(text, values), TypeId::INT, span)
    }

    /// Remembers the text that a variable's initializer points to, if it does.
    pub(super) fn note_format(&mut self, variable: VariableId, initializer: Option<InitializerId>) {
        if self.program.types.pointee(self.program.variables[variable].ty.id).is_some()
            && let Some(initializer) = initializer
            && let [(_, pointer)] = self.program.initializers[initializer].parts[..]
            && let Some(text) = self.constant_text(pointer)
        {
            self.formats.texts.insert(variable, text);
        }
    }

    pub(super) fn report_changed_formats(&mut self) {
        for (variable, span) in std::mem::take(&mut self.formats.uses) {
            let variable = &self.program.variables[variable];
            if variable.is_written || (variable.is_addressed && !variable.ty.is_const) {
                self.error(span, UNKNOWN_FORMAT).label("this variable may change");
            }
        }
    }

    fn format(&mut self, pointer: NodeId) -> Option<ObjectId> {
        if let NodeKind::Load(place) = self.program.nodes[pointer].kind
            && let NodeKind::Variable(variable) = self.program.nodes[place].kind
        {
            let text = *self.formats.texts.get(&variable)?;
            self.formats.uses.push((variable, self.span(pointer)));
            return Some(text);
        }
        self.constant_text(pointer)
    }

    fn constant_text(&self, pointer: NodeId) -> Option<ObjectId> {
        let (object, offset) = self.program.pointer(pointer)?;
        object.filter(|&object| offset == 0 && self.program.objects[object].ty.is_read_only())
    }
}
