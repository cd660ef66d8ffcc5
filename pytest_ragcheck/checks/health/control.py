"""A retriever that is far worse than plain BM25 on the same passages."""

from collections.abc import Iterator

from ...model.causes import Cause
from ...model.verdicts import NotChecked, Verdict
from ...running.results import answerable, mean_of
from ...scoring.measures import headline
from .branch_runs import with_hits
from .control_runs import comparable_hits, far_under
from .findings import fault, fine
from .inspection import Inspection
from .losses import require_enough
from .probes import NEEDS_CASES, NEEDS_CORPUS

_MOST_CASES = 500


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Score plain BM25 on the answerable cases. It gives as many hits as the retriever did, and of the same kind."""
    if not inspection.dataset.cases:
        raise NotChecked(NEEDS_CASES)
    if inspection.dataset.corpus is None:
        raise NotChecked(NEEDS_CORPUS)
    results = inspection.shuffled(answerable(inspection.results), lambda result: result.case.id)[:_MOST_CASES]
    require_enough(results, inspection)
    # An answer that is cut short is a matter for empty_answers.
    control = []
    for result, hits in zip(results, comparable_hits(inspection, results), strict=True):
        control.append(with_hits(result, hits[: len(result.hits)]))

    loss = far_under(control, results, inspection.k)
    if loss is None:
        measure = headline(inspection.k)
        yield fine(f"{measure} is {mean_of(measure, results):.3f}, and plain BM25 has {mean_of(measure, control):.3f}")
        return
    yield fault(
        f"the retriever has {loss.measure} {loss.worse:.3f}; "
        f"plain BM25 on the same passages has {loss.better:.3f} (n={len(results)})",
        loss.example,
        "several causes fit: a scoring function that ignores how rare a word is, a boost that drowns the match, "
        "a model that does not suit these texts, or a branch or reranker that does harm",
        causes=[Cause.WEAK_SCORING, Cause.OTHER_MODEL, Cause.FUSION],
    )
