"""The error of a decoupled NARX model, one step ahead or in free run.

The parameters are W, with a column for the linear term and one a branch, in white coordinates; the
coefficients of each branch from the square on; and the offset. For a free run the records are cut
into segments, which start from measured outputs and are simulated side by side.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from waring.algebra.wide import Array
from waring.numeric.least_squares import Blocks
from waring.sysid.descent import Model
from waring.sysid.records import Pairs, lagged

_SEGMENT, _UNSCORED = 450, 50  # the second lets the noise in the starting values die away
_AT_ONCE = 64  # segments whose derivatives are held


def regressors(pairs: Pairs, lags: tuple[int, int]) -> tuple[Array, Array]:
    """A row for each of u(t), u(t - 1), ..., y(t - 1), ...; and y(t)."""
    top = max(lags) + 1
    parts = [
        np.vstack([lagged(u, top)[: lags[0] + 1], lagged(y, top)[1 : lags[1] + 1]])
        for u, y in pairs
    ]
    return np.hstack(parts), np.concatenate([y[top - 1 :] for _, y in pairs])


def _value(z: Array, C: Array) -> Array:
    """z has the linear term first. C has a power on its first axis, and broadcasts."""
    rest = z[1:]
    total = C[-1] * rest
    for c in C[-2::-1]:
        total = (total + c) * rest
    return z[0] + (total * rest).sum(axis=0)


def _derivatives(white: Array, parameters: Blocks) -> tuple[Array, Array]:
    """By the parameters, a row each; and by the arguments z."""
    W, C, _ = parameters
    z, degree = W.T[1:] @ white, len(C) + 1
    powers = np.cumprod(np.broadcast_to(z, (degree, *z.shape)), axis=0)
    slopes = np.ones((len(z) + 1, white.shape[1]))
    slopes[1:] = ((C * np.arange(2, degree + 1)[:, None])[:, :, None] * powers[:-1]).sum(axis=0)
    parts = white[:, None] * slopes, powers[1:], slopes[:1]
    return np.concatenate([part.reshape(-1, white.shape[1]) for part in parts]), slopes


class OneStep(Model):
    def __init__(self, white: Array, target: Array) -> None:
        self.white, self.target, self.count = white, target, len(target)
        self.total = float(target.var() * len(target))

    def run(self, parameters: Blocks) -> tuple[float, Any]:
        W, C, offset = parameters
        residual = self.target - _value(W.T @ self.white, C[:, :, None]) - offset
        return float(residual @ residual), [residual]

    def rows(self, parameters: Blocks, signals: Any) -> Iterator[tuple[Array, Array]]:
        yield _derivatives(self.white, parameters)[0], signals[0]


class FreeRun(Model):
    """`whitening` times the regressors is white. With `most`, only so many segments are used."""

    def __init__(
        self, pairs: Pairs, lags: tuple[int, int], whitening: Array, most: int | None = None
    ) -> None:
        self.lags, self.whitening, top = lags, whitening, max(lags)
        length = min(top + _UNSCORED + _SEGMENT, max(len(u) for u, _ in pairs))
        segments = []
        for u, y in pairs:
            both = np.pad([u, y, np.ones(len(u))], ((0, 0), (0, length)))
            both[2, : top + min(_UNSCORED, len(u) // 10)] = 0
            for start in range(0, max(len(u) - top - _UNSCORED, 1), _SEGMENT):
                segments.append(both[:, start : start + length].copy())
                segments[-1][2, : (top + _UNSCORED) * (start > 0)] = 0
        step = -(-len(segments) // (most or len(segments)))
        self.u, self.y, scored = np.ascontiguousarray(np.transpose(segments[::step], (1, 2, 0)))
        self.scored, self.count = scored[top:], int(scored.sum())
        self.total = float(self.y[scored > 0].var() * self.count)
        self.bound = 3 * np.abs(self.y).max()  # a run that diverges stays there, with a finite cost

    def _delayed(self, signal: Array, lags: range) -> list[Array]:
        return [signal[max(self.lags) - k : len(signal) - k] for k in lags]

    def run(self, parameters: Blocks) -> tuple[float, Any]:
        (inputs, outputs), top = self.lags, max(self.lags)
        W, C, y = self.whitening.T @ parameters[0], parameters[1][:, :, None], self.y.copy()
        drive = W[: inputs + 1].T @ np.stack(self._delayed(self.u, range(inputs + 1)), axis=1)
        drive[:, 0] += parameters[2]
        back, bound = np.ascontiguousarray(W[:inputs:-1].T), self.bound
        for t, z in enumerate(drive, top):
            z += back @ y[t - outputs : t]
            np.minimum(np.maximum(_value(z, C), -bound), bound, out=y[t])
        residual = (self.y - y)[top:] * self.scored
        return float((residual**2).sum()), [y, residual]

    def rows(self, parameters: Blocks, signals: Any) -> Iterator[tuple[Array, Array]]:
        (inputs, outputs), top = self.lags, max(self.lags)
        back = (self.whitening.T @ parameters[0])[inputs + 1 :]
        for k in range(0, self.u.shape[1], _AT_ONCE):
            u, y, residual, scored = (
                x[:, k : k + _AT_ONCE] for x in (self.u, *signals, self.scored)
            )
            X = np.array(
                [*self._delayed(u, range(inputs + 1)), *self._delayed(y, range(1, outputs + 1))]
            )
            rows, slopes = _derivatives(self.whitening @ X.reshape(len(X), -1), parameters)
            free = np.abs(y[top:]) < self.bound
            gains = (back @ slopes).reshape(outputs, *free.shape) * free
            timed = rows.reshape(-1, *free.shape)
            timed *= free
            for t in range(1, len(free)):
                for lag in range(1, min(outputs, t) + 1):
                    timed[:, t] += gains[lag - 1, t] * timed[:, t - lag]
            timed *= scored
            yield rows, residual.ravel()
