"""What a report contains.

These are the fields of the JSON report, and every output is drawn from them alone. So a stored report can be drawn
again with no retriever or cases at hand.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from ..core.cases import ALL, Gold, counted_in
from ..core.hits import Hit, Hits
from ..core.verdicts import Status, Why
from ..gold.matching import Judged
from ..measures.measures import Measure
from ..measures.tokens import ESTIMATE_NAME
from ..settings.declarations import Section, Value

# The most characters of a hit's text that a report keeps.
TEXT_LENGTH = 2000

# Recall where each system counts all the hits that it asked for.
AT_OWN_K = "R@k"

Interval = tuple[float, float]
# None if the entry was not found, and "unknown" if the report does not tell.
GoldRank = int | Literal["unknown"] | None


class CaseStatus(StrEnum):
    """What came of a case. Whether that fails the run is another matter: a gate may answer for a miss."""

    FOUND = "found"
    MISSED = "missed"
    STALE = "stale"
    UNANSWERABLE = "unanswerable"
    FAILED = "failed"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class OtherRanking:
    """What a case got in the baseline, or from a rival, an ablation or a sweep point."""

    # The rank of each of the case's relevant entries, in order; "unknown" for one that the baseline does not have.
    gold_ranks: tuple[GoldRank, ...]
    # None for the baseline and for a sweep point, of which only the ranks are kept.
    hits: Hits | None = field(default=None, repr=False)
    # The ranks whose hits contain a relevant quote in pieces.
    pieces: tuple[int, ...] = ()
    error: str | None = None

    @property
    def rank(self) -> int | None:
        """The rank of the first gold; None for a miss."""
        return min((rank for rank in self.gold_ranks if isinstance(rank, int)), default=None)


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
    faults: tuple[str, ...]
    # The rank of each relevant entry, in order.
    gold_ranks: tuple[GoldRank, ...]
    judged: Judged = field(repr=False)
    # The cause, for a case that missed or that lost gold against the baseline.
    why: Why | None
    # For each relevant entry that was not found, its passage if the corpus has one.
    gold_passages: tuple[Hit | None, ...] = field(repr=False)
    # Whether the report has only the ids of the hits, whatever else they had. `judged` then has only what ids show.
    ids_only: bool = field(default=False, repr=False)
    # Its record in the baseline, if it was compared with one.
    baseline: OtherRanking | None = field(default=None, repr=False)
    # By name: every rival that was run on it, and each ablation and sweep point that won or lost it.
    variants: Mapping[str, OtherRanking] = field(default_factory=dict, repr=False)
    # By rank, the whole text of each hit that was cut short. Only a JSONL run is written with these.
    long_texts: Mapping[int, str] = field(default_factory=dict, repr=False, compare=False)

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

    def has_enough_for(self, measure: Measure) -> bool:
        """Whether the report has all that the run knew and the measure needs. Ids suffice for gold that is ids."""
        if not self.ids_only:
            return True
        return not measure.needs_tokens and all(leaf.id for entry in self.gold for leaf in entry.leaves())


@dataclass(frozen=True)
class CheckReport:
    """One check's verdict."""

    kind: str
    name: str
    status: Status
    message: str
    # The check's own figures. In the JSON they are beside the fields above.
    data: Mapping[str, Any] = field(default_factory=dict, repr=False)
    deselected: bool = False

    @property
    def key(self) -> str:
        """Its kind and name, as in gate[expert-R@5]."""
        return f"{self.kind}[{self.name}]"

    @property
    def effect_of(self) -> str | None:
        """The name of the check of the same kind whose finding explains this one's failure, if one does."""
        lead = self.data.get("effect_of")
        if self.status is Status.FAILED and isinstance(lead, str):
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
class CollectionRecall:
    """The share that was found of the `n` gold entries in one collection."""

    n: int
    measures: Mapping[str, float]


@dataclass(frozen=True)
class CollectionsReport:
    """Recall by the collection that contains the gold, and the share of slots that went to such a collection."""

    gold: Mapping[str, CollectionRecall]
    gold_slot_share: float


@dataclass(frozen=True)
class RunInfo:
    """When a run was made, and on what.

    Attributes:
        time: When it started, in UTC, as in "2027-01-02T03:04:05Z".
        commit: The Git commit of the folder that it ran in; None outside a repository.
        version: The version of pytest-ragcheck.
        passages: How many passages the corpus had; None with no corpus.
        corpus: A fingerprint of their content; None with no corpus.
    """

    time: str
    commit: str | None
    version: str
    passages: int | None
    corpus: str | None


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
    collections: CollectionsReport | None
    probes: int
    notes: tuple[str, ...]
    # What fails the run apart from its cases and checks.
    failures: tuple[str, ...] = ()
    # How often a call was repeated after a rate limit or a broken connection.
    retries: int = 0
    # What counted the tokens; None for the estimate.
    tokenizer: str | None = None
    # How tokens are estimated.
    estimate: str = ESTIMATE_NAME
    # Whether `all` and the tags count drafted cases beside the others.
    counts_drafts: bool = False
    # None in a report of 0.2.0 or earlier.
    run: RunInfo | None = None
    # Whether the retriever answered nothing, so that the run was stopped. The first of `failures` has its error.
    outage: bool = False
    # What each feature adds, by the key of its section. In the JSON these are beside the fields above.
    sections: Mapping[str, Any] = field(default_factory=dict)

    def section(self, section: Section[Value]) -> Value:
        """The value of a feature's section."""
        value: Value = self.sections.get(section.key, section.empty)
        return value

    @property
    def has_cases(self) -> bool:
        """Whether the run was given cases, even if none of them was selected."""
        return bool(self.origins or self.cases)

    def cases_in(self, cohort: str) -> list[CaseReport]:
        """The cases that count in the cohort's means."""
        members = [case for case in self.cases if cohort in (ALL, case.origin, *case.tags)]
        if self.counts_drafts:
            return members
        return counted_in(cohort, members, lambda case: case.origin)
