"""Delayed signals, and the distinct entries of symmetric kernels in the order of sorted lags."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from waring.algebra.wide import Array


@lru_cache(maxsize=32)
def distinct(memory: int, degree: int) -> tuple[Array, Array]:
    """A row of lags an entry, and how often each stands in the kernel."""
    lags = np.array(list(combinations_with_replacement(range(memory), degree)))
    counts, run = np.ones(len(lags)), np.ones(len(lags))
    for k in range(1, degree):
        run = np.where(lags[:, k] == lags[:, k - 1], run + 1, 1)
        counts = counts * (k + 1) / run
    return lags, counts


def full(entries: Array, memory: int, degree: int) -> Array:
    shape = (memory,) * degree
    keys = np.ravel_multi_index(
        np.sort(np.indices(shape, np.int16).reshape(degree, -1), axis=0), shape
    )
    own = np.ravel_multi_index(distinct(memory, degree)[0].T, shape)
    return entries[np.searchsorted(own, keys)].reshape(shape)


def lagged(signal: Array, count: int) -> Array:
    """Row k is the signal k samples earlier, from the first sample that has them all."""
    return sliding_window_view(signal, count)[:, ::-1].T


def delays(signal: Array, count: int) -> Array:
    """Row k is the signal k samples later, from rest."""
    return lagged(np.concatenate([np.zeros(count), signal]), count + 1)[:count]


def products(X: Array, degree: int) -> Iterator[Array]:
    """For each degree from 0, the distinct products of the rows."""
    level, starts = np.ones((1, X.shape[1])), np.zeros(len(X), int)
    yield level
    for _ in range(degree):
        parts = [x * level[start:] for x, start in zip(X, starts)]
        level, starts = np.vstack(parts), np.cumsum([0, *map(len, parts[:-1])])
        yield level


def shifted_rows(p: Array, count: int, memory: int) -> Array:
    """Row s is p delayed by s, over this many lags."""
    padded = np.concatenate([np.zeros(count), p, np.zeros(memory)])
    return padded[count + np.arange(memory) - np.arange(count)[:, None]]


def branch_kernels(p: Array, q: Array, memory: int, degree: int) -> list[Array]:
    """For each degree from 1, the sum over s of q[s] times the power of p delayed by s."""
    rows = shifted_rows(p, len(q), memory).T
    return [level @ q for level in products(rows, degree)][1:]
