"""Runs the health checks on one version of a bug, in a process that has the pinned releases first on its path."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

SUPPORT = Path(__file__).parents[1]
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "MEM0_TELEMETRY": "False",
}


@dataclass(frozen=True)
class Outcome:
    """What the JSON report of one run says."""

    report: dict

    @property
    def passed(self):
        return self.report["passed"]

    @property
    def diagnosis(self):
        return self.report.get("diagnosis", [])

    def checks(self, *statuses):
        return [check for check in self.report["checks"] if check["status"] in statuses]

    def wrong_causes(self, bug):
        """The confirmed causes that are not the bug's."""
        return [entry["cause"] for entry in self.diagnosis if entry["cause"] not in (None, bug.cause)]

    def details(self):
        """The message of each failed or advisory check, and each entry of the diagnosis."""
        lines = [f"{each['status']} {each['name']}: {each['message']}" for each in self.checks("failed", "advisory")]
        lines += [f"diagnosis: {json.dumps(entry, ensure_ascii=False)}" for entry in self.diagnosis]
        return "\n".join(lines)


def installed(pin):
    """The folder that has this release alone. It is installed on first use, beside the clients of .ci/clients."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    releases = Path(os.environ.get("RAGCHECK_CLIENTS", cache / "ragcheck-clients")).absolute() / "releases"
    folder = releases / sys.implementation.cache_tag / pin.replace("==", "-")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            _call([sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, pin])
            (folder / "installed").touch()
    return folder


def environment(bug, fixed, scratch):
    paths = [*map(installed, bug.pins(fixed)), SUPPORT, os.environ.get("PYTHONPATH")]
    path = os.pathsep.join(str(each) for each in paths if each)
    return os.environ | NO_TELEMETRY | {"PYTHONPATH": path, "MEM0_DIR": str(scratch)}


def run(bug, fixed, public_data, seed=0):
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        arguments = [bug.name, "fixed" if fixed else "buggy", str(seed), public_data.absolute(), report]
        _call([sys.executable, "-P", "-m", "shipped", *arguments], cwd=scratch, env=environment(bug, fixed, scratch))
        return Outcome(json.loads(report.read_text(encoding="utf-8")))


def _call(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} exited with {done.returncode}\n{done.stderr}")
