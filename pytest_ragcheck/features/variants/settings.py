"""How ablations, rivals and sweeps are written in settings and flags.

Every pytest run imports this module with the declaration, so it imports the rest of the package only inside functions.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from ...settings.values import Options, Placed

if TYPE_CHECKING:
    from ...settings.parsing import Given

BUILT_IN_ABLATIONS: dict[str, Options] = {"no_boost": {"boost": 0}, "zero_margin": {"margin": 0}}


class Definition(NamedTuple):
    """An ablation or a rival as the settings give it. An ablation has only options and expectations."""

    options: Options = MappingProxyType({})
    expect: tuple[Placed, ...] = ()
    # As module:name, a service or, from evaluate(), the retriever itself.
    retriever: Any = None
    run: Path | None = None
    corpus: Path | None = None
    hits: Mapping[str, str] = MappingProxyType({})
    # The map of its corpus, if that is not the run's.
    passages: Mapping[str, str] | None = None


def options_of_ablation(name: str, ablations: Mapping[str, Definition]) -> Options:
    """The options that an ablation changes: as the settings define it, or else as it is built in, or else none."""
    return ablations.get(name, Definition()).options or BUILT_IN_ABLATIONS.get(name, {})


def is_about_overlap(expectation: str) -> bool:
    """Whether an expectation is of Overlap@k, which needs no gold, and so is left to the check of the queries."""
    return expectation.rpartition(":")[2].strip().lower().startswith("overlap")


def parse_ablations(given: Given) -> dict[str, Definition]:
    """The ablations by name, from `[ablations.NAME]` or from flags that read NAME[:KEY=VALUE,...]."""
    from ...core.errors import at
    from ...settings.options import parse_named

    ablations: dict[str, Definition] = {}
    if given.is_flag:
        with at(given.name):
            for name, options in map(parse_named, given.value):
                if options or name not in ablations:
                    ablations[name] = Definition(options or {})
    else:
        for name, entry in given.entries().items():
            ablations[name] = _definition(name, entry.called(f"[ablations.{name}]").keys(("set", "expect")))
    return ablations


def parse_systems(given: Given) -> dict[str, Definition]:
    """The rivals by name, from `[systems.NAME]` or from flags that read NAME=module:name, NAME=URL or NAME=FILE."""
    from dataclasses import replace

    from ...core.errors import DuplicateError, FormatError, at

    if not given.is_flag:
        return {name: _system(name, entry) for name, entry in given.entries().items()}
    systems = {}
    with at(given.name):
        for text in given.value:
            name, _, source = map(str.strip, text.partition("="))
            if not name or not source or ":" in name:
                form = "NAME=module:name, NAME=URL, or NAME=FILE for a stored run"
                raise FormatError(f"{text!r} must read {form}; options go in the set of [systems.NAME]")
            if name in systems:
                raise DuplicateError(f"two systems are called {name}; give each a name of its own")
            systems[name] = _retriever_or_run(replace(given, value=source, name=f"the system {name}"))
    return systems


def parse_sweeps(given: Given) -> dict[str, tuple[Any, ...]]:
    """The values that each swept option takes, from `[sweeps]` or from flags that read KEY=V1,V2,..."""
    from ...core.errors import at
    from ...readers.in_memory import without_numpy
    from ...settings.options import parse_sweep

    sweeps: dict[str, tuple[Any, ...]] = {}
    if given.is_flag:
        with at(given.name):
            for key, values in map(parse_sweep, given.value):
                sweeps = merge_sweeps(sweeps, {key: values})
        return sweeps
    for key, written in given.table().items():
        values = without_numpy(written)
        if not isinstance(values, list | tuple | range) or not values:
            raise given.bad_value("each sweep is a list of values, such as k = [5, 10, 20]")
        sweeps[key] = tuple(values)
    return sweeps


def merge_sweeps(
    earlier: Mapping[str, tuple[Any, ...]], later: Mapping[str, tuple[Any, ...]]
) -> dict[str, tuple[Any, ...]]:
    """Both sets of sweeps. The values of one key add up."""
    return {**earlier, **{key: (*earlier.get(key, ()), *values) for key, values in later.items()}}


def merge_definitions(
    earlier: Mapping[str, Definition], later: Mapping[str, Definition], add_options: bool
) -> dict[str, Definition]:
    """Both sets of definitions. Under one name expectations add up, and so do options if `add_options`."""
    merged = dict(earlier)
    for name, new in later.items():
        old = earlier.get(name, Definition())
        tested = new if new.retriever is not None or new.run else old
        merged[name] = Definition(
            options={**old.options, **new.options} if add_options else dict(new.options or old.options),
            expect=old.expect + new.expect,
            retriever=tested.retriever,
            run=tested.run,
            corpus=new.corpus or old.corpus,
            hits={**old.hits, **new.hits},
            passages=old.passages if new.passages is None else new.passages,
        )
    return merged


def _system(name: str, given: Given) -> Definition:
    from ...core.errors import ConflictError

    if isinstance(given.value, str | os.PathLike):
        return _retriever_or_run(given.called(f"the system {name}"))
    parts = {"retriever": given}
    if isinstance(given.value, Mapping):
        keys = ("retriever", "run", "corpus", "set", "expect", "hits", "passages")
        parts = given.called(f"[systems.{name}]").keys(keys)
    if "retriever" in parts and "run" in parts:
        raise ConflictError(f"run and retriever both say what the system {name} is; keep one")
    return _definition(name, parts)


def _definition(name: str, parts: Mapping[str, Given]) -> Definition:
    fields: dict[str, Any] = {}
    for key, part in parts.items():
        named = part.called(f"the {key} of {name}")
        match key:
            case "set":
                fields["options"] = named.table()
            case "expect":
                fields[key] = part.placed_texts()
            case "run" | "corpus":
                fields[key] = named.path()
            case "hits":
                fields[key] = named.hit_map()
            case "passages":
                fields[key] = named.passage_map()
            case "retriever":
                if part.value is None or isinstance(part.value, int | float | list):
                    example = 'such as "myapp.search:search"'
                    raise part.bad_value(
                        f"the retriever of the system {name} must be module:name, a URL or a table, {example}"
                    )
                fields[key] = named.retriever() if type(part.value) in (str, dict) else part.value
    return Definition(**fields)


def _retriever_or_run(given: Given) -> Definition:
    """A rival that is given as module:name, as a URL, or as the file of a stored run."""
    from ...settings.services import is_url

    if isinstance(given.value, str) and (
        is_url(given.value) or (":" in given.value and not os.path.exists(given.path()))
    ):
        return Definition(retriever=given.retriever())
    return Definition(run=given.path())
