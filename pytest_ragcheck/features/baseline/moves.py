"""The cases that moved against the baseline, and their net effect, read from the figures of one check or of several."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...core.wording import count

ACCEPT = "run pytest again with --rag-update-baseline"


@dataclass(frozen=True)
class Tally:
    """The ids of the cases that moved, and mean recall over the `n` answerable cases that were compared.

    A case that `gained` has more of its gold in the top k, or has begun to abstain. Those that were `won` also include
    the cases whose gold only moved up.
    """

    won: list[str]
    gained: list[str]
    lost_gold: list[str]
    lost_abstention: list[str]
    slipped: list[str]
    removed: list[str]
    n: int
    before: float
    after: float

    @classmethod
    def of(cls, *checks: Mapping[str, Any]) -> "Tally":
        """The tally of some checks' data, which may have any types in a report that was read."""
        n = 0
        before = after = 0.0
        for data in checks:
            match data.get("recall"):
                case {"n": int(size), "before": float(old), "after": float(new)} if size > 0:
                    n, before, after = n + size, before + old * size, after + new * size
        abstention = [data.get("abstention") for data in checks]
        return cls(
            won=_ids("won", *checks),
            gained=_ids("gained", *checks) + _ids("won", *abstention),
            lost_gold=_ids("lost", *checks),
            lost_abstention=_ids("lost", *abstention),
            slipped=_ids("slipped", *checks),
            removed=_ids("removed", *checks),
            n=n,
            before=before / max(n, 1),
            after=after / max(n, 1),
        )

    @property
    def lost(self) -> list[str]:
        """The cases whose gold left the top k, and those that no longer abstain."""
        return self.lost_gold + self.lost_abstention

    def net_effect(self, k: int) -> str:
        """As in "net 7 cases better (9 gained, 2 lost), 1 slipped; R@10 0.712 -> 0.782"."""
        net = len(self.gained) - len(self.lost)
        effect = "no case gained or lost"
        if self.gained or self.lost:
            balance = f"{count(abs(net), 'case')} {'better' if net > 0 else 'worse'}" if net else "even"
            effect = f"net {balance} ({len(self.gained):,} gained, {len(self.lost):,} lost)"
        if self.slipped:
            effect += f", {len(self.slipped):,} slipped"
        moved_up = set(self.won).difference(self.gained)
        if moved_up:
            effect += f", {len(moved_up):,} moved up"
        if self.removed:
            effect += f", {len(self.removed):,} removed"
        if not self.n:
            return effect
        return f"{effect}; R@{k} {self.before:.3f} -> {self.after:.3f}"


def _ids(key: str, *figures: object) -> list[str]:
    ids: list[str] = []
    for each in figures:
        if isinstance(each, Mapping) and isinstance(each.get(key), list):
            ids += map(str, each[key])
    return ids
