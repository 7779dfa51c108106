"""Number fields and fields of rational functions, behind the interface of `linear.Field`.

SymPy does the arithmetic. The classes here give it the method names of FLINT, so that the kernels
for points run on it unchanged.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import sympy
from sympy.polys.matrices import DomainMatrix

from waring.algebra.domain_polynomials import DomainPolynomial
from waring.algebra.fractions import fraction_field
from waring.algebra.monomials import Exponents, monomials, multinomial
from waring.algebra.number_fields import NumberField


class _Matrix:
    def __init__(self, over: "Domain", inner: DomainMatrix) -> None:
        self.over, self.inner = over, inner.to_sparse()

    def __mul__(self, other: "_Matrix") -> "_Matrix":
        return _Matrix(self.over, self.inner * other.inner)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Matrix) and (self.inner - other.inner).is_zero_matrix

    def __getitem__(self, place: tuple[int, int]) -> Any:
        return self.inner.rep.getitem(*place)

    def __setitem__(self, place: tuple[int, int], value: Any) -> None:
        self.inner.rep.setitem(*place, self.over.number(value))

    def nrows(self) -> int:
        return int(self.inner.shape[0])

    def ncols(self) -> int:
        return int(self.inner.shape[1])

    def entries(self) -> list[Any]:
        return list(self.inner.to_list_flat())

    def tolist(self) -> list[list[Any]]:
        return list(self.inner.to_list())

    def transpose(self) -> "_Matrix":
        return _Matrix(self.over, self.inner.transpose())

    def inv(self) -> "_Matrix":
        return _Matrix(self.over, self.inner.inv())

    def det(self) -> Any:
        return self.inner.det()

    def rref(self) -> tuple["_Matrix", int]:
        echelon, leading = self.inner.rref()
        return _Matrix(self.over, echelon), len(leading)

    def charpoly(self) -> DomainPolynomial:
        return self.over.polynomial(self.inner.charpoly()[::-1])


@dataclass(frozen=True)
class Domain:
    """The rationals with these algebraic numbers, and then with these symbols."""

    algebraic: tuple[Any, ...] = ()
    parameters: tuple[Any, ...] = ()
    # Kept, so that saved coordinates do not depend on the generator that SymPy would choose.
    polynomial_of_root: tuple[int, ...] = ()
    algebraic_in_root: tuple[tuple[Any, ...], ...] = ()

    def reduced(self) -> tuple[Any, ...]:
        """For pickling, without SymPy's domains."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def numbers(self) -> Any:
        known = self.polynomial_of_root, self.algebraic_in_root
        return NumberField(self.algebraic, *known) if self.algebraic else sympy.QQ

    @cached_property
    def domain(self) -> Any:
        return fraction_field(self.numbers, self.parameters) if self.parameters else self.numbers

    @cached_property
    def line(self) -> Any:
        """The polynomials in t."""
        return sympy.ring([sympy.Dummy("t")], self.domain)[0]

    def ring(self, size: int) -> Any:
        return sympy.ring([sympy.Dummy(f"x{j}") for j in range(size)], self.domain)[0]

    def number(self, value: Any) -> Any:
        """From an integer or a fraction, unless it is in the field already."""
        if self.domain.of_type(value):
            return value
        value = sympy.QQ(int(value.numerator), int(value.denominator))
        return self.lifted(self.numbers.convert_from(value, sympy.QQ))

    def in_parameters(self, terms: Mapping[Exponents, Any]) -> Any:
        """From a polynomial in them with rational coefficients."""
        if not self.parameters:
            return self.number(terms[()])
        ring = self.domain.field.ring
        numbers = {
            e: self.numbers.convert_from(sympy.QQ(int(c.p), int(c.q)), sympy.QQ)
            for e, c in terms.items()
        }
        return self.domain.field.new(ring.from_dict(numbers), ring.one)

    def lifted(self, value: Any) -> Any:
        return self.domain.field.ground_new(value) if self.parameters else value

    def plain(self, value: Any) -> Any:
        """As data that pickles."""
        if self.parameters:
            parts = value.numer, value.denom
            return tuple({e: self._flat(c) for e, c in part.items()} for part in parts)
        return self._flat(value)

    def _flat(self, value: Any) -> Any:
        return tuple(value.to_list()) if self.algebraic else value

    def restored(self, data: Any) -> Any:
        def number(flat: Any) -> Any:
            return self.numbers(list(flat)) if self.algebraic else flat

        if not self.parameters:
            return number(data)
        ring = self.domain.field.ring
        top, bottom = (ring.from_dict({e: number(c) for e, c in part.items()}) for part in data)
        return self.domain.field.new(top, bottom)

    def matrix(self, height: int, width: int, entries: list[Any] | None = None) -> Any:
        if entries is None:
            return _Matrix(self, DomainMatrix.zeros((height, width), self.domain))
        values = list(map(self.number, entries))
        return _Matrix(self, DomainMatrix.from_list_flat(values, (height, width), self.domain))

    def polynomial(self, coefficients: list[Any]) -> Any:
        return DomainPolynomial(self.line.from_list(list(map(self.number, coefficients))[::-1]))


@dataclass(frozen=True, repr=False, eq=False)
class FieldForm:
    """A form over a `Domain`. `terms` holds no zero."""

    field: Any
    size: int
    degree: int
    terms: Mapping[Exponents, Any]

    def entry(self, exponents: Exponents) -> Any:
        c = self.terms.get(exponents)
        return (
            self.field.domain.zero if c is None else c / self.field.number(multinomial(exponents))
        )

    def catalecticant(self, rows: Sequence[Exponents], columns: Sequence[Exponents]) -> Any:
        entries = [self.entry(tuple(map(int.__add__, a, b))) for a in rows for b in columns]
        return self.field.matrix(len(rows), len(columns), entries)

    def flattening(self, order: int) -> Any:
        """With a column for each monomial of this degree."""
        size = self.size
        return self.catalecticant(monomials(size, self.degree - order), monomials(size, order))

    def substitute(self, images: Sequence[Sequence[Any]]) -> "FieldForm":
        """The form y -> f(y_1 images[1] + y_2 images[2] + ...)."""
        ring = self.field.ring(len(images))
        axes = [tuple(int(i == j) for i in range(len(images))) for j in range(len(images))]
        values = [ring.from_dict(dict(zip(axes, map(self.field.number, c)))) for c in zip(*images)]
        total = ring.zero
        for exponents, c in self.terms.items():
            term = ring.ground_new(c)
            for value, e in zip(values, exponents):
                term *= value**e if e else 1
            total += term
        return FieldForm(self.field, len(images), self.degree, dict(total))

    def restricted(self, group: Sequence[int]) -> "FieldForm":
        kept = {tuple(e[j] for j in group): c for e, c in self.terms.items()}
        terms = {e: c for e, c in kept.items() if sum(e) == self.degree}
        return FieldForm(self.field, len(group), self.degree, terms)


@dataclass(frozen=True)
class FieldOrbit:
    """The sum of N(t)/p'(t) (v(t) . x)^d over the roots of the monic p. All are in `line`."""

    polynomial: Any
    residue: Any
    vector: tuple[Any, ...]

    def __len__(self) -> int:
        return int(self.polynomial.degree())
