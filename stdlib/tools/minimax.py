"""Weighted minimax fits by polynomials and ratios of polynomials, by the Remez exchange."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeAlias

import mpmath  # type: ignore[import-untyped]
from mpmath import mp

Real: TypeAlias = Any
Curve = Callable[[Real], Real]

mp.prec = 320
GRID_POINTS_PER_UNKNOWN = 24
MOST_EXCHANGES = 40


@dataclass(frozen=True)
class Problem:
    """Make `weight * (P / Q - target)` small between `low` and `high`, where Q(0) = 1."""

    target: Curve
    weight: Curve
    low: Real
    high: Real
    pinned: bool = False
    """Whether P(0) = 1 too."""
    pole: Real | None = None
    """Spaces the grid evenly in 1 / (x - pole), for a target that changes fastest near `low`."""


@dataclass(frozen=True)
class Fit:
    """Coefficients from the constant term up, and the worst weighted error on the grid."""

    numerator: list[Real]
    denominator: list[Real]
    error: Real


@dataclass(frozen=True)
class Point:
    x: Real
    target: Real
    weight: Real


def rounded(number: Real, bits: int) -> Real:
    """The nearest number with a significand of `bits` bits."""
    with mp.workprec(bits):
        return +number


def grid(problem: Problem, count: int) -> list[Point]:
    """Chebyshev points, which leave out the ends, where a formula may be 0 / 0."""
    low, high, pole = mp.mpf(problem.low), mp.mpf(problem.high), problem.pole
    if pole is not None:
        low, high = 1 / (low - pole), 1 / (high - pole)
    xs = [low + (high - low) * (1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * count))) / 2 for i in range(count)]
    if pole is not None:
        xs = [1 / x + pole for x in xs]
    return [Point(x, problem.target(x), abs(problem.weight(x))) for x in xs]


def value(coefficients: list[Real], x: Real) -> Real:
    total = mp.zero
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def minimax(problem: Problem, above: int, below: int, bits: int) -> Fit:
    """The best fit with `above` terms in P and `below` in Q, with coefficients of `bits` bits."""
    first = int(problem.pinned)
    free_above = above - first
    unknowns = free_above + below - 1
    points = grid(problem, GRID_POINTS_PER_UNKNOWN * (unknowns + 1))

    def split(solution: list[Real]) -> tuple[list[Real], list[Real]]:
        return [mp.one] * first + solution[:free_above], [mp.one, *solution[free_above:unknowns]]

    def errors(solution: list[Real]) -> list[Real]:
        p, q = split(solution)
        return [at.weight * (value(p, at.x) / value(q, at.x) - at.target) for at in points]

    def row(at: Point) -> list[Real]:
        """P - target * Q, as a linear form in the unknowns."""
        return [at.x**k for k in range(first, above)] + [-at.target * at.x**k for k in range(1, below)]

    nodes = points[GRID_POINTS_PER_UNKNOWN // 3 :: GRID_POINTS_PER_UNKNOWN]
    solution = [mp.zero] * unknowns
    for _ in range(MOST_EXCHANGES):
        # The level of the error multiplies Q, so a ratio needs a few rounds to settle.
        for _ in range(1 if below == 1 else 4):
            q = split(solution)[1]
            rows = [[*row(at), (-1) ** i * value(q, at.x) / at.weight] for i, at in enumerate(nodes)]
            *solution, level = mpmath.lu_solve(rows, [at.target - first for at in nodes])
        found = errors(solution)
        if max(map(abs, found)) < 1.01 * abs(level):
            break
        nodes = [points[i] for i in alternating_peaks(found, unknowns + 1)]
    else:
        raise ArithmeticError("the exchange did not settle")

    q = split(solution)[1]
    rows = [[term * at.weight / value(q, at.x) for term in row(at)] for at in nodes]
    solution = round_in_turn(solution, rows, bits)
    return Fit(*split(solution), max(map(abs, errors(solution))))


def alternating_peaks(errors: list[Real], count: int) -> list[int]:
    """Where the error peaks, `count` times, with alternating signs."""
    runs = groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    if len(peaks) < count:
        raise ArithmeticError("the error does not alternate")
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def round_in_turn(solution: list[Real], rows: list[list[Real]], bits: int) -> list[Real]:
    """Rounds each unknown, and moves the later ones to make up for it by least squares."""
    solution = list(solution)
    for i in range(len(solution)):
        lost = solution[i] - rounded(solution[i], bits)
        solution[i] -= lost
        if i + 1 < len(solution):
            later = mp.matrix([row[i + 1 :] for row in rows])
            wanted = mp.matrix([row[i] * lost for row in rows])
            for j, move in enumerate(mpmath.lu_solve(later.T * later, later.T * wanted), i + 1):
                solution[j] += move
    return solution
