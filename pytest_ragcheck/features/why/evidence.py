"""Gold that is out of the top k only because a tie fell against it.

What a miss's own hits show: a copy of its gold, or a part of its quote.

Queries made of a gold entry's own words, which any index that holds it should answer.

The way of a gold entry through a retriever's branches and stages.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ...core.cases import Gold
from ...core.corpus import Corpus, Passage
from ...core.hits import Hit
from ...core.verdicts import FUSION, LAST_STEP
from ...core.words import Words, opening, word_count, words
from ...evaluation.results import Result, completed
from ...gold.chunks import Chunk, from_different_documents
from ...gold.documents import is_from_document
from ...gold.locating import Locator
from ...gold.matching import find, meets
from ...gold.mismatches import lacking_field
from ...gold.near_misses import holds_a_part
from ...gold.quotes import is_long, shared_words
from ...gold.readings import Reading, as_written
from ..health.passages import OPENING_WORDS, is_that_passage
from ..health.probes import OWN_WORDS, WHOLE_TEXT, ProbeKind

# A shorter text, such as "See also", stands in many passages.
_FEWEST_WORDS_IN_A_COPY = 8
# A near copy has this share of a text's runs of words. In a short text, the words that differ may be the answer.
_WORDS_IN_A_RUN = 3
_SHARED_RUNS = 0.8
_FEWEST_RUNS = 20
# Fewer words of a long quote are a common phrase.
_FEWEST_WORDS_OF_LONG_QUOTE = 10
# With no corpus to tell where a quote stands, a part of fewer words may be chance.
_FEWEST_WORDS_OF_UNPLACED_PART = 3


def copy_among(hits: Sequence[Hit], leaf: Gold, locator: Locator | None) -> Hit | None:
    """The first hit that has the entry's text, and is known to be another passage, document or page."""
    for hit in hits:
        if hit.text and _is_elsewhere(hit, leaf, locator) and _has_its_text(hit, leaf, locator):
            return hit
    return None


def _is_elsewhere(hit: Hit, leaf: Gold, locator: Locator | None) -> bool:
    """A hit that lacks its doc or its page may be the gold itself."""
    if leaf.id is not None:
        return True
    if leaf.doc is None or not hit.doc:
        return False
    return hit.page is not None or not is_from_document(hit, leaf.doc, locator.corpus if locator else None)


def _has_its_text(hit: Hit, leaf: Gold, locator: Locator | None) -> bool:
    if leaf.quote is not None:
        return meets(hit, Gold(quote=leaf.quote), locator.corpus if locator else None)
    if locator is None:
        return False
    passages = locator(leaf)
    page = None
    if leaf.page is not None:
        # A corpus that knows no pages gives the whole document.
        passages = tuple(passage for passage in passages if passage.page == leaf.page)
        page = hit.page
    if not any(_is_copy(hit.text or "", passage.text, leaf) for passage in passages):
        return False
    if leaf.id is not None:
        return True
    # Two documents or pages that share a footer are no copies.
    others = {passage.text for passage in locator(Gold(doc=hit.doc, page=page))}
    shared = sum(passage.text in others for passage in passages)
    return len(passages) == 1 or not others or 2 * shared > len(passages)


def _is_copy(text: str, original_text: str, leaf: Gold) -> bool:
    """Another ingest may lack the title, keep markup or footnotes, or have slips."""
    letters = as_written(text).letters
    original = as_written(original_text)
    if not original.letters:
        return False
    if leaf.id is not None and original.letters == letters:
        return True
    if original.words() < _FEWEST_WORDS_IN_A_COPY:
        return False
    if original.letters in letters:
        return True
    runs = _runs_of(original_text)
    return len(runs) >= _FEWEST_RUNS and len(runs & _runs_of(text)) >= _SHARED_RUNS * len(runs)


@lru_cache(maxsize=4096)
def _runs_of(text: str) -> frozenset[Words]:
    some = words(text)
    return frozenset(some[start : start + _WORDS_IN_A_RUN] for start in range(len(some) - _WORDS_IN_A_RUN + 1))


def part_among(hits: Sequence[Hit], leaf: Gold, passages: Sequence[Passage], corpus: Corpus | None) -> Hit | None:
    """The first hit that holds a part of the entry's quote. `passages` are those that hold it, alone or together."""
    if leaf.quote is None:
        return None
    quote = as_written(leaf.quote)
    homes = [Chunk(passage, corpus) for passage in passages]
    for hit in hits:
        if leaf.doc is not None and not is_from_document(hit, leaf.doc, corpus):
            continue
        if any(hit.id == passage.id and hit.text == passage.text for passage in passages):
            # It is one of the pieces, unless it missed for its page.
            if not meets(hit, Gold(quote=leaf.quote), corpus):
                return hit
            continue
        chunk = Chunk(hit, corpus)
        if homes and all(from_different_documents(chunk, home) for home in homes):
            continue
        if _holds_enough(chunk, quote, is_placed=leaf.doc is not None or bool(homes and hit.doc)):
            return hit
    return None


def emptied_among(hits: Sequence[Hit], leaf: Gold, passages: Sequence[Passage]) -> Hit | None:
    """The first hit that is one of the quote's passages, with an empty text. The corpus fills only an absent one."""
    if leaf.quote is None:
        return None
    ids = {passage.id for passage in passages}
    for hit in hits:
        if hit.id in ids and not (hit.text or "").strip():
            return hit
    return None


def _holds_enough(chunk: Chunk, quote: Reading, is_placed: bool) -> bool:
    if is_long(quote):
        return shared_words(chunk, quote) >= _FEWEST_WORDS_OF_LONG_QUOTE
    if is_placed:
        return holds_a_part(chunk, quote)
    return holds_a_part(chunk, quote, _FEWEST_WORDS_OF_UNPLACED_PART)


# A shorter quote, such as "within 30 days", need not find its passage.
_FEWEST_WORDS_OF_QUOTE = 8
_MOST_WORDS = 200
# One passage of a document, or one alternative, may be lost while the others are indexed.
_MOST_TEXTS = 2


def own_queries(entry: Gold, passages: Sequence[Passage]) -> list[tuple[str, ProbeKind]]:
    """Short queries and then, for models that need it, a long one. None if the entry's words are not known."""
    texts = []
    for leaf in entry.leaves():
        if leaf.quote and word_count(words(leaf.quote)) >= _FEWEST_WORDS_OF_QUOTE:
            texts.append(leaf.quote)
    longest_first = sorted(passages, key=lambda passage: -len(passage.text))
    texts += [passage.content for passage in longest_first[:_MOST_TEXTS] if words(passage.content)]
    queries = {}
    for text in texts[:_MOST_TEXTS]:
        queries[opening(text, OPENING_WORDS)] = OWN_WORDS
    if texts:
        queries.setdefault(opening(max(texts, key=len), _MOST_WORDS), WHOLE_TEXT)
    return list(queries.items())


def returns_it(hits: Sequence[Hit], entry: Gold, passages: Sequence[Passage], corpus: Corpus | None) -> bool:
    """Whether the hits have the entry, one of its passages, or a part of its quote."""
    if find(entry, hits, corpus).rank is not None:
        return True
    by_id = {passage.id: passage for passage in passages}
    if any(hit.id in by_id and is_that_passage(hit, by_id[hit.id]) for hit in hits):
        return True
    return any(part_among(hits, leaf, passages, corpus) for leaf in entry.leaves())


Rankings = Mapping[str, Sequence[Hit]]


@dataclass(frozen=True)
class Trail:
    """One entry's rank in each branch and each stage; None where it is absent."""

    branches: Mapping[str, int | None]
    stages: Mapping[str, int | None]

    @property
    def ranks(self) -> dict[str, int | None]:
        """All of them in order. A stage that has a branch's name is told apart."""
        ranks = dict(self.branches)
        for name, rank in self.stages.items():
            if name in self.branches:
                name += " (stage)"
            ranks[name] = rank
        return ranks

    @property
    def best(self) -> int | None:
        """Its best rank at any step."""
        return min(filter(None, self.ranks.values()), default=None)

    def dropped_at(self, k: int) -> str | None:
        """The last step that took it out of the top k; None if it never was there."""
        was_in = any(rank is not None and rank <= k for rank in self.branches.values())
        if was_in and not self.stages:
            return FUSION
        step = None
        for name, rank in (*self.stages.items(), (LAST_STEP, None)):
            is_in = rank is not None and rank <= k
            if was_in and not is_in:
                step = name
            was_in = is_in
        return step


class Steps:
    """A result's branches and stages. One that gives bare ids takes their text and doc from the others."""

    def __init__(self, result: Result, branches: Rankings) -> None:
        self._result = result
        self._branches = branches
        self._stages = result.response.stages
        if any(entry.id is None for entry in result.case.relevant):
            known = self._described([result.hits, *branches.values(), *self._stages.values()])
            self._branches = self._filled(branches, known)
            self._stages = self._filled(self._stages, known)

    def trail_of(self, entry: Gold) -> Trail:
        """Where the entry stood. If no step has it, those that could not have shown it are left out."""
        branches = {name: rank_in(hits, entry, self._result) for name, hits in self._branches.items()}
        stages = {name: rank_in(hits, entry, self._result) for name, hits in self._stages.items()}
        if any(branches.values()) or any(stages.values()):
            return Trail(branches, stages)
        return Trail(self._lacking(entry, self._branches), self._lacking(entry, self._stages))

    def whole_stages(self) -> list[Sequence[Hit]]:
        """The stages that would show any of the case's gold."""
        relevant = self._result.case.relevant
        return [hits for hits in self._stages.values() if all(self._can_show(entry, hits) for entry in relevant)]

    def _lacking(self, entry: Gold, rankings: Rankings) -> dict[str, int | None]:
        return {name: None for name, hits in rankings.items() if self._can_show(entry, hits)}

    def _can_show(self, entry: Gold, hits: Sequence[Hit]) -> bool:
        if entry.id is not None:
            return True
        # Doc gold is also met by ids. Then the result's own hits have no doc either.
        expected = lacking_field([entry], self._result.hits)
        if expected and any(leaf.quote for leaf in entry.leaves()):
            expected = None
        return all(lacking_field([entry], [hit]) in (None, expected) for hit in hits)

    def _described(self, rankings: Iterable[Sequence[Hit]]) -> dict[str, Hit]:
        known: dict[str, Hit] = {}
        for hits in rankings:
            for hit in hits:
                if hit.text or hit.doc:
                    known.setdefault(hit.id, hit)
        return known

    def _filled(self, rankings: Rankings, known: Mapping[str, Hit]) -> Rankings:
        filled = {}
        for name, hits in rankings.items():
            described = [hit if hit.text else known.get(hit.id, hit) for hit in hits]
            filled[name] = completed(described, self._result.corpus, self._result.case)
        return filled


def rank_in(hits: Sequence[Hit], entry: Gold, result: Result) -> int | None:
    """The rank at which some other hits for the result's case meet the entry."""
    corpus = result.corpus
    if entry.id is not None and not any(hit.metadata for hit in hits[:1]):
        return find(entry, hits).rank
    return find(entry, completed(hits, corpus, result.case), corpus).rank


def may_be_tied(result: Result) -> bool:
    """Whether the hits were cut at k, and have scores."""
    return len(result.hits) == result.k and result.hits[-1].score is not None


def tied_with(result: Result, entry: Gold, deeper: Sequence[Hit]) -> Hit | None:
    """The last of the result's hits, if the gold has its score in a longer ranking that holds both."""
    rank = rank_in(deeper, entry, result)
    if rank is None:
        return None
    last = result.hits[-1]
    for hit in deeper:
        if hit.id == last.id and hit.score is not None and hit.score == deeper[rank - 1].score:
            return last
    return None
