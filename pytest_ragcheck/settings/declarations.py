"""What a feature declares: its settings, its kinds of check and its sections of the report.

Each feature's `__init__.py` has a `DECLARATION`, and `FEATURES` lists those modules. Keys, flags, keyword arguments,
markers and the fields of the JSON report all come from there. Every pytest run reads the declarations to learn the
flags, so they import nothing else of ours, and name the rest of their feature as "module:name".
The reference retriever declares its settings in the same way.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Self, TypeVar, overload

if TYPE_CHECKING:
    from pathlib import Path

    from .parsing import Given
    from .values import Options, Settings

# The notes and tables of a report come in this order.
FEATURES = [
    "pytest_ragcheck.features.gates",
    "pytest_ragcheck.features.baseline",
    "pytest_ragcheck.features.variants",
    "pytest_ragcheck.features.queries",
    "pytest_ragcheck.features.leakage",
    "pytest_ragcheck.features.why",
    "pytest_ragcheck.features.suite_quality",
    "pytest_ragcheck.features.health",
    "pytest_ragcheck.features.mutants",
    "pytest_ragcheck.features.improve",
    "pytest_ragcheck.features.lifecycle",
    "ragcheck_retriever.settings",
]

Value = TypeVar("Value")


class Flag(NamedTuple):
    """A flag of pytest's command line."""

    name: str
    # What stands for its value in the help. A switch has none.
    metavar: str | None
    help: str
    # What giving it twice does: the values add up, or the last one stands, with a note or without, or it is an error.
    twice: Literal["adds", "replaces", "replaces with a note", "is refused"] = "replaces"
    # Whether typing it starts a run even with no cases.
    starts_a_run: bool = False


class Setting(Generic[Value]):
    """One setting: a key of ragcheck.toml, the keyword of `evaluate()` with that name, and perhaps a flag.

    `settings[SETTING]` is its value.

    Example:
        MAX_WORDS = Setting(
            "max_words", 20, lambda given: given.whole_number(1), Flag("--rag-max-words", "N", "the longest query")
        )
    """

    def __init__(
        self,
        key: str,
        default: Value,
        parse: Callable[[Given], Value],
        flag: Flag | None = None,
        *,
        has_key: bool = True,
        merge: Callable[[Value, Value], Value] | None = None,
        needs: Setting[Any] | None = None,
        needs_cases: Callable[[Value], Iterable[str]] | None = None,
        takes_queries: bool = False,
        needs_retriever: bool = False,
        reference_only: str | None = None,
        files: Callable[[Value], Iterable[Path | None]] | None = None,
        cache_inputs: Callable[[Value], Iterable[Path]] | None = None,
        options: Callable[[Value], Iterable[Options]] | None = None,
        retrievers: Callable[[Value], Iterable[object]] | None = None,
    ) -> None:
        """Declare a setting. The functions after `merge` are not called with a value that is empty, 0 or false.

        Args:
            key: Its key. "health.seed" is the key `seed` of the table `[health]`.
            default: Its value if it is not given.
            parse: Checks what was written in a file, a keyword argument or a flag, and returns the value.
            flag: Its flag, if it has one.
            has_key: False if it cannot be set in ragcheck.toml or by a keyword argument.
            merge: Lays a later value over an earlier one. By default tuples add up, tables are merged, and
                any other value replaces the earlier one.
            needs: Another setting, without which this one would do nothing, and is refused.
            needs_cases: Names each thing that the value asks for and that a run with no cases cannot do.
            takes_queries: Whether a log of queries will do in place of those cases.
            needs_retriever: Whether it passes options to a retriever, which a stored run cannot take.
            reference_only: The message that refuses it in a run that does not test the reference retriever.
            files: The input files that the value names, which no report may overwrite.
            cache_inputs: The files and folders that the value names and that decide what is cached, such as a model.
            options: The retriever's options in the value, whose secrets no output may show.
            retrievers: The retrievers that the value names. Those that are services have secrets too.
        """
        self.key = key
        # What `Settings` calls it. For an attribute of that class, this is the attribute's name.
        self.name = key
        self.default = default
        self.parse = parse
        self.flag = flag
        self.has_key = has_key
        self.merge = merge or _merged
        self.needs = needs
        self.needs_cases = needs_cases
        self.takes_queries = takes_queries
        self.needs_retriever = needs_retriever
        self.reference_only = reference_only
        self.files = files
        self.cache_inputs = cache_inputs
        self.options = options
        self.retrievers = retrievers

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, settings: None, owner: type) -> Self: ...
    @overload
    def __get__(self, settings: Settings, owner: type) -> Value: ...
    def __get__(self, settings: Settings | None, owner: type) -> Self | Value:
        return self if settings is None else settings[self]


def _merged(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, tuple):
        return (*earlier, *later)
    if isinstance(earlier, Mapping):
        return {**earlier, **later}
    return later


class Kind(NamedTuple):
    """A kind of check. Under pytest its checks are the items of `test_NAME`, and have the marker `rag_NAME`."""

    name: str
    help: str
    # Checks run and are listed in the order of this number, and then in that of FEATURES.
    position: int = 100
    # A measurement has no bound. The JSON report lists it under `measurements`, and not under `checks`.
    is_measurement: bool = False
    # A check that comes unasked may be skipped by a mark. Any other must run, or be deselected.
    is_unasked: bool = False


class Section(Generic[Value]):
    """A feature's field of the JSON report, and an attribute of `Report`. `report.section(SECTION)` reads it."""

    def __init__(self, key: str, empty: Value, type: str) -> None:
        """`empty` is its value when the feature is off. `type` is "module:name" of the type that it is read as."""
        self.key = key
        self._empty = empty
        self.type = type

    @property
    def empty(self) -> Value:
        """Its value when the feature is off. Each report gets a copy, since a user's program may change it."""
        return copy(self._empty)


class Declaration(NamedTuple):
    """What a feature offers. This is all that is imported of one that is off."""

    settings: Iterable[Setting[Any]] = ()
    kinds: Iterable[Kind] = ()
    sections: Iterable[Section[Any]] = ()
    # "module:name" of its subclass of `Feature`, which is imported only if `is_on` is true of a run's settings.
    feature: str | None = None
    is_on: Callable[[Settings], object] = lambda settings: True
    # Whether it brings what it tests, so that a run with no cases and no retriever is a run of this feature alone.
    can_run_alone: bool = False
    # "module:name" of the function that draws it. It takes a report and a `Medium`, and yields blocks.
    # It is imported only for a report with one of the feature's checks or sections.
    blocks: str | None = None


@cache
def declarations() -> list[Declaration]:
    """The declaration of each feature."""
    return [import_module(module).DECLARATION for module in FEATURES]


def declared_kinds() -> dict[str, Kind]:
    """Every kind of check, by its name and in order."""
    kinds = [kind for declaration in declarations() for kind in declaration.kinds]
    return {kind.name: kind for kind in sorted(kinds, key=lambda kind: kind.position)}


def declared_sections() -> dict[str, Section[Any]]:
    """Every feature's sections of the report, by their keys."""
    return {section.key: section for declaration in declarations() for section in declaration.sections}
