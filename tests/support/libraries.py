"""What the tests of other libraries' objects share."""

import json
import math
import re
import zlib
from pathlib import Path

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.hits import Request
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.retrievers.searcher import Searcher

HANDBOOK = Path(__file__).parents[2] / "cases" / "handbook"
PASSAGES = [json.loads(line) for line in (HANDBOOK / "corpus.jsonl").read_text().splitlines()]
CASES = [json.loads(line) for line in (HANDBOOK / "cases.jsonl").read_text().splitlines()]
QUERIES = [case["query"] for case in CASES]
SIZE = 128


def embed(text):
    """Hashed words: quick, and good enough to give rankings that differ."""
    vector = [0.001] * SIZE
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % SIZE] += len(word)
    norm = math.hypot(*vector)
    return [value / norm for value in vector]


def langchain_embeddings():
    from langchain_core.embeddings import Embeddings

    class Words(Embeddings):
        def embed_documents(self, texts):
            return list(map(embed, texts))

        def embed_query(self, text):
            return embed(text)

    return Words()


def llama_embedding():
    from llama_index.core.embeddings import BaseEmbedding

    class Words(BaseEmbedding):
        def _get_text_embedding(self, text):
            return embed(text)

        _get_query_embedding = _get_text_embedding

        async def _aget_query_embedding(self, query):
            return embed(query)

    return Words()


def scored(retriever, k, queries=QUERIES, **options):
    """The hits that would be scored for each query."""
    searcher = Searcher(retriever, options)
    searcher.check(options)
    responses = searcher.ask([Request(query) for query in queries], k, options)
    assert [response.error for response in responses if response.error] == []
    return [response.hits for response in responses]


def scored_ids(retriever, k, queries=QUERIES, **options):
    return [[hit.id for hit in hits] for hits in scored(retriever, k, queries, **options)]


def limits_of(retriever, **options):
    return sorted(limit.value for limit in Searcher(retriever, options).profile.limits)


def run(retriever, cases=CASES, checks=(), **settings):
    """The report of a run with only these health checks."""
    return evaluate(cases, retriever, health={"off": [name for name in CHECKS if name not in checks]}, **settings)


def check_of(report, name):
    (found,) = (check for check in report.checks if check.name == name)
    return found
