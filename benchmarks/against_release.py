"""Whether this checkout gives an earlier commit's rankings, figures and verdicts, serial and under xdist.

./dev python benchmarks/against_release.py COMMIT SUITE...
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tomlkit

ROOT = Path(__file__).parents[1]


def install(commit, folder):
    """The commit's packages, in a folder that can stand first on the path."""
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "source"], check=True)
    subprocess.run(["git", "-C", folder / "source", "checkout", "--quiet", commit], check=True)
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder / "site"]
    subprocess.run([*command, folder / "source"], check=True, capture_output=True)
    return folder / "site"


def without_mutants(suite, folder):
    """A copy of the suite that an earlier commit can read, which refuses a [mutants] table."""
    copy = Path(shutil.copytree(suite, folder / suite.name))
    settings = tomlkit.parse((copy / "ragcheck.toml").read_text())
    settings.pop("mutants", None)
    (copy / "ragcheck.toml").write_text(tomlkit.dumps(settings))
    return copy


def outputs(suite, folder, flags, site=None):
    """The exit code, the JSON report and the rankings of one run."""
    environment = dict(os.environ)
    if site:
        environment["PYTHONPATH"] = str(site)
    files = [folder / "report.json", folder / "run.trec"]
    for file in files:
        file.unlink(missing_ok=True)
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--rag-cases={suite}", *flags]
    command += [f"--rag-report={file}" for file in files]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    return {"exit code": done.returncode, "report": json.loads(files[0].read_text()), "rankings": files[1].read_text()}


def differences(old, new, place):
    """Where the new value lacks or changes anything of the old. It may have further fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(absent)"), f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, value in enumerate(old):
            yield from differences(value, new[number], f"{place}[{number}]")
    elif old != new:
        yield f"{place}: {old!r:.200} -> {new!r:.200}"


def main(commit, *suites):
    alike = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        site = install(commit, folder)
        for suite in map(Path, suites):
            if "[mutants]" in (suite / "ragcheck.toml").read_text():
                suite = without_mutants(suite, folder)
            old = outputs(suite.absolute(), folder, [], site)
            for flags in ([], ["-n", "2"]):
                found = list(differences(old, outputs(suite.absolute(), folder, flags), suite.name))
                size = f"{len(old['report']['cases'])} cases, {len(old['report']['checks'])} checks"
                print(f"{suite.name} {' '.join(flags) or 'serial'}: {size}, {len(found)} differences", flush=True)
                for line in found[:20]:
                    print(f"  {line}")
                alike = alike and not found
    return int(not alike)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
