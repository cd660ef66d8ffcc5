"""A run: the result of every case under one variant."""

from collections.abc import Iterator, Sequence

from ..errors import InputError, suggest
from ..model.cases import Case
from ..model.cohorts import ALL
from ..model.dataset import Dataset
from ..model.requests import Response
from ..scoring.measures import parse_measure
from ..scoring.tokens import ESTIMATE, Tokenizer
from ..text.redaction import redact_options
from ..text.wording import one_line, printable
from .identical_ids import responses_with_spares
from .results import Result, counted_by, kind_of_case, mean_of
from .systems import Variant


class Run:
    """A variant's results on a dataset. Each is retrieved when it is first needed."""

    def __init__(
        self, dataset: Dataset, variant: Variant, tokenizer: Tokenizer = ESTIMATE, strict: bool = False
    ) -> None:
        """A `strict` run raises on a case's error. It is for runs whose errors no check would report."""
        self.dataset = dataset
        self.variant = variant
        self.k = variant.k
        self.options = variant.options
        self._tokenizer = tokenizer
        self._strict = strict
        self._results: dict[str, Result] = {}

    def __repr__(self) -> str:
        return f"Run(k={self.k}, options={redact_options(self.options)})"

    def __len__(self) -> int:
        return len(self.dataset.cases)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results(self.dataset.cases))

    def __getitem__(self, case_id: str | int) -> Result:
        case = self.dataset.by_id.get(str(case_id))
        if case is None:
            raise KeyError(f"no case has the id {case_id!r}; {suggest(str(case_id), self.dataset.by_id)}")
        return self.results([case])[0]

    def cohort(self, name: str = ALL) -> list[Result]:
        """The results of the cases that have this origin or tag."""
        return self.results(self.dataset.cohort(name))

    def mean(self, measure: str, cohort: str = ALL) -> float:
        """The mean over the cohort's answerable cases, or the others for Abstain; one that met an error counts as 0."""
        parsed = parse_measure(measure, self.k)
        results = counted_by(parsed, self.cohort(cohort))
        if not results:
            raise InputError(f"the cohort {cohort} has no {kind_of_case(parsed)} cases, so it has no mean")
        return mean_of(parsed, results)

    def results(self, cases: Sequence[Case]) -> list[Result]:
        """The result of each of these cases."""
        missing = self._missing(cases)
        if missing:
            self._add(missing, responses_with_spares(missing, self.variant, self.variant.system.respond))
        return [self._results[case.id] for case in cases]

    def known_results(self, cases: Sequence[Case]) -> list[Result]:
        """The results of those cases that the system has already responded to. Nothing is retrieved."""
        missing = self._missing(cases)
        if missing:
            self._add(missing, responses_with_spares(missing, self.variant, self.variant.system.known))
        return [self._results[case.id] for case in cases if case.id in self._results]

    def _missing(self, cases: Sequence[Case]) -> list[Case]:
        return [case for case in cases if case.id not in self._results]

    def _add(self, cases: Sequence[Case], responses: Sequence[Response | None]) -> None:
        for case, response in zip(cases, responses, strict=True):
            if response is None:
                continue
            if response.error and self._strict:
                raise RuntimeError(printable(f"case {one_line(case.id)} with {dict(self.options)}: {response.error}"))
            self._results[case.id] = Result.of(case, response, self.k, self.dataset.corpus, self._tokenizer)
