"""The page of a passage or a hit."""

from ..errors import InputError
from .values import as_whole


def page_or_none(value: object) -> int | None:
    """A page number, written as 14, 14.0 or "14". A field named page may hold anything else, which names no page."""
    if value is None:
        return None
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        # One of NumPy's numbers.
        value = value.item()
    try:
        return as_whole(value, "page", least=0)
    except InputError:
        return None
