"""Gold that a deep request ranks in the top k and a request for k loses; and a retriever that ignores k."""

from collections.abc import Iterator

from ...model.verdicts import NotChecked, Verdict
from ...running.results import answerable, mean_of
from ...scoring.measures import Measure
from .findings import advice, fault, fine
from .inspection import Inspection
from .losses import FEWEST_CASES, clear_loss


def check(inspection: Inspection) -> Iterator[Verdict]:
    inspection.require_search()
    k, asked = inspection.k, inspection.sample
    deep = inspection.rerun(asked, {"k": inspection.deep_k})
    most = max(len(each.hits) for each in deep)
    if surplus := next((each for each in asked if each.response.surplus), None):
        yield advice(f"the retriever ignores k: asked for {k} hits, it gave case {surplus.case.id} more; pass k on")
    elif 0 < most <= k and all(len(each.hits) == most for each in deep) and inspection.known_ids > 2 * most:
        yield advice(f"the retriever ignores k: asked for {inspection.deep_k} hits, it always gives {most}; pass k on")
    shallow, deep = answerable(asked), answerable(deep)
    if len(shallow) < FEWEST_CASES:
        raise NotChecked(f"needs {FEWEST_CASES} answerable cases or more to tell a loss from chance")
    if loss := clear_loss(deep, shallow, k):
        yield fault(
            f"{loss.measure} is {loss.better:.3f} when {inspection.deep_k} hits are asked for, "
            f"and {loss.worse:.3f} when {k} are (n={len(deep)})",
            loss.example,
            "candidates are cut before they are fused, filtered or reranked; take a fixed, deeper number of them",
        )
    else:
        recall = Measure("R", k)
        at_k, at_depth = mean_of(recall, shallow), mean_of(recall, deep)
        yield fine(
            f"{recall} is {at_k:.3f} when {k} hits are asked for, and {at_depth:.3f} when {inspection.deep_k} are"
        )
