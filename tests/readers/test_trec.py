import pytest

from pytest_ragcheck.core.errors import BadValueError, FormatError
from pytest_ragcheck.readers.topics import read_topics
from pytest_ragcheck.readers.trec import format_run, read_qrels
from pytest_ragcheck.readers.trec_runs import read_run


@pytest.fixture
def file(tmp_path):
    def file(text):
        (path := tmp_path / "file").write_text(text)
        return path

    return file


def test_ties_go_by_descending_id_and_ranks_are_ignored(file):
    run = read_run(file("# a comment\nq Q0 a 1 1.0 x\nr Q0 z 1 9 x\nq Q0 b 2 1.0 x junk\nq Q0 c 3 2\n"))
    assert run.queries["q"].top(9).ids == ["c", "b", "a"]


def test_close_scores_are_not_a_tie(file):
    assert read_run(file("q Q0 b 1 1.0 x\nq Q0 a 2 1.00000001 x\n")).queries["q"].top(9).ids == ["a", "b"]


@pytest.mark.parametrize("line", ["q a 1 1.0", "q Q0 two words 1 1.0 x", "q Q0 a 1 0,5 x"])
def test_a_bad_run_line(file, line):
    with pytest.raises(FormatError, match="file:2: expected QUERY Q0 DOC"):
        read_run(file(f"q Q0 a 1 1.0 x\n{line}\n"))


@pytest.mark.parametrize("header", ["", "query-id\tcorpus-id\tscore\n", "# made today\n"])
def test_no_judgment_is_lost_with_or_without_a_header(file, header):
    assert read_qrels(file(f"{header}q\ta b\t1\nq\tc#1\t0\n")) == {"q": {"a b": 1, "c#1": 0}}


def test_a_fractional_grade_is_refused_on_the_first_line_too(file):
    with pytest.raises(BadValueError, match=r"file:1: .*not '0\.5'"):
        read_qrels(file("q\ta\t0.5\n"))


def test_an_exported_run_keeps_its_order(file):
    run = read_run(file(format_run([("#q 1", ["a", "z y", "a", "b"])])))
    assert {query: hits.top(9) for query, hits in run.queries.items()} == {
        "%23q%201": (["a", "z%20y", "a~repeat3", "b"], [4, 3, 2, 1])
    }


@pytest.mark.parametrize(
    "text", ["Judged in May\n\nscore;corpus-id;query-id;note\n2;a;q;sure\n", "qid,doc_id,relevance\nq,a,2\n"]
)
def test_qrels_with_a_header_are_read_by_column_name(file, text):
    assert read_qrels(file(text)) == {"q": {"a": 2}}


@pytest.mark.parametrize(
    "text", ['1\t"tea", or not\n', '1 "tea", or not\n', '"1"\t"""tea"", or not"\n', 'id,query\n1,"""tea"", or not"\n']
)
def test_topics_with_any_separator(file, text):
    assert read_topics(file(text)) == {"1": '"tea", or not'}
