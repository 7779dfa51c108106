"""The record of a walk through a rule graph."""

from dataclasses import dataclass, field
from itertools import pairwise
from textwrap import fill, indent
from typing import Any

import networkx as nx

from waring.errors import InputError
from waring.printing.styles import latex_text

_MOST_PARTS_SHOWN = 6


@dataclass(frozen=True)
class Step:
    """A node that was reached, the fact that led there, and what came of it."""

    name: str
    because: str
    outcome: str
    parts: tuple["Plan", ...] = ()
    errors: tuple[float, ...] = field(default=(), compare=False, repr=False)  # of fits made here


@dataclass(frozen=True, repr=False)
class Plan:
    """Which facts were found, which methods ran, and why the others did not."""

    method: str
    problem: str
    steps: tuple[Step, ...]
    skipped: tuple[tuple[str, str], ...]
    _start: str
    _edges: tuple[tuple[str, str, str], ...] = field(compare=False)

    @property
    def path(self) -> tuple[str, ...]:
        """The names of the nodes that were reached."""
        return self._start, *(step.name for step in self.steps)

    @property
    def graph(self) -> nx.DiGraph:
        """The rule graph. Edges have a `condition` in words; nodes and edges say if `taken`."""
        graph, path = nx.DiGraph(), self.path
        for source, target, condition in self._edges:
            taken = (source, target) in pairwise(path)
            graph.add_edge(source, target, condition=condition, taken=taken)
        nx.set_node_attributes(graph, {name: name in path for name in graph}, "taken")
        return graph

    def plot(self) -> Any:
        """A matplotlib figure of the rule graph, with the path that was taken."""
        from waring.printing.graphs import rule_graph

        return rule_graph(self.graph, self._start)

    def plot_convergence(self) -> Any:
        """A matplotlib figure of the relative error at each step of each fit."""
        from waring.printing.plots import curves

        if not (errors := {step.name: step.errors for step in self.steps if step.errors}):
            raise InputError("no iteration ran here, so there is no convergence to plot")
        return curves(errors, "relative error", joined=True)

    def latex(self) -> str:
        """The path as a math-mode fragment."""
        rows = (rf"\to{{}} &{latex_text(name)}" for name in self.path[1:])
        body = " \\\\\n".join([f"&{latex_text(self._start)}", *rows])
        return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"

    def __repr__(self) -> str:
        lines = [f"Problem: {self.problem}", f"Method: {self.method}", *self._steps()]
        if self.skipped:
            lines.append("Not run:")
            lines += [_wrapped(f"  {name}: {why}.") for name, why in self.skipped]
        return "\n".join(lines)

    def _steps(self) -> list[str]:
        lines = []
        for number, step in enumerate(self.steps, 1):
            lines.append(
                _wrapped(f"  {number}. {step.name}: {step.because}. {step.outcome}".rstrip())
            )
            for part in step.parts[:_MOST_PARTS_SHOWN]:
                lines.append(indent("\n".join([f"For {part.problem}:", *part._steps()]), " " * 5))
            if len(step.parts) > _MOST_PARTS_SHOWN:
                lines.append(f"     And {len(step.parts) - _MOST_PARTS_SHOWN} more parts.")
        return lines


def _wrapped(line: str) -> str:
    return fill(line, 92, subsequent_indent=" " * 5, break_on_hyphens=False)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("es" if noun.endswith("ch") else "s") * (number != 1)
