"""The kinds of transformer that the ONNX back end runs, and what each calls its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any


class UnsupportedModel(Exception):
    """The ONNX back end cannot give the vectors that sentence-transformers would. The message says why."""


@dataclass(frozen=True)
class Layout:
    """The names of a layer's weights, which are BERT's by default, and how tokens are placed."""

    layer: str = "encoder.layer"
    projections: tuple[str, ...] = ("attention.self.query", "attention.self.key", "attention.self.value")
    attended: str = "attention.output.dense"
    attended_norm: str = "attention.output.LayerNorm"
    widen: str = "intermediate.dense"
    narrow: str = "output.dense"
    narrow_norm: str = "output.LayerNorm"
    has_token_types: bool = True
    # Whether positions are counted on from the id of the padding token, and not from 0.
    counts_from_padding: bool = False
    # The table of what attention adds for the distance between two tokens, if there is one.
    relative_bias: str | None = None


_ROBERTA = Layout(counts_from_padding=True)
_LAYOUTS = {
    "bert": Layout(),
    "distilbert": Layout(
        layer="transformer.layer",
        projections=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        attended="attention.out_lin",
        attended_norm="sa_layer_norm",
        widen="ffn.lin1",
        narrow="ffn.lin2",
        narrow_norm="output_layer_norm",
        has_token_types=False,
    ),
    "mpnet": replace(
        _ROBERTA,
        projections=("attention.attn.q", "attention.attn.k", "attention.attn.v"),
        attended="attention.attn.o",
        attended_norm="attention.LayerNorm",
        has_token_types=False,
        relative_bias="encoder.relative_attention_bias.weight",
    ),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
}
# Settings that change what a model computes, each with the one value that the graph is written for.
_REQUIRED = {
    "hidden_act": "gelu",
    "activation": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "auto_map": None,
    "quantization_config": None,
}


@dataclass(frozen=True)
class Architecture:
    """What a model's config.json says of its transformer."""

    layout: Layout
    layers: int
    heads: int
    epsilon: float
    padding_id: int

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Architecture":
        """The architecture with this configuration, or UnsupportedModel."""
        kind = config.get("model_type")
        if kind not in _LAYOUTS:
            raise UnsupportedModel(f"its model_type is {kind!r}, and not one of {', '.join(_LAYOUTS)}")
        for key, value in _REQUIRED.items():
            if config.get(key, value) != value:
                raise UnsupportedModel(f"its config.json has {key} = {config[key]!r}")
        return cls(
            _LAYOUTS[kind],
            layers=config.get("n_layers") or config["num_hidden_layers"],
            heads=config.get("n_heads") or config["num_attention_heads"],
            epsilon=config.get("layer_norm_eps", 1e-12),
            padding_id=config.get("pad_token_id", 1),
        )
