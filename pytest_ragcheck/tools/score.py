"""rag-cases score: the measures of a TREC run, against a suite or a qrels file.

It checks no gate, and reads the corpus only if some gold or some measure needs the passages' text.
"""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.cases import ALL, Case, Gold
from ..core.corpus import Corpus
from ..core.dataset import Dataset
from ..core.errors import ConflictError, MissingError
from ..core.wording import first_lines, one_line
from ..evaluation.inputs import load_tokenizer
from ..evaluation.results import Result
from ..evaluation.runs import ignoring_own_ids, is_other_than_its_gold, own_id_notes
from ..gold.matching import Judged
from ..measures.measures import ABSTAIN, Measure, means, parse_measure, reported_measures
from ..measures.tokens import ESTIMATE, Tokenizer
from ..readers.case_files import read_cases
from ..readers.sources import holds_cases
from ..readers.trec import read_qrels
from ..readers.values import MAX_K, as_k
from ..report.tables import aligned, key_measures
from ..retrievers.cache import ResponseCache
from ..retrievers.loading import load_corpus, stored_run
from ..retrievers.stored import StoredSystem
from ..settings.files import find_suite
from ..settings.values import Settings
from .commands import (
    CASES_HELP,
    CORPUS_HELP,
    Commands,
    decoding_under,
    map_settings,
    passage_paths,
    say,
)


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(score)
    argument("cases", type=Path, metavar="CASES", help=f"{CASES_HELP}, or a qrels file")
    argument("run_file", type=Path, metavar="RUN", help="a stored run: TREC, or JSONL")
    argument.cases_flags()
    argument("-m", "--measure", action="append", metavar="NAME", help="such as nDCG@10; repeatable")
    argument.count("-k", "--k", help="hits to read (default: the largest cutoff, else the settings' k)")
    argument.corpus_flags(f"{CORPUS_HELP}, for doc and quote gold")
    argument("--ignore-identical-ids", action="store_true", help="drop a hit that has its case's id, as BEIR does")
    argument("--json", action="store_true", help="print JSON")


def score(args: argparse.Namespace) -> int:
    """Score a stored run without pytest. A case that it lacks counts as 0, and makes the exit code 1."""
    suite = find_suite([args.cases])
    with decoding_under(args, suite.encoding):
        return _score(args, suite)


def _score(args: argparse.Namespace, suite: Settings) -> int:
    if args.k:
        as_k(args.k, "-k")
    settings, cases = _read_suite(args.cases, suite, map_settings(args))
    settings = settings.overlaid(passages=passage_paths(args))
    measures = [parse_measure(name, args.k or MAX_K) for name in args.measure or ()]
    ranks = [measure.cutoff for measure in measures if measure != ABSTAIN and not measure.is_budget]
    if len(ranks) < len(measures):
        ranks.append(settings.k)
    k = args.k or max(ranks, default=settings.k)
    if not measures and args.json:
        measures = reported_measures(k)
    elif not measures:
        measures = [parse_measure(name, k) for name in key_measures(k)]
    if ABSTAIN in measures:
        raise ConflictError(
            f"only cases with gold are scored here; drop {ABSTAIN}, or gate it with pytest --rag-run on a JSONL run"
        )
    tokenizer = None
    if any(measure.needs_tokens for measure in measures):
        tokenizer = load_tokenizer(settings)
    corpus = None
    source = args.corpus or settings.corpus
    # Gold ids need no corpus, which may be slow to read.
    if source and (tokenizer or not all(entry.id for case in cases for entry in case.gold)):
        corpus = load_corpus(source, settings.import_folders, settings.passages)
    stored = stored_run(args.run_file, ResponseCache(), Dataset(cases, corpus), settings.hits)
    notes = []
    if args.ignore_identical_ids or settings.ignore_identical_ids:
        cases = ignoring_own_ids(cases, True)
    elif settings.ignore_identical_ids is None:
        own = [case.id for case in cases if stored.has_own_id(case, k) and is_other_than_its_gold(case)]
        notes = own_id_notes(own, "--ignore-identical-ids")
    judged, errors = _judge(cases, stored, k, corpus, tokenizer)
    if tokenizer and any(ranking.tokens is None for ranking in judged.values()):
        raise MissingError("tokens are counted in the hits' text; give --corpus, with every passage that the run names")
    dataset = Dataset([case for case in cases if not case.unanswerable])
    cohorts = {}
    for name in dataset.cohort_names:
        if dataset.cohort(name):
            cohorts[name] = [judged[case.id] for case in dataset.cohort(name)]
    if args.json:
        say(json.dumps({"k": k, "errors": len(errors), "cohorts": _as_json(cohorts, measures)}, indent=1))
    else:
        say(_as_table(cohorts, measures))
    for line in (*map(one_line, notes), *first_lines(errors)):
        say(line, sys.stderr)
    return 1 if errors else 0


def _read_suite(path: Path, suite: Settings, flags: dict[str, Any]) -> tuple[Settings, Sequence[Case]]:
    if path.is_file() and not flags["fields"] and not holds_cases(path):
        cases = []
        for id, grades in read_qrels(path).items():
            cases.append(Case(id, id, tuple(Gold(doc, grade=grade) for doc, grade in grades.items())))
        return Settings(), cases
    settings = suite.overlaid(**flags)
    return settings, read_cases(settings.cases, settings.case_map)


def _judge(
    cases: Sequence[Case], stored: StoredSystem, k: int, corpus: Corpus | None, tokenizer: Tokenizer | None
) -> tuple[dict[str, Judged], list[str]]:
    """The judged ranking of each case, and the errors. With a tokenizer, the hits' tokens are counted too."""
    judged = {}
    errors = []
    for case in cases:
        by_ids = None if tokenizer else stored.judged(case, k)
        if by_ids is not None:
            judged[case.id] = by_ids
            continue
        result = Result.of(case, stored.response(case, k), k, corpus, tokenizer or ESTIMATE)
        judged[case.id] = result.judged
        if result.error:
            errors.append(f"{one_line(case.id)}: {result.error}")
    return judged, errors


def _as_json(cohorts: Mapping[str, Sequence[Judged]], measures: Sequence[Measure]) -> dict[str, object]:
    entries: dict[str, object] = {}
    for name, rankings in cohorts.items():
        values = dict(zip(map(str, measures), means(measures, rankings), strict=True))
        entries[name] = {"n": len(rankings), "measures": values}
    return entries


def _as_table(cohorts: Mapping[str, Sequence[Judged]], measures: Sequence[Measure]) -> str:
    rows = [["cohort", "n", *map(str, measures)]]
    for name, rankings in cohorts.items():
        # A lone origin would only repeat the row for all.
        if name == ALL or len(cohorts) > 2:
            rows.append([name, str(len(rankings)), *(f"{value:.4f}" for value in means(measures, rankings))])
    return "\n".join(aligned(rows))
