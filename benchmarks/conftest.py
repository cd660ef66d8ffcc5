"""Each benchmark times our way and a peer's in one run. The summary gives their ratio beside its target."""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest

RATIOS = []
# A process's peak counts that of its parent, and this one may hold torch. So a small process stands between them.
WEIGHING = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
open("peak", "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


@dataclass
class Comparison:
    benchmark: object

    def __call__(self, ours, peers, *, at_most=None, faster=None, rounds=3):
        """Peers run between our rounds, so that both meet the same machine. Medians are compared."""
        taken = {name: [] for name in peers}

        def time_peers():
            for name, peer in peers.items():
                started = time.perf_counter()
                peer()
                taken[name].append(time.perf_counter() - started)

        result = self.benchmark.pedantic(ours, setup=time_peers, rounds=rounds)
        mine, theirs = self.benchmark.stats["median"], {name: statistics.median(each) for name, each in taken.items()}
        ratio = mine / min(theirs.values())
        self.benchmark.extra_info.update(peers=theirs, ratio=ratio)
        times = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in {"ours": mine, **theirs}.items())
        if faster:
            self.record(f"{1 / ratio:.2f}x faster, target {faster}x; {times}", 1 / ratio >= faster)
        else:
            self.record(f"{ratio:.2f}x the time, target {at_most}x; {times}", ratio <= at_most)
        return result

    def record(self, text, holds):
        RATIOS.append(f"{'holds ' if holds else 'MISSED'} {self.benchmark.name}: {text}")


@pytest.fixture
def compare(benchmark):
    return Comparison(benchmark)


@pytest.fixture
def python(tmp_path):
    """Runs Python in the scratch folder. If it is `weighed`, its peak memory is returned, in GiB."""

    def python(*args, weighed=False, **environment):
        command = [sys.executable, *map(str, args)]
        if weighed:
            command = [sys.executable, "-S", "-c", WEIGHING, *command]
        with (tmp_path / "log").open("w") as log:
            status = subprocess.call(command, cwd=tmp_path, env=os.environ | environment, stdout=log, stderr=log)
        assert status == 0, (tmp_path / "log").read_text()[-3000:]
        if weighed:
            return int((tmp_path / "peak").read_text()) / 2**20
        return None

    return python


@pytest.fixture
def run_pytest(python):
    """With no plugin but ours: the others in this environment would add the same seconds to both sides."""

    def run_pytest(*args, **keywords):
        flags = ("-q", "-p", "no:cacheprovider", "-p", "pytest_ragcheck.plugin")
        return python("-m", "pytest", *flags, *args, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **keywords)

    return run_pytest


@pytest.fixture
def write_cases(tmp_path):
    def write_cases(n):
        cases = (
            {"id": f"q{i}", "query": f"query {i}", "gold": [f"d{i}-{i % 12}"], "origin": "example"} for i in range(n)
        )
        (path := tmp_path / f"cases{n}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in cases))
        return f"--rag-cases={path}", "--rag-gate=R@5 >= 0.3"

    return write_cases


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_sep("=", "ratios")
    for line in RATIOS:
        terminalreporter.write_line(line)
