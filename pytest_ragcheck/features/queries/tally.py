"""Adding up what one variant changes, a query at a time. Every share counts a query as often as it was asked."""

import heapq
from collections import Counter
from collections.abc import Collection, Sequence

from ...core.dataset import LoggedQuery
from ...core.hits import Hit
from ...core.redaction import hides_passages
from ...core.wording import clip
from ...measures.tokens import Tokenizer
from ..variants.sections import ChangedHit, ChangedQuery, LogChanges, Noise, Reach
from .likeness import MOSTLY, Basis, Ranking, overlap, shares, top_differs

_NAMED_DOCUMENTS = 10
_TEXT_SHOWN = 240


class Tally:
    """The changes so far between the full system's rankings and a variant's.

    Attributes:
        changed: How many queries have another ranking, if only in its order.
    """

    def __init__(self, basis: Basis, k: int, cutoffs: Collection[int], tokenizer: Tokenizer, most_shown: int) -> None:
        """The overlap is of the top `k`, and is also kept for the `cutoffs`."""
        self.changed = 0
        self._basis = basis
        self._k = k
        self._tokenizer = tokenizer
        self._most_shown = 0 if hides_passages() else most_shown
        self._queries = 0
        self._searches = 0
        self._overlaps = dict.fromkeys([k, *cutoffs], 0.0)
        self._searches_with: Counter[str] = Counter()
        self._tokens: list[int] | None = [0, 0]
        # For each side, how many searches reached each document.
        self._documents: tuple[Counter[str], Counter[str]] = (Counter(), Counter())
        self._most_changed: list[tuple[float, int, ChangedQuery]] = []

    def add(self, logged: LoggedQuery, before: Ranking, after: Ranking) -> None:
        """Count one query."""
        times = logged.times
        self._queries += 1
        self._searches += times
        self.changed += [(hit.id, hit.text) for hit in before] != [(hit.id, hit.text) for hit in after]
        overlaps = {cutoff: overlap(before[:cutoff], after[:cutoff], self._basis) for cutoff in self._overlaps}
        for cutoff, share in overlaps.items():
            self._overlaps[cutoff] += times * share
        is_top_changed = top_differs(before, after, self._basis)
        self._searches_with["top_changed"] += times * is_top_changed
        self._searches_with["emptied"] += times * bool(before and not after)
        self._searches_with["filled"] += times * bool(after and not before)
        for side, ranking in enumerate((before, after)):
            tokens = self._tokenizer.counts(ranking, None) if self._tokens else None
            if self._tokens and tokens is not None:
                self._tokens[side] += times * sum(tokens)
            else:
                self._tokens = None
            for doc in {hit.doc for hit in ranking}:
                if doc is not None:
                    self._documents[side][doc] += times
        # The first hit counts for as much as all the others.
        size = times * (1 - overlaps[self._k] + is_top_changed)
        if size > 0 and self._most_shown:
            self._keep_if_large(size, logged, overlaps[self._k], before, after)

    def overlap_at(self, cutoff: int) -> float:
        """The mean overlap of the top so many."""
        return self._overlaps[cutoff] / self._searches

    def as_noise(self) -> Noise:
        """The changes, where both rankings were the full system's."""
        return Noise(self._queries, self.overlap_at(self._k), self._share("top_changed"))

    def as_changes(self, noise: Noise | None) -> LogChanges:
        """The figures of the report."""
        before, after = self._documents
        tokens = self._tokens and (self._tokens[0] / self._searches, self._tokens[1] / self._searches)
        return LogChanges(
            n=self._queries,
            searches=self._searches,
            k=self._k,
            by=str(self._basis),
            overlap=self.overlap_at(self._k),
            top_changed=self._share("top_changed"),
            emptied=self._share("emptied"),
            filled=self._share("filled"),
            tokens=tokens or None,
            no_longer_reached=_only_in(before, after),
            newly_reached=_only_in(after, before),
            noise=noise,
            most_changed=tuple(query for _, _, query in sorted(self._most_changed, reverse=True)),
        )

    def _share(self, what: str) -> float:
        return self._searches_with[what] / self._searches

    def _keep_if_large(self, size: float, logged: LoggedQuery, share: float, before: Ranking, after: Ranking) -> None:
        if len(self._most_changed) == self._most_shown:
            if size <= self._most_changed[0][0]:
                return
            heapq.heappop(self._most_changed)
        query = ChangedQuery(
            logged.case.query, logged.times, share, self._shown(before, after), self._shown(after, before)
        )
        heapq.heappush(self._most_changed, (size, -self._queries, query))

    def _shown(self, ranking: Ranking, other: Ranking) -> tuple[ChangedHit, ...]:
        pairs = zip(ranking[: self._k], shares(ranking, other[: self._k], self._basis), strict=False)
        return tuple(_changed_hit(hit, share >= MOSTLY) for hit, share in pairs)


def _changed_hit(hit: Hit, in_both: bool) -> ChangedHit:
    return ChangedHit(hit.id, hit.doc, hit.title, hit.text and clip(hit.text, _TEXT_SHOWN), in_both)


def _only_in(documents: Counter[str], others: Counter[str]) -> Reach | None:
    """The documents that the other side never returned; None unless both sides name documents."""
    if not documents or not others:
        return None
    names: Sequence[str] = [name for name, _ in documents.most_common() if name not in others]
    return Reach(len(names), tuple(names[:_NAMED_DOCUMENTS]))
