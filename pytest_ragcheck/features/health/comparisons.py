"""Telling a fault from chance.

A count of bad probes is tested against the share that a sound retriever has. Results are tested against those of the
same cases searched another way, by one branch alone or by plain BM25, and a clear difference is a `Loss`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.hits import Hit, Response
from ...core.verdicts import NotChecked
from ...core.wording import clip, count
from ...evaluation.results import Result, answerable, groups_of, mean_of
from ...measures.measures import Measure, headline
from ...measures.statistics import ALPHA, FEWEST_GROUPS, Grouped, p_value
from .prober import Prober
from .probes import BRANCH_CASES, NEEDS_CASES, TOO_FEW_CALLS, Target, best_first

# A run makes a few dozen such tests, and a sound retriever should fail none of them.
_BY_CHANCE = 0.001

# Sound systems differ by this much: an RRF hybrid can be 2.5 points under its vector branch.
_ORDINARY_GAP = 0.03
# One-sided 1%.
_Z = 2.33

# Tokenizers and parameters move BM25 by a few points, and a good model may be somewhat under it on some texts.
_FAR_UNDER = 0.1
_SURELY_UNDER = 0.05
_FEWEST_RANKINGS = 10
# How much deeper plain BM25 looks for k different documents.
_DEEPER = 10


@dataclass(frozen=True)
class Loss:
    """A measure's mean for the better and the worse way of searching, and the case that lost most."""

    measure: Measure
    better: float
    worse: float
    example: str


class BranchRun(NamedTuple):
    """The same cases' results from the whole retriever and from one branch. Only the branch's may have errors."""

    whole: list[Result]
    alone: list[Result]


def chance_of_at_least(count: int, trials: int, share: float) -> float:
    """The upper tail of the binomial distribution."""
    fewer = 0.0
    for number in range(min(count, trials + 1)):
        ways = math.lgamma(trials + 1) - math.lgamma(number + 1) - math.lgamma(trials - number + 1)
        fewer += math.exp(ways + number * math.log(share) + (trials - number) * math.log1p(-share))
    return max(0.0, 1 - fewer)


def is_clearly_over(count: int, trials: int, ordinary: float) -> bool:
    """Whether so many would be rare if the true share were the ordinary one."""
    return count > ordinary * trials and chance_of_at_least(count, trials, ordinary) < _BY_CHANCE


def fewest_clearly_over(trials: int, ordinary: float) -> int:
    """The lowest count for which `is_clearly_over` is true."""
    count = 1
    while count <= trials and not is_clearly_over(count, trials, ordinary):
        count += 1
    return count


def is_enough(results: Sequence[Result]) -> bool:
    """Whether `clear_loss` can ever find a loss on these answerable cases."""
    return len(set(groups_of(results))) >= FEWEST_GROUPS


def require_enough_of_sample(prober: Prober, results: Sequence[Result]) -> None:
    """Raise NotChecked if this part of the sample is too small to show a loss, blaming the allowance if it cut it."""
    if not prober.dataset.cases:
        raise NotChecked(NEEDS_CASES)
    if not is_enough(results) and is_enough(answerable(prober.sample)):
        raise NotChecked(TOO_FEW_CALLS)
    require_enough(results)


def require_enough(results: Sequence[Result]) -> None:
    """Raise NotChecked if these answerable cases are too few for `clear_loss` ever to find a loss."""
    if is_enough(results):
        return
    groups = len(set(groups_of(results)))
    if groups == len(results):
        raise NotChecked(f"needs {FEWEST_GROUPS} answerable cases or more to tell a loss from chance")
    raise NotChecked(
        f"needs answerable cases of {FEWEST_GROUPS} groups or more to tell a loss from chance; "
        f"these {len(results)} are in {count(groups, 'group')}"
    )


def clear_loss(
    better: Sequence[Result], worse: Sequence[Result], k: int, beyond: float = _ORDINARY_GAP, at_least: float = 0
) -> Loss | None:
    """A loss in recall or nDCG that is larger than `beyond` by more than chance explains. A group is one unit."""
    pairs = list(zip(better, worse, strict=True))
    if not is_enough(better):
        return None
    groups = groups_of(better)
    for measure in (headline(k), Measure("R", k), Measure("nDCG", k)):
        gaps = []
        for good, bad in pairs:
            gaps.append(measure(good.judged) - measure(bad.judged))
        grouped = Grouped.of(gaps, groups)
        if grouped.mean >= at_least and _clearly_beyond(grouped, beyond):
            good, bad = pairs[gaps.index(max(gaps))]
            return Loss(measure, mean_of(measure, better), mean_of(measure, worse), _example_of_loss(good, bad))
    return None


def branch_run(prober: Prober, target: Target) -> BranchRun:
    """The sampled cases' results from the whole retriever and from one branch. A carried branch costs no call."""
    if target.carried:
        whole = [result for result in best_hits_first(prober.sample) if target.name in result.response.branches]
        return BranchRun(whole, [with_hits(result, result.response.branches[target.name]) for result in whole])
    allowance = prober.allowances.get(BRANCH_CASES, 0) // len(prober.branches)
    return prober.shared(f"cases of {target}", allowance, lambda: _run_alone(prober, target))


def with_hits(result: Result, hits: Sequence[Hit]) -> Result:
    """The result that the case would have had with the first k of these hits."""
    return Result.of(result.case, Response(tuple(hits[: result.k])), result.k, result.corpus)


def best_hits_first(results: Sequence[Result]) -> list[Result]:
    """The results with their best hits first, if those were arranged for a prompt."""
    ordered = []
    for result in results:
        hits = best_first(result.hits)
        ordered.append(result if hits is result.hits else with_hits(result, hits))
    return ordered


def bm25_results(prober: Prober, results: Sequence[Result]) -> list[Result]:
    """The same cases' results from plain BM25."""
    return [with_hits(result, _bm25_hits(prober, result, result.k)) for result in results]


def comparable_hits(prober: Prober, results: Sequence[Result]) -> list[list[Hit]]:
    """Plain BM25's hits for each case. If the retriever keeps one hit of each document, so does BM25."""
    if not _has_one_per_document(prober, results):
        return [_bm25_hits(prober, result, result.k) for result in results]
    rankings = []
    for result in results:
        # The retriever's own choice from a document is kept, so that a second hit of it cannot fill a slot.
        own = {_source_document(prober, hit): hit for hit in result.hits}
        firsts: dict[str, Hit] = {}
        for hit in _bm25_hits(prober, result, _DEEPER * result.k):
            document = _source_document(prober, hit)
            firsts.setdefault(document, own.get(document, hit))
        rankings.append(list(firsts.values())[: result.k])
    return rankings


def loss_against_bm25(bm25: Sequence[Result], results: Sequence[Result], k: int) -> Loss | None:
    """A large loss against plain BM25, of which a good part is beyond doubt."""
    return clear_loss(bm25, results, k, _SURELY_UNDER, at_least=_FAR_UNDER)


def _bm25_hits(prober: Prober, result: Result, k: int) -> list[Hit]:
    """Plain BM25's hits for a case, within its scope. It knows nothing of passed fields, which can only harm it."""
    return prober.bm25.hits(result.case.query, k, result.case.scope)


def _clearly_beyond(gaps: Grouped, beyond: float) -> bool:
    return gaps.mean - beyond > _Z * gaps.standard_error and p_value(gaps.sums) < ALPHA


def _example_of_loss(good: Result, bad: Result) -> str:
    if bad.rank:
        ranks = f"rank {good.rank} against rank {bad.rank}"
    else:
        ranks = f"rank {good.rank} against a miss"
    return f'e.g. case {good.case.id}, "{clip(good.case.query, 60)}": first gold at {ranks}'


def _run_alone(prober: Prober, target: Target) -> BranchRun:
    whole = prober.rerun(prober.sample[: prober.room_to_compare()], {})
    responses = prober.ask([result.case.request for result in whole], target.branch.options)
    alone = []
    for result, response in zip(whole, responses, strict=True):
        alone.append(Result.of(result.case, response, result.k, result.corpus))
    return BranchRun(best_hits_first(whole), best_hits_first(alone))


def _source_document(prober: Prober, hit: Hit) -> str:
    passage = prober.corpus.by_id.get(hit.id)
    if passage is None:
        return hit.doc or hit.id
    return passage.doc or passage.unit


def _has_one_per_document(prober: Prober, results: Sequence[Result]) -> bool:
    for result in results:
        if len({_source_document(prober, hit) for hit in result.hits}) < len(result.hits):
            return False
    return sum(len(result.hits) > 1 for result in results) >= _FEWEST_RANKINGS
