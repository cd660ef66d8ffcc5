"""`evaluate()` with no health checks, for tests that count calls or use rankings that are made up."""

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS


def evaluate_alone(cases, search=None, **settings):
    return evaluate(cases, search, health={"off": list(CHECKS)}, **settings)


def check_of(report, kind, name=None):
    (found,) = (check for check in report.checks if check.kind == kind and name in (None, check.name))
    return found
