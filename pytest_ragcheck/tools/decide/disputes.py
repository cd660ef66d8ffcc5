"""The passages on which two systems disagree, in the order in which they are to be labelled.

A passage adds 1 / log2(rank + 1) to a ranking's DCG if it answers the query. So it matters to the difference between
two systems only if they give it different ranks, and the more so the more often its query is asked.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.dataset import LoggedQuery
from ...core.errors import ReplyError
from ...core.hits import Hit
from ...core.wording import count
from ...features.queries.asking import Answer, example
from ...readers.logs import identity
from ..label.pool import digest

# Queries that meet an error are left out, unless they are more than this share of the searches.
_MOST_ERRORS = 0.01


class Dispute(NamedTuple):
    """A passage and its query. `weight` is what it adds to the rival's lead in mean DCG, if it answers."""

    logged: LoggedQuery
    hit: Hit
    # The same for this query and this passage in any run.
    key: str
    weight: float


@dataclass
class Disputes:
    """What two systems disagree on.

    Attributes:
        drawn: The first disputes of a random order, in which each next one is drawn in proportion to its weight.
        total: The number of all disputes.
        for_rival: The sum of all positive weights.
        for_current: The sum of the sizes of all negative ones.
        queries: The queries that both systems answered.
        searches: How often those were asked.
        left_out: A line on the queries that met an error, if any did.
        characters: The length of the text that each system returned, for all searches.
        with_titles: Whether each system has given a hit a title.
    """

    drawn: list[Dispute] = field(default_factory=list)
    total: int = 0
    for_rival: float = 0
    for_current: float = 0
    queries: int = 0
    searches: int = 0
    left_out: str | None = None
    characters: list[int] = field(default_factory=lambda: [0, 0])
    with_titles: list[bool] = field(default_factory=lambda: [False, False])


def find_disputes(rows: Iterable[tuple[LoggedQuery, Sequence[Answer]]], seed: int, most: int) -> Disputes:
    """The disputes in the answers of the current system and the rival. Only the first `most` of the order are kept."""
    found = Disputes()
    kept: list[tuple[float, int, Dispute]] = []
    errors = []
    has_hits = False
    for logged, (current, rival) in rows:
        if error := current.error or rival.error:
            errors.append((logged, error))
            continue
        has_hits = has_hits or bool(current.hits or rival.hits)
        found.queries += 1
        found.searches += logged.times
        for side, answer in enumerate((current, rival)):
            found.characters[side] += logged.times * sum(len(hit.text or "") for hit in answer.hits)
            found.with_titles[side] = found.with_titles[side] or any(hit.title for hit in answer.hits)
        query = digest(identity(logged.case))
        for name, hit, gain in _gains(current.hits, rival.hits):
            dispute = Dispute(logged, hit, f"{query}-{digest(name)}", gain * logged.times)
            found.total += 1
            found.for_rival += max(dispute.weight, 0)
            found.for_current -= min(dispute.weight, 0)
            # Sorted by these keys, each next item is drawn in proportion to its weight (Efraimidis and Spirakis).
            uniform = (int(digest(seed, dispute.key), 16) + 1) / 2**64
            entry = (math.log(uniform) / abs(dispute.weight), found.total, dispute)
            (heapq.heappush if len(kept) < most else heapq.heappushpop)(kept, entry)
    if errors:
        found.left_out = f"{count(len(errors), 'query')} met an error, {example(*errors[0])}"
        failed = sum(logged.times for logged, _ in errors)
        if failed > _MOST_ERRORS * (failed + found.searches):
            remedy = "that is too many to leave out; fix the error, or take those queries out of the log"
            raise ReplyError(f"{found.left_out}\n{remedy}")
    if not has_hits:
        raise ReplyError("neither system returns a hit for any query; check that both search a filled index")
    found.drawn = [each._replace(weight=each.weight / found.searches) for _, _, each in sorted(kept, reverse=True)]
    found.for_rival /= found.searches
    found.for_current /= found.searches
    return found


def _gains(current: Sequence[Hit], rival: Sequence[Hit]) -> list[tuple[str, Hit, float]]:
    """Each passage whose ranks differ: its name, a hit of it, and the rival's discount for it less the other's."""
    # A label is about the text that was read. Ids tell passages apart only where there is none.
    by_text = all(hit.text for hit in (*current, *rival))
    hits: dict[str, Hit] = {}
    gains: dict[str, float] = {}
    for sign, ranking in ((-1, current), (1, rival)):
        ranks: dict[str, int] = {}
        for rank, hit in enumerate(ranking, 1):
            name = " ".join(str(hit.text).split()) if by_text else hit.id
            ranks.setdefault(name, rank)
            if name not in hits or (hit.text and not hits[name].text):
                hits[name] = hit
        for name, rank in ranks.items():
            gains[name] = gains.get(name, 0) + sign / math.log2(rank + 1)
    return [(name, hits[name], gain) for name, gain in gains.items() if gain]
