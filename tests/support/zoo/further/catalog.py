"""Every specimen of this package. An engine is imported only when a specimen on it is built."""

from . import lexical, mixed, more_lexical, more_pipelines, more_stores, more_vectors, pipelines, stores, vectors
from .registry import FURTHER

__all__ = [
    "FURTHER",
    "lexical",
    "mixed",
    "more_lexical",
    "more_pipelines",
    "more_stores",
    "more_vectors",
    "pipelines",
    "stores",
    "vectors",
]
