"""Other tools' test sets as cases: BEIR, TREC, Ragas, LlamaIndex and spreadsheets."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, InputWarning, Problems, at, suggest
from ..files import display_path
from ..model.cases import Case
from ..model.corpus import Corpus
from ..text.wording import count, first_few
from .cases import check_unique, parse_cases
from .corpus import parquet_rows, parse_passage
from .decoding import kind_of, read_text
from .misreading import warn_of_misreading
from .records import json_records, looks_like_json
from .samples import Records, frame_rows, sample_records
from .sheets import sheet_records
from .topics import read_topics
from .trec import read_qrels
from .values import as_ids

_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NUMBERED = re.compile(r"(\D*)0*(\d+)")


@dataclass(frozen=True)
class Imported:
    """Another tool's test set: the name of its format, its cases, and its corpus if it has one."""

    kind: str
    cases: list[Case]
    # A file that can be used where it lies, or passages to be written out.
    corpus: Path | Corpus | None = None


def import_cases(source: Path, qrels: Path | None = None, split: str = "test") -> Imported:
    """The test set in a BEIR folder, in topics with their `qrels`, or in one JSON, CSV or Parquet file."""
    name = display_path(source)
    problems = Problems()
    corpus: Path | Corpus | None = None
    if source.is_dir():
        kind = "BEIR"
        corpus = _beir_file(source, "corpus")
        queries = _beir_file(source, "queries")
        if queries is None:
            raise InputError(f"{name} has no queries.jsonl, as a BEIR folder does; name such a folder, or a file")
        records = _judged_topics(queries, qrels or _beir_qrels(source, split))
    elif qrels:
        kind = "TREC"
        records = _judged_topics(source, qrels)
    else:
        kind, records, corpus = _read_single_file(source, problems)
    cases = parse_cases(records, source, problems)
    check_unique(cases, problems)
    problems.raise_any()
    if not cases:
        raise InputError(f"{name}: there are no cases to import")
    if kind in ("CSV", "JSON", "Parquet"):
        warn_of_misreading(cases, in_sheet=kind == "CSV")
    return Imported(kind, cases, corpus)


def _read_single_file(path: Path, problems: Problems) -> tuple[str, Records, Corpus | None]:
    """The name of the file's format, its cases as records, and its corpus if it has one."""
    name = display_path(path)
    if kind_of(path) == "parquet":
        return "Parquet", sample_records(enumerate(parquet_rows(path), 1), name, problems), None
    text = read_text(path)
    if not looks_like_json(text):
        if re.search(r"<top(ic)?\b|\A\s*\d+\t", text):
            raise InputError(f"{name} looks like TREC topics; give their judgments with --qrels FILE")
        return "CSV", sample_records(sheet_records(text, name, problems), name, problems), None

    records = list(json_records(text, name, problems))
    dataset = None
    if len(records) == 1:
        _, dataset = records[0]
    if isinstance(dataset, dict):
        if "relevant_docs" in dataset:
            with at(name):
                cases, corpus = _llama_index(dataset)
            return "LlamaIndex", cases, corpus
        if isinstance(dataset.get("examples"), list):
            return "LlamaIndex", sample_records(enumerate(dataset["examples"], 1), name, problems), None
        rows = frame_rows(dataset)
        if rows:
            records = list(enumerate(rows, 1))
    return "JSON", sample_records(records, name, problems), None


def _beir_file(folder: Path, stem: str) -> Path | None:
    for suffix in (".jsonl", ".jsonl.gz", ".jsonl.zip"):
        path = folder / f"{stem}{suffix}"
        if path.is_file():
            return path
    return None


def _beir_qrels(folder: Path, split: str) -> Path:
    splits = {path.stem: path for path in folder.glob("qrels/*.tsv")}
    if split not in splits:
        raise InputError(f"{display_path(folder)} has no qrels/{split}.tsv; give --split: {suggest(split, splits)}")
    return splits[split]


def _judged_topics(topics_file: Path, qrels_file: Path) -> Records:
    topics = read_topics(topics_file)
    qrels = read_qrels(qrels_file)
    queries = dict(topics)
    for id, query in topics.items():
        # Early TREC topics are numbered 051 and judged as 51.
        if id.isdecimal() and id.lstrip("0") not in topics:
            queries[id.lstrip("0")] = query
    unjudged = [id for id in topics if id not in qrels and id.lstrip("0") not in qrels]
    renumbered = _match_by_number([id for id in qrels if id not in queries], unjudged)
    for id, topic in renumbered.items():
        queries[id] = topics[topic]
    unknown = [id for id in qrels if id not in queries]
    if unknown:
        raise InputError(
            f"{display_path(qrels_file)} judges {first_few(unknown)}, which {display_path(topics_file)} lacks "
            f"(it has {first_few(topics)}); give the topics the same ids in both"
        )
    if renumbered:
        pairs = first_few(f"{topic} is {id}" for id, topic in renumbered.items())
        message = f"matched {count(len(renumbered), 'topic')} to {display_path(qrels_file)} by number: {pairs}"
        warnings.warn(message, InputWarning, stacklevel=1)

    records = []
    left_out = []
    for id, grades in qrels.items():
        if max(grades.values()) >= 1:
            records.append({"id": id, "query": queries[id], "gold": grades})
        else:
            left_out.append(id)
    if left_out:
        message = f"left out {count(len(left_out), 'query')} with no relevant judgment: {first_few(left_out)}"
        warnings.warn(message, InputWarning, stacklevel=1)
    return enumerate(records, 1)


def _match_by_number(judged: Sequence[str], topics: Sequence[str]) -> dict[str, str]:
    """The topic that each judged id means, where only one has its number: tracks number PT001 and judge it as 1."""
    topics_by_number = _by_number(topics)
    matched = {}
    for number, ids in _by_number(judged).items():
        candidates = topics_by_number.get(number, [])
        if len(ids) != 1 or len(candidates) != 1:
            continue
        prefix, id = ids[0]
        topic_prefix, topic = candidates[0]
        # A1 and B1 are of two sets.
        if not prefix or not topic_prefix or prefix == topic_prefix:
            matched[id] = topic
    return matched


def _by_number(ids: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """The ids that end in each number, with what comes before it."""
    found: dict[str, list[tuple[str, str]]] = {}
    for id in ids:
        match = _NUMBERED.fullmatch(id)
        if match:
            found.setdefault(match[2], []).append((match[1].casefold(), id))
    return found


def _llama_index(dataset: Mapping[str, Any]) -> tuple[Records, Corpus | None]:
    queries = dataset.get("queries") or {}
    texts = dataset.get("corpus") or {}
    relevant = dataset.get("relevant_docs") or {}
    for part in (queries, texts, relevant):
        if not isinstance(part, dict):
            raise InputError("queries, corpus and relevant_docs must each be an object, as LlamaIndex saves them")

    records = []
    for id, query in queries.items():
        gold = []
        for node in as_ids(relevant.get(id), "a node id"):
            gold.append(_node_gold(node, texts))
        records.append({"id": id, "query": query, "gold": gold})
    if not texts:
        return enumerate(records, 1), None
    passages = []
    for id, text in texts.items():
        passages.append(parse_passage({"id": id, "text": text}))
    return enumerate(records, 1), Corpus(passages)


def _node_gold(id: str, texts: Mapping[str, Any]) -> object:
    # A node's id is new on each ingest, so its text stands beside it.
    if _RANDOM_ID.fullmatch(id) and texts.get(id):
        return {"any": [id, {"quote": texts[id]}]}
    return id
