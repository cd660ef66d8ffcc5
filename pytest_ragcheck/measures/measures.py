"""Measures, spelled as ir_measures spells them and equal to `trec_eval -c`.

A `Measure` is a value that prints and parses as R@5, and scores one judged ranking when it is called. Its cutoff is a
rank or, as in R@1500tok, a budget of tokens that the hits must fit.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..core.errors import ConflictError, FormatError, MissingError, TooLargeError, UnknownNameError, suggest
from ..gold.matching import Judged
from ..readers.values import MAX_K
from .tokens import NEEDS_TEXT

TOKENS = "Tokens"
_ALIASES = {"recall": "R", "hit_rate": "Success", "precision": "P", "mrr": "RR", "map": "AP"}
# Past this k, a row for every 50th rank would make up most of a report.
_VERY_DEEP = 10_000
_MEASURE = re.compile(r"\s*([A-Za-z_ -]+?)\s*@\s*([0-9]{1,18})\s*(tok|tokens)?\s*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Measure:
    """A measure at a cutoff, such as R@5. Calling it scores one judged ranking."""

    name: str
    cutoff: int
    # Whether the cutoff is a budget of tokens, as in R@1500tok, and not a rank.
    is_budget: bool = False

    def __str__(self) -> str:
        if self == ABSTAIN:
            return self.name
        if self.is_budget:
            return f"{self.name}@{self.cutoff}tok"
        return f"{self.name}@{self.cutoff}"

    @property
    def needs_tokens(self) -> bool:
        """Whether it can only score rankings whose tokens are known."""
        return self.is_budget or self.name == TOKENS

    @property
    def looks_at_gold(self) -> bool:
        """Whether a miss makes it 0. Judged@k is 1 for a case that returns only what was judged irrelevant."""
        return self.name not in (TOKENS, ABSTAIN.name, "Judged")

    @property
    def digits(self) -> int:
        """How many decimals of its mean are worth showing."""
        return 0 if self.name == TOKENS else 3

    def can_score(self, ranking: Judged) -> bool:
        """Whether the ranking has all that this measure needs."""
        return not self.needs_tokens or ranking.tokens is not None

    def __call__(self, ranking: Judged) -> float:
        if self.name == ABSTAIN.name:
            return float(ranking.returned == 0)
        if self.needs_tokens:
            return self._by_tokens(ranking)
        if not ranking.grades and self.name != "Judged":
            return 0.0
        return _FORMULAS[self.name](ranking, self.cutoff)

    def _by_tokens(self, ranking: Judged) -> float:
        if ranking.tokens is None:
            raise MissingError(f"{self} cannot be measured: {NEEDS_TEXT}")
        if self.name == TOKENS:
            return float(sum(ranking.tokens[: self.cutoff]))
        if not ranking.grades:
            return 0.0
        return _IN_BUDGET[self.name](ranking, hits_within(self.cutoff, ranking.tokens))

    def ceiling(self, grades: Iterable[int]) -> float:
        """What a perfect ranking scores when each gold entry is another passage."""
        if self.needs_tokens:
            return 1.0
        best = tuple(sorted(grades, reverse=True))
        credits = tuple((rank, (grade,)) for rank, grade in enumerate(best, 1))
        ranks = tuple(range(1, len(best) + 1))
        return self(Judged(credits=credits, grades=best, judged=ranks, returned=len(best)))


# The share of unanswerable cases that returned nothing. Every other measure is of the answerable ones.
ABSTAIN = Measure("Abstain", 0)


@lru_cache(maxsize=512)
def parse_measure(text: str, k: int) -> Measure:
    """The measure that a text such as "R@5" or "recall@1500tok" names. A cutoff in ranks may not be over `k`."""
    if text.partition("@")[0].strip().lower() == ABSTAIN.name.lower():
        if "@" in text:
            raise FormatError(f"{text!r} has a cutoff, and {ABSTAIN} takes none; write {ABSTAIN}")
        return ABSTAIN
    match = _MEASURE.fullmatch(text)
    if not match or int(match[2]) < 1:
        raise FormatError(f"{text!r} is not a measure; write its name and a cutoff of 1 or more, such as R@5")
    spelling = re.sub("[ -]", "_", match[1].lower())
    if spelling not in _SPELLINGS:
        raise UnknownNameError(f"unknown measure {match[1]!r}; {suggest(spelling, _SPELLINGS)}")
    measure = Measure(_SPELLINGS[spelling], int(match[2]), is_budget=bool(match[3]))
    if measure.is_budget:
        if measure.name not in _IN_BUDGET:
            raise FormatError(f"{measure.name} takes no budget of tokens; {', '.join(_IN_BUDGET)} do")
        return measure
    if measure.cutoff > MAX_K:
        raise TooLargeError(f"{measure} looks past the limit of {MAX_K:,} hits; lower the cutoff")
    if measure.cutoff > k:
        raise ConflictError(f"{measure} looks past the {k} hits asked for; lower the cutoff or raise k (--rag-k)")
    return measure


def hits_within(budget: int, tokens: Iterable[int]) -> int:
    """How many of the first hits fit the budget together."""
    fitting = 0
    for count in tokens:
        budget -= count
        if budget < 0:
            break
        fitting += 1
    return fitting


def reported_ranks(k: int) -> list[int]:
    """The ranks at which a report gives R and Success: each up to 20, every 50th, and k. A very deep k has fewer."""
    deep = [*range(50, k, 50)]
    if k > _VERY_DEEP:
        deep = [*range(50, 1_001, 50), *range(5_000, k, 5_000)]
    return sorted({*range(1, min(k, 20) + 1), *deep, k})


def reported_measures(k: int, named: Iterable[Measure] = ()) -> list[Measure]:
    """The measures of a report: R and Success at each rank, the others at 5, 10 and k, and any that are `named`.

    All are of answerable cases.
    """
    measures = []
    for name in ("R", "Success"):
        for rank in reported_ranks(k):
            measures.append(Measure(name, rank))
    for name in _FORMULAS:
        for cutoff in (5, 10, k):
            measures.append(Measure(name, cutoff))
    measures.extend(named)
    reported = []
    for measure in dict.fromkeys(measures):
        if measure != ABSTAIN and (measure.is_budget or measure.cutoff <= k):
            reported.append(measure)
    return reported


def token_counts(k: int) -> list[Measure]:
    """The Tokens@k measures that a report also has if the hits' text is known."""
    return [Measure(TOKENS, cutoff) for cutoff in sorted({min(5, k), k})]


def means(measures: Iterable[Measure], rankings: Sequence[Judged]) -> list[float]:
    """Each measure's mean over the rankings."""
    # Rankings that were judged alike are scored once.
    tally = Counter(rankings)
    results = []
    for measure in measures:
        # An exact sum, so that the order of the cases cannot move a mean.
        if measure.needs_tokens:
            total = math.fsum(map(measure, rankings))
        else:
            total = math.fsum(measure(ranking) * times for ranking, times in tally.items())
        results.append(total / len(rankings))
    return results


def known_means(measures: Iterable[Measure], rankings: Sequence[Judged]) -> dict[str, float]:
    """By name, the mean of each measure that can score all of the rankings."""
    if not rankings:
        return {}
    has_tokens = all(ranking.tokens is not None for ranking in rankings)
    known = [measure for measure in measures if has_tokens or not measure.needs_tokens]
    return dict(zip(map(str, known), means(known, rankings), strict=True))


def budgets_among(names: Iterable[str]) -> list[str]:
    """The names, among a report's measures, whose cutoff is a budget of tokens."""
    return [name for name in names if name.endswith("tok")]


def headline(k: int) -> Measure:
    """The one measure to show where there is room for one."""
    return Measure("R", min(5, k))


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
    return _share_of_ideal(ranking, k, _ideal_gains(ranking, k)[:k])


def _ndcg_in_budget(ranking: Judged, fitting: int) -> float:
    """nDCG against an ideal with all the gold. One cut where the hits are would favour larger chunks."""
    return _share_of_ideal(ranking, fitting, _ideal_gains(ranking, fitting))


def _share_of_ideal(ranking: Judged, k: int, ideal_gains: list[int]) -> float:
    gained = sum(max(grades) / math.log2(rank + 1) for rank, grades in ranking.credits if rank <= k)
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
# Each takes the number of hits that fit the budget.
_IN_BUDGET: dict[str, Callable[[Judged, int], float]] = {"R": _recall, "Success": _success, "nDCG": _ndcg_in_budget}
_SPELLINGS = {name.lower(): name for name in (*_FORMULAS, TOKENS)} | _ALIASES
