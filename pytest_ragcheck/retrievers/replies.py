"""Finding the rows in what a function returned, and whether the reply says that they are not all there.

Rows come from a plain series, from a reply that an adapter knows, from under "hits", or from where `[hits] list` says.
No other object is iterated: many iterate over their fields' names, or over one page of many.
"""

import itertools
import re
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping, MappingView, Sequence
from typing import Any

from ..adapters import chroma, faiss, opensearch, qdrant, sql
from ..adapters.replies import Rows, only_ranking
from ..errors import InputError, closest
from ..readers.field_paths import NO_PATHS, FieldPaths, NeedsMap, as_flags, listed_paths, own_fields
from ..readers.in_memory import rows_if_table
from ..readers.paths import is_empty, is_under, unpacked, values_at
from ..readers.values import key_of
from ..text.redaction import redact_options
from ..text.wording import excerpt, first_few, one_line

# Each has `read_reply` and `split_batch`, which return None for what is not its own.
_STORES = (opensearch, chroma, qdrant, faiss)
_OUR_KEYS = ("hits", "branches", "stages")


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({'|'.join(words.split())})(?![a-z])")


# The fields of a reply are told by the words in their names. One of the first kind is empty or false if all went well,
# one of the second has a value of _SUCCESS, and one of the third counts or times the search.
_FAILURE = _any_word(
    "errors? exceptions? failed failures? warnings? partial incomplete truncated degraded dropped"
    " timed_?out timeout cutoff terminated exceeded"
)
_OUTCOME = re.compile(r"(.*_)?(status|status_code|success)|ok|code|(is_)?complete")
_SUCCESS = ("true", "ok", "success", "succeeded", "complete", "completed", "200")
_STATISTIC = _any_word(
    "took time ms latency elapsed duration total count found out_of max_score k pages? limit offset uid stats"
)
# These repeat the request or the passages, whose own names may be any words.
_ECHO = _any_word("query params request headers facets? aggregations highlighting spellcheck suggest profile")
_DEEPEST = 3


def hits_in(reply: Any, paths: FieldPaths, is_strict: bool = True, is_inner: bool = False) -> Iterable[Any]:
    """The items of a ranking. Unless `is_strict`, as for a branch, the map need not match.

    `is_inner` says that this reply was found under the "hits" of another.
    """
    if type(reply) is list and (not paths or (is_inner and not paths.get("list"))):
        return reply
    if type(reply) is dict and not paths and type(reply.get("hits")) is list and reply.keys() <= set(_OUR_KEYS):
        return list(reply["hits"])
    reply = opensearch.body_of(reply)
    check_succeeded(reply, paths, is_strict and not is_inner)
    has_hits = isinstance(reply, Mapping) and "hits" in reply
    if paths.get("list"):
        items = _list_at(reply, paths["list"])
        if items is not None:
            return items
        if is_strict and not has_hits:
            raise NeedsMap(f"the reply has no list at {paths['list']!r}")
    if not (is_strict and paths.get("list")):
        responses = opensearch.split_batch(reply)
        if responses is not None:
            return hits_in(only_ranking(responses, "the response to msearch"), paths, is_strict)
        rows = rows_of(reply)
        if rows is not None:
            return rows.items
    # The second is OpenSearch's form, in which its adapter found no sign that a search was made.
    if has_hits and not (isinstance(reply["hits"], Mapping) and reply["hits"].keys() == {"hits"}):
        _refuse_unknown_keys(reply, paths)
        return hits_in(reply["hits"], paths, is_strict, is_inner=True)
    items = series_of(reply)
    if items is None:
        raise NeedsMap(f"the retriever returned {kind_of(reply)}, which is not a list of hits or a reply that is known")
    return items


def rows_of(reply: Any) -> Rows | None:
    """The rows of a cursor, or of a reply that an adapter knows. None for anything else."""
    if sql.is_cursor(reply):
        sql.check_executed(reply)
        return Rows(sql.named_rows(reply, _awaited(reply)))
    for store in _STORES:
        rows: Rows | None = store.read_reply(reply)
        if rows is not None:
            return rows
    return None


def series_of(value: Any) -> Iterable[Any] | None:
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


def rankings_of(returned: Any) -> list[Any]:
    """What search_batch returned, as one value for each query that `read_response` can read."""
    returned = opensearch.body_of(returned)
    for store in _STORES:
        rankings: list[Any] | None = store.split_batch(returned)
        if rankings is not None:
            return rankings
    # Meilisearch's multi-search.
    if isinstance(returned, Mapping) and isinstance(returned.get("results"), list) and "hits" not in returned:
        check_succeeded(returned)
        return list(returned["results"])
    if type(returned).__module__ == "numpy":
        return list(returned)
    series = None if sql.is_cursor(returned) else series_of(returned)
    if series is None:
        # It can only be the reply to one query.
        check_succeeded(returned)
        return [returned]
    rankings = list(series)
    cursors = [id(ranking) for ranking in rankings if sql.is_cursor(ranking)]
    if len(set(cursors)) < len(cursors):
        raise InputError("search_batch returned one cursor for several queries; use a cursor for each, or fetchall()")
    return rankings


def check_succeeded(reply: Any, paths: FieldPaths = NO_PATHS, is_strict: bool = True) -> None:
    """Raise InputError if a reply says that the search failed or is partial, where the map says or in plain words.

    If `is_strict`, a field that is absent counts as None, and so fails a condition such as `state != green`.
    """
    reply = opensearch.json_of(reply)
    ignored = listed_paths(paths, "ignore")
    for path, operator, expected in _error_conditions(paths):
        values = [found.value for found in values_at(reply, path)]
        for value in values or ([None] if is_strict else []):
            is_equal = str(value).lower() == expected.lower()
            if {"": value, "=": is_equal, "!=": not is_equal}[operator]:
                raise InputError(f"{_says(path, value)}; repair the store or the query")
        if operator:
            ignored.append(path)
    if isinstance(reply, Iterator) or sql.is_cursor(reply):
        return
    if isinstance(reply, Mapping):
        opensearch.check_shards(reply)
    if not paths.get("list"):
        # What is under it is checked when it is read.
        ignored.append("hits")
    for path, value in _bad_signs(own_fields(reply)):
        if not any(is_under(path, outer) for outer in ignored):
            remedy = f"repair the store or the query, or if that is no fault give {_ignoring([path])}"
            raise InputError(f"{_says(path, value)}; {remedy}")


def unknown_keys(reply: Mapping[Any, Any], known: Sequence[str]) -> list[str]:
    """The keys of a reply that have a value, and whose names do not tell what it is. It may mean a failure."""
    unknown = []
    for key, value in reply.items():
        name = key_of(str(key))
        if key in known or is_empty(value) or _FAILURE.search(name) or _OUTCOME.fullmatch(name):
            continue
        if isinstance(value, bool) or not (_STATISTIC.search(name) or _ECHO.search(name)):
            unknown.append(str(key))
    return unknown


def kind_of(value: object) -> str:
    """A value's type, for a message."""
    return "None" if value is None else f"an object of type {type(value).__name__}"


def _refuse_unknown_keys(reply: Mapping[Any, Any], paths: FieldPaths) -> None:
    mapped = [*(path for path, _, _ in _error_conditions(paths)), *listed_paths(paths, "ignore")]
    unknown = [key for key in unknown_keys(reply, _OUR_KEYS) if not any(is_under(path, key) for path in mapped)]
    if not unknown:
        return
    meant = closest(unknown[0], _OUR_KEYS[1:])
    hint = f"did you mean {meant!r}? Or " if meant else ""
    found = first_few((f"{key} = {excerpt(repr(redact_options(reply.get(key), key)), 40)}" for key in unknown), 10)
    error = as_flags({"error": unknown[0]}, "--rag-hit")
    remedy = f"give {error} if a value there means a failure, or {_ignoring(unknown)} if it does not matter"
    raise InputError(one_line(f'beside "hits" the reply has {found}, which is not read; {hint}{remedy}'))


def _error_conditions(paths: FieldPaths) -> Iterator[tuple[str, str, str]]:
    """Each entry of the map's `error` as a path, an operator ("", "=" or "!=") and the value to compare with."""
    for condition in listed_paths(paths, "error"):
        path, operator, expected = (*re.split(r"\s*(!?=)=?\s*", condition, maxsplit=1), "", "")[:3]
        yield path, operator, expected


def _bad_signs(fields: Mapping[Any, Any], outer: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The fields, outside of the hits, whose names and values say that something went wrong."""
    for key, value in fields.items():
        name = key_of(str(key))
        if name in _OUR_KEYS[1:] or is_empty(value):
            continue
        if _FAILURE.search(name):
            if not isinstance(value, int | float) or value:
                yield f"{outer}{key}", value
        elif isinstance(value, Mapping):
            if depth < _DEEPEST and not _ECHO.search(name):
                yield from _bad_signs(value, f"{outer}{key}.", depth + 1)
        elif _OUTCOME.fullmatch(name) and not _is_success(name, value):
            yield f"{outer}{key}", value


def _is_success(name: str, value: object) -> bool:
    if not isinstance(value, bool) and value in (0, 1):
        # A status of 0 is good, as an exit code is, and an `ok` of 0 is not.
        return bool(value) != name.endswith(("status", "code"))
    return str(value).lower() in _SUCCESS


def _says(path: str, value: object) -> str:
    return one_line(f"the reply says that the search failed or is partial ({path}: {excerpt(str(value), 200)})")


def _ignoring(keys: Sequence[str]) -> str:
    return as_flags({"ignore": ",".join(keys)}, "--rag-hit")


def _list_at(reply: Any, path: str) -> Iterable[Any] | None:
    """The items of the list at a path, or of each in turn if the path goes through a list. None if there is none."""
    found = [series_of(unpacked(each.value)) for each in values_at(reply, path)]
    lists = [items for items in found if items is not None]
    if lists:
        return itertools.chain.from_iterable(lists)
    # No groups have no hits.
    outer = path.rpartition(".")[0]
    if outer and any(isinstance(each.value, list) and not each.value for each in values_at(reply, outer)):
        return []
    return None


def _awaited(items: Any) -> Any:
    """The items of something that only `async for` can read, such as an async cursor; anything else as it is."""
    if isinstance(items, AsyncIterable) and not isinstance(items, Iterable):
        from .loop import resolve

        return resolve(items)
    return items
