"""rag-cases import: a test set that was made elsewhere, as a suite's folder.

The readers work out the set's shape. This writes its cases as plain JSONL, beside settings that name the corpus.
"""

import argparse
import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..core.cases import DEFAULT_ORIGIN, Case, Gold, marker_name
from ..core.corpus import Corpus
from ..core.errors import ConflictError
from ..core.files import relative_path, shell_path
from ..core.wording import as_lines, count
from ..core.words import words
from ..evaluation.rules import stale_gold
from ..gold.locating import Locator
from ..readers.case_files import NO_MAP
from ..readers.decoding import encoding_line
from ..readers.field_paths import as_toml
from ..readers.importing import import_file, import_judged
from ..readers.mapping.field_map import CaseMap
from ..readers.records import json_lines
from ..retrievers.loading import function_name, load_corpus
from ..settings.values import FILE_NAME
from .commands import (
    FORCE_HELP,
    GATES_HINT,
    Commands,
    map_settings,
    passage_paths,
    say,
    warn,
    write_out,
)


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(import_)
    source_help = "a JSON, JSONL, YAML, CSV, XLSX or Parquet file of any shape; a BEIR or MTEB folder; or TREC topics"
    argument("source", type=Path, metavar="SOURCE", help=source_help)
    argument.cases_flags()
    argument.corpus_flags("the passages, which show what the file's values are")
    argument("--out", type=Path, required=True, metavar="DIR", help="the suite's folder")
    argument("--qrels", type=Path, metavar="FILE", help="the judgments that go with TREC topics")
    argument("--split", default="test", help="which of a folder's qrels to read (default test)")
    argument("--origin", metavar="NAME", help="who wrote the cases that do not say")
    argument("--force", action="store_true", help=FORCE_HELP)


def import_(args: argparse.Namespace) -> int:
    """Turn a test set of any shape into a suite, and say which field was read as what."""
    given = CaseMap(**map_settings(args))
    passages = passage_paths(args)
    locator = Locator(load_corpus(args.corpus, [Path.cwd()], passages)) if args.corpus else None
    if not args.source.is_dir() and not args.qrels:
        in_corpus = partial(_share_in_corpus, locator) if locator else None
        imported = import_file(args.source, given, in_corpus, _command(args))
    elif given == NO_MAP:
        imported = import_judged(args.source, args.qrels, args.split)
    else:
        raise ConflictError("--field, --grade and --pass are for one file of cases, and not for qrels; drop them")
    cases = imported.cases
    if args.origin:
        origin = marker_name(args.origin, "origin")
        cases = [replace(case, origin=origin) if case.origin == DEFAULT_ORIGIN else case for case in cases]
    files = {"cases.jsonl": json_lines([case.to_json() for case in cases])}

    command = f"pytest --rag-cases={shell_path(args.out)}"
    corpus = args.corpus or imported.corpus
    if isinstance(corpus, Corpus):
        files["corpus.jsonl"] = json_lines([passage.to_json() for passage in corpus])
        setting = 'corpus = "corpus.jsonl"'
    elif corpus is not None:
        name = function_name(corpus, [Path.cwd()]) or relative_path(corpus.resolve(), args.out.resolve())
        setting = f"corpus = {json.dumps(name, ensure_ascii=False)}"
    else:
        setting = '# retriever = "myapp:search"'
        command += " --rag-retriever=MODULE:NAME"
    not_ascii = [name for name, text in files.items() if not text.isascii()]
    encodings = encoding_line(args.out, not_ascii, [corpus] if isinstance(corpus, Path) else [])
    files[FILE_NAME] = f'{setting}\n{encodings}# gates = ["R@5 >= 0.5"]\n'
    if given.passed:
        files[FILE_NAME] += f"pass = {json.dumps(given.passed, ensure_ascii=False)}\n"
    if imported.case_map.ignored:
        files[FILE_NAME] += f"\n[fields]\nignore = {json.dumps(imported.case_map.ignored, ensure_ascii=False)}\n"
    if passages:
        files[FILE_NAME] += "\n".join(["", *as_toml(passages, "passages"), ""])
    if imported.account:
        say(as_lines(imported.account))
    write_out(args.out, files, args.force)
    if locator is not None:
        _say_what_is_stale(cases, locator, args.out)
    size = count(len(cases), "case")
    unanswerable = sum(case.unanswerable for case in cases)
    if unanswerable:
        size += f" ({unanswerable:,} unanswerable)"
    say(f"imported {size} from {imported.kind}; run them: {command}")
    say(GATES_HINT)
    return 0


def _command(args: argparse.Namespace) -> str:
    """The command line that was given, without its --field, --grade and --pass flags."""
    parts = ["rag-cases", "import", str(args.source), "--out", str(args.out)]
    for flag in ("corpus", "origin"):
        if getattr(args, flag):
            parts += [f"--{flag}", str(getattr(args, flag))]
    parts += [f"--encoding={text}" for text in args.encoding]
    parts += [f"--passage={ours}={path}" for ours, path in passage_paths(args).items()]
    if args.force:
        parts.append("--force")
    return shlex.join(parts)


def _share_in_corpus(locator: Locator, ours: str, texts: Sequence[str]) -> float:
    """The share of a field's values that the corpus has, if they are read as `ours`: gold ids, docs or quotes."""
    found = 0
    for text in texts:
        if ours == "gold":
            found += bool(locator(Gold(id=text)))
        elif ours == "doc":
            found += bool(locator(Gold(doc=text)))
        elif words(text):
            found += bool(locator(Gold(quote=text)))
    return found / max(len(texts), 1)


def _say_what_is_stale(cases: Sequence[Case], locator: Locator, out: Path) -> None:
    stale = sum(len(stale_gold(case, locator)) for case in cases)
    if not stale:
        say(f"all gold is among the {count(len(locator.corpus), 'passage')}")
        return
    labels = count(sum(len(case.relevant) for case in cases), "label")
    warn(f"the corpus lacks {stale:,} of the {labels}; see which: rag-cases check {shell_path(out)}")
