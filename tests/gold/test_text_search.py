"""The indexes over a corpus give what reading every passage would."""

import random
from collections import Counter

import pytest

from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.words import words
from pytest_ragcheck.gold import text_search
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.gold.quotes import find_quote
from pytest_ragcheck.gold.readings import readings_of
from pytest_ragcheck.gold.text_search import TextSearch
from pytest_ragcheck.tools.repair.nearest import RareWordSearch

VOCABULARY = [
    "a",
    "the",
    "of",
    "1",
    "1.5",
    "-5",
    "un",
    "legal",
    "kiln",
    "Straße",
    "退",
    "发票",
    "где",
    "\n",
    "\\n",
    ".",
    "earthenware",
]


def cut_up(rng, name_fields):
    """Three documents of few different words, and their chunks, which are cut anywhere and may overlap."""
    texts = [" ".join(rng.choices(VOCABULARY, k=400)) for _ in range(3)]
    passages = []
    for doc, text in enumerate(texts):
        start = 0
        while start < len(text):
            size = rng.choice([3, 9, 30, 60, 200])
            number = len(passages)
            passages.append(Passage(text=text[start : start + size], page=start // 1500, **name_fields(doc, number)))
            start += size - rng.choice([0, 0, size // 4])
    return texts, passages


def quotes_of(rng, texts, n, sizes):
    quotes = []
    while len(quotes) < n:
        text = rng.choice(texts)
        quote = text[rng.randrange(len(text)) :][: rng.choice(sizes)]
        if readings_of(quote)[-1].letters:
            quotes.append(quote)
    return quotes


def with_docs(doc, number):
    return {"id": f"d{doc}#{number}", "doc": f"d{doc}", "title": "Kiln где"}


@pytest.mark.parametrize("indexed", [False, True])
def test_the_passages_that_contain_a_quote(monkeypatch, indexed):
    if indexed:
        monkeypatch.setattr(text_search, "_FEWEST_BYTES_FOR_AN_INDEX", 0)
        monkeypatch.setattr(text_search, "_SCANS_FOR_AN_INDEX", 0)
    rng = random.Random(0)
    texts, passages = cut_up(rng, with_docs)
    search = TextSearch(passages)
    readings = [readings_of(passage.text, passage.title) for passage in passages]
    for quote in quotes_of(rng, [*texts, *(passage.content for passage in passages)], 500, range(1, 60)):
        wanted = readings_of(quote)[0]
        expected = {n for n, each in enumerate(readings) if any(wanted.letters in one.letters for one in each)}
        assert search.containing(wanted) == expected, quote


def compared_with_each(quote, passages, corpus):
    alone, together = find_quote(quote, passages, corpus)
    return tuple(passages[index] for index in alone or together)


def test_a_quote_in_a_long_document_or_page():
    rng = random.Random(1)
    texts, passages = cut_up(rng, with_docs)
    corpus = Corpus(passages)
    locator = Locator(corpus)
    for quote in quotes_of(rng, texts[:1], 30, [4, 9, 22, 40, 100, 330]):
        document = [passage for passage in passages if passage.doc == "d0"]
        assert locator(Gold(doc="d0", quote=quote)) == compared_with_each(quote, document, corpus), quote
        page = [passage for passage in document if passage.page == 0]
        assert locator(Gold(doc="d0", page=0, quote=quote)) == compared_with_each(quote, page, corpus), quote


@pytest.mark.parametrize(
    "name_fields",
    [
        with_docs,
        lambda doc, number: {"id": f"d{doc}#{number}"},
        lambda doc, number: {"id": f"p{number}", "title": f"Part {doc}"},
        lambda doc, number: {"id": f"p{number}"},
        lambda doc, number: {"id": f"p{number}", "doc": [f"d{doc}", None][number % 2]},
    ],
    ids=["docs", "numbered ids", "titles", "bare", "mixed"],
)
def test_a_quote_with_no_document(name_fields):
    rng = random.Random(2)
    texts, passages = cut_up(rng, name_fields)
    corpus = Corpus(passages)
    locator = Locator(corpus)
    for quote in quotes_of(rng, texts, 20, [14, 22, 40, 100]):
        assert locator(Gold(quote=quote)) == compared_with_each(quote, passages, corpus), quote


def test_a_quote_that_is_cut_after_a_common_word_is_sought_in_its_own_document():
    passages = [Passage(f"d{n}#0", f"Shelf {n} holds the", doc=f"d{n}") for n in range(500)]
    passages.append(Passage("d7#1", "bowls that wait for a second firing", doc="d7"))
    (quote,) = readings_of("the bowls that wait for a second firing")
    assert TextSearch(passages).with_pieces(quote) == {7, 500}


def test_a_tiny_passage_does_not_bring_in_the_stray_pieces_of_other_documents():
    passages = [Passage("other#0", "b"), Passage("other#1", "in")]
    for n in range(100):
        passages += [Passage(f"d{n}#0", "Shelf four holds the"), Passage(f"d{n}#1", "glaze for the jugs")]
    (quote,) = readings_of("the bowls that wait for a second firing")
    assert TextSearch(passages).with_pieces(quote) <= {0, 1}


def test_a_quote_with_its_document_does_not_fold_the_corpus():
    corpus = Corpus(Passage(f"p{n}", f"Shelf {n} holds the bowls", doc=f"d{n // 50}") for n in range(200))
    assert Locator(corpus)(Gold(doc="d1", quote="shelf 70 holds")) == (corpus.by_id["p70"],)
    assert corpus not in text_search._BY_CORPUS


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_words_of_a_document(shuffled):
    rng = random.Random(3)
    vocabulary = [f"w{n}" for n in range(200)]
    passages = [Passage(f"p{n}", " ".join(rng.sample(vocabulary, 4)), doc=f"d{n // 30}") for n in range(300)]
    if shuffled:
        rng.shuffle(passages)
    texts = [" ".join(rng.sample(vocabulary, 2)) for _ in range(50)]
    index = RareWordSearch(Corpus(passages), texts)
    for text in texts:
        expected = [each for each in passages if each.doc == "d3" and set(words(text)) & set(words(each.text))]
        assert Counter(index.best(text, 300, "d3")) == Counter(expected)
