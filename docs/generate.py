"""Writes the pages of the reference that come from the code: the commands, and the entries of `rag-cases explain`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from pytest_ragcheck.tools.explain.command import paragraphs_of, read_entries
from pytest_ragcheck.tools.main import make_commands as rag_cases
from ragcheck_retriever.cli import make_commands as rag_index

FOLDER = Path(__file__).parent / "reference"
_NOTICE = "<!-- docs/generate.py writes this page from the code. -->"
# The title of each kind's page, and its first paragraph.
_INTRODUCTIONS = {
    "checks": (
        "Health checks",
        "Each check is a test item, `test_health[NAME]`, and is on by default. One that lacks its input is skipped. "
        "If a finding is fine, [accept it](../guides/read-a-diagnosis.md#accept-a-finding).",
    ),
    "causes": (
        "Causes of faults",
        "A [diagnosis](../guides/read-a-diagnosis.md) names one of these causes only if it has the evidence for it. "
        "They are tried in this order.",
    ),
    "misses": (
        "Causes of misses",
        "A case that [missed](../guides/debug-a-miss.md), or lost gold against the baseline, gets the first of these "
        "causes for which there is evidence.",
    ),
    "errors": (
        "Error codes",
        "Bad input stops pytest or a command with exit code 4, and raises `InputError` in Python. The message names "
        "the place and the remedy, and the code stays the same in later releases. Of several problems, the first "
        "gives the code.",
    ),
}


def pages() -> dict[Path, str]:
    """The text of each generated page."""
    paragraphs = {kind: _entries(kind) for kind in _INTRODUCTIONS} | {"commands": _commands()}
    return {FOLDER / f"{name}.md": "\n\n".join([_NOTICE, *some]) + "\n" for name, some in paragraphs.items()}


def _entries(kind: str) -> Iterator[str]:
    title, introduction = _INTRODUCTIONS[kind]
    entries = read_entries(kind)
    yield f"# {title}"
    yield f"{introduction} `rag-cases explain NAME` prints an entry."
    yield " · ".join(f"[{name}](#{name})" for name in entries)
    for name, entry in entries.items():
        yield f"## {name}"
        for label, text in paragraphs_of(entry):
            yield f"**{label}:** {text}" if label else text


def _commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`rag-cases` does the work around a run, and `rag-index` manages the indexes of the "
        "[reference retriever](../reference-retriever/indexes.md). Bad input ends a command with exit code 4. "
        "`rag-cases` never changes settings that exist, and `rag-index` changes only its own keys."
    )
    # Each flag is described once, under the first command that has it.
    described: dict[tuple[str, str | None], str] = {}
    for program in (rag_cases(), rag_index()):
        (subcommands,) = (action for action in program.parser._actions if action.choices)
        for parser in subcommands.choices.values():
            yield from _command(parser, described)


def _command(parser: argparse.ArgumentParser, described: dict[tuple[str, str | None], str]) -> Iterator[str]:
    yield f"## {parser.prog}"
    yield " ".join(parser.description.split())
    rows = []
    shared = []
    for action in parser._actions[1:]:
        name = _usage(action)
        first = described.setdefault((name, action.help), parser.prog)
        if first != parser.prog and action.option_strings and not action.required:
            shared.append(f"[`{action.option_strings[0]}`](#{first.replace(' ', '-')})")
        else:
            required = " (required)" if action.required and action.option_strings else ""
            rows.append(f"- `{name}`{required}: {action.help}")
    if shared:
        rows.append(f"- {', '.join(shared)}: as above")
    yield "\n".join(rows)


def _usage(action: argparse.Action) -> str:
    """An argument as it is typed, such as `--out DIR`."""
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    if not action.option_strings:
        return {"?": f"[{value}]", "*": f"[{value} ...]", "+": f"{value} ..."}.get(action.nargs, value)
    names = ", ".join(name for name in action.option_strings if not name.startswith("--rag-"))
    return names if action.nargs == 0 else f"{names} {value}"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
