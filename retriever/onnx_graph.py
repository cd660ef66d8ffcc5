"""A transformer's layers as an ONNX graph with 8-bit weights, written from its configuration and without torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from .architectures import Architecture

Floats = NDArray[np.float32]

EMBEDDINGS = "embeddings"
ATTENTION_BIAS = "attention_bias"

# The operators that ONNX Runtime adds to the standard ones.
_RUNTIME = "com.microsoft"
# Keeps a token whose values are all near zero from being divided by zero.
_LEAST_SCALE = np.float32(0.1)


def encoder_graph(architecture: Architecture, weights: Mapping[str, Floats]) -> bytes:
    """The model that takes one text's summed embeddings to its last hidden states."""
    graph = _Graph(architecture, weights)
    inputs = [helper.make_tensor_value_info(EMBEDDINGS, TensorProto.FLOAT, [1, "tokens", "width"])]
    if architecture.layout.relative_bias:
        shape: list[str | int] = [1, architecture.heads, "tokens", "tokens"]
        inputs.append(helper.make_tensor_value_info(ATTENTION_BIAS, TensorProto.FLOAT, shape))
    states = graph.normalize(EMBEDDINGS, "embeddings.LayerNorm")
    for number in range(architecture.layers):
        states = graph.layer(states, f"{architecture.layout.layer}.{number}")
    outputs = [helper.make_tensor_value_info(states, TensorProto.FLOAT, None)]
    body = helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(body, opset_imports=versions, ir_version=8).SerializeToString())


def quantized(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """A matrix of inputs by outputs as whole numbers, and the scale of each output.

    An x86 processor without VNNI adds the products of two neighbouring inputs in 16 bits, and clips the sum. So the
    sum of each such pair of weights is kept in range too: 255 * 128 fits.
    """
    pairs = np.add.reduceat(matrix, np.arange(0, len(matrix), 2))
    largest = np.maximum(np.abs(matrix).max(axis=0), np.abs(pairs).max(axis=0))
    scales = np.maximum(largest / 127, np.finfo(np.float32).tiny).astype(np.float32)
    return np.rint(matrix / scales).astype(np.int8), scales


class _Graph:
    """Collects nodes and constants. Each method takes and returns the names of values."""

    def __init__(self, architecture: Architecture, weights: Mapping[str, Floats]) -> None:
        self._architecture = architecture
        self._weights = weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def layer(self, states: str, prefix: str) -> str:
        """Self-attention and then the feed-forward network, each added to its input and normalized."""
        layout = self._architecture.layout
        projections = [f"{prefix}.{name}" for name in layout.projections]
        attended = self._linear(self._attend(self._linear(states, *projections)), f"{prefix}.{layout.attended}")
        states = self.normalize(self._node("Add", attended, states), f"{prefix}.{layout.attended_norm}")
        wide = self._node("Gelu", self._linear(states, f"{prefix}.{layout.widen}"), domain=_RUNTIME)
        narrow = self._linear(wide, f"{prefix}.{layout.narrow}")
        return self.normalize(self._node("Add", narrow, states), f"{prefix}.{layout.narrow_norm}")

    def normalize(self, states: str, name: str) -> str:
        """The layer normalization of this name."""
        scale = self._constant(self._weights[f"{name}.weight"])
        bias = self._constant(self._weights[f"{name}.bias"])
        return self._node("LayerNormalization", states, scale, bias, epsilon=self._architecture.epsilon)

    def _attend(self, projected: str) -> str:
        inputs = [f"{projected}.{part}" for part in ("query", "key", "value")]
        self.nodes.append(helper.make_node("Split", [projected], inputs, axis=-1))
        if self._architecture.layout.relative_bias:
            inputs += ["", "", ATTENTION_BIAS]
        return self._node("MultiHeadAttention", *inputs, num_heads=self._architecture.heads, domain=_RUNTIME)

    def _linear(self, states: str, *names: str) -> str:
        """The linear layers of these names, side by side."""
        whole, scales = quantized(np.concatenate([self._weights[f"{name}.weight"] for name in names]).T)
        bias = np.concatenate([self._weights[f"{name}.bias"] for name in names])
        # The runtime quantizes all tokens on one scale. With each brought to the same size, none loses precision.
        sizes = self._node("ReduceMax", self._node("Abs", states), axes=[-1])
        sizes = self._node("Max", sizes, self._constant(_LEAST_SCALE))
        level = self._node("Mul", states, self._node("Reciprocal", sizes))
        operands = (level, self._constant(whole), self._constant(scales))
        product = self._node("DynamicQuantizeMatMul", *operands, domain=_RUNTIME)
        return self._node("Add", self._node("Mul", product, sizes), self._constant(bias))

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, value: object) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
