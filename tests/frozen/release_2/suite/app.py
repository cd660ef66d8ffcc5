"""BM25 over the corpus beside this file, with a boost for billing passages."""

import json
import math
import re
from pathlib import Path

PASSAGES = [json.loads(line) for line in Path(__file__).with_name("corpus.jsonl").read_text().splitlines()]


def words(text):
    return re.findall(r"\w+", text.lower())


def rank(query, fields, b):
    texts = [words(" ".join(passage[field] for field in fields)) for passage in PASSAGES]
    mean_length = sum(map(len, texts)) / len(texts)
    scores = [0.0] * len(texts)
    for word in sorted(set(words(query))):
        weight = math.log(1 + len(texts) / (1 + sum(word in text for text in texts)))
        for number, text in enumerate(texts):
            damping = 1.2 * (1 - b + b * len(text) / mean_length)
            scores[number] += weight * text.count(word) / (text.count(word) + damping)
    return [(passage, score) for passage, score in zip(PASSAGES, scores, strict=True) if score]


def search(query, k, *, scope=None, filters=None, titles_only=False, b=0.75, boost=0.25, margin=0):
    billing_words = len({"card", "order", "invoice"}.intersection(words(query)))
    hits = []
    for passage, score in rank(query, ["title"] if titles_only else ["title", "text"], b):
        if billing_words > margin and passage["collection"] == "billing":
            score *= 1 + boost
        in_scope = scope is None or passage["collection"] in scope
        if in_scope and (filters is None or passage["plan"] == filters["plan"]):
            hits.append({**passage, "score": round(score, 6)})
    return sorted(hits, key=lambda hit: (-hit["score"], hit["id"]))[:k]


def search_titles(query, k, *, scope=None, filters=None):
    return search(query, k, scope=scope, filters=filters, titles_only=True)
