"""Faulty retrievers are caught, and healthy ones raise no alarm, with a real model on real corpora."""

import itertools
import json

import pytest

from pytest_ragcheck.core.corpus import Partition
from pytest_ragcheck.readers.corpus import read_corpus

from faulty import (
    BRANCHES,
    FAULTS,
    DeadFullText,
    OffByOne,
    Sound,
    SoundApproximate,
    SoundOnePerDocument,
    SoundRrf,
    examine,
    failed,
)

pytestmark = pytest.mark.model


@pytest.mark.parametrize("kind", FAULTS, ids=lambda kind: kind.__name__)
def test_a_fault_is_caught_by_its_check(handbook, kind):
    assert FAULTS[kind] in failed(examine(handbook, kind, branches=BRANCHES))


def test_a_dead_branch_is_seen_even_if_no_branch_is_named(handbook, scifact):
    assert failed(examine(handbook, DeadFullText))
    assert "branch_alive" in failed(examine(scifact, DeadFullText))


def test_a_failure_names_the_branch_the_evidence_and_the_cause(handbook):
    message = examine(handbook, OffByOne, branches=BRANCHES)["self_retrieval"].message
    for part in ("the vector branch", "should return", "ids and vectors are out of step"):
        assert part in message
    assert "the fts branch" not in message


@pytest.mark.parametrize(
    ("suite", "kind"),
    [("handbook", Sound), ("handbook", SoundApproximate), ("handbook", SoundOnePerDocument), ("clapnq", SoundRrf)],
)
def test_another_sound_retriever_fails_nothing(request, suite, kind):
    assert failed(examine(request.getfixturevalue(suite), kind, range(3), branches=BRANCHES)) == set()


def test_rrf_really_loses_on_the_handbook(handbook):
    """Its queries share few words with their gold, and RRF gives the weak full-text branch half the say."""
    verdicts = examine(handbook, options={"fusion": "rrf"})
    assert failed(verdicts) == {"fusion_loss"}
    assert "the vector branch alone" in verdicts["fusion_loss"].message


MODES = [{"mode": mode} for mode in ("hybrid", "vector", "fts", "bm25")]
RRF = {"fusion": "rrf"}
# The slow tier has every mode on each large corpus, and hybrid search of several collections.
HEALTHY = [
    *itertools.product(["handbook"], [1, 4], MODES),
    *itertools.product(["scifact", "clapnq"], [1], [*MODES, RRF]),
    ("clapnq", 4, MODES[0]),
    ("clapnq", 1, {"fusion": "native"}),
    pytest.param("scifact", 4, MODES[0], marks=pytest.mark.matrix),
    *(
        pytest.param(*each, marks=pytest.mark.matrix)
        for each in itertools.product(["scifact", "clapnq"], [4], [*MODES[1:], RRF])
    ),
]


@pytest.mark.parametrize(("suite", "collections", "options"), HEALTHY, ids=str)
def test_the_reference_retriever_fails_nothing(request, tmp_path, suite, collections, options):
    folder, partition = request.getfixturevalue(suite), Partition("title", ("c0", "c1", "c2", "c3")[:collections])
    settings = {"partition": partition}
    if suite == "handbook" and collections == 4:
        settings = {}
    elif suite == "handbook":
        records = [json.loads(line) | {"scope": None} for line in (folder / "cases.jsonl").read_text().splitlines()]
        (tmp_path / "cases.jsonl").write_text(json.dumps(records))
        folder, settings["corpus"] = tmp_path, folder / "corpus.jsonl"
    verdicts = examine(folder, None, range(3), options=options, **settings)
    assert {name: verdicts[name].message for name in failed(verdicts)} == {}
    assert verdicts["self_retrieval"].status != "not_checked"


@pytest.mark.parametrize("merge", ["interleave", "quota"])
def test_the_reference_retrievers_own_quotas_are_caught(handbook, merge):
    assert "collection_quota" in failed(examine(handbook, options={"merge": merge}))


def odd_corpora(passages):
    short = [{"id": f"s{n}", "text": text} for n, text in enumerate(["Yes.", "See also", "The", "1", "Notes"] * 20)]
    return {
        "tiny": passages[:5],
        "twelve copies of each": [each | {"id": f"{each['id']}{'+' * n}"} for each in passages[:30] for n in range(12)],
        "mirrored collections": [
            each | {"id": f"{each['id']}{'+' * n}", "collection": f"copy{n}"} for each in passages for n in range(3)
        ],
        "very short passages": passages[:60] + short,
        "a shared preamble": [
            each | {"title": None, "text": f"Notice {n}. {passages[0]['text']} {passages[1]['text']} {each['text']}"}
            for n, each in enumerate(passages[:80])
        ],
    }


@pytest.mark.parametrize("kind", list(odd_corpora([{"id": "", "text": ""}] * 2)))
def test_ordinary_oddities_raise_no_alarm(handbook, tmp_path, kind):
    passages = odd_corpora([each.to_json() for each in read_corpus(handbook / "corpus.jsonl")])[kind]
    ids = {each["id"] for each in passages}
    cases = [json.loads(line) for line in (handbook / "cases.jsonl").read_text().splitlines()]
    cases = [each | {"scope": None} for each in cases if ids.issuperset(each.get("gold", ["none"]))]
    (tmp_path / "cases.jsonl").write_text(json.dumps(cases))
    (tmp_path / "corpus.jsonl").write_text(json.dumps(passages))
    verdicts = examine(tmp_path, corpus=tmp_path / "corpus.jsonl")
    assert {name: verdicts[name].message for name in failed(verdicts)} == {}
