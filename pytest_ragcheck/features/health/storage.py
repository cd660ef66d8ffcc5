"""The checks that read what is stored, and never call the retriever: `index_coverage` and `corpus_text`.

`index_coverage` finds a LanceDB index that covers none of its table's rows, or only some. It writes nothing.
`corpus_text` finds text that was damaged on its way out of a PDF or a web page, so that no query matches it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from ...core.corpus import Passage
from ...core.naming import passage_name
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import count, describe, excerpt
from .chance import is_clearly_over
from .findings import Cause, Fault, Finding, advice, failure, fine, proven
from .probes import CheckBroke
from .subjects import Subject

# These only make a filter faster. Rows that they leave out are filtered all the same.
_SCALAR_INDEXES = ("btree", "bitmap", "labellist", "zonemap", "bloomfilter", "ngram")

_MOST_PASSAGES = 2000
# Any large corpus has a few such passages: a gene's sequence, a spelt word, a page about encodings.
_ORDINARY_DAMAGE = 0.01
_FEWEST_TO_MENTION = 0.005
_FEWEST_CHARACTERS = 40
# What comes later in an error page, such as a time or a reference, may differ.
_START_OF_PAGE = 100

_LATIN = "A-Za-zÀ-ÖØ-öø-ž"
# The longest words in ordinary German or Finnish have about 25 letters, and are a small part of any text. A name in
# code may be longer, but a capital starts each of its words.
_RUN_TOGETHER = re.compile(r"[a-zà-öø-ž]{24,}")
_VOWELS = re.compile("[eiou]")
_BASE64 = re.compile(r"(?<![\w+/])(?=[a-z+/]*[A-Z0-9])(?=[A-Z0-9+/]*[a-z])[A-Za-z0-9+/]{60,}")
_SPACED_OUT = re.compile(f"(?<![^ ])(?:[{_LATIN}] ){{8,}}")
_MISREAD_UTF_8 = re.compile("[ÃÂÐÑ][\u0080-\u00bf]|â[€\u0080]|\ufffd")
_LOST_GLYPH = re.compile(r"\(cid:\d+\)|[\x00\ue000-\uf8ff]")
_ERROR_PAGE = re.compile(
    r"\b(40[134]|429|50[023])\b|not found|access denied|forbidden|too many requests|enable javascript|captcha|"
    r"(log|sign) in to continue",
    re.IGNORECASE,
)


class _Damage(NamedTuple):
    """One way in which text goes wrong. A passage has it if the matches cover this share of its characters."""

    what: str
    find: Callable[[str], list[str]]
    share: float
    remedy: str


def _run_together(text: str) -> list[str]:
    """The text's runs of words with no spaces. Hashes and encoded data have few vowels."""
    return [run for run in _RUN_TOGETHER.findall(text) if len(_VOWELS.findall(run)) >= len(run) / 6]


_DAMAGES = (
    _Damage("words that run together", _run_together, 0.4, "the extractor dropped the spaces; use another"),
    _Damage("encoded data in place of text", _BASE64.findall, 0.8, "decode the files"),
    _Damage("letters that stand apart", _SPACED_OUT.findall, 0.3, "the extractor added spaces; use another"),
    _Damage("text in the wrong encoding", _MISREAD_UTF_8.findall, 0.02, "read the files in their own encoding"),
    _Damage("codes in place of letters", _LOST_GLYPH.findall, 0.1, "the extractor cannot read that font; use OCR"),
)


def check_index_coverage(retriever: Subject) -> Iterator[Finding]:
    """Report each index that leaves rows out, and count those that do not."""
    databases = retriever.prober.databases()
    if not databases:
        raise NotChecked("is only for a retriever on LanceDB, whose database --rag-lancedb DIR names")
    if find_spec("lancedb") is None:
        raise CheckBroke("a LanceDB database was given, and lancedb is not installed; install it")
    complete_indexes = 0
    for name, database in databases.items():
        try:
            findings = _assess_database(retriever, name, database)
        except (OSError, ValueError, RuntimeError) as error:
            findings = [failure(f"{name} cannot be read as a LanceDB database: {describe(error)}")]
        for finding in findings:
            if not isinstance(finding, Fault) and finding.status is Status.PASSED:
                complete_indexes += 1
            else:
                yield finding
    if complete_indexes:
        yield fine(f"every row is covered by {count(complete_indexes, 'index')}")


def check_corpus_text(retriever: Subject) -> Iterator[Finding]:
    """Read passages from all through the corpus."""
    passages = retriever.prober.passages.passages
    sample = passages[:: len(passages) // _MOST_PASSAGES + 1]
    for damage in _DAMAGES:
        damaged = []
        for passage in sample:
            found = damage.find(passage.text)
            if found and sum(map(len, found)) >= damage.share * max(len(passage.text), _FEWEST_CHARACTERS):
                damaged.append((passage, found[0]))
        if len(damaged) <= _FEWEST_TO_MENTION * len(sample):
            continue
        passage, first = damaged[0]
        # Its first words may be the damaged ones, which nobody would recognise.
        name = passage_name(passage) if passage.title else passage_name(replace(passage, text=""))
        lines = [
            f"{len(damaged):,} of {count(len(sample), 'passage')} have {damage.what}",
            f'e.g. in {name}: "{excerpt(passage.text[passage.text.index(first) :], 60)}"',
        ]
        remedy = f"{damage.remedy}, and ingest them again"
        if is_clearly_over(len(damaged), len(sample), _ORDINARY_DAMAGE):
            yield proven(retriever, Cause.DAMAGED_TEXT, *lines, remedy=remedy)
        else:
            yield advice(*lines, remedy)
    yield from _check_error_pages(retriever, sample)
    yield fine(f"the text of {count(len(sample), 'passage')} is readable")


def _assess_database(retriever: Subject, name: str, database: Any) -> list[Finding]:
    tables = _tables(database)
    if not tables:
        return [failure(f"{name} has no LanceDB table; name the folder that contains the .lance folders")]
    indexes = []
    for table in tables:
        for index in table.list_indices():
            if str(index.index_type).lower().replace("_", "") not in _SCALAR_INDEXES:
                indexes.append((table, index))
    if not indexes:
        return [Verdict(Status.NOT_CHECKED, f"{name} declares no full-text or vector index, so there is none to check")]
    has_rows = any(table.count_rows() for table, _ in indexes)
    return [_assess_index(retriever, name, table, index, has_rows) for table, index in indexes]


def _tables(database: Any) -> list[Any]:
    """The tables of a database, which is either a folder or one open table."""
    if not isinstance(database, Path):
        return [database]
    import lancedb

    tables = []
    for name in sorted(path.stem for path in database.glob("*.lance")):
        tables.append(lancedb.connect(database).open_table(name))
    return tables


def _assess_index(retriever: Subject, database_name: str, table: Any, index: Any, some_table_has_rows: bool) -> Finding:
    rows = table.count_rows()
    stats = table.index_stats(index.name)
    if stats is None:
        unindexed = rows
    else:
        unindexed = min(rows, stats.num_unindexed_rows)

    subject = f'{database_name}: the {index.index_type} index {index.name} of table "{table.name}"'
    remedy = f'table "{table.name}" has {unindexed:,} unindexed rows: run table.optimize()'
    if not rows:
        seen = f"{subject} covers no rows, since the table is empty"
        remedy = "add the rows, then run table.optimize()"
        if some_table_has_rows:
            return advice(seen, remedy)
        return proven(retriever, Cause.MISSING_ROWS, seen, remedy=remedy)
    if unindexed == rows:
        remedy += ", and create indexes after their rows are in"
        return proven(retriever, Cause.DEAD_INDEX, f"{subject} covers 0 of {rows:,} rows", remedy=remedy)
    if unindexed:
        return advice(f"{subject} covers {rows - unindexed:,} of {rows:,} rows", remedy)
    return fine(subject)


def _check_error_pages(retriever: Subject, sample: Sequence[Passage]) -> Iterator[Finding]:
    """A crawler that ignores the status keeps one and the same page in place of many."""
    ((text, copies),) = Counter(passage.text[:_START_OF_PAGE] for passage in sample).most_common(1)
    if _ERROR_PAGE.search(text) and is_clearly_over(copies, len(sample), _ORDINARY_DAMAGE):
        yield proven(
            retriever,
            Cause.DAMAGED_TEXT,
            f"{copies:,} of {count(len(sample), 'passage')} are one and the same error page",
            f'e.g. "{excerpt(text, 60)}"',
            remedy="fetch those documents again, and leave out any that cannot be had",
        )
