"""The reference retriever: hybrid search on embedded LanceDB."""

from pytest_ragcheck.core.corpus import collection_of

from .search import Retriever

__all__ = ["Retriever", "collection_of"]
