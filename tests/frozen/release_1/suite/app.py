"""BM25 over the corpus beside this file, with a boost for billing words."""

import json
import math
import re
from pathlib import Path

PASSAGES = [json.loads(line) for line in Path(__file__).with_name("corpus.jsonl").read_text().splitlines()]


def words(text):
    return re.findall(r"\w+", text.lower())


def search(query, k, *, scope=None, kind="body", b=0.75, boost=0.25, margin=1):
    field = {"body": "text", "title": "title"}[kind]
    texts = [words(passage[field]) for passage in PASSAGES]
    mean_length = sum(map(len, texts)) / len(texts)
    asked = sorted(set(words(query)))
    weights = {word: math.log(1 + len(texts) / (1 + sum(word in text for text in texts))) for word in asked}
    billing_words = len({"invoice", "credit", "note"}.intersection(asked))
    hits = []
    for passage, text in zip(PASSAGES, texts, strict=True):
        damping = 1.2 * (1 - b + b * len(text) / mean_length)
        score = sum(weights[word] * text.count(word) / (text.count(word) + damping) for word in asked)
        if billing_words > margin and passage["collection"] == "billing":
            score *= 1 + 12 * boost
        if score and (scope is None or passage["collection"] in scope):
            hits.append((passage["id"], round(score, 6)))
    return sorted(hits, key=lambda hit: (-hit[1], hit[0]))[:k]
