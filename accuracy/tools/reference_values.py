"""Writes the values from mpmath that the reference functions are tested against."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

mp.prec = 1500
OUTPUT = Path(__file__).parent.parent / "src/reference/values.txt"
NEAREST_TO_A_MULTIPLE_OF_HALF_PI = 6381956970095103 * 2.0**797

CASES: dict[str, tuple[Callable[..., Any], list[Any]]] = {
    "sin": (mp.sin, [0.7, -4.0, 1e22, 1.7e308]),
    "cos": (mp.cos, [0.7, 2.3, NEAREST_TO_A_MULTIPLE_OF_HALF_PI]),
    "tan": (mp.tan, [1.5707963267948966, -5.5]),
    "sinpi": (mp.sinpi, [0.24, -7.3]),
    "tanpi": (lambda x: mp.sinpi(x) / mp.cospi(x), [1e9 + 0.49]),
    "asin": (mp.asin, [1e-200, -0.9999999]),
    "acos": (mp.acos, [0.9999999999999999, -0.3]),
    "atan2": (mp.atan2, [(3.0, -1e-5), (-1e-100, 1e100)]),
    "exp": (mp.exp, [0.34, -600.5, 709.7]),
    "exp10": (lambda x: 10**x, [300.1]),
    "expm1": (mp.expm1, [1e-30, -0.39, 0.41]),
    "log": (mp.log, [5e-324, 0.9999999999999999, 1.21, 1e308]),
    "log2": (lambda x: mp.log(x, 2), [0.79]),
    "log1p": (mp.log1p, [1e-40, -0.29, -0.9999]),
    "sinh": (mp.sinh, [1e-9, -710.0]),
    "cosh": (mp.cosh, [3.3]),
    "tanh": (mp.tanh, [1e-9, -2.5]),
    "asinh": (mp.asinh, [-1e-9, 1e300]),
    "acosh": (mp.acosh, [1.0000000000000002, 1e300]),
    "atanh": (mp.atanh, [1e-9, -0.9999]),
    "pow": (mp.power, [(1.0000000000000002, 3e18), (1.41, -1800.5), (-1.5, 33.0)]),
    "rootn": (lambda x, n: x ** (1 / n), [(1e300, -7.0)]),
    "rsqrt": (lambda x: 1 / mp.sqrt(x), [3e-320]),
    "hypot": (mp.hypot, [(1e308, 3e307)]),
    "erf": (mp.erf, [1e-9, -1.2, 4.0]),
    "erfc": (mp.erfc, [-4.0, 3.5, 3.51, 25.0]),
    "tgamma": (mp.gamma, [1e-9, 4.3, 171.5, -2.5, -150.25]),
    "lgamma": (lambda x: mp.log(abs(mp.gamma(x))), [1.0000001, 0.9999997, 2.0000000000000004, 1e300, -3.3]),
}


def main() -> None:
    lines = ["# From mpmath, by accuracy/tools/reference_values.py: name, x, y, and the value as a sum."]
    for name, (function, inputs) in CASES.items():
        for given in inputs:
            arguments = given if isinstance(given, tuple) else (given,)
            value = function(*map(mp.mpf, arguments))
            x, y = (*arguments, 0.0)[:2]
            lines.append(f"{name} {x!r} {y!r} {float(value)!r} {float(value - float(value))!r}")
    OUTPUT.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
