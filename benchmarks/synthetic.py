"""A corpus of any size with random vectors. Run as a script, it indexes and searches that many rows."""

import sys
import zlib
from pathlib import Path

import numpy as np

from pytest_ragcheck.core.corpus import Passage
from ragcheck_retriever import Retriever
from ragcheck_retriever.embedding import Embedder, VectorSpec

WORDS = np.array([f"w{n}x" for n in range(50_000)], dtype=object)


class RandomVectors(Embedder):
    spec = VectorSpec(None, {"query": "", "document": ""}, "cosine")

    def embed(self, texts, role, progress=None, executor=None):
        vectors = np.random.default_rng(zlib.crc32(texts[0].encode())).standard_normal((len(texts), 384), np.float32)
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        return vectors


def texts(n, length):
    """Words as frequent as in prose that has lost its stop words."""
    weights = 1 / (np.arange(len(WORDS)) + 30)
    rng = np.random.default_rng(length)
    blocks = (rng.choice(WORDS, (min(n, 10_000), length), p=weights / weights.sum()) for _ in range(0, n, 10_000))
    return [" ".join(row) for block in blocks for row in block]


def retriever_of(rows, folder):
    passages = [Passage(f"p{n}", text) for n, text in enumerate(texts(rows, 80))]
    return Retriever.from_passages(passages, folder, embedder=RandomVectors("random"))


if __name__ == "__main__":
    assert all(retriever_of(int(sys.argv[1]), Path(sys.argv[2])).search_batch(texts(208, 6)))
