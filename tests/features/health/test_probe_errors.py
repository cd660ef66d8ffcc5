"""A probe that meets an error fails its check. A retriever that refuses a kind of probe is told how to turn it off."""

import itertools
import random
import re

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import UnknownNameError
from pytest_ragcheck.features.health.feature import CHECKS

_rng = random.Random(0)
CORPUS = [
    {"id": f"p{n}", "text": " ".join(f"w{_rng.randrange(3000)}" for _ in range(60 + n)), "collection": f"c{n % 3}"}
    for n in range(120)
]
WORDS = {each["id"]: set(each["text"].split()) for each in CORPUS}
CASES = [{"id": f"q{n}", "query": " ".join(CORPUS[n]["text"].split()[40:45]), "gold": f"p{n}"} for n in range(12)]


def sound(query, k, scope=None, corpus=CORPUS):
    asked = set(query.split())
    hits = []
    for each in corpus:
        if not scope or each["collection"] in scope:
            own = WORDS[each["id"]]
            hits.append((each["id"], len(asked & own) / (len(asked) * len(own)) ** 0.5))
    return sorted(hits, key=lambda hit: (-hit[1], hash_of(query, hit[0])))[:k]


def hash_of(query, id):
    return (len(query) * 7919 + sum(query.encode())) * (int(id[1:]) + 1) ** 2 % 10007


def refusing(refuses):
    def search(query, k, scope=None):
        if refuses(query, k):
            raise ValueError("refused")
        return sound(query, k, scope)

    return search


def checks(search, **settings):
    report = evaluate(CASES, search, corpus=CORPUS, **settings)
    return report, {check.name: check for check in report.checks}


def one_check(name, cases, search, **settings):
    (check,) = [check for check in evaluate(cases, search, **settings).checks if check.name == name]
    return check


def test_the_sound_retriever_passes_whole():
    report, found = checks(sound)
    assert report.passed
    assert [name for name, check in found.items() if check.data.get("missing")] == []


@pytest.mark.parametrize("failing_probe", [0, 1, 40])
def test_one_error_among_the_probes_hides_no_loss(failing_probe):
    probes = []

    def search(query, k):
        if len(query.split()) == 30:
            probes.append(query)
            if len(probes) == failing_probe + 1:
                raise ConnectionError("reset")
        return sound(query, k, corpus=CORPUS[:60])

    report, found = checks(search)
    assert (report.passed, found["self_retrieval"].status) == (False, "failed")
    assert found["self_retrieval"].message.startswith("the retriever finds")
    assert re.search(r"a probe met an error \(1 of \d+ probes\)", found["self_retrieval"].message)


@pytest.mark.parametrize("half", [CORPUS[:60], CORPUS[60:]], ids=["first", "second"])
@pytest.mark.parametrize("advisory", [[], ["self_retrieval", "branch_alive", "collection_quota"]], ids=len)
def test_a_retriever_that_raises_on_half_its_corpus_fails(half, advisory):
    search = refusing(lambda query, k: any(each["text"].startswith(query) for each in half))
    report, found = checks(search, health={"advisory": advisory})
    assert (report.passed, found["self_retrieval"].status) == (False, "failed")


@pytest.mark.parametrize(
    ("refuses", "k", "switch"),
    [
        (lambda query, k: k > 20, 10, "depth"),
        (lambda query, k: k > 3, 3, "depth"),
        (lambda query, k: len(query.split()) > 40, 10, "whole_text"),
        (lambda query, k: len(query.split()) > 10, 10, "self_retrieval"),
    ],
)
def test_the_one_remedy_that_a_refusal_names_is_enough(refuses, k, switch):
    def search(query, k, scope=None):
        hits = refusing(refuses)(query, k, scope)
        # A whole text is sent only for a passage that its first words do not put first.
        if CORPUS[0]["text"].startswith(query) and len(query.split()) == 30:
            return [(hits[1][0], hits[0][1]), hits[0], *hits[2:]]
        return hits

    report, _ = checks(search, k=k)
    assert not report.passed
    messages = "\n".join(check.message for check in report.checks if check.status == "failed")
    assert set(re.findall(r'add "(\w+)" to \[health\] off', messages)) == {switch}

    report, _ = checks(search, k=k, health={"off": [switch]})
    assert report.passed
    assert f"turned off in the settings: {switch}" in str(report)


def test_a_loss_is_still_found_with_long_queries_turned_off():
    def search(query, k):
        assert len(query.split()) <= 30
        return sound(query, k, corpus=CORPUS[:60])

    _, found = checks(search, health={"off": ["whole_text"]})
    assert found["self_retrieval"].status == "failed"
    assert "met an error" not in found["self_retrieval"].message


def test_whole_text_is_a_probe_and_no_check():
    with pytest.raises(UnknownNameError, match="'whole_text'"):
        checks(sound, health={"advisory": ["whole_text"]})


def test_a_limit_on_k_leaves_a_part_of_scope_starvation_missing():
    report, found = checks(refusing(lambda query, k: k > 100))
    assert (report.passed, found["scope_starvation"].status) == (True, "passed")
    assert re.search(r"not checked a part of .*health\[scope_starvation\]", str(report))
    assert "not checked: a filter that is applied after a cut at 100 hits or more" in report.summary(verbose=True)


def test_one_error_at_depth_is_no_limit_on_k():
    _, found = checks(refusing(lambda query, k: k > 100 and query == CASES[3]["query"]))
    assert found["scope_starvation"].status == "failed"


def test_branch_alive_says_that_it_had_no_control():
    def search(query, k, mode=None):
        return sound(query, k)

    branches = {"fts": {"mode": "fts"}}
    report = evaluate(CASES, search, branches=branches)
    assert re.search(r"not checked a part of .*health\[branch_alive\]", str(report))
    assert "fts branch against plain BM25, its control; give --rag-corpus" in report.summary(verbose=True)
    assert "missing" not in checks(search, branches=branches)[1]["branch_alive"].data


@pytest.mark.parametrize("advisory", [[], ["empty_answers"]], ids=len)
def test_an_error_without_the_punctuation_is_no_empty_answer(advisory):
    cases = [case | {"query": f"{case['query']}?"} for case in CASES]
    stripped = {f"{case['query']} " for case in CASES}

    def search(query, k):
        if query in stripped:
            raise ConnectionError("reset")
        if query.endswith("?"):
            return []
        return sound(query, k)

    check = one_check("empty_answers", cases, search, corpus=CORPUS, health={"advisory": advisory})
    assert check.status == "failed"
    assert "a probe met an error" in check.message


@pytest.mark.parametrize(("off", "status"), [([], "failed"), (["depth"], "advisory")])
def test_an_error_at_depth_is_no_sign_that_gold_never_comes(off, status):
    cases = [case | {"gold": f"doc-{n}"} for n, case in enumerate(CASES)]
    search = refusing(lambda query, k: k > 20)
    check = one_check("gold_present", cases, search, health={"advisory": ["gold_present"], "off": off})
    assert check.status == status
    assert "refuses" in check.message


def test_an_error_under_a_scope_is_no_sign_that_a_scope_does_not_help():
    def search(query, k, scope=None):
        if scope:
            raise ConnectionError("reset")
        return []

    check = one_check("self_retrieval", None, search, corpus=CORPUS, health={"advisory": ["self_retrieval"]})
    assert check.status == "failed"
    assert "a probe met an error" in check.message


@pytest.mark.parametrize(("fault", "passed"), [("refuses", True), ("lapses", False), ("goes down", False)])
def test_with_no_corpus_only_a_steady_refusal_is_excused(fault, passed):
    texts = {each["id"]: each["text"] for each in CORPUS}
    queries = {each["query"] for each in CASES}
    probes = itertools.count()
    is_down = False

    def search(query, k):
        nonlocal is_down
        is_first_probe = query not in queries and next(probes) == 0
        is_down |= is_first_probe and fault == "goes down"
        if is_down or is_first_probe or (fault == "refuses" and query not in queries):
            raise ValueError("no answer")
        return [{"id": id, "score": score, "text": texts[id]} for id, score in sound(query, k)]

    others = [name for name in CHECKS if name != "self_retrieval"]
    assert evaluate(CASES, search, health={"off": others}).passed == passed


def test_one_lapse_is_not_taken_for_a_demand_for_a_scope():
    probes = itertools.count()
    queries = {each["query"] for each in CASES}

    def search(query, k, scope=None):
        if query not in queries and next(probes) == 0:
            raise ConnectionError("reset")
        return sound(query, k, scope)

    _, found = checks(search)
    assert found["self_retrieval"].status == "failed"
    assert "ConnectionError: reset" in found["self_retrieval"].message
