"""Setting up a run from the command line."""

from contextlib import ExitStack

import pytest

from ..core.cases import ALL
from ..evaluation.inputs import read_dataset, warnings_as_notes
from ..evaluation.plan import make_plan
from ..readers.decoding import decoding
from .collection import CaseCollector, NoReruns
from .flags import report_paths, settings_from
from .folding import Folder
from .internals import runs_no_tests
from .old_reports import empty_old_runs, replace_old_reports
from .outcomes import Gatherer, Selector
from .redacting import Redactor
from .reporting import Reporter
from .sharing import LateUsageErrors, Role, Sharing, usage_errors
from .suite import Suite


def start(config: pytest.Config, cases_are_optional: bool) -> None:
    """Read the settings and the dataset, make the plan, and register the plugins that run it."""
    # Again, for flags that a conftest set, or if a conftest loaded this plugin.
    replace_old_reports(config, config.option)
    with usage_errors(), warnings_as_notes() as notes:
        settings = settings_from(config, cases_are_optional)
        cleanup = ExitStack()
        config.add_cleanup(cleanup.close)
        cleanup.enter_context(settings.hiding())
        cleanup.enter_context(decoding(settings.encoding, "--rag-encoding"))
        paths = report_paths(config, settings)
        sharing = Sharing(config)
        if not runs_no_tests(config.option):
            empty_old_runs(paths)
        plan = make_plan(settings, read_dataset(settings))
    for cohort in {*plan.dataset.cohort_names, *(check.cohort for check in plan.checks)} - {ALL}:
        config.addinivalue_line("markers", f"{cohort}: retrieval cases with this origin or tag")

    selector = Selector(sharing)
    late_errors = LateUsageErrors(sharing)
    suite = Suite(config, plan, sharing, selector, late_errors)
    register = config.pluginmanager.register
    register(sharing, "ragcheck-sharing")
    register(selector, "ragcheck-selector")
    register(Redactor(), "ragcheck-redactor")
    register(late_errors, "ragcheck-late-errors")
    register(suite.fixture, "ragcheck-fixture")
    register(suite, "ragcheck-suite")
    collector = CaseCollector(config, plan, suite.fixture)
    register(collector, "ragcheck-collector")
    if hasattr(config.option, "reruns_delay"):
        register(NoReruns(config, collector.runs_alone()), "ragcheck-no-reruns")
    if sharing.role is not Role.WORKER:
        gatherer = Gatherer(sharing)
        register(gatherer, "ragcheck-gatherer")
        reporter = Reporter(config, suite, gatherer, paths, notes)
        register(reporter, "ragcheck-reporter")
        register(Folder(config, reporter), "ragcheck-folding")
