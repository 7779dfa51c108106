"""The identity and the lower bounds for a form over a number field or with parameters.

Each claim also lists the numbers that it divides by or needs to be non-zero. With parameters, it
holds for all values at which none of those vanishes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise, product
from typing import Any

import sympy

from waring.algebra.domain_polynomials import discriminant, is_squarefree
from waring.algebra.domains import Domain, FieldForm, FieldOrbit
from waring.algebra.form import Form
from waring.algebra.fractions import factors_of
from waring.algebra.monomials import Exponents
from waring.checks.bounds import Bound, Summands
from waring.checks.families import RealFactors


def orbits_sum_to(form: FieldForm, orbits: Sequence[FieldOrbit]) -> bool:
    """The sum of g / p' over the roots of a monic p is the last coefficient of g modulo p."""
    total: dict[Exponents, Any] = {}
    for orbit in orbits:
        p, used = orbit.polynomial, [j for j, c in enumerate(orbit.vector) if c]
        if len(orbit.vector) != form.size or p.LC - form.field.domain.one or not is_squarefree(p):
            return False
        level = {(0,) * form.size: (orbit.residue % p, 0)}
        for _ in range(form.degree):
            level = {
                (*e[:j], e[j] + 1, *e[j + 1 :]): (g * orbit.vector[j] % p, j)
                for e, (g, last) in level.items()
                for j in used
                if j >= last
            }
        for e, (g, _) in level.items():
            zero = form.field.domain.zero
            total[e] = total.get(e, zero) + g.get((len(orbit) - 1,), zero)
    return all(
        not form.entry(e) - total.get(e, form.field.domain.zero) for e in {*total, *form.terms}
    )


@dataclass(frozen=True)
class FieldBound:
    """The bound 0; the base of the others. `rational` stands for it in the rules of adding."""

    @property
    def rational(self) -> Bound:
        return Bound()

    @property
    def value(self) -> int:
        return self.rational.value

    def reason(self) -> str:
        return self.rational.reason()

    def needs(self, form: FieldForm) -> list[Any] | None:
        """The numbers that must not be zero; None if the bound fails."""
        return []


@dataclass(frozen=True)
class _Stated(Bound):
    """A value and a reason, for the rules of adding alone."""

    number: int
    words: str

    @property
    def value(self) -> int:
        return self.number

    def holds(self, form: Form) -> bool:
        return False

    def reason(self) -> str:
        return self.words


class _StatedReal(_Stated):
    is_real = True


@dataclass(frozen=True)
class FieldMinor(FieldBound):
    """An invertible part of a catalecticant."""

    rows: tuple[Exponents, ...] = field(repr=False)
    columns: tuple[Exponents, ...] = field(repr=False)

    @property
    def rational(self) -> Bound:
        size = len(self.rows)
        return _Stated(size, f"a catalecticant has rank {size}, and each power adds at most one")

    def needs(self, form: FieldForm) -> list[Any] | None:
        orders = [set(map(sum, side)) for side in (self.rows, self.columns)]
        if len(self.rows) != len(self.columns) or sum(map(len, orders)) != 2:
            return None
        determinant = form.catalecticant(self.rows, self.columns).det()
        return [determinant] if determinant else None


@dataclass(frozen=True)
class FieldAronhold(FieldBound):
    """A cube adds 2 to the rank of a ternary cubic's Koszul flattening, a skew 9 x 9 matrix.

    Its Pfaffians of size 8 are multiples of Aronhold's invariant.
    """

    @property
    def rational(self) -> Bound:
        return _Stated(4, "the Koszul flattening has rank 8, and each cube adds at most 2")

    def needs(self, form: FieldForm) -> list[Any] | None:
        if (form.size, form.degree) != (3, 3):
            return None

        @cache
        def pfaffian(places: tuple[tuple[int, int], ...]) -> Any:
            if not places:
                return form.field.domain.one
            (i, a), *rest = places
            total = form.field.domain.zero
            for k, (j, b) in enumerate(rest):
                if i != j and (x := form.entry(tuple(map((3 - i - j, a, b).count, range(3))))):
                    x *= pfaffian((*rest[:k], *rest[k + 1 :]))
                    total += x if (k + (j - i) % 3) % 2 else -x
            return total

        every = list(product(range(3), repeat=2))
        minors = (pfaffian(tuple(p for p in every if p != without)) for without in every)
        return next(([x] for x in minors if x), None)


@dataclass(frozen=True)
class FieldRepeatedRoot(FieldBound):
    """Sylvester's theorem: the lowest operator of a binary form has a repeated root."""

    minor: FieldMinor
    degree: int

    @property
    def rational(self) -> Bound:
        r = self.minor.value
        return _Stated(
            self.degree + 2 - r,
            f"the lowest operator that kills this binary form has degree {r} and a repeated root, "
            f"so the rank is {self.degree} + 2 - {r} (Sylvester's theorem)",
        )

    def needs(self, form: FieldForm) -> list[Any] | None:
        r = self.minor.value
        if (form.size, form.degree) != (2, self.degree) or 2 * r > self.degree + 1:
            return None
        kernel = form.flattening(r).inner.nullspace().to_list()
        g = form.field.line.from_list(kernel[0][::-1]) if kernel else None
        if g is None or (g.degree() >= r - 1 and self._is_usable(g)):
            return None
        return self.minor.needs(form)

    def _is_usable(self, g: Any) -> bool:
        return is_squarefree(g)


@dataclass(frozen=True)
class FieldNonRealRoot(FieldRepeatedRoot):
    """The same over the reals, where a root that is not real is as much in the way."""

    @property
    def rational(self) -> Bound:
        stated = super().rational
        words = stated.reason().replace("a repeated root", "a root that is not real")
        return _StatedReal(stated.value, words.replace("the rank is", "the real rank is at least"))

    def _is_usable(self, g: Any) -> bool:
        return bool(count_real_roots(g) == g.degree())


@dataclass(frozen=True)
class FieldRealFactors(FieldBound):
    """As `RealFactors`."""

    number: int

    @property
    def rational(self) -> Bound:
        return RealFactors(self.number)

    @classmethod
    def of(cls, form: FieldForm) -> "FieldRealFactors":
        line = form.field.line
        g = line.from_dict({e[1:]: c for e, c in form.terms.items()})
        counts = [form.degree - g.degree()] * (g.degree() < form.degree)
        counts += [k for f, k in line.dup_sqf_list(g)[1] for _ in range(count_real_roots(f))]
        return cls(0 if counts == [form.degree] else sum(counts))

    def needs(self, form: FieldForm) -> list[Any] | None:
        return [] if form.size == 2 and form.terms and self.of(form).number >= self.number else None


@dataclass(frozen=True)
class Multiple(FieldBound):
    """The form is a multiple of one with rational coefficients."""

    form: Form
    inner: Bound

    @property
    def rational(self) -> Bound:
        return self.inner

    def needs(self, form: FieldForm) -> list[Any] | None:
        if form.terms.keys() != self.form.terms.keys() or self.inner.is_real:
            return None
        first, *rest = (c / form.field.number(self.form.terms[e]) for e, c in form.terms.items())
        return [first] if not any(x - first for x in rest) and self.inner.holds(self.form) else None


@dataclass(frozen=True)
class FieldSubstitution(FieldBound):
    """A linear substitution, whose entries are held as plain data, cannot raise the rank."""

    images: tuple[tuple[Any, ...], ...] = field(repr=False)
    inner: FieldBound

    @property
    def rational(self) -> Bound:
        return self.inner.rational

    def needs(self, form: FieldForm) -> list[Any] | None:
        images = [list(map(form.field.restored, image)) for image in self.images]
        if {len(image) for image in images} != {form.size}:
            return None
        inner, one = self.inner.needs(form.substitute(images)), form.field.domain.one
        bottoms = [x for image in images for x in image if x and form.field.parameters]
        return None if inner is None else [*inner, *(one / x.denom for x in bottoms)]


@dataclass(frozen=True)
class FieldSummands(FieldBound):
    """Forms in disjoint groups of variables, whose bounds add as for rational ones."""

    groups: tuple[tuple[int, ...], ...]
    parts: tuple[FieldBound, ...]

    @property
    def rational(self) -> Bound:
        return Summands(self.groups, tuple(part.rational for part in self.parts))

    def needs(self, form: FieldForm) -> list[Any] | None:
        summands = [form.restricted(group) for group in self.groups]
        if sorted(j for group in self.groups for j in group) != list(range(form.size)):
            return None
        if form.degree < 2 or sum(len(f.terms) for f in summands) != len(form.terms):
            return None
        if any(part.rational.is_real for part in self.parts):
            return None
        lists = [part.needs(f) for part, f in zip(self.parts, summands, strict=True)]
        return None if None in lists else [x for found in lists for x in found or ()]


def count_real_roots(p: Any) -> int:
    """The distinct ones, by Sturm's theorem, for a real number field."""
    chain = [p, p.diff(p.ring.gens[0])]
    while chain[-1]:
        chain.append(-(chain[-2] % chain[-1]))
    leading = (p.ring.domain.to_sympy(g.LC) for g in chain[:-1])
    right = [bool(x.evalf(30, maxn=10**4, strict=True) > 0) for x in leading]
    left = [sign != (g.degree() % 2 == 1) for sign, g in zip(right, chain)]
    return sum(a != b for a, b in pairwise(left)) - sum(a != b for a, b in pairwise(right))


def are_real(orbits: Sequence[FieldOrbit]) -> bool:
    return all(count_real_roots(p) == p.degree() for p in {o.polynomial for o in orbits})


@dataclass(frozen=True, repr=False)
class FieldCertificate:
    """`orbits` sum to `form`, and `bound` shows how many terms any such sum needs."""

    form: FieldForm
    orbits: tuple[FieldOrbit, ...]
    bound: FieldBound
    real: bool

    def __reduce__(self) -> tuple[Any, ...]:
        form, plain = self.form, self.form.field.plain

        def flat(g: Any) -> dict[Any, Any]:
            return {e: plain(c) for e, c in g.items()}

        orbits = [list(map(flat, (o.polynomial, o.residue, *o.vector))) for o in self.orbits]
        shape = form.field, form.size, form.degree
        return FieldCertificate.restored, (shape, flat(form.terms), orbits, self.bound, self.real)

    @classmethod
    def restored(
        cls, shape: Any, terms: Any, orbits: Any, bound: FieldBound, real: bool
    ) -> "FieldCertificate":
        """From plain data."""
        over: Domain = shape[0]

        def whole(flat: dict[Any, Any]) -> dict[Any, Any]:
            return {e: over.restored(c) for e, c in flat.items()}

        parts = ([over.line.from_dict(whole(g)) for g in orbit] for orbit in orbits)
        found = tuple(FieldOrbit(p, residue, tuple(vector)) for p, residue, *vector in parts)
        return cls(FieldForm(over, shape[1], shape[2], whole(terms)), found, bound, real)

    @property
    def lower(self) -> int:
        return self.bound.value

    @property
    def upper(self) -> int:
        return sum(map(len, self.orbits))

    terms = upper

    def check(self) -> bool:
        """Recompute both claims from the form's coefficients, in exact arithmetic."""
        if self.lower > self.upper or (self.real and not are_real(self.orbits)):
            return False
        if self.bound.rational.is_real and not self.real:
            return False
        return orbits_sum_to(self.form, self.orbits) and self.bound.needs(self.form) is not None

    def conditions(self) -> tuple[Any, ...]:
        """The polynomials in the parameters that must not vanish.

        A discriminant that is too long to expand stays a determinant.
        """
        if not self.form.field.parameters:
            return ()
        needed, unexpanded = list(self.bound.needs(self.form) or ()), []
        parts = {c.denom for c in self.form.terms.values()}
        for orbit in self.orbits:
            p = orbit.polynomial
            parts |= {c.denom for g in (p, orbit.residue, *orbit.vector) for c in g.values()}
            if len(orbit) > 1 and (found := discriminant(p)) is not None:
                needed.append(found)
            elif len(orbit) > 1:
                unexpanded.append(_resultant_with_slope(p))
        parts |= {part for x in needed for part in (x.numer, x.denom)}
        factors = {g.monic(): g.as_expr() for part in parts for g, _ in factors_of(part)[1]}
        return *sorted(factors.values(), key=sympy.default_sort_key), *unexpanded

    def __repr__(self) -> str:
        return (
            f"At most {self.upper}: the identity was expanded in exact arithmetic.\n"
            f"At least {self.lower}: {self.bound.reason()}."
        )


def _resultant_with_slope(p: Any) -> Any:
    degree, own = p.degree(), [p.ring.domain.to_sympy(c) for c in p.to_dense()]
    slope = [(degree - k) * c for k, c in enumerate(own[:-1])]
    blocks = (own, degree - 1), (slope, degree)
    rows = [[0] * k + row + [0] * (height - 1 - k) for row, height in blocks for k in range(height)]
    return sympy.Determinant(sympy.ImmutableMatrix(rows))
