"""An object whose own limit is under k, so that production gets fewer hits than were scored."""

from collections.abc import Iterator

from ...core.description import Limit
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count, first_lines
from ...evaluation.results import Result, answerable, mean_of
from ...measures.measures import Measure
from .causes import Cause
from .findings import fault, fine
from .prober import Prober

_MOST_SHOWN = 5
_FEWEST_CASES = 5
# A request this deep raises a limit that comes before a filter far enough to show what it cut.
_DEEP = 10_000
_MOST_RERUNS = 20


def check(prober: Prober) -> Iterator[Verdict]:
    """Set each limit that the retriever tells of against k."""
    limits = prober.limits()
    k = prober.k
    if not limits:
        raise NotChecked("needs a library's object with a limit of its own, or limits in rag_describe")
    short = [limit for limit in limits if limit.value < k and not limit.is_everything]
    if not short:
        lowest = min(limits, key=lambda limit: limit.value)
        cut = _cut_before_filter(prober, [limit for limit in limits if limit.is_before_filter])
        if cut is not None:
            yield cut
            return
        yield from _unseen_limit(prober)
        yield fine(f"no limit keeps hits out of the top {k}; the lowest is {lowest.value}, {lowest.place}")
        return

    short.sort(key=lambda limit: limit.value)
    lines = first_lines([f"{limit.place} is {limit.value}, which is under k={k}" for limit in short], _MOST_SHOWN)
    lines += _effect(prober, short)
    lowest_value = short[0].value
    lines.append(f"set that to {k} or more in your code, or test what it returns with --rag-k={lowest_value}")
    lines.append("if one part is meant to give fewer, call the object from a function, which is tested as it is")
    yield fault(*lines, causes=[Cause.LIMIT])


def _cut_before_filter(prober: Prober, limits: list[Limit]) -> Verdict | None:
    """Candidates that are counted before a filter may leave fewer than k hits. More candidates show if they did."""
    if not limits:
        return None
    short = [result for result in prober.any_results if len(result.hits) < prober.k and not result.error]
    for limit in limits if short else ():
        if not limit.can_be_raised:
            cases = f"the {count(len(short), 'case')} with fewer than {prober.k} hits"
            prober.log.missing.append(f"whether {limit.place}, which comes before the filter, cut {cases}")
    for result in short[: min(_MOST_RERUNS, prober.room_to_compare())]:
        (deeper,) = prober.rerun([result], {"k": _DEEP})
        if len(deeper.hits) > len(result.hits):
            got = f"case {result.case.id} got {count(len(result.hits), 'hit')}"
            return fault(
                f"{limits[0].place} is {limits[0].value}, and the filter is applied to only those candidates",
                f"{got}, and gets {min(len(deeper.hits), prober.k)} with more candidates",
                "raise fetch_k in your code, or use a store that filters as it searches",
                causes=[Cause.LIMIT],
            )
    return None


def _unseen_limit(prober: Prober) -> Iterator[Verdict]:
    """A function in a chain, or an attribute of another name, may cut the hits too."""
    results = prober.any_results
    most = max((len(result.hits) for result in results), default=0)
    if not 0 < most < prober.k or prober.known_ids <= 2 * most:
        return
    is_confined = any(result.case.scope or result.case.passed for result in results)
    if is_confined or len(results) < _FEWEST_CASES or any(len(result.hits) < most for result in results):
        prober.log.missing.append(f"limits that cannot be seen; no case got more than {count(most, 'hit')}")
    else:
        yield fault(
            f"each of {len(results)} cases got exactly {count(most, 'hit')}, so a limit that cannot be seen is under k",
            f"look for a slice or a cut-off in your own steps, or test what it returns with --rag-k={most}",
            causes=[Cause.LIMIT],
        )


def _effect(prober: Prober, short: list[Limit]) -> list[str]:
    """Whether the measures are those of production and, if they are not, what production gets."""
    try:
        sample = prober.sample
    except NotChecked:
        # Every case met an error, and the finding stands without figures.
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
