"""Every unseen specimen. An engine is imported only when a specimen on it is built."""

from . import lexical, pipelines, stores, vectors
from .registry import UNSEEN

__all__ = ["UNSEEN", "lexical", "pipelines", "stores", "vectors"]
