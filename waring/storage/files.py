"""`save` and `load`."""

import json
import os
import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from secrets import token_hex
from typing import Any

from waring.errors import InputError, WaringError
from waring.storage.records import is_record
from waring.storage.values import decoded, encoded

VERSION = 1
MAX_BYTES = 200 * 10**6

_SUMMARY = "rank", "rank_bounds", "is_exact", "is_minimal", "status", "relative_error", "reason"


def _text(data: Any) -> str:
    return json.dumps(data, separators=(",", ":"), sort_keys=True, allow_nan=False)


def _are_results(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return all(is_record(item) or type(item) is int for item in items)


def _summary(result: Any) -> dict[str, Any]:
    """For other programs and for people. `load` does not read it."""
    found = {name: getattr(result, name) for name in _SUMMARY if hasattr(result, name)}
    found |= {"terms": len(result)} if type(result).__name__ == "Decomposition" else {}
    plain = {
        k: str(x) if isinstance(x, str) else float(x) if k == "relative_error" else x
        for k, x in found.items()
    }
    return {name: encoded(value) for name, value in plain.items()}


def as_json(result: Any, **notes: str) -> str:
    if not _are_results(result):
        raise InputError(f"save takes a result or a list of results, not {str(result)[:60]}")
    body = _text(encoded(result))
    head = {"format": "waring", "version": VERSION, "summary": _summary(result) | notes}
    head["sha256"] = sha256(body.encode()).hexdigest()
    return f'{json.dumps(head)[:-1]},\n"result": {body}}}\n'


def _path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file name, not a {type(path).__name__}")
    return Path(path).expanduser()


def save(result: Any, path: str | os.PathLike[str]) -> None:
    """Write a result, or a list of them, as JSON. The file is replaced whole, or not at all."""
    target, text = _path(path), as_json(result)
    if len(text) > MAX_BYTES:
        raise InputError(f"too large: a file may have {MAX_BYTES // 10**6} MB")
    try:
        target = Path(os.path.realpath(target))
        if target.exists() and not target.is_file():
            raise OSError("it is not a regular file")
        draft = target.with_name(f".{token_hex(8)}.waring")
        try:
            with draft.open("x", encoding="ascii") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except (OSError, ValueError) as error:
        raise WaringError(
            f"cannot write {path}: {getattr(error, 'strerror', 0) or error}"
        ) from error


def from_json(content: bytes, name: str) -> Any:
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged, or is not JSON: {str(error)[:100]}") from None
    if not isinstance(data, dict) or data.get("format") != "waring":
        raise InputError(f"{name} was not written by waring.save")
    if type(version := data.get("version")) is int and version > VERSION:
        raise InputError(
            f"{name} has format version {version}, and this release reads up to {VERSION}; "
            "upgrade waring"
        )
    try:
        if (
            version != VERSION
            or sha256(_text(data["result"]).encode()).hexdigest() != data["sha256"]
        ):
            raise ValueError("its content does not match its checksum and version")
        if not _are_results(result := decoded(data["result"])):
            raise ValueError("it holds no result")
    except Exception as error:  # the data can be anything, and so can the complaint
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{name} is damaged: {cause[:100]}") from error
    return result


def read_bytes(path: Any, most: int = MAX_BYTES) -> bytes:
    try:
        with _path(path).open("rb") as file:
            large = os.fstat(file.fileno()).st_size > most
            content = b"" if large else file.read(most + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from error
    if large or len(content) > most:
        raise InputError(f"too large: {path} has over {most // 10**6:,} MB")
    return content


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. No code in the file can run."""
    return from_json(read_bytes(path), str(path))
