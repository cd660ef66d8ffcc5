"""What must hold after each step.

Some faults prove themselves, as when deleted text comes back. Others are only doubts: a paragraph that its own words do
not find may be lost, or the retriever may be weak. `rebuilds.py` settles those against new indexes.
"""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.hits import Request
from .indexes import WHOLE, Answers, Failure, Index, Symptom, Traced, search_for
from .steps import COLLECTIONS, Contents, Document, Step, Steps, scope_of
from .texts import Texts

# After a step, all paragraphs that it wrote are searched for, and this many of the others and of those that are gone.
_OTHERS = 16
_GONE = 8
_ACROSS_SCOPES = 4


class Probe(NamedTuple):
    """A search for one paragraph, by its own words."""

    paragraph: str
    scope: tuple[str, ...] | None

    def requests(self, texts: Texts) -> list[Request]:
        """The ways to ask for it. The later ones are used only if the first fails."""
        return [Request(query, self.scope) for query in texts.by_name[self.paragraph].queries]


class Miss(NamedTuple):
    """A present paragraph that none of its queries puts first."""

    probe: Probe
    branch: str
    holders: tuple[Document, ...]


@dataclass
class Doubts:
    """What looked wrong after some steps, with the answers that were given."""

    steps: Steps
    contents: Contents
    answers: Answers
    misses: list[Miss] = field(default_factory=list)
    # The branches that returned something twice.
    repeating: set[str] = field(default_factory=set)


@dataclass
class Allowances:
    """What new indexes have been seen to get wrong too, and so is no fault of the writes.

    Attributes:
        searched: How often a present paragraph was searched for, by branch.
        excused: How many of those searches missed as a new index does.
    """

    misses: set[Miss] = field(default_factory=set)
    repeating: set[str] = field(default_factory=set)
    searched: Counter[str] = field(default_factory=Counter)
    excused: Counter[str] = field(default_factory=Counter)


def check(index: Index, contents: Contents, texts: Texts, needs_scope: bool, allowed: Allowances) -> Doubts:
    """Search the index after its last step. Raises Failure for a fault that proves itself."""
    probes = list(dict.fromkeys(_probes(index.steps, contents, needs_scope)))
    answers = index.ask([probe.requests(texts)[0] for probe in probes])
    missed = []
    for probe in probes:
        holders = tuple(contents.holders(probe.paragraph, probe.scope))
        for branch, hits in answers[probe.requests(texts)[0]].items() if holders else ():
            miss = Miss(probe, branch, holders)
            allowed.searched[branch] += 1
            if rank_of(miss, hits, contents) != 1:
                if miss in allowed.misses:
                    allowed.excused[branch] += 1
                else:
                    missed.append(miss)
    answers |= index.ask([request for miss in missed for request in miss.probe.requests(texts)[1:]])
    require_sound_hits(answers, index.steps, contents)
    misses = [miss for miss in missed if 1 not in ranks_of(miss, answers, contents, texts)]
    repeating = {branch for branch, _, _ in repeats(answers, contents)} - allowed.repeating
    return Doubts(index.steps, contents, answers, misses, repeating)


def _probes(steps: Steps, contents: Contents, needs_scope: bool) -> Iterator[Probe]:
    """Searches for what was just written, for what else is there, for what is gone, and across the scopes."""
    step: Step = steps[-1]
    present = list(_in_their_scopes(list(contents.documents.values())))
    yield from _in_their_scopes(step.documents)
    yield from sorted(present, key=lambda probe: zlib.crc32(ascii((len(steps), probe)).encode()))[:_OTHERS]

    touched = {*step.ids, *(document.id for document in step.documents)}
    latest_first = sorted(contents.versions, key=lambda document: document.id in touched)[::-1]
    gone = [probe for probe in dict.fromkeys(_in_their_scopes(latest_first)) if probe not in present]
    of_this_step = set(_in_their_scopes([each for each in contents.versions if each.id in touched]))
    yield from gone[: len(of_this_step.intersection(gone)) + _GONE]

    scopes = [(name,) for name in COLLECTIONS if any(each.collection == name for each in contents.versions)]
    for document in latest_first[:_ACROSS_SCOPES] if scopes else ():
        yield from (Probe(document.paragraphs[0], scope) for scope in (scopes if needs_scope else [*scopes, None]))


def _in_their_scopes(documents: Sequence[Document]) -> Iterator[Probe]:
    for document in documents:
        for paragraph in document.paragraphs:
            yield Probe(paragraph, scope_of(document))


def require_sound_hits(answers: Answers, steps: Steps, contents: Contents) -> None:
    """Raise Failure for a hit that is gone, that has another document's text, or that is outside the scope."""
    for request, branches in answers.items():
        for branch in sorted(branches):
            for traced in branches[branch]:
                symptom, what = _wrong_with(traced, contents)
                # A branch that comes with the hits may be filtered later.
                if not what and branch == WHOLE and _is_outside(traced, request.scope, contents):
                    symptom, what = Symptom.LEAK, "a document is found outside its scope"
                if what:
                    raise Failure(symptom, steps, what, f"{search_for(request, branch)} returns {traced}")


def _wrong_with(traced: Traced, contents: Contents) -> tuple[Symptom, str | None]:
    document = contents.documents.get(traced.doc or "")
    if traced.doc and document is None:
        return Symptom.STALE, "a deleted document is still found"
    for paragraph in sorted(traced.paragraphs):
        if document is not None and paragraph in document.paragraphs:
            continue
        writers = {each.id for each in contents.versions if paragraph in each.paragraphs}
        if document is not None and document.id not in writers:
            return Symptom.MISPLACED, "a hit has the text of another document"
        if document is not None or not contents.holders(paragraph):
            return Symptom.STALE, "text that was replaced or deleted is still found"
    collection = traced.hit.collection
    if document is not None and document.collection and collection in COLLECTIONS and collection != document.collection:
        return Symptom.LEAK, f"a document in {document.collection} is returned as being in {collection}"
    return Symptom.STALE, None


def _is_outside(traced: Traced, scope: Sequence[str] | None, contents: Contents) -> bool:
    if scope is None:
        return False
    if traced.doc and traced.doc in contents.documents:
        return scope_of(contents.documents[traced.doc]) != tuple(scope)
    return not all(contents.holders(paragraph, scope) for paragraph in traced.paragraphs)


def rank_of(miss: Miss, hits: Sequence[Traced], contents: Contents) -> int | None:
    """The rank of the first hit that has the paragraph or, with no text to tell, is of its document. Ties share one."""
    ids = [document.id for document in miss.holders]
    inside = [traced for traced in hits if not _is_outside(traced, miss.probe.scope, contents)]
    for traced in inside:
        if miss.probe.paragraph in traced.paragraphs if traced.paragraphs else traced.doc in ids:
            score = traced.hit.score
            return next(rank for rank, each in enumerate(inside, 1) if each is traced or _ties(each, score, inside))
    return None


def _ties(traced: Traced, score: float | None, hits: Sequence[Traced]) -> bool:
    """Hits that all have one score are not ranked by it, as when nothing matches."""
    return score is not None and traced.hit.score == score and any(each.hit.score != score for each in hits)


def ranks_of(miss: Miss, answers: Answers, contents: Contents, texts: Texts) -> list[int | None]:
    """The paragraph's rank for each of its queries."""
    requests = miss.probe.requests(texts)
    return [rank_of(miss, answers[request].get(miss.branch, ()), contents) for request in requests]


def repeats(answers: Answers, contents: Contents) -> Iterator[tuple[str, Request, Traced]]:
    """Each hit that repeats an earlier one of its ranking. Copies of a text that several documents have are none."""
    for request, branches in answers.items():
        for branch in sorted(branches):
            seen = set()
            for traced in branches[branch]:
                key = (traced.doc, traced.hit.text or traced.hit.id)
                is_known = traced.doc or any(len(contents.holders(each)) == 1 for each in traced.paragraphs)
                if key in seen and is_known:
                    yield branch, request, traced
                seen.add(key)
