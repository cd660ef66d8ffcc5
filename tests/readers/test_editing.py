import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.errors import FormatError, MissingError
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.decoding import decoding
from pytest_ragcheck.readers.editing import CasesFile, ChangedOnDisk, with_entry_replaced

TEXT = """\
# Kept by the café team
{"Question":"one",  "Expected IDs": ["a"], "price": 1.10, "note": "\\u00e9"}  // why

{"query": "two", "gold": "b"}
{
  "question": "three",
  "expected_ids": ["c"]
}
"""


def cases_file(tmp_path, content, name="cases.jsonl"):
    if isinstance(content, str):
        content = content.encode()
    (tmp_path / name).write_bytes(content)
    return CasesFile(tmp_path / name)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        ("", "utf-8"),
        ("\ufeff", "utf-8"),
        ("\ufeff", "utf-16-be"),
        ("", "utf-16-le"),
        ("\ufeff", "utf-32-le"),
        ("", "cp1252"),
        ("", "cp1250"),
        ("", "gb18030"),
    ],
)
def test_edits_keep_every_other_byte_and_can_be_undone(tmp_path, mark, encoding, line_end):
    with decoding({"*": "koi8-r" if mark else encoding}):
        edit_and_undo(tmp_path, mark, encoding, line_end)


def edit_and_undo(tmp_path, mark, encoding, line_end):
    def encoded(text):
        return (mark + text).replace("\n", line_end).encode(encoding)

    file = cases_file(tmp_path, encoded(TEXT))
    one, two, three = file.records()
    edits = [
        file.change(one, {"gold": ["a", "z"], "origin": "support"}),
        file.remove(two),
        file.change(three, {"gold": None, "unanswerable": True}),
        file.add({"query": "four", "gold": ["d"]}),
    ]
    expected = TEXT.replace('["a"]', '["a", "z"]').replace('e9"}', 'e9", "origin": "support"}')
    expected = expected.replace('{"query": "two", "gold": "b"}\n', "")
    expected = expected.replace(',\n  "expected_ids": ["c"]', ', "unanswerable": true')
    assert file.path.read_bytes() == encoded(expected + '{"question": "four", "gold": ["d"]}\n')
    edits.append(file.add({"query": "返品 Šta\u2028", "gold": ["e"]}))
    assert read_cases([file.path])[-1].query == "返品 Šta\u2028"
    for edit in reversed(edits):
        file.undo(edit)
    assert file.path.read_bytes() == encoded(TEXT)
    assert list(tmp_path.iterdir()) == [file.path]


@pytest.mark.parametrize("start", [None, "", "# no line end", '{"query": "a", "gold": "a"}', "\ufeff", "# a\n\x1a"])
def test_a_case_is_added_on_a_line_of_its_own(tmp_path, start):
    file = CasesFile(tmp_path / "rag" / "cases.jsonl")
    if start is not None:
        file = cases_file(tmp_path, start)
    added = file.add({"query": "b", "gold": ["b"]}).after
    last = read_cases([file.path])[-1]
    assert (last, last.line) == (added.case, added.case.line)


def test_a_change_on_disk_is_never_overwritten(tmp_path):
    file = cases_file(tmp_path, TEXT)
    one, two, _ = file.records()
    theirs = "# more\n" + TEXT.replace('"b"', '"theirs"')
    file.path.write_text(theirs, "utf-8")
    with pytest.raises(ChangedOnDisk, match=r"cases\.jsonl:4"):
        file.change(two, {"gold": "mine"})
    with pytest.raises(ChangedOnDisk):
        file.remove(two)
    with pytest.raises(ChangedOnDisk):
        file.add({"query": "two", "gold": "mine"})
    file.change(one, {"gold": ["mine"]})
    assert file.path.read_text("utf-8") == theirs.replace('["a"]', '["mine"]')


def test_an_edit_that_breaks_the_case_is_refused(tmp_path):
    file = cases_file(tmp_path, TEXT)
    with pytest.raises(MissingError, match="no relevant gold"):
        file.change(file.records()[0], {"gold": None})
    assert file.path.read_text("utf-8") == TEXT


def test_several_cases_are_changed_together_or_not_at_all(tmp_path):
    file = cases_file(tmp_path, TEXT)
    one, two, three = file.records()
    with pytest.raises(MissingError, match="no relevant gold"):
        file.change_all({one: {"gold": "x"}, two: {"gold": None}})
    with pytest.raises(ChangedOnDisk, match="id or query already"):
        file.change_all({one: {"query": "same"}, two: {"query": "same"}})
    assert file.path.read_text("utf-8") == TEXT
    edits = file.change_all({three: {"gold": ["a longer id"]}, one: {"gold": ["x", "y"]}})
    assert [edit.after.case.query for edit in edits] == ["three", "one"]
    assert file.path.read_text("utf-8") == TEXT.replace('["c"]', '["a longer id"]').replace('["a"]', '["x", "y"]')


CASE = '{"query": "a", "gold": "a"}'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("array.json", f"[{CASE}]"),
        ("late-array.jsonl", f"{CASE}\n[{CASE}]"),
        ("wrapped.json", f'{{"cases": [{CASE}]}}'),
        ("mapped.jsonl", '{"q": {"text": "a"}, "docs": ["a"]}'),
        ("broken.jsonl", f'{CASE}\n{{"query": '),
        ("cases.yaml", CASE),
        ("cases.txt", "- query: a\n  gold: a\n"),
        ("cases.xlsx", b"PK\x03\x04"),
        ("cases.parquet", b"PAR1\0"),
        ("cases.jsonl.gz", gzip.compress(CASE.encode(), mtime=0)),
    ],
    ids=lambda value: str(value)[:16],
)
def test_other_forms_are_refused_and_left_alone(tmp_path, name, content):
    file = cases_file(tmp_path, content, name)
    before = file.path.read_bytes()
    with pytest.raises(FormatError, match=r"cannot be edited in place.*rag-cases import"):
        file.add({"query": "b", "gold": "b"})
    assert file.path.read_bytes() == before


@pytest.mark.parametrize(
    ("gold", "new", "expected"),
    [
        ("a", Gold("z"), "z"),
        ([7, {"ID": "a", "Grade": 2}], Gold("z"), [7, {"id": "z", "grade": 2}]),
        ({"a": 2, "b": 0}, Gold("z"), {"z": 2, "b": 0}),
        ({"a": 2, "b": 0}, Gold(doc="d"), [{"doc": "d", "grade": 2}, {"id": "b", "grade": 0}]),
        ({"Any": ["a", {"Doc": "d"}], "grade": 3}, Gold("z"), {"Any": ["z", {"Doc": "d"}], "grade": 3}),
    ],
)
def test_a_gold_entry_is_replaced_in_the_form_that_it_has(tmp_path, gold, new, expected):
    file = cases_file(tmp_path, json.dumps({"query": "q", "relevantIds": gold}))
    (record,) = file.records()
    file.change(record, {"gold": with_entry_replaced(record.value("gold"), Gold("a"), new)})
    assert file.path.read_text() == json.dumps({"query": "q", "relevantIds": expected})


def test_writers_at_once_lose_nothing(tmp_path):
    path = tmp_path / "cases.jsonl"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: CasesFile(path).add({"query": f"q{n}", "gold": "a"}), range(8)))
    assert len(read_cases([path])) == 8
