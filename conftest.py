"""Fixtures shared by the tests and the benchmarks."""

import os
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]

ROOT = Path(__file__).parent

# Several libraries report their use unless told not to before they are imported.
os.environ.update(
    HAYSTACK_TELEMETRY_ENABLED="False",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    SE_AVOID_STATS="true",
)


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
        missing("the public data sets are not here; set RAGCHECK_DATA (see docs/development.md)")
    return folder
