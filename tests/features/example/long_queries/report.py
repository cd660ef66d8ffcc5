from dataclasses import dataclass

from pytest_ragcheck.report.blocks import Panel, Table

from . import LONG_QUERIES


@dataclass(frozen=True)
class LongQuery:
    id: str
    words: int
    rank: int | None


LongQueries = tuple[LongQuery, ...]


def blocks(report, medium):
    rows = [[query.id, str(query.words), str(query.rank)] for query in report.section(LONG_QUERIES)]
    if rows:
        yield Panel("long-queries", [Table("the longest queries", [["case", "words", "rank"], *rows])])
