"""What a corpus function returned, as a corpus. Its rows are read as hits are, so that the two agree."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..adapters.documents import document_hit
from ..adapters.opensearch import body_of
from ..adapters.replies import Rows
from ..adapters.wrapping import is_a
from ..errors import InputError, Problems
from ..model.corpus import Corpus, Passage
from ..model.hits import Hit
from ..readers.corpus import parse_passage
from ..readers.field_names import TEXT_NAMES
from ..readers.in_memory import rows_if_table
from ..text.wording import clip, count, excerpt, first_few
from .hit_reading import fields_of, hit_from
from .replies import awaited, check_succeeded, rows_of

_EXAMPLE = '{"id": "a", "text": "..."}'


def corpus_in(returned: Any) -> Corpus:
    """From passages, rows or a store's reply, or from a series of pages that are any of these."""
    pages = _Pages()
    problems = Problems()
    passages: dict[str, Passage] = {}
    for number, item in enumerate(pages.items(returned), 1):
        try:
            passage = _passage(item)
            if passage.id in passages:
                raise InputError(f"has the id {passage.id!r} of an earlier one; make ids unique, and page in order")
        except InputError as error:
            # A store's rows are alike, and so would their errors be.
            if not passages:
                raise InputError(f"passage {number} {error}") from None
            problems.add(f"passage {number}", error)
        else:
            passages[passage.id] = passage
    problems.raise_any()
    pages.check_whole(len(passages))
    if not passages:
        raise InputError("it gave no passages; is the store filled, and is it the right one?")
    if not any(passage.text for passage in passages.values()):
        raise InputError("every passage's text is empty; fetch the text from where it is kept")
    return Corpus(passages.values())


class _Pages:
    """Reads a store's replies, and knows if they say that the store has more."""

    def __init__(self) -> None:
        self._total = 0
        self._has_more = False

    def items(self, returned: Any) -> Iterator[Any]:
        """The rows of one reply, or of each in a series."""
        rows = self._rows(returned)
        if rows is not None:
            yield from rows
            return
        series = rows_if_table(awaited(returned))
        if isinstance(series, str | bytes | Mapping) or not isinstance(series, Iterable):
            raise InputError(f"it returned {excerpt(repr(series), 60)}; return or yield passages, such as {_EXAMPLE}")
        for item in series:
            rows = self._rows(item)
            if rows is None:
                rows = _rows_of_batch(item)
            yield from rows

    def check_whole(self, found: int) -> None:
        """Raise InputError if only a part was read. Checks would take the rest for stale or unknown."""
        if self._has_more:
            raise InputError(f"the store has a further page after {count(found, 'passage')}; yield every page")
        if self._total > found:
            raise InputError(f"the store has {self._total:,} passages, and it gave {found:,}; yield every page")

    def _rows(self, value: Any) -> Iterable[Any] | None:
        value = body_of(value)
        if isinstance(value, Passage) or _is_record(value):
            return None
        check_succeeded(value)
        rows = rows_of(value)
        if rows is None and isinstance(value, Mapping):
            rows = _json_page(value)
        if rows is not None:
            self._total = max(self._total, rows.total or 0)
            self._has_more = bool(rows.has_more)
            return rows.items
        return None


def _rows_of_batch(item: Any) -> Iterable[Any]:
    """The rows of a table or a list of rows. Anything else is one row."""
    if hasattr(item, "columns"):
        item = rows_if_table(item)
    # A row that is a list starts with its id.
    if type(item) is list and not (item and isinstance(item[0], str | int | uuid.UUID)):
        return item
    return [item]


def _is_record(value: object) -> bool:
    """A record's own fields may have any names, such as `error` or `ids`."""
    return isinstance(value, Mapping) and ("id" in value or "_id" in value)


def _json_page(page: Mapping[str, Any]) -> Rows | None:
    # As Meilisearch gives documents, and the hits of a search.
    for key in ("results", "hits"):
        if isinstance(page.get(key), list):
            total = page.get("total") or page.get("totalHits")
            if not isinstance(total, int):
                total = None
            return Rows(page[key], total)
    return None


def _passage(item: Any) -> Passage:
    if isinstance(item, Passage):
        try:
            return parse_passage(item.to_json() | {"metadata": item.metadata})
        except InputError as error:
            raise InputError(f"cannot be read: {error}") from None
    fields = _fields(item)
    hit = hit_from({**fields, "score": None})
    metadata = dict(hit.metadata)
    if hit.text is None and not any(name in fields for name in TEXT_NAMES):
        found = first_few(["id", *metadata], 12)
        raise InputError(f"({clip(hit.id, 40)}) has no text (its fields are {found}); fetch it, and name it text")
    title = None
    # A title among the metadata is most often the file's, and is not indexed with the text.
    if isinstance(fields.get("title"), str):
        title = metadata.pop("title") or None
    return Passage(hit.id, hit.text or "", title, hit.doc, hit.collection, hit.page, metadata)


def _fields(item: Any) -> Mapping[str, Any]:
    fields = fields_of(item)
    if isinstance(fields, Mapping):
        return fields
    if isinstance(fields, Hit):
        return {name: getattr(fields, name) for name in ("id", "text", "doc", "collection", "page", "metadata")}
    if is_a(item, "llama_index.BaseNode"):
        return document_hit(item.node_id, item.get_content(), item.metadata, None, item.ref_doc_id)
    if isinstance(fields, tuple | list) and len(fields) == 2 and isinstance(fields[1], str | None):
        return {"id": fields[0], "text": fields[1]}
    remedy = f"give a cursor, whose columns have names, (id, text) pairs, or mappings such as {_EXAMPLE}"
    raise InputError(f"is {excerpt(repr(item), 60)}; {remedy}")
