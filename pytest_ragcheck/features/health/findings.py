"""The verdicts that built-in health checks yield."""

from collections.abc import Sequence

from ...core.verdicts import Status, Verdict
from ...core.wording import as_lines, one_line
from .causes import Cause


def fault(*lines: str, causes: Sequence[Cause] = ()) -> Verdict:
    """A failure: what happened, the smallest evidence, and what to do. The likeliest of its causes comes first."""
    data = {}
    if causes:
        data["causes"] = [cause.value for cause in causes]
    return Verdict(Status.FAILED, as_lines(lines), data)


def advice(*lines: str) -> Verdict:
    """Something that the user should see, and that fails nothing."""
    return Verdict(Status.ADVISORY, as_lines(lines))


def fine(message: str) -> Verdict:
    """A pass, with what was seen."""
    return Verdict(Status.PASSED, one_line(message))
