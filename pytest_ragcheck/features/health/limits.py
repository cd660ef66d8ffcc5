"""The invariants of how many hits are fetched: an object's own limit is not under k, and pages do not repeat."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.description import Limit
from ...core.naming import case_name
from ...core.verdicts import NotChecked
from ...core.wording import count, excerpt, first_lines
from ...evaluation.results import Result, answerable, mean_of
from ...measures.measures import Measure
from .chance import is_clearly_over
from .findings import Cause, Finding, advice, fine, proven
from .prober import Prober
from .probes import NEEDS_ANSWERS, deep_k
from .subjects import Subject, observation
from .survey import any_openings
from .trials import questions

_MOST_SHOWN = 5
_FEWEST_CASES = 5
# A request this deep raises a limit that comes before a filter far enough to show what it cut.
_PAST_ANY_FILTER = 10_000
_MOST_RERUNS = 20


@observation(100)
def check_own_limit(retriever: Subject) -> list[Finding]:
    """Set each limit that the retriever tells of against k."""
    prober = retriever.prober
    limits = sorted(prober.limits(), key=lambda limit: limit.value)
    k = prober.k
    if not limits:
        raise NotChecked("needs a library's object with a limit of its own, or limits in rag_describe")
    short = [limit for limit in limits if limit.value < k and not limit.is_everything]
    if not short:
        cut = list(_cut_before_filter(retriever, [limit for limit in limits if limit.is_before_filter]))
        passed = fine(f"no limit keeps hits out of the top {k}; the lowest is {limits[0].value}, {limits[0].place}")
        return cut or [*_unseen_limit(retriever), passed]
    lines = first_lines([f"{limit.place} is {limit.value}, which is under k={k}" for limit in short], _MOST_SHOWN)
    remedy = (
        f"set that to {k} or more in your code, or test what it returns with --rag-k={short[0].value}; "
        "if one part is meant to give fewer, call the object from a function, which is tested as it is"
    )
    return [proven(retriever, Cause.LIMIT, *lines, *_effect_of_limits(prober, short), remedy=remedy)]


@observation(36)
def check_paging(retriever: Subject) -> list[Finding]:
    """Ask for a first and a second page. A hybrid may move a few hits between them, but no more."""
    prober = retriever.prober
    prober.require_search()
    if not prober.profile.takes_offset or prober.k < 2:
        raise NotChecked("needs a retriever that takes offset, and a k of 2 or more")
    size = prober.k // 2
    long = [trial for trial in [*questions(retriever), *any_openings(retriever)] if len(trial.hits) >= 2 * size]
    long = long[: prober.log.room // 3]
    pages = [replace(retriever, options={"offset": offset}).ask_again(long, size) for offset in (0, size)]
    trios = list(zip(*pages, retriever.ask_again(long, 2 * size), strict=False))
    if not trios:
        raise NotChecked(NEEDS_ANSWERS)
    repeats = [len(set(first.ids) & set(second.ids)) for first, second, _ in trios]
    worst = trios[repeats.index(max(repeats))][0]
    example = f'e.g. page 2 of "{excerpt(worst.request.query, 60)}" repeats {max(repeats)} of the {size} hits of page 1'
    wrong = sum(len(set(second.ids) & set(both.ids[size:])) < size / 2 for _, second, both in trios)
    if is_clearly_over(wrong, len(trios), 0.15):
        seen = f"page 2 is not the second half of one longer search for {wrong} of {len(trios)} queries"
        return [proven(retriever, Cause.PAGING, seen, example)]
    if any(repeats):
        seen = f"{sum(repeats)} of {len(trios) * size} hits of a second page were on the first too"
        return [advice(seen, example, "break ties by id, and rank the same number of candidates for every page")]
    return [fine(f"two pages equal one longer search for {count(len(trios), 'query')}")]


def _cut_before_filter(retriever: Subject, limits: list[Limit]) -> Iterator[Finding]:
    """Candidates that are counted before a filter may leave fewer than k hits. More candidates show if they did."""
    prober = retriever.prober
    short = [result for result in prober.any_results if len(result.hits) < prober.k] if limits else []
    for limit in limits if short else ():
        if not limit.can_be_raised:
            cases = f"the {count(len(short), 'case')} with fewer than {prober.k} hits"
            prober.log.missing.append(f"whether {limit.place}, which comes before the filter, cut {cases}")
    for result in short[: min(_MOST_RERUNS, prober.room_to_compare())]:
        (deeper,) = prober.rerun([result], {"k": deep_k(prober.settings, prober.k, _PAST_ANY_FILTER)})
        if len(deeper.hits) > len(result.hits):
            got = f"case {case_name(result.case)} got {count(len(result.hits), 'hit')}"
            yield proven(
                retriever,
                Cause.LIMIT,
                f"{limits[0].place} is {limits[0].value}, and the filter is applied to only those candidates",
                f"{got}, and gets {min(len(deeper.hits), prober.k)} with more candidates",
                remedy="raise that in your code, or use a store that filters as it searches",
            )
            return


def _unseen_limit(retriever: Subject) -> Iterator[Finding]:
    """A function in a chain, or an attribute of another name, may cut the hits too."""
    prober = retriever.prober
    trials = questions(retriever)
    most = max((len(trial.hits) for trial in trials), default=0)
    if not 0 < most < prober.k or prober.known_ids <= 2 * most:
        return
    is_confined = any(trial.request.scope or trial.request.fields for trial in trials)
    if is_confined or len(trials) < _FEWEST_CASES or any(len(trial.hits) < most for trial in trials):
        prober.log.missing.append(f"limits that cannot be seen; no case got more than {count(most, 'hit')}")
    else:
        seen = (
            f"each of {len(trials)} queries got exactly {count(most, 'hit')}, so a limit that cannot be seen is under k"
        )
        remedy = f"look for a slice or a cut-off in your own steps, or test what it returns with --rag-k={most}"
        yield proven(retriever, Cause.LIMIT, seen, remedy=remedy)


def _effect_of_limits(prober: Prober, short: list[Limit]) -> list[str]:
    """Whether the measures are those of production and, if they are not, what production gets."""
    try:
        sample = prober.sample
    except NotChecked:
        # Every case met an error, and the finding is given without figures.
        sample = []
    lowest = short[0].value
    # A retriever that states a limit may still heed k.
    heeds_k = len(prober.profile.limits) == 1 and any(len(result.hits) > lowest for result in sample)
    if heeds_k and not short[0].can_be_raised:
        return ["this run got more hits than that, so its measures are not those of production"]
    lines = []
    for limit in short[:_MOST_SHOWN]:
        if not limit.can_be_raised:
            lines.append(f"{limit.place} cannot be overridden by k, and was left as it is")
    if any(limit.can_be_raised for limit in short):
        lines.append("this run raised the limit on a copy, so its measures are not those of production")
        lines += _recall_as_it_is(prober, answerable(sample), lowest)
    return lines


def _recall_as_it_is(prober: Prober, raised: list[Result], lowest: int) -> list[str]:
    raised = prober.rerun(raised[: prober.room_to_compare()], {})
    if not raised:
        return []
    # Asked for no more than its lowest limit, the object is called as it is.
    unchanged = prober.rerun(raised, {"k": lowest})
    own = Measure("R", lowest)
    scored = Measure("R", prober.k)
    as_it_is = f"{own} {mean_of(own, unchanged):.3f}"
    return [f"as it is, it has {as_it_is}; this run has {scored} {mean_of(scored, raised):.3f} (n={len(raised)})"]
