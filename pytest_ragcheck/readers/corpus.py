"""The passages that a retriever searches: one reader of a record, for files, lists and functions alike."""

import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.corpus import Corpus, Passage
from ..core.errors import (
    DuplicateError,
    FormatError,
    InputError,
    InputWarning,
    MissingError,
    Problems,
    UnknownNameError,
)
from ..core.files import display_path
from ..core.hits import NO_METADATA
from ..core.wording import as_lines, excerpt
from .decoding import kind_of, read_text, text_blocks
from .documents.folder import chunk_folder
from .documents.kinds import LIBRARIES, MARKDOWN
from .field_paths import (
    ID_NAMES,
    NO_PATHS,
    PASSAGE_KEYS,
    TEXT_NAMES,
    FieldPaths,
    NeedsMap,
    as_flags,
    decoded,
    first_named,
    id_text,
    likely_paths,
    mapped_values,
    metadata_of,
    outline,
    page_or_none,
    read_record,
)
from .parquet import parquet_rows
from .paths import is_empty
from .records import JSON_KINDS, Records, json_records, looks_like_json
from .tables import csv_records, find_header
from .values import as_text, by_key, key_of

# The names of an id in test collections. Where no other field names the passage, each record is a whole document.
_LAST_IDS = ("pid", "doc_id", "docid", "docno", "document_id")
_OUR_KEYS = frozenset(PASSAGE_KEYS)
EXAMPLE = '{"id": "a", "text": "..."}'


def read_corpus(path: Path, paths: FieldPaths = NO_PATHS) -> Corpus:
    """The passages in a JSON, CSV or Parquet file, read by the map `paths`, or those of a folder of documents."""
    name = display_path(path)
    if path.is_dir():
        return corpus_of_records(enumerate(chunk_folder(path), 1), NO_PATHS, name)
    # Read whole, a file with one emoji takes five times its size. A pipe cannot be read a second time.
    if kind_of(path) in JSON_KINDS and path.is_file():
        with suppress(_BrokenBlock):
            return corpus_of_records(_records_by_block(path), paths, name)
    problems = Problems()
    return corpus_of_records(_records(path, paths, problems), paths, name, problems)


def corpus_of_records(
    records: Records,
    paths: FieldPaths,
    file: str | None = None,
    problems: Problems | None = None,
    fields_of: Callable[[Any], Any] | None = None,
) -> Corpus:
    """A corpus from records, each with its line in the `file` or else its position.

    `fields_of` gives the fields of a record that is no mapping, such as a library's document.
    """
    problems = Problems() if problems is None else problems
    place, unit, whole = (f"{file}:", "line", f"{file}: ") if file else ("passage ", "passage", "")
    passages: list[Passage] = []
    numbers: dict[str, int] = {}
    for number, record in records:
        try:
            passage = parse_passage(record, paths, fields_of)
            if passage.id in numbers:
                raise DuplicateError(
                    f"duplicate id {passage.id!r}, first at {unit} {numbers[passage.id]}; make ids unique"
                )
        except InputError as error:
            # The records are alike, and so would their errors be.
            if isinstance(error, NeedsMap) and not passages:
                raise MissingError(f"{place}{number}: {_question(error, record, paths, fields_of)}") from None
            problems.add(f"{place}{number}", error)
        else:
            numbers[passage.id] = number
            passages.append(passage)
    problems.raise_any()
    if not passages:
        raise MissingError(f"{whole}there are no passages; give some, such as {EXAMPLE}")
    for ours, path in paths.items():
        if path and all(getattr(passage, ours) is None for passage in passages):
            raise UnknownNameError(f"{whole}no passage has {path!r}; correct {ours} under [passages], or its flag")
    _require_text(passages, whole)
    return Corpus(passages)


def parse_passage(record: Any, paths: FieldPaths = NO_PATHS, fields_of: Callable[[Any], Any] | None = None) -> Passage:
    """The passage that a record describes. It needs an id and a text field, though the text may be empty."""
    fields = record
    metadata: Mapping[str, Any] = NO_METADATA
    if isinstance(record, Passage):
        fields, metadata = record.to_json(), metadata_of({"metadata": record.metadata})
    elif fields_of is not None:
        fields = fields_of(record)
    if type(fields) is not dict and not isinstance(fields, Mapping):
        raise FormatError(f"expected an object such as {EXAMPLE}, found {excerpt(repr(record), 40)}")
    ours: Mapping[str, Any] = fields
    if paths or "text" not in fields or not _OUR_KEYS.issuperset(fields):
        fields = {**metadata, **fields}
        ours, metadata = _by_any_name(fields, paths, mapped_values(record, fields, paths))
    id, text, title, doc, page, collection = map(ours.get, PASSAGE_KEYS)
    if is_empty(id):
        raise NeedsMap("the passage has no id")
    # Interned, a label has one copy for all the passages that have it.
    return Passage(
        id_text(id, "id"),
        "" if is_empty(text) else as_text(text if type(text) is str else decoded(text, "text"), "text"),
        None if is_empty(title) else sys.intern(str(as_text(title, "title"))),
        None if is_empty(doc) else sys.intern(id_text(doc, "doc")),
        None if is_empty(collection) else sys.intern(id_text(collection, "collection")),
        page_or_none(page),
        metadata or NO_METADATA,
    )


class _BrokenBlock(Exception):
    """A block of a JSON file is not valid by itself. The file is then read whole, which may succeed."""


def _records_by_block(path: Path) -> Records:
    for first_line, text in text_blocks(path):
        problems = Problems()
        try:
            for line, record in json_records(text, path.name, problems):
                yield first_line - 1 + line, record
            problems.raise_any()
        except InputError:
            raise _BrokenBlock from None


def _by_any_name(
    fields: Mapping[Any, Any], paths: FieldPaths, mapped: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A record's values for our fields, and its metadata. Names may be in any letter case, as in a spreadsheet."""
    written = by_key(fields)
    values = {}
    for key, (_, value) in written.items():
        values[key] = None if key in _OUR_KEYS and key != "text" and is_empty(value) else value
    if "id" not in paths and first_named(values, ID_NAMES) is None:
        values["id"] = values.pop(first_named(values, _LAST_IDS) or "id", None)
    ours, metadata = read_record(values, _OUR_KEYS, dict.fromkeys(paths) | mapped)
    if "text" in paths and "text" not in mapped:
        raise NeedsMap(f"the passage has no text at {paths['text']!r}")
    if "text" not in paths and ours["text"] is None and values.keys().isdisjoint(TEXT_NAMES):
        raise NeedsMap("the passage has no text")
    metadata.pop("_id", None)
    return ours, {written[key][0] if key in written else key: value for key, value in metadata.items()}


def _question(error: NeedsMap, record: Any, paths: FieldPaths, fields_of: Callable[[Any], Any] | None) -> str:
    """What is wrong with a record, its structure, and a map that reads it if one can be found."""
    proposed = {ours: path for ours, path in likely_paths(record).items() if ours in PASSAGE_KEYS}
    lead = "this reads it"
    try:
        parse_passage(record, {**paths, **proposed}, fields_of)
    except InputError:
        lead = "say where they are"
        proposed = {"id": "PATH", "text": "PATH"} | proposed
    remedy = f"{lead}: {as_flags(proposed, '--rag-passage')} (--passage in a command, or [passages] in the settings)"
    return as_lines([f"{error}. Its fields are:", *outline(record), remedy])


def _require_text(passages: list[Passage], whole: str) -> None:
    """Refuse a corpus of bare ids. One with titles or documents is of some use, and gets a warning."""
    if any(passage.text for passage in passages):
        return
    problem = f'{whole}every text is empty; put the words of each passage under "text"'
    if not any(passage.title or passage.doc for passage in passages):
        raise MissingError(problem)
    warnings.warn(problem, InputWarning, stacklevel=1)


def _records(path: Path, paths: FieldPaths, problems: Problems) -> Records:
    if path.suffix.lower() in (*MARKDOWN, *LIBRARIES) and path.is_file():
        raise FormatError(f"{display_path(path)}: this is a document; name the folder that holds it as the corpus")
    if kind_of(path) == "parquet":
        return enumerate(parquet_rows(path), 1)
    text = read_text(path)
    if kind_of(path) in JSON_KINDS or looks_like_json(text) or not text.strip():
        return json_records(text, display_path(path), problems)
    needed = []
    for ours, usual in (("id", (*ID_NAMES, *_LAST_IDS)), ("text", TEXT_NAMES)):
        needed.append((key_of(paths[ours]), key_of(paths[ours].partition(".")[0])) if paths.get(ours) else usual)
    header = find_header(text, needed)
    if header is None:
        start = excerpt(text.strip().partition("\n")[0], 80)
        remedy = "give the columns with --rag-passage id=NAME --rag-passage text=NAME (--passage in a command)"
        raise MissingError(f"{display_path(path)}:1: no header row names the id and the text in {start!r}; {remedy}")
    return csv_records(text, display_path(path), header, problems)
