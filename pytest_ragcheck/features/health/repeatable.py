"""The check `repeatable`: different answers to the same query."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from ...core.corpus import Corpus
from ...core.hits import Hit, Request, Response
from ...core.naming import distinct_names
from ...core.verdicts import NotChecked
from ...core.wording import count, excerpt
from ...evaluation.results import Result
from .findings import Cause, Finding, advice, fine, proven
from .prober import Prober
from .probes import TOO_FEW_CALLS, probe_error
from .subjects import Subject, observation
from .survey import survey

_QUERIES = 16
# Calls that run side by side may disturb each other in the same way each time, which only a call on its own shows.
_ASKED_ALONE = 3
_ROUNDING = 1e-5
# An index that has settled gives the same answers this many more times.
_CONFIRMATIONS = 2
_CONFIRMED_QUERIES = 6
_FRESH_QUERIES = 2
# Rows that arrive late push out some of the first answer's hits. An answer to another query shares none.
_FEWEST_KEPT = 0.2

_Answers = Mapping[Request, Response]


@observation(48)
def check_repeatable(retriever: Subject) -> list[Finding]:
    """Ask a few queries a second time. If the answers differ, ask again, to see whether they have settled."""
    prober = retriever.prober
    prober.require_search()
    first = _first_answers(retriever)
    if not first:
        raise NotChecked(TOO_FEW_CALLS)
    second = _second_answers(prober, first)
    if any(response.error for response in second.values()):
        # A service that has stopped answering gives no other answer.
        prober.log.errors.setdefault(None, probe_error(list(second), list(second.values()), "the same request", None))
        second = {request: response for request, response in second.items() if not response.error}
    changes = _changes(first, second)
    if not changes:
        return [fine(f"{count(len(second), 'query')} got the same answer when asked again")]
    request = changes[0]
    change = _what_changed(first[request].hits, second[request], prober.dataset.corpus)
    lines = [
        f"{len(changes)} of {count(len(first), 'query')} got another answer when asked again",
        f'e.g. "{excerpt(request.query, 60)}" {change}',
    ]
    changed = {request: second[request] for request in changes}
    if _may_have_grown(prober, first, changed) and _has_settled(prober, changed):
        remedy = "the answers then stayed the same, so the index was still settling; wait for it before the run"
        return [advice(*lines, remedy)]
    return [proven(retriever, Cause.UNSTABLE, *lines)]


def _first_answers(retriever: Subject) -> _Answers:
    """The answers to some cases or, in a run with none, to some of the survey's probes."""
    prober = retriever.prober
    requests = [result.case.request for result in prober.sample]
    requests = requests or [trial.request for trial in survey(retriever).openings]
    requests = requests[: min(_QUERIES, prober.log.room // (1 + (prober.has_probe_options or not prober.sample)))]
    return dict(zip(requests, prober.probe(requests, {}), strict=True))


def _second_answers(prober: Prober, first: _Answers) -> _Answers:
    """A few are asked alone. If those are unchanged, the rest may be asked side by side."""
    requests = list(first)
    alone = _ask_again(prober, requests[:_ASKED_ALONE], 2)
    rest = requests[_ASKED_ALONE:]
    if _changes(first, alone):
        return {**alone, **_ask_again(prober, rest, 2)}
    return {**alone, **dict(zip(rest, prober.repeat(rest, 2), strict=True))}


def _ask_again(prober: Prober, requests: Sequence[Request], time: int) -> _Answers:
    """Another response to each request, asked one call at a time."""
    return {request: prober.repeat([request], time)[0] for request in requests}


def _changes(first: _Answers, second: _Answers) -> list[Request]:
    """The requests whose second answer is an error, or has other hits than the first."""
    changes = []
    for request, again in second.items():
        hits = first[request].hits
        has_other_ids = [hit.id for hit in hits] != [hit.id for hit in again.hits]
        if again.error or (has_other_ids and not _only_rounding(hits, again.hits)):
            changes.append(request)
    return changes


def _may_have_grown(prober: Prober, first: _Answers, changed: _Answers) -> bool:
    """Whether the new answers keep some of the old hits, and most cases keep their gold."""
    kept = []
    for request, again in changed.items():
        old = {hit.id for hit in first[request].hits}
        if len(again.hits) < len(first[request].hits):
            return False
        if old:
            kept.append(len(old.intersection(hit.id for hit in again.hits)) / len(old))
    if kept and fmean(kept) < _FEWEST_KEPT:
        return False
    lost = 0
    for result in prober.sample:
        later = changed.get(result.case.request)
        if later and result.rank and not Result.of(result.case, later, result.k, result.corpus).rank:
            lost += 1
    return lost <= len(changed) / 4


def _has_settled(prober: Prober, changed: _Answers) -> bool:
    """Whether the answers have stopped changing. Later ones must match the third, as the second may be early."""
    room = max(0, prober.log.room - 2 * _FRESH_QUERIES)
    requests = list(changed)[: min(_CONFIRMED_QUERIES, room // (_CONFIRMATIONS + 1))]
    if not requests:
        return False
    third = _ask_again(prober, requests, 3)
    if any(response.error for response in third.values()):
        return False
    for time in range(4, 4 + _CONFIRMATIONS):
        if _changes(third, _ask_again(prober, requests, time)):
            return False
    # A faulty cache also changes an answer once and for all, but it goes on doing so to new queries.
    fresh = [request._replace(query=f"{request.query} {request.query}") for request in requests[:_FRESH_QUERIES]]
    first = _ask_again(prober, fresh, 1)
    answered = [request for request in fresh if not first[request].error]
    return not _changes(first, _ask_again(prober, answered, 2))


def _what_changed(hits: Sequence[Hit], again: Response, corpus: Corpus | None) -> str:
    """The first rank at which a second answer differs from the first."""
    for rank, (first, second) in enumerate(zip(hits, again.hits, strict=False), 1):
        if first.id != second.id:
            before, after = distinct_names([first, second], corpus)
            return f"had {before} at rank {rank}, and then {after}"
    return f"had {count(len(hits), 'hit')}, and then {len(again.hits):,}"


def _only_rounding(first: Sequence[Hit], second: Sequence[Hit]) -> bool:
    """A batch and a single call may round differently, and so swap hits that all but tie."""
    if len(first) != len(second):
        return False
    any_score_moved = False
    for before, after in zip(first, second, strict=True):
        if before.score is None or after.score is None:
            return False
        if not math.isclose(before.score, after.score, rel_tol=_ROUNDING):
            return False
        if before.score != after.score:
            any_score_moved = True
    return any_score_moved
