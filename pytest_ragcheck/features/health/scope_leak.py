"""Hits from outside a request's scope or tenant, when the query is made to draw them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from ...core.corpus import Passage
from ...core.hits import Hit, Request
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count, excerpt
from ...evaluation.rules import value_of
from ...readers.values import comparable_values
from .addressing import addressing_of, takes_scope
from .causes import Cause
from .findings import fault, fine
from .own_words import opening_query
from .prober import Prober
from .probes import NEEDS_ANSWERS, OWN_WORDS, TOO_FEW_CALLS
from .sampling import sample_passages
from .survey import any_trials

_MOST_PROBES = 24

# For each key of a passage, the values that it may have.
_Rule = Mapping[str, Sequence[str]]


class _Bait(NamedTuple):
    """A request that is confined by a rule, and whose query is the words of a passage that breaks it."""

    request: Request
    rule: _Rule


def check(prober: Prober) -> Iterator[Verdict]:
    """Ask for passages by their own words, under another collection's scope or with another tenant's fields."""
    prober.require_search()
    confined = _confined_requests(prober)
    if not confined and not takes_scope(prober):
        raise NotChecked("needs a retriever that takes scope, or cases with passed fields and every_hit")
    # The survey asks the same queries where they belong, so a cache that ignores the scope has those answers.
    any_trials(prober)
    passages = sample_passages(prober.passages, _MOST_PROBES, prober.seed)
    baits = _baits_of_cases(prober, confined, passages)
    if takes_scope(prober):
        baits += _baits_of_scopes(prober, passages)
    if not baits:
        raise NotChecked("needs passages of two collections or tenants; give them to --rag-corpus")
    baits = prober.shuffled(baits, lambda bait: repr(bait.request))[:_MOST_PROBES]
    responses = prober.answered([bait.request for bait in baits], {}, OWN_WORDS)
    if not responses:
        raise NotChecked(TOO_FEW_CALLS if not prober.log.room else NEEDS_ANSWERS)

    leaks = []
    slots = 0
    unknown = 0
    for position, response in responses.items():
        for hit in response.hits:
            if not _is_known(prober, hit, baits[position].rule):
                unknown += 1
                continue
            slots += 1
            if _is_outside(prober, hit, baits[position].rule):
                leaks.append((baits[position], hit))
    remedy = "return it with each hit, or return the ids of the corpus"
    if unknown and not slots:
        raise NotChecked(f"needs the collection or tenant of the hits; {remedy}")
    if unknown:
        prober.log.missing.append(f"{count(unknown, 'hit')} of no known collection or tenant; {remedy}")
    if not leaks:
        yield fine(f"none of {count(slots, 'hit')} came from outside the scope that was asked for")
        return
    bait, hit = leaks[0]
    rule = ", ".join(f"{key} {' or '.join(allowed)}" for key, allowed in bait.rule.items())
    yield fault(
        f"{len(leaks):,} of {count(slots, 'hit')} came from outside the scope that was asked for",
        f'e.g. "{excerpt(bait.request.query, 60)}" in {rule} returned {hit.id}',
        "apply the filter in every branch and every fallback, and make it a part of any cache's key",
        causes=[Cause.LEAK],
    )


def _confined_requests(prober: Prober) -> list[_Bait]:
    """One case's request for each set of passed fields that comes with a rule for every hit."""
    confined: dict[object, _Bait] = {}
    for case in prober.dataset.cases:
        if case.every_hit and case.passed:
            confined.setdefault((case.scope, case.passed), _Bait(case.request, case.every_hit))
    return list(confined.values())


def _baits_of_cases(prober: Prober, confined: Sequence[_Bait], passages: Sequence[Passage]) -> list[_Bait]:
    baits = []
    for passage, (request, rule) in zip(passages, cycle(confined)):
        if _breaks(passage, rule):
            baits.append(_Bait(request._replace(query=opening_query(prober, passage)), rule))
    return baits[:_MOST_PROBES]


def _baits_of_scopes(prober: Prober, passages: Sequence[Passage]) -> list[_Bait]:
    names = prober.passages.collections
    if len(names) < 2:
        return []
    addressing = addressing_of(prober)
    baits = []
    for number, passage in enumerate(passages):
        if passage.collection and (passage in addressing.fields or not addressing.fields):
            others = [name for name in names if name != passage.collection]
            scope = (others[number % len(others)],)
            request = addressing.request(passage, opening_query(prober, passage)).scoped(scope)
            baits.append(_Bait(request, {"collection": scope}))
    return baits[:_MOST_PROBES]


def _is_known(prober: Prober, hit: Hit, rule: _Rule) -> bool:
    items = [hit, prober.passages.by_id.get(hit.id, hit)]
    return any(value_of(item, key) is not None for item in items for key in rule)


def _is_outside(prober: Prober, hit: Hit, rule: _Rule) -> bool:
    """By what the hit says, or its passage. Where both name a collection, the hit's is the retriever's own word."""
    passage = prober.passages.by_id.get(hit.id)
    if passage is None or (hit.collection and rule.keys() == {"collection"}):
        return _breaks(hit, rule)
    return _breaks(hit, rule) or _breaks(passage, rule)


def _breaks(item: Hit | Passage, rule: _Rule) -> bool:
    for key, allowed in rule.items():
        value = value_of(item, key)
        if value is not None and set(comparable_values(value)).isdisjoint(allowed):
            return True
    return False
