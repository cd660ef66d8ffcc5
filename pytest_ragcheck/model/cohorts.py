"""Cohorts and their names. Origins and tags become pytest markers, which limits what they can be called."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from ..errors import InputError

ALL = "all"
DEFAULT_ORIGIN = "unspecified"
# The origin of cases that a model drafted, until a person has reviewed them.
DRAFTED = "model_drafted"
STANDARD_ORIGINS = ("expert", "manual_adversarial")

Member = TypeVar("Member")

# Markers that pytest or a common plugin would act on, and words of the -m grammar.
_RESERVED = re.compile(
    r"all|and|or|not|rag_.*|skip|skipif|xfail|parametrize|usefixtures|filterwarnings|tryfirst|trylast|"
    r"anyio|asyncio|benchmark|dependency|django_db|flaky|forked|no_cover|order|repeat|timeout|trio|xdist_group"
)


def counted_in(cohort: str, members: Sequence[Member], origin_of: Callable[[Member], str]) -> list[Member]:
    """Those of a cohort's cases that count in its means.

    Drafts are easier than real queries and would lift them, so `all` and a tag count them only if they have no others.
    """
    reviewed = [member for member in members if origin_of(member) != DRAFTED]
    if cohort == DRAFTED or not reviewed:
        return list(members)
    return reviewed


def cohort_name(text: str) -> str:
    """ "Expert " is expert, and "manual-adversarial" is manual_adversarial."""
    return re.sub(r"[\s:-]+", "_", unicodedata.normalize("NFKC", text).strip().lower())


@lru_cache(maxsize=1024)
def marker_name(text: str, what: str) -> str:
    """The cohort's name, or InputError if it cannot be a marker."""
    name = cohort_name(text)
    if _RESERVED.fullmatch(name):
        raise InputError(f"the {what} {text!r} has its own meaning to pytest or to gates; use a name like my_{name}")
    if not re.fullmatch(r"[^\W_][\w.+/]*", name):
        raise InputError(f"the {what} {text!r} cannot be a marker; use letters, digits and underscores")
    return name
