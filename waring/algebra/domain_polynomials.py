"""Polynomials in t over a field of SymPy's, with the interface of FLINT's `fmpq_poly`.

Where SymPy's own algorithms take minutes, the polynomial goes to FLINT with t, the generator of
the number field and the parameters all as variables.
"""

from itertools import count
from math import comb
from typing import Any

from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly

from waring.algebra.stopping import check_time


def _numbers(g: Any) -> Any:
    domain = g.ring.domain
    return domain.dom if domain.is_FractionField else domain


def _flat(g: Any) -> fmpq_mpoly:
    """A multiple of g without denominators."""
    domain = g.ring.domain
    if domain.is_FractionField:
        for e in list(g):
            g = g.mul_ground(domain.field.new(g[e].denom, domain.field.ring.one))
    size = domain.ngens if domain.is_FractionField else 0
    terms: dict[Any, Any] = {}
    for e, c in g.items():
        for f, number in (c.numer.quo_ground(c.denom.LC) if size else {(): c}).items():
            parts = number.to_list()[::-1] if _numbers(g).is_Algebraic else [number]
            terms |= {(*e, k, *f): part for k, part in enumerate(parts)}
    return fmpq_mpoly_ctx.get(("a", size + 2), "lex").from_dict(terms)


def _raised(flat: fmpq_mpoly, line: Any) -> Any:
    """The way back, for one without the generator."""
    domain, groups = line.domain, dict[Any, Any]()
    for (k, _, *e), c in flat.terms():
        groups.setdefault((int(k),), {})[tuple(map(int, e))] = _numbers(line.zero).convert(c)
    if not domain.is_FractionField:
        return line.from_dict({k: terms[()] for k, terms in groups.items()})
    ring = domain.field.ring
    return line.from_dict({k: domain.field.new(ring(c), ring.one) for k, c in groups.items()})


def is_squarefree(g: Any) -> bool:
    if _numbers(g).is_Algebraic:
        return bool(g.ring.dup_gcd(g, g.diff(0)).degree() == 0)
    flat = _flat(g)
    return bool(flat.gcd(flat.derivative(0)).degrees()[0] == 0)


def discriminant(g: Any) -> Any:
    """Up to factors of the denominators; None if it would be too long to expand."""
    flat, algebraic = _flat(g), _numbers(g).is_Algebraic
    size, top = g.ring.domain.ngens, (2 * g.degree() - 2) * int(flat.total_degree())
    terms = min(comb(top + size, size), len(flat) ** (g.degree() - 1))
    if g.degree() > 2 and terms > (100 if algebraic else 30_000):
        return None
    return g.ring.dup_discriminant(g) if algebraic else _raised(flat.discriminant(0), g.ring).LC


def irreducible_factors(g: Any) -> list[Any]:
    """Monic, of a squarefree g. Over a number field they come from those of a norm (Trager)."""
    if g.degree() < 2:
        return [g.monic()] * g.degree()
    flat, line, numbers = _flat(g), g.ring, _numbers(g)
    if not numbers.is_Algebraic:
        return [_raised(f, line).monic() for f, _ in flat.factor()[1] if f.degrees()[0]]
    t, a, *others = flat.context().gens()
    minimal: Any = sum(c * a**k for k, c in enumerate(numbers.mod.to_list()[::-1]))
    for shift in count():
        check_time()
        norm = flat.compose(t - shift * a, a, *others).resultant(minimal, 1)
        if norm.gcd(norm.derivative(0)).degrees()[0] == 0:
            break
    check_time()
    factors = [f for f, _ in norm.factor()[1] if f.degrees()[0]]
    if len(factors) == 1:
        return [g.monic()]
    lift = line.domain.field.ground_new if others else line.domain.convert
    moved = line.gens[0] + line.ground_new(lift(numbers.unit * shift))
    found = []
    for factor in factors:
        rest = line.zero
        for c in _raised(factor, line).to_dense():
            rest = (rest * moved + line.ground_new(c)) % g
        found.append(line.dup_gcd(g, rest).monic())
    return found


def inverse_modulo(g: Any, p: Any) -> Any:
    """SymPy's own fails where a fraction over a number field equals 1 and is not written so."""
    return p.ring.dup_half_gcdex(g, p)[0]


class DomainPolynomial:
    def __init__(self, element: Any) -> None:
        self.element = element

    def __bool__(self) -> bool:
        return bool(self.element)

    def __getitem__(self, power: int) -> Any:
        return self.element.get((power,), self.element.ring.domain.zero)

    def __mul__(self, other: "DomainPolynomial") -> "DomainPolynomial":
        return DomainPolynomial(self.element * other.element)

    def __mod__(self, other: "DomainPolynomial") -> "DomainPolynomial":
        return DomainPolynomial(self.element % other.element)

    def __floordiv__(self, other: "DomainPolynomial") -> "DomainPolynomial":
        return DomainPolynomial(self.element.quo(other.element))

    def degree(self) -> int:
        return int(self.element.degree()) if self.element else -1

    def derivative(self) -> "DomainPolynomial":
        return DomainPolynomial(self.element.diff(0))

    def xgcd(self, other: "DomainPolynomial") -> tuple[None, "DomainPolynomial"]:
        """Only the cofactor of this one, for coprime polynomials."""
        return None, DomainPolynomial(inverse_modulo(self.element, other.element))

    def factor(self) -> tuple[None, list[tuple["DomainPolynomial", int]]]:
        """For a squarefree one."""
        return None, [(DomainPolynomial(f), 1) for f in irreducible_factors(self.element)]

    def right_shift(self, places: int) -> "DomainPolynomial":
        terms = {(k - places,): c for (k,), c in self.element.items() if k >= places}
        return DomainPolynomial(self.element.ring.from_dict(terms))


def has_distinct_roots(g: fmpq_poly | DomainPolynomial | Any) -> bool:
    if isinstance(g, DomainPolynomial):
        return is_squarefree(g.element)
    return bool(g.gcd(g.derivative()).degree() == 0)
