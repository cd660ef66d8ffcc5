"""Turning what a retriever returned into a `Response`.

`replies` finds the items of the ranking, and `hit_reading` makes a hit of each. A reply that cannot be read is never
guessed at: its response is an error that shows the reply's structure, and a map `[hits]` that was seen to read it.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..core.errors import InputError, ReplyError, at
from ..core.hits import Hit, Hits, Response, TracedHits, hits_of_ids
from ..core.redaction import hides_passages
from ..core.wording import as_lines, count, excerpt
from ..core.words import spaced_words
from ..readers.field_paths import (
    NO_PATHS,
    FieldPaths,
    NeedsMap,
    as_flags,
    as_toml,
    likely_paths,
    outline,
    score_in,
    structure,
)
from .adapters.stores import FAISS_PADDING, FAISS_WORST
from .hit_reading import HIT_FIELDS, to_hits, unmatched_paths
from .replies import hits_in

# A branch or a stage may be much longer than k, and is cut here.
_MOST_CANDIDATES = 1000
# A reranker may well turn fewer hits than these upside down.
_FEWEST_REVERSED = 5
_FEWEST_WORDS_OF_A_TEXT = 8
_FEWEST_WORDS_OF_A_SENTENCE = 3


def read_response(returned: Any, k: int, paths: FieldPaths = NO_PATHS) -> Response:
    """The response for a ranking, a store's reply, or a mapping with either under "hits".

    `paths` is the map `[hits]`. If the reply cannot be read, the response has an error in place of hits.
    """
    if type(returned) is list and len(returned) <= k and not paths and _are_plain_ids(returned):
        return Response(hits_of_ids(returned))
    try:
        if isinstance(returned, TracedHits):
            return replace(_ranked(list(returned), k, paths), branches=returned.branches, stages=returned.stages)
        response = _ranked(returned, k, paths)
        if type(returned) is list:
            return response
        fields = returned if isinstance(returned, Mapping) else getattr(returned, "__dict__", {})
        branches = _named_rankings(fields.get("branches"), "branches", k, paths)
        stages = _named_rankings(fields.get("stages"), "stages", k, paths)
        return replace(response, branches=branches, stages=stages)
    except InputError as error:
        return Response(error=str(error))


def response_of(hits: list[Hit], k: int) -> Response:
    """The response that has the first k of these hits, and the next as its surplus."""
    return Response(Hits(hits[:k]), None, hits[k] if len(hits) > k else None)


def _named_rankings(value: object, what: str, k: int, paths: FieldPaths) -> dict[str, tuple[Hit, ...]]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise ReplyError(f"the {what} are {excerpt(repr(value), 60)}; return a mapping from each name to its hits")
    rankings = {}
    for name, ranking in value.items():
        with at(f"{name} of the {what}"):
            rankings[str(name)] = _ranked(ranking, max(k, _MOST_CANDIDATES), paths, is_strict=False).hits
    return rankings


def _ranked(returned: object, k: int, paths: FieldPaths, is_strict: bool = True) -> Response:
    """One ranking. A branch or a stage is not `is_strict`: it may have bare ids where the hits follow the map."""
    items = None
    try:
        items = list(itertools.islice(hits_in(returned, paths, is_strict), k + 1))
        if paths and not is_strict:
            unmatched = unmatched_paths(items, paths)
            paths = {ours: path for ours, path in paths.items() if ours not in unmatched}
        hits = _hits(items, k, paths)
    except NeedsMap as error:
        raise ReplyError(_unreadable_message(error, returned, items, k, paths)) from None
    while hits and hits[-1].id == str(FAISS_PADDING) and abs(hits[-1].score or 0) > FAISS_WORST:
        hits.pop()
    if hits and hits[0].metadata and not paths.keys() & {"score", "distance"} and _were_reranked(hits):
        hits = [replace(hit, score=None) for hit in hits]
    return response_of(hits, k)


def _hits(items: list[Any], k: int, paths: FieldPaths) -> list[Hit]:
    """The hits, unless what is in the place of their ids reads as prose.

    An id may be a long title, so most must. Under --rag-no-passages one is enough, since ids are shown.
    """
    if "id" not in paths and not paths.get("text"):
        firsts = [item[0] if type(item) in (tuple, list) and item else item for item in items]
        # This is far quicker than counting words, and clears nearly every id.
        spaced = [first for first in firsts if isinstance(first, str) and (" " in first or not first.isascii())]
        texts = sum(map(is_prose, spaced))
        if texts > len(items) / 2 or (texts and hides_passages()):
            place = "." if isinstance(items[0], str) else "0"
            raise NeedsMap(f"a hit has a text as its id; give --rag-hit text={place}, or id={place} if these are ids")
    if "id" not in paths and "1" not in paths.values() and _are_ids_and_texts(items):
        items = [{"id": id, "text": text} for id, text in items]
    return to_hits(items, k, paths)


def is_prose(text: str) -> bool:
    """Whether a text reads as a passage, and not as an id."""
    if text.rstrip().endswith("\u3002"):
        return True
    is_sentence = text.rstrip().endswith((".", "!", "?"))
    return spaced_words(text[:400]) >= (_FEWEST_WORDS_OF_A_SENTENCE if is_sentence else _FEWEST_WORDS_OF_A_TEXT)


def _unreadable_message(error: NeedsMap, reply: Any, items: list[Any] | None, k: int, paths: FieldPaths) -> str:
    """The message for a reply that cannot be read: its structure, and the map that read most of it, if any did."""
    readings = list(_readings(reply, items, k, paths))
    lines = [str(error), "the reply has:", *outline(reply)]
    if items and not isinstance(items[0], list):
        lines = [str(error), "the first hit has:", *outline(items[0])]
    if not readings:
        return as_lines([*lines, "return a list of hits, best first, or give their paths with --rag-hit"])
    proposed, hits = max(readings, key=lambda reading: (len(reading[0]), len(reading[1])))
    read = count(len(hits), "hit")
    if hits:
        values = {name: getattr(hits[0], name) for name in HIT_FIELDS}
        shown = [f"{name} {excerpt(repr(value), 40)}" for name, value in values.items() if value is not None]
        read += f" (the first has {', '.join(shown)})"
    lines += [f"this table reads {read}:", *(f"  {line}" for line in as_toml(proposed, "hits"))]
    return as_lines([*lines, f"if that is right, put it in the settings, or give {as_flags(proposed)}"])


def _readings(reply: Any, items: Any, k: int, paths: FieldPaths) -> Iterator[tuple[dict[str, str], list[Hit]]]:
    """For each list that may be the reply's hits, a map that has been seen to read it, and the hits that it made."""
    is_found = items is not None and not (items and isinstance(items[0], list) and len(items) == 1)
    # "hits" may be a property, which the structure leaves out.
    lists = ["hits", *(path for path, value in structure(reply) if path and isinstance(value, list | tuple))]
    for path in [paths.get("list", "")] if is_found else lists:
        given = {"list": path, "error": paths.get("error"), "ignore": paths.get("ignore")}
        proposed = {ours: path for ours, path in given.items() if path}
        with suppress(InputError):
            some = items if is_found else list(itertools.islice(hits_in(reply, proposed), k))
            if some and isinstance(some[0], str) and is_prose(some[0]):
                proposed["text"] = "."
            elif some and not isinstance(some[0], list | tuple):
                proposed |= likely_paths(some[0])
            scores = [hit.score for hit in _hits(some, k, proposed) if hit.score is not None]
            if scores and scores[0] < scores[-1]:
                # The best comes first, whatever the field is called.
                swap = {"score": "distance", "distance": "score"}
                proposed = {swap.get(ours, ours): path for ours, path in proposed.items()}
            yield proposed, _hits(some, k, proposed)[:k]


def _are_plain_ids(items: Sequence[Any]) -> bool:
    """Whether the items are all ids that need no reading. Checked in bulk, since a run makes millions of hits."""
    if set(map(type, items)) != {str}:
        return False
    joined = "".join(items)
    if " " in joined and any(is_prose(item) for item in items if item.count(" ") > 1):
        return False
    return joined.isascii() and all(map(str.strip, items))


def _are_ids_and_texts(items: Sequence[Any]) -> bool:
    """Whether these are bare pairs whose second values are prose, and not scores, labels or more ids."""
    for item in items:
        if type(item) not in (tuple, list) or len(item) != 2 or not (item[1] is None or type(item[1]) is str):
            return False
    # Some scripts have no spaces.
    return any(text and (len(text.split(maxsplit=1)) > 1 or not text.isascii()) for _, text in items)


def _were_reranked(hits: Sequence[Hit]) -> bool:
    """Whether the scores came from a field such as `distance`, and something else has since decided the order."""
    if any(hit.score is not None and hit.score != score_in(hit.metadata) for hit in hits):
        return False
    scores = [hit.score for hit in hits if hit.score is not None]
    if scores == sorted(scores, reverse=True):
        return False
    # Worst first is a fault, which score_order must get to see.
    return len(scores) < _FEWEST_REVERSED or scores != sorted(scores)
