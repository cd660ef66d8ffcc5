"""Operations on rankings: fusing branches, merging collections, and the boost of a term list's passages.

None of them reads an index or runs a model. All order their results with `ranked`, so ties go by ascending id.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_ragcheck import Passage, TermList
from pytest_ragcheck.toolkit import Corpus, word_count, words

# (id, score), best first.
ScoredIds = list[tuple[str, float]]
# One query's rankings, by the name of their branch.
Candidates = dict[str, ScoredIds]

_RRF_CONSTANT = 60

# In the tree of terms, the key under which a node keeps the lists whose term ends there. No word is empty.
_TERM_END = ""

# How a term list names passages: ("collection", name) or ("doc", name).
_Label = tuple[str, str | None]


def ranked(scored: Iterable[tuple[str, float]]) -> ScoredIds:
    """The pairs in descending order of score, and equal scores in ascending order of id."""
    return sorted(scored, key=lambda pair: (-pair[1], pair[0]))


def fuse_minmax(vector: ScoredIds, text: ScoredIds, weight: float) -> ScoredIds:
    """The weighted sum of the branches' scores, each scaled to 0 to 1. A branch gives 0 to what it did not find."""
    fused: dict[str, float] = {}
    for branch, share in ((vector, weight), (text, 1 - weight)):
        if not branch:
            continue
        high = branch[0][1]
        low = branch[-1][1]
        for id, score in branch:
            scaled = (score - low) / (high - low) if high > low else 1.0
            fused[id] = fused.get(id, 0.0) + share * scaled
    return ranked(fused.items())


def fuse_rrf(vector: ScoredIds, text: ScoredIds) -> ScoredIds:
    """Reciprocal rank fusion, which uses each branch's order and not its scores."""
    fused: dict[str, float] = {}
    for branch in (vector, text):
        for rank, (id, _) in enumerate(branch, 1):
            fused[id] = fused.get(id, 0.0) + 1 / (_RRF_CONSTANT + rank)
    return ranked(fused.items())


def merge_global(by_collection: Sequence[Candidates], depth: int) -> Candidates:
    """The `global` merge: each branch's best from all collections. Unlike the others, it comes before fusion."""
    merged = {}
    for branch in by_collection[0]:
        scored = []
        for candidates in by_collection:
            scored.extend(candidates[branch])
        merged[branch] = ranked(scored)[:depth]
    return merged


def merge_by_similarity(rankings: Sequence[ScoredIds], k: int, similarity: Callable[[str], float]) -> ScoredIds:
    """The top k of each ranking, scored again by their similarity to the query."""
    scored = []
    for ranking in rankings:
        for id, _ in ranking[:k]:
            scored.append((id, similarity(id)))
    return ranked(scored)


def merge_interleaved(rankings: Sequence[ScoredIds]) -> ScoredIds:
    """The first hit of every ranking, then the second of every ranking, and so on."""
    scored = []
    for ranking in rankings:
        for rank, (id, _) in enumerate(ranking, 1):
            scored.append((id, 1 / rank))
    return ranked(scored)


def merge_by_quota(rankings: Sequence[ScoredIds], k: int) -> ScoredIds:
    """An equal share of the k hits from each ranking. The remainder goes to the best of the hits next in line."""
    share, spare = divmod(k, len(rankings))
    chosen = []
    next_in_line = []
    for ranking in rankings:
        chosen.extend(ranking[:share])
        if len(ranking) > share:
            next_in_line.append(ranking[share])
    chosen.extend(ranked(next_in_line)[:spare])
    return ranked(chosen)


@dataclass(frozen=True)
class BoostTarget:
    """A list's name, the passages that it boosts, and the collections that they lie in."""

    name: str
    ids: frozenset[str]
    collections: frozenset[str | None]


@dataclass(frozen=True)
class ListMatch:
    """The strongest term list for a query, its lead in words over the next, and whether that is over the margin."""

    strongest: BoostTarget
    lead: float
    won: bool


class Booster:
    """Finds the term list that a query matches best.

    Terms are stored in a tree of words, so matching costs time in the query's length and not in their number.
    """

    def __init__(self, lists: Sequence[TermList], corpus: Corpus) -> None:
        self._tree: dict[str, Any] = {}
        self._targets: list[BoostTarget] = []
        self.lists_without_passages: list[TermList] = []
        self.has_lists = bool(lists)
        if lists:
            self._add_lists(lists, corpus)

    def _add_lists(self, lists: Sequence[TermList], corpus: Corpus) -> None:
        by_label = _passages_by_label(corpus)
        # Many lists can name one large collection, so they share its sets.
        resolved = {}
        for term_list in lists:
            labels = _labels_of(term_list)
            if labels not in resolved:
                resolved[labels] = _ids_and_collections(labels, by_label)
            ids, collections = resolved[labels]
            if ids:
                self._add_terms(term_list.terms, BoostTarget(term_list.name, ids, collections))
            else:
                self.lists_without_passages.append(term_list)

    def _add_terms(self, terms: Sequence[str], target: BoostTarget) -> None:
        target_number = len(self._targets)
        self._targets.append(target)
        for term in terms:
            node = self._tree
            for word in words(term):
                node = node.setdefault(word, {})
            node.setdefault(_TERM_END, set()).add(target_number)

    def match(self, query: str, scope: Collection[str] | None, margin: float) -> ListMatch | None:
        """How the lists with passages in the scope compare on this query, or None if none of them matches it."""
        if not self._tree:
            return None
        tokens = words(query)
        strengths = []
        for target_number, positions in self._covered_positions(tokens).items():
            target = self._targets[target_number]
            if scope is not None and target.collections.isdisjoint(scope):
                continue
            strength = word_count(tokens[position] for position in positions)
            strengths.append((strength, target))
        if not strengths:
            return None
        strengths.sort(key=lambda pair: (-pair[0], pair[1].name))
        lead, strongest = strengths[0]
        if len(strengths) > 1:
            runner_up_strength, _ = strengths[1]
            lead -= runner_up_strength
        return ListMatch(strongest, lead, won=lead > margin)

    def _covered_positions(self, tokens: Sequence[str]) -> dict[int, set[int]]:
        """The positions of the tokens that each list's terms cover, by the number of its target."""
        covered: dict[int, set[int]] = {}
        for start in range(len(tokens)):
            node = self._tree
            for end in range(start, len(tokens)):
                if tokens[end] not in node:
                    break
                node = node[tokens[end]]
                for target_number in node.get(_TERM_END, ()):
                    covered.setdefault(target_number, set()).update(range(start, end + 1))
        return covered


def boosted(ranking: ScoredIds, ids: Collection[str], boost: float) -> ScoredIds:
    """The ranking with its scores as shares of the best, and `boost` added to those of these ids."""
    if not ranking:
        return ranking
    # A cosine can be negative, and dividing by it would turn the ranking over.
    best = abs(ranking[0][1]) or 1.0
    scored = []
    for id, score in ranking:
        bonus = boost if id in ids else 0.0
        scored.append((id, score / best + bonus))
    return ranked(scored)


def _passages_by_label(corpus: Corpus) -> dict[_Label, list[Passage]]:
    by_label: dict[_Label, list[Passage]] = {}
    for passage in corpus:
        by_label.setdefault(("collection", passage.collection), []).append(passage)
        for name in {passage.id, passage.doc, passage.title}:
            by_label.setdefault(("doc", name), []).append(passage)
    return by_label


def _labels_of(term_list: TermList) -> tuple[_Label, ...]:
    if term_list.collection:
        return (("collection", term_list.collection),)
    return tuple(("doc", name) for name in term_list.docs)


def _ids_and_collections(
    labels: Sequence[_Label], by_label: dict[_Label, list[Passage]]
) -> tuple[frozenset[str], frozenset[str | None]]:
    ids = set()
    collections = set()
    for label in labels:
        for passage in by_label.get(label, ()):
            ids.add(passage.id)
            collections.add(passage.collection)
    return frozenset(ids), frozenset(collections)
