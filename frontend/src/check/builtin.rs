//! Checks calls to what the program does not declare: the library, `as_type` and the address
//! space functions.

use cranecl_ir::{Builder, Element, Function, Space};
use cranecl_stdlib::{self as stdlib, ElementFacts, Ty};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Checker;
use super::scope::Binding;
use crate::ast::Name;
use crate::program::{BuiltinId, FunctionId, NodeId, NodeKind};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::types::{Kind, Qualified, TypeId, predeclared};

/// The overload that each name has been found to have for a list of argument types.
pub(super) type Resolved = FxHashMap<(Symbol, SmallVec<[TypeId; 4]>), BuiltinId>;

impl Checker<'_, '_> {
    pub(super) fn call_builtin(&mut self, name: Name, arguments: &[NodeId], span: Span) -> NodeId {
        if let Some(call) = self.call_on_memory(name, arguments, span) {
            return call;
        }
        // Only the likes of `__builtin_clzll` need more than a look-up.
        let spelling = &self.context.symbols[name.symbol];
        let (true, Some(stem), &[value]) =
            (spelling.starts_with("__builtin_"), spelling.strip_suffix("ll"), arguments)
        else {
            return self.call_library(name, arguments, span);
        };
        if self.context.options.is_from_binary_1 {
            let symbol = self.context.symbols.intern(&format!("{stem}l"));
            return self.call_library(Name { symbol, ..name }, arguments, span);
        }
        // The library takes a `long long` as two words.
        let (wide, pair) = (
            self.convert(value, TypeId::wide(false)),
            self.program.types.vector(Element::Ulong, 2),
        );
        let pair = self.reinterpret(wide, pair, span);
        self.call_library(name, &[pair], span)
    }

    pub(super) fn call_library(&mut self, name: Name, arguments: &[NodeId], span: Span) -> NodeId {
        let key = (name.symbol, arguments.iter().map(|&argument| self.ty(argument)).collect());
        if let Some(&builtin) = self.resolved_builtins.get(&key) {
            return self.call_overload(builtin, arguments, span);
        }
        let Some(family) = self.family(name) else {
            return self.call_special(name, arguments, span);
        };
        if key.1.contains(&TypeId::ERROR) {
            return self.invalid(span);
        }
        match family.resolve(&self.library_types(arguments)) {
            Ok(overload) if self.converts_atomic_pointer(&overload, arguments) => {
                self.error(span, self.mismatch_message(name, arguments, false))
                    .note("its object is a number of 32 or 64 bits");
                self.invalid(span)
            }
            Ok(overload) => {
                let builtin = self.program.builtins.push(overload);
                self.resolved_builtins.insert(key, builtin);
                self.call_overload(builtin, arguments, span)
            }
            Err(mismatch) => {
                let report =
                    self.error(span, self.mismatch_message(name, arguments, mismatch.ambiguous));
                for candidate in mismatch.candidates {
                    report.note(format!("candidate: {candidate}"));
                }
                self.invalid(span)
            }
        }
    }

    /// Whether one of clang's atomic builtins was resolved by converting its pointer. That is an
    /// error, as they take their type from the object that it points to.
    fn converts_atomic_pointer(&self, overload: &stdlib::Overload, arguments: &[NodeId]) -> bool {
        let converts = |pair| match pair {
            (&Ty::Pointer(wanted), Ty::Pointer(given)) => wanted.pointee != given.pointee,
            _ => false,
        };
        ["__sync_", "__atomic_"].iter().any(|it| overload.name().starts_with(it))
            && overload.params.iter().zip(self.library_types(arguments)).any(converts)
    }

    /// Clang's builtins on integers give constant expressions, as in `int a[__builtin_ctz(N)]`.
    fn fold_builtin(&self, builtin: BuiltinId, arguments: &[NodeId]) -> Option<u64> {
        let overload = &self.program.builtins[builtin];
        let is_integer = |ty: &Ty| matches!(ty, Ty::Number(element, _) if !element.is_floating());
        if !overload.name().starts_with("__builtin_")
            || !overload.params.iter().all(is_integer)
            || !matches!(overload.result, Ty::Number(_, 1))
        {
            return None;
        }
        let (mut function, mut words) = (Function::new("", Vec::new(), Vec::new()), Vec::new());
        for &argument in arguments {
            words.extend(
                self.program.evaluate(argument)?.iter().map(|it| function.constant(it.0, it.1)),
            );
        }
        let builder = &mut Builder::new(&mut function, Function::ENTRY);
        let results = stdlib::Library::new(Default::default()).emit(
            &mut Default::default(),
            builder,
            overload,
            &words,
        );
        function.as_constant(results[0])
    }

    pub(super) fn has_builtin_for(&self, name: Name, arguments: &[NodeId]) -> bool {
        self.family(name)
            .is_some_and(|family| family.resolve(&self.library_types(arguments)).is_ok())
    }

    /// Whether `id` only repeats the prototype of a builtin, as headers for several compilers do.
    pub(super) fn redeclares_builtin(&self, name: Name, id: FunctionId) -> bool {
        let Some(family) = self.family(name) else { return false };
        let params = self.program.functions[id].params.iter();
        let params: Vec<_> = params.map(|&ty| self.program.types.to_library(ty)).collect();
        !self.defined_names.contains(&name.symbol)
            && family.resolve(&params).is_ok_and(|overload| overload.params[..] == params[..])
    }

    fn family(&self, name: Name) -> Option<stdlib::Family> {
        stdlib::lookup(&self.context.symbols[name.symbol], self.context.options.version as u16)
    }

    pub(super) fn library_types(&self, arguments: &[NodeId]) -> SmallVec<[Ty; 4]> {
        arguments.iter().map(|&argument| self.program.types.to_library(self.ty(argument))).collect()
    }

    pub(super) fn call_overload(
        &mut self,
        builtin: BuiltinId,
        arguments: &[NodeId],
        span: Span,
    ) -> NodeId {
        let (types, params) = (&self.program.types, &self.program.builtins[builtin].params);
        // The library sees a 128-bit argument as a `long`. If all are that wide, they would be
        // cut short without notice, and clang finds the call ambiguous.
        if matches!(params[..], [Ty::Number(Element::Long | Element::Ulong, 1), ..])
            && arguments.iter().all(|&it| types.is_wide(self.ty(it)))
            && !arguments.iter().all(|&it| self.as_constant(it).is_some())
            && !self.program.builtins[builtin].name().starts_with("__")
        {
            self.error(span, "no overload of this builtin takes 128 bits")
                .help("cast the arguments to `long` or `ulong`");
            return self.invalid(span);
        }
        let is_on_pipe = matches!(self.program.builtins[builtin].params[..], [Ty::Pipe(..), ..]);
        let convert = |(index, &argument): (usize, &NodeId)| {
            let param = self.program.builtins[builtin].params[index];
            match param {
                Ty::Pipe(..) => return argument,
                Ty::Pointer(to)
                    if to.pointee == stdlib::Pointee::Void
                        && self.program.builtins[builtin].name().starts_with("__") =>
                {
                    return argument;
                }
                Ty::Pointer(_) if is_on_pipe => return self.packet_pointer(arguments[0], argument),
                _ => {}
            }
            let param = self.program.types.intern_library(param);
            self.convert(argument, param)
        };
        let arguments: SmallVec<[_; 4]> = arguments.iter().enumerate().map(convert).collect();
        let result = self.program.types.intern_library(self.program.builtins[builtin].result);
        if let Some(bits) = self.fold_builtin(builtin, &arguments) {
            return self.add(NodeKind::Constant(bits), result, span);
        }
        let arguments = self.program.add_list(&arguments);
        self.add(NodeKind::Builtin(builtin, arguments), result, span)
    }

    /// A call whose types no signature can describe.
    fn call_special(&mut self, name: Name, arguments: &[NodeId], span: Span) -> NodeId {
        if let Some(call) = self.call_enqueuing(name, arguments, span) {
            return call;
        }
        let spelling = &self.context.symbols[name.symbol];
        let target = spelling.strip_prefix("as_").and_then(|target| {
            let kind = predeclared::find_type(target, self.context.options);
            kind.filter(|kind| matches!(kind, Kind::Scalar(_) | Kind::Vector(..)))
        });
        let has_generic = self.default_pointee_space() == Space::Generic;
        match (spelling, target, arguments) {
            (_, Some(target), &[value]) => {
                let target = self.program.types.intern(target);
                self.reinterpret(value, target, span)
            }
            (_, Some(_), _) => self.refuse(span, format!("`{spelling}` takes 1 argument")),
            ("to_global", ..) if has_generic => self.narrow(Space::Global, arguments, span),
            ("to_local", ..) if has_generic => self.narrow(Space::Local, arguments, span),
            ("to_private", ..) if has_generic => self.narrow(Space::Private, arguments, span),
            ("get_fence", ..) if has_generic => self.fence_for(arguments, span),
            ("printf", ..) => self.printf(arguments, span),
            _ => self
                .call_intrinsic(name, arguments, span)
                .unwrap_or_else(|| self.refuse_unknown_function(name, span)),
        }
    }

    /// `to_global` and its kin.
    fn narrow(&mut self, space: Space, arguments: &[NodeId], span: Span) -> NodeId {
        let pointee = match *arguments {
            [pointer] if self.is_invalid(pointer) => return pointer,
            [pointer] => self.program.types.pointee(self.ty(pointer)),
            _ => None,
        };
        let Some(pointee) = pointee else {
            let given = self.show_arguments(arguments);
            return self.refuse(span, format!("this function takes one pointer, not {given}"));
        };
        let [generic, named] = [Space::Generic, space]
            .map(|space| self.program.types.pointer(Qualified { space: Some(space), ..pointee }));
        let pointer = self.convert(arguments[0], generic);
        self.add(NodeKind::Narrow(pointer), named, span)
    }

    /// `get_fence`. Private memory needs no fence, so any will do for it.
    fn fence_for(&mut self, arguments: &[NodeId], span: Span) -> NodeId {
        let local = self.narrow(Space::Local, arguments, span);
        let [local_fence, global_fence] =
            ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE"].map(|name| {
                let flag = stdlib::CONSTANTS.iter().find(|constant| constant.0 == name);
                self.add_integer(flag.map_or(0, |flag| flag.1.into()), TypeId::UINT, span)
            });
        self.add(NodeKind::Conditional(local, local_fence, global_fence), TypeId::UINT, span)
    }

    fn refuse_unknown_function(&mut self, name: Name, span: Span) -> NodeId {
        if !self.report_unavailable(name) {
            let message = format!("cannot find a function {}", self.quote(name.symbol));
            let own = self.visible_names(|binding| matches!(binding, Binding::Function(_)));
            let library = stdlib::names(self.context.options.version as u16);
            self.report_unknown(
                name,
                message,
                own.into_iter().chain(library).chain(["printf".into()]),
            );
            self.scopes.names.bind(name, Binding::Error);
        }
        self.invalid(span)
    }
}
