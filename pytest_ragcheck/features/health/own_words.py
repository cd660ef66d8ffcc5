"""Probes made of passages' own words."""

from collections.abc import Mapping, Sequence

from ...core.corpus import Passage
from ...core.hits import Hit
from ...core.words import opening, word_count, words
from .addressing import addressing_of
from .budget import MORE_HITS
from .prober import Prober
from .probes import DEEP, OWN_WORDS, WHOLE_TEXT, ProbeKind
from .recognizing import OPENING_WORDS
from .targets import WHOLE, Target

TINY_CORPUS = 40

_WHOLE_TEXT_WORDS = 300
_FEWEST_HITS = 10
_MOST_DECOYS = 4
# A passage meets a decoy only if it has this many words that the decoy's passage lacks.
_CLEAR_LEAD = 5

# The hits that came for each passage's probe. One that met an error, or that the allowance had no room for, is absent.
Answers = dict[Passage, Sequence[Hit]]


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


def _ask_long(prober: Prober, queries: Mapping[Passage, str], target: Target) -> Answers:
    if queries and prober.is_off(WHOLE_TEXT):
        prober.log.missing.append(f"the part that needs {WHOLE_TEXT.what}, which are turned off")
        return {}
    return ask_for(prober, queries, target, WHOLE_TEXT)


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


def _with_decoys(prober: Prober, passage: Passage, query: str) -> str:
    corpus = prober.dataset.corpus
    if corpus is None or len(corpus) >= TINY_CORPUS:
        return query
    return " ".join([query, *_decoys(passage, query, corpus.passages)])


def _decoys(passage: Passage, query: str, corpus: Sequence[Passage]) -> list[str]:
    """One word from each of a few other passages.

    A dead index may still return only the passages that match, in storage order. In a tiny corpus a passage can be the
    one match for its words, so rivals are brought in, each of which a sound ranking puts far below it.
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
