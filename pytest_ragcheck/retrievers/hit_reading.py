"""Reading each item of a ranking as a `Hit`.

An item's fields are found by the map `[hits]` where it gives a path, and otherwise by their usual names. The corpus
supplies the text of a hit that has none. It must not replace text that the retriever did return under another name,
which may be another chunk, a snippet or an error page: `unread_field_error` fails such a case.
"""

import math
import numbers
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter, itemgetter
from os import PathLike
from typing import Any

from ..core.cases import Case
from ..core.corpus import Corpus, Passage
from ..core.errors import InputError, ReplyError
from ..core.hits import ALL_DOCS, Hit
from ..core.wording import excerpt, one_line
from ..readers.corpus import EXAMPLE
from ..readers.field_paths import (
    ID_NAMES,
    NO_PATHS,
    TEXT_NAMES,
    FieldPaths,
    NeedsMap,
    as_flags,
    id_text,
    label_or_none,
    mapped_values,
    may_be_text,
    own_fields,
    page_or_none,
    read_record,
    score_in,
)
from ..readers.values import as_text
from .adapters import is_a, opensearch, read_hit, sql
from .adapters.documents import MADE_ID, document_hit, made_id

HIT_FIELDS = ("id", "score", "text", "doc", "collection", "page")
_HIT_FIELD_SET = frozenset(HIT_FIELDS)
_values_of = attrgetter(*HIT_FIELDS)
_values_in = itemgetter(*HIT_FIELDS)
# No adapter is asked about these.
_PLAIN_TYPES = frozenset({Hit, dict, tuple, list, str, int})
_ID_TYPES = (str, bytes, numbers.Number, uuid.UUID, PathLike)
_NAME_THE_COLUMNS = 'return the cursor itself, or mappings such as {"id": ..., "text": ..., "score": ...}'
_NAME_OF_AN_ID = re.compile(r"(_|chunk_?|passage_?|doc_?|document_?)?id")
_OTHER_TEXTS = ("title", "query", "question")
# Keys of a hit's metadata: the user has said that none of its fields is its text; it came with no id.
_NO_TEXT = "_no_text"
_NO_ID = "_no_id"


def to_hits(items: Sequence[Any], k: int, paths: FieldPaths = NO_PATHS) -> list[Hit]:
    """The hit of each item. One past the first k is left out if it cannot be read."""
    paths = paths and _paths_in_a_hit(paths)
    hits = []
    for rank, item in enumerate(items, 1):
        try:
            hits.append(to_hit(item, paths))
        except InputError as error:
            if rank <= k:
                # The class is kept, since a NeedsMap is caught to propose a map.
                raise type(error)(f"hit {rank} {error}") from None
    if items and paths and (unmatched := unmatched_paths(items, paths)):
        raise NeedsMap(f"no hit has a {unmatched[0]} at {paths[unmatched[0]]!r}")
    return hits


def unmatched_paths(items: Sequence[Any], paths: FieldPaths) -> list[str]:
    """The keys of the map whose paths match in none of the items."""
    unmatched = _paths_in_a_hit(paths)
    for item in items:
        if not unmatched:
            break
        for ours, value in mapped_values(item, _named(_fields_of(item), paths), unmatched).items():
            # A hit may well be on no page, but one that was ranked has a score.
            if value is not None or ours in ("doc", "page", "collection") or not paths[ours]:
                del unmatched[ours]
    return list(unmatched)


def to_hit(item: Any, paths: FieldPaths = NO_PATHS) -> Hit:
    """The hit of an id, a pair with a score, a mapping, a row, an object, or anything that an adapter reads."""
    kind = type(item)
    if not paths and (kind is str or kind is int):
        return Hit(str(item) if kind is int else _id(item))
    if not paths and kind is tuple and len(item) == 2 and type(item[0]) in (str, int):
        id = _id(item[0])
        return Hit(id, _score(item[1], id))
    fields = _fields_of(item)
    if not paths and isinstance(fields, Hit):
        return _hit(_values_of(fields), fields.metadata, fields.explanation)
    fields = _named(fields, paths)
    if not paths:
        return _from_fields(fields, {})
    mapped = dict.fromkeys(paths) | mapped_values(item, fields, paths)
    for ours in ("id", "text"):
        if paths.get(ours) and mapped[ours] is None:
            raise NeedsMap(f"has no {ours} at {paths[ours]!r}")
    if "distance" in mapped and not paths.get("score"):
        distance = _score(mapped.pop("distance"), paths["distance"])
        mapped["score"] = None if distance is None else 0.0 - distance
    return _from_fields({**fields, _NO_TEXT: True} if paths.get("text") == "" else fields, mapped)


def passage_fields(item: Any) -> Mapping[str, Any]:
    """The fields of a record that a corpus function gave, which may be whatever a hit is, or an (id, text) pair."""
    if is_a(item, "llama_index.BaseNode"):
        return document_hit(item.node_id, item.get_content(), item.metadata, None, item.ref_doc_id)
    fields = _fields_of(item)
    if isinstance(fields, Mapping | Hit):
        return _named(fields)
    if isinstance(fields, tuple | list) and len(fields) == 2 and isinstance(fields[1], str | None):
        return {"id": fields[0], "text": fields[1]}
    remedy = f"give a cursor, whose columns have names, (id, text) pairs, or mappings such as {EXAMPLE}"
    raise ReplyError(f"it is {excerpt(repr(item), 60)}; {remedy}")


def unread_field_error(case: Case, hits: Sequence[Hit], corpus: Corpus | None) -> str | None:
    """The error for a case that cannot be scored, since the id or the text that it needs may be in an unread field."""
    made = next((hit for hit in hits if _NO_ID in hit.metadata), None)
    name = made and _unmatchable_id(case, made, corpus)
    if name:
        remedy = "name one of its fields id, in SQL with AS id, or give --rag-hit id=PATH"
        return one_line(f"hit {hits.index(made) + 1} has no id, and the case names the id {name!r}; {remedy}")
    if corpus and hits and hits[0].text is None and hits[0].id not in corpus.by_id and hits[0].id in corpus.texts:
        return "hit 1 has a passage's text as its id; give --rag-hit text=. for a list of texts, or else their path"
    if corpus is None or not case.has_quotes:
        return None
    for rank, hit in enumerate(hits, 1):
        field = unread_field(hit, corpus.by_id[hit.id]) if hit.id in corpus.by_id else None
        if field is not None:
            return one_line(
                f"hit {rank} ({hit.id}) has no text, and its field {field!r} is not in the corpus; "
                f"give {as_flags({'text': field})} to score that, or --rag-hit text= to score the corpus's"
            )
    return None


def unread_field(hit: Hit, passage: Passage) -> str | None:
    """A field that may be the text of a hit that has none, and that its passage in the corpus does not account for."""
    if hit.text is not None or not hit.metadata or _NO_TEXT in hit.metadata:
        return None
    texts = {
        name: text for name, text in _texts_in(hit.metadata) if name not in _OTHER_TEXTS and may_be_text(name, text)
    }
    if not texts or any(text.split() in (passage.text.split(), passage.content.split()) for text in texts.values()):
        return None
    known = {hit.id, hit.doc, hit.collection, passage.title, passage.doc}
    known.update(text for _, text in _texts_in(passage.metadata))
    return next((name for name, text in texts.items() if text not in known), None)


def _paths_in_a_hit(paths: FieldPaths) -> dict[str, str]:
    return {ours: path for ours, path in paths.items() if ours in HIT_FIELDS or ours == "distance"}


def _fields_of(item: Any) -> Any:
    """The item's fields by name, if it has names for them. If not, the item itself."""
    if type(item) not in _PLAIN_TYPES:
        item = read_hit(item)
    if type(item) not in _PLAIN_TYPES and not isinstance(item, Mapping | Hit):
        item = _attributes(item)
    if isinstance(item, Mapping) and opensearch.is_hit(item):
        return opensearch.hit_fields(item)
    return item


def _attributes(item: Any) -> Any:
    row = sql.row_fields(item)
    if getattr(item, "id", None) is None:
        # A named pair may be a whole hit and its score.
        if row is not None and isinstance(item, tuple) and len(item) == 2 and not isinstance(item[0], _ID_TYPES):
            return tuple(item)
        if row is not None:
            return row
        if isinstance(item, (*_ID_TYPES, tuple, list)) or item is None:
            return item
    fields = {**own_fields(item), **(row or {})}
    # Any of these may be a property.
    for name in (*HIT_FIELDS, "metadata", *ID_NAMES, *TEXT_NAMES):
        if fields.get(name) is None:
            value = getattr(item, name, None)
            if value is not None and not callable(value):
                fields[name] = value
    return fields


def _named(fields: Any, paths: FieldPaths = NO_PATHS) -> Mapping[str, Any]:
    """An item's fields by name. Unless the map says otherwise, a value is an id, and a pair is a hit and its score."""
    if type(fields) is dict or isinstance(fields, Mapping):
        return fields
    if isinstance(fields, Hit):
        return dict(zip(HIT_FIELDS, _values_of(fields), strict=True), metadata=fields.metadata)
    if not isinstance(fields, tuple | list):
        return {} if "." in paths.values() else {"id": fields if "id" in paths else _id(fields)}
    if "0" in paths.values() or not fields:
        return {}
    first = _named(_fields_of(fields[0]), paths)
    if len(fields) == 1 or any(path[:1].isdecimal() for path in paths.values()):
        return first
    shown = excerpt(repr(fields), 60)
    if len(fields) != 2:
        raise NeedsMap(f"is {shown}, whose {len(fields)} values have no names; {_NAME_THE_COLUMNS}")
    if isinstance(fields, list) and type(fields[0]) is type(fields[1]):
        raise NeedsMap(f"is {shown}, which may be two hits, or a hit and its score; for that, return a tuple")
    return {**first, "score": fields[1]}


def _from_fields(fields: Mapping[str, Any], mapped: Mapping[str, Any]) -> Hit:
    id, score, text, doc, collection, page = map(fields.get, HIT_FIELDS)
    has_other_text = text is not None and not isinstance(text, str)
    if id is not None and not mapped and not has_other_text and _HIT_FIELD_SET.issuperset(fields):
        return _hit((id, score, text, doc, collection, page))
    ours, metadata = read_record({**fields, "text": None} if has_other_text else fields, _HIT_FIELD_SET, mapped)
    if has_other_text:
        # A list or bytes stays among the other fields, so that the corpus's text is not scored in its place.
        metadata["text"] = text
    if ours["score"] is None and "score" not in mapped:
        ours["score"] = score_in(fields)
    if doc is None and ours["doc"] is not None and "doc" not in mapped:
        # A field such as `source` may be a URL or a key, so the corpus's name for the document counts too.
        metadata.setdefault(ALL_DOCS, [ours["doc"]])
    if score is None and doc is None and ours["text"] is None and not mapped.keys() & {"id", "text"}:
        _refuse_envelope(metadata)
    if ours["id"] is None:
        ours["id"] = _made_id(ours)
        metadata[_NO_ID] = True
    return _hit(_values_in(ours), metadata)


def _refuse_envelope(metadata: Mapping[str, Any]) -> None:
    """Raise NeedsMap if the passage seems to be nested in a record that has an `id` and a `source` of its own."""
    for name, inner in metadata.items():
        if isinstance(inner, Mapping):
            for key in inner:
                if key in TEXT_NAMES or (ALL_DOCS in metadata and _NAME_OF_AN_ID.fullmatch(str(key))):
                    raise NeedsMap(f"has no text of its own, and {one_line(name)}.{key} may be the passage's")


def _made_id(ours: Mapping[str, Any]) -> str:
    doc = label_or_none(ours["doc"])
    if ours["text"]:
        return made_id(doc, ours["text"])
    if doc is None:
        raise NeedsMap("has no id, text or doc under a usual name")
    page = page_or_none(ours["page"])
    return doc if page is None else f"{doc}#page={page}"


def _hit(values: Sequence[Any], metadata: Mapping[str, Any] | None = None, explanation: Any = None) -> Hit:
    """A hit of the values of HIT_FIELDS, each checked and given its type."""
    id, score, text, doc, collection, page = values
    name = _id(id)
    text = as_text(text, "text") if isinstance(text, str) else None
    labels = label_or_none(doc), label_or_none(collection)
    return Hit(name, _score(score, name), text, *labels, explanation, page_or_none(page), metadata)


def _id(value: object) -> str:
    if type(value) is str and value.isascii() and value.strip():
        return value
    try:
        return id_text(value, "id")
    except InputError:
        forms = "an id, an (id, score) pair, or a mapping or object with id"
        raise NeedsMap(f"is {excerpt(repr(value), 60)}; a hit is {forms}") from None


def _score(value: Any, id: str) -> float | None:
    if value is None:
        return None
    try:
        score = float(value)
    except (TypeError, ValueError, OverflowError):
        remedy = "a score is a number"
        if isinstance(value, str):
            remedy += f"; if this is something else, {_NAME_THE_COLUMNS}"
        raise ReplyError(f"({one_line(id)}) has the score {excerpt(repr(value), 40)}; {remedy}") from None
    if math.isnan(score):
        remedy = "look for a zero vector or 0/0"
        raise ReplyError(f"({one_line(id)}) has the score NaN, so its rank means nothing; {remedy}")
    return score


def _unmatchable_id(case: Case, hit: Hit, corpus: Corpus | None) -> str | None:
    """An id that the case names, and that no hit could get if its id is made as this one's was."""
    ids = [leaf.id for entry in case.gold for leaf in entry.leaves() if leaf.id]
    for name in case.forbidden:
        # It may name a document, unless the corpus shows that it is a passage of one.
        if hit.doc is None or (corpus and name in corpus.by_id and corpus.by_id[name].doc not in (None, name)):
            ids.append(name)
    if hit.text:
        return next((id for id in ids if not MADE_ID.search(id)), None)
    # The hit goes by its document, which may well be a passage's id.
    if corpus is None or hit.id in corpus.by_id:
        return None
    return next((id for id in ids if id in corpus.by_id), None)


def _texts_in(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each text in nested fields, with its dotted path."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _texts_in(inner, f"{path}.{name}" if path else str(name))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts_in(inner, path)
