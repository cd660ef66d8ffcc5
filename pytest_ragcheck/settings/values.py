"""The settings of a run, and the declarations of those that belong to no feature.

Every pytest run imports this module to learn the flags, so it imports the rest of the package only inside functions.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .declarations import Flag, Setting, Value, declarations

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from ..core.corpus import Partition
    from ..core.description import Branch
    from ..readers.mapping.field_map import CaseMap, FieldMap
    from .services import Service

FILE_NAME = "ragcheck.toml"

# Keyword arguments for a retriever.
Options = Mapping[str, Any]


class Placed(NamedTuple):
    """Text that a later stage parses, and where it was written."""

    text: str
    place: str


def distinct_files(paths: Iterable[Path]) -> tuple[Path, ...]:
    """The paths, with each file once however it is spelt."""
    return tuple({path.resolve(): path for path in paths}.values())


def shown_path(path: Path | None) -> str:
    """A path as messages show it, for declarations, which cannot import that function themselves."""
    from ..core.files import display_path

    return display_path(path or Path())


def _merged_branches(earlier: Mapping[str, Branch], later: Mapping[str, Branch]) -> Mapping[str, Branch]:
    """New options for a branch keep its kind."""
    from ..core.description import Branch

    branches = dict(earlier)
    for name, branch in later.items():
        branches[name] = Branch(branch.options, branch.kind or earlier.get(name, branch).kind)
    return branches


class Settings:
    """The value of every setting. Those below are attributes, and a feature's are read as `settings[SETTING]`."""

    # The cases, and how their files and the corpus are read.
    cases = Setting[tuple[Path, ...]](
        "cases",
        (),
        lambda given: given.paths(),
        Flag(
            "--rag-cases",
            "PATH",
            "a file of cases (JSONL, JSON, YAML, CSV, XLSX, Parquet), or a suite's folder",
            "adds",
        ),
        merge=lambda earlier, later: later,
        files=lambda paths: paths,
    )
    queries = Setting[Path | None](
        "queries",
        None,
        lambda given: given.path(),
        Flag(
            "--rag-queries",
            "FILE",
            "a log of queries with no gold, on which to see what each variant changes",
            "is refused",
            starts_a_run=True,
        ),
        files=lambda path: [path],
    )
    fields: Setting[FieldMap] = Setting(
        "fields",
        {},
        lambda given: given.case_fields(),
        Flag("--rag-field", "OURS=THEIRS", "where the cases keep one of our fields, such as doc=sources.file", "adds"),
    )
    grades = Setting[Mapping[str, int]](
        "grades",
        {},
        lambda given: given.grades(),
        Flag("--rag-grade", "WORD=N", "the grade that a word in the cases stands for, such as Exact=2", "adds"),
    )
    hits = Setting[Mapping[str, str]](
        "hits",
        {},
        lambda given: given.hit_map(),
        Flag("--rag-hit", "OURS=THEIRS", "where a reply keeps its hits or their fields, such as list=matches", "adds"),
    )
    passages = Setting[Mapping[str, str]](
        "passages",
        {},
        lambda given: given.passage_map(),
        Flag(
            "--rag-passage", "OURS=THEIRS", "where the corpus keeps one of our fields, such as text=fields.body", "adds"
        ),
    )
    encoding = Setting[Mapping[str, str]](
        "encoding",
        {},
        lambda given: given.encodings(),
        Flag(
            "--rag-encoding",
            "[PATH=]NAME",
            "the encoding of files with no byte-order mark, such as a.csv=cp1250",
            "adds",
        ),
    )
    terms = Setting[tuple[Path, ...]](
        "terms",
        (),
        lambda given: given.paths(),
        Flag("--rag-terms", "FILE", "term lists, for the boost and the leakage check", "adds"),
        merge=lambda earlier, later: distinct_files([*earlier, *later]),
        needs_cases=lambda paths: [
            f"the leakage check of {shown_path(path)} (--rag-terms, or terms)" for path in paths
        ],
        files=lambda paths: paths,
    )

    # What is tested.
    retriever: Setting[str | Service | None] = Setting(
        "retriever",
        None,
        lambda given: given.retriever(),
        Flag(
            "--rag-retriever",
            "MODULE:NAME|URL",
            "the function, object, class or URL to test; with no cases, its health",
            "replaces with a note",
            starts_a_run=True,
        ),
        retrievers=lambda retriever: [retriever],
    )
    run = Setting[Path | None](
        "run",
        None,
        lambda given: given.path(),
        Flag("--rag-run", "FILE", "score a stored run, TREC or JSONL, instead of a retriever", "replaces with a note"),
        needs_cases=lambda path: [f"the stored run {shown_path(path)} (--rag-run, or run)"],
        takes_queries=True,
        files=lambda path: [path],
    )
    corpus = Setting[Path | None](
        "corpus",
        None,
        lambda given: given.path(),
        Flag(
            "--rag-corpus",
            "PATH",
            "the passages: JSONL, Parquet, CSV, a folder of documents, or module:name",
            "replaces with a note",
            starts_a_run=True,
        ),
        files=lambda path: [path],
    )
    index = Setting[Path | None](
        "index",
        None,
        lambda given: given.path(),
        Flag(
            "--rag-index",
            "DIR",
            "an index that rag-index built, for the reference retriever",
            "replaces with a note",
            starts_a_run=True,
        ),
    )
    partition: Setting[Partition | None] = Setting("partition", None, lambda given: given.partition())
    branches: Setting[Mapping[str, Branch]] = Setting(
        "branches",
        {},
        lambda given: given.branches(),
        Flag("--rag-branch", "NAME:KEY=VALUE", "the options that run one branch of a hybrid alone", "adds"),
        merge=_merged_branches,
        needs_retriever=True,
        options=lambda branches: [branch.options for branch in branches.values()],
    )

    # How it is asked.
    k = Setting[int](
        "k", 10, lambda given: given.k(), Flag("--rag-k", "N", "hits to ask for, as in production (default 10)")
    )
    options = Setting[Options](
        "options",
        {},
        lambda given: given.search_options(),
        Flag("--rag-set", "KEY=VALUE", "an option passed to each search", "adds"),
        needs_retriever=True,
        options=lambda options: [options],
    )
    passed = Setting[tuple[str, ...]](
        "pass",
        (),
        lambda given: given.passed_fields(),
        Flag("--rag-pass", "FIELD", "a field of the cases that the retriever gets as a keyword argument", "adds"),
        merge=lambda earlier, later: tuple(dict.fromkeys([*earlier, *later])),
        needs_cases=lambda names: [f"the passed field {name} (--rag-pass, or pass)" for name in names],
        takes_queries=True,
    )
    concurrency = Setting[int](
        "concurrency",
        1,
        lambda given: given.whole_number(1),
        Flag("--rag-concurrency", "N", "calls in flight at once (default 1)"),
    )
    timeout = Setting[float | None](
        "timeout",
        None,
        lambda given: given.number(),
        Flag("--rag-timeout", "SECONDS", "fail a case whose call takes longer (default 30 for a service, else none)"),
    )
    retries = Setting[int](
        "retries",
        0,
        lambda given: given.whole_number(0),
        Flag("--rag-retries", "N", "repeat a call up to N times after a rate limit or a broken connection (default 0)"),
    )
    scheduler = Setting[str | None](
        "scheduler",
        None,
        lambda given: given.filled_text(),
        Flag("--rag-scheduler", "URL", "search and embed on the Dask cluster with this scheduler"),
    )

    # How its hits are scored and shown.
    tokenizer = Setting[Any](
        "tokenizer",
        None,
        lambda given: given.value if callable(given.value) else given.text(),
        Flag("--rag-tokenizer", "MODULE:NAME", "text to its tokens or their number (default: UTF-8 bytes / 4)"),
    )
    # With None such a hit is kept, and the run tells of it.
    ignore_identical_ids = Setting[bool | None](
        "ignore_identical_ids",
        None,
        lambda given: given.switch(),
        Flag("--rag-ignore-identical-ids", None, "drop a hit that has its case's id and take the next, as BEIR does"),
    )
    passages_in_reports = Setting[bool](
        "passages_in_reports",
        True,
        lambda given: False if given.is_flag else given.switch(),
        Flag(
            "--rag-no-passages", None, "keep the text and titles of passages out of the terminal, JUnit XML and reports"
        ),
    )

    def __init__(self, file: Path | None = None, **values: Any) -> None:
        """`file` is the one that they were read from. `values` are by each setting's name; the rest are defaults."""
        if values.keys() - all_settings().keys():
            raise TypeError(f"no setting is called {min(values.keys() - all_settings().keys())}")
        self.file = file
        self._values = values

    def __getitem__(self, setting: Setting[Value]) -> Value:
        if setting.name not in self._values:
            # A user's test can reach and change a table, as `rag_run.options`.
            return copy(setting.default)
        value: Value = self._values[setting.name]
        return value

    def replace(self, **values: Any) -> Settings:
        """A copy in which these values take the place of the present ones."""
        return Settings(self.file, **(self._values | values))

    def overlaid(self, **values: Any) -> Settings:
        """A copy with these values laid over the present ones, as flags are. Lists add up, and tables are merged."""
        merged = {}
        if values.keys() & {"run", "retriever", "index"}:
            merged = {"run": None, "retriever": None}
        for name, value in values.items():
            setting = all_settings()[name]
            merged[name] = setting.merge(self[setting], value)
        return self.replace(**merged)

    def non_empty(self) -> Iterator[tuple[Setting[Any], Any]]:
        """Each setting whose value is neither empty nor false, with that value."""
        for name, setting in all_settings().items():
            if self._values.get(name):
                yield setting, self._values[name]

    @property
    def import_folders(self) -> list[Path]:
        """The folders in which a module:name is looked for, besides the installed packages."""
        if self.file is None:
            return [Path.cwd()]
        return [Path.cwd(), self.file.parent]

    @property
    def input_files(self) -> list[Path]:
        """The files and folders that a run reads."""
        return [path for setting, value in self.non_empty() if setting.files for path in setting.files(value) if path]

    @property
    def case_map(self) -> CaseMap:
        """The maps by which the cases are read."""
        from ..readers.mapping.field_map import CaseMap

        return CaseMap(self.fields, self.grades, self.passed)

    @property
    def option_tables(self) -> list[Options]:
        """The options of every variant that the run may search with."""
        return [table for setting, value in self.non_empty() if setting.options for table in setting.options(value)]

    @property
    def services(self) -> list[Service]:
        """Each URL, command and MCP tool that the run searches."""
        from .services import Service

        named = [
            each for setting, value in self.non_empty() if setting.retrievers for each in setting.retrievers(value)
        ]
        return [each for each in named if isinstance(each, Service)]

    def hiding(self) -> AbstractContextManager[None]:
        """While the block runs, output hides the secrets of options and services, and the passages if that is asked."""
        from dataclasses import asdict

        from ..core.redaction import hiding

        environment = {name: value for service in self.services for name, value in service.environment().items()}
        tables = [*self.option_tables, *map(asdict, self.services), environment]
        return hiding(tables, passages=not self.passages_in_reports, environment=environment)


@cache
def all_settings() -> dict[str, Setting[Any]]:
    """Every setting by its name: those of `Settings`, and then those of the features."""
    settings = [each for each in vars(Settings).values() if isinstance(each, Setting)]
    for declaration in declarations():
        settings += declaration.settings
    return {setting.name: setting for setting in settings}
