"""The reference retriever: hybrid search on embedded LanceDB.

These names load on first use, since every pytest run imports this file with settings.py.
"""

from pytest_ragcheck.toolkit import lazy_names

_HOMES = {"Retriever": ".search", "collection_of": "pytest_ragcheck.toolkit"}

__all__, __getattr__, __dir__ = lazy_names(__name__, _HOMES)
