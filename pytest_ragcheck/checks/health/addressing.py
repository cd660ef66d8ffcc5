"""What a probe must carry besides its query, for a retriever that serves nobody without a scope or a passed field."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...model.corpus import Corpus, Passage
from ...model.requests import PassedFields, Request, Response
from ...model.verdicts import NotChecked
from ...text.folding import opening
from ...text.wording import count
from .budget import REACH
from .inspection import Inspection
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


def addressing_of(inspection: Inspection) -> Addressing:
    """Learnt from a few probes with and without. Probes carry no more than they need."""
    return inspection.shared(REACH, inspection.allowances.get(REACH, 0), lambda: _learn(inspection))


def takes_scope(inspection: Inspection) -> bool:
    """A retriever that takes any keyword may do nothing with a scope, so it counts only if a case has one."""
    profile = inspection.profile
    return profile.names_scope or (profile.takes_scope and any(case.scope for case in inspection.dataset.cases))


def reachable_passages(inspection: Inspection) -> Corpus:
    """The passages that a probe can be addressed to."""
    corpus = inspection.passages
    fields = addressing_of(inspection).fields
    if not fields:
        return corpus
    reachable = Corpus(passage for passage in corpus if passage in fields)
    if len(reachable) < len(corpus):
        passages = f"{len(corpus) - len(reachable):,} of {count(len(corpus), 'passage')}"
        remedy = "give the corpus the metadata that they filter by, or add cases"
        inspection.log.missing.append(f"{passages}, which no case's passed fields are known to reach; {remedy}")
    if len(reachable) < 2:
        raise NotChecked("needs passages that the cases' passed fields are known to reach; give the corpus searched")
    return reachable


def _learn(inspection: Inspection) -> Addressing:
    addressing = Addressing()
    if inspection.passed:
        addressing = Addressing(fields=inspection.fields_by_passage)
    if takes_scope(inspection):
        addressing = replace(addressing, needs_scope=_needs_scope(inspection, addressing))
    if inspection.passed and not _needs_fields(inspection, addressing):
        addressing = replace(addressing, fields={})
    return addressing


def _needs_scope(inspection: Inspection, unscoped: Addressing) -> bool:
    """Whether only a scope gets an answer or, if every case has one, whether it finds what is missed without."""
    one_of_each: dict[str, Passage] = {}
    for passage in unscoped.fields or inspection.passages:
        if passage.collection and passage.collection not in one_of_each and is_usable(passage):
            one_of_each[passage.collection] = passage
    tried = list(one_of_each.values())[:_TRIED_WITHOUT_SCOPE]
    # An error for want of a scope is one of the answers that is looked for.
    without = inspection.ask([_opening_request(unscoped, passage) for passage in tried], {})
    missed = []
    for passage, response in zip(tried, without, strict=False):
        if not _finds(inspection, passage, response):
            missed.append(passage)
    with_scope = replace(unscoped, needs_scope=True)
    requests = [_opening_request(with_scope, passage) for passage in missed]
    if all(response.error for response in [*without, *inspection.ask(requests, {})]):
        # Such probes are refused either way, which the survey reports.
        return False
    scoped = inspection.answered(requests, {}, OWN_WORDS)
    if not any(response.hits for response in without):
        return any(response.hits for response in scoped.values())
    cases = inspection.dataset.cases
    if not cases or not all(case.scope for case in cases):
        return False
    return any(_finds(inspection, missed[position], response) for position, response in scoped.items())


def _needs_fields(inspection: Inspection, with_fields: Addressing) -> bool:
    """Whether the retriever refuses a probe with no passed fields, or finds with a case's what it misses without."""
    # Those that the fewest cases saw are the likeliest to be private.
    seen = inspection.shuffled(inspection.seen_passages, lambda passage: passage.id)
    seen.sort(key=lambda passage: len({case.passed for case in inspection.seen_passages[passage]}))
    most = min(_TRIED_WITHOUT_FIELDS, inspection.log.room * 3 // 4)
    tried = [passage for passage in seen if with_fields.fields[passage]][:most]
    without = replace(with_fields, fields={})
    requests = [_opening_request(without, passage) for passage in tried]
    if all(response.error for response in inspection.ask(requests, {})):
        return any(with_fields.fields.values())
    for position, response in inspection.answered(requests, {}, OWN_WORDS).items():
        passage = tried[position]
        if _finds(inspection, passage, response):
            continue
        again = inspection.answered([_opening_request(with_fields, passage)], {}, OWN_WORDS)
        if again and _finds(inspection, passage, again[0]):
            return True
    return False


def _opening_request(addressing: Addressing, passage: Passage) -> Request:
    return addressing.request(passage, opening(passage.content, OPENING_WORDS))


def _finds(inspection: Inspection, passage: Passage, response: Response) -> bool:
    return rank_of(passage, response.hits, inspection.passages) is not None
