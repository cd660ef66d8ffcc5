import uuid
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest

from pytest_ragcheck import Hit, evaluate
from pytest_ragcheck.core.errors import BadValueError
from pytest_ragcheck.features.health.feature import CHECKS

RULE = {"tenant": "acme", "version": ["2", "3"]}
RIGHT = {"id": "a", "tenant": "acme", "version": 2}
KEY = uuid.UUID(int=7)


@dataclass(slots=True)
class Row:
    id: str
    tenant: str


def fails(hits, rule=RULE, **settings):
    case = {"query": "q", "gold": "a", "every_hit": rule}
    report = evaluate([case], lambda query, k: hits, gates=["R@1 >= 0"], health={"off": list(CHECKS)}, **settings)
    assert report.passed == (report.cases[0].fails is None)
    return report.cases[0].fails


@pytest.mark.parametrize(
    ("hit", "rule"),
    [
        (RIGHT, RULE),
        ({"id": "a", "metadata": {"tenant": "acme", "version": np.int64(3)}}, RULE),
        ((RIGHT | {"version": 2.0}, 0.5), RULE),
        (Hit("a", metadata={"tenant": "acme"}), {"tenant": "acme"}),
        (Row("a", "acme"), {"tenant": "acme"}),
        (namedtuple("Named", "id tenant")("a", "acme"), {"tenant": "acme"}),
        ({"id": "a", "owner": {"org": KEY}}, {"owner.org": str(KEY)}),
        ({"id": "a", "groups": ["staff", "hr"], "live": np.bool_(True)}, {"groups": "hr", "live": True}),
        ({"id": "a", "doc": "a.pdf", "page": 3}, {"doc": "a.pdf", "page": [3, 4]}),
        (RIGHT, '{"tenant": "acme"}'),
    ],
    ids=str,
)
def test_hits_that_keep_the_rule(hit, rule):
    assert fails([hit], rule) is None


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"tenant": "globex"}, "every hit must have tenant = acme, and these do not: b (globex)"),
        ({"tenant": "Acme"}, "these do not: b (Acme)"),
        ({"tenant": []}, "these do not: b (none)"),
        ({"version": "02"}, "every hit must have version = 2 or 3, and these do not: b (02)"),
        ({"tenant": None}, "tenant = acme, which cannot be checked for b; return it with each hit"),
    ],
    ids=str,
)
def test_one_hit_that_differs_or_is_unknown_fails_whatever_the_gate(other, message):
    assert message in fails([RIGHT, RIGHT | {"id": "b"} | other])


def test_the_passage_tells_what_the_hit_does_not_and_may_contradict_it():
    corpus = [RIGHT | {"text": "one"}, {"id": "b", "text": "two", "metadata": {"tenant": "globex", "version": 3}}]
    assert fails(["a"], corpus=corpus) is None
    assert 'b "two" (globex)' in fails(["a", "b"], corpus=corpus)
    assert 'b "two" (globex)' in fails([RIGHT | {"id": "b"}], corpus=corpus)
    assert "cannot be checked for c" in fails(["a", "c"], corpus=corpus)


@pytest.mark.parametrize(
    "rule", ["acme", ["acme"], {"tenant": []}, {"tenant": None}, {"owner": {"org": "acme"}}], ids=str
)
def test_a_rule_that_says_nothing_clear_is_refused(rule):
    with pytest.raises(BadValueError, match="<list>:1: every_hit"):
        fails([], rule)


def test_a_hit_keeps_its_other_fields_but_no_vector():
    kept = []

    def keep(context):
        kept.extend(context.results[0].hits)

    hit = RIGHT | {"score": 1, "vector": [0.5], "dense": np.ones(384), "ids": list(range(40))}
    evaluate([{"query": "q", "gold": "a"}], lambda query, k: [hit, "b"], health={"extra": [keep]})
    assert [hit.metadata for hit in kept] == [{"tenant": "acme", "version": 2, "ids": list(range(40))}, {}]


def test_a_field_that_echoes_the_request_does_not_hide_the_stored_one():
    assert "a (globex)" in fails([RIGHT | {"metadata": {"tenant": "globex"}}])
