"""Text to unit vectors, cached on disk by model, prompt and text."""

import hashlib
import json
import os
import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Literal, TextIO

import numpy as np
from numpy.typing import NDArray

from pytest_ragcheck.errors import InputError
from pytest_ragcheck.running.executors import Executor

from .back_ends import ONNX, ONNX_SUFFIX, ONNX_VERSION, bare_name, load_onnx, uses_onnx
from .model_cache import CachedModel, model_identity
from .models import RUNNING, batches, canonical_name, load_model
from .prompts import Prompts, checked_prompts, display_prompts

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


class Embedder(CachedModel):
    """A sentence-transformers model that is loaded only when some text is not in the cache."""

    output = "vector"
    activity = "embedding"
    unit = "passages"

    def __init__(self, name: str, prompts: Prompts | None = None) -> None:
        super().__init__(name)
        self.prompts: dict[str, str] = {}
        if prompts is not None:
            self.prompts = checked_prompts(prompts)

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

    @cached_property
    def identity(self) -> str:
        """That of the model, and of the back end: the vectors of one are never taken for the other's."""
        identity = model_identity(bare_name(self.name))
        if uses_onnx(self.name):
            return f"{identity}{ONNX_SUFFIX}-{ONNX_VERSION}"
        return identity

    def embed(
        self, texts: Sequence[str], role: Role, progress: TextIO | None = None, executor: Executor | None = None
    ) -> Vectors:
        """One vector for each text. Those that the cache lacks are computed and added to it."""
        texts = [unicodedata.normalize("NFC", text) for text in texts]
        keys = {text: self.key(role, text) for text in sorted(texts, key=len, reverse=True)}
        stored = self._outputs(keys, partial(self.encode, role), progress=progress, executor=executor)
        joined = b"".join(stored[text] for text in texts)
        return np.frombuffer(joined, dtype="<f4").reshape(len(texts), -1)

    def encode(self, role: Role, texts: list[str]) -> Vectors:
        """Run the model, past the cache."""
        with RUNNING:
            if uses_onnx(self.name):
                return load_onnx(self.name, self.identity).encode(role, texts, self.prompts.get(role))
            model = _load(self.name, self.identity)
            encode = model.encode_query if role == "query" else model.encode_document
            found: dict[str, Any] = {}
            for batch in batches(model, texts):
                # A prompt that is given takes the place of the model's own. None leaves that in use.
                vectors = encode(
                    batch,
                    prompt=self.prompts.get(role),
                    batch_size=len(batch),
                    normalize_embeddings=True,
                    show_progress_bar=False,
                )
                found.update(zip(batch, vectors, strict=True))
        return np.asarray([found[text] for text in texts], dtype="<f4")

    def has_cached(self, texts: Sequence[str], role: Role) -> bool:
        """Whether `embed` would find all these texts, which are in NFC, without the model."""
        with self.cache() as db:
            return all(self._read(db, self.key(role, text)) for text in texts)

    def key(self, role: Role, text: str) -> bytes:
        """A text's key in the model's cache. Only its own role's prompt is a part of it."""
        label: str = role
        if role in self.prompts:
            label += f":{json.dumps(self.prompts[role])}"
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
def _load(name: str, identity: str) -> Any:
    remedy = "name a sentence-transformers model or its folder, or none for full-text search alone"
    return load_model("SentenceTransformer", name, "embedder", remedy)
