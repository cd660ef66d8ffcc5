"""A subject is the retriever, or one branch of it. Every probe and experiment asks either in the same way.

What is learnt of a subject is an `observation`: a function of it that runs once, however many checks need it. Each has
its own share of the probes, so no verdict depends on which other checks ran.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TypeVar

from ...core.corpus import Corpus, Passage
from ...core.hits import Hit, Request, Response
from ...core.naming import distinct_names, passage_names
from ...core.verdicts import NotChecked
from ...core.wording import count, excerpt
from ...core.words import opening
from ...evaluation.results import Result
from ...settings.values import Options
from . import CALLS
from .addressing import Addressing, learn_addressing
from .passages import OPENING_WORDS
from .prober import Prober
from .probes import DEEP, OWN_WORDS, WHOLE_TEXT, ProbeKind, deep_k
from .recognition import best_first, rank_of, scores_of

# A passage is found if it is among this many hits. In a tiny corpus every passage is, so it must be in the top quarter.
_TOP = 10
_TOP_PART_OF_CORPUS = 4

_Value = TypeVar("_Value")
# With [health] calls at this number for each subject, every observation has just its share. No run uses all shares.
_FULL_CALLS = 1000


@dataclass(frozen=True)
class Trial:
    """One request, and what a subject answered."""

    request: Request
    response: Response
    # The subject's hits in its own order, with what the corpus knows of them.
    hits: Sequence[Hit]
    # The passage that the query was made of. A case has none, and its rank is that of its gold.
    passage: Passage | None
    rank: int | None
    found: bool

    @classmethod
    def of_case(cls, result: Result) -> Trial:
        """A case's result as a trial."""
        return cls(result.case.request, result.response, result.hits, None, result.rank, result.rank is not None)

    @property
    def ids(self) -> list[str]:
        """The ids of the hits."""
        return [hit.id for hit in self.hits]

    @property
    def scores(self) -> list[float]:
        """The scores of those hits that have one."""
        return scores_of(self.hits)

    @property
    def own_score(self) -> float | None:
        """The score of the passage, or of the gold. Scores that only rise are taken for distances, and negated."""
        score = best_first(self.hits)[self.rank - 1].score if self.rank else None
        scores = self.scores
        if score is not None and scores[0] < scores[-1] and scores == sorted(scores):
            return -score
        return score

    @property
    def source(self) -> Passage:
        """The passage of a trial that is known to have one."""
        assert self.passage is not None
        return self.passage

    def example(self, corpus: Corpus | None) -> str:
        """The trial as a line of a message. The corpus supplies the titles of the hits."""
        query = excerpt(self.request.query, 60)
        if self.passage is None:
            return f'e.g. "{query}" returned {passage_names(self.hits, corpus, 2) or "nothing"}'
        wanted, *names = distinct_names([self.passage, *self.hits[:2]], corpus)
        returned = ", ".join(names) or "nothing"
        if len(self.hits) > 2:
            returned += f" and {len(self.hits) - 2:,} more"
        return f'e.g. "{query}" should return {wanted}; it returned {returned}'


@dataclass(frozen=True, eq=False)
class Subject:
    """The retriever, or a branch. That is run alone by its options, unless the retriever's responses carry its hits."""

    prober: Prober
    name: str = ""
    options: Options | None = None
    # What the user or an adapter says that the branch is; None if nobody does.
    kind: str | None = None

    def __str__(self) -> str:
        return f"the {self.name} branch" if self.name else "the retriever"

    @property
    def is_carried(self) -> bool:
        """Whether its hits come with those of the retriever."""
        return bool(self.name) and self.options is None

    @property
    def whole(self) -> Subject:
        """The retriever that it is, or is a branch of."""
        return Subject(self.prober)

    def hits_in(self, response: Response, k: int) -> Sequence[Hit] | None:
        """Its first k hits; None if the response does not carry them."""
        hits = response.branches.get(self.name) if self.is_carried else response.hits
        return None if hits is None else self.prober.completed(hits[:k])

    def ask(
        self,
        asked: Sequence[tuple[Passage | None, Request]],
        k: int | None = None,
        kind: ProbeKind | None = OWN_WORDS,
    ) -> list[Trial]:
        """A trial for each request that was answered, of as many as there is room for."""
        prober = self.prober
        if not asked:
            return []
        if kind is WHOLE_TEXT and prober.is_off(kind):
            prober.log.missing.append(f"the part that needs {kind.what}, which are turned off")
            return []
        k = k or _hits_to_ask_for(self.whole)
        cutoff = _TOP
        if prober.dataset.corpus is not None:
            cutoff = max(1, min(cutoff, len(prober.dataset.corpus) // _TOP_PART_OF_CORPUS))
        trials = []
        requests = [request for _, request in asked]
        for position, response in prober.answered(requests, {**(self.options or {}), "k": k}, kind).items():
            passage, request = asked[position]
            hits = self.hits_in(response, k)
            if hits is not None:
                rank = rank_of(prober, passage, request.query, best_first(hits)) if passage else None
                trials.append(Trial(request, response, hits, passage, rank, rank is not None and rank <= cutoff))
        return trials

    def ask_for(
        self, queries: Iterable[tuple[Passage, str]], k: int | None = None, kind: ProbeKind = OWN_WORDS
    ) -> list[Trial]:
        """A trial for each query, under whatever scope and fields its passage needs."""
        address = addressing(self.whole).request
        return self.ask([(passage, address(passage, query)) for passage, query in queries], k, kind)

    def ask_again(self, trials: Iterable[Trial], k: int) -> list[Trial]:
        """The same requests, for another number of hits."""
        asked = [(trial.passage, trial.request) for trial in trials]
        return self.ask(asked, k, DEEP if k > self.prober.k else OWN_WORDS)

    def ask_deeper(self, trials: Iterable[Trial]) -> list[Trial]:
        """The same requests, for many more hits."""
        if self.prober.deep_k <= self.prober.k:
            raise NotChecked(f"needs {DEEP.what}; raise [health] max_k")
        return self.ask_again(trials, self.prober.deep_k)


def observation(share: int) -> Callable[[Callable[[Subject], _Value]], Callable[[Subject], _Value]]:
    """Make a function of a subject run once for each. It may send `share` probes, unless [health] calls is set."""

    def decorate(observe: Callable[[Subject], _Value]) -> Callable[[Subject], _Value]:
        @wraps(observe)
        def once(subject: Subject) -> _Value:
            name = f"{observe.__module__}.{observe.__name__} of {subject}"
            return subject.prober.shared(name, allowance(subject, share), lambda: observe(subject))

        return once

    return decorate


def allowance(subject: Subject, share: int) -> int:
    """How many probes an observation with this share may send to the subject."""
    calls = subject.prober.settings[CALLS]
    if calls is None or not share:
        return share
    # The carried branches are counted from the cases alone, since to look for them with no cases takes a probe.
    carried = {name for result in subject.prober.sample[:1] for name in result.response.branches}
    calls //= 1 + len({*subject.prober.branches, *carried})
    # An experiment needs a few probes to show anything.
    return max(calls * share // _FULL_CALLS, min(share, calls // 16))


@observation(36)
def addressing(retriever: Subject) -> Addressing:
    """What the retriever's probes must carry."""
    return learn_addressing(retriever.prober)


@observation(0)
def reachable_passages(retriever: Subject) -> Corpus:
    """The passages that a probe can be addressed to."""
    corpus = retriever.prober.passages
    fields = addressing(retriever).fields
    if not fields:
        return corpus
    reachable = Corpus(passage for passage in corpus if passage in fields)
    if len(reachable) < len(corpus):
        passages = f"{len(corpus) - len(reachable):,} of {count(len(corpus), 'passage')}"
        remedy = "give the corpus the metadata that they filter by, or add cases"
        retriever.prober.log.missing.append(f"{passages}, which no case's passed fields are known to reach; {remedy}")
    if len(reachable) < 2:
        raise NotChecked("needs passages that the cases' passed fields are known to reach; give the corpus searched")
    return reachable


@observation(8)
def _hits_to_ask_for(retriever: Subject) -> int:
    """A small k is raised, if one request shows that the retriever allows it."""
    prober = retriever.prober
    k = min(_TOP, deep_k(prober.settings, prober.k))
    if prober.k >= k:
        return prober.k
    if prober.sample:
        request = prober.sample[0].case.request
    else:
        passage = reachable_passages(retriever).passages[0]
        request = addressing(retriever).request(passage, opening(passage.content, OPENING_WORDS))
        if not prober.answered([request], {}, OWN_WORDS):
            return prober.k
    return k if prober.answered([request], {"k": k}, DEEP) else prober.k
