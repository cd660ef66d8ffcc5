"""One case in the baseline and in this run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..gold.matching import Judged
from ..model.gold import Gold
from ..readers.baseline import Record, gold_key
from ..running.results import Result
from ..scoring.measures import Measure
from ..scoring.moves import Move, move_of_abstention, move_of_gold


@dataclass(frozen=True)
class Pair:
    """A case's record in the baseline, the record that this run would make, and the result behind that.

    If the case's gold has changed, both records have only the entries that it kept.
    """

    old: Record
    new: Record
    result: Result
    # The case's gold that the corpus lacks.
    stale: Sequence[Gold] = ()

    @property
    def delta(self) -> float:
        """The change in recall."""
        return self.new.recall - self.old.recall

    @property
    def lost(self) -> list[str]:
        """The keys of the gold that was in the top k and now is not, whatever else was gained."""
        return [key for key, rank in self.old.ranks.items() if rank and not self.new.ranks.get(key)]

    @property
    def lost_as_stale(self) -> list[str]:
        """The lost gold that no retriever could return."""
        stale = set(map(gold_key, self.stale))
        return [key for key in self.lost if key in stale]

    @property
    def lost_gold(self) -> list[Gold]:
        """The entries behind the keys of `lost`."""
        lost = self.lost
        return [entry for entry in self.result.case.relevant if gold_key(entry) in lost]

    @property
    def move(self) -> Move:
        """Whether the case was won or lost."""
        if self.result.case.unanswerable:
            return move_of_abstention(bool(self.old.abstained), bool(self.new.abstained))
        new_ranks = [self.new.ranks.get(key) for key in self.old.ranks]
        return move_of_gold(list(self.old.ranks.values()), new_ranks, self.result.k)

    @property
    def slipped(self) -> bool:
        """Whether the case was lost, though all the gold that it had is still in the top k."""
        return not self.lost and self.move is Move.LOST

    def ndcg(self, ranks: Mapping[str, int | None]) -> float:
        """nDCG@k with the gold at these ranks. It takes today's grades, so a change of grade moves both sides alike."""
        grades = []
        credits: dict[int, tuple[int, ...]] = {}
        for entry in self.result.case.relevant:
            if gold_key(entry) not in self.old.ranks:
                continue
            grades.append(entry.grade)
            rank = ranks.get(gold_key(entry))
            if rank:
                credits[rank] = (*credits.get(rank, ()), entry.grade)
        k = self.result.k
        return Measure("nDCG", k)(Judged(tuple(sorted(credits.items())), tuple(grades), judged=(), returned=k))
