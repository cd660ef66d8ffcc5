"""The built-in test functions. Each asks the evaluation for an outcome, and passes or fails by it."""

import warnings
from collections.abc import Sequence
from typing import Any

import pytest

from ..core.cases import Case
from ..core.verdicts import Status
from ..core.wording import as_lines, first_lines, one_line, printable
from ..evaluation.case_reports import case_report, status_of
from ..evaluation.feature import Check
from ..evaluation.results import Result
from ..evaluation.rules import faults, stale_gold
from ..features.gates import GATE
from ..features.gates.latency import time_as_rounds
from ..report.data import CaseStatus
from .outcomes import OUTCOME, ItemOutcome, Shown
from .suite import SPLIT_REMEDY, Suite

# In an item for many cases, this many failures are shown whole, and the others by their first lines.
_SHOWN_WHOLE = 20
_SHOWN_BRIEFLY = 10_000


class AdvisoryWarning(UserWarning):
    """An advisory gate is not met."""


def test_case(request: pytest.FixtureRequest, case: Case) -> None:
    """One case."""
    suite = _suite(request)
    (result,) = suite.results([case])
    fails = suite.failure(result)
    request.node.stash[OUTCOME] = ItemOutcome({case.id: fails}, shown=_shown(suite, result))
    if fails:
        pytest.fail(printable(_explained(suite, result, fails)), pytrace=False)


def test_cases(request: pytest.FixtureRequest) -> None:
    """Every case, under --rag-gates-only."""
    test_some_cases(request, _suite(request).plan.dataset.cases)


def test_some_cases(request: pytest.FixtureRequest, cases: Sequence[Case]) -> None:
    """The cases that share their markers, under --rag-gates-only with -m."""
    suite = _suite(request)
    outcomes = {}
    whole: list[str] = []
    brief = []
    for result in suite.results(cases):
        id = result.case.id
        fails = outcomes[id] = suite.failure(result)
        if fails and len(whole) < _SHOWN_WHOLE:
            whole.append(f"{one_line(id)}: {_explained(suite, result, fails)}")
        elif fails:
            brief.append(f"{one_line(id)}: {fails}".partition("\n")[0])
    request.node.stash[OUTCOME] = ItemOutcome(outcomes)
    if whole:
        headline = f"{len(whole) + len(brief):,} of {len(cases):,} cases failed"
        pytest.fail(printable("\n".join([headline, *whole, *first_lines(brief, _SHOWN_BRIEFLY)])), pytrace=False)


def test_check(request: pytest.FixtureRequest, check: Check) -> None:
    """One check."""
    verdict = _suite(request).verdict(check)
    is_advisory = verdict.status is Status.ADVISORY
    request.node.stash[OUTCOME] = ItemOutcome(
        check=check.key, verdict=verdict, shown=Shown.ADVISORY if is_advisory else None
    )
    message = printable(verdict.message)
    if verdict.status is Status.FAILED:
        pytest.fail(message, pytrace=False)
    if verdict.status is Status.NOT_CHECKED:
        pytest.skip(f"{check.name} not checked: {message}")
    if is_advisory and check.kind is GATE:
        with warnings.catch_warnings():
            # Under -W error it would otherwise fail, which an advisory gate never does.
            warnings.simplefilter("always")
            warnings.warn_explicit(AdvisoryWarning(message), AdvisoryWarning, str(request.node.path), 1)


def test_latency(request: pytest.FixtureRequest, benchmark: Any, check: Check) -> None:
    """The measurement of latency, with each search made as a round of pytest-benchmark."""
    time_as_rounds(_suite(request).evaluation, benchmark)
    test_check(request, check)


def _suite(request: pytest.FixtureRequest) -> Suite:
    suite = request.config.pluginmanager.get_plugin("ragcheck-suite")
    assert isinstance(suite, Suite)
    suite.attach(request)
    return suite


def _shown(suite: Suite, result: Result) -> Shown | None:
    if not result.missed:
        return None
    if status_of(result, stale_gold(result.case, suite.evaluation.locator)) is CaseStatus.STALE:
        return Shown.STALE
    return Shown.MISSED


def _explained(suite: Suite, result: Result, fails: str) -> str:
    from ..report.evidence import evidence, how_to_cover

    case = result.case
    lines = [
        *fails.split("\n"),
        *evidence(case_report(result, fails, suite.evaluation.locator, suite.evaluation.why(result))),
        f"case:  {case.place}",
    ]
    if not faults(result):
        lines.append(how_to_cover(case.origin, result.k))
        if suite.is_split:
            lines.append(SPLIT_REMEDY)
    return as_lines(lines)
