"""Hits set against gold."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..model.corpus import Passage
from ..model.gold import Gold
from ..model.hits import Hit
from .quotes import holds_quote


@dataclass(frozen=True, slots=True)
class Judged:
    """A ranking with its judgments. Each gold entry is credited to the first hit that meets it."""

    # For each rank that earns something: the rank, and the grades of the entries first met there.
    credits: tuple[tuple[int, tuple[int, ...]], ...]
    # The grades of all relevant entries.
    grades: tuple[int, ...]
    # The ranks whose hits have a judgment, relevant or not.
    judged: tuple[int, ...]
    returned: int

    @property
    def rank(self) -> int | None:
        """The rank of the first relevant hit; None if there is none."""
        if not self.credits:
            return None
        return self.credits[0][0]


def meets(hit: Hit | Passage, entry: Gold) -> bool:
    """Whether a hit or a passage is what a gold entry asks for."""
    if entry.any:
        return any(meets(hit, alternative) for alternative in entry.any)
    if entry.id is not None:
        return hit.id == entry.id
    if entry.doc is not None and entry.doc not in (hit.doc, hit.id):
        return False
    if entry.page is not None and hit.page != entry.page:
        return False
    if entry.quote is None:
        return True
    return hit.text is not None and holds_quote(hit.text, entry.quote)


def judge(gold: Sequence[Gold], hits: Sequence[Hit]) -> Judged:
    """Which of the hits meet which of a case's gold."""
    by_id = judge_ids(gold, [hit.id for hit in hits])
    without_id = [entry for entry in gold if entry.id is None]
    if not without_id:
        return by_id
    credits = dict(by_id.credits)
    judged = set(by_id.judged)
    for entry in without_id:
        ranks = []
        for rank, hit in enumerate(hits, 1):
            if meets(hit, entry):
                ranks.append(rank)
        judged.update(ranks)
        if ranks and entry.relevant:
            first = ranks[0]
            credits[first] = (*credits.get(first, ()), entry.grade)
    return Judged(tuple(sorted(credits.items())), by_id.grades, tuple(sorted(judged)), len(hits))


def judge_ids(gold: Sequence[Gold], ids: Sequence[str]) -> Judged:
    """As `judge`, when only the hits' ids are known; gold of other kinds then goes unmet."""
    grade_of = {}
    relevant_grades = []
    for entry in gold:
        if entry.id is not None:
            grade_of[entry.id] = entry.grade
        if entry.grade >= 1:
            relevant_grades.append(entry.grade)
    # Few hits are judged, so a set intersection finds them faster than a loop over the hits.
    found = []
    for id in grade_of.keys() & ids:
        found.append((ids.index(id) + 1, grade_of[id]))
    credits = []
    judged = []
    for rank, grade in sorted(found):
        judged.append(rank)
        if grade >= 1:
            credits.append((rank, (grade,)))
    return Judged(tuple(credits), tuple(relevant_grades), tuple(judged), len(ids))
