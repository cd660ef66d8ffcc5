"""What a retriever can tell of itself, through an optional method `rag_describe(options)`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..model.corpus import Corpus
from ..settings.values import Options


def _nothing(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Description:
    name: str | None = None
    # The passages that it searches, each with its collection.
    corpus: Corpus | None = None
    # The options that run each branch of a hybrid alone.
    branches: Mapping[str, Options] = field(default_factory=dict)
    # The LanceDB databases or tables behind it, by a name to show.
    databases: Callable[[], Mapping[str, Path | Any]] = dict
    notes: tuple[str, ...] = ()
    # Raises InputError for options whose values it cannot use.
    check: Callable[[Options], object] = _nothing
    # Does slow work, such as building an index, ahead of the first search with these options.
    prepare: Callable[[Options], object] = _nothing
    # Drops remembered results ahead of a repeated search. The argument is true if that search will be timed.
    forget: Callable[[bool], object] = _nothing
