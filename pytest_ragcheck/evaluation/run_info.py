"""When a run was made and on what, so that its report can be set in a history."""

import os
from datetime import UTC, datetime

from ..core.corpus import Corpus
from ..core.errors import BadValueError
from ..core.wording import clip
from ..report.data import RunInfo

# Where GitHub Actions and GitLab CI name the commit. A job's container may have no Git.
_COMMIT_VARIABLES = ("GITHUB_SHA", "CI_COMMIT_SHA")


def start_time() -> datetime:
    """The time now, or that of SOURCE_DATE_EPOCH, by which a report is made the same twice."""
    seconds = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if not seconds:
        return datetime.now(UTC)
    try:
        return datetime.fromtimestamp(int(seconds), UTC)
    except (ValueError, OverflowError, OSError):
        remedy = "set it to the seconds since 1970, as `date +%s` prints them, or unset it"
        raise BadValueError(f"SOURCE_DATE_EPOCH is {clip(seconds, 40)!r}; {remedy}") from None


def run_info(started: datetime, corpus: Corpus | None) -> RunInfo:
    """The `run` of a report."""
    from importlib.metadata import version

    return RunInfo(
        time=started.isoformat(timespec="seconds").replace("+00:00", "Z"),
        commit=_checked_out_commit() or next(filter(None, map(os.environ.get, _COMMIT_VARIABLES)), None),
        version=version("pytest-ragcheck"),
        passages=None if corpus is None else len(corpus),
        corpus=None if corpus is None else corpus.fingerprint,
    )


def _checked_out_commit() -> str | None:
    import subprocess

    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
