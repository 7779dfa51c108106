"""From parsed arguments to printed results."""

import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import waring
from waring.cli.sources import Source
from waring.errors import InputError
from waring.storage.files import as_json, save

_READING = {"command", "problem", "format", "output", "encoding", "key", "missing", "test"}
_READING |= {"inputs", "outputs", "decimal"}

# The option that asks for a model, its solver, and the other options that it takes.
_MODELS = {
    "lags": ("fit_narx", "rank degree"),
    "orders": ("fit_wiener_hammerstein", "branches degree basis knots"),
    "memory": ("fit_volterra", "degree"),
}


def _sources(words: Sequence[str], options: Namespace) -> list[Source]:
    """The shell cuts an unquoted formula into words, and they are joined again."""
    if not words and sys.stdin.isatty():
        raise InputError(f"the problem is missing; see waring {options.command} --help")
    joined: list[str] = []
    for word in words or ["-"]:
        loose = joined and (
            re.search(r"[-+*/^(]$", joined[-1].strip()) or re.fullmatch(r"[-+*/^]", word.strip())
        )
        joined[-1:] = (
            [f"{joined[-1]} {word}"]
            if loose and joined != ["-"] and (word != "-" or options.command != "verify")
            else [*joined[-1:], word]
        )
    return [Source.of(word, options.encoding) for word in joined]


def _formulas(sources: Sequence[Source]) -> list[str]:
    """A line is an output, unless an operator links it to the next."""
    found = []
    for source in sources:
        if source.kind != "formula":
            raise InputError(f"{source.name} is no formula, and so must be the only problem")
        text = re.sub(r"(?m)^\s*[#%].*$", "", source.text).strip()
        parts = re.split(r"(?<![-+*/^(=\s])[ \t\r]*\n(?=\n*[^-+*/^)\s])|;", text)
        found += [part.strip(" ,\r\n") for part in parts if part.strip()]
    return found


def _problem(sources: Sequence[Source], options: Namespace, several: bool) -> Any:
    first = sources[0]
    if len(sources) > 1 or first.kind == "formula":
        if not several and len(sources) == 1:
            return first.text
        formulas = _formulas(sources)
        if not several:
            raise InputError(f"{options.command} takes one problem; put a formula in quotes")
        return formulas[0] if len(formulas) == 1 else formulas
    if first.kind == "table" and several:
        from waring.cli.data import samples

        X, Y, options.names = samples(first, options)
        return X, Y
    return first.tensor(getattr(options, "key", None))


def _refuse_others(given: dict[str, Any], allowed: str, what: str) -> None:
    for name in given.keys() - {*allowed.split(), "method", "seed", "time_limit"}:
        raise InputError(f"--{name} is not for {what}")


def _decouple(sources: Sequence[Source], options: Namespace, given: dict[str, Any]) -> Any:
    if isinstance(given.get("blocks"), int):
        given["blocks"] = (given["blocks"],)
    if not isinstance(problem := _problem(sources, options, True), tuple):
        return waring.decouple(problem, **given)
    _refuse_others(given, "variables rank degree blocks basis knots tol", "samples")
    return waring.decouple_samples(*problem, **{"variables": options.names} | given)


def _identify(sources: Sequence[Source], options: Namespace, given: dict[str, Any]) -> Any:
    from waring.cli.data import record

    asked = [name for name in _MODELS if name in given]
    if len(asked) != 1 or (asked == ["memory"] and "degree" not in given):
        raise InputError(
            "choose one model: --lags U,Y; --orders FRONT,BACK; or --memory with --degree"
        )
    solver, allowed = _MODELS[asked[0]]
    _refuse_others(given, f"{asked[0]} {allowed}", f"a model with --{asked[0]}")
    u, y = zip(*(record(source, options) for source in sources))
    test = options.test and record(Source.of(options.test, options.encoding), options)
    model = getattr(waring.sysid, solver)(*((u, y) if len(u) > 1 else (u[0], y[0])), **given)
    if test:
        u, y = (signal.ravel() for signal in test)
        if len(y) <= 50 or len(u) != len(y):
            raise InputError("the test record needs over 50 samples, and as many of u as of y")
        try:
            error = ((model.simulate(u, y[:50]) - y)[50:] ** 2).mean() ** 0.5
            options.notes = {
                "test": f"On the test record the root mean square error is {error:.4g}."
            }
        except waring.Diverged as stop:
            options.notes = {"test": f"On the test record {stop}."}
    return model


def _solved(options: Namespace) -> Any:
    given = {k: x for k, x in vars(options).items() if x is not None and k not in _READING}
    command, sources = options.command, _sources(options.problem, options)
    if command == "decouple":
        return _decouple(sources, options, given)
    if command == "identify":
        return _identify(sources, options, given)
    if command == "verify":
        if len(sources) < 2:
            raise InputError("verify takes a problem, and then a candidate")
        last = sources.pop()
        candidate = last.result() if last.kind == "result" else _problem([last], options, False)
        several = hasattr(candidate, "jacobian")
        return waring.verify(_problem(sources, options, several), candidate, **given)
    if command == "cpd":
        if len(sources) > 1:
            raise InputError("cpd takes one tensor")
        tensor = sources[0].tensor(options.key)
        if not options.missing and (tensor != tensor).any():
            raise InputError("the tensor holds NaN; pass --missing to leave those entries out")
        return waring.cpd(tensor, mask=tensor == tensor if options.missing else None, **given)
    return getattr(waring, command)(_problem(sources, options, command == "plan"), **given)


def run(options: Namespace) -> int:
    """The exit status."""
    target = getattr(options, "output", None)
    read = (word.strip() for word in (*options.problem, getattr(options, "test", None) or ""))
    if (
        target
        and os.path.exists(target)
        and any(os.path.exists(w) and os.path.samefile(w, target) for w in read)
    ):
        raise InputError(f"--output would replace {target}, which is an input")
    result, notes = _solved(options), getattr(options, "notes", {})
    if isinstance(result, int):
        print(json.dumps({"rank": result}) if options.format == "json" else result)
        return 0
    try:
        if options.format == "json":
            print(as_json(result, text=str(result), **notes), end="")
        else:
            print(
                result.latex()
                if options.format == "latex"
                else "\n".join([str(result), *notes.values()])
            )
    finally:  # a closed pipe must not lose the result
        if target:
            save(result, target)
    return {"refuted": 2, "undecided": 3}.get(getattr(result, "status", ""), 0)
