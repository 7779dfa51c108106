"""The `waring` command."""

import sys
import warnings
from collections.abc import Sequence

from waring.cli.arguments import parser
from waring.cli.commands import run
from waring.errors import WaringError


def main(arguments: Sequence[str] | None = None) -> int:
    # A formula may start with a minus sign; a space keeps argparse from taking it for an option.
    words = [
        f" {word}"
        if word[:1] == "-" and word[:2] != "--" and word not in ("-", "-h", "-o")
        else word
        for word in (sys.argv[1:] if arguments is None else arguments)
    ]
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="ignore"):
            return run(parser().parse_args(words))
    except (WaringError, MemoryError) as error:
        print("waring:", *(str(error) or "out of memory").split(), file=sys.stderr)
        return 1
    except BrokenPipeError:
        sys.stderr.close()
        return 0
    except KeyboardInterrupt:
        return 130
