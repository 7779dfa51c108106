"""Sylvester's algorithm over the rationals: its bounds, and terms that read well."""

from itertools import islice

from flint import fmpq, fmpq_poly

from waring.algebra.linear import RATIONALS, lift_point, primitive
from waring.algebra.orbits import Orbit, complexity, from_residue, integers, numerator
from waring.algebra.presentation import present
from waring.algebra.roots import real_roots
from waring.checks.bounds import RepeatedRoot
from waring.checks.families import NonRealRoot
from waring.forms.binary import Binary
from waring.forms.problem import FormProblem
from waring.planning.plan import counted
from waring.planning.rules import Fact, Outcome, Rule

_LONG_RECURRENCE = 120  # from here the exact kernel costs more than finding roots modulo a prime


def _applies(problem: FormProblem) -> Fact:
    size = problem.form.size
    return Fact(size == 2, f"the form has {counted(size, 'essential variable')}")


def _run(problem: FormProblem) -> Outcome:
    d, binary = problem.form.degree, Binary(RATIONALS, problem.form)
    minor = problem.minor(d // 2)
    assert minor is not None
    r, lowest = minor.value, None
    if 2 * r <= d + 1:
        lowest = _with_small_roots(problem, binary, r) or binary.recurrence(r)
        if lowest is None:
            return Outcome("The prime that it drew gave too low a rank.")
        padded = (*integers(lowest.numer()), *[0] * (r - lowest.degree()))
        if binary.is_reduced(lowest, r):
            if problem.real and len(real_roots(lowest.numer())) < lowest.degree():
                problem.raise_bound(minor)
                problem.raise_bound(NonRealRoot(minor, padded, d))
            return problem.offer(orbits_at(binary, lowest, r), minor)
    # Small forms can afford to compare many choices, some of which give rational points only.
    wanted = 1 if d > 16 else 6 if d > 8 else 24
    choices = islice(binary.through_small_points(r, lowest), wanted)
    best = min((orbits_at(binary, g, d + 2 - r) for g in choices), key=complexity)
    if lowest is None:
        return problem.offer(best, minor)
    return problem.offer(best, RepeatedRoot(minor, padded, d))


def _with_small_roots(problem: FormProblem, binary: Binary, r: int) -> fmpq_poly | None:
    """A long recurrence from its roots modulo a prime, if they are all small fractions."""
    if r < _LONG_RECURRENCE:
        return None
    field = problem.modular
    (modular,) = field.kernel(problem.moments.functionals(field, r)).tolist()
    g = fmpq_poly([1])
    for root, multiplicity in field.polynomial(modular).roots():
        a, b = lift_point([1, int(root)], field.prime) or (0, 1)
        g *= fmpq_poly([-b, a]) ** multiplicity
    if g.degree() < r - 1:
        return None
    return None if any(binary.applied(g, r)) else g


def orbits_at(binary: Binary, g: fmpq_poly, order: int) -> list[Orbit]:
    d, orbits = binary.degree, []
    for p, residue in binary.terms(g, order):
        if p is None:
            orbits.append(Orbit.rational(residue, [0, 1]))
        elif p.degree() == 1:
            a, b = primitive([p[1], -p[0]])
            orbits.append(Orbit.rational(residue[0] / p[1] / fmpq(a) ** d, [a, b]))
        elif p.degree() == 2:
            orbits.append(_with_square_root(p, residue, d))
        else:
            orbits.append(from_residue(integers(p.numer()), residue * p.denom(), ((1,), (0, 1))))
    return orbits


def _with_square_root(p: fmpq_poly, residue: fmpq_poly, d: int) -> Orbit:
    """The same two terms, in a generator t with t^2 = D and the vector (a, b + c t)."""
    polynomial, vector = present(p, [fmpq_poly([1]), fmpq_poly([0, 1])])
    (a,), (b, c) = vector
    total, first = residue[1] / p[2], (residue[0] - residue[1] * p[1] / p[2]) / p[2]
    sums = [total, (a * first - b * total) / c]
    new = numerator(fmpq_poly(list(polynomial)), sums) / fmpq(a) ** d
    return from_residue(polynomial, new, vector)


SYLVESTER = Rule[FormProblem]("sylvester", "two variables", _applies, _run)
