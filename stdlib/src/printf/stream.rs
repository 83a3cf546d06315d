//! `printf` with a format, a string, a width or a precision that is known only at run time.
//!
//! The kernel opens a message, and sends its format and its arguments in steps. For each pointer the
//! host answers how many bytes the format wants from it, which the kernel then reads and sends.

use std::sync::Mutex;

use cranecl_ir::{Element, HostCallData, Op, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::format::{Class, Piece, Spec, pieces};
use super::{accepts, render};
use crate::call::split_words;
use crate::table::Types;
use crate::template::{Emitter, Expr, Ptr};
use crate::{ElementFacts, Pointee, Pointer, Ty};

/// The text of each step's host call, which no format can be.
const MARK: &[u8] = b"\0";
/// A longer string is cut off, so that one without an end cannot fill the memory.
const MOST_BYTES: u32 = 1 << 20;
/// Stands for the type of any pointer, which the host is not told.
const POINTER: Ty = Ty::Pointer(Pointer {
    space: Space::Constant,
    pointee: Pointee::Void,
    is_const: true,
    is_volatile: false,
});

// The steps. Each call takes one of these, the message's number and a word.
/// Starts a message, and gives its number.
const OPEN: u64 = 0;
/// Starts an argument. The word is `element + 256 * components`, or 0 for a pointer.
const ARGUMENT: u64 = 1;
/// Sends a component or an address. For an address, gives the most bytes to send from it.
const COMPONENT: u64 = 2;
/// Sends one byte of a string.
const BYTE: u64 = 3;
/// Prints the message.
const CLOSE: u64 = 4;

/// The host's side of `printf` during one launch. It holds the number of the latest message, and
/// the arguments so far of each message that is open.
#[derive(Default)]
pub struct Printer(Mutex<(u32, FxHashMap<u32, Vec<Argument>>)>);

/// An argument of a message, whose first is the format.
struct Argument {
    /// `None` for a pointer.
    number: Option<(Element, u8)>,
    /// Each as a `long`, a `ulong` or a `double`.
    words: Vec<u64>,
    text: Vec<u8>,
}

pub(super) fn emit(b: &Emitter, types: &[Ty], words: &[Value]) -> Value {
    let data = HostCallData { name: "printf".into(), text: MARK.into(), result: Type::I32 };
    let call = b.with_module(|module| module.host_calls.push(data));
    let send = |step: u64, message: Expr<'_>, word: Expr<'_>| {
        let operands = vec![b.constant(Element::Uint, step).value(), message.value(), word.value()];
        b.expr(Element::Uint, b.push(Op::Host(call, operands), Type::I32))
    };
    let zero = b.constant(Element::Uint, 0);
    let message = send(OPEN, zero, zero);
    for (&ty, words) in types.iter().zip(split_words(types, words)) {
        if let Ty::Pointer(pointer) = ty {
            send(ARGUMENT, message, zero);
            let start = Ptr::new(b, words[0], pointer.space, Element::Uchar);
            let limit = send(COMPONENT, message, start.address());
            b.repeat(
                [zero],
                |[index]| index.lt(limit),
                |[index]| {
                    let byte = start.at(index).load();
                    byte.ne(0).then(|| _ = send(BYTE, message, byte));
                    [byte.eq(0).select(limit, index + 1)]
                },
            );
        } else if let Ty::Number(element, count) = ty {
            send(ARGUMENT, message, zero + (element as u32 + 256 * u32::from(count)));
            let wide = if element.is_floating() { Element::Double } else { Element::Long };
            words
                .iter()
                .for_each(|&word| _ = send(COMPONENT, message, b.expr(element, word).cast(wide)));
        }
    }
    send(CLOSE, message, zero).value()
}

impl Printer {
    /// Serves a host call of `printf`. Gives its result, and the text to print.
    pub fn call(&self, call: &HostCallData, arguments: &[u64]) -> (u64, Vec<u8>) {
        let (MARK, &[step, message, word]) = (&call.text[..], arguments) else {
            return (0, render::whole(call, arguments));
        };
        let (count, messages) =
            &mut *self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        match (step, messages.get_mut(&(message as u32))) {
            (OPEN, _) => {
                *count = count.wrapping_add(1);
                messages.insert(*count, Vec::new());
                return ((*count).into(), Vec::new());
            }
            (ARGUMENT, Some(list)) => {
                let element = Types::ALL.0.iter().find(|&&it| it as u8 == word as u8 && word != 0);
                list.push(Argument {
                    number: element.map(|&it| (it, (word >> 8) as u8)),
                    words: Vec::new(),
                    text: Vec::new(),
                });
            }
            (COMPONENT, Some(list)) => {
                let Some(last) = list.last_mut() else { return (0, Vec::new()) };
                last.words.push(word);
                return (
                    if last.number.is_none() && word != 0 { wanted_bytes(list).into() } else { 0 },
                    Vec::new(),
                );
            }
            (BYTE, Some(list)) => {
                list.last_mut().into_iter().for_each(|it| it.text.push(word as u8))
            }
            (CLOSE, Some(_)) => {
                return (0, print(&messages.remove(&(message as u32)).unwrap_or_default()));
            }
            _ => {}
        }
        (0, Vec::new())
    }
}

/// Visits each piece of the format: its source, and the argument that suits it if it has one.
fn walk<'a>(list: &'a [Argument], mut visit: impl FnMut(&[u8], Option<(Spec, &'a Argument)>)) {
    let Some((format, rest)) = list.split_first() else { return };
    let mut rest = rest.iter();
    for piece in pieces(&format.text) {
        match piece {
            Piece::Text(text) | Piece::Malformed(text) => visit(text, None),
            Piece::Conversion(spec, source) => {
                let spec = spec.with_stars(|| {
                    rest.next().and_then(|it| it.words.first()).map_or(0, |&it| it as i32)
                });
                let ty = |it: &Argument| {
                    it.number.map_or(POINTER, |(element, count)| Ty::Number(element, count))
                };
                visit(source, rest.next().filter(|it| accepts(&spec, ty(it))).map(|it| (spec, it)));
            }
        }
    }
}

/// How much the format prints of what the last argument points to.
fn wanted_bytes(list: &[Argument]) -> u32 {
    let mut bytes = if list.len() == 1 { MOST_BYTES } else { 0 };
    walk(list, |_, conversion| {
        if let Some((spec, argument)) = conversion
            && spec.class() == Class::String
            && std::ptr::eq(argument, &list[list.len() - 1])
        {
            bytes = spec.precision.map_or(MOST_BYTES, |it| MOST_BYTES.min(it as u32));
        }
    });
    bytes
}

fn print(list: &[Argument]) -> Vec<u8> {
    let mut out = Vec::new();
    walk(list, |source, conversion| match conversion {
        None => out.extend(source),
        Some((spec, argument)) if spec.class() == Class::String => {
            out.extend(render::string(
                &spec,
                if argument.words == [0] { b"(null)" } else { &argument.text },
            ));
        }
        Some((spec, argument)) => {
            let element = argument.number.map_or(Element::Ulong, |it| it.0);
            let unused = 64 - spec.integer_bits(element);
            let component = |&word: &u64| {
                let integer =
                    if element.is_floating() { f64::from_bits(word) as i64 } else { word as i64 };
                render::scalar(
                    &spec,
                    match spec.class() {
                        Class::Float if element.is_floating() => word,
                        Class::Float => {
                            (if element == Element::Ulong { word as f64 } else { integer as f64 })
                                .to_bits()
                        }
                        Class::Signed => (integer << unused >> unused) as u64,
                        Class::Unsigned => (integer as u64) << unused >> unused,
                        _ => integer as u64,
                    },
                )
            };
            out.extend(argument.words.iter().map(component).collect::<Vec<_>>().join(&b','));
        }
    });
    out
}
