"""A form over a field of SymPy's on its way through the rule graph."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Any

from flint import fmpq

from waring.algebra.domain_polynomials import irreducible_factors, is_squarefree
from waring.algebra.domains import FieldForm, FieldOrbit
from waring.algebra.form import Form
from waring.algebra.linear import pivots, row_reduce
from waring.algebra.monomials import count, monomials
from waring.algebra.stopping import stopping
from waring.checks.certificate import Certificate
from waring.checks.extension import (
    FieldBound,
    FieldMinor,
    FieldSubstitution,
    are_real,
)
from waring.forms.extension.terms import mapped
from waring.planning.clock import Clock
from waring.planning.plan import Plan, counted
from waring.planning.rules import Outcome

_MAX_ENTRIES = 20_000  # of a catalecticant
_MAX_WITH_PARAMETERS = 150


@dataclass
class FieldProblem:
    form: FieldForm
    rng: Random
    clock: Clock
    certify: Callable[[Form, bool], Certificate | None]  # a rational form; with or without effort
    solve: Callable[["FieldProblem"], Plan]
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
        part = FieldProblem(form, self.rng, self.clock, self.certify, self.solve, self.real)
        return part, self.solve(part)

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
