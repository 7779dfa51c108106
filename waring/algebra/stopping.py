"""A time limit inside arithmetic, since one elimination over a large field can take any time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_expired: ContextVar[Callable[[], bool]] = ContextVar("expired", default=lambda: False)


@contextmanager
def stopping(expired: Callable[[], bool]) -> Iterator[None]:
    """Within this block, `check_time` raises TimeoutError once `expired` says so."""
    token = _expired.set(expired)
    try:
        yield
    finally:
        _expired.reset(token)


def check_time() -> None:
    if _expired.get()():
        raise TimeoutError
