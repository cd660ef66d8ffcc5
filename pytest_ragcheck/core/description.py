"""What a retriever can tell of itself, through an optional method `rag_describe(options)`.

The branches of a hybrid retriever.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from .corpus import Passage
from .errors import InputError, suggest

_FULL_TEXT_WORDS = re.compile(r"fts|bm25|full.?text|keyword|lexical|sparse|\btext\b", re.IGNORECASE)
_VECTOR_WORDS = re.compile(r"vector|dense|semantic|embed|\b(ann|knn)\b", re.IGNORECASE)


class BranchKind(StrEnum):
    """How a branch searches, which decides what health checks expect of it."""

    FULL_TEXT = "fts"
    VECTOR = "vector"
    OTHER = "other"


@dataclass(frozen=True)
class Branch:
    """The options that run one branch alone, and its kind: "fts", "vector" or "other"."""

    options: Mapping[str, Any]
    kind: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.options, Mapping):
            raise InputError(
                f'a branch needs its options as a mapping, such as {{"mode": "fts"}}, not {self.options!r}'
            )
        if self.kind is not None and self.kind not in list(BranchKind):
            remedy = suggest(str(self.kind), map(str, BranchKind))
            raise InputError(f"a branch cannot be of the kind {self.kind!r}; {remedy}")

    def is_full_text(self, name: str) -> bool:
        """By its stated kind or, if it states none, by a guess from its name and options."""
        if self.kind is not None:
            return self.kind == BranchKind.FULL_TEXT
        return _FULL_TEXT_WORDS.search(self._words(name)) is not None

    def is_vector(self, name: str) -> bool:
        """By its stated kind or, if it states none, by a guess from its name and options."""
        if self.kind is not None:
            return self.kind == BranchKind.VECTOR
        return _VECTOR_WORDS.search(self._words(name)) is not None

    def _words(self, name: str) -> str:
        return " ".join([name, *map(str, self.options.values())])


def _do_nothing(_: object) -> None:
    pass


@dataclass(frozen=True)
class Limit:
    """The most hits that an object, or a part of it, gives in production."""

    # Where it is set, such as "top_n of CrossEncoderReranker".
    place: str
    value: int
    # Whether a request for more hits overrides it.
    can_be_raised: bool = False
    # Whether there are no more passages than this.
    is_everything: bool = False
    # Whether it counts the candidates that a filter is then applied to, so that fewer hits may be left.
    is_before_filter: bool = False


@dataclass(frozen=True)
class Description:
    """What a retriever's `rag_describe(options)` returns. Every field is optional."""

    # What reports call the retriever.
    name: str | None = None
    # The passages that it searches, each with its collection.
    corpus: Iterable[Passage | Mapping[str, Any]] | None = None
    # Each branch of a hybrid, or just the options that run it alone.
    branches: Mapping[str, Branch | Mapping[str, Any]] = field(default_factory=dict)
    # The LanceDB folders or tables behind it, by a name to show; or a function that returns them.
    databases: Mapping[str, Any] | Callable[[], Mapping[str, Any]] = field(default_factory=dict)
    # Remarks for the report.
    notes: Sequence[str] = ()
    # Raises InputError for options whose values it cannot use.
    check: Callable[[Mapping[str, Any]], object] = _do_nothing
    # Does slow work, such as building an index, ahead of the first search with these options.
    prepare: Callable[[Mapping[str, Any]], object] = _do_nothing
    # Drops remembered results ahead of a repeated search. The argument is true if that search will be timed.
    forget: Callable[[bool], object] = _do_nothing
    # The most hits that it, or each part of it, gives in production, by the place where that is set.
    limits: Mapping[str, int] | Sequence[Limit] = ()
    # Reads its passages, or returns None. It is called only if no other corpus is known.
    default_corpus: Callable[[], Iterable[Passage | Mapping[str, Any]] | None] | None = None
    # Its limits in a call with these options and passed fields, if those can move them.
    limits_under: Callable[[Mapping[str, Any]], Mapping[str, int] | Sequence[Limit]] | None = None
