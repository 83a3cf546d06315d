//! Clang's own builtins. Most of its math is the library's under another name, at one type.

use cranecl_ir::Element::{self, Double, Float, Half, Int, Long, Uchar, Uint, Ulong, Ushort};
use cranecl_ir::{Op, Ordering, UnaryOp};
use smallvec::smallvec;

use super::bit_ops::reverse;
use super::integer::{clz, ctz, rotate};
use super::relational::is_normal;
use crate::math::{fmax, fmin};
use crate::table::{Builtin, Pattern, READABLE, Target, Types, WRITABLE, WholeTemplate};
use crate::template::{Cond, Expr, Exprs};
use crate::{Call, ElementFacts, Pointee};

const T: Pattern = Pattern::T;
const INT: Pattern = Pattern::INT;
const TARGET: Pattern = bytes(WRITABLE, false);
const SOURCE: Pattern = bytes(READABLE, true);
/// A `long long`, as its low and its high word.
const WIDE: Pattern = Pattern::fixed(Ulong, 2);
/// A copy or a fill of a known size up to this is written out.
const MOST_UNROLLED: u64 = 256;

/// The functions of C's library. Each is for `double`, or with `f` for `float`, or `f16` for `half`.
const MATH: &[&str] = &[
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "copysign",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp10",
    "exp2",
    "expm1",
    "fabs",
    "fdim",
    "floor",
    "fma",
    "fmax",
    "fmin",
    "fmod",
    "frexp",
    "hypot",
    "ilogb",
    "ldexp",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "logb",
    "modf",
    "nextafter",
    "pow",
    "remainder",
    "remquo",
    "rint",
    "round",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "tgamma",
    "trunc",
];
const RENAMED: [(&str, &str); 4] =
    [("nearbyint", "rint"), ("powi", "pown"), ("roundeven", "rint"), ("scalbn", "ldexp")];
/// These take a scalar of any floating-point type.
const TESTS: &[&str] = &[
    "isfinite",
    "isgreater",
    "isgreaterequal",
    "isinf",
    "isless",
    "islessequal",
    "islessgreater",
    "isnan",
    "isnormal",
    "isunordered",
    "signbit",
];

/// Takes three lists of name suffixes with their types: for permuting bits, for counting bits, and
/// for arithmetic with a carry. Any other rows follow.
macro_rules! table {
    ($($bits:literal $element:ident)+; $($suffix:literal $word:ident)+; $($size:literal $digit:ident)+; $($other:expr,)+) => {&[
        $(
            Builtin::lanewise1(concat!("__builtin_bitreverse", $bits), Types(&[$element]), reverse).counts(&[1]),
            Builtin::lanewise1(concat!("__builtin_bswap", $bits), Types(&[$element]), swap_bytes).counts(&[1]),
            Builtin::lanewise2(concat!("__builtin_rotateleft", $bits), Types(&[$element]), rotate).counts(&[1]),
            Builtin::lanewise2(concat!("__builtin_rotateright", $bits), Types(&[$element]), |x, count| rotate(x, 0 - count)).counts(&[1]),
        )+
        $(
            count(concat!("__builtin_clz", $suffix), &[$word], |x| clz(x).cast(Int)),
            count(concat!("__builtin_ctz", $suffix), &[$word], |x| ctz(x).cast(Int)),
            count(concat!("__builtin_popcount", $suffix), &[$word], ones),
            count(concat!("__builtin_parity", $suffix), &[$word], |x| ones(x) & 1),
            count(concat!("__builtin_ffs", $suffix), &[$word], |x| x.eq(0).select(0, ctz(x).cast(Int) + 1)),
            count(concat!("__builtin_clrsb", $suffix), &[$word], |x| clz(x.sign_bit().select(!x, x)).cast(Int) - 1),
        )+
        $(
            carrying(concat!("__builtin_addc", $size), &[$digit], |call| with_carry(call, |a, b| (a + b, (a + b).lt(a)))),
            carrying(concat!("__builtin_subc", $size), &[$digit], |call| with_carry(call, |a, b| (a - b, a.lt(b)))),
        )+
        $($other,)+
    ]};
}

pub(crate) const TABLE: &[Builtin] = table! {
    "8" Uchar "16" Ushort "32" Uint "64" Ulong;
    "s" Ushort "" Uint "l" Ulong;
    "b" Uchar "s" Ushort "" Uint "l" Ulong;
    Builtin::whole("__builtin_clzll", INT, &[WIDE], |call| across(call.vector(0)[1], call.vector(0)[0], clz)),
    Builtin::whole("__builtin_ctzll", INT, &[WIDE], |call| across(call.vector(0)[0], call.vector(0)[1], ctz)),
    Builtin::whole("__builtin_popcountll", INT, &[WIDE], |call| smallvec![ones(call.vector(0)[0]) + ones(call.vector(0)[1])]),
    Builtin::whole("__builtin_parityll", INT, &[WIDE], |call| smallvec![ones(call.vector(0)[0] ^ call.vector(0)[1]) & 1]),
    Builtin::whole("__builtin_ffsll", INT, &[WIDE], |call| {
        let zeros = across(call.vector(0)[0], call.vector(0)[1], ctz)[0];
        smallvec![zeros.eq(128).select(0, zeros + 1)]
    }),
    Builtin::lanewise1("__builtin_abs", Types(&[Int]), |x| x.abs()).counts(&[1]),
    Builtin::lanewise1("__builtin_labs", Types(&[Long]), |x| x.abs()).counts(&[1]),
    Builtin::lanewise1("__builtin_elementwise_abs", Types::ALL, |x| x.abs()),
    Builtin::lanewise2("__builtin_elementwise_min", Types::INTEGERS, |x, y| x.min(y)),
    Builtin::lanewise2("__builtin_elementwise_max", Types::INTEGERS, |x, y| x.max(y)),
    Builtin::lanewise2("__builtin_elementwise_min", Types::FLOATS, fmin).half_in_float(),
    Builtin::lanewise2("__builtin_elementwise_max", Types::FLOATS, fmax).half_in_float(),
    Builtin::test1("__builtin_iszero", |x| x.eq(0)).counts(&[1]),
    Builtin::test1("__builtin_issubnormal", |x| x.ne(0) & x.abs().lt(1) & !is_normal(x)).counts(&[1]),
    Builtin::lanewise1("__builtin_isinf_sign", Types::FLOATS, |x| x.eq(f64::INFINITY).to_number(Int) - x.eq(f64::NEG_INFINITY).to_number(Int)).returns(INT).counts(&[1]),
    Builtin::whole("__builtin_fpclassify", INT, &[INT, INT, INT, INT, INT, T], |call| {
        let x = call.scalar(5);
        let tests = [x.is_nan(), x.abs().eq(f64::INFINITY), is_normal(x), x.ne(0)];
        smallvec![(0..4).rfold(call.scalar(4), |rest, index| tests[index].select(call.scalar(index), rest))]
    }).over(Types::FLOATS, &[1]),
    Builtin::whole("__builtin_memcpy", Pattern::VOID, &[TARGET, SOURCE, Pattern::SIZE], |call| copy(call, false)),
    Builtin::whole("__builtin_memcpy_inline", Pattern::VOID, &[TARGET, SOURCE, Pattern::SIZE], |call| copy(call, false)),
    Builtin::whole("__builtin_memmove", Pattern::VOID, &[TARGET, SOURCE, Pattern::SIZE], |call| copy(call, true)),
    Builtin::whole("__builtin_memset", Pattern::VOID, &[TARGET, INT, Pattern::SIZE], fill),
    Builtin::whole("__builtin_memset_inline", Pattern::VOID, &[TARGET, INT, Pattern::SIZE], fill),
};

/// The library function that a name stands for, the types that it is limited to if any, and whether
/// it takes vectors.
pub(crate) fn alias(name: &str) -> Option<(&'static str, Option<Types>, bool)> {
    let name = name.strip_prefix("__builtin_")?;
    let math = |stem| {
        let renamed = RENAMED.iter().find(|it| it.0 == stem).map(|it| it.1);
        renamed.or(MATH.iter().copied().find(|&it| it == stem))
    };
    if let Some(stem) = name.strip_prefix("elementwise_") {
        let integers = [
            ("add_sat", "add_sat"),
            ("sub_sat", "sub_sat"),
            ("bitreverse", "bit_reverse"),
            ("popcount", "popcount"),
        ];
        return Some((
            math(stem).or(integers.iter().find(|it| it.0 == stem).map(|it| it.1))?,
            None,
            true,
        ));
    } else if let Some(test) = TESTS.iter().find(|&&it| it == name) {
        return Some((test, None, false));
    }
    const SUFFIXES: [(&str, Types); 3] =
        [("", Types(&[Double])), ("f", Types(&[Float])), ("f16", Types(&[Half]))];
    SUFFIXES.into_iter().find_map(|(suffix, types)| {
        let stem = name.strip_suffix(suffix)?;
        Some((math(stem).or((stem == "signbit").then_some("signbit"))?, Some(types), false))
    })
}

const fn bytes(spaces: &'static [cranecl_ir::Space], is_const: bool) -> Pattern {
    Pattern::Pointer {
        target: Target::Exactly(Pointee::Void),
        spaces,
        is_const,
        is_volatile: false,
    }
}

const fn count(
    name: &'static str,
    word: &'static [Element],
    body: for<'b> fn(Expr<'b>) -> Expr<'b>,
) -> Builtin {
    Builtin::lanewise1(name, Types(word), body).returns(INT).counts(&[1])
}

const fn carrying(name: &'static str, digit: &'static [Element], body: WholeTemplate) -> Builtin {
    Builtin::whole(name, T, const { &[T, T, T, T.out()] }, body).over(Types(digit), &[1])
}

fn ones(x: Expr<'_>) -> Expr<'_> {
    x.cast(if x.element() == Ulong { Ulong } else { Uint }).unary(UnaryOp::Popcount).cast(Int)
}

/// Counts zeros in one word, and goes on in the other if there is nothing else.
fn across<'b>(first: Expr<'b>, second: Expr<'b>, zeros: fn(Expr<'b>) -> Expr<'b>) -> Exprs<'b> {
    smallvec![first.eq(0).select(zeros(second) + 64, zeros(first)).cast(Int)]
}

fn swap_bytes(x: Expr<'_>) -> Expr<'_> {
    let spans = (3..x.element().width().ilog2()).map(|level| 1u32 << level);
    spans.fold(x, super::bit_ops::swap_spans)
}

fn with_carry<'b>(
    call: &Call<'b>,
    step: fn(Expr<'b>, Expr<'b>) -> (Expr<'b>, Cond<'b>),
) -> Exprs<'b> {
    let (partial, first) = step(call.scalar(0), call.scalar(1));
    let (result, second) = step(partial, call.scalar(2));
    call.pointer(3).store((first | second).to_number(result.element()));
    smallvec![result]
}

/// The offsets and types of the pieces of a known, small size.
fn pieces(size: Expr<'_>) -> Option<impl Iterator<Item = (u64, Element)>> {
    let size = size.as_constant().filter(|&it| it <= MOST_UNROLLED)?;
    Some((0..size / 4).map(|it| (4 * it, Uint)).chain((size & !3..size).map(|it| (it, Uchar))))
}

/// Runs `body` for each offset in whole words, and then in bytes. It goes downward from the end
/// if `flip` is not zero.
fn sweep<'b>(size: Expr<'b>, flip: Expr<'b>, body: impl Fn(Expr<'b>, Element)) {
    [Uint, Uchar].into_iter().fold(size.constant(0), |done, element| {
        let step = element.cell().bytes();
        let advance = |[done]: [Expr<'b>; 1]| {
            body(flip.ne(0).select(size - done - step, done), element);
            [done + step]
        };
        size.emitter().repeat([done], |[done]| (size - done).ge(step), advance)[0]
    });
}

fn copy<'b>(call: &Call<'b>, may_overlap: bool) -> Exprs<'b> {
    let (b, [target, source], size) =
        (call.emitter, [0, 1].map(|it| call.pointer(it)), call.scalar(2));
    let padded = |op: &Op| matches!(op, Op::Store(..)).then_some(Ordering::PADDED);
    b.ordered(padded, || match pieces(size) {
        Some(pieces) => {
            let words: Vec<_> = pieces
                .map(|(offset, element)| (offset, source.offset(offset).cast(element).load()))
                .collect();
            words
                .into_iter()
                .for_each(|(offset, word)| target.offset(offset).cast(word.element()).store(word));
        }
        None => {
            let flip = if may_overlap {
                source.address().lt(target.address()).to_mask(Ulong)
            } else {
                size.constant(0)
            };
            sweep(size, flip, |offset, element| {
                target
                    .offset(offset)
                    .cast(element)
                    .store(source.offset(offset).cast(element).load())
            });
        }
    });
    Exprs::new()
}

fn fill<'b>(call: &Call<'b>) -> Exprs<'b> {
    let (target, word, size) =
        (call.pointer(0), (call.scalar(1).bits() & 0xff) * 0x0101_0101, call.scalar(2));
    let store =
        |offset: Expr<'b>, element| target.offset(offset).cast(element).store(word.cast(element));
    match pieces(size) {
        Some(pieces) => pieces.for_each(|(offset, element)| store(size.constant(offset), element)),
        None => sweep(size, size.constant(0), store),
    }
    Exprs::new()
}
