"""The check `collection_quota`: slots dealt to collections whatever the query, and a collection never reached."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import variance

from ...core.cases import Case
from ...core.hits import Hit, Request
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import clip, count
from ...evaluation.results import Result
from ...gold.locating import Locator
from .findings import Cause, fault, fine
from .own_words import Addressing, addressing_of, opening_query
from .prober import Prober
from .survey import Trial, any_trials

_FEWEST_QUERIES = 6
# Either of these is enough to expect that some search reaches a collection.
_ENOUGH_PROBES = 2
_ENOUGH_CASES = 3
_MANY_SLOTS = 80
_FAR_FEWER = 0.2
# One-sided 0.1%.
_Z = 3.1
# With many queries a small lack of variance is significant, but it is no sign of a quota.
_HIGHEST_VARIANCE_RATIO = 0.5

# How many of one ranking's hits each collection has.
_Slots = Counter[str | None]


def check_collection_quota(prober: Prober) -> Iterator[Verdict]:
    """Look for collections that no search reaches, and then for slots that are shared out too evenly."""
    names = _collection_names(prober)
    probes = any_trials(prober)
    yield from _check_reach(prober, names, probes)
    yield from _check_shares(prober, probes)
    yield _check_slots(prober, names, probes)


def _collection_names(prober: Prober) -> set[str]:
    names = set()
    for ranking in prober.any_results or any_trials(prober):
        for hit in ranking.hits:
            if hit.collection:
                names.add(hit.collection)
    hits_have_collections = bool(names)
    if prober.dataset.corpus:
        names.update(prober.dataset.corpus.collections)
    if len(names) < 2 or not hits_have_collections:
        raise NotChecked("needs two collections or more; give hits a collection, or give --rag-corpus")
    return names


def _unconfined(results: Sequence[Result]) -> list[Result]:
    """The results of searches over more than one collection."""
    unconfined = []
    for result in results:
        scope = result.case.scope
        if not scope or len(scope) > 1:
            unconfined.append(result)
    return unconfined


def _check_reach(prober: Prober, names: set[str], probes: Sequence[Trial]) -> Iterator[Verdict]:
    # A search that is confined to one collection does not show that any other search reaches it.
    results = _unconfined(prober.any_results)
    reached = set()
    for result in results:
        for hit in result.hits:
            reached.add(hit.collection)
    for trial in probes:
        for hit in trial.hits:
            reached.add(hit.collection)

    for name in sorted(names - reached):
        evidence = _reason_to_reach(prober, name, results, probes)
        if evidence:
            remedy = "check that it is opened and searched, and that its scores are on the scale of the others'"
            lines = [f"the collection {name} is never reached", f"e.g. {evidence}", remedy]
            yield fault(*lines, causes=[Cause.MISSING_ROWS])


def _reason_to_reach(prober: Prober, name: str, results: Sequence[Result], probes: Sequence[Trial]) -> str | None:
    """An example of a search that should have reached the collection, if there were enough such searches."""
    locate = prober.locator
    if locate is None:
        return None
    passages = [trial.passage for trial in probes if trial.passage.collection == name]
    cases = []
    for result in results:
        if _has_gold_in(name, result.case, locate):
            cases.append(result.case)
    if len(passages) < _ENOUGH_PROBES and len(cases) < _ENOUGH_CASES:
        return None
    if passages:
        return f"the own words of {passages[0].id} do not reach it"
    return f"the gold of case {cases[0].id} is there"


def _has_gold_in(collection: str, case: Case, locate: Locator) -> bool:
    for entry in case.relevant:
        for passage in locate(entry):
            if passage.collection == collection:
                return True
    return False


def _check_shares(prober: Prober, probes: Sequence[Trial]) -> Iterator[Verdict]:
    """A collection whose scores are on a lower scale is reached by its own words, and by little else."""
    if not probes or prober.dataset.corpus is None or addressing_of(prober) != Addressing():
        return
    got: _Slots = Counter()
    due: _Slots = Counter()
    for trial in probes:
        others = [hit for hit in trial.hits if hit.id != trial.passage.id and hit.collection]
        got.update(_slots_of(others))
        found = prober.bm25.search(opening_query(prober, trial.passage), len(others) + 2)
        # Which of several tied passages make the cut is chance.
        due.update(passage.collection for passage, score in found[1:] if score > found[-1][1])
    for name, slots in sorted(due.items(), key=str):
        is_reached = any(trial.rank and trial.passage.collection == name for trial in probes)
        if name and is_reached and slots >= _MANY_SLOTS and got[name] < _FAR_FEWER * slots:
            yield fault(
                f"the collection {name} gets {got[name]} of {got.total():,} slots, where plain BM25 gives it {slots:,}",
                "its scores are on a lower scale than the others'; give every collection the same metric and model",
                causes=[Cause.FUSION, Cause.OTHER_MODEL],
            )


def _check_slots(prober: Prober, names: set[str], probes: Sequence[Trial]) -> Verdict:
    results = _comparable(prober.sample)
    slots = [_slots_of(result.hits) for result in results]
    # Probes can be compared with the cases only if neither have a scope.
    if probes and not addressing_of(prober).needs_scope and not (results and results[0].case.scope):
        for trial in probes:
            if trial.hits:
                slots.append(_slots_of(trial.hits[: prober.k]))
    if not _enough_to_judge(prober, slots):
        raise NotChecked(f"needs {_FEWEST_QUERIES} queries over several collections, and more passages than twice k")
    if not _too_even(slots) or _even_by_nature(prober, results, probes):
        return fine(f"the slots of {count(len(names), 'collection')} follow the query")

    lines = [f"each collection gets about the same number of slots in all of {len(slots)} queries"]
    if results:
        shares = ", ".join(f"{name} {hits}" for name, hits in sorted(slots[0].items(), key=str))
        lines.append(f'e.g. "{clip(results[0].case.query, 60)}": {shares}')
    remedy = "gold that lies in one collection is pushed out; merge the collections by score, not by quota or in turns"
    return fault(*lines, remedy, causes=[Cause.QUOTA])


def _comparable(results: Sequence[Result]) -> list[Result]:
    """The results that have hits and the commonest scope. Only searches of the same collections are comparable."""
    unconfined = _unconfined(results)
    if not unconfined:
        return []
    scopes = Counter(result.case.scope for result in unconfined)
    commonest, _ = scopes.most_common(1)[0]
    comparable = []
    for result in unconfined:
        if result.case.scope == commonest and result.hits:
            comparable.append(result)
    return comparable


def _slots_of(hits: Sequence[Hit]) -> _Slots:
    return Counter(hit.collection for hit in hits)


def _enough_to_judge(prober: Prober, slots: Sequence[_Slots]) -> bool:
    if len(slots) < _FEWEST_QUERIES or prober.k < 2:
        return False
    most_hits = max(ranking.total() for ranking in slots)
    return prober.known_ids >= 2 * most_hits


def _too_even(slots: Sequence[_Slots]) -> bool:
    """Dealing slots at random gives their counts some variance, real queries give more, and a quota far less."""
    totals = sum(slots, Counter())
    if len(totals) < 2:
        return False
    all_hits = totals.total()
    variances = []
    squared_shares = []
    for name, hits in totals.items():
        variances.append(variance([ranking[name] for ranking in slots]))
        squared_shares.append((hits / all_hits) ** 2)
    observed = sum(variances)
    at_random = all_hits / len(slots) * (1 - sum(squared_shares))

    # The ratio is about chi-squared over its degrees of freedom; this is Wilson and Hilferty's quantile.
    degrees_of_freedom = (len(slots) - 1) * (len(totals) - 1)
    spread = 2 / (9 * degrees_of_freedom)
    lowest_by_chance = (1 - spread - _Z * math.sqrt(spread)) ** 3
    return observed / at_random < min(_HIGHEST_VARIANCE_RATIO, lowest_by_chance)


def _even_by_nature(prober: Prober, results: Sequence[Result], probes: Sequence[Trial]) -> bool:
    """Where collections mirror each other, any ranking is spread evenly, and so is plain BM25's."""
    if prober.dataset.corpus is None:
        return False
    requests = [result.case.request for result in results]
    if len(requests) < 2:
        requests = [Request(opening_query(prober, trial.passage)) for trial in probes]
    slots = []
    for request in requests:
        found = prober.bm25.search(request.query, prober.k, request.scope)
        if len(found) == prober.k:
            slots.append(Counter(passage.collection for passage, _ in found))
    return len(slots) >= 2 and _too_even(slots)
