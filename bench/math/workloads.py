"""One math builtin at a time, on a million ordinary inputs."""

import math
from collections.abc import Callable

import numpy as np

from launch import Launch

# name: (reference, lowest x, highest x)
FUNCTIONS: dict[str, tuple[Callable, float, float]] = {
    "sin": (np.sin, -10, 10),
    "cos": (np.cos, -10, 10),
    "tan": (np.tan, -1.4, 1.4),
    "exp": (np.exp, -10, 3),
    "log": (np.log, 0.01, 100),
    "rsqrt": (lambda x: x**-0.5, 0.01, 100),
    "powr": (np.power, 0.1, 4),
    "asin": (np.arcsin, -1, 1),
    "atan2": (np.arctan2, -4, 4),
    "tanh": (np.tanh, -5, 5),
    "cbrt": (np.cbrt, -100, 100),
    "erf": (np.vectorize(math.erf), -3, 3),
}
BINARY = {"powr", "atan2"}
NATIVE = ["sin", "cos", "tan", "exp", "log", "rsqrt", "powr"]


def workload(name: str, kind: str, prefix: str = "") -> Callable[[], Launch]:
    def make() -> Launch:
        reference, low, high = FUNCTIONS[name]
        dtype = np.float32 if kind == "float" else np.float64
        random = np.random.default_rng(1)
        xs, ys = random.uniform(low, high, 1 << 20).astype(dtype), random.uniform(-2, 2, 1 << 20).astype(dtype)
        want = reference(*(a.astype(np.float64) for a in (xs, ys)[: 1 + (name in BINARY)]))
        tolerance = 2e-3 * np.abs(want).clip(1) if prefix else 17 * np.spacing(np.abs(want).astype(dtype))
        call = f"{prefix}{name}({'x,y' if name in BINARY else 'x'})"
        args = dict(xs=xs, ys=ys, out=None)
        return Launch(
            "apply", (xs.size,), None, args, want.astype(dtype), tolerance, options=f"-DT={kind} -DCALL={call}"
        )

    make.__name__ = f"{prefix}{name}_{kind}"
    return make


WORKLOADS = [
    *(workload(name, "float") for name in FUNCTIONS),
    *(workload(name, "float", "native_") for name in NATIVE),
    *(workload(name, "double") for name in ("sin", "exp", "log", "powr", "atan2")),
]
