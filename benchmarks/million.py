"""A user's retriever on Tantivy. Run as a script, it writes a corpus of that many passages, its index and cases."""

import json
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import tantivy

WORDS_IN_PASSAGE = 80
PASSAGES_IN_DOCUMENT = 5
CASES = 200


def vocabulary(rng, size=500_000):
    """Made-up words, of which the common ones are short."""
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    lengths = np.log(np.arange(size) + 30) * 0.75 + rng.integers(0, 3, size)
    rows = rng.choice(letters, (size, 14))
    return np.array(["".join(row[: int(length)]) for row, length in zip(rows, lengths, strict=True)], dtype=object)


def passages(n):
    """As in real text, some have a word of their own, and some a character for which Python widens the whole text."""
    rng = np.random.default_rng(0)
    words = vocabulary(rng)
    shares = np.cumsum(1 / (np.arange(len(words)) + 30))
    for start in range(0, n, 10_000):
        rows = words[np.searchsorted(shares, rng.random((10_000, WORDS_IN_PASSAGE)) * shares[-1])]
        for number, row in enumerate(rows[: n - start], start):
            if number % 3 == 0:
                row[2] = "".join(chr(ord("a") + int(digit)) for digit in f"{number:09}")
            text = " ".join(row) + "."
            if number % 5 == 0:
                text = f"“{text}”"
            if number % 1000 == 0:
                text += " \N{ROCKET}"
            document = number // PASSAGES_IN_DOCUMENT
            yield {"id": f"p{number}", "doc": f"d{document}", "collection": f"c{document % 4}", "text": text}


def build(n):
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="raw")
    schema.add_text_field("collection", tokenizer_name="raw")
    schema.add_text_field("text", stored=True, index_option="freq")
    schema.add_text_field("start", index_option="freq")
    Path("index").mkdir()
    writer = tantivy.Index(schema.build(), "index").writer(1_000_000_000, num_threads=1)
    with open("corpus.jsonl", "w", encoding="utf-8") as corpus, open("cases.jsonl", "w") as cases:
        for number, passage in enumerate(passages(n)):
            text = passage["text"]
            corpus.write(json.dumps(passage, ensure_ascii=False) + "\n")
            writer.add_document(
                tantivy.Document(id=passage["id"], collection=passage["collection"], text=text, start=text[:60])
            )
            if number % (n // CASES + 1) == 0:
                words = text.split()
                gold = [passage["id"]]
                if number % 2:
                    gold = {"quote": " ".join(words[20:30])}
                case = {"id": f"q{number}", "query": " ".join(words[1::12]), "gold": gold, "origin": "example"}
                if number % 7 == 0:
                    case["scope"] = [passage["collection"]]
                cases.write(json.dumps(case) + "\n")
    writer.commit()
    writer.wait_merging_threads()


@cache
def opened():
    index = tantivy.Index.open("index")
    return index, index.searcher()


def branch(query, field, scope):
    index, searcher = opened()
    words = "".join(each if each.isalnum() else " " for each in query.lower())
    if not words.strip():
        return []
    if scope:
        words = f"+({words}) +(collection: IN [{' '.join(scope)}])^0"
    return searcher.search(index.parse_query(words, [field]), 100, count=False).hits


def search(query, k, scope=None, mode="hybrid"):
    """The hybrid adds a little for a match in a passage's first words."""
    weights = {"fts": {"text": 1}, "hybrid": {"text": 1, "start": 0.1}}[mode]
    scores = Counter()
    for field, weight in weights.items():
        for score, address in branch(query, field, scope):
            scores[address.segment_ord, address.doc] += weight * score
    hits = []
    for address, score in scores.most_common(k):
        stored = opened()[1].doc(tantivy.DocAddress(*address))
        hits.append({"id": stored["id"][0], "text": stored["text"][0], "score": score})
    return hits


if __name__ == "__main__":
    build(int(sys.argv[1]))
