"""The options of a search, such as its mode, fusion and reranker, and what follows from them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path, PurePath
from typing import Any

from pytest_ragcheck import InputError
from pytest_ragcheck.toolkit import BadValueError, ConflictError, Given, UnknownNameError, clip, suggest

from .reranking import DEFAULT_RERANKER, reranker_name

DEFAULT_DEPTH = 100

_CHOICES = {
    "mode": ("hybrid", "vector", "fts", "bm25"),
    "fusion": ("minmax", "rrf", "native"),
    "merge": ("global", "cosine", "interleave", "quota"),
}


@dataclass(frozen=True)
class SearchOptions:
    """The options of one search, checked and with their defaults."""

    mode: str
    fusion: str = "minmax"
    weight: float = 0.6
    depth: int = DEFAULT_DEPTH
    merge: str = "global"
    boost: float = 0.25
    margin: float = 1
    # The name or folder of the cross-encoder, or None for no reranking.
    rerank: str | None = None
    rerank_depth: int = 20

    @classmethod
    def parse(cls, options: Mapping[str, Any], has_vectors: bool, start: Path = Path()) -> "SearchOptions":
        """The options that a user gave, or InputError if this retriever cannot run them.

        A reranker's relative folder is looked for under `start`.
        """
        values: dict[str, Any] = {"mode": "fts"}
        if has_vectors:
            values["mode"] = "hybrid"
        known = [field.name for field in fields(cls)]
        for key, value in options.items():
            if key not in known:
                raise UnknownNameError(
                    f"the reference retriever does not take the option {key!r}; {suggest(key, known)}"
                )
            values[key] = _parse_value(key, value, start)
        parsed = cls(**values)
        if parsed.weight > 1:
            raise BadValueError(f"weight is the vector branch's share, from 0 to 1, and cannot be {parsed.weight:g}")
        if parsed.needs_vectors and not has_vectors:
            option = f"mode={parsed.mode}"
            if parsed.merge == "cosine":
                option = "merge=cosine"
            raise ConflictError(
                f"{option} needs vectors, and the embedder is none; name an embedder, or drop the option"
            )
        return parsed

    @property
    def native(self) -> bool:
        """Whether LanceDB's own hybrid query takes the place of our branches and fusion."""
        return self.mode == "hybrid" and self.fusion == "native"

    @property
    def branches(self) -> tuple[str, ...]:
        """The names of the branches that the mode searches."""
        if self.mode == "hybrid":
            return ("vector", "fts")
        return (self.mode,)

    @property
    def needs_vectors(self) -> bool:
        """Whether the query has to be embedded."""
        return "vector" in self.branches or self.merge == "cosine"

    @property
    def needs_index(self) -> bool:
        """Whether the search opens the index, as BM25 alone does not."""
        return self.mode != "bm25" or self.needs_vectors

    def branch_depth(self, k: int) -> int:
        """How many candidates each branch gives."""
        return max(self.depth, k)

    def shortlist(self, k: int) -> int:
        """How many candidates go on after the boost: to the reranker, or else as the hits."""
        if self.rerank:
            return max(self.rerank_depth, k)
        return k


def _parse_value(key: str, value: object, start: Path) -> object:
    if key in _CHOICES:
        if value not in _CHOICES[key]:
            raise UnknownNameError(f"{key} cannot be {value!r}; {suggest(str(value), _CHOICES[key])}")
        return value
    if key in ("depth", "rerank_depth"):
        return Given(value, key).whole_number(1)
    if key == "rerank":
        return _parse_reranker(value, start)
    return Given(value, key).number()


def _parse_reranker(value: object, start: Path) -> str | None:
    # "none" turns the embedder off, so it is no model's name here either.
    if str(value).lower() == "none":
        return None
    with suppress(InputError):
        if Given(value, "rerank").yes_or_no():
            return DEFAULT_RERANKER
        return None
    if isinstance(value, str | PurePath) and str(value).strip():
        return reranker_name(str(value), start)
    raise BadValueError(f"rerank must be true, false, or a cross-encoder's name or folder, not {clip(repr(value), 40)}")
