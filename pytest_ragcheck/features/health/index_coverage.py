"""A LanceDB index that is declared but covers none of its table's rows, or only some. Nothing is written."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import count, describe
from .causes import Cause
from .findings import advice, fault, fine
from .prober import Prober
from .probes import CheckBroke

# These only make a filter faster. Rows that they leave out are filtered all the same.
_SCALAR_INDEXES = ("btree", "bitmap", "labellist", "zonemap", "bloomfilter", "ngram")


def check(prober: Prober) -> Iterator[Verdict]:
    """Report each index that leaves rows out, and count those that do not."""
    databases = prober.databases()
    if not databases:
        raise NotChecked("needs a LanceDB database; give --rag-lancedb DIR")
    if find_spec("lancedb") is None:
        raise CheckBroke("a LanceDB database was given, and lancedb is not installed; install it")
    complete_indexes = 0
    for name, database in databases.items():
        try:
            findings = _assess_database(name, database)
        except (OSError, ValueError, RuntimeError) as error:
            findings = [fault(f"{name} cannot be read as a LanceDB database: {describe(error)}")]
        for finding in findings:
            if finding.status is Status.PASSED:
                complete_indexes += 1
            else:
                yield finding
    if complete_indexes:
        yield fine(f"every row is covered by {count(complete_indexes, 'index')}")


def _assess_database(name: str, database: Any) -> list[Verdict]:
    tables = _tables(database)
    if not tables:
        return [fault(f"{name} holds no LanceDB table; name the folder that holds the .lance folders")]
    indexes = []
    for table in tables:
        for index in table.list_indices():
            if str(index.index_type).lower().replace("_", "") not in _SCALAR_INDEXES:
                indexes.append((table, index))
    if not indexes:
        return [Verdict(Status.NOT_CHECKED, f"{name} declares no full-text or vector index, so there is none to check")]
    has_rows = any(table.count_rows() for table, _ in indexes)
    findings = []
    for table, index in indexes:
        findings.append(_assess_index(name, table, index, has_rows))
    return findings


def _tables(database: Any) -> list[Any]:
    """The tables of a database, which is either a folder or one open table."""
    if not isinstance(database, Path):
        return [database]
    import lancedb

    tables = []
    for name in sorted(path.stem for path in database.glob("*.lance")):
        tables.append(lancedb.connect(database).open_table(name))
    return tables


def _assess_index(database_name: str, table: Any, index: Any, some_table_has_rows: bool) -> Verdict:
    rows = table.count_rows()
    stats = table.index_stats(index.name)
    if stats is None:
        unindexed = rows
    else:
        unindexed = min(rows, stats.num_unindexed_rows)

    subject = f'{database_name}: the {index.index_type} index {index.name} of table "{table.name}"'
    remedy = f'table "{table.name}" has {unindexed:,} unindexed rows: run table.optimize()'
    if not rows:
        message = f"{subject} covers no rows, since the table is empty; add the rows, then run table.optimize()"
        if some_table_has_rows:
            return advice(message)
        return fault(message, causes=[Cause.MISSING_ROWS])
    if unindexed == rows:
        lines = [f"{subject} covers 0 of {rows:,} rows", remedy, "and create indexes after their rows are in"]
        return fault(*lines, causes=[Cause.DEAD_INDEX])
    if unindexed:
        return advice(f"{subject} covers {rows - unindexed:,} of {rows:,} rows", remedy)
    return fine(subject)
