"""One process's part in a run: its retriever, its store, and what was selected."""

import shutil
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from ..checks.ablation import BUILT_IN
from ..checks.plan import Plan
from ..console.progress import uncaptured_stderr
from ..errors import InputError
from ..model.cases import Case
from ..running.runner import Runner
from ..running.runs import Result, Run
from ..running.searcher import Searcher
from ..running.store import SharedStore, Store
from ..running.timing import Timer
from ..settings.values import Settings
from ..text.wording import printable
from .conftests import FIXTURE, definition_in, find_holder, misplaced, name_of, places

# Cases that would take longer than this one by one are retrieved together, under a progress bar.
_LONG_SECONDS = 30


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(printable(str(error))) from None


class Suite:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self.config = config
        self.is_worker = hasattr(config, "workerinput")
        distributes = config.getoption("dist", "no") != "no" and bool(config.getoption("tx", None))
        self.is_controller = distributes and not self.is_worker
        self.store = self._open_store()
        if progress := uncaptured_stderr():
            config.add_cleanup(progress.close)
        self.runner = Runner(settings, self.store, progress)
        config.add_cleanup(self.runner.fetcher.close)
        timer = Timer(self.runner, self.is_worker or self.is_controller)
        self.plan = Plan(self.runner, timer, config.option.rag_update_baseline, config.option.rag_latency)
        self.notes: list[str] = []
        # The conftest or plugin whose rag_retriever fixture is tested, if one is.
        self.holder: object | None = None
        self.selected: list[Case] = []
        self.covering: list[Callable[[Case], bool]] = []
        self.needed = self.is_controller
        self._takes_fixture = not (settings.retriever or settings.run)
        self._started = False
        self._conflict: str | None = None
        self._fixture_value: object = self
        # The fixtures that each fixture takes.
        self._needs: dict[str, set[str]] = {}

    def _open_store(self) -> Store:
        if self.is_controller:
            self._folder = Path(tempfile.mkdtemp(prefix="ragcheck-"))
            self.config.add_cleanup(lambda: shutil.rmtree(self._folder, ignore_errors=True))
        elif self.is_worker:
            self._folder = Path(vars(self.config)["workerinput"]["ragcheck_store"])
            if not self._folder.is_dir():
                raise InputError("xdist workers must be on the controller's machine; use --rag-scheduler for several")
        else:
            return Store()
        return SharedStore(self._folder)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["ragcheck_store"] = str(self._folder)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        settings = self.runner.settings
        with usage_errors():
            if self.config.option.rag_latency and not self.config.pluginmanager.has_plugin("benchmark"):
                raise InputError("--rag-latency needs pytest-benchmark; install it")
            self.holder = find_holder(self.config, settings) if self._takes_fixture else None
            if self.holder and settings.scheduler:
                raise InputError(f"Dask workers cannot use the {FIXTURE} fixture; give --rag-retriever=module:name")
            if self._takes_fixture and not (self.holder or settings.corpus or settings.index):
                flags = "--rag-retriever=module:name, --rag-run=FILE or --rag-corpus=FILE"
                raise InputError(f"nothing to test; give {flags}, or a {FIXTURE} fixture in {places(self.config)}")
            if not (self.holder or settings.run or self.is_worker):
                self.runner.load_retriever()
            self.plan.check_retriever()
        self._started = True

    def pytest_plugin_registered(self, plugin: object) -> None:
        if self._started:
            self.notice(plugin)

    def notice(self, holder: object) -> None:
        """Answers are shared by all tests, so a second rag_retriever would silently get the first one's."""
        found = definition_in(holder)
        if self._takes_fixture and found and found is not definition_in(self.holder):
            self._conflict = misplaced(name_of(holder), self.config)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """Slow set-up happens here: once, before any worker needs it, and where its progress can be seen."""
        if self.needed and not (self.is_worker or self.config.option.collectonly or self.runner.stored):
            with usage_errors():
                self.runner.fetcher.connect()
                for options in ({}, *self.plan.variants.values()):
                    self.runner.description.prepare(self.runner.base.changed(options).options)
        try:
            return (yield)
        finally:
            if not self.is_worker and (message := self.usage_error):
                raise pytest.UsageError(message) from None

    @property
    def usage_error(self) -> str | None:
        """Bad input that came to light only once tests had begun."""
        message: str | None = self.store.fact("usage_error")
        return message

    @contextmanager
    def late_usage_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            message = self.store.settle("usage_error", printable(str(error)))
            if not self.is_worker:
                pytest.exit(message)
            self._session.shouldfail = "usage error"
            raise pytest.fail.Exception(message, pytrace=False) from None

    def attach(self, request: pytest.FixtureRequest) -> None:
        """Make the retriever ready for one test."""
        self._session = request.session
        runner = self.runner
        if not (self.holder or self._conflict) and (runner.stored or runner.fetcher.searcher):
            return
        value = self._fixture(request) if self.holder else None
        if value is self._fixture_value and not self._conflict:
            return
        with self.late_usage_errors():
            if self._conflict:
                raise InputError(self._conflict)
            first = runner.fetcher.searcher is None
            if self.holder:
                runner.use(Searcher(value, runner.base.options, f"the {FIXTURE} fixture"))
            else:
                runner.load_retriever()
            if first:
                self.plan.check_retriever()
                self.store.settle("notes", runner.description.notes)
            self._fixture_value = value

    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        self._needs.setdefault(fixturedef.argname, set()).update(fixturedef.argnames)

    def _fixture(self, request: pytest.FixtureRequest) -> object:
        value, needs = request.getfixturevalue(FIXTURE), [FIXTURE]
        for name in needs:
            needs += self._needs.get(name, set()).difference(needs)
        if varied := set(needs).intersection(getattr(getattr(request.node, "callspec", None), "params", ())):
            remedy = "a run has one retriever, so make it an option and use rag_ablate, or run pytest once for each"
            self._conflict = f"{request.node.name} varies {min(varied)}, and so the {FIXTURE} fixture; {remedy}"
        return value

    def results(self, cases: Sequence[Case]) -> list[Result]:
        """The results of these cases. Where it pays, the other selected cases are retrieved with them."""
        run, fetcher = self.runner.run(), self.runner.fetcher
        if self.runner.stored:
            return run.results(cases)
        if len(known := run.results(cases, retrieve=False)) == len(cases):
            return known
        with self.late_usage_errors():
            if fetcher.in_bulk:
                run.results(self.selected)
            started = time.monotonic()
            results = run.results(cases)
            slow = (time.monotonic() - started) / len(cases) * len(self.selected) > _LONG_SECONDS
            if slow and not (self.is_worker or self.config.option.maxfail):
                run.results(self.selected)
        return results

    def covers(self, case: Case) -> bool:
        return any(covers(case) for covers in self.covering)

    def sound_result(self, case: Case) -> Result:
        (result,) = self.results([case])
        if result.error:
            pytest.fail(printable(result.error), pytrace=False)
        return result

    def ablate(self, **options: Any) -> Run:
        with self.late_usage_errors():
            self.runner.check(options)
        return Run(self.runner, self.runner.base.changed(options), strict=True)

    def ablation(self, name: str) -> Run:
        declared = {each.name: each.options for each in self.plan.ablations}
        return self.ablate(**{**BUILT_IN, **declared}[name])
