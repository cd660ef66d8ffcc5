"""The two lifecycle checks, and the verdict of each: what was tried, or the fewest steps to a fault."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec

from ...core.dataset import Dataset
from ...core.errors import ConflictError, UnavailableError
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import as_lines, count
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature
from ...evaluation.inputs import SystemMaker
from ...settings.values import Settings
from ..health import LANCEDB, SOURCES
from . import LIFECYCLE, SEED, STEPS
from .indexes import WHOLE, Failure, IndexClass, Stop, Symptom, name_of
from .pasting import test_to_paste
from .report import BEFORE_TEST
from .shrinking import fewer_documents, fewer_paragraphs, fewer_steps, shrink
from .steps import Change, Steps, as_json, in_words
from .texts import texts_of
from .trials import Trials

_Judge = Callable[[Trials, Steps, float], Failure | None]

# Elasticsearch and OpenSearch show a write within a second.
_PAUSE = 1.5
# The share of excused searches from which the verdict tells of them.
_MANY = 0.05


class Lifecycle(Feature):
    """`steps` searches after every step of many sequences. `health` runs the health checks at the end of one."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        if find_spec("hypothesis") is None:
            raise UnavailableError("--rag-lifecycle needs Hypothesis; install pytest-ragcheck[hypothesis]")
        self._settings = settings
        self._corpus = dataset.corpus
        self.subject = name_of(settings)
        self.checks = [
            Check(LIFECYCLE, "steps", partial(self._verdict, _check_steps)),
            Check(LIFECYCLE, "health", partial(self._verdict, _check_health)),
        ]

    def load(self, maker: SystemMaker, object_is_tested: bool) -> None:
        """Import the class."""
        self._kind = IndexClass(self._settings)

    def validate(self, evaluation: Evaluation) -> None:
        """Refuse the settings that only a retriever's own health checks would use, if there is none."""
        for setting, _ in self._settings.non_empty() if evaluation.plan.alone else ():
            if setting in (LANCEDB, SOURCES, Settings.scheduler) or setting.reference_only:
                remedy = "drop it, or also give --rag-retriever or --rag-cases"
                raise ConflictError(f"{setting.key} is not used by the lifecycle checks, which run alone; {remedy}")

    def _verdict(self, make: Callable[[Trials], Verdict], evaluation: Evaluation) -> Verdict:
        try:
            return make(Trials(self._kind, texts_of(self._corpus)))
        except Stop as reason:
            return Verdict(Status.FAILED, str(reason))


def _check_steps(trials: Trials) -> Verdict:
    from .sequences import sequences

    kind = trials.kind
    settings = kind.settings
    searches_before = kind.searches
    drawn = sequences(trials.texts, kind.is_scoped, kind.has("reopen"), settings[STEPS], settings[SEED])

    def failure_in(some: Steps) -> Failure | None:
        # A pasted test starts with no allowances either.
        return Trials(kind, trials.texts).by_invariants(some)

    for steps in drawn:
        if failure := trials.by_invariants(steps):
            failure = shrink(failure, failure_in, [fewer_steps, fewer_documents, fewer_paragraphs])
            return _failed(failure, trials, Trials.by_invariants)

    taken = sum(map(len, drawn))
    searches = kind.searches - searches_before
    tried = {str(change): trials.changes[change] for change in Change}
    source = "built-in text" if trials.texts.is_built_in else "text from the corpus"
    missing = _missing(trials)
    lines = [
        f"{count(taken, 'step')} in {count(len(drawn), 'sequence')} on {source}, with {count(searches, 'search')} "
        f"(seed {settings[SEED]}); {trials.compared} ended in a comparison with new indexes",
        ", ".join(f"{change} {number}" for change, number in tried.items() if number),
        *(f"not checked: {part}" for part in missing),
    ]
    data = {"tried": tried, "steps_tried": taken, "sequences": len(drawn), "searches": searches, "seed": settings[SEED]}
    return Verdict(Status.PASSED, as_lines(lines), data | ({"missing": missing} if missing else {}))


def _missing(trials: Trials) -> list[str]:
    """The parts of the check that were not made, each with what would make it."""
    kind = trials.kind
    missing = []
    untried = [change for change in Change if not trials.changes[change]]
    if not kind.is_scoped:
        untried.remove(Change.MOVE)
        missing.append("scopes, since search takes no scope")
    if not kind.has("reopen"):
        untried.remove(Change.REOPEN)
        missing.append("reopening, since the class has no reopen()")
    if untried:
        missing.append(f"{', '.join(untried)}; raise --rag-lifecycle-steps")
    if not trials.compared:
        missing.append("rankings against a new index, which needs words that only one paragraph has")
    for branch, excused in sorted(trials.allowed.excused.items()):
        searched = trials.allowed.searched[branch]
        if excused >= _MANY * searched:
            where = "" if branch == WHOLE else f" on the {branch} branch"
            why = "a new index does not put them first for their own words either"
            missing.append(f"the loss of {excused:,} of {count(searched, 'paragraph')}{where}, since {why}")
    return missing


def _check_health(trials: Trials) -> Verdict:
    from .sequences import Script, with_a_large_batch

    kind = trials.kind
    steps = with_a_large_batch(Script(trials.texts, kind.is_scoped, kind.has("reopen")), trials.texts)
    steps = steps[: kind.settings[STEPS]]

    def failure_in(some: Steps) -> Failure | None:
        # The checks are statistical, so they are never run on less than the large batch.
        return trials.by_health_checks(some) if some[0] == steps[0] else None

    if failure := failure_in(steps):
        return _failed(shrink(failure, failure_in, [fewer_steps]), trials, Trials.by_health_checks)
    made = {name: verdict for name, verdict in trials.health.items() if verdict.status is not Status.NOT_CHECKED}
    if not made:
        raise NotChecked("every health check is turned off")
    lines = [f"{count(len(made), 'health check')} pass after {count(len(steps), 'step')}: {', '.join(made)}"]
    for name, verdict in made.items():
        if verdict.status is Status.ADVISORY:
            first_line = verdict.message.partition("\n")[0]
            lines.append(f"advisory: {name}: {first_line}")
    statuses = {name: str(verdict.status) for name, verdict in trials.health.items()}
    return Verdict(Status.PASSED, as_lines(lines), {"health": statuses})


def _failed(failure: Failure, trials: Trials, judge: _Judge) -> Verdict:
    """A failure as a verdict: what happened, the steps in words, the evidence, and a test to paste."""
    lines = [*lines_of(failure), *_if_it_is_timing(failure, trials, judge)]
    steps = [as_json(step, trials.texts) for step in failure.steps]
    test = test_to_paste(trials, steps, judge is Trials.by_health_checks)
    data = {"symptom": str(failure.symptom), "steps": steps, "test": test}
    return Verdict(Status.FAILED, f"{as_lines(lines)}\n{BEFORE_TEST}\n{test}", data)


def lines_of(failure: Failure) -> list[str]:
    """What happened, after which steps, and the evidence."""
    what, *evidence = failure.lines
    steps = [f"{number}. {phrase}" for number, phrase in enumerate(in_words(failure.steps), 1)]
    return [f"after {count(len(steps), 'step')}, {what}", *steps, *evidence]


def _if_it_is_timing(failure: Failure, trials: Trials, judge: _Judge) -> Sequence[str]:
    """A store that is eventually consistent fails like a broken one. Waiting tells them apart."""
    if failure.symptom is Symptom.ERROR:
        return []
    again = judge(Trials(trials.kind, trials.texts), failure.steps, _PAUSE)
    if again is not None and again.symptom is failure.symptom:
        return []
    remedy = "give the class a settle() that returns once they are"
    if trials.kind.has("settle"):
        remedy = "settle() must not return before they are"
    return [f"this did not happen again after a wait of {_PAUSE} s; if writes take time to be visible, {remedy}"]
