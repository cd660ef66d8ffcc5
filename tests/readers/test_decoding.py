"""Every reader, on files as people and their tools save them."""

import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ragcheck.errors import InputError, InputWarning
from pytest_ragcheck.readers import decoding as text_module
from pytest_ragcheck.readers.baseline import read_baseline
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.decoding import lines_of, read_text
from pytest_ragcheck.readers.importing import import_file
from pytest_ragcheck.readers.terms import read_terms
from pytest_ragcheck.readers.topics import read_topics
from pytest_ragcheck.readers.trec import read_qrels, read_run
from pytest_ragcheck.reports.report import Report
from pytest_ragcheck.settings.reading import read_settings

pytestmark = pytest.mark.filterwarnings("ignore::pytest_ragcheck.errors.InputWarning")


def term_texts(path):
    return [term.text for term in read_terms([path]).terms]


REPORT = """{"format": 1, "k": 1, "partial": false, "retriever": "café", "options": {}, "origins": [],
"cohorts": {"all": {"n": 0, "measures": {}, "intervals": {}, "missed": 0, "errors": 0, "not_run": 0,
"unanswerable": {"n": 0, "returned_nothing": 0}}}, "cases": [], "checks": [], "measurements": [], "variants": {},
"collections": null, "probes": 0, "notes": []}
"""
RECORD = '{"id": "café", "origin": "x", "ranks": {"a": 1}, "label": "0", "file": "c"}'
READERS = {
    "cases.jsonl": (lambda path: read_cases([path]), '{"query": "café?", "gold": "a"}\n{"query": "b", "gold": 7}\n'),
    "corpus.jsonl": (lambda path: read_corpus(path).passages, '{"id": "a", "text": "café"}\n{"id": 2, "text": "b"}\n'),
    "corpus.csv": (lambda path: read_corpus(path).passages, 'id,text\na,"café, noir"\n2,b\n'),
    "terms.jsonl": (term_texts, '{"name": "n", "terms": ["café", "b"], "collection": "c"}\n'),
    "terms.txt": (term_texts, "café\nb\n"),
    "terms.csv": (term_texts, "term,synonym\ncafé,b\n"),
    "sheet.csv": (lambda path: import_file(path).cases, "query,gold\ncafé?,a\nb,7\n"),
    "dataset.json": (lambda path: import_file(path).cases, '{"user_input": "café?", "reference_contexts": ["b"]}\n'),
    "run.trec": (read_run, "q Q0 café 1 2.0 x\nq Q0 b 2 1.0 x\n"),
    "qrels.txt": (read_qrels, "q 0 café 1\nq 0 b 0\n"),
    "topics.tsv": (read_topics, "1\tcafé noir\n2\tb\n"),
    "ragcheck.toml": (lambda path: read_settings(path).options, 'k = 5\n[options]\nname = "café"\n'),
    "baseline.jsonl": (read_baseline, f'{{"format": 1, "k": 10}}\n{RECORD}\n'),
    "report.json": (Report.read, REPORT),
}


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SAVED_AS = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "utf-16 big-endian": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zip": lambda text: zipped(data=text),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", READERS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, saved_as):
    read, text = READERS[name]
    (path := tmp_path / name).write_bytes(text.encode())
    clean = read(path)
    path.write_bytes(SAVED_AS[saved_as](text))
    assert read(path) == clean
    assert clean


def test_a_guessed_encoding_is_announced(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("x\ncafé".encode("cp1252"))
    with pytest.warns(InputWarning, match="a.txt:2: .*Windows-1252"):
        assert read_text(path) == "x\ncafé"


@pytest.mark.parametrize(
    "data",
    ["возврат".encode("cp1251"), "发票退款".encode("gbk"), "café".encode("mac_roman"), "é".encode() + b" caf\xe9"],
)
def test_an_ambiguous_encoding_is_refused(tmp_path, data):
    (path := tmp_path / "a.txt").write_bytes(b"one\n" + data)
    with pytest.raises(InputError, match=r"a\.txt:2: .*save the file as UTF-8"):
        read_text(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(b"x" * 5000)[:-9], "damaged or cut off"),
        (gzip.compress(b"x" * 10**6), "expands more than"),
        (zipped(a="x" * 10**6), "expands more than"),
        (zipped(a="1", b="2"), "one data file"),
        (zipped(**{"[Content_Types].xml": ""}), "save it as CSV"),
        (b"short\n" + b"x" * 2000, ":2: the line is over"),
    ],
    ids=range(6),
)
def test_limits(tmp_path, monkeypatch, data, message):
    monkeypatch.setattr(text_module, "FREE_EXPANSION", 10_000)
    monkeypatch.setattr(text_module, "MAX_LINE", 1000)
    (path := tmp_path / "a").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(path)


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_nesting_is_refused(tmp_path, depth):
    (path := tmp_path / "c.jsonl").write_text('{"query": "q", "gold": "a", "x": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(InputError, match="nested more than 100"):
        read_cases([path])


@given(st.text("ab\n"), st.integers(1, 5))
def test_lines_of(text, block):
    assert list(lines_of(text, block)) == text.split("\n")


FIELDS = """id query gold text title doc quote any grade origin tags scope within forbidden unanswerable terms term name
docs collection format k ranks label file cases partial measures examples queries corpus relevant_docs
reference_contexts"""
KEYS = st.sampled_from(FIELDS.split())
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.sampled_from([1, "a", "\ud800"])
)
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5))
TOML_KEYS = (
    "k gates options terms corpus embedder ablations ablations.a ablations.a.set sweeps.k branches.b health.off "
    "timeout leakage.allow leakage.min_words tolerance.drop partition partition.by"
)


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=60)
@given(st.data())
def test_any_input_gives_a_value_or_our_own_error(tmp_path_factory, name, data):
    read, text = READERS[name]
    cut = data.draw(st.integers(0, len(text)))
    valid = json.loads(text.split("\n")[0]) if name.endswith(".jsonl") else {}
    content = data.draw(
        st.binary()
        | st.binary(max_size=4).map(lambda noise: text.encode()[:cut] + noise + text.encode()[cut + 1 :])
        | st.lists(JSON, max_size=3).map(lambda values: "\n".join(map(json.dumps, values)).encode())
        | st.dictionaries(KEYS, JSON, max_size=3).map(lambda fields: json.dumps(valid | fields).encode())
        | st.builds(
            lambda key, value: f"{key} = {json.dumps(value)}".encode(), st.sampled_from(TOML_KEYS.split()), JSON
        )
    )
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(content)
    try:
        outcome = read(path)
    except InputError as error:
        outcome = name in str(error) or None
    assert outcome is not None
