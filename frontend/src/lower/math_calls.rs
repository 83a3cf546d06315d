//! Instruments the math calls that have a precise and a quick form, such as `exp` and `native_exp`.
//!
//! A build with a [`MathStudy`] lists them. It can also swap the form of a call, perturb its result
//! or record its arguments, to measure what that call contributes to time and error.

use cranecl_ir::{BinaryOp, Element, Global, Linkage, Position, Space, Type, Value};
use cranecl_stdlib::{Overload, Ty, Watched};

use super::{Lowerer, Unit};
use crate::source::Span;

/// What a build is to do with its [`MathCall`]s.
#[derive(Clone, Debug, Default)]
pub struct MathStudy {
    /// The indices of those that get their other form.
    pub swapped: Vec<usize>,
    /// The indices of those whose results are moved about one ulp away from zero.
    pub nudged: Vec<usize>,
    /// Whether to record their arguments.
    pub watches: bool,
}

/// One place where the name of such a builtin is written. A macro's body is one place for all uses.
#[derive(Clone, Debug)]
pub struct MathCall {
    /// The builtin that the source calls.
    pub name: String,
    /// The name of its other form.
    pub counterpart: String,
    /// Whether the source calls the quick form.
    pub is_quick: bool,
    /// Where the name is written, whatever `#line` says.
    pub position: Position,
    /// Whether it is only ever called on `float`, so that the other name would do as well.
    pub is_float_only: bool,
    /// The variable that records the arguments, if they are watched.
    pub records: Option<Global>,
}

impl Lowerer<'_, '_, '_> {
    /// Emits a call as the study asks. `None` leaves it to the caller to emit as usual.
    pub(super) fn study(
        &mut self,
        overload: &Overload,
        words: &[Value],
        span: Span,
    ) -> Option<Vec<Value>> {
        let study = self.unit.context.options.math_study.as_ref()?;
        let (counterpart, Ty::Number(element, _)) = (overload.counterpart()?, overload.result)
        else {
            return None;
        };
        let sources = &self.unit.context.sources;
        let position = sources.written_at(span.first).unwrap_or(self.builder.position);
        let calls = &mut self.unit.math_calls;
        let index =
            *self.unit.math_places.entry((position, overload.name().into())).or_insert_with(|| {
                calls.push(MathCall {
                    name: overload.name().into(),
                    counterpart: counterpart.into(),
                    is_quick: overload.is_quick(),
                    position,
                    is_float_only: true,
                    records: None,
                });
                calls.len() - 1
            });
        calls[index].is_float_only &= element == Element::Float;
        if element == Element::Double {
            return None;
        }
        let [is_swapped, is_nudged] = [&study.swapped, &study.nudged].map(|it| it.contains(&index));
        if study.watches && calls[index].records.is_none() {
            let (name, size) = (format!("watched.{index}"), Watched::BYTES);
            let global = self.unit.add_global(name, Linkage::Internal, Space::Global, size, 4);
            self.unit.math_calls[index].records = Some(global);
        }
        let Unit { library, module, math_calls, .. } = &mut *self.unit;
        if let Some(records) = math_calls[index].records {
            library.watch(module, &mut self.builder, (overload, words), records);
        }
        let mut results = match is_swapped {
            true => library.emit_counterpart(module, &mut self.builder, overload, words),
            false => library.emit(module, &mut self.builder, overload, words),
        };
        for result in results.iter_mut().filter(|_| is_nudged && element == Element::Float) {
            let factor = self.builder.float(Type::F32, (1.0 + f32::EPSILON).into());
            *result = self.builder.binary(BinaryOp::FMul, *result, factor);
        }
        Some(results)
    }
}
