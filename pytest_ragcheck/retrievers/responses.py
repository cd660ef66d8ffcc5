"""What a retriever returned, as a response. A reply that cannot be read is shown, with a map that reads it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from ..adapters import faiss
from ..errors import InputError, at
from ..model.hits import Hit, Hits, hits_of_ids
from ..model.requests import Response
from ..model.traces import TracedHits
from ..readers.field_names import score_in
from ..readers.field_paths import (
    ITSELF,
    NO_PATHS,
    FieldPaths,
    NeedsMap,
    as_flags,
    as_toml,
    likely_paths,
    outline,
    structure,
)
from ..text.folding import spaced_words
from ..text.redaction import hides_passages
from ..text.wording import as_lines, count, excerpt
from .hit_reading import HIT_FIELDS, to_hit, to_mapped_hit
from .replies import hits_in, rankings_of

__all__ = ["rankings_of", "read_response", "to_hit"]

# A branch or a stage may be much longer than k, and is cut here.
_MOST_CANDIDATES = 1000
# A reranker may well turn fewer hits than these upside down.
_FEWEST_REVERSED = 5
_FEWEST_WORDS_OF_A_TEXT = 8
_FEWEST_WORDS_OF_A_SENTENCE = 3


def read_response(returned: object, k: int, paths: FieldPaths = NO_PATHS) -> Response:
    """From a ranking, a store's reply, or a mapping with either under "hits". What cannot be read is its error.

    `paths` is the map `[hits]`.
    """
    if type(returned) is list and len(returned) <= k and not paths and _are_plain_ids(returned):
        return Response(hits_of_ids(cast(list[str], returned)))
    try:
        if isinstance(returned, TracedHits):
            return replace(_ranked(list(returned), k, paths), branches=returned.branches, stages=returned.stages)
        response = _ranked(returned, k, paths)
        if type(returned) is list or not isinstance(returned, Mapping):
            return response
        return replace(
            response,
            branches=_named_rankings(returned.get("branches"), "branches", k, paths),
            stages=_named_rankings(returned.get("stages"), "stages", k, paths),
        )
    except InputError as error:
        return Response(error=str(error))


def _named_rankings(value: object, what: str, k: int, paths: FieldPaths) -> dict[str, tuple[Hit, ...]]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"the {what} are {excerpt(repr(value), 60)}; return a mapping from each name to its hits")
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
        hits = _hits(items, k, paths, is_strict)
    except NeedsMap as error:
        raise InputError(_question(error, returned, items, k, paths)) from None
    while hits and _is_padding(hits[-1]):
        hits.pop()
    if hits and hits[0].metadata and not paths.keys() & {"score", "distance"} and _were_reranked(hits):
        hits = [replace(hit, score=None) for hit in hits]
    surplus = None
    if len(hits) > k:
        surplus = hits.pop()
    return Response(Hits(hits), None, surplus)


def _hits(items: list[Any], k: int, paths: FieldPaths, is_strict: bool) -> list[Hit]:
    paths = {ours: path for ours, path in paths.items() if ours in HIT_FIELDS or ours == "distance"}
    if "id" not in paths and _are_ids_and_texts(items):
        items = [{"id": id, "text": text} for id, text in items]
    hits: list[Hit] = []
    unmatched = {ours for ours, path in paths.items() if path and is_strict}
    for rank, item in enumerate(items, 1):
        try:
            if paths:
                hit, found = to_mapped_hit(item, paths, is_strict)
                # A hit may well be on no page, but one that was ranked has a score.
                unmatched -= {ours for ours in found if ours not in ("score", "distance") or hit.score is not None}
            else:
                hit = to_hit(item)
            hits.append(hit)
        except InputError as error:
            if rank <= k:
                raise type(error)(f"hit {rank} {error}") from None
    if hits and unmatched:
        ours = min(unmatched)
        raise NeedsMap(f"no hit has a {ours} at {paths[ours]!r}")
    if "id" not in paths:
        _refuse_texts_as_ids(hits)
    return hits


def _refuse_texts_as_ids(hits: Sequence[Hit]) -> None:
    """An id may be a long title, so most must read as prose. Under --rag-no-passages one is enough: ids are shown."""
    spaced = [hit.id for hit in hits if hit.text is None and (" " in hit.id or not hit.id.isascii())]
    if not spaced:
        return
    texts = sum(map(_is_prose, spaced))
    if texts > len(hits) / 2 or (texts and hides_passages()):
        raise NeedsMap("a hit has a text as its id; if these are ids all the same, say where with --rag-hit id=.")


def _is_prose(text: str) -> bool:
    is_sentence = text.rstrip().endswith((".", "!", "?", "\u3002"))
    fewest = _FEWEST_WORDS_OF_A_SENTENCE if is_sentence else _FEWEST_WORDS_OF_A_TEXT
    # Counting spaces is far quicker, and clears nearly every id.
    return (text.count(" ") + 1 >= fewest or not text.isascii()) and spaced_words(text[:400]) >= fewest


def _question(error: NeedsMap, reply: Any, items: list[Any] | None, k: int, paths: FieldPaths) -> str:
    """The message for a reply that cannot be read: its structure, and the map that read most of it, if any did."""
    readings = []
    for list_path, some in _candidates(reply, items, k, paths):
        with suppress(InputError):
            readings.append(_tried({**paths, "list": list_path}, some, k))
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
    return as_lines([*lines, f"if that is right, put it in the settings, or give {as_flags(proposed, '--rag-hit')}"])


def _candidates(reply: Any, items: list[Any] | None, k: int, paths: FieldPaths) -> Iterator[tuple[str, list[Any]]]:
    """Each list in a reply that may be its hits, with its path."""
    if items is not None and not (len(items) == 1 and isinstance(items[0], list)):
        yield paths.get("list", ""), items
        return
    lists = [path for path, value in structure(reply) if isinstance(value, list | tuple)]
    # That one may be a property, which the structure leaves out.
    for path in ("hits", *lists):
        with suppress(InputError):
            yield path, list(itertools.islice(hits_in(reply, {**paths, "list": path}), k))


def _tried(paths: FieldPaths, items: list[Any], k: int) -> tuple[dict[str, str], list[Hit]]:
    """A map for these items that has been seen to read them, and the hits that it makes."""
    proposed = {ours: paths[ours] for ours in ("list", "error", "ignore") if paths.get(ours)}
    if items and isinstance(items[0], str) and _is_prose(items[0]):
        proposed["text"] = ITSELF
    elif items and not isinstance(items[0], list | tuple):
        proposed |= likely_paths(items[0])
    hits = _hits(items, k, proposed, is_strict=True)
    scores = [hit.score for hit in hits if hit.score is not None]
    if scores and scores[0] < scores[-1]:
        # The best comes first, whatever the field is called.
        swap = {"score": "distance", "distance": "score"}
        proposed = {swap.get(ours, ours): path for ours, path in proposed.items()}
        hits = _hits(items, k, proposed, is_strict=True)
    return proposed, hits[:k]


def _are_plain_ids(items: Sequence[Any]) -> bool:
    """The commonest ranking needs no reading. Checked in bulk, since a run makes millions of hits."""
    if set(map(type, items)) != {str}:
        return False
    joined = "".join(items)
    return joined.isascii() and all(map(str.strip, items)) and (" " not in joined or not any(map(_is_prose, items)))


def _are_ids_and_texts(items: Sequence[Any]) -> bool:
    """Whether these are bare pairs whose second values are prose, and not scores, labels or more ids."""
    has_prose = False
    for item in items:
        if type(item) not in (tuple, list) or len(item) != 2:
            return False
        text = item[1]
        if text is not None and type(text) is not str:
            return False
        # Some scripts have no spaces.
        if text and (len(text.split(maxsplit=1)) > 1 or not text.isascii()):
            has_prose = True
    return has_prose


def _is_padding(hit: Hit) -> bool:
    return hit.id == str(faiss.PADDING) and hit.score is not None and abs(hit.score) > faiss.WORST


def _were_reranked(hits: Sequence[Hit]) -> bool:
    """Whether the scores came from a field such as `distance`, and something else has since decided the order."""
    scores = []
    for hit in hits:
        if hit.score is not None:
            if hit.score != score_in(hit.metadata):
                return False
            scores.append(hit.score)
    if scores == sorted(scores, reverse=True):
        return False
    # Worst first is a fault, which score_order must get to see.
    return len(scores) < _FEWEST_REVERSED or scores != sorted(scores)
