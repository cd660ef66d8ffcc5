"""Cases files as modules of test items, attached to the session."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import wraps
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from ..checks.verdict import Check
from ..model.cases import Case
from ..text.wording import printable
from . import items
from .conftests import borrowed_fixtures
from .flags import typed
from .items import OUTCOME, SUITE
from .suite import Suite

_FIXTURES = {"rag_case", "rag_run", "rag_ablate", "rag_no_boost", "rag_zero_margin"}


class CasesModule(pytest.Module):
    """A cases file, standing in for a Python module of parametrized tests."""

    def __init__(self, *, tests: dict[str, Any], fixtures: dict[str, object], wanted: set[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._tests = tests
        self._wanted = wanted
        self._module = ModuleType("ragcheck")
        vars(self._module).update(fixtures, **tests, __file__=str(self.path))

    def _getobj(self) -> ModuleType:
        return self._module

    def istestfunction(self, obj: object, name: str) -> bool:
        # Whatever python_functions says.
        return name in self._tests

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        order = list(self._tests)
        found = sorted(super().collect(), key=lambda item: order.index(item.name.partition("[")[0]))
        if not self._wanted:
            return found
        if unknown := self._wanted.difference(name for item in found for name in _names(item)):
            raise self.CollectError(printable(f"not found: {self.nodeid}::{min(unknown)}"))
        return [item for item in found if self._wanted.intersection(_names(item))]


def _names(item: pytest.Item | pytest.Collector) -> tuple[str, ...]:
    """What a node id may call an item: its function, or its name as pytest escapes it or as the case spells it."""
    function = item.name.partition("[")[0]
    return function, item.name, f"{function}[{getattr(_parameter(item, 'case'), 'id', '')}]"


def _parameter(item: object, name: str) -> Any:
    return callspec.params.get(name) if (callspec := getattr(item, "callspec", None)) else None


def _waived(item: pytest.Item) -> bool:
    return any(mark.name in ("skip", "skipif", "xfail") for mark in item.iter_markers())


def _marks(names: Iterable[str | None]) -> list[pytest.MarkDecorator]:
    return [getattr(pytest.mark, name) for name in dict.fromkeys(names) if name]


def _case_parameters(cases: Iterable[Case]) -> list[Any]:
    marks: dict[tuple[str, ...], list[pytest.MarkDecorator]] = {}
    parameters = []
    for case in cases:
        if (cohorts := (case.origin, *case.tags)) not in marks:
            marks[cohorts] = _marks(cohorts)
        parameters.append(pytest.param(case, id=case.id, marks=marks[cohorts]))
    return parameters


def _test(function: Callable[..., None], marker: str, argument: str = "", parameters: Sequence[Any] = ()) -> Any:
    """A marked copy of a built-in function; marks on the original would outlive this run."""

    @wraps(function)
    def test(**arguments: Any) -> None:
        function(**arguments)

    marked = getattr(pytest.mark, marker)(test)
    return pytest.mark.parametrize(argument, parameters)(marked) if argument else marked


class Collection:
    def __init__(self, config: pytest.Config, suite: Suite) -> None:
        self._config = config
        self._suite = config.stash[SUITE] = suite
        # For each cases file that is named as an argument, the items named with it.
        self._named: dict[Path, set[str]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """pytest finds nothing in a JSONL file itself, so arguments that name one are taken over here."""
        config, files = self._config, {path.resolve() for path in self._suite.runner.settings.cases}
        given, remaining = config.args, []
        for argument in given:
            text, _, name = argument.partition("::")
            if (path := (config.invocation_params.dir / text).resolve()) in files:
                self._named.setdefault(path, set()).add(name)
            else:
                remaining.append(argument)
        cases_typed = typed(config, "--rag-cases" if config.option.rag_cases else "--rag-config")
        alone = cases_typed and config.args_source != pytest.Config.ArgsSource.ARGS
        config.args = [] if alone else remaining
        try:
            return (yield)
        finally:
            config.args = given

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            report.result.extend(self._modules(collector))
        return report

    def _modules(self, session: pytest.Session) -> Iterable[CasesModule]:
        files, root = self._suite.runner.settings.cases, self._config.rootpath
        fixtures = borrowed_fixtures(self._config, self._suite.holder)
        for file in files:
            if self._named and file.resolve() not in self._named:
                continue
            tests = self._case_tests(file) | (self._aggregate_tests() if file == files[-1] else {})
            names = self._named.get(file.resolve(), {""})
            # --lf joins the root and the node id, and must arrive at this very path.
            path = Path(os.path.abspath(file))
            nodeid = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
            wanted = set() if "" in names else names
            yield CasesModule.from_parent(
                session, path=path, nodeid=nodeid, tests=tests, fixtures=fixtures, wanted=wanted
            )

    def _case_tests(self, file: Path) -> dict[str, Any]:
        if self._config.option.rag_gates_only:
            return {}
        cases = (case for case in self._suite.runner.cohorts.cases if case.file is file)
        return {"test_case": _test(items.test_case, "rag_case", "case", _case_parameters(cases))}

    def _aggregate_tests(self) -> dict[str, Any]:
        tests = {"test_cases": self._cases_test()} if self._config.option.rag_gates_only else {}
        by_kind: dict[str, list[Any]] = {}
        for check in self._suite.plan.checks:
            by_kind.setdefault(check.kind, []).append(pytest.param(check, id=check.name, marks=_marks([check.cohort])))
        for kind, parameters in by_kind.items():
            function = items.test_latency if kind == "latency" else items.test_check
            tests[f"test_{kind}"] = _test(function, f"rag_{kind}", "check", parameters)
        return tests

    def _cases_test(self) -> Any:
        if not self._config.option.markexpr:
            return _test(items.test_cases, "rag_case")
        # -m must be able to choose among the cases, so each combination of markers gets an item.
        groups: dict[tuple[str, ...], list[Case]] = {}
        for case in self._suite.runner.cohorts.cases:
            groups.setdefault((case.origin, *sorted(case.tags)), []).append(case)
        parameters = [pytest.param(cases, id="-".join(names), marks=_marks(names)) for names, cases in groups.items()]
        return _test(items.test_some_cases, "rag_case", "cases", parameters)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if _FIXTURES.intersection(metafunc.fixturenames):
            self._suite.notice(metafunc.module)
            self._suite.notice(metafunc.cls)
        if "rag_case" in metafunc.fixturenames:
            metafunc.parametrize("rag_case", _case_parameters(self._suite.runner.cohorts.cases))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        suite, checks = self._suite, list[Check]()
        selected: dict[str, Case] = {}
        for item in session.items:
            ours = isinstance(item.parent, CasesModule)
            suite.needed |= ours or not _FIXTURES.isdisjoint(getattr(item, "fixturenames", ()))
            if case := _parameter(item, "case" if ours else "rag_case"):
                selected[case.id] = case
            elif ours and (check := _parameter(item, "check")):
                checks.append(check)
                # A gate that someone has marked to be skipped, or to be allowed to fail, answers for nothing.
                if check.covers and not _waived(item):
                    suite.covering.append(check.covers)
        suite.selected = list(selected.values())
        suite.store.settle("selected", [check.key for check in checks])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and OUTCOME in item.stash:
            vars(report)["ragcheck"] = item.stash[OUTCOME]
        elif report.skipped and isinstance(item.parent, CasesModule) and not _waived(item):
            # A fixture or a hook skipped it. Other items may already have passed on the word of this one.
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
            vars(report).pop("wasxfail", None)
            report.outcome = "failed"
            report.longrepr = f"{reason}: what did not run cannot pass; to leave it out, deselect it with -m or -k"
        return report
