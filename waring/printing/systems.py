"""Laying out the equations of dynamic systems."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from waring.printing.lines import Equation
from waring.printing.maps import MapFormula, spelt_numbers
from waring.printing.notation import Signed
from waring.printing.styles import Piece, Text, joined


class SystemFormula(MapFormula):
    """A signal that has a level is written as its deviation from it: du, or dy."""

    def __init__(self, style: Text, level: float) -> None:
        super().__init__(style, [], [], [])
        self._levels = {"u": level}

    def _signal(self, name: str, lag: int = 0, plain: bool = False) -> Piece:
        piece, time = self.style.piece, f"(t-{lag})" if lag else "(t)"
        mark = [piece("d", r"\delta ", 5)] * bool(self._levels.get(name) and not plain)
        return joined(mark, self.style.name(name), piece(time, None, 4.5 * len(time)))[0]

    def _weighted(self, weights: Iterable[float], parts: Iterable[Piece]) -> list[Signed]:
        return [self._scaled(c, [part]) for c, part in zip(weights, parts) if c]

    def _constant(self, value: float) -> list[Signed]:
        return [self._scaled(value, [])] * bool(value)

    def _deviations(self) -> Iterator[Equation]:
        for name, level in self._levels.items():
            if level:
                whole = False, [self._signal(name, plain=True)]
                yield self._signal(name), self._sum([whole, *self._constant(-level)])

    def _functions(self, functions: Sequence[Any]) -> Iterator[Equation]:
        self._branches = [(spelt_numbers((), (), g), "") for g in functions]
        yield from map(self._function, range(1, len(functions) + 1))
        yield from self._deviations()

    def _at(self, k: int, lag: int = 0) -> Piece:
        return self._applied(self._numbered("g", k), self._signal(f"z{k}", lag))

    def narx(
        self,
        lags: tuple[int, int],
        level: float,
        offset: float,
        weights: Sequence[Sequence[float]],
        functions: Sequence[Any],
    ) -> Iterator[Equation]:
        self._levels["y"] = level
        x = [self._signal("u", k) for k in range(lags[0] + 1)]
        x += [self._signal("y", k) for k in range(1, lags[1] + 1)]
        calls = [(False, [self._at(k)]) for k in range(1, len(weights))]
        terms = [*self._weighted(weights[0], x), *calls, *self._constant(offset)]
        yield self._signal("y"), self._sum(terms)
        for k, v in enumerate(weights[1:], 1):
            yield self._signal(f"z{k}"), self._sum(self._weighted(v, x))
        yield from self._functions(functions)

    def _recursion(self, name: str, own: Any, inputs: Iterable[Piece]) -> Equation:
        past = self._weighted(
            (-a for a in own.a[1:]), (self._signal(name, k) for k in range(1, len(own.a)))
        )
        return self._signal(name), self._sum([*self._weighted(own.b, inputs), *past])

    def branches(
        self, offset: float, fronts: Sequence[Any], functions: Sequence[Any], backs: Sequence[Any]
    ) -> Iterator[Equation]:
        outputs = [(False, [self._signal(f"w{k}")]) for k in range(1, len(fronts) + 1)]
        yield self._signal("y"), self._sum([*outputs, *self._constant(offset)])
        for k, (front, back) in enumerate(zip(fronts, backs), 1):
            yield self._recursion(
                f"z{k}", front, [self._signal("u", j) for j in range(len(front.b))]
            )
            yield self._recursion(f"w{k}", back, [self._at(k, j) for j in range(len(back.b))])
        yield from self._functions(functions)

    def volterra(
        self, offset: float, terms: Iterable[tuple[float, list[int]]]
    ) -> Iterator[Equation]:
        def product(lags: list[int]) -> list[Piece]:
            powers = Counter(lags).items()
            return self._product(
                joined(self._signal("u", j), self.style.exponent(k)) for j, k in powers
            )

        summands = (self._scaled(c, product(lags)) for c, lags in terms if c)
        yield self._signal("y"), self._sum(chain(self._constant(offset), summands))
        yield from self._deviations()
