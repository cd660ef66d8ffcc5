"""A case as the HTML report has it: its gold, and the rankings of this run, the baseline and the variants."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..core.cases import Gold
from ..core.hits import Hit
from ..core.wording import HIDDEN, printable
from ..gold.matching import find
from .data import CaseReport, GoldRank, OtherRanking

# Its id, title, document, page, collection and text.
_Passage = tuple[str, str | None, str | None, int | None, str | None, str | None]


class Passages:
    """The distinct passages of a report. Many cases return the same one, so a hit is a position in this list."""

    def __init__(self) -> None:
        self._positions: dict[_Passage, int] = {}

    def position_of(self, hit: Hit) -> int:
        """Where the hit's passage is in the list, to which it is added if it is new."""
        passage = (hit.id, hit.title, hit.doc, hit.page, hit.collection, hit.text)
        return self._positions.setdefault(passage, len(self._positions))

    def __iter__(self) -> Iterator[_Passage]:
        return iter(self._positions)


def case_data(case: CaseReport, passages: Passages) -> dict[str, Any]:
    """What the page shows of a case, in its row and when it is open."""
    gold = case.relevant
    # A report of 0.1.0 may have the rank of a case, and not that of its entry.
    credited = [*case.judged.pieces, *(rank for rank, _ in case.judged.credits), *filter(None, [case.rank])]
    own = OtherRanking(case.gold_ranks, case.hits, tuple(credited), case.error)
    return {
        "id": case.id,
        "query": case.query,
        "origin": case.origin,
        "tags": case.tags,
        "status": case.status,
        "fails": bool(case.fails),
        "problem": printable(case.fails or "\n".join(case.faults)),
        "why": _why(case),
        "gold": [_gold(case, index, [own, *case.variants.values()], passages) for index in range(len(gold))],
        "own": {**_ranking(own, gold, passages), "rank": case.rank},
        "baseline": case.baseline and _ranking(case.baseline, gold, passages),
        "variants": [{"name": name, **_ranking(each, gold, passages)} for name, each in case.variants.items()],
    }


def _ranking(ranking: OtherRanking, gold: Sequence[Gold], passages: Passages) -> dict[str, Any]:
    """Where a system has the gold and, if its hits are known, those and the quotes to mark in each that is gold."""
    data: dict[str, Any] = {"rank": ranking.rank, "goldRanks": ranking.gold_ranks}
    if ranking.error:
        data["error"] = printable(ranking.error)
    if ranking.hits is None:
        return data
    quotes: dict[int, list[str]] = {rank: [] for rank in ranking.pieces}
    for entry, rank in zip(gold, ranking.gold_ranks, strict=True):
        if isinstance(rank, int):
            quotes.setdefault(rank, []).extend(_quotes_met(entry, ranking.hits[:rank]))
    data["hits"] = list(map(passages.position_of, ranking.hits))
    data["scores"] = ["" if hit.score is None else f"{hit.score:.4g}" for hit in ranking.hits]
    data["quotesByGoldRank"] = quotes
    return data


def _gold(case: CaseReport, index: int, rankings: Iterable[OtherRanking], passages: Passages) -> dict[str, Any]:
    """A relevant entry with its passage: the hit that met it, or the corpus's, or else a variant's hit."""
    entry = case.relevant[index]
    own, *others = (_hits_up_to(ranking.gold_ranks[index], ranking.hits) for ranking in rankings)
    from_corpus = case.gold_passages[index]
    hits = own or ([from_corpus] if from_corpus else next(filter(None, others), []))
    return {
        "name": str(entry),
        "isStale": entry in case.stale,
        "passage": passages.position_of(hits[-1]) if hits else None,
        "quotes": _quotes_of(entry.leaves()),
        "quotesMet": _quotes_met(entry, hits),
    }


def _hits_up_to(rank: GoldRank, hits: Sequence[Hit] | None) -> Sequence[Hit]:
    if hits is None or not isinstance(rank, int) or rank > len(hits):
        return []
    return hits[:rank]


def _quotes_met(entry: Gold, hits: Sequence[Hit]) -> list[str]:
    """The entry's quote or, of an `any` entry, the quotes of the alternatives that these hits meet."""
    if not entry.any:
        return _quotes_of([entry])
    return _quotes_of(leaf for leaf in entry.leaves() if leaf.quote and find(leaf, hits).rank)


def _quotes_of(entries: Iterable[Gold]) -> list[str]:
    return [entry.quote for entry in entries if entry.quote and not entry.quote.startswith(HIDDEN)]


def _why(case: CaseReport) -> dict[str, str] | None:
    why = case.why
    if why is None:
        return None
    trail = why.trail if why.ranks else ""
    # A report of 0.2.0 has the old rank nowhere else.
    if why.baseline_rank and case.baseline is None:
        trail = f"{why.trail}; in the baseline {why.baseline_rank}"
    return {"cause": why.heading, "message": printable(why.explanation), "trail": printable(trail)}
