"""rag-cases clapnq: the ClapNQ part of IBM Research's MTRAG benchmark (Apache-2.0), as a suite.

Its files come from a fixed commit upstream, or from a copy. Each is checked against its git blob id, and
downloads are cached.
"""

import argparse
import hashlib
import http.client
import sys
import urllib.request
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.cases import Case
from ..core.errors import FileAccessError, FormatError, MissingError, Problems, TooLargeError, UnavailableError, at
from ..core.files import cache_dir, display_path, shell_path, write_files
from ..core.progress import Progress
from ..core.wording import count, describe, first_few
from ..readers.cases import parse_case
from ..readers.corpus import read_corpus
from ..readers.decoding import read_bytes, read_utf8
from ..readers.importing import import_judged
from ..readers.records import json_lines, json_records
from ..readers.trec import read_qrels
from ..settings.values import FILE_NAME
from .commands import Commands, say, warn, write_out

_MAX_BYTES = 2**30
_BLOCK = 2**20

UPSTREAM = "https://raw.githubusercontent.com/IBM/mt-rag-benchmark/cc5b1d481b391181b89f7ced860308482e785463/"
_UPSTREAM_PASSAGES = 183_408

_HUMAN = "mtrag-human/retrieval_tasks/clapnq"
# Each file's path upstream, and its git blob id.
FILES = {
    "corpus": ("corpora/passage_level/clapnq.jsonl.zip", "ed626ec2434a99e6fd404a2bfad51bf356add185"),
    "rewrite": (f"{_HUMAN}/clapnq_rewrite.jsonl", "b4ab583a3b601a0b655aeca2594c0487c46d69d0"),
    "lastturn": (f"{_HUMAN}/clapnq_lastturn.jsonl", "9fa20ae584b41a95909a7e50c3f38ae1f61005f2"),
    "qrels": (f"{_HUMAN}/qrels/dev.tsv", "ba21f653fc3f5c128218fee2d609a3f43e6fa6ce"),
    "un_tasks": ("mtragun-human/generation_tasks/reference.jsonl", "1a11c239db1662ed77de437add5bc83403fbced0"),
    "un_qrels": ("mtragun-human/retrieval_tasks/qrels/clapnq.tsv", "c1fd32e591e2a2bc89f9dd3795e52e8278d7e0eb"),
}

_SETTINGS = """\
# MTRAG ClapNQ: written and labelled by IBM Research and its annotators (Apache-2.0). The passages are from Wikipedia.
cases = ["cases.jsonl"]
corpus = "corpus.jsonl"
encoding = { "cases.jsonl" = "utf-8", "corpus.jsonl" = "utf-8" }
# Loose, so that they suit either form of the queries and either corpus. Raise them to just under your own figures.
gates = ["expert: R@10 >= 0.2", "manual_adversarial: R@10 >= 0.2"]
"""


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(clapnq)
    argument("--out", type=Path, required=True, metavar="DIR", help="the suite's folder")
    argument("--source", default=UPSTREAM, metavar="DIR_OR_URL", help="a copy of MTRAG (default: upstream)")
    argument("--queries", choices=("rewrite", "lastturn"), default="rewrite", help="which form (default rewrite)")


def clapnq(args: argparse.Namespace) -> int:
    """Turn MTRAG ClapNQ into a suite: MTRAG's queries are expert, and MTRAG-UN's are manual_adversarial."""
    queries = _fetch(args.source, args.queries)
    qrels = _fetch(args.source, "qrels")
    un_tasks = _fetch(args.source, "un_tasks")
    un_qrels = _fetch(args.source, "un_qrels")
    corpus_file = _fetch(args.source, "corpus")
    cases = [*_expert_cases(queries, qrels), *_adversarial_cases(un_tasks, un_qrels)]
    corpus = read_corpus(corpus_file)
    gold_ids = {str(entry.id) for case in cases for entry in case.relevant}
    missing = first_few(sorted(gold_ids - corpus.by_id.keys()))
    if missing:
        raise MissingError(f"{display_path(corpus_file)} lacks gold passages ({missing}); give a fuller corpus")
    files = {
        "cases.jsonl": json_lines([case.to_json() for case in cases]),
        "corpus.jsonl": json_lines([passage.to_json() for passage in corpus]),
        FILE_NAME: _SETTINGS,
    }
    # An earlier run's files may be replaced, but not cases of the user's own.
    write_out(args.out, files, force=_is_ours(args.out / "cases.jsonl", cases), remedy="name another folder")
    say(f"{count(len(cases), 'case')} ({_cohort_sizes(cases)})")
    say(f"{count(len(corpus), 'passage')}; written and labelled by IBM Research and its annotators (Apache-2.0)")
    _, upstream_blob_id = FILES["corpus"]
    if blob_id(read_bytes(corpus_file)) != upstream_blob_id:
        share = f"{len(corpus):,} of upstream's {_UPSTREAM_PASSAGES:,} passages"
        say(f"this corpus is partial ({share}): scores on it are not comparable with published ones")
    say(f"run it: pytest --rag-cases={shell_path(args.out)}")
    return 0


def blob_id(data: bytes) -> str:
    """The hash by which git names a file with this content."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _fetch(source: str, key: str) -> Path:
    """The local path of one of the `FILES`, from a folder or a URL."""
    relative, expected = FILES[key]
    if source.startswith(("http://", "https://")):
        # Another source may have a part of the corpus. Its zip has checksums, and the output says that it is partial.
        exact = key != "corpus" or source == UPSTREAM
        return _download(f"{source.rstrip('/')}/{relative}", expected, exact)
    path = Path(source) / relative
    if not path.is_file():
        raise FileAccessError(
            f"{display_path(path)}: no such file; --source is a folder laid out as IBM/mt-rag-benchmark is"
        )
    if key != "corpus" and blob_id(read_bytes(path)) != expected:
        warn(f"{display_path(path)} differs from upstream's file")
    return path


def _download(url: str, expected: str, exact: bool) -> Path:
    """The path of the downloaded file. If `exact`, a file with another blob id is refused."""
    name = url.rpartition("/")[2]
    downloads = cache_dir() / "downloads"
    cached = downloads / expected / name
    if exact and cached.is_file() and blob_id(cached.read_bytes()) == expected:
        return cached
    data = _get(url, name)
    found = blob_id(data)
    if exact and found != expected:
        remedy = "it was cut off or changed on the way; try again, or give a folder as --source"
        raise UnavailableError(f"{url} has the hash {found}, not {expected}: {remedy}")
    path = downloads / found / name
    write_files({path: data})
    return path


def _get(url: str, name: str) -> bytes:
    data = bytearray()
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            size = int(response.headers.get("Content-Length") or 0)
            with Progress(name, size // _BLOCK + 1, "MB", sys.stderr) as progress:
                while len(data) <= _MAX_BYTES and (block := response.read(_BLOCK)):
                    data += block
                    progress.advance(1 if size else 0)
    except (OSError, ValueError, http.client.HTTPException) as error:
        remedy = "try again, or give a copy of the repository as --source"
        raise UnavailableError(f"cannot download {url} ({describe(error)}); {remedy}") from None
    if len(data) > _MAX_BYTES:
        raise TooLargeError(f"{url} is over {_MAX_BYTES:,} bytes, far more than the data set; check --source")
    if len(data) < size:
        raise UnavailableError(f"the download of {url} was cut off at {len(data):,} of {size:,} bytes; try again")
    return bytes(data)


def _expert_cases(queries: Path, qrels: Path) -> Iterator[Case]:
    for case in import_judged(queries, qrels).cases:
        gold = [entry.to_json() for entry in case.gold]
        yield _case(case.id, case.query, "expert", gold=gold)


def _adversarial_cases(tasks: Path, qrels_file: Path) -> Iterator[Case]:
    qrels = read_qrels(qrels_file)
    problems = Problems()
    for line, task in json_records(read_utf8(tasks), display_path(tasks), problems):
        with at(f"{display_path(tasks)}:{line}"):
            try:
                id = task["task_id"]
                gold = qrels.get(id)
                if task["Collection"] == "clapnq" and (gold or "UNANSWERABLE" in task["answerability"]):
                    queries = [turn["text"] for turn in task["input"] if turn["speaker"] == "user"]
                    yield _case(id, queries[-1], "manual_adversarial", gold=gold, unanswerable=not gold)
            except (LookupError, TypeError, AttributeError):
                raise FormatError("this is not an MTRAG-UN task; get the file again") from None
    problems.raise_any()


def _case(id: str, query: str, origin: str, **fields: Any) -> Case:
    query = query.removeprefix("|user|:").strip()
    conversation, _, _ = id.partition("<::>")
    return parse_case({"id": id, "query": query, "origin": origin, "group": conversation, **fields})


def _cohort_sizes(cases: list[Case]) -> str:
    sizes = Counter(f"{case.origin}, unanswerable" if case.unanswerable else case.origin for case in cases)
    return "; ".join(f"{size} {name}" for name, size in sizes.items())


def _is_ours(path: Path, cases: list[Case]) -> bool:
    """Whether the file contains the ids of these cases and nothing else, as an earlier run leaves it."""
    if not path.is_file():
        return False
    records = [record for _, record in json_records(read_utf8(path), display_path(path), Problems())]
    if not all(isinstance(record, dict) for record in records):
        return False
    return {str(record.get("id")) for record in records} == {case.id for case in cases}
