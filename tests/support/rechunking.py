"""Public text, cut into chunks and quotes whose character offsets say what should match."""

import random
import re
from collections import Counter
from dataclasses import dataclass

from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.gold.matching import judge


@dataclass(frozen=True)
class Span:
    doc: str
    start: int
    end: int


def by_characters(size, overlap):
    def split(text):
        return [(start, start + size) for start in range(0, max(1, len(text) - overlap), size - overlap)]

    return split


def by_words(size, overlap):
    def split(text):
        words = [word.span() for word in re.finditer(r"\S+", text)]
        starts = range(0, max(1, len(words) - overlap), size - overlap)
        return [(words[start][0], words[start : start + size][-1][1]) for start in starts]

    return split


def by_splitter(split_text):
    """For a splitter that gives verbatim pieces, and not their offsets."""

    def split(text):
        spans = []
        start = -1
        for piece in split_text(text):
            start = text.index(piece, start + 1)
            spans.append((start, start + len(piece)))
        return spans

    return split


class Rechunked:
    """Documents as chunks. Bare chunks are shuffled, and have no doc and ids that tell nothing."""

    def __init__(self, documents, split, bare=False, titled=False):
        self.documents = documents
        self.draw = random.Random(0)
        self.spans = {}
        self.of_doc = {}
        passages = []
        for doc, text in documents.items():
            for number, (start, end) in enumerate(split(text)):
                id = f"p{self.draw.getrandbits(48):x}" if bare else f"{doc}#{number}"
                title = f"Part {doc}\n" if titled else ""
                passage = Passage(id, title + text[start:end].strip(), doc=None if bare else doc)
                passages.append(passage)
                self.spans[id] = Span(doc, start, end)
                self.of_doc.setdefault(doc, []).append(passage)
        if bare:
            self.draw.shuffle(passages)
        self.corpus = Corpus(passages)

    def quotes(self, how_many, fewest, most):
        """Spans of whole words that occur once in all the documents, so that offsets are the whole truth."""
        everything = _letters(" ".join(self.documents.values()))
        names = list(self.documents)
        spans = []
        while len(spans) < how_many:
            doc = self.draw.choice(names)
            words = [word.span() for word in re.finditer(r"\S*[^\W_]\S*", self.documents[doc])]
            size = self.draw.randint(fewest, most)
            if size <= len(words):
                first = self.draw.randint(0, len(words) - size)
                span = Span(doc, words[first][0], words[first + size - 1][1])
                if everything.count(_letters(self.text(span))) == 1:
                    spans.append(span)
        return spans

    def text(self, span):
        return self.documents[span.doc][span.start : span.end]

    def ranking(self, span):
        """Most chunks of the quote's document, and ten others, in any order."""
        chosen = [passage for passage in self.of_doc[span.doc] if self.draw.random() < 0.7]
        chosen = list(dict.fromkeys(chosen + self.draw.sample(self.corpus.passages, 10)))
        self.draw.shuffle(chosen)
        return [Hit(passage.id, text=passage.text, doc=passage.doc) for passage in chosen]

    def true_rank(self, span, hits, slack=0):
        """By offsets. `slack` words are added to each overlap with a long quote, whose edges may cut a word."""
        text = self.documents[span.doc]
        size = _words(self.text(span))
        lacking = {at for at in range(span.start, span.end) if text[at].isalnum()}
        for rank, hit in enumerate(hits, 1):
            chunk = self.spans[hit.id]
            if chunk.doc != span.doc:
                continue
            lacking.difference_update(range(chunk.start, chunk.end))
            shared = _words(text[max(span.start, chunk.start) : min(span.end, chunk.end)]) + slack
            if not lacking or (size > 50 and shared >= max(20, min(size, _words(hit.text)) / 2)):
                return rank
        return None

    def tally(self, spans):
        """How many quotes are called stale, met too early (or wrongly), and met too late (or not at all)."""
        locate = Locator(self.corpus)
        counts = Counter(quotes=len(spans), stale=0, false_hit=0, false_miss=0)
        self.wrong = []
        for span in spans:
            entry = Gold(quote=self.text(span))
            hits = self.ranking(span)
            never = len(hits) + 1
            rank = judge([entry], hits, self.corpus).rank or never
            faults = {
                "stale": not locate(entry),
                "false_hit": rank < (self.true_rank(span, hits, slack=2) or never),
                "false_miss": rank > (self.true_rank(span, hits, slack=-2) or never),
            }
            for name, found in faults.items():
                if found:
                    counts[name] += 1
                    self.wrong.append((name, span, hits))
        return counts


def _letters(text):
    return re.sub(r"[\W_]+", "", text).lower()


def _words(text):
    return len(re.findall(r"\S*[^\W_]\S*", text))
