"""A case is a query, the gold that it should find, and the rules for its hits.

Its origin and its tags name the cohorts that it counts in. They also become pytest markers, which limits what they can
be called.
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

from .errors import BadValueError
from .files import display_path
from .hits import PassedFields, Request
from .redaction import hides_passages
from .wording import HIDDEN, clip

ALL = "all"
DEFAULT_ORIGIN = "unspecified"
# The origin of cases that a model drafted, until a person has reviewed them.
DRAFTED = "model_drafted"
STANDARD_ORIGINS = ("expert", "manual_adversarial")
# The fields by which a case's hits are judged, besides its gold and its scope.
JUDGING_KEYS = ("within", "forbidden", "every_hit", "unanswerable")
# Every field of a case but its id, query and gold. Each can change a verdict, if only by the cohort that it counts in.
RULE_KEYS = ("origin", "tags", "scope", "group", *JUDGING_KEYS)
# The file of cases that were given as a list.
NO_FILE = Path("<list>")

_Member = TypeVar("_Member")

# Markers that pytest or a common plugin would act on, and words of the -m grammar.
_RESERVED = re.compile(
    r"all|and|or|not|rag_.*|skip|skipif|xfail|parametrize|usefixtures|filterwarnings|tryfirst|trylast|"
    r"anyio|asyncio|benchmark|dependency|django_db|flaky|forked|no_cover|order|repeat|timeout|trio|xdist_group"
)


@dataclass(frozen=True, slots=True)
class Gold:
    """One judged entry of a case: a passage, a document, a page, a quote, or any one of several entries.

    Attributes:
        id: The id of a passage, compared as exact text. It is given without `doc`, `quote` and `any`.
        doc: The name of a document, or the end of its path. Any of its passages meets the entry.
        quote: Words that the hits must contain, within `doc` if that is given.
        any: Entries of which one is enough.
        grade: How relevant it is. At 0 or less it was judged, and does not answer the query.
        page: The page of `doc` that a hit must be from.

    Example:
        >>> print(Gold(doc="kiln.pdf", page=14, quote="cools for two days"))
        "cools for two days" in page 14 of doc kiln.pdf
    """

    id: str | None = None
    doc: str | None = None
    quote: str | None = None
    any: tuple["Gold", ...] = ()
    grade: int = 1
    page: int | None = None

    @property
    def relevant(self) -> bool:
        """Whether the entry answers the query, which takes a grade of 1 or more."""
        return self.grade >= 1

    def leaves(self) -> Iterator["Gold"]:
        """The entry itself or, for `any`, the entries inside it."""
        if not self.any:
            yield self
        for each in self.any:
            yield from each.leaves()

    def to_json(self) -> Any:
        """The shortest form in which a cases file can give this entry."""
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
        """The entry for a report: with a placeholder for each quote, if passages are hidden."""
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


@dataclass(frozen=True, slots=True)
class Case:
    """A query, the gold that it should find, and the rules that its hits must keep.

    Attributes:
        id: Its name in test ids, reports and baselines.
        query: The text that the retriever is given.
        gold: What should be found, as `Gold` entries.
        origin: Who or what wrote it. Each origin is a cohort and a marker.
        tags: Its further cohorts and markers.
        scope: The collections to search, or None for all.
        group: A name that it shares with cases that are not independent of it, such as the turns of one conversation.
        within: The case fails unless gold is at this rank or better.
        forbidden: The passages and documents that must not be returned.
        unanswerable: Whether the right response has no hits.
        meta: The other fields of its line.
        file: The file that it was read from.
        line: Its line in that file.
        every_hit: For each key of a hit's metadata, the values that it may have.
        passed: The fields that the retriever is also given, each as a name and JSON text.
        ignores_own_id: Whether a hit with the case's own id is dropped, as the setting ignore_identical_ids asks.

    Example:
        def test_a_query_is_short(rag_case):
            assert len(rag_case.query) < 500, rag_case.place
    """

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
    every_hit: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False, repr=False)
    passed: PassedFields = field(default=(), repr=False)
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
        """The case as a line of a cases file."""
        fields = {"id": self.id, "query": self.query, "gold": [entry.to_json() for entry in self.gold]}
        for key in RULE_KEYS:
            fields[key] = getattr(self, key)
        return {key: value for key, value in fields.items() if value} | dict(self.meta)


def counted_in(cohort: str, members: Sequence[_Member], origin_of: Callable[[_Member], str]) -> list[_Member]:
    """The members of a cohort that count in its means.

    Drafts are easier than real queries and would lift them, so `all` and a tag count them only if they have no others.
    """
    reviewed = [member for member in members if origin_of(member) != DRAFTED]
    if cohort == DRAFTED or not reviewed:
        return list(members)
    return reviewed


def cohort_name(text: str) -> str:
    """The one spelling of an origin or a tag: "Manual-Adversarial " gives manual_adversarial."""
    return re.sub(r"[\s:-]+", "_", unicodedata.normalize("NFKC", text).strip().lower())


@lru_cache(maxsize=1024)
def marker_name(text: str, what: str) -> str:
    """The `cohort_name` of an origin or a tag. Raises BadValueError if it cannot be a pytest marker."""
    name = cohort_name(text)
    if _RESERVED.fullmatch(name):
        raise BadValueError(f"the {what} {text!r} has its own meaning to pytest or to gates; use a name like my_{name}")
    if not re.fullmatch(r"[^\W_][\w.+/]*", name):
        raise BadValueError(f"the {what} {text!r} cannot be a marker; use letters, digits and underscores")
    return name


def _as_shown(quote: str) -> str:
    """The quote or, if passages are hidden, a placeholder whose hash tells it from other quotes."""
    if not hides_passages() or quote.startswith(HIDDEN):
        return quote
    return f"{HIDDEN} {hashlib.sha256(quote.encode(errors='replace')).hexdigest()[:6]}"
