"""Samples and records, from tables or from named arrays."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from waring.algebra.wide import Array
from waring.cli.sources import Source
from waring.cli.tables import Table
from waring.errors import InputError

_TIME = r"t|time|k|n|sample|index|step"


@contextmanager
def _in(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            str(error) if source.name in str(error) else f"{source.name}: {error}"
        ) from None


def _columns(table: Table, options: Namespace, patterns: tuple[str, str]) -> list[list[int]]:
    """Those that are asked for; else those with usual names; else all others for the inputs."""
    asked = [
        names and list(map(table.find, names.split(",")))
        for names in (options.inputs, options.outputs)
    ]
    outputs = asked[1] or [j for j in table.named(patterns[1]) if j not in (asked[0] or ())]
    others = [j for j in table.numeric if j not in outputs and j not in table.named(_TIME)]
    if (
        others[:1] == [0]
        and table.names[0] == "1" != table.names[-1]
        and not table.names[-1].isdigit()
    ):
        others = others[1:]  # an index without a name, as pandas writes it
    if (
        not outputs
        and len(others) == 2 == len(table.numeric)
        and others[0] == table.numeric[0]
        and table.names[others[0]].isdigit()
    ):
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


def _refuse_gaps(table: Table) -> None:
    for column in table.named(_TIME):
        steps = np.diff(table.values([column])[:, 0])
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
        _refuse_gaps(table)
        u, y = table.values([*inputs, *outputs]).T
        return u, y
