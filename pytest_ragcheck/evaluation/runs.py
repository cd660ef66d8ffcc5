"""A run: the result of every case under one variant.

In sets such as ArguAna a query is itself a passage, and BEIR drops the hit that has the query's id. A run can do the
same. It first asks for k hits, as production does, and asks for one more only where a hit is dropped.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..core.cases import ALL, Case
from ..core.dataset import Dataset
from ..core.errors import MissingError, suggest
from ..core.hits import Response
from ..core.naming import case_name
from ..core.redaction import redact_options
from ..core.wording import count, first_few, printable
from ..gold.documents import ids_of
from ..measures.measures import parse_measure
from ..measures.tokens import ESTIMATE, Tokenizer
from ..retrievers.systems import Variant
from .results import Result, counted_by, kind_of_case, mean_of

_Respond = Callable[[Sequence[Case], Variant], Sequence[Response | None]]


class Run:
    """The `Result` of every case, under one k and one set of options. Each is retrieved when it is first needed.

    Iterate over a run for its results, or index it by a case's id.

    Attributes:
        k: How many hits each case asks for.
        options: The keyword arguments that the retriever is given.

    Example:
        def test_the_top_question(rag_run):
            assert rag_run["refund-window"].rank == 1
            assert rag_run.mean("R@5", cohort="support") >= 0.5
    """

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
            raise MissingError(f"the cohort {cohort} has no {kind_of_case(parsed)} cases, so it has no mean")
        return mean_of(parsed, results)

    def results(self, cases: Sequence[Case]) -> list[Result]:
        """The result of each of these cases, retrieving any that is not yet known."""
        self._add_missing(cases, self.variant.system.respond)
        return [self._results[case.id] for case in cases]

    def known_results(self, cases: Sequence[Case]) -> list[Result]:
        """The results of those cases that the system has already responded to. Nothing is retrieved."""
        self._add_missing(cases, self.variant.system.known)
        return [self._results[case.id] for case in cases if case.id in self._results]

    def _add_missing(self, cases: Sequence[Case], respond: _Respond) -> None:
        missing = [case for case in cases if case.id not in self._results]
        if not missing:
            return
        for case, response in zip(missing, _responses_with_surplus(missing, self.variant, respond), strict=True):
            if response is None:
                continue
            if response.error and self._strict:
                raise RuntimeError(printable(f"case {case_name(case)} with {dict(self.options)}: {response.error}"))
            self._results[case.id] = Result.of(case, response, self.k, self.dataset.corpus, self._tokenizer)


def ignoring_own_ids(cases: Sequence[Case], ignore: bool) -> tuple[Case, ...]:
    """The cases, each set to drop or to keep a hit with its own id."""
    return tuple(case if case.ignores_own_id == ignore else replace(case, ignores_own_id=ignore) for case in cases)


def own_id_notes(case_ids: Sequence[str], flag: str) -> list[str]:
    """A report's note on the cases that got a hit with their own id; an empty list if there are none."""
    if not case_ids:
        return []
    what = f"in {count(len(case_ids), 'case')} a hit has the query's own id ({first_few(case_ids)}), and is scored"
    remedy = f"for BEIR's figure give {flag}, or set ignore_identical_ids to true or false"
    return [f"{what} like any other; BEIR drops such a hit, so {remedy}"]


def is_other_than_its_gold(case: Case) -> bool:
    """Whether the case's id is not also that of its gold. Many suites give a case the id of its answer."""
    return all(case.id not in (leaf.id, leaf.doc) for entry in case.relevant for leaf in entry.leaves())


def _responses_with_surplus(cases: Sequence[Case], variant: Variant, respond: _Respond) -> list[Response | None]:
    """Each case's response. One that is to lose a hit has the next as its surplus, or the error of asking for that."""
    responses = list(respond(cases, variant))
    short = {}
    for index, (case, response) in enumerate(zip(cases, responses, strict=True)):
        if not case.ignores_own_id or response is None or response.surplus is not None:
            continue
        if len(response.hits) == variant.k and any(case.id in ids_of(hit) for hit in response.hits):
            short[index] = response
    if not short:
        return responses
    one_more = variant.changed(variant.name, {"k": variant.k + 1})
    deeper = respond([cases[index] for index in short], one_more)
    for (index, response), longer in zip(short.items(), deeper, strict=True):
        if longer is None or longer.error:
            responses[index] = longer
        else:
            ids = {hit.id for hit in response.hits}
            responses[index] = replace(response, surplus=next((hit for hit in longer.hits if hit.id not in ids), None))
    return responses
