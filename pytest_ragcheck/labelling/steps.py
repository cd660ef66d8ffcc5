"""What each of a person's verdicts does to a case. Each returns a few words on what was saved."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..model.cohorts import DRAFTED
from ..model.gold import Gold
from ..readers.gold import parse_gold
from ..readers.record_text import gold_items
from .labels import Labeller, with_alternative, with_leaves_replaced
from .pool import Candidate
from .sentences import Selection, quote_span
from .worklist import Task, Worklist


class Steps:
    """The steps that can be taken on one task."""

    def __init__(self, worklist: Worklist, labeller: Labeller, task: Task) -> None:
        self._worklist = worklist
        self._labeller = labeller
        self._task = task
        self._case = worklist.case(task)
        self._record = worklist.record(task)
        self._gold: list[Any] = []
        if self._record is not None:
            self._gold = gold_items(self._record.value("gold"))

    def answers(self, candidate: Candidate, selection: Selection | None, number: int | None) -> str:
        """The passage answers: as the first gold, or as an alternative to the entry of this number, counted from 1.

        No label is removed. With no number, a selection inside one label narrows that label.
        """
        relevant = self._case.relevant
        if not relevant:
            return self.is_needed(candidate, selection)
        new = self._labeller.entry_for(candidate, selection, self._case)
        if number is None:
            self._refuse_a_repeat(candidate, selection, new)
            around = self._labels_around(candidate, selection)
            if len(around) == 1:
                self._save(with_leaves_replaced(self._gold, around, new))
                return "the label is narrowed to these words" + self._labeller.remark_on(new)
            if len(relevant) > 1:
                raise InputError(
                    f"this case needs {len(relevant)} answers; press the number of the one that this gives"
                )
            number = 1
        if not 1 <= number <= len(relevant):
            raise InputError(f"there is no answer {number}")
        entry = relevant[number - 1]
        if _is_among(new, entry.leaves()) or (selection is None and self._labeller.is_met(entry, candidate)):
            raise InputError("this passage gives that answer already")
        self._save(with_alternative(self._without_rejection(candidate), entry, new))
        return "this answers too, so either will do" + self._labeller.remark_on(new)

    def is_needed(self, candidate: Candidate, selection: Selection | None) -> str:
        """The passage is gold beside any other."""
        new = self._labeller.entry_for(candidate, selection, self._case)
        self._refuse_a_repeat(candidate, selection, new)
        self._save([*self._without_rejection(candidate), new.to_json()])
        if self._case.relevant:
            return "this is needed as well, so a retriever must find both" + self._labeller.remark_on(new)
        return "this answers" + self._labeller.remark_on(new)

    def unmark(self, leaves: list[Gold], selection: Selection | None) -> str:
        """Take these entries and alternatives out of the gold; with a selection, only the quotes that lie in it."""
        if not leaves:
            raise InputError("this passage is not marked")
        if selection is not None:
            leaves = [leaf for leaf in leaves if quote_span(selection.text, leaf.quote or "")]
        if not leaves:
            raise InputError("no label lies within the selection; select all of its words, or press Esc to select none")
        gold = with_leaves_replaced(self._gold, leaves, None)
        if any(entry.relevant for entry in parse_gold(gold)):
            self._save(gold)
        elif self._holds_only_what_the_log_gave() and not gold:
            self._worklist.take_out(self._task, for_good=False)
        else:
            raise InputError("this is the case's only label; mark another first, or say unanswerable, or drop the case")
        return "the mark is removed"

    def unanswerable(self) -> str:
        """Nothing in the corpus answers. Judgments of passages as not relevant stay."""
        if self._case.unanswerable:
            raise InputError("the case is unanswerable already; marking a passage takes that back")
        leaves = [leaf for entry in self._case.relevant for leaf in entry.leaves()]
        gold = with_leaves_replaced(self._gold, leaves, None)
        self._worklist.save(self._task, {"gold": gold or None, "within": None, "unanswerable": True})
        return "unanswerable"

    def accept(self) -> str | None:
        """The labels are right as they stand. A draft takes the origin that the user gave."""
        if self._worklist.is_dropped(self._task):
            return None
        if self._record is None:
            raise InputError("this query has no verdict; mark a passage, say unanswerable, drop it or skip it")
        if self._worklist.awaits_origin(self._case):
            self._worklist.save(self._task, {"origin": self._worklist.origin, "former_origin": DRAFTED})
            return f"the draft is accepted as {self._worklist.origin}"
        self._worklist.save(self._task, {})
        return None

    def reword(self, query: str) -> str:
        """Change the query's words."""
        if not query.strip():
            raise InputError("a query cannot be blank")
        self._worklist.reword(self._task, query.strip())
        return "the query is reworded"

    def drop(self) -> str:
        """The query is not to be a case."""
        self._worklist.take_out(self._task, for_good=True)
        return "the query is dropped"

    def _refuse_a_repeat(self, candidate: Candidate, selection: Selection | None, new: Gold) -> None:
        met = self._met_by(candidate)
        if met and selection is None:
            raise InputError("this passage is marked already; select a sentence to narrow its label, or to add one")
        if _is_among(new, met):
            raise InputError("these words are marked already")

    def _labels_around(self, candidate: Candidate, selection: Selection | None) -> list[Gold]:
        """The labels that contain all of the selection. The page makes the same test to name its button."""
        if selection is None:
            return []
        spans = self._labeller.label_spans(candidate, self._case)
        return [leaf for leaf, start, end in spans if start <= selection.start and selection.end <= end]

    def _met_by(self, candidate: Candidate) -> list[Gold]:
        met = []
        for entry in self._case.relevant:
            met += [leaf for leaf in entry.leaves() if self._labeller.is_met(leaf, candidate)]
        return met

    def _without_rejection(self, candidate: Candidate) -> list[Any]:
        """The gold, less any earlier judgment that this very passage is not relevant."""
        rejections = []
        for entry in self._case.gold:
            if not entry.relevant and (entry.id or entry.quote) and self._labeller.is_met(entry, candidate):
                rejections.append(entry)
        return with_leaves_replaced(self._gold, rejections, None)

    def _holds_only_what_the_log_gave(self) -> bool:
        """Whether a next mark would write the case again as it is, but for its gold."""
        blank = self._task.case
        if self._task.logged is None or self._case.origin not in (blank.origin, self._worklist.origin):
            return False
        return replace(self._case, query=blank.query, gold=(), origin=blank.origin) == blank

    def _save(self, gold: list[Any]) -> None:
        fields: dict[str, Any] = {"gold": gold}
        if self._case.unanswerable:
            fields["unanswerable"] = None
        self._worklist.save(self._task, fields)


def _is_among(new: Gold, leaves: Iterable[Gold]) -> bool:
    return any(replace(leaf, grade=1) == new for leaf in leaves)
