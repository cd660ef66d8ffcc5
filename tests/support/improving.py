"""Retrievers on real engines, into which each suggestion of --rag-improve can be built. They share no code with it."""

import re
import sqlite3
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from zoo.specimen import embed_query

DEPTH = 100


class Engines:
    """Each branch's hits for a query, as pairs of an id and a score: from SQLite FTS5, or from MiniLM's vectors."""

    def __init__(self, data):
        self.data = data
        self.rows = {passage.id: row for row, passage in enumerate(data.passages)}
        self.search = cache(self._search)
        self._db = sqlite3.connect(":memory:")
        for table, tokenizer, text_of in (
            ("stemmed", "porter", lambda passage: passage.content),
            ("plain", "unicode61", lambda passage: passage.content),
            ("titles", "porter", lambda passage: passage.title),
        ):
            self._db.execute(f"CREATE VIRTUAL TABLE {table} USING fts5(id UNINDEXED, text, tokenize='{tokenizer}')")
            rows = [(passage.id, text_of(passage)) for passage in data.passages]
            self._db.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)

    def _search(self, branch, query):
        if branch.startswith("vector"):
            size = int(branch.removeprefix("vector") or 384)
            scores = self.data.vectors[:, :size] @ embed_query(query)[:size]
            return [(self.data.passages[row].id, float(scores[row])) for row in np.argsort(-scores)[:DEPTH]]
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        sql = f"SELECT id, -rank FROM {branch} WHERE {branch} MATCH ? ORDER BY rank LIMIT {DEPTH}"
        return self._db.execute(sql, (match,)).fetchall()

    def passage(self, id):
        return self.data.passages[self.rows[id]]


def fuse(rankings, weights, method):
    total = Counter()
    for name, weight in weights.items():
        ranking = rankings[name]
        for rank, (id, score) in enumerate(ranking, 1):
            high, low = ranking[0][1], ranking[-1][1]
            total[id] += weight * (1 / (60 + rank) if method == "rrf" else (score - low) / (high - low or 1))
    return total.most_common()


@dataclass(frozen=True)
class Pipeline:
    """Branches that are fused, and then the steps that are switched on. Each field after `traced` is a suggestion's."""

    weights: dict
    method: str = "rrf"
    # A poor reranker: the longest of so many first hits come first.
    longest_first: int = 0
    # Whether it returns its branches and stages.
    traced: bool = True
    add_bm25: dict = field(default_factory=dict)
    deduplicate: dict = field(default_factory=dict)
    neighbours: dict = field(default_factory=dict)

    def with_change(self, name, setting):
        """This pipeline, with a suggestion built into it. A larger k is the caller's to ask for."""
        if name == "fusion":
            return replace(self, longest_first=0, **setting)
        if name == "skip_stage":
            return replace(self, longest_first=0) if setting["last_stage"] == "fused" else self
        return self if name == "raise_k" else replace(self, **{name: setting})

    def on(self, engines):
        """The retriever."""

        def as_hits(ranking):
            return [{"id": id, "score": score} for id, score in ranking]

        def search(query, k):
            branches = {name: engines.search(name, query) for name in self.weights}
            fused = fuse(branches, self.weights, self.method) if len(branches) > 1 else next(iter(branches.values()))
            hits = as_hits(self._after_fusion(engines, query, fused, k))
            if not self.traced:
                return hits
            branches = {name: as_hits(ranking) for name, ranking in branches.items()}
            return {"hits": hits, "branches": branches, "stages": {"fused": as_hits(fused[:DEPTH])}}

        return search

    def _after_fusion(self, engines, query, ranking, k):
        if n := self.longest_first:
            first = sorted(ranking[:n], key=lambda hit: -len(engines.passage(hit[0]).text))
            ranking = [(id, score) for (id, _), (_, score) in zip(first + ranking[n:], ranking, strict=True)]
        if self.add_bm25:
            rankings = {"own": ranking[:DEPTH], "new": engines.search("plain", query)}
            weight = self.add_bm25["weight"]
            ranking = fuse(rankings, {"own": 1 - weight, "new": weight}, self.add_bm25["method"])
        if self.deduplicate:
            ranking = list(self._distinct(engines, ranking))
        return self._widened(engines, ranking[:k], k) if self.neighbours else ranking[:k]

    def _distinct(self, engines, ranking):
        texts, documents = set(), Counter()
        for hit in ranking:
            passage = engines.passage(hit[0])
            if passage.text not in texts and documents[passage.doc or passage.id] != self.deduplicate["per_document"]:
                texts.add(passage.text)
                documents[passage.doc or passage.id] += 1
                yield hit

    def _widened(self, engines, ranking, k):
        steps = {"previous": [-1], "next": [1], "both": [-1, 1]}[self.neighbours["side"]]
        passages, have = engines.data.passages, dict(ranking)
        beside, added = [], []
        for rank, (id, score) in enumerate(ranking):
            beside.append((id, score))
            for step in steps if rank < self.neighbours["hits"] else ():
                other = passages[(engines.rows[id] + step) % len(passages)]
                if other.title == engines.passage(id).title and other.id not in have:
                    have[other.id] = score
                    beside.append((other.id, score))
                    added.append((other.id, score))
        if self.neighbours["place"] == "beside":
            return beside[:k]
        return (ranking[: max(self.neighbours["hits"], k - len(added))] + added)[:k]


PIPELINES = {
    "vector": Pipeline({"vector": 1}, traced=False),
    "vector, 96 dimensions": Pipeline({"vector96": 1}, traced=False),
    "BM25": Pipeline({"stemmed": 1}, traced=False),
    "hybrid, RRF": Pipeline({"vector": 0.5, "stemmed": 0.5}),
    "hybrid, mostly BM25": Pipeline({"vector": 0.1, "stemmed": 0.9}, "minmax"),
    "hybrid, mostly vector": Pipeline({"vector": 0.9, "stemmed": 0.1}, "minmax"),
    "hybrid with titles": Pipeline({"vector": 1, "stemmed": 1, "titles": 1}),
    "hybrid, poorly reranked": Pipeline({"vector": 0.5, "stemmed": 0.5}, longest_first=4),
}
