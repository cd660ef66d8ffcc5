"""A transformer on ONNX Runtime: one text's tokens to their last hidden states."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from .architectures import Architecture, UnsupportedModel
from .onnx_graph import ATTENTION_BIAS, EMBEDDINGS, Floats, encoder_graph

_WORDS = "embeddings.word_embeddings.weight"
# MPNet tells 16 distances apart in each direction: the first 8 exactly, and the rest by their logarithm up to 128.
_BUCKETS = 16
_EXACT = 8
_FARTHEST = 128


class OnnxEncoder:
    """Runs each text alone and on one thread, so that its states depend on no other text and on no count of cores."""

    def __init__(self, architecture: Architecture, weights_file: Path) -> None:
        self._architecture = architecture
        weights = _read_weights(weights_file)
        layout = architecture.layout
        self._words = weights[_WORDS]
        self._positions = weights["embeddings.position_embeddings.weight"]
        if layout.has_token_types:
            self._positions = self._positions + weights["embeddings.token_type_embeddings.weight"][0]
        self._bias_by_bucket = None
        if layout.relative_bias:
            self._bias_by_bucket = weights[layout.relative_bias].T
        self._session = _session(encoder_graph(architecture, weights))

    @property
    def max_tokens(self) -> int:
        """The most tokens for which it has positions."""
        if self._architecture.layout.counts_from_padding:
            return len(self._positions) - self._architecture.padding_id - 1
        return len(self._positions)

    def states(self, token_ids: list[int]) -> Floats:
        """A row for each token. Several threads may call this at once."""
        ids = np.asarray(token_ids)
        inputs = {EMBEDDINGS: (self._words[ids] + self._positions[self._position_ids(ids)])[np.newaxis]}
        if self._bias_by_bucket is not None:
            inputs[ATTENTION_BIAS] = self._bias_by_bucket[:, _distance_buckets(len(ids))][np.newaxis]
        (states,) = self._session.run(None, inputs)
        return np.asarray(states[0])

    def _position_ids(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        if not self._architecture.layout.counts_from_padding:
            return np.arange(len(ids))
        padding_id = self._architecture.padding_id
        counted = ids != padding_id
        return np.asarray(np.cumsum(counted) * counted + padding_id)


def _distance_buckets(tokens: int) -> NDArray[np.int64]:
    """For each token and each that it attends to, the row of the table of biases."""
    positions = np.arange(tokens)
    ahead = positions[np.newaxis, :] - positions[:, np.newaxis]
    distance = np.abs(ahead)
    share = np.log2(np.maximum(distance, _EXACT) / _EXACT) / np.log2(_FARTHEST / _EXACT)
    far = np.minimum(_EXACT + (share * (_BUCKETS - _EXACT)).astype(np.int64), _BUCKETS - 1)
    return np.asarray(np.where(distance < _EXACT, distance, far) + _BUCKETS * (ahead > 0))


def _read_weights(path: Path) -> dict[str, Floats]:
    """By the names that they have in a bare transformer of today."""
    saved = load_file(path)
    # One that was saved with a head has its kind before each name, as in "bert.embeddings".
    prefix = ""
    for name in saved:
        if name.endswith(_WORDS):
            prefix = name.removesuffix(_WORDS)
    weights = {}
    for name, values in saved.items():
        if not np.isfinite(values).all():
            raise UnsupportedModel(f"its weights are damaged: {name} is not finite")
        bare = name.removeprefix(prefix).replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
        weights[bare] = values.astype(np.float32, copy=False)
    return weights


def _session(graph: bytes) -> Any:
    # Read as the library is imported. The call below is for a process that had imported it already, and for Windows.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
