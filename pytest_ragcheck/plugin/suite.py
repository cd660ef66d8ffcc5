"""The evaluation of one pytest process, as its test items and fixtures use it."""

import os
import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import pytest

from ..core.cases import Case
from ..core.errors import InputError, UnavailableError
from ..core.extensions import with_last_frames
from ..core.progress import uncaptured_stderr
from ..core.redaction import redact
from ..core.verdicts import Verdict
from ..core.wording import printable
from ..evaluation.evaluation import Evaluation
from ..evaluation.feature import Check
from ..evaluation.inputs import SystemMaker
from ..evaluation.plan import Plan
from ..evaluation.results import Result
from ..evaluation.runs import Run
from ..features.variants import ABLATIONS
from ..features.variants.settings import options_of_ablation
from ..retrievers.live import LiveSystem
from ..retrievers.outage import Outage
from ..retrievers.systems import Profile, System
from .fixture import NAME, FixtureWatcher, RetrieverFixture
from .internals import runs_no_tests, stop_after_this_test
from .nodes import is_built_in, is_part_of_run
from .outcomes import OUTCOME, ItemOutcome, Selector
from .sharing import LateUsageErrors, Role, Sharing, usage_errors

# Cases that would take longer than this one by one are retrieved together, under a progress bar.
_LONG_SECONDS = 30
SPLIT_REMEDY = (
    "pytest-split parts cases from their gates: --deselect the cases files, and run them in a job of their own"
)
_STOPPED = "stopped, as the retriever cannot answer"


class Suite:
    """Makes the evaluation as soon as there is a system: at the start or, for a fixture, in the first test."""

    def __init__(
        self, config: pytest.Config, plan: Plan, sharing: Sharing, selector: Selector, late_errors: LateUsageErrors
    ) -> None:
        self.plan = plan
        self.fixture = RetrieverFixture(config, plan)
        self._config = config
        self._sharing = sharing
        self._selector = selector
        self._late_errors = late_errors
        progress = uncaptured_stderr()
        if progress:
            config.add_cleanup(progress.close)
        self._maker = SystemMaker(plan.settings, plan.dataset, sharing.cache, progress)
        config.add_cleanup(self._maker.close)
        self._evaluation: Evaluation | None = None
        # This outlives the evaluation, or pytest would warn of whatever the retriever leaves open.
        self._system: System | None = None
        self._fixture_system: LiveSystem | None = None
        self._fixture_value: object = None
        self._has_other_systems = False
        self._is_watching = False

    @property
    def evaluation(self) -> Evaluation:
        """This process's evaluation. Where the fixture never ran, it has what the workers retrieved, if anything."""
        if self._evaluation is not None:
            return self._evaluation
        shared = self._sharing.profile.get()
        profile = Profile.from_json(shared) if shared else Profile(NAME)
        self._load_other_systems()
        return Evaluation(self.plan, System(profile, self._sharing.cache))

    @property
    def is_split(self) -> bool:
        """Whether this is one shard of a run under pytest-split."""
        return bool(self._config.getoption("splits", None))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Find the retriever, once pytest knows its fixtures. A worker leaves loading it until later."""
        with usage_errors():
            if self._config.option.rag_latency and not self._config.pluginmanager.has_plugin("benchmark"):
                raise UnavailableError("--rag-latency needs pytest-benchmark; install it")
            self.fixture.find(session)
            if not self.fixture.exists and self._sharing.role is not Role.WORKER:
                self._begin(self.plan.system(self._maker))
            elif self._sharing.role is not Role.WORKER:
                # The report needs the rivals even where the fixture never runs, and a bad one is better refused now.
                self._load_other_systems()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """xdist starts no test until every worker is past this, so no search meets another worker's `prepare`."""
        if (
            self._sharing.role is Role.WORKER
            and self.plan.settings.retriever
            and any(map(is_part_of_run, session.items))
        ):
            # The first test meets the same error, and can report it.
            with suppress(InputError):
                self._begin(self.plan.system(self._maker), prepare=True)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """Slow set-up happens here: once, before any worker needs it, and where its progress can be seen."""
        self._session = session
        # The controller collects nothing, so it cannot tell that no item needs the retriever.
        is_needed = self._selector.has_items or self._sharing.role is Role.CONTROLLER
        if self._evaluation is not None and is_needed and not runs_no_tests(self._config.option):
            with usage_errors():
                self._prepare(self._evaluation)
        try:
            return (yield)
        except KeyboardInterrupt:
            # xdist ends a run that a worker has stopped as if the user had, and its exit code would say so.
            if self._sharing.outage.get():
                raise session.Failed(_STOPPED) from None
            raise
        finally:
            if fault := self._maker.end_services():
                self._sharing.outage.set_once(fault)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Stop the run once the retriever has turned out to answer nothing, in any test of any process."""
        if report.passed:
            return
        if self._system is not None and self._system.outage:
            self._sharing.outage.set_once(self._system.outage)
        if self._sharing.outage.get():
            stop_after_this_test(self._session, _STOPPED)

    @pytest.hookimpl(tryfirst=True)
    def pytest_unconfigure(self) -> None:
        """Let go of the hits. pytest and Python each end with full garbage collections, which would walk them all."""
        self._evaluation = None
        self._sharing.cache.clear()

    def attach(self, request: pytest.FixtureRequest) -> None:
        """Make the retriever ready for one test."""
        watcher = self.fixture.watcher
        retriever = self._value_of_fixture(request, watcher) if watcher else None
        with self._late_errors:
            self.fixture.raise_any_conflict()
            if watcher:
                self._use_fixture(retriever, watcher)
            elif self._evaluation is None:
                self._begin(self.plan.system(self._maker), prepare=True)
        if not self._is_watching:
            self._is_watching = True
            self.evaluation.watch_for_outage(self._selector.cases or self.plan.dataset.cases)

    def _value_of_fixture(self, request: pytest.FixtureRequest, watcher: FixtureWatcher) -> object:
        """The retriever for this test. If the fixture has never given one, each later test would fail as this does."""
        try:
            return watcher.value(request)
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            if self._fixture_system is not None or not is_built_in(request.node):
                raise
            self._fail_on(Outage(f"{NAME} gave none", with_last_frames(error)))

    def _fail_on(self, outage: Outage) -> NoReturn:
        message = redact(str(outage))
        self._sharing.outage.set_once(message)
        raise pytest.fail.Exception(printable(message), pytrace=False) from None

    def attach_users_test(self, request: pytest.FixtureRequest) -> None:
        """Make the retriever ready for a user's test, and count it as a part of the run however it got our fixture."""
        request.node.stash.setdefault(OUTCOME, ItemOutcome())
        self.attach(request)

    def results(self, cases: Sequence[Case]) -> list[Result]:
        """The results of these cases, with any further searches made that features need for them."""
        try:
            with self._late_errors:
                results = self._retrieve(cases)
                self.evaluation.after_cases(cases)
        except Outage as outage:
            self._fail_on(outage)
        return results

    def _retrieve(self, cases: Sequence[Case]) -> list[Result]:
        """Where it pays, the other selected cases are retrieved with them."""
        run = self.evaluation.run
        known = run.known_results(cases)
        if len(known) == len(cases):
            return known
        selected = self._selector.cases
        if self.evaluation.system.in_bulk:
            run.results(selected)
        started = time.monotonic()
        results = run.results(cases)
        expected_seconds = (time.monotonic() - started) / len(cases) * len(selected)
        if expected_seconds > _LONG_SECONDS and self._may_retrieve_ahead():
            run.results(selected)
        return results

    def failure(self, result: Result) -> str | None:
        """Why a case fails under this run's selection, or None if it passes."""
        return self.evaluation.failure(result, self._selector.covering)

    def verdict(self, check: Check) -> Verdict:
        """Make one check."""
        try:
            with self._late_errors:
                verdict = self.evaluation.verdict(check)
                # The check may have retrieved cases whose own items are not selected.
                self.evaluation.after_cases(self.plan.dataset.cases)
        except Outage as outage:
            self._fail_on(outage)
        return verdict

    def result_or_fail(self, case: Case) -> Result:
        """The case's result, for a user's test. An error fails that test, which might otherwise pass on no hits."""
        (result,) = self.results([case])
        if result.error:
            pytest.fail(printable(result.error), pytrace=False)
        return result

    def ablate(self, **options: Any) -> Run:
        """The run with these options changed."""
        with self._late_errors:
            return self.evaluation.users_run(options)

    def ablation(self, name: str) -> Run:
        """The run of a built-in ablation."""
        return self.ablate(**options_of_ablation(name, self.plan.settings[ABLATIONS]))

    def _load_other_systems(self) -> None:
        if not self._has_other_systems:
            self.plan.load(self._maker, object_is_tested=self.fixture.exists)
            self._has_other_systems = True

    def _may_retrieve_ahead(self) -> bool:
        """Workers share out the cases, -x wants the first failure at once, and a test's time limit is for one case."""
        if self._sharing.role is not Role.ALONE or self._config.getoption("--maxfail"):
            return False
        return not _has_time_limit(self._config)

    def _use_fixture(self, retriever: object, watcher: FixtureWatcher) -> None:
        loop = watcher.loop()
        if self._fixture_system is None:
            system = self._maker.from_object(retriever, NAME)
            self._begin(system, prepare=True)
            self._fixture_system = system
            if self._sharing.cache.is_shared:
                self._sharing.profile.set_once(system.profile.to_json())
        elif retriever is not self._fixture_value:
            self._fixture_system.replace_retriever(retriever, self.plan.settings)
        self._fixture_system.run_on(loop)
        self._fixture_value = retriever

    def _begin(self, system: System, prepare: bool = False) -> None:
        self._load_other_systems()
        evaluation = Evaluation(self.plan, system, under_xdist=self._sharing.role is not Role.ALONE)
        evaluation.validate()
        if prepare:
            self._prepare(evaluation)
        self._evaluation = evaluation
        self._system = system

    def _prepare(self, evaluation: Evaluation) -> None:
        """One process at a time, since they may all build the same index."""
        with self._sharing.cache.lock(None):
            evaluation.prepare()


def _has_time_limit(config: pytest.Config) -> bool:
    """Whether pytest-timeout limits each test."""
    if not hasattr(config.hook, "pytest_timeout_set_timer"):
        return False
    return bool(config.option.timeout or os.environ.get("PYTEST_TIMEOUT") or config.getini("timeout"))
