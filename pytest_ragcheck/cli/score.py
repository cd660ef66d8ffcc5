"""rag-cases score."""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import cache

from ..console.commands import say
from ..formats.cases import read_cases
from ..formats.corpus import read_corpus
from ..formats.decoding import read_text
from ..formats.records import looks_like_json
from ..formats.trec import read_qrels
from ..model.cases import Case
from ..model.gold import Gold
from ..reports.tables import aligned, key_measures
from ..running.runs import Cohorts, Result
from ..running.stored import StoredRun
from ..scoring.matching import Judged
from ..scoring.measures import means, parse_measure, reported_measures
from ..settings.discovery import find_suite
from ..settings.values import Settings
from ..text.wording import first_lines


def score(args: argparse.Namespace) -> int:
    """Score a stored run without pytest. A case that it lacks counts as 0, and makes the exit code 1."""
    settings, cases = _suite(args)
    named = [parse_measure(name, args.k or sys.maxsize) for name in args.measure or ()]
    k = args.k or max((each.cutoff for each in named), default=settings.k)
    measures = named or (reported_measures(k) if args.json else [parse_measure(name, k) for name in key_measures(k)])
    corpus = cache(lambda: read_corpus(path) if (path := args.corpus or settings.corpus) else None)
    stored, errors = StoredRun(args.run_file), []
    judged: dict[str, Judged] = {}
    for case in cases:
        if (found := stored.judged(case, k)) is None:
            result = Result.of(case, stored.answer(case, k), k, corpus())
            found = result.judged
            errors += [f"{case.id}: {result.error}"] if result.error else []
        judged[case.id] = found
    cohorts = Cohorts([case for case in cases if not case.unanswerable])
    names = cohorts.names if args.json or len(cohorts.names) > 2 else cohorts.names[:1]
    scores = {name: means(measures, (judged[case.id] for case in cohorts[name])) for name in names if cohorts[name]}
    if args.json:
        values = {name: dict(zip(map(str, measures), each, strict=True)) for name, each in scores.items()}
        report = {name: {"n": len(cohorts[name]), "measures": each} for name, each in values.items()}
        say(json.dumps({"k": k, "errors": len(errors), "cohorts": report}, indent=1))
    else:
        rows = [[name, str(len(cohorts[name])), *(f"{value:.4f}" for value in each)] for name, each in scores.items()]
        say("\n".join(aligned([["cohort", "n", *map(str, measures)], *rows])))
    for line in first_lines(errors):
        say(line, sys.stderr)
    return 1 if errors else 0


def _suite(args: argparse.Namespace) -> tuple[Settings, Sequence[Case]]:
    if args.cases.is_file() and not looks_like_json(read_text(args.cases)):
        qrels = read_qrels(args.cases)
        return Settings(), [Case(id, id, tuple(Gold(doc, grade=n) for doc, n in qrels[id].items())) for id in qrels]
    settings = find_suite([args.cases])
    return settings, read_cases(settings.cases)
