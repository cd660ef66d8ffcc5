"""A scope that is applied after the cut, so that a scoped search returns too few hits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...core.hits import Hit, Request, Response
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count, excerpt
from .addressing import addressing_of, takes_scope
from .causes import Cause
from .findings import fault, fine
from .own_words import opening_query
from .prober import Prober
from .probes import DEEP, TOO_FEW_CALLS
from .survey import survey

_QUERIES = 12
_CALLS_PER_QUERY = 3
# Deep enough to see past a retriever that fetches some multiple of k before it filters.
_VERY_DEEP = 1000
_TRIED_VERY_DEEP = 3
# The hits within this multiple of k count as near the top.
_NEAR_MULTIPLE_OF_K = 5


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


def check(prober: Prober) -> Iterator[Verdict]:
    """Learn from deep searches what each collection has to give, and then ask for it with a scope."""
    prober.require_search()
    if not takes_scope(prober):
        raise NotChecked("needs a retriever that takes scope")
    most = min(_QUERIES, (prober.log.room - _TRIED_VERY_DEEP) // _CALLS_PER_QUERY)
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
    yield _assess(shortfalls, len(searches), bool(prober.databases()))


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


def _assess(shortfalls: Sequence[_Shortfall], searches: int, on_lancedb: bool) -> Verdict:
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
