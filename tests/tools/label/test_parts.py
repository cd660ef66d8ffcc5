import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ragcheck.core.corpus import Passage
from pytest_ragcheck.core.errors import MissingError
from pytest_ragcheck.readers.logs import read_log
from pytest_ragcheck.tools.label.labels import highlighted, sentences, stems
from pytest_ragcheck.tools.label.pool import Candidate, merged


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        ("q.txt", "#1 fan, really?\r\n\r\n[urgent] b\r\n#1 FAN,  really?\r\n", None),
        ("q.csv", 'Time;Search Term;origin\n1;"#1 fan, really?";web\n2;[urgent] b;web\n3;;web\n', None),
        ("q.csv", 'asked,query\n"#1 fan, really?",1\n[urgent] b,2\n', "asked"),
        ("q.jsonl", '{"id": 1, "question": "#1 fan, really?"}\n{"id": 1, "question": "[urgent] b"}', None),
        ("q.log", '{"body": {"q": "#1 fan, really?"}}\n{"event": "login"}\n{"body": {"q": "[urgent] b"}}', "body.q"),
        ("q.json", '["#1 fan, really?", "[urgent] b"]', None),
    ],
)
def test_a_log_gives_its_queries_and_nothing_else(tmp_path, name, text, column):
    (tmp_path / name).write_bytes(text.encode())
    queries, _ = read_log(tmp_path / name, column, ())
    assert [each.fields for each in queries] == [{"query": "#1 fan, really?"}, {"query": "[urgent] b"}]


def test_queries_differ_by_scope_and_passed_fields(tmp_path):
    (tmp_path / "q.csv").write_text("query,scope,tenant,email\na,x,1,m\na,y,1,m\na,x,2,m\nA,x,1,n\n")
    queries, account = read_log(tmp_path / "q.csv", None, ["tenant"])
    assert [each.times for each in queries] == [2, 1, 1]
    assert account.endswith("merged 1 repeat; not copied: email")


@pytest.mark.parametrize(("name", "text"), [("q.csv", "a,b\n1,2"), ("q.jsonl", '{"a": 1}'), ("q.txt", "\n")])
def test_a_file_with_no_queries_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(MissingError, match="--field query=NAME"):
        read_log(tmp_path / name, None, ())


def test_the_pools_order_favours_neither_system():
    def order(query, *rankings):
        pool = merged(query, [[Candidate(Passage(text, text)) for text in ranking] for ranking in rankings])
        return "".join(each.shown.text for each in pool)

    queries = [f"query {n}" for n in range(200)]
    assert all(order(query, "abc", "xcy") == order(query, "xcy", "abc") for query in queries)
    assert 70 < sum(order(query, "abc", "xcy")[0] == "a" for query in queries) < 130
    assert sorted(order("q", "abc", "xcy")) == list("abcxy")


def test_sentences_and_query_words():
    parts = ["See Dr. Lee, e.g. on 1.5 days. ", "Why?\n\n", "1. Step one\n", "- two\nlines. ", "返品。", "はい"]
    assert sentences("".join(parts)) == parts
    assert highlighted("The CAFÉ returned it", stems("the cafe returns")) == ["The ", "CAFÉ", " ", "returned", " it"]


@settings(max_examples=50)
@given(st.text("aİß. \n。-1é😀"))
def test_no_character_is_lost(text):
    assert "".join(sentences(text)) == "".join(highlighted(text, stems(text))) == text
