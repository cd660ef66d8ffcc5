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
        return self.credits[0][0] if self.credits else None


def meets(hit: Hit | Passage, entry: Gold) -> bool:
    if entry.any:
        return any(meets(hit, each) for each in entry.any)
    if entry.id is not None:
        return hit.id == entry.id
    if entry.doc is not None and entry.doc not in (hit.doc, hit.id):
        return False
    return entry.quote is None or (hit.text is not None and holds_quote(hit.text, entry.quote))


def judge(gold: Sequence[Gold], hits: Sequence[Hit]) -> Judged:
    by_id = judge_ids(gold, [hit.id for hit in hits])
    if not (others := [entry for entry in gold if entry.id is None]):
        return by_id
    credits, judged = dict(by_id.credits), set(by_id.judged)
    for entry in others:
        ranks = [rank for rank, hit in enumerate(hits, 1) if meets(hit, entry)]
        judged.update(ranks)
        if ranks and entry.relevant:
            credits[ranks[0]] = (*credits.get(ranks[0], ()), entry.grade)
    return Judged(tuple(sorted(credits.items())), by_id.grades, tuple(sorted(judged)), len(hits))


def judge_ids(gold: Sequence[Gold], ids: Sequence[str]) -> Judged:
    """As `judge`, when only the hits' ids are known; gold of other kinds then goes unmet."""
    grades = {entry.id: entry.grade for entry in gold if entry.id is not None}
    found = sorted([(ids.index(id) + 1, grades[id]) for id in grades.keys() & ids])
    return Judged(
        tuple([(rank, (grade,)) for rank, grade in found if grade >= 1]),
        tuple([entry.grade for entry in gold if entry.grade >= 1]),
        tuple([rank for rank, _ in found]),
        len(ids),
    )
