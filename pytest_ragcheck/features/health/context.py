"""What a user's own health check is given."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...core.cases import Case
from ...core.corpus import Passage
from ...core.description import Branch
from ...core.hits import Hits, Request
from ...core.verdicts import NotChecked
from ...core.wording import excerpt
from ...evaluation.results import Result
from ...readers.cases import passed_fields
from ...readers.values import as_id, as_k, as_list, as_text
from .prober import Prober
from .probes import NEEDS_CASES, CheckBroke


class HealthContext:
    """The run of the full system, and a way to search it. What the run lacks raises NotChecked, which is a skip."""

    def __init__(self, prober: Prober, errors: list[str]) -> None:
        """The errors of searches are added to `errors`, where they stay if the check catches them."""
        self._prober = prober
        self._errors = errors

    @property
    def k(self) -> int:
        """How many hits the cases ask for."""
        return self._prober.k

    @property
    def seed(self) -> int:
        """The seed of [health], for any sampling of the check's own."""
        return self._prober.seed

    @property
    def cases(self) -> tuple[Case, ...]:
        """Every case."""
        return tuple(self._prober.dataset.cases)

    @property
    def results(self) -> tuple[Result, ...]:
        """The result of every case that met no error."""
        return tuple(self._prober.results)

    @property
    def sample(self) -> tuple[Result, ...]:
        """At most 200 of the results, in an order that the seed fixes."""
        if not self.cases:
            raise NotChecked(NEEDS_CASES)
        return tuple(self._prober.sample)

    @property
    def corpus(self) -> tuple[Passage, ...]:
        """Every passage."""
        return self._prober.corpus.passages

    @property
    def branches(self) -> Mapping[str, Branch]:
        """The branches of a hybrid, by name; empty if none is known."""
        return dict(self._prober.branches)

    def search(
        self, query: str, k: int | None = None, *, scope: Sequence[str] | str | None = None, **options: Any
    ) -> Hits:
        """The hits for any query. Keywords are passed fields, or options over the run's. An error fails the check."""
        prober = self._prober
        prober.require_search()
        fields = passed_fields(options, prober.passed)
        options = {name: value for name, value in options.items() if name not in prober.passed}
        prober.check_options(options)
        if k is not None:
            options["k"] = as_k(k, "k")
        collections = sorted({as_id(name, "a scope") for name in as_list(scope)})
        request = Request(as_text(query, "the query"), tuple(collections) or None, fields)
        (response,) = prober.ask([request], options, may_refuse=False)
        if response.error:
            self._errors.append(f"the search for {excerpt(query, 200)!r} met an error: {response.error}")
            raise CheckBroke(self._errors[-1])
        return Hits(response.hits)
