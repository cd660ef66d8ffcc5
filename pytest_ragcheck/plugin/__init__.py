"""Options, markers and fixtures. Everything else is imported only when a run is asked for."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

import pytest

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
    "rag_gate": "a bound on a cohort's mean",
    "rag_baseline": "cases against their recorded results",
    "rag_ablation": "the retriever with one thing switched off",
    "rag_system": "a rival retriever, set beside the one under test",
    "rag_leakage": "queries that leaked into term lists",
    "rag_health": "a silent fault in the retriever or the cases",
    "rag_mutants": "whether the gates, the baseline and the cases notice damaged results",
    "rag_sweep": "the cases at several values of k or an option",
    "rag_latency": "the retriever's latency",
}
_NO_CASES = "no retrieval cases were given; use --rag-cases"
# Typed with no cases, each of these asks for the health checks.
_HEALTH_FLAGS = ("--rag-retriever", "--rag-corpus", "--rag-index", "--rag-lancedb")


class _KeepLast(argparse.Action):
    """Stores a flag's value, and lists under `rag_replaced` any that it takes the place of."""

    def __call__(self, parser: object, namespace: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier is not None:
            namespace.rag_replaced = [*getattr(namespace, "rag_replaced", ()), (flag, earlier, value)]
        setattr(namespace, self.dest, value)


def _value(metavar: str, help: str) -> dict[str, Any]:
    return {"action": _KeepLast, "metavar": metavar, "help": help}


def _values(metavar: str, help: str) -> dict[str, Any]:
    return {"action": "append", "default": [], "metavar": metavar, "help": f"{help}; repeatable"}


def _switch(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


_FLAGS = {
    "--rag-cases": _values("PATH", "a file of cases (JSONL, JSON, YAML, CSV, XLSX, Parquet), or a suite's folder"),
    "--rag-field": _values("OURS=THEIRS", "where the cases keep one of our fields, such as doc=sources.file"),
    "--rag-grade": _values("WORD=N", "the grade that a word in the cases stands for, such as Exact=2"),
    "--rag-hit": _values("OURS=THEIRS", "where a reply keeps its hits or their fields, such as list=matches"),
    "--rag-passage": _values("OURS=THEIRS", "where the corpus keeps one of our fields, such as text=fields.body"),
    "--rag-encoding": _values("[PATH=]NAME", "the encoding of files with no byte-order mark, such as a.csv=cp1250"),
    "--rag-config": _value("FILE", "the settings (default: ragcheck.toml beside the cases, or here with none)"),
    "--rag-retriever": _value("MODULE:NAME", "the function, object or class to test; with no cases, its health"),
    "--rag-run": _value("FILE", "score a stored TREC run instead of a retriever"),
    "--rag-corpus": _value("PATH", "the passages: JSONL, Parquet, CSV, a folder of documents, or module:name"),
    "--rag-index": _value("DIR", "an index that rag-index built, for the reference retriever"),
    "--rag-embedder": _value("MODEL", "the reference retriever's sentence-transformers model, MODEL:onnx, or none"),
    "--rag-prompt": _values("ROLE=TEXT", 'what that model gets before a query or a document, such as "query=query: "'),
    "--rag-k": _value("N", "hits to ask for, as in production (default 10)"),
    "--rag-ignore-identical-ids": _switch("drop a hit that has its case's id and take the next, as BEIR does"),
    "--rag-set": _values("KEY=VALUE", "an option passed to each search"),
    "--rag-pass": _values("FIELD", "a field of the cases that the retriever gets as a keyword argument"),
    "--rag-gate": _values("GATE", 'a bound that must hold, such as "expert: R@5 >= 0.4"'),
    "--rag-advisory": _values("GATE", "a gate that only warns"),
    "--rag-terms": _values("FILE", "term lists, for the boost and the leakage check"),
    "--rag-ablate": _values("NAME[:KEY=VALUE,...]", "run again with other options: no_boost, zero_margin or your own"),
    "--rag-sweep": _values("KEY=V1,V2,...", "run again at each value of k or an option, and print a table"),
    "--rag-system": _values("NAME=MODULE:NAME", "a rival to compare with: a retriever, or NAME=FILE for a stored run"),
    "--rag-tokenizer": _value("MODULE:NAME", "text to its tokens or their number (default: UTF-8 bytes / 4)"),
    "--rag-why": _switch("spend a few more calls on each miss, to find its cause"),
    "--rag-mutate": _switch("damage the results as retrieval breaks, and see whether the gates would notice"),
    "--rag-branch": _values("NAME:KEY=VALUE", "the options that run one branch of a hybrid alone"),
    "--rag-lancedb": _values("DIR", "a LanceDB database whose indexes are checked, read-only"),
    "--rag-baseline": _value("FILE", "the recorded results; no case may do worse than it did there"),
    "--rag-update-baseline": _switch("record this run's results in the baseline"),
    "--rag-report": _values("FILE", "write a report: .json, .md, .html or .trec"),
    "--rag-no-passages": _switch("keep the text and titles of passages out of the terminal, JUnit XML and reports"),
    "--rag-concurrency": _value("N", "calls in flight at once (default 1)"),
    "--rag-timeout": _value("SECONDS", "fail a case whose call takes longer"),
    "--rag-retries": _value("N", "repeat a call up to N times after a rate limit or a broken connection (default 0)"),
    "--rag-scheduler": _value("URL", "search and embed on the Dask cluster with this scheduler"),
    "--rag-latency": _switch("time the retriever with pytest-benchmark"),
    "--rag-gates-only": _switch("one item for all the cases, instead of one each"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add our flags."""
    group = parser.getgroup("ragcheck", "retrieval quality")
    for flag, attributes in _FLAGS.items():
        group.addoption(flag, **attributes)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This comes before an unknown flag or a broken conftest can end the run."""
    option = early_config.known_args_namespace
    if option.rag_cases or option.rag_config is not None or _typed_flags(early_config):
        from .importing import importing_ours

        with importing_ours(early_config):
            from .old_reports import replace_old_verdicts

        replace_old_verdicts(early_config, option)


def pytest_configure(config: pytest.Config) -> None:
    """Register the markers, and start a run if one is asked for."""
    for name, meaning in _MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    if config.option.help:
        return
    # A flag in addopts may wait for cases, but one that was typed was meant to do something now.
    typed = _typed_flags(config)
    may_lack_cases = any(flag in typed for flag in (*_HEALTH_FLAGS, "--rag-config"))
    if may_lack_cases or config.option.rag_cases or config.option.rag_config is not None:
        from .importing import importing_ours

        with importing_ours(config):
            from .start import start

        start(config, may_lack_cases)
    elif typed:
        raise pytest.UsageError(
            f"{typed[0]} does nothing without cases; give --rag-cases, or --rag-retriever for the health checks alone"
        )


def _typed_flags(config: pytest.Config) -> list[str]:
    flags = [str(argument).partition("=")[0] for argument in config.invocation_params.args]
    return [flag for flag in flags if flag in _FLAGS]


def _suite(request: pytest.FixtureRequest) -> Suite:
    suite: Suite | None = request.config.pluginmanager.get_plugin("ragcheck-suite")
    if suite is None or not suite.plan.dataset.cases:
        pytest.skip(_NO_CASES)
    suite.attach_users_test(request)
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
