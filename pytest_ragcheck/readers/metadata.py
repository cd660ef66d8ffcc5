"""The other fields of a hit or a passage, which it keeps as its metadata."""

import numbers
from collections.abc import Collection, Mapping
from typing import Any

from .field_names import json_object

# Frameworks and stores keep the user's own fields under one of these.
_NESTED = ("metadata", "meta", "payload", "cmetadata", "metadata_", "langchain_metadata", "entity")
_VECTOR_NAMES = ("vector", "vectors", "embedding", "embeddings", "_vectors")
# A longer list of fractions is a vector, and a run's hits would hold gigabytes of those.
LONGEST_LIST_OF_FRACTIONS = 16


def metadata_of(fields: Mapping[Any, Any], taken: Collection[str] = ()) -> dict[str, Any]:
    """The fields that are not `taken`, less vectors and nulls. Those of a nested `metadata` stand beside the others."""
    metadata: dict[str, Any] = {}
    nested: dict[str, Any] = {}
    for name, value in fields.items():
        if name in taken or value is None:
            continue
        if name in _NESTED:
            # SQLite has no type for it but text.
            value = json_object(value) or value
        if name in _NESTED and isinstance(value, Mapping):
            nested = metadata_of(value) | nested
        elif not _is_vector(name, value):
            metadata[str(name)] = value
    if not nested:
        return metadata
    # One of the two may only echo the request, so neither hides the other.
    for name in nested.keys() & metadata.keys():
        if str(nested[name]) != str(metadata[name]):
            nested[f"metadata.{name}"] = nested[name]
    return nested | metadata


def _is_vector(name: object, value: Any) -> bool:
    if isinstance(value, int | float):
        return False
    if isinstance(value, str):
        # As pgvector sends one to a client that does not know the type.
        return name in _VECTOR_NAMES and value.startswith("[")
    if name in _VECTOR_NAMES:
        return True
    if not isinstance(value, list | tuple) and not getattr(value, "ndim", 0):
        return False
    return len(value) > LONGEST_LIST_OF_FRACTIONS and not isinstance(value[0], str | numbers.Integral | Mapping)
