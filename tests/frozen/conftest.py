"""How the frozen tests reach the product: by a shell, and by a browser for the labelling page."""

import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from project import WITHOUT_STRAY_PLUGINS
from stored_reports import assert_same_report


@pytest.fixture
def environment():
    """That of a user who has the product installed."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables["PYTEST_ADDOPTS"] = " ".join(WITHOUT_STRAY_PLUGINS)
    return variables


@pytest.fixture
def shell(tmp_path, environment):
    """Runs shell commands in the scratch folder, and returns what they print."""

    def shell(commands, code=0, **variables):
        done = subprocess.run(
            ["sh", "-ec", commands], cwd=tmp_path, env=environment | variables, capture_output=True, text=True
        )
        assert done.returncode == code, commands + done.stdout + done.stderr
        return done.stdout

    return shell


@pytest.fixture
def stored(request, tmp_path):
    """The scratch folder, with a copy of the files of the test's release."""
    shutil.copytree(request.path.parent, tmp_path, ignore=shutil.ignore_patterns("test_*"), dirs_exist_ok=True)
    shutil.unpack_archive(tmp_path / "indexes.zip", tmp_path)
    return tmp_path


@pytest.fixture
def assert_suite_is_unchanged(stored, shell):
    """Runs the stored suite with some flags, and holds it to its reports, its items' names and its baseline."""

    def check(flags=""):
        baseline = (stored / "suite/baseline.jsonl").read_bytes()
        shell(f"pytest --rag-cases=suite --rag-report=new.json --rag-report=new.trec --junitxml=junit.xml {flags}")
        assert_same_report(stored / "reports/suite.json", stored / "new.json")
        assert (stored / "new.trec").read_text() == (stored / "reports/suite.trec").read_text()
        names = {item.get("name") for item in ET.parse(stored / "junit.xml").iter("testcase")}
        assert names >= set((stored / "reports/items.txt").read_text().split())
        assert (stored / "suite/baseline.jsonl").read_bytes() == baseline

    return check


@pytest.fixture
def first_query_shown(browser, environment):
    """Starts `rag-cases label` in a folder, and returns which of some queries its page opens on."""
    from selenium.webdriver.support.wait import WebDriverWait

    def first_query_shown(folder, arguments, queries):
        def visible(_):
            text = browser.execute_script("return document.body.innerText")
            return [query for query in queries if query in text]

        command = ["rag-cases", "label", *arguments.split(), "--no-browser"]
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                addresses = (re.search(r"http://127\.0\.0\.1\S+", line) for line in process.stdout)
                browser.get(next(filter(None, addresses))[0])
                (query,) = WebDriverWait(browser, 60, 0.05).until(visible)
                return query
            finally:
                browser.get("about:blank")
                process.kill()

    return first_query_shown
