"""Values of metadata, in the form in which they are compared."""

from enum import Enum
from typing import Any


def comparable(value: Any) -> str:
    """One value as text. Stores differ in their types, so 2, 2.0 and "2" are one, and so are true and "true"."""
    if isinstance(value, Enum):
        value = value.value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def comparable_values(value: Any) -> tuple[str, ...]:
    """Each item of a list, such as the groups that may see a passage, or else the one value."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(sorted(map(comparable, value)))
    return (comparable(value),)
