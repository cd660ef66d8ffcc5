"""Records from CSV as spreadsheets save it: any separator, with titles and blank rows above the header."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..core.errors import DuplicateError, FormatError, Problems
from .decoding import MAX_LINE
from .records import Records
from .values import key_of

_SEPARATORS = ("\t", ",", ";", "|")
HEADER_WITHIN = 30
LONGEST_NAME = 60

# A line's number, and its cells.
Row = tuple[int, list[str]]
# The separator of a file's cells, and the line of its header.
Header = tuple[str, int]


def find_header(text: str, needed: Sequence[Collection[str]]) -> Header | None:
    """The separator and the line of the first row that has one name from each of the `needed` groups."""
    for line, content in enumerate(itertools.islice(io.StringIO(text), HEADER_WITHIN), 1):
        widths = {}
        for separator in _SEPARATORS:
            keys = {key_of(cell.strip().strip('"')) for cell in content[:10_000].split(separator)}
            if all(keys.intersection(names) for names in needed):
                widths[separator] = len(keys)
        if widths:
            return max(widths, key=widths.__getitem__), line
    return None


def guess_header(text: str) -> Header | None:
    """The separator and the line of a header whose names are not known: the first row that is as full as any."""
    best = None
    most_columns = 1
    for separator in _SEPARATORS:
        reader = csv.reader(itertools.islice(io.StringIO(text), HEADER_WITHIN), delimiter=separator)
        rows = []
        with suppress(csv.Error):
            for cells in reader:
                rows.append((reader.line_num, cells))
        header = fullest_row(rows)
        if header is not None and len(header[1]) > most_columns:
            best = (separator, header[0])
            most_columns = len(header[1])
    return best


def fullest_row(rows: Sequence[Row]) -> Row | None:
    """The first row near the top that could be a header: short names, in more than half of the usual columns."""
    rows = rows[:HEADER_WITHIN]
    filled = sorted(sum(map(bool, cells)) for _, cells in rows if any(cells))
    if not filled:
        return None
    usual = filled[len(filled) // 2]
    for line, cells in rows:
        names = [cell for cell in cells if cell]
        if len(names) > max(1, usual / 2) and all(len(name) <= LONGEST_NAME for name in names):
            return line, cells
    return None


def csv_rows(text: str, name: str, separator: str, first_line: int = 1) -> list[Row]:
    """The rows that are not blank, each with the line that it starts on."""
    lines = list(io.StringIO(text))[first_line - 1 :]
    try:
        return list(_rows(lines, name, separator, first_line, csv.QUOTE_MINIMAL))
    except FormatError:
        if separator != "\t":
            raise
        # Programs write tab-separated text without quoting, so a cell may well begin with a quotation mark.
        return list(_rows(lines, name, separator, first_line, csv.QUOTE_NONE))


def csv_records(text: str, name: str, header: Header, problems: Problems) -> Records:
    """Each row under the header, as its line and its cells by column."""
    separator, line = header
    return records_under_header(csv_rows(text, name, separator, line), name, problems, separator)


def records_under_header(rows: Sequence[Row], name: str, problems: Problems, separator: str = ",") -> Records:
    """Each row after the first, which is the header, as its line and its cells by column."""
    header_line, header = rows[0]
    keys = [key_of(column) for column in header if column]
    for key in keys:
        if keys.count(key) > 1:
            raise DuplicateError(f"{name}:{header_line}: two columns are named {key!r}; rename one")
    for line, cells in rows[1:]:
        if any(cells[len(header) :]):
            remedy = f"put quotes around a cell that holds {separator!r}"
            problems.add(f"{name}:{line}", FormatError(f"{len(cells)} cells under {len(header)} columns; {remedy}"))
        elif cells != header:
            record = dict(zip(header, cells, strict=False))
            # A column without a name is not a field.
            record.pop("", None)
            yield line, record


def plain_number(cell: str) -> str:
    """A whole number that a spreadsheet shows as 3E+00 or 3,00 in its digits alone. Any other cell stays as it is."""
    if cell.isdecimal() or not re.fullmatch(r"[+-]?\d{1,9}(?:[.,]\d{1,2}|(?:[.,]\d+)?[eE][+-]?0{0,2}\d)", cell):
        return cell
    number = float(cell.replace(",", "."))
    if number.is_integer():
        return str(int(number))
    return cell


def _rows(lines: list[str], name: str, separator: str, first_line: int, quoting: Any) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        remedy = 'put the whole cell in quotes, and double each " inside it'
        raise FormatError(f"{name}:{line}: a quotation mark is out of place ({error}); {remedy}") from None
