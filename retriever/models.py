"""What the embedder and the reranker share: a model's files, its loading, its batches and the cache of its outputs.

Importing torch takes seconds, so a model's settings are read from its small files, and the model itself is loaded only
for an output that is not in the cache.
"""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Literal, TextIO, TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_ragcheck.toolkit import (
    DaskExecutor,
    FileAccessError,
    Progress,
    UnavailableError,
    cache_dir,
    clip,
)

from .hub import Revision, fetch_settings_files, find_revision, hub_cache

# Where a model is: in the user's folder, or on the hub.
Source = Path | Revision
Role = Literal["query", "document"]
# One vector, or a row for each text.
Vectors = NDArray[np.float32]

_MODULES = "modules.json"
# Early releases of sentence-transformers named this file for the architecture. It still takes the first that it finds.
_MODULE_SETTINGS = tuple(
    f"sentence_{kind}_config.json"
    for kind in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
)
# transformers writes about 1e30 for a tokenizer that has no limit.
_NO_LIMIT = 10**9

# Held while a model runs. One call already uses every core, and tokenizers cannot be shared between threads.
MODEL_LOCK = threading.Lock()

# Batches of this many tokens, of texts of like length, waste little on padding and stay in the processor's cache.
_BATCH_TOKENS = 2048

# What a model reads at once: a text, or a query and a passage.
Input = TypeVar("Input", str, tuple[str, str])

# Outputs are stored this many at a time, which is the most that a killed run loses.
_SHARD = 256


@dataclass(frozen=True)
class ModelFiles:
    """A model's folder: the user's own, or its snapshot in the Hugging Face cache."""

    folder: Path
    revision: Revision | None = None

    @classmethod
    def of(cls, source: Source, download: bool = True) -> "ModelFiles":
        """A model's folder with all its settings files, or InputError. A hub model's missing ones are fetched."""
        if isinstance(source, Revision):
            fetch_settings_files(source, download)
            return cls(source.folder, source)
        if not (source / _MODULES).is_file():
            for name in (*_MODULE_SETTINGS, "1_Pooling"):
                if (source / name).exists():
                    problem = f"the model's folder {source} has {name} but no {_MODULES}, so it is incomplete"
                    raise UnavailableError(f"{problem}; copy or save the whole model again")
        return cls(source)

    def modules(self) -> list[dict[str, Any]]:
        """The "type" and "path" of each step that sentence-transformers takes from a text to its vector."""
        return list(_read_json(self.folder / _MODULES) or [])

    def module_settings(self) -> dict[str, Any]:
        """The settings of the model's first module, the transformer."""
        folder = self._transformer_folder()
        for name in _MODULE_SETTINGS:
            settings = _read_json(folder / name)
            if settings:
                return dict(settings)
        return {}

    def pools_prompt(self) -> bool:
        """Whether a prompt's tokens count in the pooled vector, as they do unless the Pooling module says otherwise."""
        for module in self.modules():
            if module["type"].endswith(".Pooling"):
                settings = _read_json(self.folder / module["path"] / "config.json") or {}
                return bool(settings.get("include_prompt", True))
        return True

    def own_settings(self) -> dict[str, Any]:
        """What sentence-transformers saved about the model as a whole, such as its prompts and similarity."""
        return dict(_read_json(self.folder / "config_sentence_transformers.json") or {})

    def architectures(self) -> list[str]:
        """The classes of transformers that the weights were saved from, such as BertModel."""
        config = _read_json(self._transformer_folder() / "config.json")
        if not isinstance(config, dict):
            return []
        return list(config.get("architectures") or [])

    def max_tokens(self) -> int | None:
        """The most tokens of a passage that the model reads, with its prompt and special tokens."""
        folder = self._transformer_folder()
        settings = self.module_settings()
        for key in ("document_length", "max_seq_length"):
            if settings.get(key):
                return int(settings[key])
        limits = []
        for name, key in (("tokenizer_config.json", "model_max_length"), ("config.json", "max_position_embeddings")):
            limit = (_read_json(folder / name) or {}).get(key)
            if limit and 0 < limit < _NO_LIMIT:
                limits.append(int(limit))
        return min(limits, default=None)

    def count_tokens(self, texts: list[str]) -> list[int] | None:
        """The tokens of each whole text, or None if the model has no tokenizer that can be read."""
        from tokenizers import Tokenizer

        folder = self._transformer_folder()
        try:
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception:
            # The library raises nothing more exact.
            return None
        tokenizer.no_truncation()
        tokenizer.no_padding()
        if self.module_settings().get("do_lower_case"):
            texts = [text.lower() for text in texts]
        return [len(encoding) for encoding in tokenizer.encode_batch_fast(texts)]

    def _transformer_folder(self) -> Path:
        modules = self.modules()
        if not modules:
            return self.folder
        return self.folder / str(modules[0].get("path", ""))


def _read_json(path: Path) -> Any:
    """A file's JSON, or None if it is missing. A damaged one is an error: the defaults would make another model."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        remedy = "copy the model again, or delete its folder in the Hugging Face cache"
        raise UnavailableError(f"cannot read the model's file {path} ({clip(str(error), 200)}); {remedy}") from None


def canonical_name(given: str, default: str, start: Path = Path()) -> str | None:
    """One spelling for each model: its hub name or the absolute path of its folder. None for a missing folder.

    A relative folder is looked for under `start`.
    """
    folder = start / os.path.expanduser(given)
    if os.path.isdir(folder):
        return str(folder.resolve())
    if given.startswith((".", "/", "~")):
        return None
    if default.endswith(f"/{given}"):
        return default
    return given


def load_model(class_name: str, files: ModelFiles, what: str, remedy: str, **options: Any) -> Any:
    """The model that has these files, as this class of sentence-transformers. This imports torch."""
    cache = hub_cache()
    import sentence_transformers
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    name = str(files.folder)
    if files.revision:
        name = files.revision.repository
        options |= {"revision": files.revision.commit, "cache_folder": str(cache)}
    load = partial(getattr(sentence_transformers, class_name), name, **options)
    try:
        # A model already on disk needs no network.
        model = load(local_files_only=True)
    except Exception:
        try:
            model = load()
        except Exception as error:
            raise UnavailableError(f"cannot load the {what} {name!r} ({clip(str(error), 200)}); {remedy}") from None
    # Given no file with a vocabulary, transformers makes a tokenizer to which every word is unknown.
    tokenizer = getattr(model, "tokenizer", None)
    special_tokens = set(getattr(tokenizer, "all_special_tokens", ()))
    if tokenizer is not None and special_tokens and special_tokens.issuperset(tokenizer.get_vocab()):
        raise UnavailableError(f"the {what} {name!r} has no vocabulary; copy or save the whole model again")
    return model


def load_embedder(files: ModelFiles, **options: Any) -> Any:
    """A new SentenceTransformer from these files. `options` are further arguments of that class."""
    remedy = "name a sentence-transformers model or its folder, or none for full-text search alone"
    model = load_model("SentenceTransformer", files, "embedder", remedy, **options)
    # sentence-transformers 5.0 does not read this setting, and its vectors share a cache with those of later releases.
    model.truncate_dim = files.own_settings().get("truncate_dim")
    return model


def batches(model: Any, inputs: Sequence[Input]) -> Iterator[list[Input]]:
    """The inputs in batches of like length, the longest first."""
    tokenizer = getattr(model, "tokenizer", None)
    if len(inputs) == 1 or not callable(tokenizer):
        yield list(inputs)
        return
    # None leaves the tokenizer's own limit in use.
    limit = getattr(model, "max_seq_length", None)
    tokens = tokenizer(list(inputs), truncation=True, max_length=limit)["input_ids"]
    waiting = sorted(zip(map(len, tokens), inputs, strict=True), reverse=True)
    while waiting:
        longest, _ = waiting[0]
        size = max(1, _BATCH_TOKENS // max(1, longest))
        yield [each for _, each in waiting[:size]]
        waiting = waiting[size:]


class CachedModel:
    """A model with a SQLite file of its outputs, so that it is loaded only when one of them is missing."""

    # What one output is called. The cache's folder and table have the plural as their name.
    output: ClassVar[str]
    # For the progress bar.
    activity: ClassVar[str]
    unit: ClassVar[str]
    # Where on the hub a name with no slash is looked for first.
    organisation: ClassVar[str]

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def model(self) -> str:
        """The model's hub name, or the absolute path of its folder."""
        return self.name

    @cached_property
    def identity(self) -> str:
        """The hub name without a revision, or a hash of the folder's files: a model trained again is another model."""
        folder = Path(self.model)
        if not folder.is_absolute():
            return self.model
        digest = hashlib.sha256()
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                with path.open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
        return f"sha256:{digest.hexdigest()}"

    @cached_property
    def source(self) -> Source:
        """The model's folder, or its revision on the hub."""
        if Path(self.model).is_absolute():
            return Path(self.model)
        return find_revision(self.model, self.organisation)

    @property
    def cache_key(self) -> str:
        """The model's identity with its revision, which names its files in the cache."""
        if isinstance(self.source, Revision):
            return f"{self.identity}@{self.source.commit}"
        return self.identity

    @contextmanager
    def cache(self) -> Iterator[sqlite3.Connection]:
        """A connection to the cache of this model, and of this revision of it."""
        digest = hashlib.sha256(self.cache_key.encode()).hexdigest()
        path = cache_dir() / self._table / f"{digest[:16]}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=120)) as db:
                columns = f"key BLOB PRIMARY KEY, {self.output} BLOB NOT NULL"
                db.execute(f"CREATE TABLE IF NOT EXISTS {self._table} ({columns})")
                yield db
        except (OSError, sqlite3.Error) as error:
            remedy = "delete it if it is damaged, or set RAGCHECK_CACHE to a folder with room"
            raise FileAccessError(f"cannot use the {self.output} cache {path} ({error}); {remedy}") from None

    @property
    def _table(self) -> str:
        return f"{self.output}s"

    def _outputs(
        self,
        keys: Mapping[Input, bytes],
        run: Callable[[list[Input]], NDArray[np.float32]],
        *,
        progress: TextIO | None = None,
        executor: DaskExecutor | None = None,
        recompute: bool = False,
    ) -> dict[Input, bytes]:
        """The output for each input. `run` makes those that are not in the cache, in the order of `keys`.

        With `recompute` it is given every input, but an output that the cache already has is the one returned.
        """
        with self.cache() as db:
            outputs = {}
            missing = []
            for each, key in keys.items():
                output = self._read(db, key)
                if output is None or recompute:
                    missing.append(each)
                else:
                    outputs[each] = output
            shards = [missing[start : start + _SHARD] for start in range(0, len(missing), _SHARD)]
            results = executor.map(run, shards) if executor else ((shard, run(shard)) for shard in shards)
            with Progress(self.activity, len(missing), self.unit, progress) as bar:
                for shard, made in results:
                    self._write(db, [keys[each] for each in shard], made)
                    # Read back, so that processes which raced for an input all use the one output that was kept.
                    for each in shard:
                        outputs[each] = self._read(db, keys[each]) or b""
                    bar.advance(len(shard))
        return outputs

    def _has_outputs(self) -> bool:
        with self.cache() as db:
            return db.execute(f"SELECT 1 FROM {self._table} LIMIT 1").fetchone() is not None

    def _read(self, db: sqlite3.Connection, key: bytes) -> bytes | None:
        row = db.execute(f"SELECT {self.output} FROM {self._table} WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def _write(self, db: sqlite3.Connection, keys: list[bytes], outputs: NDArray[np.float32]) -> None:
        rows = []
        for key, output in zip(keys, outputs, strict=True):
            rows.append((key, output.tobytes()))
        with db:
            db.executemany(f"INSERT OR IGNORE INTO {self._table} VALUES (?, ?)", rows)
