"""The built-in test functions. Collection gives each its parameters."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import pytest

from ..checks.cases import failure
from ..checks.verdict import Check, Verdict
from ..model.cases import Case
from ..running.timing import NotMeasured
from ..text.wording import first_lines, printable
from .suite import Suite

# What an item found, as plain data. It rides on the item's report, which is how it crosses xdist.
OUTCOME = pytest.StashKey[dict[str, Any]]()
SUITE = pytest.StashKey[Suite]()


class AdvisoryWarning(UserWarning):
    """An advisory gate does not hold."""


def _suite(request: pytest.FixtureRequest) -> Suite:
    suite = request.config.stash[SUITE]
    suite.attach(request)
    return suite


def test_case(request: pytest.FixtureRequest, case: Case) -> None:
    suite = _suite(request)
    (result,) = suite.results([case])
    stale = suite.runner.stale(case) if result.missed else []
    shown_as = ("stale" if len(stale) == len(case.relevant) else "missed") if result.missed else None
    request.node.stash[OUTCOME] = {"cases": 1, "shown_as": shown_as}
    if message := failure(result, stale, not result.missed or suite.covers(case)):
        pytest.fail(printable(message), pytrace=False)


def test_cases(request: pytest.FixtureRequest) -> None:
    suite = _suite(request)
    _check_cases(request, suite, suite.runner.cohorts.cases)


def test_some_cases(request: pytest.FixtureRequest, cases: Sequence[Case]) -> None:
    _check_cases(request, _suite(request), cases)


def _check_cases(request: pytest.FixtureRequest, suite: Suite, cases: Sequence[Case]) -> None:
    failures = {}
    for result in suite.results(cases):
        uncovered = result.missed and not suite.covers(result.case)
        if message := failure(result, suite.runner.stale(result.case) if uncovered else [], not uncovered):
            failures[result.case.id] = message
    request.node.stash[OUTCOME] = {"cases": len(cases)}
    if failures:
        messages = [f"{id}: {message}" for id, message in failures.items()]
        brief = (message.partition("\n")[0] for message in messages[20:])
        lines = [f"{len(failures):,} of {len(cases):,} cases failed", *messages[:20], *first_lines(brief, 10_000)]
        pytest.fail(printable("\n".join(lines)), pytrace=False)


def test_check(request: pytest.FixtureRequest, check: Check) -> None:
    suite = _suite(request)
    with suite.late_usage_errors():
        verdict = check.run()
    _conclude(request, check, verdict)


def test_latency(request: pytest.FixtureRequest, benchmark: Any, check: Check) -> None:
    suite = _suite(request)
    timer, cases = suite.plan.timer, suite.runner.cohorts.cases
    # The check meets the same obstacle, and words it.
    with suppress(NotMeasured):
        timer.start()
        waiting = iter(cases)
        benchmark.pedantic(timer.time, setup=lambda: ((next(waiting),), {}), rounds=len(cases))
    _conclude(request, check, check.run())


def _conclude(request: pytest.FixtureRequest, check: Check, verdict: Verdict) -> None:
    shown_as = "advisory" if verdict.status == "advisory" else None
    request.node.stash[OUTCOME] = {"check": check.key, "verdict": asdict(verdict), "shown_as": shown_as}
    message = printable(verdict.message)
    if verdict.status == "failed":
        pytest.fail(message, pytrace=False)
    if verdict.status == "not_checked":
        pytest.skip(f"{check.name} not checked: {message}")
    if verdict.status == "advisory" and check.kind == "gate":
        with warnings.catch_warnings():
            # Under -W error it would otherwise fail, which an advisory gate never does.
            warnings.simplefilter("always")
            warnings.warn_explicit(AdvisoryWarning(message), AdvisoryWarning, str(request.node.path), 1)
