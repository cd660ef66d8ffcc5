"""A user's project in a scratch folder, and real pytest runs in it."""

import json
import textwrap
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from functools import partial

import pytest

NO_HEALTH = ("-m", "not rag_health")
# The plugins that come with libraries which the tests use. Loading them takes longer than most runs do.
_STRAY_PLUGINS = ("langsmith_plugin", "huggingface_hub", "anyio", "platformdirs", "asyncio", "rerunfailures")
WITHOUT_STRAY_PLUGINS = tuple(f"-pno:{name}" for name in _STRAY_PLUGINS)
# As a parameter. Starting the workers takes seconds.
XDIST = pytest.param(("-n", "2"), marks=pytest.mark.slow)

_RETRIEVER = """
import json, pathlib
HERE = pathlib.Path(__file__).parent
RANKINGS = json.loads((HERE / "rankings.json").read_text())

def search(query, k):
    with open(HERE / "calls.log", "a") as log:
        log.write(json.dumps([query, k]) + "\\n")
    if RANKINGS[query] == "raise":
        raise ConnectionError("the service is down")
    return RANKINGS[query][:k]
"""

# It finds nothing until it is prepared. Its log has "(" and ")" around each preparation, and an "s" for each search.
NEEDS_PREPARING = """
import pathlib, time
from pytest_ragcheck import Description

def log(step):
    with open(pathlib.Path(__file__).with_name("steps.log"), "a") as file:
        file.write(step)

class search:
    hits = []

    def rag_describe(self, options):
        return Description(prepare=self.load)

    def load(self, options):
        log("(")
        time.sleep(0.1)
        self.hits = ["a"]
        log(")")

    def search(self, query, k):
        log("s")
        return self.hits
"""


def case(id, gold="a", **fields):
    """A case whose query is its id."""
    return {"id": id, "query": id, "gold": gold, **fields}


@dataclass
class Outcome:
    code: int
    text: str
    # Each item's outcome and message, as JUnit XML has them.
    items: dict
    messages: dict
    report: dict

    @property
    def failed(self):
        return {name for name, outcome in self.items.items() if outcome in ("failure", "error")}

    def check(self, name, kind=None):
        (found,) = (each for each in self.report["checks"] if each["name"] == name and kind in (None, each["kind"]))
        return found

    def mean(self, measure, cohort="all"):
        return self.report["cohorts"][cohort]["measures"][measure]

    def assert_usage_error(self, *parts):
        assert self.code == 4, self.text
        assert "Traceback" not in self.text
        for part in parts:
            assert part in self.text


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    def suite(self, cases, rankings=None, *, code=None, settings=""):
        """Cases, and a retriever that is `code` or else looks each query up in `rankings`."""
        self.write("cases.jsonl", cases)
        self.rankings(rankings or {})
        self.write("app.py", code or _RETRIEVER)
        self.write("ragcheck.toml", 'retriever = "app:search"\n' + textwrap.dedent(settings))

    def rankings(self, rankings):
        self.write("rankings.json", json.dumps(rankings))

    def calls(self):
        """The (query, k) of each call since this was last asked."""
        log = self.path / "calls.log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [tuple(json.loads(line)) for line in lines]

    def run(self, *args, cases="cases.jsonl", apart=False, afresh=True, seconds=None):
        """Run pytest, in a process `apart` if need be. Unless `afresh`, the last run's reports are left in place."""
        junit, report = self.path / "junit.xml", self.path / "report.json"
        if afresh:
            junit.unlink(missing_ok=True)
            report.unlink(missing_ok=True)
        given = [f"--rag-cases={cases}", f"--rag-report={report}"] if cases else []
        runner = self.pytester.runpytest_inprocess
        if apart or "-n" in args:
            runner = partial(self.pytester.runpytest_subprocess, timeout=seconds)
        result = runner(*given, f"--junitxml={junit}", *WITHOUT_STRAY_PLUGINS, "-pno:hypothesispytest", *args)
        items, messages = {}, {}
        for item in ET.parse(junit).iter("testcase") if junit.exists() else ():
            problem = next((child for child in item if child.tag in ("failure", "error", "skipped")), None)
            items[item.get("name")] = "passed" if problem is None else problem.tag
            messages[item.get("name")] = "" if problem is None else problem.text or ""
        data = json.loads(report.read_text()) if report.exists() else None
        return Outcome(int(result.ret), "\n".join(result.outlines + result.errlines), items, messages, data)


def install(folder, name, modules, entry_points):
    """Lay a package out in a folder as pip would. It counts as installed once the folder is on sys.path."""
    metadata = folder / f"{name}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(textwrap.dedent(entry_points))
    for module, code in modules.items():
        (folder / f"{module}.py").write_text(textwrap.dedent(code))
    return folder
