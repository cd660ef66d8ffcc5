"""rag-cases explain: the manual's entry for a health check, a cause or an error code.

The entries are in the TOML files beside this module, one for each kind. docs/generate.py makes the manual's pages of
the same files. A name may have entries of two kinds, as `paging` is both a check and a cause.
"""

import argparse
import shutil
import textwrap
import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files

from ...core.errors import UnknownNameError, closest
from ..commands import Commands, say

# What each file's entries are of.
KINDS = {
    "checks": "health check",
    "causes": "cause of a fault",
    "misses": "cause of a miss",
    "errors": "error code",
}
_LABELS = {"evidence": "Evidence", "example": "Example", "fix": "Fix", "fine": "When it is fine"}
_WIDEST = 100

Entry = Mapping[str, str]


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(explain)
    argument("names", nargs="*", metavar="NAME", help="such as self_retrieval or missing_rows; with none, list them")


def explain(args: argparse.Namespace) -> int:
    """Say what a health check, a cause or an error code means, and how to fix it."""
    entries = {what: read_entries(kind) for kind, what in KINDS.items()}
    if not args.names:
        _print([f"{what}: {', '.join(some)}" for what, some in entries.items()])
        return 0
    paragraphs = []
    for name in dict.fromkeys(map(_as_written_here, args.names)):
        found = {what: some[name] for what, some in entries.items() if name in some}
        if not found:
            nearest = closest(name, [known for some in entries.values() for known in some])
            remedy = f"did you mean {nearest!r}?" if nearest else "with no name, rag-cases explain lists them"
            raise UnknownNameError(f"there is no entry for {name!r}; {remedy}")
        for what, entry in found.items():
            paragraphs.append(f"{name} ({what})")
            paragraphs += [f"{label}: {text}" if label else text for label, text in paragraphs_of(entry)]
    _print(paragraphs)
    return 0


def read_entries(kind: str) -> dict[str, Entry]:
    """The entries of one of the `KINDS`, by name."""
    return tomllib.loads(files(__package__).joinpath(f"{kind}.toml").read_text(encoding="utf-8"))


def paragraphs_of(entry: Entry) -> Iterator[tuple[str, str]]:
    """The label and the text of each paragraph. The first, which says what the name means, has no label."""
    yield "", " ".join(entry[key] for key in ("means", "needs") if key in entry)
    for key, label in _LABELS.items():
        if key in entry:
            yield label, entry[key]


def _as_written_here(name: str) -> str:
    """The entry's name for one that was typed or copied from the output, such as test_health[Self-Retrieval]."""
    return name.rpartition("[")[2].strip("], ").lower().replace("-", "_").replace(" ", "_")


def _print(paragraphs: list[str]) -> None:
    width = min(shutil.get_terminal_size().columns, _WIDEST)
    say("\n\n".join(textwrap.fill(each, width, break_on_hyphens=False, break_long_words=False) for each in paragraphs))
