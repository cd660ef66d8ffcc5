"""Other people's test sets as cases: a BEIR or MTEB folder, TREC topics with their qrels, or one file of any shape.

Unlike a run, an import may propose a map for a file. It then gives an account of what it read as what.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.cases import Case
from ..core.corpus import Corpus
from ..core.errors import (
    AmbiguousError,
    ConflictError,
    InputError,
    MissingError,
    Problems,
    UnknownNameError,
    at,
    suggest,
)
from ..core.files import display_path
from ..core.wording import first_few
from .case_files import NO_MAP
from .cases import QUERY_KEYS, check_passed, check_unique, parse_cases
from .corpus import read_corpus
from .decoding import kind_of, read_text
from .in_memory import corpus_from
from .mapping import names
from .mapping.asking import cases_by_proposal, lists_read
from .mapping.field_map import LITERAL, NAMING, OURS, CaseMap
from .mapping.proposal import Proposal
from .mapping.questions import ShareInCorpus, unused_columns
from .parquet import parquet_rows
from .records import Records, json_records, looks_like_json
from .sources import read_source
from .topics import judged_topics, read_topics
from .trec import read_qrels
from .values import Fields, as_id, as_whole

_KINDS = ("tsv", "jsonl", "parquet")
# MTEB's first sets keep their judgments as the default part, whose folder is data.
_QRELS_FOLDERS = ("qrels", "data", "default")
_SHARD = re.compile(r"-\d+-of-\d+.*|\..*")

_OF_TEXT = names.QUOTE | names.TEXT | names.PASSAGE
_MEANINGS = {
    "gold": "  (ids of passages)",
    "doc": "  (names of documents)",
    "quote": "  (text of the passages)",
    "any": "  (any one of these will do)",
}


@dataclass(frozen=True)
class Imported:
    """Another tool's test set: the name of its format, its cases, and its corpus if it has one."""

    kind: str
    cases: list[Case]
    # A file that can be used where it lies, or passages to be written out.
    corpus: Path | Corpus | None = None
    # The map by which a file was read, and the lines that tell it.
    case_map: CaseMap = NO_MAP
    account: Sequence[str] = ()


def import_judged(source: Path, qrels: Path | None = None, split: str = "test") -> Imported:
    """The test set in topics with their `qrels`, or in one split of a folder, whose judgments `qrels` replaces."""
    if not source.is_dir():
        assert qrels is not None
        return Imported("TREC", _judged_cases([source], [qrels], source))
    queries = _part(source, "queries", split)
    if not queries:
        raise _no_queries(source)
    qrels_files = [qrels] if qrels else _qrels_files(source, split)
    kind = "MTEB" if kind_of(qrels_files[0]) in ("jsonl", "parquet") else "BEIR"
    cases = _judged_cases(queries, qrels_files, source)
    shards = _part(source, "corpus", split)
    if len(shards) > 1:
        return Imported(kind, cases, Corpus(passage for path in shards for passage in read_corpus(path)))
    return Imported(kind, cases, shards[0] if shards else None)


def import_file(
    path: Path,
    given: CaseMap = NO_MAP,
    in_corpus: ShareInCorpus | None = None,
    command: str = "rag-cases import FILE --out DIR",
) -> Imported:
    """The test set in one file, by the `given` map and what is proposed for the rest. `command` is for a message."""
    problems = Problems()
    source = read_source(path, given.fields.get("query", QUERY_KEYS), problems)
    problems.raise_any()
    if not source.records:
        raise MissingError(f"{source.name}: there are no cases to import")
    proposal, cases = cases_by_proposal(source, given, in_corpus, command)
    check_passed(_unique(cases, path, problems), given.passed)
    with at(source.name):
        corpus = corpus_from([{"id": id, "text": text} for id, text in source.texts.items()]) if source.texts else None
    return Imported(source.kind, cases, corpus, proposal.case_map, list(_account(proposal, cases)))


def _read_judgments(paths: Sequence[Path]) -> dict[str, dict[str, int]]:
    """The grades by query and passage, from TREC's or BEIR's columns, or from MTEB's records."""
    if kind_of(paths[0]) != "parquet" and not looks_like_json(read_text(paths[0])):
        return read_qrels(paths[0])
    problems = Problems()
    qrels: dict[str, dict[str, int]] = {}
    for path in paths:
        if kind_of(path) == "parquet":
            records: Records = enumerate(parquet_rows(path), 1)
        else:
            records = json_records(read_text(path), display_path(path), problems)
        for line, record in records:
            try:
                query, passage, grade = _judgment(record)
                if qrels.setdefault(query, {}).setdefault(passage, grade) != grade:
                    raise ConflictError(f"{passage} already has another grade for {query}; keep one")
            except InputError as error:
                problems.add(f"{display_path(path)}:{line}", error)
    problems.raise_any()
    return qrels


def _judgment(record: object) -> tuple[str, str, int]:
    fields = Fields(record)
    query = fields.take("query_id", "qid")
    passage = fields.take("corpus_id", "doc_id", "docid", "pid")
    grade = fields.take("score", "relevance", "grade", "label")
    if query is None or passage is None or grade is None:
        raise MissingError("a judgment needs query-id, corpus-id and score")
    return as_id(query, "query-id"), as_id(passage, "corpus-id"), as_whole(grade, "the score")


def _part(folder: Path, name: str, split: str) -> list[Path]:
    """The file of that name or, in the folder of that name, the files of the split or of the only one."""
    for suffix in (".jsonl", ".jsonl.gz", ".jsonl.zip", ".parquet"):
        if (folder / f"{name}{suffix}").is_file():
            return [folder / f"{name}{suffix}"]
    splits = _splits(folder / name)
    if len(splits) == 1:
        return next(iter(splits.values()))
    if splits and split not in splits:
        raise UnknownNameError(f"{display_path(folder / name)} has no {split}; give --split: {suggest(split, splits)}")
    return splits.get(split, [])


def _qrels_files(folder: Path, split: str) -> list[Path]:
    splits: dict[str, list[Path]] = {}
    for name in reversed(_QRELS_FOLDERS):
        splits |= _splits(folder / name)
    if split not in splits:
        raise UnknownNameError(
            f"{display_path(folder)} has no qrels/{split}.tsv; give --split: {suggest(split, splits)}"
        )
    return splits[split]


def _splits(folder: Path) -> dict[str, list[Path]]:
    """The files of each split. Where a split is there in two formats, the first of _KINDS counts."""
    splits: dict[str, list[Path]] = {}
    if not folder.is_dir():
        return splits
    for kind in reversed(_KINDS):
        of_kind: dict[str, list[Path]] = {}
        for path in sorted(folder.glob(f"*.{kind}")):
            of_kind.setdefault(_SHARD.sub("", path.name), []).append(path)
        splits |= of_kind
    return splits


def _no_queries(folder: Path) -> InputError:
    name = display_path(folder)
    subsets = sorted(path.name.removesuffix("-queries") for path in folder.glob("*-queries"))
    if subsets:
        remedy = f"put the folders of one into a folder of their own, without {subsets[0]}- in their names"
        return AmbiguousError(f"{name} has the subsets {first_few(subsets)}; {remedy}")
    return MissingError(f"{name} has no queries.jsonl, as a BEIR or MTEB folder does; name such a folder, or a file")


def _judged_cases(topics_files: Sequence[Path], qrels_files: Sequence[Path], source: Path) -> list[Case]:
    topics: dict[str, str] = {}
    for path in topics_files:
        topics |= read_topics(path)
    records = judged_topics(topics, _read_judgments(qrels_files), topics_files[0], qrels_files[0])
    problems = Problems()
    return _unique(parse_cases(records, source, problems), source, problems)


def _unique(cases: list[Case], path: Path, problems: Problems) -> list[Case]:
    check_unique(cases, problems)
    problems.raise_any()
    if not cases:
        raise MissingError(f"{display_path(path)}: there are no cases to import")
    return cases


def _account(proposal: Proposal, cases: Sequence[Case]) -> Iterator[str]:
    """The lines that tell what was read as what, and what was not read."""
    table, case_map = proposal.table, proposal.case_map
    yield f"read {table.source.name}, under {lists_read(table)}:" if lists_read(table) else f"read {table.source.name}:"
    for ours in OURS:
        if paths := [path.removeprefix(LITERAL) for path in case_map.fields.get(ours, ())]:
            yield f"  {ours:<6} <- {', '.join(paths)}{_MEANINGS.get(ours, '')}"
    if unread := {ours: paths for ours, paths in case_map.fields.items() if not paths and table.named([ours])}:
        yield f"not read as ours: {', '.join(unread)}; a run of this file needs {CaseMap(unread).as_flags('--rag-')}"
    # A file does not show whether its owner wants all of a list, or one.
    gold = table.columns_at(case_map.paths(("page", *NAMING)))
    if not case_map.paths(("any", "grade")) and any(len(case.gold) > 1 for case in cases) and not gold[0].is_keyed:
        path = gold[0].lists[0].rpartition("/")[0] if gold[0].lists else gold[0].path
        flag = CaseMap({"any": (path,)}).as_flags("--")
        yield f"where a case has several, recall counts each; if any one will do, add {flag}"
    unused = unused_columns(table, case_map, but_ignored=False)
    for column in unused if not case_map.paths(("gold", "quote")) else ():
        if (
            names.noun_of(column.path) in _OF_TEXT
            and not column.texts[0].isdecimal()
            and not names.has(column.path, frozenset({"answer", "id", "not", "message"}))
        ):
            flags = CaseMap({"quote": (column.path,)} | {"doc": case_map.fields.get("doc", ())}).as_flags("--")
            yield f"any passage of the document will do; if it must contain {column.path}, give {flags}"
    for is_around, where in ((False, "and kept in case.meta"), (True, "from around the cases")):
        if paths := [column.path for column in unused if column.is_around == is_around]:
            yield f"not used, {where}: {first_few(paths, 30)}"
