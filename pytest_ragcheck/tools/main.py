"""The entry point of rag-cases.

Each command's module has its arguments, its help and its work, and adds the command to the parser in `register`.
Only the module of the command that was asked for is imported.
"""

import sys
from collections.abc import Sequence
from importlib import import_module

from .commands import Commands

# The module of each command, in the order of --help.
_MODULES = {
    "init": "init",
    "check": "check",
    "import": "importing",
    "explain": "explain.command",
    "label": "label.command",
    "decide": "decide.command",
    "export": "export",
    "score": "score",
    "draft": "draft.command",
    "compare": "saved",
    "report": "saved",
    "gates": "saved",
    "history": "history",
    "clapnq": "clapnq",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    if argv is None:
        argv = sys.argv[1:]
    return make_commands(*argv[:1]).run(argv)


def make_commands(command: str = "") -> Commands:
    """The program with one command or, if `command` names none, with them all."""
    commands = Commands("rag-cases", "rag-cases: make, convert, check and score suites of cases.")
    modules = [_MODULES[command]] if command in _MODULES else dict.fromkeys(_MODULES.values())
    for module in modules:
        import_module(f".{module}", __package__).register(commands)
    return commands
