"""Writes `stdlib/src/math/coefficients.rs`. Needs mpmath: `python3 stdlib/tools/coefficients.py`."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mpmath import mp  # type: ignore[import-untyped]

from minimax import Curve, Problem, Real, minimax, rounded

BITS = {"float": 24, "double": 53}
OUTPUT = Path(__file__).parent.parent / "src/math/coefficients.rs"
HEADER = """\
//! Written by `stdlib/tools/coefficients.py`; change that and run it again.
//!
//! Coefficients run from the constant term up. Each error is that of the rounded coefficients in
//! exact arithmetic, relative to the function unless it says otherwise.

#![allow(clippy::approx_constant, reason = "a fit may come close to a named constant")]

use super::real::{ByType, Ratio};
"""

Terms = int | tuple[int, int]


@dataclass(frozen=True)
class Approximation:
    """A polynomial P with so many terms for each type, or a ratio P / Q with a pair of counts."""

    name: str
    formula: str
    problem: Problem
    terms: dict[str, Terms]


def relative(target: Curve, low: Real, high: Real, *, pinned: bool = False, pole: Real = None) -> Problem:
    return Problem(target, lambda x: 1 / target(x), low, high, pinned, pole)


def tail(whole: Curve, head: Curve, factor: Curve, low: Real, high: Real) -> Problem:
    """`whole = head + factor * P`, with the error relative to the whole."""
    return Problem(lambda x: (whole(x) - head(x)) / factor(x), lambda x: factor(x) / whole(x), low, high)


def odd_tail(whole: Curve, slope: Real, high: Real) -> Problem:
    """`whole(r) = slope * r + r^3 * P(r^2)`."""
    return tail(over_root(whole), lambda _: slope, lambda z: z, 0, high**2)


def over_root(odd: Curve) -> Curve:
    """`odd(r) / r` as a function of `r^2`."""
    return lambda z: odd(mp.sqrt(z)) / mp.sqrt(z)


def power(base: Real) -> Problem:
    reach = 0.5005 * mp.log(2, base)
    return tail(lambda r: base**r, lambda _: 1, lambda r: r, -reach, reach)


def in_ulps(power: Problem) -> Problem:
    """Weighs the error of a power by the binade, so that it counts twice below one."""
    return replace(power, weight=lambda r: 2 * r if r < 0 else r)


def stirling(w: Real) -> Real:
    u = 1 / w
    return mp.exp(mp.loggamma(u) - (u - 0.5) * mp.log(u) + u) / mp.sqrt(2 * mp.pi)


def approximations() -> Iterator[Approximation]:
    def fit(name: str, formula: str, problem: Problem, **terms: Terms) -> Approximation:
        return Approximation(name, formula, problem, terms)

    half_ln2 = 0.5005 * mp.ln2
    yield fit(
        "EXP", "e^r = 1 + r P(r), with the error relative to the binade", in_ulps(power(mp.e)), float=5, double=11
    )
    yield fit("EXP2", "2^r = 1 + r P(r)", power(mp.mpf(2)), float=6, double=11)
    yield fit("EXP2_NATIVE", "2^r = 1 + r P(r)", power(mp.mpf(2)), float=5)
    yield fit("EXP2_REDUCED", "2^r = 1 + r P(r)", power(mp.mpf(2)), float=4)
    yield fit("EXP2_COARSE", "2^r = 1 + r P(r) from 0 to 1", replace(power(mp.mpf(2)), low=0, high=1), float=3)
    yield fit("EXP10_NATIVE", "10^r = 1 + r P(r)", power(mp.mpf(10)), float=5)
    yield fit("EXP10", "10^r = 1 + r P(r)", power(mp.mpf(10)), float=6, double=11)
    expm1 = tail(mp.expm1, lambda r: r, lambda r: r * r, -half_ln2, half_ln2)
    yield fit("EXPM1", "e^r - 1 = r + r² P(r)", expm1, float=5, double=11)
    yield fit("SINH", "sinh r = r + r³ P(r²)", odd_tail(mp.sinh, 1, half_ln2), float=2, double=5)
    cosh = tail(lambda z: mp.cosh(mp.sqrt(z)), lambda _: 1, lambda z: z, 0, half_ln2**2)
    yield fit("COSH", "cosh r = 1 + r² P(r²)", cosh, float=3, double=5)

    low, high = mp.sqrt(0.5) - 1, mp.sqrt(2) - 1
    reach = high / (2 + high)
    log = tail(mp.log1p, lambda f: f, lambda f: f * f, low, high)
    yield fit("LOG", "log(1 + f) = f + f² P(f)", log, float=8)
    log = odd_tail(lambda s: 2 * mp.atanh(s), 2, reach)
    yield fit("LOG_RATIO", "log((1 + s) / (1 - s)) = 2s + s³ P(s²)", log, double=7)
    log2 = relative(lambda f: mp.log1p(f) / mp.ln2 / f, low, high)
    yield fit("LOG2_NATIVE", "log2(1 + f) = f P(f)", log2, float=7)
    yield fit("LOG2_COARSE", "log2(1 + f) = f P(f)", log2, float=4)
    c = 2 / mp.ln2
    log2 = odd_tail(lambda s: c * mp.atanh(s), c, reach)
    yield fit("LOG2_CUBIC", "log2((1 + s) / (1 - s)) = 2s / ln 2 + s³ P(s²)", log2, float=3)
    log2 = tail(over_root(mp.atanh), lambda z: 1 + z / 3, lambda z: z * z / c, 0, reach**2)
    yield fit("LOG2_QUINTIC", "log2((1 + s) / (1 - s)) = 2 (s + s³ / 3) / ln 2 + s⁵ P(s²)", log2, double=7)
    cbrt = tail(lambda e: 1 / mp.cbrt(1 - e), lambda _: 1, lambda e: e, -0.105, 0.105)
    yield fit("INVERSE_CBRT", "(1 - e)^(-1/3) = 1 + e P(e)", cbrt, float=2, double=2)
    rsqrt = relative(lambda e: 1 / mp.sqrt(1 - e), 1 - 27 / mp.mpf(32), 1 - 3 / mp.mpf(4))
    yield fit("RSQRT_NATIVE", "(1 - e)^(-1/2) = P(e)", rsqrt, float=4)
    yield fit("RSQRT_COARSE", "(1 - e)^(-1/2) = P(e)", rsqrt, float=3)

    # The multiple of pi is chosen in working precision, so the rest can pass its bound a little.
    quarter = mp.pi / 2
    yield fit("SIN", "sin r = r + r³ P(r²)", odd_tail(mp.sin, 1, 1.004 * quarter), float=4, double=8)
    eighth = 0.508 * quarter
    yield fit("SIN_EIGHTH", "sin r = r + r³ P(r²) up to π / 4", odd_tail(mp.sin, 1, eighth), float=3, double=6)
    cos = tail(lambda z: mp.cos(mp.sqrt(z)), lambda _: 1, lambda z: z, 0, eighth**2)
    yield fit("COS_EIGHTH", "cos r = 1 + r² P(r²) up to π / 4", cos, float=4, double=7)
    yield fit("SINPI", "sin πr = πr + r³ P(r²)", odd_tail(mp.sinpi, mp.pi, 0.5), float=4, double=8)
    tan = relative(over_root(mp.tan), 0, eighth**2, pinned=True)
    yield fit("TAN", "tan r = r P(r²) / Q(r²)", tan, float=(2, 3), double=(4, 5))
    yield fit("SIN_COARSE", "sin r = r P(r²)", relative(over_root(mp.sin), 0, (1.002 * quarter) ** 2), float=3)
    cos = Problem(lambda z: mp.cos(mp.sqrt(z)), lambda _: 1, 0, (1.001 * quarter) ** 2, pinned=True)
    yield fit("COS_NATIVE", "cos r = P(r²), with an absolute error", cos, float=5)
    tan = relative(lambda z: over_root(mp.tan)(z) * (quarter**2 - z), 0, quarter**2)
    yield fit("TAN_NATIVE", "tan r = r P(r²) / (π² / 4 - r²)", tan, float=5)
    yield fit("ATAN", "atan r = r + r³ P(r²)", odd_tail(mp.atan, 1, 1), float=8, double=19)
    yield fit("ATAN_REDUCED", "atan r = r + r³ P(r²)", odd_tail(mp.atan, 1, 1), float=4)
    yield fit("ASIN", "asin r = r + r³ P(r²)", odd_tail(mp.asin, 1, 0.5), float=5, double=12)
    yield fit("ASIN_REDUCED", "asin r = r + r³ P(r²)", odd_tail(mp.asin, 1, 0.5), float=2)

    erf = relative(over_root(mp.erf), 0, 3.9**2, pole=-6)
    yield fit("ERF", "erf x = x P(x²) / Q(x²) up to 3.9", erf, float=(6, 6))
    yield fit("ERF_SMALL", "erf x = x P(x²) up to 1", relative(over_root(mp.erf), 0, 1), double=12)
    for kind, end, terms in ("float", 10.1, (5, 6)), ("double", 27.3, (10, 11)):
        erfc = relative(lambda x: mp.erfc(x) * mp.exp(x * x), 0, end, pinned=True, pole=-3)
        formula = f"erfc x = e^(-x²) P(x) / Q(x) up to {end}"
        yield Approximation(f"ERFC_{kind.upper()}", formula, erfc, {kind: terms})
    gamma = tail(stirling, lambda _: 1, lambda w: w, 0, 1)
    formula = "Γ(u) = √(2π) u^(u - ½) e^-u (1 + w P(w) / Q(w)) for w = 1 / u up to 1"
    yield fit("STIRLING", formula, gamma, double=(8, 8))
    gamma = relative(lambda t: mp.loggamma(1 + t) / (t * (t - 1)), 0, 7, pole=-1)
    yield fit("LOG_GAMMA", "log Γ(1 + t) = t (t - 1) P(t) / Q(t) up to 7", gamma, double=(9, 10))
    gamma = Problem(over_root(lambda w: mp.log(stirling(w))), mp.sqrt, 0, mp.mpf(1) / 64)
    formula = "log Γ(u) = log(√(2π) u^(u - ½) e^-u) + w P(w²) for w = 1 / u up to 1/8, with an absolute error"
    yield fit("LOG_STIRLING", formula, gamma, double=5)


def comment(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="/// ", subsequent_indent="/// ") + "\n"


def by_type(lists: dict[str, list[Real]], indent: str = "") -> str:
    lines = ["ByType {"]
    for kind in BITS:
        numbers = ", ".join(repr(float(number)) for number in lists.get(kind, []))
        lines += textwrap.wrap(f"{kind}: &[{numbers}],", 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return f"\n{indent}".join([*lines, "}"])


def fitted(approximation: Approximation) -> str:
    fits = {}
    for kind, terms in approximation.terms.items():
        above, below = (terms, 1) if isinstance(terms, int) else terms
        fits[kind] = minimax(approximation.problem, above, below, BITS[kind])
    errors = ", ".join(f"2^{float(mp.log(fit.error, 2)):.1f} in {kind}" for kind, fit in fits.items())
    start = comment(f"{approximation.formula}. Error: {errors}.") + f"pub const {approximation.name}"
    numerators = {kind: fit.numerator for kind, fit in fits.items()}
    denominators = {kind: fit.denominator for kind, fit in fits.items() if len(fit.denominator) > 1}
    if not denominators:
        return f"{start}: ByType = {by_type(numerators)};\n"
    p, q = by_type(numerators, " " * 4), by_type(denominators, " " * 4)
    return f"{start}: Ratio = Ratio {{\n    numerator: {p},\n    denominator: {q},\n}};\n"


def in_parts(name: str, what: str, number: Real, count: int = 2, *, positive: bool = False) -> str:
    """A constant as a sum of `count` numbers of each type."""
    lists: dict[str, list[Real]] = {}
    for kind, bits in BITS.items():
        lists[kind] = []
        for _ in range(count):
            rest = number - sum(lists[kind])
            lists[kind].append(mp.fadd(rest, 0, prec=bits, rounding="d") if positive else rounded(rest, bits))
    return comment(f"{what}, as a sum.") + f"pub const {name}: ByType = {by_type(lists)};\n"


def inverse_pi(count: int) -> str:
    with mp.workprec(64 * count + 64):
        whole = int(mp.ldexp(1 / mp.pi, 64 * count))
    words = ", ".join(f"{whole >> (64 * i) & (2**64 - 1):#018x}" for i in range(count))
    body = textwrap.fill(words + ",", 100, initial_indent=" " * 4, subsequent_indent=" " * 4)
    start = comment(f"2^{64 * count} / π, rounded down, from the least significant word up.")
    return f"{start}pub const INVERSE_PI: [u64; {count}] = [\n{body}\n];\n"


def main() -> None:
    items = [
        HEADER,
        in_parts("PI_PARTS", "π", mp.pi),
        in_parts("PI_POSITIVE_PARTS", "π in parts that are all positive", mp.pi, 3, positive=True),
        in_parts("LN_2_PARTS", "ln 2", mp.ln2),
        in_parts("LOG2_E_PARTS", "log2 e", 1 / mp.ln2),
        in_parts("LOG2_E_THIRD_PARTS", "A third of log2 e", 1 / mp.ln2 / 3),
        in_parts("LOG10_2_PARTS", "log10 2", mp.log10(2)),
        in_parts("LOG10_E_PARTS", "log10 e", 1 / mp.ln10),
        inverse_pi(19),
        *map(fitted, approximations()),
    ]
    OUTPUT.write_text("\n".join(items), encoding="utf-8")


if __name__ == "__main__":
    main()
