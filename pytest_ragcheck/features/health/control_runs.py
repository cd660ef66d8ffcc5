"""Cases as plain BM25 answers them."""

from collections.abc import Sequence

from ...core.hits import Hit
from ...evaluation.results import Result
from .branch_runs import with_hits
from .losses import Loss, clear_loss
from .prober import Prober

# Tokenizers and parameters move BM25 by a few points, and a good model may be somewhat under it on some texts.
_FAR_UNDER = 0.1
_SURELY_UNDER = 0.05
_FEWEST_RANKINGS = 10
# How much deeper the control looks for k different documents.
_DEEPER = 10


def control_hits(prober: Prober, result: Result, k: int) -> list[Hit]:
    """The control's hits for a case, within its scope. It knows nothing of passed fields, which can only harm it."""
    return prober.control.hits(result.case.query, k, result.case.scope)


def control_results(prober: Prober, results: Sequence[Result]) -> list[Result]:
    """The same cases' results from the control."""
    return [with_hits(result, control_hits(prober, result, result.k)) for result in results]


def comparable_hits(prober: Prober, results: Sequence[Result]) -> list[list[Hit]]:
    """The control's hits for each case. If the retriever keeps one hit of each document, so does the control."""
    if not _has_one_per_document(prober, results):
        return [control_hits(prober, result, result.k) for result in results]
    rankings = []
    for result in results:
        # The retriever's own choice from a document stands, so that a second hit of it cannot fill a slot.
        own = {_document_of(prober, hit): hit for hit in result.hits}
        firsts: dict[str, Hit] = {}
        for hit in control_hits(prober, result, _DEEPER * result.k):
            document = _document_of(prober, hit)
            firsts.setdefault(document, own.get(document, hit))
        rankings.append(list(firsts.values())[: result.k])
    return rankings


def _document_of(prober: Prober, hit: Hit) -> str:
    passage = prober.corpus.by_id.get(hit.id)
    if passage is None:
        return hit.doc or hit.id
    return passage.doc or passage.unit


def _has_one_per_document(prober: Prober, results: Sequence[Result]) -> bool:
    for result in results:
        if len({_document_of(prober, hit) for hit in result.hits}) < len(result.hits):
            return False
    return sum(len(result.hits) > 1 for result in results) >= _FEWEST_RANKINGS


def far_under(control: Sequence[Result], results: Sequence[Result], k: int) -> Loss | None:
    """A large loss against the control, of which a good part is beyond doubt."""
    return clear_loss(control, results, k, _SURELY_UNDER, at_least=_FAR_UNDER)
