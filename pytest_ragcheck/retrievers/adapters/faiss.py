"""The two arrays that a FAISS index returns. Each has a row for each query."""

from typing import Any

from .wrapping import Rows, as_scores, only_ranking

# FAISS fills a short ranking with this index, and with the worst number that a float32 can hold.
PADDING = -1
WORST = 3e38


def read_reply(reply: Any) -> Rows | None:
    """`(distances, indices)` for one query, or the indices alone."""
    if _kind(reply) == "i":
        if reply.ndim == 2 and len(reply) == 1:
            reply = reply[0]
        if reply.ndim != 1:
            return None
        return Rows([index for index in reply.tolist() if index != PADDING])
    arrays = _arrays(reply)
    if arrays is None:
        return None
    if arrays[0].ndim == 2:
        arrays = only_ranking(list(zip(*arrays, strict=True)), "FAISS's result")
    values = arrays[0].tolist()
    scores: list[Any] = as_scores(values)
    if len(values) == 1:
        # One number does not show whether it is a distance.
        scores = [None]
    hits = []
    for index, score in zip(arrays[1].tolist(), scores, strict=True):
        if index != PADDING:
            hits.append((index, score))
    return Rows(hits)


def split_batch(reply: Any) -> list[Any] | None:
    """`(distances, indices)`, as one such pair for each query."""
    arrays = _arrays(reply)
    if arrays is None or arrays[0].ndim != 2:
        return None
    return list(zip(*arrays, strict=True))


def _arrays(reply: Any) -> Any:
    """The distances and the indices, whichever comes first. None if the reply is no such pair."""
    if type(reply) is not tuple or len(reply) != 2:
        return None
    first, second = reply
    kinds = _kind(first) + _kind(second)
    if len(kinds) != 2 or first.shape != second.shape:
        return None
    if kinds in ("fi", "fu"):
        return first, second
    if kinds in ("if", "uf"):
        return second, first
    # A binary index counts bits.
    if kinds == "ii" and first.ndim == 2 and first.itemsize < second.itemsize:
        return first, second
    return None


def _kind(value: Any) -> str:
    """NumPy's letter for the type of an array of one or two dimensions, and "" for anything else."""
    if type(value).__name__ == "ndarray" and value.ndim in (1, 2):
        return str(value.dtype.kind)
    return ""
