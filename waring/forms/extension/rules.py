"""The classical methods over a field of SymPy's, and their rule graph."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from random import Random
from typing import Any

import sympy
from flint import fmpq

from waring.algebra.domain_polynomials import irreducible_factors, is_squarefree
from waring.algebra.domains import FieldForm, FieldOrbit
from waring.algebra.form import Form
from waring.algebra.linear import pivots, row_reduce
from waring.algebra.monomials import count, monomials
from waring.algebra.points import find_scheme, prolong
from waring.algebra.stopping import stopping
from waring.checks.certificate import Certificate
from waring.checks.extension import (
    FieldAronhold,
    FieldBound,
    FieldMinor,
    FieldNonRealRoot,
    FieldRealFactors,
    FieldRepeatedRoot,
    FieldSubstitution,
    FieldSummands,
    Multiple,
    are_real,
    count_real_roots,
)
from waring.errors import InputError
from waring.forms.binary import Binary
from waring.forms.direct_sum import disjoint_groups
from waring.forms.extension.terms import lifted, mapped, merged, on_line, split, with_weights
from waring.forms.interpolation import on_grid
from waring.forms.quadric import next_square
from waring.planning.clock import Clock
from waring.planning.plan import Plan, counted
from waring.planning.rules import Fact, Outcome, Rule, RuleGraph

_MAX_ENTRIES = 20_000  # of a catalecticant
_MAX_WITH_PARAMETERS = 150


@dataclass
class FieldProblem:
    form: FieldForm
    rng: Random
    clock: Clock
    certify: Callable[[Form, bool], Certificate | None]  # a rational form; with or without effort
    real: bool = False
    orbits: list[FieldOrbit] | None = None
    bound: FieldBound = field(default_factory=FieldBound)
    complex_bound: FieldBound = field(default_factory=FieldBound)  # only these add
    is_done: bool = False  # whether parts have been through the graph in its place

    def describe(self) -> str:
        form = self.form
        kind = "parameters" if form.field.parameters else "algebraic coefficients"
        return f"a form of degree {form.degree} in {counted(form.size, 'variable')} with {kind}"

    @property
    def upper(self) -> float:
        return float("inf") if self.orbits is None else sum(map(len, self.orbits))

    @property
    def settled(self) -> bool:
        return self.upper == self.bound.value

    def fits(self, order: int) -> bool:
        form = self.form
        most = (
            _MAX_WITH_PARAMETERS * (1 + 3 * (order == 1)) if form.field.parameters else _MAX_ENTRIES
        )
        return count(form.size, order) * count(form.size, form.degree - order) <= most

    def minor(self, order: int) -> FieldMinor:
        form = self.form
        columns, rows = monomials(form.size, order), monomials(form.size, form.degree - order)
        chosen = [columns[j] for j in pivots(form.flattening(order))]
        kept = pivots(form.catalecticant(chosen, rows))
        return FieldMinor(tuple(rows[i] for i in kept), tuple(chosen))

    def offer(self, orbits: list[FieldOrbit] | None, bound: FieldBound | None = None) -> Outcome:
        self.bound = max(self.bound, bound or self.bound, key=lambda b: b.value)
        if not self.bound.rational.is_real:
            self.complex_bound = self.bound
        if orbits is None or (self.real and not are_real(orbits)):
            return Outcome("It gave no terms." if orbits is None else "Its terms are not real.")
        words = f"It gave {counted(sum(map(len, orbits)), 'term')}"
        if sum(map(len, orbits)) >= self.upper:
            return Outcome(f"{words}, which is no gain.")
        self.orbits = orbits
        return Outcome(f"{words}, the fewest possible." if self.settled else f"{words}.", True)

    def solved(self, form: FieldForm) -> tuple["FieldProblem", Plan]:
        part = FieldProblem(form, self.rng, self.clock, self.certify, self.real)
        return part, RULES.follow(part)

    def in_coordinates(self, forms: Sequence[Sequence[Any]]) -> Outcome:
        """As a form in these independent linear forms."""
        over, size = self.form.field, self.form.size
        matrix = over.from_rows(forms)
        leading = pivots(matrix)
        inverse = over.columns(matrix, leading).inv().transpose().tolist()
        images = [
            [dict(zip(leading, row)).get(j, over.domain.zero) for j in range(size)]
            for row in inverse
        ]
        part, plan = self.solved(self.form.substitute(images))
        bound = FieldSubstitution(
            tuple(tuple(map(over.plain, image)) for image in images), part.bound
        )
        self.complex_bound = FieldSubstitution(bound.images, part.complex_bound)
        outcome = self.offer([mapped(over, orbit, forms) for orbit in part.orbits or ()], bound)
        self.is_done = True
        return outcome._replace(parts=(plan,))

    @cached_property
    def ratios(self) -> Form | None:
        """The form over its first coefficient, if that is rational."""
        form, terms = self.form, {}
        for e, c in form.terms.items():
            ratio = form.field.domain.to_sympy(c / next(iter(form.terms.values())))
            if not ratio.is_Rational:
                return None
            terms[e] = fmpq(ratio.p, ratio.q)
        return Form(form.size, form.degree, terms)

    @cached_property
    def essential(self) -> list[list[Any]]:
        if not self.fits(1) and self.form.degree > 2:
            return []
        echelon, leading = row_reduce(self.form.flattening(1))
        return list(echelon.tolist()[: len(leading)])

    @cached_property
    def factors(self) -> list[list[Any]]:
        """The linear ones, if the form is a monomial in them."""
        with suppress(TimeoutError), stopping(lambda: self.clock.expired):
            return self._factors()
        return []

    def _factors(self) -> list[list[Any]]:
        form = self.form
        if not 2 < form.size <= form.degree or len(form.terms) > 500 or self.clock.expired:
            return []
        # Factoring in several variables is slow, so each factor is found as a tangent.
        over, axes = form.field, monomials(form.size, 1)
        a, b = ([self.rng.randint(-20, 20) for _ in axes] for _ in "ab")
        g = over.line.from_dict({e[:1]: c for e, c in form.substitute([a, b]).terms.items()})
        if not g or g.degree() < form.degree:
            return []
        rows, parts = [], [(g, 1)] if is_squarefree(g) else over.line.dup_sqf_list(g)[1]
        if sum(part.degree() for part, _ in parts) != form.size:
            return []
        for factor, power in ((f, k) for part, k in parts for f in irreducible_factors(part)):
            if factor.degree() > 1:
                return []
            root = -factor.monic().get((0,), over.domain.zero)
            point = [root * over.number(x) + over.number(y) for x, y in zip(a, b)]
            place = form.degree - power, power - 1, 1
            row = [form.substitute([point, a, axis]).entry(place) for axis in axes]
            rows.append([x / next(filter(None, row)) if x else x for x in row])
        matrix = over.from_rows(rows)
        single = matrix.det() and len(form.substitute(matrix.inv().transpose().tolist()).terms) == 1
        return rows if single else []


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
