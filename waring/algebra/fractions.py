"""SymPy's rational functions with FLINT's arithmetic: its own gcd takes minutes in six symbols."""

from collections.abc import Sequence
from functools import cached_property
from math import lcm
from typing import Any

import sympy
from flint import fmpq_mpoly_ctx
from sympy.polys.domains import FractionField
from sympy.polys.fields import FracElement, FracField

from waring.algebra.stopping import check_time


class _Fraction(FracElement):
    def new(self, numer: Any, denom: Any) -> Any:
        check_time()
        return super().new(numer, denom)


class _RationalFraction(_Fraction):
    @cached_property
    def parts(self) -> tuple[Any, Any]:
        context = fmpq_mpoly_ctx.get(("a", self.field.ngens), "lex")
        return context.from_dict(dict(self.numer)), context.from_dict(dict(self.denom))

    def _reduced(self, top: Any, bottom: Any) -> Any:
        """With coprime integer coefficients and a positive leading one below, as SymPy has it."""
        check_time(len(top) + len(bottom))
        common = top.gcd(bottom) * bottom.leading_coefficient()
        top, bottom = top / common, bottom / common
        scale = lcm(*(int(c.q) for part in (top, bottom) for c in part.coeffs()))
        parts, own = (top * scale, bottom * scale), self.field.ring.dtype
        found = self.raw_new(*(own({tuple(map(int, e)): c for e, c in g.terms()}) for g in parts))
        found.parts = parts
        return found

    def new(self, numer: Any, denom: Any) -> Any:
        return self._reduced(*self.raw_new(numer, denom).parts)

    def __add__(self, other: Any) -> Any:
        if not (self and isinstance(other, _RationalFraction) and other):
            return super().__add__(other)
        (a, b), (c, d) = self.parts, other.parts
        common = b.gcd(d)
        return self._reduced(a * (d / common) + c * (b / common), b / common * d)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __mul__(self, other: Any) -> Any:
        if not (self and isinstance(other, _RationalFraction) and other):
            return super().__mul__(other)
        (a, b), (c, d) = self.parts, other.parts
        check_time((len(a) * len(c) + len(b) * len(d)) // 1000)
        return self._reduced(a * c, b * d)

    def __truediv__(self, other: Any) -> Any:
        if not (isinstance(other, _RationalFraction) and other):
            return super().__truediv__(other)
        return self * other.raw_new(other.denom, other.numer)


def factors_of(polynomial: Any) -> tuple[Any, list[tuple[Any, int]]]:
    """A constant, as an expression, and factors with their powers.

    The generator of a number field counts as one more variable, so those may factor further.
    """
    ring, numbers, terms = polynomial.ring, polynomial.ring.domain, {}
    for e, c in polynomial.items():
        for k, part in enumerate(c.to_list()[::-1] if numbers.is_Algebraic else [c]):
            terms[*e, k] = part
    content, factors = fmpq_mpoly_ctx.get(("a", ring.ngens + 1), "lex").from_dict(terms).factor()
    constant, found = numbers.convert(content), []
    for factor, power in factors:
        own: dict[Any, Any] = {}
        for (*e, k), c in factor.terms():
            place, value = (
                tuple(map(int, e)),
                numbers.unit ** int(k) * c if k else numbers.convert(c),
            )
            own[place] = own.get(place, numbers.zero) + value
        if (g := ring.from_dict(own)).is_ground:
            constant *= g.LC**power
        else:
            found.append((g, power))
    return numbers.to_sympy(constant), found


def factored(fraction: Any) -> Any:
    """As an expression."""
    (a, top), (b, bottom) = factors_of(fraction.numer), factors_of(fraction.denom)
    powers = [g.as_expr() ** k for g, k in top] + [g.as_expr() ** -k for g, k in bottom]
    return sympy.Mul(a / b, *powers)


def fraction_field(numbers: Any, parameters: Sequence[Any]) -> Any:
    field = FracField(parameters, numbers)
    is_flint = numbers == sympy.QQ and sympy.QQ.dtype.__module__.startswith("flint")
    field.dtype = (_RationalFraction if is_flint else _Fraction)(field, field.ring.zero).raw_new
    field.zero, field.one = field.dtype(field.ring.zero), field.dtype(field.ring.one)
    field.gens = tuple(map(field.dtype, field.ring.gens))
    return FractionField(field)
