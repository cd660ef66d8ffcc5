"""What a case says should be found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..text.wording import clip


@dataclass(frozen=True, slots=True)
class Gold:
    """One judged entry: a passage's id, a document and/or a quote, or any one of several entries."""

    id: str | None = None
    doc: str | None = None
    quote: str | None = None
    any: tuple["Gold", ...] = ()
    grade: int = 1

    @property
    def relevant(self) -> bool:
        return self.grade >= 1

    def leaves(self) -> Iterator["Gold"]:
        if not self.any:
            yield self
        for each in self.any:
            yield from each.leaves()

    def to_json(self) -> Any:
        fields = {"id": self.id, "doc": self.doc, "quote": self.quote, "any": [each.to_json() for each in self.any]}
        if self.grade != 1:
            return {key: value for key, value in fields.items() if value} | {"grade": self.grade}
        return self.id or {key: value for key, value in fields.items() if value}

    def __str__(self) -> str:
        if self.any:
            return f"any of ({', '.join(map(str, self.any))})"
        parts = [self.id, self.quote and f'"{clip(self.quote, 60)}"', self.doc and f"doc {self.doc}"]
        return " in ".join(part for part in parts if part)
