"""Vector search on FAISS, and the embedding that feeds it."""

import random
from dataclasses import dataclass
from functools import cache

import numpy as np

from pytest_ragcheck.features.health.findings import Cause
from ragcheck_retriever.embedding import DEFAULT_MODEL

from .. import ingests
from ..common import as_mappings
from ..on_faiss import build_index, exact_search, faiss_flat, faiss_sq8, index_of, nearest
from ..specimen import embed_passages, embed_query
from .registry import FURTHER

BATCH = 64
WORKERS = 4
PADDED_LENGTH = 64
PROMPT = (
    "You are a helpful assistant for question-answering tasks. Answer from the retrieved context only, and cite your "
    "sources. If the context does not hold the answer, say that you do not know. Keep the answer short.\n\n"
    "Question: {question}\n\nAnswer:"
)


@dataclass(frozen=True)
class Result:
    """A hit as an application's own object."""

    id: str
    score: float
    text: str
    collection: str


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@cache
def _binary_index(data):
    import faiss

    center = data.vectors.mean(axis=0)
    index = faiss.IndexBinaryFlat(data.vectors.shape[1])
    index.add(np.packbits(data.vectors > center, axis=1))
    return index, center


@FURTHER.sound("faiss")
def faiss_binary_rescored(data):
    """One bit a dimension picks the candidates, and full vectors rank them. Hits hold a distance and no score."""
    index, center = _binary_index(data)

    def search(query, k):
        vector = embed_query(query)
        _, found = index.search(np.packbits(vector > center)[np.newaxis], min(max(4 * k, 200), index.ntotal))
        rows = found[0]
        distances = 1 - data.vectors[rows] @ vector
        hits = []
        for place in np.argsort(distances, kind="stable")[:k]:
            hits.append({"id": data.passages[rows[place]].id, "distance": distances[place]})
        return hits

    return search


@FURTHER.sound("faiss")
def faiss_rocchio(data):
    """The query is moved toward its three nearest passages and searched again. Hits are dataclass objects."""
    index = index_of(data, "Flat")

    def search(query, k):
        vector = embed_query(query)
        _, rows = index.search(vector[np.newaxis], 3)
        moved = _unit(vector + 0.3 * data.vectors[rows[0]].mean(axis=0))
        return [Result(**hit) for hit in as_mappings(data, nearest(data, index, moved, k))]

    return search


@FURTHER.fault("faiss", Cause.SHIFTED_IDS, faiss_flat)
def faiss_batches_gathered_as_completed(data):
    """Batches are embedded in parallel and gathered as they finish, so one that is overtaken gets another's ids."""
    chance = random.Random(0)
    finished = []
    for number, start in enumerate(range(0, len(data.vectors), BATCH)):
        delay = 0
        if chance.random() < 0.1:
            delay = chance.uniform(1, WORKERS)
        finished.append((number + delay, start))
    index = build_index(np.concatenate([data.vectors[start : start + BATCH] for _, start in sorted(finished)]))

    def search(query, k):
        return nearest(data, index, embed_query(query), k)

    return search


@FURTHER.fault("faiss", Cause.STALE_TEXT, faiss_sq8)
def faiss_vectors_of_empty_drafts(data):
    """Passages are embedded on creation only, and three in ten began as a title with no text, which came later."""
    rows = [row for row, passage in enumerate(data.passages) if ingests.is_drawn(passage.id, 30, "draft")]
    vectors = data.vectors.copy()
    vectors[rows] = embed_passages([data.passages[row].title for row in rows])
    index = build_index(vectors, "SQ8")

    def search(query, k):
        return as_mappings(data, nearest(data, index, embed_query(query), k))

    return search


@FURTHER.fault("faiss", Cause.APPROXIMATE_INDEX, faiss_flat)
def faiss_dimensions_cut(data):
    """Vectors are cut to their first 64 dimensions to save memory, though the model was not trained for that."""
    index = build_index(_unit(data.vectors[:, :64]))

    def search(query, k):
        return nearest(data, index, _unit(embed_query(query)[:64]), k)

    return search


@cache
def _transformer():
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        tokenizer = AutoTokenizer.from_pretrained(DEFAULT_MODEL, local_files_only=True)
        return tokenizer, AutoModel.from_pretrained(DEFAULT_MODEL, local_files_only=True)
    except OSError:
        return AutoTokenizer.from_pretrained(DEFAULT_MODEL), AutoModel.from_pretrained(DEFAULT_MODEL)


@cache
def _embed_with_padding(query):
    import torch

    tokenizer, model = _transformer()
    length = min(max(len(tokenizer.tokenize(query)) + 2, PADDED_LENGTH), 256)
    tokens = tokenizer(query, padding="max_length", truncation=True, max_length=length, return_tensors="pt")
    with torch.inference_mode():
        states = model(tokens["input_ids"], attention_mask=torch.ones_like(tokens["input_ids"])).last_hidden_state
    return _unit(states[0].mean(dim=0).numpy())


@FURTHER.fault("faiss", Cause.OTHER_MODEL, faiss_flat)
def faiss_padding_not_masked(data):
    """The query service runs the model itself on padded input with no attention mask, so it embeds the padding too."""
    index = index_of(data, "Flat")

    def search(query, k):
        return nearest(data, index, _embed_with_padding(query), k)

    return search


@FURTHER.fault("faiss", Cause.PARTIAL_QUERY, faiss_flat)
def faiss_whole_prompt_embedded(data):
    """The retriever is given the filled prompt, so the question is a small part of what is embedded."""
    exact = exact_search(data)

    def search(query, k):
        return exact(PROMPT.format(question=query), k)

    return search
