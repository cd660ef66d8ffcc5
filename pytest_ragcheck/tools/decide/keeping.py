"""What a decision leaves in its folder: every label, at once, and at the end a case for each query with an answer."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ...core.cases import Gold
from ...core.errors import FileAccessError, StoredFileError
from ...core.files import cannot_write, display_path
from ...core.words import words
from ...readers.cases import parse_gold
from ...readers.decoding import read_utf8
from ...readers.editing import CasesFile, gold_items
from ...readers.logs import identity
from ..label.labels import with_alternative
from .disputes import Dispute

FILE_NAME = "labels.jsonl"
FORMAT = 1


class _Line(msgspec.Struct):
    format: int
    key: str
    # None takes an earlier label back.
    answers: bool | None
    by: str


class Labels:
    """The labels of one person or judge, in a file that is only added to. The last line about a passage counts.

    Attributes:
        by_key: The labels, by the key of their dispute.
        new: The keys that were labelled by this process.
    """

    def __init__(self, folder: Path, by: str) -> None:
        self.path = folder / FILE_NAME
        self.by_key: dict[str, bool] = {}
        self.new: list[str] = []
        self._by = by
        text = read_utf8(self.path) if self.path.exists() else ""
        self._needs_a_break = not text.endswith("\n") and bool(text)
        for number, written in enumerate(text.split("\n"), 1):
            if written.strip():
                line = self._parsed(written, number)
                if line.by == by:
                    self._take(line.key, line.answers)

    def save(self, dispute: Dispute, answers: bool | None) -> None:
        """Write a label, or with None take it back."""
        line = {"format": FORMAT, "key": dispute.key, "answers": answers, "by": self._by}
        line |= {"query": dispute.logged.case.query, "passage": dispute.hit.id}
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as stream:
                stream.write("\n" * self._needs_a_break + json.dumps(line) + "\n")
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise FileAccessError(cannot_write(self.path, error)) from None
        self._needs_a_break = False
        self._take(dispute.key, answers)
        if answers is None:
            self.new.remove(dispute.key)
        else:
            self.new.append(dispute.key)

    def _take(self, key: str, answers: bool | None) -> None:
        if answers is None:
            self.by_key.pop(key, None)
        else:
            self.by_key[key] = answers

    def _parsed(self, written: str, number: int) -> _Line:
        place = f"{display_path(self.path)}:{number}"
        try:
            line = msgspec.convert(json.loads(written), _Line)
        except ValueError as error:
            remedy = "correct or delete that line or, if the file is another program's, name another --out"
            raise StoredFileError(f"{place}: this is no label ({error}); {remedy}") from None
        if line.format != FORMAT:
            raise StoredFileError(f"{place}: the label has the format {line.format}; upgrade pytest-ragcheck")
        return line


def write_cases(
    paths: Sequence[Path], passed: Sequence[str], disputes: Sequence[Dispute], labels: Labels, origin: str
) -> int:
    """Make each answer a way to meet its query's case, in the first file. Returns how many cases were added or changed.

    A case that is there already is changed only if it has this origin and one entry, and only by labels that are new.
    So nothing comes back that a review took out, and a judge's label never gets into a person's case.
    """
    records = {identity(each.case): each for path in paths for each in CasesFile(path, passed).records()}
    new = set(labels.new)
    by_query: dict[tuple[object, ...], list[Dispute]] = {}
    for dispute in disputes:
        query = identity(dispute.logged.case)
        if labels.by_key.get(dispute.key) and (dispute.key in new or query not in records):
            by_query.setdefault(query, []).append(dispute)

    added = []
    changes = {}
    for query, answers in by_query.items():
        leaves = tuple(dict.fromkeys(map(_gold_of, answers)))
        record = records.get(query)
        if record is None:
            logged = answers[0].logged
            gold = leaves[0] if len(leaves) == 1 else Gold(any=leaves)
            added.append({"id": logged.case.id, **logged.fields, "gold": [gold.to_json()], "origin": origin})
        elif record.case.file == paths[0] and record.case.origin == origin and len(record.case.gold) == 1:
            items = gold_items(record.value("gold"))
            for leaf in leaves:
                items = with_alternative(items, parse_gold(items)[0], leaf)
            changes[record] = {"gold": items}
    file = CasesFile(paths[0], passed)
    if changes:
        file.change_all(changes)
    if added:
        file.add_all(added)
    return len(added) + len(changes)


def _gold_of(dispute: Dispute) -> Gold:
    """A quote, which any chunking can meet, or else the passage's id."""
    hit = dispute.hit
    if hit.text and words(hit.text):
        return Gold(quote=" ".join(hit.text.split()))
    return Gold(hit.id)
