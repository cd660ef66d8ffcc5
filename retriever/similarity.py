"""How a model scores a passage's vector against a query's, with the names and values of sentence-transformers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_ragcheck.core.errors import InputError

COSINE = "cosine"
# These are dot products, since under the cosine vectors are kept at unit length.
PRODUCTS = (COSINE, "dot")
# These are distances with a minus sign. Each has the order of its norm.
_DISTANCES = {"euclidean": 2, "manhattan": 1}
SIMILARITIES = (*PRODUCTS, *_DISTANCES)

_IN_LANCEDB = {COSINE: "cosine", "dot": "dot", "euclidean": "l2"}
# Bounds the memory that rows take in float64.
_BLOCK = 4096


def own_similarity(settings: Mapping[str, Any], model: str) -> str:
    """The similarity in a model's config_sentence_transformers.json, or the cosine if it names none."""
    name = settings.get("similarity_fn_name") or COSINE
    if name not in SIMILARITIES:
        problem = f"the embedder {model} has the similarity {name!r}, and not one of {', '.join(SIMILARITIES)}"
        raise InputError(f"{problem}; name another model, or test it in your own retriever with --rag-retriever")
    return str(name)


def similarities(name: str, vectors: NDArray[np.float32], query: NDArray[np.float32]) -> list[float]:
    """Each row's similarity to the query, higher being closer.

    Rows are summed one by one: a matrix product rounds by position and batch size, which would break ties at random.
    """
    exact_query = query.astype(np.float64)
    scores: list[float] = []
    for start in range(0, len(vectors), _BLOCK):
        rows = vectors[start : start + _BLOCK]
        if name in PRODUCTS:
            block = (rows * exact_query).sum(axis=1)
        else:
            block = -np.linalg.norm(rows - exact_query, ord=_DISTANCES[name], axis=1)
        scores.extend(block.tolist())
    return scores


def lancedb_distance(name: str) -> str:
    """What LanceDB calls this similarity, or InputError if it has none like it."""
    if name not in _IN_LANCEDB:
        raise InputError(f"fusion=native cannot use the embedder's {name} similarity; set fusion to minmax or rrf")
    return _IN_LANCEDB[name]
