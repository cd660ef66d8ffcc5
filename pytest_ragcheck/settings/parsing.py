"""The keys of the settings, checked and given their types. They come from TOML or from keyword arguments."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError, Problems, suggest
from ..formats.cases import GOLD_KEYS, QUERY_KEYS
from ..formats.in_memory import without_numpy
from ..formats.values import as_k, as_list, as_number, as_text, as_whole, key_of
from ..model.branches import Branch
from ..model.corpus import Partition
from .values import (
    AblationSetting,
    HealthSettings,
    LeakageSettings,
    Options,
    Placed,
    Settings,
    SystemSetting,
    Tolerance,
    Waiver,
)


class SettingsParser:
    """Gathers the errors of all keys, so that one run reports them all."""

    def __init__(self, folder: Path, place_of: Callable[[str], str], under: Settings) -> None:
        """Paths are relative to `folder`. A table takes the keys that it leaves out from `under`."""
        self._folder = folder
        self._place_of = place_of
        self._under = under
        self._problems = Problems()
        self._parsers: dict[str, Callable[[Any, str], Any]] = {
            "retriever": as_text,
            "scheduler": as_text,
            "run": self._path,
            "corpus": self._path,
            "index": self._path,
            "baseline": self._path,
            "cases": self._paths,
            "terms": self._paths,
            "lancedb": self._paths,
            "gates": self._placed,
            "advisory": self._placed,
            "k": as_k,
            "concurrency": _positive,
            "timeout": as_number,
            "embedder": self._embedder,
            "partition": self._partition,
            "options": self._options,
            "leakage": self._leakage,
            "ablations": self._ablations,
            "sweeps": _sweeps,
            "branches": _branches,
            "health": self._health,
            "tolerance": self._tolerance,
            "pass": parse_passed,
            "retries": _not_negative,
            "prompts": parse_prompts,
            "systems": self._systems,
            "tokenizer": _function_or_name,
            "why": _switch,
        }

    def parse(self, document: Mapping[str, Any]) -> dict[str, Any]:
        """The fields of Settings that the document gives."""
        values = {}
        for key, value in self._table(document, "the settings", self._parsers).items():
            try:
                values[key] = self._parsers[key](without_numpy(value), key)
            except InputError as error:
                if self._problems.full:
                    raise
                self._problem(key, error)
        if "run" in values and "retriever" in values:
            self._problem("run", "run and retriever both say what is tested; keep one")
        self._problems.raise_any()
        if "pass" in values:
            values["passed"] = values.pop("pass")
        return values

    def _problem(self, near: str, problem: object) -> None:
        self._problems.add(self._place_of(near), problem)

    def _table(self, value: object, what: str, known: Collection[str]) -> dict[str, Any]:
        """A table of our own keys, which may be in any letter case."""
        found: dict[str, Any] = {}
        for written, each in _mapping(value, what).items():
            key = key_of(written)
            if key in found:
                self._problem(written, f"{key} is given twice; keep one")
            elif key in known:
                found[key] = each
            elif key in self._parsers:
                self._problem(written, f"unknown key {written!r} in {what}; move it above the first [table]")
            else:
                self._problem(written, f"unknown key {written!r} in {what}; {suggest(key, known)}")
        return found

    def _options(self, value: object, key: str) -> Options:
        options = _mapping(value, key)
        for name in ("advisory", "baseline", "cases", "gates", "pass"):
            if name in options:
                self._problem(name, f"{name} is not a search option; move it above the first [table]")
        return options

    def _path(self, value: object, key: str) -> Path:
        text = _path_text(value, key)
        if "\0" in text or not text.strip():
            raise InputError(f"{key} must be a path")
        if text.startswith("~/"):
            return Path.home() / text[2:]
        return self._folder / text

    def _paths(self, value: object, key: str) -> tuple[Path, ...]:
        return tuple(self._path(each, key) for each in as_list(value))

    def _placed(self, value: object, key: str) -> tuple[Placed, ...]:
        placed = []
        for each in as_list(value):
            text = as_text(each, f"each of {key}")
            placed.append(Placed(text, self._place_of(text)))
        return tuple(placed)

    def _embedder(self, value: object, key: str) -> str:
        name = _path_text(value, key)
        folder = self._path(value, key)
        if name.startswith(".") or (len(name) < 200 and folder.is_dir()):
            return str(folder.absolute())
        return name

    def _partition(self, value: object, key: str) -> Partition:
        table = self._table(value, "[partition]", ("by", "collections"))
        names = tuple(as_text(name, "a collection") for name in as_list(table.get("collections")))
        if table.get("by") not in ("title", "corpus") or not names:
            raise InputError('[partition] needs by = "title" or "corpus", and the names of its collections')
        return Partition(table["by"], names)

    def _leakage(self, value: object, key: str) -> LeakageSettings:
        table = self._table(value, "[leakage]", ("min_words", "allow"))
        under = self._under.leakage
        waivers = tuple(self._waiver(each) for each in as_list(table.get("allow")))
        return LeakageSettings(_positive(table.get("min_words", under.min_words), "min_words"), under.allow + waivers)

    def _waiver(self, value: object) -> Waiver:
        table = {"term": value}
        if isinstance(value, Mapping):
            table = self._table(value, "a waiver", ("term", "reason"))
        term = as_text(table.get("term", ""), "term").strip()
        reason = as_text(table.get("reason", ""), "reason").strip()
        if not term or not reason:
            self._problem(term or "allow", 'a waiver needs a term and a reason: {term = "...", reason = "..."}')
        return Waiver(term, reason, self._place_of(term or "allow"))

    def _ablations(self, value: object, key: str) -> dict[str, AblationSetting]:
        ablations = {}
        for name, each in _mapping(value, key).items():
            table = self._table(each, f"[ablations.{name}]", ("set", "expect"))
            options = None
            if "set" in table:
                options = _mapping(table["set"], f"the set of {name}")
            ablations[name] = AblationSetting(options, self._placed(table.get("expect"), "expect"))
        return ablations

    def _systems(self, value: object, key: str) -> dict[str, SystemSetting]:
        return {name: self._system(each, name) for name, each in _mapping(value, key).items()}

    def _system(self, value: object, name: str) -> SystemSetting:
        if isinstance(value, str | os.PathLike):
            return system_named(_path_text(value, name), self._path(value, f"the system {name}"))
        if not isinstance(value, Mapping):
            return SystemSetting(_retriever_or_name(value, name))
        table = self._table(value, f"[systems.{name}]", ("retriever", "run", "corpus", "set", "expect"))
        if "retriever" in table and "run" in table:
            raise InputError(f"run and retriever both say what the system {name} is; keep one")
        given: dict[str, Any] = {}
        if "retriever" in table:
            given["retriever"] = _retriever_or_name(table["retriever"], name)
        for path_key in ("run", "corpus"):
            if path_key in table:
                given[path_key] = self._path(table[path_key], f"the {path_key} of {name}")
        options = _mapping(table.get("set", {}), f"the set of {name}")
        return SystemSetting(**given, options=options, expect=self._placed(table.get("expect"), "expect"))

    def _health(self, value: object, key: str) -> HealthSettings:
        table = self._table(value, "[health]", ("advisory", "off", "extra", "seed", "calls", "set"))
        under = self._under.health
        extra = list(under.extra)
        for each in as_list(table.get("extra")):
            if callable(each):
                extra.append(each)
            else:
                extra += self._placed([each], "extra")
        options = _mapping(table.get("set", {}), "the set of [health]")
        if "k" in options:
            raise InputError(
                "k cannot be set for probes, since each check chooses its own; remove it from [health] set"
            )
        return HealthSettings(
            advisory=under.advisory + self._placed(table.get("advisory"), "advisory"),
            off=under.off + self._placed(table.get("off"), "off"),
            extra=tuple(extra),
            seed=as_whole(table.get("seed", under.seed), "seed", 0),
            calls=as_whole(table.get("calls", under.calls), "calls", 0),
            options={**under.options, **options},
        )

    def _tolerance(self, value: object, key: str) -> Tolerance:
        table = self._table(value, "[tolerance]", ("lost", "drop", "order"))
        lost = self._under.tolerance.lost
        drop = self._under.tolerance.drop
        if "drop" in table:
            drop = as_number(table["drop"], "drop")
            if drop >= 1:
                raise InputError(f"drop = {drop:g} would allow any loss; it is a fall in mean recall, such as 0.02")
        if "lost" in table:
            lost = as_whole(table["lost"], "lost", 0)
        order = self._under.tolerance.order
        if "order" in table:
            order = as_number(table["order"], "order")
            if order > 1:
                raise InputError(f"order = {order:g} is over 1; it is a fall in mean nDCG, such as 0.02")
        return Tolerance(lost, drop, order)


def _mapping(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a table of KEY = VALUE")
    return {str(key): each for key, each in value.items()}


def _positive(value: object, key: str) -> int:
    return as_whole(value, key, 1)


def _not_negative(value: object, key: str) -> int:
    return as_whole(value, key, 0)


def _switch(value: object, key: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, with no quotes")
    return value


def _function_or_name(value: object, key: str) -> object:
    if callable(value):
        return value
    return as_text(value, key)


def _retriever_or_name(value: object, name: str) -> object:
    if value is None or isinstance(value, int | float | list | Mapping):
        raise InputError(f'the retriever of the system {name} must read module:name, such as "myapp.search:search"')
    return value


def system_named(text: str, path: Path) -> SystemSetting:
    """The rival that is given as module:name, or as the file of a stored run. `path` is where that file would be."""
    if ":" in text and not os.path.exists(path):
        return SystemSetting(retriever=text)
    return SystemSetting(run=path)


def parse_passed(value: object, what: str) -> tuple[str, ...]:
    """The names of the fields to pass. What a case is judged by is never among them."""
    names = []
    for each in as_list(value):
        name = as_text(each, f"each of {what}").strip()
        if key_of(name) in (*GOLD_KEYS, "forbidden", "within", "every_hit", "unanswerable"):
            raise InputError(f"{name} is what the hits are judged by, and is never passed; remove it from {what}")
        if key_of(name) in (*QUERY_KEYS, "scope", "k"):
            raise InputError(f"the retriever gets the query, k and the scope as it is; remove {name} from {what}")
        if not name.isidentifier():
            raise InputError(f"{name!r} cannot be a keyword argument; give {what} one field's name each time")
        names.append(name)
    return tuple(dict.fromkeys(names))


def parse_prompts(value: object, what: str) -> dict[str, str]:
    """The text to put before a query and before a document."""
    prompts = {}
    for role, text in _mapping(value, what).items():
        if role not in ("query", "document"):
            raise InputError(f'{what} has the keys query and document, not {role!r}; such as document = "passage: "')
        prompts[role] = as_text(text, f"the {role} prompt")
    return prompts


def _path_text(value: object, key: str) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return as_text(value, key)


def _sweeps(value: object, key: str) -> dict[str, tuple[Any, ...]]:
    sweeps = {}
    for name, given in _mapping(value, key).items():
        values = without_numpy(given)
        if not isinstance(values, list | tuple | range) or not values:
            raise InputError("each sweep is a list of values, such as k = [5, 10, 20]")
        sweeps[name] = tuple(values)
    return sweeps


def _branches(value: object, key: str) -> dict[str, Branch]:
    return {name: _branch(each, name) for name, each in _mapping(value, key).items()}


def _branch(value: object, name: str) -> Branch:
    if isinstance(value, Branch):
        return value
    table = _mapping(value, f"the branch {name}")
    # Any other table is all options, since a retriever may well have an option called kind.
    if table.keys() == {"kind", "set"} and isinstance(table["set"], Mapping):
        return Branch(dict(table["set"]), table["kind"])
    return Branch(table)
