"""Figures from plain data. They are made through pyplot, so notebooks and `show` find them."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np

from waring.algebra.wide import Array
from waring.errors import InputError, WaringError

_MOST_PANELS = 24


def panels(count: int, width: int = 4, size: tuple[float, float] = (3.0, 2.4)) -> tuple[Any, Any]:
    """A figure, and its axes in a list."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise WaringError("plots need matplotlib; install the extra 'plot'") from error
    if not count:
        raise InputError("there is nothing to plot")
    columns = min(count, width)
    rows = ceil(count / columns)
    figure, grid = pyplot.subplots(
        rows,
        columns,
        figsize=(size[0] * columns + 0.6, size[1] * rows + 0.4),
        squeeze=False,
        layout="constrained",
    )
    for spare in grid.ravel()[count:]:
        spare.remove()
    for axes in grid.ravel()[:count]:
        axes.grid(alpha=0.3)
    return figure, list(grid.ravel()[:count])


def _some(figure: Any, count: int, what: str) -> Any:
    if count > _MOST_PANELS:
        figure.suptitle(f"The first {_MOST_PANELS} of {count} {what}")
    return figure


def functions(branches: Sequence[Callable[..., Any]], ranges: Sequence[Sequence[float]]) -> Any:
    figure, grid = panels(min(len(branches), _MOST_PANELS))
    for k, (axes, g, ends) in enumerate(zip(grid, branches, ranges), 1):
        values = np.asarray(g(z := np.linspace(ends[0], ends[1], 300)))
        axes.plot(z, values.real, label="real part")
        if values.imag.any():
            axes.plot(z, values.imag, "--", label="imaginary part")
            axes.legend()
        axes.set(xlabel=f"$z_{{{k}}}$", ylabel=f"$g_{{{k}}}$")
    return _some(figure, len(branches), "branches")


def diagonals(kernels: Sequence[Array]) -> Any:
    figure, grid = panels(len(kernels))
    for degree, (axes, values) in enumerate(zip(grid, kernels), 1):
        axes.stem(values, basefmt="none")
        axes.set(xlabel="lag", ylabel=f"diagonal of $h_{degree}$")
        axes.xaxis.get_major_locator().set_params(integer=True)
    return figure


def responses(turns: Array, gains: Mapping[str, Array], fs: float | None) -> Any:
    figure, (size, phase) = panels(2, 1, (6, 2.2))
    for name, gain in gains.items():
        style = "--" if name.startswith("back") else "-"
        size.plot(turns * (fs or 1), 20 * np.log10(np.abs(gain) + 1e-12), style, label=name)
        phase.plot(turns * (fs or 1), np.degrees(np.unwrap(np.angle(gain))), style)
    size.set(ylabel="gain, dB")
    size.legend(ncols=2)
    phase.set(xlabel="frequency, " + ("Hz" if fs else "cycles a sample"), ylabel="phase, degrees")
    return figure


def simulation(measured: Array, simulated: Array, start: int) -> Any:
    figure, (both, rest) = panels(2, 1, (7, 2.2))
    error = measured - simulated
    both.plot(measured, linewidth=0.6, label="measured")
    both.plot(error, linewidth=0.6, label="error")
    both.set(
        ylabel="output", title=f"Root mean square error {np.sqrt(np.mean(error[start:] ** 2)):.3g}"
    )
    both.legend(loc="upper right", ncols=2)
    rest.plot(error, "C1", linewidth=0.6)
    rest.set(xlabel="sample", ylabel="error")
    return figure
