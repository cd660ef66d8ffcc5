"""The pytest plugin: its flags, markers and fixtures.

Every pytest run imports this module, and with it the declarations of the settings and the features, which have the
flags. The rest is imported only when a run of cases or health checks is asked for. start.py then registers the objects
that collect the items, run them and report on them. What they need of pytest's internals is in internals.py.
"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

import pytest

from ..settings.declarations import Flag, declared_kinds
from ..settings.values import all_settings

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..core.cases import Case
    from ..evaluation.results import Result
    from ..evaluation.runs import Run
    from .suite import Suite

_MARKERS = {
    "expert": "cases that a domain expert wrote",
    "manual_adversarial": "cases that a person wrote to be hard",
    "rag_case": "one retrieval case",
    **{f"rag_{name}": kind.help for name, kind in declared_kinds().items()},
}
# These are pytest's alone. Every other flag is that of a setting.
_OWN_FLAGS = [
    Flag(
        "--rag-config",
        "FILE",
        "the settings (default: ragcheck.toml beside the cases, or here with none)",
        "is refused",
        starts_a_run=True,
    ),
    Flag("--rag-report", "FILE", "write a report: .json, .md or .html; or a run: .jsonl or .trec", "adds"),
    Flag("--rag-gates-only", None, "one item for all the cases, instead of one each"),
]
FLAGS = {flag.name: flag for flag in [*(each.flag for each in all_settings().values() if each.flag), *_OWN_FLAGS]}
_NO_CASES = "no retrieval cases were given; use --rag-cases"


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add our flags."""
    group = parser.getgroup("ragcheck", "retrieval quality")
    for flag in FLAGS.values():
        if flag.metavar is None:
            group.addoption(flag.name, action="store_true", help=flag.help)
        elif flag.twice == "adds":
            group.addoption(
                flag.name, action="append", default=[], metavar=flag.metavar, help=f"{flag.help}; repeatable"
            )
        else:
            group.addoption(flag.name, action=_KeepLast, metavar=flag.metavar, help=flag.help)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Replace an earlier run's reports, before an unknown flag or a broken conftest can end this one."""
    option = early_config.known_args_namespace
    if option.rag_cases or option.rag_config is not None or FLAGS.keys() & typed_flags(early_config):
        from .old_reports import replace_old_reports

        replace_old_reports(early_config, option)


def pytest_configure(config: pytest.Config) -> None:
    """Register the markers, and start a run if one is asked for."""
    for name, meaning in _MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    if config.getoption("--help"):
        return
    # A flag in addopts may wait for cases, but one that was typed was meant to do something now.
    typed = [flag for flag in typed_flags(config) if flag in FLAGS]
    cases_are_optional = any(FLAGS[flag].starts_a_run for flag in typed)
    if cases_are_optional or config.option.rag_cases or config.option.rag_config is not None:
        from .start import start

        start(config, cases_are_optional)
    elif typed:
        raise pytest.UsageError(
            f"{typed[0]} does nothing without cases; give --rag-cases, or --rag-retriever for the health checks alone"
        )


@pytest.fixture
def rag_case() -> Case:
    """One case. A test that takes it runs once for each."""
    pytest.skip(_NO_CASES)


@pytest.fixture
def rag_result(request: pytest.FixtureRequest, rag_case: Case) -> Result:
    """The result of rag_case: .hits, .ids, .rank and .measure("R@5")."""
    return _suite(request).result_or_fail(rag_case)


@pytest.fixture
def rag_run(request: pytest.FixtureRequest) -> Run:
    """The results of all cases: .mean("R@5", cohort="expert") and [case_id]."""
    return _suite(request).evaluation.run


@pytest.fixture
def rag_ablate(request: pytest.FixtureRequest) -> Callable[..., Run]:
    """Makes another run with some options changed: rag_ablate(mode="vector")."""
    return _suite(request).ablate


@pytest.fixture
def rag_no_boost(request: pytest.FixtureRequest) -> Run:
    """The run without the term-list boost."""
    return _suite(request).ablation("no_boost")


@pytest.fixture
def rag_zero_margin(request: pytest.FixtureRequest) -> Run:
    """The run with the boost's margin at 0."""
    return _suite(request).ablation("zero_margin")


def typed_flags(config: pytest.Config) -> list[str]:
    """The arguments that were typed, as against set in addopts, each without any "=VALUE"."""
    return [str(argument).partition("=")[0] for argument in config.invocation_params.args]


class _KeepLast(argparse.Action):
    """Stores a flag's value, and lists under `rag_replaced` any that it takes the place of."""

    def __call__(self, parser: object, namespace: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier is not None:
            namespace.rag_replaced = [*getattr(namespace, "rag_replaced", ()), (flag, earlier, value)]
        setattr(namespace, self.dest, value)


def _suite(request: pytest.FixtureRequest) -> Suite:
    suite: Suite | None = request.config.pluginmanager.get_plugin("ragcheck-suite")
    if suite is None or not suite.plan.dataset.cases:
        pytest.skip(_NO_CASES)
    suite.attach_users_test(request)
    return suite
