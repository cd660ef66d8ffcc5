"""Hybrid applications: vectors in LanceDB, BM25 in memory, and reciprocal rank fusion."""

from collections import Counter

import lancedb
import pyarrow as pa
from rank_bm25 import BM25Plus

from .common import DIMENSIONS, Replacing, embed, paragraphs, words

FIELDS = ["id", "doc", "collection", "text"]
SCHEMA = pa.schema([*((name, pa.string()) for name in FIELDS), ("vector", pa.list_(pa.float32(), DIMENSIONS))])


def _among(column, values):
    quoted = ", ".join("'" + value.replace("'", "''") + "'" for value in values)
    return f"{column} IN ({quoted})" if quoted else "false"


class KnowledgeBase(Replacing):
    """Builds its keyword branch at the first search after a write, and has chunk ids that outlive their text."""

    def __init__(self, folder):
        self.folder = folder
        lancedb.connect(folder).create_table("chunks", schema=SCHEMA)
        self.reopen()

    def reopen(self):
        self.table, self.built = lancedb.connect(self.folder).open_table("chunks"), None

    def add(self, documents):
        rows = [
            {"id": f"{each.id}/{n}", "doc": each.id, "collection": each.collection, "text": text}
            for each in documents
            for n, text in enumerate(paragraphs(each.text))
        ]
        if rows:
            vectors = embed([row["text"] for row in rows])
            self.table.add([row | {"vector": vector} for row, vector in zip(rows, vectors, strict=True)])

    def delete(self, ids):
        self.table.delete(_among("doc", ids))

    def stamp(self):
        return self.table.version

    def keyword(self, query, scope):
        if self.built != self.stamp():
            self.rows, self.built = self.table.to_arrow().select(FIELDS).sort_by("id").to_pylist(), self.stamp()
            terms = [words(row["text"]) for row in self.rows]
            self.bm25 = BM25Plus(terms, delta=0) if any(terms) else None
        if self.bm25 is None:
            return []
        scored = sorted(zip(self.bm25.get_scores(words(query)), self.rows, strict=True), key=lambda pair: -pair[0])
        return [dict(row) for score, row in scored if score > 0 and (scope is None or row["collection"] in scope)]

    def search(self, query, k, scope=None):
        depth = max(k, 30)
        nearest = self.table.search(embed([query])[0]).select([*FIELDS, "_distance"]).limit(depth)
        if scope is not None:
            nearest = nearest.where(_among("collection", scope), prefilter=True)
        branches = {"keyword": self.keyword(query, scope)[:depth], "vector": nearest.to_list()}
        rows, scores = {}, Counter()
        for ranking in branches.values():
            for rank, row in enumerate(ranking, 1):
                rows.setdefault(row["id"], {name: row[name] for name in FIELDS})
                scores[row["id"]] += 1 / (60 + rank)
        return {"hits": [rows[key] | {"score": score} for key, score in scores.most_common(k)], "branches": branches}


class SupportDesk(KnowledgeBase):
    def stamp(self):
        return self.table.count_rows()
