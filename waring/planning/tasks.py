"""Running tasks in order, here or on an executor."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_LOST = "KilledWorker", "FutureCancelledError"  # Dask's, which is not imported here


def _quietly(function: Callable[[Any], T], item: Any) -> T:
    """A worker does not inherit the solver's handling of floating-point errors."""
    import numpy as np

    with np.errstate(all="ignore"):
        return function(item)


def _result(future: "Future[T] | None", task: Callable[[], T]) -> T:
    """What a lost worker had is done here, so the answer stays the same."""
    try:
        return task() if future is None else future.result()
    except Exception as error:
        if future is None or not (
            isinstance(error, BrokenExecutor) or type(error).__name__ in _LOST
        ):
            raise
    return task()


def results(
    function: Callable[[Any], T], items: Iterable[Any], executor: Executor | None, ahead: int
) -> Iterator[T]:
    """At most `ahead` tasks are under way. Those whose results are not taken are cancelled."""
    if executor is None:
        yield from map(function, items)
        return
    waiting: deque[tuple[Future[T] | None, Callable[[], T]]] = deque()
    try:
        for item in items:
            future = None
            with suppress(BrokenExecutor):
                future = executor.submit(_quietly, function, item)
            waiting.append((future, partial(function, item)))
            if len(waiting) >= ahead:
                yield _result(*waiting.popleft())
        while waiting:
            yield _result(*waiting.popleft())
    finally:
        for future, _ in waiting:
            if future is not None:
                future.cancel()
