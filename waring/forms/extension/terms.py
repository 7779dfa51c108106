"""Exact terms over a field of SymPy's: from rational ones, and on known points."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import prod
from typing import Any

from waring.algebra.domain_linear import DomainField
from waring.algebra.domain_polynomials import irreducible_factors
from waring.algebra.domains import FieldForm, FieldOrbit
from waring.algebra.linear import row_reduce
from waring.algebra.monomials import monomials
from waring.algebra.orbits import Orbit, numerator

Point = tuple[Any, Sequence[Any]]  # a polynomial in t, and coordinates


def lifted(field: DomainField, orbit: Orbit, factor: Any) -> FieldOrbit:
    """A multiple of a rational orbit."""
    p, residue, *vector = (
        field.polynomial(list(c)).element
        for c in (orbit.polynomial, orbit.residue().coeffs(), *orbit.vector)
    )
    return FieldOrbit(p.monic(), residue.mul_ground(factor / p.LC), tuple(vector))


def on_line(field: DomainField, terms: Iterable[tuple[Any, Any]]) -> list[FieldOrbit]:
    """From the terms of Sylvester's algorithm."""
    t, one, orbits = field.line.gens[0], field.line.one, []
    for p, residue in terms:
        if p is None:
            orbits.append(FieldOrbit(t, field.line.ground_new(residue), (field.line.zero, one)))
        else:
            own = t if p.degree() == 1 else p.element
            orbits.append(FieldOrbit(own, residue.element, (one, t % p.element)))
    return merged(orbits)


def merged(orbits: Iterable[FieldOrbit]) -> list[FieldOrbit]:
    residues: dict[tuple[Any, ...], Any] = {}
    for orbit in orbits:
        key = orbit.polynomial, orbit.vector
        residues[key] = residues.get(key, 0) + orbit.residue
    return [FieldOrbit(p, residue, v) for (p, v), residue in residues.items() if residue]


def mapped(field: DomainField, orbit: FieldOrbit, forms: Sequence[Sequence[Any]]) -> FieldOrbit:
    """After variable j is replaced with the linear form forms[j]."""
    vector = tuple(
        sum((g.mul_ground(field.number(c)) for g, c in zip(orbit.vector, column)), field.line.zero)
        for column in zip(*forms)
    )
    return FieldOrbit(orbit.polynomial, orbit.residue, vector)


def _divided(field: DomainField, values: Sequence[Any], by: Any, p: Any) -> list[Any]:
    """Modulo p. With parameters the inverse of `by` is far larger than the quotients."""
    size, t = p.degree(), field.line.gens[0]
    columns = [*(by * t**k % p for k in range(size)), *values]
    echelon, _ = row_reduce(
        field.from_rows([[g.get((k,), 0) for g in columns] for k in range(size)])
    )
    return [field.line.from_list(row[::-1]) for row in echelon.transpose().tolist()[size:]]


def split(field: DomainField, p: Any, coordinates: Sequence[Any]) -> list[Point] | None:
    """A point for each irreducible factor, with its first coordinate 1."""
    points: list[Point] = []
    for factor in irreducible_factors(p):
        values = [c % factor for c in coordinates]
        if not any(values):
            return None
        own = field.line.gens[0] if factor.degree() == 1 else factor.monic()
        points.append((own, _divided(field, values, next(filter(None, values)), factor)))
    return points


def _powers(base: Any, p: Any, top: int) -> list[Any]:
    return list(accumulate([base] * top, lambda a, b: a * b % p, initial=p.ring.one))


def with_weights(form: FieldForm, points: Sequence[Point]) -> list[FieldOrbit] | None:
    """The unknowns of an orbit are the sums of w(t) t^k over its roots."""
    field, rows = form.field, []
    tables = [[_powers(c, p, form.degree) for c in vector] for p, vector in points]
    for e in monomials(form.size, form.degree):
        row = []
        for (p, _), table in zip(points, tables):
            value = prod(powers[k] for powers, k in zip(table, e)) % p
            row += [value.get((k,), 0) for k in range(p.degree())]
        rows.append([*row, form.entry(e)])
    echelon, leading = row_reduce(field.from_rows(rows))
    unknowns = len(rows[0]) - 1
    if unknowns in leading:
        return None
    solution = iter(
        [echelon[leading.index(k), unknowns] if k in leading else 0 for k in range(unknowns)]
    )
    orbits = []
    for p, vector in points:
        sums, wrapped = (
            [next(solution) for _ in range(p.degree())],
            field.polynomial(p.to_dense()[::-1]),
        )
        orbits.append(
            FieldOrbit(p, numerator(wrapped, sums, field.polynomial).element, tuple(vector))
        )
    return merged(orbits)
