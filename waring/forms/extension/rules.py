"""The classical methods over a field of SymPy's, and their rule graph."""

from collections.abc import Callable
from math import prod
from typing import Any

import sympy
from flint import fmpq

from waring.algebra.domains import FieldOrbit
from waring.algebra.form import Form
from waring.algebra.linear import pivots, row_reduce
from waring.algebra.monomials import count, monomials
from waring.algebra.points import find_scheme, prolong
from waring.algebra.stopping import stopping
from waring.checks.certificate import Certificate
from waring.checks.extension import (
    FieldAronhold,
    FieldMinor,
    FieldNonRealRoot,
    FieldRealFactors,
    FieldRepeatedRoot,
    FieldSummands,
    Multiple,
    count_real_roots,
)
from waring.errors import InputError
from waring.forms.binary import Binary
from waring.forms.direct_sum import disjoint_groups
from waring.forms.extension.problem import FieldProblem
from waring.forms.extension.terms import lifted, mapped, merged, on_line, split, with_weights
from waring.forms.interpolation import on_grid
from waring.forms.quadric import next_square
from waring.planning.rules import Fact, Outcome, Rule, RuleGraph


def _rational(problem: FieldProblem, form: Form, effort: bool) -> Certificate:
    if (found := problem.certify(form, effort)) is None:
        raise InputError("too large: the decomposition would have too many terms")
    return found


def _multiple(problem: FieldProblem) -> Outcome:
    form, ratios = problem.form, problem.ratios
    assert ratios is not None
    problem.is_done = True
    if not form.terms:
        return problem.offer([])
    found, factor = _rational(problem, ratios, True), next(iter(form.terms.values()))
    bound = _rational(problem, ratios, False).bound if found.bound.is_real else found.bound
    orbits = [lifted(form.field, orbit, factor) for orbit in found.orbits]
    return problem.offer(orbits, None if bound.is_real else Multiple(ratios, bound))


def _quadric(problem: FieldProblem) -> Outcome:
    form, over, orbits = problem.form, problem.form.field, []
    rest, constant = over.ring(form.size).from_dict(form.terms), over.line.ground_new
    while rest:
        slope, divisor, rest = next_square(rest, rest, type(rest).diff, lambda _: 0)
        vector = tuple(constant(slope.coeff(x) / slope.LC) for x in slope.ring.gens)
        orbits.append(FieldOrbit(over.line.gens[0], constant(slope.LC**2 / divisor), vector))
    return problem.offer(orbits, problem.minor(1))


def _sylvester(problem: FieldProblem) -> Outcome:
    form, over, degree = problem.form, problem.form.field, problem.form.degree
    minor, binary = problem.minor(degree // 2), Binary(over, form)
    problem.offer(None, minor)
    r = minor.value

    def count_real(g: Any) -> int:
        return count_real_roots(g.element)

    if lowest := binary.recurrence(r) if 2 * r <= degree + 1 else None:
        if not binary.is_reduced(lowest, r):
            problem.offer(None, FieldRepeatedRoot(minor, degree))
        elif problem.real and count_real(lowest) < lowest.degree():
            problem.offer(None, FieldNonRealRoot(minor, degree))
        else:
            return problem.offer(on_line(over, binary.terms(lowest, r)))
    if problem.real:
        problem.offer(None, FieldRealFactors.of(form))
        lengths = range(problem.bound.value, degree + 1)
        found = binary.with_real_roots(lengths, count_real, problem.rng, problem.clock, 60)
    else:
        found = ((g, degree + 2 - r) for g in binary.through_small_points(r, lowest))
    pair = next(found, None)
    return problem.offer(pair and on_line(over, binary.terms(*pair)))


def _separate(problem: FieldProblem) -> Outcome:
    form, groups = problem.form, disjoint_groups(problem.form.size, problem.form.terms)
    parts, plans = zip(*(problem.solved(form.restricted(group)) for group in groups))
    axes = monomials(form.size, 1)
    orbits = [
        mapped(form.field, orbit, [axes[j] for j in group])
        for group, part in zip(groups, parts)
        for orbit in part.orbits
    ]
    problem.is_done = True
    bound = FieldSummands(groups, tuple(part.complex_bound for part in parts))
    return problem.offer(orbits, bound)._replace(parts=plans)


def _catalecticant(problem: FieldProblem) -> Outcome:
    form, over = problem.form, problem.form.field
    for order in range(1, (form.degree + 1) // 2 + 1):
        if not problem.fits(order) or (problem.clock.expired and order > 1):
            break
        echelon, leading = row_reduce(form.flattening(order))
        if len(leading) > problem.bound.value:
            problem.offer(None, problem.minor(order))
        span, top = over.from_rows(echelon.tolist()[: len(leading)]), order
        if len(leading) > span.ncols() - form.size + 1 or len(leading) < problem.bound.value:
            continue
        if 2 * order == form.degree and len(leading) > count(form.size, order - 1):
            span, top = prolong(over, span, form.size, order), order + 1
        if orbits := _on_points(problem, span, top):
            return problem.offer(orbits)
    return Outcome("No kernel cuts out distinct points.")


def _on_points(problem: FieldProblem, span: Any, degree: int) -> list[FieldOrbit] | None:
    form, over = problem.form, problem.form.field
    for _ in range(3):
        if (scheme := find_scheme(over, span, form.size, degree, problem.rng)) is None:
            break
        coordinates = [c.element for c in scheme.coordinates]
        points = scheme.is_reduced and split(over, scheme.polynomial.element, coordinates)
        if points and (orbits := with_weights(form, points)):
            return orbits
    return None


def _plane_cubic(problem: FieldProblem) -> Outcome:
    """The apolar conics through a chosen point meet in three more."""
    form, over = problem.form, problem.form.field
    if FieldAronhold().needs(form):
        problem.offer(None, FieldAronhold())
    for point in (*monomials(3, 1), (1, 1, 0), (1, 0, 1), (1, 1, 1), (1, -1, 2), (2, 3, -5)):
        square = [prod(map(pow, point, e)) for e in monomials(3, 2)]
        span = over.from_rows([*form.flattening(2).tolist(), square])
        span = prolong(over, span, 3, 2) if len(pivots(span)) == 4 else None
        if span and span.nrows() == 4 and (orbits := _on_points(problem, span, 3)):
            return problem.offer(orbits)
    return Outcome("No two apolar conics meet in distinct points.")


def _by_coefficients(problem: FieldProblem) -> Outcome:
    """The form is a combination of rational forms, which are decomposed one by one or on a grid."""
    form, over = problem.form, problem.form.field
    parts: dict[Any, tuple[Any, dict[Any, fmpq]]] = {}
    for e, c in form.terms.items():
        size, unit = sympy.factor_terms(over.domain.to_sympy(c)).as_coeff_Mul()
        parts.setdefault(unit, (c / over.number(size), {}))[1][e] = fmpq(size.p, size.q)
    forms = [(unit, Form(form.size, form.degree, terms)) for unit, terms in parts.values()]
    ways: list[Callable[[Form], Any]] = [on_grid] * (count(form.size, form.degree) <= 2000)
    ways += [lambda f: _rational(problem, f, False).orbits] * (len(forms) < 50 or not ways)
    found = [merged(lifted(over, o, unit) for unit, f in forms for o in way(f)) for way in ways]
    if not problem.bound.value:
        (e, *_), size = form.terms, form.size
        problem.offer(None, FieldMinor((e,), ((0,) * size,)))
    return problem.offer(min(found, key=lambda orbits: sum(map(len, orbits))))


def _stoppable(run: Callable[[FieldProblem], Outcome]) -> Callable[[FieldProblem], Outcome]:
    def within_time(problem: FieldProblem) -> Outcome:
        try:
            with stopping(lambda: problem.clock.expired):
                return run(problem)
        except TimeoutError as stop:
            return Outcome(str(stop))

    return within_time


def _rule(
    name: str, when: str, test: Callable[[FieldProblem], Any], run: Any
) -> Rule[FieldProblem]:
    def applies(problem: FieldProblem) -> Fact:
        holds = not problem.is_done and bool(test(problem))
        return Fact(holds, when if holds else f"it needs that {when}")

    return Rule(name, when, applies, run)


MULTIPLE = _rule("multiple", "the ratios are rational", lambda p: p.ratios, _multiple)
QUADRIC = _rule("quadric", "the degree is 2", lambda p: p.form.degree == 2, _quadric)
ESSENTIAL = _rule(
    "essential_variables",
    "fewer variables do",
    lambda p: 0 < len(p.essential) < p.form.size,
    lambda p: p.in_coordinates(p.essential),
)
SYLVESTER = _rule(
    "sylvester", "the form is binary", lambda p: p.form.size == 2, _stoppable(_sylvester)
)
SEPARATE = _rule(
    "separate_variables",
    "the variables fall apart",
    lambda p: p.form.degree > 1 and len(disjoint_groups(p.form.size, p.form.terms)) > 1,
    _separate,
)
MONOMIAL = _rule(
    "monomial", "the factors are linear", lambda p: p.factors, lambda p: p.in_coordinates(p.factors)
)
CATALECTICANT = _rule(
    "catalecticant", "the form is small", lambda p: p.fits(1), _stoppable(_catalecticant)
)
PLANE_CUBIC = _rule(
    "plane_cubic",
    "the form is a ternary cubic",
    lambda p: p.form.size == p.form.degree == 3,
    _stoppable(_plane_cubic),
)
INTERPOLATION = _rule("interpolation", "the rank is open", lambda p: True, _by_coefficients)

RULES = RuleGraph[FieldProblem]("coefficients")
RULES.connect(
    None, MULTIPLE, QUADRIC, ESSENTIAL, SYLVESTER, SEPARATE, MONOMIAL, CATALECTICANT, INTERPOLATION
)
RULES.connect(SYLVESTER, INTERPOLATION)
RULES.connect(CATALECTICANT, PLANE_CUBIC, INTERPOLATION)
RULES.connect(PLANE_CUBIC, INTERPOLATION)
