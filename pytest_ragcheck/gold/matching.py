"""Judging a ranking: which hits meet which gold entries, and at what rank.

An id is compared as exact text, a document by `documents`, and a quote by `quotes`. The result is a `Judged`, which is
all that a measure needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..core.cases import Gold
from ..core.corpus import Corpus, Passage
from ..core.hits import Hit
from .documents import is_from_document
from .quotes import find_quote


@dataclass(frozen=True, slots=True)
class Judged:
    """A ranking with its judgments. Each gold entry is credited to the first rank by which it is met."""

    # For each rank that earns something: the rank, and the grades of the entries first met there.
    credits: tuple[tuple[int, tuple[int, ...]], ...]
    # The grades of all relevant entries.
    grades: tuple[int, ...]
    # The ranks whose hits have a judgment, relevant or not.
    judged: tuple[int, ...]
    returned: int
    # The ranks whose hits contain a relevant quote in pieces. Only the last piece of each is credited.
    pieces: tuple[int, ...] = ()
    # The tokens of each hit; None if they are not known. Rankings that differ only here are judged alike.
    tokens: tuple[int, ...] | None = field(default=None, compare=False)

    @property
    def rank(self) -> int | None:
        """The rank of the first relevant hit; None if there is none."""
        if not self.credits:
            return None
        return self.credits[0][0]


@dataclass(frozen=True, slots=True)
class Finding:
    """Where an entry is met in a list of hits or passages, by their indexes."""

    # The ones that meet it, each by itself.
    alone: tuple[int, ...] = ()
    # The ones that contain its quote in pieces, if they do so before any one meets it.
    together: tuple[int, ...] = ()

    @property
    def rank(self) -> int | None:
        """The rank by which the entry is met, counted from 1."""
        if self.together:
            return max(self.together) + 1
        if self.alone:
            return self.alone[0] + 1
        return None


def judge(
    gold: Sequence[Gold], hits: Sequence[Hit], corpus: Corpus | None = None, tokens: tuple[int, ...] | None = None
) -> Judged:
    """Which of the hits meet which of a case's gold. `tokens` are the sizes of the hits, if they are known."""
    by_id = judge_ids(gold, [hit.id for hit in hits], tokens)
    without_id = [entry for entry in gold if entry.id is None]
    if not without_id:
        return by_id
    credits = dict(by_id.credits)
    judged = set(by_id.judged)
    pieces: set[int] = set()
    for entry in without_id:
        found = find(entry, hits, corpus)
        judged.update(index + 1 for index in (*found.alone, *found.together))
        rank = found.rank
        if rank is not None and entry.relevant:
            credits[rank] = (*credits.get(rank, ()), entry.grade)
            pieces.update(index + 1 for index in found.together)
    in_order = tuple(sorted(credits.items()))
    return Judged(in_order, by_id.grades, tuple(sorted(judged)), len(hits), tuple(sorted(pieces)), tokens)


def judge_ids(gold: Sequence[Gold], ids: Sequence[str], tokens: tuple[int, ...] | None = None) -> Judged:
    """The judgments of a ranking of which only the ids are known. Gold of other kinds goes unmet."""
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
    return Judged(tuple(credits), tuple(relevant_grades), tuple(judged), len(ids), (), tokens)


def meets(hit: Hit | Passage, entry: Gold, corpus: Corpus | None = None) -> bool:
    """Whether one hit or passage is, by itself, what a gold entry asks for. A piece of a short quote is not."""
    return bool(find(entry, [hit], corpus).alone)


def find(entry: Gold, hits: Sequence[Hit | Passage], corpus: Corpus | None = None) -> Finding:
    """Where the hits meet an entry. The corpus tells documents apart, and which chunks are neighbours."""
    if entry.any:
        return _earliest([find(alternative, hits, corpus) for alternative in entry.any])
    if entry.id is not None:
        return Finding(tuple(index for index, hit in enumerate(hits) if hit.id == entry.id))
    indexes = []
    for index, hit in enumerate(hits):
        if entry.page is not None and hit.page != entry.page:
            continue
        if entry.doc is None or is_from_document(hit, entry.doc, corpus):
            indexes.append(index)
    if entry.quote is None:
        return Finding(tuple(indexes))
    alone, together = find_quote(entry.quote, [hits[index] for index in indexes], corpus)
    return Finding(tuple(indexes[each] for each in alone), tuple(indexes[each] for each in together))


def _earliest(findings: Sequence[Finding]) -> Finding:
    """One finding for the alternatives of an entry: all that meet one alone, and the pieces that do so first."""
    if len(findings) == 1:
        return findings[0]
    alone: set[int] = set()
    for finding in findings:
        alone.update(finding.alone)
    best = Finding(tuple(sorted(alone)))
    for finding in findings:
        if finding.together and (best.rank is None or max(finding.together) + 1 < best.rank):
            best = Finding(best.alone, finding.together)
    return best
