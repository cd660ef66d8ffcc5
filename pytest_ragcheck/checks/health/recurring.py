"""Passages that are returned whatever is asked. That is how a dead branch shows inside a hybrid."""

from collections import Counter
from collections.abc import Sequence

from ...model.causes import Cause
from ...model.hits import Hit
from ...model.verdicts import Verdict
from ...running.results import Result
from ...text.wording import first_few
from .addressing import addressing_of
from .findings import fault
from .inspection import Inspection
from .own_words import opening_query
from .survey import Trial

# In a few rankings, or in rankings drawn from few passages, some passages recur by chance.
_FEWEST_RANKINGS = 20
_FEWEST_PASSAGES_PER_SLOT = 4
_FEWEST_PASSAGES = 2
# The cases of one suite may all be about a few things. Passages from all through a corpus are not.
_NEARLY_ALL_CASES = 0.9
_MANY_PROBES = 0.15
_TIMES_CHANCE = 6
_MOST_ARE_FOUND = 0.75
_SHARE_OF_SLOTS = 0.1
# A passage that is gold for this share of the queries has reason to be returned for all of them.
_OFTEN_GOLD = 1 / 4
_FEWEST_DISPLACED_HITS = 2

Rankings = Sequence[Sequence[Hit]]


def recurring_passages(inspection: Inspection, trials: Sequence[Trial]) -> Verdict | None:
    """A fault if a few passages stand above other hits for many unrelated queries."""
    unscoped = [result for result in inspection.sample if not result.case.scope]
    rankings: Rankings = [result.hits for result in unscoped]
    share = _NEARLY_ALL_CASES
    if trials:
        # If the passages themselves are not found, self_retrieval has more to go by.
        if sum(trial.rank is not None for trial in trials) < _MOST_ARE_FOUND * len(trials):
            return None
        rankings = [trial.hits for trial in trials]
        share = _share_of_probes(inspection, rankings)
    if len(rankings) < _FEWEST_RANKINGS:
        return None
    times = _times_returned(rankings)
    if len(times) < _FEWEST_PASSAGES_PER_SLOT * max(map(len, rankings)):
        return None

    times_gold = _times_gold(unscoped)
    recurring = set()
    for id, number in times.items():
        if number >= share * len(rankings) and times_gold[id] < _OFTEN_GOLD * len(unscoped) + 1:
            recurring.add(id)
    if recurring and trials:
        recurring -= _recurring_in_control(inspection, trials, share / 3)
    slots = sum(times[id] for id in recurring)
    if len(recurring) < _FEWEST_PASSAGES or slots < _SHARE_OF_SLOTS * times.total():
        return None
    # Passages that only fill the last slots, once the real matches have run out, push nothing down.
    displacing = sum(_displaced_hits(hits, recurring) >= _FEWEST_DISPLACED_HITS for hits in rankings)
    if displacing < len(rankings) / 2:
        return None
    commonest = [id for id, _ in times.most_common() if id in recurring]
    return fault(
        f"{len(recurring)} passages take {slots / times.total():.0%} of the slots of {len(rankings)} unrelated queries",
        f"e.g. {commonest[0]} is returned for {times[commonest[0]]} of them; the others: {first_few(commonest[1:])}",
        "a dead branch may be filling those slots with its first rows, or a boost may drown the match; "
        "return the branches with the hits, or give --rag-branch, to see which",
        causes=[Cause.DEAD_INDEX, Cause.WEAK_SCORING],
    )


def _share_of_probes(inspection: Inspection, rankings: Rankings) -> float:
    """A passage recurs if it is in this share of the answers: far more than if hits were drawn at random."""
    addressing = addressing_of(inspection)
    if addressing.needs_scope or addressing.fields or inspection.dataset.corpus is None:
        return _NEARLY_ALL_CASES
    by_chance = max(map(len, rankings)) / len(inspection.passages)
    return min(_NEARLY_ALL_CASES, _MANY_PROBES + _TIMES_CHANCE * by_chance)


def _times_returned(rankings: Rankings) -> Counter[str]:
    times: Counter[str] = Counter()
    for hits in rankings:
        times.update(dict.fromkeys(hit.id for hit in hits).keys())
    return times


def _recurring_in_control(inspection: Inspection, trials: Sequence[Trial], share: float) -> set[str]:
    """Where many passages open alike, any search returns the same few for them."""
    times: Counter[str] = Counter()
    for trial in trials:
        found = inspection.control.search(opening_query(inspection, trial.passage), len(trial.hits) or 1)
        times.update(passage.id for passage, _ in found)
    return {id for id, number in times.items() if number >= share * len(trials)}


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
