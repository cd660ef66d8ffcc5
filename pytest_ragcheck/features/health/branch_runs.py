"""The sampled cases as each branch answers them alone."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.hits import Hit, Response
from ...evaluation.results import Result
from .budget import BRANCH_CASES
from .prober import Prober
from .targets import Target, best_first


class BranchRun(NamedTuple):
    """The same cases' results from the whole retriever and from one branch. Only the branch's may have errors."""

    whole: list[Result]
    alone: list[Result]


def branch_run(prober: Prober, target: Target) -> BranchRun:
    """A carried branch costs no call."""
    if target.carried:
        whole = [result for result in by_merit(prober.sample) if target.name in result.response.branches]
        return BranchRun(whole, [with_hits(result, result.response.branches[target.name]) for result in whole])
    allowance = prober.allowances.get(BRANCH_CASES, 0) // len(prober.branches)
    return prober.shared(f"cases of {target}", allowance, lambda: _run_alone(prober, target))


def with_hits(result: Result, hits: Sequence[Hit]) -> Result:
    """The result that the case would have had with the first k of these hits."""
    return Result.of(result.case, Response(tuple(hits[: result.k])), result.k, result.corpus)


def by_merit(results: Sequence[Result]) -> list[Result]:
    """The results with their best hits first, if those were arranged for a prompt."""
    ordered = []
    for result in results:
        hits = best_first(result.hits)
        ordered.append(result if hits is result.hits else with_hits(result, hits))
    return ordered


def _run_alone(prober: Prober, target: Target) -> BranchRun:
    whole = prober.rerun(prober.sample[: prober.room_to_compare()], {})
    responses = prober.ask([result.case.request for result in whole], target.branch.options)
    alone = []
    for result, response in zip(whole, responses, strict=True):
        alone.append(Result.of(result.case, response, result.k, result.corpus))
    return BranchRun(by_merit(whole), by_merit(alone))
