"""A top k that is clearly better or worse when many more hits are asked for; and a retriever that ignores k."""

from collections.abc import Iterator, Sequence

from ...core.hits import Hit
from ...core.verdicts import NotChecked, Verdict
from ...evaluation.results import Result, answerable, mean_of
from ...measures.measures import Measure
from .branch_runs import by_merit
from .causes import Cause
from .findings import advice, fault, fine
from .losses import clear_loss, is_enough, require_enough_of_sample
from .own_words import ask_for, opening_query
from .prober import Prober
from .probes import DEEP, TOO_FEW_CALLS
from .recognizing import rank_of
from .shares import is_clearly_over
from .survey import easily_found

# If a deep request changes the top k of none of this many cases, the rest are not asked.
_FIRST_CASES = 30
_FEWEST_ALIKE = 3
_MANY_GONE = 0.2
_PASSAGES = 20
_FEWEST_PASSAGES = 6
_ORDINARY_FALLS = 0.05


def check(prober: Prober) -> Iterator[Verdict]:
    """Ask the sample's queries again for many more hits, and compare the two runs."""
    prober.require_search()
    if not prober.dataset.cases:
        yield _with_own_words(prober)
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
    yield _compare_top_k(prober, by_merit(answerable(shallow)), by_merit(answerable(deep)))


def _with_own_words(prober: Prober) -> Verdict:
    """With no cases: a passage that its first words put near the top must stay in the top k of a deep request."""
    trials = easily_found(prober)[:_PASSAGES]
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
