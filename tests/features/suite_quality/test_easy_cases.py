import random

import pytest

from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.hits import Hit, Response
from pytest_ragcheck.evaluation.results import Result
from pytest_ragcheck.features.suite_quality import repeats
from pytest_ragcheck.features.suite_quality.copies import copied_cases, copied_in_run
from pytest_ragcheck.features.suite_quality.repeats import sets_of_repeats
from pytest_ragcheck.features.suite_quality.solved import solved_without_a_run
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.readers.in_memory import cases_from
from pytest_ragcheck.readers.mapping.field_map import CaseMap
from pytest_ragcheck.readers.records import json_lines
from pytest_ragcheck.tools.main import main as rag_cases

QUERY = "How long does the large gas kiln take to cool after a glaze firing?"
SENTENCE = "After a glaze firing the kiln cools for twelve hours"
KILN = Corpus(
    [
        Passage("kiln#0", "The kiln stands in the yard.", doc="kiln.md"),
        Passage("kiln#1", f"{SENTENCE} with the lid shut.", doc="kiln.md"),
        Passage("clay#0", "Wet clay is kept in the cellar.", doc="clay.md"),
    ]
)


def are_repeats(first, second, passed=()):
    records = [
        {"id": "a", "query": QUERY, "gold": ["p1"]} | first,
        {"id": "b", "query": QUERY, "gold": ["p1"]} | second,
    ]
    return bool(sets_of_repeats(cases_from(records, CaseMap(passed=passed))))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({}, {}, True),
        ({}, {"query": QUERY.upper().replace("?", " please")}, True),
        ({}, {"query": QUERY.replace("large", "big")}, True),
        ({}, {"origin": "expert"}, True),
        ({"query": "returns 1"}, {"query": "returns 2"}, True),
        ({"query": "窑炉需要多久才能打开"}, {"query": "窑炉需要多久才能打开？"}, True),
        ({"gold": ["p1", "p2"]}, {"gold": ["p2", "p1", {"id": "p3", "grade": 0}]}, True),
        ({"group": "x"}, {"group": "y"}, True),
        ({"group": "x"}, {"group": "x"}, False),
        ({}, {"query": "When may I open the kiln?"}, False),
        ({}, {"gold": ["p2"]}, False),
        ({}, {"scope": ["yard"]}, False),
        ({"query": f"{QUERY} 1"}, {"query": f"{QUERY} 2", "gold": ["p2"]}, False),
        ({"query": "what is it"}, {"query": "is this that"}, False),
        ({"query": "404"}, {"query": "500"}, False),
    ],
)
def test_what_is_a_repeat(first, second, expected):
    assert are_repeats(first, second) is expected


@pytest.mark.parametrize("answer", [{"gold": {"doc": "a.pdf"}}, {"gold": [], "unanswerable": True}])
def test_a_number_makes_another_question_unless_the_gold_is_a_passage(answer):
    assert not are_repeats(answer | {"query": f"{QUERY} 2023"}, answer | {"query": f"{QUERY} 2024"})
    assert are_repeats(answer | {"query": f"{QUERY} 2023"}, answer | {"query": f"In 2023: {QUERY}"})


def test_only_a_field_that_is_passed_sets_cases_apart():
    assert are_repeats({"tenant": "a"}, {"tenant": "b"})
    assert not are_repeats({"tenant": "a"}, {"tenant": "b"}, ["tenant"])
    assert are_repeats({"filters": {"a": 1, "b": 2}}, {"filters": {"b": 2, "a": 1}}, ["filters"])


def test_the_index_finds_what_comparing_every_pair_finds():
    rng = random.Random(0)
    vocabulary = [f"w{n}" for n in range(200)]
    queries = [frozenset(rng.sample(vocabulary, rng.randint(1, 15))) for _ in range(60)]
    for _ in range(200):
        queries.append(rng.choice(queries) ^ {rng.choice(vocabulary)} or queries[0])
    expected = []
    for position, query in enumerate(queries):
        originals = [each for each in sorted(set(expected)) if repeats.is_repeat(query, queries[each])]
        expected.append([*originals, position][0])
    assert repeats.first_occurrences(queries) == expected
    assert 60 < len(set(expected)) < 200


def test_comparisons_grow_with_the_queries_and_no_faster(monkeypatch):
    compared = []
    monkeypatch.setattr(repeats, "is_repeat", lambda *pair: compared.append(pair))
    rng = random.Random(0)
    repeats.first_occurrences([frozenset(rng.sample("abcdefghijklmnopqrst", 5)) for _ in range(2000)])
    assert 0 < len(compared) <= 40 * 2000


@pytest.mark.parametrize(
    ("gold", "expected"),
    [
        ("kiln#1", True),
        ({"doc": "kiln.md"}, True),
        ({"quote": "with the lid shut"}, True),
        ({"any": ["clay#0", "kiln#1"]}, True),
        ("kiln#0", False),
        ({"doc": "clay.md"}, False),
        (["clay#0", {"id": "kiln#1", "grade": 0}], False),
        ("gone", False),
    ],
)
def test_a_copy_is_the_same_with_and_without_a_run(gold, expected):
    cases = cases_from([{"query": f"{SENTENCE}?", "gold": gold}, {"query": QUERY, "gold": gold}])
    response = Response(tuple(Hit(passage.id) for passage in KILN))
    results = [Result.of(case, response, 10, KILN) for case in cases]
    assert copied_cases(cases, Locator(KILN)) == copied_in_run(results, Locator(KILN)) == list(cases[:expected])


def test_without_a_corpus_quotes_and_hits_show_a_copy():
    cases = cases_from([{"query": SENTENCE, "gold": {"quote": SENTENCE}}, {"query": f"{SENTENCE}?", "gold": "kiln#1"}])
    assert copied_cases(cases, None) == [cases[0]]
    response = Response((Hit("kiln#1", text=KILN.by_id["kiln#1"].text),))
    assert copied_in_run([Result.of(case, response, 10) for case in cases], None) == list(cases)


SHELVES = Corpus(Passage(f"p{n}", f"The pot{n} stands on a shelf.") for n in range(80))


def asking(numbers, word="pot", **fields):
    return [{"id": f"{word}{at}", "query": f"{word}{n}", "gold": [f"p{n}"], **fields} for at, n in enumerate(numbers)]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (asking(range(30), origin="easy"), "solves the cases (R@5 1.000 on 30 cases)"),
        (asking(range(30), origin="easy") + asking(range(30, 60), "jar", origin="hard"), "solves the easy cases ("),
        (asking(range(20), origin="a") + asking(range(20, 40), "POT", origin="b"), "solves the cases (R@5 1.000 on 40"),
        (asking(range(29)), None),
        (asking([1] * 40), None),
        (asking(range(40), group="one"), None),
        (asking(range(36)) + asking(range(36, 40), "jar"), None),
    ],
    ids=["solved", "one origin", "small origins", "too few", "repeats", "one group", "not solved"],
)
def test_a_suite_that_bm25_solves(records, expected):
    advice = solved_without_a_run(cases_from(records), SHELVES, 10)
    if expected is None:
        assert advice is None
    else:
        assert expected in advice


def test_check_gives_all_the_advice_and_exits_with_0(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    copied = {"query": "the pot40 stands on a shelf", "gold": ["p40"]}
    (tmp_path / "cases.jsonl").write_text(json_lines([*asking([*range(30), 0, 0]), copied]))
    (tmp_path / "corpus.jsonl").write_text(json_lines([passage.to_json() for passage in SHELVES]))
    assert rag_cases(["check", "cases.jsonl", "--corpus=corpus.jsonl"]) == 0
    out = capsys.readouterr().out
    assert """in 2 of 33 cases the query repeats another's, or nearly ("pot0" is asked 3 times)""" in out
    assert '"pot0": cases.jsonl:1, cases.jsonl:31, cases.jsonl:32' in out
    assert "in 1 of 33 cases the query is copied from its gold (cases.jsonl:33)" in out
    assert "plain BM25 already solves the cases (R@5 1.000 on 31 cases)" in out
    assert "no gold is in 49 of 80 passages (61%)" in out

    assert rag_cases(["check", "cases.jsonl"]) == 0
    assert "repeats another's" in capsys.readouterr().out
