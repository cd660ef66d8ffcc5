"""The check `collection_quota`: slots that are dealt to collections whatever the query, and a starved collection."""

import math
from collections import Counter
from collections.abc import Sequence

from ...core.verdicts import NotChecked
from ...core.wording import count
from ...evaluation.rules import how_to_give_collections
from .findings import Cause, Fault, Finding, Symptom, fine, proven
from .patterns import bm25_top
from .subjects import Subject, Trial, addressing, observation
from .survey import any_openings
from .trials import cases, missed_share

_FEWEST_QUERIES = 6
_MANY_SLOTS = 80
# One-sided 0.1%.
_Z = 3.1

# How many of one ranking's hits each collection has.
_Slots = Counter[str | None]


@observation(0)
def check_collection_quota(retriever: Subject) -> list[Finding]:
    """Set the slots that each collection gets against those that plain BM25, or chance, would give it."""
    prober = retriever.prober
    corpus = prober.dataset.corpus
    openings = any_openings(retriever)
    if openings and addressing(retriever).needs_scope:
        openings = []
    # Only searches of the same collections are comparable.
    trials = [each for each in [*cases(retriever), *openings] if each.hits and len(each.request.scope or "..") > 1]
    scopes = Counter(trial.request.scope for trial in trials)
    trials = [trial for trial in trials if trial.request.scope == scopes.most_common(1)[0][0]]
    slots: list[_Slots] = [
        Counter(hit.collection for hit in trial.hits[: prober.k] if hit.collection) for trial in trials
    ]
    names = {name for ranking in slots for name in ranking}
    if not names or len(names.union(corpus.collections if corpus else ())) < 2:
        raise NotChecked(f"needs two collections or more; {how_to_give_collections(corpus)}")
    if len(trials) < _FEWEST_QUERIES or prober.k < 2 or prober.known_ids < 2 * max(map(Counter.total, slots)):
        raise NotChecked(f"needs {_FEWEST_QUERIES} queries over several collections, and more passages than twice k")

    findings: list[Finding] = []
    if corpus is not None and openings and not addressing(retriever).is_confined:
        findings += _starved(retriever, openings)
    # Hits that have little to do with the query may have the same collections each time too.
    commonest = max(Counter(id for trial in trials for id in set(trial.ids)).values())
    if _too_even(slots) and commonest < len(trials) / 2 and missed_share(openings) <= 0.5:
        # Where collections mirror each other, any ranking is spread evenly, and so is plain BM25's.
        in_bm25 = [Counter(each.collection for each in bm25_top(retriever, trial)) for trial in trials if corpus]
        if not _too_even(in_bm25):
            shares = ", ".join(f"{name} {hits}" for name, hits in sorted(slots[0].items(), key=str))
            seen = f"each collection gets about the same number of slots in all of {len(slots)} queries"
            findings.append(proven(retriever, Cause.QUOTA, seen, f"e.g. {shares}"))
    return [*findings, fine(f"the slots of {count(len(names), 'collection')} follow the query")]


def _starved(retriever: Subject, trials: Sequence[Trial]) -> list[Finding]:
    """A fault for each collection that is never reached, or gets under a fifth of its slots in plain BM25."""
    got: _Slots = Counter()
    due: _Slots = Counter()
    for trial in trials:
        got.update(hit.collection for hit in trial.hits if hit.id != trial.source.id)
        found = retriever.prober.bm25.search(trial.request.query, len(trial.hits) + 1)
        # Which of several tied passages make the cut is chance.
        due.update(passage.collection for passage, score in found[1:] if score > found[-1][1])
    faults: list[Finding] = []
    for name in retriever.prober.corpus.collections:
        own = [trial for trial in trials if trial.source.collection == name]
        if len(own) >= 2 and not got[name] and not any(trial.found for trial in own):
            example = own[0].example(retriever.prober.corpus)
            faults.append(Fault(retriever, Symptom.LOST, [f"the collection {name} is never reached", example]))
        elif due[name] >= _MANY_SLOTS and got[name] < due[name] / 5:
            seen = f"the collection {name} gets {got[name]} of {got.total():,} slots; plain BM25 gives it {due[name]:,}"
            faults.append(Fault(retriever, Symptom.COLLECTION_STARVED, [seen]))
    return faults


def _too_even(slots: Sequence[_Slots]) -> bool:
    """Dealing slots at random gives their counts some variance, real queries give more, and a quota far less."""
    totals = sum(slots, Counter())
    if len(totals) < 2:
        return False
    shares = {name: hits / totals.total() for name, hits in totals.items()}
    observed = sum((each[name] - share * each.total()) ** 2 for each in slots for name, share in shares.items())
    at_random = totals.total() * (1 - sum(share**2 for share in shares.values()))
    # The ratio is about chi-squared over its degrees of freedom; this is Wilson and Hilferty's quantile.
    spread = 2 / (9 * (len(slots) - 1) * (len(totals) - 1))
    return observed / at_random < min(0.7, (1 - spread - _Z * math.sqrt(spread)) ** 3)
