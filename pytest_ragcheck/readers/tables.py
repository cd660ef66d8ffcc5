"""Records from CSV as spreadsheets save it: any separator, with titles and blank rows above the header."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from ..core.errors import InputError, Problems
from ..core.wording import excerpt
from .decoding import MAX_LINE
from .values import key_of

_SEPARATORS = ("\t", ",", ";", "|")
HEADER_WITHIN = 30
LONGEST_NAME = 60

Row = tuple[int, list[str]]


def find_header(text: str, needed: Sequence[Collection[str]]) -> tuple[str, int] | None:
    """The separator and the line of the first row that has one name from each of the `needed` groups."""
    for line, content in enumerate(itertools.islice(io.StringIO(text), HEADER_WITHIN), 1):
        best_separator = None
        most_columns = 0
        for separator in _SEPARATORS:
            cells = content[:10_000].split(separator)
            keys = {key_of(cell.strip().strip('"')) for cell in cells}
            if len(keys) > most_columns and all(keys.intersection(names) for names in needed):
                best_separator = separator
                most_columns = len(keys)
        if best_separator is not None:
            return best_separator, line
    return None


def guess_header(text: str) -> tuple[str, int] | None:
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


def csv_rows(text: str, name: str, separator: str, first_line: int = 1) -> Iterator[Row]:
    """The rows that are not blank, each with the line that it starts on."""
    lines = list(io.StringIO(text))[first_line - 1 :]
    try:
        return iter(list(_rows(lines, name, separator, first_line, csv.QUOTE_MINIMAL)))
    except InputError:
        if separator != "\t":
            raise
        # Programs write tab-separated text without quoting, so a cell may well begin with a quotation mark.
        return _rows(lines, name, separator, first_line, csv.QUOTE_NONE)


def _rows(lines: list[str], name: str, separator: str, first_line: int, quoting: int) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=quoting,  # type: ignore[arg-type]
        skipinitialspace=True,
        strict=True,
    )
    line = first_line
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        remedy = 'put the whole cell in quotes, and double each " inside it'
        raise InputError(f"{name}:{line}: a quotation mark is out of place ({error}); {remedy}") from None


def csv_records(
    text: str, name: str, needed: Sequence[Sequence[str]], problems: Problems
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header, as its line and its cells by column. `needed` is as for `find_header`."""
    found = find_header(text, needed)
    if found is None:
        raise InputError(_no_header_message(text, name, needed))
    separator, first_line = found
    remedy = f"put quotes around a cell that holds {separator!r}"
    yield from records_under_header(csv_rows(text, name, separator, first_line), name, problems, remedy)


def records_under_header(
    rows: Iterator[Row], name: str, problems: Problems, remedy: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row after the first, which is the header. `remedy` is for a row that is wider than that."""
    header_line, header = next(rows)
    keys = [key_of(column) for column in header if column]
    for key in keys:
        if keys.count(key) > 1:
            raise InputError(f"{name}:{header_line}: two columns are named {key!r}; rename one")
    for line, cells in rows:
        if any(cells[len(header) :]):
            problems.add(f"{name}:{line}", f"{len(cells)} cells under {len(header)} columns; {remedy}")
        elif cells != header:
            record = dict(zip(header, cells, strict=False))
            # A column without a name is not a field.
            record.pop("", None)
            yield line, record


def _no_header_message(text: str, name: str, needed: Sequence[Sequence[str]]) -> str:
    absent = []
    for names in needed:
        if find_header(text, [names]) is None:
            absent.append(names)
    columns = " and ".join(repr(names[0]) for names in absent or needed)
    start = excerpt(text.strip().partition("\n")[0], 60)
    return f"{name}:1: no header row names {columns} (the file begins {start!r}); add or rename a column"


def plain_number(cell: str) -> str:
    """A whole number that a spreadsheet shows as 3E+00 or 3,00 in its digits alone. Any other cell stays as it is."""
    if cell.isdecimal() or not re.fullmatch(r"[+-]?\d{1,9}(?:[.,]\d{1,2}|(?:[.,]\d+)?[eE][+-]?0{0,2}\d)", cell):
        return cell
    number = float(cell.replace(",", "."))
    if number.is_integer():
        return str(int(number))
    return cell
