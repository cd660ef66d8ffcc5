"""The ragcheck.toml that runs a built index."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_ragcheck.errors import InputError
from pytest_ragcheck.files import display_path
from pytest_ragcheck.formats.decoding import read_text
from pytest_ragcheck.formats.values import key_of
from pytest_ragcheck.settings.values import FILE_NAME

from .manifest import Manifest

_HEADER = "# rag-index sets cases, corpus, index, embedder and [partition]. It keeps whatever else you add.\n"


def config_file(folder: Path, manifest: Manifest, inputs: Mapping[str, Any]) -> dict[Path, str]:
    """The settings for this manifest. `inputs` sets further keys to paths, or with None removes them."""
    import tomlkit

    path = folder / FILE_NAME
    try:
        document = tomlkit.parse(read_text(path) if path.exists() else _HEADER)
    except tomlkit.exceptions.TOMLKitError as error:
        raise InputError(f"{display_path(path)}: not valid TOML: {error}; correct or delete the file") from None

    def relative(value: Path | tuple[Path, ...]) -> Any:
        if isinstance(value, tuple):
            return [relative(each) for each in value]
        return Path(os.path.relpath(value.resolve(), folder.resolve())).as_posix()

    values = {key: value and relative(value) for key, value in inputs.items()}
    values["index"], values["embedder"] = ".", manifest.embedder
    values["partition"] = {"by": manifest.partition, "collections": list(manifest.collections)}
    written = {key_of(key): key for key in document}
    for key, value in values.items():
        if value:
            document[written.get(key, key)] = value
        elif key in written:
            del document[written[key]]
    return {path: tomlkit.dumps(document)}
