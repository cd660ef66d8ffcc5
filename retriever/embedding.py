"""Text to vectors: the embedder, the prompts that it puts before texts, and the count of passages that it truncates.

Vectors are cached on disk by model, revision, prompt and text. Token counts are cached beside them.
"""

import hashlib
import json
import os
import re
import shlex
import sqlite3
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from pytest_ragcheck import InputError, Passage
from pytest_ragcheck.toolkit import (
    BadValueError,
    ConflictError,
    DaskExecutor,
    FileAccessError,
    FormatError,
    MissingError,
    count,
)

from .hub import Revision
from .models import (
    MODEL_LOCK,
    CachedModel,
    ModelFiles,
    Role,
    Source,
    Vectors,
    batches,
    canonical_name,
    load_embedder,
)
from .onnx_backend import EXPORT_VERSION, load_onnx, require_onnx_extra, uses_onnx
from .settings import ONNX, ONNX_SUFFIX, Prompts, parse_prompts

# The names under which a model may keep its prompt for passages, in the order that encode_document documents.
_DOCUMENT_NAMES = ("document", "passage", "corpus")
_E5_PROMPTS = {"query": "query: ", "document": "passage: "}
# These have a task's description before a query, and nothing before a passage.
_E5_INSTRUCT_PROMPTS = {"query": "Instruct: YOUR TASK\nQuery: "}

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NO_MODEL = "none"

COSINE = "cosine"
# As sentence-transformers names them.
SIMILARITIES = (COSINE, "dot", "euclidean", "manhattan")

# Bounds the memory that the tokenizer takes.
_TOKENIZER_BATCH = 4096


def checked_prompts(given: object) -> dict[str, str]:
    """The prompts by role, in one order. An empty one is kept, since it turns off the model's own."""
    prompts = parse_prompts(given, "the prompts")
    return {role: prompts[role] for role in ("query", "document") if role in prompts}


def display_prompts(prompts: Prompts) -> str:
    """The prompts for a message, in quotes so that a space at the end shows."""
    if not prompts:
        return "no prompts"
    return ", ".join(_assignments(prompts))


def _own_prompts(settings: Mapping[str, Any], document_names: Sequence[str] = _DOCUMENT_NAMES) -> dict[str, str]:
    """The prompt of each role in a model's config_sentence_transformers.json, or "" where it has none."""
    saved = settings.get("prompts") or {}
    # The library saves an empty "document" prompt with every model, so only one with text hides the later names.
    document = next((saved[name] for name in document_names if saved.get(name)), "")
    return {"query": str(saved.get("query") or ""), "document": str(document)}


def missing_prompts_error(model: str, missing: Prompts) -> InputError:
    """The error for an E5 model without prompts, with the settings and flags to paste."""
    problem = f"E5 models are trained with prompts, and {model} has no {' or '.join(missing)} prompt of its own"
    setting = f"set {' and '.join(_assignments(missing))} in [prompts], or give rag-index build {prompt_flags(missing)}"
    return MissingError(f'{problem}; give those that production uses, or "" for none: {setting}')


def missing_prompts_note(model: str, missing: Prompts) -> str:
    """The note for a stored index that was built without these prompts."""
    problem = f"E5 models are trained with prompts, and the index has no {' or '.join(missing)} prompt for {model}"
    return f"{problem}; if production uses them, build it again with {prompt_flags(missing)}"


def prompt_flags(prompts: Prompts) -> str:
    """The flags of rag-index build that give these prompts, quoted for a shell."""
    return " ".join(f"--prompt {role}={shlex.quote(prompt)}" for role, prompt in prompts.items())


def _assignments(prompts: Prompts) -> list[str]:
    return [f"{role}={json.dumps(prompt, ensure_ascii=False)}" for role, prompt in prompts.items()]


def _own_similarity(settings: Mapping[str, Any], model: str) -> str:
    """The similarity in a model's config_sentence_transformers.json, or the cosine if it names none."""
    name = settings.get("similarity_fn_name") or COSINE
    if name not in SIMILARITIES:
        problem = f"the embedder {model} has the similarity {name!r}, and not one of {', '.join(SIMILARITIES)}"
        raise BadValueError(f"{problem}; name another model, or test it in your own retriever with --rag-retriever")
    return str(name)


def model_name(given: str | None, start: Path = Path()) -> str:
    """One spelling for each model: its hub name or its folder's absolute path, perhaps with ":onnx", or "none".

    A relative folder is looked for under `start`.
    """
    if given is None:
        return DEFAULT_MODEL
    if given.lower() == NO_MODEL:
        return NO_MODEL
    if given.lower() == ONNX and not os.path.isdir(start / given):
        return DEFAULT_MODEL + ONNX_SUFFIX
    if uses_onnx(given):
        bare = given.removesuffix(ONNX_SUFFIX)
        if bare.lower() in ("", NO_MODEL, ONNX) or uses_onnx(bare):
            raise FormatError(
                f"the embedder {given} names no model; write MODEL{ONNX_SUFFIX}, or {ONNX} for the default"
            )
        return model_name(bare, start) + ONNX_SUFFIX
    name = canonical_name(given, DEFAULT_MODEL, start)
    if name is None:
        raise FileAccessError(f"the embedder folder {given} does not exist; give a folder, a model's name or none")
    return name


@dataclass(frozen=True)
class VectorSpec:
    """All that decides an embedder's vectors and scores, besides its name. An index records it."""

    # None for a model in a folder.
    revision: Revision | None
    # What goes before the texts of each role, whether it was given or is the model's own.
    prompts: dict[str, str]
    similarity: str


class Embedder(CachedModel):
    """A sentence-transformers model that is loaded only when some text is not in the cache."""

    output = "vector"
    activity = "embedding"
    unit = "passages"
    organisation = "sentence-transformers"

    def __init__(self, name: str, prompts: Prompts | None = None) -> None:
        super().__init__(name)
        self.prompts: dict[str, str] = {}
        if prompts is not None:
            self.prompts = checked_prompts(prompts)
        # Whether a stored index, and not the model's files, says how to embed.
        self.is_from_index = False

    @classmethod
    def named(cls, given: str | None, prompts: Prompts | None = None) -> "Embedder | None":
        """The embedder for a name or folder that a user gave, or None for "none"."""
        name = model_name(given)
        if name != NO_MODEL:
            return cls(name, prompts)
        if prompts:
            given_prompts = display_prompts(checked_prompts(prompts))
            raise ConflictError(
                f"the prompts ({given_prompts}) need an embedder, and it is none; drop them, or name one"
            )
        return None

    def as_in_index(self, spec: VectorSpec | None) -> "Embedder":
        """A copy that embeds as an index was built. An index of formats 1 to 3 has no spec."""
        embedder = copy(self)
        embedder.is_from_index = True
        vars(embedder).pop("spec", None)
        if spec:
            embedder.spec = spec
            embedder.source = spec.revision or Path(self.model)
        return embedder

    @property
    def model(self) -> str:
        """The model's hub name or folder, without ":onnx"."""
        return self.name.removesuffix(ONNX_SUFFIX)

    @cached_property
    def spec(self) -> VectorSpec:
        """The revision, prompts and similarity in use."""
        revision = self.source if isinstance(self.source, Revision) else None
        own = self._own_settings()
        if self.is_from_index:
            # Those formats were built with the cosine, and with no own prompt but those named "query" and "document".
            return VectorSpec(revision, _own_prompts(own, ("document",)) | self.prompts, COSINE)
        return VectorSpec(revision, _own_prompts(own) | self.prompts, _own_similarity(own, self.model))

    def _own_settings(self) -> dict[str, Any]:
        """The model's saved settings. A hub model's are cached, so that its vectors can be used without its files."""
        if isinstance(self.source, Path):
            return ModelFiles.of(self.source).own_settings()
        with self.cache() as db:
            db.execute("CREATE TABLE IF NOT EXISTS own_settings (json TEXT PRIMARY KEY)")
            row = db.execute("SELECT json FROM own_settings").fetchone()
            if row:
                return dict(json.loads(row[0]))
            settings = ModelFiles.of(self.source).own_settings()
            with db:
                db.execute("INSERT OR IGNORE INTO own_settings VALUES (?)", (json.dumps(settings),))
        return settings

    def missing_prompts(self) -> dict[str, str]:
        """The usual prompts of a model that is named as an E5 model, where neither the user nor the model gives one."""
        words = re.split(r"[^a-z0-9]+", Path(self.model).name.lower())
        if "e5" not in words:
            return {}
        usual = _E5_INSTRUCT_PROMPTS if "instruct" in words else _E5_PROMPTS
        return {role: usual[role] for role in usual if role not in self.prompts and not self.spec.prompts[role]}

    @cached_property
    def identity(self) -> str:
        """The model's identity, with a suffix on ONNX, so that one back end's index is not taken for the other's."""
        identity = super().identity
        if uses_onnx(self.name):
            # Stored indexes record this suffix.
            return f"{identity}{ONNX_SUFFIX}-1"
        return identity

    @property
    def cache_key(self) -> str:
        """The model's identity with its revision and, on ONNX, the version of the export."""
        if uses_onnx(self.name):
            return f"{super().cache_key}#{EXPORT_VERSION}"
        return super().cache_key

    def embed(
        self, texts: Sequence[str], role: Role, progress: TextIO | None = None, executor: DaskExecutor | None = None
    ) -> Vectors:
        """One vector for each text. Those that are not in the cache are computed and added to it."""
        require_onnx_extra(self.name)
        texts = [unicodedata.normalize("NFC", text) for text in texts]
        keys = {text: self.key(role, text) for text in sorted(texts, key=len, reverse=True)}
        stored = self._outputs(keys, partial(self.encode, role), progress=progress, executor=executor)
        joined = b"".join(stored[text] for text in texts)
        return np.frombuffer(joined, dtype="<f4").reshape(len(texts), -1)

    def encode(self, role: Role, texts: list[str]) -> Vectors:
        """The model's vector for each text, without the cache."""
        prompt = self.spec.prompts[role]
        unit_length = self.spec.similarity == COSINE
        with MODEL_LOCK:
            if uses_onnx(self.name):
                exported = load_onnx(self.model, self.source, self.cache_key, prompt)
                return exported.encode(role, texts, prompt, unit_length)
            model = self.load()
            encode = model.encode_query if role == "query" else model.encode_document
            found: dict[str, Any] = {}
            for batch in batches(model, texts):
                vectors = encode(
                    batch,
                    prompt=prompt,
                    batch_size=len(batch),
                    normalize_embeddings=unit_length,
                    show_progress_bar=False,
                )
                found.update(zip(batch, vectors, strict=True))
        return np.asarray([found[text] for text in texts], dtype="<f4")

    def load(self) -> Any:
        """The SentenceTransformer, which each process loads once."""
        return _load(self.source, self.identity)

    def has_cached(self, texts: Sequence[str], role: Role) -> bool:
        """Whether `embed` would find all these texts, which are in NFC, without the model."""
        with self.cache() as db:
            return all(self._read(db, self.key(role, text)) for text in texts)

    def key(self, role: Role, text: str) -> bytes:
        """A text's key in the model's cache. Only its own role's prompt is a part of it."""
        label = f"{role}:{json.dumps(self.spec.prompts[role])}"
        if self.spec.similarity != COSINE:
            label += ":not normalized"
        return hashlib.sha256(f"{label}\0{text}".encode("utf-8", "replace")).digest()


def name_of(embedder: Embedder | None) -> str:
    """The embedder's name, or "none" without one."""
    if embedder is None:
        return NO_MODEL
    return embedder.name


def identity_of(embedder: Embedder | None) -> str:
    """The embedder's identity, or "none" without one."""
    if embedder is None:
        return NO_MODEL
    return embedder.identity


def prompts_of(embedder: Embedder | None) -> dict[str, str]:
    """The prompts that the embedder was given, or none without one."""
    if embedder is None:
        return {}
    return embedder.prompts


@cache
def _load(source: Source, identity: str) -> Any:
    return load_embedder(ModelFiles.of(source))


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
    """The note for an embedder of which `measure_truncation` returns None."""
    reason = f"no tokenizer.json and length limit of {embedder.name} were found"
    return f"it is not known how many passages the embedder cuts: {reason}"


def measure_truncation(embedder: Embedder, passages: Iterable[Passage], may_download: bool) -> Truncation | None:
    """How many of these passages the embedder cuts, or None if neither the cache nor the model's files can tell."""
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
                lengths.update(_count_and_cache(db, embedder, files, missing))

    cut = 0
    max_tokens = 0
    for text in texts:
        if text not in lengths:
            return None
        tokens, max_tokens = lengths[text]
        if tokens > max_tokens:
            cut += 1
    return Truncation(len(texts), cut, max_tokens)


def _count_and_cache(
    db: sqlite3.Connection, embedder: Embedder, files: ModelFiles, texts: list[str]
) -> dict[str, tuple[int, int]]:
    """Each text's tokens and the model's limit, or nothing if the files do not give them."""
    max_tokens = files.max_tokens()
    if max_tokens is None:
        return {}
    prompt = embedder.spec.prompts["document"]
    lengths = {}
    for start in range(0, len(texts), _TOKENIZER_BATCH):
        block = texts[start : start + _TOKENIZER_BATCH]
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
