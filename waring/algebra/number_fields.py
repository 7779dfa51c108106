"""SymPy's number fields, built from a known polynomial: its own constructor takes seconds."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import sympy
from flint import fmpq_mat, fmpq_poly
from sympy.polys.domains import AlgebraicField
from sympy.polys.polyclasses import ANP

from waring.algebra.stopping import check_time


class _Number(ANP):
    __slots__ = ()

    def mul(self, other: Any) -> Any:
        check_time()
        return super().mul(other)


class NumberField(AlgebraicField):
    """The `rows` write the numbers in a root of the polynomial, and so do `images`."""

    dtype = _Number
    alias = "AlgebraicField"  # the name under which other domains convert from it

    def __init__(
        self, numbers: Sequence[Any], polynomial: Sequence[int], rows: Sequence[Any]
    ) -> None:
        images = [fmpq_poly(list(row)) for row in rows]
        p = fmpq_poly(list(polynomial))
        size = p.degree()
        # Products of the numbers are a basis that reads far better than powers of a generator.
        basis = [(sympy.S.One, fmpq_poly([1]))]
        for name, value in basis:
            for number, image in zip(numbers, images):
                product = value * image % p
                rows = [[g[k] for k in range(size)] for g in (*(v for _, v in basis), product)]
                if fmpq_mat(rows).rank() > len(basis):
                    basis.append((sympy.expand(name * number), product))
        self._names = [name for name, _ in basis]
        self._change = fmpq_mat([[v[k] for k in range(size)] for _, v in basis]).inv()
        minimal = sympy.Poly(polynomial[::-1], sympy.Dummy(), domain=sympy.QQ).monic()
        super().__init__(sympy.QQ, (minimal, self._written(fmpq_poly([0, 1]) % p)))
        self.zero, self.one = self([]), self([1])
        self.images = [self(image.coeffs()[::-1]) for image in images]

    def _written(self, g: fmpq_poly) -> Any:
        size = len(self._names)
        row = (fmpq_mat(1, size, [g[k] for k in range(size)]) * self._change).entries()
        return reduce(sympy.Add, (sympy.Rational(c.p, c.q) * x for c, x in zip(row, self._names)))

    def to_sympy(self, a: Any) -> Any:
        return self._written(fmpq_poly(a.to_list()[::-1]))
