"""rag-cases check: all that can be known of a suite without calling its retriever.

Stale labels, misspelt forbidden names and leaks fail it. Remarks on the suite's quality do not.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.cases import Case
from ..core.dataset import Dataset
from ..core.errors import MissingError
from ..core.verdicts import Status
from ..core.wording import clip, count, first_few, first_lines
from ..evaluation.inputs import read_dataset
from ..evaluation.plan import make_plan
from ..evaluation.rules import lacking_forbidden, misspelt_forbidden
from ..features.gates import GATE
from ..features.leakage import LEAKAGE
from ..features.leakage.feature import Leaks
from ..features.suite_quality.copies import copied_cases
from ..features.suite_quality.coverage import coverage_of
from ..features.suite_quality.feature import copies_advice, repeats_advice
from ..features.suite_quality.repeats import sets_of_repeats
from ..features.suite_quality.report import coverage_table
from ..features.suite_quality.solved import solved_without_a_run
from ..gold.locating import Locator
from ..report.tables import aligned
from ..retrievers.cache import ResponseCache
from ..retrievers.loading import stored_run
from ..settings.files import find_suite
from ..settings.values import Settings
from .commands import (
    CASES_HELP,
    Commands,
    decoding_under,
    map_settings,
    passage_paths,
    say,
)
from .repair.stale import check_labels

_SHOWN = 20
_SHOWN_ADVICE = 10


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(check)
    argument("cases", type=Path, nargs="+", metavar="CASES", help=CASES_HELP)
    argument("--config", type=Path, metavar="FILE", help="the settings (default: ragcheck.toml beside the cases)")
    argument.cases_flags()
    argument("--fix", action="store_true", help="rewrite the stale labels whose repair is certain")
    argument.corpus_flags()


def check(args: argparse.Namespace) -> int:
    """Validate cases, settings, corpus and term lists without retrieving.

    Exits with 1 for stale gold, a misspelt forbidden name or a leak.
    """
    settings = find_suite(args.cases, args.config).overlaid(**map_settings(args))
    settings = settings.overlaid(corpus=args.corpus or settings.corpus, passages=passage_paths(args))
    if args.fix and settings.corpus is None:
        raise MissingError("--fix needs the passages, to see where the gold has gone; give --corpus")
    with settings.hiding(), decoding_under(args, settings.encoding):
        return _check(settings, args.fix)


def _check(settings: Settings, fix: bool) -> int:
    dataset = read_dataset(settings)
    if dataset.corpus is not None:
        dataset = replace(dataset, corpus=dataset.corpus.split(settings.partition))
    if settings.run:
        stored_run(settings.run, ResponseCache(), dataset, settings.hits)
    plan = make_plan(settings, dataset)
    if not settings.index:
        # An index has collections of its own, which only the retriever can read.
        dataset.check_collections()
    sizes = ", ".join(f"{origin} {len(dataset.cohort(origin)):,}" for origin in dataset.origins)
    gates = sum(each.kind is GATE for each in plan.checks)
    say(f"{count(len(dataset.cases), 'case')} ({sizes}) and {count(gates, 'gate')} are well formed")
    locator = None
    sound = True
    if dataset.corpus is None:
        say("gold was not looked for, as no corpus was given")
    else:
        locator = Locator(dataset.corpus)
        sound = check_labels(dataset.cases, locator, settings, fix)
        if sound:
            say(f"all gold is among the {count(len(locator.corpus), 'passage')}")
        elif shrinkage := plan.shrinkage(dataset.corpus):
            say(shrinkage)
    if not _forbidden_is_sound(dataset):
        sound = False
    leaks = Leaks(settings, dataset)
    for each in plan.checks:
        if each.kind is LEAKAGE:
            verdict = leaks.check(each.cohort)
            say(verdict.message)
            if verdict.status is Status.FAILED:
                sound = False
    if fix:
        # The gold that was repaired reaches its passages again.
        dataset = read_dataset(settings, corpus=dataset.corpus)
    _advise(dataset.cases, locator, settings.k)
    return 0 if sound else 1


def _advise(cases: Sequence[Case], locator: Locator | None, k: int) -> None:
    """Print which cases make the suite too easy, and which parts of the corpus have no gold."""
    sets = sets_of_repeats(cases)
    if sets:
        say(repeats_advice(sets, len(cases)))
        for line in first_lines(map(_set_line, sets), _SHOWN_ADVICE):
            say(f"  {line}")
    copied = [case.place for case in copied_cases(cases, locator)]
    if copied:
        say(copies_advice(copied, len(cases)))
    if locator is None:
        return
    solved = solved_without_a_run(cases, locator.corpus, k)
    if solved:
        say(solved)
    coverage = coverage_of(cases, locator)
    unreached = coverage_table(coverage, _SHOWN_ADVICE)
    if unreached is None:
        say(f"gold is in every {coverage.by}")
        return
    for line in [f"{unreached.title}:", *aligned(unreached.rows), *unreached.notes]:
        say(line)


def _set_line(members: Sequence[Case]) -> str:
    return f'"{clip(members[0].query, 60)}": {first_few((case.place for case in members), 5)}'


def _forbidden_is_sound(dataset: Dataset) -> bool:
    cases = [case for case in dataset.cases if case.forbidden]
    if not cases:
        return True
    if dataset.corpus is None:
        say(f"the forbidden names of {count(len(cases), 'case')} were not looked for, as no corpus was given")
        return True
    misspelt = []
    for case in cases:
        for failure in misspelt_forbidden(case, dataset.corpus):
            misspelt.append(f"{case.place}: {failure}")
    for line in [*first_lines(misspelt, _SHOWN), *lacking_forbidden(cases, dataset.corpus)]:
        say(line)
    return not misspelt
