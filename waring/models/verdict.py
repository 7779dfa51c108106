"""The result of `verify`."""

from dataclasses import dataclass
from enum import StrEnum
from textwrap import fill, wrap
from typing import Any

from waring.checks.evidence import Evidence
from waring.planning.plan import Plan
from waring.printing.matrices import number
from waring.printing.styles import latex_text


class Finding(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    """It is true when the status is "proved". `residual` and `distance` are upper bounds."""

    status: Finding
    reason: str
    exact: Any
    _simpler: Any  # than `exact`
    residual: Any
    distance: Any
    is_real: bool | None
    rank_at_most: int | None
    certificate: Evidence | None
    plan: Plan
    _tolerance: float | None
    _floats: bool

    @property
    def simplest(self) -> Any:
        """An exact decomposition with small, sparse entries if one was reached, or else `exact`."""
        return self.exact if self._simpler is None else self._simpler

    def __bool__(self) -> bool:
        return self.status is Finding.PROVED

    def _sentences(self) -> list[str]:
        lines = [f"{self.status.capitalize()}: {self.reason}."]
        if self._floats:
            lines.append("The problem's floats were taken as exact binary fractions.")
        if self._tolerance is not None or self.residual:
            against = "" if self._tolerance is None else f"; the tolerance is {self._tolerance:g}"
            lines.append(f"The relative residual is {number(self.residual, 3)}{against}.")
        if self.exact is not None and self._tolerance is not None:
            lines.append(
                "The exact decomposition found has fewer terms."
                if self.distance is None
                else "The candidate's terms lie within relative distance "
                f"{number(self.distance, 3)} of the exact ones found."
            )
        if self.rank_at_most is not None:
            lines.append(f"So the rank is at most {self.rank_at_most}.")
        return lines

    def __repr__(self) -> str:
        report = "\n".join(fill(line, 88, break_on_hyphens=False) for line in self._sentences())
        if self.simplest is None or self._tolerance is None:
            return report
        other = (
            ""
            if self.simplest is self.exact
            else "Another exact one, with simple numbers, is .simplest:\n"
        )
        return f"{report}\n{other}{self.simplest!r}"

    def latex(self) -> str:
        """The report as a math-mode fragment. `exact.latex()` gives the decomposition."""
        lines = (
            line for text in self._sentences() for line in wrap(text, 58, break_on_hyphens=False)
        )
        body = " \\\\\n".join(f"&{latex_text(line)}" for line in lines)
        return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"

    def _repr_latex_(self) -> str:
        shown = self.simplest._repr_latex_() if self.simplest is not None else None
        return f"$${self.latex()}$$" + (f"\n\n{shown}" if shown else "")
