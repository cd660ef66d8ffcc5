"""Mutants: a run's own results, damaged as retrieval really breaks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# Each kind, and the fault that it stands for.
FAULTS = {
    "lose_5pct": "5% of the passages are not indexed",
    "lose_20pct": "20% of the passages are not indexed",
    "swap_top_two": "the first two hits change places",
    "reverse": "the hits come worst first",
    "half_k": "only half of k hits are returned",
    "duplicate": "every passage is indexed twice",
    "empty_10pct": "one query in ten gets no hits",
    "lose_collection": "one collection is not searched",
    "lose_branch": "one branch of a hybrid returns nothing",
    "ignore_scope": "the scope is ignored",
    "never_abstain": "every query gets hits",
}

# By cohort, and then by measure.
Means = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class MutantReport:
    """What one mutant did to the figures, and what noticed it."""

    name: str
    noticed: bool
    # The keys of the gates and baselines that it fails, and the first few cases, as case[ID].
    by: tuple[str, ...]
    # The collection or the branch that was lost.
    part: str | None = None
    # The cases whose hits it changed.
    changed: int = 0
    # How far each mean of all the cases fell, and the means that it has.
    cost: Mapping[str, float] = field(default_factory=dict)
    means: Means = field(default_factory=dict, repr=False)
    # For a survivor, a gate that would have noticed it; None if no mean fell.
    gate: str | None = None

    @property
    def title(self) -> str:
        """Its name, with its part if it has one."""
        return title_of(self.name, self.part)

    def change_in(self, measure: str) -> str:
        """What it does to the mean of all the cases, as in -0.038."""
        return f"{-self.cost.get(measure, 0.0):+z.3f}"


def title_of(name: str, part: str | None) -> str:
    """A mutant as reports and `must_notice` name it: reverse, or lose_branch:vector."""
    if part is None:
        return name
    return f"{name}:{part}"
