import os
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

APP = """
def instant(query, k):
    return [f"d{query[6:]}-{n}" for n in range(k)]
"""
EMPTY = "import pytest\n@pytest.mark.parametrize('n', range(10_000))\ndef test_empty(n): pass"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "test_empty.py").write_text(EMPTY)


def test_unused_plugin(benchmark, compare, python, tmp_path):
    """What importing the plugin adds once pytest is loaded, by -X importtime."""
    added = []

    def measure():
        python("-X", "importtime", "-c", "import pytest; import pytest_ragcheck.plugin")
        added.append(int(re.search(r"(\d+) \| pytest_ragcheck.plugin", (tmp_path / "log").read_text())[1]) / 1000)

    benchmark.pedantic(measure, rounds=9)
    compare.record(f"{statistics.median(added):.1f} ms of imports, target 10 ms", statistics.median(added) < 10)


@pytest.mark.parametrize(("flags", "target"), [((), 1.2), (("--rag-gates-only",), 0.2)], ids=["items", "gates only"])
def test_ten_thousand_cases(compare, run_pytest, write_cases, flags, target):
    args = (*write_cases(10_000), "--rag-retriever=app:instant", *flags)
    compare(lambda: run_pytest(*args), {"empty tests": lambda: run_pytest("test_empty.py")}, at_most=target)


def test_a_hundred_thousand_cases(compare, run_pytest, write_cases):
    large, small = ((*write_cases(n), "--rag-retriever=app:instant", "--rag-gates-only") for n in (100_000, 10_000))
    memory = compare(lambda: run_pytest(*large, weighed=True), {"10,000": lambda: run_pytest(*small)}, at_most=12)
    compare.record(f"{memory:.2f} GiB, target 1 GiB", memory < 1)


@pytest.fixture(scope="module")
def base_install(tmp_path_factory):
    """A new environment with our wheel and its dependencies alone, and no bytecode for any of them."""
    folder = tmp_path_factory.mktemp("base")
    source = folder / "source"
    for package in ("pytest_ragcheck", "retriever"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-compile", source], check=True)
    return folder / "venv"


@pytest.mark.parametrize("compiled", [True, False], ids=["compiled as by pip", "not compiled, as by uv"])
def test_init_suite_in_a_fresh_container(compare, base_install, tmp_path, compiled):
    """Both sides run in one environment, with the plugin found by its entry point. Neither can write any bytecode.

    pip compiles what it installs, and uv does not. Either way pytest's cache of rewritten modules is absent, and the
    standard library has the bytecode that this Python came with.
    """
    venv = tmp_path / "venv"
    shutil.copytree(base_install, venv, symlinks=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))}
    work = tmp_path / "work"
    work.mkdir()
    (work / "test_one.py").write_text("def test_one(): pass")

    def python(*args):
        subprocess.run([venv / "bin/python", "-B", *args], cwd=work, env=environment, check=True, capture_output=True)

    if compiled:
        python("-m", "compileall", "-q", venv / "lib")
    python(venv / "bin/rag-cases", "init", "suite")
    run = ("-m", "pytest", "-q", "-p", "no:cacheprovider")
    peers = {"one empty test": lambda: python(*run, "test_one.py")}
    compare(lambda: python(*run, "--rag-cases=suite"), peers, at_most=1.7, rounds=9)
    assert bool(list(venv.rglob("pytest_ragcheck/**/*.pyc"))) == compiled
    assert not list(tmp_path.rglob("*-pytest-*.pyc"))
