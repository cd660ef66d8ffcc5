"""Passages that are returned whatever is asked. That is how a dead branch shows inside a hybrid."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ...core.hits import Hit
from ...core.verdicts import Verdict
from ...core.wording import first_few
from ...evaluation.results import Result
from .addressing import addressing_of
from .causes import Cause
from .findings import fault
from .own_words import opening_query
from .prober import Prober
from .survey import Trial, uses_other_chunking

# In a few rankings, or in rankings drawn from few passages, some passages recur by chance.
_FEWEST_RANKINGS = 20
_FEWEST_PASSAGES_PER_SLOT = 4
_FEWEST_PASSAGES = 2
# The cases of one suite may all be about a few things, and probes that are confined have few passages to choose from.
_NEARLY_ALL = 0.9
# Two answers to unrelated probes share at least this many hits, and this many times as many as plain BM25's do.
_SHARED_HITS = 0.3
_TIMES_ORDINARY = 4
_SOME_PROBES = 0.05
_MOST_ARE_FOUND = 0.75
# A passage that is gold for this share of the queries has reason to be returned for all of them.
_OFTEN_GOLD = 1 / 4
_FEWEST_DISPLACED_HITS = 2

Rankings = Sequence[Sequence[Hit]]


def recurring_passages(prober: Prober, trials: Sequence[Trial]) -> Verdict | None:
    """A fault if a few passages stand above other hits for many unrelated queries."""
    # If the passages themselves are not found, self_retrieval has more to go by.
    if sum(trial.rank is not None for trial in trials) < _MOST_ARE_FOUND * len(trials):
        return None
    unscoped = [result for result in prober.sample if not result.case.scope]
    rankings: Rankings = [trial.hits for trial in trials] or [result.hits for result in unscoped]
    if len(rankings) < _FEWEST_RANKINGS:
        return None
    times = times_returned([hit.id for hit in hits] for hits in rankings)
    length = max(map(len, rankings))
    if len(times) < _FEWEST_PASSAGES_PER_SLOT * length:
        return None

    share = _NEARLY_ALL
    if trials and _share_too_many_hits(prober, trials, times):
        share = min(share, max(_SOME_PROBES, 2 * length / len(prober.passages)))
    times_gold = _times_gold(unscoped)
    recurring = []
    for id, number in times.most_common():
        if number >= share * len(rankings) and times_gold[id] < _OFTEN_GOLD * len(unscoped) + 1:
            recurring.append(id)
    # Passages that only fill the last slots, once the real matches have run out, push nothing down.
    displacing = sum(_displaced_hits(hits, set(recurring)) >= _FEWEST_DISPLACED_HITS for hits in rankings)
    if len(recurring) < _FEWEST_PASSAGES or displacing < len(rankings) / 2:
        return None
    slots = sum(times[id] for id in recurring)
    return fault(
        f"{len(recurring)} passages take {slots / times.total():.0%} of the slots of {len(rankings)} unrelated queries",
        f"e.g. {recurring[0]} is returned for {times[recurring[0]]} of them; the others: {first_few(recurring[1:])}",
        "a dead branch may be filling those slots with its first rows, or a boost may drown the match; "
        "return the branches with the hits, or give --rag-branch, to see which",
        causes=[Cause.DEAD_INDEX, Cause.WEAK_SCORING],
    )


def _share_too_many_hits(prober: Prober, trials: Sequence[Trial], times: Counter[str]) -> bool:
    """Where many passages open alike, any search returns the same few for them, and so does plain BM25."""
    addressing = addressing_of(prober)
    shared = mean_shared(times, len(trials))
    if addressing.needs_scope or addressing.fields or prober.dataset.corpus is None or shared < _SHARED_HITS:
        return False
    length = max(len(trial.hits) for trial in trials)
    control = []
    for trial in trials:
        found = prober.control.search(opening_query(prober, trial.passage), length)
        control.append([passage.id for passage, _ in found])
    by_chance = length**2 / len(prober.passages)
    if uses_other_chunking(prober):
        # It may have far fewer chunks than the corpus has passages.
        by_chance = length**2 / len(times)
    return shared >= _TIMES_ORDINARY * max(by_chance, mean_shared(times_returned(control), len(trials)))


def times_returned(rankings: Iterable[Sequence[str]]) -> Counter[str]:
    """For each id, how many of the rankings have it."""
    times: Counter[str] = Counter()
    for ids in rankings:
        times.update(dict.fromkeys(ids).keys())
    return times


def mean_shared(times: Counter[str], rankings: int) -> float:
    """How many hits two of the rankings have in common."""
    return sum(number * (number - 1) for number in times.values()) / (rankings * (rankings - 1))


def _times_gold(results: Sequence[Result]) -> Counter[str]:
    """For each id, how often it was a gold hit."""
    times: Counter[str] = Counter()
    for result in results:
        for rank, _ in result.judged.credits:
            times[result.hits[rank - 1].id] += 1
    return times


def _displaced_hits(hits: Sequence[Hit], constant: set[str]) -> int:
    """How many other hits stand below a constant passage."""
    displaced = 0
    below_constant = False
    for hit in hits:
        if hit.id in constant:
            below_constant = True
        elif below_constant:
            displaced += 1
    return displaced
