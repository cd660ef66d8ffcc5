"""All that the plugin needs of pytest beyond its documented API, so that a new release has one module to break.

Each function says why no public way serves. They work with pytest 8.0 to 9.2.

Two things cannot be moved here. `CasesModule` overrides `istestfunction`, since only a Python module's own collector
makes items that take fixtures and parameters. And `pytest_load_initial_conftests` reads `known_args_namespace`, since
`getoption` knows no flag until the conftests are loaded.
"""

import inspect
import logging
import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import pytest

# What pytest calls the flags that make it list something, or answer a question, and run no test.
_LISTINGS = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "cacheshow")
_QUESTIONS = ("help", "version", "markers")


# Fixtures. A test can ask for a fixture's value, but nothing public tells how one is defined, or who can see it.


class Fixture(NamedTuple):
    """One definition of a fixture."""

    name: str
    # Without any decorators, so that it is the same wherever the fixture is imported.
    function: Callable[..., object]
    # The names of the fixtures that it takes as arguments.
    takes: tuple[str, ...]
    has_params: bool
    is_async: bool

    @classmethod
    def of(cls, fixturedef: Any) -> "Fixture":
        """Read a `FixtureDef`, of which pytest documents only the scope."""
        function = fixturedef.func
        return cls(
            name=fixturedef.argname,
            function=inspect.unwrap(function),
            takes=fixturedef.argnames,
            has_params=fixturedef.params is not None,
            is_async=inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function),
        )


def visible_fixtures(name: str, node: pytest.Item | pytest.Collector) -> list[Fixture]:
    """The definitions of a fixture that a node sees. The last one overrides the others."""
    key: Any = node
    if pytest.__version__.startswith("8.0."):
        key = node.nodeid
    return [Fixture.of(each) for each in node.session._fixturemanager.getfixturedefs(name, key) or ()]


def show_fixtures_to(node: pytest.Module, conftests: Iterable[ModuleType]) -> None:
    """Let a node see the fixtures of conftests that are not above it. A later one overrides an earlier one.

    `pytest.register_fixture` is new in 9.1, and needs a fixture's function and scope, which only private fields give.
    """
    own = node.obj
    for conftest in conftests:
        # A copy, since pytest 8 reads the fixtures of a module only once.
        node.obj = ModuleType(conftest.__name__)
        vars(node.obj).update(vars(conftest))
        node.session._fixturemanager.parsefactories(node)
    node.obj = own


@contextmanager
def wrapping_fixture(fixturedef: Any, wrap: Callable[[Any], Any]) -> Iterator[None]:
    """Have a fixture run as `wrap(function)` for now. No hook is called inside an async fixture's event loop."""
    original = fixturedef.func
    fixturedef.func = wrap(original)
    try:
        yield
    finally:
        fixturedef.func = original


def loaded_conftests(config: pytest.Config) -> dict[Path, ModuleType]:
    """The conftests that pytest has loaded, by folder, with each after those above it.

    pytest has no public list of them, but registers each as a plugin that is named by its path.
    """
    conftests = {}
    for name, plugin in config.pluginmanager.list_name_plugin():
        if name.endswith("conftest.py") and isinstance(plugin, ModuleType):
            conftests[Path(name).parent] = plugin
    return dict(sorted(conftests.items()))


# Collection.


def path_arguments(config: pytest.Config) -> list[str]:
    """The paths and node ids to collect. `invocation_params` has them unparsed, and without addopts or testpaths."""
    return config.args


@contextmanager
def collecting_only(config: pytest.Config, arguments: list[str]) -> Iterator[None]:
    """Have pytest collect these paths and node ids in place of its own.

    To call `perform_collect` with them would keep xdist and pytest's own plugins from their `pytest_collection`.
    """
    given = config.args
    config.args = arguments
    try:
        yield
    finally:
        config.args = given


def collect_despite_last_failed(collector: pytest.Collector) -> pytest.CollectReport:
    """Collect a module that --lf would pass over. No hook opts out of that, so pytest's own collection is called."""
    runner: Any = collector.config.pluginmanager.get_plugin("runner")
    report: pytest.CollectReport = runner.pytest_make_collect_report(collector)
    return report


def parameters_of(item: object) -> dict[str, Any]:
    """An item's parameters, by name. The public way is to ask for each as a fixture, which only a running test can."""
    callspec = getattr(item, "callspec", None)
    return {} if callspec is None else callspec.params


# Reports.


def is_xfail(report: pytest.TestReport) -> bool:
    """Whether the item was expected to fail. Its marks do not tell, since a test may call `pytest.xfail`."""
    return hasattr(report, "wasxfail")


def fail_despite_xfail(report: pytest.TestReport) -> None:
    """Make a report a plain failure. The terminal and JUnit XML would excuse one that still has `wasxfail`."""
    vars(report).pop("wasxfail", None)
    report.outcome = "failed"


def add_junit_failure(config: pytest.Config, module: str, name: str, message: str) -> None:
    """Add a failed item to the JUnit XML, if any is written.

    The public hook would give it to every plugin: the terminal would count it, and --lf would look for it.
    """
    nodeid = f"{module}::{name}"
    location = (module, None, name)
    for plugin in config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "LogXML":
            plugin.pytest_runtest_logreport(pytest.TestReport(nodeid, location, {}, "failed", message, "call"))
            plugin.pytest_runtest_logreport(pytest.TestReport(nodeid, location, {}, "passed", None, "teardown"))


def failed_reports(terminalreporter: Any) -> list[Any]:
    """The terminal's own list of the reports that failed. No hook keeps one out of what it prints and in its count."""
    failed: list[Any] = terminalreporter.stats.get("failed", [])
    return failed


def live_log_handlers(config: pytest.Config) -> list[logging.Handler]:
    """The handlers of --log-cli-level and --log-file. No hook sees what they write, and `caplog` has another."""
    logs = config.pluginmanager.get_plugin("logging-plugin")
    return [] if logs is None else [logs.log_cli_handler, logs.log_file_handler]


# The session.


def exit_code(session: pytest.Session) -> int:
    """The exit code so far. The argument of `pytest_sessionfinish` misses what a plugin has changed since."""
    return session.exitstatus


def raise_exit_code(session: pytest.Session, code: pytest.ExitCode) -> None:
    """Make the exit code at least this. `pytest.exit` would keep other plugins from writing their reports."""
    session.exitstatus = max(session.exitstatus, code)


def has_failed_tests(session: pytest.Session) -> bool:
    """Whether pytest has counted a failure or an error, in a test or in collection. Only the session keeps count."""
    return session.testsfailed > 0


def stop_after_this_test(session: pytest.Session, reason: str) -> None:
    """Stop as -x does. In a worker, xdist would take `pytest.exit` for a crash."""
    session.shouldfail = reason


# pytest's own flags. These are also read before the conftests are loaded, when `getoption` does not know them yet.


def runs_no_tests(option: Namespace) -> bool:
    """Whether pytest was only asked to list something, such as tests or fixtures."""
    return any(getattr(option, name, None) for name in (*_LISTINGS, *_QUESTIONS))


def junit_path(option: Namespace) -> str | None:
    """The file of --junitxml, expanded as pytest will expand it, or None if that flag is not given."""
    path: str | None = getattr(option, "xmlpath", None)
    return os.path.expanduser(os.path.expandvars(path)) if path else None
