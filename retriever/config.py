"""The ragcheck.toml that runs a built index."""

import shlex
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_ragcheck.core.errors import InputError, InputWarning
from pytest_ragcheck.core.files import display_path, relative_path
from pytest_ragcheck.readers.decoding import EVERY_FILE, encodings_to_keep, read_utf8
from pytest_ragcheck.readers.field_paths import NO_PATHS, PASSAGE_KEYS, FieldPaths, parse_paths
from pytest_ragcheck.readers.values import key_of
from pytest_ragcheck.settings.values import FILE_NAME

from .embedding import Embedder, model_name, name_of, prompts_of
from .manifest import Manifest
from .prompts import checked_prompts, prompt_flags

_HEADER = "# rag-index sets cases, corpus, index, embedder, [prompts] and [partition]. It keeps all else you add.\n"


def require_same_model(folder: Path, embedder: Embedder | None, is_named: bool) -> None:
    """Refuse a build that would replace the embedder or prompts in the folder's settings only for want of a flag."""
    path = folder / FILE_NAME
    settings = {key_of(key): value for key, value in _read(path).unwrap().items()}
    old_name = name_of(embedder)
    if "embedder" in settings:
        old_name = str(settings["embedder"])
        # The folder of a model may have gone since.
        with suppress(InputError):
            old_name = model_name(old_name, folder)
    is_same = old_name == name_of(embedder)
    if is_named and not is_same:
        return
    prompts = checked_prompts(settings.get("prompts", {}))
    lost = {role: prompt for role, prompt in prompts.items() if role not in prompts_of(embedder)}
    flags = []
    if not is_same:
        flags.append(f"--embedder {shlex.quote(old_name)}")
    if lost:
        flags.append(prompt_flags(lost))
    if flags:
        problem = f"this build would drop the embedder or prompts that {display_path(path)} has"
        raise InputError(f"{problem}; to keep them add {' '.join(flags)}, or give those flags other values")


def stored_passage_paths(folder: Path) -> dict[str, str]:
    """The map `[passages]` of the folder's settings. Runs read the corpus by it, so a build must too."""
    path = folder / FILE_NAME
    settings = {key_of(key): value for key, value in _read(path).unwrap().items()}
    return parse_paths(settings.get("passages", {}), f"[passages] of {display_path(path)}", PASSAGE_KEYS)


def _read(path: Path) -> Any:
    import tomlkit

    text = _HEADER
    if path.exists():
        text = read_utf8(path)
    try:
        return tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise InputError(f"{display_path(path)}: not valid TOML: {error}; correct or delete the file") from None


def config_file(
    folder: Path, manifest: Manifest, inputs: Mapping[str, Any], passages: FieldPaths = NO_PATHS
) -> dict[Path, str]:
    """The settings for this manifest. `inputs` sets further keys to paths, or with None removes them.

    `passages` is the map by which the corpus was read.
    """
    path = folder / FILE_NAME
    document = _read(path)
    values: dict[str, Any] = {}
    for key, paths in inputs.items():
        values[key] = _relative_paths(paths, folder)
    values["index"] = "."
    values["embedder"] = manifest.embedder
    values["prompts"] = manifest.prompts
    if passages:
        values["passages"] = dict(passages)
    values["partition"] = {"by": manifest.partition, "collections": list(manifest.collections)}

    spellings = {key_of(key): key for key in document}
    files = [*inputs.get("cases", ()), inputs.get("corpus")]
    encodings = encodings_to_keep(folder, filter(None, files))
    if encodings:
        earlier = document.get(spellings.get("encoding", "encoding"), {})
        values["encoding"] = ({EVERY_FILE: earlier} if isinstance(earlier, str) else dict(earlier)) | encodings
    old_prompts = document.get(spellings.get("prompts", "prompts"))
    if old_prompts and not manifest.prompts:
        problem = f"{display_path(path)} loses its [prompts], since the index is built with none"
        warnings.warn(f"{problem}; to use them, give --prompt to rag-index build", InputWarning, stacklevel=1)
    for key, value in values.items():
        if value:
            document[spellings.get(key, key)] = value
        elif key in spellings:
            del document[spellings[key]]
    return {path: document.as_string()}


def _relative_paths(paths: Path | tuple[Path, ...] | None, folder: Path) -> str | list[str] | None:
    if paths is None:
        return None
    if isinstance(paths, tuple):
        return [_relative_path(path, folder) for path in paths]
    return _relative_path(paths, folder)


def _relative_path(path: Path, folder: Path) -> str:
    return relative_path(path.resolve(), folder.resolve())
