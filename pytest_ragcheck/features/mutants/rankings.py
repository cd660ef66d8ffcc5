"""What the mutants are made from: each case's result, and one deeper response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...core.hits import Hit, Response
from ...core.naming import case_name
from ...core.wording import count
from ...evaluation.results import Result, completed
from ...evaluation.runs import Run
from ..health.probes import DEEP
from .damage import CaseRanking


@dataclass
class MutantInputs:
    """The rankings, and what is missing from them. With an `error`, no mutant can be trusted."""

    rankings: list[CaseRanking] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    error: str | None = None


def mutant_inputs(run: Run, results: Sequence[Result], may_go_deeper: bool, deep_k: int) -> MutantInputs:
    """Each case's ranking. The one further call for a case leaves out its scope, and so also serves ignore_scope."""
    inputs = MutantInputs()
    deeper = _deeper_responses(run, results, may_go_deeper, deep_k)
    refused = 0
    for result in results:
        response = deeper.get(result.case.id)
        if response is not None and response.error:
            if result.case.scope:
                # A sound retriever may insist on a scope.
                refused += 1
            elif inputs.error is None:
                first_line = response.error.partition("\n")[0]
                name = case_name(result.case)
                inputs.error = f"a deeper request for case {name} met an error: {first_line}; {DEEP.remedy}"
            response = None
        inputs.rankings.append(_ranking(result, response, run.variant.system.can_search))
    if refused:
        cases = count(refused, "case")
        inputs.missing.append(f"ignore_scope, and hits to replace lost ones, for {cases} that need their scope")
    if not may_go_deeper and run.variant.system.can_search:
        inputs.missing.append(f'hits to replace lost ones, as "{DEEP.switch}" is in [health] off')
    elif not refused and _has_no_depth(inputs.rankings, run.k):
        inputs.missing.append(f"hits to replace lost ones, as no case gets more than {run.k}")
    return inputs


def _has_no_depth(rankings: Sequence[CaseRanking], k: int) -> bool:
    """Whether some case has k hits and none has more, as in a stored run that was cut at k."""
    is_full = any(len(each.hits) == k for each in rankings)
    return is_full and not any(each.next_hits for each in rankings)


def _deeper_responses(run: Run, results: Sequence[Result], may_go_deeper: bool, deep_k: int) -> dict[str, Response]:
    system = run.variant.system
    cases = [result.case for result in results if result.hits or result.case.scope]
    deep = run.variant.changed("the mutants", {"k": deep_k})
    if not system.can_search:
        responses = system.respond(cases, deep)
    elif may_go_deeper:
        responses = system.search([case.request.unscoped() for case in cases], deep)
    else:
        cases = [case for case in cases if case.scope]
        responses = system.search([case.request.unscoped() for case in cases], run.variant)
    return {case.id: response for case, response in zip(cases, responses, strict=True)}


def _ranking(result: Result, deeper: Response | None, can_search: bool) -> CaseRanking:
    case = result.case
    further: Sequence[Hit] = ()
    unscoped = None
    if deeper is not None:
        further = completed(deeper.hits, result.corpus, case)
        if case.scope and can_search:
            unscoped = further
    ids = set(result.ids)
    next_hits = []
    # Under k hits, a threshold or a limit of the retriever's own has cut them.
    if len(result.hits) == result.k:
        next_hits = [hit for hit in further if hit.id not in ids]
    if case.scope:
        next_hits = [hit for hit in next_hits if hit.collection in case.scope]
    gold_ranks = {*result.judged.pieces, *(rank for rank, _ in result.judged.credits)}
    return CaseRanking(
        id=case.id,
        hits=result.hits,
        gold_ids={result.hits[rank - 1].id for rank in gold_ranks},
        unanswerable=case.unanswerable,
        next_hits=next_hits,
        unscoped=unscoped,
        branches=_branches(result, further, is_deep=bool(next_hits) and not case.scope),
    )


def _branches(result: Result, further: Sequence[Hit], is_deep: bool) -> Mapping[str, Sequence[Hit]]:
    """Each branch's hits as they would be returned. One that a deep request omits was dropped by a later step."""
    known = {hit.id: hit for hit in (*further, *result.hits)}
    branches = {}
    for name, hits in result.branches.items():
        kept = [known.get(hit.id, hit) for hit in hits if hit.id in known or not is_deep]
        branches[name] = _in_scope(kept, result)
    return branches


def _in_scope(hits: Sequence[Hit], result: Result) -> Sequence[Hit]:
    """The hits, less those that are known to lie outside the case's scope."""
    scope = result.case.scope
    if not scope:
        return hits
    return [hit for hit in completed(hits, result.corpus) if not hit.collection or hit.collection in scope]
