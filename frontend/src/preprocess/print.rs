//! Writes preprocessed tokens as text that preprocesses to the same tokens, on the same lines.

use std::collections::BTreeSet;
use std::fmt::Write;

use cranecl_ir::Position;
use cranelift_entity::EntitySet;

use super::{Preprocessed, predefined};
use crate::ast::Pragma;
use crate::options::MacroOption;
use crate::token::{Kind, Token};
use crate::{Context, lexer, literal};

/// The most lines that are left empty where `#line` could stand.
const MAX_EMPTY_LINES: u32 = 4;
/// The most blanks before a line's first token.
const MAX_INDENT: usize = 120;

/// The text of `unit`. Built with the same options, it needs no other file.
pub fn print(unit: &Preprocessed, context: &Context) -> String {
    let tokens = &unit.tokens[..unit.tokens.len() - 1];
    let mut text = String::with_capacity(4 * tokens.len());
    for name in surviving_macro_names(tokens, context) {
        _ = writeln!(text, "#undef {name}");
    }
    let mut pragmas = unit.pragmas.iter().peekable();
    // The line being written, and where its last token starts in the text.
    let mut current: Option<(Position, usize)> = None;
    for (index, token) in tokens.iter().enumerate() {
        while let Some((_, pragma)) = pragmas.next_if(|(before, _)| *before == index) {
            if current.take().is_some() {
                text.push('\n');
            }
            write_pragma(&mut text, *pragma);
        }
        let spelling = token.spelling(&context.symbols);
        // Only a token that starts a line in the source may start one here: the arguments of a
        // macro would otherwise jump to and fro.
        let position = match current {
            Some((line, _)) if !token.has(Token::STARTS_LINE) => line,
            _ => context.sources.position(token.span()),
        };
        match current {
            Some((line, last)) if (line.file, line.line) == (position.file, position.line) => {
                if token.has(Token::SPACED) || would_join(&text[last..], spelling) {
                    text.push(' ');
                }
            }
            _ => start_line(&mut text, current.map(|(line, _)| line), position, context),
        }
        current = Some((position, text.len()));
        text += spelling;
    }
    text.push('\n');
    text
}

/// The identifiers in `tokens` that the options or the language would expand on a second reading.
fn surviving_macro_names<'a>(tokens: &[Token], context: &'a Context) -> BTreeSet<&'a str> {
    let defined: BTreeSet<_> = (context.options.macros.iter())
        .filter_map(|option| match option {
            MacroOption::Define(definition) => Some(definition.trim_start()),
            MacroOption::Undefine(_) => None,
        })
        .map(|definition| &definition[..lexer::token_length(definition)])
        .collect();
    let mut seen = EntitySet::new();
    (tokens.iter())
        .filter(|token| token.kind == Kind::Identifier && seen.insert(token.symbol))
        .map(|token| &context.symbols[token.symbol])
        .filter(|name| defined.contains(name) || predefined::find(name, context.options).is_some())
        .collect()
}

fn start_line(text: &mut String, from: Option<Position>, to: Position, context: &Context) {
    match from.filter(|from| from.file == to.file).map(|from| to.line.wrapping_sub(from.line)) {
        Some(lines) if lines <= MAX_EMPTY_LINES + 1 => text.extend((0..lines).map(|_| '\n')),
        Some(_) => _ = writeln!(text, "\n#line {}", to.line),
        None => {
            let name = literal::quote(&context.sources.file(to.file.into()).name);
            let newline = if from.is_some() { "\n" } else { "" };
            _ = writeln!(text, "{newline}#line {} {name}", to.line);
        }
    }
    text.extend(std::iter::repeat_n(' ', usize::from(to.column.saturating_sub(1)).min(MAX_INDENT)));
}

fn write_pragma(text: &mut String, pragma: Pragma) {
    _ = match pragma {
        Pragma::FpContract(setting) => {
            let setting = setting.map_or("DEFAULT", |is_on| if is_on { "ON" } else { "OFF" });
            writeln!(text, "#pragma OPENCL FP_CONTRACT {setting}")
        }
        Pragma::Precise => writeln!(text, "#pragma float_control(precise, on)"),
        Pragma::Warnings(levels) => levels.list().rev().try_for_each(|(name, level)| {
            let level = format!("{level:?}").to_lowercase();
            writeln!(text, "#pragma clang diagnostic {level} \"-W{name}\"")
        }),
        Pragma::Unroll(count) => writeln!(text, "#pragma unroll {count}"),
        Pragma::Pack(None) => writeln!(text, "#pragma pack()"),
        Pragma::Pack(Some(alignment)) => writeln!(text, "#pragma pack({alignment})"),
    };
}

/// Whether two spellings could be read differently with nothing between them.
fn would_join(left: &str, right: &str) -> bool {
    const SOLITARY: [char; 8] = ['(', ')', '[', ']', '{', '}', ',', ';'];
    if left == "?" {
        // A trigraph.
        return right == "?";
    }
    if left.ends_with(SOLITARY) || right.starts_with(SOLITARY) {
        return false;
    }
    // Three dots join though two do not.
    left == "." && right.starts_with('.')
        || lexer::token_length(&[left, right].concat()) != left.len()
}
