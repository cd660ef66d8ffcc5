"""The passages that a retriever searches."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import InputError, InputWarning, Problems
from ..files import display_path
from ..model.corpus import Corpus, Passage
from ..model.hits import NO_METADATA
from ..text.wording import clip
from .corpus_fields import ID_KEYS, OTHER_IDS, OTHER_TEXTS, with_our_names
from .decoding import kind_of, read_text, text_blocks
from .documents import chunk_folder
from .documents.kinds import LIBRARIES, MARKDOWN
from .metadata import metadata_of
from .pages import page_or_none
from .parquet import parquet_rows
from .records import json_records, looks_like_json
from .tables import csv_records, find_header
from .values import Fields, as_id, as_text


class _NotOneALine(Exception):
    """A block of JSON is not sound alone. Read whole, the file may be, or else gets its errors."""


def read_corpus(path: Path) -> Corpus:
    """The passages in a JSON, CSV or Parquet file, or in a folder of documents."""
    name = display_path(path)
    # Read whole, a file with one emoji takes five times its size. A pipe cannot be read a second time.
    if kind_of(path) in ("jsonl", "json", "ndjson") and path.is_file():
        with suppress(_NotOneALine):
            return _corpus_from(_records_by_block(path), name, Problems())
    problems = Problems()
    return _corpus_from(_records(path, problems), name, problems)


def _records_by_block(path: Path) -> Iterator[tuple[int, Any]]:
    lines_before = 0
    for text in text_blocks(path):
        problems = Problems()
        try:
            for line, record in json_records(text, path.name, problems):
                yield lines_before + line, record
            problems.raise_any()
        except InputError:
            raise _NotOneALine from None
        lines_before += text.count("\n")


def _corpus_from(records: Iterable[tuple[int, Any]], name: str, problems: Problems) -> Corpus:
    passages: list[Passage] = []
    lines: dict[str, int] = {}
    for line, record in with_our_names(records, name):
        try:
            passage = parse_passage(record)
            if passage.id in lines:
                raise InputError(f"duplicate id {passage.id!r}, first at line {lines[passage.id]}; make ids unique")
        except InputError as error:
            problems.add(f"{name}:{line}", error)
        else:
            lines[passage.id] = line
            passages.append(passage)
    problems.raise_any()
    if not passages:
        raise InputError(f'{name}: there are no passages; write one a line, such as {{"id": "a", "text": "..."}}')
    _require_text(passages, name)
    return Corpus(passages)


def _require_text(passages: list[Passage], name: str) -> None:
    """Refuse a corpus of bare ids. One with titles or documents is of some use, and gets a warning."""
    if any(passage.text for passage in passages):
        return
    problem = f'{name}: every text is empty; put the words of each passage under "text"'
    if not any(passage.title or passage.doc for passage in passages):
        raise InputError(problem)
    warnings.warn(problem, InputWarning, stacklevel=1)


def parse_passage(record: object) -> Passage:
    """The passage that a record describes. It needs an id and a text field, though the text may be empty."""
    fields = Fields(record)
    id = fields.take(*ID_KEYS)
    if id is None:
        raise InputError('the passage has no id; add "id"')
    if not fields.has("text"):
        raise InputError(f'the passage {clip(str(id), 40)!r} has no text; add "text"')
    id = as_id(id, "id")
    text = fields.take("text")
    if text is None:
        text = ""
    text = as_text(text, "text")
    title = fields.take("title")
    if title is not None:
        title = _shared(as_text(title, "title"))
    doc = fields.take("doc")
    if doc is not None:
        doc = _shared(as_id(doc, "doc"))
    collection = fields.take("collection")
    if collection is not None:
        collection = _shared(as_id(collection, "collection"))
    page = page_or_none(fields.take("page"))
    return Passage(id, text, title, doc, collection, page, metadata_of(fields.rest()) or NO_METADATA)


def _shared(label: str) -> str:
    """One copy of a label for all the passages that have it."""
    if type(label) is str:
        return sys.intern(label)
    return label


def _records(path: Path, problems: Problems) -> Iterable[tuple[int, Any]]:
    if path.is_dir():
        return enumerate(chunk_folder(path), 1)
    if path.suffix.lower() in (*MARKDOWN, *LIBRARIES) and path.is_file():
        raise InputError(f"{display_path(path)}: this is a document; name the folder that holds it as the corpus")
    if kind_of(path) == "parquet":
        return enumerate(parquet_rows(path), 1)
    text = read_text(path)
    if kind_of(path) in ("jsonl", "json", "ndjson") or looks_like_json(text) or not text.strip():
        return json_records(text, display_path(path), problems)
    needed: list[tuple[str, ...]] = [ID_KEYS, ("text",)]
    if find_header(text, needed) is None:
        needed = [(*ID_KEYS, *OTHER_IDS), ("text", *OTHER_TEXTS)]
    return csv_records(text, display_path(path), needed, problems)
