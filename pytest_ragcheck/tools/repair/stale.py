"""What `rag-cases check` says of stale labels, and how --fix rewrites them.

A label is stale if no passage of the corpus meets it. It is repaired only if its relocation is certain, keeps the
case's rules, and can be written into the cases file. Otherwise the user is shown the nearest passage and the reason.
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
from .nearest import Nearest, document_of
from .relocating import History, Relocation, Relocator, Uncertain

# Describing a stale entry is slow.
_MOST_DESCRIBED = 20
_CHANGED = "the file does not hold this gold as it was read: it has changed, or its fields are mapped"


def check_labels(cases: Sequence[Case], locator: Locator, settings: Settings, fix: bool) -> bool:
    """Print the stale labels and, with `fix`, rewrite those whose repair is certain. Returns whether none is left."""
    folder = settings.corpus if settings.corpus and settings.corpus.is_dir() else None
    labels = _stale_labels(cases, locator, folder)
    if not labels:
        return True
    by_file: dict[Path, list[_StaleLabel]] = {}
    for label in labels:
        if label.repairs:
            by_file.setdefault(label.case.file, []).append(label)
    for file, certain in by_file.items():
        _rewrite(file, certain, settings, dry_run=not fix)
    repaired = [label for label in labels if label.is_repairable]
    if not fix:
        _say_stale(labels, locator)
        say(f"{count(len(labels), 'stale label')}; --fix would repair {len(repaired):,}")
        return False
    for label in repaired:
        _say_repaired(label)
    left = [label for label in labels if not label.is_repairable]
    _say_stale(left, locator)
    say(f"repaired {len(repaired):,} of {count(len(labels), 'stale label')}, and left {len(left):,}")
    if repaired:
        _say_baseline(repaired, settings[BASELINE_FILE])
    return not left


@dataclass(frozen=True)
class _Advice:
    """What can be said of a stale entry, or of one alternative of a stale `any`."""

    leaf: Gold
    repair: Relocation | None = None
    # If there is no repair: the nearest passage, and why.
    nearest: str = ""
    doubt: str = ""


@dataclass
class _StaleLabel:
    """A case's entry that is missing from the corpus. One repaired alternative is enough to fix an `any`."""

    case: Case
    entry: Gold
    advice: list[_Advice]
    # Why its repairs cannot be written into the cases file.
    obstacle: str = ""

    @property
    def repairs(self) -> dict[Gold, Relocation]:
        """The certain repairs, by the entry that each replaces."""
        return {each.leaf: each.repair for each in self.advice if each.repair}

    @property
    def is_repairable(self) -> bool:
        return bool(self.repairs) and not self.obstacle


def _stale_labels(cases: Sequence[Case], locator: Locator, folder: Path | None) -> list[_StaleLabel]:
    """The stale labels, in the order of their cases. `folder` is the corpus, if that is a folder of documents."""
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
        guard = _Guard(case, locator, relocator.history)
        for entry in entries:
            advice = []
            for leaf in dict.fromkeys(entry.leaves()):
                try:
                    _refuse_an_unread_file(leaf, locator, folder)
                    repair = relocator.relocate(leaf)
                    guard.admit(leaf, repair.entry)
                    advice.append(_Advice(leaf, repair))
                except Uncertain as doubt:
                    advice.append(_Advice(leaf, nearest=nearest.describe(leaf, case.query), doubt=str(doubt)))
            labels.append(_StaleLabel(case, entry, advice))
    return labels


def _refuse_an_unread_file(leaf: Gold, locator: Locator, folder: Path | None) -> None:
    """A file that gave no passages has not moved, and may well contain what the label says."""
    if folder is None or leaf.doc is None or locator(Gold(doc=leaf.doc)):
        return
    if os.path.lexists(folder / leaf.doc):
        raise Uncertain(f"{leaf.doc} is still in the folder, but is ignored or gave no text; see to the file first")


class _Guard:
    """Keeps the repairs of one case from breaking its rules, and from repeating its gold."""

    def __init__(self, case: Case, locator: Locator, history: History) -> None:
        self._case = case
        self._locator = locator
        self._history = history
        self._leaves = [leaf for entry in case.gold for leaf in entry.leaves()]

    def admit(self, old: Gold, new: Gold) -> None:
        """Count `new` as gold of the case in place of `old`, or raise Uncertain."""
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
        for entry in self._case.gold:
            if not entry.relevant and set(passages) <= set(self._locator(entry)):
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
        return bare_name(doc) == bare_name(path) or path in self._history.same_content(doc)


def _is_same_place(first: Gold, second: Gold) -> bool:
    return (first.id, first.doc, first.page, first.quote) == (second.id, second.doc, second.page, second.quote)


def _rewrite(file: Path, labels: Sequence[_StaleLabel], settings: Settings, dry_run: bool) -> None:
    """Make the repairs of one file's labels in one atomic write. A label that cannot be written gets its `obstacle`."""
    if any(settings.fields.get(part) for part in (*GOLD_PARTS, "any")):
        for label in labels:
            label.obstacle = "its gold is read through mapped fields, which cannot be edited in place"
        return
    cases_file = CasesFile(file, settings.passed)
    changes: dict[Record, dict[str, Any]] = {}
    try:
        records = {record.case.id: record for record in cases_file.records()}
        for label in labels:
            record = records.get(label.case.id)
            if record is None or record.case.gold != label.case.gold:
                label.obstacle = _CHANGED
            elif not dry_run:
                fields = changes.setdefault(record, {"gold": record.value("gold")})
                for leaf, repair in label.repairs.items():
                    fields["gold"] = with_entry_replaced(fields["gold"], leaf, repair.entry)
        if changes:
            cases_file.change_all(changes)
    except InputError as error:
        for label in labels:
            label.obstacle = str(error)


def _say_stale(labels: Sequence[_StaleLabel], locator: Locator) -> None:
    for number, label in enumerate(labels):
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
        if label.obstacle:
            lines.append(f"  left to you: {label.obstacle}")
        say(as_lines(lines))


def _say_repaired(label: _StaleLabel) -> None:
    lines = []
    for advice in label.advice:
        if advice.repair is None:
            lines.append(f"{label.case.place}: the corpus still lacks the alternative {advice.leaf}")
            lines += [f"  {advice.nearest}", f"  left to you: {advice.doubt}"]
        else:
            lines.append(f"{label.case.place}: repaired, as {advice.repair.evidence}")
            lines += [f"  before: {_as_written(advice.leaf)}", f"  after:  {_as_written(advice.repair.entry)}"]
    say(as_lines(lines))


def _as_written(entry: Gold) -> str:
    if entry.quote:
        entry = replace(entry, quote=excerpt(entry.quote, 60))
    return to_text(entry.to_json())


def _say_baseline(repaired: Sequence[_StaleLabel], baseline: Path | None) -> None:
    cases = count(len({label.case.id for label in repaired}), "case")
    name = "a recorded baseline"
    if baseline is not None:
        name = display_path(baseline)
    remedy = "run pytest, look at their misses, and then record them with --rag-update-baseline"
    say(f"{name} takes the {cases} for relabelled, and does not compare them; {remedy}")
