"""The branches of a hybrid retriever."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ..errors import InputError, suggest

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
