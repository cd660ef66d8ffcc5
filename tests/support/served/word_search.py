"""Ranks the passages of corpus.jsonl by the rare words that they share with the query. search.js does the same."""

import json
import os
import re
from collections import Counter
from pathlib import Path


def words(text):
    return set(re.findall("[a-z0-9]+", text.lower()))


PASSAGES = [json.loads(line) for line in Path(os.environ["SERVED_CORPUS"]).read_text().splitlines()]
WORDS = [words(f"{passage['title']} {passage['text']}") for passage in PASSAGES]
COUNTS = Counter(word for each in WORDS for word in each)


def search(query: str, k: int, scope: list[str] | None = None, lose: int = 0) -> list[dict]:
    """`lose` leaves out every passage whose place it divides."""
    asked, hits = words(query), []
    for place, (passage, own) in enumerate(zip(PASSAGES, WORDS, strict=True)):
        score = sum(100_000 // COUNTS[word] for word in asked & own)
        if score and (not scope or passage["collection"] in scope) and not (lose and place % lose == 0):
            hits.append(passage | {"score": score})
    return sorted(hits, key=lambda hit: -hit["score"])[:k]


if __name__ == "__main__":
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("handbook", log_level="ERROR")
    server.tool()(search)
    server.run()
