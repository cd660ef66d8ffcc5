"""Cases in YAML, workbooks, Parquet and other tools' exports."""

import json

import pytest

from pytest_ragcheck.core.errors import (
    AmbiguousError,
    BadValueError,
    DuplicateError,
    FormatError,
    MissingError,
    TooLargeError,
)
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.settings.files import read_settings
from pytest_ragcheck.tools.main import main as rag_cases

from importing import Import

Q = "How long does the kiln cool?"
GRADED = {"kiln": [{"id": "007", "grade": 3}, {"id": "b", "grade": 0}]}
RATINGS = [{"_index": "pots", "_id": "007", "rating": 3}, {"_index": "pots", "_id": "b", "rating": 0}]
CONTEXTS = [
    f"The {thing} is left alone for twelve hours, with the lid shut, and is then opened." for thing in ("kiln", "pit")
]


def workbook(path, **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def parquet(path, rows):
    import pyarrow.parquet

    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


@pytest.mark.parametrize(
    "name",
    [
        "wrapped.json",
        "golden.yaml",
        pytest.param("cases.parquet", marks=pytest.mark.extras),
        pytest.param("cases.xlsx", marks=pytest.mark.extras),
        "cases.csv",
    ],
)
def test_each_kind_is_checked_and_imported(project, name):
    record = {"question": Q, "gold": ["kiln"]}
    project.write("wrapped.json", json.dumps({"version": 1, "questions": [record]}))
    project.write("golden.yaml", f"# Studio questions\n- question: {Q}\n  gold: [kiln]\n")
    project.write("cases.csv", f"query,gold\n{Q},kiln\n")
    if name == "cases.parquet":
        parquet(project.path / name, [record])
    if name == "cases.xlsx":
        workbook(project.path / name, Sheet=[["query", "gold"], [Q, "kiln"]])
    assert rag_cases(["check", name]) == rag_cases(["import", name, "--out", "out"]) == 0
    for path in (name, "out/cases.jsonl"):
        assert [(case.query, case.gold[0].id) for case in read_cases([project.path / path])] == [(Q, "kiln")]


def test_other_names_for_gold_are_read_or_given_as_fields(project, capsys):
    named = [{"expected_doc_id": "kiln"}, {"gold_chunk_ids": ["glaze#1"]}, {"relevant": ["clay"]}]
    path = project.write("set.jsonl", [{"question": f"{number}?"} | gold for number, gold in enumerate(named)])
    assert list(Import(path).gold.values()) == [[{"doc": "kiln"}], ["glaze#1"], ["clay"]]
    assert rag_cases(["check", "set.jsonl"]) == 4
    assert "--field gold=gold_chunk_ids --field gold=relevant --field doc=expected_doc_id" in capsys.readouterr().err


def test_yaml_keeps_text_as_it_was_typed(project):
    text = """
        defaults: &shared {origin: support, year: 2020}
        cases:
          - <<: *shared
            id: 1.10
            query: no
            gold: [007, 1e3, 2024-01-01, 12:30, 0x1F, a#1]  # a remark
        ---
        cases: [{query: "null", unanswerable: yes}]
    """
    first, second = read_cases([project.write("set.yml", text)])
    assert (first.id, first.query, first.origin, first.meta, first.line) == ("1.10", "no", "support", {"year": 2020}, 3)
    assert [entry.id for entry in first.gold] == ["007", "1e3", "2024-01-01", "12:30", "0x1F", "a#1"]
    assert (second.query, second.unanswerable) == ("null", True)


@pytest.mark.parametrize(
    ("text", "kind", "error"),
    [
        ("- query: a\n  gold: x\n  query: b\n  gold: y\n", DuplicateError, "3: .*'query'"),
        ("- query: a\n- query: Why: not?\n", FormatError, "2: not valid YAML"),
        ("- query: {{name}}\n  gold: x\n", FormatError, "1: a key must be text"),
        ("a: &a [*a]\n", TooLargeError, "1: .*nested"),
        ("- query: a\n  gold: x\n- query: b\n", MissingError, "3: .*'gold'"),
    ],
)
def test_bad_yaml_names_its_line(project, text, kind, error):
    with pytest.raises(kind, match=rf"set\.yaml:{error}"):
        read_cases([project.write("set.yaml", text)])


@pytest.mark.extras
def test_a_workbook_as_people_keep_one(tmp_path):
    path = tmp_path / "set.xlsx"
    rows = [
        ["Our questions"],
        [],
        [None, "Question", "Gold", "Rating"],
        [None, "kiln", 7, 3.0],
        [None, None, "b", 0, "why"],
    ]
    book = workbook(
        path,
        Notes=[["question", "What the user asks, in the very words that stood in the ticket at the time"]],
        Cases=rows,
        Old=rows[:4],
    )
    book["Cases"].merge_cells("B4:B5")
    book["Cases"]["C4"].number_format = "000"
    book["Old"].sheet_state = "hidden"
    book.save(path)
    found = Import(path, "ignore=column_5")
    assert (found.gold, found.cases[0].line) == (GRADED, 4)
    assert "read the sheets 'Cases', and not 'Notes'" in found.said


@pytest.mark.extras
@pytest.mark.parametrize(
    ("cell", "error"),
    [
        (12345678901234567, "rounded by a spreadsheet"),
        ("=A1", "Sheet!B2 is a formula with no computed value"),
        ("#REF!", "#REF!"),
    ],
)
def test_a_cell_that_has_lost_its_value_is_refused(tmp_path, cell, error):
    workbook(tmp_path / "set.xlsx", Sheet=[["query", "gold"], ["q", cell]])
    with pytest.raises(BadValueError, match=rf"set\.xlsx:2: .*{error}"):
        Import(tmp_path / "set.xlsx")


@pytest.mark.extras
def test_what_is_no_workbook_is_refused(project):
    with pytest.raises(FormatError, match="cannot be read as a workbook"):
        Import(project.write("set.xlsx", "query,gold\n"))


@pytest.mark.extras
def test_parquet_keeps_grades_that_pandas_made_fractions(tmp_path):
    parquet(tmp_path / "set.parquet", [{"query": "kiln", "doc_ids": ["007", "b"], "relevance": [3.0, 0.0]}])
    gold = Import(tmp_path / "set.parquet").gold
    assert gold == {"kiln": [{"doc": "007", "grade": 3}, {"doc": "b", "grade": 0}]}


@pytest.mark.parametrize("context", [CONTEXTS, "|".join(CONTEXTS)])
def test_deepeval(project, context):
    golden = {"input": Q, "actual_output": None, "expected_output": "Twelve hours.", "retrieval_context": ["Glaze it."]}
    path = project.write("set.jsonl", [golden | {"context": context, "source_file": "/home/a/kiln.pdf"}])
    assert Import(path).gold == {Q: [{"quote": text} for text in CONTEXTS]}


@pytest.mark.parametrize(
    "content",
    [
        {"queries": [{"query": "kiln", "ratings": {"007": 3, "b": 0, "c": None}}]},
        {
            "queries": [
                {"query_text": "kiln", "ratings": [{"doc_id": "007", "rating": 3.0}, {"doc_id": "b", "rating": 0}]}
            ]
        },
        {"queries": [{"placeholders": {"$query": "kiln"}, "relevant_documents": {"3": ["007"], "0": ["b"]}}]},
        {
            "query_doc_pairs": [
                {"query_text": "kiln", "doc_id": id, "position": 1, "judgements": [{"rating": rating}] * judges}
                for id, rating, judges in (("007", 3, 2), ("b", 0, 1), ("c", 0, 0))
            ]
        },
        {"requests": [{"id": "1", "request": {"query": {"match": {"text": "kiln"}}}, "ratings": RATINGS}]},
        {
            "requests": [
                {"id": "1", "template_id": "t", "params": {"query_string": "kiln", "field": "a"}, "ratings": RATINGS}
            ]
        },
    ],
    ids=["Quepid ratings", "Quepid case", "RRE", "Quepid book", "_rank_eval", "_rank_eval template"],
)
def test_judgment_lists(project, content):
    (case,) = Import(project.write("set.json", json.dumps(content))).cases
    assert (case.query, [(entry.id or entry.doc, entry.grade) for entry in case.gold]) == (
        "kiln",
        [("007", 3), ("b", 0)],
    )


def test_columns_that_are_named_after_judges_are_not_passed_over(project):
    path = project.write("book.csv", "query,docid,Judge A,Judge B\nkiln,007,3,2\nkiln,b,0,\n")
    with pytest.raises(AmbiguousError, match=r"(?s)'grade=Judge A'.*'grade=Judge B'"):
        Import(path)
    with pytest.raises(AmbiguousError, match="'grade=Judge A'"):
        read_cases([path])
    assert Import(path, "grade=Judge A", "ignore=Judge B").gold == GRADED


@pytest.mark.parametrize(("threshold", "grades"), [(2, [3, 0, 0]), (1, [3, 1, 0]), (0, [3, 1, 1])])
def test_the_threshold_of_a_rank_eval_holds(project, threshold, grades):
    ratings = [{"_id": f"d{rating}", "rating": rating} for rating in (3, 1, 0)]
    request = {"id": "1", "request": {"query": {"match": {"text": "kiln"}}}, "ratings": ratings}
    body = {"requests": [request], "metric": {"precision": {"k": 5, "relevant_rating_threshold": threshold}}}
    assert [entry.grade for entry in Import(project.write("set.json", json.dumps(body))).cases[0].gold] == grades


def test_a_request_that_searches_for_two_texts_is_refused(project):
    search = {"bool": {"must": [{"match": {"a": "kiln"}}, {"match": {"b": "pit"}}], "filter": {"match": {"c": "x"}}}}
    path = project.write("set.json", json.dumps({"requests": [{"request": {"query": search}, "ratings": RATINGS}]}))
    with pytest.raises(AmbiguousError, match="for 'kiln', 'pit', "):
        Import(path)


@pytest.mark.parametrize(
    "layout", ["jsonl", pytest.param("qrels", marks=pytest.mark.extras), pytest.param("data", marks=pytest.mark.extras)]
)
def test_mteb(project, layout):
    judgments = [{"query-id": "q", "corpus-id": "007", "score": "3"}, {"query-id": "q", "corpus-id": "b", "score": "0"}]
    passages = [{"_id": "007", "text": "a"}, {"_id": "b", "text": "b"}]
    if layout == "jsonl":
        project.write("set/queries.jsonl", [{"_id": "q", "text": "kiln"}])
        project.write("set/qrels/test.jsonl", judgments)
        project.write("set/corpus.jsonl", passages)
    else:
        parquet(project.path / "set/queries/queries-00000-of-00001.parquet", [{"id": "q", "text": "kiln"}])
        for shard in (0, 1):
            parquet(project.path / f"set/{layout}/test-0000{shard}-of-00002.parquet", [judgments[shard]])
            parquet(project.path / f"set/corpus/test-0000{shard}-of-00002.parquet", [passages[shard]])
    assert rag_cases(["import", "set", "--out", "out"]) == 0
    assert Import(project.path / "out/cases.jsonl").gold == GRADED
    assert list(read_corpus(read_settings(project.path / "out/ragcheck.toml").corpus).by_id) == ["007", "b"]
