"""The models of dynamic systems."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from waring.algebra.kernels import branch_kernels, distinct, full, products
from waring.algebra.reading.signals import read_records, read_signal
from waring.algebra.wide import Array
from waring.errors import Diverged, InputError
from waring.models.blocks import BlockBranch
from waring.models.branches import Branch, PolynomialBranch
from waring.models.decoupling import Decoupling
from waring.models.filters import Filter
from waring.models.states import first_states, output
from waring.models.status import Status
from waring.planning.clock import checked_count
from waring.planning.plan import Plan, counted
from waring.printing import lines, plots
from waring.printing.matrices import number
from waring.printing.styles import Latex, Text
from waring.printing.systems import SystemFormula

Ranges = tuple[tuple[float, float], ...]


@dataclass(frozen=True, repr=False, eq=False)
class System(ABC):
    """It is at rest when the input is `input_level`. The error is that of the fit."""

    input_level: float
    offset: float
    relative_error: float
    status: Status
    plan: Plan

    @abstractmethod
    def _run(self, u: Array, y0: Array) -> Array:
        """For the input less its level."""

    @abstractmethod
    def _equations(self, formula: SystemFormula) -> Iterator[lines.Equation]: ...

    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def _filters(self) -> dict[str, Filter]: ...

    @abstractmethod
    def plot_branches(self) -> Any:
        """A matplotlib figure of the static functions, over the range of their arguments."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """How many fitted numbers the model stores."""

    def simulate(self, u: Any, y0: Any = None) -> Array:
        """The output in free run, with a sample for each of u's.

        It starts from rest, or from the state that `y0`, the first measured outputs, gives.
        """
        u, y0 = read_signal(u, "u"), read_signal([] if y0 is None else np.atleast_1d(y0), "y0")
        if len(y0) > len(u):
            raise InputError(f"y0 has {len(y0):,} samples, and u has only {len(u):,}")
        with np.errstate(all="ignore"):
            y = self._run(u - self.input_level, y0) if len(u) else u
        if not np.isfinite(y).all():
            raise Diverged(int(np.isfinite(y).argmin()))
        return y

    def plot_responses(self, fs: float | None = None) -> Any:
        """A matplotlib figure of the frequency responses; in hertz, given the sampling rate."""
        turns = np.linspace(0, 0.5, 1000, endpoint=False)
        responses = {name: own.response(turns) for name, own in self._filters().items()}
        return plots.responses(turns, responses, fs)

    def plot_error(self, u: Any, y: Any, start: int = 50) -> Any:
        """A matplotlib figure of a record and its free-run error. `start` samples set the state."""
        records = read_records(u, y)
        if len(records) > 1:
            raise InputError("plot_error takes one record")
        (u, y), start = records[0], checked_count(start, "start", 0, len(records[0][0]) - 1)
        return plots.simulation(y, self.simulate(u, y[:start]), start)

    def latex(self) -> str:
        """The equations as a math-mode fragment. It needs amsmath."""
        return lines.latex(self._equations(SystemFormula(Latex(significant=4), self.input_level)))

    def _verdict(self) -> str:
        error = f"relative error {number(self.relative_error, 2)}, {self.status}"
        advice = " It diverges in free run on its own record." * (self.status is Status.DIVERGING)
        advice = advice or " It explains less than half of the variance." * (
            self.relative_error > 0.7
        )
        return f"{self._title()} and {self.n_parameters:,} parameters: {error}.{advice}"

    def _report(self, style: Text, most_lines: int | None) -> str:
        equations = self._equations(SystemFormula(style, self.input_level))
        text, whole = lines.text(equations, most_lines, linked=False)
        return lines.report(text, [self._verdict()], not whole)

    def __str__(self) -> str:
        return self._report(Text(None, 15), None)

    def __repr__(self) -> str:
        return self._report(Text(None, 6), 40)

    def _repr_latex_(self) -> str | None:
        if self.n_parameters > 150 or r"\vadjust" in (code := self.latex()):
            return None
        return f"$${code}$$\n\n{self._verdict()}"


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


@dataclass(frozen=True, repr=False, eq=False)
class Volterra(System):
    """y(t) is the sum over d of the kernel h_d against d delayed inputs, less their level."""

    memory: int
    _entries: tuple[Array, ...]  # the distinct ones of each degree, from 1
    input_spread: float

    @property
    def kernels(self) -> list[Array]:
        """Entry d is the symmetric kernel with d axes, and entry 0 is the offset."""
        return [
            np.array(self.offset),
            *(full(h, self.memory, d) for d, h in enumerate(self._entries, 1)),
        ]

    @property
    def n_parameters(self) -> int:
        return comb(self.memory + len(self._entries), self.memory) + bool(self.input_level)

    def _run(self, u: Array, y0: Array) -> Array:
        padded = np.concatenate([np.zeros(self.memory - 1), u])
        X = np.lib.stride_tricks.sliding_window_view(padded, self.memory)[:, ::-1].T
        y, top = np.empty(len(u)), len(self._entries)
        weights = [h * distinct(self.memory, d)[1] for d, h in enumerate(self._entries, 1)]
        # The top degree is a matrix product with the one below, which is far smaller.
        matrix, ends = np.zeros((self.memory, comb(self.memory + top - 2, top - 1))), 0
        for j, size in enumerate(np.bincount(distinct(self.memory, top)[0][:, 0])):
            matrix[j, -size:] = weights[-1][ends : (ends := ends + size)]
        for k in range(0, len(u), 2048):
            levels = list(products(x := X[:, k : k + 2048], top - 1))
            lower = sum(w @ level for w, level in zip(weights, levels[1:]))
            y[k : k + 2048] = self.offset + lower + (matrix @ levels[-1] * x).sum(axis=0)
        return np.concatenate([y0, y[len(y0) :]])

    def _filters(self) -> dict[str, Filter]:
        return {"first kernel": Filter.of(self._entries[0], ())}

    def plot_branches(self) -> Any:
        """It has none, so this shows the diagonal of each kernel."""
        tables = (distinct(self.memory, d)[0] for d in range(1, len(self._entries) + 1))
        return plots.diagonals([h[t[:, 0] == t[:, -1]] for h, t in zip(self._entries, tables)])

    def _equations(self, formula: SystemFormula) -> Iterator[lines.Equation]:
        tables = (distinct(self.memory, d) for d in range(1, len(self._entries) + 1))
        terms = (
            term
            for h, (t, n) in zip(self._entries, tables)
            for term in zip((h * n).tolist(), t.tolist())
        )
        return formula.volterra(self.offset, terms)

    def _title(self) -> str:
        return f"Volterra model with memory {self.memory}, degree {len(self._entries)}"


@dataclass(frozen=True, eq=False)
class Steps:
    """The start of a fit, for u and y scaled to spread 1.

    `coupled` maps the outputs of the `front` filters to the inputs of the `back` ones.
    """

    linear: Filter
    front: tuple[Filter, ...]
    back: tuple[Filter, ...]
    coupled: BlockBranch
    coupled_error: float
    decoupled: Decoupling

    def __repr__(self) -> str:
        poles = (
            ", ".join(number(p, 3) for p in bank[0].poles.tolist())
            for bank in (self.front, self.back)
        )
        return (
            "1. The linear approximation has the poles {} in front, and {} at the back.\n".format(
                *(p or "none" for p in poles)
            )
            + f"2. A coupled polynomial from {len(self.front)} to {len(self.back)} signals leaves "
            f"relative error {self.coupled_error:.2g}.\n"
            f"3. Its curved part is {counted(self.decoupled.rank, 'branch')}, to relative error "
            f"{self.decoupled.relative_error:.2g}."
        )


@dataclass(frozen=True, repr=False, eq=False)
class WienerHammerstein(System):
    """y = offset + the sum over i of back_i g_i(front_i u), with u less its level."""

    front: tuple[Filter, ...]
    branches: tuple[Branch, ...]
    back: tuple[Filter, ...]
    _ranges: Ranges
    steps: Steps | None = None

    @property
    def n_parameters(self) -> int:
        parts: Any = (*self.front, *self.branches, *self.back)
        return sum(part.n_parameters for part in parts) + 1 + bool(self.input_level)

    def _run(self, u: Array, y0: Array) -> Array:
        chains, drive = list(zip(self.front, self.branches, self.back)), u[:5000]
        if len(y0) and (len(u) < 500 or not np.ptp(drive)):
            noise = np.random.default_rng(0).standard_normal(5000)
            drive = noise * min(high - low for low, high in self._ranges) / 6
        states = first_states(chains, u, y0[:500] - self.offset, drive, min(self.relative_error, 1))
        y = output(chains, u, states[None])[0] + self.offset
        return np.concatenate([y0, y[len(y0) :]])

    def to_volterra(self, memory: int) -> Volterra:
        """The kernels of polynomial branches, on the lags from 0 to `memory` - 1."""
        memory = checked_count(memory, "memory", 1, 5000)
        if not all(isinstance(g, PolynomialBranch) for g in self.branches):
            raise InputError("splines have no kernels; fit with basis='polynomial'")
        degree = max(len(g.coefficients) for g in self.branches)
        if memory**degree > 10**7 or comb(memory + degree, degree) * memory > 10**8:
            raise InputError(f"too large: kernels of degree {degree} with memory {memory:,}")
        entries, pulse = (
            [0 * distinct(memory, d)[1] for d in range(1, degree + 1)],
            np.eye(1, memory)[0],
        )
        for front, g, back in zip(self.front, self.branches, self.back):
            own = branch_kernels(front.applied(pulse), back.applied(pulse), memory, degree)
            for total, c, h in zip(entries, g.coefficients, own):
                total += c * h
        shared = self.input_level, self.offset, self.relative_error, self.status, self.plan
        return Volterra(*shared, memory, tuple(entries), float(np.ptp(self._ranges[0])) / 6)

    def _filters(self) -> dict[str, Filter]:
        sides = ("front", self.front), ("back", self.back)
        return {f"{side} {k}": own for side, bank in sides for k, own in enumerate(bank, 1)}

    def plot_branches(self) -> Any:
        return plots.functions(self.branches, self._ranges)

    def _equations(self, formula: SystemFormula) -> Iterator[lines.Equation]:
        return formula.branches(self.offset, self.front, self.branches, self.back)

    def _title(self) -> str:
        return f"Wiener-Hammerstein model with {counted(len(self.branches), 'branch')}"
