"""What rag-cases check says of stale labels, and its --fix.

A suite's stale labels, each with its repair if that is certain and suits the case, or else its nearest passage.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.cases import Case, Gold
from ...core.corpus import Passage
from ...core.errors import InputError
from ...core.files import display_path
from ...core.wording import as_lines, count, excerpt, first_few
from ...core.words import words
from ...evaluation.rules import stale_gold, value_of
from ...features.baseline import BASELINE_FILE
from ...gold.forbidden import ForbiddenName
from ...gold.locating import Locator, describe_stale
from ...gold.names import bare_name, may_lie_under
from ...readers.editing import CasesFile, Record, to_text, with_entry_replaced
from ...readers.mapping.field_map import GOLD_PARTS
from ...readers.values import comparable_values
from ...settings.values import Settings
from ..commands import say
from .nearest import Nearest, Uncertain, document_of
from .relocating import Relocation, Relocator


@dataclass(frozen=True)
class Advice:
    """What can be said of a stale entry, or of one alternative of a stale `any`."""

    leaf: Gold
    repair: Relocation | None = None
    # If there is no repair: the nearest passage, and why.
    nearest: str = ""
    doubt: str = ""


@dataclass(frozen=True)
class StaleLabel:
    """A case's entry that the corpus lacks. One repaired alternative is enough to mend an `any`."""

    case: Case
    entry: Gold
    advice: tuple[Advice, ...]

    @property
    def repairs(self) -> dict[Gold, Relocation]:
        """The certain repairs, by the entry that each replaces."""
        return {each.leaf: each.repair for each in self.advice if each.repair}


def stale_labels(cases: Sequence[Case], locator: Locator, folder: Path | None = None) -> list[StaleLabel]:
    """The stale labels, in the order of their cases. `folder` is that of the documents, if the corpus is one."""
    stale: dict[Case, list[Gold]] = {}
    texts = []
    for case in cases:
        for entry in stale_gold(case, locator):
            stale.setdefault(case, []).append(entry)
            texts += [leaf.quote or case.query for leaf in entry.leaves()]
    if not stale:
        return []
    nearest = Nearest(locator.corpus, texts)
    relocator = Relocator(locator, nearest, cases, folder)
    labels = []
    for case, entries in stale.items():
        guard = _Guard(case, locator, relocator)
        for entry in entries:
            advice = []
            for leaf in dict.fromkeys(entry.leaves()):
                try:
                    _refuse_an_unread_file(leaf, locator, folder)
                    repair = relocator.relocate(leaf)
                    guard.admit(leaf, repair.entry)
                    advice.append(Advice(leaf, repair))
                except Uncertain as doubt:
                    advice.append(Advice(leaf, nearest=nearest.describe(leaf, case.query), doubt=str(doubt)))
            labels.append(StaleLabel(case, entry, tuple(advice)))
    return labels


def _refuse_an_unread_file(leaf: Gold, locator: Locator, folder: Path | None) -> None:
    """A file that gave no passages has not moved, and may well hold what the label says."""
    if folder is None or leaf.doc is None or locator(Gold(doc=leaf.doc)):
        return
    if os.path.lexists(folder / leaf.doc):
        raise Uncertain(f"{leaf.doc} is still in the folder, but is ignored or gave no text; see to the file first")


class _Guard:
    """Keeps the repairs of one case from breaking its rules, and from saying again what its gold says."""

    def __init__(self, case: Case, locator: Locator, relocator: Relocator) -> None:
        self._case = case
        self._locator = locator
        self._relocator = relocator
        self._leaves: list[Gold] = []
        self._rejected: list[Gold] = []
        for entry in case.gold:
            self._leaves += entry.leaves()
            if not entry.relevant:
                self._rejected.append(entry)

    def admit(self, old: Gold, new: Gold) -> None:
        """Count the entry as the case's, or raise Uncertain."""
        passages = self._locator(new)
        if not passages:
            raise Uncertain(f"the corpus lacks {new} too")
        for passage in passages:
            self._check_rules(passage)
        if sum(_is_same_place(old, leaf) for leaf in self._leaves) > 1:
            raise Uncertain("it stands twice in the case's gold")
        for leaf in self._leaves:
            if set(self._locator(leaf)) == set(passages) and words(leaf.quote or "") == words(new.quote or ""):
                raise Uncertain(f"the case has {leaf} already; remove the stale entry")
        for entry in self._rejected:
            if set(passages) <= set(self._locator(entry)):
                raise Uncertain(f"it would become {new}, and the case judges {entry} not relevant")
        self._leaves.append(new)

    def _check_rules(self, passage: Passage) -> None:
        case = self._case
        for name in case.forbidden:
            if self._may_be_forbidden(passage, name):
                raise Uncertain(f"it would be met by {passage.id}, and the case forbids {name}")
        if case.scope and passage.collection not in case.scope:
            raise Uncertain(f"{passage.id} is not known to be in the case's scope ({first_few(case.scope)})")
        for key, allowed in case.every_hit.items():
            value = value_of(passage, key)
            if value is not None and set(comparable_values(value)).isdisjoint(allowed):
                raise Uncertain(f"{passage.id} has another {key} than the case's every_hit allows")

    def _may_be_forbidden(self, passage: Passage, name: str) -> bool:
        forbidden = ForbiddenName(name, self._locator.corpus)
        path = document_of(passage)
        if passage.id in forbidden.passage_ids() or may_lie_under(path, name):
            return True
        if forbidden.is_known:
            return False
        # What is forbidden may have moved too.
        doc = name.partition("#")[0]
        return bare_name(doc) == bare_name(path) or path in self._relocator.same_content(doc)


def _is_same_place(first: Gold, second: Gold) -> bool:
    return (first.id, first.doc, first.page, first.quote) == (second.id, second.doc, second.page, second.quote)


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
        _say_baseline(repaired, settings[BASELINE_FILE])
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
