"""A cross-encoder's scores for queries and passages, cached on disk by model, query and text."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from pytest_ragcheck.toolkit import BadValueError, FileAccessError, UnavailableError, clip

from .models import MODEL_LOCK, CachedModel, ModelFiles, Source, batches, canonical_name, load_model

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

_REMEDY = f"set rerank to true for {DEFAULT_RERANKER}, to another cross-encoder's name or folder, or to false"

# A query, and the text of a passage.
Pair = tuple[str, str]


def reranker_name(given: str, start: Path) -> str:
    """One spelling for each model: its hub name, or the absolute path of its folder, which may lie under `start`."""
    name = canonical_name(given, DEFAULT_RERANKER, start)
    if name is None:
        raise FileAccessError(f"the reranker folder {given} does not exist; {_REMEDY}")
    return name


class Reranker(CachedModel):
    """A sentence-transformers cross-encoder that is loaded only when some pair is not in the cache."""

    output = "score"
    activity = "reranking"
    unit = "pairs"
    organisation = "cross-encoder"

    def check(self) -> None:
        """Raise InputError unless this is a cross-encoder that loads. One with scores in the cache is not loaded."""
        if not self._has_outputs():
            with MODEL_LOCK:
                self.load()

    def load(self) -> Any:
        """The CrossEncoder, which each process loads once."""
        return _load(self.name, self.source, self.identity)

    def scores(self, pairs: Sequence[Pair], progress: TextIO | None = None, recompute: bool = False) -> list[float]:
        """One score for each pair, higher being better. With `recompute` the model runs on all, cached or not."""
        pairs = [(unicodedata.normalize("NFC", query), unicodedata.normalize("NFC", text)) for query, text in pairs]
        keys = {pair: _key(pair) for pair in pairs}
        outputs = self._outputs(keys, self.predict, progress=progress, recompute=recompute)
        joined = b"".join(outputs[pair] for pair in pairs)
        return list(np.frombuffer(joined, dtype="<f4").tolist())

    def predict(self, pairs: list[Pair]) -> NDArray[np.float32]:
        """The model's score for each pair, without the cache."""
        with MODEL_LOCK:
            model = self.load()
            from torch.nn import Identity

            # In place of the usual sigmoid, which in float32 makes ties of the best passages.
            raw = Identity()
            found: dict[Pair, float] = {}
            for batch in batches(model, pairs):
                scores = model.predict(batch, batch_size=len(batch), activation_fn=raw, show_progress_bar=False)
                found.update(zip(batch, scores, strict=True))
        for (query, _), score in found.items():
            if not np.isfinite(score):
                problem = f"the reranker {self.name!r} gave the score {score} for {clip(repr(query), 60)}"
                raise UnavailableError(f"{problem}, so its weights may be damaged; {_REMEDY}")
        return np.asarray([found[pair] for pair in pairs], dtype="<f4")


def _key(pair: Pair) -> bytes:
    return hashlib.sha256(json.dumps(pair).encode()).digest()


@cache
def _load(name: str, source: Source, identity: str) -> Any:
    files = ModelFiles.of(source)
    if files.architectures():
        # This spares the wait for torch, and the library's own page of warnings.
        _require_trained_head(name, files.architectures(), files)
    model = load_model("CrossEncoder", files, "reranker", _REMEDY)
    _require_trained_head(name, model.config.architectures or [], files)
    if model.num_labels != 1:
        problem = f"the reranker {name!r} is a classifier with {model.num_labels} labels, and gives no single score"
        raise BadValueError(f"{problem}; {_REMEDY}")
    return model


def _require_trained_head(name: str, architectures: Sequence[str], files: ModelFiles) -> None:
    """Refuse a model that has no scoring head, since the library would load it with a random one."""
    if files.own_settings().get("model_type") == "CrossEncoder":
        return
    for architecture in architectures:
        if architecture.endswith("ForSequenceClassification"):
            return
    kind = ", ".join(architectures) or "not stated"
    problem = f"the reranker {name!r} is no cross-encoder (its architecture is {kind}), so its scores would be random"
    raise BadValueError(f"{problem}; {_REMEDY}")
