"""What a retriever can tell of itself through `rag_describe(options)`: its corpus, branches and limits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from .corpus import Passage
from .errors import BadValueError, UnknownNameError, suggest


class BranchKind(StrEnum):
    """How a branch searches, which decides what health checks expect of it."""

    FULL_TEXT = "fts"
    VECTOR = "vector"
    OTHER = "other"


@dataclass(frozen=True)
class Branch:
    """One branch of a hybrid retriever, which health checks then test alone.

    Attributes:
        options: The options of a search that runs only this branch.
        kind: "fts", "vector" or "other". If it is None, a few probes show whether it matches words.

    Example:
        Branch({"mode": "keyword"}, kind="fts")
    """

    options: Mapping[str, Any]
    kind: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.options, Mapping):
            raise BadValueError(
                f'a branch needs its options as a mapping, such as {{"mode": "fts"}}, not {self.options!r}'
            )
        if self.kind is not None and self.kind not in list(BranchKind):
            remedy = suggest(str(self.kind), map(str, BranchKind))
            raise UnknownNameError(f"a branch cannot be of the kind {self.kind!r}; {remedy}")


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
    """What a retriever's `rag_describe(options)` returns. Every field is optional.

    Attributes:
        name: What reports call the retriever.
        corpus: The passages that it searches, each with its collection.
        branches: By name, each `Branch` of a hybrid, or just the options that run it alone.
        databases: The LanceDB folders or tables behind it, by a name to show; or a function that returns them.
        notes: Remarks for the report.
        check: Raises InputError for options whose values the retriever cannot use.
        prepare: Does slow work, such as building an index, ahead of the first search with these options.
        forget: Drops cached results ahead of a repeated search. The argument is true if that search will be timed.
        limits: The most hits that it, or each part of it, gives in production, by the place where that is set.
        default_corpus: Reads its passages, or returns None. It is called only if no other corpus is known.
        limits_under: Returns its limits in a call with these options and passed fields, if those can move them.

    Example:
        def rag_describe(self, options):
            return Description(name="our hybrid", corpus=self.passages, limits={"TOP_K in config.py": 4})
    """

    name: str | None = None
    corpus: Iterable[Passage | Mapping[str, Any]] | None = None
    branches: Mapping[str, Branch | Mapping[str, Any]] = field(default_factory=dict)
    databases: Mapping[str, Any] | Callable[[], Mapping[str, Any]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    check: Callable[[Mapping[str, Any]], object] = _do_nothing
    prepare: Callable[[Mapping[str, Any]], object] = _do_nothing
    forget: Callable[[bool], object] = _do_nothing
    limits: Mapping[str, int] | Sequence[Limit] = ()
    default_corpus: Callable[[], Iterable[Passage | Mapping[str, Any]] | None] | None = None
    limits_under: Callable[[Mapping[str, Any]], Mapping[str, int] | Sequence[Limit]] | None = None
