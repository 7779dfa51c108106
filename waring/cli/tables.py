"""Columns of numbers, from CSV as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from waring.algebra.wide import Array
from waring.errors import InputError

_NUMBER = re.compile(r"[-+−]?(?=[.,]?\d)[\d.,' \u00a0\u202f’]*([eE][-+−]?\d+)?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d*)?"
_TIDY = str.maketrans("−", "-", "' \u00a0\u202f’")
_UNIT = re.compile(r"\s*[(\[].*[)\]]$")


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Those that are neither empty nor comments, with their line numbers."""
    if separator == " ":
        text = re.sub(r"(?m)^ +| +(?=\r?$)", "", text.replace("\t", " "))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, list(map(str.strip, row))) for row in reader)
    return [
        (line, row) for line, row in rows if any(row) and not re.match(r"#(?![A-Z]|$)|%", row[0])
    ]


def _count(row: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in row)


def _separator(text: str) -> str:
    """The first that cuts most lines into two numbers or more. A comma may be a decimal mark."""
    tail = text[-20_000:].partition("\n")[2] if len(text) > 20_000 else text
    for separator in "\t;|, ":
        counts = sorted(_count(row) for _, row in _rows(tail, separator))
        if counts and counts[len(counts) // 2] > 1:
            return separator
    raise InputError("it needs at least two columns of numbers")


@dataclass
class Table:
    names: list[str]  # the numbers of the columns from 1, where there is no header
    rows: list[tuple[int, list[str]]]
    decimal: str | None

    @classmethod
    def of(cls, text: str, decimal: str | None = None) -> "Table":
        try:
            rows = _rows(text, _separator(text))
        except csv.Error as error:
            raise InputError(f"it is not a table: {error}") from None
        usual = Counter(_count(row) for _, row in rows[-200:]).most_common(1)[0][0]
        first = next(k for k, (_, row) in enumerate(rows) if 2 * _count(row) > usual)
        # A row with a number in it and a gap is data, and will be refused as such.
        while (
            first
            and all(
                _NUMBER.fullmatch(c) or c.lower() in ("", "nan", "na", "n/a", "#n/a")
                for c in rows[first - 1][1]
            )
            and len(rows[first - 1][1]) >= usual
        ):
            first -= 1
        used = [j for j, cell in enumerate(rows[first][1]) if _NUMBER.fullmatch(cell)]
        full = [
            row
            for _, row in rows[:first]
            if len(row) > max(used, default=0) and all(row[j] for j in used[1:])
        ]
        # Under the names there may be a row of units.
        units = re.compile(r"[(\[].*[)\]]|[mkµu]?(V|A|N|s|Hz)|-|")
        header = next(
            (row for row in reversed(full) if not all(map(units.fullmatch, row))),
            full[-1] if full else [],
        )
        width = max(len(header), len(rows[first][1]))
        names = [name or str(j) for j, name in enumerate([*header, *[""] * width][:width], 1)]
        return cls(names, [(line, row) for line, row in rows[first:] if row != header], decimal)

    @property
    def numeric(self) -> list[int]:
        """The columns that hold numbers."""
        cells = (
            (j, cell) for _, row in self.rows[:20] for j, cell in enumerate(row[: len(self.names)])
        )
        return sorted({j for j, cell in cells if _NUMBER.fullmatch(cell)})

    def plain_name(self, column: int) -> str:
        return _UNIT.sub("", self.names[column])

    def named(self, pattern: str) -> list[int]:
        return [j for j in self.numeric if re.fullmatch(pattern, self.plain_name(j), re.IGNORECASE)]

    def find(self, wanted: str) -> int:
        wanted, places = wanted.strip(), range(len(self.names))
        found = [j for j in places if self.names[j] == wanted] or [
            j
            for j in places
            if wanted.lower() in (self.names[j].lower(), self.plain_name(j).lower())
        ]
        found = found or [j for j in places if str(j + 1) == wanted]
        if len(found) != 1:
            many = "several columns" if found else "no column"
            raise InputError(f"it has {many} {wanted!r}; its columns are {', '.join(self.names)}")
        return found[0]

    def _mark(self, cells: Sequence[str]) -> str:
        with_comma = [cell for cell in cells if "," in cell]
        if self.decimal or not with_comma:
            return self.decimal or "."
        marks = [
            mark
            for mark, other in (".,", ",.")
            if all(
                re.fullmatch(_GROUPED.format(f"[{other}]", f"[{mark}]"), c)
                for c in cells
                if other in c
            )
        ]
        if len(marks) != 1:
            raise InputError(
                f"the decimal mark is unclear in numbers such as {with_comma[0]!r}; give it with "
                "--decimal"
            )
        return marks[0]

    def values(self, columns: Sequence[int]) -> Array:
        """A row a sample."""
        for line, row in self.rows:
            if any(row[len(self.names) :]):
                raise InputError(f"line {line} has more cells than the first rows")
        cells = [row[j] if j < len(row) else "" for _, row in self.rows for j in columns]
        tidy = [cell.translate(_TIDY) for cell in cells]
        mark = self._mark(tidy)
        other = "," if mark == "." else "."
        found, grouped = (
            np.empty(len(cells)),
            re.compile(_GROUPED.format(f"[{other}]", f"[{mark}]")),
        )
        for k, cell in enumerate(tidy):
            try:
                plain = (
                    cell.replace(other, "") if other in cell and grouped.fullmatch(cell) else cell
                )
                found[k] = (
                    np.nan if other in plain or "_" in plain else float(plain.replace(mark, "."))
                )
            except ValueError:
                found[k] = np.nan
        if not np.isfinite(found).all():
            k, j = divmod(at := int(np.isfinite(found).argmin()), len(columns))
            fault = f"{cells[at][:30]!r} is not a number" if cells[at] else "the cell is empty"
            raise InputError(f"line {self.rows[k][0]}, column {self.names[columns[j]]}: {fault}")
        return found.reshape(-1, len(columns))
