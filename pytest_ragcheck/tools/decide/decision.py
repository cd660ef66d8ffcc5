"""A decision under way: the next passage to label, the test so far, and what can be said at the end."""

from collections.abc import Iterator
from typing import Any

from ...core.errors import MissingError
from ...core.wording import count
from ...measures.tokens import are_unlike_in_size
from .betting import BettingTest
from .disputes import Dispute, Disputes
from .keeping import Labels

CURRENT = "current"


class Decision:
    """Takes labels in the order in which the disputes were drawn, until there is a verdict or none is left."""

    def __init__(self, disputes: Disputes, labels: Labels, rival: str, k: int, margin: float) -> None:
        self.disputes = disputes
        self.labels = labels
        self._rival = rival
        self._measure = f"DCG@{k}"
        self._margin = margin
        self._start()

    @property
    def pending(self) -> Dispute | None:
        """The passage whose label is needed next; None once there is nothing more to ask."""
        if self.test.lead or self.test.is_within_margin or self.test.labels == len(self.disputes.drawn):
            return None
        return self.disputes.drawn[self.test.labels]

    @property
    def winner(self) -> str | None:
        """The name of the system that is shown to be better, if one is."""
        return {1: self._rival, -1: CURRENT, 0: None}[self.test.lead]

    @property
    def outcome(self) -> str:
        """One of "winner", "within_margin", "too_close" if all is labelled and neither is shown, and "undecided"."""
        if self.winner:
            return "winner"
        if self.test.is_within_margin:
            return "within_margin"
        return "too_close" if self.test.labels == self.disputes.total else "undecided"

    def label(self, answers: bool) -> None:
        """Save the label of the pending passage, and go on to the next that has none."""
        assert self.pending is not None
        self.labels.save(self.pending, answers)
        self._advance()

    def undo(self) -> None:
        """Take back the last label that this process saved."""
        if not self.labels.new:
            raise MissingError("there is nothing to undo")
        self.labels.save(next(each for each in self.disputes.drawn if each.key == self.labels.new[-1]), None)
        self._start()

    def to_json(self) -> dict[str, Any]:
        """The result, as --json prints it."""
        return {
            "winner": self.winner,
            "labels": self.test.labels,
            "outcome": self.outcome,
            "measure": self._measure,
            "interval": list(self.test.interval),
            "margin": self._margin,
            "disagreements": self.disputes.total,
            "queries": self.disputes.queries,
        }

    def lines(self) -> Iterator[str]:
        """The verdict, its evidence, and what it covers."""
        rival, disputes = self._rival, self.disputes
        yield {
            "winner": f"{rival} is better" if self.test.lead > 0 else f"the current system is better than {rival}",
            "within_margin": f"no winner: {rival} and the current system differ by less than {self._margin:g}",
            "too_close": "no winner: every disagreement is labelled, and a few wrong labels could make the difference",
            "undecided": f"no decision yet: the evidence is {self.test.nearness:.0%} of what it takes",
        }[self.outcome]
        low, high = self.test.interval
        yield (
            f"{count(self.test.labels, 'label')}, of {disputes.total:,} on which they disagree, put the change in mean "
            f"{self._measure} from the current system to {rival} between {low:+.2f} and {high:+.2f} (95%)"
        )
        yield (
            f"that covers this log ({count(disputes.queries, 'query')}, {count(disputes.searches, 'search')}) by "
            "this measure, in which an answer is worth 1 at rank 1 and less further down; "
            "it says nothing of other queries, speed or cost"
        )
        if all(disputes.characters):
            ratio = disputes.characters[1] / disputes.characters[0]
            if are_unlike_in_size(ratio):
                yield f"{rival} returns {ratio:.1f} times as much text, and a longer passage is likelier to answer"
        if disputes.left_out:
            yield f"left out: {disputes.left_out}"

    def _start(self) -> None:
        self.test = BettingTest(self.disputes.for_rival, self.disputes.for_current, self._margin)
        self._advance()

    def _advance(self) -> None:
        while self.pending is not None and self.pending.key in self.labels.by_key:
            self.test.add(self.pending.weight, self.labels.by_key[self.pending.key])
