"""A scope that is applied after the cut, so that a scoped search returns too few hits."""

from collections import Counter
from collections.abc import Iterator

from ...model.verdicts import NotChecked, Verdict
from ...text.wording import clip, count
from .findings import fault, fine
from .inspection import Inspection

_QUERIES = 12
# Deep enough to see past a retriever that fetches some multiple of k before it filters.
_VERY_DEEP = 1000


def check(inspection: Inspection) -> Iterator[Verdict]:
    inspection.require_search()
    profile = inspection.profile
    scoped = [each for each in inspection.results if each.case.scope]
    if not (profile.names_scope or (profile.takes_scope and scoped)):
        raise NotChecked("needs a retriever that takes scope")
    # Scoped cases that came back short are the likeliest to show it.
    short = inspection.shuffled((each for each in scoped if len(each.hits) < inspection.k), lambda each: each.case.id)
    chosen = list({each.case.id: each for each in [*short[: _QUERIES // 2], *inspection.sample]}.values())[:_QUERIES]
    unscoped = [each.case.request.unscoped() for each in chosen]
    try:
        deep = inspection.probe(unscoped, {"k": max(_VERY_DEEP, inspection.deep_k)})
    except NotChecked:
        deep = inspection.probe(unscoped, {"k": inspection.deep_k})
    requests, available = [], []
    for result, response, plain in zip(chosen, deep, inspection.probe(unscoped, {}), strict=True):
        held = Counter(name for _, name in {(hit.id, hit.collection) for hit in response.hits} if name)
        if held:
            near = Counter(hit.collection for hit in response.hits[: 5 * inspection.k])
            # The collection that has matches to give, but the fewest of them near the top.
            hardest = min(held, key=lambda name: (near[name] - min(held[name], inspection.k), name))
            scope = result.case.scope if result.case.scope and len(result.hits) < inspection.k else (hardest,)
            requests.append(result.case.request.scoped(scope))
            # A retriever that drops near-duplicates returns fewer than k with no scope too, and by no fixed number.
            room = inspection.k if len(plain.hits) == min(inspection.k, len(response.hits)) else min(1, len(plain.hits))
            available.append(min(room, sum(held[name] for name in scope)))
    if not requests:
        raise NotChecked("needs hits with collections; give them one, or give --rag-corpus")
    trials = zip(requests, available, inspection.probe(requests, {}), strict=True)
    starved = [(request, due, len(response.hits)) for request, due, response in trials if len(response.hits) < due]
    # An approximate index may fall a little short now and then.
    if len(starved) >= len(requests) / 3 or sum(got <= due / 2 for _, due, got in starved) >= 2:
        request, due, got = max(starved, key=lambda each: each[1] - each[2])
        yield fault(
            f"{len(starved)} of {count(len(requests), 'scoped search')} returned fewer hits than the scope has",
            f'e.g. "{clip(request.query, 60)}" in {", ".join(request.scope or ())} returned {got}; '
            f"a deep search with no scope finds {due} or more there",
            "the filter is applied after the cut; filter first (in LanceDB, where(..., prefilter=True))",
        )
    else:
        yield fine(f"{len(requests) - len(starved)} of {count(len(requests), 'scoped search')} came back full")
