"""Options, markers and fixtures. Everything else is imported only when cases are given."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable

    from .model.cases import Case
    from .running.runs import Result, Run
    from .session.suite import Suite

_MARKERS = {
    "expert": "cases that a domain expert wrote",
    "manual_adversarial": "cases that a person wrote to be hard",
    "rag_case": "one retrieval case",
    "rag_gate": "a bound on a cohort's mean",
    "rag_baseline": "cases against their recorded results",
    "rag_ablation": "the retriever with one thing switched off",
    "rag_leakage": "queries that leaked into term lists",
    "rag_health": "a silent fault in the retriever or the cases",
    "rag_sweep": "the cases at several values of k or an option",
    "rag_latency": "the retriever's latency",
}
_NO_CASES = "no retrieval cases were given; use --rag-cases"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("ragcheck", "retrieval quality").addoption

    def repeatable(name: str, metavar: str, help: str) -> None:
        add(name, action="append", default=[], metavar=metavar, help=f"{help}; repeatable")

    repeatable("--rag-cases", "PATH", "a JSONL file of cases, or a folder of them")
    add("--rag-config", metavar="FILE", help="the settings (default: ragcheck.toml beside the cases)")
    add("--rag-retriever", metavar="MODULE:NAME", help="the function, object or class to test")
    add("--rag-run", metavar="FILE", help="score a stored TREC run instead of a retriever")
    add("--rag-corpus", metavar="PATH", help="the passages: JSONL, Parquet, CSV, or a folder of Markdown and text")
    add("--rag-index", metavar="DIR", help="an index that rag-index built, for the reference retriever")
    add("--rag-embedder", metavar="MODEL", help="the reference retriever's sentence-transformers model, or none")
    add("--rag-k", metavar="N", help="hits to ask for, as in production (default 10)")
    repeatable("--rag-set", "KEY=VALUE", "an option passed to each search")
    repeatable("--rag-gate", "GATE", 'a bound that must hold, such as "expert: R@5 >= 0.4"')
    repeatable("--rag-advisory", "GATE", "a gate that only warns")
    repeatable("--rag-terms", "FILE", "term lists, for the boost and the leakage check")
    repeatable(
        "--rag-ablate", "NAME[:KEY=VALUE,...]", "run again with other options: no_boost, zero_margin or your own"
    )
    repeatable("--rag-sweep", "KEY=V1,V2,...", "run again at each value of k or an option, and print a table")
    repeatable("--rag-branch", "NAME:KEY=VALUE", "the options that run one branch of a hybrid alone")
    repeatable("--rag-lancedb", "DIR", "a LanceDB database whose indexes are checked, read-only")
    add("--rag-baseline", metavar="FILE", help="the recorded results; no case's R@k may fall under them")
    add("--rag-update-baseline", action="store_true", help="record this run's results in the baseline")
    repeatable("--rag-report", "FILE", "write a report: .json, .md, .html or .trec")
    add("--rag-concurrency", metavar="N", help="calls in flight at once (default 1)")
    add("--rag-timeout", metavar="SECONDS", help="fail a case whose call takes longer")
    add("--rag-scheduler", metavar="URL", help="search and embed on the Dask cluster with this scheduler")
    add("--rag-latency", action="store_true", help="time the retriever with pytest-benchmark")
    add("--rag-gates-only", action="store_true", help="one item for all the cases, instead of one each")


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in _MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    typed = any(str(arg).startswith("--rag-") for arg in config.invocation_params.args)
    if (typed or config.option.rag_cases or config.option.rag_config) and not config.option.help:
        from .session.start import start

        start(config)


def _suite(request: pytest.FixtureRequest) -> Suite:
    suite: Suite | None = request.config.pluginmanager.get_plugin("ragcheck-suite")
    if suite is None:
        pytest.skip(_NO_CASES)
    suite.attach(request)
    return suite


@pytest.fixture
def rag_case() -> Case:
    """One case. A test that takes it runs once for each."""
    pytest.skip(_NO_CASES)


@pytest.fixture
def rag_result(request: pytest.FixtureRequest, rag_case: Case) -> Result:
    """The result of rag_case: .hits, .ids, .rank and .measure("R@5")."""
    return _suite(request).sound_result(rag_case)


@pytest.fixture
def rag_run(request: pytest.FixtureRequest) -> Run:
    """The results of all cases: .mean("R@5", cohort="expert") and [case_id]."""
    return _suite(request).runner.run()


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
