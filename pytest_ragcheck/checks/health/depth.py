"""Gold that a deep request ranks in the top k and a request for k loses; and a retriever that ignores k."""

from collections.abc import Iterator, Sequence

from ...model.verdicts import Verdict
from ...running.results import Result, answerable, mean_of
from ...scoring.measures import Measure
from .findings import advice, fault, fine
from .inspection import Inspection
from .losses import clear_loss, require_enough
from .probes import DEEP


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Ask the sample's queries again for many more hits, and compare the two runs."""
    inspection.require_search()
    shallow = inspection.sample
    deep = inspection.rerun(shallow, {"k": inspection.deep_k}, DEEP)
    if inspection.profile.limits:
        # Such an object is called as it is, and own_limit judges its limits.
        _note_fixed_limit(inspection, deep)
    else:
        finding = _ignores_k(inspection, shallow, deep)
        if finding is not None:
            yield finding
    yield _compare_top_k(inspection, answerable(shallow), answerable(deep))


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
    # A small corpus may have no more to give.
    if 0 < length <= k and inspection.known_ids > 2 * length:
        return advice(
            f"the retriever ignores k: asked for {inspection.deep_k} hits, it always gives {length}; pass k on"
        )
    return None


def _compare_top_k(inspection: Inspection, shallow: Sequence[Result], deep: Sequence[Result]) -> Verdict:
    require_enough(shallow)
    k = inspection.k
    deep_k = inspection.deep_k
    loss = clear_loss(deep, shallow, k)
    if loss is not None:
        return fault(
            f"{loss.measure} is {loss.better:.3f} when {deep_k} hits are asked for, "
            f"and {loss.worse:.3f} when {k} are (n={len(deep)})",
            loss.example,
            "candidates are cut before they are fused, filtered or reranked; take a fixed, deeper number of them",
        )
    recall = Measure("R", k)
    at_k = mean_of(recall, shallow)
    at_depth = mean_of(recall, deep)
    return fine(f"{recall} is {at_k:.3f} when {k} hits are asked for, and {at_depth:.3f} when {deep_k} are")
