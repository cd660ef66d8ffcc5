"""Which branches there are to look at, and the survey of each."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...model.hits import Hit
from ...model.requests import Response
from ...text.wording import count
from .budget import BRANCH_SURVEYS, CARRIED_SURVEYS
from .inspection import Inspection
from .survey import Trial, any_trials, run_survey, run_trials, survey
from .targets import Target


def branch_targets(inspection: Inspection) -> list[Target]:
    """The branches that are declared, and those that responses carry. One that all of them carry is not run alone."""
    responses = [result.response for result in inspection.any_results]
    if not responses and any_trials(inspection):
        responses = list(inspection.log.answers.values())
    responses = [response for response in responses if not response.error]
    carriers: Counter[str] = Counter()
    for response in responses:
        carriers.update(response.branches.keys())
    targets = []
    for name, branch in inspection.branches.items():
        if responses and carriers[name] == len(responses):
            targets.append(Target.carried_as(name, branch))
        else:
            targets.append(Target(name, branch))
    if len(carriers) == 1 and all(are_the_hits(response.branches, response) for response in responses):
        return targets
    for name, number in carriers.items():
        if name not in inspection.branches:
            targets.append(Target.carried_as(name, None))
            if number < len(responses):
                absent = f"{len(responses) - number} of {count(len(responses), 'response')}"
                inspection.log.missing.append(f"the {name} branch in {absent}, which lack it; return it even if empty")
    return targets


def are_the_hits(rankings: Mapping[str, Sequence[Hit]], response: Response) -> bool:
    """Whether these branches or stages all begin with the response's hits, and so show nothing of their own."""
    ids = [hit.id for hit in response.hits]
    return all([hit.id for hit in hits[: max(1, len(ids))]] == ids for hits in rankings.values())


def survey_of(inspection: Inspection, target: Target) -> list[Trial]:
    """The survey of one branch, or of the whole retriever. The branches divide their allowance evenly."""
    inspection.require_search()
    name = f"survey of {target}"
    if target.carried:
        allowance = inspection.allowances[CARRIED_SURVEYS] // len(branch_targets(inspection))
        return inspection.shared(name, allowance, lambda: _carried_trials(inspection, target))
    if target.name:
        allowance = inspection.allowances[BRANCH_SURVEYS] // len(inspection.branches)
        return inspection.shared(name, allowance, lambda: run_survey(inspection, target))
    return survey(inspection)


def _carried_trials(inspection: Inspection, target: Target) -> list[Trial]:
    """The whole retriever's passages are tried, since the responses for those already hold the branch's hits."""
    passages = [trial.passage for trial in survey(inspection)]
    return run_trials(inspection, passages, target)
