"""The branches and stages that the reference retriever gives the plugin."""

import copy
import pickle

import pytest

from pytest_ragcheck import TermList
from pytest_ragcheck.core.hits import Request
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.retrievers.cache import SharedCache, from_plain, to_plain
from pytest_ragcheck.retrievers.responses import read_response
from ragcheck_retriever import Retriever

pytestmark = pytest.mark.model

QUERY = "a credit note for a damaged parcel"


@pytest.fixture(scope="module")
def shop(handbook):
    """A hybrid retriever over the handbook, with one term list."""
    lists = [TermList("money", ("credit note",), "billing")]
    return Retriever.from_passages(read_corpus(handbook / "corpus.jsonl"), lists=lists)


def scored(hits):
    return [(hit.id, hit.score) for hit in hits]


@pytest.mark.parametrize(
    ("options", "branches", "stages"),
    [
        ({}, ["vector", "fts"], ["fused", "boosted"]),
        ({"margin": 9}, ["vector", "fts"], ["fused", "boosted"]),
        ({"boost": 0}, ["vector", "fts"], ["fused"]),
        ({"mode": "bm25"}, ["bm25"], ["fused", "boosted"]),
        ({"fusion": "native"}, [], ["fused", "boosted"]),
        ({"scope": []}, ["vector", "fts"], ["fused", "boosted"]),
    ],
)
def test_the_names(shop, options, branches, stages):
    response = read_response(shop.search(QUERY, 5, **options), 5)
    assert (list(response.branches), list(response.stages)) == (branches, stages)


@pytest.mark.parametrize("merge", ["global", "cosine", "interleave", "quota"])
def test_each_ranking_is_what_a_search_that_stops_there_returns(shop, merge):
    def search(**options):
        return scored(shop.search(QUERY, 8, merge=merge, **options))

    response = read_response(shop.search(QUERY, 8, merge=merge), 8)
    assert scored(response.stages["boosted"][:8]) == scored(response.hits)
    assert scored(response.stages["fused"][:8]) == search(boost=0) != scored(response.hits)
    for name, hits in response.branches.items():
        assert scored(hits[:8]) == search(mode=name, boost=0)


def test_the_rankings_go_down_to_the_depth(shop):
    response = read_response(shop.search(QUERY, 3, depth=12), 3)
    assert [len(hits) for hits in (*response.branches.values(), *response.stages.values())] == [12] * 4


def test_the_hits_are_still_a_list(shop):
    hits = shop.search(QUERY, 3)
    assert isinstance(hits, list)
    assert hits == list(hits) == copy.deepcopy(hits)
    assert shop.search_batch([QUERY], 3) == [list(hits)]
    assert repr(hits) == repr(list(hits))


def test_the_rankings_reach_other_processes(shop, tmp_path):
    response = read_response(shop.search(QUERY, 3), 3)
    assert from_plain(pickle.loads(pickle.dumps(to_plain(response)))) == response
    store = SharedCache(tmp_path)
    store.put((Request(QUERY), ""), response)
    assert store.get((Request(QUERY), "")) == response
    store.close()
