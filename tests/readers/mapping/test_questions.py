"""Files that could be read more leniently than they were meant: each is read rightly, or asked about."""

import json

import pytest

from pytest_ragcheck.core.errors import AmbiguousError, BadValueError, ConflictError, MissingError
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.mapping.field_map import CaseMap, fields_from_flags
from pytest_ragcheck.tools.main import main as rag_cases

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
    return read_cases([path], CaseMap(fields_from_flags(fields, "--rag-field"), {}, passed))


def marked(name, first, second):
    return {"sources": [{"file": "a.md", name: first}, {"file": "b.md", name: second}]}


@pytest.mark.parametrize(
    ("content", "path", "grades"),
    [
        (marked("is_selected", 1, 0), "sources.is_selected", {}),
        (marked("useful", True, False), "sources.useful", {}),
        (marked("is_distractor", False, True), "sources.is_distractor", {"false": 1, "true": 0}),
        (marked("type", "positive", "hard_negative"), "sources.type", {"positive": 1, "hard_negative": 0}),
        (marked("n", "x", "z"), "sources.n", {"x": 1, "z": 0}),
        (marked("note", "yes", "no"), "sources.note", {}),
        ({"sources": {"file": ["a.md", "b.md"], "chosen": [1, 0]}}, "sources.chosen", {}),
        (f"question,sources.file,verdict\n{Q},a.md,good\n{Q},b.md,bad\n", "verdict", {"good": 1, "bad": 0}),
        (f"question,sources.file,\n{Q},a.md,1\n{Q},b.md,0\n", "column_3", {}),
    ],
)
def test_a_judgment_under_any_name_is_asked_about(write, content, path, grades):
    file = write(content)
    with pytest.raises(AmbiguousError, match=f"--field grade={path}.*--field ignore={path}$"):
        Import(file)
    with pytest.raises(AmbiguousError, match=f"--rag-field grade={path}"):
        run(file, "doc=sources.file")
    assert Import(file, f"ignore={path}").gold == {Q: [A, B]}
    assert Import(file, f"grade={path}", grades=grades).gold == {Q: [A, B | {"grade": 0}]}


@pytest.mark.parametrize(
    "content", [marked("offset", 0, 120), marked("checked", False, False), marked("section", "Cooling", "Doors")]
)
def test_other_fields_of_the_gold_are_no_judgments(write, content):
    assert Import(write(content)).gold == {Q: [A, B]}


def test_a_description_with_few_values_may_be_a_judgment(write):
    rows = "".join(f"{number}?,a{number}.md,gut\n{number}?,b{number}.md,schlecht\n" for number in range(3))
    with pytest.raises(AmbiguousError, match="--field grade=comment --grade gut=N --grade schlecht=N"):
        Import(write(f"question,file,comment\n{rows}"))


def test_it_asks_once_about_everything(write):
    path = write(f"query,gold,tenant,ok,avoid\n{Q},c1,acme,ja,c7\n{Q},c2,bolt,nein,c8\n")
    with pytest.raises(AmbiguousError, match=r"(?s)--pass tenant.*--field grade=ok.*--field forbidden=avoid"):
        Import(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (marked("score", 0.8, 0.4), "may be what a system found, as 'sources.score'"),
        (f"question,rank,chunk_id\n{Q},1,c1\n{Q},2,c2\n", "may be what a system found, as 'rank'"),
        ({"sources": ["a.md"], "response": "Ten.", "ground_truth": "Twelve."}, "may be what a system found"),
        ({"source_file": "a.md", "expected_source": "web"}, "the gold may be 'expected_source'"),
        ({"model_citations": ["b.md"]}, "which field holds the gold"),
        ({"file": "a.md", "page_start": 3, "page_end": 5}, "(?s)'page_start' .* may hold the pages.*'page_end'"),
        ({"file": "a.md", "start_page": 3, "end_page": 5}, "'start_page' .* a range such as 3-5"),
        ({"file": "a.md", "page_range": [3, 5]}, "'page_range' .* may hold the pages"),
        ({"file": "a.md", "page_index": 0}, "'page_index' .* may hold the pages"),
        ({"file": "a.md", "difficulty_score": 0}, "'difficulty_score' .* may say which gold is relevant"),
        ({"file": "a.md", "kind": "hard negative"}, "'kind' .* may say which gold is relevant"),
        ({"sources": {"file": ["a.md", "b.md"]}, "marks": {"a.md": 1, "b.md": 0}}, "if it is the gold with its grades"),
        ({"expected_docs": ["a.md"], "irrelevant_docs": ["b.md"]}, "--field forbidden=irrelevant_docs"),
        ({"relevant_chunks": ["c1"], "verboten": ["c9"]}, "'verboten' .* names passages as the gold does"),
        ({"docs": ["a.md", "b.md"], "relevance": ["very_high", "none_at_all"]}, "--grade very_high=N"),
        (f"query,chunk_id,answer_in_doc\n{Q},c1,yes\n{Q},c2,no\n", "'answer_in_doc' .* differs"),
        (f"query,chunk_id,source\n{Q},c1,acme\n{Q},c2,bolt\n", "'source' .* differs"),
        (f"query,chunk_id,rating,human_score\n{Q},c1,1,3\n{Q},c2,1,0\n", "'human_score' .* differs"),
        (f"query,chunk_ids,marks\n{Q},c1;c2,1;0\n", "'marks' .* differs"),
        (f",query,chunk_id\nx,{Q},c1\n,{Q},c2\n", "'column_1' .* differs"),
        ([{"q": Q, "chunk_id": "c1", "ok": "ja"}, {"q": f"{Q} ", "chunk_id": "c2", "ok": "nein"}], "'ok' .* differs"),
        ("query,chunk_id,ok\na?,c1,ja\nb?,c2,nein\nc?,c3,ja\n", "'ok' .* may say which gold is relevant"),
        ("query,chunk_id,label\na?,c1,1\nb?,c2,-1\n", "'label' .* may say which gold is relevant"),
        ({"relevant": [["c1", 2], ["c2", 0]]}, "'relevant.*1' .* differs"),
        ({"relevant_chunks": ["kiln-1"], "hard_negatives": ["park-1"]}, "--field forbidden=hard_negatives"),
        ({"sources": [{"file": "a.md", "similarity_score": 0.8}]}, "may be what a system found"),
        ({"sources": ["a.md"], "expected_answer": "x", "generated_answer": "y"}, "may be what a system found"),
        ({"context": TEXT * 3, "supporting_titles": ["Kilns"]}, "the gold may be 'supporting_titles'"),
        ({"cases": [{"q": Q, "file": "a.md"}], "defaults": {"forbidden": ["b.md"]}}, "the rule 'forbidden'"),
        ([{name: {"cases": [{"q": Q, "file": f"{name}.md"}]} for name in "ab"}], "'list' .* differs"),
        (f"query,chunk_id,comment\n{Q},c1,answers it\n{Q},c2,wrong product\n", "'comment' .* differs"),
        (f"query,gold,ok\n{Q},c1,ja\n{Q},c1,nein\n", "'ok' .* differs"),
        (f"query,chunk_id,description\n{Q},c1,Good: it says so\n{Q},c2,Wrong passage\n", "'description' .* differs"),
        (
            {"contexts": [{"chunk_id": f"c{n}", "view": f"Relevant: {n}"} for n in range(9)]},
            "'contexts.view' .* differs",
        ),
        ("query,chunk_id,avis\na?,c1,bon\nb?,c2,faux\nc?,c3,moyen\nd?,c4,bon\n", "'avis' .* may say which gold"),
        ([{"q": q, "expected_docs": ["a.md"], "falsch": "b.pdf"} for q in ("a?", "b?")], "--field forbidden=falsch"),
        ({"evidence": [["a.pdf", 3]]}, "may hold the pages of the gold; if so, give --field 'page=evidence"),
        ({"relevant_chunks": [17], "others": [4, 17]}, "'others' .* names passages as the gold does"),
        ({"relevant_chunks": ["c1", "c2"], "relevance": [2]}, "which grade belongs to which gold"),
        (f"question,company,file\n{Q},acme,a.md\n{Q},bolt,b.md\n", "--pass company"),
        (
            {"cases": [{"q": Q, "file": "a.md"}], "negative": [{"q": "Cars?", "file": "b.md"}]},
            "'list' .*'negative'.* may say which gold is relevant",
        ),
    ],
)
def test_what_may_mean_something_else_is_not_imported(write, content, message):
    with pytest.raises(AmbiguousError, match=message):
        Import(write(content))


def test_gold_that_mixes_files_and_numbers_is_not_imported(write):
    with pytest.raises(BadValueError, match=r"\['a.md', '3'\].*add \.\*\.0"):
        Import(write({"expected_sources": ["a.md", "3"]}))


def test_one_id_for_two_queries_is_not_imported(write):
    with pytest.raises(ConflictError, match=r"3: line 2 .* id=$"):
        Import(write(f"qid,question,file\n1,{Q},a.md\n1,{Q}?,b.md\n"))


def test_the_cases_are_the_list_that_has_gold(write):
    path = write([{"logs": [{"query": "a?"}, {"query": "b?"}], "tests": [{"question": Q, "expected_ids": ["c1"]}]}])
    assert Import(path).gold == {Q: ["c1"]}
    with pytest.raises(AmbiguousError, match="is not in the cases, so each would have all of it"):
        Import(path, "query=logs.query", "gold=tests.expected_ids")


def test_a_chat_is_not_read_as_a_case_for_each_message(write):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": Q}]
    with pytest.raises(AmbiguousError, match=r"each message of a chat would be a case.*query=messages.1.content;"):
        Import(write([{"messages": messages, "file": "a.md"}] * 2), "query=messages.content")
    assert Import(write([{"messages": messages, "file": "a.md"}]), "query=messages.1.content").gold == {Q: [A]}


@pytest.mark.parametrize(
    ("content", "fields", "gold"),
    [
        (f",query,chunk_id\n0,{Q},c1\n1,{Q},c2\n2,{Q},c3\n", [], ["c1", "c2", "c3"]),
        (f"query,file,answer\n{Q},a.md,Twelve hours\n{Q},b.md,\n", [], [A, B]),
        (f"query,chunk_ids,relevance\n{Q},c1;c2,1;0\n", [], ["c1", {"id": "c2", "grade": 0}]),
        (f'query,file,"Seen (0,1)"\n{Q},a.md,0\n{Q},b.md,1\n', ["ignore=Seen (0,1)"], [A, B]),
        ({"ratings": [{"file": "a.md", "rating": "3.000"}]}, [], [A | {"grade": 3}]),
        ({"source_file": "a.md", "expected_min_sources": 1}, [], [A]),
        ({"relevant_doc_ids": ["d5"], "relevant_chunk_ids": ["d5_c1"]}, [], ["d5_c1"]),
        ({"gold_chunks": [{"chunk_id": "c1", "doc_id": "d1"}, {"chunk_id": "c2", "doc_id": "d2"}]}, [], ["c1", "c2"]),
        ({"expected_docs": ["a.md"], "type": "negative", "role": "user", "keywords": ["Node.js"]}, [], [A]),
        ({"expected_docs": ["a.md"], "filters": {"status": "archived"}, "must_not_include": ["lifetime"]}, [], [A]),
        ({"file": "a.md", "expected_chunk_contains": "twelve hours"}, [], [A | {"quote": "twelve hours"}]),
        ({"file": "a.md", "total_pages": 30}, [], [A]),
        ({"source": "a.md", "model_citations": ["b.md"]}, [], [A]),
        ({"source": "a.md", "llmChunkIds": ["c-2"]}, [], [A]),
        ({"source": "a.md", "response": {"references": [{"file": "b.md"}]}}, [], [A]),
        ({"source": "a.md", "llm_relevant_docs": ["b.md"]}, ["ignore=source"], [B]),
        ({"generated_from_file": "a.md"}, [], [A]),
        ({"source": "a.md", "model_citations": ["b.md"]}, ["doc=model_citations", "ignore=source"], [B]),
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
        (
            [{"q": Q, "file": "a.md", "is_active": True}, {"q": "?", "file": "b.md", "is_active": False}],
            "is_active is False",
        ),
        ({"sources": [{"file": "a.md"}, {"note": "b"}]}, "left out 1 item of gold with no 'sources.file'"),
        ({"cases": [{"question": Q, "file": "a.md"}], "hard": [{"q": "Why?"}]}, "hard.q may hold more cases"),
        (
            [{"q": Q, "file": "a.md"}, {"q": "Why?", "file": "b.md", "disabled": True}],
            "1 record whose disabled is True",
        ),
    ],
)
def test_nothing_is_left_out_without_a_word(write, content, said):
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
    with pytest.raises(MissingError, match=r"'sources\.file' may be what a system found"):
        run(write(marked("score", 0.8, 0.4)))


def test_a_corpus_does_not_make_gold_of_what_was_retrieved(project, capsys):
    project.write("corpus.jsonl", [{"id": "k-1", "text": TEXT}])
    project.write("set.jsonl", [{"question": Q, "contexts": [TEXT], "answer": "Ten.", "ground_truth": "Twelve."}])
    assert rag_cases(["import", "set.jsonl", "--out", "out", "--corpus", "corpus.jsonl"]) == 4
    assert "may be what a system found" in capsys.readouterr().err


def test_a_corpus_does_not_make_gold_of_what_a_model_cited(project, capsys):
    project.write("corpus.jsonl", [{"id": name, "doc": f"{name}.md", "text": TEXT} for name in "ab"])
    project.write("set.jsonl", [{"question": Q, "source": "a.md", "model_citations": ["b.md"]}])
    assert rag_cases(["import", "set.jsonl", "--out", "out", "--corpus", "corpus.jsonl"]) == 0
    assert json.loads((project.path / "out/cases.jsonl").read_text())["gold"] == [A]


@pytest.mark.parametrize(
    ("record", "fields"), [({"chunk_id": "gone"}, []), ({"richtig": "kiln"}, ["--field", "gold=richtig"])]
)
def test_other_ids_of_the_corpus_are_asked_about(project, capsys, record, fields):
    project.write("corpus.jsonl", [{"id": id, "text": TEXT} for id in ("kiln", "park")])
    project.write("set.jsonl", [{"question": Q, "falsch": "park"} | record])
    assert rag_cases(["import", "set.jsonl", "--out", "out", "--corpus", "corpus.jsonl", *fields]) == 4
    assert "--field gold=falsch" in capsys.readouterr().err


def test_stale_gold_is_not_replaced_by_a_field_that_the_corpus_has(project, capsys):
    project.write("corpus.jsonl", [{"id": "k-1", "doc": "a.md", "text": TEXT}])
    project.write("set.jsonl", [{"question": Q, "expected_docs": ["gone.md"], "seen_in": "k-1"}])
    assert rag_cases(["import", "set.jsonl", "--out", "out", "--corpus", "corpus.jsonl"]) == 0
    assert "the corpus lacks 1 of the 1 label" in capsys.readouterr().err


def test_each_of_many_judgments_has_its_own_grade(write):
    judgments = [{"chunk_id": f"c{number}", "rating": number % 3} for number in range(5000)]
    assert [entry.grade for entry in Import(write({"judgments": judgments})).cases[0].gold] == [0, 1, 2] * 1666 + [0, 1]


@pytest.mark.extras
def test_a_workbook_is_read_as_it_looks(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for sheet, row in ((book.active, [Q, 1.1, "c7"]), (book.create_sheet(), ["Why?", "c2"])):
        sheet.append(["Prompt", "Chunk ID"])
        sheet.append(row)
    book.active["B2"].number_format = "0.00"
    book.save(tmp_path / "set.xlsx")
    with pytest.raises(AmbiguousError, match=r"'column_3' .'c7'. names passages as the gold does"):
        Import(tmp_path / "set.xlsx")
    assert Import(tmp_path / "set.xlsx", "ignore=column_3").gold == {Q: ["1.10"], "Why?": ["c2"]}


@pytest.mark.extras
def test_one_query_on_two_sheets_is_asked_about(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for tenant in ("acme", "bolt"):
        sheet = book.create_sheet(tenant)
        sheet.append(["query", "gold"])
        sheet.append([Q, f"{tenant}-1"])
    book.save(tmp_path / "set.xlsx")
    with pytest.raises(AmbiguousError, match=r"'sheet' .'acme', 'bolt'. differs"):
        Import(tmp_path / "set.xlsx")
    assert [len(case.gold) for case in Import(tmp_path / "set.xlsx", passed=["sheet"]).cases] == [1, 1]
