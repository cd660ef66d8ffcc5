"""Properties of the real ranking code, on real LanceDB indexes and a real model."""

import itertools
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ragcheck import properties
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.dataset import TermList
from pytest_ragcheck.properties import COLLECTIONS, PROPERTIES, WORDS, queries, scopes, term_lists
from ragcheck_retriever import Retriever, branches, collection, ranking
from ragcheck_retriever.building import Builder
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

pytestmark = pytest.mark.model

VARIANTS = [{}, {"fusion": "rrf"}, {"mode": "vector"}, {"mode": "fts"}, {"mode": "bm25"}]
TEXTS = [" ".join(each) for each in itertools.combinations_with_replacement(WORDS, 2)]
PASSAGES = [Passage(f"d{n * 37 % 101:03}", TEXTS[n % 21], collection=COLLECTIONS[n // 2 % 3]) for n in range(63)]
MANY = settings(max_examples=150)
options = st.sampled_from(VARIANTS)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Each order of passages gets a folder of its own, or the second order would reuse the first one's index."""
    built = {}

    def build(passages):
        key = tuple(passages)
        if key not in built:
            built[key] = tmp_path_factory.mktemp("index")
        return Retriever.from_passages(passages, built[key])

    return build


@pytest.fixture(scope="module")
def with_lists(tmp_path_factory):
    """Makes a search function over one shared index, with the term lists that it is given."""
    index = Builder(tmp_path_factory.mktemp("index")).ensure(Corpus(PASSAGES), Embedder(DEFAULT_MODEL))
    return lambda lists: Retriever.from_index(index, lists=lists).search


@pytest.mark.parametrize("options", [*VARIANTS, {"depth": 16}], ids=str)
@pytest.mark.parametrize("check", PROPERTIES)
def test_the_exported_properties(build, check, options):
    check(build, examples=12, **options)


@pytest.mark.parametrize("check", properties.TIE_PROPERTIES[:2])
def test_a_broken_tie_rule_fails_them(tmp_path_factory, monkeypatch, check):
    for module in (ranking, collection):
        monkeypatch.setattr(module, "ranked", lambda scored: sorted(scored, key=lambda pair: -pair[1]))
    monkeypatch.setattr("ragcheck_retriever.building.sorted", lambda items, key=None: list(items), raising=False)
    with pytest.raises(AssertionError, match=r"another order|stands before"):
        check(lambda passages: Retriever.from_passages(passages, tmp_path_factory.mktemp("index")), shrink=False)


def test_a_broken_scope_filter_fails_them(build, monkeypatch):
    def filtered_late(passages):
        search = build(passages).search

        def search_then_filter(query, k, scope=None):
            hits = search(query, k)
            if not scope:
                return hits
            return [hit for hit in hits if hit.collection in scope]

        return search_then_filter

    with pytest.raises(AssertionError, match="matches, and k="):
        properties.scope_is_filled(filtered_late, shrink=False)
    monkeypatch.setattr(Retriever, "_collections", lambda self, scope: self._corpus.collections)
    with pytest.raises(AssertionError, match="outside the scope"):
        properties.hits_stay_in_scope(build, shrink=False)


def test_a_retriever_that_returns_nothing_does_not_pass_them():
    with pytest.raises(AssertionError, match="never returned a hit"):
        properties.ties_go_by_id(lambda passages: lambda query, k: [])


@pytest.mark.parametrize("mode", ["fts", "vector"])
def test_a_tie_far_longer_than_the_depth_is_cut_by_id(build, monkeypatch, mode):
    monkeypatch.setattr(branches, "DEFAULT_DEPTH", 1)
    retriever = build([Passage(f"d{n * 7 % 500:03}", "invoice refund") for n in range(500)])
    assert [hit.id for hit in retriever.search("refund", 3, mode=mode, depth=3)] == ["d000", "d001", "d002"]


@MANY
@given(queries(4), term_lists(PASSAGES), options, st.randoms())
def test_the_order_of_lists_and_terms_never_matters(with_lists, query, lists, options, random):
    shuffled = []
    for term_list in lists:
        terms = random.sample(term_list.terms, len(term_list.terms))
        shuffled.append(replace(term_list, terms=tuple(terms)))
    random.shuffle(shuffled)
    assert with_lists(shuffled)(query, margin=0, **options) == with_lists(lists)(query, margin=0, **options)


@given(queries(4), st.lists(queries(2), min_size=1), st.sampled_from([0, 0.5, 1, 3]), options)
def test_tied_lists_boost_nothing(with_lists, query, terms, margin, options):
    tied = [TermList(name, tuple(terms), collection=name) for name in COLLECTIONS[:2]]
    assert with_lists(tied)(query, margin=margin, **options) == with_lists([])(query, **options)


@MANY
@given(queries(4), term_lists(PASSAGES))
def test_raising_the_margin_never_boosts_a_query_that_was_not_boosted(with_lists, query, lists):
    plain = with_lists([])(query)
    boosted = [with_lists(lists)(query, margin=margin) != plain for margin in range(5)]
    assert boosted == sorted(boosted, reverse=True)
    assert not boosted[4]


@MANY
@given(queries(4), term_lists(PASSAGES), st.floats(0, 1), options)
def test_no_passage_passes_one_that_led_it_by_more_than_the_boost(with_lists, query, lists, boost, options):
    plain = with_lists([])(query, 100, **options)
    share = {hit.id: hit.score / plain[0].score for hit in plain}
    after = with_lists(lists)(query, 100, boost=boost, margin=0, **options)
    assert {hit.id for hit in after} == set(share)
    for higher, lower in itertools.combinations(after, 2):
        assert share[lower.id] - share[higher.id] <= boost + 1e-12


@given(queries(4), term_lists(PASSAGES), options)
def test_no_boost_equals_no_lists(with_lists, query, lists, options):
    assert with_lists(lists)(query, boost=0, margin=0, **options) == with_lists([])(query, **options)


@MANY
@given(queries(4), term_lists(PASSAGES), scopes(PASSAGES), options, st.booleans())
def test_a_list_outside_the_scope_changes_nothing(with_lists, query, lists, scope, options, by_docs):
    away = next(each for each in PASSAGES if each.collection not in scope)
    if by_docs:
        outside = TermList("outside", WORDS, docs=(away.id,))
    else:
        outside = TermList("outside", WORDS, collection=away.collection)
    hits = with_lists([*lists, outside])(query, scope=scope, margin=0, **options)
    assert hits == with_lists(lists)(query, scope=scope, margin=0, **options)
    assert {hit.collection for hit in hits} <= set(scope)


@given(queries(4), term_lists(PASSAGES), options, st.integers(1, 11))
def test_with_a_boost_the_top_k_is_still_a_prefix(with_lists, query, lists, options, k):
    search = with_lists(lists)
    assert search(query, k, depth=12, margin=0, **options) == search(query, k + 1, depth=12, margin=0, **options)[:k]
