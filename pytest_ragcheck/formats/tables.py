"""Records from CSV as spreadsheets save it: any separator, with titles and blank rows above the header."""

import csv
import io
import itertools
from collections.abc import Collection, Iterator, Sequence

from ..errors import InputError, Problems
from ..text.wording import clip
from .decoding import MAX_LINE
from .values import key_of

_SEPARATORS = ("\t", ",", ";", "|")
_HEADER_WITHIN = 30

Row = tuple[int, list[str]]


def find_header(text: str, needed: Sequence[Collection[str]]) -> tuple[str, int] | None:
    """The separator and the line of the first row that has one name from each of the `needed` groups."""
    for line, content in enumerate(itertools.islice(io.StringIO(text), _HEADER_WITHIN), 1):
        found = []
        for separator in _SEPARATORS:
            keys = {key_of(cell.strip().strip('"')) for cell in content[:10_000].split(separator)}
            if all(keys.intersection(names) for names in needed):
                found.append((len(keys), separator))
        if found:
            return max(found, key=lambda each: each[0])[1], line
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
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        remedy = 'put the whole cell in quotes, and double each " inside it'
        raise InputError(f"{name}:{line}: a quotation mark is out of place ({error}); {remedy}") from None


def csv_records(
    text: str, name: str, needed: Sequence[Sequence[str]], problems: Problems
) -> Iterator[tuple[int, dict[str, str]]]:
    if (found := find_header(text, needed)) is None:
        absent = [names for names in needed if find_header(text, [names]) is None] or needed
        columns = " and ".join(repr(names[0]) for names in absent)
        start = clip(text.strip().partition("\n")[0], 60)
        raise InputError(f"{name}:1: no header row names {columns} (the file begins {start!r}); add or rename a column")
    rows = csv_rows(text, name, *found)
    header_line, header = next(rows)
    named = [key_of(column) for column in header if column]
    if repeated := next((column for column in named if named.count(column) > 1), None):
        raise InputError(f"{name}:{header_line}: two columns are named {repeated!r}; rename one")
    for line, cells in rows:
        if any(cells[len(header) :]):
            remedy = f"put quotes around a cell that holds {found[0]!r}"
            problems.add(f"{name}:{line}", f"{len(cells)} cells under {len(header)} columns; {remedy}")
        elif cells != header:
            yield line, {column: cell for column, cell in zip(header, cells, strict=False) if column}
