"""Users' own health checks: those of [health] extra, and those of installed packages.

Each is a function that takes a `HealthContext`, and returns or yields verdicts. One that raises, or gives no verdict,
fails the run.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...core.cases import Case
from ...core.corpus import Passage
from ...core.description import Branch
from ...core.errors import DuplicateError, InputError, UserCodeError, at, reworded
from ...core.extensions import guarded, import_named, installed, with_last_frames
from ...core.hits import Hits, Request
from ...core.redaction import hides_passages
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import HIDDEN, clip, excerpt
from ...evaluation.results import Result
from ...readers.cases import passed_fields
from ...readers.values import as_id, as_k, as_list, as_text
from ...report.json_writing import as_json_holds
from ...settings.values import Placed, Settings
from . import EXTRA_CHECKS
from .prober import Prober
from .probes import NEEDS_CASES, CheckBroke
from .subjects import Subject

_GROUP = "pytest_ragcheck.health_checks"


class HealthContext:
    """What a user's health check is given: the run of the full system, and a way to search it.

    Asking for something that the run does not have, such as a corpus, raises NotChecked, which skips the check.

    Attributes:
        k: How many hits the cases ask for.
        seed: The seed of [health], for any sampling of the check's own.
        cases: Every case.
        results: The result of every case that met no error.
        sample: At most 200 of those results, in an order that the seed fixes.
        corpus: Every passage.
        branches: The branches of a hybrid, by name.

    Example:
        def finds_refunds(context):
            if "refund-policy" in context.search("refund"):
                return Verdict("passed", "the policy is found by its subject")
            return Verdict("failed", '"refund" does not find refund-policy; check that it is indexed')
    """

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
        return prober.completed(response.hits)


UsersCheck = Callable[[HealthContext], Any]


def installed_names() -> list[str]:
    """The names of the checks that installed packages offer."""
    return [entry.name for entry in installed(_GROUP)]


def load_users_checks(settings: Settings, built_in: Collection[str], off: Collection[str]) -> dict[str, UsersCheck]:
    """The installed checks and those of [health] extra, by name. An installed one that is off is not even imported."""
    found = []
    for entry in installed(_GROUP):
        if entry.name in off:
            continue
        if entry.name in built_in:
            remedy = f'rename its entry point, or leave out both by adding "{entry.name}" to [health] off'
            raise DuplicateError(f"the installed health check {entry.value} has a built-in one's name; {remedy}")
        try:
            found.append((entry.name, guarded(f"cannot load the health check {entry.value}", entry.load)))
        except InputError as error:
            raise reworded(error, f'{error}; to leave it out, add "{entry.name}" to [health] off') from None
    for given in settings[EXTRA_CHECKS]:
        function = given
        if isinstance(given, Placed):
            with at(given.place):
                function = import_named(given.text, "the health check", settings.import_folders)
                _require_callable(function, given.text)
        if all(function is not other for _, other in found):
            found.append((getattr(function, "__name__", type(function).__name__), function))

    checks: dict[str, UsersCheck] = {}
    for name, function in found:
        _require_callable(function, name)
        if name in built_in:
            remedy = f'rename your function and, if it is to replace that one, add "{name}" to [health] off'
            raise DuplicateError(f"the health check {name!r} of [health] extra has a built-in one's name; {remedy}")
        if name in checks:
            raise DuplicateError(f"two health checks are called {name!r}; rename one function or entry point")
        checks[name] = function
    return checks


def findings_of(function: UsersCheck, retriever: Subject) -> Iterator[Verdict]:
    """The verdicts of a user's check. Raises CheckBroke if it breaks or says nothing, since it was asked for."""
    errors: list[str] = []
    given = 0
    try:
        for verdict in _verdicts(function(HealthContext(retriever.prober, errors))):
            given += 1
            yield verdict
    except (CheckBroke, KeyboardInterrupt, GeneratorExit):
        raise
    except NotChecked:
        if not errors:
            raise
    except InputError as error:
        raise CheckBroke(str(error)) from None
    except BaseException as error:
        # Not just Exception: a check that calls pytest.skip or sys.exit must not leave the run green.
        raise CheckBroke(f"the check raised {with_last_frames(error)}") from None
    if errors:
        raise CheckBroke(errors[0])
    if not given:
        raise CheckBroke('the check gave no verdict; return or yield one, such as Verdict("passed", "what was seen")')


def _require_callable(function: object, name: str) -> None:
    if not callable(function):
        raise UserCodeError(
            f"the health check {name} is {clip(repr(function), 40)}; name a function that takes a context"
        )
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise UserCodeError(f"the health check {name} is async; remove that, as context.search waits for any retriever")


def _verdicts(returned: object) -> Iterator[Verdict]:
    if returned is None:
        return
    items: Iterable[object] = [returned]
    if isinstance(returned, Iterable) and not isinstance(returned, str):
        items = returned
    for item in items:
        if not isinstance(item, Verdict):
            remedy = 'return or yield a Verdict, such as Verdict("failed", "what is wrong")'
            raise CheckBroke(f"the check gave {excerpt(repr(item), 60)}; {remedy}")
        data = as_json_holds(item.data)
        if hides_passages():
            # Nothing can tell whether the words of a user's check are a passage's.
            figures = {key: value for key, value in data.items() if isinstance(value, int | float)}
            yield Verdict(item.status, HIDDEN, figures)
        else:
            yield Verdict(item.status, item.message, data)
