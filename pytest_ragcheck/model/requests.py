"""What a retriever is asked, and what it responds."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .hits import Hit

# Further arguments of a search, each as a name and JSON text, so that a request can be a key.
PassedFields = tuple[tuple[str, str], ...]


class Request(NamedTuple):
    """One search, as a case or a probe asks it. Equal requests share one response."""

    query: str
    scope: tuple[str, ...] | None = None
    fields: PassedFields = ()

    def unscoped(self) -> "Request":
        """The same search over all collections."""
        return Request(self.query, None, self.fields)

    def scoped(self, scope: tuple[str, ...] | None) -> "Request":
        """The same search in these collections."""
        return Request(self.query, scope, self.fields)

    def arguments(self) -> dict[str, Any]:
        """The fields, as keyword arguments."""
        return {name: json.loads(text) for name, text in self.fields}


@dataclass(frozen=True, slots=True)
class Response:
    """A retriever's hits for one request, or the error that came in their place."""

    hits: tuple[Hit, ...] = ()
    error: str | None = None
    # The hit that came after the k asked for, if any did.
    surplus: Hit | None = None
    # Rankings that the retriever made on the way: side by side, and one after another.
    branches: Mapping[str, Sequence[Hit]] = field(default_factory=dict, hash=False)
    stages: Mapping[str, Sequence[Hit]] = field(default_factory=dict, hash=False)
    # How often a call for it was repeated. The first response of a batch counts for all.
    retries: int = 0
