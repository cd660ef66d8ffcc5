"""Every specimen of this package. An engine is imported only when a specimen on it is built."""

from . import lexical, pipelines, stores, vectors
from .registry import FURTHER

__all__ = ["FURTHER", "lexical", "pipelines", "stores", "vectors"]
