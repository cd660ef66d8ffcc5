"""A LanceDB index that is declared but covers none of its table's rows, or only some. Nothing is written."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...model.verdicts import NotChecked, Status, Verdict
from ...text.wording import count, describe
from .findings import advice, fault, fine
from .inspection import Inspection


def check(inspection: Inspection) -> Iterator[Verdict]:
    if not (databases := inspection.databases()):
        raise NotChecked("needs a LanceDB database; give --rag-lancedb DIR")
    if find_spec("lancedb") is None:
        raise NotChecked("needs lancedb; install it")
    covered = 0
    for name, database in databases.items():
        try:
            findings = list(_findings(name, database))
        except (OSError, ValueError, RuntimeError) as error:
            findings = [fault(f"{name} cannot be read as a LanceDB database: {describe(error)}")]
        covered += sum(each.status is Status.PASSED for each in findings)
        yield from (each for each in findings if each.status is not Status.PASSED)
    if covered:
        yield fine(f"every row is covered by {count(covered, 'index')}")


def _findings(name: str, database: Any) -> Iterator[Verdict]:
    tables = [database]
    if isinstance(database, Path):
        import lancedb

        names = sorted(path.stem for path in database.glob("*.lance"))
        tables = [lancedb.connect(database).open_table(each) for each in names]
    if not tables:
        yield fault(f"{name} holds no LanceDB table; name the folder that holds the .lance folders")
    indexes = [(table, index) for table in tables for index in table.list_indices()]
    if tables and not indexes:
        yield Verdict(Status.NOT_CHECKED, f"{name} declares no index, so there is no coverage to check")
    for table, index in indexes:
        rows, stats = table.count_rows(), table.index_stats(index.name)
        unindexed = rows if stats is None else min(rows, stats.num_unindexed_rows)
        what = f'{name}: the {index.index_type} index {index.name} of table "{table.name}"'
        remedy = f'table "{table.name}" has {unindexed:,} unindexed rows: run table.optimize()'
        if not rows:
            yield fault(f"{what} covers no rows, since the table is empty; add the rows, then run table.optimize()")
        elif unindexed == rows:
            yield fault(f"{what} covers 0 of {rows:,} rows", remedy, "and create indexes after their rows are in")
        elif unindexed:
            yield advice(f"{what} covers {rows - unindexed:,} of {rows:,} rows", remedy)
        else:
            yield fine(what)
