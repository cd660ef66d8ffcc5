"""What rag-cases check says of stale labels, and its --fix."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..checks.repair import Advice, StaleLabel
from ..console.commands import say
from ..errors import InputError
from ..files import display_path
from ..formats.editing import CasesFile, Record
from ..formats.record_text import to_text, with_entry_replaced
from ..model.cases import Case
from ..model.gold import Gold
from ..scoring.locating import Locator
from ..scoring.stale import describe_stale
from ..settings.values import Settings
from ..text.wording import as_lines, clip, count

# To describe an entry is slow.
_MOST_DESCRIBED = 20
_FEWEST_FOR_AN_OFFSET = 3


class Rewriter:
    """Writes repairs into the cases files, a case at a time."""

    def __init__(self, passed: Sequence[str]) -> None:
        self._passed = passed
        self._records: dict[Path, dict[str, Record]] = {}
        self._refusals: dict[Path, str] = {}

    def obstacle(self, case: Case) -> str | None:
        """Why the case cannot be rewritten; None if it can."""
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

    def rewrite(self, label: StaleLabel) -> None:
        """Make the label's repairs in one atomic write."""
        records = self._records[label.case.file]
        record = records[label.case.id]
        gold = record.value("gold")
        for leaf, repair in label.repairs.items():
            gold = with_entry_replaced(gold, leaf, repair.entry)
        edit = CasesFile(label.case.file, self._passed).change(record, {"gold": gold})
        records[label.case.id] = edit.after or record


def show_stale(labels: Sequence[StaleLabel], locator: Locator, settings: Settings) -> None:
    """Print each label, and how many --fix would repair."""
    rewriter = Rewriter(settings.passed)
    certain = []
    for number, label in enumerate(labels):
        obstacle = _obstacle(label, rewriter)
        if label.repairs and obstacle is None:
            certain.append(label)
        _say_stale(label, locator, number, obstacle)
    say(f"{count(len(labels), 'stale label')}; --fix would repair {len(certain):,}")
    _say_page_offset(certain)


def fix_stale(labels: Sequence[StaleLabel], locator: Locator, settings: Settings) -> list[StaleLabel]:
    """Rewrite the labels whose repair is certain, and print them and the rest. Returns the rewritten ones."""
    rewriter = Rewriter(settings.passed)
    obstacles = [_obstacle(label, rewriter) for label in labels]
    repaired = []
    left = []
    for label, obstacle in zip(labels, obstacles, strict=True):
        if label.repairs and obstacle is None:
            try:
                rewriter.rewrite(label)
            except InputError as error:
                obstacle = str(error)
            else:
                repaired.append(label)
                _say_repaired(label)
                continue
        left.append((label, obstacle))
    for number, (label, obstacle) in enumerate(left):
        _say_stale(label, locator, number, obstacle)
    say(f"repaired {len(repaired):,} of {count(len(labels), 'stale label')}, and left {len(left):,}")
    _say_page_offset(repaired)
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
        lines.append(f"  {advice.nearest}")
        if advice.repair is None:
            lines.append(f"  left to you: {advice.doubt}")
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
        entry = replace(entry, quote=clip(entry.quote, 60))
    return to_text(entry.to_json())


def _say_page_offset(labels: Sequence[StaleLabel]) -> None:
    offsets = []
    for label in labels:
        for leaf, repair in label.repairs.items():
            if leaf.page is not None and repair.entry.page not in (None, leaf.page):
                offsets.append((repair.entry.page or 0) - leaf.page)
    if len(offsets) >= _FEWEST_FOR_AN_OFFSET and set(offsets) in ({1}, {-1}):
        remedy = "check that the corpus counts pages as your retriever does, and look at the pages that have no quote"
        say(f"all {len(offsets):,} pages move by {offsets[0]:+}; {remedy}")


def _say_baseline(repaired: Sequence[StaleLabel], baseline: Path | None) -> None:
    cases = count(len({label.case.id for label in repaired}), "case")
    name = "a recorded baseline"
    if baseline is not None:
        name = display_path(baseline)
    remedy = "run pytest, look at their misses, and then record them with --rag-update-baseline"
    say(f"{name} takes the {cases} for relabelled, and does not compare them; {remedy}")
