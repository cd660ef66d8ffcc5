"""A sentence-transformers model on the ONNX back end, made from the model's own files."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer, normalizers, pre_tokenizers

from .architectures import Architecture, UnsupportedModel
from .model_files import ModelFiles
from .onnx_encoder import OnnxEncoder
from .onnx_graph import Floats
from .pooling import Pooling

_WEIGHTS = "model.safetensors"
_MODULES = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
# The settings of a Transformer module that are honoured, or that do not change a text's vector.
_KNOWN_SETTINGS = {
    "max_seq_length",
    "query_length",
    "document_length",
    "do_lower_case",
    "modality_config",
    "unpad_inputs",
}
_USUAL_SETTINGS = {"transformer_task": "feature-extraction", "module_output_name": "token_embeddings"}


class OnnxModel:
    """Tokenizes, encodes and pools as the model's files say. What it cannot honour raises UnsupportedModel."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        transformer, pooling = _module_folders(files)
        _check_settings(files.module_settings())
        architecture = Architecture.of(files.read(transformer / "config.json"))
        # The weights come last, so that a model is refused before they are fetched.
        for path in (pooling / "config.json", transformer / "tokenizer.json", transformer / _WEIGHTS):
            if not files.has(path):
                raise UnsupportedModel(f"it has no {path.as_posix()}")
        normalizes = len(files.modules()) == len(_MODULES[1])
        self._pooling = Pooling.of(files.read(pooling / "config.json"), normalizes, files.kept_dimensions())
        self._encoder = OnnxEncoder(architecture, files.folder / transformer / _WEIGHTS)
        self._tokenizers = {role: self._tokenizer(transformer, role) for role in ("query", "document")}

    def encode(self, role: str, texts: list[str], prompt: str, unit_length: bool) -> Floats:
        """A vector for each text after the prompt: of unit length, or else as long as the model makes it."""
        tokenizer = self._tokenizers[role]
        prompt_tokens = 0
        if prompt:
            # The token that closes a text is not the prompt's.
            is_special = tokenizer.encode(prompt).special_tokens_mask
            prompt_tokens = len(is_special) - sum(is_special[-1:])

        def vector(text: str) -> Floats:
            states = self._encoder.states(tokenizer.encode(prompt + text).ids)
            return self._pooling.vector(states, prompt_tokens, unit_length)

        with ThreadPoolExecutor(_threads()) as pool:
            return np.asarray(list(pool.map(vector, texts)), dtype="<f4")

    def _tokenizer(self, folder: Path, role: str) -> Any:
        files = self._files
        tokenizer = Tokenizer.from_file(str(files.folder / folder / "tokenizer.json"))
        tokenizer.no_padding()
        limit = min(files.max_tokens(role) or self._encoder.max_tokens, self._encoder.max_tokens)
        config = files.read(folder / "tokenizer_config.json")
        _check_tokenizer(tokenizer, config)
        tokenizer.enable_truncation(limit, direction=config.get("truncation_side", "right"))
        if files.module_settings().get("do_lower_case"):
            steps: list[Any] = [normalizers.Lowercase()]
            if tokenizer.normalizer is not None:
                steps.append(tokenizer.normalizer)
            tokenizer.normalizer = normalizers.Sequence(steps)
        return tokenizer


def _module_folders(files: ModelFiles) -> tuple[Path, Path]:
    """Those of the transformer and of the pooling, within the model's folder."""
    modules = files.modules()
    if not modules:
        raise UnsupportedModel("it has no modules.json, so sentence-transformers did not save it")
    kinds = []
    for module in modules:
        kind = module["type"]
        if kind.startswith("sentence_transformers."):
            kind = kind.rpartition(".")[2]
        kinds.append(kind)
    if kinds not in _MODULES:
        raise UnsupportedModel(f"its modules are {', '.join(kinds)}, and not a Transformer and a Pooling alone")
    return Path(modules[0]["path"]), Path(modules[1]["path"])


def _check_settings(settings: Mapping[str, Any]) -> None:
    for key, value in settings.items():
        if value and key not in _KNOWN_SETTINGS and value != _USUAL_SETTINGS.get(key):
            raise UnsupportedModel(f"its Transformer module has {key} = {value!r}")


def _check_tokenizer(tokenizer: Any, config: Mapping[str, Any]) -> None:
    """Where the two files differ, which of them torch follows depends on the tokenizer's class."""
    in_use: dict[str, bool | None] = {}
    normalizer = tokenizer.normalizer
    if isinstance(normalizer, normalizers.BertNormalizer):
        in_use["do_lower_case"] = normalizer.lowercase
        in_use["tokenize_chinese_chars"] = normalizer.handle_chinese_chars
        in_use["strip_accents"] = normalizer.strip_accents
        if normalizer.strip_accents is None:
            in_use["strip_accents"] = normalizer.lowercase
    if isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
        in_use["add_prefix_space"] = tokenizer.pre_tokenizer.add_prefix_space
    for key, value in in_use.items():
        if config.get(key) not in (None, value):
            raise UnsupportedModel(f"its tokenizer_config.json has {key} = {config[key]!r}, unlike its tokenizer.json")


def _threads() -> int:
    """One for each core, or as many as OMP_NUM_THREADS allows torch. Dask sets that on its workers."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if allowed.isdecimal() and int(allowed) > 0:
        return int(allowed)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
