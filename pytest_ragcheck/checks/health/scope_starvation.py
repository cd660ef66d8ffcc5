"""A scope that is applied after the cut, so that a scoped search returns too few hits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...model.hits import Hit
from ...model.requests import Request, Response
from ...model.verdicts import NotChecked, Verdict
from ...running.results import Result
from ...text.wording import clip, count
from .findings import fault, fine
from .inspection import Inspection
from .probes import DEEP

_QUERIES = 12
# Deep enough to see past a retriever that fetches some multiple of k before it filters.
_VERY_DEEP = 1000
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


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Learn from deep searches with no scope what each collection has to give, and then ask for it with a scope."""
    inspection.require_search()
    profile = inspection.profile
    scoped = []
    for result in inspection.results:
        if result.case.scope:
            scoped.append(result)
    if not (profile.names_scope or (profile.takes_scope and scoped)):
        raise NotChecked("needs a retriever that takes scope")
    searches = _plan_searches(inspection, _choose_results(inspection, scoped))
    if not searches:
        raise NotChecked("needs hits with collections; give them one, or give --rag-corpus")

    responses = inspection.probe([search.request for search in searches], {})
    shortfalls = []
    for search, response in zip(searches, responses, strict=True):
        if len(response.hits) < search.due:
            shortfalls.append(_Shortfall(search.request, search.due, len(response.hits)))
    yield _assess(shortfalls, len(searches))


def _choose_results(inspection: Inspection, scoped: Sequence[Result]) -> list[Result]:
    # Scoped cases that came back short are the likeliest to show it.
    short = []
    for result in scoped:
        if len(result.hits) < inspection.k:
            short.append(result)
    short = inspection.shuffled(short, lambda result: result.case.id)
    by_case = {}
    for result in [*short[: _QUERIES // 2], *inspection.sample]:
        by_case[result.case.id] = result
    return list(by_case.values())[:_QUERIES]


def _plan_searches(inspection: Inspection, results: Sequence[Result]) -> list[_ScopedSearch]:
    """A scoped search for each result whose query finds hits that have a collection."""
    k = inspection.k
    unscoped = [result.case.request.unscoped() for result in results]
    deep_responses = _probe_deep(inspection, unscoped)
    plain_responses = inspection.probe(unscoped, {})
    searches = []
    for result, deep, plain in zip(results, deep_responses, plain_responses, strict=True):
        matches = _matches_by_collection(deep.hits)
        if not matches:
            continue
        if result.case.scope and len(result.hits) < k:
            scope = result.case.scope
        else:
            scope = (_hardest_collection(deep.hits, matches, k),)
        # A retriever that drops near-duplicates returns fewer than k with no scope too, and by no fixed number.
        if len(plain.hits) == min(k, len(deep.hits)):
            most_due = k
        else:
            most_due = min(1, len(plain.hits))
        in_scope = sum(matches[name] for name in scope)
        searches.append(_ScopedSearch(result.case.request.scoped(scope), min(most_due, in_scope)))
    return searches


def _probe_deep(inspection: Inspection, requests: Sequence[Request]) -> list[Response]:
    depth = max(_VERY_DEEP, inspection.deep_k)
    # An error for every query is a limit on k, and one for only some of them is a fault.
    if all(response.error for response in inspection.ask(requests, {"k": depth})):
        refusal = f"the retriever refuses a request for {depth:,}"
        depth = inspection.deep_k
        inspection.log.missing.append(f"a filter that is applied after a cut at {depth} hits or more, since {refusal}")
    return inspection.probe(requests, {"k": depth}, DEEP)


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


def _assess(shortfalls: Sequence[_Shortfall], searches: int) -> Verdict:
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
    return fault(
        f"{len(shortfalls)} {of_all} returned fewer hits than the scope has",
        f'e.g. "{clip(worst.request.query, 60)}" in {scope} returned {worst.returned}; '
        f"a deep search with no scope finds {worst.due} or more there",
        "the filter is applied after the cut; filter first (in LanceDB, where(..., prefilter=True))",
    )
