"""A result as a report has it: with each passage's title, its text cut short, and neither if passages are hidden."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.cases import Gold
from ..core.corpus import Corpus
from ..core.hits import Hit, Hits
from ..core.redaction import hides_passages
from ..core.verdicts import Why
from ..gold.locating import Locator
from ..measures.measures import Measure
from ..readers.baseline import label_of
from ..report.data import TEXT_LENGTH, CaseReport, CaseStatus, OtherRanking
from .results import Result
from .rules import faults, stale_gold


def case_report(
    result: Result, fails: str | None, locator: Locator | None, why: Why | None, measures: Sequence[Measure] = ()
) -> CaseReport:
    """A case's entry in the report, with the outcome that was decided for it."""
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
        hits=_reported_hits(result),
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
        long_texts=_long_texts(result.hits),
    )


def other_ranking(result: Result, with_hits: bool) -> OtherRanking:
    """A variant's result, for the entry of its case."""
    ranks = tuple(result.gold_ranks.values())
    if not with_hits:
        return OtherRanking(ranks, error=result.error)
    return OtherRanking(ranks, _reported_hits(result), result.judged.pieces, result.error)


def _gold_passages(result: Result, locator: Locator | None) -> tuple[Hit | None, ...]:
    """For each relevant entry that was not found, the corpus's first passage of it. The others are among the hits."""
    passages: list[Hit | None] = []
    for entry, rank in result.gold_ranks.items():
        if rank is not None or locator is None or not locator(entry):
            passages.append(None)
            continue
        passage = locator(entry)[0]
        hit = Hit(passage.id, None, passage.text, passage.doc, passage.collection, page=passage.page)
        passages.append(_as_reported(hit, result.corpus))
    return tuple(passages)


def status_of(result: Result, stale: Sequence[Gold]) -> CaseStatus:
    """What came of the case, given the gold of it that is missing from the corpus."""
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


def _long_texts(hits: Hits) -> dict[int, str]:
    if hides_passages():
        return {}
    return {rank: hit.text for rank, hit in enumerate(hits, 1) if hit.text and len(hit.text) >= TEXT_LENGTH}


def _reported_hits(result: Result) -> Hits:
    return Hits([_as_reported(hit, result.corpus) for hit in result.hits])


def _as_reported(hit: Hit, corpus: Corpus | None) -> Hit:
    if hides_passages():
        return replace(hit, text=None, explanation=None, metadata={})
    text = hit.text and hit.text[:TEXT_LENGTH]
    metadata = hit.metadata
    passage = corpus.by_id.get(hit.id) if corpus is not None else None
    title = (hit.title if metadata else None) or (passage and passage.title)
    if title:
        metadata = {**metadata, "title": title[:TEXT_LENGTH]}
    elif text == hit.text:
        return hit
    return Hit(hit.id, hit.score, text, hit.doc, hit.collection, hit.explanation, hit.page, metadata)
