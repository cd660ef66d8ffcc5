"""Runs of any size and spelling, held to a plain reading of their lines."""

import gzip
import io
import os
import random
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from pytest_ragcheck.core.cases import Case, Gold
from pytest_ragcheck.core.errors import FormatError, InputError
from pytest_ragcheck.gold.matching import judge_ids
from pytest_ragcheck.readers import decoding
from pytest_ragcheck.readers.trec_runs import read_run
from pytest_ragcheck.retrievers.cache import ResponseCache
from pytest_ragcheck.retrievers.stored_trec import TrecRun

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


def rankings(path, depth=10**6):
    return {query: hits.top(depth) for query, hits in read_run(path).queries.items()}


def as_trec_eval_orders(rows, depth=None):
    hits = {}
    for query, _, id, _, score, _ in rows:
        hits.setdefault(query, []).append((float(score), id))
    ordered = {query: sorted(pairs, reverse=True)[:depth] for query, pairs in hits.items()}
    return {query: ([id for _, id in pairs], [score for score, _ in pairs]) for query, pairs in ordered.items()}


@pytest.fixture
def saved(tmp_path, monkeypatch):
    def saved(data, block=2**20):
        monkeypatch.setattr(decoding, "BLOCK", block)
        (path := tmp_path / "run").write_bytes(data)
        return path

    return saved


def outcome(path):
    """All that reading gives. repr tells -0.0 from 0.0, and makes NaN equal to itself."""
    try:
        run = read_run(path)
    except InputError as error:
        return f"error: {error}"
    return repr(([(query, hits.tag, hits.top(100)) for query, hits in run.queries.items()], run.exceptions))


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_run_is_ordered_as_by_trec_eval_however_it_was_saved(saved, saving):
    rng = random.Random(saving)
    for _ in range(15):
        rows = regular_rows(rng)
        separator = rng.choice(" \t")
        path = saved(SAVINGS[saving](as_text(rows, separator)), block=rng.choice([1, 100, 2**20]))
        if separator == "\t":
            rows = [[{'"q"': "q", '"a"': "a"}.get(cell, cell) for cell in row] for row in rows]
        if saving == "joined with cat":
            rows *= 2
        depth = rng.choice([1, 3, 100])
        assert rankings(path, depth) == as_trec_eval_orders(rows, depth)


def assert_a_comment_changes_nothing(saved, text):
    """numpy cannot parse a block that has a comment, which is split line by line instead."""
    assert outcome(saved(text.encode())) == outcome(saved(f"{text}# a comment\n".encode())), text


@pytest.mark.parametrize("column", range(6))
def test_an_odd_cell_means_the_same_in_any_block(saved, column):
    rng = random.Random(column)
    for cell in [*ODD_CELLS, *(f"1{space}" for space in SPACES), *(f"1{space}2" for space in SPACES)]:
        for separator in " \t":
            rows = [["q", "Q0", id, "1", "2", "x"] for id in "abc"]
            rng.choice(rows)[column] = cell
            assert_a_comment_changes_nothing(saved, as_text(rows, separator))


@pytest.mark.parametrize("line", ODD_LINES)
def test_an_odd_line_means_the_same_in_any_block(saved, line):
    for text in (f"q Q0 a 1 2 x\n{line}\nq Q0 b 2 3 x\n", f"{line}\n{line}\n"):
        assert_a_comment_changes_nothing(saved, text)
        assert outcome(saved(text.encode(), block=1)) == outcome(saved(text.encode()))


@pytest.mark.parametrize("space", [" ", "\xa0", "\u3000"])
def test_any_space_between_tabs_is_part_of_the_id(saved, space):
    path = saved(f"q\tQ0\tChapter{space}3\t1\t2.5\tx\n".encode())
    assert rankings(path) == {"q": ([f"Chapter{space}3"], [2.5])}


def test_a_table_that_quotes_all_its_text(saved):
    assert rankings(saved(b'"q"\t"Q0"\t"a"\t1\t2.5\t"x"\n')) == {"q": (["a"], [2.5])}


@pytest.mark.parametrize("block", [1, 2**20])
def test_a_bad_line_has_its_number_in_any_block(saved, block):
    with pytest.raises(FormatError, match=r"run:4: expected QUERY Q0"):
        read_run(saved(b"# made today\n\nq Q0 a 1 2 x\nq Q0 b two 1 x\n", block))


def test_a_score_that_is_not_a_number_is_not_cut_off(saved):
    path = saved(b"q Q0 a 1 2 x\nq Q0 b 2 nan x\nq Q0 c 3 1 x\n")
    assert rankings(path, 2)["q"].ids == ["b", "a"]
    assert TrecRun(path, ResponseCache()).judged(Case("q", "q", (Gold("a"),)), 1) is None


@pytest.mark.parametrize("order", ["by query", "by rank", "one line late"])
def test_a_run_of_several_blocks(saved, order):
    rng = random.Random(0)
    rows = []
    for query in range(30):
        for rank in range(500):
            rows.append([f"q{query}", "Q0", f"{rng.randrange(999):0200}", str(rank), str(-rank // 3), f"tag{rank}"])
    if order == "by rank":
        rows.sort(key=lambda row: int(row[3]))
    elif order == "one line late":
        rows.append(rows.pop(7))
    assert rankings(saved(as_text(rows).encode(), block=1_500_000)) == as_trec_eval_orders(rows)


def test_scores_are_rounded_as_python_rounds_them(saved):
    rng = random.Random(0)
    rows = []
    for rank in range(3000):
        score = f"{rng.randrange(10 ** rng.randint(1, 30))}.{rng.randrange(10**20)}e{rng.randint(-300, 270)}"
        rows.append(["q", "Q0", f"d{rank}", "1", score, "x"])
    assert rankings(saved(as_text(rows).encode())) == as_trec_eval_orders(rows)


def test_judgments_alone_are_those_of_the_whole_response(saved):
    rng = random.Random(0)
    credited = 0
    for _ in range(60):
        stored = TrecRun(saved(as_text(regular_rows(rng)).encode()), ResponseCache())
        for id in [*QUERIES, "q 1"] * 3:
            names = rng.sample([*IDS, *FOREIGN_IDS, "a b", "0", "70\n7"], rng.choice([0, 1, 3, 15]))
            gold = tuple(Gold(name, grade=rng.randint(0, 2)) for name in names)
            case = Case(id, rng.choice([id, "a question"]), gold)
            k = rng.choice([1, 5, 100])
            response = stored.response(case, k)
            judged = stored.judged(case, k)
            assert judged == (None if response.error else judge_ids(gold, [hit.id for hit in response.hits]))
            credited += bool(judged and judged.credits)
    assert credited > 50


def test_a_wanted_id_is_a_whole_id_of_the_ranking(saved):
    path = saved(as_text(["q", "Q0", id, "1", str(-n), "x"] for n, id in enumerate(["ab", "a", "b", "c"])).encode())
    assert read_run(path).queries["q"].places(3, ["a", "c", "a\nb"]) == ["", "a", ""]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs a path for a pipe")
def test_a_run_from_a_pipe_is_read_once():
    reading, writing = os.pipe()
    os.write(writing, b"q Q0 a 1 2 x\n# a comment\n")
    os.close(writing)
    assert rankings(Path(f"/dev/fd/{reading}")) == {"q": (["a"], [2.0])}
    os.close(reading)


def test_a_run_takes_less_memory_than_its_file(saved):
    lines = (f"query{line // 1000} Q0 doc{line} {line % 1000} {-line / 7} tag\n" for line in range(50_000))
    path = saved("".join(lines).encode(), block=20_000)
    tracemalloc.start()
    try:
        read_run(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size
