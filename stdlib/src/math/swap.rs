//! Puts `native_` forms in the place of precise ones in a finished module, to see what they change.

use cranecl_ir::analysis::CallGraph;
use cranecl_ir::{Builder, Element, Function, FunctionId, Module, Terminator};

use super::NATIVE;
use crate::table::Body;
use crate::template::Expr;
use crate::{Library, Options};

/// A precise `float` builtin that a module holds as a function, and that has a quicker form.
#[derive(Clone, Copy, Debug)]
pub struct NativeSwap {
    /// The precise builtin.
    pub name: &'static str,
    /// What gives each of its results instead.
    pub natives: &'static [&'static str],
    function: FunctionId,
}

const SWAPS: &[(&str, &[&str])] = &[
    ("sin", &["native_sin"]),
    ("cos", &["native_cos"]),
    ("sincos", &["native_sin", "native_cos"]),
    ("tan", &["native_tan"]),
    ("exp", &["native_exp"]),
    ("exp2", &["native_exp2"]),
    ("exp10", &["native_exp10"]),
    ("log", &["native_log"]),
    ("log2", &["native_log2"]),
    ("log10", &["native_log10"]),
    ("pow", &["native_powr"]),
    ("powr", &["native_powr"]),
    ("rsqrt", &["native_rsqrt"]),
];

impl NativeSwap {
    /// The swaps that would change `root` or something that it calls.
    pub fn find(module: &Module, root: FunctionId) -> Vec<Self> {
        let calls = CallGraph::new(module, [root]);
        let swap = |&(name, natives)| {
            let symbol = format!("builtin.{name}.float");
            let function =
                *calls.order().iter().find(|&&id| module.functions[id].name == symbol)?;
            Some(Self { name, natives, function })
        };
        SWAPS.iter().filter_map(swap).collect()
    }

    /// Rewrites the function, in the module that it was found in or a copy of that.
    pub fn apply(&self, module: &mut Module, options: Options) {
        let precise = &module.functions[self.function];
        let mut function =
            Function::new(&precise.name, precise.params.clone(), precise.results.clone());
        let params: Vec<_> = (0..function.params.len()).map(|i| function.param(i)).collect();
        let mut builder = Builder::new(&mut function, Function::ENTRY);
        let results = Library::new(options).template(module, &mut builder, |b| {
            let arguments: Vec<_> = params.iter().map(|&x| b.expr(Element::Float, x)).collect();
            self.natives.iter().map(|name| native(name, &arguments).value()).collect()
        });
        builder.terminate(Terminator::Return(results));
        module.functions[self.function] = function;
    }
}

fn native<'b>(name: &str, arguments: &[Expr<'b>]) -> Expr<'b> {
    match NATIVE.iter().find(|entry| entry.name == name).map(|entry| entry.body) {
        Some(Body::Lanewise1(template)) => template(arguments[0]),
        Some(Body::Lanewise2(template)) => template(arguments[0], arguments[1]),
        _ => unreachable!("{name} is not a native builtin"),
    }
}
