"""Twelve faulty and six sound search applications, each with its own ingest, to test the lifecycle feature on.

A language model wrote them without sight of the feature. Each fault needs a sequence of writes to show.
"""

from dataclasses import dataclass
from pkgutil import resolve_name


@dataclass(frozen=True)
class Application:
    """One application, with its fault (None if it is sound) and what langchain-tests said of it."""

    name: str
    target: str
    engine: str
    fault: str | None
    peer: str

    def load(self):
        return resolve_name(self.target)


def _application(name, engine, peer, fault=None):
    return Application(name, f"{__name__}.on_{engine}:{name.title().replace('_', '')}", engine, fault, peer)


APPLICATIONS = (
    _application(
        "handbook",
        "chroma",
        "missed",
        "Chunks are overwritten by position, so a document that gets shorter keeps its old last chunks.",
    ),
    _application(
        "faq",
        "chroma",
        "found",
        "The store calls Chroma's add, which ignores an id that it has, so a document is never replaced.",
    ),
    _application(
        "drive_sync",
        "chroma",
        "missed",
        "A delete bypasses the record manager, so text that is added again is skipped as already indexed.",
    ),
    _application(
        "papers",
        "faiss",
        "found",
        "New labels count on from the size of the index, so an add after a removal takes those of live chunks.",
    ),
    _application(
        "notebook",
        "faiss",
        "missed",
        "A delete is not saved until the next add, so a reopen before that brings the document back.",
    ),
    _application(
        "mail_archive",
        "fts5",
        "cannot run",
        "Removed rows leave their words in the full-text index, and a chunk that reuses the rowid is found by them.",
    ),
    _application(
        "site_search",
        "tantivy",
        "cannot run",
        "A delete does not clear the cache of results, so a query that was asked before still finds the document.",
    ),
    _application(
        "workspaces",
        "qdrant",
        "cannot run",
        "A document whose text is unchanged is skipped, so a move to another collection is lost.",
    ),
    _application(
        "contracts",
        "qdrant",
        "cannot run",
        "A chunk that two documents share is stored once, and is removed when either is replaced or deleted.",
    ),
    _application(
        "support_desk",
        "lancedb",
        "cannot run",
        "The keyword branch is rebuilt only when the number of chunks changes, so it misses writes that keep it.",
    ),
    _application(
        "newsroom",
        "haystack",
        "cannot run",
        "Of the documents in one upsert, only the last has its old chunks removed.",
    ),
    _application(
        "assistant",
        "llama_index",
        "cannot run",
        "The map from documents to nodes is lost at a reopen, so older documents cannot be replaced or deleted.",
    ),
    _application("wiki_sync", "chroma", "passes"),
    _application("manuals", "faiss", "passes"),
    _application("records", "fts5", "cannot run"),
    _application("catalogue", "tantivy", "cannot run"),
    _application("policies", "qdrant", "cannot run"),
    _application("knowledge_base", "lancedb", "cannot run"),
)
