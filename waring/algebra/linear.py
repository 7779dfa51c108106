"""Exact linear algebra, with one interface for the rationals and for a prime field."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import gcd, isqrt, lcm
from random import Random
from typing import Any

from flint import fmpq_mat, fmpq_poly, fmpz, fmpz_mat, nmod_mat, nmod_poly

Matrix = Any  # fmpq_mat or nmod_mat, which share their methods but no base class
Rows = Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Field:
    """The integers modulo `prime`, or the rationals if that is 0."""

    prime: int = 0

    def matrix(self, height: int, width: int, entries: list[Any] | None = None) -> Matrix:
        """A matrix from its entries, row by row; zero if there are none."""
        given: list[Any] = [height, width] if entries is None else [height, width, entries]
        return nmod_mat(*[*given, self.prime]) if self.prime else fmpq_mat(*given)

    def from_rows(self, rows: Rows) -> Matrix:
        return self.matrix(len(rows), len(rows[0]), [x for row in rows for x in row])

    def polynomial(self, coefficients: list[Any]) -> Any:
        return nmod_poly(coefficients, self.prime) if self.prime else fmpq_poly(coefficients)

    def kernel(self, matrix: Matrix) -> Matrix:
        """A matrix whose rows are a basis of the right kernel."""
        echelon, leading = row_reduce(matrix)
        free = sorted(set(range(matrix.ncols())).difference(leading))
        basis = self.matrix(len(free), matrix.ncols())
        for k, column in enumerate(free):
            basis[k, column] = 1
            for row, pivot in enumerate(leading):
                basis[k, pivot] = -echelon[row, column]
        return basis

    def recurrence(self, sequence: Sequence[Any], order: int) -> list[Any] | None:
        """The coefficients of the linear recurrence of this order, if there is exactly one."""
        rational = self == RATIONALS  # then integers are several times faster
        values = fmpq_poly([*sequence, 1]).numer().coeffs()[:-1] if rational else sequence
        hankel = [values[k : k + order + 1] for k in range(len(values) - order)]
        if rational:
            kernel, nullity = fmpz_mat(hankel).nullspace()
            return primitive(kernel[k, 0] for k in range(order + 1)) if nullity == 1 else None
        rows = self.kernel(self.matrix(len(hankel), order + 1, [*chain(*hankel)])).tolist()
        return list(rows[0]) if len(rows) == 1 else None

    def columns(self, matrix: Matrix, chosen: Sequence[int]) -> Matrix:
        height = matrix.nrows()
        return self.matrix(
            height, len(chosen), [matrix[i, j] for i in range(height) for j in chosen]
        )


RATIONALS = Field()


def random_prime_field(rng: Random) -> Field:
    """A field just under one machine word, where a chance cancellation is negligible."""
    candidate = rng.randrange(2**61, 2**62) | 1
    while not fmpz(candidate).is_probable_prime():
        candidate += 2
    return Field(candidate)


def row_reduce(matrix: Matrix) -> tuple[Matrix, list[int]]:
    """The reduced echelon form and its pivot columns."""
    echelon, rank = matrix.rref()
    leading, column = [], 0
    for row in range(rank):
        while not echelon[row, column]:
            column += 1
        leading.append(column)
    return echelon, leading


def pivots(matrix: Matrix) -> list[int]:
    """The first columns that are a basis of the column space."""
    return row_reduce(matrix)[1]


def primitive(vector: Iterable[Any]) -> list[int]:
    """The coprime integers on the line of a non-zero rational vector, the first one positive."""
    vector = list(vector)
    scale = lcm(*[int(x.denominator) for x in vector])
    integers = [int(x.numerator) * (scale // int(x.denominator)) for x in vector]
    content = gcd(*integers) * (1 if next(filter(None, integers)) > 0 else -1)
    return [x // content for x in integers]


def small_basis(rows: Rows) -> list[list[int]]:
    """An LLL-reduced basis of all integer vectors in the span of independent rational rows."""
    matrix = fmpz_mat([primitive(row) for row in rows])
    index = fmpz_mat(matrix.transpose().hnf().tolist()[: len(rows)]).transpose()
    saturated, _ = fmpq_mat(index).solve(fmpq_mat(matrix)).numer_denom()
    return sorted(map(primitive, saturated.lll().tolist()), key=_simplicity)


def _simplicity(vector: list[int]) -> tuple[int, list[int]]:
    return sum(x * x for x in vector), [-abs(x) for x in vector]


def lift_point(residues: Sequence[int], prime: int) -> list[int] | None:
    """The small integer point with these projective coordinates modulo `prime`, if one exists."""
    bound = isqrt(prime) >> 4
    unit = pow(next(filter(None, residues)), -1, prime)
    ratios = [x * unit % prime for x in residues]
    scale = 1
    for ratio in ratios:
        # Euclid's algorithm, stopped half way, gives what this ratio adds to the denominator.
        a, b, u, v = prime, ratio * scale % prime, 0, 1
        while b > bound:
            quotient = a // b
            a, b, u, v = b, a - quotient * b, v, u - quotient * v
        scale *= abs(v)
        if scale > bound:
            return None
    half = prime // 2
    return [(ratio * scale + half) % prime - half for ratio in ratios]
