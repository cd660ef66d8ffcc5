"""rag-cases: make, convert, check and score suites of cases."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from .check import check
from .clapnq import UPSTREAM, clapnq
from .commands import add_command, add_encoding_flag, add_map_arguments, add_passage_flag, run_command, whole_number
from .draft.command import add_draft_arguments, draft
from .export import export
from .importing import import_
from .init import init
from .label.command import add_label_arguments, label
from .saved import compare, gates, report
from .score import score


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    return run_command(make_parser(), argv)


def make_parser() -> argparse.ArgumentParser:
    """The commands and their flags."""
    parser = argparse.ArgumentParser(prog="rag-cases", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    cases_help = "a cases file, or a folder of them"
    corpus_help = "the passages: a path, or module:name of a function (default: the corpus of the settings)"
    force_help = "replace files that exist and differ"

    argument = add_command(commands, init)
    argument("folder", type=Path, nargs="?", default=Path("rag"), metavar="DIR", help="the suite (default rag)")
    argument("--ci", choices=["github"], help="write a workflow that runs the suite; a suite that exists is kept")

    argument = add_command(commands, check)
    argument("cases", type=Path, nargs="+", metavar="CASES", help=cases_help)
    argument("--config", type=Path, metavar="FILE", help="the settings (default: ragcheck.toml beside the cases)")
    add_map_arguments(argument)
    add_encoding_flag(argument)
    argument("--fix", action="store_true", help="rewrite the stale labels whose repair is certain")
    argument("--corpus", type=Path, metavar="PATH", help=corpus_help)
    add_passage_flag(argument)

    argument = add_command(commands, import_)
    argument(
        "source",
        type=Path,
        metavar="SOURCE",
        help="a JSON, JSONL, YAML, CSV, XLSX or Parquet file of any shape; a BEIR or MTEB folder; or TREC topics",
    )
    add_map_arguments(argument)
    add_encoding_flag(argument)
    argument("--corpus", type=Path, metavar="PATH", help="the passages, which show what the file's values are")
    add_passage_flag(argument)
    argument("--out", type=Path, required=True, metavar="DIR", help="the suite's folder")
    argument("--qrels", type=Path, metavar="FILE", help="the judgments that go with TREC topics")
    argument("--split", default="test", help="which of a folder's qrels to read (default test)")
    argument("--origin", metavar="NAME", help="who wrote the cases that do not say")
    argument("--force", action="store_true", help=force_help)

    add_label_arguments(add_command(commands, label))

    argument = add_command(commands, export)
    argument("cases", type=Path, nargs="+", metavar="CASES", help=cases_help)
    add_map_arguments(argument)
    add_encoding_flag(argument)
    argument("--format", choices=("beir", "trec"), required=True, help="what to write")
    argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    argument("--corpus", type=Path, metavar="PATH", help=corpus_help)
    add_passage_flag(argument)
    argument("--force", action="store_true", help=force_help)

    argument = add_command(commands, score)
    argument("cases", type=Path, metavar="CASES", help=f"{cases_help}, or a qrels file")
    argument("run_file", type=Path, metavar="RUN", help="a TREC run")
    add_map_arguments(argument)
    add_encoding_flag(argument)
    argument("-m", "--measure", action="append", metavar="NAME", help="such as nDCG@10; repeatable")
    argument("-k", "--k", type=whole_number, help="hits to read (default: the largest cutoff, else the settings' k)")
    argument("--corpus", type=Path, metavar="PATH", help=f"{corpus_help}, for doc and quote gold")
    add_passage_flag(argument)
    argument("--ignore-identical-ids", action="store_true", help="drop a hit that has its case's id, as BEIR does")
    argument("--json", action="store_true", help="print JSON")

    add_draft_arguments(add_command(commands, draft))

    argument = add_command(commands, compare)
    argument("before", type=Path, metavar="A.json", help="the earlier report")
    argument("after", type=Path, metavar="B.json", help="the later report")

    argument = add_command(commands, report)
    argument("saved", type=Path, metavar="REPORT.json", help="a saved JSON report")
    out_help = "write a .md, .html, .trec or .json report; repeatable (default: print the summary)"
    argument("--out", type=Path, action="append", default=[], metavar="FILE", help=out_help)

    argument = add_command(commands, gates)
    argument("saved", type=Path, metavar="REPORT.json", help="a saved JSON report of all the cases")

    argument = add_command(commands, clapnq)
    argument("--out", type=Path, required=True, metavar="DIR", help="the suite's folder")
    argument("--source", default=UPSTREAM, metavar="DIR_OR_URL", help="a copy of MTRAG (default: upstream)")
    argument("--queries", choices=("rewrite", "lastturn"), default="rewrite", help="which form (default rewrite)")
    return parser
