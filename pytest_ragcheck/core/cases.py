"""A case: a query, its gold, and who wrote it.

What a case says should be found.

Cohorts and their names. Origins and tags become pytest markers, which limits what they can be called.
"""

import hashlib
import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from .errors import InputError
from .files import display_path
from .hits import PassedFields, Request
from .redaction import hides_passages
from .wording import HIDDEN, clip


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


ALL = "all"
DEFAULT_ORIGIN = "unspecified"
# The origin of cases that a model drafted, until a person has reviewed them.
DRAFTED = "model_drafted"
STANDARD_ORIGINS = ("expert", "manual_adversarial")

Member = TypeVar("Member")

# Markers that pytest or a common plugin would act on, and words of the -m grammar.
_RESERVED = re.compile(
    r"all|and|or|not|rag_.*|skip|skipif|xfail|parametrize|usefixtures|filterwarnings|tryfirst|trylast|"
    r"anyio|asyncio|benchmark|dependency|django_db|flaky|forked|no_cover|order|repeat|timeout|trio|xdist_group"
)


def counted_in(cohort: str, members: Sequence[Member], origin_of: Callable[[Member], str]) -> list[Member]:
    """Those of a cohort's cases that count in its means.

    Drafts are easier than real queries and would lift them, so `all` and a tag count them only if they have no others.
    """
    reviewed = [member for member in members if origin_of(member) != DRAFTED]
    if cohort == DRAFTED or not reviewed:
        return list(members)
    return reviewed


def cohort_name(text: str) -> str:
    """ "Expert " is expert, and "manual-adversarial" is manual_adversarial."""
    return re.sub(r"[\s:-]+", "_", unicodedata.normalize("NFKC", text).strip().lower())


@lru_cache(maxsize=1024)
def marker_name(text: str, what: str) -> str:
    """The cohort's name, or InputError if it cannot be a marker."""
    name = cohort_name(text)
    if _RESERVED.fullmatch(name):
        raise InputError(f"the {what} {text!r} has its own meaning to pytest or to gates; use a name like my_{name}")
    if not re.fullmatch(r"[^\W_][\w.+/]*", name):
        raise InputError(f"the {what} {text!r} cannot be a marker; use letters, digits and underscores")
    return name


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
