"""Ten times the cases and ten times what they are set against must cost about ten times as much, and not a hundred."""

import gc
import itertools
import json
import random
import statistics
import subprocess

import pytest

from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.dataset import TermList
from ragcheck_retriever.ranking import Booster

# Start-up would hide growth, so the command also writes down how long it took once its modules were imported.
CHECK = """
import sys, time
import numpy, pytest_ragcheck.tools.check
from pytest_ragcheck.tools.main import main
folder, expected = sys.argv[1:]
started = time.perf_counter()
status = main(["check", f"{folder}/cases.jsonl", f"--corpus={folder}/corpus.jsonl", f"--config={folder}/ragcheck.toml"])
print(time.perf_counter() - started, file=open(f"{folder}/times", "a"))
assert status == int(expected), status
"""
# The same for --fix, in CPU time and with that of git. Each round starts from the stale cases.
FIX = """
import resource, shutil, sys
import filelock, numpy, pytest_ragcheck.tools.check
from pytest_ragcheck.tools.main import main
def cpu_time():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
folder, expected = sys.argv[1:]
shutil.copy(f"{folder}/stale.jsonl", f"{folder}/cases.jsonl")
started = cpu_time()
status = main(["check", f"{folder}/cases.jsonl", f"--corpus={folder}/docs", "--fix"])
print(cpu_time() - started, file=open(f"{folder}/times", "a"))
assert status == int(expected), status
"""
LETTERS = "eeeeeeeeeeeetttttttttaaaaaaaaooooooooiiiiiiinnnnnnnssssssrrrrrrhhhhhllllddddcccuuummmffppggwwyybvkx"
WORDS_IN_A_PASSAGE = 80


class Prose:
    """Words by Zipf's law, with the letters of English. The commonest are the shortest."""

    def __init__(self, size=100_000):
        self.rng = random.Random(0)
        vocabulary = {}
        while len(vocabulary) < size:
            length = len(str(len(vocabulary))) + self.rng.randint(1, 4)
            vocabulary["".join(self.rng.choices(LETTERS, k=length))] = None
        self._vocabulary = list(vocabulary)
        self._weights = list(itertools.accumulate(1 / (rank + 2.7) for rank in range(size)))

    def words(self, n):
        return self.rng.choices(self._vocabulary, cum_weights=self._weights, k=n)


def write_suite(folder, cases, passages, settings=""):
    folder.mkdir()
    (folder / "ragcheck.toml").write_text(settings)
    for name, records in (("cases", cases), ("corpus", passages)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def write_quotes(folder, n, documents=None, name_docs=True, stale=0.0):
    """`n` quotes of 4 to 30 words, and a few of 100, in `10 * n` passages. A chunk's end cuts about one in four.

    Half of the stale ones have a word changed, and the others name a wrong document.
    """
    prose = Prose()
    rng = prose.rng
    documents = documents or n
    texts = [prose.words(10 * n // documents * WORDS_IN_A_PASSAGE) for _ in range(documents)]
    passages = []
    for number, text in enumerate(texts):
        doc = f"kb/doc{number}.md"
        for piece, start in enumerate(range(0, len(text), WORDS_IN_A_PASSAGE)):
            passages.append(
                {"id": f"{doc}#{piece}", "doc": doc, "text": " ".join(text[start : start + WORDS_IN_A_PASSAGE])}
            )
    cases = []
    for case in range(n):
        number = rng.randrange(documents)
        length = 100 if rng.random() < 0.05 else rng.randint(4, 30)
        start = rng.randrange(len(texts[number]) - length)
        quote = texts[number][start : start + length]
        query = " ".join(["how do I", *rng.sample(quote, 3), *prose.words(3)])
        if rng.random() < stale:
            if name_docs and case % 2:
                number = (number + 1) % documents
            else:
                quote[length // 2] = "changed"
        gold = {"quote": " ".join(quote)}
        if name_docs:
            gold["doc"] = f"kb/doc{number}.md"
        cases.append({"id": f"q{case}", "query": query, "gold": gold, "origin": "example"})
    write_suite(folder, cases, passages)


def write_stale_labels(folder, n, fate):
    """`n` quotes in `n / 4` files of five paragraphs. Every label is stale, as its file was renamed or is misspelt."""
    prose = Prose()
    (folder / "docs/old").mkdir(parents=True)
    cases = []
    for number in range(n // 4):
        paragraphs = [prose.words(WORDS_IN_A_PASSAGE) for _ in range(5)]
        (folder / f"docs/old/doc{number}.md").write_text("\n\n".join(map(" ".join, paragraphs)))
        doc = f"old/Doc{number}" if fate == "misspelt" else f"old/doc{number}.md"
        for paragraph in paragraphs[:4]:
            gold = {"doc": doc, "quote": " ".join(paragraph[20:32])}
            cases.append({"id": f"q{len(cases)}", "query": questions(prose, 1)[0], "gold": gold})
    (folder / "stale.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    if fate == "renamed in git":
        for command in ("init -q", "add docs", "-c user.name=a -c user.email=a@example.org commit -qm docs"):
            subprocess.run(["git", *command.split()], cwd=folder, check=True)
    if fate != "misspelt":
        (folder / "docs/old").rename(folder / "docs/new")


def questions(prose, n):
    return [" ".join(["how do I", *prose.words(prose.rng.randint(3, 8))]) for _ in range(n)]


def write_terms(folder, n):
    """`n` terms and `n` queries, of which one in a hundred was pasted among the terms, and `n / 10` passages."""
    prose = Prose()
    queries = questions(prose, n)
    terms = questions(prose, n - n // 100) + queries[: n // 100]
    passages = [{"id": f"p{number}", "text": " ".join(prose.words(WORDS_IN_A_PASSAGE))} for number in range(n // 10)]
    cases = []
    for number, query in enumerate(queries):
        cases.append({"id": f"q{number}", "query": query, "gold": f"p{number // 10}", "origin": "example"})
    write_suite(folder, cases, passages, 'terms = ["terms.txt"]')
    (folder / "terms.txt").write_text("\n".join(terms))


@pytest.fixture
def compare_checks(compare, python, tmp_path):
    """Times rag-cases check on the folders `large` and `small`, and returns what it printed for the first."""

    def compare_checks(status, program=CHECK):
        small = {"a tenth": lambda: python("-c", program, "small", status)}
        compare(lambda: python("-c", program, "large", status), small, at_most=12)
        medians = {}
        for size in ("large", "small"):
            medians[size] = statistics.median(map(float, (tmp_path / size / "times").read_text().split()))
        ratio = medians["large"] / medians["small"]
        times = f"ours {medians['large']:.2f} s, a tenth {medians['small']:.2f} s"
        compare.record(f"without start-up, {ratio:.2f}x the time, target 12x; {times}", ratio <= 12)
        return (tmp_path / "log").read_text()

    return compare_checks


@pytest.mark.parametrize(
    "shape",
    [{}, {"stale": 0.05}, {"name_docs": False, "stale": 0.05}, {"documents": 5, "stale": 0.05}],
    ids=["sound", "5% stale", "no doc, 5% stale", "five long documents, 5% stale"],
)
def test_ten_times_the_quotes_and_passages(compare_checks, tmp_path, shape):
    write_quotes(tmp_path / "small", 500, **shape)
    write_quotes(tmp_path / "large", 5000, **shape)
    if "stale" in shape:
        assert "stale labels; --fix would repair" in compare_checks(status=1)
    else:
        assert "all gold is among the 50,000 passages" in compare_checks(status=0)


@pytest.mark.parametrize("fate", ["misspelt", "renamed in git", "renamed"])
def test_ten_times_the_labels_to_fix(compare_checks, tmp_path, fate):
    write_stale_labels(tmp_path / "small", 60, fate)
    write_stale_labels(tmp_path / "large", 600, fate)
    if fate == "renamed":
        assert "repaired 0 of 600 stale labels" in compare_checks(1, FIX)
    else:
        assert "repaired 600 of 600 stale labels" in compare_checks(0, FIX)


def test_ten_times_the_terms_and_queries(compare_checks, tmp_path):
    write_terms(tmp_path / "small", 1000)
    write_terms(tmp_path / "large", 10_000)
    assert "queries leaked into term lists" in compare_checks(status=1)


def test_ten_times_the_terms_and_queries_of_the_boost(compare):
    def matching(n):
        prose = Prose()
        terms = questions(prose, n)
        queries = questions(prose, n // 2) + terms[::2]
        corpus = Corpus(Passage(f"p{number}", "text") for number in range(n // 10))
        lists = [TermList(id, tuple(terms[10 * number :][:10]), docs=(id,)) for number, id in enumerate(corpus.by_id)]

        def match():
            booster = Booster(lists, corpus)
            return sum(booster.match(query, None, 0) is not None for query in queries)

        return match

    large, small = matching(10_000), matching(1000)
    # Or a full collection, which only the larger sets off, would walk every module of this process.
    gc.freeze()
    try:
        assert compare(large, {"a tenth": small}, at_most=12, rounds=9) >= 5000
    finally:
        gc.unfreeze()
