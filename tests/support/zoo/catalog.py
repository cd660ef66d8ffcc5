"""Every specimen. An engine is imported only when a specimen on it is built."""

from . import hybrids, on_chroma, on_faiss, on_fts5, on_lancedb, on_pgvector, on_tantivy
from .registry import ZOO

__all__ = ["ZOO", "hybrids", "on_chroma", "on_faiss", "on_fts5", "on_lancedb", "on_pgvector", "on_tantivy"]
