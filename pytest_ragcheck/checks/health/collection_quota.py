"""Slots dealt to collections whatever the query, and a collection that is never reached."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import variance

from ...model.verdicts import NotChecked, Verdict
from ...running.results import Result
from ...text.wording import clip, count
from .findings import fault, fine
from .inspection import Inspection
from .own_words import own_word_responses, sample_passages

_FEWEST_QUERIES = 6
# One-sided 0.1%.
_Z = 3.1

Slots = Sequence[Counter[str | None]]


def check(inspection: Inspection) -> Iterator[Verdict]:
    seen = {hit.collection for result in inspection.results for hit in result.hits if hit.collection}
    names = seen.union(inspection.dataset.corpus.collections if inspection.dataset.corpus else ())
    if len(names) < 2 or not seen:
        raise NotChecked("needs two collections or more; give hits a collection, or give --rag-corpus")
    probes = own_word_responses(inspection, {})
    # A search that is confined to one collection does not show that any other search reaches it.
    unconfined = [each for each in inspection.results if len(each.case.scope or names) > 1]
    rankings = [*(each.hits for each in unconfined), *(response.hits for response in probes)]
    for name in sorted(names.difference(hit.collection for hits in rankings for hit in hits)):
        if finding := _unreached(inspection, name, unconfined, bool(probes)):
            yield finding
    # Only queries that may search the same collections can be compared.
    scopes = Counter(each.case.scope for each in inspection.sample if len(each.case.scope or names) > 1)
    results = [
        each for each in inspection.sample if scopes and each.case.scope == scopes.most_common(1)[0][0] and each.hits
    ]
    slots = [Counter(hit.collection for hit in each.hits) for each in results]
    if not results or not results[0].case.scope:
        slots += [
            Counter(hit.collection for hit in response.hits[: inspection.k]) for response in probes if response.hits
        ]
    if (
        len(slots) < _FEWEST_QUERIES
        or inspection.k < 2
        or inspection.known_ids < 2 * max(each.total() for each in slots)
    ):
        raise NotChecked(f"needs {_FEWEST_QUERIES} queries over several collections, and more passages than twice k")
    if not _too_even(slots) or _even_by_nature(inspection, results):
        yield fine(f"the slots of {count(len(names), 'collection')} follow the query")
        return
    shares = ", ".join(f"{name} {n}" for name, n in sorted(slots[0].items(), key=str))
    lines = [f"each collection gets about the same number of slots in all of {len(slots)} queries"]
    if results:
        lines.append(f'e.g. "{clip(results[0].case.query, 60)}": {shares}')
    yield fault(
        *lines,
        "gold that lies in one collection is pushed out; merge the collections by score, not by quota or in turns",
    )


def _unreached(inspection: Inspection, name: str, results: Sequence[Result], probed: bool) -> Verdict | None:
    if (locate := inspection.locator) is None:
        return None
    own = [each for each in sample_passages(inspection) if each.collection == name] if probed else []
    cases = [
        result.case
        for result in results
        if any(passage.collection == name for entry in result.case.relevant for passage in locate(entry))
    ]
    if len(own) < 2 and len(cases) < 3:
        return None
    example = f"the own words of {own[0].id} do not reach it" if own else f"the gold of case {cases[0].id} is there"
    remedy = "check that it is opened and searched, and that its scores are on the scale of the others'"
    return fault(f"the collection {name} is never reached", f"e.g. {example}", remedy)


def _too_even(slots: Slots) -> bool:
    """Dealing slots at random gives their counts some variance, real queries give more, and a quota far less."""
    totals = sum(slots, Counter())
    if len(totals) < 2:
        return False
    observed = sum(variance([each[name] for each in slots]) for name in totals)
    at_random = totals.total() / len(slots) * (1 - sum((n / totals.total()) ** 2 for n in totals.values()))
    # The ratio is about chi-squared over its degrees of freedom; this is Wilson and Hilferty's quantile.
    spread = 2 / (9 * (len(slots) - 1) * (len(totals) - 1))
    return observed / at_random < min(0.5, (1 - spread - _Z * math.sqrt(spread)) ** 3)


def _even_by_nature(inspection: Inspection, results: Sequence[Result]) -> bool:
    """Where collections mirror each other, any ranking is spread evenly, and so is plain BM25's."""
    if inspection.control is None or len(results) < 2:
        return False
    found = [inspection.control.search(each.case.query, inspection.k, each.case.scope) for each in results]
    slots = [Counter(passage.collection for passage, _ in each) for each in found if len(each) == inspection.k]
    return len(slots) >= 2 and _too_even(slots)
