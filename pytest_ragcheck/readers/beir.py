"""A folder as BEIR or MTEB lays one out: queries, judgments by split, and a corpus."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, Problems, suggest
from ..files import display_path
from ..model.corpus import Corpus
from ..text.wording import first_few
from .corpus import read_corpus
from .decoding import kind_of, read_text
from .judged_topics import judged_topics
from .parquet import parquet_rows
from .records import Records, json_records, looks_like_json
from .topics import read_topics, topics_in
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
