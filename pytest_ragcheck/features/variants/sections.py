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
class VariantReport:
    """An ablation, a sweep point or a rival, with the cohorts that it ran whole."""

    kind: str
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
