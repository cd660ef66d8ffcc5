"""Whether a reply says that the search failed or is partial.

Many services answer 200 with an error, a timeout or a lost shard in the body. Such a reply would pass for a miss or an
abstention. It is found where `[hits] error` points, or by the words in its fields' names. Where those words mislead, a
case fails with the flag that sets it right.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import Any

from ..core.errors import ReplyError, closest
from ..core.redaction import redact_options
from ..core.wording import excerpt, first_few, one_line
from ..readers.field_paths import (
    NO_PATHS,
    FieldPaths,
    as_flags,
    listed_paths,
    own_fields,
    shown_key,
)
from ..readers.paths import is_empty, is_under, step, unpacked, values_at
from ..readers.values import key_of
from .adapters import opensearch, sql


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({'|'.join(words.split())})(?![a-z])")


# The keys beside "hits" that have the rankings which led to them.
TRACES = ("branches", "stages")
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
    """Raise ReplyError if a reply reports a failure, or has a key beside "hits" that may be one.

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
            is_equal = _as_word(value) == expected.lower()
            if {"": _has_value(value), "=": is_equal, "!=": not is_equal}[operator]:
                raise ReplyError(_failure_message(path, value))
        described.append(path)
    for layer in layers:
        is_wrapper = layer is not layers[-1]
        if isinstance(layer, Mapping):
            opensearch.check_shards(layer)
        for path, value in _signs_of_failure(layer, ("hits", *TRACES) if is_wrapper else TRACES):
            if not any(is_under(path, outer) for outer in described):
                raise ReplyError(
                    f"{_failure_message(path, value)}, or if that is no fault give {as_flags({'ignore': path})}"
                )
        if is_wrapper and "hits" in layer:
            _refuse_unknown_keys(layer, described)
        elif paths.get("list") and isinstance(layer, Mapping):
            # A dead branch under a misspelt key would pass.
            near = {
                key: layer[key] for key in layer if isinstance(layer[key], Mapping) and closest(str(key), TRACES, 0.8)
            }
            _refuse_unknown_keys(near, [*described, paths["list"]])


def _check_spelling(reply: Any, path: str, ignored: Sequence[str]) -> None:
    """Raise ReplyError if the reply has no field at this path, but one of nearly that name."""
    for name in path.split("."):
        fields = own_fields(unpacked(reply))
        taken = step(fields, name)
        if taken is None:
            meant = closest(key_of(name), (key_of(str(key)) for key in fields if key not in ignored), 0.8)
            if meant:
                raise ReplyError(f"the reply has no {path!r}, which [hits] gives as its error; did you mean {meant!r}?")
            return
        reply = fields[taken[0]]


def _signs_of_failure(
    value: Any, skipped: Sequence[str] = (), outer: str = "", depth: int = 0
) -> Iterator[tuple[str, Any]]:
    """The fields, outside of any list, whose names and values say that something went wrong."""
    if depth > _DEEPEST or isinstance(value, Iterator) or sql.is_cursor(value):
        return
    for key, inner in own_fields(unpacked(value)).items():
        name = key_of(str(key))
        if name in skipped or is_empty(inner):
            continue
        path = outer + shown_key(key)
        if _FAILURE.search(name):
            if _has_value(inner) and not (_LIMIT.search(name) and _as_word(inner)[0].isdigit()):
                yield path, inner
        elif _OUTCOME.fullmatch(name) and not isinstance(inner, Mapping):
            # A status of 0 is good, as an exit code is, and an `ok` of 0 is not.
            good = "0" if name.endswith(("status", "code")) else "1"
            if _as_word(inner).removesuffix(".0") not in (*_SUCCESS, good):
                yield path, inner
        elif not _ECHO.search(name):
            if isinstance(inner, str | Enum) and _FAILURE.fullmatch(_as_word(inner)):
                yield path, inner
            # Counts of shards, nodes or the like.
            if isinstance(inner, Mapping) and _has_lost_some(inner):
                yield path, inner
            yield from _signs_of_failure(inner, (), f"{path}.", depth + 1)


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
    raise ReplyError(one_line(f"beside its hits the reply has {found}, which is not read; {hint}{remedy}"))


def _as_word(value: object) -> str:
    """A value as a word in lower case, whether it is Python's, NumPy's, an enum's or the text of a header."""
    return str(value.name if isinstance(value, Enum) else value).strip().lower()


def _has_value(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(isinstance(inner, Mapping) or _has_value(inner) for inner in value.values())
    return _as_word(value) not in _NOTHING


def _failure_message(path: str, value: object) -> str:
    found = one_line(f"{path}: {excerpt(str(value), 200)}")
    return f"the reply says that the search failed or is partial ({found}); repair the store or the query"
