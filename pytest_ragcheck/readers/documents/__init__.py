"""A folder of documents, cut into passages by heading, page and size."""

from .folder import chunk_folder
from .sections import split_text

__all__ = ["chunk_folder", "split_text"]
