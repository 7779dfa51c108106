"""Quadrics, by Lagrange's completion of squares. The rank is that of the symmetric matrix.

If f(u) is not zero, subtracting (D_u f)^2 / 4 f(u) leaves a quadric of rank one less.
"""

from collections.abc import Callable
from itertools import islice
from typing import Any

from flint import fmpq, fmpq_mpoly

from waring.algebra.linear import primitive
from waring.algebra.orbits import Orbit
from waring.forms.problem import FormProblem
from waring.planning.rules import Fact, Outcome, Rule

_PIVOTS_COMPARED = 8


def _applies(problem: FormProblem) -> Fact:
    return Fact(problem.form.degree == 2, f"the degree is {problem.form.degree}")


def _run(problem: FormProblem) -> Outcome:
    return problem.offer(squares(problem.form.flint, problem.form.size)[0], problem.minor(1))


def squares(rest: fmpq_mpoly, leading: int) -> tuple[list[Orbit], fmpq_mpoly]:
    """Squares, and a rest that has no term in the `leading` variables alone."""
    others: dict[str | int, int] = dict.fromkeys(range(leading, rest.context().nvars()), 0)
    orbits = []
    while inner := rest.subs(others) if others else rest:
        slope, divisor, rest = next_square(rest, inner, fmpq_mpoly.derivative, _height)
        coefficients = iter(slope.coeffs())
        vector = primitive(next(coefficients) if used else 0 for used in slope.degrees())
        scale = slope.leading_coefficient() / next(filter(None, vector))
        orbits.append(Orbit.rational(scale * scale / divisor, vector))
    return orbits, rest


def _height(number: fmpq) -> Any:
    return abs(number.p) * number.q


def next_square(
    whole: Any, inner: Any, derivative: Callable[[Any, int], Any], height: Callable[[Any], Any]
) -> tuple[Any, Any, Any]:
    """l, c and whole - l^2 / c over any field. The pivot is a short coefficient of `inner`."""
    degrees = inner.degrees()
    pure = islice((j for j, degree in enumerate(degrees) if degree == 2), _PIVOTS_COMPARED)
    pairs = [(j, j) for j in pure]
    if not pairs:
        i = degrees.index(1)
        pairs = [(i, derivative(inner, i).degrees().index(1))]
    values = {pair: inner[tuple(map(pair.count, range(len(degrees))))] for pair in pairs}
    best = min(pairs, key=lambda pair: height(values[pair]))
    slope, divisor = sum(derivative(whole, j) for j in set(best)), 4 * values[best]
    return slope, divisor, whole - slope * slope * divisor**-1


QUADRIC = Rule[FormProblem]("quadric", "degree 2", _applies, _run)
