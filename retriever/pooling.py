"""A text's hidden states to one vector, as a sentence-transformers model's own modules would make it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .architectures import UnsupportedModel

_MODES: dict[str, Callable[[NDArray[np.float32]], Any]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, axis=0, weights=np.arange(1, len(states) + 1)),
    "lasttoken": lambda states: states[-1],
}
# Older models have a flag for each mode. Several are joined in this order.
_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass(frozen=True)
class Pooling:
    """How a model pools its tokens, and how many dimensions of the result it keeps."""

    modes: tuple[str, ...]
    includes_prompt: bool
    # Whether a Normalize module follows. It comes before the dimensions are cut.
    normalizes: bool
    # None keeps all.
    dimensions: int | None

    @classmethod
    def of(cls, config: Mapping[str, Any], normalizes: bool, dimensions: int | None) -> "Pooling":
        """The pooling that a Pooling module's config.json describes, or UnsupportedModel."""
        modes = config.get("pooling_mode")
        if isinstance(modes, str):
            modes = [modes]
        elif modes is None:
            modes = [mode for flag, mode in _FLAGS.items() if config.get(flag)] or ["mean"]
        includes_prompt = config.get("include_prompt", True)
        for mode in modes:
            if mode not in _MODES:
                raise UnsupportedModel(f"it pools by {mode!r}")
            if mode == "weightedmean" and not includes_prompt:
                raise UnsupportedModel("it pools by 'weightedmean' without the prompt")
        return cls(tuple(modes), includes_prompt, normalizes, dimensions)

    def vector(self, states: NDArray[np.float32], prompt_tokens: int, unit_length: bool) -> NDArray[np.float32]:
        """The vector of a text whose first tokens are those of its prompt."""
        if not self.includes_prompt:
            states = states[prompt_tokens:]
        pooled = np.concatenate([_MODES[mode](states) for mode in self.modes])
        kept = pooled[: self.dimensions]
        length = 1.0
        if unit_length:
            length = float(np.linalg.norm(kept))
        elif self.normalizes:
            length = float(np.linalg.norm(pooled))
        return np.asarray(kept / max(length, 1e-12), dtype=np.float32)
