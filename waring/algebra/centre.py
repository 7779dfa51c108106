"""The centre of some Hessians H: the matrices X for which every H X is symmetric."""

from collections.abc import Sequence
from itertools import combinations

from flint import fmpq_mat, fmpq_poly

from waring.algebra.linear import RATIONALS, Field, Matrix, Rows, small_basis


def symmetry_equations(field: Field, hessians: Sequence[Rows]) -> Matrix:
    size = len(hessians[0])
    pairs = [(h, i, j) for h in hessians for i, j in combinations(range(size), 2)]
    system = field.matrix(len(pairs), size * size)
    for row, (hessian, i, j) in enumerate(pairs):
        for k in range(size):
            system[row, k * size + j] = hessian[i][k]
            system[row, k * size + i] = -hessian[j][k]
    return system


def _evaluated(polynomial: fmpq_poly, matrix: fmpq_mat) -> fmpq_mat:
    identity = matrix**0
    result = identity * 0
    for coefficient in reversed(polynomial.coeffs()):
        result = result * matrix + identity * coefficient
    return result


def components(element: fmpq_mat) -> list[list[list[int]]]:
    """A small basis of each primary component."""
    return [
        small_basis(RATIONALS.kernel(_evaluated(factor**power, element)).tolist())
        for factor, power in element.minpoly().factor()[1]
    ]
