"""The public names, for type checkers and editors. __init__.py loads each on first use."""

from pytest_ragcheck.toolkit import collection_of as collection_of

from .search import Retriever as Retriever
