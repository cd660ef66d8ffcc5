"""What a retriever is tested on: the cases in their cohorts, the corpus, the term lists, and any log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from .cases import ALL, STANDARD_ORIGINS, Case, cohort_name, counted_in
from .corpus import Corpus
from .errors import Problems, UnknownNameError, closest, suggest


@dataclass(frozen=True, slots=True)
class Term:
    """A phrase of a term list, and where it was written."""

    text: str
    file: str
    line: int

    @property
    def place(self) -> str:
        """The file and line, for messages."""
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class TermList:
    """Phrases that point at a collection or at documents, which the reference retriever boosts for such a query.

    Attributes:
        name: What a hit's explanation calls the list.
        terms: The phrases.
        collection: The collection that they point at.
        docs: The documents that they point at, by id or title.
        place: Where the list was written, for messages.

    Example:
        TermList("money", ("credit note", "refund"), collection="billing")
    """

    name: str
    terms: tuple[str, ...]
    collection: str | None = None
    docs: tuple[str, ...] = ()
    place: str = ""


@dataclass(frozen=True)
class Terms:
    """Every term in some files, for the leakage check, and the lists that have a target, for the boost."""

    terms: tuple[Term, ...] = ()
    lists: tuple[TermList, ...] = ()


@dataclass(slots=True)
class LoggedQuery:
    """A distinct query of a log, as a case with no gold.

    Attributes:
        case: The case.
        fields: The fields that a cases file would have for it.
        times: How often it was asked.
        own_id: The id that the log gives it, if any.
    """

    case: Case
    fields: Mapping[str, Any] = field(default_factory=dict)
    times: int = 1
    own_id: str | None = None

    @property
    def as_asked(self) -> Case:
        """The case under the log's id, by which a stored run may know it."""
        return replace(self.case, id=self.own_id) if self.own_id else self.case


class Log(NamedTuple):
    """The distinct queries of a log, and a line that says how it was read."""

    queries: Sequence[LoggedQuery] = ()
    account: str = ""


@dataclass(frozen=True)
class Dataset:
    """The cases, the corpus if it is known, and the term lists."""

    cases: Sequence[Case] = field(repr=False)
    corpus: Corpus | None = None
    terms: Terms = field(default_factory=Terms, repr=False)
    log: Log = field(default_factory=Log, repr=False)

    @cached_property
    def by_id(self) -> dict[str, Case]:
        """The cases by id."""
        return {case.id: case for case in self.cases}

    @cached_property
    def origins(self) -> list[str]:
        """The origins of the cases, sorted."""
        return sorted({case.origin for case in self.cases})

    @cached_property
    def cohort_names(self) -> list[str]:
        """The cohorts that have cases: all, then the origins, then the tags."""
        tags: set[str] = set()
        for case in self.cases:
            tags.update(case.tags)
        return [ALL, *self.origins, *sorted(tags.difference(self.origins))]

    @cached_property
    def _members(self) -> dict[str, list[Case]]:
        members: dict[str, list[Case]] = {name: [] for name in (*STANDARD_ORIGINS, *self.cohort_names)}
        for case in self.cases:
            for name in {case.origin, *case.tags}:
                members[name].append(case)
        members[ALL] = list(self.cases)
        return {name: counted_in(name, cases, lambda case: case.origin) for name, cases in members.items()}

    @cached_property
    def _ids(self) -> dict[str, set[str]]:
        return {name: {case.id for case in cases} for name, cases in self._members.items()}

    def cohort_named(self, text: str) -> str:
        """The name of the cohort that the user means. The standard origins are known even if they have no cases."""
        name = cohort_name(text)
        if name in self._members:
            return name
        known = self.cohort_names
        if closest(name, self._members):
            known = list(self._members)
        raise UnknownNameError(f"no case has the origin or tag {text.strip()!r}; {suggest(name, known)}")

    def cohort(self, name: str) -> list[Case]:
        """The cases that count in the means of this origin or tag, or of `all`."""
        return self._members[self.cohort_named(name)]

    def is_in(self, case: Case, cohort: str) -> bool:
        """Whether a case counts in the cohort's means."""
        return case.id in self._ids[cohort]

    def check_collections(self) -> None:
        """Raise UnknownNameError if a scope or a term list names a collection that is not in the corpus."""
        if self.corpus is None:
            return
        known = self.corpus.collections
        problems = Problems()
        for case in self.cases:
            for name in case.scope or ():
                if name not in known:
                    problems.add(case.place, _no_collection(name, known))
        for term_list in self.terms.lists:
            if term_list.collection and term_list.collection not in known:
                problems.add(term_list.place, _no_collection(term_list.collection, known))
        problems.raise_any()


def _no_collection(name: str, known: Sequence[str]) -> UnknownNameError:
    remedy = suggest(name, known) if known else 'give its passages a "collection"'
    return UnknownNameError(f"the corpus has no collection {name!r}; {remedy}")
