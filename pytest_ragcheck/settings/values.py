"""The settings of a run, as one value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..model.corpus import Partition

FILE_NAME = "ragcheck.toml"


Options = Mapping[str, Any]


@dataclass(frozen=True)
class Placed:
    """Text that a later stage parses, and where it was written."""

    text: str
    place: str


@dataclass(frozen=True)
class AblationSetting:
    options: Options | None = None
    expect: tuple[Placed, ...] = ()


@dataclass(frozen=True)
class Waiver:
    term: str
    reason: str
    place: str = ""


@dataclass(frozen=True)
class LeakageSettings:
    min_words: int = 5
    allow: tuple[Waiver, ...] = ()


@dataclass(frozen=True)
class HealthSettings:
    advisory: tuple[Placed, ...] = ()
    off: tuple[Placed, ...] = ()
    seed: int = 0


@dataclass(frozen=True)
class Tolerance:
    lost: int | None = None
    drop: float | None = None


@dataclass(frozen=True)
class Settings:
    file: Path | None = None
    cases: tuple[Path, ...] = ()
    retriever: str | None = None
    run: Path | None = None
    corpus: Path | None = None
    index: Path | None = None
    embedder: str | None = None
    partition: Partition | None = None
    k: int = 10
    options: Options = field(default_factory=dict)
    gates: tuple[Placed, ...] = ()
    advisory: tuple[Placed, ...] = ()
    terms: tuple[Path, ...] = ()
    leakage: LeakageSettings = LeakageSettings()
    ablations: Mapping[str, AblationSetting] = field(default_factory=dict)
    sweeps: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    branches: Mapping[str, Options] = field(default_factory=dict)
    lancedb: tuple[Path, ...] = ()
    health: HealthSettings = HealthSettings()
    baseline: Path | None = None
    tolerance: Tolerance = Tolerance()
    concurrency: int = 1
    timeout: float | None = None
    scheduler: str | None = None
