//! Internal to cranecl: OpenCL C source to IR.
//!
//! A build preprocesses its source into tokens, parses them into an arena AST, checks that and
//! lowers it. Each stage reports to one `Context` and carries on where it can, so that one run
//! finds several errors.

mod arithmetic;
mod ast;
mod check;
mod constant;
mod diagnostics;
mod lexer;
mod limits;
mod lint;
mod literal;
mod lower;
mod options;
mod parse;
mod preprocess;
mod program;
mod source;
mod stack;
mod symbol;
mod token;
mod types;
mod wide;

use cranecl_ir::Module;

pub use diagnostics::{Diagnostic, Severity, render};
pub use lower::{MathCall, MathStudy};
pub use options::{MacroOption, OptionError, Options, Version};

use diagnostics::Diagnostics;
use source::Sources;
use symbol::Symbols;

/// What a build made, and what it has to say.
#[derive(Debug)]
pub struct Outcome<T> {
    /// `None` exactly when a diagnostic is an error.
    pub output: Option<T>,
    /// Errors and warnings, in the order in which they were found.
    pub diagnostics: Vec<Diagnostic>,
}

/// A compiled translation unit.
#[derive(Debug)]
pub struct Unit {
    /// The IR, not yet optimized.
    pub module: Module,
    /// What [`preprocess`] would give, if [`Options::keep_preprocessed`] asked for it.
    pub preprocessed: Option<String>,
    /// Empty unless [`Options::math_study`] asked for them.
    pub math_calls: Vec<MathCall>,
}

/// Preprocesses `source`, which diagnostics call `name`.
///
/// With the same options the text compiles to the same code, and reads no file.
pub fn preprocess(name: &str, source: &[u8], options: &Options) -> Outcome<String> {
    build(options, |context| {
        let tokens = preprocess::run(name, source, context)?;
        Some(preprocess::print(&tokens, context))
    })
}

/// Compiles `source`, which diagnostics call `name`. `#include "..."` looks beside `name`.
pub fn compile(name: &str, source: &[u8], options: &Options) -> Outcome<Unit> {
    build(options, |context| {
        let tokens = preprocess::run(name, source, context)?;
        if context.diagnostics.has_errors() {
            return None;
        }
        let preprocessed = options.keep_preprocessed.then(|| preprocess::print(&tokens, context));
        // Each stage replays the diagnostic pragmas from the start.
        context.diagnostics.levels = options.levels;
        let ast = parse::parse(tokens, context);
        if context.diagnostics.has_errors() {
            return None;
        }
        context.diagnostics.levels = options.levels;
        let program = check::check(&ast, context);
        if context.diagnostics.has_errors() {
            return None;
        }
        drop(ast);
        if options.lints {
            lint::follow_paths(&program, context);
        }
        let (mut module, math_calls) = lower::lower(&program, context);
        module.reassociates = options.unsafe_math && !program.is_precise;
        module.files = context.sources.files();
        Some(Unit { module, preprocessed, math_calls })
    })
}

/// What the stages of one build share.
struct Context<'a> {
    options: &'a Options,
    sources: Sources,
    symbols: Symbols,
    diagnostics: Diagnostics,
}

fn build<T>(options: &Options, stages: impl FnOnce(&mut Context) -> Option<T>) -> Outcome<T> {
    let mut context = Context {
        options,
        sources: Sources::default(),
        symbols: Symbols::new(),
        diagnostics: Diagnostics::new(options),
    };
    let output = stack::with_stack(|| stages(&mut context));
    let output = output.filter(|_| !context.diagnostics.has_errors());
    Outcome { output, diagnostics: context.diagnostics.finish(&context.sources, &context.symbols) }
}
