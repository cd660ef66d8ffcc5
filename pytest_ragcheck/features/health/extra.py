"""Health checks that are not ours: those of [health] extra, and those of installed packages."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from ...core.errors import InputError, at
from ...core.extensions import guarded, import_named, installed, with_last_frames
from ...core.redaction import hides_passages
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import HIDDEN, clip, excerpt
from ...report.json_writing import as_json_holds
from ...settings.values import Placed, Settings
from . import EXTRA_CHECKS
from .context import HealthContext
from .prober import Prober
from .probes import CheckBroke

GROUP = "pytest_ragcheck.health_checks"

UsersCheck = Callable[[HealthContext], Any]


def installed_names() -> list[str]:
    """The names of the checks that installed packages offer."""
    return [entry.name for entry in installed(GROUP)]


def load_users_checks(settings: Settings, built_in: Collection[str], off: Collection[str]) -> dict[str, UsersCheck]:
    """Each check by its name. An installed check that is turned off is not even imported."""
    found = []
    for entry in installed(GROUP):
        if entry.name not in off:
            try:
                found.append((entry.name, guarded(f"cannot load the health check {entry.value}", entry.load)))
            except InputError as error:
                raise InputError(f'{error}; to leave it out, add "{entry.name}" to [health] off') from None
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
        if name in checks or name in built_in:
            raise InputError(f"two health checks are called {name!r}; rename one function or entry point")
        checks[name] = function
    return checks


def _require_callable(function: object, name: str) -> None:
    if not callable(function):
        raise InputError(f"the health check {name} is {clip(repr(function), 40)}; name a function that takes a context")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise InputError(f"the health check {name} is async; remove that, as context.search waits for any retriever")


def findings_of(function: UsersCheck, prober: Prober) -> Iterator[Verdict]:
    """The verdicts of a user's check. Raises CheckBroke if it breaks or says nothing, since it was asked for."""
    errors: list[str] = []
    given = 0
    try:
        for verdict in _verdicts(function(HealthContext(prober, errors))):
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


def _verdicts(returned: object) -> Iterator[Verdict]:
    if returned is None:
        return
    items: Iterable[object] = [returned]
    if isinstance(returned, Iterable) and not isinstance(returned, str):
        items = returned
    for item in items:
        if not isinstance(item, Verdict):
            remedy = 'return or yield a Verdict, such as Verdict("failed", "what is wrong")'
            raise InputError(f"the check gave {excerpt(repr(item), 60)}; {remedy}")
        data = as_json_holds(item.data)
        if hides_passages():
            # Nothing can tell whether the words of a user's check are a passage's.
            figures = {key: value for key, value in data.items() if isinstance(value, int | float)}
            yield Verdict(item.status, HIDDEN, figures)
        else:
            yield Verdict(item.status, item.message, data)
