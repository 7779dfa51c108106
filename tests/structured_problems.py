"""Planted block terms and ParaTuck models, built without the package."""

from itertools import combinations_with_replacement, pairwise
from math import prod

import numpy as np
import sympy
from numpy.polynomial import Polynomial


def _drawing(seed, kind):
    rng = np.random.default_rng(seed)
    if kind is complex:
        return lambda *shape: rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return lambda *shape: rng.standard_normal(shape)


def block_terms(shape, blocks, seed, kind=float):
    """The terms, as tensors."""
    draw = _drawing(seed, kind)
    sizes = [(b, b, 1) if isinstance(b, int) else b for b in blocks]
    return [
        np.einsum("lmn,il,jm,kn->ijk", draw(*size), *map(draw, shape, size), optimize=True)
        for size in sizes
    ]


def slices_of(factors):
    """From [A, G, F, H, B], or a longer chain."""
    first, *middle, last = map(np.asarray, factors)
    slices = []
    for k in range(middle[0].shape[1]):
        inner = [np.diag(part[:, k]) if n % 2 == 0 else part for n, part in enumerate(middle)]
        slices.append(np.linalg.multi_dot([first, *inner, last.T]))
    return np.dstack(slices)


def layered(shape, ranks, seed, kind=float):
    draw, factors = _drawing(seed, kind), []
    for size, rank in pairwise((shape[0], *ranks)):
        factors += [draw(size, rank), draw(rank, shape[2])]
    return [*factors, draw(shape[1], ranks[-1])]


def with_noise(tensor, level, seed):
    noise = np.random.default_rng([seed, 1]).standard_normal(tensor.shape)
    return tensor + noise * level * np.linalg.norm(tensor) / np.linalg.norm(noise)


def network(inputs, ranks, outputs, degree, seed):
    """A function that gives values and Jacobians, for polynomial branches in layers."""
    draw, sizes = _drawing(seed, float), (inputs, *ranks, outputs)
    weights = [draw(rows, columns) / columns**0.5 for columns, rows in pairwise(sizes)]
    branches = [[Polynomial([0, *draw(degree)]) for _ in range(rank)] for rank in ranks]

    def at(X):
        t, J = X @ weights[0].T, weights[0]
        for layer, W in zip(branches, weights[1:]):
            slopes = np.transpose([g.deriv()(column) for g, column in zip(layer, t.T)])
            t = np.transpose([g(column) for g, column in zip(layer, t.T)]) @ W.T
            J = W @ (slopes[:, :, None] * J)
        return t, J

    return at


def block_map(inputs, sizes, heights, outputs, degree, seed):
    """Polynomials with small integers, and for each block the rows of its linear forms."""
    rng, x = np.random.default_rng([seed, 8]), sympy.symbols(f"x1:{inputs + 1}")
    ring, *gens = sympy.ring(x, sympy.ZZ)
    V = U = np.zeros((1, 1))
    while not U.any(axis=1).all() or any(
        np.linalg.matrix_rank(part) < min(part.shape)
        for part in (V, U, *np.split(V, np.cumsum(sizes)[:-1]))
    ):
        V, U = (
            rng.integers(-4, 5, (sum(sizes), inputs)),
            rng.integers(-4, 5, (sum(heights), outputs)),
        )
    spaces, vectors = np.split(V, np.cumsum(sizes)[:-1]), iter(U.tolist())
    f = [ring(int(c)) for c in rng.integers(-3, 4, outputs)]
    for space, height in zip(spaces, heights):
        z = [1, *(sum(c * t for c, t in zip(row, gens)) for row in space.tolist())]
        for _ in range(height):
            products = list(combinations_with_replacement(z, degree))[1:]
            g = sum(int(rng.integers(1, 6) * rng.choice([-1, 1])) * prod(p) for p in products)
            f = [total + c * g for total, c in zip(f, next(vectors))]
    return [g.as_expr() for g in f], x, spaces
