"""A log of queries with no gold: what each rival, ablation or sweep point changes on it."""

from __future__ import annotations

from ...settings.declarations import Declaration, Kind
from ...settings.values import Settings
from ..variants import ABLATIONS, SYSTEMS
from ..variants.settings import is_about_overlap

QUERIES = Kind("queries", "what the variants change on a log of queries", position=50)


def _is_on(settings: Settings) -> bool:
    """An expectation of overlap needs no log, since the queries of the cases will do."""
    definitions = [*settings[ABLATIONS].values(), *settings[SYSTEMS].values()]
    return bool(settings.queries) or any(is_about_overlap(text) for each in definitions for text, _ in each.expect)


DECLARATION = Declaration(
    kinds=[QUERIES],
    feature=f"{__name__}.feature:Queries",
    is_on=_is_on,
    blocks=f"{__name__}.report:blocks",
)
