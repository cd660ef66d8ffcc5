"""A small hybrid retriever that shares no code with the reference one, and realistic ways to get it wrong."""

import math
import random
import re
import zlib
from collections import Counter, defaultdict
from functools import cache

import numpy as np

from pytest_ragcheck.core.description import Branch
from pytest_ragcheck.evaluation.evaluation import Evaluation
from pytest_ragcheck.evaluation.inputs import SystemMaker, read_dataset
from pytest_ragcheck.evaluation.plan import make_plan
from pytest_ragcheck.features.health import HEALTH, SEED
from pytest_ragcheck.retrievers.cache import ResponseCache
from pytest_ragcheck.settings.files import find_suite
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

BRANCHES = {"vector": Branch({"mode": "vector"}), "fts": Branch({"mode": "fts"})}
STOP_WORDS = re.compile("a|an|and|are|at|can|do|for|how|i|if|in|is|it|my|of|on|the|to|what|when")


def examine(suite, make=None, seeds=(0,), **settings):
    """Each check's worst verdict on the retriever that `make` builds from the corpus, or else the reference one."""
    settings = find_suite([suite]).replace(**settings)
    dataset = read_dataset(settings)
    maker = SystemMaker(settings, dataset, ResponseCache(), None)
    if make:
        system = maker.from_object(make(list(dataset.corpus.split(settings.partition))))
    else:
        system = maker.from_settings()
    verdicts = {}
    for seed in seeds:
        plan = make_plan(settings.replace(**{SEED.name: seed}), dataset)
        evaluation = Evaluation(plan, system)
        for check in plan.checks:
            if check.kind is HEALTH and check.name not in failed(verdicts):
                verdict = evaluation.verdict(check)
                if check.name not in verdicts or verdict.status == "failed":
                    verdicts[check.name] = verdict
    return verdicts


def failed(verdicts):
    return {name for name, verdict in verdicts.items() if verdict.status == "failed"}


@cache
def embed_query(query, model=DEFAULT_MODEL):
    return Embedder(model).embed([query], "query")[0]


class Sound:
    def __init__(self, passages):
        self.passages = passages
        self.vectors = self.embed(passages)
        self.postings = defaultdict(list)
        for row, passage in enumerate(passages):
            counts = Counter(self.indexed_words(passage))
            for word, n in counts.items():
                self.postings[word].append((row, n / (n + 0.3 + 0.9 * counts.total() / 60)))

    def embed(self, passages):
        return Embedder(DEFAULT_MODEL).embed([each.content for each in passages], "document")

    def words(self, text):
        return [word.removesuffix("s") for word in re.findall(r"\w+", text.lower()) if not STOP_WORDS.fullmatch(word)]

    def indexed_words(self, passage):
        return self.words(passage.content)

    def vector(self, query):
        return dict(enumerate((self.vectors @ embed_query(query)).tolist()))

    def fts(self, query):
        scores = Counter()
        for word in self.words(query):
            for row, weight in self.postings.get(word, ()):
                scores[row] += weight * math.log(1 + len(self.passages) / len(self.postings[word]))
        return scores

    def top(self, scores, n, scope=None):
        kept = (pair for pair in scores.items() if not scope or self.passages[pair[0]].collection in scope)
        return sorted(kept, key=lambda pair: (-pair[1], pair[0]))[:n]

    def fuse(self, vector, fts):
        fused = Counter()
        for branch, weight in ((vector, 0.6), (fts, 0.4)):
            for row, score in branch:
                fused[row] += weight * (score - branch[-1][1]) / (branch[0][1] - branch[-1][1] or 1)
        return fused

    def rank(self, query, k, scope, mode):
        if mode != "hybrid":
            return self.top(getattr(self, mode)(query), k, scope)
        branches = (self.top(scores, max(k, 100), scope) for scores in (self.vector(query), self.fts(query)))
        return self.top(self.fuse(*branches), k)

    def search(self, query, k, *, scope=None, mode="hybrid"):
        return [(self.passages[row].id, score) for row, score in self.rank(query, k, scope, mode)]


class SoundRrf(Sound):
    def fuse(self, vector, fts):
        fused = Counter()
        for branch in (vector, fts):
            fused.update({row: 1 / (60 + rank) for rank, (row, _) in enumerate(branch, 1)})
        return fused


class SoundApproximate(Sound):
    """Each query overlooks a twentieth of the vectors."""

    def vector(self, query):
        rng = random.Random(query)
        return {row: score for row, score in super().vector(query).items() if rng.random() > 0.05}


class SoundOnePerDocument(Sound):
    def search(self, query, k, *, scope=None, mode="hybrid"):
        firsts = {}
        for row, score in self.rank(query, k, scope, mode):
            firsts.setdefault(self.passages[row].doc, (self.passages[row].id, score))
        return list(firsts.values())


FAULTS = {}


def fault(check):
    """Register a faulty retriever, with the check that is meant to catch it."""

    def register(kind):
        FAULTS[kind] = check
        return kind

    return register


@fault("self_retrieval")
class DeadFullText(SoundRrf):
    """Full-text index made before its rows: hits come in storage order"""

    def fts(self, query):
        return {row: -row for row in range(len(self.passages))}


@fault("branch_alive")
class SwallowedError(Sound):
    """Full-text errors are swallowed, so that branch returns nothing"""

    def fts(self, query):
        return {}


@fault("branch_alive")
class EveryWordRequired(Sound):
    """Full-text search requires every word of the query"""

    def fts(self, query):
        rows = [{row for row, _ in self.postings.get(word, ())} for word in self.words(query)]
        return {row: score for row, score in super().fts(query).items() if all(row in each for each in rows)}


@fault("branch_alive")
class ConstantQueryVector(Sound):
    """The prompt is embedded in place of the query"""

    def vector(self, query):
        return super().vector("Represent this question for searching:")


@fault("self_retrieval")
class WrongColumn(Sound):
    """The full-text index is on the id column"""

    def indexed_words(self, passage):
        return [passage.id]


@fault("self_retrieval")
class LastBatchMissing(Sound):
    """The last tenth of the corpus was never embedded"""

    def vector(self, query):
        return {row: score for row, score in super().vector(query).items() if row < 0.9 * len(self.passages)}


@fault("self_retrieval")
class DroppedWrites(Sound):
    """A quarter of the writes to the full-text index were dropped"""

    def indexed_words(self, passage):
        return super().indexed_words(passage) if zlib.crc32(passage.id.encode()) % 4 else []


@fault("self_retrieval")
class OffByOne(Sound):
    """Vectors are one row out of step with their ids"""

    def embed(self, passages):
        return np.roll(super().embed(passages), 1, axis=0)


@fault("self_retrieval")
class WrongModel(Sound):
    """Queries are embedded by another model of the same width"""

    def vector(self, query):
        return dict(enumerate((self.vectors @ embed_query(query, "sentence-transformers/all-MiniLM-L12-v2")).tolist()))


@fault("self_retrieval")
class DistancesAsScores(Sound):
    """Cosine distances are sorted as if they were similarities"""

    def vector(self, query):
        return {row: 1 - score for row, score in super().vector(query).items()}


@fault("self_retrieval")
class FetchedAgainById(Sound):
    """Hits are fetched again by id, and come back in storage order"""

    def search(self, query, k, *, scope=None, mode="hybrid"):
        return [self.passages[row].id for row, _ in sorted(self.rank(query, k, scope, mode))]


@fault("fusion_loss")
class UnscaledFusion(Sound):
    """Fusion adds raw BM25 scores to cosines"""

    def fuse(self, vector, fts):
        return Counter(dict(vector)) + Counter(dict(fts))


@fault("fusion_loss")
class IntersectedBranches(Sound):
    """Fusion keeps only what the top 5 of both branches share"""

    def fuse(self, vector, fts):
        return {row: score for row, score in vector[:5] if row in dict(fts[:5])}


@fault("depth")
class ShallowRerank(Sound):
    """Only k full-text candidates reach the vector reranker"""

    def search(self, query, k, *, scope=None, mode="hybrid"):
        if mode != "hybrid":
            return super().search(query, k, scope=scope, mode=mode)
        cosines, matches = self.vector(query), self.fts(query)
        candidates = self.top({row: matches[row] for row in cosines}, k, scope)
        return [(self.passages[row].id, score) for row, score in self.top({r: cosines[r] for r, _ in candidates}, k)]


@fault("collection_quota")
class EqualShares(Sound):
    """Each collection gets an equal share of the slots"""

    def rank(self, query, k, scope, mode):
        names = scope or sorted({each.collection for each in self.passages})
        ranking, share = dict(super().rank(query, len(self.passages), scope, mode)), math.ceil(k / len(names))
        return self.top(dict(pair for name in names for pair in self.top(ranking, share, [name])), k)


@fault("collection_quota")
class ForgottenCollection(Sound):
    """One collection is missing from the list that is searched"""

    def rank(self, query, k, scope, mode):
        return super().rank(query, k, scope or sorted({each.collection for each in self.passages})[1:], mode)


@fault("scope_starvation")
class PostFilter(Sound):
    """The scope is applied to three times k hits, after the search"""

    def rank(self, query, k, scope, mode):
        return self.top(dict(super().rank(query, 3 * k, None, mode)), k, scope)


@fault("score_order")
class StaleScores(Sound):
    """Hits are reranked but keep their first-stage scores"""

    def rank(self, query, k, scope, mode):
        cosines = self.vector(query)
        return [(row, cosines[row]) for row, _ in super().rank(query, k, scope, mode)]


@fault("ties")
class TruncatedScores(Sound):
    """Scores are stored as integers, so all are 0"""

    def search(self, query, k, *, scope=None, mode="hybrid"):
        return [(id, int(score * 0.99)) for id, score in super().search(query, k, scope=scope, mode=mode)]


@fault("repeatable")
class DropoutLeftOn(Sound):
    """The query encoder runs with dropout on"""

    noise = np.random.default_rng(0)

    def vector(self, query):
        noisy = embed_query(query) * (self.noise.random(self.vectors.shape[1]) > 0.1)
        return dict(enumerate((self.vectors @ noisy).tolist()))


@fault("gold_present")
class RowNumbers(Sound):
    """Row numbers are returned in place of ids"""

    def search(self, query, k, *, scope=None, mode="hybrid"):
        return self.rank(query, k, scope, mode)
