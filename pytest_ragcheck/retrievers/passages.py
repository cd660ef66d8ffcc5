"""What a corpus function returned, as a corpus: its pages, and whether they were all there."""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..adapters.documents import document_hit
from ..adapters.opensearch import body_of
from ..adapters.replies import Rows
from ..adapters.wrapping import is_a
from ..errors import InputError
from ..model.corpus import Corpus
from ..model.hits import Hit
from ..readers.corpus import corpus_of_records
from ..readers.field_paths import NO_PATHS, FieldPaths, outline
from ..readers.in_memory import rows_if_table
from ..text.wording import as_lines, count, excerpt, first_few
from .hit_reading import fields_of
from .replies import check_succeeded, kind_of, rows_of, series_of, unknown_keys

_EXAMPLE = '{"id": "a", "text": "..."}'


def corpus_in(returned: Any, paths: FieldPaths = NO_PATHS) -> Corpus:
    """From passages, rows or a store's reply, or from a series of pages that are any of these."""
    return corpus_of_records(enumerate(_records(returned), 1), paths, fields_of=_fields)


def _records(returned: Any) -> Iterator[Any]:
    """The rows of every page. If the store says that it has more, that raises: checks would take them for stale."""
    found = total = 0
    has_more = False
    for page in _pages(returned):
        total = max(total, page.total or 0)
        has_more = bool(page.has_more)
        for record in page.items:
            found += 1
            yield record
    if has_more:
        raise InputError(f"the store has a further page after {count(found, 'passage')}; yield every page")
    if total > found:
        raise InputError(f"the store has {total:,} passages, and it gave {found:,}; yield every page")


def _pages(returned: Any) -> Iterator[Rows]:
    page = _page(returned)
    if page is not None:
        yield page
        return
    series = returned if isinstance(returned, Corpus | set | frozenset) else series_of(returned)
    if series is None:
        check_succeeded(returned)
        lines = [f"it returned {kind_of(returned)}, which is not a list of passages, and may be one page of many"]
        remedy = f"return or yield the passages of every page, such as {_EXAMPLE}"
        raise InputError(as_lines([*lines, *outline(returned), remedy]))
    for item in series:
        yield _page(item) or Rows(_rows_of_batch(item))


def _page(value: Any) -> Rows | None:
    """The rows of a store's reply. None for anything else, such as a record, whose fields may have any names."""
    value = body_of(value)
    if isinstance(value, Mapping) and ("id" in value or "_id" in value):
        return None
    rows = rows_of(value)
    if rows is None and isinstance(value, Mapping):
        rows = _json_page(value)
    if rows is not None:
        check_succeeded(value)
    return rows


def _json_page(page: Mapping[str, Any]) -> Rows | None:
    """Documents or hits as Meilisearch gives them."""
    totals = [page.get(key) for key in ("total", "totalHits", "estimatedTotalHits", "found", "count")]
    for key in ("results", "hits"):
        if isinstance(page.get(key), list):
            unknown = unknown_keys(page, [key])
            if unknown:
                remedy = f"yield from the {key} of every page"
                raise InputError(f"a page has {first_few(unknown)}, which may say that there are more; {remedy}")
            return Rows(page[key], max((total for total in totals if isinstance(total, int)), default=None))
    return None


def _rows_of_batch(item: Any) -> Iterable[Any]:
    """The rows of a table or a list of rows. Anything else is one row."""
    if hasattr(type(item), "columns"):
        item = rows_if_table(item)
    # A row that is a list starts with its id.
    if type(item) is list and not (item and isinstance(item[0], str | int | uuid.UUID)):
        return item
    return [item]


def _fields(item: Any) -> Mapping[str, Any]:
    if is_a(item, "llama_index.BaseNode"):
        return document_hit(item.node_id, item.get_content(), item.metadata, None, item.ref_doc_id)
    fields = fields_of(item)
    if isinstance(fields, Mapping):
        return fields
    if isinstance(fields, Hit):
        return {name: getattr(fields, name) for name in ("id", "text", "doc", "collection", "page", "metadata")}
    if isinstance(fields, tuple | list) and len(fields) == 2 and isinstance(fields[1], str | None):
        return {"id": fields[0], "text": fields[1]}
    remedy = f"give a cursor, whose columns have names, (id, text) pairs, or mappings such as {_EXAMPLE}"
    raise InputError(f"it is {excerpt(repr(item), 60)}; {remedy}")
