"""What the applications share: embeddings, chunking, and replacing a document. Importing it turns telemetry off."""

import os
import re
from functools import cache

import numpy as np

os.environ.update(
    ANONYMIZED_TELEMETRY="False",
    HAYSTACK_TELEMETRY_ENABLED="False",
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
)

DIMENSIONS = 384
_vectors = {}


@cache
def _model():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")


def embed(texts):
    if new := [text for text in dict.fromkeys(texts) if text not in _vectors]:
        _vectors.update(zip(new, _model().encode(new, normalize_embeddings=True, show_progress_bar=False), strict=True))
    return np.array([_vectors[text] for text in texts]).tolist()


class MiniLM:
    """The embeddings, as LangChain asks for them."""

    def embed_documents(self, texts):
        return embed(texts)

    def embed_query(self, text):
        return embed([text])[0]


def words(text):
    return re.findall(r"[^\W_]+", text.lower())


def windows(text, size=90, overlap=20):
    """Overlapping runs of words."""
    spans = [match.span() for match in re.finditer(r"\S+", text)]
    runs = (spans[start : start + size] for start in range(0, max(len(spans) - overlap, 1), size - overlap))
    return [text[run[0][0] : run[-1][1]] for run in runs if run]


def paragraphs(text):
    """The paragraphs, with long ones split."""
    return [chunk for paragraph in re.split(r"\n\s*\n", text) for chunk in windows(paragraph, 140, 0)]


def latest(documents):
    """The last version of each document in a batch."""
    return list({document.id: document for document in documents}.values())


class Replacing:
    """An application that replaces a document by deleting it and adding it."""

    def upsert(self, documents):
        self.delete([document.id for document in documents])
        self.add(latest(documents))
