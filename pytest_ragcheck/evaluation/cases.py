"""Each case's entry in the report."""

from collections.abc import Sequence
from dataclasses import replace

from ..checks.cases import faults, stale_gold
from ..gold.locating import Locator
from ..model.gold import Gold
from ..model.hits import Hit, Hits
from ..model.misses import Why
from ..reports.contents import TEXT_LENGTH, CaseReport, CaseStatus
from ..running.results import Result
from ..scoring.measures import Measure
from ..text.redaction import hides_passages


def case_report(
    result: Result, fails: str | None, locator: Locator | None, why: Why | None, measures: Sequence[Measure] = ()
) -> CaseReport:
    """The result as the report holds it, with the outcome that was decided for it."""
    from ..readers.baseline import label_of

    case = result.case
    stale = stale_gold(case, locator)
    values = {}
    if not case.unanswerable:
        values = {str(measure): measure(result.judged) for measure in measures if measure.can_score(result.judged)}
    return CaseReport(
        id=case.id,
        origin=case.origin,
        tags=case.tags,
        group=case.group,
        query=case.query,
        gold=tuple(entry.as_shown() for entry in case.gold),
        label=label_of(case),
        status=status_of(result, stale),
        rank=result.rank,
        hits=Hits(map(_as_reported, result.hits)),
        measures=values,
        error=result.error,
        fails=fails,
        repeats=tuple(result.repeats),
        stale=tuple(entry.as_shown() for entry in stale),
        faults=tuple(faults(result)),
        gold_ranks=tuple(result.gold_ranks.values()),
        judged=result.judged,
        why=why,
        gold_passages=_gold_passages(result, locator),
    )


def _gold_passages(result: Result, locator: Locator | None) -> tuple[Hit | None, ...]:
    """For each relevant entry that was not found, the corpus's first passage of it. The others are among the hits."""
    passages: list[Hit | None] = []
    for entry, rank in result.gold_ranks.items():
        if rank is not None or locator is None or not locator(entry):
            passages.append(None)
            continue
        passage = locator(entry)[0]
        hit = Hit(passage.id, None, passage.text, passage.doc, passage.collection, page=passage.page)
        passages.append(_as_reported(hit))
    return tuple(passages)


def status_of(result: Result, stale: Sequence[Gold]) -> CaseStatus:
    """What came of the case, given the gold of it that the corpus lacks."""
    if result.error:
        return CaseStatus.ERROR
    if faults(result):
        return CaseStatus.FAILED
    if result.case.unanswerable:
        return CaseStatus.UNANSWERABLE
    if result.rank:
        return CaseStatus.FOUND
    if len(stale) == len(result.case.relevant):
        return CaseStatus.STALE
    return CaseStatus.MISSED


def _as_reported(hit: Hit) -> Hit:
    if hit.text is None:
        return hit
    if hides_passages():
        return replace(hit, text=None, explanation=None, metadata={})
    if len(hit.text) > TEXT_LENGTH:
        return replace(hit, text=hit.text[:TEXT_LENGTH])
    return hit
