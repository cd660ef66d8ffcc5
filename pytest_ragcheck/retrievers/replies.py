"""Finding the rows in what a function returned: the hits of a search, the rankings of a batch, or a corpus's pages.

Rows come from a plain series, from a reply that an adapter knows, from under "hits", or from where `[hits] list` says.
No other object is iterated: many iterate over their fields' names, or over one page of many.

Whether a reply says that the search failed or is partial: where `[hits] error` points, or in plain words.

Such a reply would pass for a miss or an abstention. Where the words in a field's name mislead, a case fails with the
flag that sets it right.
"""

import itertools
import re
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping, MappingView, Sequence
from enum import Enum
from typing import Any

from ..core.corpus import Corpus
from ..core.errors import InputError, closest
from ..core.redaction import redact_options
from ..core.wording import as_lines, count, excerpt, first_few, one_line
from ..readers.corpus import EXAMPLE
from ..readers.field_paths import (
    ID_NAMES,
    ITSELF,
    NO_PATHS,
    FieldPaths,
    NeedsMap,
    as_flags,
    listed_paths,
    outline,
    own_fields,
    shown_key,
)
from ..readers.in_memory import rows_if_table
from ..readers.paths import is_empty, is_under, step, unpacked, values_at
from ..readers.values import key_of
from .adapters import chroma, faiss, opensearch, qdrant, sql
from .adapters.wrapping import Rows, only_ranking

TRACES = ("branches", "stages")


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({'|'.join(words.split())})(?![a-z])")


_FAILURE = _any_word(
    "err(ors?|msg|no)? exceptions? failed failures? warnings? partial incomplete truncated degraded dropped"
    " timed_?out timeout cutoff terminated exceeded"
)
# With a number, these name a setting.
_LIMIT = _any_word("timeout cutoff")
_OUTCOME = re.compile(r"(.*_)?(status|status_code|success|succeeded|healthy)|ok|code|(is_)?complete")
_SUCCESS = ("true", "ok", "success", "succeeded", "complete", "completed", "200", "200 ok")
_NOTHING = ("", "none", "nan", "false", "0", "0.0", "[]", "()", "{}")
_STATISTIC = _any_word(
    "took time ms latency elapsed duration total count found out_of max_score k pages? limit offset stats"
)
# These repeat the request or the passages, whose own names may be any words.
_ECHO = _any_word("query params request uid headers facets? aggregations highlighting spellcheck suggest profile")
_DEEPEST = 3


def check_succeeded(layers: Sequence[Any], paths: FieldPaths = NO_PATHS, is_strict: bool = True) -> None:
    """Raise InputError if a reply reports a failure, or has a key beside "hits" that may be one.

    `layers` are the reply and each that it wraps. If `is_strict`, an absent field fails `state != green`.
    """
    layers = list(map(opensearch.json_of, layers))
    described = listed_paths(paths, "ignore")
    for condition in listed_paths(paths, "error"):
        path, operator, expected = (*re.split(r"\s*(!?=)=?\s*", condition, maxsplit=1), "", "")[:3]
        values = [found.value for layer in layers for found in values_at(layer, path)]
        if not values and is_strict:
            for layer in layers:
                _check_spelling(layer, path, described)
            values = [None]
        for value in values:
            is_equal = _spelt(value) == expected.lower()
            if {"": _has_value(value), "=": is_equal, "!=": not is_equal}[operator]:
                raise InputError(_says(path, value))
        described.append(path)
    for layer in layers:
        is_wrapper = layer is not layers[-1]
        if isinstance(layer, Mapping):
            opensearch.check_shards(layer)
        for path, value in _bad_signs(layer, ("hits", *TRACES) if is_wrapper else TRACES):
            if not any(is_under(path, outer) for outer in described):
                raise InputError(f"{_says(path, value)}, or if that is no fault give {as_flags({'ignore': path})}")
        if is_wrapper and "hits" in layer:
            _refuse_unknown_keys(layer, described)
        elif paths.get("list") and isinstance(layer, Mapping):
            # A dead branch under a misspelt key would pass.
            near = {
                key: layer[key] for key in layer if isinstance(layer[key], Mapping) and closest(str(key), TRACES, 0.8)
            }
            _refuse_unknown_keys(near, [*described, paths["list"]])


def _check_spelling(reply: Any, path: str, ignored: Sequence[str]) -> None:
    """A whole reply may well lack the field that reports a failure. But then it has none of nearly that name."""
    for name in path.split("."):
        fields = own_fields(unpacked(reply))
        taken = step(fields, name)
        if taken is None:
            meant = closest(key_of(name), (key_of(str(key)) for key in fields if key not in ignored), 0.8)
            if meant:
                raise InputError(f"the reply has no {path!r}, which [hits] gives as its error; did you mean {meant!r}?")
            return
        reply = fields[taken[0]]


def _bad_signs(value: Any, skipped: Sequence[str] = (), outer: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The fields, outside of any list, whose names and values say that something went wrong."""
    if depth > _DEEPEST or isinstance(value, Iterator) or sql.is_cursor(value):
        return
    for key, inner in own_fields(unpacked(value)).items():
        name = key_of(str(key))
        if name in skipped or is_empty(inner):
            continue
        path = outer + shown_key(key)
        if _FAILURE.search(name):
            if _has_value(inner) and not (_LIMIT.search(name) and _spelt(inner)[0].isdigit()):
                yield path, inner
        elif _OUTCOME.fullmatch(name) and not isinstance(inner, Mapping):
            # A status of 0 is good, as an exit code is, and an `ok` of 0 is not.
            good = "0" if name.endswith(("status", "code")) else "1"
            if _spelt(inner).removesuffix(".0") not in (*_SUCCESS, good):
                yield path, inner
        elif not _ECHO.search(name):
            if isinstance(inner, str | Enum) and _FAILURE.fullmatch(_spelt(inner)):
                yield path, inner
            # Counts of shards, nodes or the like.
            if isinstance(inner, Mapping) and _has_lost_some(inner):
                yield path, inner
            yield from _bad_signs(inner, (), f"{path}.", depth + 1)


def _has_lost_some(counts: Mapping[str, Any]) -> bool:
    total, successful = counts.get("total"), counts.get("successful")
    return isinstance(total, int) and isinstance(successful, int) and successful < total


def _refuse_unknown_keys(reply: Mapping[Any, Any], described: Sequence[str]) -> None:
    unknown = {}
    for key, value in reply.items():
        name = key_of(str(key))
        if key in ("hits", *TRACES) or is_empty(value) or any(is_under(path, name) for path in described):
            continue
        is_statistic = _STATISTIC.search(name) and re.search(r"\d", str(value))
        is_echo = _ECHO.search(name) and not isinstance(value, bool)
        if not (is_statistic or is_echo or _FAILURE.search(name) or _OUTCOME.fullmatch(name)):
            unknown[shown_key(key)] = excerpt(repr(redact_options(value, name)), 40)
    if not unknown:
        return
    first = next(iter(unknown))
    meant = closest(first, TRACES)
    hint = f"did you mean {meant!r}? Or " if meant else ""
    found = first_few((f"{key} = {value}" for key, value in unknown.items()), 10)
    error, ignore = as_flags({"error": first}), as_flags({"ignore": ",".join(unknown)})
    remedy = f"give {error} if a value there means a failure, or {ignore} if it does not matter"
    raise InputError(one_line(f"beside its hits the reply has {found}, which is not read; {hint}{remedy}"))


def _spelt(value: object) -> str:
    """A value as a word in lower case, whether it is Python's, NumPy's, an enum's or the text of a header."""
    return str(value.name if isinstance(value, Enum) else value).strip().lower()


def _has_value(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(isinstance(inner, Mapping) or _has_value(inner) for inner in value.values())
    return _spelt(value) not in _NOTHING


def _says(path: str, value: object) -> str:
    found = one_line(f"{path}: {excerpt(str(value), 200)}")
    return f"the reply says that the search failed or is partial ({found}); repair the store or the query"


# Each has `read_reply` and `split_batch`, which return None for what is not its own.
_STORES = (opensearch, chroma, qdrant, faiss)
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
    if items is None and path and is_strict:
        raise NeedsMap(f"the reply has no list at {path!r}")
    if items is not None:
        return items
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
    for store in _STORES:
        rankings: list[Any] | None = store.split_batch(returned)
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
        raise InputError("search_batch returned one cursor for several queries; use a cursor for each, or fetchall()")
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
        raise InputError(f"the store has a further page after {count(found, 'passage')}; yield every page")
    if total > found:
        raise InputError(f"the store has {total:,} passages, and it gave {found:,}; yield every page")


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
    # No groups have no hits.
    outer = path.rpartition(".")[0]
    if outer and any(isinstance(each.value, list) and not each.value for each in values_at(reply, outer)):
        return []
    return None


def _rows_of(reply: Any) -> Rows | None:
    """The rows of a cursor, or of a reply that an adapter knows. None for anything else."""
    if sql.is_cursor(reply):
        sql.check_executed(reply)
        return Rows(sql.named_rows(reply, _awaited(reply)))
    for store in _STORES:
        rows: Rows | None = store.read_reply(reply)
        if rows is not None:
            return rows
    return None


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
        raise InputError(as_lines([problem, *outline(returned), remedy]))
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
        raise InputError(f"a page has {first_few(unknown)}, which may say that there are more; {remedy}")
    return Rows(value[keys[0]], max((value[key] for key in _TOTALS if isinstance(value.get(key), int)), default=None))


def _kind(value: object) -> str:
    return "None" if value is None else f"an object of type {type(value).__name__}"


def _awaited(items: Any) -> Any:
    """The items of something that only `async for` can read, such as an async cursor; anything else as it is."""
    if isinstance(items, AsyncIterable) and not isinstance(items, Iterable):
        from .loop import resolve

        return resolve(items)
    return items
