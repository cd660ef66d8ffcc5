"""The checks of filters: `scope_starvation` and `scope_leak`.

`scope_starvation` finds a scope that is applied after the cut, so that a scoped search returns too few hits.
`scope_leak` finds hits from outside a request's scope or tenant, with queries that are made to draw them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

from ...core.corpus import Passage
from ...core.hits import Hit, Request, Response
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count, excerpt
from ...evaluation.rules import value_of
from ...readers.values import comparable_values
from .findings import Cause, fault, fine
from .own_words import addressing_of, opening_query, takes_scope
from .passages import sample_passages
from .prober import Prober
from .probes import DEEP, NEEDS_ANSWERS, OWN_WORDS, TOO_FEW_CALLS
from .survey import any_trials, survey

_MOST_SCOPED_SEARCHES = 12
_CALLS_PER_QUERY = 3
# Deep enough to see past a retriever that fetches some multiple of k before it filters.
_VERY_DEEP = 1000
_TRIED_VERY_DEEP = 3
# The hits within this multiple of k count as near the top.
_NEAR_MULTIPLE_OF_K = 5

_MOST_BAITS = 24

# For each key of a passage, the values that it may have.
_Rule = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class _ScopedSearch:
    """A request with a scope, and the fewest hits that it should return."""

    request: Request
    due: int


@dataclass(frozen=True)
class _Shortfall:
    """A scoped request that returned fewer hits than were due."""

    request: Request
    due: int
    returned: int


class _Bait(NamedTuple):
    """A request that is confined by a rule, and whose query is the words of a passage that breaks it."""

    request: Request
    rule: _Rule


def check_scope_starvation(prober: Prober) -> Iterator[Verdict]:
    """Learn from deep searches what each collection has to give, and then ask for it with a scope."""
    prober.require_search()
    if not takes_scope(prober):
        raise NotChecked("needs a retriever that takes scope")
    most = min(_MOST_SCOPED_SEARCHES, (prober.log.room - _TRIED_VERY_DEEP) // _CALLS_PER_QUERY)
    if most < 1:
        raise NotChecked(TOO_FEW_CALLS)
    requests = _choose_requests(prober, most)
    if _needs_scope(prober, requests):
        searches = _plan_within_scopes(prober, [request for request in requests if request.scope])
    else:
        searches = _plan_searches(prober, requests)
    if not searches:
        raise NotChecked("needs hits with collections; give them one, or give --rag-corpus")

    responses = prober.probe([search.request for search in searches], {})
    shortfalls = []
    for search, response in zip(searches, responses, strict=True):
        if len(response.hits) < search.due:
            shortfalls.append(_Shortfall(search.request, search.due, len(response.hits)))
    yield _assess_shortfalls(shortfalls, len(searches), bool(prober.databases()))


def check_scope_leak(prober: Prober) -> Iterator[Verdict]:
    """Ask for passages by their own words, under another collection's scope or with another tenant's fields."""
    prober.require_search()
    confined = _confined_requests(prober)
    if not confined and not takes_scope(prober):
        raise NotChecked("needs a retriever that takes scope, or cases with passed fields and every_hit")
    # The survey asks the same queries where they belong, so a cache that ignores the scope has those answers.
    any_trials(prober)
    passages = sample_passages(prober.passages, _MOST_BAITS, prober.seed)
    baits = _baits_of_cases(prober, confined, passages)
    if takes_scope(prober):
        baits += _baits_of_scopes(prober, passages)
    if not baits:
        raise NotChecked("needs passages of two collections or tenants; give them to --rag-corpus")
    baits = prober.shuffled(baits, lambda bait: repr(bait.request))[:_MOST_BAITS]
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


def _choose_requests(prober: Prober, most: int) -> dict[Request, bool]:
    """Some requests, and whether each is a scoped one that came back short. Those are the likeliest to show it."""
    short = []
    for result in prober.any_results:
        if result.case.scope and len(result.hits) < prober.k:
            short.append(result)
    short = prober.shuffled(short, lambda result: result.case.id)
    short_requests = {result.case.request for result in short}
    requests = [result.case.request for result in [*short[: most // 2], *prober.sample]]
    if not requests:
        addressing = addressing_of(prober)
        for trial in survey(prober):
            requests.append(addressing.request(trial.passage, opening_query(prober, trial.passage)))
    return {request: request in short_requests for request in list(dict.fromkeys(requests))[:most]}


def _needs_scope(prober: Prober, requests: Iterable[Request]) -> bool:
    """Whether every request has a scope, and the retriever rightly answers none of them without."""
    if not all(request.scope for request in requests):
        return False
    return not any(response.hits for response in prober.ask([each.unscoped() for each in requests], {}))


def _plan_within_scopes(prober: Prober, requests: Sequence[Request]) -> list[_ScopedSearch]:
    """Each request is due what a deep search under its own scope shows to be there."""
    searches = []
    for request, deep in zip(requests, _probe_deep(prober, requests), strict=True):
        if deep.hits:
            documents = {hit.doc or hit.id for hit in deep.hits}
            searches.append(_ScopedSearch(request, min(prober.k, len(documents))))
    return searches


def _plan_searches(prober: Prober, requests: Mapping[Request, bool]) -> list[_ScopedSearch]:
    """A scoped search for each request whose query, with no scope, finds hits that have a collection."""
    k = prober.k
    unscoped = [request.unscoped() for request in requests]
    deep_responses = _probe_deep(prober, unscoped)
    plain_responses = prober.probe(unscoped, {})
    searches = []
    for request, deep, plain in zip(requests, deep_responses, plain_responses, strict=True):
        matches = _matches_by_collection(deep.hits)
        if not matches:
            continue
        if request.scope and requests[request]:
            scope = request.scope
        else:
            scope = (_hardest_collection(deep.hits, matches, k),)
        # A retriever that drops near-duplicates returns fewer than k with no scope too, and by no fixed number.
        if len(plain.hits) == min(k, len(deep.hits)):
            most_due = k
        else:
            most_due = min(1, len(plain.hits))
        in_scope = sum(matches[name] for name in scope)
        searches.append(_ScopedSearch(request.scoped(scope), min(most_due, in_scope)))
    return searches


def _probe_deep(prober: Prober, requests: Sequence[Request]) -> list[Response]:
    depth = max(_VERY_DEEP, prober.deep_k)
    # An error for every query is a limit on k, and one for only some of them is a fault.
    if all(response.error for response in prober.ask(requests[:_TRIED_VERY_DEEP], {"k": depth})):
        refusal = f"the retriever refuses a request for {depth:,}"
        depth = prober.deep_k
        prober.log.missing.append(f"a filter that is applied after a cut at {depth} hits or more, since {refusal}")
    return prober.probe(requests, {"k": depth}, DEEP)


def _matches_by_collection(hits: Sequence[Hit]) -> Counter[str]:
    """How many different passages each collection has among the hits."""
    distinct = {(hit.id, hit.collection) for hit in hits}
    matches: Counter[str] = Counter()
    for _, collection in distinct:
        if collection:
            matches[collection] += 1
    return matches


def _hardest_collection(hits: Sequence[Hit], matches: Counter[str], k: int) -> str:
    """The collection that has matches to give, but the fewest of them near the top."""
    near_top = Counter(hit.collection for hit in hits[: _NEAR_MULTIPLE_OF_K * k])
    spare = {}
    for name, available in matches.items():
        spare[name] = near_top[name] - min(available, k)
    return min(spare, key=lambda name: (spare[name], name))


def _assess_shortfalls(shortfalls: Sequence[_Shortfall], searches: int, on_lancedb: bool) -> Verdict:
    of_all = f"of {count(searches, 'scoped search')}"
    severe = []
    for shortfall in shortfalls:
        if shortfall.returned <= shortfall.due / 2:
            severe.append(shortfall)
    # An approximate index may fall a little short now and then.
    if len(shortfalls) < searches / 3 and len(severe) < 2:
        return fine(f"{searches - len(shortfalls)} {of_all} came back full")

    worst = max(shortfalls, key=lambda shortfall: shortfall.due - shortfall.returned)
    scope = ", ".join(worst.request.scope or ())
    remedy = "the filter is applied after the cut; filter first, or have an approximate index search on until k are met"
    if on_lancedb:
        remedy = "the filter is applied after the cut; filter first, with where(..., prefilter=True)"
    return fault(
        f"{len(shortfalls)} {of_all} returned fewer hits than the scope has",
        f'e.g. "{excerpt(worst.request.query, 60)}" in {scope} returned {worst.returned}; '
        f"a deep search finds {worst.due} or more there",
        remedy,
        causes=[Cause.LATE_FILTER],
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
    return baits[:_MOST_BAITS]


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
    return baits[:_MOST_BAITS]


def _is_known(prober: Prober, hit: Hit, rule: _Rule) -> bool:
    items = [hit, prober.passages.by_id.get(hit.id, hit)]
    return any(value_of(item, key) is not None for item in items for key in rule)


def _is_outside(prober: Prober, hit: Hit, rule: _Rule) -> bool:
    """Whether the hit or its passage breaks the rule. Where both name a collection, the hit's counts."""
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
