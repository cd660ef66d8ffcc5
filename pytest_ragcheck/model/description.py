"""What a retriever can tell of itself, through an optional method `rag_describe(options)`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .branches import Branch
from .corpus import Passage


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
