"""The sections `variants` and `sweeps` of a report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...report.data import Change, ReportData
from ...settings.declarations import Kind
from . import ABLATION, SWEEP, SYSTEM, VARIANTS

WORDS = {SYSTEM.name: "rival", ABLATION.name: "ablation", SWEEP.name: "sweep"}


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

    @property
    def shown_change(self) -> Change:
        """The change that tables show. For a variant with another k, that is what its own k gains."""
        return self.change_at_own_k or self.change


@dataclass(frozen=True)
class ChangedHit:
    """A hit of a changed query, with the start of its text."""

    id: str
    doc: str | None
    title: str | None
    text: str | None
    in_both: bool


@dataclass(frozen=True)
class ChangedQuery:
    """A query of the log, how often it was asked, and the hits of the full system and of the variant."""

    query: str
    times: int
    overlap: float
    before: tuple[ChangedHit, ...]
    after: tuple[ChangedHit, ...]


@dataclass(frozen=True)
class Reach:
    """The number of documents that only one side returns for any query, and those that it returns most."""

    n: int
    documents: tuple[str, ...]


@dataclass(frozen=True)
class Noise:
    """How the full system differs from itself, on `n` queries that it was asked again."""

    n: int
    overlap: float
    top_changed: float


@dataclass(frozen=True)
class LogChanges:
    """What a variant changes on `n` distinct queries. Shares and means are over all `searches`, repeats included."""

    n: int
    searches: int
    # The overlap is of the top k, and is `by` "passages", "text" or "documents".
    k: int
    by: str
    overlap: float
    top_changed: float
    emptied: float
    filled: float
    # The mean tokens of the full system's hits and of the variant's; None if some hit has no text.
    tokens: tuple[float, float] | None
    # None unless the hits of both name their documents.
    no_longer_reached: Reach | None
    newly_reached: Reach | None
    # None for a stored run.
    noise: Noise | None
    most_changed: tuple[ChangedQuery, ...]


@dataclass(frozen=True)
class RecallByTokens:
    """Recall within each budget of tokens, for the `full` system and the `rival`, and the mean change with its p."""

    budgets: tuple[int, ...]
    full: tuple[float, ...]
    rival: tuple[float, ...]
    change: float
    p: float


@dataclass(frozen=True)
class VariantReport:
    """An ablation, a sweep point or a rival, with the cohorts that it ran whole, and what it changes on any log."""

    kind: str
    k: int
    options: Mapping[str, Any]
    cohorts: Mapping[str, VariantCohort]
    # What a rival tests.
    retriever: str | None = None
    queries: LogChanges | None = None
    # For a rival that ran on all the cases, if the hits have text.
    by_tokens: RecallByTokens | None = None


@dataclass(frozen=True)
class BestPoint:
    """The point of a sweep that gains most on a cohort; None if no point is better than the full system."""

    point: str | None
    measure: str
    gain: float
    # What choosing the best point gains on groups that took no part in the choice; None with too few groups.
    cross_validated_gain: float | None
    groups: int


VariantReports = Mapping[str, VariantReport]
# By each sweep's key, and then by cohort.
BestPoints = Mapping[str, Mapping[str, BestPoint]]


def points_by_key(report: ReportData) -> dict[str, dict[str, VariantReport]]:
    """The points of each sweep by their names, under the key that it varies."""
    by_key: dict[str, dict[str, VariantReport]] = {}
    for name, variant in report.section(VARIANTS).items():
        if variant.kind == SWEEP.name:
            by_key.setdefault(swept_key(variant), {})[name] = variant
    return by_key


def swept_key(point: VariantReport) -> str:
    """The option that a sweep point varies."""
    return next(iter(point.options), "")


def on_cohort(report: ReportData, kind: Kind, cohort: str) -> dict[str, VariantReport]:
    """The variants of one kind that have figures for the cohort, by name."""
    found = {}
    for name, variant in report.section(VARIANTS).items():
        if variant.kind == kind.name and cohort in variant.cohorts:
            found[name] = variant
    return found
