"""rag-cases check."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from ..checks.forbidden import lacking_forbidden, misspelt_forbidden
from ..checks.leakage import Leakage
from ..checks.repair import stale_labels
from ..console.commands import say
from ..drafting.copying import is_copy
from ..errors import InputError
from ..evaluation.inputs import read_dataset
from ..evaluation.plan import make_plan
from ..formats.mapping.field_map import fields_from_flags
from ..formats.trec import read_run
from ..model.cases import Case
from ..model.dataset import Dataset
from ..model.verdicts import Kind, Status
from ..scoring.locating import Locator
from ..settings.discovery import find_suite
from ..settings.values import Settings
from ..text.wording import count, first_few, first_lines
from .repair import fix_stale, show_stale

_SHOWN = 20


def check(args: argparse.Namespace) -> int:
    """Validate cases, settings, corpus and term lists without retrieving.

    Exits with 1 for stale gold, a misspelt forbidden name or a leak.
    """
    settings = find_suite(args.cases, args.config).overlaid(fields=fields_from_flags(args.field, "--field"))
    settings = replace(settings, corpus=args.corpus or settings.corpus)
    if args.fix and settings.corpus is None:
        raise InputError("--fix needs the passages, to see where the gold has gone; give --corpus")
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
    sound = _gold_is_present(dataset, settings, args.fix)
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


def _gold_is_present(dataset: Dataset, settings: Settings, fix: bool) -> bool:
    if dataset.corpus is None:
        say("gold was not looked for, as no corpus was given")
        return True
    locator = Locator(dataset.corpus)
    _say_copied(dataset.cases, locator)
    folder = None
    if settings.corpus and settings.corpus.is_dir():
        folder = settings.corpus
    labels = stale_labels(dataset.cases, locator, folder)
    if labels and not fix:
        show_stale(labels, locator, settings)
        return False
    if labels and len(fix_stale(labels, locator, settings)) < len(labels):
        return False
    say(f"all gold is among the {count(len(dataset.corpus), 'passage')}")
    return True


def _say_copied(cases: Sequence[Case], locator: Locator) -> None:
    copied = [case.place for case in cases if _is_copied(case, locator)]
    if copied:
        what = f"in {len(copied):,} of {count(len(cases), 'case')} the query is copied from its gold"
        remedy = "any search by words finds those, so write them as a user would ask"
        say(f"advice: {what} ({first_few(copied)}); {remedy}")


def _is_copied(case: Case, locator: Locator) -> bool:
    for entry in case.relevant:
        if any(is_copy(case.query, passage.content) for passage in locator(entry)):
            return True
    return False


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
