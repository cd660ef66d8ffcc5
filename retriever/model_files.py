"""What a model's small files tell, read without torch or the model's weights."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_MODULES = "modules.json"
_TOKENIZER = "tokenizer.json"
_OWN_SETTINGS = "config_sentence_transformers.json"
# Early releases of sentence-transformers named this file for the architecture. It still takes the first that it finds.
_MODULE_SETTINGS = tuple(
    f"sentence_{kind}_config.json"
    for kind in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
)
# The tokenizer comes last, so that a download which was stopped is not taken for a whole one.
_FILES = (_MODULES, _OWN_SETTINGS, *_MODULE_SETTINGS, "config.json", "tokenizer_config.json", _TOKENIZER)
# transformers writes about 1e30 for a tokenizer that has no limit.
_NO_LIMIT = 10**9


@dataclass(frozen=True)
class ModelFiles:
    """A model's folder: the user's own, or its snapshot in the Hugging Face cache."""

    folder: Path

    @classmethod
    def on_disk(cls, model: str) -> "ModelFiles | None":
        """The files of a model's folder or hub name, if this machine has them. The network is not used."""
        if Path(model).is_absolute():
            return cls(Path(model))
        for repository in _repositories(model):
            tokenizer = _hub_file(repository, _TOKENIZER, download=False)
            if tokenizer:
                return cls(tokenizer.parent)
        return None

    @classmethod
    def downloaded(cls, model: str) -> "ModelFiles | None":
        """As `on_disk`, but any small files that this machine lacks are fetched first."""
        files = cls.on_disk(model)
        if Path(model).is_absolute() or (files and (files.folder / _MODULES).exists()):
            return files
        _download(model, _FILES)
        return cls.on_disk(model)

    def with_files(self, model: str, paths: Sequence[Path]) -> "ModelFiles":
        """The model's files once these too are fetched, as far as the hub has them."""
        if Path(model).is_absolute() or all((self.folder / path).exists() for path in paths):
            return self
        # With the small files again, since the hub may by now have a later revision, which has its own folder.
        _download(model, [*_FILES, *(path.as_posix() for path in paths)])
        return self.on_disk(model) or self

    def read(self, path: Path) -> dict[str, Any]:
        """The settings in one of the model's JSON files, or none if it is missing."""
        return dict(_read_json(self.folder / path) or {})

    def modules(self) -> list[dict[str, Any]]:
        """The "type" and "path" of each step that sentence-transformers takes from a text to its vector."""
        return list(_read_json(self.folder / _MODULES) or [])

    def module_settings(self) -> dict[str, Any]:
        """The settings of the first of those steps, the transformer."""
        folder = self._transformer_folder()
        for name in _MODULE_SETTINGS:
            settings = _read_json(folder / name)
            if settings:
                return dict(settings)
        return {}

    def kept_dimensions(self) -> int | None:
        """How many dimensions the model keeps of each vector, if it cuts them."""
        return self.read(Path(_OWN_SETTINGS)).get("truncate_dim")

    def own_prompt(self, role: str) -> str:
        """The prompt that the model uses for this role when it is given none."""
        settings = _read_json(self.folder / _OWN_SETTINGS) or {}
        prompts = settings.get("prompts") or {}
        return str(prompts.get(role) or "")

    def architectures(self) -> list[str]:
        """The classes of transformers that the weights were saved from, such as BertModel."""
        config = _read_json(self._transformer_folder() / "config.json")
        if not isinstance(config, dict):
            return []
        return list(config.get("architectures") or [])

    def saved_as(self) -> str | None:
        """The class of sentence-transformers that saved the model, if it says."""
        settings = _read_json(self.folder / _OWN_SETTINGS) or {}
        return settings.get("model_type")

    def max_tokens(self, role: str = "document") -> int | None:
        """The most tokens of a passage or query that the model reads, with its prompt and special tokens."""
        folder = self._transformer_folder()
        settings = self.module_settings()
        for key in (f"{role}_length", "max_seq_length"):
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
            tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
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


def _repositories(model: str) -> list[str]:
    if "/" in model:
        return [model]
    return [f"sentence-transformers/{model}", model]


def _download(model: str, names: Sequence[str]) -> None:
    for repository in _repositories(model):
        # One request tells whether the hub can be reached and has the model.
        if _hub_file(repository, "config.json", download=True):
            for name in names:
                _hub_file(repository, name, download=True)
            return


def _hub_file(repository: str, name: str, download: bool) -> Path | None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    folder = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    try:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(repository, name, cache_dir=folder, local_files_only=not download))
    except Exception:
        # Most of the files are optional. If the model cannot be had, loading it says why.
        return None


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
