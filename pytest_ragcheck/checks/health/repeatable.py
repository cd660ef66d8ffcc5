"""Different answers to the same question."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ...model.hits import Hit
from ...model.verdicts import Verdict
from ...text.wording import clip, count
from .findings import fault, fine
from .inspection import Inspection

_QUERIES = 16


def check(inspection: Inspection) -> Iterator[Verdict]:
    inspection.require_search()
    asked = inspection.sample[:_QUERIES]
    differences = []
    for result in asked:
        again = inspection.repeat(result)
        example = f'e.g. "{clip(result.case.query, 60)}"'
        if again.error:
            differences.append(f"{example} was answered, and then {again.error}")
        elif [hit.id for hit in again.hits] != result.ids and not _rounding(result.hits, again.hits):
            pairs = enumerate(zip_longest(result.ids, (hit.id for hit in again.hits), fillvalue="nothing"), 1)
            rank, (first, second) = next((rank, pair) for rank, pair in pairs if pair[0] != pair[1])
            differences.append(f"{example} had {first} at rank {rank}, and then {second}")
    if differences:
        yield fault(
            f"{len(differences)} of {count(len(asked), 'query')} got another answer when asked again",
            differences[0],
            "seed any sampling, break ties by id, keep no state between calls, and keep a batch's answers in order",
        )
    else:
        yield fine(f"{count(len(asked), 'query')} got the same answer when asked again")


def _rounding(first: Sequence[Hit], second: Sequence[Hit]) -> bool:
    """A batch and a single call may round differently, and so swap hits that all but tie."""
    a, b = ([hit.score for hit in hits if hit.score is not None] for hits in (first, second))
    if not len(a) == len(b) == len(first) == len(second) or a == b:
        return False
    return all(math.isclose(x, y, rel_tol=1e-5) for x, y in zip(a, b, strict=True))
