import os
import shutil
from contextlib import suppress
from pathlib import Path

import numpy.random  # noqa: F401
import pytest
from hypothesis import settings

# pytester forgets the modules that a run in this process imported, and compiled ones cannot be imported twice.
import pytest_ragcheck.plugin.start  # noqa: F401
from pytest_ragcheck.core.files import cache_dir
from pytest_ragcheck.tools.main import main as rag_cases

from postgres import find_programs, running_server
from project import WITHOUT_STRAY_PLUGINS, Project

with suppress(ImportError):
    import lancedb  # noqa: F401

# Dask imports it. It takes the place of the standard finder of entry points, and pytester, which restores
# sys.meta_path after a test, would leave no finder at all: no later run in this process would load a plugin.
with suppress(ImportError):
    import importlib_metadata  # noqa: F401

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """A cache of the tests' own, but for models and vectors, which take minutes to get again."""
    folder, vectors = tmp_path_factory.mktemp("cache"), cache_dir() / "vectors"
    vectors.mkdir(parents=True, exist_ok=True)
    (folder / "vectors").symlink_to(vectors)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAGCHECK_CACHE", str(folder))
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def without_stray_plugins():
    """For the runs that the docs' examples start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_ADDOPTS", " ".join(WITHOUT_STRAY_PLUGINS))
        yield


@pytest.fixture(scope="session", autouse=True)
def same_output_anywhere(pytestconfig):
    """A terminal so wide that no message is wrapped, and one time for every report."""
    if pytestconfig.pluginmanager.has_plugin("terminalreporter"):
        # The progress of these tests keeps the real width.
        writer = pytestconfig.get_terminal_writer()
        writer.fullwidth = writer.fullwidth
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", "1000")
        patch.setenv("SOURCE_DATE_EPOCH", "1800000000")
        yield


@pytest.fixture
def project(pytester, monkeypatch):
    # Or pytest-benchmark would take a run inside an xdist worker for a worker.
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    return Project(pytester)


@pytest.fixture(scope="module")
def browser(missing, tmp_path_factory):
    """Headless Chromium."""
    from selenium import webdriver

    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        missing("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    as_root = ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in (*flags.split(), "disable-sync", *as_root, f"user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture(scope="session")
def postgres(missing):
    """The URL of a PostgreSQL server that has pgvector."""
    programs = find_programs()
    if programs is None:
        missing("PostgreSQL is not here; run .ci/postgres, or set RAGCHECK_POSTGRES (see CONTRIBUTING.md)")
    with running_server(programs) as url:
        yield url


@pytest.fixture(scope="session")
def clapnq(public_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("clapnq")
    assert rag_cases(["clapnq", "--out", str(out), "--source", str(public_data / "mtrag")]) == 0
    return out


@pytest.fixture(scope="session")
def scifact(public_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("scifact")
    assert rag_cases(["import", str(public_data / "scifact"), "--out", str(out), "--origin", "expert"]) == 0
    return out
