import gzip
import json
import tracemalloc
import warnings

import pytest

from pytest_ragcheck.core.errors import FormatError, InputError
from pytest_ragcheck.readers import decoding
from pytest_ragcheck.readers.corpus import read_corpus

RECORDS = [{"id": f"p{n}", "text": f"café\u2028number {n} 🚀", "year": n} for n in range(40)]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
TEXT = "\n".join(LINES) + "\n"
PLAIN = {
    "plain": TEXT.encode(),
    "no last line end": TEXT.strip().encode(),
    "windows": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "comments": TEXT.replace("\n", "\n\n# a note\n").encode(),
    "duplicate id": (TEXT + LINES[3]).encode(),
    "other names": TEXT.replace('"text"', '"content"').encode(),
}
ODD = {
    "old mac": TEXT.replace("\n", "\r# a note\r").encode(),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 with no mark": TEXT.encode("utf-16-le"),
    "windows-1252": TEXT.encode("cp1252", "ignore"),
    "array": json.dumps(RECORDS, indent=1).encode(),
    "printed": "\n".join(json.dumps(record, indent=1) for record in RECORDS).encode(),
    "joined": "".join(f"\ufeff{line}\n" for line in LINES).encode(),
    "ctrl-z": (TEXT + "\x1a").encode(),
    "null in a comment": (TEXT + "# \0\n").encode(),
    "cut off": TEXT.encode()[:-9],
    "broken line": TEXT.replace('"p20"', "p20").encode(),
    "gzip under another name": gzip.compress(TEXT.encode()),
}


def outcome(path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            read = [(passage, passage.metadata) for passage in read_corpus(path)]
        except InputError as error:
            read = str(error)
    return read, [str(each.message) for each in caught]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", [*PLAIN, *ODD])
def test_a_file_read_in_blocks_gives_what_it_gives_whole(tmp_path, monkeypatch, name, packed):
    data = (PLAIN | ODD)[name]
    path = tmp_path / "corpus.jsonl"
    if packed:
        data = gzip.compress(data)
        path = tmp_path / "corpus.jsonl.gz"
    path.write_bytes(data)
    whole = outcome(path)
    for block in (1, 50, 170):
        monkeypatch.setattr(decoding, "BLOCK", block)
        assert outcome(path) == whole


def test_an_archive_that_is_cut_off_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 50)
    path = tmp_path / "corpus.jsonl.gz"
    path.write_bytes(gzip.compress(TEXT.encode())[:-20])
    with pytest.raises(FormatError, match="damaged or cut off"):
        read_corpus(path)


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_one_emoji_does_not_multiply_the_memory_that_reading_takes(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(decoding, "BLOCK", 20_000)
    path = tmp_path / "corpus.jsonl"
    path.write_text(TEXT + "".join(json.dumps({"id": n, "text": "word " * 1000}) + "\n" for n in range(500)), codec)
    tracemalloc.start()
    try:
        read_corpus(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * len(path.read_text(codec))
