"""rag-cases init: an example suite to start from, and a workflow that runs a suite in CI."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from ..core.errors import BadValueError, OverwriteError
from ..core.files import display_path, shell_path
from ..readers.decoding import kind_of
from ..readers.records import JSON_KINDS, json_lines
from ..readers.sources import WORKBOOK_KINDS, YAML_KINDS
from ..settings.files import has_cases
from ..settings.values import FILE_NAME
from .commands import GATES_HINT, Commands, say, write_out
from .github import write_workflow

_KINDS_OF_CASES = (*JSON_KINDS, *YAML_KINDS, *WORKBOOK_KINDS, "csv", "tsv", "parquet")

# Each passage, and a query that it answers.
_PASSAGES = {
    "returns": ("You can return a laptop within 30 days of delivery.", "How long do I have to return a laptop?"),
    "refunds": ("A refund reaches your card five days after we get the parcel.", "When will my refund reach my card?"),
    "password": ("Reset a forgotten password from the sign-in page.", "How do I reset my password?"),
    "shipping": ("Express shipping arrives on the next working day.", None),
    "battery": ("The battery lasts about twelve hours on one charge.", None),
    "invoices": ("Invoices are sent by email on the first of each month.", None),
    "warranty": ("The warranty covers faulty parts for two years.", None),
    "stores": ("Our stores open from nine to six, except on Sundays.", None),
}

_SETTINGS = """\
retriever = "example_search:search"  # module:name of your own
corpus = "corpus.jsonl"
k = 2
gates = ["R@2 >= 0.9"]
"""

_SEARCH = '''\
"""A stand-in for your retriever. It ranks passages by the words that they share with the query."""

import json
import re
from pathlib import Path

LINES = Path(__file__).with_name("corpus.jsonl").read_text(encoding="utf-8").splitlines()
PASSAGES = [json.loads(line) for line in LINES]


def words(text: str) -> set[str]:
    return set(re.findall(r"\\w+", text.lower()))


def search(query: str, k: int) -> list[tuple[str, float]]:
    scored = [(passage["id"], len(words(query) & words(passage["text"]))) for passage in PASSAGES]
    return sorted(scored, key=lambda hit: (-hit[1], hit[0]))[:k]
'''


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(init)
    argument("folder", type=Path, nargs="?", default=Path("rag"), metavar="DIR", help="the suite (default rag)")
    argument("--ci", choices=["github"], help="write a workflow that runs the suite; a suite that exists is kept")


def init(args: argparse.Namespace) -> int:
    """Write a tiny suite that passes at once or, with --ci, a workflow that runs yours."""
    has_suite = has_cases(args.folder) or (args.folder / FILE_NAME).is_file()
    if args.ci is None or not has_suite:
        _write_suite(args.folder)
    if args.ci is not None:
        write_workflow(args.folder)
    return 0


def _write_suite(folder: Path) -> None:
    cases = []
    passages = []
    for id, (text, query) in _PASSAGES.items():
        passages.append({"id": id, "text": text})
        if query:
            cases.append({"id": id, "query": query, "gold": [id], "origin": "example"})
    files = {
        "cases.jsonl": json_lines(cases),
        "corpus.jsonl": json_lines(passages),
        "example_search.py": _SEARCH,
        FILE_NAME: _SETTINGS,
    }
    _refuse_another_suites_folder(folder, files)
    write_out(folder, files, force=False, remedy="name another folder")
    say(f"run it: pytest --rag-cases={shell_path(folder)}")
    say(GATES_HINT)


def _refuse_another_suites_folder(folder: Path, example: Mapping[str, str]) -> None:
    """The example's cases would join a suite in the folder, and its settings would apply to any cases file there."""
    name = display_path(folder)
    if folder.is_file() or (not folder.exists() and folder.suffix and kind_of(folder) in _KINDS_OF_CASES):
        remedy = "name a new folder for the example or, with --ci, a cases file that exists"
        raise BadValueError(f"{name} is no folder; {remedy}")
    if all((folder / file).exists() for file in example):
        return
    for path in sorted(folder.glob("*")):
        may_be_of_a_suite = path.name == FILE_NAME or kind_of(path) in _KINDS_OF_CASES
        if not may_be_of_a_suite or not path.is_file() or path.name.startswith("."):
            continue
        if path.name not in example or path.read_bytes() != example[path.name].encode():
            problem = f"{display_path(path)} may belong to a suite, which an example in {name} would change"
            raise OverwriteError(f"{problem}; name another folder or, with --ci, your cases file")
