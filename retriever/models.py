"""What the embedder and the reranker share in running a model: its name, its loading and its batches."""

import os
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.core.wording import clip

from .hub import hub_cache
from .model_files import ModelFiles

# Held while a model runs. One call already uses every core, and tokenizers cannot be shared between threads.
RUNNING = threading.Lock()

# Batches of this many tokens, of texts of like length, waste little on padding and stay in the processor's cache.
_BATCH_TOKENS = 2048

# What a model reads at once: a text, or a query and a passage.
Input = TypeVar("Input", str, tuple[str, str])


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


def load_model(class_name: str, files: ModelFiles, what: str, remedy: str) -> Any:
    """The model that has these files, as this class of sentence-transformers. This imports torch."""
    cache = hub_cache()
    import sentence_transformers
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    name = str(files.folder)
    where = {}
    if files.revision:
        name = files.revision.repository
        where = {"revision": files.revision.commit, "cache_folder": str(cache)}
    load = partial(getattr(sentence_transformers, class_name), name, **where)
    try:
        # A model already on disk needs no network.
        model = load(local_files_only=True)
    except Exception:
        try:
            model = load()
        except Exception as error:
            raise InputError(f"cannot load the {what} {name!r} ({clip(str(error), 200)}); {remedy}") from None
    # Given no file with a vocabulary, transformers makes a tokenizer to which every word is unknown.
    tokenizer = getattr(model, "tokenizer", None)
    special_tokens = set(getattr(tokenizer, "all_special_tokens", ()))
    if tokenizer is not None and special_tokens and special_tokens.issuperset(tokenizer.get_vocab()):
        raise InputError(f"the {what} {name!r} has no vocabulary; copy or save the whole model again")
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
