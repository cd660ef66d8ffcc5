"""The causes of a run's misses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...gold.locating import Locator
from ...gold.mismatches import lacking_field
from ...model.branches import Branch
from ...model.gold import Gold
from ...model.hits import Hit
from ...model.misses import Why
from ...model.requests import Request
from ...running.results import Result
from ...running.runs import Run
from ...settings.values import Settings
from ..health.probes import DEEP, deep_k_for
from .asking import Asker
from .inquiry import Inquiry
from .steps import Steps
from .tied import may_be_tied, tied_with


class Explainer:
    """Explains the misses of the full system. What it learnt in any process is in the run's store."""

    def __init__(self, run: Run, locator: Locator | None, branches: Mapping[str, Branch], settings: Settings) -> None:
        self._run = run
        self._locator = locator
        self._branches = branches
        self._spends_calls = settings.why
        self._off = {name.text for name in settings.health.off}
        self._may_look_for_ties = settings.health.calls > 0 and self._off.isdisjoint(("ties", DEEP.switch))
        self.deep_k = deep_k_for(run.k)
        # The further searches that --rag-why has drawn on.
        self.searches: set[tuple[Request, str]] = set()

    def explain(self, result: Result, wanted: Sequence[Gold], may_search: bool) -> Why:
        """Why the hits lack these entries. The retriever is called only if it `may_search`, and under --rag-why."""
        asker = Asker(self._run, may_search and self._spends_calls, self._off)
        inquiry = Inquiry(result, wanted, self._locator, asker, self._branches, self.deep_k)
        why = inquiry.cause() or inquiry.unknown(self._what_would_tell(result, inquiry, asker))
        if not self._spends_calls:
            return why
        self.searches |= asker.used
        return replace(why, error=asker.error)

    def tie(self, result: Result, entry: Gold) -> Hit | None:
        """The hit to which the gold lost its place by a tie, if it did. It may cost one deeper request."""
        if not may_be_tied(result):
            return None
        surplus = result.response.surplus
        if surplus is not None and surplus.score != result.hits[-1].score:
            return None
        deeper = list(result.hits)
        if surplus is not None:
            deeper.append(surplus)
        if self._may_look_for_ties:
            response = Asker(self._run, True, self._off).try_asking(result.case.request, {"k": self.deep_k})
            if response is not None:
                deeper = list(response.hits)
        return tied_with(result, entry, deeper)

    def candidates(self, result: Result) -> Sequence[Hit] | None:
        """The most hits that are known to have been in the running; None if none beyond the top k are."""
        rankings = []
        for stage in Steps(result, result.response.branches).whole_stages():
            if len(stage) > result.k:
                rankings.append(stage[: self.deep_k])
        deep = Asker(self._run, may_search=False, off=()).try_asking(result.case.request, {"k": self.deep_k})
        if deep is not None:
            rankings.append(deep.hits)
        return max(rankings, key=len, default=None)

    def _what_would_tell(self, result: Result, inquiry: Inquiry, asker: Asker) -> str:
        if not self._run.variant.system.can_search:
            return "a stored run cannot be asked for more; give a retriever, and --rag-why"
        if _steps_have_other_ids(result):
            return "no branch or stage holds any of the hits' ids; give them the same ids"
        if not self._spends_calls:
            if self._locator is None and not inquiry.has_text:
                return "--rag-why and --rag-corpus would tell"
            return "--rag-why would tell"
        if asker.error:
            return "a further call met an error"
        if not asker.used:
            return "no selected test asked for this case; select it"
        lacking = lacking_field(result.case.relevant, result.hits)
        if lacking:
            return f"{lacking}; return it, or give --rag-corpus"
        if not inquiry.has_text and self._locator is None:
            return "whether the gold is indexed is told by its words; give --rag-corpus"
        if not inquiry.has_text:
            return "the gold's passage has no words to search for; look at the corpus"
        return "the retriever refuses deeper requests or a passage's words; return its stages with the hits"


def _steps_have_other_ids(result: Result) -> bool:
    """As when a step returns an index's row numbers."""
    response = result.response
    of_steps: set[str] = set()
    for hits in (*response.branches.values(), *response.stages.values()):
        of_steps.update(hit.id for hit in hits)
    return bool(of_steps and response.hits) and of_steps.isdisjoint(hit.id for hit in response.hits)
