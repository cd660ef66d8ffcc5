"""Every held-out specimen. An engine is imported only when a specimen on it is built."""

from . import frameworks, lexical, pipelines, vectors
from .registry import HELD_OUT

__all__ = ["HELD_OUT", "frameworks", "lexical", "pipelines", "vectors"]
