"""A multi-tenant corpus and its cases, made by this code, and retrievers over it."""

import random
import zlib

_rng = random.Random(1)
TENANTS = ["acme", "globex", "initech"]
CORPUS = [
    {"id": f"p{n}", "text": " ".join(f"w{_rng.randrange(2000)}" for _ in range(20)), "tenant": TENANTS[n % 3]}
    for n in range(150)
]
CASES = [
    {
        "id": f"q{n}",
        "query": " ".join(passage["text"].split()[5:10]),
        "gold": passage["id"],
        "filters": {"tenant": passage["tenant"]},
        "every_hit": {"tenant": passage["tenant"]},
    }
    for n, passage in enumerate(CORPUS[:12])
]


def rank(query, k, passages):
    asked = set(query.split())
    order = {each["id"]: zlib.crc32(f"{query}{each['id']}".encode()) for each in passages}
    return sorted(passages, key=lambda each: (-len(asked.intersection(each["text"].split())), order[each["id"]]))[:k]


def of(filters, passages=CORPUS):
    return [each for each in passages if each["tenant"] == filters["tenant"]]


def requiring(query, k, filters):
    return rank(query, k, of(filters))


def closed(query, k, filters=None):
    return rank(query, k, of(filters)) if filters else []


def open_to_all(query, k, filters=None):
    return rank(query, k, of(filters) if filters else CORPUS)


def one_by_default(query, k, filters=None):
    return rank(query, k, of(filters or {"tenant": "acme"}))


class Batched:
    def search_batch(self, queries, k, *, filters=None):
        return [closed(query, k, each) for query, each in zip(queries, filters, strict=True)]
