"""Every reader, on files as people and their tools save them."""

import gzip
import io
import json
import os
import threading
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ragcheck.core.errors import AmbiguousError, EncodingError, FormatError, InputError, TooLargeError
from pytest_ragcheck.readers import decoding as decoding_module
from pytest_ragcheck.readers.baseline import read_baseline
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.decoding import decoding, read_text, text_blocks
from pytest_ragcheck.readers.importing import import_file
from pytest_ragcheck.readers.terms import read_terms
from pytest_ragcheck.readers.topics import read_topics
from pytest_ragcheck.readers.trec import read_qrels
from pytest_ragcheck.readers.trec_runs import read_run
from pytest_ragcheck.report.report import Report
from pytest_ragcheck.settings.files import read_settings

pytestmark = pytest.mark.filterwarnings("ignore::pytest_ragcheck.core.errors.InputWarning")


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
    "run.trec": (lambda path: read_run(path).queries["q"].top(9), "q Q0 café 1 2.0 x\nq Q0 b 2 1.0 x\n"),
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
    "utf-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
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


OUR_FORMATS = ("ragcheck.toml", "baseline.jsonl", "report.json")


@pytest.mark.parametrize("codec", ["cp1252", "mac-roman", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", READERS)
def test_a_file_with_no_mark_is_read_only_in_the_encoding_that_is_given(tmp_path, name, codec):
    read, text = READERS[name]
    (path := tmp_path / name).write_bytes(text.encode())
    clean = read(path)
    if name in OUR_FORMATS:
        with decoding({"*": codec, str(path): codec}):
            assert read(path) == clean
    path.write_bytes(text.encode(codec))
    remedy = "save the file as UTF-8" if name in OUR_FORMATS else f"give --encoding=.*{name}=NAME"
    with pytest.raises(EncodingError, match=rf"{name}:\d: .*{remedy}"):
        read(path)
    if name not in OUR_FORMATS:
        for key in ("*", str(path), str(tmp_path)):
            with decoding({key: codec}):
                assert read(path) == clean


@pytest.mark.parametrize("block", [1, 7, 2**20])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    "data", ["café".encode("cp1252"), "发票退款".encode("gbk"), "é".encode() + b" \xe9.", "€".encode()[:2], b"a\0"]
)
def test_bytes_that_are_not_utf8_are_refused_with_their_line(tmp_path, monkeypatch, data, line_end, block):
    monkeypatch.setattr(decoding_module, "BLOCK", block)
    (path := tmp_path / "a.txt").write_bytes(line_end.join(["één".encode(), b"", data]))
    with pytest.raises(EncodingError, match=r"a\.txt:3: .*not utf-8.*give --encoding="):
        read_text(path)


def test_a_large_file_in_a_code_page_is_refused_or_read_whole(tmp_path):
    text = "query\n" + "发票退款\n" * 300_000
    (path := tmp_path / "a.txt").write_bytes(text.encode("gbk"))
    with pytest.raises(EncodingError, match=r"a\.txt:2: .*not utf-8"):
        read_text(path)
    with decoding({"*": "gbk"}):
        assert read_text(path) == text
        path.write_bytes(text.encode("gbk") + b"\xff\xff\n")
        with pytest.raises(EncodingError, match=r"a\.txt:300002: .*not gbk"):
            read_text(path)


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_mark_goes_before_the_setting(tmp_path, codec):
    (path := tmp_path / "a.txt").write_bytes("příručka".encode(codec))
    with decoding({str(path): "cp1250"}):
        assert read_text(path) == "příručka"
    path.write_bytes("one\ntwo".encode(codec) + b"\xff")
    with pytest.raises(EncodingError, match=r"a\.txt:2: .*byte-order mark"):
        read_text(path)


@pytest.mark.parametrize("codec", ["cp1250", "iso8859-1", "gbk", "utf-16-le"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_encoding_for_many_files_never_garbles_utf8(tmp_path, monkeypatch, codec, pack):
    monkeypatch.setattr(decoding_module, "BLOCK", 3)
    (path := tmp_path / "a.txt").write_bytes(pack("first line\npříručka\n".encode()))
    for key in ("*", str(tmp_path)):
        with decoding({key: codec}), pytest.raises(EncodingError, match=r"valid UTF-8.*--encoding=\S*a\.txt=utf-8"):
            read_text(path)
    with decoding({"*": codec, str(path): "utf-8"}):
        assert read_text(path) == "first line\npříručka\n"


def test_a_file_that_is_valid_utf8_by_chance_is_read_once_it_is_named(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("one\n模型".encode("gbk")[:6])
    with decoding({"*": "gbk"}), pytest.raises(EncodingError, match=r"a\.txt:2: .*a\.txt=gbk if it really is"):
        read_text(path)
    with decoding({str(path): "gbk"}):
        assert read_text(path) == "one\n模"


def test_runs_in_two_threads_keep_their_own_encodings(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"\xf8")
    both_inside = threading.Barrier(2)
    read = {}

    def run(codec):
        with decoding({"*": codec}):
            both_inside.wait()
            read[codec] = read_text(path)
            both_inside.wait()

    threads = [threading.Thread(target=run, args=(codec,)) for codec in ("cp1250", "cp1252")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert read == {"cp1250": "ř", "cp1252": "ø"}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("name", ["corpus.jsonl", "run.trec", "terms.txt"])
def test_a_pipe_is_read_once(tmp_path, name):
    read, text = READERS[name]
    (plain := tmp_path / f"plain-{name}").write_bytes(text.encode())
    os.mkfifo(pipe := tmp_path / name)
    threading.Thread(target=pipe.write_bytes, args=(gzip.compress(text.encode("cp1252")),), daemon=True).start()
    with decoding({"*": "cp1252"}):
        piped = read(pipe)
    assert piped == read(plain)


@given(st.text("aé🚀\r\n"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]), st.integers(1, 9))
def test_blocks_are_whole_lines_that_add_up_to_the_text(tmp_path_factory, text, codec, block):
    (path := tmp_path_factory.getbasetemp() / "blocks").write_bytes(text.encode(codec))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding_module, "BLOCK", block)
        numbered = list(text_blocks(path))
    blocks = [each for _, each in numbered]
    assert [line for line, _ in numbered] == [1 + "".join(blocks[:n]).count("\n") for n in range(len(blocks))]
    assert "".join(blocks) == path.read_text(codec)
    assert all(each.endswith("\n") for each in blocks[:-1])


@pytest.mark.parametrize(
    ("data", "kind", "message"),
    [
        (gzip.compress(b"x" * 5000)[:-9], FormatError, "damaged or cut off"),
        (gzip.compress(b"x" * 10**6), TooLargeError, "expands more than"),
        (zipped(a="x" * 10**6), TooLargeError, "expands more than"),
        (zipped(a="1", b="2"), AmbiguousError, "one data file"),
        (zipped(**{"[Content_Types].xml": ""}), FormatError, "save it as CSV"),
        (b"short\n" + b"x" * 2000, TooLargeError, ":2: the line is over"),
    ],
    ids=range(6),
)
def test_limits(tmp_path, monkeypatch, data, kind, message):
    monkeypatch.setattr(decoding_module, "FREE_EXPANSION", 10_000)
    monkeypatch.setattr(decoding_module, "MAX_LINE", 1000)
    (path := tmp_path / "a").write_bytes(data)
    with pytest.raises(kind, match=message):
        read_text(path)


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_nesting_is_refused(tmp_path, depth):
    (path := tmp_path / "c.jsonl").write_text('{"query": "q", "gold": "a", "x": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(TooLargeError, match=r"c\.jsonl:1: .*100 deep"):
        read_cases([path])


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
