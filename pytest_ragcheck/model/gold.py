"""What a case says should be found."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..text.redaction import hides_passages
from ..text.wording import HIDDEN, clip


@dataclass(frozen=True, slots=True)
class Gold:
    """One judged entry: a passage's id, a document or its page and/or a quote, or any one of several entries."""

    id: str | None = None
    doc: str | None = None
    quote: str | None = None
    any: tuple["Gold", ...] = ()
    grade: int = 1
    page: int | None = None

    @property
    def relevant(self) -> bool:
        """An entry of grade 0 or less was judged, and found not to answer the query."""
        return self.grade >= 1

    def leaves(self) -> Iterator["Gold"]:
        """The entry itself or, for `any`, the entries inside it."""
        if not self.any:
            yield self
        for each in self.any:
            yield from each.leaves()

    def to_json(self) -> Any:
        """The shortest form in which a cases file can hold this entry."""
        if self.id and self.grade == 1:
            return self.id
        fields = {"id": self.id, "doc": self.doc, "quote": self.quote, "any": [each.to_json() for each in self.any]}
        given: dict[str, Any] = {key: value for key, value in fields.items() if value}
        if self.page is not None:
            given["page"] = self.page
        if self.grade != 1:
            given["grade"] = self.grade
        return given

    def as_shown(self) -> "Gold":
        """The entry as a report holds it: with a stand-in for each quote, if passages are hidden."""
        if not hides_passages():
            return self
        alternatives = tuple(each.as_shown() for each in self.any)
        return replace(self, quote=self.quote and _as_shown(self.quote), any=alternatives)

    def __str__(self) -> str:
        if self.any:
            return f"any of ({', '.join(map(str, self.any))})"
        parts = []
        if self.id:
            parts.append(self.id)
        if self.quote:
            parts.append(f'"{clip(_as_shown(self.quote), 60)}"')
        if self.page is not None:
            parts.append(f"page {self.page} of doc {self.doc}")
        elif self.doc:
            parts.append(f"doc {self.doc}")
        return " in ".join(parts)


def _as_shown(quote: str) -> str:
    """A hash tells one hidden quote from another."""
    if not hides_passages() or quote.startswith(HIDDEN):
        return quote
    return f"{HIDDEN} {hashlib.sha256(quote.encode(errors='replace')).hexdigest()[:6]}"
