"""Sharing out the finest pieces of a function among blocks of given sizes."""

from collections.abc import Iterator, Sequence
from itertools import islice

_MAX_TRIES = 20_000


def packed(pieces: Sequence[int], sizes: Sequence[int] | None) -> list[list[int]] | None:
    """For each block that gets any, the numbers of its pieces; None if none were found to fit."""
    order = sorted(range(len(pieces)), key=lambda k: -pieces[k])
    if sizes is None:
        return [[k] for k in order]
    if sum(pieces) > sum(sizes):
        return None

    def search() -> Iterator[tuple[int, ...]]:
        stack: list[tuple[tuple[int, ...], tuple[int, ...]]] = [((), tuple(sizes))]
        while stack:
            homes, rooms = stack.pop()
            yield homes
            size = pieces[order[len(homes)]]
            for room in sorted({room for room in rooms if room >= size}):  # the roomiest first
                at = rooms.index(room)
                stack.append(((*homes, at), (*rooms[:at], room - size, *rooms[at + 1 :])))

    for homes in islice(search(), _MAX_TRIES):
        if len(homes) == len(order):
            return [[k for k, at in zip(order, homes) if at == b] for b in sorted(set(homes))]
    return None
