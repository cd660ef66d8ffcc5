"""Measures, spelled as ir_measures spells them and equal to `trec_eval -c`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from ..errors import InputError, suggest
from ..formats.values import MAX_K
from .matching import Judged


def _entries_found(ranking: Judged, k: int) -> int:
    found = 0
    for rank, grades in ranking.credits:
        if rank <= k:
            found += len(grades)
    return found


def _relevant_ranks(ranking: Judged, k: int) -> list[int]:
    return [rank for rank, _ in ranking.credits if rank <= k]


def _ideal_gains(ranking: Judged, k: int) -> list[int]:
    """The gains of a perfect ranking. Entries that one hit met together need one slot, not one each."""
    gains = sorted(ranking.grades, reverse=True)
    for rank, grades in ranking.credits:
        if rank <= k:
            for merged in sorted(grades)[:-1]:
                gains.remove(merged)
    return gains


def _recall(ranking: Judged, k: int) -> float:
    return _entries_found(ranking, k) / len(ranking.grades)


def _capped_recall(ranking: Judged, k: int) -> float:
    reachable = min(k, len(ranking.grades))
    return min(1.0, _entries_found(ranking, k) / reachable)


def _success(ranking: Judged, k: int) -> float:
    rank = ranking.rank
    return float(rank is not None and rank <= k)


def _precision(ranking: Judged, k: int) -> float:
    return len(_relevant_ranks(ranking, k)) / k


def _reciprocal_rank(ranking: Judged, k: int) -> float:
    rank = ranking.rank
    if rank is None or rank > k:
        return 0.0
    return 1 / rank


def _average_precision(ranking: Judged, k: int) -> float:
    ranks = _relevant_ranks(ranking, k)
    total = sum(seen / rank for seen, rank in enumerate(ranks, 1))
    return total / len(_ideal_gains(ranking, k))


def _ndcg(ranking: Judged, k: int) -> float:
    gained = sum(max(grades) / math.log2(rank + 1) for rank, grades in ranking.credits if rank <= k)
    ideal_gains = _ideal_gains(ranking, k)[:k]
    ideal = sum(gain / math.log2(rank + 1) for rank, gain in enumerate(ideal_gains, 1))
    return gained / ideal


def _judged_share(ranking: Judged, k: int) -> float:
    judged = sum(rank <= k for rank in ranking.judged)
    returned = min(k, ranking.returned)
    return judged / max(1, returned)


_FORMULAS: dict[str, Callable[[Judged, int], float]] = {
    "R": _recall,
    "Success": _success,
    "P": _precision,
    "RR": _reciprocal_rank,
    "AP": _average_precision,
    "nDCG": _ndcg,
    "R_cap": _capped_recall,
    "Judged": _judged_share,
}
_ALIASES = {"recall": "R", "hit_rate": "Success", "precision": "P", "mrr": "RR", "map": "AP"}
# Past this k, a row for every 50th rank would make up most of a report.
_VERY_DEEP = 10_000
_SPELLINGS = {name.lower(): name for name in _FORMULAS} | _ALIASES


@dataclass(frozen=True, slots=True)
class Measure:
    """A measure at a cutoff, such as R@5. Calling it scores one judged ranking."""

    name: str
    cutoff: int

    def __str__(self) -> str:
        return f"{self.name}@{self.cutoff}"

    def __call__(self, ranking: Judged) -> float:
        if not ranking.grades and self.name != "Judged":
            return 0.0
        return _FORMULAS[self.name](ranking, self.cutoff)

    def ceiling(self, grades: Iterable[int]) -> float:
        """What a perfect ranking scores when each gold entry is another passage."""
        best = tuple(sorted(grades, reverse=True))
        credits = []
        for rank, grade in enumerate(best, 1):
            credits.append((rank, (grade,)))
        ranks = tuple(range(1, len(best) + 1))
        return self(Judged(credits=tuple(credits), grades=best, judged=ranks, returned=len(best)))


@lru_cache(maxsize=512)
def parse_measure(text: str, k: int) -> Measure:
    """The measure that a text such as "R@5" or "recall@5" names. Its cutoff may not be over `k`."""
    match = re.fullmatch(r"\s*([A-Za-z_ -]+?)\s*@\s*([0-9]{1,18})\s*", text)
    if not match or int(match[2]) < 1:
        raise InputError(f"{text!r} is not a measure; write its name and a cutoff of 1 or more, such as R@5")
    spelling = re.sub("[ -]", "_", match[1].lower())
    if spelling not in _SPELLINGS:
        raise InputError(f"unknown measure {match[1]!r}; {suggest(spelling, _SPELLINGS)}")
    measure = Measure(_SPELLINGS[spelling], int(match[2]))
    if measure.cutoff > MAX_K:
        raise InputError(f"{measure} looks past the limit of {MAX_K:,} hits; lower the cutoff")
    if measure.cutoff > k:
        raise InputError(f"{measure} looks past the {k} hits asked for; lower the cutoff or raise k (--rag-k)")
    return measure


def reported_ranks(k: int) -> list[int]:
    """The ranks at which a report gives R and Success: each up to 20, every 50th, and k. A very deep k has fewer."""
    deep = [*range(50, k, 50)]
    if k > _VERY_DEEP:
        deep = [*range(50, 1_001, 50), *range(5_000, k, 5_000)]
    return sorted({*range(1, min(k, 20) + 1), *deep, k})


def reported_measures(k: int, named: Iterable[Measure] = ()) -> list[Measure]:
    """What a report holds: R and Success at each rank, the others at 5, 10 and k, and any that are `named`."""
    measures = []
    for name in ("R", "Success"):
        for rank in reported_ranks(k):
            measures.append(Measure(name, rank))
    for name in _FORMULAS:
        for cutoff in (5, 10, k):
            measures.append(Measure(name, cutoff))
    measures.extend(named)
    distinct = dict.fromkeys(measures)
    return [measure for measure in distinct if measure.cutoff <= k]


def means(measures: Iterable[Measure], rankings: Iterable[Judged]) -> list[float]:
    """Each measure's mean over the rankings."""
    # Rankings that were judged alike are scored once.
    tally = Counter(rankings)
    results = []
    for measure in measures:
        # An exact sum, so that the order of the cases cannot move a mean.
        total = math.fsum(measure(ranking) * times for ranking, times in tally.items())
        results.append(total / tally.total())
    return results


def headline(k: int) -> Measure:
    """The one measure to show where there is room for one."""
    return Measure("R", min(5, k))
