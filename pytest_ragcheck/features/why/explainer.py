"""The causes of a run's misses: each one alone, and all of them counted with what fixing each cause would gain."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...core.cases import Gold
from ...core.hits import Hit, Request
from ...core.verdicts import MissCause, Why
from ...evaluation.evaluation import Evaluation
from ...evaluation.results import Result, answerable, completed, mean_of
from ...gold.chunks import is_numbered_next_to, neighbours_of
from ...gold.matching import find
from ...gold.mismatches import lacking_field
from ...measures.measures import Measure, headline
from ..health import CALLS, OFF
from ..health.probes import DEEP, deep_k
from . import WHY
from .inquiry import CachedSearch, Inquiry
from .report import CauseCount, MissesReport, PerfectOrder
from .steps import Steps, rank_in

# Gold that names a document is met by all of its passages.
_MOST_PASSAGES = 50


class Explainer:
    """Explains the misses of the full system. What it learnt in any process is in the response cache."""

    def __init__(self, evaluation: Evaluation) -> None:
        settings = evaluation.settings
        self._run = evaluation.run
        self._locator = evaluation.locator
        self._branches = evaluation.branches
        self._shrinkage = evaluation.shrinkage
        self._spends_calls = settings[WHY]
        self._off = {name.text for name in settings[OFF]}
        self._may_look_for_ties = settings[CALLS] != 0 and self._off.isdisjoint(("ties", DEEP.switch))
        self._deep_k = deep_k(settings, self._run.k)
        # The further searches that --rag-why has drawn on.
        self.searches: set[tuple[Request, str]] = set()

    def explain(self, result: Result, wanted: Sequence[Gold], may_search: bool) -> Why:
        """Why the hits miss these entries. The retriever is called only if it `may_search`, and under --rag-why."""
        search = CachedSearch(self._run, may_search and self._spends_calls, self._off)
        inquiry = Inquiry(result, wanted, self._locator, search, self._branches, self._deep_k, self._shrinkage)
        why = inquiry.cause() or inquiry.unknown(self._what_would_tell(result, inquiry, search))
        why = replace(why, neighbour_rank=self._rank_of_neighbour(result, wanted))
        if not self._spends_calls:
            return why
        self.searches |= search.used
        return replace(why, error=search.error)

    def tie(self, result: Result, entry: Gold) -> Hit | None:
        """The hit to which the gold lost its place by a tie, if it did. It may cost one deeper request."""
        if len(result.hits) != result.k or result.hits[-1].score is None:
            return None
        last = result.hits[-1]
        surplus = result.response.surplus
        if surplus is not None and surplus.score != last.score:
            return None
        deeper = list(result.hits)
        if surplus is not None:
            deeper.append(surplus)
        if self._may_look_for_ties:
            response = CachedSearch(self._run, True, self._off).try_asking(result.case.request, {"k": self._deep_k})
            if response is not None:
                deeper = list(response.hits)
        rank = rank_in(deeper, entry, result)
        if rank is None:
            return None
        score = deeper[rank - 1].score
        if score is not None and any(hit.id == last.id and hit.score == score for hit in deeper):
            return last
        return None

    def candidates(self, result: Result) -> Sequence[Hit] | None:
        """The longest known list of the case's candidates, from a stage or a deeper request; None if none is known."""
        rankings = []
        for stage in Steps(result, result.response.branches).whole_stages():
            if len(stage) > result.k:
                rankings.append(stage[: self._deep_k])
        deep = CachedSearch(self._run, may_search=False, off=()).try_asking(result.case.request, {"k": self._deep_k})
        if deep is not None:
            rankings.append(deep.hits)
        return max(rankings, key=len, default=None)

    def _rank_of_neighbour(self, result: Result, wanted: Sequence[Gold]) -> int | None:
        """The rank of the first hit that comes just before or after a passage of this gold in its document."""
        passages = [passage for entry in wanted for passage in (self._locator(entry) if self._locator else ())]
        beside = {
            each.id for passage in passages[:_MOST_PASSAGES] for each in neighbours_of(passage, result.corpus) if each
        }
        ids = [leaf.id for entry in wanted for leaf in entry.leaves() if leaf.id]
        for rank, hit in enumerate(result.hits, 1):
            if hit.id in beside or any(is_numbered_next_to(hit, id) for id in ids):
                return rank
        return None

    def _what_would_tell(self, result: Result, inquiry: Inquiry, search: CachedSearch) -> str:
        if not self._run.variant.system.can_search:
            return "a stored run cannot be asked for more; give a retriever, and --rag-why"
        if _steps_have_other_ids(result):
            return "no branch or stage has any of the hits' ids; give them the same ids"
        if not self._spends_calls:
            if self._locator is None and not inquiry.has_text:
                return "--rag-why and --rag-corpus would tell"
            return "--rag-why would tell"
        if search.error:
            return "a further call met an error"
        if not search.used:
            return "no selected test asked for this case; select it"
        missing = lacking_field(result.case.relevant, result.hits)
        if missing:
            return f"{missing}; return it" + (", or give --rag-corpus" if self._locator is None else "")
        if not inquiry.has_text and self._locator is None:
            return "whether the gold is indexed is told by its words; give --rag-corpus"
        if not inquiry.has_text:
            return "the gold's passage has no words to search for; look at the corpus"
        return "the retriever refuses deeper requests or a passage's words; return its stages with the hits"


def misses_report(results: Sequence[Result], whys: Mapping[str, Why], explainer: Explainer) -> MissesReport | None:
    """The misses by cause, or None if there are none. The figures are over the answerable cases that ran."""
    results = answerable(results)
    by_cause: dict[tuple[MissCause, str | None], list[Result]] = {}
    for result in results:
        if result.missed:
            why = whys[result.case.id]
            by_cause.setdefault((why.cause, why.stage), []).append(result)
    if not by_cause:
        return None
    measure = headline(results[0].k)
    causes = []
    for (cause, stage), missed in by_cause.items():
        worth = math.fsum(measure.ceiling(result.judged.grades) for result in missed) / len(results)
        causes.append(CauseCount(cause, stage, len(missed), worth))
    causes.sort(key=lambda each: (-each.n, list(MissCause).index(each.cause), each.stage or ""))
    return MissesReport(
        n=len(results),
        measure=str(measure),
        value=mean_of(measure, results),
        causes=tuple(causes),
        perfect_order=_perfect_order(measure, results, explainer),
        searches=len(explainer.searches),
        next_to_gold=sum(whys[result.case.id].neighbour_rank is not None for result in results if result.missed),
    )


def _steps_have_other_ids(result: Result) -> bool:
    """Whether no branch or stage has any of the hits' ids, as when a step returns an index's row numbers."""
    response = result.response
    of_steps: set[str] = set()
    for hits in (*response.branches.values(), *response.stages.values()):
        of_steps.update(hit.id for hit in hits)
    return bool(of_steps and response.hits) and of_steps.isdisjoint(hit.id for hit in response.hits)


def _perfect_order(measure: Measure, results: Sequence[Result], explainer: Explainer) -> PerfectOrder:
    """The mean if the gold among each case's known candidates came first, as a perfect reranker would put it."""
    k = results[0].k
    depth = k
    unknown = 0
    values = []
    for result in results:
        entries = len(result.judged.grades)
        found = 0
        for _, grades in result.judged.credits:
            found += len(grades)
        if found < min(entries, measure.cutoff) and not result.error:
            candidates = explainer.candidates(result)
            if candidates is None:
                unknown += 1
            else:
                depth = max(depth, len(candidates))
                found = _found_among(candidates, result)
        # One hit may meet several entries, so the present order can be over this.
        values.append(max(min(found, measure.cutoff) / entries, result.value_of(measure)))
    return PerfectOrder(depth, math.fsum(values) / len(values), is_lower_bound=depth > k and unknown > 0)


def _found_among(candidates: Sequence[Hit], result: Result) -> int:
    hits = completed(candidates, result.corpus, result.case)
    found = 0
    for entry, rank in result.gold_ranks.items():
        if rank is not None or find(entry, hits, result.corpus).rank is not None:
            found += 1
    return found
