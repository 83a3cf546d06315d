//! Checks calls of `printf`, against their format if that is known when compiling.

use cranecl_stdlib::{self as stdlib, Ty};
use smallvec::SmallVec;

use super::Checker;
use crate::diagnostics::Warning;
use crate::program::{NodeId, NodeKind};
use crate::source::Span;
use crate::types::TypeId;

impl Checker<'_, '_> {
    pub(super) fn printf(&mut self, arguments: &[NodeId], span: Span) -> NodeId {
        let [format, values @ ..] = arguments else {
            return self.refuse(span, "`printf` needs a format");
        };
        if arguments.iter().any(|&argument| self.is_invalid(argument)) {
            return self.invalid(span);
        } else if self.program.types.pointee(self.ty(*format)).is_none() {
            let message = format!(
                "the format of `printf` must be a string, not {}",
                self.show_type_of(*format)
            );
            return self.refuse(self.span(*format), message);
        }
        let promote = |&value: &NodeId| {
            let word = self.low_word(value);
            self.promote(word)
        };
        let mut values: SmallVec<[_; 8]> = values.iter().map(promote).collect();
        let types = self.library_types(&values);
        let is_printable = |ty: &Ty| matches!(ty, Ty::Number(..) | Ty::Pointer(_));
        if let Some(&value) =
            types.iter().position(|ty| !is_printable(ty)).map(|index| &values[index])
        {
            return self
                .refuse(self.span(value), format!("cannot print {}", self.show_type_of(value)));
        }
        let text = self.program.pointer(*format).and_then(|(object, offset)| {
            object.filter(|&object| offset == 0 && self.program.objects[object].is_fixed())
        });
        let problems = text.map(|it| stdlib::check_printf(self.program.objects[it].text(), &types));
        for problem in problems.into_iter().flatten() {
            let place =
                self.span(*problem.argument.and_then(|index| values.get(index)).unwrap_or(format));
            match problem.is_error {
                true => self.error(place, problem.message),
                false => self.warning(Warning::Format, place, problem.message),
            };
        }
        values.insert(0, *format);
        let values = self.program.add_list(&values);
        self.add(NodeKind::Printf(text, values), TypeId::INT, span)
    }
}
