"""Other people's test sets as cases: a BEIR folder, TREC topics, or one file of any shape.

A folder as BEIR or MTEB lays one out: queries, judgments by split, and a corpus.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.cases import Case
from ..core.corpus import Corpus
from ..core.errors import InputError, Problems, at, suggest
from ..core.files import display_path
from ..core.wording import first_few
from .case_files import NO_MAP
from .cases import QUERY_KEYS, check_passed, check_unique, parse_cases
from .corpus import read_corpus
from .decoding import kind_of, read_text
from .in_memory import corpus_from
from .mapping import field_map as names
from .mapping.asking import cases_by_proposal, lists_read
from .mapping.field_map import LITERAL, NAMING, OURS, CaseMap
from .mapping.proposal import Proposal
from .mapping.questions import ShareInCorpus, unused_columns
from .parquet import parquet_rows
from .records import Records, json_records, looks_like_json
from .sources import read_source
from .topics import judged_topics, read_topics, topics_in
from .trec import read_qrels
from .values import Fields, as_id, as_whole

_KINDS = ("tsv", "jsonl", "parquet")
# MTEB's first sets keep their judgments as the default part, whose folder is data.
_QRELS_FOLDERS = ("qrels", "data", "default")
_SHARD = re.compile(r"-\d+-of-\d+.*|\..*")


@dataclass(frozen=True)
class Folder:
    """What such a folder holds. The corpus is a file that can be used where it lies, or the passages of several."""

    kind: str
    records: Records
    corpus: Path | Corpus | None


def read_folder(folder: Path, split: str, qrels_file: Path | None) -> Folder:
    """The cases of one split. `qrels_file` takes the place of the folder's own judgments."""
    queries = _part(folder, "queries", split)
    if not queries:
        raise _no_queries(folder)
    qrels_files = [qrels_file] if qrels_file else _qrels_files(folder, split)
    topics: dict[str, str] = {}
    for path in queries:
        topics |= _topics(path)
    records = judged_topics(topics, read_judgments(qrels_files), queries[0], qrels_files[0])
    kind = "BEIR"
    if kind_of(qrels_files[0]) in ("jsonl", "parquet"):
        kind = "MTEB"
    return Folder(kind, records, _corpus(_part(folder, "corpus", split)))


def read_judgments(paths: Sequence[Path]) -> dict[str, dict[str, int]]:
    """The grades by query and passage, from TREC's or BEIR's columns, or from MTEB's records."""
    if kind_of(paths[0]) != "parquet" and not looks_like_json(read_text(paths[0])):
        return read_qrels(paths[0])
    problems = Problems()
    qrels: dict[str, dict[str, int]] = {}
    for path in paths:
        for line, record in _records(path, problems):
            try:
                query, passage, grade = _judgment(record)
                if qrels.setdefault(query, {}).setdefault(passage, grade) != grade:
                    raise InputError(f"{passage} already has another grade for {query}; keep one")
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
        raise InputError("a judgment needs query-id, corpus-id and score")
    return as_id(query, "query-id"), as_id(passage, "corpus-id"), as_whole(grade, "the score")


def _records(path: Path, problems: Problems) -> Iterator[tuple[int, Any]]:
    if kind_of(path) == "parquet":
        return enumerate(parquet_rows(path), 1)
    return json_records(read_text(path), display_path(path), problems)


def _topics(path: Path) -> dict[str, str]:
    if kind_of(path) != "parquet":
        return read_topics(path)
    return topics_in(enumerate(parquet_rows(path), 1), display_path(path), Problems())


def _part(folder: Path, name: str, split: str) -> list[Path]:
    """The file of that name or, in the folder of that name, the files of the split or of the only one."""
    for suffix in (".jsonl", ".jsonl.gz", ".jsonl.zip", ".parquet"):
        if (folder / f"{name}{suffix}").is_file():
            return [folder / f"{name}{suffix}"]
    splits = _splits(folder / name)
    if len(splits) == 1:
        return next(iter(splits.values()))
    if splits and split not in splits:
        raise InputError(f"{display_path(folder / name)} has no {split}; give --split: {suggest(split, splits)}")
    return splits.get(split, [])


def _qrels_files(folder: Path, split: str) -> list[Path]:
    splits: dict[str, list[Path]] = {}
    for name in reversed(_QRELS_FOLDERS):
        splits |= _splits(folder / name)
    if split not in splits:
        raise InputError(f"{display_path(folder)} has no qrels/{split}.tsv; give --split: {suggest(split, splits)}")
    return splits[split]


def _splits(folder: Path) -> dict[str, list[Path]]:
    """The files of each split. Where one is there in two formats, those of the first."""
    splits: dict[str, list[Path]] = {}
    if not folder.is_dir():
        return splits
    for kind in reversed(_KINDS):
        of_kind: dict[str, list[Path]] = {}
        for path in sorted(folder.glob(f"*.{kind}")):
            of_kind.setdefault(_SHARD.sub("", path.name), []).append(path)
        splits |= of_kind
    return splits


def _corpus(files: Sequence[Path]) -> Path | Corpus | None:
    if not files:
        return None
    if len(files) == 1:
        return files[0]
    return Corpus(passage for path in files for passage in read_corpus(path))


def _no_queries(folder: Path) -> InputError:
    name = display_path(folder)
    subsets = sorted(path.name.removesuffix("-queries") for path in folder.glob("*-queries"))
    if subsets:
        remedy = f"put the folders of one into a folder of their own, without {subsets[0]}- in their names"
        return InputError(f"{name} has the subsets {first_few(subsets)}; {remedy}")
    return InputError(f"{name} has no queries.jsonl, as a BEIR or MTEB folder does; name such a folder, or a file")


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
    """The test set in a BEIR or MTEB folder, or in topics with their `qrels`."""
    if source.is_dir():
        folder = read_folder(source, split, qrels)
        return Imported(folder.kind, _cases_in(folder.records, source), folder.corpus)
    assert qrels is not None
    return Imported(
        "TREC", _cases_in(judged_topics(read_topics(source), read_judgments([qrels]), source, qrels), source)
    )


def _cases_in(records: Records, path: Path) -> list[Case]:
    problems = Problems()
    return _unique(parse_cases(records, path, problems), path, problems)


def _unique(cases: list[Case], path: Path, problems: Problems) -> list[Case]:
    check_unique(cases, problems)
    problems.raise_any()
    if not cases:
        raise InputError(f"{display_path(path)}: there are no cases to import")
    return cases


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
        raise InputError(f"{source.name}: there are no cases to import")
    proposal, cases = cases_by_proposal(source, given, in_corpus, command)
    check_passed(_unique(cases, path, problems), given.passed)
    with at(source.name):
        corpus = corpus_from([{"id": id, "text": text} for id, text in source.texts.items()]) if source.texts else None
    return Imported(source.kind, cases, corpus, proposal.case_map, list(_account(proposal, cases)))


def _account(proposal: Proposal, cases: Sequence[Case]) -> Iterator[str]:
    """What was read as what, and what was not read."""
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
