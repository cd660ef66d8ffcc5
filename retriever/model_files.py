"""What a model's small files tell, read without torch or the model's weights."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.core.wording import clip

from .hub import Revision, complete_settings, fetch_file

# Where a model is: in the user's folder, or on the hub.
Source = Path | Revision

_MODULES = "modules.json"
_TOKENIZER = "tokenizer.json"
_OWN_SETTINGS = "config_sentence_transformers.json"
# Early releases of sentence-transformers named this file for the architecture. It still takes the first that it finds.
_MODULE_SETTINGS = tuple(
    f"sentence_{kind}_config.json"
    for kind in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
)
# transformers writes about 1e30 for a tokenizer that has no limit.
_NO_LIMIT = 10**9


@dataclass(frozen=True)
class ModelFiles:
    """A model's folder: the user's own, or its snapshot in the Hugging Face cache."""

    folder: Path
    revision: Revision | None = None

    @classmethod
    def of(cls, source: Source, download: bool = True) -> "ModelFiles":
        """All the small files of a model, or InputError. Those that a hub model is missing are fetched."""
        if isinstance(source, Revision):
            complete_settings(source, download)
            return cls(source.folder, source)
        if not (source / _MODULES).is_file():
            for name in (*_MODULE_SETTINGS, "1_Pooling"):
                if (source / name).exists():
                    problem = f"the model's folder {source} has {name} but no {_MODULES}, so it is incomplete"
                    raise InputError(f"{problem}; copy or save the whole model again")
        return cls(source)

    def has(self, path: Path) -> bool:
        """Whether the model has this file. That of a hub model is fetched."""
        if self.revision:
            fetch_file(self.revision, path.as_posix())
        return (self.folder / path).is_file()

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
        return self.own_settings().get("truncate_dim")

    def own_settings(self) -> dict[str, Any]:
        """What sentence-transformers saved about the model as a whole, such as its prompts and similarity."""
        return self.read(Path(_OWN_SETTINGS))

    def architectures(self) -> list[str]:
        """The classes of transformers that the weights were saved from, such as BertModel."""
        config = _read_json(self._transformer_folder() / "config.json")
        if not isinstance(config, dict):
            return []
        return list(config.get("architectures") or [])

    def saved_as(self) -> str | None:
        """The class of sentence-transformers that saved the model, if it says."""
        return self.own_settings().get("model_type")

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


def _read_json(path: Path) -> Any:
    """None for a missing file. A damaged one is an error, since the defaults would make another model."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        remedy = "copy the model again, or delete its folder in the Hugging Face cache"
        raise InputError(f"cannot read the model's file {path} ({clip(str(error), 200)}); {remedy}") from None
