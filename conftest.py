"""Fixtures shared by the tests and the benchmarks."""

import os
import re
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]

ROOT = Path(__file__).parent
TIERS = ("quick", "slow", "matrix", "all")
SLOW_MARKERS = ("extras", "model", "slow")
SLOW_MODULE = re.compile(rf"^pytestmark = .*\bpytest\.mark\.({'|'.join(SLOW_MARKERS)})\b", re.MULTILINE)

# Several libraries report their use unless told not to before they are imported.
os.environ.update(
    ANONYMIZED_TELEMETRY="False",
    HAYSTACK_TELEMETRY_ENABLED="False",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    SE_AVOID_STATS="true",
)


def pytest_addoption(parser):
    tiers = "quick (the default) needs only the test extra, and no server or data; CI adds slow, but not matrix"
    parser.addoption("--tier", choices=TIERS, default="quick", help=f"which tests to run: {tiers}")


def tier_of(item):
    if item.get_closest_marker("matrix"):
        return "matrix"
    if any(item.get_closest_marker(name) for name in SLOW_MARKERS):
        return "slow"
    if {"public_data", "browser", "postgres"}.intersection(item.fixturenames):
        return "slow"
    return "quick"


def pytest_ignore_collect(collection_path, config):
    """The quick tier never imports a module whose `pytestmark` makes it slow, since its libraries may be missing."""
    is_test_module = collection_path.is_relative_to(ROOT / "tests") and collection_path.match("test_*.py")
    if config.option.tier != "quick" or not is_test_module:
        return None
    # False would overrule --ignore.
    return bool(SLOW_MODULE.search(collection_path.read_text(encoding="utf-8"))) or None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Tiers divide the tests alone, and not the benchmarks or a suite's cases."""
    chosen = []
    others = []
    for item in items:
        if item.path.is_relative_to(ROOT / "tests") and config.option.tier not in ("all", tier_of(item)):
            others.append(item)
        else:
            chosen.append(item)
    config.hook.pytest_deselected(items=others)
    items[:] = chosen


def pytest_report_header(config):
    if config.option.rag_cases:
        return None
    return f"tier: {config.option.tier} (--tier=quick, slow, matrix or all)"


@pytest.fixture(scope="session")
def handbook():
    return ROOT / "cases" / "handbook"


@pytest.fixture(scope="session")
def missing():
    """Ends a test that lacks something: a skip for a user, and a failure in CI, where nothing may be missing."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def public_data(missing):
    folder = Path(os.environ.get("RAGCHECK_DATA", ROOT.parent / "shared" / "data")).absolute()
    if not folder.is_dir():
        missing("the public data sets are not here; set RAGCHECK_DATA (see CONTRIBUTING.md)")
    return folder
