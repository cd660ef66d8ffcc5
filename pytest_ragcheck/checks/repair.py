"""A suite's stale labels, each with its repair if that is certain and suits the case, or else its nearest passage."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..gold.forbidden import ForbiddenName
from ..gold.locating import Locator
from ..gold.names import bare_name, may_lie_under
from ..gold.nearest import Nearest, Uncertain, document_of
from ..model.cases import Case
from ..model.corpus import Passage
from ..model.gold import Gold
from ..readers.comparing import comparable_values
from ..text.folding import words
from ..text.wording import first_few
from .cases import stale_gold
from .every_hit import value_of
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
