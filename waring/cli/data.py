"""Samples and records, from tables or from named arrays."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import numpy as np

from waring.algebra.wide import Array
from waring.cli.sources import Source
from waring.cli.tables import Table
from waring.errors import InputError

_TIME = r"t|k|n|sample|index|step|(t|time)[_ /](m|u|µ)?s(ec)?|(date.?)?time(.?stamp)?|date"


@contextmanager
def _in(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            str(error) if source.name in str(error) else f"{source.name}: {error}"
        ) from None


def _times(table: Table) -> list[int]:
    """By their names; or a first column without one that counts up, as pandas writes its index."""
    cells = [row[0] for _, row in table.rows[:3]]
    counts = cells == ["0", "1", "2"] and len(table.header) > 2
    is_index = not table.header[0] and (counts or any(table.header))
    return [*[0] * is_index, *table.named(_TIME)]


def _columns(table: Table, options: Namespace, patterns: tuple[str, str]) -> list[list[int]]:
    """Those that are asked for; else those with usual names; else all others for the inputs."""
    asked = [
        names and list(map(table.find, names.split(",")))
        for names in (options.inputs, options.outputs)
    ]
    outputs = asked[1] or [j for j in table.named(patterns[1]) if j not in (asked[0] or ())]
    others = [j for j in table.numeric if j not in outputs and j not in _times(table)]
    if not outputs and len(others) == 2 and not any(table.header):
        return [asked[0] or others[:1], others[1:]]
    named = [j for j in table.named(patterns[0]) if j not in outputs]
    inputs = asked[0] or (named if named and not asked[1] else others)
    if not inputs or not outputs or (not asked[0] and patterns[0][0] == "x" and inputs != others):
        raise InputError(
            "say which columns are --inputs and which are --outputs; those that hold numbers are "
            + ", ".join(table.names[j] for j in table.numeric)
        )
    return [inputs, outputs]


def samples(source: Source, options: Namespace) -> tuple[Array, Array, list[str] | None]:
    """X, Y, and the inputs' names if they can be variables."""
    with _in(source):
        table = Table.of(source.text, options.decimal)
        inputs, outputs = _columns(
            table, options, (r"x_?\d*|u_?\d*|input ?\d*", r"[yf]_?\d*|output ?\d*")
        )
        X, Y = np.hsplit(table.values([*inputs, *outputs]), [len(inputs)])
    names = [re.sub(r"\W+", "_", table.plain_name(j)) for j in inputs]
    usable = all(name[:1].isalpha() for name in names) and len(set(names)) == len(names)
    return X, Y, names if usable else None


def _instants(table: Table, column: int) -> Array:
    """Numbers, or the seconds of ISO timestamps; none for other text."""
    if column in table.numeric:
        return table.values([column])[:, 0]
    try:
        times = [datetime.fromisoformat(row[column]) for _, row in table.rows]
        return np.array([(time - times[0]).total_seconds() for time in times])
    except (ValueError, IndexError, TypeError):
        return np.zeros(0)


def _refuse_gaps(table: Table, used: list[int]) -> None:
    for column in set(_times(table)) - set(used):
        steps = np.diff(_instants(table, column))
        usual = np.median(steps) if len(steps) else 0
        if usual and (uneven := np.flatnonzero(np.abs(steps - usual) > 0.6 * usual)).size:
            raise InputError(
                f"column {table.names[column]} has a gap or is out of order at line "
                f"{table.rows[uneven[0] + 1][0]}; put each unbroken part in a file of its own"
            )


def record(source: Source, options: Namespace) -> tuple[Any, Any]:
    with _in(source):
        if source.kind in ("npz", "mat"):
            arrays = {name.lower(): array for name, array in source.arrays().items()}
            names = (options.inputs or "u").lower(), (options.outputs or "y").lower()
            if not set(names) <= arrays.keys():
                raise InputError(f"name its --inputs and --outputs, of {', '.join(arrays)}")
            return arrays[names[0]], arrays[names[1]]
        if not source.is_file or source.kind == "npy":
            raise InputError("a record is a .csv, .npz or .mat file")
        table = Table.of(source.text, options.decimal)
        inputs, outputs = _columns(table, options, (r"u|in|input", r"y|out|output"))
        if len(inputs) > 1 or len(outputs) > 1:
            raise InputError(
                f"choose one column each with --inputs and --outputs, of {', '.join(table.names)}"
            )
        _refuse_gaps(table, [*inputs, *outputs])
        u, y = table.values([*inputs, *outputs]).T
        return u, y
