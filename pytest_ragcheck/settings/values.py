"""The settings of a run, as one value."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.corpus import Partition
from ..core.description import Branch
from ..core.redaction import hiding
from ..readers.decoding import Encodings
from ..readers.mapping.field_map import CaseMap, FieldMap

FILE_NAME = "ragcheck.toml"
DEFAULT_ORDER = 0.02

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Placed:
    """Text that a later stage parses, and where it was written."""

    text: str
    place: str


@dataclass(frozen=True)
class AblationSetting:
    """The options that an ablation changes, if they were given, and what that is expected to do."""

    options: Options | None = None
    expect: tuple[Placed, ...] = ()


@dataclass(frozen=True)
class SystemSetting:
    """A rival: what is tested, the passages that it searches, its options, and how it is expected to compare."""

    # As module:name or, from evaluate(), the retriever itself.
    retriever: Any = None
    run: Path | None = None
    corpus: Path | None = None
    options: Options = field(default_factory=dict)
    expect: tuple[Placed, ...] = ()
    hits: Mapping[str, str] = field(default_factory=dict)
    # The map of its corpus, if that is not the run's.
    passages: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Waiver:
    """A term that may occur in queries, and why."""

    term: str
    reason: str
    place: str = ""


@dataclass(frozen=True)
class LeakageSettings:
    """The [leakage] table."""

    min_words: int = 5
    allow: tuple[Waiver, ...] = ()


@dataclass(frozen=True)
class HealthSettings:
    """The [health] table."""

    advisory: tuple[Placed, ...] = ()
    off: tuple[Placed, ...] = ()
    # The user's own checks, each as module:name or as the function itself.
    extra: tuple[Any, ...] = ()
    seed: int = 0
    # The most probes that the built-in checks may send, and the key `set`: options for every probe.
    calls: int = 1000
    options: Options = field(default_factory=dict)


@dataclass(frozen=True)
class Tolerance:
    """The [tolerance] table: against the baseline, how many cases may lose gold, and how far means may fall."""

    lost: int | None = None
    # A fall in R@k, and one in nDCG@k.
    drop: float | None = None
    order: float | None = None

    @property
    def allows_losses(self) -> bool:
        """Whether a limit on losses is set. Without one, any loss fails."""
        return self.lost is not None or self.drop is not None

    def allows(self, lost: int, drop: float) -> bool:
        """Whether so many lost cases, and this fall in a mean, are within every limit that is set."""
        if not self.allows_losses:
            return lost == 0
        if self.lost is not None and lost > self.lost:
            return False
        return self.drop is None or drop <= self.drop


@dataclass(frozen=True)
class Settings:
    """Every key of ragcheck.toml, and the file that they were read from."""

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
    branches: Mapping[str, Branch] = field(default_factory=dict)
    lancedb: tuple[Path, ...] = ()
    health: HealthSettings = field(default_factory=HealthSettings)
    baseline: Path | None = None
    tolerance: Tolerance = Tolerance()
    concurrency: int = 1
    timeout: float | None = None
    scheduler: str | None = None
    # The key `pass`: the fields of the cases that the retriever gets.
    passed: tuple[str, ...] = ()
    retries: int = 0
    # What the reference retriever's embedder puts before a "query" and a "document".
    prompts: Mapping[str, str] = field(default_factory=dict)
    systems: Mapping[str, SystemSetting] = field(default_factory=dict)
    # As module:name, or the function itself.
    tokenizer: Any = None
    why: bool = False
    mutate: bool = False
    # Whether a hit with its case's id is dropped, as BEIR does. With None it is kept, and the run tells of it.
    ignore_identical_ids: bool | None = None
    passages_in_reports: bool = True
    # The table [mutants].
    must_notice: tuple[Placed, ...] = ()
    fields: FieldMap = field(default_factory=dict)
    # The number that each word among their grades stands for.
    grades: Mapping[str, int] = field(default_factory=dict)
    # Where the retriever's hits, and the records of the corpus, keep our fields.
    hits: Mapping[str, str] = field(default_factory=dict)
    passages: Mapping[str, str] = field(default_factory=dict)
    encoding: Encodings = field(default_factory=dict)
    # No key. For a rival that is the reference retriever on another corpus: the index that it is built like.
    like_index: Path | None = None

    @property
    def import_folders(self) -> list[Path]:
        """Where a module:name is looked for, besides the installed packages."""
        if self.file is None:
            return [Path.cwd()]
        return [Path.cwd(), self.file.parent]

    def hiding(self) -> AbstractContextManager[None]:
        """While the block runs, output hides the secrets among the options, and the passages if that is asked for."""
        variants: list[AblationSetting | SystemSetting | Branch | HealthSettings] = [self.health]
        variants += [*self.ablations.values(), *self.systems.values(), *self.branches.values()]
        tables = [self.options, self.sweeps, *(variant.options or {} for variant in variants)]
        return hiding(tables, passages=not self.passages_in_reports)

    @property
    def case_map(self) -> CaseMap:
        """How the cases are read."""
        return CaseMap(self.fields, self.grades, self.passed)

    def overlaid(self, **given: Any) -> "Settings":
        """These settings under flags or keyword arguments. Lists are added to, and tables are merged."""
        if given.keys() & {"run", "retriever", "index"}:
            given = {"run": None, "retriever": None, **given}
        for key in ("gates", "advisory", "lancedb", "must_notice"):
            given[key] = (*getattr(self, key), *given.get(key, ()))
        term_files = {path.resolve(): path for path in (*self.terms, *given.get("terms", ()))}
        given["terms"] = tuple(term_files.values())
        given["options"] = {**self.options, **given.get("options", {})}
        given["passed"] = tuple(dict.fromkeys([*self.passed, *given.get("passed", ())]))
        given["prompts"] = {**self.prompts, **given.get("prompts", {})}
        given["fields"] = {**self.fields, **given.get("fields", {})}
        given["grades"] = {**self.grades, **given.get("grades", {})}
        given["hits"] = {**self.hits, **given.get("hits", {})}
        given["passages"] = {**self.passages, **given.get("passages", {})}
        given["encoding"] = {**self.encoding, **given.get("encoding", {})}
        given["sweeps"] = self._sweeps_with(given.get("sweeps", {}))
        given["ablations"] = self._ablations_with(given.get("ablations", {}))
        given["branches"] = self._branches_with(given.get("branches", {}))
        given["systems"] = self._systems_with(given.get("systems", {}))
        return replace(self, **given)

    def _sweeps_with(self, given: Mapping[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
        sweeps = dict(self.sweeps)
        for key, values in given.items():
            sweeps[key] = (*sweeps.get(key, ()), *values)
        return sweeps

    def _ablations_with(self, given: Mapping[str, AblationSetting]) -> dict[str, AblationSetting]:
        ablations = dict(self.ablations)
        for name, ablation in given.items():
            declared = ablations.get(name, AblationSetting())
            ablations[name] = AblationSetting(ablation.options or declared.options, declared.expect + ablation.expect)
        return ablations

    def _systems_with(self, given: Mapping[str, SystemSetting]) -> dict[str, SystemSetting]:
        systems = dict(self.systems)
        for name, system in given.items():
            declared = systems.get(name, SystemSetting())
            tested = declared
            if system.retriever is not None or system.run:
                tested = system
            systems[name] = SystemSetting(
                retriever=tested.retriever,
                run=tested.run,
                corpus=system.corpus or declared.corpus,
                options={**declared.options, **system.options},
                expect=declared.expect + system.expect,
                hits={**declared.hits, **system.hits},
                passages=declared.passages if system.passages is None else system.passages,
            )
        return systems

    def _branches_with(self, given: Mapping[str, Branch]) -> dict[str, Branch]:
        branches = dict(self.branches)
        for name, branch in given.items():
            declared = branches.get(name, branch)
            branches[name] = Branch(branch.options, branch.kind or declared.kind)
        return branches
