"""What a probe must carry besides its query, for a retriever that serves nobody without a scope or a passed field."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...core.corpus import Corpus, Passage
from ...core.hits import PassedFields, Request, Response
from ...core.verdicts import NotChecked
from ...core.wording import count
from ...core.words import opening
from .budget import REACH
from .prober import Prober
from .probes import OWN_WORDS
from .recognizing import OPENING_WORDS, rank_of
from .sampling import is_usable

_TRIED_WITHOUT_SCOPE = 4
_TRIED_WITHOUT_FIELDS = 24


@dataclass(frozen=True)
class Addressing:
    """Whether a probe needs its passage's collection as its scope, and the passed fields that each passage needs."""

    needs_scope: bool = False
    fields: Mapping[Passage, PassedFields] = field(default_factory=dict)

    def request(self, passage: Passage, query: str) -> Request:
        """A request with this query that can reach the passage."""
        scope = None
        if self.needs_scope and passage.collection:
            scope = (passage.collection,)
        return Request(query, scope, self.fields.get(passage, ()))


def addressing_of(prober: Prober) -> Addressing:
    """Learnt from a few probes with and without. Probes carry no more than they need."""
    return prober.shared(REACH, prober.allowances.get(REACH, 0), lambda: _learn(prober))


def takes_scope(prober: Prober) -> bool:
    """A retriever that takes any keyword may do nothing with a scope, so it counts only if a case has one."""
    profile = prober.profile
    return profile.names_scope or (profile.takes_scope and any(case.scope for case in prober.dataset.cases))


def reachable_passages(prober: Prober) -> Corpus:
    """The passages that a probe can be addressed to."""
    corpus = prober.passages
    fields = addressing_of(prober).fields
    if not fields:
        return corpus
    reachable = Corpus(passage for passage in corpus if passage in fields)
    if len(reachable) < len(corpus):
        passages = f"{len(corpus) - len(reachable):,} of {count(len(corpus), 'passage')}"
        remedy = "give the corpus the metadata that they filter by, or add cases"
        prober.log.missing.append(f"{passages}, which no case's passed fields are known to reach; {remedy}")
    if len(reachable) < 2:
        raise NotChecked("needs passages that the cases' passed fields are known to reach; give the corpus searched")
    return reachable


def _learn(prober: Prober) -> Addressing:
    addressing = Addressing()
    if prober.passed:
        addressing = Addressing(fields=prober.fields_by_passage)
    if takes_scope(prober):
        addressing = replace(addressing, needs_scope=_needs_scope(prober, addressing))
    if prober.passed and not _needs_fields(prober, addressing):
        addressing = replace(addressing, fields={})
    return addressing


def _needs_scope(prober: Prober, unscoped: Addressing) -> bool:
    """Whether only a scope gets an answer or, if every case has one, whether it finds what is missed without."""
    one_of_each: dict[str, Passage] = {}
    for passage in unscoped.fields or prober.passages:
        if passage.collection and passage.collection not in one_of_each and is_usable(passage):
            one_of_each[passage.collection] = passage
    tried = list(one_of_each.values())[:_TRIED_WITHOUT_SCOPE]
    # An error for want of a scope is one of the answers that is looked for.
    without = prober.ask([_opening_request(unscoped, passage) for passage in tried], {})
    missed = []
    for passage, response in zip(tried, without, strict=False):
        if not _finds(prober, passage, response):
            missed.append(passage)
    with_scope = replace(unscoped, needs_scope=True)
    requests = [_opening_request(with_scope, passage) for passage in missed]
    if all(response.error for response in [*without, *prober.ask(requests, {})]):
        # Such probes are refused either way, which the survey reports.
        return False
    scoped = prober.answered(requests, {}, OWN_WORDS)
    if not any(response.hits for response in without):
        return any(response.hits for response in scoped.values())
    cases = prober.dataset.cases
    if not cases or not all(case.scope for case in cases):
        return False
    return any(_finds(prober, missed[position], response) for position, response in scoped.items())


def _needs_fields(prober: Prober, with_fields: Addressing) -> bool:
    """Whether the retriever refuses a probe with no passed fields, or finds with a case's what it misses without."""
    # Those that the fewest cases saw are the likeliest to be private.
    seen = prober.shuffled(prober.seen_passages, lambda passage: passage.id)
    seen.sort(key=lambda passage: len({case.passed for case in prober.seen_passages[passage]}))
    most = min(_TRIED_WITHOUT_FIELDS, prober.log.room * 3 // 4)
    tried = [passage for passage in seen if with_fields.fields[passage]][:most]
    without = replace(with_fields, fields={})
    requests = [_opening_request(without, passage) for passage in tried]
    if all(response.error for response in prober.ask(requests, {})):
        return any(with_fields.fields.values())
    for position, response in prober.answered(requests, {}, OWN_WORDS).items():
        passage = tried[position]
        if _finds(prober, passage, response):
            continue
        again = prober.answered([_opening_request(with_fields, passage)], {}, OWN_WORDS)
        if again and _finds(prober, passage, again[0]):
            return True
    return False


def _opening_request(addressing: Addressing, passage: Passage) -> Request:
    return addressing.request(passage, opening(passage.content, OPENING_WORDS))


def _finds(prober: Prober, passage: Passage, response: Response) -> bool:
    return rank_of(passage, response.hits, prober.passages) is not None
