//! `printf`: checked at compile time, and rendered by the host.
//!
//! Invariant: the host never follows a pointer. Its format has only conversions that fit their
//! arguments, and each component arrives as a `long`, a `ulong` or a `double`. A string that is
//! known at compile time becomes part of the format. A call with any other goes through `stream`.

mod format;
mod render;
mod stream;

use cranecl_ir::{Element, HostCallData, Linkage, Op, Space, Type, Value};

use self::format::{Class, MOST_DIGITS, Piece, Spec, pieces, until_zero};
pub use self::stream::Printer;
use crate::call::split_words;
use crate::template::{Emitter, Expr};
use crate::{ElementFacts, Ty};

/// A fault in a call of `printf`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatProblem {
    /// The argument at fault, counted from the one after the format; none for the format itself.
    pub argument: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// Whether the call is refused. Otherwise it is what C compilers warn of, and a conversion that
    /// cannot be made is printed as it stands.
    pub is_error: bool,
}

/// Compares a format with the types of the arguments after it.
pub fn check_printf(format: &[u8], arguments: &[Ty]) -> Vec<FormatProblem> {
    let warning = |argument, message| FormatProblem { argument, message, is_error: false };
    let mut arguments = arguments.iter().copied().enumerate();
    let mut problems = Vec::new();
    for piece in pieces(format) {
        match piece {
            Piece::Text(_) => {}
            Piece::Malformed(source) => {
                let is_long = source.last().is_some_and(u8::is_ascii_digit);
                let limit = format!("; a width or precision is at most {MOST_DIGITS}");
                let (source, hint) = (source.escape_ascii(), if is_long { &limit } else { "" });
                problems.push(warning(None, format!("`{source}` is not a conversion{hint}")));
            }
            Piece::Conversion(spec, source) => match (
                arguments.nth(spec.stars.iter().filter(|&&it| it).count()),
                source.escape_ascii(),
            ) {
                (None, source) => {
                    problems.push(warning(None, format!("`{source}` has no argument")))
                }
                (Some((index, ty)), source) if !suits(&spec, ty) => problems.push(FormatProblem {
                    argument: Some(index),
                    message: format!("`{source}` prints {}, but this is `{ty}`", expected(&spec)),
                    is_error: !matches!(ty, Ty::Bool | Ty::Number(..) | Ty::Pointer(_)),
                }),
                _ => {}
            },
        }
    }
    let unused = |(index, _)| warning(Some(index), "the format does not use this argument".into());
    problems.extend(arguments.next().map(unused));
    problems
}

/// Whether the conversion can make something of a `ty`, if need be by a cast.
fn accepts(spec: &Spec, ty: Ty) -> bool {
    match (spec.class(), ty) {
        (Class::String, _) => matches!(ty, Ty::Pointer(_)),
        (Class::Float, Ty::Pointer(_)) => false,
        (_, Ty::Bool | Ty::Pointer(_)) => spec.components == 1,
        (_, Ty::Number(_, components)) => spec.components == components,
        _ => false,
    }
}

/// Whether the conversion is meant for a `ty`.
fn suits(spec: &Spec, ty: Ty) -> bool {
    accepts(spec, ty)
        && match (spec.class(), ty) {
            (Class::String | Class::Address, _) => matches!(ty, Ty::Pointer(_)),
            (class, Ty::Number(element, _)) => element.is_floating() == (class == Class::Float),
            (class, _) => ty == Ty::Bool && class != Class::Float,
        }
}

fn expected(spec: &Spec) -> String {
    match (spec.class(), spec.components) {
        (Class::String, _) => "a string".into(),
        (Class::Address, _) => "a pointer".into(),
        (Class::Float, 1) => "a floating-point number".into(),
        (Class::Float, count) => format!("a vector of {count} floating-point numbers"),
        (_, 1) => "an integer".into(),
        (_, count) => format!("a vector of {count} integers"),
    }
}

/// Emits a call. The first argument is the format, whose text may be known.
pub(crate) fn emit(b: &Emitter, format: Option<&[u8]>, types: &[Ty], words: &[Value]) -> Value {
    format
        .and_then(|it| emit_whole(b, it, &types[1..], &words[1..]))
        .unwrap_or_else(|| stream::emit(b, types, words))
}

/// Emits one host call, if all of the text is known but for the numbers.
fn emit_whole(b: &Emitter, format: &[u8], types: &[Ty], words: &[Value]) -> Option<Value> {
    let mut arguments = types.iter().copied().zip(split_words(types, words));
    let (mut text, mut operands) = (Vec::new(), Vec::new());
    for piece in pieces(format) {
        let (spec, source) = match piece {
            Piece::Conversion(spec, _) if spec.stars.contains(&true) => return None,
            Piece::Conversion(spec, source) => (spec, source),
            Piece::Text(literal) | Piece::Malformed(literal) => {
                push_literal(&mut text, literal);
                continue;
            }
        };
        match arguments.next().filter(|&(ty, _)| accepts(&spec, ty)) {
            None => push_literal(&mut text, source),
            Some((_, &[address])) if spec.class() == Class::String => {
                push_literal(&mut text, &render::string(&spec, &known_string(b, address)?))
            }
            Some((ty, words)) => {
                text.extend(source);
                operands.extend(words.iter().map(|&word| widen(b, &spec, ty, word).value()));
            }
        }
    }
    let data = HostCallData { name: "printf".into(), text, result: Type::I32 };
    let call = b.with_module(|module| module.host_calls.push(data));
    Some(b.push(Op::Host(call, operands), Type::I32))
}

fn push_literal(format: &mut Vec<u8>, literal: &[u8]) {
    for &byte in literal {
        format.extend(std::iter::repeat_n(byte, if byte == b'%' { 2 } else { 1 }));
    }
}

/// One component in the form that the host expects.
fn widen<'b>(b: &'b Emitter, spec: &Spec, ty: Ty, word: Value) -> Expr<'b> {
    use cranecl_ir::ConvertOp::{Bitcast, ZeroExtend};
    let to_long = |op| b.expr(Element::Ulong, b.push(Op::Convert(op, word), Type::I64));
    let x = match ty {
        Ty::Number(element, _) => b.expr(element, word),
        Ty::Bool => to_long(ZeroExtend),
        _ => to_long(Bitcast),
    };
    let integer = match spec.integer_bits(x.element()) {
        8 => Element::Char,
        16 => Element::Short,
        32 => Element::Int,
        _ => Element::Long,
    };
    match spec.class() {
        Class::Float => x.cast(Element::Double),
        Class::Signed => x.cast(integer).cast(Element::Long),
        Class::Unsigned => x.cast(integer.to_unsigned()).cast(Element::Ulong),
        _ => x.cast(Element::Ulong),
    }
}

/// The text at `address`, if that is the start of a constant object with known contents.
fn known_string(b: &Emitter, address: Value) -> Option<Vec<u8>> {
    let Op::Global(global) = b.build(|builder| builder.function.op(address).clone()) else {
        return None;
    };
    b.with_module(|module| {
        let data = &module.globals[global];
        // An object without bytes may be defined further down.
        let is_known =
            !matches!(data.linkage, Linkage::Imported | Linkage::Weak) && !data.initial.is_empty();
        (is_known && data.space == Space::Constant).then(|| until_zero(&data.initial).to_vec())
    })
}
