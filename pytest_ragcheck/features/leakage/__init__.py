"""Leakage: term lists that were written from the test queries, and so lift recall on those queries alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from ...settings.declarations import Declaration, Kind, Setting

if TYPE_CHECKING:
    from ...settings.parsing import Given


class Waiver(NamedTuple):
    """A term that may occur in queries, why, and where the settings say so."""

    term: str
    reason: str
    place: str = ""


def _waiver(given: Given) -> Waiver:
    parts = {"term": given.called("term")}
    if isinstance(given.value, Mapping):
        parts = given.called("a waiver").keys(("term", "reason"))
    term, reason = (parts[key].text().strip() if key in parts else "" for key in ("term", "reason"))
    if not term or not reason:
        error = given.bad_value('a waiver needs a term and a reason: {term = "...", reason = "..."}')
        given.report(term or "allow", error)
    return Waiver(term, reason, given.source.place_of(term or "allow"))


# The fewest words that a term must share with a query to count as a leak.
MIN_WORDS = Setting("leakage.min_words", 5, lambda given: given.whole_number(1))
WAIVERS = Setting[tuple[Waiver, ...]]("leakage.allow", (), lambda given: tuple(map(_waiver, given.items())))

LEAKAGE = Kind("leakage", "queries that leaked into term lists", position=50)

DECLARATION = Declaration(
    settings=[MIN_WORDS, WAIVERS],
    kinds=[LEAKAGE],
    feature=f"{__name__}.feature:Leakage",
    is_on=lambda settings: settings.terms,
)
