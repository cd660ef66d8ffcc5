"""The verdicts that built-in health checks yield."""

from ...model.verdicts import Status, Verdict


def fault(*lines: str) -> Verdict:
    """A failure: what happened, the smallest evidence, and what to do."""
    return Verdict(Status.FAILED, "\n".join(lines))


def advice(*lines: str) -> Verdict:
    """Something that the user should see, and that fails nothing."""
    return Verdict(Status.ADVISORY, "\n".join(lines))


def fine(message: str) -> Verdict:
    """A pass, with what was seen."""
    return Verdict(Status.PASSED, message)
