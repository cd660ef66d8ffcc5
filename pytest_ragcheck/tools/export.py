"""rag-cases export: a suite in a format that other evaluation tools read.

_Qrels name passages by id alone, so gold of any other kind is exported only if exactly one passage meets it.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ..core.cases import JUDGING_KEYS, Case, Gold
from ..core.corpus import Corpus
from ..core.errors import BadValueError, ConflictError, Problems
from ..core.wording import count, first_few
from ..gold.locating import Locator, describe_stale
from ..gold.matching import meets
from ..readers.case_files import read_cases
from ..readers.records import json_lines
from ..readers.trec import columns_of, format_qrels
from ..retrievers.loading import load_corpus
from ..settings.files import find_suite
from .commands import (
    CASES_HELP,
    FORCE_HELP,
    Commands,
    decoding_under,
    map_settings,
    passage_paths,
    warn,
    write_out,
)

_Qrels = dict[str, dict[str, int]]


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(export)
    argument("cases", type=Path, nargs="+", metavar="CASES", help=CASES_HELP)
    argument.cases_flags()
    argument("--format", choices=("beir", "trec"), required=True, help="what to write")
    argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    argument.corpus_flags()
    argument("--force", action="store_true", help=FORCE_HELP)


def export(args: argparse.Namespace) -> int:
    """Write a suite as a BEIR folder, or as TREC topics and qrels."""
    settings = find_suite(args.cases).overlaid(**map_settings(args), passages=passage_paths(args))
    corpus_path = args.corpus or settings.corpus
    corpus = None
    with decoding_under(args, settings.encoding):
        all_cases = read_cases(settings.cases, settings.case_map)
        if corpus_path:
            corpus = load_corpus(corpus_path, settings.import_folders, settings.passages)
    cases = [case for case in all_cases if not case.unanswerable]
    if len(cases) < len(all_cases):
        warn(f"left out {count(len(all_cases) - len(cases), 'unanswerable case')}, which the format cannot hold")
    with_rules = [case for case in cases if any(getattr(case, key) for key in ("scope", *JUDGING_KEYS))]
    if with_rules:
        rules = "scope, within, forbidden or every_hit"
        warn(f"the format has no place for the {rules} of {count(len(with_rules), 'case')}")
    qrels = _qrels(cases, corpus)
    if args.format == "trec":
        write_out(args.out, _trec_files(cases, qrels), args.force)
    else:
        write_out(args.out, _beir_files(cases, qrels, corpus), args.force)
    return 0


def _trec_files(cases: Sequence[Case], qrels: _Qrels) -> dict[str, str]:
    columns = columns_of(qrels)
    topics = []
    for case in cases:
        query = " ".join(case.query.split())
        topics.append(f"{columns[case.id]}\t{query}\n")
    return {"topics.tsv": "".join(topics), "qrels.txt": format_qrels(qrels)}


def _beir_files(cases: Sequence[Case], qrels: _Qrels, corpus: Corpus | None) -> dict[str, str]:
    queries = [{"_id": case.id, "text": case.query} for case in cases]
    rows = ["query-id\tcorpus-id\tscore\n"]
    for id, grades in qrels.items():
        for doc, grade in grades.items():
            rows.append(f"{_beir_cell(id)}\t{_beir_cell(doc)}\t{grade}\n")
    files = {"queries.jsonl": json_lines(queries), "qrels/test.tsv": "".join(rows)}
    if corpus:
        passages = [{"_id": passage.id, "title": passage.title or "", "text": passage.text} for passage in corpus]
        files["corpus.jsonl"] = json_lines(passages)
    return files


def _beir_cell(id: str) -> str:
    if "\t" in id or "\n" in id or "\r" in id:
        raise BadValueError(
            f"the id {id!r} holds a tab or a line break, which BEIR cannot; rename it, or export to trec"
        )
    if id.startswith(('"', "#")) or id != id.strip():
        return '"' + id.replace('"', '""') + '"'
    return id


def _qrels(cases: Sequence[Case], corpus: Corpus | None) -> _Qrels:
    """The grade of each judged passage, by case. One error lists all the entries that are not one passage."""
    locator = Locator(corpus) if corpus else None
    problems = Problems()
    qrels: _Qrels = {}
    for case in cases:
        grades = qrels.setdefault(case.id, {})
        for entry in case.gold:
            ids = _passage_ids(entry, locator)
            if len(ids) == 1:
                id = ids.pop()
                grades[id] = max(entry.grade, grades.get(id, entry.grade))
                continue
            problems.add(case.place, ConflictError(f"qrels cannot hold the gold {_why_no_id(entry, locator)}"))
    problems.raise_any()
    return qrels


def _passage_ids(entry: Gold, locator: Locator | None) -> set[str]:
    if entry.id:
        return {entry.id}
    if locator is None:
        return set()
    return {passage.id for passage in locator(entry) if meets(passage, entry, locator.corpus)}


def _why_no_id(entry: Gold, locator: Locator | None) -> str:
    if locator is None:
        return f"{entry}: give --corpus to find its passage"
    located = [passage.id for passage in locator(entry)]
    if not located:
        return f"{describe_stale(entry, locator)} (0 passages meet it); name one by id"
    ids = _passage_ids(entry, locator)
    if ids:
        return f"{entry}: {len(ids)} passages meet it; name one by id"
    if any(leaf.page is not None for leaf in entry.leaves()):
        return f"{entry}: no one passage is known to meet it; give the corpus a page column, or name one by id"
    return f"{entry}: it lies in pieces across {first_few(located)}; name one by id"
