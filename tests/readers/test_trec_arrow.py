"""The Arrow reader of large runs is held to the plain one."""

import gzip
import io
import os
import random
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import pytest

from pytest_ragcheck.cli.main import main as rag_cases
from pytest_ragcheck.errors import InputError
from pytest_ragcheck.model.cases import Case
from pytest_ragcheck.model.gold import Gold
from pytest_ragcheck.readers import decoding, trec
from pytest_ragcheck.readers.rankings import PackedRankings
from pytest_ragcheck.running.store import Store
from pytest_ragcheck.running.stored import StoredSystem

pytest.importorskip("pyarrow")

QUERIES = ["1", "01", "1.0", "q#2", "NA", '"q"', "q%201", "null"]
IDS = ["7", "007", "70", "1e3", "NA", "null", "nan", '"a', 'a"', '"a"', "#a", "a#", "a,b", "a\\", "B", "b", "a%20b"]
IDS += ["b~repeat2", "\x7f", "\x01"]
FOREIGN_IDS = ["café", "z\uffff", "z\U0001f600", "文", "a\u200bb"]
SCORES = ["1", "1.0", "01", "1.", ".5", "-.5", "1E2", "1e-2", "0", "-0.0", "1.00000001", "1.0000000000000001", "5e-324"]
TAGS = ["x", "NA", "ragcheck", "ragcheck-escaped", "ragcheck-verbatim"]
ODD_CELLS = [
    "",
    "nan",
    "NaN",
    "-nan",
    "nan(1)",
    "inf",
    "-Infinity",
    "1e999",
    "1e-999",
    "+1",
    "+-1",
    "1_0",
    "0x10",
    "1,5",
]
ODD_CELLS += ["1e", "1d3", "1f", ".", "-", "١", "²", "NA", "null", "true", '"1"', "#", "#q", "a b", "a\tb", "a\0b"]
ODD_CELLS += ["\ufeff1", "\ufeff\ufeff1", "\x1a", "a\rb", "ragcheck-escaped:q%201:a%20b", "PK\x03\x04"]
ODD_LINES = [
    "",
    " ",
    "\t",
    "#",
    "# a comment",
    "#1 Q0 a 1 2 x",
    "1 a 1",
    "1 Q0 a 1 2",
    "1 Q0 a 1 2 x y",
    "1 Q0 a 1 2 x ",
]
ODD_LINES += [" Q0 a 1 2 x", "1  a 1 2 x", "1 Q0  1 2 x", "1\tQ0\ta b\t1\t2\tx", "query Q0 doc rank score tag"]
SPACES = [character for character in map(chr, range(0x3001)) if character.isspace()]


def zipped(text):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("run", text)
    return data.getvalue()


SAVINGS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.removesuffix("\n").encode(),
    "blank lines": lambda text: text.replace("\n", "\n\n").encode(),
    "ctrl-z": lambda text: f"{text}\x1a".encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "joined with cat": lambda text: text.encode() + text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zip": zipped,
}


def regular_rows(rng):
    ids = IDS + rng.choice([[], ["café"], FOREIGN_IDS])
    rows = []
    for query in rng.sample(QUERIES, rng.randint(1, 4)):
        scores = [rng.choice([*SCORES, *[repr(rng.uniform(-9, 9))] * 4]) for _ in range(rng.randint(1, 12))]
        if rng.random() < 0.7:
            scores.sort(key=float, reverse=True)
        for rank, score in enumerate(scores):
            rows.append([query, "Q0", rng.choice(ids), str(rank), score, rng.choice(TAGS)])
    if rng.random() < 0.3:
        rng.shuffle(rows)
    return rows


def as_text(rows, separator=" "):
    return "".join(separator.join(row) + "\n" for row in rows)


def outcome(path):
    """All that reading gives, and whether Arrow did it. repr tells -0.0 from 0.0, and makes NaN equal to itself."""
    by_arrow = False
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            run = trec.read_run_file(path)
            by_arrow = isinstance(run.rankings, PackedRankings)
            result = repr((dict(run.rankings), run.tags, run.exceptions))
        except InputError as error:
            result = f"error: {error}"
    return (result, [str(warning.message) for warning in caught]), by_arrow


@pytest.fixture
def read_both_ways(tmp_path, monkeypatch):
    """Asserts that the readers agree on a file, and returns whether Arrow took it."""

    def read_both_ways(data, block=2**20):
        (path := tmp_path / "run").write_bytes(data)
        monkeypatch.setattr(decoding, "BLOCK", block)
        monkeypatch.setattr(trec, "ARROW_FROM", sys.maxsize)
        plain, _ = outcome(path)
        monkeypatch.setattr(trec, "ARROW_FROM", 0)
        fast, by_arrow = outcome(path)
        assert fast == plain, data[:2000]
        return by_arrow

    return read_both_ways


@pytest.mark.parametrize("saving", SAVINGS)
def test_arrow_reads_a_regular_run_however_it_was_saved(read_both_ways, saving):
    rng = random.Random(saving)
    for _ in range(15):
        text = as_text(regular_rows(rng), rng.choice(" \t"))
        assert read_both_ways(SAVINGS[saving](text), block=rng.choice([1, 100, 2**20]))


@pytest.mark.parametrize("column", range(6))
def test_an_odd_cell_means_the_same_to_both(read_both_ways, column):
    rng = random.Random(column)
    for cell in [*ODD_CELLS, *(f"1{space}" for space in SPACES), *(f"1{space}2" for space in SPACES)]:
        rows = regular_rows(rng)[:4]
        rng.choice(rows)[column] = cell
        read_both_ways(as_text(rows, rng.choice(" \t")).encode(), block=rng.choice([1, 2**20]))


@pytest.mark.parametrize("line", ODD_LINES)
def test_an_odd_line_means_the_same_to_both(read_both_ways, line):
    rng = random.Random(line)
    for saving in SAVINGS.values():
        lines = as_text(regular_rows(rng)).split("\n")
        lines.insert(rng.choice([0, 1, len(lines) - 1]), line)
        read_both_ways(saving("\n".join(lines)), block=rng.choice([100, 2**20]))
    read_both_ways(f"{line}\n{line}\n".encode())


@pytest.mark.parametrize(
    "data", [b"", b"\x1f\x8b cut off", b"1 Q0 a 1 2 x\n1 Q0 \xff\xfe 1 2 x\n", b"1 Q0 \xe9 1 2 x\n#\n"]
)
def test_errors_and_warnings_are_given_once_by_the_plain_reader(read_both_ways, data):
    assert not read_both_ways(data, block=1)


def test_a_byte_order_mark_that_opens_a_block_stays_in_its_query(read_both_ways):
    read_both_ways("1 Q0 a 1 2 x\n\ufeff\ufeff1 Q0 b 2 1 x\n".encode(), block=1)


@pytest.mark.parametrize("order", ["by query", "by rank", "one line late"])
def test_a_run_of_several_blocks_and_batches(read_both_ways, order):
    rng = random.Random(0)
    rows = []
    for query in range(30):
        for rank in range(500):
            rows.append([f"q{query}", "Q0", f"{rng.randrange(999):0200}", str(rank), str(-rank // 3), f"tag{rank}"])
    if order == "by rank":
        rows.sort(key=lambda row: int(row[3]))
    elif order == "one line late":
        rows.append(rows.pop(7))
    assert read_both_ways(as_text(rows).encode(), block=1_500_000)


def test_scores_are_rounded_as_python_rounds_them(read_both_ways):
    rng = random.Random(0)
    rows = []
    for rank in range(3000):
        score = f"{rng.randrange(10 ** rng.randint(1, 30))}.{rng.randrange(10**20)}e{rng.randint(-300, 270)}"
        rows.append(["q", "Q0", f"d{rank}", "1", score, "x"])
    assert read_both_ways(as_text(rows).encode())


def test_every_character_that_splits_a_line_is_known():
    from pytest_ragcheck.readers.trec_arrow import IRREGULAR

    spaces = set(filter(str.isspace, map(chr, range(sys.maxunicode + 1))))
    assert spaces - set(IRREGULAR) == set(" \t\r\n")


def test_cases_get_the_same_hits_and_judgments(tmp_path, monkeypatch):
    rng = random.Random(0)
    path = tmp_path / "run"
    credited = 0
    for _ in range(40):
        path.write_bytes(as_text(regular_rows(rng)).encode())
        monkeypatch.setattr(trec, "ARROW_FROM", sys.maxsize)
        plain = StoredSystem(path, Store())
        monkeypatch.setattr(trec, "ARROW_FROM", 0)
        fast = StoredSystem(path, Store())
        for id in [*QUERIES, "q 1"] * 3:
            names = rng.sample([*IDS, *FOREIGN_IDS, "a b", "0", "70\n7"], rng.choice([0, 1, 3, 15]))
            case = Case(
                id, rng.choice([id, "a question"]), tuple(Gold(name, grade=rng.randint(0, 2)) for name in names)
            )
            k = rng.choice([1, 5, 100])
            assert fast.response(case, k) == plain.response(case, k)
            judged = plain.judged(case, k)
            assert fast.judged(case, k) == judged
            credited += bool(judged and judged.credits)
    assert credited > 50


def test_a_wanted_id_is_a_whole_line_of_the_ranking(tmp_path, monkeypatch):
    monkeypatch.setattr(trec, "ARROW_FROM", 0)
    (path := tmp_path / "run").write_text(
        as_text(["q", "Q0", id, "1", str(-n), "x"] for n, id in enumerate(["ab", "a", "b", "a", "c"]))
    )
    assert trec.read_run(path).places("q", 4, ["a", "c", "a\nb"]) == ["", "a", "", ""]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs a path for a pipe")
def test_a_run_from_a_pipe_is_read_once(monkeypatch):
    monkeypatch.setattr(trec, "ARROW_FROM", 0)
    for text in (b"q Q0 a 1 2 x\n", b"q Q0 a 1 2 x\n# irregular\n"):
        reading, writing = os.pipe()
        os.write(writing, text)
        os.close(writing)
        assert trec.read_run(Path(f"/dev/fd/{reading}")) == {"q": (["a"], [2.0])}
        os.close(reading)


def test_a_large_run_is_scored_without_pyarrow(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(trec, "ARROW_FROM", 0)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "pytest_ragcheck.readers.trec_arrow", raising=False)
    (qrels := tmp_path / "qrels").write_text("q 0 b 1\n")
    (run := tmp_path / "run").write_text("q Q0 a 1 2 x\nq Q0 b 2 1 x\n")
    assert rag_cases(["score", str(qrels), str(run), "-m", "RR@5"]) == 0
    assert "0.5000" in capsys.readouterr().out


def test_a_small_run_does_not_import_pyarrow_nor_a_large_one_pandas(tmp_path):
    (tmp_path / "small").write_text("q Q0 a 1 2 x\n")
    (tmp_path / "large").write_text(f"q Q0 a 1 1 x\nq Q0 b 1 2 {'x' * 1000}\n" * (trec.ARROW_FROM // 1000))
    program = """
import pathlib, sys
from pytest_ragcheck.readers.trec import read_run
for name in ("small", "large"):
    print(type(read_run(pathlib.Path(name))).__name__, "pyarrow" in sys.modules, "pandas" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["dict False False", "PackedRankings True False"]
