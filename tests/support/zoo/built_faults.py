"""The faults that mutants stand for, built into real engines with none of the mutants' code."""

import random
import tempfile
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.gold.matching import judge_ids
from pytest_ragcheck.measures.measures import Measure, means
from ragcheck_retriever import Retriever

from .common import COLLECTIONS, ids_of, vectors_of, with_scoped_cases
from .hybrids import DEPTH, rrf
from .on_faiss import build_index, exact_search, nearest
from .on_tantivy import STEMMED, TantivyStore
from .specimen import embed_query

K = 10
# With depth off, the mutants would have no hits to move up.
LEAST_HEALTH = {"off": [name for name in CHECKS if name != "depth"], "calls": 0}


@dataclass(frozen=True)
class Loss:
    """The fall in nDCG@10 that a mutant predicts, and the real one for each draw of the fault."""

    mutant: str
    fault: str
    predicted: float
    draws: list

    @property
    def real(self):
        return fmean(self.draws)


def on_faiss(data, passages, sign=1):
    """Each engine indexes some passages, and returns a search that gives (id, score) pairs."""
    originals = [replace(passage, id=passage.id.removesuffix("-copy")) for passage in passages]
    index = build_index(sign * vectors_of(data, originals))
    indexed = replace(data, passages=passages)
    return lambda query, k: nearest(indexed, index, embed_query(query), k)


def on_tantivy(data, passages):
    store = TantivyStore(passages, STEMMED)
    return lambda query, k: store.search(query, k)


def on_both(data, passages):
    return _fused(on_faiss(data, passages), on_tantivy(data, passages))


def _fused(vector, lexical):
    def search(query, k):
        branches = {"vector": vector(query, max(k, DEPTH)), "fts": lexical(query, max(k, DEPTH))}
        return {"hits": rrf(*branches.values())[:k], "branches": branches}

    return search


def on_lancedb(data, passages, **options):
    retriever = Retriever.from_passages(passages, tempfile.mkdtemp(dir=data.folder))
    # A batch is quicker, and the retriever remembers what its branches found.
    retriever.search_batch([case.query for case in data.cases], K, **options)
    return lambda query, k: retriever.search(query, k, **options)


def _ids(found):
    if isinstance(found, dict):
        return ids_of(found["hits"])
    return [hit[0] if isinstance(hit, tuple) else hit.id for hit in found]


def ndcg_of(search, cases):
    judged = [judge_ids(case.gold, _ids(search(case.query, K))) for case in cases]
    return means([Measure("nDCG", K)], judged)[0]


class Bench:
    """A sound engine and what its mutants predict. Each public method builds one kind of fault, and yields losses."""

    def __init__(self, data, engine, draws):
        self._data = data
        self._engine = engine
        self._seeds = range(draws)
        self._sound = engine(data, data.passages)
        self._before, self._predicted = self._predict(data.cases, self._sound)

    def _predict(self, cases, search):
        report = evaluate(cases, search, corpus=self._data.passages, k=K, mutate=True, health=LEAST_HEALTH)
        return report.mean("nDCG@10"), {mutant.title: mutant.cost["nDCG@10"] for mutant in report.mutants}

    def _loss(self, mutant, fault, searches):
        draws = [self._before - ndcg_of(search, self._data.cases) for search in searches]
        return Loss(mutant, fault, self._predicted[mutant], draws)

    def _over(self, passages):
        return self._engine(self._data, tuple(passages))

    def rows_left_out(self):
        for mutant, share in (("lose_5pct", 0.05), ("lose_20pct", 0.2)):
            kept = (_sample(self._data.passages, 1 - share, seed) for seed in self._seeds)
            yield self._loss(mutant, "random rows are left out", map(self._over, kept))

    def collection_dropped(self):
        for name in COLLECTIONS:
            kept = [passage for passage in self._data.passages if passage.collection != name]
            yield self._loss(f"lose_collection:{name}", "its rows are left out", [self._over(kept)])

    def ingested_twice(self):
        passages = self._data.passages
        yield self._loss("duplicate", "ingested twice, under the same ids", [self._over(passages + passages)])

    def ingested_under_new_ids(self):
        passages = self._data.passages
        copies = tuple(replace(passage, id=f"{passage.id}-copy") for passage in passages)
        yield self._loss("duplicate", "ingested twice, under new ids", [self._over(passages + copies)])

    def limit_halved(self):
        yield self._loss("half_k", "the limit is k/2", [lambda query, k: self._sound(query, k // 2)])

    def sorted_the_wrong_way(self):
        def rising(query, k):
            return sorted(self._sound(query, k), key=lambda pair: pair[1])

        yield self._loss("reverse", "the top k is sorted by rising score", [rising])

    def sign_reversed(self):
        search = self._engine(self._data, self._data.passages, sign=-1)
        yield self._loss("reverse", "the index has the wrong sign", [search])

    def timeouts_swallowed(self):
        yield self._loss("empty_10pct", "random calls return nothing", map(self._flaky, self._seeds))

    def _flaky(self, seed):
        chance = random.Random(seed)
        return lambda query, k: [] if chance.random() < 0.1 else self._sound(query, k)

    def index_empty(self):
        data = self._data
        index = build_index(np.empty((0, data.vectors.shape[1]), dtype="float32"))
        lexical = on_tantivy(data, data.passages)
        no_vectors = _fused(lambda query, k: nearest(data, index, embed_query(query), k), lexical)
        yield self._loss("lose_branch:vector", "that index is empty", [no_vectors])
        no_text = _fused(on_faiss(data, data.passages), on_tantivy(data, ()))
        yield self._loss("lose_branch:fts", "that index is empty", [no_text])

    def branch_switched_off(self):
        for lost, mode in (("vector", "fts"), ("fts", "vector")):
            search = self._engine(self._data, self._data.passages, mode=mode)
            yield self._loss(f"lose_branch:{lost}", "only the other is searched", [search])

    def selector_left_out(self):
        search = exact_search(self._data)
        cases = with_scoped_cases(self._data, search).cases
        before, predicted = self._predict(cases, search)
        yield Loss(
            "ignore_scope", "no selector is passed", predicted["ignore_scope"], [before - ndcg_of(search, cases)]
        )


def _sample(passages, share, seed):
    rows = random.Random(seed).sample(range(len(passages)), round(share * len(passages)))
    return [passages[row] for row in sorted(rows)]
