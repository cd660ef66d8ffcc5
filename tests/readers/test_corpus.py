import hashlib
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ragcheck.core.corpus import Corpus, Passage, collection_of
from pytest_ragcheck.core.errors import DuplicateError, FormatError, InputWarning, MissingError
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.documents.sections import split_text
from pytest_ragcheck.tools.main import main as rag_cases

EXPECTED = (Passage("007", "one, two", "T"), Passage("b", "three\nfour"))


@pytest.mark.parametrize(
    "text",
    [
        'id,title,text\n007,T,"one, two"\nb,,"three\nfour"\n',
        'ID;Title;Text\n007;T;one, two\n;;\nb;;"three\nfour"\n',
        '_id\ttitle\ttext\n007\tT\tone, two\nb\t\t"three\nfour"\n',
        'Our passages,,\n\n,id,title,text\n,007, T, "one, two"\n,b,,"three\nfour"\n',
        'sep=|\nid|title|text\n007|T|one, two\nb||"three\nfour"\n',
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, text):
    (path := tmp_path / "corpus.csv").write_text(text)
    assert read_corpus(path).passages == EXPECTED


@pytest.mark.extras
def test_parquet(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({"_id": ["007", "b"], "Title": ["T", None], "text": ["one, two", "three\nfour"], "v": [[1], [2]]})
    pq.write_table(table, tmp_path / "corpus.parquet")
    assert read_corpus(tmp_path / "corpus.parquet").passages == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "kind", "message"),
    [
        ("c.csv", "id,text\na,one, two\n", FormatError, "c.csv:2: 3 cells under 2 columns"),
        ("c.csv", 'id,text\na,"one\nb,two\n', FormatError, "c.csv:2: a quotation mark"),
        ("c.csv", "key,words\na,b\n", MissingError, "c.csv:1: .*'key,words'"),
        ("c.jsonl", '{"id": 7, "text": "a"}\n{"id": "7", "text": "b"}', DuplicateError, "c.jsonl:2: .*'7'.*line 1"),
        ("c.jsonl", '{"id": 7, "words": "a"}', MissingError, "has no text"),
        ("c.jsonl", "", MissingError, "no passages"),
        ("c.pdf", "%PDF-1.4", FormatError, "c.pdf: .*folder"),
        pytest.param("c.parquet", "not parquet", FormatError, "cannot be read as Parquet", marks=pytest.mark.extras),
    ],
)
def test_bad_corpora(tmp_path, name, text, kind, message):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(kind, match=message):
        read_corpus(path)


@pytest.mark.parametrize(
    ("name", "text"), [("c.csv", "id,text\nkiln,\nglaze,\n"), ("c.jsonl", '{"id": "kiln", "text": " ", "body": "x"}')]
)
def test_check_refuses_a_corpus_of_empty_texts(tmp_path, capsys, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / "cases.jsonl").write_text('{"id": "c1", "query": "How long does the kiln cool?", "gold": ["kiln"]}')
    assert rag_cases(["check", str(tmp_path / "cases.jsonl"), "--corpus", str(tmp_path / name)]) == 4
    assert "every text is empty" in capsys.readouterr().err


@pytest.mark.parametrize("column", ["title", "doc"])
def test_a_corpus_of_titles_or_documents_alone_is_read_with_a_warning(tmp_path, column):
    (path := tmp_path / "c.csv").write_text(f"id,{column},text\nkiln,Kilns,\n")
    with pytest.warns(InputWarning, match="every text is empty"):
        assert len(read_corpus(path)) == 1


@pytest.mark.parametrize(
    ("name", "text", "doc"),
    [
        ("c.jsonl", '{"doc_id": "kiln", "contents": "It cools."}', None),
        ("c.jsonl", '{"doc_id": "manual", "chunk_id": "kiln", "page_content": "It cools."}', "manual"),
        ("c.csv", "Chunk ID,Content,Source\nkiln,It cools.,", None),
        ("c.csv", "Chunk ID,Content,Source\nkiln,It cools.,kiln.md", "kiln.md"),
    ],
)
def test_the_usual_other_names_are_read(tmp_path, name, text, doc):
    (path := tmp_path / name).write_text(text)
    assert read_corpus(path).passages == (Passage("kiln", "It cools.", doc=doc),)


def test_other_names_for_the_fields_get_one_message_with_samples_and_a_map(tmp_path):
    (path := tmp_path / "c.jsonl").write_text('{"key": "kiln", "words": "It cools for twelve hours."}\n' * 30)
    with pytest.raises(MissingError) as caught:
        read_corpus(path)
    first, *samples, remedy = str(caught.value).split("\n")
    assert "c.jsonl:1: the passage has no" in first
    assert samples == ["  key: str 'kiln'", "  words: str 'It cools for twelve hours.'"]
    assert remedy.startswith("this reads it: --rag-passage id=key --rag-passage text=words ")


def test_one_passage_without_an_id_is_an_error_of_its_own_line(tmp_path):
    (path := tmp_path / "c.jsonl").write_text('{"id": "b", "text": "b"}\n{"text": "a"}')
    with pytest.raises(MissingError, match=r"c.jsonl:2: the passage has no id$"):
        read_corpus(path)


def test_the_title_is_indexed_once():
    assert Passage("a", "Body", "Title").content == Passage("a", "Title\nBody", "Title").content == "Title\nBody"


def test_a_folder_is_cut_by_heading_and_size(tmp_path):
    (tmp_path / "sub").mkdir()
    markdown = (
        "---\nkey: value\n---\n# Returns\nIntro.\n\n## Labels\nPrint it.\n```\n# a comment\n```\nFees\n----\nNone.\n"
    )
    (tmp_path / "sub/returns.md").write_text(markdown)
    (tmp_path / "long.txt").write_text("A sentence of some length. " * 60)
    (tmp_path / ".hidden.md").write_text("no")
    assert [(each.id, each.doc, each.title) for each in read_corpus(tmp_path)] == [
        ("long.txt#0", "long.txt", None),
        ("long.txt#1", "long.txt", None),
        ("sub/returns.md#0", "sub/returns.md", "Returns"),
        ("sub/returns.md#1", "sub/returns.md", "Returns > Labels"),
        ("sub/returns.md#2", "sub/returns.md", "Returns > Fees"),
    ]


@given(st.text("ab .\n。"), st.integers(1, 20))
def test_splitting_loses_no_text(text, size):
    pieces = list(split_text(text, size))
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece) <= size for piece in pieces)


@given(st.text(), st.integers(1, 64))
def test_the_partition_is_sha256_modulo_n(title, n):
    assert collection_of(title, n) == int(hashlib.sha256(title.encode()).hexdigest(), 16) % n


def test_the_partition_is_the_same_in_other_processes(monkeypatch):
    code = "from ragcheck_retriever import collection_of; print([collection_of(f'é{n}', 8) for n in range(50)])"
    for seed in ("1", "2"):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        printed = subprocess.check_output([sys.executable, "-c", code], text=True)
        assert printed.strip() == str([collection_of(f"é{n}", 8) for n in range(50)])


@given(st.lists(st.tuples(st.none() | st.sampled_from("ABC"), st.none() | st.sampled_from("pq"))), st.integers(1, 8))
def test_no_title_is_split(labels, n):
    corpus = Corpus(Passage(str(number), "", *each) for number, each in enumerate(labels)).partitioned(n)
    for each in corpus:
        assert each.collection == f"c{collection_of(each.title or each.doc or each.id, n)}"
