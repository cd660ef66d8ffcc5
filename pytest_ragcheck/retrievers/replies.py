"""Finding the rows in what a function returned: the hits of a search, the rankings of a batch, or a corpus's pages.

Rows come from a plain series, from a reply that an adapter knows, from under "hits", or from where `[hits] list` says.
No other object is iterated: many iterate over their fields' names, or over one page of many.
"""

import itertools
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping, MappingView, Sequence
from typing import Any

from ..core.corpus import Corpus
from ..core.errors import ReplyError
from ..core.wording import as_lines, count, first_few
from ..readers.corpus import EXAMPLE
from ..readers.field_paths import (
    ID_NAMES,
    ITSELF,
    FieldPaths,
    NeedsMap,
    outline,
)
from ..readers.in_memory import rows_if_table
from ..readers.paths import unpacked, values_at
from .adapters import opensearch, sql, stores
from .adapters.stores import Rows, only_ranking
from .failures import TRACES, check_succeeded

# The keys of a page of JSON, such as Meilisearch's. Any other may say that there are more pages.
_TOTALS = ("total", "totalHits", "estimatedTotalHits", "found", "count")
_PAGE_KEYS = ("limit", "offset", "page", "hitsPerPage", "totalPages", "query", "processingTimeMs", "requestUid")


def hits_in(reply: Any, paths: FieldPaths, is_strict: bool = True) -> Iterable[Any]:
    """The items of a ranking. Unless `is_strict`, as for a branch, the map need not match."""
    if type(reply) is list and not paths:
        return reply
    if type(reply) is dict and not paths and type(reply.get("hits")) is list and reply.keys() <= {"hits", *TRACES}:
        return list(reply["hits"])
    path = paths.get("list")
    layers = _layers(reply, path)
    check_succeeded(layers, paths, is_strict)
    reply = layers[-1]
    items = _list_at(reply, path) if path else None
    if items is not None:
        return items
    if path and is_strict:
        raise NeedsMap(f"the reply has no list at {path!r}")
    rows = _rows_of(reply)
    if rows is not None:
        return rows.items
    items = _series_of(reply)
    # The second is hits with something beside them, such as their scores or their number.
    if items is None or (type(reply) is tuple and reply and type(reply[0]) is list):
        raise NeedsMap(f"the retriever returned {_kind(reply)}, which is not a list of hits or a reply that is known")
    return items


def rankings_of(returned: Any) -> list[Any]:
    """What search_batch returned, as one value for each query that `read_response` can read."""
    returned = opensearch.body_of(returned)
    for adapter in (opensearch, stores):
        rankings: list[Any] | None = adapter.split_batch(returned)
        if rankings is not None:
            return rankings
    if type(returned).__module__ == "numpy":
        return list(returned)
    series = None if sql.is_cursor(returned) else _series_of(returned)
    if series is None:
        check_succeeded([returned])
        # Meilisearch's multi-search. Anything else can only be the reply to one query.
        results = returned.get("results") if isinstance(returned, Mapping) and "hits" not in returned else None
        return results if isinstance(results, list) else [returned]
    rankings = list(series)
    cursors = [id(ranking) for ranking in rankings if sql.is_cursor(ranking)]
    if len(set(cursors)) < len(cursors):
        raise ReplyError("search_batch returned one cursor for several queries; use a cursor for each, or fetchall()")
    return rankings


def records_in(returned: Any) -> Iterator[Any]:
    """The records of a corpus function's every page. If the store has more, that raises: they would seem stale."""
    found = total = 0
    has_more = False
    for page in _pages(returned):
        total = max(total, page.total or 0)
        has_more = bool(page.has_more)
        for record in page.items:
            found += 1
            yield record
    if has_more:
        raise ReplyError(f"the store has a further page after {count(found, 'passage')}; yield every page")
    if total > found:
        raise ReplyError(f"the store has {total:,} passages, and it gave {found:,}; yield every page")


def _layers(reply: Any, path: str | None) -> list[Any]:
    """The reply, and each that it wraps, down to the one that has the hits or the list at `path`."""
    reply = opensearch.body_of(reply)
    if not isinstance(reply, Mapping) or (any(values_at(reply, path)) if path else opensearch.read_reply(reply)):
        return [reply]
    responses = opensearch.split_batch(reply)
    if responses is not None:
        return [reply, *_layers(only_ranking(responses, "the response to msearch"), path)]
    # The second is OpenSearch's form, with no sign that a search was made.
    if "hits" not in reply or (isinstance(reply["hits"], Mapping) and reply["hits"].keys() == {"hits"}):
        return [reply]
    return [reply, *_layers(reply["hits"], path)]


def _list_at(reply: Any, path: str) -> Iterable[Any] | None:
    """The items of the list at a path, or of each in turn if the path goes through a list. None if there is none."""
    if path == ITSELF:
        return reply if isinstance(reply, Iterable) and not isinstance(reply, str | bytes | Mapping) else None
    found = [_series_of(unpacked(each.value)) for each in values_at(reply, path)]
    lists = [items for items in found if items is not None]
    if lists:
        return itertools.chain.from_iterable(lists)
    # An empty list of groups is an empty ranking.
    outer = path.rpartition(".")[0]
    if outer and any(isinstance(each.value, list) and not each.value for each in values_at(reply, outer)):
        return []
    return None


def _rows_of(reply: Any) -> Rows | None:
    """The rows of a cursor, or of a reply that an adapter knows. None for anything else."""
    if sql.is_cursor(reply):
        sql.check_executed(reply)
        return Rows(sql.named_rows(reply, _awaited(reply)))
    return opensearch.read_reply(reply) or stores.read_reply(reply)


def _series_of(value: Any) -> Iterable[Any] | None:
    """The items of a list, a tuple, an iterator, a view of a dict, an array or a table. None for anything else."""
    if isinstance(value, AsyncIterator):
        value = _awaited(value)
    value = rows_if_table(value)
    if isinstance(value, str | bytes) or hasattr(type(value), "_fields"):
        return None
    is_array = type(value).__module__ == "numpy" and value.ndim == 1
    if is_array or isinstance(value, Sequence | Iterator | MappingView):
        items: Iterable[Any] = value
        return items
    return None


def _pages(returned: Any) -> Iterator[Rows]:
    page = _page(returned)
    if page is not None:
        yield page
        return
    series = returned if isinstance(returned, Corpus | set | frozenset) else _series_of(returned)
    if series is None:
        check_succeeded([returned])
        problem = f"it returned {_kind(returned)}, which is not a list of passages, and may be one page of many"
        remedy = f"return or yield the passages of every page, such as {EXAMPLE}"
        raise ReplyError(as_lines([problem, *outline(returned), remedy]))
    for item in series:
        rows: Any = rows_if_table(item) if hasattr(type(item), "columns") else item
        # A row that is a list starts with its id.
        is_batch = type(rows) is list and not (rows and isinstance(rows[0], str | int | uuid.UUID))
        yield Rows(rows) if is_batch else _page(item) or Rows([item])


def _page(value: Any) -> Rows | None:
    """The rows of a store's reply. None for anything else, such as a record, whose fields may have any names."""
    value = opensearch.body_of(value)
    if isinstance(value, Mapping) and any(name in value for name in ID_NAMES):
        return None
    rows = _rows_of(value)
    keys = [key for key in ("results", "hits") if isinstance(value, Mapping) and isinstance(value.get(key), list)]
    if rows is not None or keys:
        check_succeeded([value])
    if rows is not None or not keys:
        return rows
    unknown = [key for key in value if key not in (keys[0], *_TOTALS, *_PAGE_KEYS) and value[key]]
    if unknown:
        remedy = f"yield from the {keys[0]} of every page"
        raise ReplyError(f"a page has {first_few(unknown)}, which may say that there are more; {remedy}")
    return Rows(value[keys[0]], max((value[key] for key in _TOTALS if isinstance(value.get(key), int)), default=None))


def _kind(value: object) -> str:
    return "None" if value is None else f"an object of type {type(value).__name__}"


def _awaited(items: Any) -> Any:
    """The items of something that only `async for` can read, such as an async cursor; anything else as it is."""
    if isinstance(items, AsyncIterable) and not isinstance(items, Iterable):
        from .loop import resolve

        return resolve(items)
    return items
