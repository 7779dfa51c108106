"""The `waring` command."""

import os
import sys
import warnings
from collections.abc import Sequence

from waring.cli.arguments import parser, spaced
from waring.cli.commands import run
from waring.errors import WaringError


def main(arguments: Sequence[str] | None = None) -> int:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="ignore"):
            return run(
                parser().parse_args(spaced(sys.argv[1:] if arguments is None else arguments))
            )
    except (WaringError, MemoryError, OSError) as error:
        if isinstance(error, OSError):  # or Python would try to write the rest at its exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            return 0
        print("waring:", *(str(error) or "out of memory").split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
