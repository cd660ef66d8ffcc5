"""The steps of a pasted test, taken again."""

from ...core.corpus import Corpus
from ...core.errors import MissingError, UnknownNameError, suggest
from ...core.wording import as_lines, printable
from ...settings.values import Settings
from .feature import lines_of
from .indexes import IndexClass, Stop
from .steps import from_json, paragraphs_named
from .texts import texts_of
from .trials import Trials


def fault_in(written: object, check: str, settings: Settings, corpus: Corpus | None) -> str | None:
    """What the check of this name finds wrong with the steps, if anything."""
    kind = IndexClass(settings)
    trials = Trials(kind, texts_of(corpus, paragraphs_named(written)))
    judges = {"steps": trials.by_invariants, "health": trials.by_health_checks}
    if check not in judges:
        raise UnknownNameError(f"there is no lifecycle check {check!r}; {suggest(check, judges)}")
    steps = from_json(written, trials.texts, kind.is_scoped)
    if any(step.call == "reopen" for step in steps) and not kind.has("reopen"):
        raise MissingError(f"a step reopens the index, and {kind.name} has no reopen()")
    try:
        failure = judges[check](steps)
    except Stop as reason:
        return printable(str(reason))
    return None if failure is None else printable(as_lines(lines_of(failure)))
