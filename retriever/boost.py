"""The term-list boost and its margin."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_ragcheck.model.corpus import Corpus, Passage
from pytest_ragcheck.model.terms import TermList
from pytest_ragcheck.text.folding import word_count, words

from .ranking import ScoredIds, ranked

# In the tree of terms, the key under which a node keeps the lists whose term ends there. No word is empty.
_TERM_END = ""


@dataclass(frozen=True)
class BoostTarget:
    """A list's name, the passages that it boosts, and the collections that they lie in."""

    name: str
    ids: frozenset[str]
    collections: frozenset[str | None]


@dataclass(frozen=True)
class Contest:
    """The strongest list for a query, and its lead in words over the next."""

    strongest: BoostTarget
    lead: float
    won: bool


class Booster:
    """Terms are held in a tree of words, so matching costs time in the query's length and not in their number."""

    def __init__(self, lists: Sequence[TermList], corpus: Corpus) -> None:
        self._tree: dict[str, Any] = {}
        self._targets: list[BoostTarget] = []
        self.lists_without_passages: list[TermList] = []
        by_name: dict[tuple[str, str | None], list[Passage]] = {}
        for passage in corpus if lists else ():
            by_name.setdefault(("collection", passage.collection), []).append(passage)
            for name in {passage.id, passage.doc, passage.title}:
                by_name.setdefault(("doc", name), []).append(passage)
        shared: dict[tuple[object, ...], tuple[frozenset[str], frozenset[str | None]]] = {}
        for each in lists:
            keys = (("collection", each.collection),) if each.collection else tuple(("doc", d) for d in each.docs)
            if keys not in shared:
                passages = [passage for key in keys for passage in by_name.get(key, ())]
                shared[keys] = frozenset(p.id for p in passages), frozenset(p.collection for p in passages)
            if shared[keys][0]:
                self._add(each.terms, BoostTarget(each.name, *shared[keys]))
            else:
                self.lists_without_passages.append(each)

    def _add(self, terms: Sequence[str], target: BoostTarget) -> None:
        for term in terms:
            node = self._tree
            for word in words(term):
                node = node.setdefault(word, {})
            node.setdefault(_TERM_END, set()).add(len(self._targets))
        self._targets.append(target)

    def contest(self, query: str, scope: Collection[str] | None, margin: float) -> Contest | None:
        tokens = words(query) if self._tree else ()
        covered: dict[int, set[int]] = {}
        for start in range(len(tokens)):
            node = self._tree
            for end in range(start, len(tokens)):
                if tokens[end] not in node:
                    break
                node = node[tokens[end]]
                for number in node.get(_TERM_END, ()):
                    covered.setdefault(number, set()).update(range(start, end + 1))
        strengths = [
            (word_count(tokens[position] for position in positions), self._targets[number])
            for number, positions in covered.items()
            if scope is None or not self._targets[number].collections.isdisjoint(scope)
        ]
        if not strengths:
            return None
        strengths.sort(key=lambda pair: (-pair[0], pair[1].name))
        lead = strengths[0][0] - (strengths[1][0] if len(strengths) > 1 else 0)
        return Contest(strengths[0][1], lead, lead > margin)


def boosted(ranking: ScoredIds, ids: Collection[str], boost: float) -> ScoredIds:
    if not ranking:
        return ranking
    # A cosine can be negative, and dividing by it would turn the ranking over.
    best = abs(ranking[0][1]) or 1.0
    return ranked((id, score / best + (boost if id in ids else 0.0)) for id, score in ranking)
