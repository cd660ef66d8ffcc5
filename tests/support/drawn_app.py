"""The retriever of a drawn suite. It is copied into the project as app.py, and app.json says what is wrong with it."""

import asyncio
import itertools
import json
import sys
import zlib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SETUP = {"passages": [], "flaw": None, "fault": None, "text_field": "text"}
if (HERE / "app.json").exists():
    SETUP = json.loads((HERE / "app.json").read_text())
PASSAGES = SETUP["passages"]
FLAW = SETUP["flaw"]
_calls = itertools.count()


def _raise(error):
    raise error


def _breaks_midway(hits):
    yield from hits[:1]
    raise ConnectionError("reset")


# Each takes the right hits. A run must notice a loud fault; a quiet one is just a worse answer.
LOUD = {
    "raises": lambda hits: _raise(ConnectionError(f"https://app:SECRET@search.test is down: {hits}")),
    "times out": lambda hits: _raise(TimeoutError()),
    "is cancelled": lambda hits: _raise(asyncio.CancelledError()),
    "stops iteration": lambda hits: next(iter(())),
    "exits": lambda hits: sys.exit(0),
    "skips": lambda hits: pytest.skip("no database"),
    "xfails": lambda hits: pytest.xfail("known"),
    "ends pytest": lambda hits: pytest.exit("enough", 0),
    "returns None": lambda hits: None,
    "returns an error body": lambda hits: {"error": "rate limited"},
    "returns NaN": lambda hits: [("p0", float("nan")), *hits],
    "returns a hit with no id, text or document": lambda hits: [{"score": 0.5}, *hits],
    "breaks midway": _breaks_midway,
}
QUIET = {
    "returns nothing": lambda hits: [],
    "returns one hit": lambda hits: hits[:1],
    "returns a hit with only a text": lambda hits: [{"text": "words"}, *hits],
    "repeats the first hit": lambda hits: hits[:1] * len(hits),
}


def rank(query, k, scope=None, mode="both", tenant=None):
    asked = set(query.split())
    passages = PASSAGES[::2] if FLAW == "lost half" else PASSAGES
    scored = []
    for passage in passages:
        if scope and passage["collection"] not in scope and FLAW != "ignores scope":
            continue
        if tenant and passage["tenant"] != tenant and FLAW != "ignores tenant":
            continue
        words = passage["text"].split()
        if mode == "head":
            words = words[:-4]
        score = len(asked.intersection(words)) + zlib.crc32(f"{query} {passage['id']}".encode()) / 2**33
        scored.append(passage | {"score": 1 if FLAW == "one score" else score, "order": -score})
    hits = sorted(scored, key=lambda hit: hit["order"])[:k]
    if FLAW == "swaps" and k > 1:
        hits[:2] = [hits[1] | {"score": hits[0]["score"]}, hits[0] | {"score": hits[1]["score"]}]
    for hit in hits:
        text = hit.pop("text")
        hit[SETUP["text_field"]] = "This page has moved" if FLAW == "moved" else text
    return [] if FLAW == "dead" else hits


def plain(query, k, scope=None, mode="both", tenant=None, api_key=None, idle=None):
    call = next(_calls)
    fault = SETUP["fault"]
    strikes = fault is not None and (call == fault["call"] or (fault["lasts"] and call > fault["call"]))
    with open(HERE / "calls.log", "a") as log:
        log.write(json.dumps([strikes, k]) + "\n")
    hits = rank(query, k, scope, mode, tenant)
    if strikes:
        return (LOUD | QUIET)[fault["name"]](hits)
    return hits


async def awaited(query, k, scope=None, mode="both", tenant=None, api_key=None, idle=None):
    return plain(query, k, scope, mode, tenant)


class batched:
    def search_batch(self, queries, k, scopes=None, mode="both", tenant=None, api_key=None, idle=None):
        absent = [None] * len(queries)
        columns = zip(queries, scopes or absent, tenant or absent, strict=True)
        return [plain(query, k, scope, mode, name) for query, scope, name in columns]
