"""Setting up a run from the command line."""

import warnings

import pytest

from ..errors import InputWarning
from .collection import Collection
from .flags import report_paths, settings_from
from .reporting import Reporting
from .suite import Suite, usage_errors


def start(config: pytest.Config) -> None:
    with usage_errors(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        settings = settings_from(config)
        paths = report_paths(config, settings)
        suite = Suite(config, settings)
    suite.notes += dict.fromkeys(str(each.message) for each in caught if each.category is InputWarning)
    for name in {*suite.runner.cohorts.names[1:], *(check.cohort for check in suite.plan.checks if check.cohort)}:
        config.addinivalue_line("markers", f"{name}: retrieval cases with this origin or tag")
    config.pluginmanager.register(suite, "ragcheck-suite")
    config.pluginmanager.register(Collection(config, suite), "ragcheck-collection")
    if not suite.is_worker:
        config.pluginmanager.register(Reporting(config, suite, paths), "ragcheck-reporting")
