//! Tells keywords from other identifiers, which the preprocessor does not.

use cranelift_entity::SecondaryMap;

use crate::ast::{Measure, SpecifierKeyword};
use crate::preprocess::Preprocessed;
use crate::token::{Keyword, Kind};
use crate::{Context, Options, Version};

/// Clang's keywords for types that are not supported.
const REFUSED: [&str; 5] = ["_Complex", "__complex__", "_Imaginary", "_BitInt", "_ExtInt"];

/// Gives each keyword in `unit` its own kind, and marks the `[[` that opens an attribute.
pub fn mark(unit: &mut Preprocessed, context: &mut Context) {
    let mut kinds = SecondaryMap::<_, Option<Kind>>::new();
    let mut next = Kind::End;
    for token in unit.tokens.iter_mut().rev() {
        if token.kind == Kind::Identifier {
            let word = &context.symbols[token.symbol];
            token.kind = *kinds[token.symbol].get_or_insert_with(|| {
                if REFUSED.contains(&word) && !context.options.is_from_binary_1 {
                    context.diagnostics.error(token.span(), format!("`{word}` is not supported"));
                }
                kind_of(word, context.options)
            });
        } else if (token.kind, next) == (Kind::OpenBracket, Kind::OpenBracket) {
            token.kind = Kind::Keyword(Keyword::Attribute);
        }
        next = token.kind;
    }
}

/// `__is_identifier`.
pub fn is_identifier(word: &str) -> bool {
    kind_of(word, &Options::default()) == Kind::Identifier
        && !REFUSED.contains(&word)
        && word != "_Float16"
}

fn kind_of(word: &str, options: &Options) -> Kind {
    let keyword = match word {
        "sizeof" => return Kind::Measure(Measure::Sizeof),
        "_Alignof" | "__alignof" | "__alignof__" => return Kind::Measure(Measure::Alignof),
        "vec_step" => return Kind::Measure(Measure::VecStep),
        "break" => Keyword::Break,
        "case" => Keyword::Case,
        "continue" => Keyword::Continue,
        "default" => Keyword::Default,
        "do" => Keyword::Do,
        "else" => Keyword::Else,
        "enum" => Keyword::Enum,
        "for" => Keyword::For,
        "goto" => Keyword::Goto,
        "if" => Keyword::If,
        "return" => Keyword::Return,
        "struct" => Keyword::Struct,
        "switch" => Keyword::Switch,
        "union" => Keyword::Union,
        "while" => Keyword::While,
        "__builtin_astype" => Keyword::AsType,
        "__builtin_bit_cast" => Keyword::BitCast,
        "__builtin_convertvector" => Keyword::ConvertVector,
        "__builtin_types_compatible_p" => Keyword::SameTypes,
        "__attribute__" | "__attribute" => Keyword::Attribute,
        "_Alignas" | "_Noreturn" => Keyword::BareAttribute,
        "__asm__" | "__asm" => Keyword::Assembly,
        "_Generic" => Keyword::Generic,
        "__extension__" => Keyword::Extension,
        "__builtin_offsetof" => Keyword::Offsetof,
        "_Static_assert" => Keyword::StaticAssert,
        "__typeof__" | "__typeof" => Keyword::Typeof,
        _ => return specifier(word, options).map_or(Kind::Identifier, Kind::Specifier),
    };
    Kind::Keyword(keyword)
}

fn specifier(word: &str, options: &Options) -> Option<SpecifierKeyword> {
    use SpecifierKeyword::*;
    Some(match word {
        "void" => Void,
        "bool" | "_Bool" => Bool,
        "char" => Char,
        "short" => Short,
        "int" => Int,
        "long" => Long,
        "half" => Half,
        "float" => Float,
        "double" => Double,
        "signed" | "__signed" | "__signed__" => Signed,
        "unsigned" => Unsigned,
        "__int128" if !options.is_from_binary_1 => Int128,
        "__auto_type" => Inferred,
        "typedef" => Typedef,
        "extern" => Extern,
        "static" => Static,
        "auto" => Auto,
        "register" => Register,
        "inline" | "__inline" | "__inline__" => Inline,
        "const" | "__const" | "__const__" => Const,
        "volatile" | "__volatile" | "__volatile__" => Volatile,
        "restrict" | "__restrict" | "__restrict__" => Restrict,
        "kernel" | "__kernel" => Kernel,
        "private" | "__private" => Private,
        "local" | "__local" => Local,
        "global" | "__global" => Global,
        "constant" | "__constant" => Constant,
        "read_only" | "__read_only" => ReadOnly,
        "write_only" | "__write_only" => WriteOnly,
        "read_write" | "__read_write" => ReadWrite,
        "generic" | "__generic" if options.version >= Version::V2_0 => Generic,
        "pipe" if options.has_pipes() => Pipe,
        _ => return None,
    })
}
