"""What an import works out from a file's names and values, and where it asks."""

import json
import shlex

import pytest

from pytest_ragcheck.core.errors import AmbiguousError
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.tools.main import main as rag_cases

from importing import Import

Q = "How long does the kiln cool?"
TEXT = "A full kiln needs twelve hours before it is opened"
PASSAGE = f"{TEXT}, and a cold draught before that will crack the shelves and every pot on them."
DOC = {"doc": "kiln.pdf"}


def page(number):
    return DOC | {"page": number}


@pytest.fixture
def read(tmp_path):
    def read(content, *fields, name="set.json"):
        if not isinstance(content, str):
            content = json.dumps(content, indent=1)
        (tmp_path / name).write_text(content)
        return Import(tmp_path / name, *fields)

    return read


@pytest.mark.parametrize(
    ("fields", "gold"),
    [
        ({"gold_chunk_ids": ["k#1", 7]}, ["k#1", "7"]),
        ({"expectedUrls": ["https://a.example/kiln"]}, [{"doc": "https://a.example/kiln"}]),
        ({"expect": "kiln#cooling"}, ["kiln#cooling"]),
        ({"expected": "kiln.pdf"}, [DOC]),
        ({"relevant_doc_ids": ["kiln.pdf"]}, [DOC]),
        ({"source_file": "kiln.pdf", "source": "human"}, [DOC]),
        ({"sources": "kiln.pdf, glaze.md"}, [DOC, {"doc": "glaze.md"}]),
        ({"source": "Smith, John.pdf"}, [{"doc": "Smith, John.pdf"}]),
        ({"source": "kiln.pdf", "pages": [3, "14-15"]}, [page(3), {"any": [page(14), page(15)]}]),
        ({"relevant": [{"file": "kiln.pdf", "page_num": 3}, {"file": "a.md"}]}, [page(3), {"doc": "a.md"}]),
        (
            {"pages": {"kiln.pdf": [3, [14, 15]], "a": [1]}},
            [page(3), {"any": [page(14), page(15)]}, {"doc": "a", "page": 1}],
        ),
        ({"doc": "kiln.pdf", "expected_source": "Part 2, on how a kiln is cooled"}, [DOC]),
        ({"relevant": [{"source": "kiln.pdf", "text_contains": ["twelve", "hours"]}]}, [DOC]),
        ({"gold": [{"file": "kiln.pdf", "page_no": 3}]}, [page(3)]),
        ({"files": ["kiln.pdf", "a.pdf"], "pages": [3, 4]}, [page(3), {"doc": "a.pdf", "page": 4}]),
        ({"evidence": [{"source": "kiln.pdf", "quote": TEXT}]}, [DOC | {"quote": TEXT}]),
        ({"evidence": [[TEXT, PASSAGE]]}, [{"any": [{"quote": TEXT}, {"quote": PASSAGE}]}]),
        ({"acceptable_ids": ["a-1", "b-2"]}, [{"any": ["a-1", "b-2"]}]),
        ({"expected_doc": "kiln.pdf", "alternative_docs": ["a.md"]}, [{"any": [DOC, {"doc": "a.md"}]}]),
        ({"qrels": {"a": 2, "b": 0}}, [{"id": "a", "grade": 2}, {"id": "b", "grade": 0}]),
        (
            {"judgments": [{"id": "a", "relevant": True}, {"id": "b", "relevant": False}]},
            ["a", {"id": "b", "grade": 0}],
        ),
        ({"outputs": {"sources": ["kiln.pdf"], "answer": TEXT}}, [DOC]),
        ({"positive_ctxs": [{"text": PASSAGE}], "hard_negative_ctxs": [{"text": TEXT}]}, [{"quote": PASSAGE}]),
        ({"retrieved_docs": ["a.md"], "expected_docs": ["kiln.pdf"]}, [DOC]),
        ({"expected_file": "kiln.pdf", "expected_chunk_id": 3}, [DOC]),
        ({"expected_file": "kiln.pdf", "expected_figure_id": "F-2"}, [DOC]),
        ({"expected_doc_titles": ["Kiln care"]}, [{"doc": "Kiln care"}]),
        ({"expected_results": ["k-1"], "results": ["k-2"]}, ["k-1"]),
        ({"source": "kiln.pdf", "context": "['" + PASSAGE + "']"}, [DOC | {"quote": PASSAGE}]),
    ],
)
def test_gold_is_told_by_its_name_and_its_values(read, fields, gold):
    assert read([{"question": Q} | fields]).gold == {Q: gold}


@pytest.mark.parametrize(
    ("fields", "doubt"),
    [
        ({"ground_truth": TEXT}, "which field holds the gold"),
        ({"expected": "twelve", "expected_keywords": ["hours"]}, "which field holds the gold"),
        ({"answers": ["twelve hours"], "retrieved_ids": ["a-1"]}, "which field holds the gold"),
        ({"retrieval_context": [PASSAGE]}, "which field holds the gold"),
        ({"contexts": [PASSAGE], "answer": "Twelve.", "ground_truth": "Twelve hours."}, "may be what a system found"),
        ({"context": "The user is a beginner"}, "which field holds the gold"),
        ({"evidence": "A full kiln ... twelve hours"}, "which field holds the gold"),
        ({"expected_pages": [3]}, "Pages take --field page=expected_pages with a doc"),
        ({"gold_page": "95|F-11"}, "Pages take --field page=gold_page"),
        (
            {"primary_docs": ["a.md"], "secondary_docs": ["b.md"]},
            "one or all of --field doc=primary_docs --field doc=secondary_docs",
        ),
        ({"context.span_id": "a0f3"}, "which field holds the gold"),
        ({"gold": ["a full kiln needs twelve hours"]}, "which field holds the gold"),
        ({"relevant_chunks": ["Kiln Care, Part 2"], "relevant_docs": ["a.md"]}, "the gold may be 'relevant_chunks'"),
        ({"source": "a.md", "answerable": False}, "says that a query with gold has no answer"),
    ],
)
def test_what_cannot_be_told_is_asked(read, fields, doubt):
    with pytest.raises(AmbiguousError, match=f"set.json: (?s:.*){doubt}"):
        read([{"question": Q} | fields])


def test_a_field_that_few_cases_have_is_not_taken_for_the_gold(read):
    records = [{"question": f"{Q} {number}", "expected_figure_id": ""} for number in range(4)]
    with pytest.raises(AmbiguousError, match=r"1 of 5 .*'expected_figure_id'"):
        read([*records, {"question": Q, "expected_figure_id": "F-2"}])


@pytest.mark.parametrize(
    "content",
    [
        {"version": 1, "input": "docs/", "cases": [{"input": Q, "source": "kiln.pdf"}]},
        {"sets": {"easy": [{"q": Q, "source": "kiln.pdf"}]}},
        {"documents": [{"file": "kiln.pdf", "questions": [{"question": Q}]}, {"file": "a.md", "questions": []}]},
        [{"inputs": {"question": Q}, "outputs": {"sources": ["kiln.pdf"]}}],
        [{"Pregunta": Q, "source": "kiln.pdf"}],
        [{"ask": Q, "source": "kiln.pdf"}],
        [{"source": "kiln.pdf", "questions": [Q]}],
        {"question": [Q], "sources": [["kiln.pdf"]]},
        {"columns": ["question", "source"], "data": [[Q, "kiln.pdf"]]},
        {"version": 1, "q1": {"question": Q, "source": "kiln.pdf"}, "q2": {"question": "Why?", "source": "b.md"}},
        {Q: ["kiln.pdf"], "_by": "a model"},
    ],
)
def test_cases_are_found_however_they_are_wrapped(read, content):
    if "documents" in content:
        content["documents"].append({"file": "b.md", "questions": [{"question": "Why?"}]})
    assert read(content).gold[Q] == [DOC]


def test_each_query_of_a_table_by_column_has_its_own_gold(read):
    found = read({"question": ["a?", "b?"], "sources": [["a.md"], ["b.md"]]})
    assert found.gold == {"a?": [{"doc": "a.md"}], "b?": [{"doc": "b.md"}]}


def test_cases_by_id_keep_it(read):
    found = read({"q1": {"question": "a?", "source": "a.md"}, "q2": {"question": "b?", "source": "b.md"}})
    assert [(case.id, case.line) for case in found.cases] == [("q1", 2), ("q2", 6)]


def test_two_queries_in_one_record_are_asked_about(read):
    with pytest.raises(AmbiguousError, match="one of --field query=question_en --field query=question_de"):
        read([{"question_en": Q, "question_de": "Wie lange?", "source": "kiln.pdf"}])


@pytest.mark.parametrize("mark", [{"type": "out_of_scope"}, {"answerable": False}, {"should_abstain": True}])
def test_a_case_is_unanswerable_only_if_a_field_says_so(read, mark):
    found = read(
        [{"q": Q, "sources": ["kiln.pdf"]}, {"q": "Cars?", "sources": []} | mark, {"q": "Todo?", "sources": []}]
    )
    assert [(case.query, case.unanswerable) for case in found.cases] == [(Q, False), ("Cars?", True)]
    assert "left out 1 query with no relevant gold" in found.said


def test_each_field_that_says_no_answer_is_read(read):
    records = [
        {"q": Q, "source": "kiln.pdf", "answerable": True},
        {"q": "Cars?", "source": "", "answerable": False},
        {"q": "Bombs?", "source": None, "answerable": True, "should_refuse": True},
        {"q": "Todo?", "source": None, "notes": "TODO: source not found yet"},
    ]
    assert [(case.query, case.unanswerable) for case in read(records).cases] == [
        (Q, False),
        ("Cars?", True),
        ("Bombs?", True),
    ]
    with pytest.raises(AmbiguousError, match="one of --field unanswerable=should_refuse"):
        read([records[0] | {"should_refuse": True}, *records[1:]])


@pytest.mark.parametrize(
    ("joined", "names"),
    [
        ("D1+D4", ["D1", "D4"]),
        ("D1 and D4", ["D1", "D4"]),
        ("D1, D14", ["D1", "D14"]),
        ("C++", ["C++"]),
        ("D1+X", ["D1+X"]),
    ],
)
def test_a_text_is_several_names_if_each_is_like_those_that_stand_alone(read, joined, names):
    found = read([{"q": "Why?", "expected_doc": "D2"}, {"q": Q, "expected_doc": joined}])
    assert found.gold[Q] == [{"doc": name} for name in names]


def test_a_placeholder_is_no_gold(read):
    found = read([{"q": Q, "source": "kiln.pdf"}, {"q": "Cars?", "source": "NOT_IN_CORPUS"}])
    assert (found.gold, "left out 1 query with no relevant gold" in found.said) == ({Q: [DOC]}, True)


def test_the_one_document_of_a_set_is_no_gold_by_itself(read):
    found = read(
        {"source_pdf": "kiln.pdf", "cases": [{"q": Q, "expected_page": [3]}, {"q": "Cars?", "expected_page": []}]}
    )
    assert found.gold == {Q: [page(3)]}


def test_a_document_and_pages_that_are_given_are_the_whole_gold(read):
    assert read([{"q": Q, "at": 3, "expected_figure_id": "F-2"}], "doc==kiln.pdf", "page=at").gold == {Q: [page(3)]}


def test_fields_that_only_have_our_names_are_set_aside(read):
    theirs = {"id": 1, "scope": "single", "group": "easy", "tags": ["c#"], "gold": "Twelve hours, and no less."}
    found = read([{"question": query, "expected_docs": ["a.md"]} | theirs for query in ("a?", "b?")])
    assert [(case.scope, case.group, case.tags) for case in found.cases] == [(None, None, ())] * 2
    assert found.cases[0].meta == {f"their_{name}": value for name, value in theirs.items()}


def test_our_rules_hold_beside_their_names(read):
    (case,) = read([{"q": Q, "source": "a.md", "forbidden": ["b.md"], "within": 2, "origin": "support"}]).cases
    assert (case.forbidden, case.within, case.origin) == (("b.md",), 2, "support")


def test_it_says_what_it_chose_and_what_it_left(read):
    found = read({"v": 2, "items": [{"q": Q, "hits": 3, "refs": [{"file": "a.md", "note": "x"}, {"file": "b.md"}]}]})
    assert found.choices.splitlines()[1:] == [
        "  query  <- q",
        "  doc    <- refs.file  (names of documents)",
        "where a case has several, recall counts each; if any one will do, add --field any=refs",
        "not used, and kept in case.meta: hits, refs.note",
        "not used, from around the cases: v",
    ]
    assert found.cases[0].meta == {"hits": 3, "refs": [{"note": "x"}]}


def test_a_quote_that_may_narrow_a_document_is_named(read):
    assert "--field quote=must_contain" in read([{"q": Q, "source": "kiln.pdf", "must_contain": ["twelve"]}]).choices


def test_the_command_in_the_message_can_be_pasted(project, capsys):
    project.write("my set.jsonl", [{"ask me": Q, "expect": ["a.md"], "must not": ["b.md"]}])
    assert rag_cases(["import", "my set.jsonl", "--out", "out"]) == 4
    lines = capsys.readouterr().err.splitlines()
    assert "  expect    'a.md'" in lines
    assert rag_cases(shlex.split(lines[-2])[1:]) == 0
    (case,) = read_cases([project.path / "out/cases.jsonl"])
    assert (case.gold[0].doc, case.forbidden) == ("a.md", ("b.md",))


def test_no_command_is_printed_that_would_fail(read):
    with pytest.raises(AmbiguousError, match="looks like the rule 'forbidden'") as caught:
        read([{"q": Q, "expected_ids": ["a-1"], "must_not": ["a-1", "a-2"]}])
    assert "rag-cases import" not in str(caught.value)


@pytest.mark.parametrize(
    ("fields", "gold"),
    [
        ({"where": "k-1"}, "k-1"),
        ({"where": "manual"}, {"doc": "manual"}),
        ({"where": TEXT, "answer": "twelve hours before it"}, {"quote": TEXT}),
        ({"expected_ids": ["manual"]}, {"doc": "manual"}),
        ({"source": "old.pdf", "evidence": "The kiln should be left for half a day", "at": "k-1"}, "k-1"),
    ],
)
def test_the_corpus_tells_what_names_do_not(project, capsys, fields, gold):
    project.write("corpus.jsonl", [{"id": "k-1", "doc": "manual", "text": PASSAGE}, {"id": "1", "text": "Glaze"}])
    project.write("set.jsonl", [{"question": Q, "level": 1} | fields])
    assert rag_cases(["import", "set.jsonl", "--out", "out", "--corpus", "corpus.jsonl"]) == 0
    assert [entry.to_json() for entry in read_cases([project.path / "out/cases.jsonl"])[0].gold] == [gold]
    assert "all gold is among the 2 passages" in capsys.readouterr().out
    assert rag_cases(["check", "out"]) == 0
    assert "all gold is among" in capsys.readouterr().out


def test_gold_that_the_corpus_lacks_is_counted(project, capsys):
    project.write("corpus.jsonl", [{"id": "k-1", "text": PASSAGE}])
    project.write("set.jsonl", [{"question": Q, "expected_docs": ["gone.md"]}])
    assert rag_cases(["import", "set.jsonl", "--out", "out", "--corpus", "corpus.jsonl"]) == 0
    assert "the corpus lacks 1 of the 1 label" in capsys.readouterr().err
