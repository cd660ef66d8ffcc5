"""An index that has been through some steps, set against new indexes of the same documents.

There are always two, built from the same batch in opposite orders. What they disagree on, such as the order of ties or
the luck of an approximate index, is held against no one.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.hits import Request
from ...core.wording import count
from ..health.probes import deep_k
from .indexes import WHOLE, Answers, Failure, Index, IndexClass, Symptom, Traced, search_for
from .invariants import Allowances, Doubts, Miss, ranks_of, repeats, require_sound_hits
from .steps import FEWEST_DOCUMENTS, IDS, Contents, Document, Step, Steps, scope_of
from .texts import Texts

# Of the paragraphs that are there, and of those that are gone, so many each are searched for at the end.
_COMPARED = 10
# Rankings disagree if more searches differ than twice those between the new indexes, and this share of all.
_TOLERANCE = 0.1
_FEWEST_DIFFERENT = 3


class Rebuilds(NamedTuple):
    """The answers of the two new indexes."""

    forwards: Answers
    backwards: Answers


def rebuild(kind: IndexClass, contents: Contents, texts: Texts, requests: Sequence[Request]) -> Rebuilds:
    """Build the two indexes, one after the other, and ask each."""
    documents = sorted(contents.documents.values(), key=lambda document: document.id)
    answers = []
    for batch in (documents, documents[::-1]):
        with kind.new_index(texts) as index:
            index.take(Step.upsert(batch))
            answers.append(index.ask(requests))
            require_sound_hits(answers[-1], index.steps, Contents.of(index.steps))
    return Rebuilds(*answers)


def settle_doubts(kind: IndexClass, doubts: Doubts, texts: Texts, allowed: Allowances) -> None:
    """Raise Failure for a doubt that new indexes confirm. The others are allowed from now on."""
    contents = doubts.contents
    misses = [miss for miss in doubts.misses if miss not in allowed.misses]
    repeating = doubts.repeating - allowed.repeating
    if misses or repeating:
        requests = [request for miss in misses for request in miss.probe.requests(texts)]
        if repeating:
            scopes = {None, *map(scope_of, contents.documents.values())}
            requests += [request for request in doubts.answers if request.scope in scopes]
        rebuilds = rebuild(kind, contents, texts, requests)
        for miss in sorted(misses, key=lambda miss: miss.branch == WHOLE):
            _require_as_weak(miss, doubts, rebuilds, texts, kind.settings.k)
        repeating -= {branch for answers in rebuilds for branch, _, _ in repeats(answers, contents)}
        for branch, request, traced in repeats(doubts.answers, contents):
            if branch in repeating:
                evidence = f"{search_for(request, branch)} returns {traced} twice; a new index has it once"
                raise Failure(Symptom.TWICE, doubts.steps, "a passage is returned twice", evidence)
    allowed.misses.update(doubts.misses)
    allowed.repeating.update(doubts.repeating)
    allowed.excused.update(miss.branch for miss in doubts.misses)


def _require_as_weak(miss: Miss, doubts: Doubts, rebuilds: Rebuilds, texts: Texts, k: int) -> None:
    """A paragraph is lost if one new index puts it first, and outranked if both do: each for two queries of three."""
    contents = doubts.contents
    request = miss.probe.requests(texts)[0]
    hits = doubts.answers[request][miss.branch]
    is_absent = not any(ranks_of(miss, doubts.answers, contents, texts))
    is_first = [ranks_of(miss, answers, contents, texts).count(1) >= 2 for answers in rebuilds]
    holder = miss.holders[0]
    what = f"{holder.id} is not found by its own words"
    seen = f"{search_for(request, miss.branch)} should return {miss.probe.paragraph}, and returns {_first_of(hits)}"
    # Several documents may have one text, and a small k may cut through their tie.
    has_room = k > len(IDS)
    if all(is_first) or (is_absent and has_room and any(is_first)):
        if not is_absent:
            what = f"{holder.id} is outranked for its own words"
        raise Failure(Symptom.LOST, doubts.steps, what, seen, "a new index of the same documents returns it first")
    if is_absent and miss.branch == WHOLE and _is_nowhere(miss, doubts, texts, has_room):
        also = "no other search returns that text, and a new index of the same documents is no better"
        raise Failure(Symptom.LOST, doubts.steps, what, seen, also)


def _is_nowhere(miss: Miss, doubts: Doubts, texts: Texts, has_room: bool) -> bool:
    """Whether a paragraph that its own words miss is missing, in a way that no weak ranking would explain."""
    holder, paragraph = miss.holders[0], miss.probe.paragraph
    is_fair = len(doubts.contents.documents) >= FEWEST_DOCUMENTS and miss.probe.scope == scope_of(holder)
    if not is_fair or not texts.by_name[paragraph].is_long:
        return False
    own = [doubts.answers[request][WHOLE] for request in miss.probe.requests(texts)]
    if len(holder.paragraphs) == 1:
        # One of the queries was the document's whole text.
        return all(traced.doc != holder.id for hits in own for traced in hits)
    # A model may read only the start of a long chunk, but then the search for that start shows the rest. All of a
    # document is searched for when it is written. Hits that are snippets show little, but name their document.
    seen = [traced for branches in doubts.answers.values() for traced in branches[WHOLE]]
    if not has_room or holder not in doubts.steps[-1].documents or not all(traced.hit.text for traced in seen):
        return False
    is_first = any(hits[0].doc in (None, *(each.id for each in miss.holders)) for hits in own if hits)
    return not is_first and all(paragraph not in traced.paragraphs for traced in seen)


def final_requests(contents: Contents, texts: Texts) -> dict[str, list[Request]]:
    """The searches by which rankings are compared: for words that are in the index, and for words that were."""
    if len(contents.documents) < FEWEST_DOCUMENTS:
        return {}
    scopes = set(map(scope_of, contents.documents.values()))
    present: dict[str, Document] = {}
    gone: dict[str, Document] = {}
    for document in reversed(contents.versions):
        for paragraph in document.paragraphs if scope_of(document) in scopes else ():
            (present if contents.holders(paragraph, scope_of(document)) else gone).setdefault(paragraph, document)
    groups = {}
    for what, paragraphs in (("words that were replaced or deleted", gone), ("words of the documents", present)):
        names = list(paragraphs)
        # The latest writes come first, and the rest are spread over all the others.
        names = list(dict.fromkeys([*names[: _COMPARED // 2], *names[:: 2 * len(names) // _COMPARED + 1]]))
        groups[what] = [
            Request(each, scope_of(paragraphs[name])) for name in names for each in texts.rare_queries(name)
        ]
    return {what: requests for what, requests in groups.items() if requests}


def require_same_rankings(
    steps: Steps, answers: Answers, rebuilds: Rebuilds, groups: dict[str, list[Request]], k: int
) -> None:
    """Raise Failure if the answers differ from those of the new indexes far more than those do from each other."""
    for what, requests in groups.items():
        for branch in sorted(answers[requests[0]]):
            noise = 0
            different = []
            for request in requests:
                own, forwards, backwards = (each[request].get(branch, []) for each in (answers, *rebuilds))
                if _differ(forwards, backwards, k):
                    noise += 1
                elif _differ(own, forwards, k) and _differ(own, backwards, k):
                    different.append((request, own, forwards))
            if len(different) >= _FEWEST_DIFFERENT and len(different) > 2 * noise + _TOLERANCE * len(requests):
                request, own, new = different[0]
                raise Failure(
                    Symptom.RANKING,
                    steps,
                    "the index answers otherwise than a new one of the same documents",
                    f"{len(different)} of {count(len(requests), 'search')} for {what} differ; "
                    f"between two new indexes, {noise} do",
                    f"{search_for(request, branch)} returns {_first_of(own)}",
                    f"in a new index it returns {_first_of(new)}",
                )


def starved_requests(index: Index, contents: Contents, texts: Texts, k: int) -> dict[Request, int]:
    """The searches for the latest paragraphs that get under k hits, and more if more are asked for; with how many."""
    latest = [each for each in dict.fromkeys(reversed(contents.versions)) if contents.documents.get(each.id) == each]
    requests = [Request(texts.by_name[name].text, scope_of(each)) for each in latest for name in each.paragraphs]
    numbers = {request: len(each[WHOLE]) for request, each in index.ask(requests[:_COMPARED]).items()}
    short = [request for request, number in numbers.items() if number < k]
    deeper = index.numbers_of_hits(short, deep_k(index.settings, k))
    return {request: numbers[request] for request in short if deeper[request] > numbers[request]}


def require_full_answers(steps: Steps, starved: dict[Request, int], rebuilds: Rebuilds, k: int) -> None:
    """Raise Failure if new indexes are not so starved. No score threshold would give more hits to a deeper request."""
    found = [request for request, own in starved.items() if all(len(each[request][WHOLE]) > own for each in rebuilds)]
    if len(found) >= _FEWEST_DIFFERENT:
        request = found[0]
        numbers = f"{count(starved[request], 'hit')}, and a new index {len(rebuilds.forwards[request][WHOLE])}"
        what = "rows that are not returned take up places in the top k"
        evidence = [f"at k={k}, {search_for(request)} returns {numbers}", "a deeper request brings more"]
        raise Failure(Symptom.RANKING, steps, what, *evidence)


def _differ(one: Sequence[Traced], other: Sequence[Traced], k: int) -> bool:
    """Whether they differ in length, or a hit near the top of either is well down in the other. Scores do not count."""
    return len(one) != len(other) or any(_fallen(one, other, k)) or any(_fallen(other, one, k))


def _fallen(hits: Sequence[Traced], other: Sequence[Traced], k: int) -> Iterator[Traced]:
    top = max(1, k // 3)
    identities = [traced.paragraphs or traced.doc for traced in other]
    for traced in hits[:top]:
        identity = traced.paragraphs or traced.doc
        tied = [rank for rank, each in enumerate(hits) if each is traced or _has_score(each, traced.hit.score)]
        rank = identities.index(identity) if identity in identities else k
        # A tie that reaches the last hit may go on past it.
        if identity and rank > tied[-1] + top and tied[-1] < k - 1:
            yield traced


def _has_score(traced: Traced, score: float | None) -> bool:
    return score is not None and traced.hit.score == score


def _first_of(hits: Sequence[Traced]) -> str:
    if len(hits) < 2:
        return str(hits[0]) if hits else "nothing"
    return f"{hits[0]} and {len(hits) - 1} more"
