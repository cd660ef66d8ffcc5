"""Hits that lack the field on which some gold is matched. They cannot show that the gold is absent."""

from collections.abc import Iterable, Sequence

from ..model.gold import Gold
from ..model.hits import Hit
from ..text.wording import HIDDEN


def lacking_field(gold: Iterable[Gold], hits: Sequence[Hit]) -> str | None:
    """What to say if these entries need a text or a doc, and none of the hits has one."""
    if not hits:
        return None
    leaves: list[Gold] = []
    for entry in gold:
        leaves.extend(entry.leaves())
    # A report that hides its quotes has no text of the hits either.
    if any(leaf.quote and not leaf.quote.startswith(HIDDEN) for leaf in leaves) and not any(hit.text for hit in hits):
        return "quote gold is matched on a hit's text, and none has one"
    if any(leaf.doc for leaf in leaves) and not any(hit.doc for hit in hits):
        return "doc gold is matched on a hit's doc, and none has one"
    return None
