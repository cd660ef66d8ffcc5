"""The mutants, and what each does to a case's ranking.

A mutant imitates a fault on rankings that are already known, so it costs no call to the retriever. Its random choices
come from hashes of ids, and are the same in every run.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from operator import attrgetter

from ...core.hits import Hit

_MOST_COLLECTIONS = 8
# As in reciprocal rank fusion.
_RANK_OFFSET = 60
# What an unanswerable query would get is not known.
_ANY_HIT = Hit("(any passage)")


@dataclass(frozen=True)
class CaseRanking:
    """One case's top k, and what else is known of its ranking."""

    id: str
    hits: Sequence[Hit]
    # The ids of the hits that are gold.
    gold_ids: Collection[str] = ()
    unanswerable: bool = False
    # The hits that would move up if some of the top k were gone.
    next_hits: Sequence[Hit] = ()
    # What its query gets without its scope; None if it has no scope, or that is not known.
    unscoped: Sequence[Hit] | None = None
    branches: Mapping[str, Sequence[Hit]] = field(default_factory=dict)

    def returned(self, hits: Sequence[Hit]) -> list[Hit]:
        """The hits, less any that the retriever never returned for this query, such as a branch's own."""
        ids = {hit.id for hit in chain(self.hits, self.next_hits, self.unscoped or ())}
        return [hit for hit in hits if hit.id in ids]


Damage = Callable[[CaseRanking], Sequence[Hit]]


@dataclass(frozen=True)
class Mutant:
    """A kind of fault, the collection or branch that it strikes, and what it makes of a case's hits."""

    name: str
    damage: Damage
    part: str | None = None


def mutants_of(rankings: Sequence[CaseRanking], k: int, named_collections: Collection[str] = ()) -> Iterator[Mutant]:
    """The mutants that apply to these cases. The same cases and hits always give the same mutants."""
    gold, others = _shuffled_passages(rankings)
    for name, share in (("lose_5pct", 0.05), ("lose_20pct", 0.2)):
        # That share of the gold that was found, and of the other hits, so that the draw is a typical one.
        lost = {*_first_share(gold, share), *_first_share(others, share)}
        yield Mutant(name, partial(_without, attrgetter("id"), lost, k))
    yield Mutant("swap_top_two", _swapped)
    yield Mutant("reverse", _reversed)
    yield Mutant("half_k", partial(_halved, k))
    yield Mutant("duplicate", partial(_doubled, k))
    yield Mutant("empty_10pct", partial(_emptied, _unlucky_cases(rankings)))
    for name in collections_to_lose(rankings, named_collections):
        yield Mutant("lose_collection", partial(_without, attrgetter("collection"), {name}, k), name)
    for name in _branch_names(rankings):
        yield Mutant("lose_branch", partial(_without_branch, name), name)
    if any(each.unscoped is not None for each in rankings):
        yield Mutant("ignore_scope", partial(_unscoped, k))
    if any(each.unanswerable for each in rankings):
        yield Mutant("never_abstain", _never_abstaining)


def collections_of(rankings: Sequence[CaseRanking]) -> list[str]:
    """The collections that hits come from, those that give the most first. Empty, unless there are several."""
    sizes = Counter(hit.collection for each in rankings for hit in each.hits if hit.collection)
    if len(sizes) < 2:
        return []
    return sorted(sizes, key=lambda name: (-sizes[name], name))


def collections_to_lose(rankings: Sequence[CaseRanking], named: Collection[str]) -> list[str]:
    """The collections that give the most hits, and any other that is named."""
    names = collections_of(rankings)
    smaller = [name for name in names[_MOST_COLLECTIONS:] if name in named]
    return sorted(names[:_MOST_COLLECTIONS] + smaller)


def _branch_names(rankings: Sequence[CaseRanking]) -> list[str]:
    names: list[str] = []
    for ranking in rankings:
        if len(ranking.branches) > 1:
            names += ranking.branches
    return list(dict.fromkeys(names))


def _stable_shuffle(names: Iterable[str]) -> list[str]:
    """The names in an order that is random, and the same in every run."""
    return sorted(names, key=lambda name: hashlib.sha256(name.encode("utf-8", "backslashreplace")).digest())


def _first_share(names: Sequence[str], share: float) -> Sequence[str]:
    return names[: int(share * len(names) + 0.5)]


def _shuffled_passages(rankings: Sequence[CaseRanking]) -> tuple[list[str], list[str]]:
    """The ids of the gold that was found, and of the other hits."""
    gold = {id for each in rankings for id in each.gold_ids}
    others = {hit.id for each in rankings for hit in (*each.hits, *each.next_hits)} - gold
    return _stable_shuffle(gold), _stable_shuffle(others)


def _unlucky_cases(rankings: Sequence[CaseRanking]) -> set[str]:
    """A tenth of the cases that found gold, and of the others. Of a very small suite, one."""
    found = _stable_shuffle(each.id for each in rankings if each.gold_ids)
    others = _stable_shuffle(each.id for each in rankings if each.hits and not each.gold_ids)
    unlucky = {*_first_share(found, 0.1), *_first_share(others, 0.1)}
    if unlucky:
        return unlucky
    return set([*found, *others][:1])


def _without(key: Callable[[Hit], str | None], lost: Collection[str], k: int, ranking: CaseRanking) -> Sequence[Hit]:
    """The first k hits whose id or collection, as `key` gives it, is not lost."""
    kept = (hit for hit in chain(ranking.hits, ranking.next_hits) if key(hit) not in lost)
    return list(islice(kept, k))


def _swapped(ranking: CaseRanking) -> Sequence[Hit]:
    return [*reversed(ranking.hits[:2]), *ranking.hits[2:]]


def _reversed(ranking: CaseRanking) -> Sequence[Hit]:
    return ranking.hits[::-1]


def _halved(k: int, ranking: CaseRanking) -> Sequence[Hit]:
    return ranking.hits[: max(k // 2, 1)]


def _doubled(k: int, ranking: CaseRanking) -> Sequence[Hit]:
    hits = []
    for hit in ranking.hits:
        hits += [hit, hit]
    return hits[:k]


def _emptied(unlucky: Collection[str], ranking: CaseRanking) -> Sequence[Hit]:
    if ranking.id in unlucky:
        return ()
    return ranking.hits


def _unscoped(k: int, ranking: CaseRanking) -> Sequence[Hit]:
    if ranking.unscoped is None:
        return ranking.hits
    return ranking.unscoped[:k]


def _never_abstaining(ranking: CaseRanking) -> Sequence[Hit]:
    if ranking.unanswerable and not ranking.hits:
        return [_ANY_HIT]
    return ranking.hits


def _without_branch(lost: str, ranking: CaseRanking) -> Sequence[Hit]:
    """The other branches, fused by rank. A case that a threshold left with few hits gets no more."""
    if lost not in ranking.branches or len(ranking.branches) < 2:
        return ranking.hits
    fused: dict[str, float] = {}
    hits: dict[str, Hit] = {}
    for name, branch in ranking.branches.items():
        if name == lost:
            continue
        for rank, hit in enumerate(branch, 1):
            fused[hit.id] = fused.get(hit.id, 0) + 1 / (_RANK_OFFSET + rank)
            hits.setdefault(hit.id, hit)
    best = sorted(fused, key=fused.__getitem__, reverse=True)
    return [hits[id] for id in best[: len(ranking.hits)]]
