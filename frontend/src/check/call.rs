//! Checks calls to the program's own functions, and chooses among their overloads.

use smallvec::SmallVec;

use super::Checker;
use super::conversion::is_subspace;
use super::scope::Binding;
use crate::ast::{ExprId, ExprKind, Name};
use crate::program::{FunctionId, NodeId, NodeKind};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::types::{Kind, TypeId, promoted};

/// How well an argument suits a parameter; the best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Qualified,
    Promoted,
    Converted,
    /// A scalar for a vector, or a pointer that loses a qualifier.
    Remote,
    /// A pointer to another type. The overload with fewer of these wins, however the rest fit.
    Incompatible,
}

type Fits = SmallVec<[Fit; 8]>;

impl Checker<'_, '_> {
    pub(super) fn call(&mut self, mut callee: ExprId, arguments: &[ExprId], span: Span) -> NodeId {
        while let ExprKind::Paren(items) = &self.ast.exprs[callee].kind
            && let [inner] = items[..]
        {
            callee = inner;
        }
        let name = match self.ast.exprs[callee].kind {
            ExprKind::Name(symbol)
                if !matches!(self.scopes.names.find(symbol), Some(Binding::Block(..))) =>
            {
                Name { symbol, span: self.ast.exprs[callee].span }
            }
            _ => return self.call_block(callee, arguments, span),
        };
        if let Ok(parts) = arguments.try_into()
            && &self.context.symbols[name.symbol] == "__builtin_choose_expr"
        {
            return self.choose(parts, span);
        }
        let arguments: SmallVec<[_; 8]> = arguments.iter().map(|&it| self.value(it)).collect();
        let symbol = name.symbol;
        match self.scopes.names.find(symbol) {
            Some(Binding::Function(id)) if self.program.functions[id].is_overloadable => {
                self.call_overloaded(name, id, &arguments, span)
            }
            // Compilers that declare the builtins in a header keep them beside the program's function.
            Some(Binding::Function(id))
                if self.fits(id, &arguments).is_none()
                    && self.has_builtin_for(name, &arguments) =>
            {
                self.call_builtin(name, &arguments, span)
            }
            Some(Binding::Function(id)) => self.call_function(id, &arguments, span),
            Some(Binding::Error) => self.invalid(span),
            Some(_) => {
                let message = format!("{} is not a function", self.quote(symbol));
                let declaration = self.scopes.names.declaration(symbol);
                self.error(name.span, message).related(declaration, "declared here");
                self.invalid(span)
            }
            None => self.call_builtin(name, &arguments, span),
        }
    }

    /// The types of `arguments`, as a list in backquotes.
    pub(super) fn show_arguments(&self, arguments: &[NodeId]) -> String {
        self.show_list(arguments.iter().map(|&argument| self.ty(argument)))
    }

    fn show_list(&self, types: impl Iterator<Item = TypeId>) -> String {
        let describe = |ty: TypeId| self.program.types.describe(ty.into(), &self.context.symbols);
        format!("`({})`", types.map(describe).collect::<Vec<_>>().join(", "))
    }

    /// What messages call a function or a block literal.
    pub(super) fn function_name(&self, id: FunctionId) -> String {
        let name = self.program.functions[id].name;
        if name == Symbol::EMPTY { "the block".into() } else { self.quote(name) }
    }

    pub(super) fn call_function(
        &mut self,
        id: FunctionId,
        arguments: &[NodeId],
        span: Span,
    ) -> NodeId {
        let function = &self.program.functions[id];
        let (wanted, given, result) =
            (function.own_params().len(), arguments.len(), function.result);
        if wanted != given {
            let plural = if wanted == 1 { "" } else { "s" };
            let name = self.function_name(id);
            let message = format!("{name} takes {wanted} argument{plural}, not {given}");
            let label =
                format!("it takes {}", self.show_list(function.own_params().iter().copied()));
            let declaration = function.span;
            self.error(span, message).related(declaration, label);
            return self.invalid(span);
        }
        if result != TypeId::VOID
            && self.sized(result, |_| "the result".into(), span) == TypeId::ERROR
        {
            return self.invalid(span);
        }
        let convert = |(index, &argument): (usize, &NodeId)| {
            self.convert(argument, self.program.functions[id].params[index])
        };
        let mut arguments: SmallVec<[_; 8]> = arguments.iter().enumerate().map(convert).collect();
        arguments.extend(self.captured_values(id, span));
        let arguments = self.program.add_list(&arguments);
        self.add(NodeKind::Call(id, arguments), result, span)
    }

    fn call_overloaded(
        &mut self,
        name: Name,
        latest: FunctionId,
        arguments: &[NodeId],
        span: Span,
    ) -> NodeId {
        if arguments.iter().any(|&argument| self.is_invalid(argument)) {
            return self.invalid(span);
        }
        let fits = |id| Some((id, self.fits(id, arguments)?));
        let viable: Vec<_> = self.overloads(latest).filter_map(fits).collect();
        let misfits = |fits: &Fits| fits.iter().filter(|&&fit| fit == Fit::Incompatible).count();
        let beats = |a: &Fits, b: &Fits| {
            misfits(a) < misfits(b)
                || misfits(a) == misfits(b) && a != b && a.iter().zip(b).all(|(a, b)| a <= b)
        };
        let best =
            viable.iter().reduce(|best, next| if beats(&next.1, &best.1) { next } else { best });
        let best =
            best.filter(|best| viable.iter().all(|it| it.0 == best.0 || beats(&best.1, &it.1)));
        // The program may have added overloads to a builtin. Of those, only a close fit wins.
        let is_close = best.is_some_and(|(id, fits)| {
            fits.iter().all(|&fit| fit <= Fit::Qualified) && !self.redeclares_builtin(name, *id)
        });
        if !is_close && self.has_builtin_for(name, arguments) {
            return self.call_builtin(name, arguments, span);
        }
        if let Some(&(id, _)) = best {
            return self.call_function(id, arguments, span);
        }
        let is_shown = |id: &FunctionId| viable.is_empty() || viable.iter().any(|it| it.0 == *id);
        let candidate = |id| {
            let function = &self.program.functions[id];
            (
                function.span,
                format!("this candidate takes {}", self.show_list(function.params.iter().copied())),
            )
        };
        const MAX_CANDIDATES: usize = 8;
        let candidates: Vec<_> =
            self.overloads(latest).filter(is_shown).take(MAX_CANDIDATES).map(candidate).collect();
        let message = self.mismatch_message(name, arguments, !viable.is_empty());
        let report = self.error(span, message);
        for (span, label) in candidates {
            report.related(span, label);
        }
        self.invalid(span)
    }

    pub(super) fn mismatch_message(
        &self,
        name: Name,
        arguments: &[NodeId],
        is_ambiguous: bool,
    ) -> String {
        let (name, arguments) = (self.quote(name.symbol), self.show_arguments(arguments));
        if is_ambiguous {
            format!("the call of {name} with {arguments} is ambiguous")
        } else {
            format!("no overload of {name} takes {arguments}")
        }
    }

    /// How well each argument suits the function, if it can take them all.
    fn fits(&self, id: FunctionId, arguments: &[NodeId]) -> Option<Fits> {
        let params = &self.program.functions[id].params;
        let fits =
            arguments.iter().zip(params).map(|(&argument, &param)| self.fit(argument, param));
        fits.collect::<Option<_>>().filter(|_| params.len() == arguments.len())
    }

    fn fit(&self, argument: NodeId, param: TypeId) -> Option<Fit> {
        let (types, ty) = (&self.program.types, self.ty(argument));
        let is_promotion = (ty, param) == (TypeId::FLOAT, TypeId::DOUBLE)
            || (types.is_integer(ty)
                && !types.is_wide(ty)
                && param == TypeId::scalar(promoted(self.program.element(ty))));
        match (types.kind(ty), types.kind(param)) {
            _ if ty == param || param == TypeId::ERROR => Some(Fit::Exact),
            _ if is_promotion => Some(Fit::Promoted),
            _ if types.is_arithmetic(ty) && types.is_arithmetic(param) => Some(Fit::Converted),
            (Kind::Bool | Kind::Scalar(_), Kind::Sampler) | (Kind::Pointer(_), Kind::Bool) => {
                Some(Fit::Converted)
            }
            (_, Kind::Vector(..)) if types.is_arithmetic(ty) => Some(Fit::Remote),
            (_, Kind::Pointer(_)) if self.is_null(argument) => Some(Fit::Converted),
            (Kind::Pointer(from), Kind::Pointer(to)) if is_subspace(from.space(), to.space()) => {
                let keeps_const = !from.is_const || to.is_read_only();
                Some(match (from.id == to.id && keeps_const, from.space == to.space) {
                    (true, true) => Fit::Qualified,
                    (true, false) => Fit::Promoted,
                    _ if to.id == TypeId::VOID => Fit::Converted,
                    _ if from.id == to.id || from.id == TypeId::VOID => Fit::Remote,
                    _ => Fit::Incompatible,
                })
            }
            _ => None,
        }
    }
}
