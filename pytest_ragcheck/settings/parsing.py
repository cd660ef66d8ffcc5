"""The keys of the settings, checked and given their types. They come from TOML or from keyword arguments."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..core.corpus import Partition
from ..core.errors import InputError, Problems, suggest
from ..readers.decoding import parse_encodings
from ..readers.field_paths import HIT_KEYS, PASSAGE_KEYS, parse_paths
from ..readers.in_memory import without_numpy
from ..readers.mapping.field_map import parse_fields, parse_grades
from ..readers.values import as_k, as_list, as_number, as_text, as_whole, key_of
from .converters import (
    as_function_or_name,
    as_not_negative,
    as_path_text,
    as_positive,
    as_retriever_or_name,
    as_switch,
    as_table,
    parse_branches,
    parse_passed,
    parse_prompts,
    parse_sweeps,
    system_named,
)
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
            "concurrency": as_positive,
            "timeout": as_number,
            "embedder": self._embedder,
            "partition": self._partition,
            "options": self._options,
            "leakage": self._leakage,
            "ablations": self._ablations,
            "sweeps": parse_sweeps,
            "branches": parse_branches,
            "health": self._health,
            "tolerance": self._tolerance,
            "pass": parse_passed,
            "retries": as_not_negative,
            "prompts": parse_prompts,
            "systems": self._systems,
            "tokenizer": as_function_or_name,
            "why": as_switch,
            "mutate": as_switch,
            "ignore_identical_ids": as_switch,
            "passages_in_reports": as_switch,
            "mutants": self._mutants,
            "fields": parse_fields,
            "hits": partial(parse_paths, keys=HIT_KEYS),
            "passages": partial(parse_paths, keys=PASSAGE_KEYS),
            "grades": parse_grades,
            "encoding": lambda value, key: parse_encodings(value, lambda name: self._path(name, key)),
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
        if "mutants" in values:
            values["must_notice"] = values.pop("mutants")
        return values

    def _problem(self, near: str, problem: object) -> None:
        self._problems.add(self._place_of(near), problem)

    def _table(self, value: object, what: str, known: Collection[str]) -> dict[str, Any]:
        """A table of our own keys, which may be in any letter case."""
        found: dict[str, Any] = {}
        for written, each in as_table(value, what).items():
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
        options = as_table(value, key)
        for name in ("advisory", "baseline", "cases", "gates", "pass"):
            if name in options:
                self._problem(name, f"{name} is not a search option; move it above the first [table]")
        return options

    def _path(self, value: object, key: str) -> Path:
        text = as_path_text(value, key)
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
        name = as_path_text(value, key)
        model = name.removesuffix(":onnx") or name
        folder = self._path(model, key)
        if model.startswith(".") or (len(model) < 200 and folder.is_dir()):
            return str(folder.absolute()) + name.removeprefix(model)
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
        return LeakageSettings(as_positive(table.get("min_words", under.min_words), "min_words"), under.allow + waivers)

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
        for name, each in as_table(value, key).items():
            table = self._table(each, f"[ablations.{name}]", ("set", "expect"))
            options = None
            if "set" in table:
                options = as_table(table["set"], f"the set of {name}")
            ablations[name] = AblationSetting(options, self._placed(table.get("expect"), "expect"))
        return ablations

    def _systems(self, value: object, key: str) -> dict[str, SystemSetting]:
        return {name: self._system(each, name) for name, each in as_table(value, key).items()}

    def _system(self, value: object, name: str) -> SystemSetting:
        if isinstance(value, str | os.PathLike):
            return system_named(as_path_text(value, name), self._path(value, f"the system {name}"))
        if not isinstance(value, Mapping):
            return SystemSetting(as_retriever_or_name(value, name))
        keys = ("retriever", "run", "corpus", "set", "expect", "hits", "passages")
        table = self._table(value, f"[systems.{name}]", keys)
        if "retriever" in table and "run" in table:
            raise InputError(f"run and retriever both say what the system {name} is; keep one")
        given: dict[str, Any] = {}
        if "retriever" in table:
            given["retriever"] = as_retriever_or_name(table["retriever"], name)
        for path_key in ("run", "corpus"):
            if path_key in table:
                given[path_key] = self._path(table[path_key], f"the {path_key} of {name}")
        for map_key in table.keys() & {"hits", "passages"}:
            given[map_key] = self._parsers[map_key](table[map_key], f"the {map_key} of {name}")
        options = as_table(table.get("set", {}), f"the set of {name}")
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
        options = as_table(table.get("set", {}), "the set of [health]")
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

    def _mutants(self, value: object, key: str) -> tuple[Placed, ...]:
        return self._placed(self._table(value, "[mutants]", ("must_notice",)).get("must_notice"), "must_notice")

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
