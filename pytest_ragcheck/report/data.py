"""What a report holds. These fields are those of the JSON report, and every other output is drawn from them alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ..core.cases import ALL, Gold, counted_in
from ..core.hits import Hit, Hits
from ..core.verdicts import Kind, MissCause, Status, Why, heading_of_cause
from ..features.mutants.report import MutantReport
from ..features.suite_quality.coverage import Coverage
from ..gold.matching import Judged

# The most characters of a hit's text that a report keeps.
TEXT_LENGTH = 2000

# Recall where each system counts all the hits that it asked for.
AT_OWN_K = "R@k"

Interval = tuple[float, float]


class CaseStatus(StrEnum):
    """What came of a case. Whether that fails the run is another matter: a gate may answer for a miss."""

    FOUND = "found"
    MISSED = "missed"
    STALE = "stale"
    UNANSWERABLE = "unanswerable"
    FAILED = "failed"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class CaseReport:
    """One case, its hits, and its outcome."""

    id: str
    origin: str
    tags: tuple[str, ...]
    group: str | None
    query: str
    gold: tuple[Gold, ...]
    # Changes when the query, the scope, a passed field or the gold does.
    label: str = field(repr=False)
    status: CaseStatus
    rank: int | None
    hits: Hits = field(repr=False)
    measures: Mapping[str, float] = field(repr=False)
    error: str | None
    # Why this case fails the run; None if it does not.
    fails: str | None
    repeats: tuple[str, ...]
    stale: tuple[Gold, ...]
    # Its error or broken rules, even if its test item was deselected and so fails nothing.
    faults: tuple[str, ...] = ()
    # These two are None in a report that the first release wrote. The ranks are those of the relevant gold, in order.
    gold_ranks: tuple[int | None, ...] | None = None
    judged: Judged | None = field(default=None, repr=False)
    # For a case that missed, or that lost gold against the baseline.
    why: Why | None = None
    # For each relevant entry that was not found, its passage if the corpus has one. Empty in an older report.
    gold_passages: tuple[Hit | None, ...] = field(default=(), repr=False)

    @property
    def ids(self) -> list[str]:
        """The ids of the hits, best first."""
        return [hit.id for hit in self.hits]

    @property
    def relevant(self) -> tuple[Gold, ...]:
        """The gold of grade 1 or more."""
        return tuple(entry for entry in self.gold if entry.relevant)

    @property
    def missed(self) -> bool:
        """Whether an answerable case got its hits, and none of them is gold."""
        return self.rank is None and not self.error and bool(self.relevant)


@dataclass(frozen=True)
class CheckReport:
    """One check's verdict."""

    kind: Kind
    name: str
    status: Status
    message: str
    # The check's own figures. In the JSON they stand beside the fields above.
    data: Mapping[str, Any] = field(default_factory=dict, repr=False)
    deselected: bool = False

    @property
    def key(self) -> str:
        """Its kind and name, as in gate[expert-R@5]."""
        return f"{self.kind}[{self.name}]"

    @property
    def effect_of(self) -> str | None:
        """The name of the health check whose finding explains this one's failure, if one does."""
        lead = self.data.get("effect_of")
        if self.kind is Kind.HEALTH and self.status is Status.FAILED and isinstance(lead, str):
            return lead
        return None


@dataclass(frozen=True)
class Unanswerable:
    """A cohort's unanswerable cases, which count in no mean."""

    n: int
    returned_nothing: int


@dataclass(frozen=True)
class CohortReport:
    """The means of a cohort's `n` answerable cases. One that met an error or did not run counts as 0."""

    n: int
    measures: Mapping[str, float]
    intervals: Mapping[str, Interval]
    missed: int
    errors: int
    not_run: int
    unanswerable: Unanswerable


@dataclass(frozen=True)
class Change:
    """How a variant moved a mean. `p_corrected` allows for all the variants that were compared on the cohort."""

    measure: str
    mean: float
    interval: Interval | None
    p: float
    p_corrected: float


@dataclass(frozen=True)
class VariantCohort:
    """A variant's means on one cohort, set beside the full system's."""

    n: int
    measures: Mapping[str, float]
    errors: int
    change: Change
    won: tuple[str, ...]
    lost: tuple[str, ...]
    # The mean share of the top k that a hybrid's two branches have in common.
    overlap: float | None
    # For a variant with another k: the change in recall when each side counts all of its hits.
    change_at_own_k: Change | None = None


@dataclass(frozen=True)
class VariantReport:
    """An ablation, a sweep point or a rival, with the cohorts that it ran whole."""

    kind: Kind
    k: int
    options: Mapping[str, Any]
    cohorts: Mapping[str, VariantCohort]
    # What a rival tests.
    retriever: str | None = None


@dataclass(frozen=True)
class BestPoint:
    """The point of a sweep that gains most on a cohort; None if no point is better than the full system."""

    point: str | None
    measure: str
    gain: float
    # What choosing the best point gains on groups that took no part in the choice; None with too few groups.
    cross_validated_gain: float | None
    groups: int


@dataclass(frozen=True)
class CauseCount:
    """The `n` misses that have one cause. `worth` is how far the mean would rise if their gold stood first."""

    cause: MissCause
    stage: str | None
    n: int
    worth: float

    @property
    def heading(self) -> str:
        """The cause, with its stage if it has one."""
        return heading_of_cause(self.cause, self.stage)


@dataclass(frozen=True)
class PerfectOrder:
    """The mean if the gold among the top `depth` stood first. It is a lower bound if not every case's are known."""

    depth: int
    value: float
    is_lower_bound: bool


@dataclass(frozen=True)
class MissesReport:
    """The causes of the misses among the `n` answerable cases that ran, whose mean `measure` is `value`."""

    n: int
    measure: str
    value: float
    causes: tuple[CauseCount, ...]
    perfect_order: PerfectOrder
    # The further searches that --rag-why drew on.
    searches: int


@dataclass(frozen=True)
class CollectionRecall:
    """The share that was found of the `n` gold entries in one collection."""

    n: int
    measures: Mapping[str, float]


@dataclass(frozen=True)
class CollectionsReport:
    """Recall by the collection that holds the gold, and the share of slots that went to such a collection."""

    gold: Mapping[str, CollectionRecall]
    gold_slot_share: float


@dataclass(frozen=True, repr=False)
class ReportData:
    """The outcome of every case and the verdict of every check, with the figures behind them."""

    passed: bool
    k: int
    partial: bool
    retriever: str
    options: Mapping[str, Any]
    origins: tuple[str, ...]
    cohorts: Mapping[str, CohortReport]
    cases: tuple[CaseReport, ...]
    checks: tuple[CheckReport, ...]
    # Sweeps and latency, which have no bound.
    measurements: tuple[CheckReport, ...]
    variants: Mapping[str, VariantReport]
    collections: CollectionsReport | None
    probes: int
    notes: tuple[str, ...]
    # What fails the run apart from its cases and checks.
    failures: tuple[str, ...] = ()
    # How often a call was repeated after a rate limit or a broken connection.
    retries: int = 0
    # None if no case missed.
    misses: MissesReport | None = None
    # By each sweep's key, and then by cohort.
    sweeps: Mapping[str, Mapping[str, BestPoint]] = field(default_factory=dict)
    # What counted the tokens; None for the estimate.
    tokenizer: str | None = None
    # How tokens are estimated. A stored report that does not say counted characters.
    estimate: str = "characters / 4"
    # Those that changed some hit, if mutants were tried.
    mutants: tuple[MutantReport, ...] = ()
    # None without a corpus or cases, or if some cases did not run.
    coverage: Coverage | None = None

    @property
    def has_cases(self) -> bool:
        """Whether the run was given cases, even if none of them was selected."""
        return bool(self.origins or self.cases)

    def cases_in(self, cohort: str) -> list[CaseReport]:
        """The cases that count in the cohort's means."""
        members = [case for case in self.cases if cohort in (ALL, case.origin, *case.tags)]
        # A stored report may have counted its drafts, which its own figure shows.
        if len(members) == self.cohorts[cohort].n + self.cohorts[cohort].unanswerable.n:
            return members
        return counted_in(cohort, members, lambda case: case.origin)
