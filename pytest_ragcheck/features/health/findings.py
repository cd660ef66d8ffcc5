"""The words of the health checks: a check sees a `Symptom`, and an experiment confirms a `Cause`.

A check yields a `Fault` for each failure, and says only what it saw. `diagnosis.py` then looks for the cause.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import TYPE_CHECKING

from ...core.verdicts import Status, Verdict
from ...core.wording import as_lines, one_line

if TYPE_CHECKING:
    from .subjects import Subject


class Cause(StrEnum):
    """A kind of fault. `causes.py` has the area of each, and the experiment that confirms it."""

    DAMAGED_TEXT = auto()
    MISSING_TEXT = auto()
    MISSING_ROWS = auto()
    DELETED_ROWS = auto()
    STALE_TEXT = auto()
    DUPLICATES = auto()
    SHIFTED_IDS = auto()
    DEAD_INDEX = auto()
    APPROXIMATE_INDEX = auto()
    OTHER_MODEL = auto()
    PARTIAL_TEXT = auto()
    TOKENIZER = auto()
    ALL_WORDS = auto()
    PARTIAL_QUERY = auto()
    QUERY_SYNTAX = auto()
    WEAK_SCORING = auto()
    FUSION = auto()
    REVERSED_ORDER = auto()
    LOST_ORDER = auto()
    WRONG_SCORES = auto()
    THRESHOLD = auto()
    LIMIT = auto()
    PAGING = auto()
    QUOTA = auto()
    LATE_FILTER = auto()
    LEAK = auto()
    UNSTABLE = auto()
    LABELS = auto()


class Symptom(StrEnum):
    """What a check can see. Of the checks that one fault fails, the one with the earliest symptom leads."""

    # Something that must never happen, and that proves its own cause.
    BROKEN_INVARIANT = auto()
    SAME_HITS = auto()
    RECURRING_HITS = auto()
    ONE_LIST_FUSED = auto()
    EMPTY_ANSWERS = auto()
    SHORT_ANSWERS = auto()
    QUERY_END_IGNORED = auto()
    SHORT_QUERIES_ALIKE = auto()
    LOST = auto()
    OUTRANKED = auto()
    LOW_OWN_SCORE = auto()
    OPENING_MISSED = auto()
    END_MISSED = auto()
    WORDS_MISSED = auto()
    SPELLING_MATTERS = auto()
    COLLECTION_STARVED = auto()
    BETTER_DEEPER = auto()
    WORSE_DEEPER = auto()
    SCORES_UNORDERED = auto()
    SCORES_FLAT = auto()
    UNDER_STAGE = auto()
    UNDER_BRANCH = auto()
    UNDER_BM25 = auto()


@dataclass(frozen=True)
class Fault:
    """A failure: what happened, and then the smallest evidence."""

    subject: Subject
    symptom: Symptom
    lines: Sequence[str]
    # Only an invariant knows its cause. It may also know better than the table of causes what to do.
    cause: Cause | None = None
    remedy: str | None = None


Finding = Fault | Verdict


def proven(subject: Subject, cause: Cause, *lines: str, remedy: str | None = None) -> Fault:
    """A broken invariant, which needs no further experiment."""
    return Fault(subject, Symptom.BROKEN_INVARIANT, lines, cause, remedy)


def failure(*lines: str) -> Verdict:
    """A failure that is no fault of retrieval, such as a database that cannot be opened."""
    return Verdict(Status.FAILED, as_lines(lines))


def advice(*lines: str) -> Verdict:
    """Something that the user should see, and that fails nothing."""
    return Verdict(Status.ADVISORY, as_lines(lines))


def fine(message: str) -> Verdict:
    """A pass, with what was seen."""
    return Verdict(Status.PASSED, one_line(message))
