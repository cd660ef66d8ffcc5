"""Recall by the collection that holds the gold, and how the slots were spent."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from ..gold.locating import Locator
from ..model.corpus import Corpus
from ..model.gold import Gold
from ..reports.contents import CollectionRecall, CollectionsReport
from ..running.results import Result
from ..scoring.measures import headline

# Without a corpus, gold that was never returned cannot be placed. To leave it out would raise every row.
UNKNOWN = "(unknown)"


def collections_report(
    results: Sequence[Result], corpus: Corpus | None, locator: Locator | None
) -> CollectionsReport | None:
    """None unless there are several collections. Recall here is the share of gold entries found."""
    collection_of_hit = _collections_of_hits(results)
    names = set(collection_of_hit.values())
    if corpus is not None:
        names.update(corpus.collections)
    if not collection_of_hit or len(names) < 2:
        return None
    ranks: dict[str, list[int | None]] = {}
    shares = []
    for result in results:
        homes = set()
        for entry, rank in result.gold_ranks.items():
            home = None
            if rank:
                home = result.hits[rank - 1].collection
            home = home or _home(entry, locator, collection_of_hit)
            ranks.setdefault(home, []).append(rank)
            homes.add(home)
        if result.hits:
            shares.append(sum(hit.collection in homes for hit in result.hits) / len(result.hits))
    gold = {name: _recall(ranks[name], results[0].k) for name in sorted(ranks)}
    return CollectionsReport(gold, fmean(shares))


def _collections_of_hits(results: Sequence[Result]) -> dict[str, str]:
    collections = {}
    for result in results:
        for hit in result.hits:
            if hit.collection:
                collections[hit.id] = hit.collection
    return collections


def _home(entry: Gold, locator: Locator | None, collection_of_hit: Mapping[str, str]) -> str:
    if locator is not None:
        for passage in locator(entry):
            if passage.collection:
                return passage.collection
    return collection_of_hit.get(entry.id or "", UNKNOWN)


def _recall(ranks: Sequence[int | None], k: int) -> CollectionRecall:
    measures = {}
    for cutoff in sorted({1, headline(k).cutoff, k}):
        measures[f"R@{cutoff}"] = fmean(rank is not None and rank <= cutoff for rank in ranks)
    return CollectionRecall(len(ranks), measures)
