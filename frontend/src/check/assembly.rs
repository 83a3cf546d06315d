//! Checks inline assembly.
//!
//! Assembly with no instructions is a common way to hide a value from the optimizer or to order
//! memory accesses, and is accepted. Any other is an error if it can run: see `lower::forbidden`.

use super::Checker;
use crate::ast::{Assembly, ExprId, ExprKind, Name};
use crate::program::{NodeId, NodeKind, Stop};
use crate::source::Span;
use crate::types::TypeId;

impl Checker<'_, '_> {
    pub(super) fn assembly(&mut self, assembly: &Assembly, span: Span) -> NodeId {
        let text = |id: ExprId| match &self.ast.exprs[id].kind {
            ExprKind::String(bytes) => bytes.trim_ascii(),
            _ => &[][..],
        };
        if !text(assembly.text).is_empty() {
            return self.add(NodeKind::Stop(Stop::Assembly), TypeId::VOID, span);
        }
        let outputs: Vec<_> = assembly.outputs.iter().map(|it| self.expression(it.1)).collect();
        let mut effects = Vec::new();
        for &(constraint, input) in &assembly.inputs {
            let value = self.value(input);
            // A number stands for the output that shares the input's register.
            let tied = str::from_utf8(text(constraint))
                .ok()
                .and_then(|it| outputs.get(it.parse::<usize>().ok()?));
            effects.push(match tied {
                Some(&place)
                    if self.program.types.size(self.ty(place))
                        == self.program.types.size(self.ty(value))
                        && self.program.types.shape(self.ty(place)).is_some() =>
                {
                    let bits = self.reinterpret(value, self.ty(place), span);
                    self.assign(place, bits, span)
                }
                Some(&place) => self.assign(place, value, span),
                None => value,
            });
        }
        if assembly.clobbers.iter().any(|&it| text(it) == b"memory") {
            let symbol = self.context.symbols.intern("__sync_synchronize");
            effects.push(self.call_library(Name { symbol, span }, &[], span));
        }
        let nothing = self.add(NodeKind::Zero, TypeId::VOID, span);
        effects.into_iter().rfold(nothing, |rest, first| {
            self.add(NodeKind::Comma(first, rest), TypeId::VOID, span)
        })
    }
}
