//! Calls to builtins that an experiment supplies itself.

use cranecl_ir::{Builder, Function, Linkage, Module, Value};

use crate::call::split_words;
use crate::table::Body;
use crate::{Overload, Ty};

/// Calls an imported function for each component, if `replaced` has its symbol, such as
/// `native_exp(float)`.
pub(crate) fn emit(
    replaced: &[String],
    module: &mut Module,
    builder: &mut Builder<'_>,
    overload: &Overload,
    words: &[Value],
) -> Option<Vec<Value>> {
    use Body::*;
    let (Lanewise1(_) | Lanewise2(_) | Lanewise3(_) | Lanewise4(_)) = overload.entry.body else {
        return None;
    };
    let (Some(Ty::Number(first, _)), Ty::Number(result, components)) =
        (overload.params.first(), overload.result)
    else {
        return None;
    };
    let symbol =
        replaced.iter().find(|&it| *it == format!("{}({})", overload.name, first.name()))?;
    let arguments: Vec<_> = split_words(&overload.params, words).collect();
    let results = [result.cell().ty()];
    let known = module.functions.iter().find(|(_, function)| function.name == *symbol);
    let callee = known.map(|(id, _)| id).unwrap_or_else(|| {
        let params = arguments.iter().map(|argument| builder.ty(argument[0])).collect();
        let mut function = Function::new(symbol, params, results.into());
        function.linkage = Linkage::Imported;
        module.functions.push(function)
    });
    let call = |index: usize| {
        let components = arguments.iter().map(|argument| argument[index % argument.len()]);
        builder.call(callee, components.collect(), &results)[0]
    };
    Some((0..components.into()).map(call).collect())
}
