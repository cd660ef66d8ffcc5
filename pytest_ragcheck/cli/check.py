"""rag-cases check."""

import argparse
from dataclasses import replace

from ..checks.cases import stale_gold
from ..checks.forbidden import lacking_forbidden, misspelt_forbidden
from ..checks.leakage import Leakage
from ..console.commands import say
from ..evaluation.inputs import read_dataset
from ..evaluation.plan import make_plan
from ..formats.trec import read_run
from ..model.dataset import Dataset
from ..model.verdicts import Kind, Status
from ..scoring.locating import Locator
from ..scoring.stale import describe_stale
from ..settings.discovery import find_suite
from ..text.wording import as_lines, count, first_lines

_SHOWN = 20


def check(args: argparse.Namespace) -> int:
    """Validate cases, settings, corpus and term lists without retrieving.

    Exits with 1 for stale gold, a misspelt forbidden name or a leak.
    """
    settings = find_suite(args.cases, args.config)
    settings = replace(settings, corpus=args.corpus or settings.corpus)
    dataset = read_dataset(settings)
    if dataset.corpus is not None:
        dataset = replace(dataset, corpus=dataset.corpus.split(settings.partition))
    if settings.run:
        read_run(settings.run)
    plan = make_plan(settings, dataset)
    if not settings.index:
        # An index has collections of its own, which only the retriever can read.
        dataset.check_collections()
    sizes = ", ".join(f"{origin} {len(dataset.cohort(origin)):,}" for origin in dataset.origins)
    gates = sum(each.kind is Kind.GATE for each in plan.checks)
    say(f"{count(len(dataset.cases), 'case')} ({sizes}) and {count(gates, 'gate')} are well formed")
    sound = _gold_is_present(dataset)
    if not _forbidden_is_sound(dataset):
        sound = False
    leakage = Leakage(dataset, settings.leakage)
    for each in plan.checks:
        if each.kind is Kind.LEAKAGE:
            verdict = leakage.check(each.cohort)
            say(verdict.message)
            if verdict.status is Status.FAILED:
                sound = False
    return 0 if sound else 1


def _gold_is_present(dataset: Dataset) -> bool:
    if dataset.corpus is None:
        say("gold was not looked for, as no corpus was given")
        return True
    locator = Locator(dataset.corpus)
    stale: list[str] = []
    for case in dataset.cases:
        for entry in stale_gold(case, locator):
            # To describe an entry is slow.
            described = describe_stale(entry, locator) if len(stale) < _SHOWN else entry
            stale.append(f"{case.place}: stale label: the corpus lacks {described}")
    if stale:
        say(as_lines(first_lines(stale, _SHOWN)))
        return False
    say(f"all gold is among the {count(len(dataset.corpus), 'passage')}")
    return True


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
