"""The arguments of rag-cases decide, its two systems, and who labels: a person on the page, or the user's function."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.cases import DEFAULT_ORIGIN, marker_name
from ...core.dataset import Dataset
from ...core.errors import BadValueError, ConflictError, MissingError, OverwriteError, ReplyError, UnknownNameError
from ...core.extensions import guarded, import_named
from ...core.files import display_path, shell_path
from ...core.hits import Hit
from ...core.progress import Progress
from ...core.wording import count, excerpt, first_few
from ...evaluation.inputs import SystemMaker, read_dataset
from ...evaluation.runs import Run
from ...features.queries.asking import answers
from ...features.variants import SYSTEMS
from ...features.variants.fit import why_asked_otherwise
from ...features.variants.rivals import rival_runs
from ...features.variants.settings import parse_systems
from ...readers.field_paths import HIT_KEYS, paths_from_flags
from ...readers.logs import read_log
from ...retrievers.cache import ResponseCache
from ...retrievers.loading import awaited
from ...settings.parsing import Given, Source
from ...settings.values import FILE_NAME, Settings
from ..commands import Commands, decoding_under, say, write_out
from ..label.server import PageServer
from ..label.setting_up import add_shared_arguments, full_system, query_column, searched_corpus, under_flags
from ..suites import settings_of_folder, settings_text
from . import keeping
from .decision import CURRENT, Decision
from .disputes import Disputes, find_disputes
from .page import handle

# The origin of cases whose gold a function of the user's chose.
JUDGED = "judge_labelled"
_DEFAULT_OUT = Path("decision")
_MARGIN = 0.05
_MOST_LABELS = 20_000


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(decide)
    argument(
        "source", type=Path, metavar="QUERIES", help="a file of queries: one a line, or a log such as CSV or JSONL"
    )
    system_help = "the other system: module:name, a URL or a stored run; or just the NAME of one in the settings"
    argument("--system", action="append", default=[], metavar="NAME=MODULE:NAME|URL|FILE", help=system_help)
    argument("--run", dest="stored", metavar="FILE", help="a stored run of the current system, in place of --retriever")
    argument("--judge", metavar="MODULE:NAME", help="a function from a query and a Hit to true or false, which labels")
    argument("--out", type=Path, default=_DEFAULT_OUT, metavar="DIR", help="for the labels (default decision)")
    argument("--origin", metavar="NAME", help="the origin of the cases that your labels make")
    argument(
        "--margin", default=_MARGIN, metavar="X", help=f"a difference in DCG that is no matter (default {_MARGIN})"
    )
    most_help = f"stop undecided after so many labels (default {_MOST_LABELS})"
    argument.count("--max-labels", default=_MOST_LABELS, metavar="N", help=most_help)
    argument("--seed", type=int, default=0, metavar="S", help="draws the order of the passages (default 0)")
    argument.count(
        "--concurrency", metavar="N", help="searches in flight at once (default: that of the settings, or 1)"
    )
    argument("--json", action="store_true", help="print the result as JSON, and all else on standard error")
    add_shared_arguments(argument)


def decide(args: argparse.Namespace) -> int:
    """Find out which of two systems is better on a log of queries, by labelling only what they disagree on."""
    tell = partial(say, stream=sys.stderr if args.json else sys.stdout)
    origin = _origin(args)
    margin = Given(str(args.margin), "--margin", Source(is_flag=True)).number()
    labels = keeping.Labels(args.out, f"judge {args.judge}" if args.judge else "person")
    with _settings(args) as (settings, is_new):
        judge = args.judge and import_named(args.judge, "the judge", settings.import_folders)
        (rival,) = settings[SYSTEMS]
        disputes = _disputes(args, settings, tell)
        decision = Decision(disputes, labels, rival, settings.k, margin)
        if decision.test.labels:
            tell(f"going on from {count(decision.test.labels, 'label')} in {display_path(labels.path)}")
        if not judge and any(not each.hit.text for each in disputes.drawn):
            raise MissingError(
                "some hits have no text to show; return it, name it with --hit text=PATH, or give --corpus"
            )
        if is_new and decision.pending:
            write_out(args.out, {FILE_NAME: settings_text(settings, args.out)}, force=False, tell=tell)
        try:
            with suppress(KeyboardInterrupt):
                if judge:
                    _ask_judge(judge, args.judge, decision)
                elif decision.pending:
                    with PageServer(args.port, "decide.html") as server:
                        server.show(partial(handle, decision), open_browser=not args.no_browser, is_quiet=args.json)
        finally:
            written = keeping.write_cases(settings.cases, settings.passed, disputes.drawn, labels, origin)
        for line in decision.lines():
            tell(line)
    if judge:
        tell(f"the labels are those of the judge {args.judge}, and no person's")
    if decision.outcome == "undecided":
        tell("to go on, run the same command again" if decision.pending else "to go on, raise --max-labels")
    if written:
        what = f"{count(written, 'case')} of the origin {origin} in {display_path(settings.cases[0])}"
        tell(f"wrote {what}; their gold lacks what both systems return, so review them before you gate on them:")
        tell(f"  rag-cases label {shell_path(args.out)} --all")
    if args.json:
        print(json.dumps(decision.to_json() | {"judge": args.judge}))
    return 0


def _origin(args: argparse.Namespace) -> str:
    if args.judge and args.origin:
        raise ConflictError(f"cases that a judge labels always have the origin {JUDGED}; drop --origin")
    return JUDGED if args.judge else marker_name(args.origin or DEFAULT_ORIGIN, "origin")


@contextmanager
def _settings(args: argparse.Namespace) -> Iterator[tuple[Settings, bool]]:
    """The settings with one rival, and whether the folder has none yet. They rule all output while the block runs."""
    stored = settings_of_folder(args.out, args.config)
    with decoding_under(args, stored.encoding):
        settings = under_flags(stored, args, run=args.stored, concurrency=args.concurrency)
        names = [text.partition("=")[0].strip() for text in args.system] or list(settings[SYSTEMS])
        if len(names) != 1:
            raise MissingError("a decision is between the current system and one other; give --system NAME=... once")
        (name,) = names
        if name == CURRENT:
            raise BadValueError(f"{CURRENT} is what the result calls the retriever; give the system another name")
        if args.system and "=" in args.system[0]:
            rival = parse_systems(Given(args.system, "--system", Source(is_flag=True)))[name]
            hits = paths_from_flags(args.hit, "--hit", HIT_KEYS)
            settings = settings.overlaid(systems={name: rival._replace(hits=hits)})
        if name not in settings[SYSTEMS]:
            known = f"the settings have {first_few(settings[SYSTEMS]) or 'none'}"
            raise UnknownNameError(f"there is no system {name!r}, and {known}; give --system NAME=module:name or a URL")
        if not (settings.retriever or settings.run or settings.index):
            raise MissingError("there is no current system; give --retriever MODULE:NAME or a URL, or --run FILE")
        if args.source.resolve() in [path.resolve() for path in (*settings.cases, args.out / keeping.FILE_NAME)]:
            raise OverwriteError(f"{display_path(args.source)} is where the labels would go; name another --out")
        # The page is no report, and is useless without the passages.
        shown = settings.passages_in_reports or not args.judge
        # New cases are not reviewed, so they stay in the folder, whatever files --config names.
        own = [path for path in settings.cases if path.resolve().is_relative_to(args.out.resolve())]
        cases = tuple(own or [args.out / "cases.jsonl"])
        systems = {name: settings[SYSTEMS][name]}
        settings = settings.replace(systems=systems, cases=cases, passages_in_reports=shown, queries=None)
        with settings.hiding():
            yield settings, not (args.out / FILE_NAME).exists()


def _disputes(args: argparse.Namespace, settings: Settings, tell: Callable[[str], None]) -> Disputes:
    log = read_log(args.source, query_column(args.field), settings.passed)
    tell(log.account)
    dataset = Dataset((), read_dataset(settings, cases=()).corpus, log=log)
    with closing(SystemMaker(settings, dataset, ResponseCache(), sys.stderr)) as maker:
        variant = full_system(maker, settings)
        current = Run(Dataset((), searched_corpus(dataset, settings, variant)), variant)
        ((name, rival),) = rival_runs(settings, maker, current).items()
        tell(f"the current system is {variant.system.profile.name}, and {name} is {rival.variant.system.profile.name}")
        if obstacle := why_asked_otherwise(current, rival, [logged.case for logged in log.queries]):
            raise ConflictError(f"{name} cannot be compared with the current system: {obstacle}")
        disputes = find_disputes(answers([current, rival], log.queries), args.seed, args.max_labels)
        if fault := maker.end_services():
            raise ReplyError(fault)
    return disputes


def _ask_judge(judge: Callable[..., Any], name: str, decision: Decision) -> None:
    def ask(query: str, hit: Hit) -> Any:
        return awaited(judge(query, hit))

    with Progress("judging, at the most", len(decision.disputes.drawn), "labels", sys.stderr) as progress:
        while dispute := decision.pending:
            query = dispute.logged.case.query
            failure = f'the judge {name} failed on "{excerpt(query, 60)}"'
            answer = guarded(failure, partial(ask, query, dispute.hit), "it is called as judge(query, hit)")
            if not isinstance(answer, int | np.bool_ | np.integer) or answer not in (0, 1):
                raise ReplyError(f"the judge {name} returned {excerpt(repr(answer), 40)}; return True or False")
            decision.label(bool(answer))
            progress.advance()
