"""ragcheck.toml, read into one value."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError, Problems, suggest
from ..files import display_path
from ..formats.decoding import line_at, read_text
from ..formats.values import as_list, as_number, as_text, as_whole, key_of
from ..model.corpus import Partition
from .values import AblationSetting, HealthSettings, LeakageSettings, Options, Placed, Settings, Tolerance, Waiver


def read_settings(path: Path) -> Settings:
    return _Reader(path).read()


class _Reader:
    def __init__(self, path: Path) -> None:
        self.file = path
        self.source = read_text(path)
        self.problems = Problems()
        self.parsers: dict[str, Callable[[Any, str], Any]] = {
            **dict.fromkeys(("retriever", "scheduler"), as_text),
            **dict.fromkeys(("run", "corpus", "index", "baseline"), self.path),
            **dict.fromkeys(("cases", "terms", "lancedb"), self.paths),
            **dict.fromkeys(("gates", "advisory"), self.placed),
            **dict.fromkeys(("k", "concurrency"), lambda value, key: as_whole(value, key, 1)),
            "timeout": as_number,
            "embedder": self.embedder,
            "partition": self.partition,
            "options": self.options,
            "leakage": self.leakage,
            "ablations": self.ablations,
            "sweeps": self.sweeps,
            "branches": self.branches,
            "health": self.health,
            "tolerance": self.tolerance,
        }

    def read(self) -> Settings:
        try:
            document = tomllib.loads(self.source)
        except (ValueError, RecursionError) as error:
            line = re.search(r"at line (\d+)", str(error))
            place = f"{display_path(self.file)}:{line[1] if line else line_at(self.source, len(self.source.rstrip()))}"
            raise InputError(f"{place}: not valid TOML: {error}; text needs quotes, and paths need /") from None
        values = {}
        for key, value in self.table(document, "the settings", self.parsers).items():
            with self.near(key):
                values[key] = self.parsers[key](value, key)
        if "run" in values and "retriever" in values:
            self.problems.add(self.place("run"), "run and retriever both say what is tested; keep one")
        self.problems.raise_any()
        return Settings(file=self.file, **values)

    def place(self, text: str) -> str:
        """Where a key or a value stands. tomllib keeps no positions, so this is its first use outside a comment."""
        found = re.search(rf"(?im)^[^#\n]*?(?<![\w/-]){re.escape(text)}(?![\w/-])", self.source)
        return display_path(self.file) + (f":{line_at(self.source, found.start())}" if found else "")

    @contextmanager
    def near(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if self.problems.full:
                raise
            self.problems.add(self.place(key), error)

    def table(self, value: object, what: str, known: Collection[str]) -> dict[str, Any]:
        """A table of our own keys, which may be in any letter case."""
        found: dict[str, Any] = {}
        for written, each in self.mapping(value, what).items():
            key = key_of(written)
            if key in found:
                self.problems.add(self.place(written), f"{key} is given twice; keep one")
            elif key in known:
                found[key] = each
            else:
                remedy = "move it above the first [table]" if key in self.parsers else suggest(key, known)
                self.problems.add(self.place(written), f"unknown key {written!r} in {what}; {remedy}")
        return found

    def mapping(self, value: object, what: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise InputError(f"{what} must be a table of KEY = VALUE")
        return value

    def options(self, value: object, key: str) -> Options:
        options = self.mapping(value, key)
        for name in sorted({"gates", "advisory", "baseline", "cases"}.intersection(options)):
            self.problems.add(self.place(name), f"{name} is not a search option; move it above the first [table]")
        return options

    def path(self, value: object, key: str) -> Path:
        text = as_text(value, key)
        if "\0" in text or not text.strip():
            raise InputError(f"{key} must be a path")
        return self.file.parent / (Path.home() / text[2:] if text.startswith("~/") else text)

    def paths(self, value: object, key: str) -> tuple[Path, ...]:
        return tuple(self.path(each, key) for each in as_list(value))

    def placed(self, value: object, key: str) -> tuple[Placed, ...]:
        return tuple(Placed(text := as_text(each, f"each of {key}"), self.place(text)) for each in as_list(value))

    def embedder(self, value: object, key: str) -> str:
        name, folder = as_text(value, key), self.path(value, key)
        return str(folder.absolute()) if name.startswith(".") or (len(name) < 200 and folder.is_dir()) else name

    def partition(self, value: object, key: str) -> Partition:
        table = self.table(value, "[partition]", ("by", "collections"))
        names = tuple(as_text(name, "a collection") for name in as_list(table.get("collections")))
        if table.get("by") not in ("title", "corpus") or not names:
            raise InputError('[partition] needs by = "title" or "corpus", and the names of its collections')
        return Partition(table["by"], names)

    def leakage(self, value: object, key: str) -> LeakageSettings:
        table = self.table(value, "[leakage]", ("min_words", "allow"))
        waivers = []
        for each in as_list(table.get("allow")):
            entry = self.table(each, "a waiver", ("term", "reason")) if isinstance(each, dict) else {"term": each}
            term, reason = (as_text(entry.get(name, ""), name).strip() for name in ("term", "reason"))
            place = self.place(term or "allow")
            if not (term and reason):
                self.problems.add(place, 'a waiver needs a term and a reason: {term = "...", reason = "..."}')
            waivers.append(Waiver(term, reason, place))
        return LeakageSettings(as_whole(table.get("min_words", 5), "min_words", 1), tuple(waivers))

    def ablations(self, value: object, key: str) -> dict[str, AblationSetting]:
        found = {}
        for name, each in self.mapping(value, key).items():
            table = self.table(each, f"[ablations.{name}]", ("set", "expect"))
            options = self.mapping(table["set"], f"the set of {name}") if "set" in table else None
            found[name] = AblationSetting(options, self.placed(table.get("expect"), "expect"))
        return found

    def sweeps(self, value: object, key: str) -> dict[str, tuple[Any, ...]]:
        table = self.mapping(value, key)
        if not all(isinstance(each, list) and each for each in table.values()):
            raise InputError("each sweep is a list of values, such as k = [5, 10, 20]")
        return {name: tuple(each) for name, each in table.items()}

    def branches(self, value: object, key: str) -> dict[str, Options]:
        return {name: self.mapping(each, f"the branch {name}") for name, each in self.mapping(value, key).items()}

    def health(self, value: object, key: str) -> HealthSettings:
        table = self.table(value, "[health]", ("advisory", "off", "seed"))
        advisory, off = (self.placed(table.get(name), name) for name in ("advisory", "off"))
        return HealthSettings(advisory, off, as_whole(table.get("seed", 0), "seed", 0))

    def tolerance(self, value: object, key: str) -> Tolerance:
        table = self.table(value, "[tolerance]", ("lost", "drop"))
        drop = as_number(table["drop"], "drop") if "drop" in table else None
        if drop is not None and drop >= 1:
            raise InputError(f"drop = {drop:g} would allow any loss; it is a fall in mean recall, such as 0.02")
        return Tolerance(as_whole(table["lost"], "lost", 0) if "lost" in table else None, drop)
