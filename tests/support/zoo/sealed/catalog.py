"""Every sealed specimen. An engine is imported only when a specimen on it is built."""

from . import frameworks, lexical, pipelines, vectors
from .registry import SEALED

__all__ = ["SEALED", "frameworks", "lexical", "pipelines", "vectors"]
