"""Files that could be read more leniently than they were meant: each is read rightly, asked about, or warned of."""

import json

import openpyxl
import pytest

from pytest_ragcheck.cli.main import main as rag_cases
from pytest_ragcheck.errors import InputError
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.mapping.field_map import fields_from_flags
from pytest_ragcheck.readers.paths import Found

from importing import Import

Q = "How long does the kiln cool?"
TEXT = "A full kiln needs twelve hours before it is opened"
A, B = {"doc": "a.md"}, {"doc": "b.md"}


@pytest.fixture
def write(tmp_path):
    def write(content):
        """Text is a sheet, and an object without a list of cases is the rest of one case."""
        if isinstance(content, str):
            (tmp_path / "set.csv").write_text(content)
            return tmp_path / "set.csv"
        if isinstance(content, dict) and "cases" not in content:
            content = [{"question": Q} | content]
        (tmp_path / "set.json").write_text(json.dumps(content))
        return tmp_path / "set.json"

    return write


def run(path, *fields, passed=()):
    return read_cases([path], passed, fields_from_flags(fields, "--rag-field"))


def marked(name, first, second):
    return {"sources": [{"file": "a.md", name: first}, {"file": "b.md", name: second}]}


@pytest.mark.parametrize(
    ("content", "suggested"),
    [
        (marked("is_selected", 1, 0), "sources.is_selected"),
        (marked("useful", True, False), "sources.useful"),
        (marked("is_distractor", False, True), "FIELD"),
        (marked("type", "positive", "hard_negative"), "FIELD"),
        ({"sources": {"file": ["a.md", "b.md"], "chosen": [1, 0]}}, "sources.chosen"),
        ({"sources": {"file": ["a.md", "b.md"]}, "marks": {"a.md": 1, "b.md": 0}}, "FIELD"),
        (f"question,sources.file,verdict\n{Q},a.md,good\n{Q},b.md,bad\n", "FIELD"),
    ],
)
def test_a_judgment_under_any_name_is_asked_about(write, content, suggested):
    path = write(content)
    with pytest.raises(InputError, match=f"(?s)cannot tell whether.*--field grade={suggested}$"):
        Import(path)
    with pytest.raises(InputError, match="grade="):
        run(path, "doc=sources.file")
    assert Import(path, "grade=").gold == {Q: [A, B]}
    if suggested != "FIELD":
        assert Import(path, f"grade={suggested}").gold == {Q: [A, B | {"grade": 0}]}


@pytest.mark.parametrize("content", [marked("offset", 0, 120), marked("checked", False, False), marked("n", "x", "z")])
def test_other_fields_of_the_gold_are_no_judgments(write, content):
    assert Import(write(content)).gold == {Q: [A, B]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (marked("score", 0.8, 0.4), "or what a system found, as sources.score"),
        (f"question,rank,chunk_id\n{Q},1,c1\n{Q},2,c2\n", "or what a system found, as rank"),
        ({"sources": ["a.md"], "response": "Ten.", "ground_truth": "Twelve."}, "or what a system found"),
        ({"model_citations": ["b.md"]}, "(?s)which field holds the gold.*--field doc=model_citations"),
        ({"file": "a.md", "page_start": 3, "page_end": 5}, "which pages are meant by page_start, page_end"),
        ({"file": "a.md", "start_page": 3, "end_page": 5}, "which pages are meant by start_page, end_page"),
        ({"file": "a.md", "page_range": [3, 5]}, "which pages are meant by page_range"),
        ({"file": "a.md", "page_index": 0}, "which pages are meant by page_index"),
        ({"file": "a.md", "difficulty_score": 0}, "whether difficulty_score holds the grades"),
        ({"expected_sources": [["a.md", "3"]]}, "the number 3 stands among the names of files"),
        ({"relevant_chunks": ["c1", "c2"], "relevance": [None, 2]}, "which grade belongs to which gold"),
        (f"qid,question,file\n1,{Q},a.md\n1,{Q}?,b.md\n", "whether qid is the id"),
        (
            {"cases": [{"q": Q, "file": "a.md"}], "negative": [{"q": "Cars?", "file": "b.md"}]},
            "(?s)the cases under negative.*--field query=cases.q ",
        ),
    ],
)
def test_what_may_mean_something_else_is_not_imported(write, content, message):
    with pytest.raises(InputError, match=message):
        Import(write(content))


@pytest.mark.parametrize(
    ("content", "fields", "gold"),
    [
        ({"file": "a.md", "total_pages": 30}, [], [A]),
        ({"source": "a.md", "model_citations": ["b.md"]}, [], [A]),
        ({"source": "a.md", "llmChunkIds": ["c-2"]}, [], [A]),
        ({"source": "a.md", "response": {"references": [{"file": "b.md"}]}}, [], [A]),
        ({"source": "a.md", "llm_relevant_docs": ["b.md"]}, [], [B]),
        ({"generated_from_file": "a.md"}, [], [A]),
        ({"source": "a.md", "model_citations": ["b.md"]}, ["doc=model_citations"], [B]),
        ({"file": "a.md", "page_start": 3, "page_end": 5}, ["page="], [A]),
        ({"file": "a.md", "page": 4, "page_index": 3}, [], [A | {"page": 4}]),
        ({"file": "a.md", "judgment": "very_useful"}, [], [A]),
        ({"expected_sources": [{"file": "a.md", "score": 0.8}]}, [], [A]),
        ({"evidence": [{"file": "a.md", "chunk_id": "c1"}, {"file": "b.md"}]}, [], ["c1", B]),
        (f"question,file,rating\n{Q},a.md,2E+00\n", [], [A | {"grade": 2}]),
        (f"query,passage_id,label\n{Q},c1,1\nCars?,c2,0\n", [], ["c1"]),
    ],
)
def test_the_gold_is_what_was_meant(write, content, fields, gold):
    assert Import(write(content), *fields).gold == {Q: gold}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ({"sources": [{"file": "a.md"}, {"note": "b"}]}, "left out 1 item of gold with no 'sources.file'"),
        ({"cases": [{"question": Q, "file": "a.md"}], "hard": [{"q": "Why?"}]}, "hard.q may hold more cases"),
        (f"question,company,file\n{Q},acme,a.md\n{Q},bolt,b.md\n", "one case, though they differ in 'company'"),
    ],
)
def test_nothing_is_dropped_or_merged_without_a_word(write, content, said):
    assert said in Import(write(content)).said


@pytest.mark.parametrize(("column", "fields"), [("gold", []), ("file", ["doc=file"])])
def test_rows_that_pass_other_values_are_other_cases(write, column, fields):
    path = write(f"query,tenant,{column}\n{Q},acme,a.md\n{Q},bolt,b.md\n")
    cases = run(path, *fields, passed=["tenant"])
    assert [(case.meta["tenant"], len(case.gold)) for case in cases] == [("acme", 1), ("bolt", 1)]


@pytest.mark.parametrize("gold", [{"gold": ["c1"]}, {"relevant_doc_ids": ["a.md"]}])
def test_a_file_with_our_names_keeps_its_scope(write, gold):
    unanswerable = {"query": "Cars?", "tags": ["out_of_scope"], "unanswerable": True}
    first, second = Import(write([{"query": Q, "tags": ["easy"], "scope": "hr"} | gold, unanswerable])).cases
    assert (first.scope, second.unanswerable, second.meta) == (("hr",), True, {})


def test_what_is_set_aside_is_printed_for_a_run(write):
    path = write({"file": "a.md", "scope": "single"})
    found = Import(path)
    assert "needs --rag-field scope=" in found.choices
    assert [case.to_json() for case in run(path, "doc=file", "scope=")] == [case.to_json() for case in found.cases]


def test_a_run_says_what_is_in_doubt_about_the_command_that_it_suggests(write):
    with pytest.raises(InputError, match=r"it is not clear whether sources\.file is what should be found"):
        run(write(marked("score", 0.8, 0.4)))


def test_a_corpus_does_not_make_gold_of_what_was_retrieved(project, capsys):
    project.write("corpus.jsonl", [{"id": "k-1", "text": TEXT}])
    project.write("set.jsonl", [{"question": Q, "contexts": [TEXT], "answer": "Ten.", "ground_truth": "Twelve."}])
    assert rag_cases(["import", "set.jsonl", "--out", "out", "--corpus", "corpus.jsonl"]) == 4
    assert "--field gold=FIELD" in capsys.readouterr().err


def test_a_corpus_does_not_make_gold_of_what_a_model_cited(project, capsys):
    project.write("corpus.jsonl", [{"id": name, "doc": f"{name}.md", "text": TEXT} for name in "ab"])
    project.write("set.jsonl", [{"question": Q, "source": "a.md", "model_citations": ["b.md"]}])
    assert rag_cases(["import", "set.jsonl", "--out", "out", "--corpus", "corpus.jsonl"]) == 0
    assert json.loads((project.path / "out/cases.jsonl").read_text())["gold"] == [A]


def test_stale_gold_is_not_replaced_by_a_field_that_the_corpus_has(project, capsys):
    project.write("corpus.jsonl", [{"id": "k-1", "doc": "a.md", "text": TEXT}])
    project.write("set.jsonl", [{"question": Q, "expected_docs": ["gone.md"], "last_run": ["a.md"]}])
    assert rag_cases(["import", "set.jsonl", "--out", "out", "--corpus", "corpus.jsonl"]) == 0
    assert "the corpus lacks 1 of the 1 label" in capsys.readouterr().err


def test_a_judgment_is_not_compared_with_every_other(write, monkeypatch):
    compared = []
    goes_with = Found.goes_with
    monkeypatch.setattr(Found, "goes_with", lambda one, other: compared.append(one) or goes_with(one, other))
    judgments = [{"chunk_id": f"c{number}", "rating": number % 3} for number in range(200)]
    assert [entry.grade for entry in Import(write({"judgments": judgments})).cases[0].gold[:3]] == [0, 1, 2]
    assert len(compared) < 10 * len(judgments)


def test_a_workbook_is_read_as_it_looks(tmp_path):
    book = openpyxl.Workbook()
    for sheet, row in ((book.active, [Q, 1.1, "c7"]), (book.create_sheet(), ["Why?", "c2"])):
        sheet.append(["Prompt", "Chunk ID"])
        sheet.append(row)
    book.active["B2"].number_format = "0.00"
    book.save(tmp_path / "set.xlsx")
    found = Import(tmp_path / "set.xlsx")
    assert found.gold == {Q: ["1.10"], "Why?": ["c2"]}
    assert "set.xlsx:2: cells with no header, such as 'c7', are not read" in found.said
