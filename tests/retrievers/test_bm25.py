import pytest

from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.words import words
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.retrievers.bm25 import Bm25Baseline


@pytest.mark.extras
@pytest.mark.parametrize("query", ["How do I return a laptop?", "battery battery Café", "zzz", ""])
def test_its_scores_are_those_of_rank_bm25(handbook, query):
    from rank_bm25 import BM25Plus

    corpus = read_corpus(handbook / "corpus.jsonl")
    peer = BM25Plus([words(passage.content) for passage in corpus], k1=1.2, b=0.75, delta=0)
    assert Bm25Baseline(corpus).scores(query) == pytest.approx(peer.get_scores(words(query)), rel=1e-6)


def test_ties_go_by_the_corpus_and_a_scope_holds():
    corpus = Corpus(Passage(id, text, collection=id[0]) for id, text in [("b1", "x"), ("a1", "x"), ("a2", "!")])
    control = Bm25Baseline(corpus)
    assert [passage.id for passage, _ in control.search("x", 1)] == ["b1"]
    assert [passage.id for passage, _ in control.search("x", 5, ["a"])] == ["a1"]
    assert Bm25Baseline(Corpus([Passage("a", "!")])).search("x", 5) == []
