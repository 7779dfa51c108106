"""`batch` and `sweep`: one solver on many problems, or at many ranks."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from itertools import islice
from typing import Any

from waring.errors import InputError, WaringError
from waring.models.sweep import Sweep
from waring.planning.clock import Clock, checked_executor
from waring.planning.tasks import results

MAX_TASKS = 10**6


def _solved(solver: Callable[..., Any], task: tuple[Any, dict[str, Any]]) -> Any:
    try:
        return solver(*task[0], **task[1])
    except WaringError as error:
        return error


def _listed(items: Any, name: str) -> list[Any]:
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"{name} must be a list, not a {type(items).__name__}")
    if len(found := list(islice(items, MAX_TASKS + 1))) > MAX_TASKS:
        raise InputError(f"too large: {name} may number {MAX_TASKS:,}")
    return found


def _run(
    solver: Any, tasks: list[Any], executor: Any, progress: Any, keep_errors: bool
) -> list[Any]:
    if not callable(solver):
        raise InputError(f"solver must be a function such as waring.cpd, not {str(solver)[:60]}")
    found: list[Any] = []
    with Clock(None, progress) as clock:
        for result in results(partial(_solved, solver), tasks, checked_executor(executor), 1000):
            if isinstance(result, WaringError) and not keep_errors:
                result.add_note(f"This was item {len(found)}, counted from 0.")
                raise result
            found.append(result)
            clock.tick(f"{len(found):,} of {len(tasks):,}")
    return found


def batch(
    solver: Callable[..., Any],
    problems: Iterable[Any],
    *,
    keep_errors: bool = False,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> list[Any]:
    """`solver(problem, **options)` for each problem, in order. A tuple is several arguments.

    With `keep_errors`, a problem that raises one of the package's errors has it as its result.
    """
    tasks = [(p if isinstance(p, tuple) else (p,), options) for p in _listed(problems, "problems")]
    return _run(solver, tasks, executor, progress, keep_errors)


def sweep(
    solver: Callable[..., Any],
    *problem: Any,
    ranks: Iterable[Any],
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Sweep:
    """`solver(*problem, rank=rank, **options)` for each rank."""
    ranks = [r.item() if hasattr(r, "item") else r for r in _listed(ranks, "ranks")]
    if not ranks or "rank" in options:
        raise InputError("sweep takes at least one rank, and all of them in ranks=")
    tasks = [(problem, options | {"rank": rank}) for rank in ranks]
    return Sweep(tuple(ranks), tuple(_run(solver, tasks, executor, progress, False)))
