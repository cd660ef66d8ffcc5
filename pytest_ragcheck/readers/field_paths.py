"""The fields of a hit or a passage: its id, text, document, page and score.

Hits and passages are both read here, so that a database's rows mean the same in a ranking, a corpus file and a corpus
function. A field is found under one of the usual names, or else by the map `[hits]` or `[passages]`, which gives a
dotted path for it. An empty path says that the records have no such field, and "." is the record itself.

A record that needs a map is shown with a likely one. That is only ever proposed: no record is read by a guess.
"""

import itertools
import json
import numbers
import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..core.errors import (
    AmbiguousError,
    BadValueError,
    ConflictError,
    EncodingError,
    InputError,
    MissingError,
    UnknownNameError,
    suggest,
)
from ..core.redaction import redact_options
from ..core.wording import count, excerpt, first_lines
from ..core.words import spaced_words
from .paths import is_empty, step, unpacked, values_at
from .values import as_id, as_list, as_text, as_whole, key_of, split_flag

# In each list, the first that has a value counts.
ID_NAMES = ("id", "_id", "chunk_id", "passage_id", "node_id", "langchain_id", "rowid")
TEXT_NAMES = ("text", "page_content", "pageContent", "content", "chunk_text", "chunk", "passage", "contents", "body")
DOC_NAMES = ("doc", "source", "file_path", "file_name", "filename", "doc_id", "document_id")
PAGE_NAMES = ("page", "page_number", "page_label", "page_num", "page_no")
SIMILARITY_NAMES = (
    "rerank_score",
    "relevance_score",
    "_relevance_score",
    "_score",
    "_rankingScore",
    "similarity",
    "ts_rank",
    "ts_rank_cd",
)
DISTANCE_NAMES = ("distance", "_distance", "dist", "cosine_distance", "l2_distance")
# SQLite's FTS5 ranks by a negative number, and PostgreSQL's users give these names to a positive one.
RANK_NAMES = ("rank", "bm25")

# Frameworks and stores keep the user's own fields under one of these.
_NESTED = ("metadata", "meta", "payload", "cmetadata", "metadata_", "langchain_metadata", "entity")
_VECTOR_NAMES = ("vector", "vectors", "embedding", "embeddings", "_vectors")
# A longer list of fractions is a vector, and a run's hits would contain gigabytes of those.
LONGEST_LIST_OF_FRACTIONS = 16
# In a hybrid retriever, `source` often says which branch found the hit. LlamaIndex writes "None" for no document.
_NOT_DOCUMENTS = frozenset(
    {"bm25", "both", "dense", "fts", "hybrid", "keyword", "lexical", "none", "semantic", "sparse", "vector"}
)
_FEWEST_WORDS_OF_A_DOCUMENT = 8

FieldPaths = Mapping[str, str]

NO_PATHS: FieldPaths = {}
ITSELF = "."
HIT_KEYS = ("list", "id", "text", "doc", "page", "collection", "score", "distance", "error", "ignore")
PASSAGE_KEYS = ("id", "text", "title", "doc", "page", "collection")

_NAME_OF_A_TEXT = re.compile(r"(\b|_)(text|txt|contents?|body|passage|snippets?|excerpts?|highlights?|summary)$")
# Under any other name, a shorter value is a name, a heading or a date.
_FEWEST_WORDS_OF_A_TEXT = 4
# These take several paths, separated by commas.
_LISTS = ("error", "ignore")
_LIKELY_NAMES = {
    "id": (*ID_NAMES, "uuid", "pk", "key", "object_id", "corpus_id", "docno", "docid"),
    "doc": (*DOC_NAMES, "uri", "url", "path"),
    "page": PAGE_NAMES,
    "collection": ("collection",),
}
_DEEPEST = 6
# An object may refer to its client, and that to much else.
_MOST_FIELDS = 2000


def read_record(
    fields: Mapping[str, Any], names: Collection[str], mapped: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A record's values for our `names`, and its other fields as metadata.

    A value that a map has found is used, even if it is None. Any other is under our own name, or else a usual one.
    """
    ours = dict(zip(names, map(fields.get, names), strict=True))
    if mapped:
        ours.update(mapped)
        names = [name for name in names if name not in mapped]
    metadata = metadata_of(fields, names)
    if not metadata:
        return ours, metadata
    if ours["id"] is None and "id" in names:
        ours["id"] = fields.get(first_named(fields, ID_NAMES) or "id")
    if ours["text"] is None and "text" in names:
        ours["text"] = _take_text(fields, metadata)
    if ours["doc"] is None and "doc" in names:
        ours["doc"] = _doc_in(metadata)
    if ours["collection"] is None and "collection" in names:
        ours["collection"] = label_or_none(metadata.get("collection"))
    if ours["page"] is None and "page" in names:
        ours["page"] = page_in(metadata)
    return ours, metadata


def first_named(fields: Mapping[str, Any], names: Iterable[str]) -> str | None:
    """The first of the names that has a value."""
    for name in names:
        if fields.get(name) is not None:
            return name
    return None


def metadata_of(fields: Mapping[Any, Any], taken: Collection[str] = ()) -> dict[str, Any]:
    """The fields that are not `taken`, less vectors and nulls. A nested `metadata` is merged with the others."""
    metadata: dict[str, Any] = {}
    nested: dict[str, Any] = {}
    for name, value in fields.items():
        if name in taken or value is None:
            continue
        if name in _NESTED:
            # SQLite has no type for it but text.
            value = _json_object(value) or value
        if name in _NESTED and isinstance(value, Mapping):
            nested = metadata_of(value) | nested
        elif not _is_vector(name, value):
            metadata[str(name)] = value
    if not nested:
        return metadata
    # One of the two may only echo the request, so neither hides the other.
    for name in nested.keys() & metadata.keys():
        if str(nested[name]) != str(metadata[name]):
            nested[f"metadata.{name}"] = nested[name]
    return nested | metadata


def id_text(value: object, what: str) -> str:
    """An id as text: a string, a number, a path, or a value that prints as one, such as a UUID or an ObjectId."""
    if type(value) is str:
        return as_id(value, what)
    value = decoded(value, what)
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    elif not isinstance(value, numbers.Real | Iterable) and type(value).__str__ is not object.__str__:
        value = str(value)
    return str(as_id(value, what))


def decoded(value: object, what: str) -> object:
    """Bytes, as Redis gives them, as text; anything else as it is. `what` names the value in an error."""
    try:
        return value.decode() if isinstance(value, bytes) else value
    except UnicodeDecodeError:
        raise EncodingError(f"{what} has bytes that are not UTF-8; decode them in your function") from None


def label_or_none(value: object) -> str | None:
    """The name of a document or a collection as text. None for a value that cannot be one."""
    if value is None:
        return None
    try:
        return id_text(value, "a name")
    except InputError:
        return None


def page_or_none(value: object) -> int | None:
    """A page number, written as 14, 14.0 or "14". A field named page may contain anything else, which names no page."""
    if value is None:
        return None
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        # One of NumPy's numbers.
        value = value.item()
    try:
        return as_whole(value, "page", least=0)
    except InputError:
        return None


def page_in(metadata: Mapping[str, Any]) -> int | None:
    """The page that these fields name, as their source counts it, or None."""
    for name in PAGE_NAMES:
        page = page_or_none(metadata[name]) if name in metadata else None
        if page is not None:
            return page
    return None


def score_in(fields: Mapping[str, Any]) -> float | None:
    """A score, of which more is better, from a field whose name says which way it runs. None if there is none."""
    for name in SIMILARITY_NAMES:
        if name in fields and _is_number(fields[name]):
            return float(fields[name])
    # Milvus, whose hits have an `entity`, calls its similarities distances too.
    if "entity" in fields:
        return None
    for name in DISTANCE_NAMES:
        if _is_number(fields.get(name)):
            return 0.0 - float(fields[name])
    for name in RANK_NAMES:
        # A whole number is a position.
        if isinstance(fields.get(name), float) and _is_number(fields[name]):
            return abs(float(fields[name]))
    return None


class NeedsMap(MissingError):
    """A record or a reply has no form that is known. Whoever catches this shows its structure and proposes a map."""


def parse_paths(table: object, what: str, keys: Collection[str]) -> dict[str, str]:
    """A map from its table in the settings. `keys` are HIT_KEYS or PASSAGE_KEYS."""
    if not isinstance(table, Mapping):
        raise BadValueError(f'{what} must be a table of OURS = THEIRS, such as text = "fields.body"')
    paths = {}
    for written, path in table.items():
        ours = key_of(str(written))
        if ours not in keys:
            raise UnknownNameError(f"{what} has no key {written!r}; {suggest(ours, keys)}")
        if ours in _LISTS:
            path = ",".join(as_text(each, f"the {ours} of {what}") for each in as_list(path))
        paths[ours] = as_text(path, f"the {ours} of {what}").strip()
    if paths.get("score") and paths.get("distance"):
        raise ConflictError(f"{what} has both score and distance; keep the one by which the hits are ordered")
    return paths


def paths_from_flags(texts: Sequence[str], flag: str, keys: Collection[str]) -> dict[str, str]:
    """A map from the values of a repeated flag, each written OURS=THEIRS."""
    table: dict[str, str] = {}
    for text in texts:
        ours, path = map(str.strip, split_flag(text, flag, "OURS=THEIRS, such as text=fields.body"))
        if ours in _LISTS and ours in table:
            path = f"{table[ours]},{path}"
        table[ours] = path
    return parse_paths(table, flag, keys)


def listed_paths(paths: FieldPaths, key: str) -> list[str]:
    """The paths under `error` or `ignore`."""
    return [path.strip() for path in paths.get(key, "").split(",") if path.strip()]


def mapped_values(record: object, fields: Mapping[str, Any], paths: FieldPaths) -> dict[str, Any]:
    """The value at each path that matches, in the record as it came or else among its `fields` and their metadata."""
    values: dict[str, Any] = {}
    for ours, path in paths.items():
        if not path:
            values[ours] = None
            continue
        found = [record] if path == ITSELF else _at(record, path) or _at(fields, path) or _at(metadata_of(fields), path)
        # Some stores keep every field in a list, and a data frame has NaN for null.
        items = [item for value in found for item in as_list(value) if isinstance(item, str) or not is_empty(item)]
        if items and isinstance(items[0], dict):
            raise NeedsMap(f"has fields at {path!r}, and the {ours} is a plain value")
        if ours == "text" and items:
            values[ours] = "\n".join(as_text(decoded(item, repr(path)), f"the text at {path!r}") for item in items)
        elif len(items) > 1:
            raise AmbiguousError(f"{path!r} has {len(items)} values, and there is one {ours}; choose it by its index")
        elif items:
            values[ours] = decoded(items[0], repr(path))
        # A null counts only in a field that is there: some objects give None for any attribute.
        elif found and (step(fields, path) or path[0].isdecimal()):
            values[ours] = None
    return values


def own_fields(value: Any) -> Mapping[Any, Any]:
    """A mapping as it is, or the public attributes that an object stores. No property is evaluated."""
    if isinstance(value, Mapping):
        return value
    if type(value) in (str, int, float, bool, list):
        return {}
    names = list(getattr(value, "__dict__", None) or ())
    for base in type(value).__mro__:
        names += as_list(vars(base).get("__slots__")) + as_list(vars(base).get("_fields"))
    # The classes of OpenAPI Generator and pydantic keep fields there.
    for container in {"_data_store", "__pydantic_extra__"}.intersection(names):
        names += getattr(value, container) or ()
    return {name: getattr(value, name, None) for name in names if isinstance(name, str) and not name.startswith("_")}


def structure(value: Any) -> list[tuple[str, Any]]:
    """Each plain value and list inside a value, with its dotted path. A list's first item represents the others."""
    return list(itertools.islice(_walk(value, "", 0), _MOST_FIELDS))


def outline(value: Any) -> list[str]:
    """Lines that show a value's structure: each path, with its type and an excerpt."""
    lines = []
    for path, inner in structure(value):
        shown = type(inner).__name__
        if isinstance(inner, list | tuple):
            shown = f"a list of {count(len(inner), 'item')}"
        elif isinstance(inner, str | int | float):
            shown += f" {excerpt(repr(redact_options(inner, path)), 50)}"
        if inner is not None and type(inner) is not dict:
            lines.append(f"  {path or ITSELF}: {shown}")
    return first_lines(lines, 30)


def likely_paths(record: Any) -> dict[str, str]:
    """A map to propose for a record, from its fields' names. Fields beside the text come before those further out."""
    values = {path: value for path, value in structure(record) if path and _prints_as_text(value)}
    names = {path: key_of(path.rpartition(".")[2]) for path in values}
    texts = [path for path, value in values.items() if isinstance(value, str)]
    named = [path for path in texts if names[path] in TEXT_NAMES or _NAME_OF_A_TEXT.search(names[path])]
    prose = [path for path in texts if may_be_text(path, values[path])]
    text = max(named or prose, key=lambda path: len(values[path]), default="")
    beside = text.rpartition(".")[0]
    nearest = sorted(values, key=lambda path: path.rpartition(".")[0] != beside)
    paths = {"text": text} if text else {}
    for ours, likely in _LIKELY_NAMES.items():
        path = next((path for path in nearest if names[path] in likely), None)
        # Around a passage that a store has wrapped under its own id, a source or a collection is the store's too.
        is_the_stores = ours != "id" and beside and "id" in paths and path and "." not in path
        if path is not None:
            paths[ours] = "" if is_the_stores else path
    for path in values:
        if re.search("score|relevance|similarity|distance|text_match", names[path]):
            paths["distance" if "distance" in names[path] else "score"] = path
            break
    return {ours: paths[ours] for ours in HIT_KEYS if ours in paths}


def may_be_text(path: str, value: str) -> bool:
    """Whether a field may be the text of a passage, by its name or else by its length."""
    if _NAME_OF_A_TEXT.search(key_of(path)):
        return not value.isdigit()
    return spaced_words(value[:200]) >= _FEWEST_WORDS_OF_A_TEXT


def shown_key(key: object) -> str:
    """A key for a message. A mapping may have the texts of passages as its keys."""
    name = str(key)
    return excerpt(name, 60) if " " in name or len(name) > 80 or not name.isascii() else name


def as_flags(paths: FieldPaths, flag: str = "--rag-hit") -> str:
    """A map as flags to paste into a shell."""
    return " ".join(f"{flag} {shlex.quote(f'{ours}={path}')}" for ours, path in paths.items())


def as_toml(paths: FieldPaths, table: str) -> list[str]:
    """A map as lines to paste into ragcheck.toml."""
    return [f"[{table}]", *(f"{ours} = {json.dumps(path, ensure_ascii=False)}" for ours, path in paths.items())]


def _take_text(fields: Mapping[str, Any], metadata: dict[str, Any]) -> str | None:
    """Remove and return the passage's text, if the metadata has it."""
    for name in TEXT_NAMES:
        # A field such as `chunk` may be the chunk's number.
        if isinstance(metadata.get(name), str) and not metadata[name].isdigit():
            return str(metadata.pop(name))
    # This is the text in some stores, such as LangChain's table in PostgreSQL, and the name of a document in others.
    document = metadata.get("document")
    if isinstance(document, str) and ("cmetadata" in fields or len(document.split()) >= _FEWEST_WORDS_OF_A_DOCUMENT):
        return str(metadata.pop("document"))
    # LlamaIndex stores its whole node as JSON.
    node = _json_object(metadata.get("_node_content"))
    if node is not None and node.get("text"):
        del metadata["_node_content"]
        return str(node["text"])
    return None


def _doc_in(metadata: Mapping[str, Any]) -> str | None:
    for name in DOC_NAMES:
        doc = label_or_none(metadata[name]) if name in metadata else None
        if doc is not None and doc.lower() not in _NOT_DOCUMENTS:
            return doc
    return None


def _json_object(value: object) -> dict[str, Any] | None:
    """The object in a JSON text, as a database column may have it. None for anything else."""
    if not isinstance(value, str) or not value.startswith("{"):
        return None
    try:
        return dict(json.loads(value))
    except (ValueError, RecursionError):
        return None


def _is_number(value: object) -> bool:
    if value is None or not isinstance(value, numbers.Number) or isinstance(value, bool | complex):
        return False
    # A data frame has NaN where one branch of a hybrid did not find the hit.
    return value == value


def _is_vector(name: object, value: Any) -> bool:
    if isinstance(value, int | float):
        return False
    if isinstance(value, str):
        # As pgvector sends one to a client that does not know the type.
        return name in _VECTOR_NAMES and value.startswith("[")
    if name in _VECTOR_NAMES:
        return True
    if not isinstance(value, list | tuple) and not getattr(value, "ndim", 0):
        return False
    return len(value) > LONGEST_LIST_OF_FRACTIONS and not isinstance(value[0], str | numbers.Integral | Mapping)


def _walk(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    value = unpacked(value)
    is_list = isinstance(value, list | tuple) and not hasattr(value, "_fields")
    fields = {} if is_list or depth == _DEEPEST or _prints_as_text(value) else own_fields(value)
    if not fields:
        yield path, value
    if is_list and value and depth < _DEEPEST:
        inner = f"{path}.0".lstrip(".") if isinstance(value[0], list) else path
        yield from _walk(value[0], inner, depth + 1)
    for name, inner in fields.items():
        yield from _walk(inner, f"{path}.{shown_key(name)}".removeprefix("."), depth + 1)


def _at(record: object, path: str) -> list[Any]:
    return [found.value for found in values_at(record, path)]


def _prints_as_text(value: object) -> bool:
    """Whether this is a plain value, such as a string, a number or a UUID, and has no fields worth showing."""
    if isinstance(value, str):
        return unpacked(value) is value
    has_parts = hasattr(type(value), "__iter__") or hasattr(type(value), "__getitem__")
    return isinstance(value, bytes | int | float) or (type(value).__str__ is not object.__str__ and not has_parts)
