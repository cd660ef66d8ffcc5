"""How many passages are longer than the model reads. Counts are cached, and are made without the model."""

import sqlite3
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from pytest_ragcheck.core.corpus import Passage
from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.core.wording import count

from .embedding import Embedder
from .model_files import ModelFiles

# Bounds the memory that the tokenizer takes.
_BLOCK = 4096


@dataclass(frozen=True)
class Truncation:
    """Of some passages, how many the model cuts, and at how many tokens."""

    passages: int
    cut: int
    max_tokens: int

    def __str__(self) -> str:
        share = f"{self.cut / self.passages:.0%}"
        if self.cut and share == "0%":
            share = "under 1%"
        elif self.cut < self.passages and share == "100%":
            share = "over 99%"
        passages = f"{self.cut:,} of {count(self.passages, 'passage')}"
        text = f"the embedder cuts {passages} ({share}) at {self.max_tokens:,} tokens"
        if self.cut:
            text += ", and vector search cannot see the rest; split them, or use a model that reads more"
        return text


def unknown_truncation_note(embedder: Embedder) -> str:
    """What to say when `measure_truncation` gives None."""
    reason = f"no tokenizer.json and length limit of {embedder.name} were found"
    return f"it is not known how many passages the embedder cuts: {reason}"


def measure_truncation(embedder: Embedder, passages: Iterable[Passage], may_download: bool) -> Truncation | None:
    """None if neither the cache nor the model's files can tell."""
    texts = [unicodedata.normalize("NFC", passage.content) for passage in passages]
    with embedder.cache() as db:
        db.execute("CREATE TABLE IF NOT EXISTS lengths (key BLOB PRIMARY KEY, tokens INT, max_tokens INT)")
        lengths = {}
        missing = []
        for text in dict.fromkeys(texts):
            key = embedder.key("document", text)
            row = db.execute("SELECT tokens, max_tokens FROM lengths WHERE key = ?", (key,)).fetchone()
            if row is None:
                missing.append(text)
            else:
                lengths[text] = row
        if missing:
            # With every vector cached a run needs no network, and these counts must not make it need one.
            download = may_download and not embedder.has_cached(missing, "document")
            # If the model is needed and is not whole, loading it says so.
            with suppress(InputError):
                files = ModelFiles.of(embedder.source, download)
                lengths.update(_count_and_keep(db, embedder, files, missing))

    cut = 0
    max_tokens = 0
    for text in texts:
        if text not in lengths:
            return None
        tokens, max_tokens = lengths[text]
        if tokens > max_tokens:
            cut += 1
    return Truncation(len(texts), cut, max_tokens)


def _count_and_keep(
    db: sqlite3.Connection, embedder: Embedder, files: ModelFiles, texts: list[str]
) -> dict[str, tuple[int, int]]:
    """Each text's tokens and the model's limit, or nothing if the files do not give them."""
    max_tokens = files.max_tokens()
    if max_tokens is None:
        return {}
    prompt = embedder.spec.prompts["document"]
    lengths = {}
    for start in range(0, len(texts), _BLOCK):
        block = texts[start : start + _BLOCK]
        counts = files.count_tokens([prompt + text for text in block])
        if counts is None:
            return {}
        rows = []
        for text, tokens in zip(block, counts, strict=True):
            lengths[text] = (tokens, max_tokens)
            rows.append((embedder.key("document", text), tokens, max_tokens))
        with db:
            db.executemany("INSERT OR IGNORE INTO lengths VALUES (?, ?, ?)", rows)
    return lengths
