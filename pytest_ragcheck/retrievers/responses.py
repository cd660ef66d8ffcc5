"""What a retriever returned, as a response."""

import itertools
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, cast

from ..adapters import faiss, sql
from ..adapters.opensearch import body_of
from ..errors import InputError, at
from ..model.hits import Hit, Hits, hits_of_ids
from ..model.requests import Response
from ..model.traces import TracedHits
from ..readers.field_names import score_in
from ..readers.in_memory import rows_if_table
from ..text.folding import spaced_words
from ..text.redaction import hides_passages
from ..text.wording import excerpt
from .hit_reading import to_hit
from .hit_text import with_text_at
from .replies import awaited, check_succeeded, rows_of, split_batch

__all__ = ["rankings_of", "read_response", "to_hit"]

# A branch or a stage may be much longer than k, and is cut here.
_MOST_CANDIDATES = 1000
# A reranker may well turn fewer hits than these upside down.
_FEWEST_REVERSED = 5
_FEWEST_WORDS_OF_A_TEXT = 8


def read_response(returned: object, k: int, text_path: str | None = None) -> Response:
    """From a ranking, a store's reply, or a mapping with either under "hits". What cannot be read is its error.

    `text_path` is where the user has said that a hit's text is.
    """
    is_plain = type(returned) is list and len(returned) <= k and _are_plain_ids(returned)
    if is_plain and not text_path and not hides_passages():
        return Response(hits_of_ids(cast(list[str], returned)))
    try:
        if isinstance(returned, TracedHits):
            return replace(_ranked(list(returned), k, text_path), branches=returned.branches, stages=returned.stages)
        response = _ranked(returned, k, text_path)
        if type(returned) is list or not isinstance(returned, Mapping):
            return response
        return replace(
            response,
            branches=_named_rankings(returned.get("branches"), "branches", k, text_path),
            stages=_named_rankings(returned.get("stages"), "stages", k, text_path),
        )
    except InputError as error:
        return Response(error=str(error))


def rankings_of(returned: Any) -> list[Any]:
    """What search_batch returned, as one value for each query that `read_response` can read."""
    returned = body_of(returned)
    rankings = split_batch(returned)
    if rankings is not None:
        return rankings
    check_succeeded(returned)
    # The reply to one query would iterate over its keys or its rows.
    if isinstance(returned, Mapping) or sql.is_cursor(returned) or hasattr(returned, "points"):
        return [returned]
    rankings = list(awaited(returned))
    cursors = [id(ranking) for ranking in rankings if sql.is_cursor(ranking)]
    if len(set(cursors)) < len(cursors):
        raise InputError("search_batch returned one cursor for several queries; use a cursor for each, or fetchall()")
    return rankings


def _ranked(returned: object, k: int, text_path: str | None, needs_text: bool = True) -> Response:
    items = list(itertools.islice(_items(returned), k + 1))
    if _are_ids_and_texts(items):
        items = [{"id": id, "text": text} for id, text in items]
    hits: list[Hit] = []
    for rank, item in enumerate(items, 1):
        try:
            hit = to_hit(item)
            if text_path is not None:
                hit = with_text_at(text_path, hit, item, needs_text)
            if hit.text is None and hides_passages():
                _refuse_text_as_id(hit)
            hits.append(hit)
        except InputError as error:
            if rank <= k:
                raise InputError(f"hit {rank} {error}") from None
    while hits and _is_padding(hits[-1]):
        hits.pop()
    if hits and hits[0].metadata and _were_reranked(hits):
        hits = [replace(hit, score=None) for hit in hits]
    surplus = None
    if len(hits) > k:
        surplus = hits.pop()
    return Response(Hits(hits), None, surplus)


def _refuse_text_as_id(hit: Hit) -> None:
    """Ids are shown everywhere, so a passage that was taken for one could not be hidden."""
    if spaced_words(hit.id) >= _FEWEST_WORDS_OF_A_TEXT:
        raise InputError('has a text as its id, which cannot be hidden; return hits as {"id": ..., "text": ...}')


def _named_rankings(value: object, what: str, k: int, text_path: str | None) -> dict[str, tuple[Hit, ...]]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"the {what} are {excerpt(repr(value), 60)}; return a mapping from each name to its hits")
    rankings = {}
    for name, ranking in value.items():
        with at(f"{name} of the {what}"):
            rankings[str(name)] = _ranked(ranking, max(k, _MOST_CANDIDATES), text_path, needs_text=False).hits
    return rankings


def _items(returned: Any) -> Iterable[Any]:
    if type(returned) is list:
        return returned
    returned = body_of(returned)
    check_succeeded(returned)
    rows = rows_of(returned)
    if rows is not None:
        return rows.items
    if isinstance(returned, Mapping) and "hits" in returned:
        hits = returned["hits"]
        # This is OpenSearch's form, but its adapter found no sign that a search was made.
        if not isinstance(hits, Mapping) or hits.keys() != {"hits"}:
            return _items(hits)
    returned = rows_if_table(awaited(returned))
    # The keys and items of a dict are sets, but ordered ones.
    unordered = isinstance(returned, Set) and not hasattr(returned, "mapping")
    if unordered or isinstance(returned, str | bytes | Mapping) or not isinstance(returned, Iterable):
        raise InputError(f"the retriever returned {excerpt(repr(returned), 60)}; return a list of hits, best first")
    return returned


def _are_plain_ids(items: Sequence[Any]) -> bool:
    """The commonest ranking needs no reading. Checked in bulk, since a run makes millions of hits."""
    return set(map(type, items)) == {str} and "".join(items).isascii() and all(map(str.strip, items))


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
