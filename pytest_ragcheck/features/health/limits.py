"""The checks of how many hits are fetched: `own_limit` and `depth`.

`own_limit` finds an object whose own limit is under k, so that production gets fewer hits than were scored. `depth`
finds a top k that is clearly better or worse when many more hits are asked for, and a retriever that ignores k.
"""

from collections.abc import Iterator, Sequence

from ...core.description import Limit
from ...core.hits import Hit
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count, first_lines
from ...evaluation.results import Result, answerable, mean_of
from ...measures.measures import Measure
from .comparisons import best_hits_first, clear_loss, is_clearly_over, is_enough, require_enough_of_sample
from .findings import Cause, advice, fault, fine
from .own_words import ask_for, opening_query
from .passages import rank_of
from .prober import Prober
from .probes import DEEP, TOO_FEW_CALLS
from .survey import easily_found

_MOST_SHOWN = 5
_FEWEST_CASES = 5
# A request this deep raises a limit that comes before a filter far enough to show what it cut.
_PAST_ANY_FILTER = 10_000
_MOST_RERUNS = 20

# If a deep request changes the top k of none of this many cases, the rest are not asked.
_FIRST_CASES = 30
_FEWEST_ALIKE = 3
_MANY_GONE = 0.2
_MOST_PASSAGES = 20
_FEWEST_PASSAGES = 6
_ORDINARY_FALLS = 0.05


def check_own_limit(prober: Prober) -> Iterator[Verdict]:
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
    lines += _effect_of_limits(prober, short)
    lowest_value = short[0].value
    lines.append(f"set that to {k} or more in your code, or test what it returns with --rag-k={lowest_value}")
    lines.append("if one part is meant to give fewer, call the object from a function, which is tested as it is")
    yield fault(*lines, causes=[Cause.LIMIT])


def check_depth(prober: Prober) -> Iterator[Verdict]:
    """Ask the sample's queries again for many more hits, and compare the two runs."""
    prober.require_search()
    if not prober.dataset.cases:
        yield _depth_with_own_words(prober)
        return
    asked = prober.sample[: prober.room_to_compare()]
    if not asked:
        raise NotChecked(TOO_FEW_CALLS)
    shallow, deep = _both_depths(prober, asked[:_FIRST_CASES])
    if not _same_top(shallow, deep) or not is_enough(answerable(shallow)):
        shallow, deep = _both_depths(prober, asked)
    if prober.profile.limits:
        # Such an object is called as it is, and own_limit judges its limits.
        _note_fixed_limit(prober, deep)
    else:
        finding = _ignores_k(prober, shallow, deep)
        if finding is not None:
            yield finding
    yield _compare_top_k(prober, best_hits_first(answerable(shallow)), best_hits_first(answerable(deep)))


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
        (deeper,) = prober.rerun([result], {"k": _PAST_ANY_FILTER})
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


def _depth_with_own_words(prober: Prober) -> Verdict:
    """The verdict with no cases: a passage that its first words find must stay in the top k of a deep request."""
    trials = easily_found(prober)[:_MOST_PASSAGES]
    if prober.log.room < min(_FEWEST_PASSAGES, len(trials)):
        raise NotChecked(TOO_FEW_CALLS)
    queries = {trial.passage: opening_query(prober, trial.passage) for trial in trials}
    answers = ask_for(prober, queries, kind=DEEP, k=prober.deep_k)
    if not answers:
        raise NotChecked(f"needs answers to {DEEP.what}")
    k = max(prober.k, len(trials[0].hits))
    fallen = [passage for passage, hits in answers.items() if not rank_of(passage, hits[:k], prober.passages)]
    summary = f"{len(fallen)} of {len(answers)} passages leave the top {k} when {prober.deep_k} hits are asked for"
    if not is_clearly_over(len(fallen), len(answers), _ORDINARY_FALLS):
        return fine(summary)
    pairs = [(trial.hits, answers[trial.passage]) for trial in trials if trial.passage in answers]
    causes, remedy = _why_it_falls(pairs)
    return fault(f"recall falls with depth: {summary}", f"e.g. {fallen[0].id}", remedy, causes=causes)


def _both_depths(prober: Prober, results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    return prober.rerun(results, {}), prober.rerun(results, {"k": prober.deep_k}, DEEP)


def _same_top(shallow: Sequence[Result], deep: Sequence[Result]) -> bool:
    return all(few.ids == many.ids[: few.k] for few, many in zip(shallow, deep, strict=True))


def _note_fixed_limit(prober: Prober, deep: Sequence[Result]) -> None:
    longest = max(len(result.hits) for result in deep)
    for limit in prober.profile.limits:
        if not limit.can_be_raised and longest <= limit.value < prober.deep_k:
            prober.log.missing.append(f"ranks past {limit.value}, since {limit.place} cannot be overridden by k")


def _ignores_k(prober: Prober, shallow: Sequence[Result], deep: Sequence[Result]) -> Verdict | None:
    k = prober.k
    for result in shallow:
        if result.response.surplus:
            return advice(f"the retriever ignores k: asked for {k} hits, it gave case {result.case.id} more; pass k on")

    lengths = {len(result.hits) for result in deep}
    if len(lengths) > 1:
        return None
    (length,) = lengths
    # A small corpus may have no more to give, and a query or two may match no more.
    is_no_chance = len(deep) >= _FEWEST_ALIKE or length == k
    if 0 < length <= k and prober.known_ids > max(2 * length, k) and is_no_chance:
        return advice(f"the retriever ignores k: asked for {prober.deep_k} hits, it always gives {length}; pass k on")
    return None


def _compare_top_k(prober: Prober, shallow: Sequence[Result], deep: Sequence[Result]) -> Verdict:
    require_enough_of_sample(prober, shallow)
    k = prober.k
    deep_k = prober.deep_k
    loss = clear_loss(deep, shallow, k)
    if loss is not None:
        return fault(
            f"{loss.measure} is {loss.better:.3f} when {deep_k} hits are asked for, "
            f"and {loss.worse:.3f} when {k} are (n={len(deep)})",
            loss.example,
            "candidates are cut before they are fused, filtered or reranked, or an approximate search is as narrow "
            "as k; take a fixed, deeper number of them",
            causes=[Cause.LIMIT, Cause.APPROXIMATE_INDEX],
        )
    loss = clear_loss(shallow, deep, k)
    if loss is not None:
        causes, remedy = _why_it_falls([(few.hits, many.hits) for few, many in zip(shallow, deep, strict=True)])
        return fault(
            f"recall falls with depth: {loss.measure} is {loss.better:.3f} when {k} hits are asked for, "
            f"and {loss.worse:.3f} when {deep_k} are (n={len(deep)})",
            loss.example,
            remedy,
            causes=causes,
        )
    recall = Measure("R", k)
    at_k = mean_of(recall, shallow)
    at_depth = mean_of(recall, deep)
    return fine(f"{recall} is {at_k:.3f} when {k} hits are asked for, and {at_depth:.3f} when {deep_k} are")


def _why_it_falls(pairs: Sequence[tuple[Sequence[Hit], Sequence[Hit]]]) -> tuple[list[Cause], str]:
    """Each pair is one query's short answer and its long one."""
    gone = 0
    for few, many in pairs:
        gone += len({hit.id for hit in few}.difference(hit.id for hit in many))
    if gone > _MANY_GONE * sum(len(few) for few, _ in pairs):
        remedy = "the best hits are not in the longer answer at all: look for a page or limit that cuts before a sort"
        return [Cause.LIMIT, Cause.LOST_ORDER], remedy
    remedy = (
        "a later step ranks worse than the search before it, and more candidates give it more say; "
        "check the reranker or the fusion, and any sort by another field"
    )
    return [Cause.LOST_ORDER, Cause.WEAK_SCORING, Cause.FUSION], remedy
