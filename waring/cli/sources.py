"""What an argument stands for: text, a table, arrays or a saved result."""

import io
import json
import os
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

from waring.errors import InputError
from waring.storage.files import from_json, read_bytes

MAX_BYTES = 10**9

_NAMED = re.compile(r"\.(txt|tex|m2|md|csv|tsv|dat|npy|npz|mat|json|xlsx?|ods)$", re.IGNORECASE)
_MAGIC = {b"\x93NUMPY": "npy", b"PK": "npz", b"MATLAB": "mat"}


@dataclass
class Source:
    name: str
    content: bytes | str
    encoding: str
    is_file: bool = True

    @classmethod
    def of(cls, word: str, encoding: str) -> "Source":
        """A word is a file if it ends like one, or names one and is more than a variable."""
        if word == "-":
            if sys.stdin is None:
                raise InputError("standard input is closed")
            content = getattr(sys.stdin, "buffer", sys.stdin).read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise InputError(f"too large: standard input has over {MAX_BYTES // 10**6:,} MB")
            return cls("standard input", content, encoding)
        word = word.strip()
        if _NAMED.search(word) or (
            not word.isalnum() and os.path.exists(word) and word not in "/."
        ):
            return cls(word, read_bytes(word, MAX_BYTES), encoding)
        return cls("the argument", word, encoding, False)

    @cached_property
    def text(self) -> str:
        try:
            if isinstance(self.content, str):
                return self.content
            return io.TextIOWrapper(io.BytesIO(self.content), self.encoding).read()
        except (UnicodeError, LookupError) as error:
            advice = "name its encoding with --encoding, such as cp1252 or utf-16"
            raise InputError(f"{self.name} cannot be read as text ({error}); {advice}") from None

    @cached_property
    def kind(self) -> str:
        """One of "npy", "npz", "mat", "result", "lists", "table" or "formula"."""
        if self.name.lower().endswith((".xlsx", ".xls", ".ods")):
            raise InputError(f"{self.name} is a workbook; save its sheet as CSV")
        for magic, kind in _MAGIC.items():
            if isinstance(self.content, bytes) and self.content.startswith(magic):
                return kind
        if (ending := self.name.lower()[-4:]) in (".npy", ".npz", ".mat"):
            return ending[1:]
        start = self.text[:20_000].lstrip()
        if re.match(r'\{\s*"', start):
            return "result"
        if re.match(r"\[\s*\[", start):
            return "lists"
        if ending == "json":
            return "result"
        numbers = re.findall(
            r'(?m)^[-+.,;\t "\deE]*\d"?[,;\t ]+"?[-+.]*\d[-+.,;\t "\deE]*\r?$', start
        )
        return "table" if ending in (".csv", ".tsv") or len(numbers) > 2 else "formula"

    def result(self) -> Any:
        return from_json(self.text.encode(), self.name)

    def arrays(self) -> dict[str, Any]:
        """The numeric ones, by name. Nothing is unpickled."""
        import numpy as np

        file = io.BytesIO(self.content if isinstance(self.content, bytes) else b"")
        try:
            if self.kind == "mat":
                from scipy.io import loadmat, whosmat

                self._refuse_large(sum(8 * prod(shape) for _, shape, _ in whosmat(file)))
                found = {
                    k: x.toarray() if hasattr(x, "toarray") else x for k, x in loadmat(file).items()
                }
            elif self.kind == "npy":
                found = {"": np.lib.format.read_array(file, allow_pickle=False)}
            else:
                archive: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
                self._refuse_large(sum(entry.file_size for entry in archive.zip.infolist()))
                found = dict(archive)
        except NotImplementedError:
            raise InputError(f"{self.name} is MATLAB's version 7.3; save it with -v7") from None
        except InputError:
            raise
        except Exception as error:  # the readers of three formats raise nearly anything
            raise InputError(f"{self.name} cannot be read as arrays: {str(error)[:200]}") from None
        return {
            k: x for k, x in found.items() if isinstance(x, np.ndarray) and x.dtype.kind in "biufc"
        }

    def _refuse_large(self, size: int) -> None:
        if size > MAX_BYTES:
            raise InputError(f"too large: {self.name} unpacks to over {MAX_BYTES // 10**6:,} MB")

    def tensor(self, key: str | None) -> Any:
        if self.kind in ("formula", "table", "result"):
            raise InputError(f"{self.name} is not a .npy, .npz or .mat file, nor nested lists")
        if self.kind == "lists":  # they stay lists, since NumPy would round long integers
            try:
                return json.loads(self.text)
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{self.name} must be lists of integers, decimals or NaN: {error}"
                ) from None
        arrays = self.arrays()
        if {"indptr", "data"} <= arrays.keys():
            raise InputError(f"{self.name} holds a sparse matrix; save it as a dense array")
        large = [name for name, array in arrays.items() if array.size > 1] or list(arrays)
        if key in arrays or (key is None and len(large) == 1):
            return arrays[large[0] if key is None else key]
        held = f"the arrays {', '.join(arrays)}; choose one with --key" if arrays else "no numbers"
        raise InputError(f"{self.name} holds {held}")
