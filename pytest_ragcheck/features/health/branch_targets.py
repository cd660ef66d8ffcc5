"""Which branches there are to look at, and the survey of each."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...core.hits import Hit, Response
from ...core.wording import count
from .budget import BRANCH_SURVEYS, CARRIED_SURVEYS
from .prober import Prober
from .survey import Trial, any_trials, run_survey, run_trials, survey
from .targets import Target


def branch_targets(prober: Prober) -> list[Target]:
    """The branches that are declared, and those that responses carry. One that all of them carry is not run alone."""
    responses = [result.response for result in prober.any_results]
    if not responses and any_trials(prober):
        responses = list(prober.log.answers.values())
    responses = [response for response in responses if not response.error]
    carriers: Counter[str] = Counter()
    for response in responses:
        carriers.update(response.branches.keys())
    targets = []
    for name, branch in prober.branches.items():
        if responses and carriers[name] == len(responses):
            targets.append(Target.carried_as(name, branch))
        else:
            targets.append(Target(name, branch))
    if len(carriers) == 1 and all(are_the_hits(response.branches, response) for response in responses):
        return targets
    for name, number in carriers.items():
        if name not in prober.branches:
            targets.append(Target.carried_as(name, None))
            if number < len(responses):
                absent = f"{len(responses) - number} of {count(len(responses), 'response')}"
                prober.log.missing.append(f"the {name} branch in {absent}, which lack it; return it even if empty")
    return targets


def are_the_hits(rankings: Mapping[str, Sequence[Hit]], response: Response) -> bool:
    """Whether these branches or stages all begin with the response's hits, and so show nothing of their own."""
    ids = [hit.id for hit in response.hits]
    return all([hit.id for hit in hits[: max(1, len(ids))]] == ids for hits in rankings.values())


def survey_of(prober: Prober, target: Target) -> list[Trial]:
    """The survey of one branch, or of the whole retriever. The branches divide their allowance evenly."""
    prober.require_search()
    name = f"survey of {target}"
    if target.carried:
        allowance = prober.allowances[CARRIED_SURVEYS] // len(branch_targets(prober))
        return prober.shared(name, allowance, lambda: _carried_trials(prober, target))
    if target.name:
        allowance = prober.allowances[BRANCH_SURVEYS] // len(prober.branches)
        return prober.shared(name, allowance, lambda: run_survey(prober, target))
    return survey(prober)


def _carried_trials(prober: Prober, target: Target) -> list[Trial]:
    """The whole retriever's passages are tried, since the responses for those already hold the branch's hits."""
    passages = [trial.passage for trial in survey(prober)]
    return run_trials(prober, passages, target)
