"""A top k that is clearly better or worse when many more hits are asked for; and a retriever that ignores k."""

from collections.abc import Iterator, Sequence

from ...model.causes import Cause
from ...model.hits import Hit
from ...model.verdicts import NotChecked, Verdict
from ...running.results import Result, answerable, mean_of
from ...scoring.measures import Measure
from .branch_runs import by_merit
from .findings import advice, fault, fine
from .inspection import Inspection
from .losses import clear_loss, is_enough, require_enough_of_sample
from .own_words import ask_for, opening_query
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


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Ask the sample's queries again for many more hits, and compare the two runs."""
    inspection.require_search()
    if not inspection.dataset.cases:
        yield _with_own_words(inspection)
        return
    asked = inspection.sample[: inspection.room_to_compare()]
    if not asked:
        raise NotChecked(TOO_FEW_CALLS)
    shallow, deep = _both_depths(inspection, asked[:_FIRST_CASES])
    if not _same_top(shallow, deep) or not is_enough(answerable(shallow)):
        shallow, deep = _both_depths(inspection, asked)
    if inspection.profile.limits:
        # Such an object is called as it is, and own_limit judges its limits.
        _note_fixed_limit(inspection, deep)
    else:
        finding = _ignores_k(inspection, shallow, deep)
        if finding is not None:
            yield finding
    yield _compare_top_k(inspection, by_merit(answerable(shallow)), by_merit(answerable(deep)))


def _with_own_words(inspection: Inspection) -> Verdict:
    """With no cases: a passage that its first words put near the top must stay in the top k of a deep request."""
    trials = easily_found(inspection)[:_PASSAGES]
    if inspection.log.room < min(_FEWEST_PASSAGES, len(trials)):
        raise NotChecked(TOO_FEW_CALLS)
    queries = {trial.passage: opening_query(inspection, trial.passage) for trial in trials}
    answers = ask_for(inspection, queries, kind=DEEP, k=inspection.deep_k)
    if not answers:
        raise NotChecked(f"needs answers to {DEEP.what}")
    k = max(inspection.k, len(trials[0].hits))
    fallen = [passage for passage, hits in answers.items() if not rank_of(passage, hits[:k], inspection.passages)]
    summary = f"{len(fallen)} of {len(answers)} passages leave the top {k} when {inspection.deep_k} hits are asked for"
    if not is_clearly_over(len(fallen), len(answers), _ORDINARY_FALLS):
        return fine(summary)
    pairs = [(trial.hits, answers[trial.passage]) for trial in trials if trial.passage in answers]
    causes, remedy = _why_it_falls(pairs)
    return fault(f"recall falls with depth: {summary}", f"e.g. {fallen[0].id}", remedy, causes=causes)


def _both_depths(inspection: Inspection, results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    return inspection.rerun(results, {}), inspection.rerun(results, {"k": inspection.deep_k}, DEEP)


def _same_top(shallow: Sequence[Result], deep: Sequence[Result]) -> bool:
    return all(few.ids == many.ids[: few.k] for few, many in zip(shallow, deep, strict=True))


def _note_fixed_limit(inspection: Inspection, deep: Sequence[Result]) -> None:
    longest = max(len(result.hits) for result in deep)
    for limit in inspection.profile.limits:
        if not limit.can_be_raised and longest <= limit.value < inspection.deep_k:
            inspection.log.missing.append(f"ranks past {limit.value}, since {limit.place} cannot be overridden by k")


def _ignores_k(inspection: Inspection, shallow: Sequence[Result], deep: Sequence[Result]) -> Verdict | None:
    k = inspection.k
    for result in shallow:
        if result.response.surplus:
            return advice(f"the retriever ignores k: asked for {k} hits, it gave case {result.case.id} more; pass k on")

    lengths = {len(result.hits) for result in deep}
    if len(lengths) > 1:
        return None
    (length,) = lengths
    # A small corpus may have no more to give, and a query or two may match no more.
    is_no_chance = len(deep) >= _FEWEST_ALIKE or length == k
    if 0 < length <= k and inspection.known_ids > max(2 * length, k) and is_no_chance:
        return advice(
            f"the retriever ignores k: asked for {inspection.deep_k} hits, it always gives {length}; pass k on"
        )
    return None


def _compare_top_k(inspection: Inspection, shallow: Sequence[Result], deep: Sequence[Result]) -> Verdict:
    require_enough_of_sample(inspection, shallow)
    k = inspection.k
    deep_k = inspection.deep_k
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
