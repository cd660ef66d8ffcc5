"""Collection: a test item for each case and each check of the plan.

Each cases file is added to what the session collected, as a module whose functions are those of items.py. The checks go
with the last file or, in a run with no cases, in a module of their own.
"""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import pytest

from ..core.cases import ALL, Case
from ..evaluation.plan import Plan
from ..features.gates import LATENCY
from ..settings.declarations import Kind
from . import items, typed_flags
from .fixture import RetrieverFixture
from .internals import collect_despite_last_failed, collecting_only, path_arguments
from .nodes import CasesModule, HealthModule, is_built_in

# In a set of item names, this means the whole file.
_EVERY_ITEM = ""
# With no cases, node ids have this in place of a cases file.
_HEALTH_MODULE = "rag-health"
_NO_RERUNS = (
    "--reruns repeats no retrieval case or check, since a run retrieves each query once; "
    "to repeat a call after a rate limit or a broken connection, give --rag-retries=N"
)


class CaseCollector:
    """Gives each case and each check of the plan a test item."""

    def __init__(self, config: pytest.Config, plan: Plan, fixture: RetrieverFixture) -> None:
        self._config = config
        self._plan = plan
        self._cases = plan.dataset.cases
        self._files = plan.settings.cases
        self._fixture = fixture
        # For each cases file that is named as an argument, the items named with it.
        self._named: dict[Path, set[str]] = {}
        # With no cases, the health checks that are named as arguments.
        self._named_checks: set[str] = set()

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """pytest finds nothing in a JSONL file itself, so arguments that name one are taken over here."""
        config = self._config
        files = {path.resolve() for path in self._files}
        remaining = []
        for argument in path_arguments(config):
            text, _, name = argument.partition("::")
            path = (config.invocation_params.dir / text).resolve()
            if path in files:
                self._named.setdefault(path, set()).add(name)
            elif not files and path.name == _HEALTH_MODULE and not path.exists():
                self._named_checks.add(name)
            else:
                remaining.append(argument)
        with collecting_only(config, [] if self.runs_alone() else remaining):
            return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Add the cases files to what the session collected."""
        report = yield
        if isinstance(collector, pytest.Session):
            if not self._files:
                report.result.append(self._health_module(collector))
            for file in self._files:
                if not self._named or file.resolve() in self._named:
                    report.result.append(self._module(collector, file))
        return report

    @pytest.hookimpl(specname="pytest_make_collect_report", tryfirst=True)
    def pytest_collect_health_module(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """--lf passes over modules with no failure in their file. This one has no file, and would be lost."""
        if not isinstance(collector, HealthModule):
            return None
        return collect_despite_last_failed(collector)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """Run a user's test that takes rag_case once for each case. With no cases, that fixture skips it."""
        if self._cases and "rag_case" in metafunc.fixturenames:
            metafunc.parametrize("rag_case", _case_parameters(self._cases))

    def runs_alone(self) -> bool:
        """Whether no other tests are collected: so for a run that was typed with no test path, but not from addopts."""
        config = self._config
        if config.args_source == pytest.Config.ArgsSource.ARGS:
            return False
        if config.option.rag_cases:
            return "--rag-cases" in typed_flags(config)
        if config.option.rag_config is not None and self._cases:
            return "--rag-config" in typed_flags(config)
        # Only a flag that was typed starts any other run.
        return True

    def _health_module(self, session: pytest.Session) -> HealthModule:
        wanted = self._named_checks
        if _EVERY_ITEM in wanted:
            wanted = set()
        # The path must exist, for --nf and other plugins that look at an item's file.
        return HealthModule.from_parent(
            session,
            path=self._config.rootpath,
            name=_HEALTH_MODULE,
            nodeid=_HEALTH_MODULE,
            tests=self._tests_of_checks(),
            conftests=self._fixture.conftests,
            wanted=wanted,
        )

    def _module(self, session: pytest.Session, file: Path) -> CasesModule:
        wanted = self._named.get(file.resolve(), set())
        if _EVERY_ITEM in wanted:
            wanted = set()
        # --lf joins the root and the node id, and must arrive at this very path.
        path = Path(os.path.abspath(file))
        nodeid = path.as_posix()
        if path.is_relative_to(self._config.rootpath):
            nodeid = path.relative_to(self._config.rootpath).as_posix()
        return CasesModule.from_parent(
            session, path=path, nodeid=nodeid, tests=self._tests(file), conftests=self._fixture.conftests, wanted=wanted
        )

    def _tests(self, file: Path) -> dict[str, Any]:
        """The test functions of one file. Those that span all the cases go with the last."""
        tests = {}
        is_last = file == self._files[-1]
        if not self._config.option.rag_gates_only:
            cases = [case for case in self._cases if case.file is file]
            tests["test_case"] = _test(items.test_case, "rag_case", "case", _case_parameters(cases))
        elif is_last:
            tests["test_cases"] = self._test_of_all_cases()
        if is_last:
            tests.update(self._tests_of_checks())
        return tests

    def _tests_of_checks(self) -> dict[str, Any]:
        by_kind: dict[Kind, list[Any]] = {}
        for check in self._plan.checks:
            by_kind.setdefault(check.kind, []).append(pytest.param(check, id=check.name, marks=_marks([check.cohort])))
        tests = {}
        for kind, parameters in by_kind.items():
            function = items.test_latency if kind is LATENCY else items.test_check
            tests[f"test_{kind.name}"] = _test(function, f"rag_{kind.name}", "check", parameters)
        return tests

    def _test_of_all_cases(self) -> Any:
        if not self._config.getoption("-m"):
            return _test(items.test_cases, "rag_case")
        # -m must be able to choose among the cases, so each combination of markers gets an item.
        groups: dict[tuple[str, ...], list[Case]] = {}
        for case in self._cases:
            groups.setdefault((case.origin, *sorted(case.tags)), []).append(case)
        parameters = [pytest.param(cases, id="-".join(names), marks=_marks(names)) for names, cases in groups.items()]
        return _test(items.test_some_cases, "rag_case", "cases", parameters)


class NoReruns:
    """Keeps pytest-rerunfailures off the built-in items. The user's own tests are still rerun.

    A run retrieves each query once, so a rerun of a case would replay its stored error. And a check that calls the
    retriever anew, such as that of latency or of repeatable results, would be tried until it passed by luck.
    """

    def __init__(self, config: pytest.Config, runs_alone: bool) -> None:
        """A flag that was typed for a run of our items alone would do nothing, and is a usage error."""
        reruns = config.getoption("reruns", None) or config.getoption("force_reruns", None)
        if reruns and runs_alone and {"--reruns", "--force-reruns"}.intersection(typed_flags(config)):
            raise pytest.UsageError(_NO_RERUNS)
        self._is_asked_for = bool(reruns or config.getini("reruns"))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Mark each built-in item. The first mark counts, and its condition overrides --force-reruns too."""
        never = pytest.mark.flaky(reruns=0, condition=False)
        for item in items:
            if is_built_in(item):
                item.add_marker(never, append=False)

    def pytest_terminal_summary(self, terminalreporter: Any, exitstatus: int) -> None:
        """Say why a failed item was not rerun."""
        if self._is_asked_for and exitstatus == pytest.ExitCode.TESTS_FAILED:
            terminalreporter.write_line(_NO_RERUNS)


def _marks(cohorts: Iterable[str]) -> list[pytest.MarkDecorator]:
    return [getattr(pytest.mark, name) for name in dict.fromkeys(cohorts) if name != ALL]


def _case_parameters(cases: Iterable[Case]) -> list[Any]:
    # Marks are slow to make, and most cases have the same ones.
    marks: dict[tuple[str, ...], list[pytest.MarkDecorator]] = {}
    parameters = []
    for case in cases:
        cohorts = (case.origin, *case.tags)
        if cohorts not in marks:
            marks[cohorts] = _marks(cohorts)
        parameters.append(pytest.param(case, id=case.id, marks=marks[cohorts]))
    return parameters


def _test(function: Callable[..., None], marker: str, argument: str = "", parameters: Sequence[Any] = ()) -> Any:
    """A marked copy of a built-in function; marks on the original would outlive this run."""

    @wraps(function)
    def test(**arguments: Any) -> None:
        function(**arguments)

    marked = getattr(pytest.mark, marker)(test)
    if argument:
        return pytest.mark.parametrize(argument, parameters)(marked)
    return marked
