"""The passage that is nearest to a stale label, and how its words differ from the label's quote.

A search by rare words picks a few candidates, so the cost of a label does not grow with the corpus. Each candidate
is then aligned with the quote, word by word.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

import numpy as np

from ...core.cases import Gold
from ...core.corpus import Corpus, Passage
from ...core.postings import Numbers, WordPostings
from ...core.wording import excerpt, first_few
from ...core.words import fold_text, unordered_words, word_count, words
from ...gold.documents import documents_of
from ...gold.matching import meets
from ...gold.names import as_path

_CANDIDATES = 8
_CANDIDATES_IN_A_DOCUMENT = 3
_MOST_DOCUMENTS = 5
# With less of the quote than this, a passage is another text, and its differences say nothing.
SHARE_OF_A_VERSION = 0.5
# What one search may read, however large the corpus is. Its rarest words come first.
_MOST_POSTINGS = 5_000
# So many words may have been put into the quote on each side of its longest unchanged run.
_SLACK = 8
_PUNCTUATION = ".,;:!?\"'()[]*_`“”‘’"


@dataclass(frozen=True)
class Likeness:
    """The share of a quote's words that one place of a passage has in order, and, if half or more, each difference."""

    passage: Passage
    share: float
    differences: tuple[str, ...]


class Nearest:
    """Finds the passages most like a label. `texts` are all the quotes and queries that it will be asked about."""

    def __init__(self, corpus: Corpus, texts: Iterable[str]) -> None:
        self._documents = documents_of(corpus)
        self._search = RareWordSearch(corpus, texts)
        self._versions: dict[tuple[str | None, str], list[Likeness]] = {}

    def describe(self, leaf: Gold, query: str) -> str:
        """A line on the passage nearest to the label's quote or, if it has none, to its case's query."""
        if leaf.quote is None:
            return self._describe_for_query(leaf, query)
        versions = self.versions(leaf.doc, leaf.quote)
        if not versions:
            return "nearest: none, as no passage has a word of the quote"
        best = versions[0]
        if best.share < SHARE_OF_A_VERSION:
            unlike = f"has little of the quote: {excerpt(best.passage.text)}"
            return f"nearest: {place_of(best.passage)} {unlike}"
        if not best.differences:
            same = f"nearest: {place_of(best.passage)} has the same words"
            if meets(best.passage, Gold(quote=leaf.quote)):
                return same
            return f"{same}, but with another symbol, or as a part of a longer word or number"
        return f"nearest: {place_of(best.passage)} {first_few(best.differences)}"

    def versions(self, doc: str | None, quote: str) -> list[Likeness]:
        """The few passages most like a quote, best first. Of two that are as like it, the document's own is first."""
        if (doc, quote) not in self._versions:
            candidates = []
            for path in self._documents_named(doc):
                candidates += self._search.best(quote, _CANDIDATES_IN_A_DOCUMENT, path)
            candidates += self._search.best(quote, _CANDIDATES)
            found = [_likeness(quote, passage) for passage in dict.fromkeys(candidates)]
            self._versions[doc, quote] = sorted(found, key=lambda each: -each.share)
        return self._versions[doc, quote]

    def _documents_named(self, doc: str | None) -> Sequence[str]:
        """The documents that a name fits, or else a few that have its file's name."""
        if doc is None:
            return []
        return (self._documents.fitting(doc) or self._documents.paths.same_file_name(doc))[:_MOST_DOCUMENTS]

    def _describe_for_query(self, leaf: Gold, query: str) -> str:
        name = leaf.doc or (leaf.id or "").partition("#")[0]
        documents = self._documents_named(name)
        best = []
        if len(documents) == 1:
            best = self._search.best(query, 1, documents[0]) or self._documents.passages[documents[0]]
        best = best or self._search.best(query, 1)
        if not best:
            return "nearest: none, as no passage has a word of the query"
        return f"nearest to the query: {place_of(best[0])}: {excerpt(best[0].text)}"


class RareWordSearch:
    """Ranks a corpus's passages for some texts that are known at the start. Only their words are indexed."""

    def __init__(self, corpus: Corpus, texts: Iterable[str]) -> None:
        self._corpus = corpus
        wanted = {word for text in texts for word in words(text)}
        postings = WordPostings(wanted.intersection(unordered_words(passage.content)) for passage in corpus)
        self._rows = {word: postings.of(word)[0] for word in wanted}
        self._rows_of_documents: dict[str, list[int]] = {}
        for row, passage in enumerate(corpus):
            self._rows_of_documents.setdefault(document_of(passage), []).append(row)

    def best(self, text: str, limit: int, document: str | None = None) -> list[Passage]:
        """The passages, of the corpus or of one document, that have the most of the text's rare words."""
        within = None if document is None else np.array(self._rows_of_documents.get(document, []), np.int64)
        read = [np.empty(0, np.int64)]
        weights = [0]
        budget = _MOST_POSTINGS
        for word in sorted(set(words(text)), key=lambda word: (len(self._rows[word]), word)):
            rows = self._rows[word]
            weight = round(1000 * math.log(1 + len(self._corpus) / (1 + len(rows))))
            if within is not None:
                rows = _in_both(rows, within)
            # A part of a word's passages would favour those that come first.
            if budget < _MOST_POSTINGS and len(rows) > budget:
                break
            read.append(rows[:budget])
            weights.append(weight)
            budget -= len(rows)
        found, first, groups = np.unique(np.concatenate(read), return_index=True, return_inverse=True)
        scores = np.bincount(groups, np.repeat(weights, list(map(len, read))))
        # Of two with one score, the passage with the rarer word is first.
        return [self._corpus.passages[row] for row in found[np.lexsort((first, -scores))[:limit]]]


def place_of(passage: Passage) -> str:
    """A passage's id, with its document and page if it has them."""
    parts = []
    if passage.doc:
        parts.append(f"doc {passage.doc}")
    if passage.page is not None:
        parts.append(f"page {passage.page}")
    if not parts:
        return passage.id
    return f"{passage.id} ({', '.join(parts)})"


def document_of(passage: Passage) -> str:
    """The name under which `Documents` has a passage."""
    return as_path(passage.doc or passage.id)


def _in_both(one: Numbers, other: Numbers) -> Numbers:
    """The numbers that two ascending arrays share, in time proportional to the shorter."""
    short, long = sorted((one, other), key=len)
    shared: Numbers = short[long.take(long.searchsorted(short), mode="clip") == short]
    return shared


def _likeness(quote: str, passage: Passage) -> Likeness:
    """Align the quote with the place in the passage that has the longest run of its words."""
    old, old_keys = _tokens(quote)
    new, new_keys = _tokens(passage.content)
    anchor = SequenceMatcher(None, old_keys, new_keys, autojunk=False).find_longest_match()
    start = max(0, anchor.b - anchor.a - _SLACK)
    end = anchor.b + len(old) - anchor.a + _SLACK
    new, new_keys = new[start:end], new_keys[start:end]
    same = 0
    differences = []
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_keys, new_keys, False).get_opcodes():
        # What comes before and after the quote is no difference.
        if old_start == 0:
            new_start = max(new_start, new_end - old_end)
        if old_end == len(old):
            new_end = min(new_end, new_start + old_end - old_start)
        if "".join(old_keys[old_start:old_end]) == "".join(new_keys[new_start:new_end]):
            same += old_end - old_start
        else:
            differences.append((old[old_start:old_end], new[new_start:new_end]))
    share = same / max(1, len(old))
    if share < SHARE_OF_A_VERSION:
        return Likeness(passage, share, ())
    return Likeness(passage, share, tuple(_difference(*pair) for pair in differences))


def _difference(old: tuple[str, ...], new: tuple[str, ...]) -> str:
    before = excerpt(" ".join(old).strip(_PUNCTUATION), 40)
    after = excerpt(" ".join(new).strip(_PUNCTUATION), 40)
    if not old:
        return f'adds "{after}"'
    if not new:
        return f'lacks "{before}"'
    return f'has "{after}" for "{before}"'


@lru_cache(maxsize=4096)
def _tokens(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The words as they are shown, and as they are compared. A number keeps its signs."""
    shown: list[str] = []
    keys: list[str] = []
    for token in text.split():
        parts = words(token)
        if word_count(parts) < len(parts):
            # The script has no spaces.
            shown += parts
            keys += parts
        elif any(character.isdigit() for character in token):
            shown.append(token)
            keys.append(fold_text(token).strip(_PUNCTUATION))
        elif parts:
            shown.append(token)
            keys.append("".join(parts))
    return tuple(shown), tuple(keys)
