"""Small applications for the lifecycle checks, on SQLite's FTS5 and on NumPy. They need no model.

Each class in FAULTY differs from a sound one in one way, and is right after a single ingest unless it says otherwise.
"""

import hashlib
import json
import random
import re
import sqlite3
import time
import uuid
import zlib
from dataclasses import replace
from functools import cache

import numpy as np


def tokens(text):
    return re.findall(r"\w+", text.lower())


def windows(text, size=70, step=60):
    """Overlapping chunks that take no notice of paragraphs."""
    words = text.split()
    return [" ".join(words[start : start + size]) for start in range(0, max(1, len(words) - size + step), step)]


@cache
def hashed(text):
    """A unit vector of the text's longer words."""
    vector = np.zeros(2048)
    for word in set(tokens(text)):
        vector[zlib.crc32(word.encode()) % len(vector)] += min(len(word), 8) ** 2
    return vector / (np.linalg.norm(vector) or 1)


class FullText:
    """Chunks in an FTS5 table, with scopes."""

    tokenizer = "porter"

    def __init__(self, folder):
        self.folder = folder
        self.open()

    def open(self):
        self.db = sqlite3.connect(self.folder / "index.db", check_same_thread=False)
        self.db.execute("pragma synchronous=off")
        columns = f"id unindexed, doc unindexed, collection unindexed, text, tokenize={self.tokenizer}"
        self.db.execute(f"create virtual table if not exists chunks using fts5({columns})")

    def close(self):
        self.db.close()

    def reopen(self):
        self.close()
        self.open()

    def chunks(self, document):
        return [(f"{document.id}#{number}", text) for number, text in enumerate(windows(document.text))]

    def remove(self, id):
        self.db.execute("delete from chunks where doc = ?", [id])

    def insert(self, document):
        rows = [(id, document.id, document.collection, text) for id, text in self.chunks(document)]
        self.db.executemany("insert into chunks values (?, ?, ?, ?)", rows)

    def write(self, document):
        self.remove(document.id)
        self.insert(document)

    def upsert(self, documents):
        for document in documents:
            self.write(document)
        self.db.commit()

    def delete(self, ids):
        for id in ids:
            self.remove(id)
        self.db.commit()

    def in_scope(self, collection, scope):
        return scope is None or collection in scope

    def search(self, query, k, scope=None):
        match = " OR ".join(f'"{word}"' for word in tokens(query)) or '""'
        sql = "select id, doc, collection, text, -rank from chunks where chunks match ? order by rank"
        hits = [
            dict(zip(("id", "doc", "collection", "text", "score"), row, strict=True))
            for row in self.db.execute(sql, [match])
        ]
        return [hit for hit in hits if self.in_scope(hit["collection"], scope)][:k]


class Vectors:
    """Rows in a dict, which is saved as JSON, with a vector for each. It has no scopes."""

    embed = staticmethod(hashed)

    def __init__(self, folder):
        self.file = folder / "rows.json"
        self.rows = {}
        self.vectors = {}

    def chunks(self, document):
        return document.text.split("\n\n")

    def upsert(self, documents):
        for document in documents:
            self.write(document)

    def write(self, document):
        self.delete([document.id])
        for number, text in enumerate(self.chunks(document)):
            id = f"{document.id}:{number}"
            self.rows[id] = {"id": id, "doc": document.id, "text": text}
            self.vectors[id] = self.embed(text)

    def delete(self, ids):
        self.rows = {id: row for id, row in self.rows.items() if row["doc"] not in ids}

    def reopen(self):
        self.file.write_text(json.dumps(self.rows))
        self.rows = json.loads(self.file.read_text())

    def search(self, query, k):
        asked = self.embed(query)
        hits = [row | {"score": float(self.vectors[id] @ asked)} for id, row in self.rows.items()]
        return sorted(hits, key=lambda hit: -hit["score"])[:k]


class Hybrid:
    """Both of those over paragraphs, fused by rank. It returns its branches."""

    class Words(FullText):
        def chunks(self, document):
            return [(f"{document.id}:{number}", text) for number, text in enumerate(document.text.split("\n\n"))]

    Dense = Vectors

    def __init__(self, folder):
        self.parts = {"bm25": self.Words(folder), "vector": self.Dense(folder)}

    def upsert(self, documents):
        for part in self.parts.values():
            part.upsert(documents)

    def delete(self, ids):
        for part in self.parts.values():
            part.delete(ids)

    def reopen(self):
        for part in self.parts.values():
            part.reopen()

    def close(self):
        self.parts["bm25"].close()

    def search(self, query, k):
        branches = {name: part.search(query, 50) for name, part in self.parts.items()}
        fused = {}
        for hits in branches.values():
            for rank, hit in enumerate(hits):
                fused[hit["id"]] = hit | {"score": fused.get(hit["id"], {"score": 0})["score"] + 1 / (60 + rank)}
        return {"hits": sorted(fused.values(), key=lambda hit: -hit["score"])[:k], "branches": branches}


# Sound, in ways that invite a false alarm.


class OnlyIds(FullText):
    """Returns each chunk's document, with neither a text nor a score."""

    def search(self, query, k, scope=None):
        return [hit["doc"] for hit in super().search(query, k, scope)]


class OnlyTexts(FullText):
    """Has random ids, and does not say which document a hit is from."""

    def chunks(self, document):
        return [(uuid.uuid4().hex, text) for _, text in super().chunks(document)]

    def search(self, query, k, scope=None):
        return [{"id": hit["id"], "text": hit["text"]} for hit in super().search(query, k, scope)]


class CountsDeletedRows(FullText):
    """Keeps deleted rows, which skew BM25, until a reopen merges them away."""

    def remove(self, id):
        self.db.execute("update chunks set id = null where doc = ?", [id])

    def reopen(self):
        self.db.execute("delete from chunks where id is null")
        self.db.commit()
        super().reopen()

    def search(self, query, k, scope=None):
        return [hit for hit in super().search(query, 10_000, scope) if hit["id"]][:k]


class Eventually(FullText):
    """Shows a write only after settle()."""

    def open(self):
        super().open()
        self.waiting = []

    def upsert(self, documents):
        self.waiting.append(lambda: FullText.upsert(self, documents))

    def delete(self, ids):
        self.waiting.append(lambda: FullText.delete(self, ids))

    def settle(self):
        while self.waiting:
            self.waiting.pop(0)()


class NeedsAScope(FullText):
    def search(self, query, k, scope):
        if not scope:
            raise PermissionError("name a tenant")
        return super().search(query, k, scope)


class WholeDocuments(Vectors):
    """Embeds only the start of each document, as a model with a short window does."""

    embed = staticmethod(lambda text: hashed(" ".join(text.split()[:150])))

    def chunks(self, document):
        return [document.text]


class Approximate(Vectors):
    """Has another small error in its vectors in each index."""

    def __init__(self, folder):
        super().__init__(folder)
        self.error = np.random.default_rng(random.Random(folder.name).randrange(2**32)).normal(1, 0.05, 2048)

    def embed(self, text):
        return hashed(text) * self.error


class NoScores(Hybrid):
    """Has ties that go by the order of the rows, and neither scores nor branches to show them."""

    def search(self, query, k):
        return [{"id": hit["id"], "text": hit["text"]} for hit in super().search(query, k)["hits"]]


class Async(Vectors):
    async def upsert(self, documents):
        super().upsert(documents)

    async def search(self, query, k):
        return super().search(query, k)


class Highlights(FullText):
    """Returns its own ids, and the text with tags around the query's words."""

    def search(self, query, k, scope=None):
        mark = lambda word: f"<b>{word[0]}</b>" if word[0].lower() in tokens(query) else word[0]  # noqa: E731
        hits = super().search(query, k, scope)
        return [
            {"id": f"row{zlib.crc32(hit['id'].encode())}", "text": re.sub(r"\w+", mark, hit["text"])} for hit in hits
        ]


class ChunkIds(Vectors):
    def search(self, query, k):
        return [hit["id"] for hit in super().search(query, k)]


class Snippets(WholeDocuments):
    embed = staticmethod(hashed)

    def search(self, query, k):
        return [hit | {"text": hit["text"][:150]} for hit in super().search(query, k)]


SOUND = [FullText, Vectors, Hybrid, OnlyIds, OnlyTexts, CountsDeletedRows, Eventually, NeedsAScope, WholeDocuments]
SOUND += [Approximate, NoScores, Async, Highlights, ChunkIds, Snippets]

# Faulty. The classes that are not in FAULTY are parts, or have tests of their own.


class KeepsOldChunks(FullText):
    """Replaces chunks by their ids, so those past the new end stay."""

    def write(self, document):
        self.db.executemany("delete from chunks where id = ?", [[id] for id, _ in self.chunks(document)])
        self.insert(document)


class NeverReplaces(OnlyTexts):
    def write(self, document):
        self.insert(document)


class NeverDeletes(OnlyIds):
    def delete(self, ids):
        pass


class DeletesOnlyTheFirst(FullText):
    def delete(self, ids):
        super().delete(ids[:1])


class DeletesByPrefix(FullText):
    def remove(self, id):
        self.db.execute("delete from chunks where id like ? || '%'", [id])


class DeletesTenChunks(FullText):
    """Looks up a document's chunks with a default limit."""

    def remove(self, id):
        self.db.execute("delete from chunks where rowid in (select rowid from chunks where doc = ? limit 10)", [id])


class DeleteIsNotCommitted(FullText):
    def delete(self, ids):
        for id in ids:
            self.remove(id)


class SkipsKnownText(FullText):
    """Remembers each document's hash, and so misses a move."""

    def open(self):
        super().open()
        self.hashes = {}

    def write(self, document):
        if self.hashes.get(document.id) != document.text:
            super().write(document)
        self.hashes[document.id] = document.text

    def remove(self, id):
        self.hashes.pop(id, None)
        super().remove(id)


class HashOutlivesDelete(FullText):
    def open(self):
        super().open()
        self.written = {}

    def write(self, document):
        if self.written.get(document.id) != document:
            super().write(document)
        self.written[document.id] = document


class HashesTheStart(SkipsKnownText):
    def write(self, document):
        start = replace(document, text=document.text[:500])
        if self.hashes.get(document.id) != start:
            FullText.write(self, document)
        self.hashes[document.id] = start


class SkipsTheSameSize(SkipsKnownText):
    def write(self, document):
        size = (len(document.text), document.collection)
        if self.hashes.get(document.id) != size:
            FullText.write(self, document)
        self.hashes[document.id] = size


class KeepsOneChunk(Vectors):
    """Is wrong after one ingest, as if each chunk were stored under its document's id."""

    def chunks(self, document):
        return super().chunks(document)[-1:]


class BatchHasOneScope(FullText):
    """Is wrong after one ingest, if that has two scopes."""

    def upsert(self, documents):
        super().upsert([replace(document, collection=documents[0].collection) for document in documents])

    def search(self, query, k, scope=None):
        return [hit | {"collection": None} for hit in super().search(query, k, scope)]


class DropsPastAHundred(FullText):
    """Is wrong after one ingest, if that is large."""

    def upsert(self, documents):
        super().upsert(documents[:100])


class CachesAnswers(FullText):
    """Clears its cache on an upsert, and not on a delete."""

    def open(self):
        super().open()
        self.answers = {}

    def upsert(self, documents):
        self.answers.clear()
        super().upsert(documents)

    def search(self, query, k, scope=None):
        key = repr((query, k, scope))
        if key not in self.answers:
            self.answers[key] = super().search(query, k, scope)
        return self.answers[key]


class FiltersDeletedRowsLate(CountsDeletedRows):
    def search(self, query, k, scope=None):
        return [hit for hit in FullText.search(self, query, k, scope) if hit["id"]]


class DeletedRowsTakeSlots(Vectors):
    def delete(self, ids):
        self.rows = {f"{id}-{len(self.vectors)}" if row["doc"] in ids else id: row for id, row in self.rows.items()}
        for id, row in self.rows.items():
            if row["doc"] in ids:
                self.vectors[id] = self.vectors[row["id"]]
                row["doc"] = None

    def search(self, query, k):
        return [hit for hit in super().search(query, k) if hit["doc"]]


class KeepsOldVectors(WholeDocuments):
    def write(self, document):
        before = dict(self.vectors)
        super().write(document)
        self.vectors |= before


class SharesChunksByHash(Vectors):
    """Names a chunk by its text, so one document takes it from another."""

    def write(self, document):
        self.delete([document.id])
        for text in self.chunks(document):
            id = hashlib.sha256(text.encode()).hexdigest()
            self.rows[id] = {"id": id, "doc": document.id, "text": text}
            self.vectors[id] = self.embed(text)


class ShiftsVectorsOnReopen(Vectors):
    def reopen(self):
        self.vectors = dict(zip(sorted(self.rows), [self.vectors[id] for id in self.rows], strict=True))


class ForgetsItsLimit(Vectors):
    limit = None

    def reopen(self):
        self.limit = 4

    def search(self, query, k):
        return super().search(query, self.limit or k)


class AddsAgainOnReopen(Vectors):
    def reopen(self):
        for id, row in list(self.rows.items()):
            self.rows[f"{id}+"] = row | {"id": f"{id}+"}
            self.vectors[f"{id}+"] = self.vectors[id]


class KeepsOldWords(FullText):
    """Has the texts in a table of their own, and never takes old words out of the full-text index."""

    def open(self):
        super().open()
        self.texts = getattr(self, "texts", {})

    def remove(self, id):
        self.texts = {chunk: text for chunk, text in self.texts.items() if not chunk.startswith(f"{id}#")}

    def insert(self, document):
        self.texts |= self.chunks(document)
        super().insert(document)
        self.db.execute("update chunks set collection = ? where doc = ?", [document.collection, document.id])

    def search(self, query, k, scope=None):
        hits = {hit["id"]: hit for hit in reversed(super().search(query, 10_000, scope)) if hit["id"] in self.texts}
        return [hit | {"text": self.texts[hit["id"]]} for hit in sorted(hits.values(), key=lambda hit: -hit["score"])][
            :k
        ]


class OneBranchIsBuiltOnce(Hybrid):
    class Words(Hybrid.Words):
        def upsert(self, documents):
            known = {doc for (doc,) in self.db.execute("select doc from chunks")}
            super().upsert([each for each in documents if not known or each.id in known])


class OneBranchIsBuiltOnceUnseen(OneBranchIsBuiltOnce):
    def search(self, query, k):
        return super().search(query, k)["hits"]


class RaisesOnceEmptied(Vectors):
    def search(self, query, k):
        if self.vectors and not self.rows:
            raise ValueError("need at least one array to stack")
        return super().search(query, k)


class NamesItsNeighbour(Vectors):
    """Keeps the documents' ids in a list beside the rows, and does not delete from it."""

    def __init__(self, folder):
        super().__init__(folder)
        self.docs = []

    def write(self, document):
        super().write(document)
        self.docs += [document.id] * len(self.chunks(document))

    def search(self, query, k):
        docs = dict(zip(self.rows, self.docs, strict=False))
        return [hit | {"doc": docs[hit["id"]]} for hit in super().search(query, k)]


class Slow(FullText):
    """Is sound, but shows a write only after half a second, and has no settle()."""

    def upsert(self, documents):
        super().upsert(documents)
        self.visible_at = time.monotonic() + 0.5

    def search(self, query, k, scope=None):
        return super().search(query, k, scope) if time.monotonic() > getattr(self, "visible_at", 0) else []


# Each with its symptom, and the most steps that it may be shrunk to.
FAULTY = {
    KeepsOldChunks: ("stale", 2),
    NeverReplaces: ("stale", 2),
    NeverDeletes: ("stale", 2),
    DeletesOnlyTheFirst: ("stale", 2),
    DeletesByPrefix: ("lost", 1),
    DeletesTenChunks: ("stale", 2),
    DeleteIsNotCommitted: ("stale", 3),
    SkipsKnownText: ("leak", 2),
    HashOutlivesDelete: ("lost", 3),
    HashesTheStart: ("stale", 2),
    SkipsTheSameSize: ("stale", 2),
    KeepsOneChunk: ("lost", 1),
    BatchHasOneScope: ("leak", 1),
    DropsPastAHundred: ("lost", 1),
    CachesAnswers: ("stale", 2),
    FiltersDeletedRowsLate: ("ranking", 2),
    DeletedRowsTakeSlots: ("ranking", 2),
    KeepsOldVectors: ("lost", 2),
    SharesChunksByHash: ("lost", 2),
    ShiftsVectorsOnReopen: ("lost", 2),
    ForgetsItsLimit: ("ranking", 2),
    AddsAgainOnReopen: ("twice", 2),
    KeepsOldWords: ("ranking", 2),
    OneBranchIsBuiltOnce: ("lost", 2),
    OneBranchIsBuiltOnceUnseen: ("lost", 2),
    NamesItsNeighbour: ("misplaced", 2),
    RaisesOnceEmptied: ("error", 2),
}
