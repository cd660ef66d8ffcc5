"""How alike two rankings are: by their passages or, if the two systems chunk differently, by their text."""

from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from functools import lru_cache

from ...core.hits import Hit
from ...core.words import words

_RUN = 5
# A hit counts as returned by both if the other ranking has this much of its text.
MOSTLY = 0.5

Ranking = Sequence[Hit]


class Basis(StrEnum):
    """What is compared."""

    # A hit is in the other ranking if that has its id or its text. Two stores may give one chunk two ids.
    PASSAGES = auto()
    # A hit is in the other ranking in part: by the share of its runs of words that any hit there has.
    TEXT = auto()
    # For hits with no text, and no id in common.
    DOCUMENTS = auto()


def basis_for(pairs: Sequence[tuple[Ranking, Ranking]]) -> Basis:
    """The basis on which two systems can be compared, from their rankings for a sample of queries."""
    hits = [hit for pair in pairs for ranking in pair for hit in ranking]
    if sum(bool(hit.text) for hit in hits) < 0.9 * len(hits):
        ids, others = ({hit.id for pair in pairs for hit in pair[side]} for side in (0, 1))
        return Basis.DOCUMENTS if ids.isdisjoint(others) and all(hit.doc for hit in hits) else Basis.PASSAGES
    same = recut = 0
    for one, other in pairs:
        texts = {_spaced(hit): hit.id for hit in other if hit.text}
        for hit in one:
            text = _spaced(hit)
            if text in texts:
                same += 1
            elif hit.text:
                recut += any(hit.id == id or text in theirs or theirs in text for theirs, id in texts.items())
    return Basis.PASSAGES if same > 10 * recut or not any(map(all, pairs)) else Basis.TEXT


def shares(ranking: Ranking, other: Ranking, basis: Basis) -> list[float]:
    """For each hit, how much of it the other ranking has, from 0 to 1."""
    if basis is Basis.DOCUMENTS:
        docs = {hit.doc for hit in other}
        return [float(hit.doc in docs) for hit in ranking]
    ids = {hit.id for hit in other}
    if basis is Basis.PASSAGES:
        own = {hit.id for hit in ranking}
        renamed = {_spaced(hit) for hit in other if hit.text and hit.id not in own}
        return [float(hit.id in ids or _spaced(hit) in renamed) for hit in ranking]
    texts = {hit.text for hit in other if hit.text}
    runs = frozenset().union(*map(_runs, texts))
    return [_share_of(hit.text, texts, runs) if hit.text else float(hit.id in ids) for hit in ranking]


def overlap(one: Ranking, other: Ranking, basis: Basis) -> float:
    """The share of the hits that both return. Of two rankings that differ in size, it is the larger one's."""
    if not one or not other:
        return float(not one and not other)
    return min(_mean(shares(one, other, basis)), _mean(shares(other, one, basis)))


def top_differs(one: Ranking, other: Ranking, basis: Basis) -> bool:
    """Whether the first hits differ. A chunk and a larger one around it do not."""
    if not one or not other:
        return bool(one or other)
    return max(*shares(one[:1], other[:1], basis), *shares(other[:1], one[:1], basis)) < MOSTLY


def _share_of(text: str, texts: set[str], runs: frozenset[int]) -> float:
    own = _runs(text)
    return 1.0 if text in texts else len(own & runs) / len(own)


@lru_cache(maxsize=10_000)
def _runs(text: str) -> frozenset[int]:
    """The hashes of a text's runs of words. A text that is shorter than a run is one."""
    found = words(text)
    return frozenset(map(hash, zip(*(found[start:] for start in range(_RUN)), strict=False))) or frozenset(
        [hash(found)]
    )


def _spaced(hit: Hit) -> str:
    return f" {' '.join((hit.text or '').split())} "


def _mean(values: Iterable[float]) -> float:
    every = list(values)
    return sum(every) / len(every)
