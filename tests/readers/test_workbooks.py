"""Workbooks as libraries and spreadsheets save them."""

import datetime
import pickle
import re
import tracemalloc
import zipfile

import openpyxl
import pytest
import xlsxwriter

from pytest_ragcheck.core.errors import BadValueError, Problems, TooLargeError
from pytest_ragcheck.readers.tables import records_under_header
from pytest_ragcheck.readers.values import Fields, as_flag, as_id, as_text, as_whole
from pytest_ragcheck.readers.workbooks import workbook_sheets

pytestmark = pytest.mark.extras

DOUBTFUL = {
    "formula": (lambda sheet, _: sheet.write_formula("B2", '="p"&1'), "is a formula with no computed value"),
    "empty formula": (lambda sheet, _: sheet.write_formula("B2", "=A1", None, ""), "is a formula with no computed"),
    "array formula": (lambda sheet, _: sheet.write_array_formula("B2:B2", "{=A1}"), "is a formula with no computed"),
    "failed lookup": (lambda sheet, _: sheet.write_formula("B2", "=NA()", None, "#N/A"), "shows the error #N/A"),
    "date": (
        lambda sheet, book: sheet.write("B2", datetime.date(2024, 1, 2), book.add_format({"num_format": "d-mmm"})),
        "is the date or time 2024-01-02",
    ),
    "time": (
        lambda sheet, book: sheet.write("B2", datetime.time(3, 14), book.add_format({"num_format": "h:mm"})),
        "is the date or time 03:14",
    ),
    "long number": (lambda sheet, _: sheet.write("B2", 12345678901234567), "was rounded"),
}


def written(path, write):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("Cases")
        sheet.write_row("A1", ["query", "gold"])
        sheet.write("A2", "kiln")
        write(sheet, book)
    return path


def rewritten(path, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, re.sub(pattern, replacement, content))
    return path


def gold_in(path):
    ((_, record),) = records_under_header(workbook_sheets(path)["Cases"], path.name, Problems())
    fields = Fields(record)
    assert fields.take("query") == "kiln"
    return fields.take("gold")


@pytest.mark.parametrize("kind", DOUBTFUL)
def test_a_doubtful_cell_is_refused_only_where_it_is_used(tmp_path, kind):
    write, problem = DOUBTFUL[kind]
    cell = pickle.loads(pickle.dumps(gold_in(written(tmp_path / "a.xlsx", write))))
    is_text = kind in ("date", "time", "long number")
    for convert in (as_id, as_whole, as_flag, *([] if is_text else [as_text])):
        with pytest.raises(BadValueError, match=f"gold .*Cases!B2 {problem}"):
            convert(cell, "the gold")
    if is_text:
        assert as_text(cell, "the title") == str(cell)


@pytest.mark.parametrize("inline", [False, True])
def test_text_comes_back_without_the_workbooks_escapes(tmp_path, inline):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"constant_memory": inline}) as book:
        book.add_worksheet("s").write_row(0, 0, ["Price_x0020_list", "a\vb", "a\rb", "a\r\nb"])
    assert workbook_sheets(tmp_path / "a.xlsx") == {"s": [(1, ["Price_x0020_list", "a\vb", "a\nb", "a\nb"])]}


def test_a_formula_that_openpyxl_saved_has_no_value(tmp_path):
    book = openpyxl.load_workbook(written(tmp_path / "a.xlsx", lambda sheet, _: None))
    book["Cases"]["B2"] = "=A1"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(BadValueError, match="Cases!B2 is a formula"):
        as_id(gold_in(tmp_path / "a.xlsx"), "the gold")


def test_a_formula_that_was_computed_gives_its_value(tmp_path):
    path = written(tmp_path / "a.xlsx", lambda sheet, _: sheet.write_formula("B2", '="p"&1', None, "p1"))
    assert as_id(gold_in(path), "the gold") == "p1"
    # A spreadsheet that has computed the formulas saves the workbook without this attribute.
    rewritten(written(path, lambda sheet, _: sheet.write_formula("B2", "=1-1")), rb' fullCalcOnLoad="1"', b"")
    assert as_whole(gold_in(path), "the grade") == 0


@pytest.mark.parametrize("merged", [b"A2:A1048576", b"A2:A4"])
def test_a_merged_column_takes_no_memory_for_its_empty_rows(tmp_path, merged):
    def write(sheet, _):
        sheet.merge_range("A2:A3", "kiln")
        sheet.write_column("B2", ["a", None, "b"])
        sheet.merge_range("C2:D2", "note")
        sheet.write("D2", "hidden by the merge")

    path = rewritten(written(tmp_path / "a.xlsx", write), rb"A2:A3", merged)
    tracemalloc.start()
    try:
        rows = workbook_sheets(path)["Cases"]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert rows == [(1, ["query", "gold"]), (2, ["kiln", "a", "note"]), (4, ["kiln", "b"])]
    assert peak < 20 * 2**20


def test_a_sheet_that_spans_too_many_cells_is_refused(tmp_path):
    path = written(tmp_path / "a.xlsx", lambda sheet, _: sheet.write_column("XFD1", [1] * 1300))
    with pytest.raises(TooLargeError, match=r"a\.xlsx: .*'Cases'.*20,000,000"):
        workbook_sheets(path)
