"""What each mutant does to a ranking."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..model.hits import Hit

_MOST_COLLECTIONS = 8
# As in reciprocal rank fusion.
_RANK_OFFSET = 60


@dataclass(frozen=True)
class Specimen:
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


Damage = Callable[[Specimen], Sequence[Hit]]


@dataclass(frozen=True)
class Mutant:
    """A kind of fault, the collection or branch that it strikes, and what it makes of a case's hits."""

    name: str
    damage: Damage
    part: str | None = None


def mutants_of(specimens: Sequence[Specimen], k: int) -> Iterator[Mutant]:
    """Those that apply to these cases. The same cases and hits always give the same mutants."""
    for name, share in (("lose_5pct", 0.05), ("lose_20pct", 0.2)):
        yield Mutant(name, partial(_without, "id", _lost_passages(specimens, share), k))
    yield Mutant("swap_top_two", lambda each: [*each.hits[1:2], *each.hits[:1], *each.hits[2:]])
    yield Mutant("reverse", lambda each: each.hits[::-1])
    yield Mutant("half_k", lambda each: each.hits[: max(k // 2, 1)])
    yield Mutant("duplicate", lambda each: [hit for hit in each.hits for _ in range(2)][:k])
    yield Mutant("empty_10pct", partial(_emptied, _unlucky_cases(specimens)))
    for name in _collections(specimens):
        yield Mutant("lose_collection", partial(_without, "collection", {name}, k), name)
    for name in dict.fromkeys(name for each in specimens if len(each.branches) > 1 for name in each.branches):
        yield Mutant("lose_branch", partial(_without_branch, name), name)
    if any(each.unscoped is not None for each in specimens):
        yield Mutant("ignore_scope", lambda each: each.hits if each.unscoped is None else each.unscoped[:k])
    if any(each.unanswerable for each in specimens):
        some_hits = next((each.hits for each in specimens if each.hits), ())
        yield Mutant("never_abstain", partial(_answered, some_hits))


def _lot(name: str) -> bytes:
    return hashlib.sha256(name.encode("utf-8", "backslashreplace")).digest()


def _drawn(names: Iterable[str], share: float) -> set[str]:
    ordered = sorted(set(names), key=_lot)
    return set(ordered[: int(share * len(ordered) + 0.5)])


def _lost_passages(specimens: Sequence[Specimen], share: float) -> set[str]:
    """That share of the gold that was found, and of the other hits, so that the draw is a typical one."""
    gold = {id for each in specimens for id in each.gold_ids}
    others = {hit.id for each in specimens for hit in (*each.hits, *each.next_hits)} - gold
    return _drawn(gold, share) | _drawn(others, share)


def _unlucky_cases(specimens: Sequence[Specimen]) -> set[str]:
    """A tenth of the cases that found gold, and of the others. Of a very small suite, one."""
    found = [each.id for each in specimens if each.gold_ids]
    others = [each.id for each in specimens if each.hits and not each.gold_ids]
    return _drawn(found, 0.1) | _drawn(others, 0.1) or set(sorted(found or others, key=_lot)[:1])


def _collections(specimens: Sequence[Specimen]) -> list[str]:
    """Those that give the most hits, if there are several."""
    sizes = Counter(hit.collection for each in specimens for hit in each.hits if hit.collection)
    if len(sizes) < 2:
        return []
    return sorted(sorted(sizes, key=lambda name: (-sizes[name], name))[:_MOST_COLLECTIONS])


def _without(key: str, lost: Collection[str], k: int, specimen: Specimen) -> Sequence[Hit]:
    """The first k hits whose id or collection, as `key` says, is not lost."""
    return [hit for hit in (*specimen.hits, *specimen.next_hits) if getattr(hit, key) not in lost][:k]


def _emptied(unlucky: Collection[str], specimen: Specimen) -> Sequence[Hit]:
    if specimen.id in unlucky:
        return ()
    return specimen.hits


def _answered(some_hits: Sequence[Hit], specimen: Specimen) -> Sequence[Hit]:
    if specimen.unanswerable and not specimen.hits:
        return some_hits
    return specimen.hits


def _without_branch(lost: str, specimen: Specimen) -> Sequence[Hit]:
    """The other branches, fused by rank. A case that a threshold left with few hits gets no more."""
    if lost not in specimen.branches or len(specimen.branches) < 2:
        return specimen.hits
    fused: dict[str, float] = {}
    hits: dict[str, Hit] = {}
    for name, ranking in specimen.branches.items():
        if name == lost:
            continue
        for rank, hit in enumerate(ranking, 1):
            fused[hit.id] = fused.get(hit.id, 0) + 1 / (_RANK_OFFSET + rank)
            hits.setdefault(hit.id, hit)
    best = sorted(fused, key=fused.__getitem__, reverse=True)
    return [hits[id] for id in best[: len(specimen.hits)]]
