"""A case: a query, its gold, and who wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..files import display_path
from .cohorts import ALL, DEFAULT_ORIGIN
from .gold import Gold

RULE_KEYS = ("origin", "tags", "scope", "group", "within", "forbidden", "unanswerable")


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    query: str
    gold: tuple[Gold, ...] = ()
    origin: str = DEFAULT_ORIGIN
    tags: tuple[str, ...] = ()
    scope: tuple[str, ...] | None = None
    group: str | None = None
    within: int | None = None
    forbidden: tuple[str, ...] = ()
    unanswerable: bool = False
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    file: Path = field(default=Path(), compare=False, repr=False)
    line: int = field(default=0, compare=False, repr=False)

    @property
    def place(self) -> str:
        return f"{display_path(self.file)}:{self.line}"

    @property
    def relevant(self) -> tuple[Gold, ...]:
        return tuple(entry for entry in self.gold if entry.relevant)

    def is_in(self, cohort: str) -> bool:
        return cohort in (ALL, self.origin) or cohort in self.tags

    def to_json(self) -> dict[str, Any]:
        fields = {"id": self.id, "query": self.query, "gold": [entry.to_json() for entry in self.gold]}
        fields |= {key: getattr(self, key) for key in RULE_KEYS}
        return {key: value for key, value in fields.items() if value} | dict(self.meta)
