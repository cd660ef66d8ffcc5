"""A run: the result of every case under one variant."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from ..errors import InputError, closest, suggest
from ..model.cases import Case
from ..model.cohorts import ALL, STANDARD_ORIGINS, cohort_name
from ..model.corpus import Corpus
from ..model.gold import Gold
from ..model.hits import Hit, Hits
from ..scoring.matching import Judged, judge, meets
from ..scoring.measures import Measure, means, parse_measure
from ..text.wording import printable
from .answers import Answer
from .fetching import Variant


@dataclass(frozen=True, slots=True)
class Result:
    """One case's ranking. With an `error` it has no hits, and scores 0."""

    case: Case
    hits: Hits
    k: int
    error: str | None = None
    judged: Judged = field(kw_only=True, repr=False)
    surplus: Hit | None = field(default=None, kw_only=True, repr=False)

    @classmethod
    def of(cls, case: Case, answer: Answer, k: int, corpus: Corpus | None = None) -> "Result":
        hits = Hits(answer.hits if corpus is None else (completed(hit, corpus) for hit in answer.hits))
        return cls(case, hits, k, answer.error, judged=judge(case.gold, hits), surplus=answer.surplus)

    @property
    def ids(self) -> list[str]:
        return [hit.id for hit in self.hits]

    @property
    def rank(self) -> int | None:
        """The rank of the first gold hit, counted from 1; None for a miss."""
        return self.judged.rank

    @property
    def missed(self) -> bool:
        return self.rank is None and not self.error and not self.case.unanswerable

    @property
    def repeats(self) -> list[str]:
        ids = self.ids
        return [] if len(set(ids)) == len(ids) else [id for id, times in Counter(ids).items() if times > 1]

    @property
    def gold_ranks(self) -> dict[Gold, int | None]:
        """The rank at which each relevant entry was first met."""
        ranks = [rank for rank, _ in self.judged.credits]
        relevant = self.case.relevant
        return {entry: next((rank for rank in ranks if meets(self.hits[rank - 1], entry)), None) for entry in relevant}

    def measure(self, name: str) -> float:
        return parse_measure(name, self.k)(self.judged)


def completed(hit: Hit, corpus: Corpus) -> Hit:
    """The hit, with what the corpus knows of it and it left out."""
    passage = corpus.by_id.get(hit.id)
    if passage is None or (hit.text is passage.text and hit.doc is passage.doc and hit.collection):
        return hit
    text = passage.text if hit.text is None else hit.text
    return Hit(hit.id, hit.score, text, hit.doc or passage.doc, hit.collection or passage.collection, hit.explanation)


class Cohorts:
    """The cases, by id and by cohort."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = cases
        self.origins = sorted({case.origin for case in cases})
        self.tags = sorted({tag for case in cases for tag in case.tags}.difference(self.origins))
        self._members: dict[str, list[Case]] = {name: [] for name in (*STANDARD_ORIGINS, *self.origins, *self.tags)}
        for case in cases:
            for name in {case.origin, *case.tags}:
                self._members[name].append(case)
        self._members[ALL] = list(cases)

    @cached_property
    def by_id(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases}

    @property
    def names(self) -> list[str]:
        return [ALL, *self.origins, *self.tags]

    def named(self, text: str) -> str:
        if (name := cohort_name(text)) not in self._members:
            known = self._members if closest(name, self._members) else self.names
            raise InputError(f"no case has the origin or tag {text.strip()!r}; {suggest(name, known)}")
        return name

    def __getitem__(self, name: str) -> list[Case]:
        return self._members[self.named(name)]


class Source(Protocol):
    @property
    def cohorts(self) -> Cohorts: ...

    @property
    def corpus(self) -> Corpus | None: ...

    def answers(self, cases: Sequence[Case], variant: Variant, retrieve: bool) -> Sequence[Answer | None]: ...


class Run:
    """Results are retrieved when they are first needed."""

    def __init__(self, source: Source, variant: Variant, strict: bool = False) -> None:
        """A `strict` run raises on a case's error. It is for runs whose errors no test item would report."""
        self._strict = strict
        self.variant = variant
        self.k = variant.k
        self.options = variant.options
        self._source = source
        self._results: dict[str, Result] = {}

    def __repr__(self) -> str:
        return f"Run(k={self.k}, options={dict(self.options)})"

    def __len__(self) -> int:
        return len(self._source.cohorts.cases)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.cohort(ALL))

    def __getitem__(self, case_id: str | int) -> Result:
        by_id = self._source.cohorts.by_id
        if (case := by_id.get(str(case_id))) is None:
            raise KeyError(f"no case has the id {case_id!r}; {suggest(str(case_id), by_id)}")
        return self.results([case])[0]

    def cohort(self, name: str = ALL) -> list[Result]:
        return self.results(self._source.cohorts[name])

    def mean(self, measure: str, cohort: str = ALL) -> float:
        """The mean over the cohort's answerable cases; one that met an error counts as 0."""
        parsed = parse_measure(measure, self.k)
        if not (results := answerable(self.cohort(cohort))):
            raise InputError(f"the cohort {cohort} has no answerable cases, so it has no mean")
        return mean_of(parsed, results)

    def results(self, cases: Sequence[Case], *, retrieve: bool = True) -> list[Result]:
        """With `retrieve` off, only the results that the run already has."""
        if missing := [case for case in cases if case.id not in self._results]:
            corpus = self._source.corpus
            for case, answer in zip(missing, self._source.answers(missing, self.variant, retrieve), strict=True):
                if answer and answer.error and self._strict:
                    raise RuntimeError(printable(f"case {case.id} with {dict(self.options)}: {answer.error}"))
                if answer is not None:
                    self._results[case.id] = Result.of(case, answer, self.k, corpus)
        return [result for case in cases if (result := self._results.get(case.id))]


def answerable(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if not result.case.unanswerable]


def mean_of(measure: Measure, results: Sequence[Result]) -> float:
    return means([measure], (result.judged for result in results))[0]


def groups_of(results: Sequence[Result]) -> list[tuple[str, str]]:
    return [("group", each.case.group) if each.case.group else ("case", each.case.id) for each in results]
