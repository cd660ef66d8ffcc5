"""Text to vectors, cached on disk by model, revision, prompt and text."""

import hashlib
import json
import os
import unicodedata
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Literal, TextIO

import numpy as np
from numpy.typing import NDArray

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.retrievers.executors import Executor

from .back_ends import ONNX, ONNX_SUFFIX, ONNX_VERSION, bare_name, load_onnx, require_back_end, uses_onnx
from .hub import Revision
from .model_cache import CachedModel, model_identity
from .model_files import ModelFiles, Source
from .models import RUNNING, batches, canonical_name, load_model
from .prompts import Prompts, checked_prompts, display_prompts, missing_prompts, own_prompts
from .similarity import COSINE, own_similarity

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NO_MODEL = "none"

Vectors = NDArray[np.float32]
Role = Literal["query", "document"]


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
        bare = bare_name(given)
        if bare.lower() in ("", NO_MODEL, ONNX) or uses_onnx(bare):
            raise InputError(
                f"the embedder {given} names no model; write MODEL{ONNX_SUFFIX}, or {ONNX} for the default"
            )
        return model_name(bare, start) + ONNX_SUFFIX
    name = canonical_name(given, DEFAULT_MODEL, start)
    if name is None:
        raise InputError(f"the embedder folder {given} does not exist; give a folder, a model's name or none")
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
        self.follows_an_index = False

    @classmethod
    def named(cls, given: str | None, prompts: Prompts | None = None) -> "Embedder | None":
        """The embedder for a name or folder that a user gave, or None for "none"."""
        name = model_name(given)
        if name != NO_MODEL:
            return cls(name, prompts)
        if prompts:
            given_prompts = display_prompts(checked_prompts(prompts))
            raise InputError(f"the prompts ({given_prompts}) need an embedder, and it is none; drop them, or name one")
        return None

    def as_in_index(self, spec: VectorSpec | None) -> "Embedder":
        """A copy that embeds as an index was built. An index of formats 1 to 3 has no spec."""
        embedder = copy(self)
        embedder.follows_an_index = True
        vars(embedder).pop("spec", None)
        if spec:
            embedder.spec = spec
            embedder.source = spec.revision or Path(self.model)
        return embedder

    @property
    def model(self) -> str:
        """The model's hub name or folder, without ":onnx"."""
        return bare_name(self.name)

    @cached_property
    def spec(self) -> VectorSpec:
        """The revision, prompts and similarity in use."""
        revision = self.source if isinstance(self.source, Revision) else None
        own = self._own_settings()
        if self.follows_an_index:
            # Those formats were built with the cosine, and with no own prompt but those named "query" and "document".
            return VectorSpec(revision, own_prompts(own, ("document",)) | self.prompts, COSINE)
        return VectorSpec(revision, own_prompts(own) | self.prompts, own_similarity(own, self.model))

    def _own_settings(self) -> dict[str, Any]:
        """Those of a hub model are kept beside its vectors, so that the vectors serve without the model's files."""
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
        """The prompts that models of this name are trained with, and that neither the user nor the model gives."""
        return missing_prompts(self.model, self.prompts, self.spec.prompts)

    @cached_property
    def identity(self) -> str:
        """That of the model, and of the back end: the vectors of one are never taken for the other's."""
        identity = model_identity(self.model)
        if uses_onnx(self.name):
            return f"{identity}{ONNX_SUFFIX}-{ONNX_VERSION}"
        return identity

    def embed(
        self, texts: Sequence[str], role: Role, progress: TextIO | None = None, executor: Executor | None = None
    ) -> Vectors:
        """One vector for each text. Those that the cache lacks are computed and added to it."""
        require_back_end(self.name)
        texts = [unicodedata.normalize("NFC", text) for text in texts]
        keys = {text: self.key(role, text) for text in sorted(texts, key=len, reverse=True)}
        stored = self._outputs(keys, partial(self.encode, role), progress=progress, executor=executor)
        joined = b"".join(stored[text] for text in texts)
        return np.frombuffer(joined, dtype="<f4").reshape(len(texts), -1)

    def encode(self, role: Role, texts: list[str]) -> Vectors:
        """Run the model, past the cache."""
        prompt = self.spec.prompts[role]
        unit_length = self.spec.similarity == COSINE
        with RUNNING:
            if uses_onnx(self.name):
                return load_onnx(self.name, self.source, self.identity).encode(role, texts, prompt, unit_length)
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
    remedy = "name a sentence-transformers model or its folder, or none for full-text search alone"
    files = ModelFiles.of(source)
    model = load_model("SentenceTransformer", files, "embedder", remedy)
    # sentence-transformers 5.0 does not read this setting, and its vectors share a cache with those of later releases.
    model.truncate_dim = files.kept_dimensions()
    return model
