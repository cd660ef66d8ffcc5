"""The rankings that a run has seen anyway, for checks that only look and send no probe of their own."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.hits import Hit, Request
from ...core.verdicts import NotChecked
from .prober import Prober
from .survey import any_trials, survey


class Seen(NamedTuple):
    """A request and its hits: as the retriever gave them, and with what the corpus knows."""

    request: Request
    given: Sequence[Hit]
    hits: Sequence[Hit]


def seen_rankings(prober: Prober) -> list[Seen]:
    """Those of the sampled cases and of the survey, less any that are empty."""
    seen = {}
    for result in prober.sample:
        seen[result.case.request] = Seen(result.case.request, result.response.hits, result.hits)
    if seen:
        any_trials(prober)
    else:
        survey(prober)
    for (request, _), response in prober.log.answers.items():
        seen.setdefault(request, Seen(request, response.hits, prober.completed(response.hits)))
    rankings = [each for each in seen.values() if each.hits]
    if not rankings:
        raise NotChecked("needs hits to look at, and none came")
    return rankings
