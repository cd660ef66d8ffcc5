"""Measures, spelled as ir_measures spells them and equal to `trec_eval -c`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from ..errors import InputError, suggest
from .matching import Judged


def _found(ranking: Judged, k: int) -> int:
    return sum(len(grades) for rank, grades in ranking.credits if rank <= k)


def _ranks(ranking: Judged, k: int) -> list[int]:
    return [rank for rank, _ in ranking.credits if rank <= k]


def _ideal(ranking: Judged, k: int) -> list[int]:
    """The gains of a perfect ranking. Entries that one hit met together need one slot, not one each."""
    gains = sorted(ranking.grades, reverse=True)
    for rank, grades in ranking.credits:
        if rank <= k:
            for merged in sorted(grades)[:-1]:
                gains.remove(merged)
    return gains


def _average_precision(ranking: Judged, k: int) -> float:
    return sum(seen / rank for seen, rank in enumerate(_ranks(ranking, k), 1)) / len(_ideal(ranking, k))


def _ndcg(ranking: Judged, k: int) -> float:
    gained = sum(max(grades) / math.log2(rank + 1) for rank, grades in ranking.credits if rank <= k)
    return gained / sum(gain / math.log2(rank + 1) for rank, gain in enumerate(_ideal(ranking, k)[:k], 1))


def _judged(ranking: Judged, k: int) -> float:
    return sum(rank <= k for rank in ranking.judged) / max(1, min(k, ranking.returned))


_FORMULAS: dict[str, Callable[[Judged, int], float]] = {
    "R": lambda ranking, k: _found(ranking, k) / len(ranking.grades),
    "Success": lambda ranking, k: float(ranking.rank is not None and ranking.rank <= k),
    "P": lambda ranking, k: len(_ranks(ranking, k)) / k,
    "RR": lambda ranking, k: 1 / ranking.rank if ranking.rank and ranking.rank <= k else 0.0,
    "AP": _average_precision,
    "nDCG": _ndcg,
    "R_cap": lambda ranking, k: min(1.0, _found(ranking, k) / min(k, len(ranking.grades))),
    "Judged": _judged,
}
_SPELLINGS = {name.lower(): name for name in _FORMULAS} | {
    "recall": "R",
    "hit_rate": "Success",
    "precision": "P",
    "mrr": "RR",
    "map": "AP",
}


@dataclass(frozen=True, slots=True)
class Measure:
    name: str
    cutoff: int

    def __str__(self) -> str:
        return f"{self.name}@{self.cutoff}"

    def __call__(self, ranking: Judged) -> float:
        return _FORMULAS[self.name](ranking, self.cutoff) if ranking.grades or self.name == "Judged" else 0.0

    def ceiling(self, grades: Iterable[int]) -> float:
        """What a perfect ranking scores when each gold entry is another passage."""
        best = tuple(sorted(grades, reverse=True))
        credits = tuple((rank, (grade,)) for rank, grade in enumerate(best, 1))
        return self(Judged(credits, best, tuple(range(1, len(best) + 1)), len(best)))


@lru_cache(maxsize=512)
def parse_measure(text: str, k: int) -> Measure:
    match = re.fullmatch(r"\s*([A-Za-z_ -]+?)\s*@\s*([0-9]{1,9})\s*", text)
    if not match or int(match[2]) < 1:
        raise InputError(f"{text!r} is not a measure; write its name and a cutoff of 1 or more, such as R@5")
    spelling = re.sub("[ -]", "_", match[1].lower())
    if spelling not in _SPELLINGS:
        raise InputError(f"unknown measure {match[1]!r}; {suggest(spelling, _SPELLINGS)}")
    measure = Measure(_SPELLINGS[spelling], int(match[2]))
    if measure.cutoff > k:
        raise InputError(f"{measure} looks past the {k} hits asked for; lower the cutoff or raise k (--rag-k)")
    return measure


def reported_ranks(k: int) -> list[int]:
    return sorted({*range(1, min(k, 20) + 1), *range(50, k, 50), k})


def reported_measures(k: int, named: Iterable[Measure] = ()) -> list[Measure]:
    """What a report holds: R and Success at each rank, the others at 5, 10 and k, and any that are `named`."""
    by_rank = [Measure(name, rank) for name in ("R", "Success") for rank in reported_ranks(k)]
    others = [Measure(name, cutoff) for name in _FORMULAS for cutoff in (5, 10, k)]
    return list(dict.fromkeys(each for each in (*by_rank, *others, *named) if each.cutoff <= k))


def means(measures: Iterable[Measure], rankings: Iterable[Judged]) -> list[float]:
    """Summed exactly, so that the order of the cases cannot move a mean. Rankings judged alike are scored once."""
    tally = Counter(rankings)
    return [math.fsum(each(ranking) * n for ranking, n in tally.items()) / tally.total() for each in measures]


def headline(k: int) -> Measure:
    """The one measure to show where there is room for one."""
    return Measure("R", min(5, k))
