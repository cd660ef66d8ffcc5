"""The rankings that a run has seen anyway, for checks that only look and send no probe of their own."""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.hits import Hit
from ...model.requests import Request
from ...model.verdicts import NotChecked
from .inspection import Inspection
from .survey import any_trials, survey


class Seen(NamedTuple):
    """A request and its hits: as the retriever gave them, and with what the corpus knows."""

    request: Request
    given: Sequence[Hit]
    hits: Sequence[Hit]


def seen_rankings(inspection: Inspection) -> list[Seen]:
    """Those of the sampled cases and of the survey, less any that are empty."""
    seen = {}
    for result in inspection.sample:
        seen[result.case.request] = Seen(result.case.request, result.response.hits, result.hits)
    if seen:
        any_trials(inspection)
    else:
        survey(inspection)
    for (request, _), response in inspection.log.answers.items():
        seen.setdefault(request, Seen(request, response.hits, inspection.completed(response.hits)))
    rankings = [each for each in seen.values() if each.hits]
    if not rankings:
        raise NotChecked("needs hits to look at, and none came")
    return rankings
