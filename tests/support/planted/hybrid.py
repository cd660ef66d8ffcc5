"""A hybrid retriever on tantivy and MiniLM, with parts that can be swapped."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np

from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

from zoo.common import keywords_of

K = 10
# The candidates of each branch, whatever k is. So there is a depth past which no request reaches.
POOL = 100
RERANKED = 30
RRF_CONSTANT = 60
EMBEDDER = Embedder(DEFAULT_MODEL)


@cache
def query_vector(query):
    return EMBEDDER.embed([query], "query")[0]


@cache
def analyzer():
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (Filter.lowercase(), Filter.ascii_fold(), Filter.stemmer("english")):
        builder = builder.filter(step)
    return builder.build()


@cache
def stems_of(text):
    return frozenset(analyzer().analyze(" ".join(keywords_of(text))))


class Store:
    """Passages in a tantivy index and a matrix of vectors. Both are filtered before they are searched."""

    def __init__(self, passages, vectors):
        import tantivy

        self.passages = {passage.id: passage for passage in passages}
        self.ids = list(self.passages)
        self.matrix = np.array([vectors[passage_id] for passage_id in self.ids])
        self.columns = {
            "collection": np.array([passage.collection for passage in passages]),
            "language": np.array([passage.metadata.get("language", "") for passage in passages]),
        }
        builder = tantivy.SchemaBuilder()
        builder.add_unsigned_field("row", fast=True)
        builder.add_text_field("body", tokenizer_name="words", index_option="freq")
        for name in self.columns:
            builder.add_text_field(name, tokenizer_name="raw")
        self.schema = builder.build()
        index = tantivy.Index(self.schema)
        index.register_tokenizer("words", analyzer())
        # One thread writes one segment, so that ties fall the same way each time.
        writer = index.writer(num_threads=1)
        for row, passage in enumerate(passages):
            labels = {name: str(column[row]) for name, column in self.columns.items()}
            document = tantivy.Document(body=passage.content, **labels)
            document.add_unsigned("row", row)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self.searcher = index.searcher()

    def by_words(self, query, where):
        from tantivy import Occur, Query

        terms = []
        for stem in sorted(stems_of(query)):
            terms.append((Occur.Should, Query.term_query(self.schema, "body", stem, index_option="freq")))
        clauses = [(Occur.Must, Query.boolean_query(terms))]
        for name, values in where.items():
            clauses.append((Occur.Must, Query.const_score_query(Query.term_set_query(self.schema, name, values), 0.0)))
        hits = self.searcher.search(Query.boolean_query(clauses), POOL, count=False).hits
        rows = self.searcher.fast_field_values("row", [address for _, address in hits])
        return {self.ids[row]: score for row, (score, _) in zip(rows, hits, strict=True)}

    def by_vector(self, query, where):
        scores = self.matrix @ query_vector(query)
        for name, values in where.items():
            scores[~np.isin(self.columns[name], values)] = -np.inf
        rows = np.argpartition(-scores, POOL)[:POOL]
        rows = sorted(rows, key=lambda row: (-scores[row], row))
        return {self.ids[row]: float(scores[row]) for row in rows if scores[row] > -np.inf}


def reciprocal_ranks(branches):
    scores = Counter()
    for ranking in branches.values():
        for rank, passage_id in enumerate(ranking, start=1):
            scores[passage_id] += 1 / (RRF_CONSTANT + rank)
    return [passage_id for passage_id, _ in scores.most_common()]


def raw_scores(branches):
    """Scores are added unscaled, so BM25's swamp the cosines."""
    scores = Counter()
    for ranking in branches.values():
        scores.update(ranking)
    return [passage_id for passage_id, _ in scores.most_common()]


def by_coverage(query, passages):
    """The sound reranker: a passage that has more of the query's words moves up a few places."""
    asked = stems_of(query)
    scores = {}
    for rank, passage in enumerate(passages[:RERANKED]):
        scores[passage.id] = 10 * len(asked & stems_of(passage.content)) / max(1, len(asked)) - rank
    return sorted(passages[:RERANKED], key=lambda passage: -scores[passage.id]) + passages[RERANKED:]


def by_density(query, passages):
    """A reranker that favours short passages, and returns only those that it scored."""
    asked = stems_of(query)

    def density(passage):
        stems = stems_of(passage.content)
        return len(asked & stems) / len(stems)

    return sorted(passages[:RERANKED], key=density, reverse=True)


def two_per_article(query, passages):
    seen = Counter()
    kept = []
    for passage in passages:
        seen[passage.title] += 1
        if seen[passage.title] <= 2:
            kept.append(passage)
    return kept


def newest_only(query, passages):
    """Of a passage and its copy, only the copy is returned."""
    replaced = {passage.metadata.get("replaces") for passage in passages}
    return [passage for passage in passages if passage.id not in replaced]


@dataclass(frozen=True)
class Hybrid:
    """BM25 and vectors, fused, and then the later stages in order."""

    store: Store
    fuse: object = reciprocal_ranks
    later: tuple = (("reranked", by_coverage),)

    def trace(self, query, scope=None, filters=None):
        """The whole ranking, and those of the branches and stages, as lists of ids."""
        where = {name: [value] for name, value in (filters or {}).items()}
        if scope is not None:
            where["collection"] = list(scope)
        branches = {"bm25": self.store.by_words(query, where), "vector": self.store.by_vector(query, where)}
        ranking = self.fuse(branches)
        stages = {}
        if self.later:
            stages["fused"] = ranking
        for name, stage in self.later:
            passages = [self.store.passages[passage_id] for passage_id in ranking]
            ranking = [passage.id for passage in stage(query, passages)]
            stages[name] = ranking
        return ranking, {name: list(found) for name, found in branches.items()}, stages

    def hits(self, ids):
        hits = []
        for passage_id in ids:
            passage = self.store.passages[passage_id]
            hits.append({"id": passage_id, "text": passage.text, "collection": passage.collection})
        return hits

    def hits_alone(self, query, k, *, scope=None, filters=None):
        ranking, _, _ = self.trace(query, scope, filters)
        return self.hits(ranking[:k])

    def traced(self, query, k, *, scope=None, filters=None):
        ranking, branches, stages = self.trace(query, scope, filters)
        response = {"hits": self.hits(ranking[:k]), "branches": branches}
        if stages:
            response["stages"] = stages
        return response
