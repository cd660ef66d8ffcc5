"""rag-cases import and export."""

import argparse
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..console.commands import say, warn
from ..errors import InputError, Problems
from ..files import display_path
from ..formats.cases import read_cases
from ..formats.corpus import read_corpus
from ..formats.foreign import import_cases
from ..formats.records import json_lines
from ..formats.trec import format_qrels, token
from ..model.cases import Case
from ..model.cohorts import DEFAULT_ORIGIN, marker_name
from ..model.corpus import Corpus
from ..model.gold import Gold
from ..scoring.locating import Locator
from ..settings.discovery import find_suite
from ..settings.values import FILE_NAME
from ..text.wording import count
from .output import write_out


def import_(args: argparse.Namespace) -> int:
    """Turn another tool's test set into a suite."""
    found = import_cases(args.source, args.qrels, args.split)
    origin = marker_name(args.origin, "origin") if args.origin else DEFAULT_ORIGIN
    cases = [replace(case, origin=origin) if case.origin == DEFAULT_ORIGIN else case for case in found.cases]
    files = {"cases.jsonl": json_lines([case.to_json() for case in cases])}
    corpus = "corpus.jsonl"
    if isinstance(found.corpus, Corpus):
        files[corpus] = json_lines([passage.to_json() for passage in found.corpus])
    elif found.corpus:
        corpus = Path(os.path.relpath(found.corpus.resolve(), args.out.resolve())).as_posix()
    settings = (
        f"corpus = {json.dumps(corpus, ensure_ascii=False)}\n" if found.corpus else '# retriever = "myapp:search"\n'
    )
    write_out(args.out, {**files, FILE_NAME: f'{settings}# gates = ["R@5 >= 0.5"]\n'}, args.force)
    command = f"pytest --rag-cases={display_path(args.out)}" + ("" if found.corpus else " --rag-retriever=MODULE:NAME")
    say(f"imported {count(len(cases), 'case')} from {found.kind}; run them: {command}")
    return 0


def export(args: argparse.Namespace) -> int:
    """Write a suite as a BEIR folder, or as TREC topics and qrels."""
    settings = find_suite(args.cases)
    every = read_cases(settings.cases)
    corpus = read_corpus(path) if (path := args.corpus or settings.corpus) else None
    cases = [case for case in every if not case.unanswerable]
    if len(cases) < len(every):
        warn(f"left out {count(len(every) - len(cases), 'unanswerable case')}, which the format cannot hold")
    if scoped := sum(bool(case.scope or case.within or case.forbidden) for case in cases):
        warn(f"the format has no place for the scope, within or forbidden of {count(scoped, 'case')}")
    qrels = _qrels(cases, corpus)
    if args.format == "trec":
        topics = "".join(f"{token(case.id)}\t{' '.join(case.query.split())}\n" for case in cases)
        files = {"topics.tsv": topics, "qrels.txt": format_qrels(qrels)}
    else:
        rows = (f"{_cell(id)}\t{_cell(doc)}\t{grade}\n" for id in qrels for doc, grade in qrels[id].items())
        files = {
            "queries.jsonl": json_lines([{"_id": case.id, "text": case.query} for case in cases]),
            "qrels/test.tsv": "query-id\tcorpus-id\tscore\n" + "".join(rows),
        }
        if corpus:
            passages = [{"_id": each.id, "title": each.title or "", "text": each.text} for each in corpus]
            files["corpus.jsonl"] = json_lines(passages)
    write_out(args.out, files, args.force)
    return 0


def _cell(id: str) -> str:
    if "\t" in id or "\n" in id or "\r" in id:
        raise InputError(f"the id {id!r} holds a tab or a line break, which BEIR cannot; rename it, or export to trec")
    return '"' + id.replace('"', '""') + '"' if id.startswith(('"', "#")) or id != id.strip() else id


def _qrels(cases: Sequence[Case], corpus: Corpus | None) -> dict[str, dict[str, int]]:
    """Qrels hold only ids. Another kind of entry keeps its meaning only if it comes down to one passage."""
    locate, problems = Locator(corpus) if corpus else None, Problems()

    def ids_of(entry: Gold) -> set[str]:
        return {entry.id} if entry.id else {passage.id for passage in locate(entry)} if locate else set()

    qrels: dict[str, dict[str, int]] = {case.id: {} for case in cases}
    for case in cases:
        for entry in case.gold:
            if len(ids := ids_of(entry)) == 1:
                id = ids.pop()
                qrels[case.id][id] = max(entry.grade, qrels[case.id].get(id, entry.grade))
            else:
                remedy = (
                    f"{len(ids)} passages meet it; name one by id" if corpus else "give --corpus to find its passage"
                )
                problems.add(case.place, f"qrels cannot hold the gold {entry}: {remedy}")
    problems.raise_any()
    return qrels
