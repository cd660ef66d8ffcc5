"""index.json: what an index holds. Replacing this file is what makes a build take effect."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.core.files import display_path
from pytest_ragcheck.readers.decoding import read_utf8

from .back_ends import uses_onnx
from .embedding import VectorSpec
from .hub import Revision
from .prompts import checked_prompts
from .similarity import SIMILARITIES

FORMAT = 1
# The first release knows no prompts and would search without them, so it must refuse such an index.
FORMAT_WITH_PROMPTS = 2
# Likewise for a release that knows no ONNX back end.
FORMAT_WITH_ONNX = 3
# Likewise for a release that would take any revision of the model, and the cosine.
FORMAT_WITH_SPEC = 4
FILE_NAME = "index.json"


@dataclass(frozen=True)
class CollectionEntry:
    """Where a collection's database is, and how many rows it was built with."""

    # Under the index's folder.
    path: str
    rows: int


@dataclass(frozen=True)
class Manifest:
    """What an index was built from, and the collections that it has."""

    # The model's name or folder with any ":onnx", and what tells it from any other; both are "none" without vectors.
    embedder: str
    embedder_identity: str
    # The fingerprint of the corpus that it was built from, before any pool was drawn.
    corpus: str
    # "title" or "corpus", as in [partition].
    partition: str
    collections: dict[str, CollectionEntry]
    # Those that were given at the build, by role.
    prompts: dict[str, str] = field(default_factory=dict)
    # None without vectors, and in the earlier formats.
    spec: VectorSpec | None = None

    @property
    def format(self) -> int:
        """The earliest format that can hold this index."""
        if self.spec:
            return FORMAT_WITH_SPEC
        if uses_onnx(self.embedder):
            return FORMAT_WITH_ONNX
        if self.prompts:
            return FORMAT_WITH_PROMPTS
        return FORMAT

    def dumps(self) -> str:
        """The text of index.json."""
        data: dict[str, Any] = {"format": self.format, **asdict(self)}
        if not self.prompts:
            del data["prompts"]
        if self.spec is None:
            del data["spec"]
        elif self.spec.revision:
            data["spec"]["revision"] = str(self.spec.revision)
        return json.dumps(data, indent=2) + "\n"


def read_manifest(folder: Path) -> Manifest:
    """The manifest of the index in a folder, or InputError if there is none that this release can use."""
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(
            f"{display_path(folder)} holds no finished index; make one with: rag-index build CORPUS --out DIR"
        )
    text = read_utf8(path)
    try:
        data = json.loads(text)
        version = data.pop("format")
        if version in (FORMAT, FORMAT_WITH_PROMPTS, FORMAT_WITH_ONNX, FORMAT_WITH_SPEC):
            manifest = _parse_manifest(data, folder)
            if manifest.format != version:
                raise ValueError("the embedder or the prompts do not fit the format")
            return manifest
    except (InputError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{display_path(path)} is damaged; build the index again") from None
    remedy = "upgrade pytest-ragcheck, or build the index again"
    problem = f"the index has format {version}, and this release reads up to {FORMAT_WITH_SPEC}"
    raise InputError(f"{display_path(path)}: {problem}; {remedy}")


def _parse_manifest(data: dict[str, Any], folder: Path) -> Manifest:
    entries = {}
    for name, fields in data.pop("collections").items():
        entry = CollectionEntry(**fields)
        if not (folder / entry.path).resolve().is_relative_to(folder.resolve()):
            raise ValueError("a collection lies outside the folder")
        entries[name] = entry
    if not entries:
        raise ValueError("there are no collections")
    prompts = checked_prompts(data.pop("prompts", {}))
    spec = None
    if "spec" in data:
        spec = _parse_spec(data.pop("spec"))
    return Manifest(**data, collections=entries, prompts=prompts, spec=spec)


def _parse_spec(data: dict[str, Any]) -> VectorSpec:
    revision = None
    if data["revision"] is not None:
        revision = Revision.parse(data["revision"])
    prompts = checked_prompts(data["prompts"])
    if len(prompts) < 2 or data["similarity"] not in SIMILARITIES:
        raise ValueError("a role has no prompt, or the similarity is unknown")
    return VectorSpec(revision, prompts, data["similarity"])
