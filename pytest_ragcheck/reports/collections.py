"""Recall by the collection that holds the gold, and how the slots were spent."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from ..model.gold import Gold
from ..running.runner import Runner
from ..running.runs import Result
from ..scoring.measures import headline

# Without a corpus, gold that was never returned cannot be placed. To leave it out would raise every row.
UNKNOWN = "(unknown)"


def by_collection(runner: Runner, results: Sequence[Result]) -> dict[str, Any] | None:
    """None unless there are several collections. Recall here is the share of gold entries found."""
    seen = {hit.id: hit.collection for result in results for hit in result.hits if hit.collection}
    if not seen or len({*seen.values(), *(runner.corpus.collections if runner.corpus else ())}) < 2:
        return None
    ranks: dict[str, list[int | None]] = {}
    shares = []
    for result in results:
        homes = set()
        for entry, rank in result.gold_ranks.items():
            home = (rank and result.hits[rank - 1].collection) or _home(entry, runner, seen) or UNKNOWN
            ranks.setdefault(home, []).append(rank)
            homes.add(home)
        if result.hits:
            shares.append(sum(hit.collection in homes for hit in result.hits) / len(result.hits))
    k = runner.base.k
    cutoffs = sorted({1, headline(k).cutoff, k})
    return {
        "gold": {
            name: {"n": len(found), "measures": {f"R@{n}": fmean(0 < (r or 0) <= n for r in found) for n in cutoffs}}
            for name, found in sorted(ranks.items())
        },
        "gold_slot_share": fmean(shares),
    }


def _home(entry: Gold, runner: Runner, seen: dict[str, str]) -> str | None:
    located = (passage.collection for passage in (runner.locate(entry) if runner.locate else ()))
    return next(filter(None, located), None) or seen.get(entry.id or "")
