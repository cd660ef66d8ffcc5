"""What rag-cases check says of stale labels, and its --fix."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checks.repair import Advice, StaleLabel
from ..console.commands import say
from ..errors import InputError
from ..files import display_path
from ..gold.locating import Locator
from ..gold.stale import describe_stale
from ..model.cases import Case
from ..model.gold import Gold
from ..readers.editing import CasesFile, Record
from ..readers.mapping.field_map import GOLD_PARTS
from ..readers.record_text import to_text, with_entry_replaced
from ..settings.values import Settings
from ..text.wording import as_lines, count, excerpt

# To describe an entry is slow.
_MOST_DESCRIBED = 20


class Rewriter:
    """Writes repairs into the cases files, each file once."""

    def __init__(self, settings: Settings) -> None:
        self._passed = settings.passed
        self._is_gold_mapped = any(settings.fields.get(part) for part in (*GOLD_PARTS, "any"))
        self._records: dict[Path, dict[str, Record]] = {}
        self._refusals: dict[Path, str] = {}

    def obstacle(self, case: Case) -> str | None:
        """Why the case cannot be rewritten; None if it can."""
        if self._is_gold_mapped:
            return "its gold is read through mapped fields, which cannot be edited in place"
        if case.file not in self._records:
            self._records[case.file] = {}
            try:
                for record in CasesFile(case.file, self._passed).records():
                    self._records[case.file][record.case.id] = record
            except InputError as error:
                self._refusals[case.file] = str(error)
        if case.file in self._refusals:
            return self._refusals[case.file]
        stored = self._records[case.file].get(case.id)
        if stored is None or stored.case.gold != case.gold:
            return "the file does not hold this gold as it was read: it has changed, or its fields are mapped"
        return None

    def rewrite(self, file: Path, labels: Sequence[StaleLabel]) -> None:
        """Make the repairs of one file's labels in one atomic write. If that fails, it is their cases' obstacle."""
        changes: dict[Record, dict[str, Any]] = {}
        for label in labels:
            record = self._records[file][label.case.id]
            fields = changes.setdefault(record, {"gold": record.value("gold")})
            for leaf, repair in label.repairs.items():
                fields["gold"] = with_entry_replaced(fields["gold"], leaf, repair.entry)
        try:
            CasesFile(file, self._passed).change_all(changes)
        except InputError as error:
            self._refusals[file] = str(error)


def show_stale(labels: Sequence[StaleLabel], locator: Locator, settings: Settings) -> None:
    """Print each label, and how many --fix would repair."""
    rewriter = Rewriter(settings)
    certain = []
    for number, label in enumerate(labels):
        obstacle = _obstacle(label, rewriter)
        if label.repairs and obstacle is None:
            certain.append(label)
        _say_stale(label, locator, number, obstacle)
    say(f"{count(len(labels), 'stale label')}; --fix would repair {len(certain):,}")


def fix_stale(labels: Sequence[StaleLabel], locator: Locator, settings: Settings) -> list[StaleLabel]:
    """Rewrite the labels whose repair is certain, and print them and the rest. Returns the rewritten ones."""
    rewriter = Rewriter(settings)
    by_file: dict[Path, list[StaleLabel]] = {}
    for label in labels:
        if label.repairs and rewriter.obstacle(label.case) is None:
            by_file.setdefault(label.case.file, []).append(label)
    for file, certain in by_file.items():
        rewriter.rewrite(file, certain)
    repaired = []
    left = []
    for label in labels:
        obstacle = _obstacle(label, rewriter)
        if label.repairs and obstacle is None:
            repaired.append(label)
            _say_repaired(label)
        else:
            left.append((label, obstacle))
    for number, (label, obstacle) in enumerate(left):
        _say_stale(label, locator, number, obstacle)
    say(f"repaired {len(repaired):,} of {count(len(labels), 'stale label')}, and left {len(left):,}")
    if repaired:
        _say_baseline(repaired, settings.baseline)
    return repaired


def _obstacle(label: StaleLabel, rewriter: Rewriter) -> str | None:
    if not label.repairs:
        return None
    return rewriter.obstacle(label.case)


def _say_stale(label: StaleLabel, locator: Locator, number: int, obstacle: str | None) -> None:
    described = str(label.entry)
    # A guess from a document's name would only distract from where its quote was found.
    if number < _MOST_DESCRIBED and not any(leaf.quote for leaf in label.repairs):
        described = describe_stale(label.entry, locator)
    lines = [f"{label.case.place}: stale label: the corpus lacks {described}"]
    for advice in label.advice:
        if advice.repair is None:
            lines += [f"  {advice.nearest}", f"  left to you: {advice.doubt}"]
        else:
            lines.append(f"  certain: {_as_written(advice.repair.entry)}, as {advice.repair.evidence}")
    if obstacle:
        lines.append(f"  left to you: {obstacle}")
    say(as_lines(lines))


def _say_repaired(label: StaleLabel) -> None:
    lines = []
    for advice in label.advice:
        lines += _lines_of_repaired(label.case, advice)
    say(as_lines(lines))


def _lines_of_repaired(case: Case, advice: Advice) -> list[str]:
    if advice.repair is None:
        kept = f"{case.place}: the corpus still lacks the alternative {advice.leaf}"
        return [kept, f"  {advice.nearest}", f"  left to you: {advice.doubt}"]
    return [
        f"{case.place}: repaired, as {advice.repair.evidence}",
        f"  before: {_as_written(advice.leaf)}",
        f"  after:  {_as_written(advice.repair.entry)}",
    ]


def _as_written(entry: Gold) -> str:
    if entry.quote:
        entry = replace(entry, quote=excerpt(entry.quote, 60))
    return to_text(entry.to_json())


def _say_baseline(repaired: Sequence[StaleLabel], baseline: Path | None) -> None:
    cases = count(len({label.case.id for label in repaired}), "case")
    name = "a recorded baseline"
    if baseline is not None:
        name = display_path(baseline)
    remedy = "run pytest, look at their misses, and then record them with --rag-update-baseline"
    say(f"{name} takes the {cases} for relabelled, and does not compare them; {remedy}")
