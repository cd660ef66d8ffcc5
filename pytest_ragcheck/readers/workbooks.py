"""The sheets of an Excel workbook, with each cell as text.

A cell that cannot be trusted is a DoubtfulCell, so that it stops a run only if its column is used.
"""

import datetime
import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from pathlib import Path
from typing import Any

from ..core.errors import FormatError, InputError, TooLargeError, UnavailableError, reworded
from ..core.files import display_path
from ..core.wording import clip, describe
from .decoding import MAX_EXPANSION, expansion_limit, read_bytes
from .tables import Row
from .values import DoubtfulCell

# In one sheet, with the blank cells to the left of a filled one.
_MAX_CELLS = 20_000_000

# Excel keeps no more digits than this.
_LARGEST_EXACT = 1e15
# How a workbook says that the values saved with its formulas may never have been computed.
_NOT_COMPUTED = re.compile(rb"""fullCalcOnLoad=["'](1|true)|calcMode=["']manual""")
# How a workbook stores a control character, and an underscore that would begin such an escape.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_")
_RETYPE = "format the column as text, and enter the value again"

# The text of each cell that has any, by row and then by column.
_Texts = dict[int, dict[int, str]]


def workbook_sheets(path: Path) -> dict[str, list[Row]]:
    """The rows that are not blank, by the title of their sheet. Hidden sheets are left out."""
    name = display_path(path)
    data = read_bytes(path)
    try:
        with warnings.catch_warnings():
            # openpyxl warns of styles and drop-down lists that it would lose on saving.
            warnings.simplefilter("ignore")
            return _sheets(data)
    except ImportError:
        raise UnavailableError(f"{name}: reading a workbook needs openpyxl: pip install openpyxl") from None
    except InputError as error:
        raise reworded(error, f"{name}: {error}") from None
    # openpyxl lets through whatever a damaged file makes its parsers raise.
    except Exception as error:
        remedy = "save it as .xlsx with no password, or as CSV UTF-8"
        raise FormatError(f"{name}: cannot be read as a workbook ({clip(describe(error))}); {remedy}") from None


def _sheets(data: bytes) -> dict[str, list[Row]]:
    from openpyxl.reader.excel import ExcelReader

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > expansion_limit(len(data)):
            raise TooLargeError(f"the workbook expands more than {MAX_EXPANSION} times; save it as CSV UTF-8")
    # In any other mode, openpyxl makes an object for each cell of a merged range, and a column has a million.
    reader: Any = ExcelReader(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    reader.read()
    # openpyxl's own fullCalcOnLoad is true where the file does not say.
    is_computed = not _NOT_COMPUTED.search(reader.archive.read(reader.parser.workbook_part_name))
    sheets = {}
    for sheet in reader.wb.worksheets:
        if sheet.sheet_state == "visible":
            sheets[sheet.title] = _rows(_texts(sheet, is_computed), sheet.title)
    return sheets


def _texts(sheet: Any, is_computed: bool) -> _Texts:
    """The text of each cell. The parser is driven here, since a read-only sheet has no merged ranges or formulas."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            return ReadOnlyCell(sheet, **super().parse_cell(element)), element.findtext(FORMULA_TAG)

    book = sheet.parent
    texts: _Texts = {}
    with sheet._get_source() as source:
        parser: Any = Parser(
            source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        for _, cells in parser.parse():
            for cell, formula in cells:
                if formula is not None and _has_no_value(cell, is_computed):
                    remedy = "recalculate it in a spreadsheet and save, or paste values"
                    text: str = _doubtful(cell, f"={formula}", f"is a formula with no computed value; {remedy}")
                else:
                    text = _text_of(cell)
                if text:
                    texts.setdefault(cell.row, {})[cell.column] = text
    if parser.merged_cells is not None:
        _fill_merged(texts, parser.merged_cells.mergeCell)
    return texts


def _has_no_value(formula: Any, is_computed: bool) -> bool:
    """Whether a formula was saved without being computed: it then has no value or, as XlsxWriter has it, 0."""
    if formula.value is None:
        # A formula may well give an empty text.
        return formula.data_type != "str" or not is_computed
    return formula.value == 0 and not is_computed


def _fill_merged(texts: _Texts, ranges: Any) -> None:
    """Copy a cell that is merged down a column into each row beside it, and drop the text that a merge hides."""
    rows = sorted(texts)
    fills = []
    for merged in ranges:
        text = texts.get(merged.min_row, {}).get(merged.min_col, "")
        for row in rows[bisect_left(rows, merged.min_row) : bisect_right(rows, merged.max_row)]:
            for column in [column for column in texts[row] if merged.min_col <= column <= merged.max_col]:
                del texts[row][column]
            if text:
                fills.append((row, merged, text))
    # A row with nothing beside the merged cells stays blank, unless it is their first.
    with_text = {row for row in rows if texts[row]} | {merged.min_row for _, merged, _ in fills}
    for row, merged, text in fills:
        if row in with_text:
            texts[row][merged.min_col] = text


def _rows(texts: _Texts, title: str) -> list[Row]:
    widths = {row: max(cells) for row, cells in sorted(texts.items()) if cells}
    if sum(widths.values()) > _MAX_CELLS:
        raise TooLargeError(f"the sheet {title!r} spans over {_MAX_CELLS:,} cells; delete its far columns, or split it")
    return [(row, [texts[row].get(column, "") for column in range(1, width + 1)]) for row, width in widths.items()]


def _doubtful(cell: Any, text: str, problem: str, is_text: bool = False) -> DoubtfulCell:
    return DoubtfulCell(text, f"{cell.parent.title}!{cell.coordinate}", problem, is_text)


def _text_of(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return _doubtful(cell, str(value), f"shows the error {value}; fix its formula, or enter the value")
    if cell.data_type == "d":
        if isinstance(value, datetime.datetime) and value.time() == datetime.time():
            value = value.date()
        problem = f"is the date or time {value}, as a spreadsheet makes of 1-2 or 3:14; {_RETYPE}"
        return _doubtful(cell, str(value), problem, is_text=True)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
        return text.replace("\r\n", "\n").replace("\r", "\n").strip()
    if abs(value) >= _LARGEST_EXACT:
        return _doubtful(cell, f"{value:.5E}", f"was rounded by a spreadsheet; {_RETYPE}", is_text=True)
    return _number_text(value, cell.number_format)


def _number_text(value: float, number_format: str) -> str:
    if value != int(value):
        # The section 1.10 is not 1.1.
        if re.fullmatch(r"0\.0+", number_format):
            return str(value).ljust(str(value).find(".") + len(number_format) - 1, "0")
        return str(value)
    if re.fullmatch("0+", number_format):
        return str(int(value)).zfill(len(number_format))
    return str(int(value))
