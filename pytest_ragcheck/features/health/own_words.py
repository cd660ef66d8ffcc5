"""Probes made of a passage's own words, which a sound retriever answers with that passage.

Some retrievers serve nobody without a scope or a passed field. A few probes show whether this one is such, and
`Addressing` then gives each request what it needs to reach its passage.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...core.corpus import Corpus, Passage
from ...core.hits import Hit, PassedFields, Request, Response
from ...core.verdicts import NotChecked
from ...core.wording import count
from ...core.words import opening, word_count, words
from .passages import OPENING_WORDS, is_usable, rank_of
from .prober import Prober
from .probes import DEEP, MORE_HITS, OWN_WORDS, REACH, WHOLE, WHOLE_TEXT, ProbeKind, Target

_TRIED_WITHOUT_SCOPE = 4
_TRIED_WITHOUT_FIELDS = 24

TINY_CORPUS = 40

_WHOLE_TEXT_WORDS = 300
_FEWEST_HITS = 10
_MOST_DECOYS = 4
# A passage meets a decoy only if it has this many words that are not in the decoy's passage.
_CLEAR_LEAD = 5

# The hits that came for each passage's probe. One that met an error, or that the allowance had no room for, is absent.
Answers = dict[Passage, Sequence[Hit]]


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
    """What this retriever's probes must carry, and no more. It is learnt from a few probes with and without."""
    return prober.shared(REACH, prober.allowances.get(REACH, 0), lambda: _learn_addressing(prober))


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


def opening_query(prober: Prober, passage: Passage) -> str:
    """The passage's first words."""
    return _with_decoys(prober, passage, opening(passage.content, OPENING_WORDS))


def whole_query(passage: Passage) -> str:
    """The passage's text, up to a length that engines take."""
    return opening(passage.content, _WHOLE_TEXT_WORDS)


def ask_openings(prober: Prober, passages: Sequence[Passage], target: Target) -> Answers:
    """The hits for each passage's first words."""
    return ask_for(prober, {passage: opening_query(prober, passage) for passage in passages}, target)


def ask_whole_text(prober: Prober, passages: Sequence[Passage], target: Target) -> Answers:
    """The hits for each passage's whole text, unless such probes are turned off."""
    return _ask_long(prober, {passage: whole_query(passage) for passage in passages}, target)


def ask_again(prober: Prober, passages: Sequence[Passage], target: Target) -> Answers:
    """A second try, with each passage's whole text. An approximate index may overlook a passage for any one query."""
    queries = {}
    for passage in passages:
        query = whole_query(passage)
        if query == opening(passage.content, OPENING_WORDS):
            # Its opening is all that it has, so that is made another query.
            query = f"{query} {query.split()[-1]}"
        queries[passage] = _with_decoys(prober, passage, query)
    return _ask_long(prober, queries, target)


def ask_for(
    prober: Prober,
    queries: Mapping[Passage, str],
    target: Target = WHOLE,
    kind: ProbeKind = OWN_WORDS,
    k: int | None = None,
) -> Answers:
    """The hits for a query that is meant to find each passage."""
    if not queries:
        return {}
    passages = list(queries)
    addressing = addressing_of(prober)
    requests = [addressing.request(passage, query) for passage, query in queries.items()]
    k = k or hits_to_ask_for(prober, passages[0])
    answers: Answers = {}
    for position, response in prober.answered(requests, {**target.branch.options, "k": k}, kind).items():
        hits = target.hits_in(response, k)
        if hits is not None:
            answers[passages[position]] = prober.completed(hits)
    return answers


def hits_to_ask_for(prober: Prober, passage: Passage) -> int:
    """A small k is raised, if one request shows that the retriever allows it."""
    if prober.k >= _FEWEST_HITS:
        return prober.k

    def allows_more() -> bool:
        request = addressing_of(prober).request(passage, opening_query(prober, passage))
        if prober.sample:
            request = prober.sample[0].case.request
        elif not prober.answered([request], {}, OWN_WORDS):
            return False
        return bool(prober.answered([request], {"k": _FEWEST_HITS}, DEEP))

    if prober.shared(MORE_HITS, prober.allowances[MORE_HITS], allows_more):
        return _FEWEST_HITS
    return prober.k


def _learn_addressing(prober: Prober) -> Addressing:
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
    # The passages that the fewest cases saw are the likeliest to be private.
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


def _ask_long(prober: Prober, queries: Mapping[Passage, str], target: Target) -> Answers:
    if queries and prober.is_off(WHOLE_TEXT):
        prober.log.missing.append(f"the part that needs {WHOLE_TEXT.what}, which are turned off")
        return {}
    return ask_for(prober, queries, target, WHOLE_TEXT)


def _with_decoys(prober: Prober, passage: Passage, query: str) -> str:
    corpus = prober.dataset.corpus
    if corpus is None or len(corpus) >= TINY_CORPUS:
        return query
    return " ".join([query, *_decoys(passage, query, corpus.passages)])


def _decoys(passage: Passage, query: str, corpus: Sequence[Passage]) -> list[str]:
    """One word from each of a few other passages.

    A dead index may still return only the passages that match, in storage order. In a tiny corpus a passage can be the
    one match for its words, so others are brought in, each of which a sound ranking puts far below it.
    """
    own = set(words(query))
    position = corpus.index(passage)
    before = corpus[:position]
    after = corpus[position + 1 :]
    decoys = []
    for other in (*reversed(before), *reversed(after)):
        theirs = set(words(other.content))
        only_theirs = theirs - own
        if only_theirs and word_count(own - theirs) >= _CLEAR_LEAD:
            longest = max(sorted(only_theirs), key=len)
            decoys.append(longest)
    most = min(_MOST_DECOYS, int(word_count(own)) // 2)
    return decoys[:most]
