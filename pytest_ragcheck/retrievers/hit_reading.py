"""One item of a ranking as a hit, and whether a hit has what its case needs.

An item is read by the map `[hits]` where that speaks, and otherwise by the usual names. The corpus supplies the text of
a hit that has none. It must not stand in for text that the retriever did return under another name, which may be
another chunk, a snippet or an error page.
"""

import math
import numbers
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from ..adapters import opensearch, read_hit, sql
from ..adapters.documents import MADE_ID, made_id
from ..errors import InputError
from ..model.cases import Case
from ..model.corpus import Corpus, Passage
from ..model.hits import ALL_DOCS, Hit
from ..readers.field_names import (
    ID_NAMES,
    TEXT_NAMES,
    id_text,
    label_or_none,
    page_or_none,
    read_record,
    score_in,
)
from ..readers.field_paths import (
    FEWEST_WORDS_OF_A_TEXT,
    ITSELF,
    NAME_OF_A_TEXT,
    FieldPaths,
    NeedsMap,
    as_flags,
    mapped_values,
    own_fields,
)
from ..readers.values import as_text, key_of
from ..text.folding import spaced_words
from ..text.wording import excerpt, one_line

HIT_FIELDS = ("id", "score", "text", "doc", "collection", "page")
_HIT_FIELD_SET = frozenset(HIT_FIELDS)
# No adapter is asked about these.
_PLAIN_TYPES = frozenset({Hit, dict, tuple, list, str, int})
_ID_TYPES = (str, numbers.Number, uuid.UUID, PathLike)
_NAME_THE_COLUMNS = 'return the cursor itself, or mappings such as {"id": ..., "text": ..., "score": ...}'
_NAME_OF_AN_ID = re.compile(r"(_|chunk_?|passage_?|doc_?|document_?)?id")
_OTHER_TEXTS = ("title", "query", "question")
# Keys of a hit's metadata: the user has said that none of its fields is its text; it came with no id.
_NO_TEXT = "_no_text"
_NO_ID = "_no_id"


def to_hit(item: Any) -> Hit:
    """From an id, a pair with a score, a mapping, a row, an object, or anything that an adapter reads."""
    kind = type(item)
    if kind is str and item.isascii() and item.strip():
        return Hit(item)
    if kind is int:
        return Hit(str(item))
    if kind is tuple and len(item) == 2 and type(item[0]) in (str, int):
        id = _id(item[0])
        return Hit(id, _score(item[1], id))
    fields = fields_of(item)
    if isinstance(fields, Hit):
        return _hit(
            fields.id,
            fields.score,
            fields.text,
            fields.doc,
            fields.collection,
            fields.page,
            fields.metadata,
            fields.explanation,
        )
    return _from_fields(_named(fields), {})


def to_mapped_hit(item: Any, paths: FieldPaths, is_strict: bool) -> tuple[Hit, dict[str, Any]]:
    """The hit that a map makes of an item, and what its paths found. If `is_strict`, its id and text must match."""
    is_by_position = any(path == ITSELF or path.partition(".")[0].isdecimal() for path in paths.values())
    fields = fields_of(item)
    if is_by_position and not isinstance(fields, Mapping):
        fields = {}
    fields = _named(fields)
    found = mapped_values(item, fields, paths)
    mapped = dict(found)
    if is_strict:
        for ours in ("id", "text"):
            if paths.get(ours) and found.get(ours) is None:
                raise NeedsMap(f"has no {ours} at {paths[ours]!r}")
        mapped = dict.fromkeys(paths) | found
    if "distance" in mapped and not paths.get("score"):
        distance = _score(mapped.pop("distance"), paths["distance"])
        mapped["score"] = None if distance is None else 0.0 - distance
    hit = _from_fields(fields, mapped)
    if paths.get("text") == "":
        hit = replace(hit, metadata={**hit.metadata, _NO_TEXT: True})
    return hit, found


def fields_of(item: Any) -> Any:
    """The item's fields by name, if it has names for them. If not, the item itself."""
    if type(item) not in _PLAIN_TYPES:
        item = read_hit(item)
    if type(item) not in _PLAIN_TYPES and not isinstance(item, Mapping | Hit):
        item = _attributes(item)
    if isinstance(item, Mapping) and opensearch.is_hit(item):
        return opensearch.hit_fields(item)
    return item


def _attributes(item: Any) -> Any:
    if type(item).__module__ == "numpy" and not item.dtype.names:
        return item
    row = sql.row_fields(item)
    if getattr(item, "id", None) is None:
        # A named pair may hold a whole hit and its score.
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


def _named(fields: Any) -> Mapping[str, Any]:
    """The fields of what `fields_of` gave. A bare value is an id, and a bare pair is a hit and its score."""
    if type(fields) is dict or isinstance(fields, Mapping):
        return fields
    if isinstance(fields, Hit):
        return {name: getattr(fields, name) for name in (*HIT_FIELDS, "metadata")}
    if not isinstance(fields, tuple | list):
        return {"id": _id(fields)}
    if len(fields) == 1:
        return _named(fields_of(fields[0]))
    shown = excerpt(repr(fields), 60)
    if len(fields) != 2:
        raise NeedsMap(f"is {shown}, whose {len(fields)} values have no names; {_NAME_THE_COLUMNS}")
    if isinstance(fields, list) and type(fields[0]) is type(fields[1]):
        raise NeedsMap(f"is {shown}, which may be two hits, or a hit and its score; for that, return a tuple")
    return {**_named(fields_of(fields[0])), "score": fields[1]}


def _from_fields(fields: Mapping[str, Any], mapped: Mapping[str, Any]) -> Hit:
    id, score, text, doc, collection, page = map(fields.get, HIT_FIELDS)
    has_other_text = text is not None and not isinstance(text, str)
    if id is not None and not mapped and not has_other_text and _HIT_FIELD_SET.issuperset(fields):
        return _hit(id, score, text, doc, collection, page, None)
    ours, metadata = read_record({**fields, "text": None} if has_other_text else fields, _HIT_FIELD_SET, mapped)
    if has_other_text:
        # A list or bytes stays among the other fields, so that the corpus's text is not scored in its place.
        metadata["text"] = text
    if ours["score"] is None and "score" not in mapped:
        ours["score"] = score_in(fields)
    if doc is None and ours["doc"] is not None and "doc" not in mapped:
        # A field such as `source` may hold a URL or a key, so the corpus's name for the document counts too.
        metadata.setdefault(ALL_DOCS, [ours["doc"]])
    if score is None and doc is None and ours["text"] is None and not mapped.keys() & {"id", "text"}:
        _refuse_envelope(metadata)
    if ours["id"] is None:
        ours["id"] = _made_id(ours)
        metadata[_NO_ID] = True
    return _hit(ours["id"], ours["score"], ours["text"], ours["doc"], ours["collection"], ours["page"], metadata)


def _refuse_envelope(metadata: Mapping[str, Any]) -> None:
    """Some stores wrap the passage in a record with an `id` and a `source` of their own."""
    for name, inner in metadata.items():
        if isinstance(inner, Mapping):
            for key in inner:
                if key in TEXT_NAMES or _NAME_OF_AN_ID.fullmatch(str(key)):
                    raise NeedsMap(f"has no text of its own, and {one_line(name)}.{key} may be the passage's")


def _made_id(ours: Mapping[str, Any]) -> str:
    doc = label_or_none(ours["doc"])
    if ours["text"]:
        return made_id(doc, ours["text"])
    if doc is None:
        raise NeedsMap("has no id, text or doc under a usual name")
    page = page_or_none(ours["page"])
    return doc if page is None else f"{doc}#page={page}"


def _hit(
    id: object,
    score: object,
    text: object,
    doc: object,
    collection: object,
    page: object,
    metadata: Mapping[str, Any] | None,
    explanation: Mapping[str, Any] | None = None,
) -> Hit:
    """A hit of these values, each checked and given its type."""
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
        raise InputError(f"({one_line(id)}) has the score {excerpt(repr(value), 40)}; {remedy}") from None
    if math.isnan(score):
        raise InputError(
            f"({one_line(id)}) has the score NaN, so its rank means nothing; look for a zero vector or 0/0"
        )
    return score


def unread_field_error(case: Case, hits: Sequence[Hit], corpus: Corpus | None) -> str | None:
    """The error for a case that cannot be scored, since the id or the text that it needs may be in an unread field."""
    if hits and _NO_ID in hits[0].metadata:
        name = _unmatchable_id(case, hits[0], corpus)
        if name is not None:
            remedy = "name one of its fields id, in SQL with AS id, or give --rag-hit id=PATH"
            return one_line(f"hit 1 has no id, and the case names the id {name!r}; {remedy}")
    if corpus is None or not case.has_quotes:
        return None
    for rank, hit in enumerate(hits, 1):
        field = unread_field(hit, corpus.by_id[hit.id]) if hit.id in corpus.by_id else None
        if field is not None:
            return one_line(
                f"hit {rank} ({hit.id}) has no text, and its field {field!r} is not in the corpus; "
                f"give {as_flags({'text': field}, '--rag-hit')} to score that, or --rag-hit text= to score the corpus's"
            )
    return None


def _unmatchable_id(case: Case, hit: Hit, corpus: Corpus | None) -> str | None:
    """An id that the case names, and that no hit could get if its id is made as this one's was."""
    ids = [leaf.id for entry in case.gold for leaf in entry.leaves() if leaf.id]
    if hit.doc is None:
        ids += case.forbidden
    if hit.text:
        return next((id for id in ids if not MADE_ID.search(id)), None)
    # The hit goes by its document, which may well be a passage's id.
    if corpus is None or hit.id in corpus.by_id:
        return None
    return next((id for id in ids if id in corpus.by_id), None)


def unread_field(hit: Hit, passage: Passage) -> str | None:
    """A field that may be the text of a hit that has none, and that its passage in the corpus does not account for."""
    if hit.text is not None or not hit.metadata or _NO_TEXT in hit.metadata:
        return None
    texts = {name: text for name, text in _texts_in(hit.metadata) if _may_be_text(name, text)}
    if not texts or any(text.split() in (passage.text.split(), passage.content.split()) for text in texts.values()):
        return None
    known = {hit.id, hit.doc, hit.collection, passage.title, passage.doc}
    known.update(text for _, text in _texts_in(passage.metadata))
    return next((name for name, text in texts.items() if text not in known), None)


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


def _may_be_text(name: str, value: str) -> bool:
    if name in _OTHER_TEXTS:
        return False
    if NAME_OF_A_TEXT.search(key_of(name)):
        return not value.isdigit()
    return spaced_words(value[:200]) >= FEWEST_WORDS_OF_A_TEXT
