"""What rag-cases and rag-index share: safe output, and bad input as a message and exit code 4."""

import argparse
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TextIO

from ..errors import InputError, InputWarning
from ..readers.encoding_setting import Encodings, decoding, encodings_from_flags
from ..readers.field_paths import PASSAGE_KEYS, paths_from_flags
from ..text.wording import printable

USAGE_ERROR = 4
INTERRUPTED = 130
# For each command that makes a suite.
GATES_HINT = "to choose its gates, add --rag-report=report.json, and then run: rag-cases gates report.json"


def say(text: str, stream: TextIO | None = None) -> None:
    """Print a line, with whatever the terminal would obey or cannot encode escaped."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    escaped = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    print(escaped, file=stream, flush=True)


def warn(text: object) -> None:
    """Print a warning on standard error."""
    say(f"warning: {text}", sys.stderr)


def whole_number(text: str) -> int:
    """An argparse type for a count of 1 or more."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, not {text!r}")
    return int(text)


def add_passage_flag(argument: Callable[..., object]) -> None:
    """The flag for the map `[passages]`, on a command that reads a corpus. `passage_paths` reads it."""
    help = "where the corpus keeps one of our fields, such as text=fields.body; repeatable"
    argument("--passage", action="append", default=[], metavar="OURS=THEIRS", help=help)


def passage_paths(args: argparse.Namespace) -> dict[str, str]:
    """The map that the command's --passage flags give."""
    return paths_from_flags(args.passage, "--passage", PASSAGE_KEYS)


def run_command(
    parser: argparse.ArgumentParser, argv: Sequence[str] | None, before: Callable[[], None] = lambda: None
) -> int:
    """Call `before`, then the subcommand that `argv` names, and return the exit code."""
    args = parser.parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = lambda message, *_, **__: warn(message)
            before()
            with decoding_under(args):
                return int(args.run(args))
    except BrokenPipeError:
        return 1
    except (InputError, OSError) as error:
        say(f"error: {error}", sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED


def add_encoding_flag(argument: Callable[..., object]) -> None:
    """Give --encoding to a command that reads users' files."""
    help = "the encoding of files with no byte-order mark (default UTF-8), such as a.csv=cp1250; repeatable"
    argument("--encoding", action="append", default=[], metavar="[PATH=]NAME", help=help)


def decoding_under(args: argparse.Namespace, stored: Encodings | None = None) -> AbstractContextManager[None]:
    """While the block runs, files are read as --encoding says, or else as the suite's `stored` encodings do."""
    return decoding({**(stored or {}), **encodings_from_flags(getattr(args, "encoding", ()), "--encoding")})


def add_command(commands: Any, run: Callable[[argparse.Namespace], int]) -> Callable[..., object]:
    """Add a subcommand, named and described by its function. Returns its `add_argument`."""
    parser: argparse.ArgumentParser = commands.add_parser(
        run.__name__.rstrip("_"), help=run.__doc__, description=run.__doc__
    )
    parser.set_defaults(run=run)
    return parser.add_argument
