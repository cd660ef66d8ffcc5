"""A case: a query, its gold, and who wrote it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..files import display_path
from .cohorts import DEFAULT_ORIGIN
from .gold import Gold
from .requests import PassedFields, Request

# The file of cases that were given as a list.
NO_FILE = Path("<list>")

RULE_KEYS = ("origin", "tags", "scope", "group", "within", "forbidden", "every_hit", "unanswerable")


@dataclass(frozen=True, slots=True)
class Case:
    """A query, the gold that it should find, and the rules that its hits must keep."""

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
    # For each key of a hit's metadata, the values that it may have.
    every_hit: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False, repr=False)
    # The fields that its retriever is given.
    passed: PassedFields = field(default=(), repr=False)
    # Whether a hit with the case's own id is dropped, as the setting ignore_identical_ids asks.
    ignores_own_id: bool = field(default=False, compare=False, repr=False)

    @property
    def place(self) -> str:
        """The file and line, for messages."""
        return f"{display_path(self.file)}:{self.line}"

    @property
    def request(self) -> Request:
        """What the retriever is asked for this case. Gold is never a part of it."""
        return Request(self.query, self.scope, self.passed)

    @property
    def relevant(self) -> tuple[Gold, ...]:
        """The gold of grade 1 or more."""
        # This is asked many times for each case, and most cases have no other gold.
        for each in self.gold:
            if each.grade < 1:
                return tuple(entry for entry in self.gold if entry.relevant)
        return tuple(self.gold)

    @property
    def has_quotes(self) -> bool:
        """Whether some of its gold is matched on the text of the hits."""
        return any(leaf.quote for entry in self.gold for leaf in entry.leaves())

    @property
    def inputs(self) -> list[Any]:
        """All that its retriever is given, for a hash. The order of an object's keys makes no difference."""
        inputs: list[Any] = [self.query, self.scope]
        if self.passed:
            inputs.append(json.dumps(self.request.arguments(), sort_keys=True))
        return inputs

    def has_origin_or_tag(self, name: str) -> bool:
        """Whether this is the case's origin or one of its tags."""
        return name == self.origin or name in self.tags

    def to_json(self) -> dict[str, Any]:
        """The case as a line of a cases file holds it."""
        fields = {"id": self.id, "query": self.query, "gold": [entry.to_json() for entry in self.gold]}
        for key in RULE_KEYS:
            fields[key] = getattr(self, key)
        return {key: value for key, value in fields.items() if value} | dict(self.meta)
