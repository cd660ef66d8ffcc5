"""The sheets of an Excel workbook, with each cell as text."""

import datetime
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import display_path
from ..text.wording import clip, describe
from .decoding import FREE_EXPANSION, MAX_EXPANSION, read_bytes
from .tables import Row

# Excel keeps no more digits than this.
_LARGEST_EXACT = 1e15


def workbook_sheets(path: Path) -> dict[str, list[Row]]:
    """The rows that are not blank, by the title of their sheet. Hidden sheets are left out."""
    name = display_path(path)
    data = read_bytes(path)
    values = _load(data, name, data_only=True)
    formulas = _load(data, name, data_only=False)
    sheets = {}
    for sheet in values.worksheets:
        if sheet.sheet_state == "visible":
            sheets[sheet.title] = _rows(sheet, formulas[sheet.title], name)
    return sheets


def _load(data: bytes, name: str, data_only: bool) -> Any:
    try:
        import openpyxl
    except ImportError:
        raise InputError(f"{name}: reading a workbook needs openpyxl: pip install openpyxl") from None
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > max(FREE_EXPANSION, MAX_EXPANSION * len(data)):
            raise ValueError(f"it expands more than {MAX_EXPANSION} times")
        with warnings.catch_warnings():
            # It warns of styles and drop-down lists that it would lose on saving.
            warnings.simplefilter("ignore")
            return openpyxl.load_workbook(io.BytesIO(data), data_only=data_only)
    # openpyxl lets through whatever a damaged file makes its parsers raise.
    except Exception as error:
        remedy = "save it as .xlsx with no password, or as CSV UTF-8"
        raise InputError(f"{name}: cannot be read as a workbook ({clip(describe(error))}); {remedy}") from None


def _rows(sheet: Any, formulas: Any, name: str) -> list[Row]:
    texts: dict[int, dict[int, str]] = {}
    # iter_rows would make a million cells for a sheet with one formatted column.
    for (row, column), cell in sheet._cells.items():
        if cell.value is None and cell.data_type != "str" and formulas.cell(row, column).data_type == "f":
            remedy = "open the file in a spreadsheet and save it again, or paste values"
            raise InputError(f"{name}:{row}: the formula in {sheet.title}!{cell.coordinate} has no value; {remedy}")
        text = _text_of(cell)
        if text:
            texts.setdefault(row, {})[column] = text
    for merged in sheet.merged_cells.ranges:
        # A query that is merged down a column is that of each row beside it.
        text = texts.get(merged.min_row, {}).get(merged.min_col, "")
        for row in range(merged.min_row + 1, merged.max_row + 1):
            if row in texts:
                texts[row][merged.min_col] = text
    rows = []
    for row, cells in sorted(texts.items()):
        rows.append((row, [cells.get(column, "") for column in range(1, max(cells) + 1)]))
    return rows


def _text_of(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number_text(value, cell.number_format)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value).replace("_x000D_", "").replace("\r\n", "\n").strip()


def _number_text(value: float, number_format: str) -> str:
    if abs(value) >= _LARGEST_EXACT:
        # In the form by which an id is known to have been rounded.
        return f"{value:.5E}"
    if value != int(value):
        # The section 1.10 is not 1.1.
        if re.fullmatch(r"0\.0+", number_format):
            return str(value).ljust(str(value).find(".") + len(number_format) - 1, "0")
        return str(value)
    if re.fullmatch("0+", number_format):
        return str(int(value)).zfill(len(number_format))
    return str(int(value))
