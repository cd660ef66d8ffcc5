"""The ragcheck.toml that runs a built index."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_ragcheck.errors import InputError, InputWarning
from pytest_ragcheck.files import display_path, relative_path
from pytest_ragcheck.formats.decoding import read_text
from pytest_ragcheck.formats.values import key_of
from pytest_ragcheck.settings.values import FILE_NAME

from .manifest import Manifest

_HEADER = "# rag-index sets cases, corpus, index, embedder, [prompts] and [partition]. It keeps all else you add.\n"


def config_file(folder: Path, manifest: Manifest, inputs: Mapping[str, Any]) -> dict[Path, str]:
    """The settings for this manifest. `inputs` sets further keys to paths, or with None removes them."""
    import tomlkit

    path = folder / FILE_NAME
    text = _HEADER
    if path.exists():
        text = read_text(path)
    try:
        document = tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise InputError(f"{display_path(path)}: not valid TOML: {error}; correct or delete the file") from None

    values: dict[str, Any] = {}
    for key, paths in inputs.items():
        values[key] = _relative_paths(paths, folder)
    values["index"] = "."
    values["embedder"] = manifest.embedder
    values["prompts"] = manifest.prompts
    values["partition"] = {"by": manifest.partition, "collections": list(manifest.collections)}

    spellings = {key_of(key): key for key in document}
    old_prompts = document.get(spellings.get("prompts", "prompts"))
    if old_prompts and not manifest.prompts:
        problem = f"{display_path(path)} loses its [prompts], since the index is built with none"
        warnings.warn(f"{problem}; to use them, give --prompt to rag-index build", InputWarning, stacklevel=1)
    for key, value in values.items():
        if value:
            document[spellings.get(key, key)] = value
        elif key in spellings:
            del document[spellings[key]]
    return {path: tomlkit.dumps(document)}


def _relative_paths(paths: Path | tuple[Path, ...] | None, folder: Path) -> str | list[str] | None:
    if paths is None:
        return None
    if isinstance(paths, tuple):
        return [_relative_path(path, folder) for path in paths]
    return _relative_path(paths, folder)


def _relative_path(path: Path, folder: Path) -> str:
    return relative_path(path.resolve(), folder.resolve())
