"""Probes made of passages' own words, which several checks share."""

import random
from collections.abc import Mapping, Sequence

from ...model.corpus import Corpus, Passage
from ...model.requests import PassedFields, Request, Response
from ...model.verdicts import NotChecked
from ...settings.values import Options
from ...text.folding import opening, word_count, words
from ...text.wording import count
from .inspection import Inspection
from .probes import DEEP, OWN_WORDS, WHOLE_TEXT, ProbeKind
from .recognizing import OPENING_WORDS, rank_of

TINY_CORPUS = 40

_WHOLE_TEXT_WORDS = 300
_ACROSS_CORPUS = 80
_PER_COLLECTION = 6
_MOST_COLLECTIONS = 16
# A very short passage may be all stop words, or a part of many others, so longer ones are preferred.
_PREFERRED_WORDS = 6
_FEWEST_WORDS = 3
# Shorter passages are let in if the longer ones fill less than this share of a small sample.
_SMALL_SAMPLE = 20
_ENOUGH_OF_SAMPLE = 0.6
_TRIES_PER_STRETCH = 10
_FEWEST_HITS = 10
_TRIED_WITHOUT_FIELDS = 24
_MOST_DECOYS = 4
# A passage meets a decoy only if it has this many words that the decoy's passage lacks.
_CLEAR_LEAD = 5


def sample_passages(inspection: Inspection) -> list[Passage]:
    """Passages to probe with: evenly spaced through the corpus and in its order, with a few from each collection."""
    corpus = _reachable(inspection)
    rng = random.Random(inspection.seed)
    chosen = _choose(inspection, corpus, _PREFERRED_WORDS, rng)
    if len(chosen) < min(len(corpus), _SMALL_SAMPLE) * _ENOUGH_OF_SAMPLE:
        chosen = _choose(inspection, corpus, _FEWEST_WORDS, rng)
    if len(chosen) < 2:
        raise NotChecked("needs at least two passages of three words or more")
    ids = {passage.id for passage in chosen}
    return [passage for passage in corpus if passage.id in ids]


def _reachable(inspection: Inspection) -> Corpus:
    corpus = inspection.corpus
    if not _needs_fields(inspection):
        return corpus
    reachable = Corpus(passage for passage in corpus if passage in inspection.fields_by_passage)
    if len(reachable) < len(corpus):
        passages = f"{len(corpus) - len(reachable):,} of {count(len(corpus), 'passage')}"
        remedy = "give the corpus the metadata that they filter by, or add cases"
        inspection.log.missing.append(f"{passages}, which no case's passed fields are known to reach; {remedy}")
    if len(reachable) < 2:
        raise NotChecked("needs passages that the cases' passed fields are known to reach; give the corpus searched")
    return reachable


def _needs_fields(inspection: Inspection) -> bool:
    """Whether the retriever refuses a probe with no passed fields, or finds with a case's what it misses without."""
    if not inspection.passed or not inspection.can_search:
        return False
    fields = inspection.fields_by_passage
    # Those that the fewest cases saw are the likeliest to be private.
    seen = inspection.shuffled(inspection.seen_passages, lambda passage: passage.id)
    seen.sort(key=lambda passage: len({case.passed for case in inspection.seen_passages[passage]}))
    tried = [passage for passage in seen if fields[passage]][:_TRIED_WITHOUT_FIELDS]
    requests = [Request(opening(passage.content, OPENING_WORDS)) for passage in tried]
    if tried and all(response.error for response in inspection.ask(requests, {})):
        return True
    for position, response in inspection.answered(requests, {}, OWN_WORDS).items():
        passage = tried[position]
        if rank_of(passage, response.hits, inspection.corpus):
            continue
        with_fields = inspection.answered([Request(requests[position].query, None, fields[passage])], {}, OWN_WORDS)
        if with_fields and rank_of(passage, with_fields[0].hits, inspection.corpus):
            return True
    return False


def _choose(inspection: Inspection, corpus: Corpus, fewest_words: int, rng: random.Random) -> set[Passage]:
    """Passages from all through the corpus, and then more from each collection that got too few."""
    chosen = _spread(corpus.passages, _ACROSS_CORPUS, fewest_words, rng)
    for name in inspection.shuffled(corpus.collections)[:_MOST_COLLECTIONS]:
        taken = [passage.collection for passage in chosen].count(name)
        if taken < _PER_COLLECTION:
            rest = []
            for passage in corpus:
                if passage.collection == name and passage not in chosen:
                    rest.append(passage)
            chosen |= _spread(rest, _PER_COLLECTION - taken, fewest_words, rng)
    return chosen


def _spread(passages: Sequence[Passage], wanted: int, fewest_words: int, rng: random.Random) -> set[Passage]:
    """One usable passage from each of `wanted` equal stretches."""
    stretches = min(wanted, len(passages))
    chosen = set()
    for number in range(stretches):
        start = number * len(passages) // stretches
        end = (number + 1) * len(passages) // stretches
        stretch = passages[start:end]
        for passage in rng.sample(stretch, min(len(stretch), _TRIES_PER_STRETCH)):
            if word_count(words(passage.text)) >= fewest_words:
                chosen.add(passage)
                break
    return chosen


def ask_own_words(inspection: Inspection, passages: Sequence[Passage], options: Options) -> dict[Passage, Response]:
    """The response to each passage's first words, unless that met an error."""
    queries = {}
    for passage in passages:
        queries[passage] = _with_decoys(inspection, passage, opening(passage.content, OPENING_WORDS))
    return _ask(inspection, queries, options, OWN_WORDS)


def ask_whole_text(
    inspection: Inspection, passages: Sequence[Passage], options: Options, decoys: bool = True
) -> dict[Passage, Response]:
    """The response to each passage's whole text, unless that met an error or such probes are turned off."""
    if passages and inspection.is_off(WHOLE_TEXT):
        inspection.log.missing.append(f"the part that needs {WHOLE_TEXT.what}, which are turned off")
        return {}
    queries = {}
    for passage in passages:
        query = opening(passage.content, _WHOLE_TEXT_WORDS)
        if decoys:
            query = _with_decoys(inspection, passage, query)
        queries[passage] = query
    return _ask(inspection, queries, options, WHOLE_TEXT)


def _ask(
    inspection: Inspection, queries: Mapping[Passage, str], options: Options, kind: ProbeKind
) -> dict[Passage, Response]:
    passages = list(queries)
    fields: Mapping[Passage, PassedFields] = {}
    if _needs_fields(inspection):
        fields = inspection.fields_by_passage
    requests = [Request(query, None, fields.get(passage, ())) for passage, query in queries.items()]
    responses = inspection.answered(requests, {**options, "k": _hits_to_ask_for(inspection)}, kind)
    return {passages[position]: response for position, response in responses.items()}


def _hits_to_ask_for(inspection: Inspection) -> int:
    """A small k is raised, if a case's own query shows that the retriever allows it."""
    if inspection.k >= _FEWEST_HITS:
        return inspection.k
    if inspection.answered([inspection.sample[0].case.request], {"k": _FEWEST_HITS}, DEEP):
        return _FEWEST_HITS
    return inspection.k


def _with_decoys(inspection: Inspection, passage: Passage, query: str) -> str:
    corpus = inspection.corpus.passages
    if len(corpus) >= TINY_CORPUS:
        return query
    return " ".join([query, *_decoys(passage, query, corpus)])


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


def own_word_responses(inspection: Inspection, options: Options) -> list[Response]:
    """The shared probes' answers, for checks that can do without them: none if there are no passages or no search."""
    try:
        return list(ask_own_words(inspection, sample_passages(inspection), options).values())
    except NotChecked:
        return []
