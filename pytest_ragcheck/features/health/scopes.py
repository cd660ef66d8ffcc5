"""The invariants of filters: no hit is from outside the scope, and a scope that has k matches returns k."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from ...core.corpus import Passage
from ...core.hits import Hit, Request
from ...core.naming import passage_name
from ...core.verdicts import NotChecked
from ...core.wording import count, excerpt
from ...core.words import words
from ...evaluation.rules import how_to_give_collections, value_of
from ...readers.values import comparable_values
from .addressing import takes_scope
from .findings import Cause, Finding, fine, proven
from .passages import sample_passages
from .prober import Prober
from .probes import DEEP, NEEDS_ANSWERS, TOO_FEW_CALLS, deep_k
from .subjects import Subject, addressing, observation
from .survey import any_openings, branches, opening_query, survey

_SCOPED_SEARCHES = 12
# Deep enough to see past a retriever that fetches some multiple of k before it filters.
_VERY_DEEP = 1000
_TRIED_VERY_DEEP = 3
_BAITS = 16

# For each key of a passage, the values that it may have.
_Rule = Mapping[str, Sequence[str]]


class _Bait(NamedTuple):
    """A request that is confined by a rule, and whose query is made of a passage that breaks it."""

    request: Request
    rule: _Rule


@observation(0)
def check_scope_leak(retriever: Subject) -> list[Finding]:
    """Ask for passages by their own words, under another collection's scope or with another tenant's fields."""
    leaks, slots, unknown = _leaks(retriever)
    remedy = "return it with each hit, or return the ids of the corpus"
    if unknown and not slots:
        raise NotChecked(f"needs the collection or tenant of the hits; {remedy}")
    if unknown:
        retriever.prober.log.missing.append(f"{count(unknown, 'hit')} of no known collection or tenant; {remedy}")
    if not leaks:
        return [fine(f"none of {count(slots, 'hit')} came from outside the scope that was asked for")]
    bait, hit = leaks[0]
    rule = ", ".join(f"{key} {' or '.join(allowed)}" for key, allowed in bait.rule.items())
    returned = passage_name(hit, retriever.prober.dataset.corpus)
    lines = [
        f"{len(leaks):,} of {count(slots, 'hit')} came from outside the scope that was asked for",
        f'e.g. "{excerpt(bait.request.query, 60)}" in {rule} returned {returned}',
    ]
    # A branch may be filtered after the fusion, so its leak is a fault only if the retriever has one.
    leaking = [branch for branch in branches(retriever) if _leaks(branch)[0]]
    return [proven(leaking[0] if len(leaking) == 1 else retriever, Cause.LEAK, *lines)]


@observation(40)
def check_scope_starvation(retriever: Subject) -> list[Finding]:
    """Learn from deep searches what each collection has to give, and then ask for it with a scope."""
    prober = retriever.prober
    prober.require_search()
    if not takes_scope(prober):
        raise NotChecked("needs a retriever that takes scope")
    most = min(_SCOPED_SEARCHES, (prober.log.room - _TRIED_VERY_DEEP) // 3)
    if most < 1:
        raise NotChecked(TOO_FEW_CALLS)
    due = _hits_due(retriever, most)
    if not due:
        raise NotChecked(f"needs hits with collections; {how_to_give_collections(prober.dataset.corpus)}")
    returned = {request: len(each.hits) for request, each in zip(due, prober.probe(list(due), {}), strict=True)}
    short = [request for request in due if returned[request] < due[request]]
    of_all = f"of {count(len(due), 'scoped search')}"
    # An approximate index may fall a little short now and then.
    if len(short) < len(due) / 3 and sum(returned[request] <= due[request] / 2 for request in short) < 2:
        return [fine(f"{len(due) - len(short)} {of_all} came back full")]
    worst = max(short, key=lambda request: due[request] - returned[request])
    lines = [
        f"{len(short)} {of_all} returned fewer hits than the scope has",
        f'e.g. "{excerpt(worst.query, 60)}" in {", ".join(worst.scope or ())} returned {returned[worst]}; '
        f"a deep search finds {due[worst]} or more there",
    ]
    remedy = "filter first, with where(..., prefilter=True)" if prober.databases() else None
    return [proven(retriever, Cause.LATE_FILTER, *lines, remedy=remedy)]


@observation(2 * _BAITS)
def _leaks(subject: Subject) -> tuple[list[tuple[_Bait, Hit]], int, int]:
    """The hits that break their request's rule; the number of hits that could be checked; and of those that not."""
    prober = subject.prober
    baits = {bait.request: bait for bait in _baits(subject.whole)}
    trials = subject.ask([(None, request) for request in baits])
    if not trials:
        raise NotChecked(NEEDS_ANSWERS if prober.log.room else TOO_FEW_CALLS)
    leaks = []
    unknown = 0
    for trial in trials:
        bait = baits[trial.request]
        for hit in trial.hits:
            passage = prober.passages.by_id.get(hit.id)
            # Where both name a collection, the hit's counts.
            items: list[Hit | Passage] = (
                [hit] if passage is None or bait.rule.keys() == {"collection"} else [hit, passage]
            )
            if all(value_of(item, key) is None for item in items for key in bait.rule):
                unknown += 1
            elif any(_breaks(item, bait.rule) for item in items):
                leaks.append((bait, hit))
    return leaks, sum(len(trial.hits) for trial in trials) - unknown, unknown


def _baits(retriever: Subject) -> list[_Bait]:
    """A passage's opening draws it past a filter that only lowers scores. One rare word leaves a list to be padded."""
    prober = retriever.prober
    prober.require_search()
    confined = {(case.scope, case.passed): case for case in prober.dataset.cases if case.every_hit and case.passed}
    if not confined and not takes_scope(prober):
        raise NotChecked("needs a retriever that takes scope, or cases with passed fields and every_hit")
    # The survey asks the same queries where they belong, so a cache that ignores the scope has those answers.
    any_openings(retriever)
    passages = sample_passages(prober.passages, _BAITS, prober.seed)
    baits = []
    for passage, case in zip(passages, cycle(confined.values())):
        if _breaks(passage, case.every_hit):
            baits.append((passage, case.request, case.every_hit))
    names = prober.passages.collections if takes_scope(prober) else ()
    address = addressing(retriever)
    for number, passage in enumerate(passages):
        others = [name for name in names if name != passage.collection]
        if others and passage.collection and (passage in address.fields or not address.fields):
            scope = (others[number % len(others)],)
            baits.append((passage, address.request(passage, "").scoped(scope), {"collection": scope}))
    if not baits:
        remedy = "; give them to --rag-corpus" if prober.dataset.corpus is None else " in the corpus"
        raise NotChecked(f"needs passages of two collections or tenants{remedy}")
    chosen = []
    for passage, request, rule in prober.shuffled(baits, lambda bait: repr((bait[0].id, bait[1])))[:_BAITS]:
        for query in (opening_query(prober, passage), min(words(passage.text), key=prober.bm25.passages_with)):
            chosen.append(_Bait(request._replace(query=query), rule))
    return chosen


def _breaks(item: Hit | Passage, rule: _Rule) -> bool:
    values = {key: value_of(item, key) for key in rule}
    return any(
        value is not None and set(comparable_values(value)).isdisjoint(rule[key]) for key, value in values.items()
    )


def _hits_due(retriever: Subject, most: int) -> dict[Request, int]:
    """Some scoped requests, each with the fewest hits that it should return."""
    prober = retriever.prober
    k = prober.k
    # Scoped cases that came back short are the likeliest to show it.
    cut = [result for result in prober.any_results if result.case.scope and len(result.hits) < k]
    short = [result.case.request for result in prober.shuffled(cut, lambda result: result.case.id)[: most // 2]]
    requests = [*short, *(result.case.request for result in prober.sample)]
    requests = list(dict.fromkeys(requests or [trial.request for trial in survey(retriever).openings]))[:most]
    unscoped = [request.unscoped() for request in requests]

    due = {}
    if all(each.scope for each in requests) and not any(response.hits for response in prober.ask(unscoped, {})):
        # It rightly answers nobody without a scope. So each request is due what a deep one finds in its own.
        for request, deep in zip(requests, _deep_matches(prober, requests), strict=True):
            due[request] = min(k, len({hit.doc or hit.id for hit in deep}))
        return {request: number for request, number in due.items() if number}
    for request, deep, plain in zip(requests, _deep_matches(prober, unscoped), prober.probe(unscoped, {}), strict=True):
        matches = Counter(name for _, name in {(hit.id, hit.collection) for hit in deep} if name)
        if not matches:
            continue
        near_top = Counter(hit.collection for hit in deep[: 5 * k])
        hardest = min(matches, key=lambda name: (near_top[name] - min(matches[name], k), name))
        scope = request.scope if request.scope and request in short else (hardest,)
        # A retriever that drops near-duplicates returns fewer than k with no scope too, and by no fixed number.
        full = k if len(plain.hits) >= min(k, len(deep)) else min(1, len(plain.hits))
        due[request.scoped(scope)] = min(full, sum(matches[name] for name in scope))
    return due


def _deep_matches(prober: Prober, requests: Sequence[Request]) -> list[list[Hit]]:
    """The hits of a very deep search for each request, less those that match nothing and only pad the list."""
    depth = deep_k(prober.settings, prober.k, _VERY_DEEP)
    # An error for every query is a limit on k, and one for only some of them is a fault.
    if all(response.error for response in prober.ask(requests[:_TRIED_VERY_DEEP], {"k": depth})):
        depth = prober.deep_k
    if depth < _VERY_DEEP:
        reason = "since the retriever allows no deeper request"
        prober.log.missing.append(f"a filter that is applied after a cut at {depth} hits or more, {reason}")
    matches = []
    for request, response in zip(requests, prober.probe(requests, {"k": depth}, DEEP), strict=True):
        hits = [hit for hit in prober.completed(response.hits) if hit.score != 0]
        corpus = prober.dataset.corpus
        if corpus is not None and all(hit.score is None for hit in hits):
            scores = prober.bm25.scores(request.query)
            hits = [hit for hit in hits if hit.id not in corpus.positions or scores[corpus.positions[hit.id]]]
        matches.append(hits)
    return matches
