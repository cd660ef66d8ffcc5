"""What the commands of rag-cases and rag-index share: their common flags, their output and their exit codes.

A command is a function from the parsed arguments to an exit code, and its docstring is its help. Bad input ends it
with a message and exit code 4. What it prints is escaped, and it replaces no file of the user's unasked.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TextIO

from ..core.errors import InputError, InputWarning, OverwriteError, with_its_entry
from ..core.files import display_path, write_files
from ..core.wording import printable
from ..readers.decoding import Encodings, decoding, encodings_from_flags
from ..readers.field_paths import PASSAGE_KEYS, paths_from_flags
from ..readers.mapping.field_map import fields_from_flags, grades_from_flags
from ..settings.parsing import parse_passed
from ..settings.values import FILE_NAME

_USAGE_ERROR = 4
INTERRUPTED = 130

CASES_HELP = "a cases file, or a folder of them"
CORPUS_HELP = "the passages: a path, or module:name of a function (default: the corpus of the settings)"
FORCE_HELP = "replace files that exist and differ"
# Printed by each command that makes a suite.
GATES_HINT = "to choose its gates, add --rag-report=report.json, and then run: rag-cases gates report.json"


class Commands:
    """A program with subcommands.

    Attributes:
        parser: The parser of the whole command line.

    Example:
        def size(args):
            "Show a file's size."
            say(f"{args.file.stat().st_size} bytes")
            return 0

        commands = Commands("files", "Look at files.")
        argument = commands.add(size)
        argument("file", type=Path)
        sys.exit(commands.run())
    """

    def __init__(self, program: str, description: str | None) -> None:
        self.parser = argparse.ArgumentParser(prog=program, description=description)
        self._subparsers = self.parser.add_subparsers(required=True, metavar="COMMAND")

    def add(self, run: Callable[[argparse.Namespace], int]) -> "AddArgument":
        """Add a subcommand, named and described by its function. Returns what adds its arguments."""
        parser = self._subparsers.add_parser(run.__name__.rstrip("_"), help=run.__doc__, description=run.__doc__)
        parser.set_defaults(run=run)
        return AddArgument(parser)

    def run(self, argv: Sequence[str] | None = None, before: Callable[[], None] = lambda: None) -> int:
        """Call `before`, then the subcommand that `argv` names, and return the exit code."""
        args = self.parser.parse_args(argv)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", InputWarning)
                warnings.showwarning = lambda message, *_, **__: warn(message)
                before()
                with decoding_under(args):
                    return int(args.run(args))
        except BrokenPipeError:
            return 1
        except InputError as error:
            say(f"error: {with_its_entry(error)}", sys.stderr)
            return _USAGE_ERROR
        except OSError as error:
            say(f"error: {error}", sys.stderr)
            return _USAGE_ERROR
        except KeyboardInterrupt:
            return INTERRUPTED


class AddArgument:
    """Adds arguments to one command. It is called like argparse's `add_argument`, and its methods add common flags."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._parser = parser

    def __call__(self, *names: str, **options: Any) -> None:
        self._parser.add_argument(*names, **options)

    def count(self, *names: str, **options: Any) -> None:
        """Add an argument that is a whole number of 1 or more."""
        self(*names, type=_whole_number, **options)

    def cases_flags(self) -> None:
        """Add --field, --grade, --pass and --encoding, which say how to read a cases file."""
        # Each is also taken as pytest spells it, since the message that names it may be pytest's.
        for name, dest, metavar, help in (
            ("field", "field", "OURS=THEIRS", "where the file keeps one of our fields, such as doc=sources.file"),
            ("grade", "grade", "WORD=N", "the grade that a word stands for, such as Exact=2"),
            ("pass", "passed", "FIELD", "a field of the cases that the retriever gets, such as tenant"),
        ):
            flags = (f"--{name}", f"--rag-{name}")
            self(*flags, dest=dest, action="append", default=[], metavar=metavar, help=f"{help}; repeatable")
        self.encoding_flag()

    def corpus_flags(self, help: str = CORPUS_HELP) -> None:
        """Add --corpus and --passage."""
        self("--corpus", type=Path, metavar="PATH", help=help)
        self.passage_flag()

    def passage_flag(self) -> None:
        """Add --passage, the flag for the map `[passages]`, to a command that reads a corpus."""
        help = "where the corpus keeps one of our fields, such as text=fields.body; repeatable"
        self("--passage", action="append", default=[], metavar="OURS=THEIRS", help=help)

    def encoding_flag(self) -> None:
        """Add --encoding to a command that reads users' files."""
        help = "the encoding of files with no byte-order mark (default UTF-8), such as a.csv=cp1250; repeatable"
        self("--encoding", action="append", default=[], metavar="[PATH=]NAME", help=help)


def say(text: str, stream: TextIO | None = None) -> None:
    """Print a line, with whatever the terminal would obey or cannot encode escaped."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    escaped = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    print(escaped, file=stream, flush=True)


def warn(text: object) -> None:
    """Print a warning on standard error."""
    say(f"warning: {text}", sys.stderr)


def write_out(
    folder: Path,
    files: Mapping[str, str],
    force: bool,
    remedy: str = "name another folder, or give --force",
    tell: Callable[[str], None] = say,
) -> None:
    """Write the files into the folder, and say so.

    Settings that exist are always kept. Other files that exist and differ stop everything, unless forced.
    """
    contents = {}
    for name, text in files.items():
        path = folder / name
        if name == FILE_NAME and path.exists():
            tell(f"kept the settings in {display_path(path)}")
        else:
            contents[path] = text.encode("utf-8", "backslashreplace")
    for path, content in contents.items():
        if not force and path.exists() and path.read_bytes() != content:
            raise OverwriteError(f"{display_path(path)} exists; {remedy}")
    write_files(contents)
    for path in contents:
        tell(f"wrote {display_path(path)}")


def map_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that --field, --grade and --pass give."""
    return {
        "fields": fields_from_flags(args.field, "--field"),
        "grades": grades_from_flags(args.grade, "--grade"),
        "passed": parse_passed(args.passed, "--pass"),
    }


def passage_paths(args: argparse.Namespace) -> dict[str, str]:
    """The map that the command's --passage flags give."""
    return paths_from_flags(args.passage, "--passage", PASSAGE_KEYS)


def decoding_under(args: argparse.Namespace, stored: Encodings | None = None) -> AbstractContextManager[None]:
    """While the block runs, files are read as --encoding says, or else as the suite's `stored` encodings do."""
    return decoding({**(stored or {}), **encodings_from_flags(getattr(args, "encoding", ()), "--encoding")})


def _whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, not {text!r}")
    return int(text)
