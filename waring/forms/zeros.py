"""The common zeros of some operators, and a form's linear factors."""

from collections.abc import Callable, Iterator

from waring.algebra.linear import RATIONALS, Field, Matrix, lift_point, primitive
from waring.algebra.points import exact_points, find_scheme, prolong, prolongation_cost
from waring.algebra.presentation import Point, rational_point
from waring.forms.problem import FormProblem

_MAX_PROLONGATION = 10**9
_MAX_WORK = 10**7  # the fifth power of the number of irrational points, times the form's bits
_MAX_FACTORED = 20_000  # terms


def common_zeros(
    problem: FormProblem, span_of: Callable[[Field], Matrix], degree: int, most: int, reduced: bool
) -> Iterator[list[Point]]:
    """Guesses at the points, from the functionals of this degree that vanish on the operators.

    Unless they must be `reduced`, only the small rational ones among them are given.
    """
    field, size, rng = problem.modular, problem.form.size, problem.rng
    span = span_of(field)
    for top in range(degree, degree + 4):
        if scheme := find_scheme(field, span, size, top, rng):
            break
        equations = span.ncols() - span.nrows()
        if not 0 < span.nrows() <= 3 * most or equations < size - 1 or problem.clock.expired:
            return
        if prolongation_cost(span.nrows(), size, top) > _MAX_PROLONGATION:
            return
        span = prolong(field, span, size, top)
    else:
        return
    if not reduced:
        residues = ([int(c(t)) for c in scheme.coordinates] for t, _ in scheme.polynomial.roots())
        lifts = (lift_point(point, field.prime) for point in residues if any(point))
        yield [rational_point(primitive(point)) for point in lifts if point]
    elif scheme.is_reduced and span.nrows() <= most:
        if small := scheme.small_points(field.prime):
            yield small
        height = max(c.height_bits() for c in problem.form.terms.values())
        if span.nrows() ** 5 * height <= _MAX_WORK:
            span = span_of(RATIONALS)
            for lower in range(degree, top):
                span = prolong(RATIONALS, span, size, lower)
            yield exact_points(RATIONALS, span, size, top, rng)


def linear_factors(problem: FormProblem) -> list[tuple[tuple[int, ...], int]]:
    """The rational ones, with their exponents, the highest first."""
    form = problem.form
    axes = [tuple(int(i == j) for i in range(form.size)) for j in range(form.size)]
    factors = (
        form.flint.factor()[1] if len(form.terms) <= _MAX_FACTORED and form.degree < 200 else []
    )
    found = [
        (tuple(primitive(factor[axis] for axis in axes)), int(power))
        for factor, power in factors
        if factor.total_degree() == 1
    ]
    return sorted(found, key=lambda factor: -factor[1])
