"""The arguments of rag-cases label, and setting up its session.

The source is a file of queries, whose cases go to a suite's folder, or a suite, whose misses are reviewed in place.
Either way the retriever is made as a run would make it, so the person judges the hits that a run would get.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ...core.cases import DRAFTED, marker_name
from ...core.dataset import Dataset
from ...core.errors import ConflictError, InputError, MissingError, OverwriteError
from ...core.files import display_path
from ...core.wording import count
from ...evaluation.inputs import SystemMaker, read_dataset
from ...evaluation.results import errors_in
from ...evaluation.rules import stale_gold
from ...evaluation.runs import Run
from ...features.variants.rivals import rival_runs
from ...gold.locating import Locator
from ...readers.cases import check_passed
from ...readers.logs import is_labelled, read_log
from ...retrievers.cache import ResponseCache
from ...retrievers.systems import Variant
from ...settings.files import find_suite
from ...settings.values import FILE_NAME, Settings
from ..commands import (
    GATES_HINT,
    Commands,
    decoding_under,
    say,
    warn,
    write_out,
)
from ..suites import pytest_command, settings_of_folder, settings_text
from .api import LabellingApi
from .pool import Pool
from .server import PageServer
from .setting_up import add_shared_arguments, full_system, query_column, searched_corpus, under_flags
from .worklist import Task, Worklist

_DEFAULT_OUT = Path("rag")
_DEFAULT_DEPTH = 10
_BM25_ALONE = "There is no retriever, so the passages are BM25's alone and the labels may favour it; give --retriever."
_RETRIEVER_ALONE = (
    "There is no corpus, so the passages are the retriever's alone and the labels favour it; give --corpus."
)


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(label)
    source_help = (
        "a file of queries (one a line, or a log such as CSV or JSONL), or a suite whose misses are to be reviewed"
    )
    argument("source", type=Path, metavar="QUERIES_OR_SUITE", help=source_help)
    argument("--out", type=Path, metavar="DIR", help="for queries: the suite's folder (default rag)")
    argument("--origin", metavar="NAME", help="the origin of new cases, and of drafted ones that you accept")
    argument("--all", action="store_true", help="for a suite: take every case, not just the misses")
    argument("--cohort", metavar="NAME", help="for a suite: take every case of this origin or tag")
    argument.count("--depth", metavar="N", help="hits to ask each system for, and show (default: k, up to 10)")
    add_shared_arguments(argument)


def label(args: argparse.Namespace) -> int:
    """Label a file of queries, or review a suite's misses, on a page in your browser."""
    with PageServer(args.port, "page.html") as server, open_api(args) as api:
        worklist = api.worklist
        if not worklist.tasks:
            say("there is nothing to review; --all takes every case, and --cohort NAME some")
            return 0
        with suppress(KeyboardInterrupt):
            server.show(api.handle, api.pool.retrieve, open_browser=not args.no_browser)
    done = sum(map(worklist.is_done, worklist.tasks))
    say(f"{done:,} of {count(len(worklist.tasks), 'query')} done; the suite has {count(len(worklist.cases), 'case')}")
    if worklist.cases:
        say(f"run it: {api.command}")
        if "--rag-gate" in api.command:
            say(f"that bound is only an example; {GATES_HINT}")
    return 0


@contextmanager
def open_api(args: argparse.Namespace) -> Iterator[LabellingApi]:
    """The session that the flags ask for. Nothing is written until all of its input has been read."""
    folder = _folder_for_queries(args)
    if folder is None:
        stored = find_suite([args.source], args.config)
    else:
        stored = settings_of_folder(folder, args.config)
    with decoding_under(args, stored.encoding):
        settings = under_flags(stored, args)
        worklist = _worklist(args, settings, of_queries=folder is not None)
        wants_misses = folder is None and not args.all and not args.cohort
        dataset = read_dataset(settings.replace(queries=None), [task.case for task in worklist.tasks])
        # The page is no report, and is useless without the passages.
        hiding_secrets = settings.replace(passages_in_reports=True).hiding()
        with hiding_secrets, closing(SystemMaker(settings, dataset, ResponseCache(), sys.stderr)) as maker:
            variant = _tested_variant(maker, settings, of_suite=folder is None, needed=wants_misses)
            dataset = replace(dataset, corpus=searched_corpus(dataset, settings, variant))
            dataset.check_collections()
            if wants_misses and variant is not None:
                worklist.tasks = _misses(dataset, variant)
            if folder is not None and stored.file is not None and not stored.file.exists():
                write_out(folder, {FILE_NAME: settings_text(settings, folder)}, force=False)
                stored = settings
            notes = _notes(worklist, dataset, variant)
            for note in notes:
                warn(note)
            rivals = _rivals(settings, maker, Run(dataset, variant)) if variant else []
            pool = Pool(dataset.corpus, variant, args.depth or min(settings.k, _DEFAULT_DEPTH), rivals)
            command = pytest_command(folder or args.source, stored, settings, args.config)
            yield LabellingApi(worklist, pool, notes, command)


def _folder_for_queries(args: argparse.Namespace) -> Path | None:
    """The folder for the new cases; None if the source is a suite."""
    name = display_path(args.source)
    if args.source.is_dir() or (args.out is None and args.field is None and _is_a_cases_file(args)):
        if args.out or args.field:
            remedy = "--out and --field are for a file of queries"
            raise ConflictError(f"{name} is a suite, which is edited in place; {remedy}")
        if args.all and args.cohort:
            raise ConflictError("--all and --cohort both say which cases to take; give one")
        return None
    if args.all or args.cohort:
        raise ConflictError(f"{name} is read as a file of queries; --all and --cohort are for a suite")
    folder: Path = args.out or _DEFAULT_OUT
    return folder


def _is_a_cases_file(args: argparse.Namespace) -> bool:
    """Whether the source has gold. That decides which settings apply, so it is read in the encodings of either."""
    stored: dict[str, str] = {}
    for folder in (_DEFAULT_OUT, args.source.parent):
        if args.config or (folder / FILE_NAME).is_file():
            stored.update(settings_of_folder(folder, args.config).encoding)
    with decoding_under(args, stored):
        return is_labelled(args.source)


def _worklist(args: argparse.Namespace, settings: Settings, of_queries: bool) -> Worklist:
    """Every query of the log, or the suite's cases that may be wanted."""
    origin = None
    if args.origin is not None:
        origin = marker_name(args.origin, "origin")
    if of_queries:
        if any(args.source.resolve() == path.resolve() for path in settings.cases):
            raise OverwriteError(f"{display_path(args.source)} is where the cases would go; name another --out")
        queries, account = read_log(args.source, query_column(args.field), settings.passed)
        say(account)
        worklist = Worklist(settings.cases, settings.passed, origin)
        worklist.take_queries(queries)
        check_passed([*worklist.cases, *(query.case for query in queries)], settings.passed)
        return worklist
    worklist = Worklist(settings.cases, settings.passed, origin)
    cases = worklist.cases
    if not cases:
        raise MissingError(f"{display_path(args.source)} has no cases; to make some, name a file of queries")
    check_passed(cases, settings.passed)
    # Once the last draft is accepted the cohort is gone, which is no mistake of the user's.
    if args.cohort == DRAFTED:
        cases = [case for case in cases if case.has_origin_or_tag(DRAFTED)]
    elif args.cohort:
        cases = Dataset(cases).cohort(args.cohort)
    worklist.tasks = [Task(case) for case in cases]
    return worklist


def _notes(worklist: Worklist, dataset: Dataset, variant: Variant | None) -> list[str]:
    notes = []
    if variant is None:
        notes.append(_BM25_ALONE)
    if dataset.corpus is None:
        notes.append(_RETRIEVER_ALONE)
    has_drafts = any(task.case.origin == DRAFTED for task in worklist.tasks)
    has_queries = any(task.logged for task in worklist.tasks)
    if worklist.origin is None and has_drafts:
        notes.append(f"With no --origin, drafts that you accept stay {DRAFTED}.")
    if worklist.origin is not None and worklist.tasks and not has_drafts and not has_queries:
        notes.append("--origin is for new and drafted cases, so these keep their own.")
    return notes


def _tested_variant(maker: SystemMaker, settings: Settings, of_suite: bool, needed: bool) -> Variant | None:
    """The full system; None if only BM25 is pooled. A stored run has nothing for new queries."""
    if settings.retriever or settings.index or (settings.run and of_suite):
        return full_system(maker, settings)
    if settings.corpus is None:
        raise MissingError("there are no passages to label; give --corpus PATH, and --retriever MODULE:NAME")
    if not of_suite:
        return None
    say("the settings name no retriever, so the reference retriever is asked, as by pytest; --retriever names yours")
    try:
        return full_system(maker, settings)
    except InputError as error:
        if needed:
            raise
        warn(error)
        return None


def _rivals(settings: Settings, maker: SystemMaker, full: Run) -> list[Run]:
    """The runs of the settings' rivals. A person can label without them, and is told if they cannot be had."""
    try:
        return list(rival_runs(settings, maker, full).values())
    except InputError as error:
        warn(f"the rivals' hits are not shown, so the labels may favour the retriever: {error}")
        return []


def _misses(dataset: Dataset, variant: Variant) -> list[Task]:
    """The tasks of the cases that would fail a run: for a miss, an error or a stale label."""
    run = Run(dataset, variant)
    results = list(run)
    say(f"{count(sum(result.missed for result in results), 'miss')} in {count(len(results), 'case')} at k={run.k}")
    errors = errors_in(results)
    if errors:
        warn(errors)
    stale = set()
    if dataset.corpus is not None:
        locator = Locator(dataset.corpus)
        stale = {case.id for case in dataset.cases if stale_gold(case, locator)}
    if stale:
        say(f"{count(len(stale), 'case')} with a stale label")
    return [Task(result.case) for result in results if result.missed or result.error or result.case.id in stale]
