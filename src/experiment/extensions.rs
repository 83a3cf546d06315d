//! Builtins and host functions that a build does not otherwise have.

use std::sync::Arc;

use cranecl_runtime::ir::text::Keyword;
use cranecl_runtime::ir::{HostCallData, Inlining, Linkage, Module};
use cranecl_runtime::{self as runtime, SharedHost};

use super::host::{HostFunction, Table};
use super::{Builder, Function, Op, Terminator, Type, Value, refusal};
use crate::{Error, Program, Source};

/// Functions that Rust code supplies to a build.
///
/// ```
/// use cranecl::experiment::{BinaryOp, Extensions};
///
/// let source = cranecl::Source::new(
///     "float cube(float);
///      int answer(void);
///      kernel void k(global float *x) { *x = cube(*x) + answer(); }",
/// );
/// let program = Extensions::new()
///     .builtin("cube", |builder, x| {
///         let square = builder.binary(BinaryOp::FMul, x[0], x[0]);
///         builder.binary(BinaryOp::FMul, square, x[0])
///     })
///     .host_function("answer", || 42)
///     .build(source)?;
/// let mut x = [2.0_f32];
/// program.kernel("k")?.launch(1, (&mut x,))?;
/// assert_eq!(x, [50.0]);
/// # Ok::<(), cranecl::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Extensions {
    /// Each with the symbol that the unit imports it as.
    definitions: Vec<(String, Definition)>,
    replaced: Vec<String>,
    host_functions: Table,
}

#[derive(Clone)]
enum Definition {
    Template(Arc<Template>),
    Host(&'static [Type], Type),
}

type Template = dyn Fn(&mut Builder<'_>, &[Value]) -> Value + Send + Sync;

impl Extensions {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a body to a function that the source declares, and that returns a scalar.
    ///
    /// `template` gets a value for each component of each argument, and gives the result. It is
    /// inlined and vectorized like the kernel's own code.
    pub fn builtin(
        mut self,
        name: &str,
        template: impl Fn(&mut Builder<'_>, &[Value]) -> Value + Send + Sync + 'static,
    ) -> Self {
        self.definitions.push((name.into(), Definition::Template(Arc::new(template))));
        self
    }

    /// Replaces a builtin that works on each component alone, such as `native_exp` or `pow`, for
    /// one scalar type, such as `float`, and its vectors. `template` handles one component.
    pub fn replace_builtin(
        mut self,
        name: &str,
        scalar_type: &str,
        template: impl Fn(&mut Builder<'_>, &[Value]) -> Value + Send + Sync + 'static,
    ) -> Self {
        let symbol = format!("{name}({scalar_type})");
        self.replaced.push(symbol.clone());
        self.builtin(&symbol, template)
    }

    /// Makes a function that the source declares call `function`, once for each work-item and from
    /// any thread. If it panics, the launch gives an error.
    pub fn host_function<Arguments, F>(mut self, name: &str, function: F) -> Self
    where
        F: HostFunction<Arguments>,
    {
        self.definitions.push((name.into(), Definition::Host(F::PARAMS, F::RESULT)));
        self.host_functions.insert(name, function);
        self
    }

    /// Builds `source`. It may call any of the host functions, and must call each of the builtins.
    pub fn build(&self, source: Source) -> Result<Program, Error> {
        let replaced_builtins = self.replaced.clone();
        let unit = source.patiently(|source| {
            runtime::Program::compile(runtime::Source { replaced_builtins, ..source })
        })?;
        let mut module = unit.module().clone();
        for (symbol, definition) in &self.definitions {
            define(&mut module, symbol, definition).map_err(refusal)?;
        }
        let host = SharedHost(Arc::new(self.host_functions.clone()));
        Ok(Program(unit.with_host(module, Some(host))?))
    }
}

fn define(module: &mut Module, symbol: &str, definition: &Definition) -> Result<(), String> {
    let mut functions = module.functions.values_mut();
    let function = functions.find(|it| it.name == symbol && it.linkage == Linkage::Imported);
    if function.is_none() && matches!(definition, Definition::Host(..)) {
        return Ok(());
    }
    let function = function.ok_or_else(|| match symbol.contains('(') {
        true => {
            format!("the program calls no builtin `{symbol}` that works on each component alone")
        }
        false => format!("the program calls no function `{symbol}` that lacks a body"),
    })?;
    (function.linkage, function.inlining) = (Linkage::Internal, Inlining::Always);
    let params: Vec<_> = (0..function.params.len()).map(|index| function.param(index)).collect();
    let mut builder = Builder::new(function, Function::ENTRY);
    let result = match *definition {
        Definition::Template(ref template) => template(&mut builder, &params),
        Definition::Host(types, result) => {
            let results = Vec::from_iter((result != Type::Void).then_some(result));
            let [declared, given] =
                [(&builder.function.params[..], &builder.function.results), (types, &results)]
                    .map(|(params, results)| signature(params, results));
            if declared != given {
                return Err(format!("`{symbol}` is {declared} in the source, but {given} in Rust"));
            }
            let call = HostCallData { name: symbol.into(), text: Vec::new(), result };
            builder.push(Op::Host(module.host_calls.push(call), params), result)
        }
    };
    let results = Vec::from_iter((!builder.function.results.is_empty()).then_some(result));
    builder.terminate(Terminator::Return(results));
    Ok(())
}

fn signature(params: &[Type], results: &[Type]) -> String {
    let [params, results] =
        [params, results].map(|types| Vec::from_iter(types.iter().map(|ty| ty.keyword())));
    format!("({}) -> ({})", params.join(", "), results.join(", "))
}
