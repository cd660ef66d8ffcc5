"""What runs an embedder: torch, or ONNX Runtime if its name ends in ":onnx"."""

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.core.wording import clip, describe

from .architectures import UnsupportedModel
from .model_files import ModelFiles, Source

if TYPE_CHECKING:
    from .onnx_model import OnnxModel

ONNX = "onnx"
ONNX_SUFFIX = f":{ONNX}"
# A part of the model's identity. Raise it whenever the back end comes to give other vectors.
ONNX_VERSION = 1


def uses_onnx(name: str) -> bool:
    """Whether an embedder of this name runs on the ONNX back end."""
    return name.endswith(ONNX_SUFFIX)


def bare_name(name: str) -> str:
    """The hub name or folder of an embedder's model."""
    return name.removesuffix(ONNX_SUFFIX)


def require_back_end(name: str) -> None:
    """Raise InputError if this embedder needs a library of the [onnx] extra that is not installed."""
    if not uses_onnx(name):
        return
    for module in ("onnx", "onnxruntime", "safetensors", "tokenizers"):
        if find_spec(module) is None:
            remedy = f"install pytest-ragcheck[onnx], or drop {ONNX_SUFFIX} to run it on torch"
            raise InputError(f"the embedder {name} needs {module}; {remedy}")


@cache
def load_onnx(name: str, source: Source, identity: str) -> "OnnxModel":
    """The model of this embedder, or InputError. This does not import torch."""
    require_back_end(name)
    from .onnx_model import OnnxModel

    try:
        return OnnxModel(ModelFiles.of(source))
    except InputError:
        raise
    except UnsupportedModel as error:
        reason = str(error)
    except KeyError as error:
        reason = f"its files lack {error}"
    except Exception as error:
        # The libraries that read the files raise nothing more exact.
        reason = describe(error)
    remedy = f"drop {ONNX_SUFFIX} to run it on torch, or name another model"
    raise InputError(f"the ONNX back end cannot run the embedder {bare_name(name)!r}: {clip(reason, 200)}; {remedy}")
