"""An embedder on ONNX Runtime, in 8 bits, for names that end in ":onnx".

The first use of a model exports it: sentence-transformers loads it, torch traces it from token ids to the pooled
vector, and ONNX Runtime quantizes the result. The export is checked against torch's vectors and kept in the cache with
its tokenizers, so later runs do not import torch.
"""

import hashlib
import logging
import os
import shutil
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from filelock import FileLock

from pytest_ragcheck import InputError
from pytest_ragcheck.toolkit import UnavailableError, cache_dir, clip, describe

from .models import ModelFiles, Role, Source, Vectors, load_embedder
from .settings import ONNX, ONNX_SUFFIX

# A part of the cache keys of exports and of their vectors. Raise it whenever an export comes to give other vectors.
EXPORT_VERSION = 2

_GRAPH = "model.onnx"
_ROLES: tuple[Role, ...] = ("query", "document")
_TRACED_TEXT = "The warranty covers the kettle for two years."
# Shorter and longer than the traced text, since a trace can hold for one length alone.
_CHECKED_TEXTS = ["Refunds take five days.", "Descale the kettle monthly. " * 100 + "Ask about the warranty. " * 100]
# Rounding to 8 bits leaves a vector closer than this to torch's.
_MIN_COSINE = 0.97


def uses_onnx(name: str) -> bool:
    """Whether an embedder of this name runs on ONNX Runtime."""
    return name.endswith(ONNX_SUFFIX)


def require_onnx_extra(name: str) -> None:
    """Raise InputError if this embedder needs a library of the [onnx] extra that is not installed."""
    if not uses_onnx(name):
        return
    for module in ("onnx", "onnxruntime"):
        if find_spec(module) is None:
            remedy = f"install pytest-ragcheck[onnx], or drop {ONNX_SUFFIX} to run it on torch"
            raise UnavailableError(f"the embedder {name} needs {module}; {remedy}")


class OnnxModel:
    """An exported model: a graph from one text's token ids to its vector, and a tokenizer for each role."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        onnxruntime = _import_onnxruntime()
        options = onnxruntime.SessionOptions()
        # Each text runs alone and on one thread, so that its vector depends on no other text and on no count of cores.
        options.intra_op_num_threads = 1
        if _products_overflow():
            # This gives the same sums by other instructions, which take half as long again.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(folder / _GRAPH, options, providers=["CPUExecutionProvider"])
        self._tokenizers = {role: Tokenizer.from_file(str(folder / f"{role}.json")) for role in _ROLES}

    def encode(self, role: Role, texts: list[str], prompt: str, unit_length: bool) -> Vectors:
        """A vector for each text after the prompt: of unit length, or else as long as the model makes it."""

        def vector(text: str) -> Any:
            ids = self._tokenizers[role].encode(prompt + text).ids
            (batch,) = self._session.run(None, {"input_ids": np.array([ids], dtype=np.int64)})
            if unit_length:
                return batch[0] / max(np.linalg.norm(batch[0]), 1e-12)
            return batch[0]

        with ThreadPoolExecutor(_thread_count()) as pool:
            return np.asarray(list(pool.map(vector, texts)), dtype="<f4")


@cache
def load_onnx(model: str, source: Source, cache_key: str, prompt: str) -> OnnxModel:
    """The export of a model for texts with this prompt. It is made if the cache does not have it."""
    files = ModelFiles.of(source)
    # Only a model that leaves its prompt out of the pooling needs an export for each prompt.
    if files.pools_prompt() and prompt:
        return load_onnx(model, source, cache_key, "")
    folder = cache_dir() / ONNX / hashlib.sha256(ascii((cache_key, prompt)).encode()).hexdigest()[:16]
    try:
        if not folder.exists():
            _export_once(files, prompt, folder)
        return OnnxModel(folder)
    except InputError:
        raise
    except Exception as error:
        # The libraries raise nothing more exact.
        problem = f"the ONNX back end cannot run the embedder {model!r}: {clip(describe(error), 200)}"
        remedy = f"drop {ONNX_SUFFIX} to run it on torch, or name another model"
        if folder.exists():
            remedy = f"delete {folder}, and the model is exported again"
        raise UnavailableError(f"{problem}; {remedy}") from None


def _export_once(files: ModelFiles, prompt: str, folder: Path) -> None:
    """Make the folder, whole or not at all. Of several processes, one exports and the others wait."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            return
        draft = folder.with_suffix(".draft")
        # A killed export leaves one.
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            with _silenced():
                _export(files, prompt, draft)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _export(files: ModelFiles, prompt: str, folder: Path) -> None:
    """Write a model's graph and tokenizers to the folder, and raise ValueError unless they give torch's vectors."""
    _import_onnxruntime()
    from onnxruntime.quantization import quantize_dynamic

    # Eager attention traces to plain matrix products, which every release of the exporter knows.
    model = load_embedder(files, device="cpu", model_kwargs={"attn_implementation": "eager"}).float()
    expected = {}
    for role in _ROLES:
        encode = getattr(model, f"encode_{role}")
        expected[role] = encode(_CHECKED_TEXTS, prompt=prompt, normalize_embeddings=True, show_progress_bar=False)
        # This leaves the role's length limit set on the tokenizer.
        encode(_TRACED_TEXT, prompt="", show_progress_bar=False)
        _save_tokenizer(model, folder / f"{role}.json")

    with TemporaryDirectory(dir=folder) as scratch:
        traced = Path(scratch) / _GRAPH
        _trace(model, prompt, traced)
        # Weights go to a file of their own, since an ONNX file cannot be over 2 GB.
        quantize_dynamic(traced, folder / _GRAPH, ["MatMul"], per_channel=True, use_external_data_format=True)

    exported = OnnxModel(folder)
    for role in _ROLES:
        cosine = (exported.encode(role, _CHECKED_TEXTS, prompt, unit_length=True) * expected[role]).sum(axis=1).min()
        if not cosine >= _MIN_COSINE:
            raise ValueError(f"its export gives other vectors than torch, with a cosine of {cosine:.3f}")


def _save_tokenizer(model: Any, path: Path) -> None:
    from tokenizers import Tokenizer, normalizers

    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    # sentence-transformers 5.0 does this outside the tokenizer.
    if model[0].do_lower_case:
        steps: list[Any] = [normalizers.Lowercase()]
        if tokenizer.normalizer is not None:
            steps.append(tokenizer.normalizer)
        tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.save(str(path), pretty=False)


def _trace(model: Any, prompt: str, path: Path) -> None:
    """Write a SentenceTransformer's modules as one ONNX graph. This changes the model."""
    import torch

    features = {}
    if prompt:
        prompt_ids = model.tokenizer(prompt)["input_ids"]
        # The token that closes a text is not the prompt's.
        features["prompt_length"] = len(prompt_ids) - (prompt_ids[-1] in model.tokenizer.all_special_ids)

    class IdsToVector(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: torch.Tensor) -> Any:
            outputs = self.model({"input_ids": ids, "attention_mask": torch.ones_like(ids), **features})
            return outputs["sentence_embedding"][:, : model.truncate_dim]

    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            layer.forward = partial(_linear_scaled_by_token, layer)  # type: ignore[method-assign]
    example = torch.tensor([model.tokenizer(prompt + _TRACED_TEXT, truncation=True)["input_ids"]])
    torch.onnx.export(
        IdsToVector().eval(),
        (example,),
        str(path),
        input_names=["input_ids"],
        dynamic_axes={"input_ids": {1: "tokens"}},
        opset_version=17,
        # The newer exporter needs two more libraries, and its graph is slower.
        dynamo=False,
    )


def _linear_scaled_by_token(layer: Any, states: Any) -> Any:
    """A linear layer's output, computed with every token brought to the same size.

    ONNX Runtime quantizes all of a text's tokens on one scale, so a large one would cost the others their precision.
    """
    sizes = states.abs().amax(dim=-1, keepdim=True).clamp(min=0.1)
    output = (states * sizes.reciprocal()) @ layer.weight.T * sizes
    if layer.bias is None:
        return output
    return output + layer.bias


@contextmanager
def _silenced() -> Iterator[None]:
    """Hides the exporter's warnings and the quantizer's log, which a user can do nothing about."""
    # The quantizer logs to the root logger, and would configure it if it had no handler.
    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.root.removeHandler(handler)


def _products_overflow() -> bool:
    """Whether ONNX Runtime clips sums of 8-bit products here, as it does on an x86 processor without VNNI."""
    from onnx.parser import parse_model

    product = parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        product (uint8[16, 16] a, int8[16, 16] b) => (int32[16, 16] c) { c = MatMulInteger(a, b) }
    """)
    session = _import_onnxruntime().InferenceSession(product.SerializeToString(), providers=["CPUExecutionProvider"])
    (sums,) = session.run(None, {"a": np.full((16, 16), 255, np.uint8), "b": np.full((16, 16), 127, np.int8)})
    return bool((sums != 16 * 255 * 127).any())


def _import_onnxruntime() -> Any:
    # Read as the library is imported. The call below is for a process that had imported it already, and for Windows.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _thread_count() -> int:
    """One thread for each core, or as many as OMP_NUM_THREADS allows torch. Dask sets that on its workers."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if allowed.isdecimal() and int(allowed) > 0:
        return int(allowed)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
