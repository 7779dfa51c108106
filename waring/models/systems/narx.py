"""A decoupled NARX model."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from waring.algebra.wide import Array
from waring.errors import Diverged
from waring.models.branches import PolynomialBranch
from waring.models.filters import Filter
from waring.models.systems.system import Ranges, System
from waring.planning.plan import counted
from waring.printing import lines, plots
from waring.printing.systems import SystemFormula


@dataclass(frozen=True, repr=False, eq=False)
class NARX(System):
    """y(t) = offset + linear . x + the sum of g_i(v_i . x), with u and y less their levels."""

    output_level: float
    lags: tuple[int, int]
    _linear: Array
    _V: Array
    branches: tuple[PolynomialBranch, ...]
    _ranges: Ranges
    _spreads: tuple[float, float]  # of u and y in the records
    _held_out: tuple[tuple[int, float], ...]

    @property
    def linear(self) -> Array:
        """The weights of u(t), u(t-1), ..., y(t-1), ...; a copy."""
        return self._linear.copy()

    @property
    def V(self) -> Array:
        """A column of such weights for each branch; a copy."""
        return self._V.copy()

    @property
    def rank(self) -> int:
        """The number of branches."""
        return len(self.branches)

    @property
    def held_out_errors(self) -> dict[int, float]:
        """For each rank that was tried, if the rank was left open."""
        return dict(self._held_out)

    @property
    def n_parameters(self) -> int:
        own = sum(g.degree - 1 for g in self.branches) + self._V.size + self._linear.size
        return own + 1 + bool(self.input_level) + bool(self.output_level)

    def _run(self, u: Array, y0: Array) -> Array:
        """A long `y0` is smoothed by a free run, as the noise in two samples can ring on."""
        outputs, start = self.lags[1], max(len(y0) - 200, 0) + max(self.lags)
        smooth, unit = y0, self._spreads[1]

        def free(first: Array) -> Array:
            known = np.r_[y0[: start - outputs], y0[start - outputs : start] + first * unit]
            return self._continued(u[: len(y0)], known)

        if outputs and len(y0) - start >= 2 * outputs + 4:
            from scipy.optimize import least_squares

            with suppress(Diverged):
                fit = least_squares(
                    lambda z: (free(z) - y0)[start - outputs :] / unit,
                    np.zeros(outputs),
                    method="lm",
                )
                smooth = free(fit.x)
        return np.concatenate([y0, self._continued(u, smooth)[len(y0) :]])

    def _continued(self, u: Array, y0: Array) -> Array:
        (inputs, outputs), start = self.lags, len(y0)
        W, limit = np.c_[self._linear, self._V], max(1, np.abs(u).max() / self._spreads[0])
        limit = 1e6 * max(limit * self._spreads[1], np.abs(y0 - self.output_level).max(initial=0))
        drives = [np.convolve(u, w)[start : len(u)] for w in W[: inputs + 1].T]
        y = [0.0] * outputs + (y0 - self.output_level).tolist()
        line, *weights = (list(enumerate(w[::-1].tolist(), -outputs)) for w in W[inputs + 1 :].T)
        parts = [(w, g.coefficients[:0:-1]) for w, g in zip(weights, self.branches)]
        drives[0] = drives[0] + self.offset
        for k in range(0, len(u) - start, 2**16):
            for total, *arguments in zip(*(drive[k : k + 2**16].tolist() for drive in drives)):
                for lag, c in line:
                    total += c * y[lag]
                for z, (own, coefficients) in zip(arguments, parts):
                    value = 0.0
                    for lag, c in own:
                        z += c * y[lag]
                    for c in coefficients:
                        value = (value + c) * z
                    total += value * z
                if not -limit < total < limit:
                    raise Diverged(len(y) - outputs)
                y.append(total)
        return np.array(y[outputs:]) + self.output_level

    def _filters(self) -> dict[str, Filter]:
        b, a = np.split(self._linear, [self.lags[0] + 1])
        return {"linear term": Filter.of(b, -a)}

    def plot_branches(self) -> Any:
        return plots.functions(self.branches, self._ranges)

    def _equations(self, formula: SystemFormula) -> Iterator[lines.Equation]:
        weights = np.c_[self._linear, self._V].T.tolist()
        return formula.narx(self.lags, self.output_level, self.offset, weights, self.branches)

    def _title(self) -> str:
        return f"NARX model with {counted(self.rank, 'branch')}"
