"""Other tools' test sets as cases: BEIR, TREC, Ragas, LlamaIndex and spreadsheets."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, InputWarning, Problems, at, suggest
from ..files import display_path
from ..model.cases import Case
from ..model.corpus import Corpus
from ..text.wording import count, first_few
from .cases import GOLD_KEYS, check_unique, parse_cases
from .corpus import parse_passage
from .decoding import read_text
from .records import json_records, looks_like_json
from .sheets import sheet_records
from .topics import read_topics
from .trec import read_qrels
from .values import Fields, as_id, as_list, as_text

Records = Iterable[tuple[int, Any]]

_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Ragas numbers the contexts of a question that needs several.
_HOP = re.compile(r"\A<\d+-hop>\s*")


@dataclass(frozen=True)
class Imported:
    kind: str
    cases: list[Case]
    # A file that can be used where it lies, or passages to be written out.
    corpus: Path | Corpus | None = None


def import_cases(source: Path, qrels: Path | None = None, split: str = "test") -> Imported:
    problems, name = Problems(), display_path(source)
    corpus: Path | Corpus | None = None
    if source.is_dir():
        kind, corpus = "BEIR", _beir_file(source, "corpus")
        if (queries := _beir_file(source, "queries")) is None:
            raise InputError(f"{name} has no queries.jsonl, as a BEIR folder does; name such a folder, or a file")
        records = _judged(queries, qrels or _beir_qrels(source, split))
    elif qrels:
        kind, records = "TREC", _judged(source, qrels)
    elif not looks_like_json(text := read_text(source)):
        if re.search(r"<top(ic)?\b|\A\s*\d+\t", text):
            raise InputError(f"{name} looks like TREC topics; give their judgments with --qrels FILE")
        kind, records = "CSV", _with_quotes(sheet_records(text, name, problems))
    else:
        found = list(json_records(text, name, problems))
        whole = found[0][1] if len(found) == 1 and isinstance(found[0][1], dict) else {}
        if "relevant_docs" in whole:
            with at(name):
                kind, (records, corpus) = "LlamaIndex", _llama_index(whole)
        elif isinstance(whole.get("examples"), list):
            kind, records = "LlamaIndex", _with_quotes(enumerate(whole["examples"], 1))
        else:
            kind, records = "JSON", _with_quotes(found)
    cases = parse_cases(records, source, problems)
    check_unique(cases, problems)
    problems.raise_any()
    if not cases:
        raise InputError(f"{name}: there are no cases to import")
    return Imported(kind, cases, corpus)


def _beir_file(folder: Path, stem: str) -> Path | None:
    names = (f"{stem}.jsonl", f"{stem}.jsonl.gz", f"{stem}.jsonl.zip")
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _beir_qrels(folder: Path, split: str) -> Path:
    splits = {path.stem: path for path in folder.glob("qrels/*.tsv")}
    if split not in splits:
        raise InputError(f"{display_path(folder)} has no qrels/{split}.tsv; give --split: {suggest(split, splits)}")
    return splits[split]


def _judged(topics_file: Path, qrels_file: Path) -> Records:
    topics, qrels = read_topics(topics_file), read_qrels(qrels_file)
    # Early TREC topics are numbered 051 and judged as 51.
    queries = {id.lstrip("0"): query for id, query in topics.items() if id.isdecimal()} | topics
    if unknown := [id for id in qrels if id not in queries]:
        raise InputError(
            f"{display_path(qrels_file)} judges {first_few(unknown)}, "
            f"which {display_path(topics_file)} lacks; match the two"
        )
    if barren := [id for id, grades in qrels.items() if max(grades.values()) < 1]:
        message = f"left out {count(len(barren), 'query')} with no relevant judgment: {first_few(barren)}"
        warnings.warn(message, InputWarning, stacklevel=1)
    kept = (id for id, grades in qrels.items() if max(grades.values()) >= 1)
    return enumerate(({"id": id, "query": queries[id], "gold": qrels[id]} for id in kept), 1)


def _llama_index(data: Mapping[str, Any]) -> tuple[Records, Corpus | None]:
    queries, texts, relevant = (data.get(key) or {} for key in ("queries", "corpus", "relevant_docs"))
    if not all(isinstance(each, dict) for each in (queries, texts, relevant)):
        raise InputError("queries, corpus and relevant_docs must each be an object, as LlamaIndex saves them")

    def gold(id: str) -> object:
        # A node's id is new on each ingest, so its text stands beside it.
        return {"any": [id, {"quote": texts[id]}]} if _RANDOM_ID.fullmatch(id) and texts.get(id) else id

    records = [
        {"id": id, "query": query, "gold": [gold(as_id(each, "a node id")) for each in as_list(relevant.get(id))]}
        for id, query in queries.items()
    ]
    corpus = Corpus(parse_passage({"id": id, "text": text}) for id, text in texts.items())
    return enumerate(records, 1), corpus if len(corpus) else None


def _with_quotes(records: Records) -> Iterator[tuple[int, Any]]:
    """Where a record has no ids, its reference contexts become quote gold."""
    for line, record in records:
        try:
            fields = Fields(record)
            contexts = as_list(fields.take("reference_contexts"))
            gold = fields.take(*GOLD_KEYS) or [{"quote": _HOP.sub("", as_text(each, "a context"))} for each in contexts]
            yield line, fields.rest() | {"gold": gold}
        except InputError:
            # Parsing it as a case gives the error its place.
            yield line, record
