"""The reference retriever's options."""

from dataclasses import dataclass, fields
from typing import Any

from pytest_ragcheck.errors import InputError, suggest
from pytest_ragcheck.formats.values import as_number, as_whole
from pytest_ragcheck.settings.values import Options

DEFAULT_DEPTH = 100

_CHOICES = {
    "mode": ("hybrid", "vector", "fts", "bm25"),
    "fusion": ("minmax", "rrf", "native"),
    "merge": ("global", "cosine", "interleave", "quota"),
}


@dataclass(frozen=True)
class SearchOptions:
    """Options, checked and with their defaults."""

    mode: str
    fusion: str = "minmax"
    weight: float = 0.6
    depth: int = DEFAULT_DEPTH
    merge: str = "global"
    boost: float = 0.25
    margin: float = 1

    @classmethod
    def parse(cls, options: Options, has_vectors: bool) -> "SearchOptions":
        values: dict[str, Any] = {"mode": "hybrid" if has_vectors else "fts"}
        known = [each.name for each in fields(cls)]
        for key, value in options.items():
            if key not in known:
                raise InputError(f"the reference retriever does not take the option {key!r}; {suggest(key, known)}")
            if key in _CHOICES and value not in _CHOICES[key]:
                raise InputError(f"{key} cannot be {value!r}; {suggest(str(value), _CHOICES[key])}")
            values[key] = (
                value if key in _CHOICES else as_whole(value, key, 1) if key == "depth" else as_number(value, key)
            )
        plan = cls(**values)
        if plan.weight > 1:
            raise InputError(f"weight is the vector branch's share, from 0 to 1, and cannot be {plan.weight:g}")
        if plan.needs_vectors and not has_vectors:
            option = "merge=cosine" if plan.merge == "cosine" else f"mode={plan.mode}"
            raise InputError(f"{option} needs vectors, and the embedder is none; name an embedder, or drop the option")
        return plan

    @property
    def native(self) -> bool:
        return self.mode == "hybrid" and self.fusion == "native"

    @property
    def branches(self) -> tuple[str, ...]:
        return ("vector", "fts") if self.mode == "hybrid" else (self.mode,)

    @property
    def needs_vectors(self) -> bool:
        return "vector" in self.branches or self.merge == "cosine"

    @property
    def needs_index(self) -> bool:
        return self.mode != "bm25" or self.needs_vectors
