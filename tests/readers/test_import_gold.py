"""An import never misreads gold in silence."""

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import (
    AmbiguousError,
    BadValueError,
    ConflictError,
    MissingError,
    UnknownNameError,
)
from pytest_ragcheck.readers.case_files import read_cases

from importing import Import

SHELF = {"id": "shelf-1", "grade": 3}
APRON = {"id": "apron-9", "grade": 0}
PROSE = "A full kiln, however, needs twelve hours before it is opened."


@pytest.fixture
def read(tmp_path):
    def read(text, qrels=None):
        (tmp_path / "set.csv").write_text(text)
        if qrels is None:
            return Import(tmp_path / "set.csv")
        (tmp_path / "qrels").write_text(qrels)
        return Import(tmp_path / "set.csv", qrels=tmp_path / "qrels")

    return read


@pytest.mark.parametrize("column", ["rating", "grade", "Relevance", "Judgement"])
def test_a_query_rated_0_is_left_out(read, column):
    found = read(f"query,gold,{column}\nkiln shelf,shelf-1,3\nglaze brush,apron-9,0\n")
    assert found.gold == {"kiln shelf": [SHELF]}
    assert "left out 1 query with no relevant gold" in found.said


def test_rated_rows_are_one_case(read):
    found = read("query,gold,rating\nkiln shelf,shelf-1,3\nkiln shelf,apron-9,0\n")
    assert (found.gold, found.said) == ({"kiln shelf": [SHELF, APRON]}, "")
    assert read("query,gold,Relevant\nq,shelf-1,Yes\nq,apron-9,no\n").gold == {"q": ["shelf-1", APRON]}


def test_rows_with_their_own_notes_are_one_case(read):
    (case,) = read("query,gold,note,tags\nq,a,sure,x\nq,b,maybe,\n").cases
    assert (len(case.gold), case.meta, case.tags) == (2, {"note": ["sure", "maybe"]}, ("x",))


@pytest.mark.parametrize("blank", ["", "N/A"])
def test_an_unrated_row_is_left_out_and_counted(read, blank):
    found = read(f"query,gold,grade\nkiln shelf,shelf-1,3\nkiln shelf,apron-9,{blank}\n")
    assert found.gold == {"kiln shelf": [SHELF]}
    assert "left out 1 result with no grade (line 3)" in found.said


def test_quepid(read):
    found = read("query,docid,rating\nkiln shelf,shelf-1,3\nkiln shelf,apron-9,0\nglaze brush,,\n")
    assert found.gold == {"kiln shelf": [SHELF, APRON]}
    assert "left out 1 query with no relevant gold, and no field that calls it unanswerable (line 4)" in found.said


def test_what_needs_no_grade_is_kept(read):
    found = read('query,gold,grade,unanswerable,doc_id\na,x,2,no,7\nb,"{""y"": 2}",,,\nc,,,yes,\n')
    assert found.gold == {"a": [{"id": "x", "grade": 2}], "b": [{"id": "y", "grade": 2}], "c": []}
    assert (found.cases[0].meta, found.said) == ({"doc_id": "7"}, "")


@pytest.mark.parametrize("grade", ["3E+00", "3.00E+00", '"3,00"', "3.0", "0.3e1"])
def test_a_grade_as_spreadsheets_show_it(read, grade):
    assert read(f"query,gold,grade\nkiln shelf,shelf-1,{grade}\n").gold == {"kiln shelf": [SHELF]}


def test_prose_is_one_quote_that_a_wrong_chunk_misses(read):
    found = read(f'user_input,reference_contexts\nHow long?,"{PROSE}"\n')
    assert found.gold == {"How long?": [{"quote": PROSE}]}
    report = evaluate(found.cases, lambda query, k: [{"id": "shop#4", "text": "The shop, however, closes at noon."}])
    assert (report.mean("R@10"), report.passed) == (0, False)


@pytest.mark.parametrize(
    ("cell", "quotes"),
    [
        ("It cools; however, slowly", ["It cools; however, slowly"]),
        ("It cools.\nOpen it.", ["It cools.\nOpen it."]),
        ("[1] It cools, see [2]", ["[1] It cools, see [2]"]),
        ("Home | Kilns | It cools slowly", ["Home | Kilns | It cools slowly"]),
        ("It cools slowly | Open it cold", ["It cools slowly", "Open it cold"]),
        ("['<1-hop>\\n\\nIt cools, slowly', 'Open it']", ["It cools, slowly", "Open it"]),
    ],
)
def test_contexts_keep_their_punctuation_and_their_grade(read, cell, quotes):
    found = read(f'user_input,reference_contexts,grade\nq,"{cell}",2\n')
    assert found.gold == {"q": [{"quote": quote, "grade": 2} for quote in quotes]}


def page(number, doc="kiln.pdf"):
    return {"doc": doc, "page": number}


@pytest.mark.parametrize(
    ("rows", "gold"),
    [
        ("q,kiln.pdf,14", [page(14)]),
        ("q,kiln.pdf,p. 14\nq,kiln.pdf,15.0\nq,b.pdf,", [page(14), page(15), {"doc": "b.pdf"}]),
        ('q,kiln.pdf,"3, 14-15"', [page(3), {"any": [page(14), page(15)]}]),
        ('q,kiln.pdf,"[3, 14]"', [page(3), page(14)]),
        ("q,kiln.pdf;b.pdf,14;0", [page(14), page(0, "b.pdf")]),
    ],
)
@pytest.mark.parametrize("header", ["question,doc,page", "question,doc_id,Page Number"])
def test_a_page_column(read, header, rows, gold):
    found = read(f"{header}\n{rows}\n")
    assert (found.gold, found.said) == ({"q": gold}, "")


@pytest.mark.parametrize(("number", "recall"), [(1, 0), (14, 1)])
def test_an_imported_page_is_required(read, number, recall):
    cases = read("question,doc,page\nHow long does the kiln cool?,kiln.pdf,14\n").cases
    assert evaluate(cases, lambda query, k: [{"id": "kiln.pdf#0", **page(number)}]).mean("R@10") == recall


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("query,gold,score\nq,a,0\n", "'score' .* may say which gold is relevant"),
        ("query,gold,score\nq,a,3\nq,b,2\n", "'score' .* differs among the gold of one query"),
        ("query,gold,rating\nq,a,2.5\n", "--rag-grade 2.5=N"),
        ("query,gold,rating\nq,a,poor\n", "--rag-grade poor=N"),
        ("query,gold,grade,rating\nq,a,1,0\n", "'rating' .* may say which gold is relevant"),
        ("query,gold,grade\nq,a,\n", "'grade' .* nothing is judged yet"),
        ("query,gold,page\nq,a.pdf,14\n", "'page' .* may hold the pages of the gold"),
        ("query,doc,Source Pages\nq,a,14-15\n", "'Source Pages' .* may hold the pages of the gold"),
        ('query,gold,page\nq,"{""doc"": ""a""}",14\n', "'page' .* may hold the pages of the gold"),
        ("query,gold,status\nq,a,archived\n", "--rag-field skip=status"),
    ],
)
def test_a_run_asks_about_what_it_would_misread(tmp_path, text, question):
    (tmp_path / "set.csv").write_text(text)
    with pytest.raises(AmbiguousError, match=question):
        read_cases([tmp_path / "set.csv"])


@pytest.mark.parametrize("id", ["The Lord of the Rings", "notes on how a kiln cools.pdf", "Acme Kiln and Glaze Co."])
def test_an_id_with_spaces_is_an_id(read, id):
    found = read(f"query,gold,label,homepage\nq,{id},billing,kiln.example\n")
    assert (found.gold, found.said) == ({"q": [id]}, "")


@pytest.mark.parametrize(
    ("text", "kind", "error"),
    [
        (
            'query,gold\nq,"A full kiln needs twelve hours.\nOpen it only when cold."\n',
            BadValueError,
            "2: .* is text, .* column quote",
        ),
        (f'query,gold\nq,"{PROSE}"\n', BadValueError, "2: .* is text"),
        ('query,gold,grade\nq,a,"1,000"\n', BadValueError, "2: .* must be a whole number"),
        ("query,gold\nq,#N/A\n", BadValueError, "2: .*#N/A"),
        ("query,gold,within\nq,a,3\nq,b,1\n", ConflictError, "3: line 2 .*'within'"),
        ("query,gold,grade,forbidden\nq,a,0,b\n", MissingError, "2: the case has no relevant gold"),
        ("query,doc,page\nq,a,3\nr,a,iv\n", BadValueError, "3: .*'iv'"),
        ('query,doc,page\nq,a,"1,203"\n', AmbiguousError, "2: .*'1,203'"),
        ("query,doc,page\nq,a;b,3\n", AmbiguousError, "2: it is not clear which page"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, text, kind, error):
    (tmp_path / "set.csv").write_text(text)
    with pytest.raises(kind, match=rf"set\.csv:{error}"):
        read_cases([tmp_path / "set.csv"])


def test_a_topic_whose_id_is_a_spreadsheets_error_is_no_comment(read):
    with pytest.raises(BadValueError, match=r"set\.csv:2: .*#N/A"):
        read("1\tkiln\n#N/A\tglaze\n", "1 0 kiln 1\n")


def test_topics_with_a_prefix_are_matched_by_number(read):
    found = read("<top>\n<num> Number: PT001 </num>\n<title> kiln cooling </title>\n</top>\n", "1 0 kiln 1\n")
    assert (found.cases[0].id, found.gold) == ("1", {"kiln cooling": ["kiln"]})
    assert "PT001 is 1" in found.said


@pytest.mark.parametrize(("topics", "judged"), [("A1\tone\nB1\ttwo\n", "1"), ("A1\tone\n", "B1")])
def test_topics_in_doubt_show_both_spellings(read, topics, judged):
    with pytest.raises(UnknownNameError, match=rf"judges {judged}, .*it has A1"):
        read(topics, f"{judged} 0 kiln 1\n")
