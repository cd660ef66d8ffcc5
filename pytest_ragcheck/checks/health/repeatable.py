"""Different answers to the same question."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ...model.hits import Hit
from ...model.requests import Response
from ...model.verdicts import Verdict
from ...running.results import Result
from ...text.wording import clip, count
from .findings import fault, fine
from .inspection import Inspection

_QUERIES = 16
_ROUNDING = 1e-5


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Ask a few of the sample's queries a second time, and compare the answers."""
    inspection.require_search()
    asked = inspection.sample[:_QUERIES]
    examples = []
    for result in asked:
        difference = _difference(result, inspection.repeat(result))
        if difference:
            examples.append(f'e.g. "{clip(result.case.query, 60)}" {difference}')
    if examples:
        yield fault(
            f"{len(examples)} of {count(len(asked), 'query')} got another answer when asked again",
            examples[0],
            "seed any sampling, break ties by id, keep no state between calls, and keep a batch's answers in order",
        )
    else:
        yield fine(f"{count(len(asked), 'query')} got the same answer when asked again")


def _difference(result: Result, again: Response) -> str | None:
    """How the second answer differs from the first, if it does."""
    if again.error:
        return f"was answered, and then {again.error}".partition("\n")[0]
    ids_again = [hit.id for hit in again.hits]
    if _only_rounding(result.hits, again.hits):
        return None
    for rank, (first, second) in enumerate(zip_longest(result.ids, ids_again), 1):
        if first != second:
            return f"had {first or 'nothing'} at rank {rank}, and then {second or 'nothing'}"
    return None


def _only_rounding(first: Sequence[Hit], second: Sequence[Hit]) -> bool:
    """A batch and a single call may round differently, and so swap hits that all but tie."""
    if len(first) != len(second):
        return False
    any_score_moved = False
    for before, after in zip(first, second, strict=True):
        if before.score is None or after.score is None:
            return False
        if not math.isclose(before.score, after.score, rel_tol=_ROUNDING):
            return False
        if before.score != after.score:
            any_score_moved = True
    return any_score_moved
