"""The entry point of rag-cases.

Each command's module has its arguments, its help and its work, and adds the command to the parser in `register`.
Only the module of the command that was asked for is imported.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from .commands import run_command

# The module of each command, in the order of --help.
_MODULES = {
    "init": "init",
    "check": "check",
    "import": "importing",
    "label": "label.command",
    "export": "export",
    "score": "score",
    "draft": "draft.command",
    "compare": "saved",
    "report": "saved",
    "gates": "saved",
    "clapnq": "clapnq",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    if argv is None:
        argv = sys.argv[1:]
    return run_command(make_parser(*argv[:1]), argv)


def make_parser(command: str = "") -> argparse.ArgumentParser:
    """The parser of one command or, if `command` names none, of them all."""
    description = "rag-cases: make, convert, check and score suites of cases."
    parser = argparse.ArgumentParser(prog="rag-cases", description=description)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    modules = [_MODULES[command]] if command in _MODULES else dict.fromkeys(_MODULES.values())
    for module in modules:
        import_module(f".{module}", __package__).register(commands)
    return parser
