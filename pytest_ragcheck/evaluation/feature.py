"""The two things through which a feature takes part in a run: `Feature`, and the `Check`s that it makes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.cases import ALL, Case
from ..core.dataset import Dataset
from ..core.verdicts import Verdict, Why
from ..measures.measures import Measure
from ..report.data import CaseReport
from ..retrievers.systems import Variant
from ..settings.declarations import Kind, Section
from ..settings.values import Settings
from .inputs import SystemMaker
from .results import Result

if TYPE_CHECKING:
    from .evaluation import Evaluation
    from .outcomes import Outcomes


@dataclass(frozen=True, eq=False)
class Check:
    """Something that ends in a verdict. Under pytest it is one test item, and may run in any process."""

    kind: Kind
    name: str
    # Makes the check. It raises NotChecked if the check does not apply.
    run: Callable[[Evaluation], Verdict] = field(repr=False)
    # The origin or tag that it is about. That is also a marker of its item.
    cohort: str = ALL
    # For a check that answers for misses, so that they need not fail by themselves: whether it does for this case.
    covers: Callable[[Case], bool] | None = field(default=None, repr=False)
    # For a check that needs nothing but each case's result: whether it would fail the run on these.
    # Mutants are tried against it, and a gate that has it guards an update of the baseline even when deselected.
    fails_on: Callable[[Evaluation, Sequence[Result]], bool] | None = field(default=None, repr=False)

    @property
    def key(self) -> str:
        """Its kind and name, as in gate[expert-R@5]."""
        return f"{self.kind.name}[{self.name}]"


@dataclass(frozen=True)
class ReportParts:
    """What a feature adds to the report once all checks have run."""

    sections: Mapping[Section[Any], Any] = field(default_factory=dict)
    # Lines on how the run was made, which come before those on the cases; and lines of advice, which come last.
    notes: Sequence[str] = ()
    advice: Sequence[str] = ()


class Feature:
    """A feature that is on. The run calls these methods in this order, and most features override one or two.

    Each process of a run has an instance of its own. What one process learns reaches the report only through a
    verdict or the response cache.
    """

    checks: Sequence[Check] = ()
    # The measures that its settings name, which the report must therefore have.
    measures: Sequence[Measure] = ()
    # How many passages the corpus had in an earlier run, if the feature has a record of one.
    passages_before: int | None = None
    # The name of what it tests, if it can run alone.
    subject: str = ""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        """Set `checks`, or raise InputError for settings that do not fit the cases. No retriever is loaded yet."""

    def load(self, maker: SystemMaker, object_is_tested: bool) -> None:
        """Load any systems of its own. `object_is_tested` if a fixture or a caller gives the retriever."""

    def validate(self, evaluation: Evaluation) -> None:
        """Raise InputError for what the system under test cannot serve."""

    def variants(self, evaluation: Evaluation) -> Iterable[Variant]:
        """The other options or systems that it will search with. They are validated and prepared before any search."""
        return ()

    def after_cases(self, evaluation: Evaluation, cases: Sequence[Case]) -> None:
        """Make any further searches for cases that may have just been retrieved. A fixture's retriever is soon gone."""

    def explain(self, evaluation: Evaluation, result: Result, may_search: bool) -> Why | None:
        """Why some of a case's gold is not among its hits, or None to leave that to the next feature."""
        return None

    def conclude(self, evaluation: Evaluation, outcomes: Outcomes) -> None:
        """Add to the outcomes what can only be decided once every check has run."""

    def save(self, evaluation: Evaluation, outcomes: Outcomes) -> Path | None:
        """Write a file of its own, and return its path. It is not called if pytest was interrupted."""
        return None

    def add_to_cases(self, evaluation: Evaluation, cases: list[CaseReport], brief: bool) -> list[CaseReport]:
        """The report's cases with what it knows of each. A `brief` report needs only what the terminal shows."""
        return cases

    def report(self, evaluation: Evaluation, outcomes: Outcomes, cases: Sequence[CaseReport]) -> ReportParts:
        """Its parts of the report, without searching. `cases` has at least those that missed or failed."""
        return ReportParts()
